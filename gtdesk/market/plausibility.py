"""Whether closes and splits fit what is known. These are pure rules."""

import math
from bisect import bisect
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from fractions import Fraction
from itertools import pairwise
from statistics import median, median_high
from typing import NamedTuple

from gtdesk.market.codes import Doubt
from gtdesk.market.splits import Split, factor_since, is_among

Series = Mapping[date, float]

NEAR = timedelta(days=45)  # prices further apart say little about each other
TRADE_WITHIN = timedelta(days=5)  # of the close that it is compared with
LARGEST_MOVE = 1.8  # from one close to the next; an unknown split of two for one exceeds it
LARGEST_DRIFT = 30.0  # between closes that are not near
NEAR_TRADE = 1.4
CLEAR_FACTOR = 1.2  # a smaller split is lost in the market's own moves
SMALLEST_JUMP = CLEAR_FACTOR ** (2 / 3)  # what `is_about` takes for such a split
SAME_PRICE = 0.004  # a stock dividend of half a percent is a split, too
MINOR_UNITS = (100, 1000)


class Misfit(NamedTuple):
    doubt: Doubt
    factor: float = 1.0  # divided by this, the close would fit; 1 if no such factor is known


@dataclass(frozen=True)
class Known:
    """What closes are judged by. All prices are in today's units."""

    splits: Sequence[Split]
    trades: Series
    trusted: Collection[date] = ()  # days whose closes are right
    explained: Collection[date] = ()  # days on which any step is right


@dataclass
class _Stretch:
    """Closes with no jump between them, and the product of the jumps that lead to them."""

    level: float = 1.0
    units: Fraction = Fraction(1)  # the part of the level that other units explain
    splits: Fraction = Fraction(1)  # and the part that splits do
    days: list[date] = field(default_factory=list)

    def misfit(self, right: "_Stretch", its_units: Fraction) -> Misfit | None:
        """Beside a stretch that would be right if it were divided by `its_units`."""
        level = self.level / right.level * its_units
        units = self.units / right.units * its_units
        factor = float(units * self.splits / right.splits)
        if size(level / factor) < size(level):
            return Misfit(Doubt.PARTLY_ADJUSTED if units == 1 else Doubt.OTHER_UNITS, factor)
        return Misfit(Doubt.JUMP) if size(level) >= LARGEST_MOVE else None


def size(ratio: float) -> float:
    """A half is as far from 1 as a double."""
    return max(ratio, 1 / ratio)


def is_about(ratio: float, factor: float) -> bool:
    """Whether a step is `factor`, give or take a day's move."""
    return size(ratio / factor) < min(math.cbrt(size(factor)), 1.5)


def is_same(first: float, second: float) -> bool:
    return abs(first / second - 1) <= SAME_PRICE


def minor_units_in(ratio: float) -> float | None:
    """The factor between major and minor units that explains a ratio, up or down."""
    units = _factor_among(ratio, map(Fraction, MINOR_UNITS))
    return float(units) if units else None


def misfits(closes: Series, known: Known) -> dict[date, Misfit]:
    """The closes that a jump parts from those known to be right, or all if the trades object.

    A stretch is right if it holds a trusted day or lies near its trades. If none does, the one
    with the most closes in today's units stands in.
    """
    stretches = _stretches(closes, known)
    paid = _ratios_to_trades(closes, known.trades)
    right, is_far = {}, False
    in_other_units = {}
    for number, stretch in enumerate(stretches):
        ratios = [paid[day] for day in stretch.days if day in paid]
        ratio = median_high([(size(each), each) for each in ratios])[1] if ratios else None
        if any(day in known.trusted for day in stretch.days) or (
            ratio and size(ratio) < NEAR_TRADE
        ):
            right[number] = Fraction(1)
        elif ratio and (units := _factor_among(ratio, map(Fraction, MINOR_UNITS))):
            in_other_units[number] = units
        elif ratio:
            is_far = True
    is_far = is_far and not (right or in_other_units)
    right = right or in_other_units or {_longest(stretches, known.splits): Fraction(1)}

    found: dict[date, Misfit] = {}
    beside = min(right)
    for number, stretch in enumerate(stretches):
        beside = number if number in right else beside
        misfit = stretch.misfit(stretches[beside], right[beside])
        if is_far and not (misfit and misfit.factor != 1):
            misfit = Misfit(Doubt.FAR_FROM_TRADES)
        if misfit:
            found |= dict.fromkeys(stretch.days, misfit)
    return found


def other_basis(closes: Series, stored: Series) -> Misfit | None:
    """Whether the oldest days that a source delivers again are a constant multiple of ours.

    Then it has adjusted them for something that we do not know.
    """
    ratios = [closes[day] / stored[day] for day in sorted(closes.keys() & stored.keys())[:2]]
    if not ratios:
        return None
    shift = size(ratios[0]) - 1
    is_shifted = shift > (SAME_PRICE if len(ratios) > 1 else CLEAR_FACTOR - 1)
    if not is_shifted or size(ratios[0] / ratios[-1]) - 1 >= min(SAME_PRICE, shift / 4):
        return None
    if not (units := _factor_among(ratios[0], map(Fraction, MINOR_UNITS))):
        return Misfit(Doubt.OTHER_BASIS)
    has_jump = any(size(step) >= LARGEST_MOVE for _day, _then, step in _steps(closes))
    return None if has_jump else Misfit(Doubt.OTHER_UNITS, float(units))


def lacks(closes: Series, splits: Sequence[Split], adjusted: Series, trades: Series) -> int | None:
    """For how many of `splits` the closes before them are not adjusted; None if nothing tells.

    The splits are newest first, with no close between them. Closes that are adjusted only in part
    lack none, and `misfits` finds that part.
    """
    factors = [factor_since(splits[:count], date.min) for count in range(len(splits) + 1)]
    before = {day: closes[day] for day in sorted(closes) if day < splits[-1].day}
    is_uneven = any(
        _is_jump_by(factors[-1], day, then, step, splits[-1])
        or (then - day <= NEAR and size(step) >= max(size(factors[-1]), LARGEST_MOVE))
        for day, then, step in _steps(before)
    )
    is_clear = all(size(each) >= CLEAR_FACTOR for each in factors[1:])
    for ratio, is_exact in _ratios_to_adjusted(closes, before, adjusted, trades):
        count = min(range(len(factors)), key=lambda count: size(ratio / factors[count]))
        if is_exact and is_same(ratio, factors[count]):
            return count
        if is_clear and not is_exact and (count == 0 or is_about(ratio, factors[count])):
            return 0 if is_uneven else count
    return None


def split_doubt(
    split: Split, others: Sequence[Split], closes: Series, trades: Series
) -> Doubt | None:
    """`closes` and `trades` are in today's units, as they would be with this split."""
    if is_among(split, others):
        return Doubt.LISTED_TWICE
    ratio = split.ratio
    is_stock_dividend = 100 < 100 * ratio <= 110 and (100 * ratio).denominator == 1
    if min(ratio.as_integer_ratio()) > 5 and not is_stock_dividend:
        return Doubt.UNUSUAL_RATIO
    steps = (closes[then] / paid for _day, paid, then in steps_across(split, closes, trades))
    if size(split.factor) >= CLEAR_FACTOR and any(is_about(step, split.factor) for step in steps):
        return Doubt.CONTRADICTED
    return None


def shows(closes: Series, split: Split) -> bool:
    """Whether closes that are not adjusted for a split step by its factor on its day."""
    steps = (paid / closes[then] for _day, paid, then in steps_across(split, closes, {}))
    return size(split.factor) >= CLEAR_FACTOR and any(is_about(s, split.factor) for s in steps)


def steps_across(
    split: Split, closes: Series, trades: Series
) -> Iterator[tuple[date, float, date]]:
    """The last close and the last trade before a split, each with the day of the next close."""
    for prices, wait in ((closes, timedelta(days=1)), (trades, timedelta())):
        day = max((each for each in prices if each < split.day), default=None)
        then = day and min((each for each in closes if wait <= each - day <= NEAR), default=None)
        if day and then:
            yield day, prices[day], then


def _steps(closes: Series) -> Iterator[tuple[date, date, float]]:
    """From each close to the next: their days, and their ratio."""
    return ((day, then, closes[then] / closes[day]) for day, then in pairwise(sorted(closes)))


def _is_jump_by(factor: float, day: date, then: date, step: float, split: Split) -> bool:
    """Whether a step is one by this factor of a split. A small one counts only near its day."""
    if size(step) < SMALLEST_JUMP or size(factor) < CLEAR_FACTOR or then - day > NEAR:
        return False
    is_noticeable = size(step) >= LARGEST_MOVE or abs(then - split.day) <= NEAR
    return is_noticeable and is_about(size(step), size(factor))


def _stretches(closes: Series, known: Known) -> list[_Stretch]:
    stretches = [_Stretch(days=[min(closes)])]
    for day, then, step in _steps(closes):
        last = stretches[-1]
        if 1 / SMALLEST_JUMP < step < SMALLEST_JUMP:
            last.days.append(then)
            continue
        ratios = [s.ratio for s in known.splits if _is_jump_by(s.factor, day, then, step, s)]
        is_jump = ratios or size(step) >= (LARGEST_MOVE if then - day <= NEAR else LARGEST_DRIFT)
        if is_jump and then not in known.explained:
            splits = _factor_among(step, ratios)
            units = None if splits else _factor_among(step, map(Fraction, (10, *MINOR_UNITS)))
            stretches.append(
                _Stretch(last.level * step, last.units * (units or 1), last.splits * (splits or 1))
            )
        stretches[-1].days.append(then)
    return stretches


def _factor_among(step: float, factors: Iterable[Fraction]) -> Fraction | None:
    """The one that explains a step, up or down."""
    both_ways = (way for each in factors for way in (each, 1 / each))
    return next((each for each in both_ways if is_about(step, float(each))), None)


def _longest(stretches: Sequence[_Stretch], splits: Sequence[Split]) -> int:
    """The number of a stretch at the level with the most closes since the last split."""
    last_day = stretches[-1].days[-1]
    since = max((each.day for each in splits if each.day <= last_day), default=date.min)
    counts: dict[tuple[Fraction, Fraction], int] = {}
    own = [sum(day >= since for day in each.days) for each in stretches]
    for stretch, count in zip(stretches, own, strict=True):
        scale = (stretch.units, stretch.splits)
        counts[scale] = counts.get(scale, 0) + count
    return max(
        range(len(stretches)),
        key=lambda n: (counts[stretches[n].units, stretches[n].splits], own[n], n),
    )


def _ratios_to_trades(closes: Series, trades: Series) -> dict[date, float]:
    """By the day of the close next to a trade, how many times the trade's price that close is."""
    days, ratios = sorted(closes), {}
    for traded_on, paid in trades.items():
        place = bisect(days, traded_on)
        day = min(days[max(place - 1, 0) : place + 1], key=lambda each: abs(each - traded_on))
        if abs(day - traded_on) <= TRADE_WITHIN:
            ratios[day] = closes[day] / paid
    return ratios


def _ratios_to_adjusted(
    closes: Series, before: Series, adjusted: Series, trades: Series
) -> Iterator[tuple[float, bool]]:
    """How much higher `before` is than adjusted prices, and whether that is exact. Best first."""
    common = [before[day] / adjusted[day] for day in before if day in adjusted][-20:]
    if len(common) >= 3:
        yield median(common), True
    # A single close may be the correction of an outlier, so its neighbours count for more.
    end = max(before)
    others = {day: close for day, close in {**adjusted, **closes}.items() if day not in before}
    if nearest := sorted((abs(day - end), day) for day in others if abs(day - end) <= NEAR)[:3]:
        yield before[end] / median(others[day] for _distance, day in nearest), False
    if common:
        yield median(common), True
    if paid := _ratios_to_trades(before, trades):
        yield paid[max(paid)], False
