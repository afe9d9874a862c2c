"""What an incident opens to, the record of repairs, and what to make of GT's own report."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np

from gtdesk import clock
from gtdesk.abilities import Ability
from gtdesk.desk import holdings, incident_wording, repair_progress, tasks
from gtdesk.desk.desk import Desk
from gtdesk.desk.finding_rows import Names
from gtdesk.desk.incidents import Incident, kept
from gtdesk.desk.repair_progress import RepairProgress
from gtdesk.errors import DeskError
from gtdesk.i18n import _, counted
from gtdesk.ledger import reading
from gtdesk.ledger.arrays import ONE_DAY
from gtdesk.ledger.codes import COLUMN_TITLES, HoldingTable
from gtdesk.ledger.incidents import keeping
from gtdesk.ledger.incidents.codes import GtFault
from gtdesk.ledger.incidents.model import ClientIncident
from gtdesk.ledger.incidents.steps import SeriesRows
from gtdesk.messages.inbox import Thread
from gtdesk.store.columns import Array, Rows

SHOWN_AFTER_LAST_ROW = timedelta(days=30)
# Nothing else marks that message.
_SUBJECTS_OF_GTS_REPORT = (
    "The holdings tables no longer agree with the transactions",
    "Die Bestandstabellen stimmen nicht mehr mit den Transaktionen überein",
)


@dataclass(frozen=True)
class Course:
    """One series, stored and expected, at the corners of its steps."""

    title: str
    days: list[date]
    stored: list[float]
    expected: list[float]


@dataclass(frozen=True)
class RepairRow:
    """What was wrong with one client's holdings, and what became of its repair."""

    id: int
    client_id: int
    client: str
    cause: str
    since: date
    asked_at: datetime
    asked_by: str
    progress: RepairProgress
    checked_at: datetime | None
    currency: str
    valued_on: date | None
    total_before: float | None
    total_after: float | None


def facts(incident: Incident, names: Names) -> list[tuple[str, list[str]]]:
    """Headings with their lines, which are also a bug report on a fault of GT's."""
    parts = incident.parts
    bookings = [each for part in parts for each in part.diagnosis.bookings]
    sections = [
        (_("Effect"), [_effect(part, names) for part in sorted(parts, key=_size, reverse=True)]),
        (
            _("Transactions"),
            [f"{incident_wording.booking(each, names)} (#{each.id})" for each in bookings],
        ),
        (_("Accounts"), list(dict.fromkeys(map(names.account, incident.accounts)))),
    ]
    return [(heading, lines) for heading, lines in sections if lines]


def course(desk: Desk, incident: Incident) -> Course | None:
    """The series in which it shows best, as it is now."""
    part = incident_wording.main_part(incident.parts)
    if (series := part.diagnosis.series) is None:
        return None
    try:
        expected_and_stored = desk.installation.holdings.of(part.client_id)
    except DeskError:  # data that has become unusable is the next check's to report
        return None
    both = [SeriesRows(each).of(series) for each in expected_and_stored]
    starts = np.concatenate([rows["first_day"] for rows in both])
    ends = np.concatenate([rows["last_day"] for rows in both])
    latest = max([clock.today(), *(each + SHOWN_AFTER_LAST_ROW for each in starts.tolist())])
    corners = np.concatenate(
        [starts - ONE_DAY, starts, ends, ends + ONE_DAY, [np.datetime64(latest)]]
    )
    days = np.unique(corners[corners <= np.datetime64(latest)])
    column = _shown_column(series.table, incident.rule, *both)
    expected, stored = (_on_days(rows, column, days).tolist() for rows in both)
    title = _("Quantity, in today’s units") if column == "units" else _(COLUMN_TITLES[column])
    names = holdings.names_of(desk)
    where = f"{names.client(part.client_id)}, {incident_wording.series(series, names)}"
    return Course(f"{title}: {where}", days.tolist(), stored, expected)


def repairs(desk: Desk, client_id: int | None = None) -> list[RepairRow]:
    """The latest first."""
    with desk.read() as db:
        if not (records := keeping.repairs(db, client_id)):
            return []
        names = Names(db, client_id)
        rows = {row.id: row for row in tasks.by_ids(desk, db, {r.task_id for r in records})}
    return [
        RepairRow(
            id=record.id,
            client_id=record.part.client_id,
            client=names.client(record.part.client_id),
            cause=incident_wording.cause([record.part], names),
            since=record.part.diagnosis.since(record.part.first_day),
            asked_at=record.asked_at,
            asked_by=record.asked_by,
            progress=repair_progress.of_record(record, rows.get(record.task_id)),
            checked_at=record.checked_at,
            currency=record.part.currency,
            valued_on=record.part.costs.day if record.part.costs else None,
            total_before=record.total_before,
            total_after=record.total_after,
        )
        for record in records
    ]


def about_gts_report(desk: Desk, found: Collection[Incident]) -> str:
    """How many of the wrong quantities that GT's own check reports no rebuild will clear."""
    with desk.installation.holdings.read() as db:
        sound = reading.count_rows_with_point_value(db)
    cuts = (part for each in found if each.rule is GtFault.SPLIT_RATIO for part in each.parts)
    sentences = []
    if sound:
        sentences.append(
            counted(
                "GT’s daily check ignores the value per point, so it objects to {n} sound entry.",
                "GT’s daily check ignores the value per point, so it objects to {n} sound entries.",
                sound,
            )
        )
    if cut := sum(part.deviations for part in cuts):
        sentences.append(
            counted(
                "{n} wrong quantity in its report follows from the split ratio that GT cuts.",
                "{n} wrong quantities in its report follow from the split ratio that GT cuts.",
                cut,
            )
        )
    if sentences:
        sentences.append(_("The rebuild that GT recommends clears none of these."))
    return " ".join(sentences)


def remark_on(desk: Desk, thread: Thread) -> str:
    """What to say beside a message of GT's, if that is its report of deviations."""
    is_report = thread.subject in _SUBJECTS_OF_GTS_REPORT and not thread.takes_replies
    if not is_report or desk.why_not(Ability.HOLDINGS):
        return ""
    return about_gts_report(desk, kept(desk))


def _size(part: ClientIncident) -> float:
    return abs(part.amount or 0)


def _effect(part: ClientIncident, names: Names) -> str:
    sentence = incident_wording.cost([part], names)
    if part.costs is None:
        return sentence
    return f"{sentence} " + _("Valued on {day}.").format(day=part.costs.day)


def _shown_column(table: HoldingTable, rule: GtFault | None, *both: Rows[Any]) -> str:
    if table is HoldingTable.POSITIONS:
        return "margin_average_price" if rule is GtFault.MARGIN_AVERAGE else "units"
    if table is HoldingTable.BALANCES:
        return "balance"
    expected, stored = (rows["in_client_currency"] for rows in both)
    is_same = len(expected) == len(stored) and np.allclose(expected, stored, rtol=1e-9)
    return "in_portfolio_currency" if is_same else "in_client_currency"


def _on_days(rows: Rows[Any], column: str, days: Array) -> Array:
    values = rows[column] * rows["split_factor"] if column == "units" else rows[column]
    summed, is_covered = np.zeros(len(days)), np.zeros(len(days), bool)
    starts = np.searchsorted(days, rows["first_day"])
    ends = np.searchsorted(days, rows["last_day"], side="right")
    for start, end, value in zip(starts, ends, values, strict=True):
        summed[start:end] += value  # rows that overlap count twice, as they do in the total
        is_covered[start:end] = True
    return np.where(is_covered, summed, np.nan if column == "margin_average_price" else 0.0)
