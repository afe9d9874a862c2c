"""How incidents and their entries look in tables."""

from operator import attrgetter

from gtdesk.desk.finding_rows import FindingRow
from gtdesk.desk.incidents import Incident
from gtdesk.desk.repair_progress import RepairStage
from gtdesk.gui.problems import badges
from gtdesk.gui.table import Badge, Column, Shape
from gtdesk.gui.theme import Tone
from gtdesk.i18n import N_, _, grouped

STAGE_BADGES = {
    RepairStage.RUNNING: Badge("progress-wrench", Tone.ACTIVE),
    RepairStage.WAITING: Badge("clock-outline", Tone.ACTIVE),
    RepairStage.CHECKING: Badge("progress-check", Tone.ACTIVE),
    RepairStage.FAILED: Badge("close-circle", Tone.BAD),
    RepairStage.NOT_CLEARED: Badge("close-circle", Tone.BAD),
    RepairStage.CLEARED: Badge("check-circle", Tone.GOOD),
}


def _state(incident: Incident) -> str:
    if incident.progress:
        return incident.progress.text
    if incident.is_acknowledged:
        return _("Acknowledged")
    if incident.repair is None:
        return _("GT’s own fault")
    return _("Perhaps outdated.") if incident.is_outdated else ""


INCIDENTS: Shape[Incident] = Shape(
    [
        Column(
            "summary",
            N_("Incident"),
            attrgetter("summary"),
            width=500,
            badge=badges.of_problem,
            stretches=True,
            wraps=True,
        ),
        Column("cause", N_("Cause"), attrgetter("cause"), width=170, hidden=True),
        Column("date", N_("Wrong since"), attrgetter("since"), width=100),
        Column(
            "entries",
            N_("Entries"),
            attrgetter("entries"),
            text=lambda incident: grouped(incident.entries),
            width=70,
            numeric=True,
        ),
        Column(
            "state",
            N_("Status"),
            _state,
            width=230,
            badge=lambda each: STAGE_BADGES[each.progress.stage] if each.progress else None,
            wraps=True,
        ),
    ],
    key=attrgetter("key"),
)


def _text(name: str, title: str, width: int, *, hidden: bool = False) -> Column[FindingRow]:
    return Column(name, title, attrgetter(name), width=width, hidden=hidden, sortable=False)


def _number(name: str, title: str) -> Column[FindingRow]:
    def text(row: FindingRow) -> str:
        return row.rounded(getattr(row, name), getattr(row, f"{name}_text", ""))

    return Column(name, title, attrgetter(name), text=text, width=95, numeric=True, sortable=False)


ENTRIES: Shape[FindingRow] = Shape(
    [
        _text("client", N_("Client"), 110),
        _text("account", N_("Account"), 190),
        _text("security", N_("Instrument"), 130),
        _text("day", N_("Date"), 90),
        _text("table", N_("Table"), 150, hidden=True),
        _text("kind", N_("Kind"), 190, hidden=True),
        Column(
            "value",
            N_("Value"),
            lambda row: row.column_title or row.kind.label,
            stretches=True,
            sortable=False,
        ),
        _number("expected", N_("Expected")),
        _number("actual", N_("Stored")),
        _number("difference", N_("Difference")),
        _text("currency", N_("Currency"), 70),
    ],
    key=attrgetter("table", "account_id", "security_id", "day", "kind", "column", "note"),
)
