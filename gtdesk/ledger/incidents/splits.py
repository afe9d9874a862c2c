"""Reads the splits and trades that a security's stored rows were built from.

The split factors of two neighbouring rows tell which splits lay between them. What is left of the
change in quantity was traded on that day.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta
from fractions import Fraction
from itertools import pairwise
from math import isclose, prod
from typing import Any, NamedTuple

import numpy as np

from gtdesk.ledger.book import Book
from gtdesk.ledger.expected import trade_sizes
from gtdesk.ledger.gt_rules import GT_SPLIT_DECIMALS
from gtdesk.ledger.incidents.codes import IncidentCause
from gtdesk.ledger.incidents.model import Diagnosis, Explanation, Place, Series
from gtdesk.ledger.incidents.steps import Differences
from gtdesk.ledger.tolerances import QUANTITY, SPLIT_FACTOR
from gtdesk.store.columns import Rows

DAY = timedelta(days=1)
# A change of factor passes for a split only if the smaller side of its ratio is at most this.
MOST_OLD_UNITS = 100

Factors = dict[date, float]


class _Held(NamedTuple):
    first_day: date
    last_day: date
    units: float
    split_factor: float


class _Unsound(Exception):
    """No trades and splits would give these rows."""


@dataclass
class _Reading:
    """One pass along a series."""

    series: Series
    traded: dict[date, float]
    splits: Factors
    slack: float
    moves: dict[date, float] = field(default_factory=dict)  # what the rows say was traded
    found: list[Explanation] = field(default_factory=list)

    def follow(self, row: _Held, following: _Held | None) -> None:
        end = following.first_day if following else date.max
        if not row.split_factor > 0 or (following and not following.split_factor > 0):
            raise _Unsound
        ratio = row.split_factor / (following.split_factor if following else 1.0)
        between = {day: factor for day, factor in self.splits.items() if row.first_day < day <= end}
        if row.last_day == date.max and not following:
            if not _is_ratio(ratio, {}):
                raise _Unsound
            self._not_applied(row, between)
        elif following and row.last_day >= end - DAY:
            self._adjoining(row, following, ratio, between)
        else:
            self._closed(row, ratio, between)
            if following:
                self.moves[end] = following.units

    def _adjoining(self, row: _Held, following: _Held, ratio: float, between: Factors) -> None:
        """Any split that the rows know is on the day on which the second begins."""
        day = following.first_day
        self.moves[day] = following.units - row.units * ratio
        on_the_day = {day: between.pop(day)} if day in between else {}
        if not _is_ratio(ratio, on_the_day):
            if not self._agrees(day, self.moves[day]):
                raise _Unsound  # the quantity has not followed the factor
            between |= on_the_day
            if not _is_ratio(ratio, {}):
                self._removed(row, ratio, day)
        self._not_applied(row, between)

    def _closed(self, row: _Held, ratio: float, between: Factors) -> None:
        """While nothing is held, a split leaves no row."""
        day = row.last_day + DAY
        applied = dict(between)
        if not _is_ratio(ratio, between):
            lacking = next((on for on in between if _is_ratio(ratio, _less(between, on))), None)
            if lacking or (between and _is_ratio(ratio, {})):
                applied = _less(between, lacking) if lacking else {}
                self._not_applied(row, {on: between[on] for on in between.keys() - applied})
            else:
                surplus = ratio / prod(between.values())
                is_that_day = self._agrees(day, -row.units * surplus)
                self._removed(row, surplus, day if is_that_day else None)
                if is_that_day:
                    applied[day] = surplus
        self.moves[day] = -row.units * applied.get(day, 1.0)

    def _agrees(self, day: date, move: float) -> bool:
        return abs(move - self.traded.get(day, 0.0)) <= self.slack

    def _not_applied(self, row: _Held, splits: Factors) -> None:
        for day, factor in splits.items():
            held = row.units if day - DAY <= row.last_day else 0.0
            ratio = _as_ratio(factor, 10 * MOST_OLD_UNITS**2)
            self._name(IncidentCause.SPLIT_NOT_APPLIED, day, day, ratio, row, held * (1 - factor))

    def _removed(self, row: _Held, factor: float, day: date | None) -> None:
        new, old = ratio = _as_ratio(factor, MOST_OLD_UNITS)
        if new == old or not _is_ratio(factor, {date.min: new / old}):
            raise _Unsound
        step = row.units * (factor - 1) if day else 0.0
        self._name(IncidentCause.SPLIT_REMOVED, f"{new}/{old}", day, ratio, row, step)

    def _name(
        self,
        cause: IncidentCause,
        which: object,
        day: date | None,
        ratio: tuple[int, int],
        row: _Held,
        step: float,
    ) -> None:
        series = self.series
        self.found.append(
            Explanation(
                f"{cause.name}:{series.security_id}:{which}",
                Diagnosis(
                    cause, series=series, instrument_id=series.security_id, day=day, ratio=ratio
                ),
                {Place(series, "units", day): step} if day and step else {},
                # Every earlier row has the wrong factor.
                {series: (date.min, date.max if step else row.last_day)},
            )
        )


def add_position_steps(
    found: Differences, book: Book, series: Series, stored: Rows[Any]
) -> list[Explanation]:
    """Compare one security's rows with its trades, and return the splits that are off."""
    rows = list(map(_Held._make, stored[list(_Held._fields)].tolist()))
    for row, following in pairwise(rows):
        if row.last_day >= following.first_day:
            found.broken_ends.add((series, row.first_day))
    largest = float(np.abs(stored["units"]).max(initial=1.0))
    found.slack[series] = slack = QUANTITY.relative * largest
    splits = book.splits[book.splits["security_id"] == series.security_id]
    factors = dict(splits[["day", "factor"]].tolist())
    reading = _Reading(series, _traded(book, series), factors, slack)
    try:
        if any(row.last_day < row.first_day for row in rows):
            raise _Unsound
        for at, row in enumerate(rows):
            reading.follow(row, rows[at + 1] if at + 1 < len(rows) else None)
        if _cancel_out(reading.found):
            raise _Unsound
    except _Unsound:
        return []
    moves = reading.moves | {row.first_day: row.units for row in rows[:1]}
    for day in moves.keys() | reading.traded.keys():
        if abs(step := moves.get(day, 0.0) - reading.traded.get(day, 0.0)) > slack:
            found.steps[Place(series, "units", day)] = step
    return reading.found


def _traded(book: Book, series: Series) -> dict[date, float]:
    trades = book.trades
    trades = trades[
        (trades["account_id"] == series.account_id) & (trades["security_id"] == series.security_id)
    ]
    by_day: defaultdict[date, float] = defaultdict(float)
    for day, size in zip(trades["day"].tolist(), trade_sizes(book, trades).tolist(), strict=True):
        by_day[day] += size
    return dict(by_day)


def _cancel_out(found: list[Explanation]) -> bool:
    """A split and its reverse are what one wrong factor looks like."""
    ratios = {
        each.diagnosis.ratio
        for each in found
        if each.diagnosis.cause is IncidentCause.SPLIT_REMOVED
    }
    return any(ratio and ratio[::-1] in ratios for ratio in ratios)


def _is_ratio(ratio: float, splits: Factors) -> bool:
    """Whether it is the product of these factors, be they exact or cut as GT does."""
    exact = prod(splits.values())
    cut = prod(round(factor, GT_SPLIT_DECIMALS) for factor in splits.values())
    return any(isclose(ratio, each, rel_tol=2 * SPLIT_FACTOR.relative) for each in (exact, cut))


def _less(splits: Factors, day: date) -> Factors:
    return {on: factor for on, factor in splits.items() if on != day}


def _as_ratio(factor: float, most: int) -> tuple[int, int]:
    """New and old units, the smaller of which is at most `most`."""
    if factor < 1:
        old, new = _as_ratio(1 / factor, most)
        return new, old
    return Fraction(factor).limit_denominator(most).as_integer_ratio()
