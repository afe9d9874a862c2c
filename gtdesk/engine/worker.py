"""Inside a worker process: receive a task, call its code, and send back the outcome.

The engine sends `Start`. The worker answers with any number of `Progress` and `LogLine` messages,
and ends the run with a `RunOutcome`. A worker loads no Qt.
"""

import os
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from multiprocessing.connection import Connection as Pipe

from sqlalchemy import ColumnElement, Connection

from gtdesk import clock, i18n
from gtdesk.engine.containment import contain_this_process
from gtdesk.errors import Cancelled, DeskError
from gtdesk.i18n import _
from gtdesk.queue import Cause, Entity, Priority, State, Task, TaskType, claims, rows
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.outcomes import RunOutcome
from gtdesk.store import Store, StoreUnavailable
from gtdesk.store.base import DiskFailure
from gtdesk.store.opening import connect

RECONNECT_SECONDS = 1.0
PROGRESS_INTERVAL_SECONDS = 0.2
MOST_LOG_LINES = 10_000
LINE_LENGTH = 2_000
TRACE_LENGTH = 4_000_000


@dataclass(frozen=True)
class WorkerConfig:
    store_address: str = field(repr=False)  # it may hold a password
    catalogue_sources: tuple[str, ...]
    term: int  # of the engine lock; the worker can write only while this term lasts


class Ready:
    """A worker's first message: it has loaded its code and reached the store."""


@dataclass(frozen=True)
class Start:
    task: Task
    clock_offset: timedelta
    language: str
    regional_format: i18n.RegionalFormat


@dataclass(frozen=True)
class Progress:
    fraction: float
    activity: str


@dataclass(frozen=True)
class LogLine:
    logged_at: datetime
    line: str


def serve(pipe: Pipe, stops: Pipe, config: WorkerConfig) -> None:
    """Run the tasks that arrive, one after the other, until the engine is gone."""
    contain_this_process()
    engine = _EnginePipes(pipe, stops)
    catalogue = Catalogue(*config.catalogue_sources)
    store = _connect_with_retries(config.store_address)
    engine.send(Ready())
    while True:
        start = engine.next_start()
        clock.set_offset(start.clock_offset)
        i18n.set_language(start.language, start.regional_format)
        run = WorkerRun(start.task, store, store.fence(config.term), engine.send, engine.is_stopped)
        began_at = clock.now()
        engine.send(replace(perform(catalogue[start.task.type_id], run), began_at=began_at))


def perform(type_: TaskType, run: "WorkerRun") -> RunOutcome:
    """Call the task's code, and turn its result or exception into an outcome."""
    if type_.work is None:
        return RunOutcome(State.NOT_FOUND, _("GT Desk does not run tasks of this type."))
    try:
        result = _shortened(type_.work(run))
        return RunOutcome(State.EXECUTED, result, is_partial=run.is_partial)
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
        self.is_partial = False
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

    def mark_partial(self) -> None:
        self.is_partial = True

    def check_stop(self) -> None:
        if self._is_stopped(self.task):
            raise Cancelled


class _EnginePipes:
    """Listens in a thread, so that a stop or the engine's death is noticed amid a task."""

    def __init__(self, pipe: Pipe, stops: Pipe) -> None:
        self._pipe = pipe
        self._sending = threading.Lock()
        self._stopped: Task | None = None
        threading.Thread(target=self._listen, args=(stops,), daemon=True).start()

    def next_start(self) -> Start:
        try:
            start: Start = self._pipe.recv()
        except (EOFError, OSError):
            os._exit(0)
        return start

    def send(self, message: object) -> None:
        with self._sending, suppress(OSError):  # the engine is gone, and `_listen` ends it all
            self._pipe.send(message)

    def is_stopped(self, task: Task) -> bool:
        return self._stopped is not None and self._stopped == task

    def _listen(self, stops: Pipe) -> None:
        try:
            while True:
                self._stopped = stops.recv()
        finally:
            os._exit(0)


def _connect_with_retries(address: str) -> Store:
    while True:
        try:
            return connect(address)
        except StoreUnavailable:
            time.sleep(RECONNECT_SECONDS)


def _shortened(text: str, length: int = LINE_LENGTH) -> str:
    return text if len(text) <= length else f"{text[: length // 2]} … {text[-length // 2 :]}"
