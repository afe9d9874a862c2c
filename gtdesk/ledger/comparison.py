"""Compares stored holdings with the expected ones, row by row."""

from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

import numpy as np

from gtdesk.ledger.arrays import ONE_DAY, by_id, day_keys, find, series_keys
from gtdesk.ledger.book import Book, HoldingFinding, Value
from gtdesk.ledger.codes import DeviationKind, HoldingTable
from gtdesk.ledger.expected import BALANCE_CATEGORIES, position_events
from gtdesk.ledger.tolerances import AMOUNT, EXACT, QUANTITY, SPLIT_FACTOR, Tolerance
from gtdesk.store.columns import OPEN, Array, Rows, is_null

# The columns that each kind covers. A row counts once per kind, by its first column that is off.
Columns = Mapping[DeviationKind, Mapping[str, Tolerance]]
Standard = Mapping[HoldingTable, Columns]

_END = {"last_day": EXACT}
_OWNERS = {"client_id": EXACT, "portfolio_id": EXACT}
_PAIRS = {"client_pair_id": EXACT, "portfolio_pair_id": EXACT}

STANDARD: Standard = {
    HoldingTable.BALANCES: {
        DeviationKind.VALUES: dict.fromkeys(("balance", *BALANCE_CATEGORIES), AMOUNT),
        DeviationKind.PERIOD_CHAIN: _END,
        DeviationKind.TENANT_PORTFOLIO: _OWNERS | _PAIRS,
    },
    HoldingTable.DEPOSITS: {
        DeviationKind.VALUES: dict.fromkeys(
            ("deposit", "in_client_currency", "in_portfolio_currency"), AMOUNT
        ),
        DeviationKind.PERIOD_CHAIN: _END,
        DeviationKind.TENANT_PORTFOLIO: _OWNERS,
    },
    HoldingTable.POSITIONS: {
        DeviationKind.VALUES: {"margin_average_price": QUANTITY},
        DeviationKind.ROW_HOLDINGS: {"units": QUANTITY, "split_factor": SPLIT_FACTOR},
        DeviationKind.PERIOD_CHAIN: _END,
        DeviationKind.ORPHAN_DATE: {"first_day": EXACT},
        DeviationKind.TENANT_PORTFOLIO: _OWNERS | _PAIRS,
    },
}

_MAIN_AMOUNT = {
    HoldingTable.BALANCES: "balance",
    HoldingTable.DEPOSITS: "deposit",
    HoldingTable.POSITIONS: "units",
}


def compare(
    book: Book, table: HoldingTable, expected: Rows[Any], stored: Rows[Any], columns: Columns
) -> Iterator[HoldingFinding]:
    """The findings in one table. A damaged row gives one per kind, and its neighbours none."""

    def finding(
        kind: DeviationKind, row: Rows[Any], column: str | None, wanted: Value, actual: Value
    ) -> HoldingFinding:
        return HoldingFinding(
            table=table,
            kind=kind,
            client_id=int(by_id(book.accounts, row["account_id"])["client_id"]),
            account_id=int(row["account_id"]),
            security_id=int(row["security_id"]) if table is HoldingTable.POSITIONS else None,
            day=row["first_day"].item(),
            column=column,
            expected=wanted,
            actual=actual,
        )

    partners = matching(expected, stored)
    orphans = np.zeros(len(stored), bool)
    if table is HoldingTable.POSITIONS and (partners < 0).any():
        orphans = matching(position_events(book), stored, "day") < 0
        _match_orphans(expected, stored, partners, orphans)

    amount = _MAIN_AMOUNT[table]
    for row in np.delete(expected, partners[partners >= 0]):
        yield finding(DeviationKind.MISSING_ROW, row, None, _plain(row[amount]), None)
    for row, is_orphan in zip(stored[partners < 0], orphans[partners < 0], strict=True):
        if is_orphan:
            yield finding(
                DeviationKind.ORPHAN_DATE, row, "first_day", None, row["first_day"].item()
            )
        elif table is HoldingTable.POSITIONS and row["units"] != 0:
            yield finding(DeviationKind.ROW_HOLDINGS, row, "units", 0.0, _plain(row["units"]))
        else:
            yield finding(DeviationKind.EXTRA_ROW, row, None, None, _plain(row[amount]))

    expected, stored = expected.take(partners[partners >= 0]), stored.compress(partners >= 0)
    for kind, tolerances in columns.items():
        counted = np.zeros(len(stored), bool)
        for column, tolerance in tolerances.items():
            wanted, actual = expected[column], stored[column]
            off = tolerance.exceeded(wanted, actual) & ~counted
            counted |= off
            for at in np.flatnonzero(off):
                yield finding(kind, stored[at], column, _plain(wanted[at]), _plain(actual[at]))


def first_difference(expected: Rows[Any], stored: Rows[Any]) -> date:
    """The first day for which the rows of one table disagree; `date.max` if there is none."""
    partners = matching(expected, stored)
    matched = partners >= 0
    days = [stored["first_day"][~matched], np.delete(expected["first_day"], partners[matched])]
    expected, stored = expected[partners[matched]], stored[matched]
    for column in expected.dtype.names or ():
        off = EXACT.exceeded(expected[column], stored[column])
        if column == "last_day":
            days.append(np.minimum(expected[column], stored[column])[off] + ONE_DAY)
        else:
            days.append(stored["first_day"][off])
    first: date = np.concatenate([*days, [OPEN]]).min().item()
    return first


def matching(expected: Rows[Any], stored: Rows[Any], day: str = "first_day") -> Array:
    """For each stored row, the index of the expected one of its series and day, or -1."""
    series = np.concatenate([series_keys(expected), series_keys(stored)])
    days = np.concatenate([expected[day], stored["first_day"]])
    keys = day_keys(np.unique(series, return_inverse=True)[1], days)
    return find(keys[: len(expected)], keys[len(expected) :])


def _match_orphans(expected: Rows[Any], stored: Rows[Any], partners: Array, orphans: Array) -> None:
    """Pair a stored row that starts on a wrong day with the missing row that has the same end."""
    unmatched = np.delete(np.arange(len(expected)), partners[partners >= 0])
    expected_series, stored_series = series_keys(expected), series_keys(stored)
    by_end = {(expected_series[at], expected["last_day"][at]): at for at in unmatched}
    for at in np.flatnonzero(orphans):
        partners[at] = by_end.pop((stored_series[at], stored["last_day"][at]), -1)


def _plain(value: Array) -> Value:
    return None if is_null(value) else value.item()  # type: ignore[no-any-return]
