"""Says what a waiting task waits for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import Connection, Select, func, select

from gtdesk import clock, formats
from gtdesk.i18n import _, counted
from gtdesk.queue import claims, pauses
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.codes import Queue, State
from gtdesk.queue.listing import TaskRow
from gtdesk.queue.task import TaskType
from gtdesk.store.schema.tasks import task

LONGEST_LINE = 1000


class StallCause(Enum):
    PAUSED = auto()
    NO_ENGINE = auto()
    SERVER_IDLE = auto()
    UNKNOWN_TYPE = auto()  # on GT V0.36, such a task blocks its queue


class Stall(NamedTuple):
    """The first of a queue's due tasks, while nothing runs there."""

    task_id: int
    cause: StallCause


def stalls(db: Connection, catalogue: Catalogue, *, has_engine: bool) -> list[Stall]:
    """In a store of ours."""
    paused, found = pauses.paused_queues(db), []
    for queue in Queue:
        is_paused = paused.get(queue) == pauses.PAUSED
        if is_paused or not has_engine:
            due = _due(catalogue, queue).order_by(task.c.priority, task.c.created_at)
            if (first := db.scalar(due.limit(1))) is not None:
                found.append(Stall(first, StallCause.PAUSED if is_paused else StallCause.NO_ENGINE))
    return found


def count_due(db: Connection, catalogue: Catalogue, queue: Queue) -> int:
    return db.scalars(_due(catalogue, queue).with_only_columns(func.count())).one()


def _due(catalogue: Catalogue, queue: Queue) -> Select[int]:
    is_due = (task.c.state == State.WAITING) & (task.c.due_at <= clock.now())
    return select(task.c.id).where(is_due, claims.in_queue(catalogue, queue))


@dataclass
class WaitReasons:
    """What keeps tasks from starting, as of one snapshot."""

    db: Connection
    catalogue: Catalogue
    offline: bool
    stalled: str | None = None  # what due tasks wait for, if nothing works the queue off

    def explained(self, rows: Sequence[TaskRow]) -> list[TaskRow]:
        return [
            replace(row, waits_for=self._before(row)) if row.state is State.WAITING else row
            for row in rows
        ]

    def _before(self, row: TaskRow) -> str:
        queue = row.type.queue
        if row.due_at > clock.now():
            return _("Waits until {time}").format(time=formats.moment(row.due_at))
        if self._paused.get(queue) == pauses.PAUSED:
            return _("Waits for its queue to be resumed")
        if queue in self._paused:
            return _("Waits for an import or restore to end")
        if self.stalled:
            return self.stalled
        if row.id in self._lacking_network:
            return _("Waits until GT Desk is online")
        places = self._places[queue]
        if ahead := places.get(row.id, len(places)):
            if row.id not in places:
                return _("Waits behind a long line of tasks")
            return counted("Waits behind {n} task", "Waits behind {n} tasks", ahead)
        if running := [type_ for type_ in self._running if type_.queue is queue]:
            return _("Waits for {task} to end").format(task=running[0].label)
        return _("Is about to start")

    @cached_property
    def _lacking_network(self) -> set[int]:
        if not self.offline:
            return set()
        waiting = select(task.c.id).where(task.c.state == State.WAITING)
        return set(self.db.scalars(waiting.where(claims.needs_network(self.catalogue))))

    @cached_property
    def _paused(self) -> dict[Queue, str]:
        return pauses.paused_queues(self.db)

    @cached_property
    def _running(self) -> list[TaskType]:
        running = select(task.c.type_id).where(task.c.state == State.RUNNING)
        return [self.catalogue[type_id] for type_id in self.db.scalars(running)]

    @cached_property
    def _places(self) -> dict[Queue, dict[int, int]]:
        due = (
            select(task.c.id, task.c.type_id)
            .where(task.c.state == State.WAITING, task.c.due_at <= clock.now())
            .order_by(task.c.priority, task.c.created_at, task.c.id)
            .limit(LONGEST_LINE)
        )
        places: dict[Queue, dict[int, int]] = {queue: {} for queue in Queue}
        for task_id, type_id in self.db.execute(due):
            if task_id not in self._lacking_network:
                line = places[self.catalogue[type_id].queue]
                line[task_id] = len(line)
        return places
