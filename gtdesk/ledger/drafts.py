"""What can be booked. Plain values, which `Bookkeeper` checks and turns into transactions.

Prices, costs and taxes are in the security's currency, and `rate` converts that to the cash
account's. A draft's optional `amount` is the signed sum on the bank's statement: it is booked if it
agrees with the calculated one, which is booked otherwise.
"""

from dataclasses import dataclass
from datetime import date, time

from gtdesk.errors import DeskError
from gtdesk.ledger.codes import TransactionType


class BookingRefused(DeskError):
    """A booking breaks a rule. Nothing of it has been written."""


class Overdraft(BookingRefused):
    """A cash account without a borrowing rate would fall below zero."""


@dataclass(frozen=True, kw_only=True)
class _Draft:
    day: date
    cash_account_id: int
    time_of_day: time = time()  # only orders the transactions of a day
    note: str | None = None
    standing_order_id: int | None = None


@dataclass(frozen=True, kw_only=True)
class CashBooking(_Draft):
    """A withdrawal, deposit, interest or fee. `amount` is signed and includes `cost` and `tax`."""

    type: TransactionType
    amount: float
    cost: float | None = None
    tax: float | None = None
    taxable: bool | None = None


@dataclass(frozen=True, kw_only=True)
class Transfer(_Draft):
    """From `cash_account_id` to another account of the client, in which `received` arrives.

    `rate` converts the source's currency to the target's. `cost` and `amount` are the source's.
    """

    target_account_id: int
    received: float
    rate: float | None = None
    cost: float | None = None
    amount: float | None = None


@dataclass(frozen=True, kw_only=True)
class _SecurityDraft(_Draft):
    security_account_id: int
    security_id: int
    units: float
    price: float
    cost: float | None = None
    tax: float | None = None
    rate: float | None = None
    amount: float | None = None
    opening_id: int | None = None  # of a margin position


@dataclass(frozen=True, kw_only=True)
class Trade(_SecurityDraft):
    """A purchase or sale. For a bond, `units` is a hundredth of the nominal value.

    On a margin instrument it opens a position, or closes all or part of `opening_id`, whose value
    per point it takes.
    """

    type: TransactionType
    accrued_interest: float | None = None
    value_per_point: float | None = None


@dataclass(frozen=True, kw_only=True)
class Dividend(_SecurityDraft):
    """Also a bond's coupon. `price` is the amount per unit."""

    ex_day: date | None = None
    taxable: bool | None = None


@dataclass(frozen=True, kw_only=True)
class FinanceCost(_SecurityDraft):
    """Of the margin position `opening_id`: `units` days at `price` a day."""


SecurityDraft = Trade | Dividend | FinanceCost
Draft = CashBooking | Transfer | SecurityDraft
