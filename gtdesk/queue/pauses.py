"""Pauses queues: by hand until resumed, or for the length of an import or restore."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, delete, exists, insert, select

from gtdesk import clock
from gtdesk.queue.codes import Queue, State
from gtdesk.store import Store, StoreUnavailable
from gtdesk.store.schema.tasks import queue_hold, task

PAUSED, MAINTENANCE = "paused", "maintenance"
LEASE = timedelta(seconds=30)
LEASE_RENEWAL_SECONDS = 0.1

# A pause by hand sorts last, so that it is the reason given for a queue that has both kinds.
_ALL_PAUSES = select(*queue_hold.c["queue", "reason", "until"]).order_by(
    queue_hold.c.reason == PAUSED
)


def pause(db: Connection, queue: Queue) -> None:
    _add(db, queue, PAUSED, until=None)


def resume(db: Connection, queue: Queue) -> None:
    _remove(db, queue, PAUSED)


def paused_queues(db: Connection) -> dict[Queue, str]:
    """The queues in which nothing may start, each with its reason."""
    now = clock.now()
    return {
        Queue[queue]: reason
        for queue, reason, until in db.execute(_ALL_PAUSES)
        if until is None or until > now
    }


def is_paused(queue: Queue, now: ColumnElement[datetime]) -> ColumnElement[bool]:
    until = queue_hold.c.until
    return exists().where(queue_hold.c.queue == queue.name, until.is_(None) | (until > now))


@contextmanager
def exclusive_write(store: Store, while_waiting: Callable[[], None]) -> Iterator[Connection]:
    """A write transaction during which no task runs, on whichever machine the engine is.

    Running tasks are left to finish. Meanwhile `while_waiting` is called, and may raise to give up.
    """
    release = delete(queue_hold).where(queue_hold.c.reason == MAINTENANCE)
    has_waited = False
    try:
        while True:
            with store.write() as db:
                if not (has_running_task(db) and store.has_engine()):
                    yield db
                    db.execute(release)
                    return
                for queue in Queue:
                    _add(db, queue, MAINTENANCE, until=clock.now() + LEASE)
            has_waited = True
            while_waiting()
            time.sleep(LEASE_RENEWAL_SECONDS)
    except BaseException:
        if has_waited:
            with suppress(StoreUnavailable), store.write() as db:  # else the lease runs out
                db.execute(release)
        raise


def has_running_task(db: Connection) -> bool:
    return bool(db.scalar(select(exists().where(task.c.state == State.RUNNING))))


def _add(db: Connection, queue: Queue, reason: str, until: datetime | None) -> None:
    _remove(db, queue, reason)
    db.execute(insert(queue_hold).values(queue=queue.name, reason=reason, until=until))


def _remove(db: Connection, queue: Queue, reason: str) -> None:
    db.execute(
        delete(queue_hold).where(queue_hold.c.queue == queue.name, queue_hold.c.reason == reason)
    )
