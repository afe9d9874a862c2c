"""Names the causes of steps in the converted deposits: a transaction, GT's rules, or a rate."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from math import isclose
from typing import NamedTuple

import numpy as np

from gtdesk.ledger import conversion, gt_rules
from gtdesk.ledger.book import CLIENT_SCOPE, SCOPES, Book, CurrencyScope
from gtdesk.ledger.codes import TRANSFERS, HoldingTable
from gtdesk.ledger.incidents.codes import GtFault, IncidentCause
from gtdesk.ledger.incidents.model import Booked, Diagnosis, Explanation, Place, Series, Steps
from gtdesk.ledger.incidents.steps import CONVERTED, Differences
from gtdesk.store.columns import NO_ID

SAME_RATE = 1e-4  # relative; a rate is read from sums that may be rounded

# Whether a pair's close of a day was written after the row at a place.
IsNewer = Callable[[int, date, Place], bool]


class _Close(NamedTuple):
    pair_id: int
    day: date
    rate: float


def explain_conversions(
    found: Differences,
    book: Book,
    bookings: Sequence[Booked],
    transactions: list[Explanation],
    is_newer: IsNewer,
) -> list[Explanation]:
    """Take these steps. Those that follow from one of `transactions` are added to it."""
    if not any(place.column in CONVERTED for place in found.steps):
        return []
    deposited = {
        (place.series, place.day): each
        for each in transactions
        for place in each.steps
        if place.column == "deposit"
    }
    on_day = {day: each for (_series, day), each in deposited.items()}
    other_legs = dict(_other_legs(book, list(deposited.values())))
    for place in _open(found):
        if cause := deposited.get((place.series, place.day)):
            cause.steps |= found.take([place])
    before = len(found.steps)
    miscalculated = _miscalculated(found, book)
    is_by_gt = len(found.steps) < before
    for place in _open(found):
        if cause := other_legs.get((place.series.account_id, place.day), on_day.get(place.day)):
            cause.steps |= found.take([place])
    explanations = list(_changed_rates(found, book, is_by_gt))
    if is_by_gt:
        explanations += _changed_rates_of_other_legs(found, book, is_newer)
    if miscalculated:
        explanations.append(_transfer_fault(miscalculated, bookings))
    return explanations


def _open(found: Differences) -> list[Place]:
    return sorted(place for place in found.steps if place.column in CONVERTED)


def _other_legs(
    book: Book, causes: list[Explanation]
) -> Iterator[tuple[tuple[int, date], Explanation]]:
    """Both legs of a transfer are converted by one of them, even if their days differ."""
    by_id = {booking.id: each for each in causes for booking in each.diagnosis.bookings}
    removed = [each for each in causes if not each.diagnosis.bookings]
    legs = book.transfers[book.transfers["connected_id"] != NO_ID]
    existing = set(book.transfers["id"].tolist())
    for account_id, day, other_id in legs[["account_id", "day", "connected_id"]].tolist():
        if other_id in by_id:
            yield (account_id, day), by_id[other_id]
        elif removed and other_id not in existing:
            yield (account_id, day), removed[0]


def _miscalculated(found: Differences, book: Book) -> Steps:
    """Take all steps that GT's rules give, and return those of its fault.

    The two legs of a transfer cancel out unless one is miscalculated, so then both belong to it.
    """
    miscalculated: Steps = {}
    for scope in SCOPES:
        places = [place for place in _open(found) if place.column == scope.converted]
        if not places:
            continue
        fair, any_rule = (gt_rules.choices(book, scope, with_fault=each) for each in (False, True))
        by_gt = [place for place in places if _is_among(found, place, any_rule)]
        days = {place.day for place in by_gt if not _is_among(found, place, fair)}
        miscalculated |= {at: step for at, step in found.take(by_gt).items() if at.day in days}
    return miscalculated


def _is_among(found: Differences, place: Place, choices: gt_rules.Choices) -> bool:
    shifts = gt_rules.widened([(0.0, 0.0)], choices[place.series.account_id, place.day])
    slack = found.slack[place.series]
    return any(low - slack <= found.steps[place] <= high + slack for low, high in shifts)


def _transfer_fault(steps: Steps, bookings: Sequence[Booked]) -> Explanation:
    places = {(place.series.account_id, place.day) for place in steps}
    legs = [each for each in bookings if each.type in TRANSFERS and each.connected_id]
    ids = {each.id for each in legs if (each.cash_account_id, each.day) in places}
    diagnosis = Diagnosis(
        IncidentCause.GT_MISCALCULATES,
        GtFault.TRANSFER_CONVERSION,
        max(steps, key=lambda place: abs(steps[place])).series,
        tuple(each for each in legs if ids & {each.id, each.connected_id}),
    )
    return Explanation(GtFault.TRANSFER_CONVERSION.key, diagnosis, steps)


def _changed_rates(found: Differences, book: Book, is_by_gt: bool) -> Iterator[Explanation]:
    """A close is named if one other rate accounts for every sum that it was used in."""
    if not _open(found):
        return
    uses: defaultdict[_Close, defaultdict[Place, float]] = defaultdict(lambda: defaultdict(float))
    for scope in SCOPES:
        legs = conversion.deciding_legs(book.transfers, book.accounts, scope)
        for _at, close, place, amount in _conversions(book, scope, legs):
            uses[close][place] += amount
    # GT converts either leg of an exchange, so there it may as well be the other leg's close.
    unsure = _exchanges(book) if is_by_gt else set()
    for close, amounts in uses.items():
        amounts_off = {place: amount for place, amount in amounts.items() if place in found.steps}
        if all((place.series.account_id, place.day) in unsure for place in amounts_off):
            continue
        if any(_is_taken_back(found, place, amounts) for place in amounts_off):
            continue
        largest = max(amounts_off, key=lambda place: abs(amounts_off[place]))
        change = found.steps[largest] / amounts[largest] if amounts[largest] else 0.0
        # Where the deposit itself is off, its cause has taken the converted sums too.
        fits = (
            found.has(place, amount * change)
            or isclose(found.steps.get(place, 0.0), amount * change, rel_tol=SAME_RATE)
            for place, amount in amounts.items()
            if place not in found.taken
        )
        if change and close.rate + change > 0 and all(fits):
            yield _rate_changed(found, close, close.rate + change, list(amounts_off))


def _changed_rates_of_other_legs(
    found: Differences, book: Book, is_newer: IsNewer
) -> Iterator[Explanation]:
    """GT may have converted either leg. A close is named if it alone explains a day's steps."""
    if not (places := _open(found)):
        return
    implied: defaultdict[Place, list[tuple[_Close, float]]] = defaultdict(list)
    for scope in SCOPES:
        ours = conversion.converted(book, scope)
        own, other = conversion.both_legs(book.transfers, book.accounts, scope)
        for legs in (own, other, conversion.noted_legs(book.transfers, book.accounts, other)):
            for at, close, place, amount in _conversions(book, scope, legs):
                if place in found.steps and amount and book.transfers["connected_id"][at]:
                    implied[place].append((close, (found.steps[place] + ours[at]) / amount))
    for day in sorted({place.day for place in places}):
        first, *others = its = [place for place in places if place.day == day]
        fitting = {
            close: float(rate)
            for close, rate in implied[first]
            if rate > 0
            and all(
                any(
                    each == close and isclose(rate, r, rel_tol=SAME_RATE) for each, r in implied[at]
                )
                for at in others
            )
        }
        if len(fitting) > 1:  # an exchange of two foreign currencies
            fitting = {c: rate for c, rate in fitting.items() if is_newer(c.pair_id, c.day, first)}
        # One step alone fits any rate, so both legs must show it.
        if others and len(fitting) == 1:
            yield _rate_changed(found, *fitting.popitem(), its)


def _rate_changed(
    found: Differences, close: _Close, held_rate: float, places: list[Place]
) -> Explanation:
    diagnosis = Diagnosis(
        IncidentCause.RATE_CHANGED,
        series=max(places, key=lambda place: abs(found.steps[place])).series,
        instrument_id=close.pair_id,
        day=close.day,
        rates=(held_rate, close.rate),
    )
    key = f"{diagnosis.cause.name}:{close.pair_id}:{close.day}"
    return Explanation(key, diagnosis, found.take(places))


def _exchanges(book: Book) -> set[tuple[int, date]]:
    """The accounts and days of transfers between two currencies that are not the client's."""
    own, other = conversion.both_legs(book.transfers, book.accounts, CLIENT_SCOPE)
    is_foreign = (own.currencies != own.targets) & (other.currencies != other.targets)
    legs = book.transfers[is_foreign & (own.currencies != other.currencies)]
    return set(legs[["account_id", "day"]].tolist())


def _is_taken_back(found: Differences, place: Place, uses: Steps) -> bool:
    """Whether a step that this close cannot have made undoes it, as around one wrong row."""
    return any(
        other[:2] == place[:2] and other not in uses and found.has(other, -found.steps[place])
        for other in found.steps
    )


def _conversions(
    book: Book, scope: CurrencyScope, legs: conversion.Legs
) -> Iterator[tuple[int, _Close, Place, float]]:
    """Each leg that is converted: its index, its close, the sum it goes into, and its amount."""
    pair_ids = book.pairs.between(legs.currencies, legs.targets)
    for pair_id, closes in book.rates.items():
        wanted = np.flatnonzero((pair_ids == pair_id) & (pair_ids != NO_ID))
        latest = np.searchsorted(closes["day"], legs.days[wanted], side="right") - 1
        wanted, used = wanted[latest >= 0], closes.take(latest[latest >= 0])
        for at, (day, rate), (account_id, booked_on), amount in zip(
            wanted.tolist(),
            used[["day", "close"]].tolist(),
            book.transfers[wanted][["account_id", "day"]].tolist(),
            legs.amounts[wanted].tolist(),
            strict=True,
        ):
            place = Place(Series(HoldingTable.DEPOSITS, account_id), scope.converted, booked_on)
            yield at, _Close(pair_id, day, rate), place, amount
