"""Generic connectors whose hosts end in `.example`, and are answered by a server on loopback."""

from contextlib import contextmanager
from types import SimpleNamespace

import httpx

from gtdesk import tls, web, web_guard
from gtdesk.desk import generic_connectors
from tests.support.models import PUBLIC_ADDRESS
from tests.support.web import Reply, web_server

DEFINITION = """
short_id: shop
name: Price shop
address: https://shop.example/
endpoints:
- feed: history
  instruments: securities
  path: closes/{ticker}?from={fromDate}&to={toDate}
  format: json
  data_path: data
  fields: {date: day, close: values.0}
"""


class _ToLoopback(httpx.HTTPTransport):
    """Takes the place of the connection behind the guard."""

    def __init__(self, address):
        super().__init__(verify=tls.client_context())
        self._address = httpx.URL(address)

    def handle_request(self, request):
        own = self._address
        request.url = request.url.copy_with(scheme="http", host=own.host, port=own.port)
        return super().handle_request(request)


@contextmanager
def generic_web(monkeypatch):
    """Yields what has the `requests`, and an `answer` to replace."""
    site = SimpleNamespace(requests=[], answer=lambda request: Reply("", 404))
    check_allowed = web.check_allowed

    def answer(request):
        site.requests.append(request)
        return site.answer(request)

    with web_server(answer) as address:
        monkeypatch.setattr(web_guard, "connection", lambda: _ToLoopback(address))
        monkeypatch.setattr(
            web_guard,
            "resolve",
            lambda host: ["127.0.0.1" if host == "intranet.example" else PUBLIC_ADDRESS],
        )
        monkeypatch.setattr(
            web, "check_allowed", lambda host: host.endswith(".example") or check_allowed(host)
        )
        yield site


def define(desk, text=DEFINITION):
    """Save and allow a definition, and return its connector."""
    generic_connectors.allow(desk, generic_connectors.permission_for(desk, text))
    short_id = generic_connectors.save(desk, text)
    return next(e.connector for e in generic_connectors.listed(desk) if e.short_id == short_id)
