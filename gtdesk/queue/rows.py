"""Adds, deletes and interrupts tasks. Each function works inside its caller's transaction."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, delete, exists, func, insert, select, update

from gtdesk import clock
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.queue.codes import UNFINISHED, Cause, State
from gtdesk.queue.entities import Entity, entity_named
from gtdesk.queue.task import Duplicates, Task, TaskType, titles_of
from gtdesk.store.schema.tasks import task, task_cause, task_run

_CAUSE = ("kind", "note", "parent_id")


class NewTask(NamedTuple):
    """A task that a person asks for. Without a priority it has its type's."""

    type: TaskType
    entity: str | None = None
    entity_id: int | None = None
    argument: str | None = None
    priority: int | None = None
    due_at: datetime | None = None
    parent_id: int | None = None

    def enqueue(self, db: Connection) -> int:
        options = self._asdict()
        return enqueue(db, options.pop("type"), cause=Cause.PERSON, **options)


def described(db: Connection, new_tasks: Collection[NewTask]) -> str:
    """A single task with its object, as the monitor heads it, and several by their types."""
    titles = titles_of(each.type for each in new_tasks)
    match list(new_tasks):
        case [NewTask(entity=name, entity_id=int(id_))] if entity := entity_named(name):
            return " · ".join([titles, *entity.names(db, [id_]).values()])
    return titles


def enqueue(
    db: Connection,
    type_: TaskType,
    entity: Entity | str | None = None,
    entity_id: int | None = None,
    *,
    cause: Cause,
    note: str | None = None,
    parent_id: int | None = None,
    argument: str | None = None,
    due_at: datetime | None = None,
    priority: int | None = None,
) -> int:
    """Queue a task and return its row's id, or that of the duplicate that makes it needless.

    `note` says in a few words who or what caused it, such as "Split of Apple changed".
    """
    now = clock.now()
    due_at = due_at or now
    priority = priority or type_.priority
    entity_name = entity.name if isinstance(entity, Entity) else entity
    # A person who picks a time wants a run then, and a missed run must keep its place in the order.
    if not (cause is Cause.CATCH_UP or (cause is Cause.PERSON and due_at > now)):
        scope = same_scope(type_.id, entity_name, entity_id, argument)
        if (duplicate_id := _join_duplicate(db, type_, scope, cause, due_at, priority)) is not None:
            return duplicate_id
    row = {
        "type_id": type_.id,
        "entity": entity_name,
        "entity_id": entity_id,
        "argument": argument,
        "priority": int(priority),
        "state": State.WAITING.value,
        "created_at": now,
        "due_at": due_at,
    }
    task_id: int = db.scalars(insert(task).returning(task.c.id), row).one()
    origin = {"task_id": task_id, "kind": cause.value, "note": note, "parent_id": parent_id}
    db.execute(insert(task_cause), origin)
    return task_id


def same_scope(
    type_id: int, entity: str | None, entity_id: int | None, argument: str | None
) -> ColumnElement[bool]:
    return and_(
        task.c.type_id == type_id,
        func.lower(task.c.entity) == entity.lower() if entity else task.c.entity.is_(None),
        task.c.entity_id == entity_id,
        task.c.argument == argument,
    )


def latest_run(
    db: Connection, type_: TaskType, entity: Entity, entity_id: int
) -> tuple[State | None, str]:
    """The state of the object's running or else newest task, with its result or activity."""
    latest = db.execute(
        select(
            task.c.state, func.coalesce(task_run.c.summary, task_run.c.activity, "").label("text")
        )
        .outerjoin(task_run, task_run.c.task_id == task.c.id)
        .where(same_scope(type_.id, entity.name, entity_id, None))
        .order_by(task.c.state != State.RUNNING.value, task.c.id.desc())
    ).first()
    return (State(latest._mapping[task.c.state]), latest.text) if latest else (None, "")


def is_running_or_due(db: Connection, types: Collection[TaskType]) -> bool:
    pending = exists().where(
        task.c.state.in_(UNFINISHED),
        task.c.type_id.in_([type_.id for type_ in types]),
        task.c.due_at <= clock.now(),
    )
    return bool(db.scalar(select(pending)))


def delete_unless_running(db: Connection, task_ids: Collection[int]) -> int:
    deleted = delete(task).where(task.c.id.in_(task_ids), task.c.state != State.RUNNING)
    return db.execute(deleted).rowcount


def delete_predecessor(db: Connection, repeat: Task, summary: str) -> None:
    """Delete the task that queued `repeat`, if it was the same one and ended with `summary`.

    The repeat takes over its cause.
    """
    predecessor = db.execute(
        select(task.c.id, *task_cause.c[_CAUSE])
        .join_from(task, task_cause, task_cause.c.task_id == task.c.id)
        .join(task_run, task_run.c.task_id == task.c.id)
        .where(
            task.c.id.in_(
                select(task_cause.c.parent_id).filter_by(task_id=repeat.id).correlate(None)
            ),
            same_scope(repeat.type_id, repeat.entity, repeat.entity_id, repeat.argument),
            task.c.state == State.EXECUTED,
            task_run.c.summary == summary,
        )
    ).first()
    if predecessor is not None:
        cause = dict(zip(_CAUSE, predecessor[1:], strict=True))
        db.execute(update(task_cause).filter_by(task_id=repeat.id).values(cause))
        delete_unless_running(db, [predecessor.id])


def not_running_error(task_id: int) -> DeskError:
    return DeskError(_("Task {row} is not running.").format(row=task_id))


def delete_all_or_none(db: Connection, task_ids: Collection[int]) -> None:
    """Raises if one is running, after which the caller must not commit."""
    delete_unless_running(db, task_ids)
    if (running := db.scalar(select(task.c.id).where(task.c.id.in_(task_ids)))) is not None:
        raise is_running_error(running)


def is_running_error(task_id: int) -> DeskError:
    return DeskError(_("Task {row} is running and cannot be deleted.").format(row=task_id))


def request_stop(db: Connection, task_id: int) -> bool:
    """Ask the engine, wherever it runs, to interrupt this task. False if it is not running."""
    requested = (
        update(task_run)
        .where(task_run.c.task_id == task_id, task_run.c.state == State.RUNNING)
        .values(stop_requested=True)
    )
    return db.execute(requested).rowcount > 0


def rebase_future_tasks(db: Connection, beyond: datetime) -> None:
    """After the clock was set back, treat tasks created after `beyond` as created now."""
    now = clock.now()
    stranded = select(task.c.id, task.c.created_at, task.c.due_at).where(
        task.c.state == State.WAITING, task.c.created_at > beyond
    )
    for task_id, created_at, due_at in db.execute(stranded).all():
        times = {"created_at": now, "due_at": now + (due_at - created_at)}
        db.execute(update(task).where(task.c.id == task_id), times)


def _join_duplicate(
    db: Connection,
    type_: TaskType,
    scope: ColumnElement[bool],
    cause: Cause,
    due_at: datetime,
    priority: int,
) -> int | None:
    if type_.duplicates not in (Duplicates.ONE_WAITING, Duplicates.ONE_UNFINISHED):
        return None
    states = [State.WAITING]
    # Anything but a schedule follows a change, which a task that already runs may not have read.
    if type_.duplicates is Duplicates.ONE_UNFINISHED and cause is Cause.SCHEDULE:
        states.append(State.RUNNING)
    duplicate = db.execute(
        select(task.c.id, task.c.priority, task_cause.c.kind)
        .outerjoin(task_cause)
        .where(task.c.state.in_(states), scope, task.c.due_at <= due_at)
    ).first()
    if duplicate is None:
        return None
    if priority < duplicate.priority and duplicate.kind != Cause.CATCH_UP:
        db.execute(update(task).where(task.c.id == duplicate.id).values(priority=priority))
    return int(duplicate.id)
