"""The four checks. Each looks at one security account at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from enum import Enum, auto
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, exists, func, select

from gtdesk.ledger.codes import TransactionType
from gtdesk.market.codes import BOND_CATEGORIES
from gtdesk.store.records import records
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.holdings import position
from gtdesk.store.schema.market import asset_class, dividend, security

# By payments a year: one interval, and ten days for a payment that is merely late.
WAITING_TIMES = {count: timedelta(days=360 // count + 10) for count in (1, 2, 4, 12)}
LOOK_BACK = timedelta(days=360)
BOOKING_TOLERANCE = timedelta(days=4)


class Check(Enum):
    INACTIVE = auto()
    FREQUENCY = auto()
    FIRST_INTEREST = auto()
    DIVIDEND_TABLE = auto()


@dataclass(frozen=True)
class Reminder:
    check: Check
    security_id: int
    name: str
    currency: str
    day: date


_ABOUT = (security.c.id, security.c.name, security.c.currency)
_IN_POSITION = (transaction.c.security_account_id == position.c.account_id) & (
    transaction.c.security_id == position.c.security_id
)
_IS_PAYMENT = transaction.c.type == TransactionType.DIVIDEND.value
_IS_HELD = position.c.last_day.is_(None)


def reminders_of(db: Connection, client_id: int, today: date) -> set[Reminder]:
    """A security that is held in two accounts gives one reminder."""
    return {
        *_inactive(db, client_id, today),
        *_overdue(db, client_id, today),
        *_unbooked_dividends(db, client_id, today),
    }


def _inactive(db: Connection, client_id: int, today: date) -> Iterator[Reminder]:
    ended = security.c.active_until
    for row in records(
        db, _positions(client_id, ended.label("day")).where(_IS_HELD, ended < today)
    ):
        yield Reminder(check=Check.INACTIVE, security_id=row.pop("id"), **row)


def _overdue(db: Connection, client_id: int, today: date) -> Iterator[Reminder]:
    """For securities without pay dates: too long since the last payment or a bond's purchase."""
    day, is_purchase = transaction.c.day, transaction.c.type == TransactionType.BUY.value
    last_paid = select(func.max(day)).where(_IN_POSITION, _IS_PAYMENT).scalar_subquery()
    first_bought = select(func.min(day)).where(_IN_POSITION, is_purchase).scalar_subquery()
    has_pay_days = exists().where(
        dividend.c.security_id == security.c.id, dividend.c.pay_day.is_not(None)
    )
    frequency = security.c.payments_per_year
    held = (
        _positions(client_id, frequency, asset_class.c.category, last_paid, first_bought)
        .join(asset_class, asset_class.c.id == security.c.asset_class_id)
        .where(_IS_HELD, frequency.in_(WAITING_TIMES), ~has_pay_days)
    )
    for id_, name, currency, payments, category, paid, bought in db.execute(held):
        since = paid or (bought if category in BOND_CATEGORIES else None)
        if since and since + WAITING_TIMES[payments] < today:
            check = Check.FREQUENCY if paid else Check.FIRST_INTEREST
            yield Reminder(check, id_, name, currency, since)


def _unbooked_dividends(db: Connection, client_id: int, today: date) -> Iterator[Reminder]:
    pay_day, earliest = dividend.c.pay_day, today - LOOK_BACK
    payments = select(*transaction.c["security_account_id", "security_id", "day"]).where(
        transaction.c.security_account_id.in_(
            select(position.c.account_id).where(position.c.client_id == client_id)
        ),
        transaction.c.day >= earliest - BOOKING_TOLERANCE,
        _IS_PAYMENT,
    )
    booked: dict[tuple[int | None, int | None], list[date]] = {}
    for account_id, security_id, day in db.execute(payments):
        booked.setdefault((account_id, security_id), []).append(day)
    payable = (
        _positions(client_id, position.c.account_id, pay_day)
        .join(dividend, dividend.c.security_id == security.c.id)
        .where(dividend.c.amount > 0, pay_day > earliest, pay_day < today)
        .where(position.c.first_day <= pay_day, _IS_HELD | (position.c.last_day >= pay_day))
    )
    for id_, name, currency, account_id, due in db.execute(payable):
        if all(abs(day - due) > BOOKING_TOLERANCE for day in booked.get((account_id, id_), ())):
            yield Reminder(Check.DIVIDEND_TABLE, id_, name, currency, due)


def _positions(client_id: int, *columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    return (
        select(*_ABOUT, *columns)
        .join_from(position, security, security.c.id == position.c.security_id)
        .where(position.c.client_id == client_id)
    )
