"""Where the stored holdings change by more or less than the expected ones."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np

from gtdesk.ledger.arrays import ONE_DAY, series_keys
from gtdesk.ledger.book import SCOPES, Holdings
from gtdesk.ledger.codes import HoldingTable
from gtdesk.ledger.expected import BALANCE_CATEGORIES
from gtdesk.ledger.incidents.model import Place, Series, Steps
from gtdesk.ledger.tolerances import Tolerance
from gtdesk.store.columns import OPEN, Array, Rows

# GT V0.36 counts finance costs as fees, so the two are taken together.
COLUMN_OF_TYPE = {
    type_: "fees" if name == "finance_costs" else name
    for name, types in BALANCE_CATEGORIES.items()
    for type_ in types
}
CONVERTED = tuple(scope.converted for scope in SCOPES)
# An account without any row has lost them, unless it has fewer days with transactions than this.
DAYS_OF_A_USED_ACCOUNT = 3


@dataclass
class Differences:
    """`steps` are those that no cause has taken yet."""

    steps: Steps = field(default_factory=dict)
    taken: set[Place] = field(default_factory=set)
    slack: dict[Series, float] = field(default_factory=dict)  # a smaller step is none
    # Rows that contradict themselves or are lost, and rows whose end contradicts the next.
    broken: set[tuple[Series, date]] = field(default_factory=set)
    broken_ends: set[tuple[Series, date]] = field(default_factory=set)
    # Steps beside a broken row, whose day is not known.
    doubtful: Steps = field(default_factory=dict)

    def has(self, place: Place, value: float) -> bool:
        slack = self.slack.get(place.series, 0.0)
        return abs(self.steps.get(place, 0.0) - value) <= slack

    def take(self, places: Collection[Place]) -> Steps:
        self.taken.update(places)
        return {place: self.steps.pop(place, 0.0) for place in places}


class SeriesRows:
    """Holdings, looked up by series and in the order of their days."""

    def __init__(self, holdings: Holdings) -> None:
        self._tables = holdings.by_table()
        self._sorted: dict[HoldingTable, tuple[Array, Array]] = {}

    def of(self, series: Series) -> Rows[Any]:
        rows = self._tables[series.table]
        if series.table not in self._sorted:
            order = np.lexsort((rows["first_day"], series_keys(rows)))
            self._sorted[series.table] = series_keys(rows)[order], order
        keys, order = self._sorted[series.table]
        key = series.account_id
        if series.security_id is not None:
            key = (key << 32) + series.security_id
        start, end = np.searchsorted(keys, (key, key + 1))
        return rows.take(order[start:end])


def add_cash_steps(
    found: Differences, series: Series, expected: Rows[Any], stored: Rows[Any], tolerance: Tolerance
) -> None:
    """Compare one account's balances or deposits."""
    days = np.union1d(expected["first_day"], stored["first_day"])
    # Index 0 stands for the time before the first row.
    due = np.searchsorted(expected["first_day"], days, side="right")
    held = np.searchsorted(stored["first_day"], days, side="right")
    is_sound = np.append(True, _adds_up(series, stored))[held]
    is_sound &= days <= np.append(OPEN, stored["last_day"])[held]
    if not len(stored) and len(expected) >= DAYS_OF_A_USED_ACCOUNT:
        is_sound[:] = False
    found.broken.update((series, day) for day in days[~is_sound].tolist())
    ends = np.append(stored["first_day"][1:] - ONE_DAY, OPEN)[: len(stored)]
    wrongly_ended = stored["first_day"][stored["last_day"] != ends]
    found.broken_ends.update((series, day) for day in wrongly_ended.tolist())

    wanted, actual = dict(_columns(series, expected)), dict(_columns(series, stored))
    largest = max(np.nanmax(np.abs(values), initial=0.0) for values in wanted.values())
    found.slack[series] = slack = 2 * max(tolerance.absolute, tolerance.relative * float(largest))
    has_step = np.zeros(len(days), bool)
    for column, values in wanted.items():
        difference = np.append(0.0, actual[column])[held] - np.append(0.0, values)[due]
        known = np.flatnonzero(is_sound & ~np.isnan(difference))
        steps = np.diff(difference[known], prepend=0.0)
        follows_known = np.diff(known, prepend=-1) == 1
        for at in np.flatnonzero(np.abs(steps) > slack).tolist():
            place = Place(series, column, days[known[at]].item())
            (found.steps if follows_known[at] else found.doubtful)[place] = float(steps[at])
            has_step[known[at]] = True
    if series.table is HoldingTable.BALANCES:
        # A margin position that is opened without costs leaves a row and no amount.
        for day in days[is_sound & ~has_step & ~np.isin(days, expected["first_day"])].tolist():
            found.steps[Place(series, "trades", day)] = 0.0


def reach_of(steps: Steps, found: Differences) -> dict[Series, tuple[date, date]]:
    """A step puts its series off for good, unless a later one takes it back."""
    by_series: defaultdict[Series, Steps] = defaultdict(dict)
    for place, step in steps.items():
        by_series[place.series][place] = step
    reach = {}
    for series, own in by_series.items():
        sums: defaultdict[str, float] = defaultdict(float)
        for place, step in own.items():
            sums[place.column] += step
        # Quantities of different days may be in different units, and leave an average behind.
        lasts = series.table is HoldingTable.POSITIONS or any(
            abs(total) > found.slack.get(series, 0.0) for total in sums.values()
        )
        days = [place.day for place in own]
        reach[series] = min(days), date.max if lasts else max(days)
    return reach


def _columns(series: Series, rows: Rows[Any]) -> Iterator[tuple[str, Array]]:
    if series.table is HoldingTable.DEPOSITS:
        yield from ((column, rows[column]) for column in ("deposit", *CONVERTED))
        return
    for column in dict.fromkeys(COLUMN_OF_TYPE.values()):
        yield column, rows[column] + (rows["finance_costs"] if column == "fees" else 0.0)


def _adds_up(series: Series, rows: Rows[Any]) -> Array:
    """Whether each balance is the sum of its categories, as far as GT V0.36 has not rounded it."""
    if series.table is HoldingTable.DEPOSITS:
        return np.ones(len(rows), bool)
    balances = rows["balance"]
    rounding = np.where(balances == balances.round(), 1.0, 0.01)
    return np.asarray(np.abs(balances - sum(rows[name] for name in BALANCE_CATEGORIES)) <= rounding)
