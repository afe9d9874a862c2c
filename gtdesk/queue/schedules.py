"""The schedules of a store: each type's declaration, with the administrator's changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, func, select

from gtdesk import clock
from gtdesk.queue import cron, rows
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.codes import Cause, Priority, State
from gtdesk.queue.task import Schedule, TaskType
from gtdesk.settings import IS_IMPORTED_COPY
from gtdesk.store.keyed import upsert_row
from gtdesk.store.schema.schedules import schedule
from gtdesk.store.schema.tasks import task, task_cause

LONGEST_DELAY = timedelta(hours=2)


@dataclass(frozen=True)
class ScheduleEntry:
    type: TaskType
    declared: Schedule
    expression: str
    switched_on: bool
    off_in_copy: bool
    served_until: datetime | None  # None until an engine has seen it

    @property
    def is_on(self) -> bool:
        return self.switched_on and not self.off_in_copy

    def next_time(self, after: datetime) -> datetime:
        return cron.next_time(self.expression, after)

    def enqueue(self, db: Connection, cause: Cause, priority: Priority | None = None) -> int:
        return rows.enqueue(
            db,
            self.type,
            self.declared.entity,
            self.declared.entity_id,
            argument=self.declared.argument,
            cause=cause,
            priority=priority,
        )

    def waiting_ids(self, db: Connection) -> Sequence[int]:
        """Its own waiting rows, including repeats of a run that was cut off."""
        declared = self.declared
        entity = declared.entity.name if declared.entity else None
        return db.scalars(
            select(task.c.id)
            .join(task_cause)
            .where(
                task.c.state == State.WAITING,
                rows.same_scope(self.type.id, entity, declared.entity_id, declared.argument),
                task_cause.c.kind.not_in((Cause.PERSON, Cause.TASK, Cause.CHANGE)),
            )
        ).all()


def entries(db: Connection, catalogue: Catalogue) -> list[ScheduleEntry]:
    stored = {row.type_id: row for row in db.execute(select(schedule))}
    is_copy = IS_IMPORTED_COPY.read(db)
    found = []
    for type_ in catalogue:
        if (declared := type_.schedule) is None:
            continue
        row = stored.get(type_.id)
        found.append(
            ScheduleEntry(
                type_,
                declared,
                expression=(row.expression if row else None) or declared.expression,
                switched_on=row is None or row.switched_on,
                off_in_copy=is_copy and declared.off_in_copy,
                served_until=row.served_until if row else None,
            )
        )
    return found


def next_start(db: Connection, catalogue: Catalogue, type_id: int) -> datetime | None:
    """When a task of this type is due next, as a waiting row or by its schedule."""
    waiting = select(func.min(task.c.due_at)).filter_by(state=State.WAITING, type_id=type_id)
    scheduled = [
        entry.next_time(clock.now())
        for entry in entries(db, catalogue)
        if entry.type.id == type_id and entry.is_on and entry.declared.only_if(db)
    ]
    return min(filter(None, (db.scalar(waiting), *scheduled)), default=None)


def missed_runs(db: Connection, catalogue: Catalogue) -> dict[int, datetime]:
    """By type, the first time of a schedule that no engine has served for hours."""
    long_ago = clock.now() - LONGEST_DELAY
    due = {
        entry.type.id: entry.next_time(entry.served_until)
        for entry in entries(db, catalogue)
        if entry.is_on and entry.served_until and entry.declared.only_if(db)
    }
    return {type_id: time for type_id, time in due.items() if time < long_ago}


def is_first_time_today(db: Connection, type_id: int) -> bool:
    """Whether the schedule has not yet fired today. It is meant for `Schedule.only_if`."""
    served_until = db.scalar(select(schedule.c.served_until).filter_by(type_id=type_id))
    return served_until is not None and served_until.date() < clock.today()


def set_expression(db: Connection, type_id: int, expression: str | None) -> None:
    """None restores the declared one. Times before the change do not count as missed."""
    _store(db, type_id, expression=expression, served_until=clock.now())


def switch(db: Connection, type_id: int, *, on: bool) -> None:
    _store(db, type_id, switched_on=on, served_until=clock.now())


def mark_served(db: Connection, type_id: int, until: datetime) -> None:
    _store(db, type_id, served_until=until)


def _store(db: Connection, type_id: int, **values: object) -> None:
    upsert_row(db, schedule, {"type_id": type_id}, **values)
