"""How a task looks in a table."""

from dataclasses import replace
from operator import attrgetter

from gtdesk import formats
from gtdesk.gui.table import Badge, Column, Note
from gtdesk.gui.theme import Tone
from gtdesk.i18n import N_, _
from gtdesk.queue import State
from gtdesk.queue.failures import Attention
from gtdesk.queue.listing import TaskRow

STATE_BADGES = {
    State.WAITING: Badge("clock-outline", Tone.MUTED),
    State.RUNNING: Badge("play-circle", Tone.ACTIVE),
    State.EXECUTED: Badge("check-circle", Tone.GOOD),
    State.FAILED: Badge("close-circle", Tone.BAD),
    State.NOT_FOUND: Badge("help-circle", Tone.BAD),
    State.INTERRUPTED: Badge("stop-circle", Tone.WARNING),
    State.TIMEOUT: Badge("timer-alert", Tone.BAD),
    State.ZOMBIE: Badge("skull", Tone.BAD),
    State.ZOMBIE_CLEARED: Badge("skull-outline", Tone.BAD),
    State.UNKNOWN: Badge("help-circle-outline", Tone.MUTED),
}


def _progress(row: TaskRow) -> float | None:
    return row.progress if row.state is State.RUNNING else None


def badge_of(row: TaskRow) -> Badge:
    badge = STATE_BADGES[row.state]
    return replace(badge, tone=Tone.MUTED) if row.has_failed and not row.is_open_failure else badge


def status_of(row: TaskRow) -> str:
    if row.attention is Attention.RESOLVED:
        return _("{status}, resolved").format(status=row.state.label)
    if row.attention is Attention.ACKNOWLEDGED:
        return _("{status}, acknowledged").format(status=row.state.label)
    done = _progress(row)
    return row.state.label if done is None else f"{row.state.label} {done * 100:.0f} %"


def result_of(row: TaskRow) -> str | None:
    """What has come of a task or, until then, what it does or waits for."""
    if row.state is not State.RUNNING:
        return row.waits_for or row.summary
    if (left := row.time_left) is None:
        return row.activity
    estimate = _("About {time} left").format(time=formats.duration(left))
    return f"{estimate} · {row.activity}" if row.activity else estimate


# A key that the database can sort by is one of `selection.SORT_KEYS`.
TASK_COLUMNS: list[Column[TaskRow]] = [
    Column("type", N_("Task"), lambda row: row.type.label, width=220),
    Column("id", N_("Job-ID"), attrgetter("id"), width=70, numeric=True, hidden=True),
    Column("entity", N_("Information object"), attrgetter("entity_title"), hidden=True),
    Column("entity_id", N_("ID entity"), attrgetter("entity_id"), numeric=True, hidden=True),
    Column("argument", N_("Argument"), attrgetter("argument"), hidden=True, sortable=False),
    Column("object", N_("Object"), attrgetter("object_label"), width=110, sortable=False),
    Column(
        "state",
        N_("Status"),
        attrgetter("state"),
        width=140,
        text=status_of,
        badge=badge_of,
        progress=_progress,
    ),
    Column("priority", N_("Priority"), attrgetter("priority"), width=90, hidden=True),
    Column("created_at", N_("Created"), attrgetter("created_at"), width=150, hidden=True),
    Column("due_at", N_("Earliest start"), attrgetter("due_at"), width=150, hidden=True),
    Column("started_at", N_("Started"), attrgetter("started_at"), width=150),
    Column("ended_at", N_("Ended"), attrgetter("ended_at"), width=150, hidden=True),
    Column("duration", N_("Duration"), attrgetter("duration"), width=80, numeric=True),
    Column("result", N_("Result"), result_of, width=180, stretches=True, sortable=False),
]


def failure_note(row: TaskRow) -> list[Note]:
    """The child row of a failed task, with its cause and trace. Other tasks have none."""
    if not row.has_failed:
        return []
    return [Note(row.summary or _("No cause was recorded."), row.short_trace or "")]
