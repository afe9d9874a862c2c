"""Prices that no provider delivers: carried-over rates, interpolated closes, period prices."""

from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from sqlalchemy import Connection, exists, select, update

from gtdesk import clock
from gtdesk.calendars.days import trading_days
from gtdesk.market.codes import Source
from gtdesk.market.history import HistoryRequest
from gtdesk.market.prices import Close, delete_closes
from gtdesk.market.settings import LONGEST_CARRY
from gtdesk.store.records import records
from gtdesk.store.schema.feeds import bankruptcy
from gtdesk.store.schema.market import instrument, period_price, price


class CarriedRates(NamedTuple):
    """The rates to write for the days between two real ones, by the length of their gap."""

    short: list[Close]
    long: list[Close]  # in gaps for which the provider is to be asked first


def carried_rates(db: Connection, pair_id: int) -> CarriedRates:
    real, filled = _closes(db, pair_id, Source.CARRIED_OVER)
    longest = LONGEST_CARRY.read(db)
    carried = CarriedRates([], [])
    for earlier, later in pairwise(real):
        distance = (later.day - earlier.day).days
        for day in (earlier.day + timedelta(days=step) for step in range(1, distance)):
            if filled.get(day) != earlier.close:
                is_long = distance > longest and day not in filled
                (carried.long if is_long else carried.short).append(earlier._replace(day=day))
    return carried


def bankrupt_ids(db: Connection) -> list[int]:
    return list(db.scalars(select(bankruptcy.c.security_id)))


def interpolated_closes(db: Connection, need: HistoryRequest) -> list[Close]:
    """Closes for the trading days without one: linear between two, and constant after the last."""
    real, filled = _closes(db, need.listing.id, Source.INTERPOLATED)
    if not real or need.listing.exchange_id is None:
        return []
    known = {close.day: close.close for close in real}
    days = sorted({*known, *trading_days(db, need.listing.exchange_id, real[0].day, need.last)})
    places = [place for place, day in enumerate(days) if day in known]
    line = dict.fromkeys(days[places[-1] + 1 :], real[-1].close)
    for start, end in pairwise(places):
        first, rise = known[days[start]], known[days[end]] - known[days[start]]
        for place in range(start + 1, end):
            line[days[place]] = first + rise * (place - start) / (end - start)
    return [Close(day, value) for day, value in line.items() if filled.get(day) != value]


def drop_interpolated(db: Connection, security_id: int) -> date | None:
    """Delete the interpolated closes, and return the first day that had one."""
    _real, filled = _closes(db, security_id, Source.INTERPOLATED)
    return delete_closes(db, security_id, filled)


def quote_period_prices(db: Connection) -> None:
    """Make the price of today's period each unquoted security's last price."""
    today = clock.today()
    current = (
        period_price.c.security_id == instrument.c.id,
        period_price.c.first_day <= today,
        period_price.c.last_day >= today,
    )
    its_price = select(period_price.c.price).where(*current).limit(1).scalar_subquery()
    priced = update(instrument).where(exists().where(*current))
    db.execute(priced.values(last_price=its_price, quoted_at=clock.now()))


def _closes(
    db: Connection, instrument_id: int, filler: Source
) -> tuple[list[Close], dict[date, float]]:
    """The real closes, oldest first, and those that came from `filler`."""
    theirs = select(*price.c[Close._fields], price.c.source).filter_by(instrument_id=instrument_id)
    rows = records(db, theirs.where(price.c.close > 0).order_by(price.c.day))
    filled = {row["day"]: row["close"] for row in rows if row.pop("source") == filler}
    return [Close(**row) for row in rows if row["day"] not in filled], filled
