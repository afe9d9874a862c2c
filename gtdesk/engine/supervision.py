"""Watches over one running task: its reports, its timeout, and the kill after the grace period."""

from collections.abc import Callable
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from gtdesk import clock, i18n
from gtdesk.engine.protocol import LogLine, Progress, Start
from gtdesk.engine.worker import Exited, WorkerPool
from gtdesk.i18n import _
from gtdesk.queue import Cause, State, Task
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.outcomes import RunOutcome

# For so long a task is not charged for the start of its worker.
WORKER_START_SECONDS = 60.0


class StopReason(Enum):
    INTERRUPT = auto()
    TIMEOUT = auto()
    QUIT = auto()
    OFFLINE = auto()


class Report(NamedTuple):
    """What is new about a run and not yet in the store."""

    task: Task
    progress: Progress | None = None
    log: tuple[tuple[datetime, str], ...] = ()
    outcome: RunOutcome | None = None


class Supervisor:
    """It never touches the store, so a task that blocks the store can still be killed."""

    def __init__(
        self,
        task: Task,
        catalogue: Catalogue,
        pool: WorkerPool,
        *,
        on_end: Callable[[], None],
    ) -> None:
        self.task = task
        self.type = catalogue[task.type_id]
        self._pool = pool
        self._on_end = on_end
        self._progress: Progress | None = None
        self._log: list[tuple[datetime, str]] = []
        self._outcome: RunOutcome | None = None
        self._stop_reason: StopReason | None = None
        self._was_killed = False
        self._seconds_to_start = WORKER_START_SECONDS
        self._seconds_left = self.type.timeout.total_seconds()
        self._worker = pool.take()
        self._worker.on_message = self._receive
        self._worker.start(Start(task, clock.offset(), i18n.language()))

    @property
    def has_ended(self) -> bool:
        return self._outcome is not None

    @property
    def has_news(self) -> bool:
        return self._progress is not None or bool(self._log)

    def report(self) -> Report:
        return Report(self.task, self._progress, tuple(self._log), self._outcome)

    def last_report(self) -> Report:
        """For a run whose worker was taken away."""
        outcome = self._outcome or self._put_off() or cut_off_by_outage()
        return self.report()._replace(outcome=outcome)

    def forget(self, stored: Report) -> None:
        """Drop what has reached the store; what arrived meanwhile stays."""
        del self._log[: len(stored.log)]
        if self._progress is stored.progress:
            self._progress = None

    def stop(self, reason: StopReason, grace_seconds: float) -> None:
        if self.has_ended:
            return
        if reason in (StopReason.QUIT, StopReason.OFFLINE):  # they are urgent, and blame nobody
            self._seconds_to_start = 0
        if self._stop_reason is None:
            self._stop_reason = reason
            self._seconds_left = grace_seconds
            self._worker.ask_to_stop(self.task)
        else:
            self._seconds_left = min(self._seconds_left, grace_seconds)

    def let_time_pass(self, seconds: float, grace_seconds: float) -> None:
        if not self._worker.is_ready and self._seconds_to_start > 0:
            self._seconds_to_start -= seconds
            return
        self._seconds_left -= seconds
        if self.has_ended or self._seconds_left > 0:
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
                self._outcome = self._explained(message)
            case Exited(code):
                self._pool.discard(self._worker)
                self._outcome = self._death(code)
        if self.has_ended:
            self._on_end()

    def _explained(self, outcome: RunOutcome) -> RunOutcome:
        """A worker knows that it was stopped, but not why."""
        if outcome.state is not State.INTERRUPTED:
            return outcome
        match self._stop_reason:
            case StopReason.INTERRUPT:
                return outcome
            case StopReason.TIMEOUT:
                return RunOutcome(State.TIMEOUT, _("Stopped because it ran past its timeout."))
        return self._put_off() or cut_off_by_outage()  # if nobody asked, its write was refused

    def _put_off(self) -> RunOutcome | None:
        """For a run that was stopped through no fault of its own."""
        match self._stop_reason:
            case StopReason.QUIT:
                sentence, cause = _("Stopped because GT Desk was quit."), Cause.QUIT
            case StopReason.OFFLINE:
                sentence, cause = _("Stopped because GT Desk went offline."), Cause.OFFLINE
            case _:
                return None
        return RunOutcome(State.INTERRUPTED, sentence, repeat=cause)

    def _death(self, code: int | None) -> RunOutcome:
        if put_off := self._put_off():
            return put_off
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
