"""onvista. A symbol is the end of an address, and cannot be told from an ISIN."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.market.codes import Feed
from gtdesk.market.connectors import Connector
from gtdesk.market.connectors.client import (
    ConnectorClient,
    UnknownSymbol,
    address_override,
    understanding,
)
from gtdesk.market.connectors.gt_names import GT_PREFIX
from gtdesk.market.connectors.units import Figure, Units, rows_of
from gtdesk.market.feeds import Listing
from gtdesk.market.prices import Close

ADDRESS = "https://api.onvista.de"
# With the days that each is sure to cover.
RANGES = {"M1": 27, "M3": 88, "M6": 180, "Y1": 364, "Y3": 1094, "Y5": 1824}
PERCENT = "PCT"

_SYMBOL = re.compile(r"(?P<path>\w+/[\w:]+/eod_history)\?.*\bidNotation=(?P<notation>\d+).*")


@dataclass
class _History:
    datetimeLast: list[datetime]
    last: list[Figure]
    first: list[Figure] | None = None
    high: list[Figure] | None = None
    low: list[Figure] | None = None
    volume: list[Figure] | None = None
    isoCurrency: str | None = None
    unitType: str | None = None


class OnvistaClient(ConnectorClient):
    def closes(self, listing: Listing, first: date, last: date) -> list[Close]:
        by_day: dict[date, Close] = {}
        start = first
        while start <= last:
            enough = (name for name, days in RANGES.items() if days > (last - start).days)
            span = next(enough, "Y5")
            by_day |= {close.day: close for close in self._page(listing, start, span)}
            start += timedelta(days=RANGES[span])
        return sorted(close for day, close in by_day.items() if first <= day <= last)

    def _page(self, listing: Listing, start: date, span: str) -> list[Close]:
        symbol = _parts(listing.symbol)
        url = f"{address_override('ONVISTA') or ADDRESS}/api/v1/instruments/{symbol['path']}"
        reply = self.get(
            url, any_status=True, idNotation=symbol["notation"], startDate=start, range=span
        )
        if reply.status_code == 404:
            raise UnknownSymbol(ONVISTA.name, listing.symbol)
        page = self.validated(_History, reply)
        units = Units.for_prices(listing, None if page.unitType == PERCENT else page.isoCurrency)
        with understanding(reply):
            days = [moment.date() for moment in page.datetimeLast]
            rows = rows_of(days, page.last, page.first, page.high, page.low, page.volume)
        return units.closes(rows)


def _parts(symbol: str) -> re.Match[str]:
    if parts := _SYMBOL.fullmatch(symbol):
        return parts
    raise DeskError(_("A symbol of onvista looks like STOCK/82849/eod_history?idNotation=161766."))


ONVISTA = Connector(
    id=GT_PREFIX + "onvista",
    title=N_("onvista"),
    client=OnvistaClient,
    feeds=(Feed.HISTORY,),
    requests_per_minute=60,  # it answers 429 when pressed
    parallel_downloads=2,
    pairs_need_symbol=True,
    check_symbol=lambda listing, symbol: _parts(symbol),
)
