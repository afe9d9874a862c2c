"""The European Central Bank's reference rates. Pairs are crossed from a stored copy of them."""

import threading
from datetime import date, timedelta
from xml.etree import ElementTree

from sqlalchemy import Connection, func, select

from gtdesk import clock
from gtdesk.i18n import N_
from gtdesk.market.codes import Feed
from gtdesk.market.connectors import Caller, Connector
from gtdesk.market.connectors.client import ConnectorClient, UnknownSymbol, address_override
from gtdesk.market.connectors.gt_names import GT_PREFIX
from gtdesk.market.connectors.units import positive
from gtdesk.market.feeds import Listing
from gtdesk.market.prices import Close
from gtdesk.rounding import PRICE_DIGITS, significant
from gtdesk.store.bulk import insert_rows
from gtdesk.store.schema.feeds import ecb_rate

ADDRESS = "https://www.ecb.europa.eu"
FIRST_DAY = date(2000, 1, 3)
DAYS_IN_SHORT_FILE = 88
CURRENCIES = frozenset(
    "AUD BRL CAD CHF CNY CZK DKK EUR GBP HKD HUF IDR ILS INR ISK JPY KRW MXN MYR NOK NZD PHP PLN"  # noqa: SIM905
    " RON SEK SGD THB TRY USD ZAR".split()
)

Rate = tuple[date, str, float]


class EcbClient(ConnectorClient):
    most_megabytes = 30

    def __init__(self, run: Caller, connector: Connector) -> None:
        super().__init__(run, connector)
        self._lock = threading.Lock()
        self._is_current = False

    def closes(self, listing: Listing, first: date, last: date) -> list[Close]:
        source, target = listing.pair or ("", "")
        self._catch_up(last)
        with self.run.read() as db:
            sources, targets = (_per_euro(db, code, first, last) for code in (source, target))
        if not (sources and targets) and not {source, target} <= CURRENCIES:
            raise UnknownSymbol(ECB.name, listing.name)
        days = sorted(sources.keys() & targets.keys())
        return [Close(day, significant(targets[day] / sources[day], PRICE_DIGITS)) for day in days]

    def load_rates(self) -> int:
        """Add the days that are newer than the stored ones, and return their number."""
        with self.run.read() as db:
            newest = _newest_day(db)
        rates = self._rates_in(_file_since(newest))
        with self.run.write() as db:
            newest = _newest_day(db) or FIRST_DAY - timedelta(days=1)
            added = {rate[:2]: rate for rate in rates if rate[0] > newest}
            insert_rows(db, ecb_rate, list(ecb_rate.c["day", "currency", "rate"]), added.values())
        return len({day for day, _currency in added})

    def _catch_up(self, last: date) -> None:
        with self._lock:
            with self.run.read() as db:
                newest = _newest_day(db)
            is_behind = not newest or _skips_a_weekday(newest, last + timedelta(days=1))
            if is_behind and not self._is_current:
                self.load_rates()
                self._is_current = True

    def _rates_in(self, file: str) -> list[Rate]:
        from gtdesk import web

        reply = self.get(f"{address_override('ECB') or ADDRESS}/stats/eurofxref/{file}")
        try:
            rates = [
                (date.fromisoformat(day.attrib["time"]), cube.attrib["currency"], rate)
                for day in ElementTree.fromstring(reply.content).iterfind(".//{*}Cube[@time]")
                for cube in day
                if cube.get("rate") != "N/A" and (rate := positive(cube.get("rate")))
            ]
        except (ElementTree.ParseError, LookupError, ValueError):
            rates = []
        if not rates:
            raise web.not_understood(reply.url.host)
        return rates


def _newest_day(db: Connection) -> date | None:
    return db.scalar(select(func.max(ecb_rate.c.day)))


def _per_euro(db: Connection, currency: str, first: date, last: date) -> dict[date, float]:
    in_range = ecb_rate.c.day.between(first, last)
    if currency == "EUR":
        return dict.fromkeys(db.scalars(select(ecb_rate.c.day).where(in_range).distinct()), 1.0)
    rates = select(ecb_rate.c.day, ecb_rate.c.rate).filter_by(currency=currency)
    return dict(db.execute(rates.where(in_range, ecb_rate.c.rate > 0)).all())


def _skips_a_weekday(earlier: date, later: date) -> bool:
    return earlier + timedelta(days=3 if earlier.weekday() == 4 else 1) < later


def _file_since(newest: date | None) -> str:
    """The smallest file that holds all days after `newest`."""
    if newest is None or (clock.today() - newest).days > DAYS_IN_SHORT_FILE:
        return "eurofxref-hist.xml"
    is_behind = _skips_a_weekday(newest, clock.today())
    return "eurofxref-hist-90d.xml" if is_behind else "eurofxref-daily.xml"


ECB = Connector(
    id=GT_PREFIX + "ecb",
    title=N_("European Central Bank"),
    client=EcbClient,
    feeds=(Feed.HISTORY,),
    serves_securities=False,
    rank_for_pair=lambda currencies: 2 if currencies <= CURRENCIES else 0,
    timeout_seconds=120,
)
