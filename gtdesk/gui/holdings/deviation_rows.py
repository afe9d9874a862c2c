"""How findings look in a table: counted by client, table and kind, each opening to its rows."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from gtdesk.desk.holdings import DeviationKind, FindingRow, HoldingTable
from gtdesk.gui.table import Badge, Column, Shape
from gtdesk.gui.theme import Tone
from gtdesk.i18n import N_, _


@dataclass(frozen=True)
class DeviationGroup:
    client_id: int
    client: str
    table: HoldingTable
    kind: DeviationKind
    findings: tuple[FindingRow, ...]


Line = DeviationGroup | FindingRow


def grouped(findings: Iterable[FindingRow]) -> list[Line]:
    groups: defaultdict[tuple[str, int, HoldingTable, DeviationKind], list[FindingRow]] = (
        defaultdict(list)
    )
    for found in findings:
        groups[found.client, found.client_id, found.table, found.kind].append(found)
    return [
        DeviationGroup(
            client_id, client, table, kind, tuple(groups[client, client_id, table, kind])
        )
        for client, client_id, table, kind in sorted(groups)
    ]


def findings_in(lines: Iterable[Line]) -> list[FindingRow]:
    return [
        found
        for line in lines
        for found in (line.findings if isinstance(line, DeviationGroup) else (line,))
    ]


def is_unacknowledged(found: FindingRow) -> bool:
    return found.is_deviation and found.acknowledged_at is None


def common_note(findings: Iterable[FindingRow]) -> str:
    """The note that all findings share, or an empty text if their notes differ."""
    notes = {found.note for found in findings}
    return notes.pop() if len(notes) == 1 else ""


def _either(of_group: Callable[[DeviationGroup], Any], of_finding: str) -> Callable[[Line], Any]:
    return lambda line: (
        of_group(line) if isinstance(line, DeviationGroup) else getattr(line, of_finding)
    )


def _of_finding(name: str) -> Callable[[Line], Any]:
    return _either(lambda group: None, name)


def _badge(line: Line) -> Badge:
    findings = findings_in([line])
    if all(found.is_being_mended for found in findings):
        return Badge("progress-wrench", Tone.ACTIVE)
    if any(map(is_unacknowledged, findings)):
        return Badge("alert-circle", Tone.WARNING)
    if any(found.is_deviation for found in findings):
        return Badge("eye-check-outline", Tone.MUTED)
    return Badge("information-outline", Tone.MUTED)


def _remark(line: Line) -> str:
    findings = findings_in([line])
    if all(found.acknowledged_at for found in findings):
        return _("Acknowledged")
    return common_note(findings)


def _key(line: Line) -> Hashable:
    if isinstance(line, DeviationGroup):
        return line.client_id, line.table, line.kind
    return line.account_id, line.security_id, line.day, line.column


SHAPE: Shape[Line] = Shape(
    [
        Column(
            "client",
            N_("Client › account"),
            _either(attrgetter("client"), "account"),
            width=190,
            badge=_badge,
        ),
        Column(
            "table",
            N_("Table › instrument"),
            _either(attrgetter("table"), "security"),
            width=175,
        ),
        Column("kind", N_("Kind › value"), _either(attrgetter("kind"), "column_title"), width=225),
        Column(
            "count",
            N_("Entries"),
            lambda line: len(line.findings) if isinstance(line, DeviationGroup) else None,
            width=65,
            numeric=True,
        ),
        Column("day", N_("Date"), _of_finding("day"), width=90, sortable=False),
        Column(
            "expected",
            N_("Expected"),
            _of_finding("expected_text"),
            width=95,
            numeric=True,
            sortable=False,
        ),
        Column(
            "stored",
            N_("Stored"),
            _of_finding("actual_text"),
            width=95,
            numeric=True,
            sortable=False,
        ),
        Column("remark", N_("Remark"), _remark, width=70, stretches=True),
    ],
    key=_key,
    children=lambda line: line.findings if isinstance(line, DeviationGroup) else (),
    exported=[
        Column(name, title, attrgetter(name))
        for name, title in (
            ("client", N_("Client")),
            ("table", N_("Table")),
            ("kind", N_("Kind")),
            ("account", N_("Account")),
            ("security", N_("Instrument")),
            ("day", N_("Date")),
            ("column_title", N_("Value")),
            ("expected", N_("Expected")),
            ("actual", N_("Stored")),
            ("note", N_("Remark")),
        )
    ],
)
