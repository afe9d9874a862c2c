"""The engine's main loop: claim the tasks that may start, run them, and record their outcomes."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from sqlalchemy import Connection, select, true

from gtdesk import clock
from gtdesk.engine.background import next_tick
from gtdesk.engine.scheduler import Scheduler
from gtdesk.engine.supervisor import (
    RunReport,
    StopReason,
    Supervisor,
    WorkerPool,
    cut_off_by_outage,
)
from gtdesk.engine.threads import CallThread
from gtdesk.queue import Queue, State, Task, claims, outcomes, pauses
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.outcomes import RunOutcome
from gtdesk.queue.settings import PARALLEL_MODEL_RUNS
from gtdesk.store import Store
from gtdesk.store.base import EngineLock

QUIT_GRACE_SECONDS = 2.0
TICK_SECONDS = 0.1
WATCH_SECONDS = 1.0
# PostgreSQL does not announce a row that another program has updated.
LONGEST_WAIT_SECONDS = 15.0

ZombieAlert = Callable[[Connection, Task], None]


class LockLost(Exception):
    """The engine no longer holds the store's lock."""


@dataclass
class Turn:
    """What one turn of the loop has found in the store."""

    claimed: list[Task] = field(default_factory=list)
    to_interrupt: Sequence[int] = ()
    next_due_at: datetime | None = None
    awaits_maintenance: bool = False


class Dispatcher:
    """The loop's work in the store. Its methods block, and are called on one thread."""

    def __init__(
        self, store: Store, catalogue: Catalogue, alert_zombie: ZombieAlert, *, offline: bool
    ) -> None:
        # Any thread may set these two, and a turn that is waiting for the store obeys them.
        self.offline = offline
        self.may_claim = True
        self.catalogue = catalogue
        self._store = store
        self._alert_zombie = alert_zombie
        self._unrecorded: list[RunReport] = []
        self._holds_lock = select(true())

    def take_over(self, term: int) -> None:
        """Begin a term of the engine lock: close the rows that earlier terms have left running."""
        self._holds_lock = select(self._store.fence(term))
        with self._store.write() as db:
            self._check_lock(db)
            self._record(db, self._unrecorded)
            outcomes.clear_abandoned(db, self.catalogue)
        self._unrecorded.clear()

    def turn(self, reports: Sequence[RunReport], *, has_workers: bool = True) -> Turn:
        """In one transaction, record the report of every run and claim what may start."""
        turn = Turn()
        running = [report.task for report in reports if report.outcome is None]
        try:
            with self._store.write() as db:
                self._check_lock(db)
                self._record(db, [*self._unrecorded, *reports])
                now = clock.now()
                if has_workers:
                    for queue in Queue:
                        turn.claimed += self._claim(db, queue, running, now)
                if running:
                    turn.to_interrupt = claims.stop_requests(db)
                turn.next_due_at = claims.next_due_at(db, after=now)
                turn.awaits_maintenance = pauses.MAINTENANCE in pauses.paused_queues(db).values()
        except BaseException:
            # A commit can fail and yet have happened, and then these rows run without a worker.
            self.record_later(RunReport(task, outcome=cut_off_by_outage()) for task in turn.claimed)
            raise
        self._unrecorded.clear()
        return turn

    def record_later(self, reports: Iterable[RunReport]) -> None:
        """Keep reports that could not be recorded, for the next transaction."""
        self._unrecorded += reports

    def _check_lock(self, db: Connection) -> None:
        if not db.scalar(self._holds_lock):
            raise LockLost

    def _claim(
        self, db: Connection, queue: Queue, running: Sequence[Task], now: datetime
    ) -> list[Task]:
        """Claim tasks until the queue is full: the main one holds one, the other several."""
        claimed: list[Task] = []
        busy = sum(self.catalogue[task.type_id].queue is queue for task in running)
        while self.may_claim and self._has_room(db, queue, busy + len(claimed)):
            task = claims.claim_next(db, self.catalogue, queue, now, offline=self.offline)
            if task is None:
                break
            claimed.append(task)
        return claimed

    def _has_room(self, db: Connection, queue: Queue, busy: int) -> bool:
        return not busy or (queue is not Queue.MAIN and busy < PARALLEL_MODEL_RUNS.read(db))

    def _record(self, db: Connection, reports: Iterable[RunReport]) -> None:
        for task, progress, log, outcome in reports:
            if (progress or log) and claims.holds_claim(db, task):
                if progress:
                    outcomes.record_progress(db, task.id, progress.fraction, progress.activity)
                if log:
                    outcomes.record_log(db, task.id, log)
            if outcome is not None:
                is_recorded = outcomes.finish(db, self.catalogue[task.type_id], task, outcome)
                if is_recorded and outcome.state is State.ZOMBIE:
                    self._alert_zombie(db, task)


class DispatchLoop:
    """Runs tasks during one term of the engine lock. Call it from the event loop only.

    The engine calls `take_turn` and `wait` in turns, and runs the two `watch_…` methods beside.
    """

    def __init__(
        self,
        dispatcher: Dispatcher,
        scheduler: Scheduler | None,
        lock: EngineLock,
        pool: WorkerPool,
        thread: CallThread,
        *,
        grace_seconds: float,
        on_outcome: Callable[[Task, RunOutcome], None],
    ) -> None:
        self.runs: list[Supervisor] = []
        self._dispatcher = dispatcher
        self._scheduler = scheduler
        self._lock = lock
        self._pool = pool
        self._thread = thread
        self._grace_seconds = grace_seconds
        self._on_outcome = on_outcome
        self._wake = asyncio.Event()
        self._busy = asyncio.Event()
        self._turn = Turn()
        self._is_quitting = self._has_unseen_changes = False
        self._schedules_may_differ = self._scheduler_is_due = True

    @property
    def is_idle(self) -> bool:
        return not self.runs and not self._turn.awaits_maintenance

    async def take_turn(self) -> None:
        """Queue what is scheduled, record and claim, and then start and stop runs accordingly."""
        self._wake.clear()
        self._has_unseen_changes = False
        if not self._lock.is_held:
            raise LockLost
        if self._scheduler is not None and self._scheduler_is_due:
            await self._thread.call(self._scheduler.serve)
            self._scheduler_is_due = False
        # Until a worker can be started again, tasks keep waiting instead of failing one by one.
        if self._pool.is_exhausted:
            self._pool.warm_up()
        reports = [run.report() for run in self.runs]
        self._turn = await self._thread.call(
            partial(self._dispatcher.turn, reports, has_workers=not self._pool.is_exhausted)
        )
        for run, report in list(zip(self.runs, reports, strict=True)):
            run.forget(report)
            if report.outcome is not None:
                self.runs.remove(run)
        for task in self._turn.claimed:
            type_ = self._dispatcher.catalogue[task.type_id]
            self.runs.append(Supervisor(task, type_, self._pool, on_end=self.wake))
            self._busy.set()
        self._stop_runs()
        self._announce(reports)

    async def wait(self) -> None:
        """Return when there is a reason for another turn."""
        polls = self._turn.awaits_maintenance or self._pool.is_exhausted
        seconds = WATCH_SECONDS if polls else LONGEST_WAIT_SECONDS
        if self._turn.next_due_at is not None:
            seconds = min(seconds, (self._turn.next_due_at - clock.now()).total_seconds())
        alarm = asyncio.get_running_loop().call_later(max(seconds, 0), self.wake)
        try:
            await self._wake.wait()
        finally:
            alarm.cancel()

    def wake(self) -> None:
        self._wake.set()

    def notice_change(self) -> None:
        """Take a turn after a commit. While a main task runs, which makes most, wait for a tick."""
        self._has_unseen_changes = self._schedules_may_differ = True
        if not any(run.type.queue is Queue.MAIN for run in self.runs):
            self.wake()

    def quit(self) -> None:
        """Stop all runs, also those that a turn in progress is about to start."""
        self._is_quitting = True
        self._stop_runs()

    async def watch_runs(self) -> None:
        """Count down the runs' timeouts, and have their output recorded once per tick."""
        while True:
            if not self.runs:
                self._busy.clear()
                await self._busy.wait()
            before = time.monotonic()
            await asyncio.sleep(TICK_SECONDS)
            # A much longer tick means that the machine slept, which no task is charged for.
            awake = min(time.monotonic() - before, WATCH_SECONDS)
            for run in self.runs:
                run.count_down(awake, self._grace_seconds)
            if self._has_unseen_changes or any(run.has_output for run in self.runs):
                self.wake()

    async def watch_clock_and_lock(self) -> None:
        """Poll the lock and the clock: a timer is wrong after a sleep or a change of the time."""
        while True:
            await next_tick(WATCH_SECONDS)
            self._pool.end_idle_workers()
            if not self._lock.is_held:
                self._pool.close()  # at once, even if a turn is stuck on the dead connection
                self.wake()
            if self._scheduler and (self._schedules_may_differ or self._scheduler.is_due):
                self._schedules_may_differ, self._scheduler_is_due = False, True
                self.wake()
            if self._turn.next_due_at is not None and self._turn.next_due_at <= clock.now():
                self.wake()

    def close(self) -> None:
        """Kill what still runs. Its rows are put right by whichever engine next holds the lock."""
        self._pool.close()
        reports = [run.last_report() for run in self.runs]
        self.runs.clear()
        self._thread.call(partial(self._dispatcher.record_later, reports))
        self._announce(reports)

    def _stop_runs(self) -> None:
        for run in self.runs:
            if run.task.id in self._turn.to_interrupt:
                run.stop(StopReason.INTERRUPT, self._grace_seconds)
            if self._is_quitting:
                run.stop(StopReason.QUIT, QUIT_GRACE_SECONDS)
            if self._dispatcher.offline and run.type.needs_network and not run.task.is_offline:
                run.stop(StopReason.OFFLINE, QUIT_GRACE_SECONDS)

    def _announce(self, reports: Iterable[RunReport]) -> None:
        for report in reports:
            if report.outcome is not None:
                self._on_outcome(report.task, report.outcome)
