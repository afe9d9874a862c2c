"""What a standing order says. Plain values, with GT's numbers for the codes."""

from dataclasses import dataclass
from datetime import date

from gtdesk.codes import Code
from gtdesk.i18n import N_
from gtdesk.ledger.codes import TransactionType


class RepeatUnit(Code):
    DAYS = 0, N_("Days")
    MONTHS = 1, N_("Months")
    YEARS = 2, N_("Years")


class DayPosition(Code):
    GIVEN = 0, N_("A given day")
    FIRST = 1, N_("The first day")
    LAST = 2, N_("The last day")


class WeekendAdjust(Code):
    EARLIER = 0, N_("Execute earlier")
    LATER = 1, N_("Execute later")


@dataclass(frozen=True, kw_only=True)
class Recurrence:
    """The first date is `valid_from` itself. The day and month apply from the second on."""

    valid_from: date
    repeat_unit: RepeatUnit = RepeatUnit.MONTHS
    repeat_interval: int = 1
    day_position: DayPosition = DayPosition.GIVEN
    day_of_month: int | None = None
    month: int | None = None


@dataclass(frozen=True, kw_only=True)
class CashTerms:
    """`amount` is entered without a sign, in `currency` or else in the account's."""

    amount: float
    currency: str | None = None
    amount_formula: str | None = None


@dataclass(frozen=True, kw_only=True)
class SecurityTerms:
    """Either `units` or `amount`. Money is in the security's currency."""

    security_id: int
    security_account_id: int
    units: float | None = None
    amount: float | None = None
    amount_includes_costs: bool = False
    fractional_units: bool = True
    tax: float | None = None
    tax_formula: str | None = None
    cost_formula: str | None = None


@dataclass(frozen=True, kw_only=True)
class Order:
    id: int | None = None
    transaction_type: TransactionType
    cash_account_id: int
    terms: CashTerms | SecurityTerms
    recurrence: Recurrence
    valid_until: date
    weekend_move: WeekendAdjust = WeekendAdjust.LATER
    quote_tolerance_days: int = 0
    cost: float | None = None
    note: str | None = None
    last_day: date | None = None  # as it was moved
    next_day: date | None = None  # as it is scheduled; None once the order has ended
