"""Reads stored closes and period prices for lists and charts."""

from datetime import date

from sqlalchemy import Connection, func, select

from gtdesk.market.codes import Source
from gtdesk.market.prices import Close, PeriodPrice
from gtdesk.store.paging import Query, mentions, page_of
from gtdesk.store.records import records_by
from gtdesk.store.schema.market import instrument, period_price, price


def page(db: Connection, query: Query, instrument_id: int) -> list[tuple[Close, Source]]:
    theirs = select(*price.c[Close._fields], price.c.source).filter_by(instrument_id=instrument_id)
    searched = (mentions(word, price.c.day, price.c.close) for word in query.search.split())
    rows = page_of(db, theirs.where(*searched), query, "day")
    sources = [Source(row.pop("source")) for row in rows]
    return [(Close(**row), source) for row, source in zip(rows, sources, strict=True)]


def closes_by_day(db: Connection, instrument_id: int) -> dict[date, float]:
    """Oldest first."""
    theirs = select(price.c.day, price.c.close).filter_by(instrument_id=instrument_id)
    return dict(db.execute(theirs.order_by(price.c.day)).all())


def closes_around(
    db: Connection, instrument_id: int, day: date
) -> tuple[float | None, float | None]:
    """The last close before `day`, and the first from then on."""
    theirs = select(price.c.close).filter_by(instrument_id=instrument_id).limit(1)
    return (
        db.scalar(theirs.where(price.c.day < day).order_by(price.c.day.desc())),
        db.scalar(theirs.where(price.c.day >= day).order_by(price.c.day)),
    )


def period_prices(db: Connection, security_id: int) -> dict[int, PeriodPrice]:
    theirs = select(*period_price.c[PeriodPrice._fields]).filter_by(security_id=security_id)
    return {id_: PeriodPrice(**row) for id_, row in records_by(db, period_price.c.id, theirs)}


def first_price_day(db: Connection, security_id: int) -> date | None:
    """The first day with a close or a period price."""
    firsts = (
        select(func.min(price.c.day)).filter_by(instrument_id=security_id),
        select(func.min(period_price.c.first_day)).filter_by(security_id=security_id),
    )
    return min(filter(None, (db.scalar(first) for first in firsts)), default=None)


def last_closes(db: Connection) -> dict[int, float | None]:
    theirs = select(price.c.close).where(price.c.instrument_id == instrument.c.id)
    last = theirs.order_by(price.c.day.desc()).limit(1)
    return dict(db.execute(select(instrument.c.id, last.scalar_subquery())).all())


def last_close_days(db: Connection) -> dict[int, date | None]:
    last = select(func.max(price.c.day)).where(price.c.instrument_id == instrument.c.id)
    return dict(db.execute(select(instrument.c.id, last.scalar_subquery())).all())
