"""A local store that follows a server's tasks, so that the monitor's queries run on it."""

import hashlib
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from sqlalchemy import Connection

from gtdesk import paths
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.store import StoreUnavailable, open_store
from gtdesk.store.base import Watcher
from gtdesk.store.sqlite import SqliteStore

POLL_SECONDS = 2.0
PATIENCE_SECONDS = 5.0  # with the poll of another thread, which may hang on a dead line
NAMES_SECONDS = 600.0
# Nothing tells of changes beside the tasks, so views are asked to look again this often.
OTHER_CHANGES_SECONDS = 60.0


class Mirror:
    """`poll` brings `store` up to date, and with a true argument the objects' names too."""

    def __init__(self, place: str, poll: Callable[[bool], None]) -> None:
        path = path_of(place)
        open_store(path).close()
        self.store: SqliteStore = _PartialStore(path)
        self._place = place
        self._poll = poll
        self._polling = threading.Lock()
        self._next_poll = self._next_names = time.monotonic()
        self._outage: str | None = None

    def read(self) -> AbstractContextManager[Connection]:
        """Never more than one poll behind the server."""
        self.follow()
        return self.store.read()

    def watcher(self) -> Watcher:
        self.follow()
        return _Poller(self, self.store.watcher())

    def follow(self, *, names: bool = False) -> None:
        """Poll, if it is time to. Raises `StoreUnavailable` for as long as the last poll failed."""
        if not self._polling.acquire(timeout=0 if self._outage else PATIENCE_SECONDS):
            silence = _("The GT server {server} does not answer.").format(server=self._place)
            raise StoreUnavailable(self._outage or silence)
        try:
            if names or time.monotonic() >= self._next_poll:
                self._outage = self._attempt(names=names or time.monotonic() >= self._next_names)
                self._next_poll = time.monotonic() + POLL_SECONDS
            if self._outage is not None:
                raise StoreUnavailable(self._outage)
        finally:
            self._polling.release()

    @contextmanager
    def outdated_afterwards(self) -> Iterator[None]:
        """For a block that changes the server. The next read then polls at once."""
        try:
            yield
        finally:
            with self._polling:
                self._next_poll = time.monotonic()

    def _attempt(self, *, names: bool) -> str | None:
        try:
            self._poll(names)
        except DeskError as error:
            return str(error)
        if names:
            self._next_names = time.monotonic() + NAMES_SECONDS
        return None


class _PartialStore(SqliteStore):
    """It holds only some of GT's tables, so their references may lead nowhere."""

    def _connect(self, *pragmas: str) -> sqlite3.Connection:
        return super()._connect(*pragmas, "foreign_keys = OFF")


class _Poller:
    def __init__(self, mirror: Mirror, local: Watcher) -> None:
        self._mirror = mirror
        self._local = local
        self._told_at = time.monotonic()

    def wait(self, seconds: float) -> bool:
        self._mirror.follow()
        if self._local.wait(seconds) or time.monotonic() > self._told_at + OTHER_CHANGES_SECONDS:
            self._told_at = time.monotonic()
            return True
        return False

    def close(self) -> None:
        self._local.close()


def path_of(place: str) -> Path:
    folder = paths.data_folder() / "servers"
    folder.mkdir(exist_ok=True)
    return folder / f"{hashlib.sha256(place.encode()).hexdigest()[:16]}.db"
