"""Writes closes and period prices. Each function tells the first day that it changed, if any."""

import math
from collections.abc import Collection, Iterable
from datetime import date, datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, delete, insert, select, update

from gtdesk import clock
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.market.codes import Source
from gtdesk.market.splits import Split, factor_since
from gtdesk.store.bulk import insert_rows
from gtdesk.store.records import records
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.market import period_price, price

TRADES = (4, 5)  # the ledger's types of a purchase and a sale
USERS_OWN = (Source.USER, Source.IMPORT)
IS_NOT_OWN = price.c.source.not_in(USERS_OWN) | price.c.source.is_(None)


class Close(NamedTuple):
    """A day's prices in major units, adjusted for all splits since."""

    day: date
    close: float
    open: float | None = None
    high: float | None = None
    low: float | None = None
    volume: int | None = None

    def divided(self, factor: float) -> "Close":
        """In units of which `factor` make one of the present ones."""
        if factor == 1:
            return self
        open_, high, low = (each and each / factor for each in (self.open, self.high, self.low))
        volume = self.volume and round(self.volume * factor)
        return self._replace(
            close=self.close / factor, open=open_, high=high, low=low, volume=volume
        )


class Quote(NamedTuple):
    """The last price, with that day's figures so far, in major units."""

    price: float
    quoted_at: datetime
    previous_close: float | None = None
    open: float | None = None
    high: float | None = None
    low: float | None = None
    volume: int | None = None

    def divided(self, factor: float) -> "Quote":
        figures = (self.previous_close, self.open, self.high, self.low)
        previous, open_, high, low = (each and each / factor for each in figures)
        return Quote(self.price / factor, self.quoted_at, previous, open_, high, low, self.volume)


class StoredCloses(NamedTuple):
    added: int
    changed: int
    since: date | None


class PeriodPrice(NamedTuple):
    first_day: date
    last_day: date
    price: float


_CLOSE_COLUMNS = [price.c[name] for name in Close._fields]


def closes_between(db: Connection, instrument_id: int, first: date, last: date) -> list[Close]:
    theirs = select(*_CLOSE_COLUMNS).where(price.c.instrument_id == instrument_id)
    rows = records(db, theirs.where(price.c.day.between(first, last)).order_by(price.c.day))
    return [Close(**row) for row in rows]


def series_of(
    db: Connection, instrument_id: int, *conditions: ColumnElement[bool]
) -> dict[date, float]:
    """The stored closes that meet the conditions, by day."""
    closes = select(price.c.day, price.c.close).filter_by(instrument_id=instrument_id)
    return dict(db.execute(closes.where(price.c.close > 0, *conditions)).all())


def traded_prices(db: Connection, security_id: int, splits: Collection[Split]) -> dict[date, float]:
    """By day, the price of a purchase or sale, adjusted for these splits."""
    trades = select(transaction.c.day, transaction.c.price).filter_by(security_id=security_id)
    rows = db.execute(trades.where(transaction.c.type.in_(TRADES), transaction.c.price > 0))
    return {day: paid / factor_since(splits, day) for day, paid in rows if paid}


def check_close(close: Close) -> None:
    if not 0 < close.close < math.inf:
        raise DeskError(_("The close of {day} must be greater than zero.").format(day=close.day))


def adjusted(closes: Iterable[Close], lacked: Collection[Split]) -> list[Close]:
    return [close.divided(factor_since(lacked, close.day)) for close in closes]


def store_closes(
    db: Connection,
    instrument_id: int,
    closes: Iterable[Close],
    source: Source,
    *,
    are_rates: bool = False,
) -> StoredCloses:
    """Add the new days and correct those that differ. Equal rows keep their source and time.

    What a connector, a peer or a file delivers passes `held_closes.sift` first.
    Only interest rates may be zero or less.
    """
    by_day = {close.day: close for close in closes}
    if not by_day:
        return StoredCloses(added=0, changed=0, since=None)
    if not are_rates:
        for close in by_day.values():
            check_close(close)
    known = {each.day: each for each in closes_between(db, instrument_id, min(by_day), max(by_day))}
    added = [close for day, close in by_day.items() if day not in known]
    changed = [close for day, close in by_day.items() if known.get(day, close) != close]

    _delete_days(db, instrument_id, [close.day for close in changed])
    stamp = (instrument_id, int(source), clock.now())
    columns = [*_CLOSE_COLUMNS, *price.c["instrument_id", "source", "changed_at"]]
    insert_rows(db, price, columns, (close + stamp for close in added + changed))
    since = min((close.day for close in added + changed), default=None)
    return StoredCloses(added=len(added), changed=len(changed), since=since)


def delete_closes(db: Connection, instrument_id: int, days: Collection[date]) -> date | None:
    stored = db.scalars(select(price.c.day).where(price.c.instrument_id == instrument_id))
    doomed = sorted(set(stored).intersection(days))
    _delete_days(db, instrument_id, doomed)
    return doomed[0] if doomed else None


def save_period_price(
    db: Connection, security_id: int, period: PeriodPrice, period_id: int | None = None
) -> date:
    """Add a period price, or replace the one with `period_id`."""
    if period.last_day < period.first_day:
        raise DeskError(_("The period ends before it starts."))
    if not 0 < period.price < math.inf:
        raise DeskError(_("The price must be greater than zero."))
    column = period_price.c
    overlapping = select(column.first_day, column.last_day).where(
        column.security_id == security_id,
        column.id.is_distinct_from(period_id),
        column.first_day <= period.last_day,
        column.last_day >= period.first_day,
    )
    if other := db.execute(overlapping).first():
        raise DeskError(
            _("The period overlaps the one from {first} to {last}.").format(
                first=other.first_day, last=other.last_day
            )
        )
    values = period._asdict() | {"security_id": security_id, "source": int(Source.USER)}
    if period_id is None:
        db.execute(insert(period_price).values(values))
        return period.first_day
    former_start: date | None = db.scalar(select(column.first_day).where(column.id == period_id))
    if former_start is None:
        raise DeskError(_("This period price no longer exists."))
    db.execute(update(period_price).where(column.id == period_id).values(values))
    return min(former_start, period.first_day)


def delete_period_prices(db: Connection, security_id: int, ids: Collection[int]) -> date | None:
    column = period_price.c
    doomed = delete(period_price).where(column.security_id == security_id, column.id.in_(ids))
    return min(db.scalars(doomed.returning(column.first_day)), default=None)


def _delete_days(db: Connection, instrument_id: int, days: list[date]) -> None:
    if days:
        one_day = (price.c.instrument_id == instrument_id, price.c.day == bindparam("doomed"))
        db.execute(delete(price).where(*one_day), [{"doomed": day} for day in days])
