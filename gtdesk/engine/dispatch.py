"""One turn of the engine in the store: record what runs reported, then claim what may start."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache

from sqlalchemy import ColumnElement, Connection, literal_column, select, true

from gtdesk import clock
from gtdesk.engine.supervision import Report, cut_off_by_outage
from gtdesk.queue import Queue, State, Task, claims, outcomes, pauses
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.claims import Claimer, Line
from gtdesk.queue.settings import PARALLEL_MODEL_RUNS
from gtdesk.store import Store
from gtdesk.store.prepared import Prepared

ZombieAlert = Callable[[Connection, Task], None]


class LockLost(Exception):
    """The engine no longer holds the store's lock."""


@dataclass
class Turn:
    claimed: list[Task] = field(default_factory=list)
    to_interrupt: Sequence[int] = ()
    next_due_at: datetime | None = None
    awaits_maintenance: bool = False


class Dispatcher:
    """Blocking, and meant for one thread. A turn is one transaction, however much it holds."""

    def __init__(
        self, store: Store, catalogue: Catalogue, alert_zombie: ZombieAlert, *, offline: bool
    ) -> None:
        # Any thread may set these two, and a turn that is waiting for the store obeys them.
        self.offline = offline
        self.may_claim = True
        self._store = store
        self._catalogue = catalogue
        self._alert_zombie = alert_zombie
        self._owed: list[Report] = []
        self._work_behind(true())

    def owe(self, reports: Iterable[Report]) -> None:
        """Keep the ends of runs that could not be recorded, for the next chance to do so."""
        self._owed += reports

    def take_over(self, term: int) -> None:
        self._work_behind(self._store.fence(term))
        with self._store.write() as db:
            self._check_lock(db)
            self._record(db, self._owed)
            outcomes.clear_abandoned(db, self._catalogue)
        self._owed.clear()

    def turn(self, reports: Sequence[Report], *, thorough: bool = False) -> Turn:
        """`reports` has one for every run. Unless `thorough`, a start in the main queue ends it."""
        turn = Turn()
        running = [report.task for report in reports if report.outcome is None]
        try:
            with self._store.write() as db:
                self._record(db, [*self._owed, *reports])
                now = clock.now()
                self._fill(db, Queue.MAIN, running, turn, now)
                if thorough or not turn.claimed:
                    self._fill(db, Queue.LANGUAGE_MODEL, running, turn, now)
                    self._look_around(db, turn, now)
        except BaseException:
            # A commit can fail and yet have happened, and then these rows run without a worker.
            self.owe(Report(task, outcome=cut_off_by_outage()) for task in turn.claimed)
            raise
        self._owed.clear()
        return turn

    def _work_behind(self, fence: ColumnElement[bool]) -> None:
        self._lock_check = Prepared(select(literal_column("1")).where(fence))
        self._claimer = cache(
            lambda queue, offline: Claimer(Line(self._catalogue, queue, offline), fence)
        )

    def _check_lock(self, db: Connection) -> None:
        if not self._lock_check.run(db):
            raise LockLost

    def _record(self, db: Connection, reports: Iterable[Report]) -> None:
        for task, progress, log, outcome in reports:
            if (progress or log) and claims.holds_claim(db, task):
                if progress:
                    outcomes.record_progress(db, task.id, progress.fraction, progress.activity)
                if log:
                    outcomes.record_log(db, task.id, log)
            if outcome is not None:
                is_recorded = outcomes.finish(db, self._catalogue[task.type_id], task, outcome)
                if is_recorded and outcome.state is State.ZOMBIE:
                    self._alert_zombie(db, task)

    def _is_in(self, queue: Queue, task: Task) -> bool:
        return self._catalogue[task.type_id].queue is queue

    def _fill(
        self, db: Connection, queue: Queue, running: Sequence[Task], turn: Turn, now: datetime
    ) -> None:
        busy = sum(self._is_in(queue, task) for task in running)
        while self.may_claim and self._has_room(db, queue, busy):
            claimed = self._claimer(queue, self.offline).claim(db, now)
            if claimed is None:
                return
            turn.claimed.append(claimed)
            busy += 1

    def _has_room(self, db: Connection, queue: Queue, busy: int) -> bool:
        return not busy or (queue is not Queue.MAIN and busy < PARALLEL_MODEL_RUNS.read(db))

    def _look_around(self, db: Connection, turn: Turn, now: datetime) -> None:
        self._check_lock(db)  # without it nothing is claimed, which must not pass for idleness
        turn.to_interrupt = claims.stop_requests(db)
        turn.next_due_at = claims.next_due_at(db, after=now)
        turn.awaits_maintenance = pauses.MAINTENANCE in pauses.paused_queues(db).values()
