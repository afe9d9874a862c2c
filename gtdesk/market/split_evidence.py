"""Tells from the figures which splits a series of closes is not adjusted for."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from statistics import median

from gtdesk.market.splits import SAME_SPLIT_WITHIN, Split, factor_since

Series = Mapping[date, float]

NEAR = timedelta(days=45)  # prices further apart say nothing about each other
SAMPLE = 5
CLEAR_FACTOR = math.log(1.2)  # a smaller split is lost in the market's own moves
SAME_PRICE = 0.005
USUAL_MOVES = 4  # so many of them on one day stand out


@dataclass(frozen=True)
class Evidence:
    """What is known apart from the series. Its prices are adjusted for all splits."""

    stored: Series
    trades: Series
    is_presumed_lacking: Callable[[Split], bool]  # where the figures do not tell


def lacking(closes: Series, splits: Sequence[Split], evidence: Evidence) -> list[Split]:
    """Those of `splits`, given oldest first, for which the closes before them are not adjusted."""
    lacked: list[Split] = []
    undecided: list[Split] = []  # newest first; no close lies between them
    starts = [date.min, *(split.day for split in splits)]
    for start, split in reversed(list(zip(starts, splits, strict=False))):
        undecided.append(split)
        adjusted = {
            day: close / factor_since(lacked, day)
            for day, close in closes.items()
            if start <= day <= split.day + NEAR
        }
        if before := {day: close for day, close in adjusted.items() if day < split.day}:
            after = {day: close for day, close in adjusted.items() if day >= split.day}
            lacked += undecided[: _how_many(undecided, before, after, evidence)]
            undecided = []
    return sorted(lacked)


def bear_out(closes: Series, announced: Split) -> bool:
    """Whether the closes step by the factor of a split that is expected on this day.

    That lets a small one count too, if it stands out from the moves of the days before.
    """
    if lacking(closes, [announced], Evidence({}, {}, lambda each: False)):
        return True
    return abs(_shares_of_step(closes, announced).get(announced.day, 0) - 1) < 1 / 2


def step_by(closes: Series, split: Split) -> bool | None:
    """Whether the closes step by a split's factor on its day. None if their moves could hide it."""
    shares = _shares_of_step(closes, split)
    if split.day not in shares:
        return None
    if abs(shares[split.day] - 1) < 1 / 3:
        return True
    around = (share for day, share in shares.items() if abs(day - split.day) <= SAME_SPLIT_WITHIN)
    return False if max(around) < 1 / 3 else None


def _shares_of_step(closes: Series, split: Split) -> dict[date, float]:
    """Each day's move as a share of the split's step. Empty if that would not stand out."""
    near = sorted(day for day in closes if abs(day - split.day) <= NEAR)
    moves = {day: math.log(closes[earlier] / closes[day]) for earlier, day in pairwise(near)}
    before = [move for day, move in moves.items() if day < split.day]
    step = math.log(split.new_units / split.old_units)
    if len(before) < SAMPLE or abs(step) <= USUAL_MOVES * math.hypot(*before) / len(before) ** 0.5:
        return {}
    return {day: move / step for day, move in moves.items()}


def _how_many(splits: list[Split], before: Series, after: Series, evidence: Evidence) -> int:
    """A series that lacks a split also lacks the newer ones."""
    steps = [math.log(factor_since(splits[:count], date.min)) for count in range(len(splits) + 1)]
    is_clear = all(abs(step) >= CLEAR_FACTOR for step in steps[1:])
    for ratio, is_exact in _ratios(before, after, evidence):
        if is_exact or is_clear:
            miss, count = min((abs(math.log(ratio) - step), n) for n, step in enumerate(steps))
            if count == 0 or miss < (SAME_PRICE if is_exact else abs(steps[count]) / 3):
                return count
    return sum(map(evidence.is_presumed_lacking, splits))


def _ratios(before: Series, after: Series, evidence: Evidence) -> Iterator[tuple[float, bool]]:
    """How much higher the closes are than adjusted ones, and whether that is exact. Best first."""
    stored, end = evidence.stored, max(before)
    level = median(_around(before, end))
    if later := _around(after, end):
        yield level / median(later), False
    common = [before[day] / stored[day] for day in sorted(before.keys() & stored.keys())[-20:]]
    if len(common) >= 3:
        yield median(common), True
    # A single close may be the correction of an outlier, so its neighbours count for more.
    if others := _around({day: stored[day] for day in stored.keys() - before.keys()}, end):
        yield level / median(others), False
    if common:
        yield median(common), True
    for day in sorted(evidence.trades, reverse=True):
        if nearby := _around(before, day):
            yield nearby[0] / evidence.trades[day], False
            break


def _around(series: Series, day: date) -> list[float]:
    """The few prices next to that day, the nearest first."""
    near = sorted((abs(other - day), other) for other in series if abs(other - day) <= NEAR)
    return [series[other] for _distance, other in near[:SAMPLE]]
