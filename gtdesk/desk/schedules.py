"""What an administrator does with schedules. A schedule is known by its task type's id."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.codes import Code
from gtdesk.desk import gateway
from gtdesk.desk.desk import Desk
from gtdesk.desk.gateway import Seen
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.queue import (
    Cause,
    Priority,
    State,
    TaskType,
    cron,
    cron_words,
    failures,
    history,
    schedules,
)
from gtdesk.queue.codes import FAILURES
from gtdesk.queue.failures import Attention
from gtdesk.queue.schedules import ScheduleEntry
from gtdesk.settings.settings import IS_IMPORTED_COPY


class ScheduleState(Code):
    ON = 0, N_("On")
    SWITCHED_OFF = 1, N_("Off")
    OFF_IN_COPY = 2, N_("Off: this is a copy")
    NOTHING_TO_DO = 3, N_("Nothing to do yet")


@dataclass(frozen=True)
class LastRun:
    task_id: int  # its row may be gone, since summaries are kept longer
    state: State
    started_at: datetime
    summary: str | None
    is_open_failure: bool  # a failure that is neither resolved nor acknowledged
    is_partial: bool


@dataclass(frozen=True)
class ScheduleRow:
    type: TaskType
    expression: str
    default_expression: str
    switched_on: bool
    state: ScheduleState
    next_run_at: datetime | None  # None while it is off
    last_run: LastRun | None  # of its type, whatever caused it

    @property
    def in_utc_words(self) -> str:
        return cron_words.describe(self.expression)

    @property
    def in_local_words(self) -> str:
        return in_local_words(self.expression)


def overview(desk: Desk) -> list[ScheduleRow]:
    now = clock.now()
    with desk.store.read() as db:
        return [
            ScheduleRow(
                entry.type,
                entry.expression,
                entry.declared.expression,
                entry.switched_on,
                _state(db, entry),
                entry.next_time(now) if entry.is_on else None,
                _last_run(db, entry.type),
            )
            for entry in schedules.entries(db, desk.catalogue)
        ]


def preview(expression: str, count: int = 3) -> list[datetime]:
    """The cron expression's next times. Raises `DeskError` if it is invalid."""
    times = [clock.now()]
    while len(times) <= count:
        times.append(cron.next_time(expression, times[-1]))
    return times[1:]


def in_local_words(expression: str) -> str:
    """By the local clock at its next time, which matters around a daylight-saving change."""
    ahead = cron.next_time(expression, clock.now()).astimezone().utcoffset()
    return cron_words.describe(expression, ahead or timedelta())


def edit(desk: Desk, type_id: int, expression: str, *, seen: Seen[str] | None = None) -> None:
    expression = " ".join(expression.split())
    preview(expression)
    with gateway.change(desk, N_("Edit schedule"), desk.catalogue[type_id].label) as db:
        if seen:
            seen.check(_entry(desk, db, type_id).expression)
        entry = _entry(desk, db, type_id)
        if expression != entry.expression:
            is_default = expression == entry.declared.expression
            schedules.set_expression(db, type_id, None if is_default else expression)


def switch(desk: Desk, type_id: int, *, on: bool) -> None:
    label = N_("Switch schedule on") if on else N_("Switch schedule off")
    with gateway.change(desk, label, desk.catalogue[type_id].label) as db:
        if _entry(desk, db, type_id).switched_on != on:
            schedules.switch(db, type_id, on=on)


def run_now(desk: Desk, type_id: int) -> int:
    """Queue what the schedule would, even if it is off. Returns the row's id."""
    with gateway.change(desk, N_("Queue task"), desk.catalogue[type_id].label, is_final=True) as db:
        return _entry(desk, db, type_id).enqueue(db, Cause.PERSON, Priority.NORMAL)


def is_copy(desk: Desk) -> bool:
    with desk.read() as db:
        return IS_IMPORTED_COPY.read(db)


def count_off_in_copy(desk: Desk) -> int:
    with desk.store.read() as db:
        return sum(entry.off_in_copy for entry in schedules.entries(db, desk.catalogue))


def take_over(desk: Desk) -> None:
    """The store stops being a copy. Its schedules' times until now do not count as missed."""
    with gateway.change(desk, N_("Take over from the original"), is_final=True) as db:
        for entry in schedules.entries(db, desk.catalogue):
            if entry.off_in_copy:
                schedules.mark_served(db, entry.type.id, clock.now())
        IS_IMPORTED_COPY.write(db, False)


def _entry(desk: Desk, db: Connection, type_id: int) -> ScheduleEntry:
    for entry in schedules.entries(db, desk.catalogue):
        if entry.type.id == type_id:
            return entry
    raise DeskError(_("{type} has no schedule.").format(type=desk.catalogue[type_id].label))


def _state(db: Connection, entry: ScheduleEntry) -> ScheduleState:
    if not entry.switched_on:
        return ScheduleState.SWITCHED_OFF
    if entry.off_in_copy:
        return ScheduleState.OFF_IN_COPY
    return ScheduleState.ON if entry.declared.only_if(db) else ScheduleState.NOTHING_TO_DO


def _last_run(db: Connection, type_: TaskType) -> LastRun | None:
    for run in history.of_type(db, type_.id, 1):
        attention = failures.attention_of(db, [run.task_id]) if run.state in FAILURES else {}
        is_open_failure = attention.get(run.task_id) is Attention.OPEN
        return LastRun(
            run.task_id,
            run.state,
            run.started_at,
            run.summary,
            is_open_failure,
            bool(run.is_partial),
        )
    return None
