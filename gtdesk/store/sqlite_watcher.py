"""Notices the commits to a local store, of which SQLite itself tells nobody."""

import math
import sqlite3
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

from gtdesk.store.sqlite_file import SqliteFile

if TYPE_CHECKING:
    from watchdog.events import FileSystemEvent
    from watchdog.observers.api import BaseObserver

POLL_SECONDS = 0.04
QUIET_SECONDS = 3.0


class SqliteWatcher:
    """Polls the data version, which costs microseconds, for as long as the store is in use.

    Once it is quiet, this sleeps until the system reports a write to its files. That comes for
    every page and before the commit, so it only starts the polling again.
    """

    def __init__(
        self, file: SqliteFile, connection: sqlite3.Connection, watchers: set["SqliteWatcher"]
    ) -> None:
        self._file = file
        self._target = file.path.resolve()  # of a link, beside which SQLite keeps the log
        self._connection = connection
        self._seen = self._version()
        self._wake = threading.Event()
        self._written_at = time.monotonic()
        self._is_interrupted = False
        self._observer: BaseObserver | None = None
        self._watchers = watchers
        watchers.add(self)

    def wait(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while (version := self._checked_version()) == self._seen:
            if self._is_interrupted or (left := deadline - time.monotonic()) <= 0:
                return False
            if self._wake.wait(min(left, self._next_pause())):
                self._wake.clear()
        self._seen, self._written_at = version, time.monotonic()
        return True

    def look_now(self) -> None:
        """From any thread."""
        self._wake.set()

    def interrupt(self) -> None:
        self._is_interrupted = True
        self.look_now()

    def close(self) -> None:
        self._watchers.discard(self)
        self._stop_observing()
        self._connection.close()

    def dispatch(self, event: "FileSystemEvent") -> None:
        """What watchdog calls."""
        if Path(str(event.src_path)).name.removesuffix("-wal") == self._target.name:
            self._written_at = time.monotonic()
            self.look_now()

    def _next_pause(self) -> float:
        if time.monotonic() - self._written_at < QUIET_SECONDS:
            self._stop_observing()
        elif self._observer is not None:
            return math.inf
        else:
            self._start_observing()
        return POLL_SECONDS

    def _start_observing(self) -> None:
        from watchdog.events import FileDeletedEvent, FileModifiedEvent, FileMovedEvent
        from watchdog.observers import Observer

        observer = Observer()
        observer.schedule(
            self,  # type: ignore[arg-type]
            str(self._target.parent),
            event_filter=[FileModifiedEvent, FileDeletedEvent, FileMovedEvent],
        )
        try:
            observer.start()
            self._observer = observer
        except OSError:  # the system limits how much a user may watch
            self._written_at = time.monotonic()

    def _stop_observing(self) -> None:
        if self._observer is not None:
            self._observer.stop()
            self._observer.join()
            self._observer = None

    def _checked_version(self) -> int:
        self._file.check()
        return self._version()

    def _version(self) -> int:
        return int(self._connection.execute("PRAGMA data_version").fetchone()[0])
