"""The base of every connector's client, and the errors that clients raise."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from gtdesk.errors import Cancelled, DeskError
from gtdesk.i18n import _
from gtdesk.market.connectors import Caller, Connector, Match
from gtdesk.market.dividends import Distribution
from gtdesk.market.feeds import Listing
from gtdesk.market.prices import Close, Quote
from gtdesk.market.splits import Split
from gtdesk.rate_limit import RateLimiter
from gtdesk.settings import Setting

if TYPE_CHECKING:
    import httpx

    from gtdesk.web import HttpClient

MINUTE = 61  # with a second to spare, as the provider's clock is not ours

Model = TypeVar("Model")

_LIMITER = RateLimiter()  # it outlives a task, as the providers' limits do


class UnknownSymbol(DeskError):
    def __init__(self, provider: str, symbol: str) -> None:
        super().__init__(
            _("{provider} does not know the symbol {symbol}.").format(
                provider=provider, symbol=symbol
            )
        )


class NoLastPrice(DeskError):
    def __init__(self, provider: str) -> None:
        super().__init__(_("{provider} has no last price.").format(provider=provider))


class LimitReached(DeskError):
    def __init__(self, provider: str) -> None:
        super().__init__(_("The request limit of {provider} is reached.").format(provider=provider))


class KeyUnusable(DeskError):
    """The key is missing or refused, or the connector is not ready: no instrument's fault."""


class ConnectorClient:
    """Downloads for one run, shared by its threads. A subclass has a method for each of its feeds.

    No data is an empty list. Whatever the provider does wrong must raise a `DeskError`, because
    any other exception counts as a bug of ours. `validated` does that for a reply in JSON.
    """

    most_megabytes = 20

    def __init__(self, run: Caller, connector: Connector) -> None:
        self.run = run
        self.connector = connector
        self.is_throttled = False  # a request waits for the next minute's allowance
        self.key = (connector.api_key and connector.api_key.read(run.store_name)) or ""
        if connector.api_key and connector.needs_key and not self.key:
            raise KeyUnusable(connector.api_key.missing)
        pace = connector.requests_per_minute
        if isinstance(pace, Setting):
            with run.read() as db:
                pace = pace.read(db)
        self._limits = {MINUTE: pace} if pace else {}
        self._closed = threading.Event()
        self._web = self._open_web()

    def closes(self, listing: Listing, first: date, last: date) -> list[Close]:
        """The closes of these days, by the exchange's own dates. The last may be unfinished."""
        raise NotImplementedError

    def quote(self, listing: Listing) -> Quote:
        raise NotImplementedError

    def splits(self, listing: Listing, first: date) -> list[Split]:
        raise NotImplementedError

    def dividends(self, listing: Listing, first: date) -> list[Distribution]:
        """The dividends from `first` on, with amounts that are adjusted for later splits."""
        raise NotImplementedError

    def split_calendar(self, first: date, last: date) -> list[tuple[str, Split]]:
        """The splits of all the provider's securities in these days, each with its symbol."""
        raise NotImplementedError

    def search(self, text: str) -> list[Match]:
        """The listings that the provider finds for an ISIN, a name or a ticker."""
        raise NotImplementedError

    def check_currency(self, listing: Listing) -> None:
        """Raise `DeskError` for another currency, if `closes` cannot tell it."""

    def close(self) -> None:
        self._closed.set()
        self._web.close()

    def wait_for_turn(self, url: str) -> None:
        """Block until the connector's pace allows another request to that server."""
        while not _LIMITER.try_acquire(self._limits, (self.connector.id, urlsplit(url).netloc)):
            self.is_throttled = True
            if self._closed.wait(0.1):
                raise Cancelled
        self.is_throttled = False

    def get(self, url: str, *, any_status: bool = False, **query: Any) -> "httpx.Response":
        """A request at the connector's pace. An error status raises, unless `any_status`."""
        from gtdesk import web

        if self._limits:
            self.wait_for_turn(url)
        reply = self._web.get(url, params=query or None)
        if reply.status_code == 429:
            raise LimitReached(
                self.connector.name if self.connector.has_one_host else reply.url.host
            )
        return reply if any_status else web.successful(reply)

    def validated(self, model: type[Model], reply: "httpx.Response") -> Model:
        """The reply's JSON as a dataclass. Raises `DeskError` if it does not fit."""
        from pydantic import TypeAdapter, ValidationError

        from gtdesk import web

        try:
            return TypeAdapter(model).validate_json(web.successful(reply).content)
        except ValidationError:
            raise web.not_understood(reply.url.host) from None

    def _open_web(self) -> "HttpClient":
        from gtdesk import web

        return web.HttpClient(
            seconds=self.connector.timeout_seconds,
            megabytes=self.most_megabytes,
            follow_redirects=not self.key,
        )


@contextmanager
def understanding(reply: "httpx.Response") -> Iterator[None]:
    """A `ValueError` in this block is the reply's fault."""
    from gtdesk import web

    try:
        yield
    except ValueError:
        raise web.not_understood(reply.url.host) from None


def address_override(name: str) -> str | None:
    """The address of a server that answers in the provider's place, if one is set."""
    return os.environ.get(f"GTDESK_{name}_ADDRESS")
