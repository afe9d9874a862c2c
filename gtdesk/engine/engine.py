"""The engine's life on the event loop: wait for the lock, lead, ride out outages, shut down."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial

from gtdesk.codes import Code
from gtdesk.engine.background import BackgroundJob, running
from gtdesk.engine.dispatcher import (
    QUIT_GRACE_SECONDS,
    Dispatcher,
    DispatchLoop,
    LockLost,
    ZombieAlert,
)
from gtdesk.engine.observer import EngineObserver
from gtdesk.engine.scheduler import Scheduler
from gtdesk.engine.supervisor import WorkerPool
from gtdesk.engine.threads import CallThread
from gtdesk.engine.worker import WorkerConfig
from gtdesk.i18n import N_
from gtdesk.queue import Task
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.outcomes import RunOutcome
from gtdesk.store import Store, StoreUnavailable
from gtdesk.store.base import StoreLost
from gtdesk.store.changes import ChangeFeed

log = logging.getLogger(__name__)

GRACE_SECONDS = 10.0
RETRY_SECONDS = 1.0
# By then a quit leaves even a store that does not answer; the next engine closes its rows.
QUIT_SECONDS = QUIT_GRACE_SECONDS + 3.0
UNTIL_IDLE_PATIENCE_SECONDS = 60.0


class EngineState(Code):
    STOPPED = 0, N_("Engine stopped")
    STANDING_BY = 1, N_("Engine runs elsewhere")
    RUNNING = 2, N_("Engine running")
    STOPPING = 3, N_("Engine stopping")
    AWAITING_STORE = 4, N_("Engine waits for the store")


class Engine:
    """Runs a store's tasks while it holds the store's engine lock.

    Call it from the loop only. It runs once: after a stop, make a new one.
    """

    def __init__(
        self,
        store: Store,
        catalogue: Catalogue,
        *,
        alert_zombie: ZombieAlert,
        catch_up_order: Sequence[int] = (),
        offline: bool = False,
        grace_seconds: float = GRACE_SECONDS,
    ) -> None:
        self.state = EngineState.STOPPED
        self.on_state: Callable[[], None] = lambda: None
        self.on_outcome: Callable[[Task, RunOutcome], None] = lambda task, outcome: None
        self.background_jobs: list[BackgroundJob] = []  # may be added to until `run`
        self.changes_seen = 0  # rises with the commits to the store, for those jobs to watch
        self._store = store
        self._catalogue = catalogue
        self._grace_seconds = grace_seconds
        self._lock = store.engine_lock()
        self._dispatcher = Dispatcher(store, catalogue, alert_zombie, offline=offline)
        self._scheduler = Scheduler(store, catalogue, catch_up_order)
        self._dispatching: DispatchLoop | None = None
        self._stopping = asyncio.Event()
        self._deadline: asyncio.Timeout | None = None
        self._until_idle = False
        self._outage_since: float | None = None

    @property
    def running_tasks(self) -> list[Task]:
        return [run.task for run in self._dispatching.runs] if self._dispatching else []

    def set_offline(self, offline: bool) -> None:
        self._dispatcher.offline = offline
        if self._dispatching:
            self._dispatching.wake()

    def stop(self, *, wait: bool = False) -> None:
        """Make `run` return: once the running tasks are done, or cutting them off."""
        self._dispatcher.may_claim = False
        self._stopping.set()
        is_prompt = not (wait and self.running_tasks)
        if is_prompt and self._deadline and self._deadline.when() is None:
            self._deadline.reschedule(asyncio.get_running_loop().time() + QUIT_SECONDS)
        if self._dispatching:
            self._enter(EngineState.STOPPING)
            self._dispatching.wake()
            if is_prompt:
                self._dispatching.quit()

    async def run(self, *, until_idle: bool = False) -> None:
        """Work until `stop`, or with `until_idle` until nothing runs and nothing can start.

        `until_idle` fires no schedule, and lets an engine that already leads do the work.
        """
        self._until_idle = until_idle
        with closing(CallThread("engine")) as thread:
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout(None) as self._deadline:
                        await self._lead_or_stand_by(thread)
            finally:
                self._deadline = None
                await asyncio.wait([thread.call(self._lock.release)], timeout=RETRY_SECONDS)
                self._enter(EngineState.STOPPED)

    async def _lead_or_stand_by(self, thread: CallThread) -> None:
        observer = EngineObserver(self._store, self._catalogue)
        while not self._stopping.is_set():
            try:
                if await thread.call(self._lock.acquire):
                    return await self._lead(thread)
                self._enter(EngineState.STANDING_BY)
                if self._until_idle:
                    for task, outcome in await thread.call(observer.poll):
                        self.on_outcome(task, outcome)
                    if observer.is_idle:
                        return None
            except LockLost:
                log.warning("The engine has lost its lock and has stopped its workers.")
                self._enter(EngineState.AWAITING_STORE)
            except StoreUnavailable as outage:
                self._note_outage(outage)
            await thread.call(self._lock.release)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), RETRY_SECONDS)
        return None

    async def _lead(self, thread: CallThread) -> None:
        await thread.call(partial(self._dispatcher.take_over, self._lock.term))
        pool = WorkerPool(
            WorkerConfig(self._store.address, self._catalogue.sources, self._lock.term)
        )
        dispatching = self._dispatching = DispatchLoop(
            self._dispatcher,
            None if self._until_idle else self._scheduler,
            self._lock,
            pool,
            thread,
            grace_seconds=self._grace_seconds,
            on_outcome=lambda task, outcome: self.on_outcome(task, outcome),
        )
        jobs: list[BackgroundJob] = [dispatching.watch_runs, dispatching.watch_clock_and_lock]
        try:
            if not self._until_idle:
                jobs += self.background_jobs
            async with ChangeFeed(self._store, self._notice_change), running(jobs):
                await self._work(dispatching)
        finally:
            self._dispatching = None
            dispatching.close()

    def _notice_change(self) -> None:
        self.changes_seen += 1
        if self._dispatching:
            self._dispatching.notice_change()

    async def _work(self, dispatching: DispatchLoop) -> None:
        self._enter(EngineState.RUNNING)
        while not self._stopping.is_set() or dispatching.runs:
            try:
                await dispatching.take_turn()
            except StoreUnavailable as outage:
                self._note_outage(outage)
                await asyncio.sleep(RETRY_SECONDS)
                continue
            self._enter(EngineState.RUNNING)
            if (self._until_idle and dispatching.is_idle) or (
                self._stopping.is_set() and not dispatching.runs
            ):
                return
            await dispatching.wait()

    def _note_outage(self, outage: StoreUnavailable) -> None:
        """Log an outage once. With `until_idle`, raise it if it lasts too long."""
        if isinstance(outage, StoreLost):
            raise outage  # ending frees the lock for the store that is now in its place
        if self._outage_since is None:
            log.warning("%s", outage)
            self._outage_since = time.monotonic()
        self._enter(EngineState.AWAITING_STORE)
        if self._until_idle and time.monotonic() - self._outage_since > UNTIL_IDLE_PATIENCE_SECONDS:
            raise outage

    def _enter(self, state: EngineState) -> None:
        if state is not EngineState.AWAITING_STORE:
            self._outage_since = None
        if self._stopping.is_set() and state is not EngineState.STOPPED:
            state = EngineState.STOPPING
        if state is not self.state:
            self.state = state
            self.on_state()
