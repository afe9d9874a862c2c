"""One run of a task's code: what the code is given, and what becomes of its result or error."""

import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta

from sqlalchemy import ColumnElement, Connection

from gtdesk import clock
from gtdesk.engine.protocol import LogLine, Progress
from gtdesk.errors import Cancelled, DeskError
from gtdesk.i18n import _
from gtdesk.queue import Cause, Entity, Priority, State, Task, TaskType, claims, rows
from gtdesk.queue.outcomes import RunOutcome
from gtdesk.store import Store, StoreUnavailable
from gtdesk.store.base import DiskFailure

PROGRESS_INTERVAL_SECONDS = 0.2
MOST_LOG_LINES = 10_000
LINE_LENGTH = 2_000
TRACE_LENGTH = 4_000_000


class WorkerRun:
    """The `Run` that a task's code is given."""

    def __init__(
        self,
        task: Task,
        store: Store,
        fence: ColumnElement[bool],
        report: Callable[[object], None],
        is_stopped: Callable[[Task], bool],
    ) -> None:
        self.task = task
        self.store_name = store.name
        self._store = store
        self._fence = fence
        self._report = report
        self._is_stopped = is_stopped
        self._next_progress_at = 0.0
        self._log_room = MOST_LOG_LINES

    def read(self) -> AbstractContextManager[Connection]:
        return self._store.read()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._store.write() as db:
            if not claims.holds_claim(db, self.task, self._fence):
                raise Cancelled
            yield db

    def follow_up(
        self,
        db: Connection,
        type_: TaskType,
        entity: Entity | None = None,
        entity_id: int | None = None,
        *,
        argument: str | None = None,
        delay: timedelta = timedelta(),
        priority: Priority | None = None,
    ) -> int:
        return rows.enqueue(
            db,
            type_,
            entity,
            entity_id,
            cause=Cause.TASK,
            parent_id=self.task.id,
            argument=argument,
            due_at=clock.now() + delay,
            priority=priority,
        )

    def progress(self, done: float, total: float, activity: str = "") -> None:
        self.check_stop()
        if (now := time.monotonic()) >= self._next_progress_at:
            self._next_progress_at = now + PROGRESS_INTERVAL_SECONDS
            fraction = float(min(done / total, 1.0)) if total else 0.0
            self._report(Progress(fraction, _shortened(activity)))

    def log(self, line: str) -> None:
        self._log_room -= 1
        if self._log_room == 0:
            line = _("The log is full; further lines are left out.")
        if self._log_room >= 0:
            self._report(LogLine(clock.now(), _shortened(line)))

    def check_stop(self) -> None:
        if self._is_stopped(self.task):
            raise Cancelled


def perform(type_: TaskType, run: WorkerRun) -> RunOutcome:
    if type_.work is None:
        return RunOutcome(State.NOT_FOUND, _("GT Desk does not run tasks of this type."))
    try:
        return RunOutcome(State.EXECUTED, _shortened(type_.work(run)))
    except Cancelled:
        return RunOutcome(State.INTERRUPTED, _("Interrupted by an administrator."))
    except BaseException as error:
        traceback.clear_frames(error.__traceback__)  # they may hold all the memory there is
        return _failure(error)


def _failure(error: BaseException) -> RunOutcome:
    if isinstance(error, DeskError):
        cause = _shortened(str(error))
    elif isinstance(error, MemoryError):
        cause = _("It ran out of memory.")
    else:
        cause = traceback.format_exception_only(error)[0].partition("\n")[0][:300]
    trace = _shortened("".join(traceback.format_exception(error)), TRACE_LENGTH)
    store_was_away = isinstance(error, StoreUnavailable) and not isinstance(error, DiskFailure)
    return RunOutcome(State.FAILED, cause, trace, repeat=Cause.OUTAGE if store_was_away else None)


def _shortened(text: str, length: int = LINE_LENGTH) -> str:
    return text if len(text) <= length else f"{text[: length // 2]} … {text[-length // 2 :]}"
