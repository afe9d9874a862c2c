"""The file of a local store: connects to it, and notices when it is deleted or replaced."""

import os
import re
import secrets
import sqlite3
import threading
from contextlib import closing, suppress
from pathlib import Path, PurePath

from gtdesk.i18n import _
from gtdesk.store.base import StoreLost

CHECKPOINT_PATIENCE_SECONDS = 2
# The stamp in a store's header starts at random and rises by one with each start of an engine and
# each change by a person. So only a file copied over the store makes it fall, or leap this far.
STAMP, STAMP_LEAP = "application_id", 10_000


def uri_of(path: PurePath, option: str) -> str:
    """An absolute path as SQLite reads it, which takes no host, as in `file://nas/share`."""
    return f"{re.sub('^file://(?!/)', 'file:////', path.as_uri())}?{option}"


class SqliteFile:
    """SQLite goes on writing to a file that has lost its name, so `check` watches the name.

    It is safe to share between threads. It never opens the file except through SQLite, because
    closing it again would drop this process's locks.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.log, self._log_index = Path(f"{path}-wal"), Path(f"{path}-shm")
        self.is_in_locked_folder = path.parent.is_dir() and not os.access(path.parent, os.W_OK)
        self._lock = threading.RLock()
        self._held: sqlite3.Connection | None = None  # so that no other file gets these inodes
        self._inodes: dict[Path, int | None] = {}
        self._modified_at = self._stamp = self._first_version = 0
        self._is_lost = self._is_closed = False

    def connect(self, timeout: float) -> sqlite3.Connection:
        """The first call creates the file if need be. None does so a second time."""
        with self._lock:
            if self._held is None and not (self._is_lost or self._is_closed):
                self._hold(timeout)
            self.check()
        return self._open(timeout, "mode=rw")

    def check(self) -> None:
        """Raise `StoreLost`, for good, once the path leads to no file or to another."""
        with self._lock:
            if self._held is not None:
                self._look(self._held)
            if self._is_lost:
                raise StoreLost(
                    _(
                        "The store {store} was deleted, moved or replaced while it was open, so"
                        " nothing more is saved. Start GT Desk again."
                    ).format(store=self.path)
                )

    def renew_stamp(self) -> None:
        """Make the file differ from every earlier copy of it. It gives way to a busy writer."""
        with self._lock, suppress(sqlite3.OperationalError):
            if self._held is not None:
                with self._held:
                    self._held.execute("BEGIN IMMEDIATE")
                    raise_stamp(self._held)
                self._held.execute("PRAGMA wal_checkpoint(PASSIVE)")
        self.check()

    def has_changed(self) -> bool:
        """Whether any process has committed a change since this one opened the file."""
        with self._lock, suppress(sqlite3.Error):
            return bool(self._held and _pragma(self._held, "data_version") != self._first_version)
        return False

    def modified_at(self) -> float:
        """When it was last written, as a timestamp. An empty log only tells of an opening."""
        found = filter(None, map(_status, (self.path, self.log)))
        return max((status.st_mtime for status in found if status.st_size), default=0)

    def close(self) -> None:
        with self._lock:
            with suppress(sqlite3.Error, StoreLost):
                self.check()  # or closing might write the log into a file that is not its own
            self._is_closed = True
            self._let_go()

    def _open(self, timeout: float, mode: str) -> sqlite3.Connection:
        # Reading takes a log, and where none can be made nobody is writing.
        is_immutable = self.is_in_locked_folder and not _status(self.log)
        return sqlite3.connect(
            uri_of(self.path.absolute(), "immutable=1" if is_immutable else mode),
            uri=True,
            timeout=timeout,
            isolation_level=None,  # the driver's own transactions leave reads unprotected
            check_same_thread=False,
        )

    def _hold(self, timeout: float) -> None:
        leftovers = list(filter(_status, (self.log, self._log_index)))
        if not _status(self.path):
            for file in leftovers:  # of a deleted store, whose process may still be using them
                with suppress(OSError):
                    file.unlink()
        held = self._open(timeout, "mode=rwc")
        try:
            self._first_version = _pragma(held, "data_version")
            held.execute(f"PRAGMA busy_timeout = {CHECKPOINT_PATIENCE_SECONDS * 1000}")
        except BaseException:
            held.close()
            raise
        self._held, self._inodes = held, {self.path: _inode(self.path)}

    def _look(self, held: sqlite3.Connection) -> None:
        try:
            status = self.path.stat()
        except (FileNotFoundError, NotADirectoryError):
            status = None
        except OSError:
            return  # a disk that is away, which SQLite reports itself
        if status is None or status.st_ino != self._inodes[self.path]:
            with suppress(sqlite3.Error):
                held.execute("PRAGMA wal_checkpoint(FULL)")  # a file that was moved stays whole
            self._abandon()
        elif status.st_mtime_ns != self._modified_at and self._is_overwritten(status):
            if self._owns(self.log):
                with suppress(OSError):
                    os.truncate(self.log, 0)  # closing would write it into the new contents
            self._abandon()
        elif self.log not in self._inodes and _status(self.log):
            _pragma(held, "data_version")  # which opens the log
            self._inodes |= {file: _inode(file) for file in (self.log, self._log_index)}

    def _is_overwritten(self, status: os.stat_result) -> bool:
        """As by `cp`, which keeps the inode. This reads the file itself, not its log."""
        try:
            uri = uri_of(self.path.absolute(), "immutable=1")
            with closing(sqlite3.connect(uri, uri=True)) as bare:
                stamp = _pragma(bare, STAMP)
        except sqlite3.DatabaseError as error:  # amid a checkpoint it may seem cut off
            return bool(self._stamp) and error.sqlite_errorcode == sqlite3.SQLITE_NOTADB
        before, self._stamp, self._modified_at = self._stamp, stamp, status.st_mtime_ns
        return bool(before) and not 0 <= stamp - before < STAMP_LEAP

    def _abandon(self) -> None:
        """Take the log away, which SQLite would apply to the next file of this name."""
        self._is_lost = True
        for file in filter(self._owns, (self.log, self._log_index)):
            with suppress(OSError):
                file.unlink()
        self._let_go()

    def _owns(self, file: Path) -> bool:
        return file in self._inodes and self._inodes[file] == _inode(file)

    def _let_go(self) -> None:
        if self._held is not None:
            self._held.close()
        self._held = None


def raise_stamp(connection: sqlite3.Connection) -> None:
    """Call it within a write."""
    stamp = _pragma(connection, STAMP) or secrets.randbits(30)
    connection.execute(f"PRAGMA {STAMP} = {stamp + 1}")


def _pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchone()[0])


def _status(file: Path) -> os.stat_result | None:
    try:
        return file.stat()
    except OSError:
        return None


def _inode(file: Path) -> int | None:
    return status.st_ino if (status := _status(file)) else None
