"""Follows the work of another engine, for one that was told to run until the store is idle."""

import time

from sqlalchemy import Connection, func, select

from gtdesk.queue import State, Task, claims, pauses
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.codes import UNFINISHED
from gtdesk.queue.outcomes import RunOutcome
from gtdesk.store import Store
from gtdesk.store.schema.tasks import task, task_run

# An engine that leaves a download waiting this long, with nothing else to do, is offline.
OFFLINE_AFTER_SECONDS = 3.0


class EngineObserver:
    """Polls the store for runs that another engine has ended. Its methods block."""

    def __init__(self, store: Store, catalogue: Catalogue) -> None:
        self.is_idle = False
        self._store = store
        self._catalogue = catalogue
        self._unfinished: list[int] = []
        self._newest_id: int | None = None
        self._busy_at = time.monotonic()

    def poll(self) -> list[tuple[Task, RunOutcome]]:
        """The runs that have ended since the last call."""
        with self._store.read() as db:
            ended = self._ended(db)
            unfinished = select(task.c.id).where(task.c.state.in_(UNFINISHED))
            self._unfinished = list(db.scalars(unfinished))
            self._newest_id = db.scalar(select(func.max(task.c.id))) or 0
            self.is_idle = self._has_nothing_to_do(db)
        return ended

    def _ended(self, db: Connection) -> list[tuple[Task, RunOutcome]]:
        if self._newest_id is None:
            return []
        found = db.execute(
            select(*claims.TASK_FIELDS, task.c.state, task_run.c.summary)
            .join(task_run, task_run.c.task_id == task.c.id)
            .where(task.c.id.in_(self._unfinished) | (task.c.id > self._newest_id))
            .where(task.c.state.not_in(UNFINISHED))
            .order_by(task.c.ended_at)
        )
        return [(claims.task_of(row), RunOutcome(State(row.state), row.summary)) for row in found]

    def _has_nothing_to_do(self, db: Connection) -> bool:
        if pauses.has_running_task(db) or pauses.MAINTENANCE in pauses.paused_queues(db).values():
            self._busy_at = time.monotonic()
            return False
        offline = time.monotonic() - self._busy_at > OFFLINE_AFTER_SECONDS
        return not claims.has_startable(db, self._catalogue, offline=offline)
