"""Fetches pages whose address a model chose, and so must reach nothing but the public web."""

import socket
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from gtdesk import tls, web
from gtdesk.errors import DeskError
from gtdesk.fields.page_text import collapsed, text_of_html
from gtdesk.i18n import _

PORT = 443
MOST_REDIRECTS = 3
REQUEST_SECONDS, TOTAL_SECONDS = 10.0, 20.0
MEGABYTES = 1
ADDRESS_LENGTH = 2048
CONTENT_TYPES = ("text/html", "text/plain", "application/json")
_HEADERS = {"Accept": ", ".join(CONTENT_TYPES), "Accept-Encoding": "gzip"}
# Packed twice, a few bytes would fill the memory before their size is looked at.
_ENCODINGS = ("", "identity", "gzip")

# Outside it, and in the two tunnels within it, an IPv6 address can wrap a private IPv4 one.
_GLOBAL_UNICAST = ip_network("2000::/3")

Resolver = Callable[[str], Sequence[str]]  # a host's addresses; none if it does not exist


class PageRefused(DeskError):
    """The page cannot or must not be used, and trying again would not change that."""


@dataclass(frozen=True)
class WebPage:
    url: str  # after redirects
    text: str


class Fetcher:
    def __init__(self, resolve: Resolver, transport: httpx.BaseTransport) -> None:
        self._transport = _Guard(resolve, transport)

    def fetch(self, url: str) -> WebPage:
        """Raises `PageRefused`, or `WebError` where the network failed."""
        deadline = time.monotonic() + TOTAL_SECONDS
        for _hop in range(MOST_REDIRECTS + 1):
            if (seconds_left := deadline - time.monotonic()) <= 0:
                raise too_slow()
            reply = self._get(_allowed(url), min(REQUEST_SECONDS, seconds_left))
            if not reply.has_redirect_location:
                return _page(reply)
            try:
                url = str(reply.url.join(reply.headers["Location"]))
            except (httpx.InvalidURL, ValueError):
                raise _not_allowed() from None
        raise PageRefused(_("The page redirects too often."))

    def _get(self, url: httpx.URL, seconds: float) -> httpx.Response:
        # A client of its own for each request, so that no cookie or connection is used again.
        with web.HttpClient(
            seconds=seconds, megabytes=MEGABYTES, transport=self._transport
        ) as client:
            try:
                return client.get(url, headers=_HEADERS)
            except web.TooLarge:
                raise _too_large() from None


def public_web() -> Fetcher:
    return Fetcher(_resolve, httpx.HTTPTransport(verify=tls.client_context()))


def too_slow() -> web.WebError:
    return web.TimedOut(_("The page did not arrive in time."))


class _Guard(httpx.BaseTransport):
    """Resolves a host once, and connects to the very addresses that it has checked."""

    def __init__(self, resolve: Resolver, transport: httpx.BaseTransport) -> None:
        self._resolve = resolve
        self._transport = transport

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        host = request.url.raw_host.decode("ascii")
        addresses = [ip_address(each) for each in self._resolve(host)]
        if not addresses:
            raise PageRefused(_("The host does not exist."))
        if not all(map(_is_public, addresses)):
            raise PageRefused(_("The host is not on the public web."))
        for address in addresses[:-1]:
            try:
                return self._send(request, host, address)
            except (httpx.ConnectError, httpx.ConnectTimeout):
                continue
        return self._send(request, host, addresses[-1])

    def close(self) -> None:
        self._transport.close()

    def _send(
        self, request: httpx.Request, host: str, address: IPv4Address | IPv6Address
    ) -> httpx.Response:
        pinned = httpx.Request(
            request.method,
            request.url.copy_with(host=str(address)),
            headers=request.headers,
            extensions={**request.extensions, "sni_hostname": host},  # whom the certificate names
        )
        reply = self._transport.handle_request(pinned)
        if reply.headers.get("Content-Encoding", "").lower() not in _ENCODINGS:
            reply.close()
            raise _unreadable()
        return httpx.Response(reply.status_code, headers=reply.headers, stream=_Capped(reply))


class _Capped(httpx.SyncByteStream):
    """Limits the compressed bytes too, since an endless stream may unpack to nothing."""

    def __init__(self, reply: httpx.Response) -> None:
        assert isinstance(reply.stream, httpx.SyncByteStream)
        self._stream = reply.stream

    def __iter__(self) -> Iterator[bytes]:
        room = MEGABYTES * web.MEGABYTE
        for chunk in self._stream:
            if (room := room - len(chunk)) < 0:
                raise _too_large()
            yield chunk

    def close(self) -> None:
        self._stream.close()


def _resolve(host: str) -> list[str]:
    try:
        found = socket.getaddrinfo(host, PORT, type=socket.SOCK_STREAM)
    except UnicodeError:
        return []
    except socket.gaierror as error:
        if error.errno == socket.EAI_AGAIN:
            raise web.Offline(host) from None
        return []
    return [str(address[0]) for *_kind, address in found]


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address) and (
        address not in _GLOBAL_UNICAST or address.sixtofour or address.teredo
    ):
        return False
    return address.is_global and not address.is_multicast


def _allowed(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        is_https = url.scheme == "https" and url.port in (None, PORT)
        if is_https and url.host and not url.userinfo and len(str(url)) <= ADDRESS_LENGTH:
            return url
    except (httpx.InvalidURL, ValueError):
        pass
    raise _not_allowed()


def _not_allowed() -> PageRefused:
    return PageRefused(_("Only plain https addresses on port 443 are fetched."))


def _too_large() -> PageRefused:
    return PageRefused(_("The page is too large."))


def _unreadable() -> PageRefused:
    return PageRefused(_("The reply cannot be read."))


def _page(reply: httpx.Response) -> WebPage:
    if not reply.is_success:
        raise PageRefused(
            _("The page answered with status {status}.").format(status=reply.status_code)
        )
    kind = reply.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    if kind not in CONTENT_TYPES:
        raise PageRefused(_("The page is neither HTML, text nor JSON."))
    try:
        text = reply.content.decode(reply.encoding or "utf-8", "replace")
    except (LookupError, ValueError):  # its charset names a codec that is not for text
        raise _unreadable() from None
    return WebPage(str(reply.url), text_of_html(text) if kind == "text/html" else collapsed(text))
