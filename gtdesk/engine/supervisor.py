"""The engine's side of a run: its worker process, its timeout, and how it ended."""

import asyncio
import multiprocessing
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from multiprocessing.connection import wait
from typing import NamedTuple

from gtdesk import clock, i18n
from gtdesk.engine.worker import LogLine, Progress, Ready, Start, WorkerConfig, serve
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.queue import Cause, State, Task, TaskType
from gtdesk.queue.outcomes import RunOutcome

# A task's timeout starts once its worker is ready, but waits no longer than this.
WORKER_START_SECONDS = 60.0
MOST_IDLE_WORKERS = 2
IDLE_WORKER_SECONDS = 60.0  # it holds 50 MB, and a new one is ready in half a second


class WorkerStartError(DeskError):
    """The operating system has refused a new worker process."""


class StopReason(Enum):
    INTERRUPT = auto()
    TIMEOUT = auto()
    QUIT = auto()
    OFFLINE = auto()


class RunReport(NamedTuple):
    """The progress, log lines and outcome of a run that have yet to be written to the store."""

    task: Task
    progress: Progress | None = None
    log: tuple[tuple[datetime, str], ...] = ()
    outcome: RunOutcome | None = None


class Supervisor:
    """Hands one claimed task to a worker, collects its messages, and stops it when it must.

    It never touches the store, so a task that blocks the store can still be killed.
    """

    def __init__(
        self, task: Task, type_: TaskType, pool: "WorkerPool", *, on_end: Callable[[], None]
    ) -> None:
        self.task = task
        self.type = type_
        self._pool = pool
        self._on_end = on_end
        self._progress: Progress | None = None
        self._log: list[tuple[datetime, str]] = []
        self._outcome: RunOutcome | None = None
        self._stop_reason: StopReason | None = None
        self._was_killed = False
        self._seconds_to_start = WORKER_START_SECONDS
        self._seconds_left = self.type.timeout.total_seconds()
        try:
            self._worker = pool.take()
        except WorkerStartError as error:
            pool.is_exhausted = True
            self._outcome = RunOutcome(State.FAILED, str(error), repeat=Cause.CRASH)
            on_end()
            return
        self._worker.on_message = self._receive
        self._worker.start(Start(task, clock.offset(), i18n.language(), i18n.regional_format()))

    @property
    def has_ended(self) -> bool:
        return self._outcome is not None

    @property
    def has_output(self) -> bool:
        return self._progress is not None or bool(self._log)

    def report(self) -> RunReport:
        return RunReport(self.task, self._progress, tuple(self._log), self._outcome)

    def last_report(self) -> RunReport:
        """The final report of a run that ends because its engine does."""
        outcome = self._outcome or self._postponed() or cut_off_by_outage()
        return self.report()._replace(outcome=outcome)

    def forget(self, stored: RunReport) -> None:
        """Drop what has reached the store; what arrived meanwhile stays."""
        del self._log[: len(stored.log)]
        if self._progress is stored.progress:
            self._progress = None

    def stop(self, reason: StopReason, grace_seconds: float) -> None:
        if self.has_ended:
            return
        if reason in (StopReason.QUIT, StopReason.OFFLINE):  # these cannot wait for a start
            self._seconds_to_start = 0
        if self._stop_reason is None:
            self._stop_reason = reason
            self._seconds_left = grace_seconds
            self._worker.ask_to_stop(self.task)
        else:
            self._seconds_left = min(self._seconds_left, grace_seconds)

    def count_down(self, seconds: float, grace_seconds: float) -> None:
        """Ask the task to stop when its timeout has passed, and kill it after the grace period."""
        if self.has_ended:
            return
        if not self._worker.is_ready and self._seconds_to_start > 0:
            self._seconds_to_start -= seconds
            return
        self._seconds_left -= seconds
        if self._seconds_left > 0:
            return
        if self._stop_reason is None:
            self.stop(StopReason.TIMEOUT, grace_seconds)
        else:
            self._was_killed = True
            self._worker.kill()

    def _receive(self, message: object) -> None:
        match message:
            case Progress():
                self._progress = message
            case LogLine(logged_at, line):
                self._log.append((logged_at, line))
            case RunOutcome() if not self._was_killed:
                self._pool.give_back(self._worker)
                self._outcome = self._with_stop_reason(message)
            case Exited(code):
                self._pool.discard(self._worker)
                self._outcome = self._outcome_of_exit(code)
        if self.has_ended:
            self._on_end()

    def _with_stop_reason(self, outcome: RunOutcome) -> RunOutcome:
        """Say why an interrupted run was stopped, which its worker does not know."""
        if outcome.state is not State.INTERRUPTED:
            return outcome
        match self._stop_reason:
            case StopReason.INTERRUPT:
                return outcome
            case StopReason.TIMEOUT:
                return RunOutcome(State.TIMEOUT, _("Stopped because it ran past its timeout."))
        return self._postponed() or cut_off_by_outage()  # if nobody asked, its write was refused

    def _postponed(self) -> RunOutcome | None:
        """The outcome if a quit or going offline stopped the run, which is then queued again."""
        match self._stop_reason:
            case StopReason.QUIT:
                sentence, cause = _("Stopped because GT Desk was quit."), Cause.QUIT
            case StopReason.OFFLINE:
                sentence, cause = _("Stopped because GT Desk went offline."), Cause.OFFLINE
            case _:
                return None
        return RunOutcome(State.INTERRUPTED, sentence, repeat=cause)

    def _outcome_of_exit(self, code: int | None) -> RunOutcome:
        if postponed := self._postponed():
            return postponed
        if self._was_killed:
            return RunOutcome(State.ZOMBIE, _("It did not stop when asked, so it was killed."))
        return RunOutcome(
            State.FAILED,
            _("Its worker process died with exit code {code}.").format(code=code),
            repeat=Cause.CRASH if self._stop_reason is None else None,
        )


def cut_off_by_outage() -> RunOutcome:
    return RunOutcome(
        State.INTERRUPTED, _("Stopped because the engine lost the store."), repeat=Cause.OUTAGE
    )


@dataclass(frozen=True)
class Exited:
    """Stands for a worker's last message: its process has ended."""

    code: int | None


class WorkerProcess:
    """The engine's handle on one worker. Its messages reach `on_message` on the event loop."""

    def __init__(self, config: WorkerConfig) -> None:
        self.on_message: Callable[[object], None] = _ignore
        self.is_ready = False
        self._exit_was_delivered = False
        self._loop = asyncio.get_running_loop()
        spawn = multiprocessing.get_context("spawn")
        self._pipe, far_end = spawn.Pipe()
        far_stops, self._stops = spawn.Pipe(duplex=False)
        self._process = spawn.Process(target=serve, args=(far_end, far_stops, config), daemon=True)
        self._process.start()
        far_end.close()
        far_stops.close()
        # Windows pipes cannot be watched by the loop.
        self._reader = threading.Thread(target=self._read, name="worker reader", daemon=True)
        self._reader.start()

    @property
    def is_alive(self) -> bool:
        """While this is true, `Exited` is still to come."""
        return self._reader.is_alive() and not self._exit_was_delivered

    def start(self, start: Start) -> None:
        with suppress(OSError):  # it has died, which the reader is about to report
            self._pipe.send(start)

    def ask_to_stop(self, task: Task) -> None:
        with suppress(OSError):
            self._stops.send(task)

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.on_message = _ignore
        self.kill()
        self._reader.join(timeout=5)
        self._pipe.close()
        self._stops.close()

    def _read(self) -> None:
        with suppress(EOFError, OSError):
            # On Windows the pipe stays open if the process dies before it has taken over its end.
            while self._pipe in wait([self._pipe, self._process.sentinel]):
                self._loop.call_soon_threadsafe(self._deliver, self._pipe.recv())
        self._process.join()
        self._loop.call_soon_threadsafe(self._deliver, Exited(self._process.exitcode))

    def _deliver(self, message: object) -> None:
        self.is_ready |= isinstance(message, Ready)
        self._exit_was_delivered = isinstance(message, Exited)
        self.on_message(message)


class WorkerPool:
    """Keeps workers warm between tasks, since starting one takes far longer than most tasks."""

    def __init__(self, config: WorkerConfig) -> None:
        self.is_exhausted = False  # a task has failed for lack of a worker, and none has come since
        self._config = config
        self._idle: list[WorkerProcess] = []
        self._busy: set[WorkerProcess] = set()
        self._last_used_at = time.monotonic()

    def warm_up(self) -> None:
        """Have an idle worker at hand, if one can be started."""
        with suppress(WorkerStartError):
            self.give_back(self.take())

    def take(self) -> WorkerProcess:
        while self._idle and not self._idle[-1].is_alive:
            self._idle.pop().close()
        try:
            worker = self._idle.pop() if self._idle else WorkerProcess(self._config)
        except (OSError, RuntimeError) as error:  # no file descriptor, process or thread is left
            sentence = _("No worker process could be started: {cause}.").format(cause=error)
            raise WorkerStartError(sentence) from error
        self.is_exhausted = False
        self._busy.add(worker)
        return worker

    def give_back(self, worker: WorkerProcess) -> None:
        worker.on_message = _ignore
        self._busy.remove(worker)
        self._idle.append(worker)
        self._last_used_at = time.monotonic()
        if len(self._idle) > MOST_IDLE_WORKERS:
            self._idle.pop(0).close()

    def end_idle_workers(self) -> None:
        """Once no task has needed one for a while."""
        while self._idle and time.monotonic() - self._last_used_at > IDLE_WORKER_SECONDS:
            self._idle.pop().close()

    def discard(self, worker: WorkerProcess) -> None:
        self._busy.remove(worker)
        worker.close()

    def close(self) -> None:
        for worker in (*self._idle, *self._busy):
            worker.close()
        self._idle.clear()
        self._busy.clear()


def _ignore(_message: object) -> None:
    pass
