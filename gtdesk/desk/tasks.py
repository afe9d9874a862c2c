"""What an administrator does with tasks."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.abilities import Ability
from gtdesk.desk import field_owners, gateway
from gtdesk.desk.desk import Desk
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.market.connectors import all_connectors
from gtdesk.market.connectors.gt_names import GT_CONNECTORS, connector_number
from gtdesk.queue import (
    Entity,
    Priority,
    State,
    TaskId,
    TaskType,
    failures,
    listing,
    rows,
    selection,
)
from gtdesk.queue.durations import usual_duration
from gtdesk.queue.entities import entity_named
from gtdesk.queue.listing import TaskFilter, TaskRow
from gtdesk.queue.rows import NewTask
from gtdesk.queue.waiting import WaitReasons
from gtdesk.tasks.connectors import CONNECTOR

FURTHEST_START = timedelta(days=32)


@dataclass(frozen=True)
class TaskDetails:
    row: TaskRow
    trace: str | None
    log: list[tuple[datetime, str]]


@dataclass(frozen=True)
class TaskStory:
    row: TaskRow
    ancestors: list[TaskRow]  # the earliest first
    follow_ups: list[TaskRow]
    new_log: list[tuple[datetime, str]]


def page(
    desk: Desk, wanted: TaskFilter, *, offset: int = 0, limit: int | None = None
) -> list[TaskRow]:
    with desk.read() as db:
        return rows_of(desk, db, wanted, offset, limit)


def rows_of(
    desk: Desk, db: Connection, wanted: TaskFilter, offset: int = 0, limit: int | None = None
) -> list[TaskRow]:
    """Like `page`, within a snapshot that is open."""
    found = listing.page(db, desk.catalogue, wanted, offset=offset, limit=limit)
    return _explained(desk, db, found)


def position(desk: Desk, wanted: TaskFilter, task_id: int) -> int | None:
    """The offset at which `page` has this task; None if the filter leaves it out."""
    with desk.read() as db:
        return selection.position(db, desk.catalogue, wanted, task_id)


def find(desk: Desk, task_id: int) -> TaskRow:
    with desk.read() as db:
        for row in listing.by_ids(db, desk.catalogue, [task_id]):
            return row
    raise DeskError(
        _("Task {row} has been deleted, by hand or because of its age.").format(row=task_id)
    )


def by_ids(desk: Desk, db: Connection, task_ids: Collection[int]) -> list[TaskRow]:
    """Those that still exist, with what they wait for."""
    return _explained(desk, db, listing.by_ids(db, desk.catalogue, task_ids))


def details(desk: Desk, task_id: int) -> TaskDetails:
    with desk.read() as db:
        (row,) = _explained(desk, db, [_existing(desk, db, task_id)])
        return TaskDetails(row, listing.trace_of(db, row), listing.log_of(db, task_id))


def story(desk: Desk, task_id: int, *, known_lines: int = 0) -> TaskStory | None:
    """What can change about a task while it is watched. None once it is deleted."""
    with desk.read() as db:
        for row in _explained(desk, db, listing.by_ids(db, desk.catalogue, [task_id])):
            return TaskStory(
                row,
                listing.ancestors(db, desk.catalogue, row),
                listing.follow_ups(db, desk.catalogue, task_id),
                listing.log_of(db, task_id, skip=known_lines),
            )
    return None


def trace(desk: Desk, row: TaskRow) -> str:
    with desk.read() as db:
        return listing.trace_of(db, row) or ""


def find_all(desk: Desk, task_ids: Collection[int]) -> list[TaskRow]:
    """Those that still exist, each with what it waits for."""
    with desk.read() as db:
        return _explained(desk, db, listing.by_ids(db, desk.catalogue, task_ids))


def object_names(desk: Desk, entities: Collection[Entity]) -> dict[Entity, dict[int, str]]:
    with desk.installation.read_data() as db:
        return {entity: entity.names(db) for entity in entities}


def add(
    desk: Desk,
    type_id: int,
    entity_name: str | None = None,
    entity_id: int | None = None,
    *,
    due_at: datetime | None = None,
    priority: Priority | None = None,
) -> int:
    """Queue a task by hand, at normal priority unless given, as GT does. Returns its row's id."""
    type_ = _creatable(desk, type_id)
    entity = _accepted_entity(type_, entity_name, entity_id)
    if priority not in (None, Priority.NORMAL):
        desk.require(Ability.PRIORITIES)
    if due_at is not None and due_at > clock.now() + FURTHEST_START:
        raise DeskError(
            _("A task can start at most {days} days from now.").format(days=FURTHEST_START.days)
        )
    if entity is not None and entity_id is not None:
        with desk.installation.read_data() as db:
            exists = type_.takes_object(entity_id) and entity.names(db, [entity_id])
        if not exists:
            raise DeskError(
                _("{entity} {id} does not exist.").format(entity=_(entity.title), id=entity_id)
            )
    name = entity.name if entity else None
    new_task = NewTask(type_, name, entity_id, priority=priority or Priority.NORMAL, due_at=due_at)
    return queue(desk, [new_task])[0]


def connector_object(desk: Desk, type_id: int, connector: str) -> tuple[str, int]:
    """The entity and id by which a task names a connector, given by an id such as `ecb`."""
    type_, number = desk.catalogue[type_id], connector_number(connector)
    if CONNECTOR in type_.entities and not type_.takes_object(number):
        ids = (id_.rpartition(".")[2] for id_ in GT_CONNECTORS.keys() | all_connectors())
        offered = sorted(id_ for id_ in ids if type_.takes_object(connector_number(id_)))
        raise DeskError(
            _("There is no connector {name} here; choose one of {names}.").format(
                name=connector, names=", ".join(offered)
            )
        )
    return CONNECTOR.name, number


def reset_counters(desk: Desk, connector_ids: Collection[str]) -> list[int]:
    """Queue task 49 for these connectors, as instruments name them. Returns the rows' ids.

    GT cannot single out a connector that is not built into it. If one is among them, a single
    task resets all connectors.
    """
    type_ = _creatable(desk, TaskId.RESET_COUNTERS)
    numbers = sorted(set(map(connector_number, connector_ids)))
    if not all(map(type_.takes_object, numbers)):
        return queue(desk, [NewTask(type_)])
    return queue(desk, [NewTask(type_, CONNECTOR.name, number) for number in numbers])


def run_again(desk: Desk, task_ids: Collection[int]) -> list[int]:
    """Queue exactly these tasks again, due now; equal ones once. Returns the new rows' ids."""
    with desk.read() as db:
        originals = [_existing(desk, db, task_id) for task_id in sorted(task_ids)]
    by_scope = {(r.type.id, r.entity, r.entity_id, r.argument): r for r in originals}
    return queue(desk, [_repeat(original) for original in by_scope.values()])


def queue(desk: Desk, new_tasks: Sequence[NewTask]) -> list[int]:
    """All of them or none. Returns each row's id, or that of the twin that makes it needless."""
    for new_task in new_tasks:
        field_owners.check_new_task(desk, new_task)
    return desk.installation.tasks.add(desk, new_tasks)


def acknowledge(desk: Desk, task_ids: Collection[int]) -> None:
    """These failures are known, and so are equal ones until their task succeeds."""
    with gateway.change(desk, N_("Acknowledge failure"), in_notes=True) as db:
        failures.acknowledge(db, task_ids)


def unacknowledge(desk: Desk, task_ids: Collection[int]) -> None:
    with gateway.change(desk, N_("Take acknowledgement back"), in_notes=True) as db:
        failures.unacknowledge(db, task_ids)


def interrupt(desk: Desk, task_id: int) -> None:
    """Our engine always obeys, so this only asks it.

    GT may not, so there it waits for the outcome and may raise `NotInterrupted`. It raises
    `LoginNeeded` until `servers.log_in` has succeeded.
    """
    with desk.read() as db:
        row = _existing(desk, db, task_id)
    if not row.type.interruptible:
        raise DeskError(_("{type} cannot be interrupted.").format(type=row.type.label))
    if row.state is not State.RUNNING:
        raise rows.not_running_error(task_id)
    desk.installation.tasks.interrupt(desk, row)


def delete(desk: Desk, task_ids: Collection[int]) -> None:
    """Delete all of these tasks, or none if one of them is running."""
    with desk.read() as db:
        doomed = [_existing(desk, db, task_id) for task_id in task_ids]
    for row in doomed:
        if row.state is State.RUNNING:
            raise rows.is_running_error(row.id)
    desk.installation.tasks.delete(desk, doomed)


def _explained(desk: Desk, db: Connection, found: list[TaskRow]) -> list[TaskRow]:
    found = [_with_usual_time(db, row) if row.state is State.RUNNING else row for row in found]
    if all(row.state is not State.WAITING for row in found):
        return found
    runner = desk.installation.tasks
    stalled = None if runner.are_run() else runner.waiting_for_runner
    return WaitReasons(db, desk.catalogue, desk.offline, stalled).explained(found)


def _with_usual_time(db: Connection, row: TaskRow) -> TaskRow:
    return replace(row, usual=usual_duration(db, row.type.id, for_all=row.entity_id is None))


def _repeat(original: TaskRow) -> NewTask:
    if not original.type.is_runnable:
        raise DeskError(_("{type} is queued only by a GT server.").format(type=original.type.label))
    scope = original.entity, original.entity_id, original.argument
    return NewTask(original.type, *scope, original.priority, parent_id=original.id)


def _existing(desk: Desk, db: Connection, task_id: int) -> TaskRow:
    found = listing.by_ids(db, desk.catalogue, [task_id])
    if not found:
        raise DeskError(_("There is no task {row}.").format(row=task_id))
    return found[0]


def _creatable(desk: Desk, type_id: int) -> TaskType:
    creatable = desk.catalogue.creatable()
    if desk.catalogue[type_id] not in creatable:
        raise DeskError(
            _("Tasks of type {id} cannot be created; choose one of {ids}.").format(
                id=type_id, ids=", ".join(type_.label for type_ in creatable)
            )
        )
    return desk.catalogue[type_id]


def _accepted_entity(type_: TaskType, name: str | None, entity_id: int | None) -> Entity | None:
    if (name is None) != (entity_id is None):
        raise DeskError(_("An information object and its id must be given together."))
    entity = entity_named(name)
    if entity in type_.entities and (name is None or entity is not None):
        return entity
    accepted = ", ".join(entity.name for entity in type_.entities if entity is not None)
    if not accepted:
        raise DeskError(_("{type} takes no information object.").format(type=type_.label))
    raise DeskError(
        _("{type} takes one of these information objects: {names}.").format(
            type=type_.label, names=accepted
        )
    )
