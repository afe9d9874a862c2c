"""Dividends from the connectors: for which securities they are due, and how they are stored."""

from collections.abc import Collection, Sequence
from datetime import date, timedelta

from sqlalchemy import Connection, delete, func, insert, select, update

from gtdesk import clock
from gtdesk.market.codes import Feed, Payments, Source
from gtdesk.market.dividends import Distribution, save_dividend
from gtdesk.market.feeds import Listing, listings, note_replaced
from gtdesk.market.splits import factor_since, splits_of
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.market import dividend, security

FIRST_DAY = date(2000, 1, 3)
NEXT_CHECK = timedelta(days=8)
GRACE = timedelta(days=10)
SAME_DIVIDEND = timedelta(days=3)  # by which two sources may differ on the ex-date
BOOKED_DIVIDEND = 6  # the ledger's type


def due(db: Connection, announced: Collection[int] = ()) -> list[Listing]:
    """The securities of which a new dividend is announced, or to be expected."""
    today = clock.today()
    return [
        each
        for each in listings(db, Feed.DIVIDENDS)
        if each.connector and each.has_tries_left and each.is_active(today)
        if each.id in announced or _is_due(db, each.id)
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
    if not is_new_source:  # the calendar may be ahead of the connector
        newest = max(each.ex_day for each in listed) + SAME_DIVIDEND
        replaced = replaced.where((dividend.c.ex_day <= newest) | dividend.c.pay_day.is_(None))
    # Yahoo has no pay dates, and those of the calendar or a former connector are worth keeping.
    pay_days = dict(db.execute(replaced.returning(dividend.c.ex_day, dividend.c.pay_day)).all())
    entered = set(db.scalars(select(dividend.c.ex_day).where(theirs)))
    splits = splits_of(db, security_id)
    rows = [
        {
            "security_id": security_id,
            "ex_day": each.ex_day,
            "pay_day": each.pay_day or _pay_day_near(each.ex_day, pay_days),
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


def add_pay_day(db: Connection, security_id: int, paid: Distribution) -> None:
    """Give a connector's dividend of about that ex-date the pay date that it lacks."""
    if paid.pay_day:
        last = min(paid.ex_day + SAME_DIVIDEND, paid.pay_day)
        db.execute(
            update(dividend)
            .filter_by(security_id=security_id, source=int(Source.CONNECTOR), pay_day=None)
            .where(dividend.c.ex_day.between(paid.ex_day - SAME_DIVIDEND, last))
            .values(pay_day=paid.pay_day)
        )


def append(db: Connection, security_id: int, paid: Distribution) -> bool:
    """Add the dividend if it is newer than all that are stored, and return whether it is."""
    newest = db.scalar(select(func.max(dividend.c.ex_day)).filter_by(security_id=security_id))
    if newest and paid.ex_day <= newest + SAME_DIVIDEND:
        return False
    save_dividend(db, security_id, paid, source=Source.CONNECTOR)
    return True


def _pay_day_near(ex_day: date, pay_days: dict[date, date | None]) -> date | None:
    near = (paid for day, paid in pay_days.items() if abs(day - ex_day) <= SAME_DIVIDEND)
    return next((paid for paid in near if paid and paid >= ex_day), None)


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
    # A new security has no frequency. That it has dividends shows that it pays some.
    per_year = Payments.MONTHLY if payments == Payments.NONE else payments
    if today > ex_day + timedelta(days=360 / per_year) + GRACE:
        return True
    booked = select(func.max(transaction.c.day)).filter_by(
        security_id=security_id, type=BOOKED_DIVIDEND
    )
    booked_on = db.scalar(booked)
    return booked_on is not None and paid_on < booked_on < today - GRACE
