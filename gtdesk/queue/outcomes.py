"""Records how runs go and end, and queues again those that were cut off."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, insert, select, update

from gtdesk import clock
from gtdesk.i18n import _
from gtdesk.queue import rows
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.claims import IS_CLAIMED, running
from gtdesk.queue.codes import Cause, Priority, State
from gtdesk.queue.task import Task, TaskType
from gtdesk.store.keyed import replace_row
from gtdesk.store.schema.tasks import task, task_cause, task_log, task_run, task_trace

SHORT_TRACE_LENGTH = 4096
# A task that is cut off more often in a row is probably the reason.
REPEATS_IN_A_ROW = {Cause.CRASH: 1, Cause.OUTAGE: 10}

_END_TASK = update(task).where(IS_CLAIMED)
_UPDATE_RUN = update(task_run).where(task_run.c.task_id == bindparam("claimed_id"))


@dataclass(frozen=True)
class RunOutcome:
    """How a run ended. `summary` is its result line, or the cause of its failure."""

    state: State
    summary: str
    trace: str | None = None
    repeat: Cause | None = None  # set if the run was cut off and is to be queued again
    began_at: datetime | None = None  # later than the claim if the worker had to start first
    is_partial: bool = False


def record_progress(db: Connection, task_id: int, fraction: float, activity: str) -> None:
    db.execute(_UPDATE_RUN, {"claimed_id": task_id, "progress": fraction, "activity": activity})


def record_log(db: Connection, task_id: int, lines: Sequence[tuple[datetime, str]]) -> None:
    db.execute(
        insert(task_log),
        [{"task_id": task_id, "logged_at": logged_at, "line": line} for logged_at, line in lines],
    )


def finish(db: Connection, type_: TaskType, claimed: Task, outcome: RunOutcome) -> bool:
    """Record the end of a run. False, with nothing changed, if it had lost its claim."""
    ended = {
        "claimed_id": claimed.id,
        "state": outcome.state.value,
        "started_at": outcome.began_at or claimed.started_at,
        "ended_at": clock.now(),
    }
    short_trace = outcome.trace and outcome.trace[-SHORT_TRACE_LENGTH:]
    of_task = ended | {"claimed_at": claimed.started_at, "short_trace": short_trace}
    if not db.execute(_END_TASK, of_task).rowcount:
        return False
    db.execute(_UPDATE_RUN, ended | {"summary": outcome.summary, "is_partial": outcome.is_partial})
    if outcome.trace:
        replace_row(db, task_trace, {"task_id": claimed.id}, trace=outcome.trace)
    if outcome.repeat is not None:
        _repeat(db, type_, claimed, outcome.repeat)
    if outcome.state is State.EXECUTED and claimed.covers:
        db.execute(delete(task).where(task.c.id.in_(claimed.covers), task.c.state == State.WAITING))
    return True


def clear_abandoned(db: Connection, catalogue: Catalogue) -> None:
    """At an engine's start: no earlier run can still write, so close their rows."""
    zombies = select(task.c.id).where(task.c.state == State.ZOMBIE)
    cleared = {"state": State.ZOMBIE_CLEARED}
    db.execute(update(task_run).where(task_run.c.task_id.in_(zombies)).values(cleared))
    db.execute(update(task).where(task.c.state == State.ZOMBIE).values(cleared))
    cut_off = RunOutcome(
        State.ZOMBIE_CLEARED, _("The engine ended while this task ran."), repeat=Cause.CRASH
    )
    for abandoned in running(db):
        # Another program may have left the time out, or have spelled it differently.
        abandoned = replace(abandoned, started_at=abandoned.started_at or clock.now())
        as_ours = {"started_at": abandoned.started_at}
        db.execute(update(task).where(task.c.id == abandoned.id), as_ours)
        finish(db, catalogue[abandoned.type_id], abandoned, cut_off)


def _repeat(db: Connection, type_: TaskType, cut_off: Task, cause: Cause) -> None:
    if cause in REPEATS_IN_A_ROW and _repeats_so_far(db, cut_off, cause) >= REPEATS_IN_A_ROW[cause]:
        return
    origin = _cause_of(db, cut_off.id)
    is_catching_up = origin is not None and origin.kind == Cause.CATCH_UP
    rows.enqueue(
        db,
        type_,
        cut_off.entity,
        cut_off.entity_id,
        argument=cut_off.argument,
        # The missed runs behind it need its work, so it must not fall back behind them.
        priority=Priority.LOW if is_catching_up else cut_off.priority,
        cause=cause,
        parent_id=cut_off.id,
    )


def _repeats_so_far(db: Connection, cut_off: Task, cause: Cause) -> int:
    count, origin = 0, _cause_of(db, cut_off.id)
    while origin is not None and origin.kind == cause:
        count, origin = count + 1, _cause_of(db, origin.parent_id)
    return count


def _cause_of(db: Connection, task_id: int) -> Row[*tuple[Any, ...]] | None:
    return db.execute(select(task_cause).where(task_cause.c.task_id == task_id)).first()
