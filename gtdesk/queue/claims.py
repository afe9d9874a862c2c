"""Finds the next task of a queue and claims it, by setting its row to Running."""

from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import Any

from sqlalchemy import (
    BindParameter,
    ColumnElement,
    Connection,
    Integer,
    Row,
    Select,
    Update,
    bindparam,
    delete,
    exists,
    false,
    func,
    insert,
    literal_column,
    or_,
    select,
    update,
)

from gtdesk import clock
from gtdesk.queue import pauses, rows
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.codes import Queue, State
from gtdesk.queue.task import Duplicates, Task
from gtdesk.store.schema.base import UtcDateTime
from gtdesk.store.schema.tasks import task, task_run

# Spelled into the SQL, so that PostgreSQL's cached plans know how few rows are meant.
_WAITING = literal_column(f"{State.WAITING:d}", Integer)
_RUNNING = literal_column(f"{State.RUNNING:d}", Integer)
NOW: BindParameter[Any] = bindparam("now", type_=UtcDateTime)

_TASK_KEYS = (
    "id",
    "type_id",
    "entity",
    "entity_id",
    "argument",
    "priority",
    "due_at",
    "started_at",
)
TASK_FIELDS = task.c[_TASK_KEYS]
# A claim is a running row together with its start time, since a row can be started again.
IS_CLAIMED = (
    (task.c.id == bindparam("claimed_id"))
    # As a difference, so that PostgreSQL uses the primary key and not the index of states.
    & (task.c.state - _RUNNING == literal_column("0"))
    & (task.c.started_at == bindparam("claimed_at"))
)
_DELETE_RUN = delete(task_run).where(task_run.c.task_id == bindparam("id"))
_NEXT_DUE_AT = select(func.min(task.c.due_at)).where(task.c.state == _WAITING, task.c.due_at > NOW)


def claim_next(
    db: Connection, catalogue: Catalogue, queue: Queue, now: datetime, *, offline: bool
) -> Task | None:
    """Set the most urgent task that may start to Running, and add the row of its run."""
    row = db.execute(_start_next(catalogue, queue, offline), {"now": now}).first()
    if row is None:
        return None
    claimed = replace(task_of(row), is_offline=offline)
    db.execute(_DELETE_RUN, {"id": claimed.id})  # someone may have set a finished row back
    run = {key: getattr(row, key) for key in ("type_id", "entity", "entity_id", "started_at")}
    db.execute(insert(task_run), run | {"task_id": claimed.id, "state": State.RUNNING.value})
    if catalogue[claimed.type_id].duplicates is Duplicates.COVERED_BY_RUN:
        return replace(claimed, covers=_covered_by(db, claimed))
    return claimed


def task_of(row: Row[*tuple[Any, ...]]) -> Task:
    """The task in a row that has the `TASK_FIELDS`."""
    return Task(**{key: getattr(row, key) for key in _TASK_KEYS})


def in_queue(catalogue: Catalogue, queue: Queue) -> ColumnElement[bool]:
    elsewhere = catalogue.ids_outside_main_queue()
    if queue is Queue.MAIN:
        return task.c.type_id.not_in(elsewhere)
    return task.c.type_id.in_([id_ for id_, its_queue in elsewhere.items() if its_queue is queue])


def needs_network(catalogue: Catalogue) -> ColumnElement[bool]:
    downloads = (type_ for type_ in catalogue if type_.needs_network)
    return or_(
        false(), *((task.c.type_id == type_.id) & ~type_.runs_offline_if() for type_ in downloads)
    )


def has_startable(db: Connection, catalogue: Catalogue, *, offline: bool) -> bool:
    now = {"now": clock.now()}
    return any(db.scalar(_next_id(catalogue, queue, offline), now) is not None for queue in Queue)


def holds_claim(db: Connection, claimed: Task, *conditions: ColumnElement[bool]) -> bool:
    claim = {"claimed_id": claimed.id, "claimed_at": claimed.started_at}
    return db.scalar(select(task.c.id).where(IS_CLAIMED, *conditions), claim) is not None


def running(db: Connection, *conditions: ColumnElement[bool]) -> list[Task]:
    query = select(*TASK_FIELDS).where(task.c.state == _RUNNING, *conditions).order_by(task.c.id)
    return [task_of(row) for row in db.execute(query)]


def next_due_at(db: Connection, after: datetime) -> datetime | None:
    return db.scalar(_NEXT_DUE_AT, {"now": after})


def stop_requests(db: Connection) -> list[int]:
    """The ids of the running tasks that an administrator has asked to interrupt."""
    runs = select(task.c.id).join(task_run, task_run.c.task_id == task.c.id)
    return list(db.scalars(runs.where(task.c.state == _RUNNING, task_run.c.stop_requested)))


def _next_id(catalogue: Catalogue, queue: Queue, offline: bool) -> Select[int]:
    """Selects the id of the most urgent task that may start at the time `NOW`."""
    ids = select(task.c.id).where(
        task.c.state == _WAITING,
        task.c.due_at <= NOW,
        in_queue(catalogue, queue),
        ~pauses.is_paused(queue, NOW),
    )
    if offline:
        ids = ids.where(~needs_network(catalogue))
    if queue is not Queue.MAIN:
        ids = ids.where(~_object_is_busy())
    ids = ids.order_by(task.c.priority, task.c.created_at, task.c.id)
    return ids.limit(literal_column("1", Integer)).correlate(None)


@lru_cache  # building the statement takes longer than running it
def _start_next(catalogue: Catalogue, queue: Queue, offline: bool) -> Update:
    return (
        update(task)
        .where(task.c.id == _next_id(catalogue, queue, offline).scalar_subquery())
        .values(state=_RUNNING, started_at=NOW, ended_at=None)
        .returning(*TASK_FIELDS)
    )


def _object_is_busy() -> ColumnElement[bool]:
    other = task.alias("other")
    return exists().where(
        other.c.state == _RUNNING,
        other.c.type_id == task.c.type_id,
        func.lower(other.c.entity).is_not_distinct_from(func.lower(task.c.entity)),
        other.c.entity_id.is_not_distinct_from(task.c.entity_id),
    )


def _covered_by(db: Connection, run: Task) -> tuple[int, ...]:
    """The ids of the waiting tasks that a success of this run makes needless.

    They are noted at its start, because the clocks of other desks cannot tell what came first.
    """
    in_scope = (
        rows.same_scope(run.type_id, run.entity, run.entity_id, run.argument)
        if run.entity or run.entity_id is not None
        else (task.c.type_id == run.type_id) & (task.c.argument == run.argument)
    )
    is_due = (task.c.state == _WAITING) & (task.c.due_at <= run.started_at)
    return tuple(db.scalars(select(task.c.id).where(is_due, in_scope)))
