"""Dividends from the connectors: for which securities they are due, and how they are stored."""

from collections.abc import Sequence
from datetime import date, timedelta

from sqlalchemy import Connection, delete, func, insert, select, update

from gtdesk import clock
from gtdesk.market.codes import Feed, Payments, Source
from gtdesk.market.dividends import Distribution
from gtdesk.market.feeds import Listing, listings, note_replaced
from gtdesk.market.splits import factor_since, splits_of
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.market import dividend, security

FIRST_DAY = date(2000, 1, 3)
NEXT_CHECK = timedelta(days=8)
GRACE = timedelta(days=10)
BOOKED_DIVIDEND = 6  # the ledger's type


def due(db: Connection) -> list[Listing]:
    today = clock.today()
    return [
        each
        for each in listings(db, Feed.DIVIDENDS)
        if each.connector and each.has_tries_left and each.is_active(today) and _is_due(db, each.id)
    ]


def store_listed(db: Connection, security_id: int, listed: Sequence[Distribution]) -> int:
    """Replace the connector's rows, and count the new ones. A user's row of the same day wins."""
    checked = update(security).filter_by(id=security_id)
    db.execute(checked.values(next_dividend_check=clock.now() + NEXT_CHECK))
    is_new_source = note_replaced(db, security_id, Feed.DIVIDENDS)
    if not (listed or is_new_source):
        return 0
    theirs = dividend.c.security_id == security_id
    replaced = delete(dividend).where(theirs, dividend.c.source == Source.CONNECTOR)
    # Yahoo has no pay dates, and those of a former connector are worth keeping.
    pay_days = dict(db.execute(replaced.returning(dividend.c.ex_day, dividend.c.pay_day)).all())
    entered = set(db.scalars(select(dividend.c.ex_day).where(theirs)))
    splits = splits_of(db, security_id)
    rows = [
        {
            "security_id": security_id,
            "ex_day": each.ex_day,
            "pay_day": each.pay_day or pay_days.get(each.ex_day),
            "amount": each.amount * factor_since(splits, each.ex_day),
            "adjusted_amount": each.amount,
            "currency": each.currency,
            "source": int(Source.CONNECTOR),
        }
        for each in listed
        if each.ex_day not in entered
    ]
    if rows:
        db.execute(insert(dividend), rows)
    return len(rows)


def _is_due(db: Connection, security_id: int) -> bool:
    today = clock.today()
    pay_day = func.coalesce(dividend.c.pay_day, dividend.c.ex_day)
    newest = select(func.max(dividend.c.ex_day), func.max(pay_day))
    ex_day, paid_on = db.execute(newest.where(dividend.c.security_id == security_id)).one()
    if ex_day is None:
        return True
    rhythm = select(security.c.payments_per_year, security.c.next_dividend_check)
    payments, next_check = db.execute(rhythm.filter_by(id=security_id)).one()
    if next_check is not None and today <= next_check.date():
        return False
    if payments != Payments.NONE and today > ex_day + timedelta(days=360 / payments) + GRACE:
        return True
    booked = select(func.max(transaction.c.day)).filter_by(
        security_id=security_id, type=BOOKED_DIVIDEND
    )
    booked_on = db.scalar(booked)
    return booked_on is not None and paid_on < booked_on < today - GRACE
