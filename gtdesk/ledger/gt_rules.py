"""Tells damage from values that GT wrote by one of its known other rules."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gtdesk.ledger import conversion, gt_margin
from gtdesk.ledger.book import (
    SCOPES,
    Book,
    CurrencyScope,
    Deposits,
    HoldingFinding,
    Holdings,
    Positions,
)
from gtdesk.ledger.codes import DeviationKind, HoldingTable
from gtdesk.ledger.comparison import STANDARD, Columns, Standard, compare, matching
from gtdesk.ledger.expected import expected_holdings
from gtdesk.ledger.tolerances import INTRADAY_MOVE, Tolerance
from gtdesk.store.columns import NO_ID

GT_SPLIT_DECIMALS = 4
# Bounds the work on a long run of damaged rows, each of which leaves more choices open.
MOST_OPEN_CHOICES = 64

Interval = tuple[float, float]
# By account and day: for each transaction, how far from ours GT's conversions may lie.
Choices = defaultdict[tuple[int, object], list[list[Interval]]]


def findings_in(
    book: Book, stored: Holdings, standard: Standard = STANDARD
) -> list[HoldingFinding]:
    """All that differs from the expected holdings, in the order of table, account and day."""
    expected = expected_holdings(book)
    cash = HoldingTable.BALANCES
    found = [
        *compare(book, cash, expected.balances, stored.balances, standard[cash]),
        *_in_deposits(book, expected.deposits, stored.deposits, standard[HoldingTable.DEPOSITS]),
        *_in_positions(
            book, expected.positions, stored.positions, standard[HoldingTable.POSITIONS]
        ),
    ]
    return sorted(found, key=lambda f: (f.table, f.account_id, f.security_id or 0, f.day, f.kind))


def _in_positions(
    book: Book, expected: Positions, stored: Positions, columns: Columns
) -> list[HoldingFinding]:
    """The findings in positions, marked `by_gt_rule` if GT's way of calculating explains them."""
    table = HoldingTable.POSITIONS
    found = list(compare(book, table, expected, stored, columns))
    if not found:
        return found
    remaining = set(map(_place, found))
    for as_gt in _as_gt(book, expected):
        remaining &= set(map(_place, compare(book, table, as_gt, stored, columns)))
    return [f._replace(by_gt_rule=_place(f) not in remaining) for f in found]


def _as_gt(book: Book, expected: Positions) -> Iterator[Positions]:
    """The positions that GT may have written: with exact split factors, and with cut ones."""
    variants = [(book.splits, expected.copy())]
    cut = book.splits.copy()
    cut["factor"] = cut["factor"].round(GT_SPLIT_DECIMALS)
    if (cut["factor"] != book.splits["factor"]).any() and cut["factor"].all():
        variants.append((cut, expected_holdings(replace(book, splits=cut)).positions))
    for splits, positions in variants:
        positions["margin_average_price"] = gt_margin.average_prices(book, positions, splits)
        yield positions


def _place(found: HoldingFinding) -> tuple[object, ...]:
    return found.kind, found.account_id, found.security_id, found.day


def _in_deposits(
    book: Book, expected: Deposits, stored: Deposits, columns: Columns
) -> Iterator[HoldingFinding]:
    """The findings in deposits. A conversion by GT's rules is listed once, on its own day."""
    table = HoldingTable.DEPOSITS
    partners = matching(expected, stored)
    accepted = expected.copy()
    for scope in SCOPES:
        column = scope.converted
        actual = np.full(len(expected), np.nan)  # a missing row says nothing of the others
        actual[partners[partners >= 0]] = stored[column][partners >= 0]
        tolerance = columns[DeviationKind.VALUES][column]
        off = tolerance.exceeded(expected[column], actual)
        if not off.any():
            continue
        by_day = choices(book, scope)
        for account_id in np.unique(expected["account_id"][off]).tolist():
            rows = np.flatnonzero(expected["account_id"] == account_id)
            days = expected["first_day"][rows].tolist()
            steps = _explained(
                expected[column][rows].tolist(),
                actual[rows].tolist(),
                [by_day[account_id, day] for day in days],
                tolerance,
            )
            for step, is_new in steps:
                at = rows[step]
                accepted[column][at] = actual[at]
                if is_new:
                    wanted = float(expected[column][at])
                    yield HoldingFinding(
                        table=table,
                        kind=DeviationKind.VALUES,
                        client_id=int(expected["client_id"][at]),
                        account_id=account_id,
                        security_id=None,
                        day=days[step],
                        column=column,
                        expected=None if np.isnan(wanted) else wanted,
                        actual=float(actual[at]),
                        by_gt_rule=True,
                    )
    yield from compare(book, table, accepted, stored, columns)


def _explained(
    expected: list[float],
    actual: list[float],
    options: list[list[list[Interval]]],
    tolerance: Tolerance,
) -> Iterator[tuple[int, bool]]:
    """The indexes of the rows that GT's conversions explain, and whether each difference is new."""
    shift = 0.0
    reachable = [(shift, shift)]
    for at, (ours, theirs) in enumerate(zip(expected, actual, strict=True)):
        if np.isnan(ours):  # without any close, GT took the last price of its day
            if not np.isnan(theirs):
                yield at, at == 0 or not np.isnan(expected[at - 1])
            continue
        reachable = widened(reachable, options[at])
        slack = max(tolerance.absolute, tolerance.relative * abs(ours))
        difference = theirs - ours
        if not any(low - slack <= difference <= high + slack for low, high in reachable):
            continue
        is_new = abs(difference - shift) > slack
        # A conversion stays in the sum. If the next row has lost it, this one is damaged.
        following = at + 1 < len(actual) and abs(actual[at + 1] - expected[at + 1] - shift) <= slack
        if is_new and following and not options[at + 1]:
            continue
        shift, reachable = difference, [(difference, difference)]
        yield at, is_new


def widened(reachable: list[Interval], options: list[list[Interval]]) -> list[Interval]:
    """The differences that can follow from these after one day's transactions."""
    for spans in options:
        reachable = [(a + low, b + high) for a, b in reachable for low, high in spans]
        del reachable[MOST_OPEN_CHOICES:]
    return reachable


def choices(book: Book, scope: CurrencyScope, *, with_fault: bool = True) -> Choices:
    """How GT may convert: by another fair rule or, unless that is left out, by its fault."""
    transfers = book.transfers
    ours = conversion.converted(book, scope)
    worth: list[list[Interval]] = [[(value, value)] for value in ours.tolist()]
    # GT notes one leg's worth for the other, and overwrites that note when it converts the leg
    # again for its portfolio. So the other leg gets an amount in that portfolio's currency.
    own, other = conversion.both_legs(transfers, book.accounts, scope)
    noted = [conversion.noted_legs(transfers, book.accounts, other)] if with_fault else []
    for legs in (own, other, *noted):
        pair_ids = book.pairs.between(legs.currencies, legs.targets).tolist()
        for at, pair_id in enumerate(pair_ids):
            amount = float(legs.amounts[at])
            rates = _gt_rates(book, pair_id, legs.days[at], float(transfers["rate"][at]))
            worth[at] += [
                (min(amount * a, amount * b), max(amount * a, amount * b)) for a, b in rates
            ]
    lone_with_pair = (transfers["pair_id"] != NO_ID) & (transfers["connected_id"] == NO_ID)
    for at in np.flatnonzero(lone_with_pair).tolist():
        worth[at].append((0.0, 0.0))

    by_day: Choices = defaultdict(list)
    for transfer, value, spans in zip(transfers, ours.tolist(), worth, strict=True):
        shifts = list(dict.fromkeys((low - value, high - value) for low, high in spans))
        if len(shifts) > 1:
            by_day[int(transfer["account_id"]), transfer["day"].item()].append(shifts)
    return by_day


def _gt_rates(book: Book, pair_id: int, day: np.datetime64, booked_rate: float) -> list[Interval]:
    """The rates that GT may have used: the close, else a later last price or the booked rate."""
    if pair_id == NO_ID:
        return [(1.0, 1.0)]
    rates = [(1 / booked_rate, 1 / booked_rate)] if booked_rate > 0 else []
    closes = book.rates.get(pair_id)
    if closes is None or not len(closes):
        return rates
    latest = max(int(np.searchsorted(closes["day"], day, side="right")) - 1, 0)
    if closes["day"][latest] == day:
        return [(float(closes["close"][latest]),) * 2]
    since = closes["close"][latest:]
    return [
        *rates,
        (float(since.min()) * (1 - INTRADAY_MOVE), float(since.max()) * (1 + INTRADAY_MOVE)),
    ]
