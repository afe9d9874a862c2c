"""The local store: one SQLite file."""

import os
import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, ColumnElement, Connection, Engine, create_engine, true

from gtdesk.store.base import (
    WRITER_PATIENCE_SECONDS,
    DiskFailure,
    Store,
    StoreBusy,
    StoreUnavailable,
    Watcher,
    driver_of,
)

POLL_SECONDS = 0.04

# SQLite also calls a wrong statement an operational error, so only the code tells an outage.
_OUTAGES = {
    sqlite3.SQLITE_BUSY: StoreBusy,
    sqlite3.SQLITE_CANTOPEN: StoreUnavailable,
    sqlite3.SQLITE_PROTOCOL: StoreUnavailable,
    sqlite3.SQLITE_CORRUPT: DiskFailure,
    sqlite3.SQLITE_FULL: DiskFailure,
    sqlite3.SQLITE_IOERR: DiskFailure,
}
_PRIMARY_CODE = 0xFF


class SqliteStore(Store):
    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self.path = path
        self._commits = threading.Condition()
        can_write = not read_only and (os.access(path, os.W_OK) or not path.exists())
        super().__init__(
            readers=self._engine("query_only = ON"),
            writers=self._engine("synchronous = FULL") if can_write else None,
        )

    @property
    def address(self) -> str:
        return str(self.path)

    @property
    def name(self) -> str:
        return str(self.path)

    def use_write_ahead_log(self) -> None:
        """Let readers and the writer work side by side. The file remembers this."""
        with self.reporting_outages(), closing(self._connect()) as connection:
            connection.execute("PRAGMA journal_mode = WAL")

    def watcher(self) -> Watcher:
        return _VersionPoller(self._connect(), self._commits)

    def engine_lock(self) -> "_EngineFileLock":
        return _EngineFileLock(self.path)

    def has_engine(self) -> bool:
        return self.engine_lock().is_taken()

    def fence(self, term: int) -> ColumnElement[bool]:
        return true()  # a file lock is only lost with its process, whose workers die with it

    def _begin(self, db: Connection, *, writing: bool) -> None:
        # A deferred transaction that turns into a write fails at once instead of waiting.
        driver_of(db).execute("BEGIN IMMEDIATE" if writing else "BEGIN")

    def _commit(self, db: Connection, *, writing: bool) -> None:
        db.commit()
        if writing:
            with self._commits:
                self._commits.notify_all()

    def _outage_behind(self, error: BaseException | None) -> type[StoreUnavailable] | None:
        return _OUTAGES.get(getattr(error, "sqlite_errorcode", 0) & _PRIMARY_CODE)

    def _connect(self, *pragmas: str) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path,
            timeout=WRITER_PATIENCE_SECONDS,
            isolation_level=None,  # the driver's own transactions leave reads unprotected
            check_same_thread=False,
        )
        for pragma in pragmas:
            connection.execute(f"PRAGMA {pragma}")
        return connection

    def _engine(self, pragma: str) -> Engine:
        return create_engine(
            URL.create("sqlite", database=str(self.path)),
            creator=lambda: self._connect("foreign_keys = ON", pragma),
            max_overflow=-1,
            pool_use_lifo=True,  # the last connection has the warmest page cache
        )


class _VersionPoller:
    """SQLite cannot notify, but asking for its data version costs microseconds.

    A commit of this process is seen at once, one of another at the next poll.
    """

    def __init__(self, connection: sqlite3.Connection, commits: threading.Condition) -> None:
        self._connection = connection
        self._commits = commits
        self._seen = self._version()

    def wait(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        with self._commits:
            while (version := self._version()) == self._seen:
                if time.monotonic() >= deadline:
                    return False
                self._commits.wait(POLL_SECONDS)
        self._seen = version
        return True

    def close(self) -> None:
        self._connection.close()

    def _version(self) -> int:
        return int(self._connection.execute("PRAGMA data_version").fetchone()[0])


class _EngineFileLock:
    """A file lock can only be tested by taking it. A gate keeps others from seeing that moment."""

    term = 0

    def __init__(self, store: Path) -> None:
        self._lock = FileLock(f"{store}.engine-lock", thread_local=False)
        self._gate = FileLock(f"{store}.engine-gate")

    @property
    def is_held(self) -> bool:
        return self._lock.is_locked

    def acquire(self) -> bool:
        with self._gate:
            return self._try()

    def release(self) -> None:
        self._lock.release(force=True)

    def is_taken(self) -> bool:
        if not Path(self._lock.lock_file).exists():
            return False  # looking into a backup must not write to its folder
        with self._gate:
            was_free = self._try()
            self.release()
        return not was_free

    def _try(self) -> bool:
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            return False
        return True
