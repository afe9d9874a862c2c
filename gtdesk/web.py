"""The one way to reach a web server. Its errors name the host and never the rest of the address.

httpx is slow to import, so import this module where it is first used.
"""

import errno
import logging
import os
import socket
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from importlib.metadata import version
from typing import Any

import httpx

from gtdesk import clock, hosts, tls
from gtdesk.errors import DeskError
from gtdesk.i18n import _

# While this variable is set, every host but this computer counts as offline.
LOOPBACK_ONLY = "GTDESK_LOOPBACK_ONLY"
STAND_IN_DOMAIN = ".sample.example"
CONNECT_SECONDS = 10.0
# The `mounts` of a client whose requests hold a secret, which a proxy could read.
PLAIN_HTTP_WITHOUT_PROXY = {"http://": None}
MEGABYTE = 1024 * 1024
# For a busy server: the wait if it names none, and the longest that is worth it.
USUAL_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 20.0, 120.0
_BUSY = (429, 503, 529)

logging.getLogger("httpx").setLevel(logging.WARNING)  # it would log whole addresses, with keys

_stand_in: httpx.BaseTransport | None = None


class WebError(DeskError):
    """A request got no usable reply."""


class NoConnection(WebError):
    """Nothing was sent, so the request is safe to repeat."""


class Offline(NoConnection):
    """There is no route or no name service, which says nothing about the server."""

    def __init__(self, host: str) -> None:
        super().__init__(
            _("{host} cannot be found; this computer may be offline.").format(host=host)
        )


class TimedOut(WebError):
    pass


class TooLarge(WebError):
    pass


class HttpClient(httpx.Client):
    """Raises only `WebError`, and reads each reply whole, within `seconds` and `megabytes`.

    Threads may share one, and an SDK takes it as its `http_client`. Other options are httpx's.
    """

    def __init__(self, *, seconds: float = 30.0, megabytes: int = 20, **options: Any) -> None:
        super().__init__(
            timeout=httpx.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS)),
            event_hooks={"request": [lambda request: check_allowed(request.url.host)]},
            verify=tls.client_context(),
            **options | route(),
        )
        self.headers["User-Agent"] = f"GT-Desk/{version('gtdesk')}"
        self._seconds = seconds
        self._megabytes = megabytes

    def build_request(self, *arguments: Any, **options: Any) -> httpx.Request:
        try:
            request = super().build_request(*arguments, **options)
        except (httpx.InvalidURL, UnicodeError):
            raise WebError(
                _("The address or a key contains characters that are not allowed.")
            ) from None
        if request.url.scheme not in ("http", "https") or not request.url.host:
            raise WebError(_("A web address starts with https:// or http:// and names a host."))
        return request

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        deadline = time.monotonic() + self._seconds
        options["stream"] = True
        try:
            return self._read(super().send(request, **options), deadline)
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise _explained(error, request.url) from None  # httpx's text may quote a key

    def _read(self, reply: httpx.Response, deadline: float) -> httpx.Response:
        body = bytearray()
        try:
            for chunk in reply.iter_bytes():
                body += chunk
                if len(body) > self._megabytes * MEGABYTE:
                    raise TooLarge(
                        _("The reply of {host} is larger than {limit} MB.").format(
                            host=reply.url.host, limit=self._megabytes
                        )
                    )
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("the reply trickles")
        finally:
            reply.close()
        for outdated in ("Content-Encoding", "Content-Length", "Transfer-Encoding"):
            reply.headers.pop(outdated, None)
        return httpx.Response(
            reply.status_code, headers=reply.headers, content=bytes(body), request=reply.request
        )


def seconds_to_wait(reply: httpx.Response) -> float | None:
    """None unless the server is busy and wants the request again later."""
    if reply.status_code not in _BUSY:
        return None
    asked = reply.headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0.0, float(asked))
    with suppress(ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(asked) - clock.now()).total_seconds())
    return USUAL_WAIT_SECONDS


def successful(reply: httpx.Response) -> httpx.Response:
    """Like `raise_for_status`, but the error names only the host and not the whole address."""
    if not reply.is_success:
        raise bad_status(reply.url.host, f"{reply.status_code} {reply.reason_phrase}".strip())
    return reply


def bad_status(host: str, status: str) -> WebError:
    return WebError(_("{host} answered with status {status}.").format(host=host, status=status))


def not_understood(host: str) -> WebError:
    return WebError(_("The reply of {host} is not in the expected format.").format(host=host))


def refused(host: str) -> NoConnection:
    return NoConnection(_("{host} accepts no connection.").format(host=host))


def timed_out(host: str) -> TimedOut:
    return TimedOut(_("{host} did not answer in time.").format(host=host))


def use_stand_in(transport: httpx.BaseTransport) -> None:
    """From now on this process reaches no host, and `transport` answers for the sample's.

    It is meant for the workers of the sample, which run no other store's tasks.
    """
    global _stand_in
    _stand_in = transport


def route() -> dict[str, Any]:
    """The options of an httpx client that decide which way its requests take."""
    if _stand_in is not None:
        return {"transport": _stand_in, "trust_env": False}
    return {"trust_env": not os.environ.get(LOOPBACK_ONLY)}  # a proxy is another host


def check_allowed(host: str) -> None:
    """Also for connections that are not made by a `HttpClient`, before they are made."""
    if _stand_in is not None:
        if not host.endswith(STAND_IN_DOMAIN):
            raise WebError(_("The sample does not contact {host}.").format(host=host))
    elif os.environ.get(LOOPBACK_ONLY) and not hosts.is_loopback(host):
        raise Offline(host)


def distrust(error: Exception, host: str) -> str | None:
    """A sentence if the cause of `error` is the host's certificate."""
    if reason := getattr(_root_of(error), "verify_message", None):
        return _("The certificate of {host} is not trusted: {reason}.").format(
            host=host, reason=reason.rstrip(".")
        )
    return None


def _root_of(error: BaseException) -> BaseException:
    while (deeper := error.__cause__ or error.__context__) and not isinstance(error, OSError):
        error = deeper
    return error


def _explained(error: Exception, url: httpx.URL) -> WebError:
    host, root = url.host, _root_of(error)
    no_route = getattr(root, "errno", None) in (errno.ENETUNREACH, errno.ENETDOWN)
    if isinstance(root, socket.gaierror) or no_route:
        return Offline(host)
    if sentence := distrust(error, host):
        return NoConnection(sentence)
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
        return refused(url.netloc.decode())  # with the port, which may be what is wrong
    if isinstance(error, httpx.TimeoutException):
        return timed_out(host)
    return WebError(
        _("The exchange with {host} broke off ({kind}).").format(
            host=host, kind=type(error).__name__
        )
    )
