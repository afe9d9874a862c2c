"""Finds the causes of one client's findings, and gives each finding to one of them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import date, timedelta
from math import isclose

from gtdesk.ledger.book import Book, HoldingFinding
from gtdesk.ledger.codes import DeviationKind, HoldingTable
from gtdesk.ledger.incidents.codes import GtFault, IncidentCause
from gtdesk.ledger.incidents.conversions import IsNewer, explain_conversions
from gtdesk.ledger.incidents.model import Booked, Diagnosis, Explanation, Series
from gtdesk.ledger.incidents.splits import add_position_steps
from gtdesk.ledger.incidents.steps import Differences, SeriesRows, add_cash_steps, reach_of
from gtdesk.ledger.incidents.transactions import explain_transactions
from gtdesk.ledger.tolerances import QUANTITY, Tolerance

# A client's further incidents of one cause would hide its others, so they become one.
MOST_OF_ONE_CAUSE = 20
_SHARED = (
    IncidentCause.SPLIT_NOT_APPLIED,
    IncidentCause.SPLIT_REMOVED,
    IncidentCause.RATE_CHANGED,
    IncidentCause.GT_MISCALCULATES,
)
_OF_VALUES = (DeviationKind.VALUES, DeviationKind.ROW_HOLDINGS)

Explained = list[tuple[Explanation, list[HoldingFinding]]]
ReadBookings = Callable[[Collection[date]], Sequence[Booked]]


def attribute(
    book: Book,
    expected: SeriesRows,
    stored: SeriesRows,
    findings: Sequence[HoldingFinding],
    tolerance: Tolerance,
    bookings_on: ReadBookings,
    is_newer: IsNewer,
) -> Explained:
    """Each cause with its findings. What GT wrote by another fair rule belongs to none."""
    by_series = findings_by_series(findings)
    found, explanations = Differences(), []
    for series in by_series:
        if series.table is HoldingTable.POSITIONS:
            explanations += add_position_steps(found, book, series, stored.of(series))
        else:
            add_cash_steps(found, series, expected.of(series), stored.of(series), tolerance)
    bookings = bookings_on({place.day for place in found.steps})
    others = explain_transactions(found, book, bookings)
    others += explain_conversions(found, book, bookings, others, is_newer)
    for each in others:
        if each.diagnosis.rule is None:
            each.reach = reach_of(each.steps, found)

    causes = _Causes([*explanations, *others], found)
    for series, own in by_series.items():
        causes.share_out(series, own, stored)
    return _folded(causes.explained())


def findings_by_series(findings: Sequence[HoldingFinding]) -> dict[Series, list[HoldingFinding]]:
    grouped: defaultdict[tuple[HoldingTable, int, int | None], list[HoldingFinding]]
    grouped = defaultdict(list)
    for each in findings:
        grouped[each.table, each.account_id, each.security_id].append(each)
    return {Series(*series): own for series, own in grouped.items()}


def first_wrong_day(finding: HoldingFinding) -> date:
    """A row with a wrong end is right until the earlier of the two."""
    if finding.kind is not DeviationKind.PERIOD_CHAIN:
        return finding.day
    ends = [each for each in (finding.expected, finding.actual) if isinstance(each, date)]
    return max(finding.day, min(ends) + timedelta(days=1))


class _Causes:
    def __init__(self, explanations: list[Explanation], found: Differences) -> None:
        self._found = found
        self._by_key: dict[str, Explanation] = {}
        self._findings: defaultdict[str, list[HoldingFinding]] = defaultdict(list)
        self._reaching: defaultdict[Series, list[tuple[date, date, str]]] = defaultdict(list)
        for each in explanations:
            self._add(each)
            for series, (first, last) in each.reach.items():
                self._reaching[series].append((first, last, each.key))
        # From a step without a cause on, no earlier cause accounts for the rows.
        for series, (first, last) in reach_of(found.steps | found.doubtful, found).items():
            self._reaching[series].append((first, last, ""))

    def explained(self) -> Explained:
        return [(each, self._findings[key]) for key, each in self._by_key.items()]

    def share_out(self, series: Series, findings: list[HoldingFinding], stored: SeriesRows) -> None:
        """A finding goes to the latest cause that reaches it."""
        reaching = sorted(self._reaching[series], reverse=True)
        by_gt, left = [], []
        for finding in findings:
            if finding.by_gt_rule:
                by_gt.append(finding)
            elif key := self._cause_of(series, finding, reaching):
                self._findings[key].append(finding)
            else:
                left.append(finding)
        self._add_gt_faults(series, by_gt)
        if left:
            last_days = stored.of(series)["first_day"][-2:].tolist()
            off = {each.day for each in left if each.kind in _OF_VALUES}
            lasts = len(last_days) > 1 and off.issuperset(last_days)
            cause = IncidentCause.UNEXPLAINED if lasts else IncidentCause.ROWS_DAMAGED
            key = f"{cause.name}:{series.table.name}:{series.account_id}:{series.security_id}"
            diagnosis = Diagnosis(cause, series=series, instrument_id=series.security_id)
            self._add(Explanation(key, diagnosis))
            self._findings[key] += left

    def _cause_of(
        self, series: Series, finding: HoldingFinding, reaching: list[tuple[date, date, str]]
    ) -> str:
        found, is_end = self._found, finding.kind is DeviationKind.PERIOD_CHAIN
        broken = found.broken_ends if is_end else found.broken
        if finding.kind is DeviationKind.TENANT_PORTFOLIO or (series, finding.day) in broken:
            return ""
        day = first_wrong_day(finding)
        return next((key for first, last, key in reaching if first <= day <= last), "")

    def _add_gt_faults(self, series: Series, findings: list[HoldingFinding]) -> None:
        if series.table is HoldingTable.DEPOSITS:
            if fault := self._by_key.get(GtFault.TRANSFER_CONVERSION.key):
                places = {(place.series, place.column, place.day) for place in fault.steps}
                own = (each for each in findings if (series, each.column, each.day) in places)
                self._findings[fault.key] += own
            return
        quantities = {each.day: each for each in findings if each.column == "units"}
        for finding in findings:
            rule = _fault_in_position(finding, quantities.get(finding.day))
            diagnosis = Diagnosis(IncidentCause.GT_MISCALCULATES, rule, series)
            self._add(Explanation(rule.key, diagnosis))
            self._findings[rule.key].append(finding)

    def _add(self, explanation: Explanation) -> None:
        known = self._by_key.setdefault(explanation.key, explanation)
        known.steps |= explanation.steps
        if known.diagnosis.day is None and explanation.diagnosis.day is not None:
            known.diagnosis = explanation.diagnosis


def _fault_in_position(finding: HoldingFinding, quantity: HoldingFinding | None) -> GtFault:
    """A cut quantity moves the average too, but leaves their product as it is."""
    if finding.column != "margin_average_price":
        return GtFault.SPLIT_RATIO
    match finding, quantity:
        case (
            HoldingFinding(expected=float(price), actual=float(held_price)),
            HoldingFinding(expected=float(units), actual=float(held_units)),
        ) if isclose(price * units, held_price * held_units, rel_tol=QUANTITY.relative):
            return GtFault.SPLIT_RATIO
    return GtFault.MARGIN_AVERAGE


def _folded(explained: Explained) -> Explained:
    by_cause: defaultdict[IncidentCause, Explained] = defaultdict(list)
    for each in explained:
        by_cause[each[0].diagnosis.cause].append(each)
    folded: Explained = []
    for cause, alike in by_cause.items():
        if cause in _SHARED or len(alike) <= MOST_OF_ONE_CAUSE:
            folded += alike
            continue
        first = alike[0][0]
        bookings = tuple(booking for each, _rows in alike for booking in each.diagnosis.bookings)
        whole = Explanation(
            f"{first.key}:{len(alike)}",
            replace(first.diagnosis, bookings=bookings, instrument_id=None, count=len(alike)),
            {place: step for each, _rows in alike for place, step in each.steps.items()},
        )
        folded.append((whole, [finding for _each, rows in alike for finding in rows]))
    return folded
