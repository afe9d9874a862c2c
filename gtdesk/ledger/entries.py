"""A transaction as it is stored, and the way back from it to a draft."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import date, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from gtdesk.i18n import _
from gtdesk.ledger.codes import TRADES, TRANSFERS, TransactionType
from gtdesk.ledger.drafts import (
    BookingRefused,
    CashBooking,
    Dividend,
    Draft,
    FinanceCost,
    Trade,
    Transfer,
)
from gtdesk.ledger.facts import Facts
from gtdesk.rounding import PRICE_DIGITS, STATED_UNITS_OFF, significant
from gtdesk.store.records import records
from gtdesk.store.schema.bookings import transaction


@dataclass(frozen=True, kw_only=True)
class Entry:
    id: int | None = None
    client_id: int
    type: int
    day: date
    booked_at: datetime
    cash_account_id: int
    amount: float
    security_account_id: int | None = None
    security_id: int | None = None
    units: float | None = None
    price: float | None = None
    cost: float | None = None
    tax: float | None = None
    accrued_interest: float | None = None
    value_per_point: float | None = None
    rate: float | None = None
    connected_id: int | None = None
    ex_day: date | None = None
    taxable: bool | None = None
    standing_order_id: int | None = None
    note: str | None = None

    @property
    def is_trade(self) -> bool:
        return self.type in TRADES

    @property
    def direction(self) -> int:
        return 1 if self.type == TransactionType.BUY else -1


_KEYS = tuple(field.name for field in fields(Entry))


def entries_where(db: Connection, *conditions: ColumnElement[bool]) -> list[Entry]:
    """Oldest first."""
    wanted = select(*transaction.c[_KEYS]).where(*conditions)
    rows = records(db, wanted.order_by(*transaction.c["day", "booked_at", "id"]))
    return [Entry(**row) for row in rows]


def entry_of(row: Mapping[str, Any]) -> Entry:
    return Entry(**{key: row[key] for key in _KEYS})


def legs_of(db: Connection, transaction_id: int) -> list[Entry]:
    """The transaction alone or, for either leg of a transfer, the withdrawal and the deposit."""
    legs = entries_where(db, transaction.c.id == transaction_id)
    if not legs:
        raise BookingRefused(_("Transaction {id} does not exist.").format(id=transaction_id))
    if legs[0].type in TRANSFERS and legs[0].connected_id is not None:
        other = transaction.c.id == legs[0].connected_id
        legs += entries_where(db, other, transaction.c.connected_id == transaction_id)
    return sorted(legs, key=lambda leg: leg.type)


def fitting_rate(
    stated: float | None, paid: float, received: float, tolerance: float
) -> float | None:
    """The rate at which `paid`, which is without costs, becomes `received`.

    GT adds the costs where it should subtract them when it stores a rate, so the amounts count.
    The stated rate is kept if it fits them within `tolerance`, in the paying currency.
    """
    if paid <= 0 or (stated and abs(received / stated - paid) < tolerance):
        return stated
    return significant(received / paid, PRICE_DIGITS)


def draft_of(legs: list[Entry], facts: Facts) -> Draft:
    """The draft that books the amounts of these legs as they are."""
    first = legs[0]
    type_ = TransactionType(first.type)

    def values(*keys: str) -> dict[str, Any]:
        return {key: getattr(first, key) for key in keys}

    common = values("day", "cash_account_id", "note", "standing_order_id", "amount", "cost")
    common["time_of_day"] = first.booked_at.time()
    if len(legs) == 2:
        target, rate = legs[1], first.rate
        paying, receiving = (facts.account(leg.cash_account_id).currency for leg in legs)
        if paying != receiving:
            tolerance = STATED_UNITS_OFF * facts.precision.smallest_unit(paying)
            rate = fitting_rate(rate, -first.amount - (first.cost or 0), target.amount, tolerance)
        return Transfer(
            **common,
            target_account_id=target.cash_account_id,
            received=target.amount,
            rate=rate,
        )
    if first.security_id is None:
        return CashBooking(**common, type=type_, **values("tax", "taxable"))
    common |= values("security_account_id", "security_id", "units", "price", "tax", "rate")
    common["opening_id"] = first.connected_id
    if first.is_trade:
        return Trade(**common, type=type_, **values("accrued_interest", "value_per_point"))
    if type_ is TransactionType.DIVIDEND:
        return Dividend(**common, **values("ex_day", "taxable"))
    return FinanceCost(**common)
