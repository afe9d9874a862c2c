"""Twelve Data, which needs a key."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from typing import Any

from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.market.codes import Feed
from gtdesk.market.connectors import Connector
from gtdesk.market.connectors.client import (
    ConnectorClient,
    KeyUnusable,
    LimitReached,
    Model,
    NoLastPrice,
    UnknownSymbol,
    address_override,
)
from gtdesk.market.connectors.gt_names import GT_PREFIX
from gtdesk.market.connectors.units import Figure, Units, count
from gtdesk.market.feeds import Listing
from gtdesk.market.prices import Close, Quote
from gtdesk.settings import Setting
from gtdesk.store.secrets import Secret

ADDRESS = "https://api.twelvedata.com"
PAGE = 5000

TWELVE_DATA_KEY = Secret("twelve-data-key", N_("The key for Twelve Data"))
TWELVE_DATA_PACE = Setting(
    "desk.twelvedata.requests.per.minute",
    8,
    title=N_("Twelve Data: requests per minute"),
    explanation=N_("The free plan allows 8."),
    limits=(1, 9999),
)


@dataclass(kw_only=True)
class _Figures:
    close: Figure = None
    open: Figure = None
    high: Figure = None
    low: Figure = None
    volume: Figure = None


@dataclass
class _Bar(_Figures):
    datetime: datetime


@dataclass
class _Meta:
    currency: str | None = None


@dataclass
class _TimeSeries:
    values: list[_Bar]
    meta: _Meta = field(default_factory=_Meta)


@dataclass
class _LastPrice(_Figures):
    timestamp: datetime | None = None  # only the start of the day's bar
    last_quote_at: datetime | None = None
    currency: str | None = None
    previous_close: Figure = None


class TwelveDataClient(ConnectorClient):
    def closes(self, listing: Listing, first: date, last: date) -> list[Close]:
        """A page holds the newest days before its end, so the pages go back in time."""
        by_day: dict[date, Close] = {}
        end = last + timedelta(days=1)
        while end > first:
            span = {"start_date": first, "end_date": end, "outputsize": PAGE}
            if not (
                page := self._ask(_TimeSeries, "time_series", listing, interval="1day", **span)
            ):
                break
            rows = [
                (bar.datetime.date(), bar.close, bar.open, bar.high, bar.low, bar.volume)
                for bar in page.values
            ]
            for close in Units.for_prices(listing, page.meta.currency).closes(rows):
                by_day.setdefault(close.day, close)
            if len(rows) < PAGE or (oldest := min(row[0] for row in rows)) >= end:
                break
            end = oldest
        return sorted(by_day.values())

    def quote(self, listing: Listing) -> Quote:
        last = self._ask(_LastPrice, "quote", listing) or _LastPrice()
        units, moment = (
            Units.for_prices(listing, last.currency),
            last.last_quote_at or last.timestamp,
        )
        if not (moment and (price := units.price(last.close))):
            raise NoLastPrice(TWELVE_DATA.name)
        return Quote(
            price=price,
            quoted_at=moment.astimezone(UTC),
            previous_close=units.price(last.previous_close),
            open=units.price(last.open),
            high=units.price(last.high),
            low=units.price(last.low),
            volume=count(last.volume),
        )

    def _ask(self, model: type[Model], path: str, listing: Listing, **query: Any) -> Model | None:
        """The reply as a `model`, or None if the provider has no data."""
        symbol = "/".join(listing.pair) if listing.pair else listing.symbol
        url = f"{address_override('TWELVE_DATA') or ADDRESS}/{path}"
        reply = self.get(url, any_status=True, symbol=symbol, apikey=self.key, **query)
        body = {}
        with suppress(ValueError, TypeError):
            body = dict(reply.json())
        # An error may come with any status, 200 included.
        code = body.get("code") if body.get("status") == "error" else reply.status_code
        message = str(body.get("message", "")).replace(self.key, "***")[:200]
        if code == 429:
            raise LimitReached(TWELVE_DATA.name)
        if code == 401:
            raise KeyUnusable(_("{provider} refuses the key.").format(provider=TWELVE_DATA.name))
        if message.startswith("No data is available"):
            return None
        if code in (400, 404) and "symbol" in message and "plan" not in message:
            raise UnknownSymbol(TWELVE_DATA.name, symbol)
        if body.get("status") == "error":
            raise DeskError(_("Twelve Data says: {message}").format(message=message))
        return self.validated(model, reply)


TWELVE_DATA = Connector(
    id=GT_PREFIX + "twelvedata",
    title=N_("Twelve Data"),
    client=TwelveDataClient,
    feeds=(Feed.HISTORY, Feed.QUOTE),
    api_key=TWELVE_DATA_KEY,
    api_key_site="twelvedata.com",
    requests_per_minute=TWELVE_DATA_PACE,
    suggest_symbol=lambda security: security.ticker,
)
