"""The engine's side of the task table: finds the task whose turn it is, and claims it."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlalchemy import (
    BindParameter,
    ColumnElement,
    Connection,
    Insert,
    Integer,
    Select,
    Update,
    bindparam,
    delete,
    exists,
    false,
    func,
    insert,
    literal_column,
    null,
    or_,
    select,
    update,
)

from gtdesk import clock
from gtdesk.queue import pauses, rows
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.codes import Queue, State
from gtdesk.queue.task import Duplicates, Task
from gtdesk.store.prepared import Chained, Columns, Prepared
from gtdesk.store.schema.base import UtcDateTime
from gtdesk.store.schema.tasks import task, task_run

# Spelled into the SQL, so that PostgreSQL's cached plans know how few rows are meant.
_WAITING = literal_column(f"{State.WAITING:d}", Integer)
_RUNNING = literal_column(f"{State.RUNNING:d}", Integer)
_ONE = literal_column("1", Integer)
NOW: BindParameter[Any] = bindparam("now", type_=UtcDateTime)

TASK_FIELDS: tuple[ColumnElement[Any], ...] = (
    task.c.id,
    task.c.type_id,
    task.c.entity,
    task.c.entity_id,
    task.c.argument,
    task.c.priority,
    task.c.due_at,
    task.c.started_at,
)
# A claim is a running row together with its start time, since a row can be started again.
IS_CLAIMED = (
    (task.c.id == bindparam("claimed_id"))
    # A difference has no index, in which PostgreSQL would wade through the entries of past runs.
    & (task.c.state - _RUNNING == literal_column("0"))
    & (task.c.started_at == bindparam("claimed_at"))
)
HAS_RUN_BEFORE = exists().where(task_run.c.task_id == task.c.id).correlate(task)

_STOP_REQUESTS = Prepared(
    select(task.c.id)
    .join(task_run, task_run.c.task_id == task.c.id)
    .where(task.c.state == _RUNNING, task_run.c.stop_requested)
)
_NEXT_DUE_AT = Prepared(
    select(func.min(task.c.due_at)).where(task.c.state == _WAITING, task.c.due_at > NOW)
)


@dataclass(frozen=True)
class Line:
    """The tasks that may start in one queue."""

    catalogue: Catalogue
    queue: Queue
    offline: bool

    def head(self) -> Select[int]:
        """Selects the id of the most urgent one at the time `now`."""
        head = select(task.c.id).where(
            task.c.state == _WAITING,
            task.c.due_at <= NOW,
            in_queue(self.catalogue, self.queue),
            ~pauses.is_paused(self.queue, NOW),
        )
        if self.offline:
            head = head.where(~needs_network(self.catalogue))
        if self.queue is not Queue.MAIN:
            head = head.where(~_object_is_busy())
        return (
            head.order_by(task.c.priority, task.c.created_at, task.c.id).limit(_ONE).correlate(None)
        )

    def start_head(self) -> Update:
        return (
            update(task)
            .where(task.c.id == self.head().scalar_subquery())
            .values(state=_RUNNING, started_at=NOW, ended_at=null())
            .returning(*TASK_FIELDS)
        )


class Claimer:
    """Starts the tasks of one line for as long as `fence` is true."""

    def __init__(self, line: Line, fence: ColumnElement[bool]) -> None:
        self._catalogue = line.catalogue
        self._is_offline = line.offline
        self._claim = Chained(
            line.start_head().where(fence).returning(HAS_RUN_BEFORE.label("has_run_before")),
            then=lambda row: [new_run(row, ~row["has_run_before"])],
        )

    def claim(self, db: Connection, now: datetime) -> Task | None:
        for *fields, has_run_before in self._claim.run(db, now=now):
            claimed = replace(Task(*fields), is_offline=self._is_offline)
            if has_run_before:  # someone has set a finished row back to waiting
                db.execute(delete(task_run).where(task_run.c.task_id == claimed.id))
                db.execute(new_run(dict(task.c.items()), task.c.id == claimed.id))
            if self._catalogue[claimed.type_id].duplicates is Duplicates.COVERED_BY_RUN:
                return replace(claimed, covers=_covered_by(db, claimed))
            return claimed
        return None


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


def has_startable(db: Connection, line: Line) -> bool:
    return db.scalar(line.head(), {"now": clock.now()}) is not None


def holds_claim(db: Connection, claimed: Task, *conditions: ColumnElement[bool]) -> bool:
    claim = {"claimed_id": claimed.id, "claimed_at": claimed.started_at}
    return db.scalar(select(task.c.id).where(IS_CLAIMED, *conditions), claim) is not None


def running(db: Connection, *conditions: ColumnElement[bool]) -> list[Task]:
    query = select(*TASK_FIELDS).where(task.c.state == _RUNNING, *conditions).order_by(task.c.id)
    return [Task(*row) for row in db.execute(query)]


def next_due_at(db: Connection, after: datetime) -> datetime | None:
    due_at: datetime | None = _NEXT_DUE_AT.run(db, now=after)[0][0]
    return due_at


def stop_requests(db: Connection) -> list[int]:
    return [task_id for (task_id,) in _STOP_REQUESTS.run(db)]


def new_run(row: Columns, *conditions: ColumnElement[bool]) -> Insert:
    copied = {key: row[key] for key in ("type_id", "entity", "entity_id", "started_at")}
    run = copied | {"task_id": row["id"], "state": _RUNNING, "stop_requested": false()}
    return insert(task_run).from_select(list(run), select(*run.values()).where(*conditions))


def _object_is_busy() -> ColumnElement[bool]:
    other = task.alias("other")
    return exists().where(
        other.c.state == _RUNNING,
        other.c.type_id == task.c.type_id,
        func.lower(other.c.entity).is_not_distinct_from(func.lower(task.c.entity)),
        other.c.entity_id.is_not_distinct_from(task.c.entity_id),
    )


def _covered_by(db: Connection, run: Task) -> tuple[int, ...]:
    """Noted at the start, because the clocks of other desks cannot tell what came first."""
    in_scope = (
        rows.same_scope(run.type_id, run.entity, run.entity_id, run.argument)
        if run.entity or run.entity_id is not None
        else (task.c.type_id == run.type_id) & (task.c.argument == run.argument)
    )
    is_due = (task.c.state == _WAITING) & (task.c.due_at <= run.started_at)
    return tuple(db.scalars(select(task.c.id).where(is_due, in_scope)))
