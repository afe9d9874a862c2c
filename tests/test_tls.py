import ssl
import sys

import pytest
import trustme

from gtdesk import tls, web
from gtdesk.desk.watch import channels
from gtdesk.errors import DeskError
from gtdesk.fields.chat import Chat
from gtdesk.fields.failures import NoAnswer
from gtdesk.fields.keys import ModelKey, UsableKey
from gtdesk.fields.providers import ANTHROPIC, OPENAI
from gtdesk.fields.sdks import ModelClient
from tests.support.models import Model
from tests.support.web import Reply, web_server

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it imitates Linux's store")


@pytest.fixture
def company(tmp_path, monkeypatch):
    """A server's context, and the call that adds its root to the system's store.

    As in a build from another distribution, OpenSSL's own folder does not exist.
    """
    authority, store = trustme.CA(), tmp_path / "system.pem"
    authority.issue_cert("127.0.0.1").configure_cert(
        context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    )
    trustme.CA().cert_pem.write_to_path(store)
    for variable in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.setenv(variable, str(tmp_path / "missing"))
    monkeypatch.setattr("truststore._openssl._CA_FILE_CANDIDATES", [str(store)])
    return context, lambda: authority.cert_pem.write_to_path(store)


def fetch(address):
    with web.HttpClient() as client:
        client.get(address)


def notify(address):
    channels.send_test([address.replace("https", "jsons")])


@pytest.mark.parametrize("call", [fetch, notify])
def test_a_root_in_the_systems_store_is_trusted_and_no_other(company, call):
    context, install_root = company
    plain, seen = ssl.SSLContext, []
    with web_server(lambda request: seen.append(request) or Reply(), context) as address:
        with pytest.raises(DeskError):
            call(address)
        install_root()
        call(address)
    assert len(seen) == 1
    assert ssl.SSLContext is plain


@pytest.mark.parametrize("provider", [OPENAI, ANTHROPIC], ids=lambda provider: provider.name)
def test_the_sdks_trust_the_systems_store(company, provider):
    context, install_root = company
    with web_server(Model().answer, context) as address:
        key = ModelKey(client_id=1, provider=provider, address=address)
        client = ModelClient(UsableKey(key, "secret"))
        with pytest.raises(NoAnswer):
            client.ask(Chat("Be brief.", "Hello"))
        install_root()
        assert client.ask(Chat("Be brief.", "Hello")).text
        client.close()


def test_a_named_authority_is_the_only_one(company, tmp_path):
    trustme.CA().cert_pem.write_to_path(tmp_path / "own.pem")
    assert len(tls.client_context(str(tmp_path / "own.pem")).get_ca_certs()) == 1
