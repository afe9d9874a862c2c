"""SIX Swiss Exchange. A symbol is an ISIN, a currency and a segment, as in CH0038863350CHF4."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from typing import TYPE_CHECKING, Literal
from zoneinfo import ZoneInfo

from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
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
from gtdesk.market.dividends import Distribution
from gtdesk.market.feeds import Listing
from gtdesk.market.prices import Close, Quote
from gtdesk.market.splits import factor_since, splits_of

if TYPE_CHECKING:
    import httpx

ADDRESS = "https://www.six-group.com"
EXCHANGES = ("XSWX", "XVTX")
ZONE = "Europe/Zurich"

_SYMBOL = re.compile(r"[A-Z]{2}[A-Z0-9]{9}[0-9](?P<currency>[A-Za-z]{3})[0-9]")
_QUOTE_COLUMNS = (
    "MarketDate,ClosingPrice,PreviousClosingPrice,DailyHighPrice,DailyLowPrice,TotalVolume"
)


@dataclass
class _ChartData:
    Date: list[int] = field(default_factory=list)
    Close: list[Figure] = field(default_factory=list)
    Open: list[Figure] | None = None
    High: list[Figure] | None = None
    Low: list[Figure] | None = None
    TotalVolume: list[Figure] | None = None


@dataclass
class _Valor:
    data: _ChartData = field(default_factory=_ChartData)


@dataclass
class _Chart:
    valors: list[_Valor]


@dataclass
class _Snapshot:
    delayedDateTime: str
    rowData: list[tuple[int | Literal[""] | None, Figure, Figure, Figure, Figure, Figure]]


@dataclass
class _Payment:
    exDividendDate: int
    currency: str
    value: Figure = None


@dataclass
class _Dividends:
    itemList: list[_Payment] | None = None


class SixClient(ConnectorClient):
    """An unknown symbol gets status 200 and an empty list."""

    def closes(self, listing: Listing, first: date, last: date) -> list[Close]:
        units = Units.for_prices(listing, _currency_in(listing.symbol))
        reply = self._ask(
            "itf/fqs/delayed/charts.json?select=ISIN&netting=1440&nd=true&type=2"
            "&columns=Date,Time,Close,Open,Low,High,TotalVolume"
            f"&where=ValorId={listing.symbol}&fromdate={first:%Y%m%d}"
        )
        if not (valors := self.validated(_Chart, reply).valors):
            raise UnknownSymbol(SIX.name, listing.symbol)
        data = valors[0].data
        with understanding(reply):
            days = list(map(_day, data.Date))
            rows = rows_of(days, data.Close, data.Open, data.High, data.Low, data.TotalVolume)
        return [close for close in units.closes(rows) if close.day <= last]

    def quote(self, listing: Listing) -> Quote:
        units = Units.for_prices(listing, _currency_in(listing.symbol))
        reply = self._ask(
            f"itf/fqs/delayed/movie.json?select={_QUOTE_COLUMNS}&where=ValorId={listing.symbol}"
        )
        snapshot = self.validated(_Snapshot, reply)
        if not snapshot.rowData:
            raise UnknownSymbol(SIX.name, listing.symbol)
        market_day, last, previous, high, low, volume = snapshot.rowData[0]
        if not (price := units.price(last)):
            raise NoLastPrice(SIX.name)
        with understanding(reply):
            moment = datetime.fromisoformat(snapshot.delayedDateTime)
            if market_day:  # the time is that of the request, also on a Sunday
                moment = min(moment, datetime.combine(_day(market_day), time.max))
        return Quote(
            price=price,
            quoted_at=moment.replace(microsecond=0, tzinfo=ZoneInfo(ZONE)).astimezone(UTC),
            previous_close=units.price(previous),
            high=units.price(high),
            low=units.price(low),
            volume=count(volume),
        )

    def dividends(self, listing: Listing, first: date) -> list[Distribution]:
        _currency_in(listing.symbol)
        reply = self._ask(f"sheldon/share_details/v3/{listing.symbol}/share/dividend.json")
        with self.run.read() as db:
            splits = splits_of(db, listing.id)
        # The amounts are not adjusted, and a day may have several.
        paid: dict[tuple[date, str], float] = defaultdict(float)
        with understanding(reply):
            for each in self.validated(_Dividends, reply).itemList or ():
                units = Units.of(listing, each.currency)
                paid[_day(each.exDividendDate), units.currency] += units.price(each.value) or 0
        return [
            Distribution(day, None, amount / factor_since(splits, day), currency)
            for (day, currency), amount in sorted(paid.items())
            if amount and day >= first
        ]

    def _ask(self, path: str) -> "httpx.Response":
        return self.get(f"{address_override('SIX') or ADDRESS}/{path}")


def _day(digits: int) -> date:
    return date.fromisoformat(str(digits))


def _currency_in(symbol: str) -> str:
    if not (parts := _SYMBOL.fullmatch(symbol)):
        raise DeskError(
            _("A symbol of SIX is an ISIN, a currency and a digit, such as CH0038863350CHF4.")
        )
    return parts["currency"]


def _suggest_symbol(security: Identifiers) -> str | None:
    is_listed = security.isin and security.mic in EXCHANGES
    return f"{security.isin}{security.currency}4" if is_listed else None


SIX = Connector(
    id=GT_PREFIX + "six",
    title=N_("SIX Swiss Exchange"),
    client=SixClient,
    feeds=(Feed.HISTORY, Feed.QUOTE, Feed.DIVIDENDS),
    serves_pairs=False,
    requests_per_minute=120,
    symbol_label=N_("ISIN, currency and digit"),
    suggest_symbol=_suggest_symbol,
    check_symbol=lambda listing, symbol: _currency_in(symbol),
)
