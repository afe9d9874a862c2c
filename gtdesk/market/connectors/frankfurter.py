"""Frankfurter, which blends the reference rates of many central banks."""

from dataclasses import dataclass, replace
from datetime import date

from gtdesk.i18n import N_
from gtdesk.market.codes import Feed
from gtdesk.market.connectors import Connector
from gtdesk.market.connectors.client import ConnectorClient, UnknownSymbol, address_override
from gtdesk.market.connectors.gt_names import GT_PREFIX
from gtdesk.market.connectors.units import positive
from gtdesk.market.feeds import Listing
from gtdesk.market.prices import Close
from gtdesk.rounding import PRICE_DIGITS, significant

ADDRESS = "https://api.frankfurter.dev"
# Rates come with five decimals, which leaves too few digits of a smaller one.
SMALLEST_EXACT_RATE = 0.1


@dataclass
class _Rate:
    date: date
    rate: float


class FrankfurterClient(ConnectorClient):
    def closes(self, listing: Listing, first: date, last: date) -> list[Close]:
        source, target = listing.pair or ("", "")
        rates = self._rates(source, target, first, last)
        if any(rate < SMALLEST_EXACT_RATE for rate in rates.values()):
            inverse = self._rates(target, source, first, last)
            rates |= {day: 1 / rate for day, rate in inverse.items() if rate > 1}
        return [
            Close(day, significant(rate, PRICE_DIGITS))
            for day, rate in sorted(rates.items())
            if positive(rate)
        ]

    def _rates(self, source: str, target: str, first: date, last: date) -> dict[date, float]:
        url = f"{address_override('FRANKFURTER') or ADDRESS}/v2/rates"
        query = {"base": source, "quotes": target, "from": first, "to": last}
        reply = self.get(url, any_status=True, **query)
        if reply.status_code in (404, 422):
            raise UnknownSymbol(FRANKFURTER.name, f"{source}/{target}")
        rates = self.validated(list[_Rate], reply)
        return {each.date: each.rate for each in rates if first <= each.date <= last}


FRANKFURTER = Connector(
    id=GT_PREFIX + "frankfurter",
    title=N_("Frankfurter"),
    client=FrankfurterClient,
    feeds=(Feed.HISTORY,),
    serves_securities=False,
    requests_per_minute=60,
    parallel_downloads=2,
    timeout_seconds=60,
)

# GT has itself moved a part of that service's pairs to Frankfurter.
PACIFIC_SUBSTITUTE = replace(
    FRANKFURTER,
    id=GT_PREFIX + "fxubc",
    title=N_("Pacific Exchange Rate Service (here: Frankfurter)"),
)
