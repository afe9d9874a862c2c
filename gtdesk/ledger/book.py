"""The values that the rules work on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, NamedTuple

import numpy as np

from gtdesk.ledger.arrays import ends_run
from gtdesk.ledger.codes import DeviationKind, HoldingTable
from gtdesk.store.columns import NO_ID, Array, Rows

NO_SUCH_PAIR = -1

# The fields of each kind of array.
Span = Literal["first_day", "last_day"]
Owners = Literal["client_id", "portfolio_id"]
Currencies = Literal["client_currency", "portfolio_currency"]
Converted = Literal["in_client_currency", "in_portfolio_currency"]
AccountField = Literal["id", "currency", Owners, Currencies]
PaymentField = Literal["account_id", "day", "type", "amount"]
TransferField = Literal[PaymentField, "id", "connected_id", "cost", "pair_id", "rate"]
TradeField = Literal[
    "id",
    "account_id",
    "security_id",
    "day",
    "type",
    "units",
    "price",
    "value_per_point",
    "connected_id",
]
SecurityField = Literal[
    "id",
    "currency",
    "leverage",
    "exchange_id",
    "active_from",
    "active_until",
    "instrument_kind",
    "calendar_known_until",
    "is_quoted",
]
CloseField = Literal["instrument_id", "day", "close"]
PeriodField = Literal["account_id", Owners, Span]
BalanceField = Literal[PeriodField, "balance", "dividends", "interest", "trades", "fees"]
PositionField = Literal[PeriodField, "security_id", "units", "split_factor", "margin_average_price"]

Accounts = Rows[AccountField]
Payments = Rows[PaymentField]
Transfers = Rows[TransferField]
Trades = Rows[TradeField]
Securities = Rows[SecurityField]
Splits = Rows[Literal["security_id", "day", "factor"]]
Closes = Rows[CloseField]
ClosedDays = Rows[Literal["exchange_id", "day"]]
Periods = Rows[PeriodField]
Deposits = Rows[Literal[PeriodField, "deposit", Converted]]
Positions = Rows[PositionField]


class CurrencyScope(NamedTuple):
    """Amounts are converted twice, for the client and for the portfolio. These are its fields."""

    owner_id: Owners
    currency: Currencies
    converted: Converted
    pair_id: str


CLIENT_SCOPE = CurrencyScope("client_id", "client_currency", "in_client_currency", "client_pair_id")
PORTFOLIO_SCOPE = CurrencyScope(
    "portfolio_id", "portfolio_currency", "in_portfolio_currency", "portfolio_pair_id"
)
SCOPES = (CLIENT_SCOPE, PORTFOLIO_SCOPE)

Value = float | int | date | None


@dataclass(frozen=True)
class Pairs:
    """The currency pairs' ids by source and target currency."""

    ids: Mapping[tuple[str, str], int]

    def between(self, sources: Array, targets: Array) -> Array:
        """The pair for each conversion: `NO_ID` if none is needed, else maybe `NO_SUCH_PAIR`."""
        # Rows come account by account, so one look-up serves a long run of them.
        ends = np.flatnonzero(ends_run(sources) | ends_run(targets))
        ids = [
            NO_ID if source == target else self.ids.get((source, target), NO_SUCH_PAIR)
            for source, target in zip(sources[ends].tolist(), targets[ends].tolist(), strict=True)
        ]
        return np.repeat(np.array(ids, np.int64), np.diff(ends, prepend=-1))


@dataclass(frozen=True)
class Book:
    """All that one client's holdings are derived from."""

    accounts: Accounts  # by id
    payments: Payments  # every transaction's effect on cash, by account and day
    transfers: Transfers  # deposits and withdrawals, by account and day
    trades: Trades
    securities: Securities  # the traded ones, by id
    splits: Splits
    pairs: Pairs
    rates: Mapping[int, Closes]  # the closes of the pairs that transfers may need, by day


class Holdings(NamedTuple):
    """Rows of the three holding tables, in the order of `HoldingTable`."""

    balances: Rows[BalanceField]
    deposits: Deposits
    positions: Positions

    def by_table(self) -> dict[HoldingTable, Rows[Any]]:
        tables: tuple[Rows[Any], ...] = self
        return dict(zip(HoldingTable, tables, strict=True))

    def where(self, is_kept: Callable[[Periods], Array]) -> "Holdings":
        return Holdings(*(rows[is_kept(rows)] for rows in self.by_table().values()))


class HoldingFinding(NamedTuple):
    """A stored row that is not as expected, or an expected one that is not stored.

    A missing or surplus row has no `column`; its value is the row's main amount.
    """

    table: HoldingTable
    kind: DeviationKind
    client_id: int
    account_id: int
    security_id: int | None
    day: date
    column: str | None
    expected: Value
    actual: Value
    by_gt_rule: bool = False  # GT calculates this differently
    incident: str | None = None  # the key of the one that explains it

    @property
    def is_deviation(self) -> bool:
        """False for what GT calculates differently, except a quantity: GT's check reports that."""
        return not self.by_gt_rule or self.column == "units"
