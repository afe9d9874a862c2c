"""The checks. Each looks at one security account at a time."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from enum import Enum, auto
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, func, select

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
PAID_WITHIN = timedelta(days=90)  # of the ex-date; Japanese companies take nearly that long


class Check(Enum):
    INACTIVE = auto()
    FREQUENCY = auto()
    FIRST_INTEREST = auto()
    DIVIDEND_TABLE = auto()
    EX_DAY = auto()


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

_Booked = dict[tuple[int | None, int | None], list[date]]  # by account and security, oldest first


def reminders_of(db: Connection, client_id: int, today: date) -> set[Reminder]:
    """A security that is held in two accounts gives one reminder."""
    booked = _booked_payments(db, client_id, today - LOOK_BACK - BOOKING_TOLERANCE)
    return {
        *_inactive(db, client_id, today),
        *_overdue(db, client_id, today),
        *_unbooked_dividends(db, client_id, today, booked),
        *_unbooked_without_pay_day(db, client_id, today, booked),
    }


def _inactive(db: Connection, client_id: int, today: date) -> Iterator[Reminder]:
    ended = security.c.active_until
    for row in records(
        db, _positions(client_id, ended.label("day")).where(_IS_HELD, ended < today)
    ):
        yield Reminder(check=Check.INACTIVE, security_id=row.pop("id"), **row)


def _overdue(db: Connection, client_id: int, today: date) -> Iterator[Reminder]:
    """Too long since the last payment or a bond's purchase, and no current pay date tells more."""
    day, is_purchase = transaction.c.day, transaction.c.type == TransactionType.BUY.value
    last_paid = select(func.max(day)).where(_IN_POSITION, _IS_PAYMENT).scalar_subquery()
    first_bought = select(func.min(day)).where(_IN_POSITION, is_purchase).scalar_subquery()
    pay_days = select(func.max(dividend.c.pay_day)).where(dividend.c.security_id == security.c.id)
    frequency = security.c.payments_per_year
    held = (
        _positions(client_id, frequency, asset_class.c.category, last_paid, first_bought)
        .add_columns(pay_days.scalar_subquery())
        .join(asset_class, asset_class.c.id == security.c.asset_class_id)
        .where(_IS_HELD, frequency.in_(WAITING_TIMES))
    )
    for id_, name, currency, payments, category, paid, bought, payable in db.execute(held):
        since = paid or (bought if category in BOND_CATEGORIES else None)
        if since and max(since, payable or since) + WAITING_TIMES[payments] < today:
            check = Check.FREQUENCY if paid else Check.FIRST_INTEREST
            yield Reminder(check, id_, name, currency, since)


def _booked_payments(db: Connection, client_id: int, since: date) -> _Booked:
    payments = select(*transaction.c["security_account_id", "security_id", "day"]).where(
        transaction.c.security_account_id.in_(
            select(position.c.account_id).where(position.c.client_id == client_id)
        ),
        transaction.c.day >= since,
        _IS_PAYMENT,
    )
    booked: _Booked = {}
    for account_id, security_id, day in db.execute(payments.order_by(transaction.c.day)):
        booked.setdefault((account_id, security_id), []).append(day)
    return booked


def _unbooked_dividends(
    db: Connection, client_id: int, today: date, booked: _Booked
) -> Iterator[Reminder]:
    pay_day, earliest = dividend.c.pay_day, today - LOOK_BACK
    payable = (
        _positions(client_id, position.c.account_id, pay_day)
        .join(dividend, dividend.c.security_id == security.c.id)
        .where(dividend.c.amount > 0, pay_day > earliest, pay_day < today)
        .where(position.c.first_day <= pay_day, _IS_HELD | (position.c.last_day >= pay_day))
    )
    for id_, name, currency, account_id, due in db.execute(payable):
        if all(abs(day - due) > BOOKING_TOLERANCE for day in booked.get((account_id, id_), ())):
            yield Reminder(Check.DIVIDEND_TABLE, id_, name, currency, due)


def _unbooked_without_pay_day(
    db: Connection, client_id: int, today: date, booked: _Booked
) -> Iterator[Reminder]:
    """A booking settles one dividend: the latest before it that no other booking has settled."""
    ex_day = dividend.c.ex_day
    listed = (
        _positions(client_id, *position.c["account_id", "last_day"], ex_day, dividend.c.pay_day)
        .join(dividend, dividend.c.security_id == security.c.id)
        .where(dividend.c.amount > 0, ex_day > today - LOOK_BACK, position.c.first_day < ex_day)
    )
    owed: dict[tuple[int, int], dict[date, Reminder | None]] = defaultdict(dict)
    for id_, name, currency, account_id, last_day, day, pay_day in db.execute(listed):
        if last_day is None or last_day >= day - timedelta(days=1):  # a sale on the day keeps it
            is_overdue = pay_day is None and day + PAID_WITHIN < today
            reminder = Reminder(Check.EX_DAY, id_, name, currency, day)
            owed[account_id, id_][day] = reminder if is_overdue else None
    for holding, by_day in owed.items():
        for booked_on in booked.get(holding, ()):
            if earlier := [day for day in by_day if day <= booked_on + BOOKING_TOLERANCE]:
                del by_day[max(earlier)]
        yield from filter(None, by_day.values())


def _positions(client_id: int, *columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    return (
        select(*_ABOUT, *columns)
        .join_from(position, security, security.c.id == position.c.security_id)
        .where(position.c.client_id == client_id)
    )
