"""How a task looks in a table."""

from collections.abc import Hashable
from dataclasses import replace
from datetime import timedelta
from operator import attrgetter

from gtdesk import formats
from gtdesk.gui.table import Badge, Column, Note
from gtdesk.gui.table.delegate import NOTE_LINES
from gtdesk.gui.theme import Tone
from gtdesk.i18n import N_, _, counted, grouped
from gtdesk.queue import State
from gtdesk.queue.durations import is_far_slower
from gtdesk.queue.failures import Attention
from gtdesk.queue.folding import Fold, unfolded
from gtdesk.queue.listing import TaskRow
from gtdesk.queue.task import titles_of
from gtdesk.queue.traces import java_exceptions, readable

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
PARTIAL = Badge("alert-circle", Tone.WARNING)
SLOW = Badge("snail", Tone.WARNING)


def _progress(row: TaskRow) -> float | None:
    return row.progress if row.state is State.RUNNING else None


def badge_of(row: TaskRow) -> Badge:
    if row.is_partial:
        return PARTIAL
    if is_far_slower(row.duration, row.usual):
        return SLOW
    badge = STATE_BADGES[row.state]
    return replace(badge, tone=Tone.MUTED) if row.has_failed and not row.is_open_failure else badge


def status_of(row: TaskRow) -> str:
    if row.attention is Attention.RESOLVED:
        return _("{status}, resolved").format(status=row.status)
    if row.attention is Attention.ACKNOWLEDGED:
        return _("{status}, acknowledged").format(status=row.status)
    done = _progress(row)
    return row.status if done is None else f"{row.status} {done * 100:.0f} %"


def result_of(row: TaskRow) -> str | None:
    """What has come of a task or, until then, what it does or waits for."""
    if isinstance(row, Fold) and row.state is State.WAITING:
        return (
            titles_of(each.type for each in row.members) if row.is_mixed else _oldest(row).waits_for
        )
    if row.state is not State.RUNNING:
        return row.waits_for or row.result
    return " · ".join(filter(None, (_outlook(row), row.activity)))


def key_of(row: TaskRow) -> Hashable:
    return row.key if isinstance(row, Fold) else row.id


def _outlook(row: TaskRow) -> str:
    usual, left = formats.duration(row.usual), formats.duration(row.time_left)
    if is_far_slower(row.duration, row.usual):
        return _("Far slower than the usual {time}").format(time=usual)
    parts = (
        left and _("About {time} left").format(time=left),
        usual and _("Usually takes {time}").format(time=usual),
    )
    return " · ".join(filter(None, parts))


def _oldest(fold: Fold) -> TaskRow:
    return min(fold.members, key=attrgetter("due_at", "id"))


def _title(row: TaskRow) -> str:
    if not isinstance(row, Fold):
        return row.type.label
    if row.is_mixed:
        return counted("{n} waiting task", "{n} waiting tasks", row.count)
    return f"{grouped(row.count)} \N{MULTIPLICATION SIGN} {row.type.label}"


def object_of(row: TaskRow) -> str:
    labels = {each.object_label for each in unfolded([row])} - {""}
    if isinstance(row, Fold) and row.is_mixed:
        return ""
    return counted("{n} object", "{n} objects", len(labels)) if len(labels) > 1 else "".join(labels)


def _duration(row: TaskRow) -> str:
    """Of a waiting task, for how long it has been due."""
    if row.state is not State.WAITING:
        return formats.duration(row.duration)
    age = (_oldest(row) if isinstance(row, Fold) else row).age
    return formats.duration(age) if age and age >= timedelta(seconds=1) else ""


# A key that the database can sort by is one of `selection.SORT_KEYS`.
TASK_COLUMNS: list[Column[TaskRow]] = [
    Column("type", N_("Task"), lambda row: row.type.label, text=_title, width=220),
    Column("id", N_("Job-ID"), attrgetter("id"), width=70, numeric=True, hidden=True),
    Column("entity", N_("Information object"), attrgetter("entity_title"), hidden=True),
    Column("entity_id", N_("ID entity"), attrgetter("entity_id"), numeric=True, hidden=True),
    Column("argument", N_("Argument"), attrgetter("argument"), hidden=True, sortable=False),
    Column("object", N_("Object"), object_of, width=110, sortable=False),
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
    Column(
        "duration", N_("Duration"), attrgetter("duration"), text=_duration, width=80, numeric=True
    ),
    Column("result", N_("Result"), result_of, width=180, stretches=True, sortable=False),
]


def beneath(row: TaskRow) -> list[TaskRow | Note]:
    """What a line opens to: a fold to its tasks, and a failure to its cause, advice and trace."""
    if isinstance(row, Fold):
        more = counted(
            "{n} more task is listed under the status “Waiting”.",
            "{n} more tasks are listed under the status “Waiting”.",
            row.count - len(row.members),
        )
        return [*row.members, *([Note(more)] if row.count > len(row.members) else [])]
    if (diagnosis := row.diagnosis) is None:
        return []
    trace = row.short_trace or ""
    if java_exceptions(trace):  # it begins with what matters most, where ours ends with it
        trace = "\n".join(readable(trace).splitlines()[:NOTE_LINES])
    return [Note(" ".join(filter(None, diagnosis)), trace)]
