"""Reads tasks for display: GT's row joined with what the desk recorded about it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, select

from gtdesk import clock
from gtdesk.i18n import _
from gtdesk.queue import failures, model_use, selection
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.codes import FAILURES, UNFINISHED, Cause, Priority, Queue, State
from gtdesk.queue.diagnosis import Diagnosis, diagnose
from gtdesk.queue.entities import Entity, entity_named
from gtdesk.queue.failures import Attention
from gtdesk.queue.model_use import ModelUse
from gtdesk.queue.selection import TaskFilter as TaskFilter
from gtdesk.queue.task import TaskType
from gtdesk.store.bulk import batches
from gtdesk.store.schema.tasks import task, task_cause, task_log, task_run, task_trace

# An estimate from less than this would only mislead.
LEAST_PROGRESS, LEAST_TIME = 0.02, timedelta(seconds=1)
LONGEST_CHAIN = 20
MOST_FOLLOW_UPS = 200
IDS_PER_QUERY = 10_000

_TASKS = select(
    *task.c,
    task_run.c.progress,
    task_run.c.activity,
    task_run.c.summary,
    task_run.c.is_partial,
    task_cause.c.kind,
    task_cause.c.note,
    task_cause.c.parent_id,
).select_from(task.outerjoin(task_run, task_run.c.task_id == task.c.id).outerjoin(task_cause))


@dataclass(frozen=True)
class TaskRow:
    id: int
    type: TaskType
    entity: str | None
    entity_id: int | None
    object_name: str | None  # None if the task has no object, or that no longer exists
    argument: str | None
    priority: Priority
    state: State
    created_at: datetime
    due_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    progress: float | None
    activity: str | None
    summary: str | None
    failure_code: str | None  # GT's
    short_trace: str | None
    cause: Cause | None
    cause_note: str | None
    parent_id: int | None
    attention: Attention | None  # None unless it has failed
    model_use: ModelUse | None = None  # None unless it has asked a language model
    waits_for: str | None = None  # a sentence; see `waiting`
    is_partial: bool = False  # executed, but some of its work is not done
    usual: timedelta | None = None  # known only while it runs

    @property
    def diagnosis(self) -> Diagnosis | None:
        if not self.has_failed:
            return None
        return diagnose(self.failure_code, self.summary, self.short_trace)

    @property
    def result(self) -> str | None:
        """Its result line, or the cause of its failure in words."""
        return diagnosis.cause if (diagnosis := self.diagnosis) else self.summary

    @property
    def status(self) -> str:
        return status_label(self.state, self.is_partial)

    @property
    def age(self) -> timedelta | None:
        """For how long a waiting task has been due."""
        waited = clock.now() - max(self.due_at, self.created_at)
        return waited if self.state is State.WAITING and waited >= timedelta() else None

    @property
    def has_failed(self) -> bool:
        return self.state in FAILURES

    @property
    def is_open_failure(self) -> bool:
        return self.attention is Attention.OPEN

    @property
    def can_run_again(self) -> bool:
        return self.state not in UNFINISHED and self.type.is_runnable

    @property
    def can_be_interrupted(self) -> bool:
        return self.state is State.RUNNING and self.type.interruptible

    @property
    def duration(self) -> timedelta | None:
        end = clock.now() if self.state is State.RUNNING else self.ended_at
        return end - self.started_at if end and self.started_at else None

    @property
    def time_left(self) -> timedelta | None:
        """If it goes on at the pace that it has had so far."""
        done, elapsed = self.progress or 0, self.duration or timedelta()
        if (
            self.state is not State.RUNNING
            or not LEAST_PROGRESS <= done < 1
            or elapsed < LEAST_TIME
        ):
            return None
        return elapsed * (1 - done) / done

    @property
    def entity_title(self) -> str:
        entity = entity_named(self.entity)
        return _(entity.title) if entity else self.entity or ""

    @property
    def object_label(self) -> str:
        if self.object_name is not None or self.entity_id is None:
            return self.object_name or ""
        return f"{self.entity_title} {self.entity_id}".strip()


def page(
    db: Connection,
    catalogue: Catalogue,
    wanted: TaskFilter,
    *,
    offset: int = 0,
    limit: int | None = None,
) -> list[TaskRow]:
    chosen = selection.ids(db, catalogue, wanted).offset(offset or None).limit(limit).subquery()
    query = _TASKS.join(chosen, chosen.c.id == task.c.id).order_by(*selection.order(wanted))
    return _task_rows(db, catalogue, db.execute(query).all())


def by_ids(db: Connection, catalogue: Catalogue, task_ids: Collection[int]) -> list[TaskRow]:
    query = _TASKS.where(task.c.id.in_(task_ids)).order_by(task.c.id)
    return _task_rows(db, catalogue, db.execute(query).all())


def in_state(db: Connection, catalogue: Catalogue, state: State) -> list[TaskRow]:
    query = _TASKS.where(task.c.state == state).order_by(task.c.id)
    return _task_rows(db, catalogue, db.execute(query).all())


def ancestors(db: Connection, catalogue: Catalogue, row: TaskRow) -> list[TaskRow]:
    """The tasks that led to this one, the earliest first, as far as they still exist."""
    chain = [row]
    while chain[0].parent_id is not None and len(chain) <= LONGEST_CHAIN:
        if not (parent := by_ids(db, catalogue, [chain[0].parent_id])):
            break
        chain = parent + chain
    return chain[:-1]


def follow_ups(db: Connection, catalogue: Catalogue, task_id: int) -> list[TaskRow]:
    queued = select(task_cause.c.task_id).where(task_cause.c.parent_id == task_id)
    first = queued.order_by(task_cause.c.task_id).limit(MOST_FOLLOW_UPS)
    return by_ids(db, catalogue, db.scalars(first).all())


def trace_of(db: Connection, row: TaskRow) -> str | None:
    """The whole trace. GT's own column holds only 4,096 characters of it."""
    whole = db.scalar(select(task_trace.c.trace).where(task_trace.c.task_id == row.id))
    return whole or row.short_trace


def log_of(db: Connection, task_id: int, *, skip: int = 0) -> list[tuple[datetime, str]]:
    lines = select(task_log.c.logged_at, task_log.c.line).where(task_log.c.task_id == task_id)
    lines = lines.order_by(task_log.c.id).offset(skip)
    return [(logged_at, line) for logged_at, line in db.execute(lines)]


def _task_rows(db: Connection, catalogue: Catalogue, rows: Sequence[Any]) -> list[TaskRow]:
    names = object_names(db, rows)
    failed = [row.id for row in rows if row.state in FAILURES]
    attention: dict[int, Attention] = {}
    for batch in batches(failed, IDS_PER_QUERY):
        attention |= failures.attention_of(db, batch)
    asking = [row.id for row in rows if catalogue[row.type_id].queue is Queue.LANGUAGE_MODEL]
    uses = model_use.of_tasks(db, asking)
    return [
        TaskRow(
            id=row.id,
            type=catalogue[row.type_id],
            entity=row.entity,
            entity_id=row.entity_id,
            object_name=names.get((entity_named(row.entity), row.entity_id)),
            argument=row.argument,
            priority=Priority.nearest(row.priority),
            state=State(row.state),
            created_at=row.created_at,
            due_at=row.due_at,
            started_at=row.started_at,
            ended_at=row.ended_at,
            progress=row.progress,
            activity=row.activity,
            summary=row.summary or first_line(row.short_trace) or row.failure_code,
            failure_code=row.failure_code,
            short_trace=row.short_trace,
            cause=None if row.kind is None else Cause(row.kind),
            cause_note=row.note,
            parent_id=row.parent_id,
            attention=attention.get(row.id),
            model_use=uses.get(row.id),
            is_partial=bool(row.is_partial),
        )
        for row in rows
    ]


def status_label(state: State, is_partial: bool | None) -> str:
    return _("Executed in part") if is_partial else state.label


def first_line(text: str | None) -> str:
    return (text or "").strip().partition("\n")[0].strip()


def object_names(db: Connection, rows: Sequence[Any]) -> dict[tuple[Entity | None, int], str]:
    ids_by_entity: defaultdict[Entity, set[int]] = defaultdict(set)
    for row in rows:
        if (entity := entity_named(row.entity)) and row.entity_id is not None:
            ids_by_entity[entity].add(row.entity_id)
    return {
        (entity, id_): name
        for entity, ids in ids_by_entity.items()
        for id_, name in entity.names(db, ids).items()
    }
