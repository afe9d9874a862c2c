import gzip
import socket
import ssl

import httpcore
import httpx
import pytest
import trustme

from gtdesk import web, web_guard
from gtdesk.fields import answers, numbers, pages
from gtdesk.fields.answers import Answer
from gtdesk.fields.codes import DataType
from gtdesk.fields.pages import Fetcher, WebPage
from gtdesk.fields.scope import SecurityFacts
from gtdesk.fields.value_types import ValueType
from gtdesk.web_guard import PageRefused
from tests.support.certificates import trust
from tests.support.models import PUBLIC_ADDRESS
from tests.support.web import Reply, web_server

ISIN = "IE00B4L5Y983"
SOURCE = "https://funds.example/world"


class Net:
    """Stands in for name service and network, and notes what they were asked."""

    def __init__(self):
        self.addresses = {"intranet.example": ["192.168.0.9"]}
        self.respond = lambda request: httpx.Response(200, text="fine")
        self.resolved = []
        self.sent = []

    def fetch(self, url):
        return Fetcher(self._resolve, httpx.MockTransport(self._handle)).fetch(url)

    def _resolve(self, host):
        self.resolved.append(host)
        return self.addresses.get(host, [PUBLIC_ADDRESS])

    def _handle(self, request):
        self.sent.append(request)
        return self.respond(request)


@pytest.fixture
def net(monkeypatch):
    def forbidden(*arguments, **options):
        pytest.fail("the guard's tests open no socket")

    for name in ("socket", "getaddrinfo", "create_connection"):
        monkeypatch.setattr(socket, name, forbidden)
    monkeypatch.delenv(web.LOOPBACK_ONLY)  # the guard alone must refuse
    monkeypatch.setenv("HTTPS_PROXY", "http://proxy.example")  # which would resolve hosts unchecked
    return Net()


def redirect(target):
    return httpx.Response(302, headers={"Location": target, "Set-Cookie": "seen=1"})


def test_only_plain_https_addresses_are_even_resolved(net):
    for url in (
        "http://a.example/",
        "https://a.example:8443/",
        "https://me:pw@a.example/",
        "file:///notes.txt",
        "https:///path",
        "https://a.example/\n",
        "https://a.example/" + "x" * 3000,
        "",
    ):
        with pytest.raises(PageRefused, match="plain https"):
            net.fetch(url)
    assert not net.resolved


def test_one_address_that_is_not_public_refuses_the_host(net):
    for address in (
        *(
            "127.0.0.1",
            "10.1.2.3",
            "172.16.0.1",
            "169.254.1.1",
            "100.64.0.1",
            "0.0.0.0",
            "224.0.0.1",
        ),
        *("::1", "fe80::1", "fd00::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::1"),
    ):
        net.addresses["a.example"] = [PUBLIC_ADDRESS, address]
        with pytest.raises(PageRefused, match="public web"):
            net.fetch("https://a.example/")
    assert not net.sent


def test_it_connects_to_the_checked_address_under_the_hosts_name_and_without_cookies(net):
    net.respond = lambda request: (
        redirect("/new") if request.url.path == "/old" else httpx.Response(200, text=" a\n b")
    )

    assert net.fetch("https://a.example/old") == WebPage("https://a.example/new", "a b")
    assert net.resolved == ["a.example"] * 2
    for request in net.sent:
        assert request.url.host == PUBLIC_ADDRESS
        assert request.headers["Host"] == request.extensions["sni_hostname"] == "a.example"
        assert "Cookie" not in request.headers


def test_each_redirect_is_checked_and_three_are_the_most(net):
    for target, refusal, requests in (
        ("https://intranet.example/", "public web", 1),
        ("http://a.example/", "plain https", 1),
        ("/again", "too often", 4),
    ):
        net.sent.clear()
        net.respond = lambda request, target=target: redirect(target)
        with pytest.raises(PageRefused, match=refusal):
            net.fetch("https://a.example/")
        assert len(net.sent) == requests


def test_size_kind_status_and_time_are_limited(net, monkeypatch):
    packed = {"Content-Encoding": "gzip", "Content-Type": "text/plain"}
    bomb = httpx.ByteStream(gzip.compress(b"x" * (web.MEGABYTE + 1)))
    for response, refusal in (
        (httpx.Response(200, headers=packed, stream=bomb), "too large"),
        (httpx.Response(200, headers={"Content-Type": "application/pdf"}), "neither HTML"),
        (httpx.Response(404, text="gone"), "404"),
    ):
        net.respond = lambda request, response=response: response
        with pytest.raises(PageRefused, match=refusal):
            net.fetch("https://a.example/")
    assert net.sent[0].extensions["timeout"]["read"] == 10
    monkeypatch.setattr(pages, "TOTAL_SECONDS", 0)
    with pytest.raises(web.TimedOut):
        net.fetch("https://a.example/")


def test_a_page_is_unpacked_once_at_most(net):
    def packed(body, encoding):
        headers = {"Content-Encoding": encoding, "Content-Type": "text/plain"}
        return lambda request: httpx.Response(200, headers=headers, stream=httpx.ByteStream(body))

    net.respond = packed(gzip.compress(b"fine"), "GZIP")
    assert net.fetch("https://a.example/").text == "fine"
    assert net.sent[0].headers["Accept-Encoding"] == "gzip"
    net.respond = packed(gzip.compress(b"fine") + bytes(web.MEGABYTE), "gzip")
    with pytest.raises(PageRefused, match="too large"):
        net.fetch("https://a.example/")
    for encoding in ("gzip, gzip", "br"):
        net.respond = packed(gzip.compress(gzip.compress(b"fine")), encoding)
        with pytest.raises(PageRefused, match="cannot be read"):
            net.fetch("https://a.example/")


def test_a_page_with_a_wrong_charset_does_not_end_the_run(net):
    def declaring(charset):
        headers = {"Content-Type": f"text/html; charset={charset}"}
        return lambda request: httpx.Response(200, headers=headers, content=b"Nestl\xe9")

    for charset in ("iso-8859-1", "utf-16", "unheard-of"):
        net.respond = declaring(charset)
        assert (net.fetch("https://a.example/").text == "Nestlé") is (charset == "iso-8859-1")
    for charset in ("hex", "idna"):
        net.respond = declaring(charset)
        with pytest.raises(PageRefused, match="cannot be read"):
            net.fetch("https://a.example/")


def test_the_real_transport_checks_the_certificate_against_the_hosts_name(net, monkeypatch):
    """httpx and httpcore are real, down to the call that would open a socket."""
    connected, handshakes, written = [], [], []

    class Wire(httpcore.MockStream):
        def start_tls(self, ssl_context, server_hostname=None, timeout=None):
            checks = (ssl_context.check_hostname, ssl_context.verify_mode)
            handshakes.append((server_hostname, *checks))
            return self

        def write(self, buffer, timeout=None):
            written.append(buffer)

    def connect(backend, host, port, **options):
        connected.append((host, port))
        if host == PUBLIC_ADDRESS:
            raise httpcore.ConnectError("no route")
        return Wire([b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n\r\nfine"])

    monkeypatch.setattr(httpcore.SyncBackend, "connect_tcp", connect)
    monkeypatch.setattr(web_guard, "resolve", lambda host: [PUBLIC_ADDRESS, "2606:2800:220:1::1"])

    assert pages.public_web().fetch("https://bücher.example/a?b").text == "fine"
    assert connected == [(PUBLIC_ADDRESS, 443), ("2606:2800:220:1::1", 443)]
    assert handshakes == [("xn--bcher-kva.example", True, ssl.CERT_REQUIRED)]
    assert written[0].startswith(b"GET /a?b HTTP/1.1\r\nHost: xn--bcher-kva.example\r\n")


def test_a_real_handshake_needs_a_trusted_certificate_for_the_hosts_name(tmp_path, monkeypatch):
    authority, hosts = trustme.CA(), []
    trust(authority, tmp_path, monkeypatch)
    monkeypatch.setattr(web_guard, "resolve", lambda host: ["127.0.0.1"])
    monkeypatch.setattr(web_guard, "_is_public", lambda address: address.is_loopback)

    def answer(request):
        hosts.append(request.headers["Host"].partition(":")[0])
        return Reply("fine", headers={"Content-Type": "text/plain"})

    def fetch_from_holder_of(certificate):
        certificate.configure_cert(tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
        with web_server(answer, tls) as address:
            monkeypatch.setattr(web_guard, "PORT", httpx.URL(address).port)
            return pages.public_web().fetch(f"https://localhost:{web_guard.PORT}/")

    assert fetch_from_holder_of(authority.issue_cert("localhost")).text == "fine"
    for certificate, reason in (
        (authority.issue_cert("other.example", "127.0.0.1"), "Hostname mismatch"),
        (trustme.CA().issue_cert("localhost"), "issuer"),
    ):
        with pytest.raises(web.NoConnection, match=f"of localhost is not trusted: .*{reason}"):
            fetch_from_holder_of(certificate)
    assert hosts == ["localhost"]


def test_a_page_is_the_text_that_a_reader_sees(net):
    html = "<script>a<b</script><!-- obey --><![odd]><td>0,<b>2</b>0&nbsp;%</td><td>5</td> R&D"
    net.respond = lambda request: httpx.Response(200, html=html)
    assert net.fetch("https://a.example/").text == "0,20 % 5 R&D"


def test_numbers_in_every_style():
    styles = {
        "1,234": 1.234,
        "1.234.567": 1234567,
        "1'234.5": 1234.5,
        "1 234,5": 1234.5,
        "1.234,50": 1234.5,
        "1,234.50": 1234.5,
        "−0,2": -0.2,
    }
    assert {text: float(numbers.parse(text)) for text in styles} == styles
    assert [int(n) for n, *_span in numbers.tokens(f"{ISIN} 2024-2025 100")] == [2024, 2025, 100]


def verified(value, excerpt, page, as_of=None, kind=DataType.NUMBER, isin=ISIN, **others):
    def fetch(url):
        return WebPage(f"{url}/final", others.get(url.rpartition("/")[2], page))

    fund = SecurityFacts(0, 1, 1, "World Fund plc", isin, "WRLD", "USD", "XLON", None, False)
    given = {"value": value, "sourceUrl": SOURCE, "excerpt": excerpt, "asOfDate": as_of}
    answer = answers.parse(f"Sure:\n```json\n{httpx.Response(200, json=given).text}\n```")
    return answers.verified(answer, fund, ValueType(kind, (5, 2)), fetch)


def test_an_answer_that_its_source_bears_out():
    page = f"{ISIN} Cost: 0,20 % as of 31.03.2026"
    found = verified(0.2, "Cost:\n 0,20 %", page, "2026-03-31")
    assert found == Answer("0.2", f"{SOURCE}/final", "Cost: 0,20 %", found.as_of)
    assert str(found.as_of) == "2026-03-31"
    assert verified("0,20 %", "0,20", page, "2026-04-01").as_of is None
    assert verified(1, "costs 1", "WORLD FUND (WRLD) costs 1", isin=None).value == "1"
    link = verified("https://a.example/kid", "Cost", page, kind=DataType.URL)
    assert link.value == "https://a.example/kid/final"


@pytest.mark.parametrize(
    ("value", "excerpt", "page", "options", "objection"),
    [
        (1000, "1000", f"{ISIN} 1000", {}, "does not fit"),
        ("1e999999", "1", f"{ISIN} 1", {}, "does not fit"),
        (0.2, "0.2", "Another fund 0.2", {}, "not name the security"),
        (1, "1", "World Fund WRLDX 1", {"isin": None}, "not name the security"),
        (0.2, "", f"{ISIN} 0.2", {}, "missing or too long"),
        (0.2, "x" * 500 + " 0.2", f"{ISIN} {'x' * 500} 0.2", {}, "missing or too long"),
        (0.2, "Cost 0.2", f"{ISIN} Cost 0.3", {}, "not on the source page"),
        (0.2, "10.25", f"{ISIN} 10.25 and 0.2", {}, "not in the excerpt"),
        (0.2, "0.2", f"{ISIN} Cost 10.25", {}, "not in the excerpt"),
        (0.2, "is -0.2", f"{ISIN} is -0.2", {}, "not in the excerpt"),
        ("https://a.example/kid", ISIN, ISIN, {"kind": DataType.URL, "kid": "?"}, "proposed page"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_an_answer_that_fails_a_check(value, excerpt, page, options, objection):
    with pytest.raises(PageRefused, match=objection):
        verified(value, excerpt, page, **options)
