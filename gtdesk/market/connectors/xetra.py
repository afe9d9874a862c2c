"""Xetra and Frankfurt. A symbol is an ISIN, or names its exchange too: XFRA:DE0007164600."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal

from gtdesk.i18n import N_
from gtdesk.market.codes import Feed
from gtdesk.market.connectors import Connector, Identifiers
from gtdesk.market.connectors.client import (
    ConnectorClient,
    NoLastPrice,
    UnknownSymbol,
    address_override,
    understanding,
)
from gtdesk.market.connectors.gt_names import GT_PREFIX
from gtdesk.market.connectors.units import Figure, Units, count, rows_of
from gtdesk.market.feeds import Listing
from gtdesk.market.prices import Close, Quote

HISTORY_ADDRESS = "https://api.boerse-frankfurt.de"
QUOTE_ADDRESS = "https://api.live.deutsche-boerse.com"
EXCHANGES = ("XETR", "XFRA")
LONGEST_REQUEST = timedelta(days=3650)


@dataclass
class _Bars:
    s: Literal["ok", "no_data"]
    t: list[datetime] = field(default_factory=list)
    c: list[Figure] = field(default_factory=list)
    o: list[Figure] | None = None
    h: list[Figure] | None = None
    l: list[Figure] | None = None  # noqa: E741
    v: list[Figure] | None = None


@dataclass
class _Currency:
    originalValue: str | None = None


@dataclass
class _PriceInformation:
    lastPrice: Figure = None
    timestampLastPrice: datetime | None = None
    closingPricePrevTradingDay: Figure = None
    dayHigh: Figure = None
    dayLow: Figure = None
    turnoverInPieces: Figure = None
    currency: _Currency | None = None
    tradedInPercent: bool | None = None


class XetraClient(ConnectorClient):
    def closes(self, listing: Listing, first: date, last: date) -> list[Close]:
        """The history names no currency."""
        symbol, units = ":".join(_exchange_and_isin(listing)), Units.of(listing, None)
        by_day: dict[date, Close] = {}
        while first <= last:
            end = min(first + LONGEST_REQUEST, last + timedelta(days=1))
            start_at, end_at = _midnight(first), _midnight(end)
            # "No data" is sometimes untrue, and then holds only for that very request.
            for until in (end_at, end_at + 1):
                if closes := self._bars(units, symbol, start_at, until):
                    break
            by_day |= {close.day: close for close in closes if first <= close.day < end}
            first = end
        return sorted(by_day.values())

    def quote(self, listing: Listing) -> Quote:
        mic, isin = _exchange_and_isin(listing)
        url = f"{address_override('XETRA') or QUOTE_ADDRESS}/v1/data/price_information/single"
        reply = self.get(url, any_status=True, isin=isin, mic=mic)
        if reply.status_code in (400, 404):
            raise UnknownSymbol(XETRA.name, f"{mic}:{isin}")
        last = self.validated(_PriceInformation, reply)
        currency = last.currency.originalValue if last.currency else None
        units = Units.for_prices(listing, None if last.tradedInPercent else currency)
        if not (last.timestampLastPrice and (price := units.price(last.lastPrice))):
            raise NoLastPrice(XETRA.name)
        return Quote(
            price=price,
            quoted_at=last.timestampLastPrice.astimezone(UTC),
            previous_close=units.price(last.closingPricePrevTradingDay),
            high=units.price(last.dayHigh),
            low=units.price(last.dayLow),
            volume=count(last.turnoverInPieces),
        )

    def check_currency(self, listing: Listing) -> None:
        with suppress(NoLastPrice):
            self.quote(listing)

    def _bars(self, units: Units, symbol: str, since: int, until: int) -> list[Close]:
        url = f"{address_override('XETRA') or HISTORY_ADDRESS}/v1/tradingview/history"
        query = {"symbol": symbol, "resolution": "1D", "from": since, "to": until}
        reply = self.get(url, any_status=False, **query)
        bars = self.validated(_Bars, reply)
        with understanding(reply):
            days = [moment.date() for moment in bars.t]
            return units.closes(rows_of(days, bars.c, bars.o, bars.h, bars.l, bars.v))


def _exchange_and_isin(listing: Listing) -> tuple[str, str]:
    mic, _colon, isin = listing.symbol.rpartition(":")
    return mic or (listing.mic if listing.mic in EXCHANGES else EXCHANGES[0]), isin


def _midnight(day: date) -> int:
    return int(datetime.combine(day, time(), UTC).timestamp())


def _suggest_symbol(security: Identifiers) -> str | None:
    return security.isin if security.mic in EXCHANGES else None


XETRA = Connector(
    id=GT_PREFIX + "xetra",
    title=N_("Xetra"),
    client=XetraClient,
    feeds=(Feed.HISTORY, Feed.QUOTE),
    serves_pairs=False,
    requests_per_minute=120,
    symbol_label=N_("ISIN"),
    suggest_symbol=_suggest_symbol,
)
