"""The values with which deviations are explained."""

from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from gtdesk.ledger.codes import HoldingTable, TransactionType
from gtdesk.ledger.incidents.codes import GtFault, IncidentCause


class Series(NamedTuple):
    """The rows of one account, or of one security in it, in one table."""

    table: HoldingTable
    account_id: int
    security_id: int | None = None


class Place(NamedTuple):
    series: Series
    column: str
    day: date


# By how much more a stored value changes than the expected one. Quantities are in the day's units.
Steps = dict[Place, float]


@dataclass(frozen=True)
class Booked:
    """A transaction as it is stored or, without an id, as the holdings have it."""

    type: TransactionType
    day: date
    cash_account_id: int | None
    amount: float
    security_account_id: int | None = None
    security_id: int | None = None
    units: float = 0.0  # negative in a sale
    per_point: float = 1.0
    id: int | None = None
    connected_id: int | None = None
    # The amount that follows from the other figures is `units * per_unit + fixed`, if any does.
    per_unit: float | None = None
    fixed: float = 0.0


@dataclass(frozen=True)
class Diagnosis:
    """A cause and the objects that it names."""

    cause: IncidentCause
    rule: GtFault | None = None
    series: Series | None = None  # where it shows best
    bookings: tuple[Booked, ...] = ()
    as_held: Booked | None = None
    instrument_id: int | None = None
    day: date | None = None  # of the split or the rate; a removed split may leave no trace of it
    ratio: tuple[int, int] | None = None  # a split's new and old units
    rates: tuple[float, float] | None = None  # as held, and as stored
    count: int = 1  # more, if it stands for that many like it

    def since(self, first_wrong_day: date) -> date:
        """A split puts all earlier rows off too, but only from its own day on."""
        is_split = self.cause in (IncidentCause.SPLIT_NOT_APPLIED, IncidentCause.SPLIT_REMOVED)
        return max(first_wrong_day, self.day) if is_split and self.day else first_wrong_day


@dataclass
class Explanation:
    """A diagnosis with the steps that undoing it would take away."""

    key: str  # the same for all clients that share the cause
    diagnosis: Diagnosis
    steps: Steps = field(default_factory=dict)
    # The first and last day on which it puts each series off.
    reach: dict[Series, tuple[date, date]] = field(default_factory=dict)


@dataclass(frozen=True)
class Costs:
    """A client's figures by the stored holdings less the true ones, on one day."""

    day: date
    true_total: float
    total: float | None
    gain: float | None


@dataclass(frozen=True)
class ClientIncident:
    """One client's part of an incident."""

    key: str
    client_id: int
    diagnosis: Diagnosis
    first_day: date
    entries: int
    deviations: int  # the entries without those that GT merely calculates differently
    accounts: tuple[int, ...] = ()
    currency: str = ""
    costs: Costs | None = None  # None without prices
    # Whether each account has a stored split of the security after its first trade.
    has_split_left: bool = False
    # Where no cause is known, an acknowledgement lasts only while this stays the same.
    fingerprint: str = ""

    @property
    def amount(self) -> float | None:
        """What it does to the total or, as a wrong conversion leaves that alone, to GT's gain."""
        if self.costs is None:
            return None
        is_in_gain = self.diagnosis.rule is GtFault.TRANSFER_CONVERSION
        return self.costs.gain if is_in_gain else self.costs.total
