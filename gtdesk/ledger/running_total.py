"""A balance or a quantity over time, which a change must not take below zero."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from datetime import date
from itertools import accumulate

from gtdesk.ledger.tolerances import FLOAT_NOISE

Movement = tuple[date, float]


class RunningTotal:
    """The total at the end of each day. A change costs time in proportion to the days after it."""

    def __init__(self, movements: Iterable[Movement]) -> None:
        by_day = _by_day(movements)
        self._days = sorted(by_day)
        self._levels = list(accumulate(by_day[day] for day in self._days))
        self._largest = max(map(abs, self._levels), default=0.0)

    def shortfall(self, changes: Iterable[Movement]) -> Movement | None:
        """The first day that `changes` lower to less than zero, and its level then.

        A level that is negative already stops no change that leaves it alone or raises it.
        """
        by_day = _by_day(changes)
        if all(change >= 0 for change in by_day.values()):
            return None
        noise = self._noise
        start = bisect_left(self._days, min(by_day))
        later = dict(zip(self._days[start:], self._levels[start:], strict=True))
        level, shift = self._levels[start - 1] if start else 0.0, 0.0
        for day in sorted(later.keys() | by_day.keys()):
            level = later.get(day, level)
            shift += by_day.get(day, 0.0)
            if shift < -noise and level + shift < -noise:
                return day, level + shift
        return None

    def first_negative(self) -> date | None:
        levels = zip(self._days, self._levels, strict=True)
        return next((day for day, level in levels if level < -self._noise), None)

    def peak(self, until: date) -> float:
        """The highest level up to and including that day."""
        return max(self._levels[: bisect_right(self._days, until)], default=0.0)

    def copy(self) -> "RunningTotal":
        other = copy(self)
        other._days, other._levels = self._days.copy(), self._levels.copy()
        return other

    def apply(self, changes: Iterable[Movement]) -> None:
        for day, change in changes:
            index = bisect_left(self._days, day)
            if self._days[index : index + 1] != [day]:
                self._days.insert(index, day)
                self._levels.insert(index, self._levels[index - 1] if index else 0.0)
            self._levels[index:] = [level + change for level in self._levels[index:]]
            self._largest = max(self._largest, abs(self._levels[index]))

    @property
    def _noise(self) -> float:
        return FLOAT_NOISE.absolute + FLOAT_NOISE.relative * self._largest


def _by_day(movements: Iterable[Movement]) -> dict[date, float]:
    sums: dict[date, float] = defaultdict(float)
    for day, amount in movements:
        sums[day] += amount
    return sums
