import gzip
import logging
import socket
import traceback

import pytest

from gtdesk import hosts, web
from tests.support.web import STALL, Reply, web_server


def failure(address, **options):
    with web.HttpClient(**options) as client, pytest.raises(web.WebError) as caught:
        web.successful(client.get(address))
    return caught.value


def test_a_packed_reply_is_read_and_the_program_is_named():
    def answer(request):
        packed = gzip.compress(request.headers["User-Agent"].encode())
        return Reply(packed, headers={"Content-Encoding": "gzip"})

    with web_server(answer) as address, web.HttpClient() as client:
        assert client.get(address).text.startswith("GT-Desk/")


@pytest.mark.parametrize(
    ("reply", "seconds", "cause"),
    [
        (Reply("down", 503), 30, "127.0.0.1 answered with status 503 Service Unavailable."),
        (STALL, 0.5, "127.0.0.1 did not answer in time."),
        (
            Reply(gzip.compress(bytes(2 * web.MEGABYTE)), headers={"Content-Encoding": "gzip"}),
            30,
            "The reply of 127.0.0.1 is larger than 1 MB.",
        ),
        (Reply("short", headers={"Content-Length": 99}), 30, "broke off"),
    ],
)
def test_a_failure_names_its_cause_and_no_credential(reply, seconds, cause, caplog):
    caplog.set_level(logging.INFO)
    with web_server(lambda request: reply) as address:
        secret = address.replace("//", "//me:hunter2@") + "/hunter2?key=hunter2"
        error = failure(secret, seconds=seconds, megabytes=1)
    assert cause in str(error)
    assert "hunter2" not in "".join(traceback.format_exception(error)) + caplog.text


def test_a_server_that_is_down_is_not_called_offline():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        server = f"127.0.0.1:{not_listening.getsockname()[1]}"
        error = failure(f"http://me:hunter2@{server}")
    assert type(error) is web.NoConnection
    assert str(error) == f"{server} accepts no connection."


def test_without_a_name_service_the_computer_is_offline(monkeypatch):
    def no_name_service(*arguments):
        raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")

    monkeypatch.setattr(socket, "getaddrinfo", no_name_service)
    assert type(failure("http://localhost")) is web.Offline


def test_in_tests_only_loopback_is_allowed():
    assert all(map(hosts.is_loopback, ("localhost", "LocalHost", "127.0.0.1", "::1")))
    assert not any(map(hosts.is_loopback, ("localhost.example.org", "127.0.0.1.example.org")))
    web.check_allowed("127.0.0.1")
    with pytest.raises(web.Offline):
        web.check_allowed("prices.invalid")


def test_an_address_without_a_host_is_refused():
    assert "starts with https://" in str(failure("prices.csv"))
