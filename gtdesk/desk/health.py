"""The queue in a few figures, which stay cheap however long the history is."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, func, select

from gtdesk import clock
from gtdesk.desk.desk import Desk
from gtdesk.queue import Queue, State, TaskType, failures, schedules
from gtdesk.store.schema.tasks import task


@dataclass(frozen=True)
class Health:
    running: Counter[Queue]
    waiting: Counter[Queue]
    failed: Counter[Queue]  # neither resolved nor acknowledged
    failed_ids: frozenset[int]
    next_run: tuple[datetime, TaskType] | None  # None if no schedule is on


def health(desk: Desk) -> Health:
    with desk.read() as db:
        open_failures = failures.open_ids_by_type(db)
        return Health(
            running=_by_queue(desk, _count_by_type(db, State.RUNNING)),
            waiting=_by_queue(desk, _count_by_type(db, State.WAITING)),
            failed=_by_queue(desk, {type_id: len(ids) for type_id, ids in open_failures.items()}),
            failed_ids=frozenset().union(*open_failures.values()),
            next_run=_next_run(desk, db),
        )


def _count_by_type(db: Connection, state: State) -> dict[int, int]:
    counts = select(task.c.type_id, func.count()).where(task.c.state == state)
    return dict(db.execute(counts.group_by(task.c.type_id)).all())


def _by_queue(desk: Desk, by_type: dict[int, int]) -> Counter[Queue]:
    counts: Counter[Queue] = Counter()
    for type_id, count in by_type.items():
        counts[desk.catalogue[type_id].queue] += count
    return counts


def _next_run(desk: Desk, db: Connection) -> tuple[datetime, TaskType] | None:
    now = clock.now()
    entries = [entry for entry in schedules.entries(db, desk.catalogue) if entry.is_on]
    for entry in sorted(entries, key=lambda entry: entry.next_time(now)):
        if entry.declared.only_if(db):
            return entry.next_time(now), entry.type
    return None
