"""The local store: one SQLite file."""

import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import URL, ColumnElement, Connection, Engine, NullPool, create_engine, true
from sqlalchemy.exc import IntegrityError

from gtdesk.store.base import (
    WRITER_PATIENCE_SECONDS,
    DiskFailure,
    Store,
    StoreBusy,
    StoreUnavailable,
    Watcher,
    driver_of,
)
from gtdesk.store.copying import writing_to
from gtdesk.store.sqlite_file import CHECKPOINT_PATIENCE_SECONDS, SqliteFile
from gtdesk.store.sqlite_watcher import SqliteWatcher

LOG_KEPT_BYTES = 16 * 2**20  # to which the write-ahead log shrinks after a large write

# SQLite also calls a wrong statement an operational error, so only the code tells an outage.
_OUTAGES = {
    sqlite3.SQLITE_BUSY: StoreBusy,
    sqlite3.SQLITE_CANTOPEN: StoreUnavailable,
    sqlite3.SQLITE_PROTOCOL: StoreUnavailable,
    sqlite3.SQLITE_READONLY: DiskFailure,
    sqlite3.SQLITE_CORRUPT: DiskFailure,
    sqlite3.SQLITE_FULL: DiskFailure,
    sqlite3.SQLITE_IOERR: DiskFailure,
}
_PRIMARY_CODE = 0xFF


class SqliteStore(Store):
    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self.path, self.file = path, SqliteFile(path)
        self._watchers: set[SqliteWatcher] = set()
        is_writable = os.access(path, os.W_OK) and not self.file.is_in_locked_folder
        can_write = not read_only and (is_writable or not path.exists())
        super().__init__(
            readers=self._engine("query_only = ON"),
            writers=self._engine("synchronous = FULL") if can_write else None,
        )

    @property
    def address(self) -> str:
        return self.name

    @property
    def name(self) -> str:
        return str(self.path)

    def use_write_ahead_log(self) -> None:
        """Let readers and the writer work side by side. The file remembers this."""
        with self.reporting_outages(), closing(self._connect()) as connection:
            connection.execute("PRAGMA journal_mode = WAL")

    def reclaim_space(self) -> None:
        """Empty the write-ahead log. If a reader is in the way, a later write shrinks it."""
        with (
            suppress(sqlite3.Error, StoreUnavailable),
            closing(self.file.connect(CHECKPOINT_PATIENCE_SECONDS)) as connection,
        ):
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def write_schema(self) -> Iterator[Connection]:
        """Write with foreign keys off, or recreating a table would delete its child rows."""
        engine = self._engine("foreign_keys = OFF")
        try:
            with self._transaction(engine, writing=True) as db:
                yield db
        finally:
            engine.dispose()

    def watcher(self) -> Watcher:
        return SqliteWatcher(self.file, self._connect(), self._watchers)

    def engine_lock(self) -> "_EngineFileLock":
        return _EngineFileLock(self.file)

    def has_engine(self) -> bool:
        return self.engine_lock().is_taken()

    def fence(self, term: int) -> ColumnElement[bool]:
        return true()  # a file lock is only lost with its process, whose workers die with it

    def close(self) -> None:
        self.file.close()
        super().close()

    def _begin(self, db: Connection, *, writing: bool) -> None:
        self.file.check()
        # A deferred transaction that turns into a write fails at once instead of waiting.
        driver_of(db).execute("BEGIN IMMEDIATE" if writing else "BEGIN")

    def _commit(self, db: Connection, *, writing: bool) -> None:
        if writing:
            self.file.check()
        driver = driver_of(db)
        try:
            db.commit()
        except IntegrityError:  # SQLite keeps such a transaction open, and with it the lock
            driver.rollback()
            raise
        if writing:
            for watcher in self._watchers.copy():
                watcher.look_now()

    def _outage_behind(self, error: BaseException | None) -> type[StoreUnavailable] | None:
        return _OUTAGES.get(getattr(error, "sqlite_errorcode", 0) & _PRIMARY_CODE)

    def _connect(self, *pragmas: str) -> sqlite3.Connection:
        connection = self.file.connect(WRITER_PATIENCE_SECONDS)
        for pragma in pragmas:
            connection.execute(f"PRAGMA {pragma}")
        return connection

    def _engine(self, pragma: str) -> Engine:
        pragmas = ("foreign_keys = ON", f"journal_size_limit = {LOG_KEPT_BYTES}", pragma)
        # The last connection has the warmest page cache. In a locked folder it may be stale.
        pooling: dict[str, Any] = {"max_overflow": -1, "pool_use_lifo": True}
        return create_engine(
            URL.create("sqlite", database=str(self.path)),
            creator=lambda: self._connect(*pragmas),
            **({"poolclass": NullPool} if self.file.is_in_locked_folder else pooling),
        )


class _EngineFileLock:
    """A file lock can only be tested by taking it. A gate keeps others from seeing that moment."""

    term = 0

    def __init__(self, file: SqliteFile) -> None:
        self._file = file
        self._lock = FileLock(f"{file.path}.engine-lock", thread_local=False)
        self._gate = FileLock(f"{file.path}.engine-gate")

    @property
    def is_held(self) -> bool:
        return self._lock.is_locked

    def acquire(self) -> bool:
        self._file.check()
        gate, lock = Path(self._gate.lock_file), Path(self._lock.lock_file)
        with writing_to(gate), self._gate, writing_to(lock):
            is_ours = self._try()
        if is_ours:
            self._file.renew_stamp()
        return is_ours

    def release(self) -> None:
        self._lock.release(force=True)

    def is_taken(self) -> bool:
        if not Path(self._lock.lock_file).exists():
            return False  # looking into a backup must not write to its folder
        try:
            with self._gate:
                was_free = self._try()
                self.release()
        except OSError:
            return self._is_taken_for_a_reader()
        return not was_free

    def _is_taken_for_a_reader(self) -> bool:
        """For a user who may not write the lock's files, as `FileLock` needs to."""
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError), Path(self._lock.lock_file).open("rb") as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    return True
        return False

    def _try(self) -> bool:
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            return False
        return True
