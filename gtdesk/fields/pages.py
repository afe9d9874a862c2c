"""Fetches pages whose address a model chose, and so must reach nothing but the public web."""

import time
from dataclasses import dataclass

import httpx

from gtdesk import web, web_guard
from gtdesk.fields.page_text import collapsed, text_of_html
from gtdesk.i18n import _
from gtdesk.web_guard import PageRefused, Resolver

REQUEST_SECONDS, TOTAL_SECONDS = 10.0, 20.0
MEGABYTES = 1
CONTENT_TYPES = ("text/html", "text/plain", "application/json")
_HEADERS = {"Accept": ", ".join(CONTENT_TYPES), **web_guard.HEADERS}


@dataclass(frozen=True)
class WebPage:
    url: str  # after redirects
    text: str


class Fetcher:
    def __init__(self, resolve: Resolver, transport: httpx.BaseTransport) -> None:
        self._transport = web_guard.Guard(resolve, transport, MEGABYTES)

    def fetch(self, url: str) -> WebPage:
        """Raises `PageRefused`, or `WebError` where the network failed."""
        deadline = time.monotonic() + TOTAL_SECONDS

        def send(target: httpx.URL) -> httpx.Response:
            if (seconds_left := deadline - time.monotonic()) <= 0:
                raise too_slow()
            return self._get(target, min(REQUEST_SECONDS, seconds_left))

        return _page(web_guard.following_redirects(url, send))

    def _get(self, url: httpx.URL, seconds: float) -> httpx.Response:
        # A client of its own for each request, so that no cookie or connection is used again.
        with web.HttpClient(
            seconds=seconds, megabytes=MEGABYTES, transport=self._transport
        ) as client:
            try:
                return client.get(url, headers=_HEADERS)
            except web.TooLarge:
                raise web_guard.too_large() from None


def public_web() -> Fetcher:
    return Fetcher(web_guard.resolve, web_guard.connection())


def too_slow() -> web.WebError:
    return web.TimedOut(_("The page did not arrive in time."))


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
        raise web_guard.unreadable() from None
    return WebPage(str(reply.url), text_of_html(text) if kind == "text/html" else collapsed(text))
