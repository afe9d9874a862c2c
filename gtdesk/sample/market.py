"""The sample's invented instruments. A close depends on its day alone, so any day has one."""

import math
from datetime import date, timedelta
from functools import cache
from itertools import permutations
from typing import NamedTuple
from zlib import crc32

from sqlalchemy import Connection, insert, select

from gtdesk import clock
from gtdesk.calendars import days
from gtdesk.market.codes import Category, InstrumentKind, Source
from gtdesk.market.connectors.csv_file import CSV
from gtdesk.store.bulk import insert_rows
from gtdesk.store.schema.calendars import exchange
from gtdesk.store.schema.market import asset_class, currency_pair, instrument, price, security

PRICES_HOST = "prices.sample.example"
HISTORY = timedelta(days=730)
DAY = timedelta(days=1)
SILENT_SESSIONS = 6
_WAVES = ((1500, 0.22), (410, 0.09), (97, 0.04), (23, 0.015))  # length in days, and height


class Share(NamedTuple):
    ticker: str
    name: str
    currency: str
    mic: str
    level: float  # of its closes
    employees: int | None
    kind: InstrumentKind = InstrumentKind.DIRECT

    @property
    def isin(self) -> str:
        return f"XX{self.ticker:0>10}"


RAIL = Share("RAIL", "Example Rail", "CHF", "XSWX", 84, 12_400)
PHARMA = Share("PHRM", "Example Pharma", "CHF", "XSWX", 260, 48_900)
FOODS = Share("FOOD", "Example Foods", "CHF", "XSWX", 97, 31_250)
MOTORS = Share("MOTR", "Example Motors", "EUR", "XETR", 58, 86_000)
ENERGY = Share("ENRG", "Example Energy", "EUR", "XETR", 33, None)
SOFTWARE = Share("SOFT", "Example Software", "USD", "XNAS", 190, 7_300)
WORLD = Share("WRLD", "Example World Fund", "EUR", "XETR", 112, None, InstrumentKind.ETF)
MINING = Share("MINE", "Example Mining", "USD", "XNYS", 41, 5_100)
SHIPPING = Share("SHIP", "Example Shipping", "USD", "XNYS", 23, 2_800)
SHARES = (RAIL, PHARMA, FOODS, MOTORS, ENERGY, SOFTWARE, WORLD, MINING, SHIPPING)
SILENT = (MINING, SHIPPING)  # the provider has had trouble with them
IN_FRANCS = {"CHF": 1.0, "EUR": 0.95, "USD": 0.86}


def close_of(share: Share, day: date) -> float:
    """In today's units."""
    return round(share.level * _drift(share.ticker, day, 1.0), 2)


def rate_of(source: str, target: str, day: date) -> float:
    source_value, target_value = (
        IN_FRANCS[each] * (1 if each == "CHF" else _drift(each, day, 0.2))
        for each in (source, target)
    )
    return round(source_value / target_value, 6)


def sessions(db: Connection, share: Share) -> list[date]:
    """The completed trading days of the sample's years."""
    exchange_id = _exchange_id(db, share)
    last = days.last_completed_session(db, exchange_id, clock.now()) or clock.today()
    return days.trading_days(db, exchange_id, clock.today() - HISTORY, last)


def add_instruments(db: Connection) -> dict[Share, int]:
    """Each lacks its newest close, which is left for the price update."""
    ids = {}
    for share in SHARES:
        known = sessions(db, share)[: -SILENT_SESSIONS if share in SILENT else -1]
        ids[share] = _add(db, "S", share.ticker, {day: close_of(share, day) for day in known})
        of_class = {"category": int(Category.EQUITIES), "instrument_kind": int(share.kind)}
        db.execute(
            insert(security).values(
                id=ids[share],
                name=share.name,
                ticker=share.ticker,
                isin=share.isin,
                currency=share.currency,
                exchange_id=_exchange_id(db, share),
                asset_class_id=select(asset_class.c.id).filter_by(**of_class).scalar_subquery(),
                active_from=known[0],
                active_until=date(clock.today().year + 50, 12, 31),
            )
        )
    past = [clock.today() - ago * DAY for ago in range(HISTORY.days + 7, 1, -1)]
    for source, target in permutations(IN_FRANCS, 2):
        rates = {day: rate_of(source, target, day) for day in past}
        pair_id = _add(db, "C", source + target, rates)
        db.execute(
            insert(currency_pair).values(id=pair_id, from_currency=source, to_currency=target)
        )
    return ids


def _add(db: Connection, kind: str, symbol: str, closes: dict[date, float]) -> int:
    feed = {"history_connector": CSV.id, "history_symbol": f"https://{PRICES_HOST}/{symbol}.csv"}
    id_: int = db.scalars(
        insert(instrument).values(kind=kind, **feed).returning(instrument.c.id)
    ).one()
    stamp = (id_, int(Source.CONNECTOR), clock.now())
    columns = list(price.c["day", "close", "instrument_id", "source", "changed_at"])
    insert_rows(db, price, columns, ((*close, *stamp) for close in closes.items()))
    return id_


def _exchange_id(db: Connection, share: Share) -> int:
    return db.scalars(select(exchange.c.id).filter_by(mic=share.mic)).one()


@cache
def _drift(name: str, day: date, strength: float) -> float:
    seed, number = crc32(name.encode()), day.toordinal()
    waves = sum(height * math.sin(math.tau * (number + seed) / length) for length, height in _WAVES)
    jitter = crc32(f"{number * seed}".encode()) / 2**32 - 0.5
    return math.exp(strength * (waves + 0.02 * jitter))
