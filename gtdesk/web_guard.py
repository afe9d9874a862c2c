"""Guards requests whose address a model or a file chose: they reach nothing but the public web."""

import socket
from collections.abc import Callable, Iterator, Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from gtdesk import tls, web
from gtdesk.errors import DeskError
from gtdesk.i18n import _

PORT = 443
MOST_REDIRECTS = 3
ADDRESS_LENGTH = 2048
HEADERS = {"Accept-Encoding": "gzip"}
# Packed twice, a few bytes would fill the memory before their size is looked at.
_ENCODINGS = ("", "identity", "gzip")

# Outside it, and in the two tunnels within it, an IPv6 address can wrap a private IPv4 one.
_GLOBAL_UNICAST = ip_network("2000::/3")

Resolver = Callable[[str], Sequence[str]]  # a host's addresses; none if it does not exist


class PageRefused(DeskError):
    """The page cannot or must not be used, and trying again would not change that."""


def following_redirects(url: str, send: Callable[[httpx.URL], httpx.Response]) -> httpx.Response:
    """Calls `send` with the address and with each that it redirects to, if they are plain https."""
    for _hop in range(MOST_REDIRECTS + 1):
        reply = send(_allowed(url))
        if not reply.has_redirect_location:
            return reply
        try:
            url = str(reply.url.join(reply.headers["Location"]))
        except (httpx.InvalidURL, ValueError):
            raise _not_allowed() from None
    raise PageRefused(_("The page redirects too often."))


def connection() -> httpx.BaseTransport:
    """What a `Guard` guards."""
    return httpx.HTTPTransport(verify=tls.client_context())


class Guard(httpx.BaseTransport):
    """Resolves a host once, and connects to the very addresses that it has checked."""

    def __init__(self, resolve: Resolver, transport: httpx.BaseTransport, megabytes: int) -> None:
        self._resolve = resolve
        self._megabytes = megabytes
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
            stream=request.stream,
            extensions={**request.extensions, "sni_hostname": host},  # whom the certificate names
        )
        reply = self._transport.handle_request(pinned)
        if reply.headers.get("Content-Encoding", "").lower() not in _ENCODINGS:
            reply.close()
            raise unreadable()
        capped = _Capped(reply, self._megabytes)
        return httpx.Response(reply.status_code, headers=reply.headers, stream=capped)


class _Capped(httpx.SyncByteStream):
    """Limits the compressed bytes too, since an endless stream may unpack to nothing."""

    def __init__(self, reply: httpx.Response, megabytes: int) -> None:
        assert isinstance(reply.stream, httpx.SyncByteStream)
        self._stream = reply.stream
        self._megabytes = megabytes

    def __iter__(self) -> Iterator[bytes]:
        room = self._megabytes * web.MEGABYTE
        for chunk in self._stream:
            if (room := room - len(chunk)) < 0:
                raise too_large()
            yield chunk

    def close(self) -> None:
        self._stream.close()


def resolve(host: str) -> list[str]:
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


def too_large() -> PageRefused:
    return PageRefused(_("The page is too large."))


def unreadable() -> PageRefused:
    return PageRefused(_("The reply cannot be read."))
