"""The engine's work while it holds the lock: take turns, and watch the runs and the time."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from gtdesk import clock
from gtdesk.engine.dispatch import Dispatcher, LockLost, Turn
from gtdesk.engine.scheduler import Scheduler
from gtdesk.engine.supervision import StopReason, Supervisor
from gtdesk.engine.threads import CallThread
from gtdesk.engine.worker import WorkerPool
from gtdesk.queue import Queue, Task
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.outcomes import RunOutcome
from gtdesk.store.base import EngineLock

QUIT_GRACE_SECONDS = 2.0
TICK_SECONDS = 0.1
WATCH_SECONDS = 1.0
# PostgreSQL does not announce a row that another program has updated.
LONGEST_WAIT_SECONDS = 15.0


class Shift:
    """Call it from the loop only."""

    def __init__(
        self,
        catalogue: Catalogue,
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
        self._catalogue = catalogue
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
        self._cuts_off = False
        self._has_unseen_changes = self._is_time_to_look = False
        self._schedules_may_differ = self._is_time_to_serve = True

    @property
    def is_idle(self) -> bool:
        return not self.runs and not self._turn.awaits_maintenance

    def notice_change(self) -> None:
        """Most changes of a busy store are the engine's own, so then they wait for a tick."""
        self._has_unseen_changes = self._schedules_may_differ = True
        if not any(run.type.queue is Queue.MAIN for run in self.runs):
            self._wake.set()

    def wake(self) -> None:
        self._is_time_to_look = True
        self._wake.set()

    def cut_off(self) -> None:
        self._cuts_off = True
        for run in self.runs:
            run.stop(StopReason.QUIT, QUIT_GRACE_SECONDS)

    async def take_turn(self) -> None:
        self._wake.clear()
        if not self._lock.is_held:
            raise LockLost
        if self._scheduler is not None and self._is_time_to_serve:
            await self._thread.call(self._scheduler.serve)
            self._is_time_to_serve = False
        thorough, self._is_time_to_look = self._is_time_to_look, False
        if thorough:
            self._has_unseen_changes = False
        reports = [run.report() for run in self.runs]
        turn = await self._thread.call(partial(self._dispatcher.turn, reports, thorough=thorough))
        self._turn = turn
        for run, report in list(zip(self.runs, reports, strict=True)):
            run.forget(report)
            if report.outcome is not None:
                self.runs.remove(run)
        self._obey(turn)
        for report in reports:
            if report.outcome is not None:
                self._on_outcome(report.task, report.outcome)

    async def wait_for_news(self) -> None:
        seconds = WATCH_SECONDS if self._turn.awaits_maintenance else LONGEST_WAIT_SECONDS
        if self._turn.next_due_at is not None:
            seconds = min(seconds, (self._turn.next_due_at - clock.now()).total_seconds())
        alarm = asyncio.get_running_loop().call_later(max(seconds, 0), self.wake)
        try:
            await self._wake.wait()
        finally:
            alarm.cancel()

    async def watch_runs(self) -> None:
        """Count down their timeouts, and have what they report written at a steady pace."""
        while True:
            if not self.runs:
                self._busy.clear()
                await self._busy.wait()
            before = time.monotonic()
            await asyncio.sleep(TICK_SECONDS)
            # A much longer tick means that the machine slept, which no task is charged for.
            awake = min(time.monotonic() - before, WATCH_SECONDS)
            for run in self.runs:
                run.let_time_pass(awake, self._grace_seconds)
            if self._has_unseen_changes or any(run.has_news for run in self.runs):
                self.wake()

    async def watch_clock_and_lock(self) -> None:
        """No timer can be trusted across a sleep or a change of the system time."""
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            if not self._lock.is_held:
                self._pool.close()  # at once, even if a turn is stuck on the dead connection
                self.wake()
            if self._scheduler and (self._schedules_may_differ or self._scheduler.is_due):
                self._schedules_may_differ, self._is_time_to_serve = False, True
                self.wake()
            if self._turn.next_due_at is not None and self._turn.next_due_at <= clock.now():
                self.wake()

    def end(self) -> None:
        """Kill what still runs. Its rows are put right by whichever engine next holds the lock."""
        self._pool.close()
        reports = [run.last_report() for run in self.runs]
        self.runs.clear()
        self._thread.call(partial(self._dispatcher.owe, reports))
        for task, _progress, _log, outcome in reports:
            if outcome is not None:
                self._on_outcome(task, outcome)

    def _obey(self, turn: Turn) -> None:
        for task in turn.claimed:
            self.runs.append(
                Supervisor(
                    task,
                    self._catalogue,
                    self._pool,
                    on_end=self._wake.set,
                )
            )
            self._busy.set()
        for run in self.runs:
            if run.task.id in self._turn.to_interrupt:
                run.stop(StopReason.INTERRUPT, self._grace_seconds)
        if self._cuts_off:
            self.cut_off()
        if self._dispatcher.offline:
            for run in self.runs:
                if run.type.needs_network and not run.task.is_offline:
                    run.stop(StopReason.OFFLINE, QUIT_GRACE_SECONDS)
