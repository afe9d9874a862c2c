"""A local store that follows a server's tasks, so that the monitor's queries run on it."""

import hashlib
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from copy import copy
from pathlib import Path

from sqlalchemy import Connection

from gtdesk import paths
from gtdesk.errors import DeskError, LoginNeeded
from gtdesk.i18n import _
from gtdesk.store import StoreUnavailable, open_store
from gtdesk.store.base import Watcher
from gtdesk.store.connecting import StepFailed
from gtdesk.store.sqlite import SqliteStore
from gtdesk.users.administrators import ensure_administrator

POLL_SECONDS, LEAST_REST_SECONDS = 2.0, 0.25
PATIENCE_SECONDS = 5.0  # with the poll of another thread, which may hang on a dead line
NAMES_SECONDS = 600.0
# Nothing tells of changes beside the tasks, so views are asked to look again this often.
OTHER_CHANGES_SECONDS = 60.0


class LoggedOut(StoreUnavailable, LoginNeeded):
    """An outage that only a person's login ends."""


class Mirror:
    """`poll` brings `store` up to date, and with a true argument the objects' names too.

    It may do so in steps, and then returns True until the last.
    """

    def __init__(self, place: str, poll: Callable[[bool], bool]) -> None:
        path = path_of(place)
        open_store(path, seed=ensure_administrator).close()
        self.store: SqliteStore = _PartialStore(path)
        self._place = place
        self._poll = poll
        self._polling = threading.Lock()
        self._next_poll = self._next_names = time.monotonic()
        self._outage: StoreUnavailable | None = None
        self._steps_done = 0
        self._has_more = self._is_outdated = False
        self._watchers: set[Watcher] = set()

    def read(self) -> AbstractContextManager[Connection]:
        """It polls first if it is time to. While a watcher does that, it waits for no poll."""
        if not self._watchers or self._is_outdated or self._outage:
            self.follow()
        return self.store.read()

    def watcher(self) -> Watcher:
        if self._outage:
            self.follow()
        return _Poller(self, self.store.watcher(), self._watchers)

    def follow(self, *, names: bool = False) -> None:
        """Poll, if it is time to. Raises `StoreUnavailable` for as long as the last poll failed."""
        while self.step(names=names):
            names = False

    def step(self, *, names: bool = False) -> bool:
        """Like `follow`, but only one step. True if more remain."""
        if not self._take_turn():
            silence = _("The GT server {server} does not answer.").format(server=self._place)
            raise copy(self._outage) or StoreUnavailable(silence)
        try:
            if names or time.monotonic() >= self._next_poll:
                self._outage = self._attempt(names=names or time.monotonic() >= self._next_names)
                self._next_poll = time.monotonic() + (0 if self._has_more else POLL_SECONDS)
                self._steps_done += 1
                self._is_outdated = False
            if self._outage is not None:
                raise copy(self._outage)
            return self._has_more
        finally:
            self._polling.release()

    def seconds_to_next_poll(self) -> float:
        return max(self._next_poll - time.monotonic(), LEAST_REST_SECONDS)

    @contextmanager
    def outdated_afterwards(self) -> Iterator[None]:
        """For a block that changes the server. The next read then polls at once."""
        try:
            yield
        finally:
            with self._polling:
                self._next_poll = time.monotonic()
                self._is_outdated = True

    def _take_turn(self) -> bool:
        """False if another thread's step hangs. A long copy that advances is no silence."""
        seen = None
        while seen != (seen := self._steps_done):
            is_down = self._outage and not self._is_outdated  # a login may just have ended it
            if self._polling.acquire(timeout=0 if is_down else PATIENCE_SECONDS):
                return True
        return False

    def _attempt(self, *, names: bool) -> StoreUnavailable | None:
        self._has_more = False
        try:
            self._has_more = self._poll(names)
        except StepFailed as error:
            return StepFailed(str(error), error.step)
        except DeskError as error:
            return (LoggedOut if isinstance(error, LoggedOut) else StoreUnavailable)(str(error))
        if names:
            self._next_names = time.monotonic() + NAMES_SECONDS
        return None


class _PartialStore(SqliteStore):
    """It holds only some of GT's tables, so their references may lead nowhere."""

    def _connect(self, *pragmas: str) -> sqlite3.Connection:
        return super()._connect(*pragmas, "foreign_keys = OFF")


class _Poller:
    def __init__(self, mirror: Mirror, local: Watcher, watchers: set[Watcher]) -> None:
        self._watchers = watchers
        watchers.add(self)
        self._mirror = mirror
        self._local = local
        self._told_at = time.monotonic()

    def wait(self, seconds: float) -> bool:
        has_more = self._mirror.step()
        if (
            self._local.wait(0 if has_more else min(seconds, self._mirror.seconds_to_next_poll()))
            or time.monotonic() > self._told_at + OTHER_CHANGES_SECONDS
        ):
            self._told_at = time.monotonic()
            return True
        return False

    def interrupt(self) -> None:
        self._local.interrupt()

    def close(self) -> None:
        self._watchers.discard(self)
        self._local.close()


def path_of(place: str) -> Path:
    folder = paths.data_folder() / "servers"
    folder.mkdir(exist_ok=True)
    return folder / f"{hashlib.sha256(place.encode()).hexdigest()[:16]}.db"
