"""A server together with its companion store."""

import hashlib
import sqlite3
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

from sqlalchemy import URL, Connection

from gtdesk import paths
from gtdesk.attached import limits, mirror, queueing, task_types, vitals
from gtdesk.attached.features import features_of
from gtdesk.attached.rest import Rest
from gtdesk.attached.server import Server
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.rows import NewTask
from gtdesk.store import ReadOnlyStore, StoreUnavailable, open_store
from gtdesk.store.abilities import Ability
from gtdesk.store.base import Watcher
from gtdesk.store.sqlite import SqliteStore

POLL_SECONDS = 2.0
PATIENCE_SECONDS = 5.0  # with the poll of another thread, which may hang on a dead line
NAMES_SECONDS = 600.0
# Nothing tells of changes beside the tasks, so views are asked to look again this often.
OTHER_CHANGES_SECONDS = 60.0


class AttachedStore(SqliteStore):
    """`read` shows the companion store, but never one that is more than a poll behind the server.

    `write` is refused, so that no operation can mistake the companion for the server.
    """

    def __init__(self, url: URL, catalogue: Catalogue, *, read_only: bool = False) -> None:
        self.server = Server(url)
        try:
            self.features = features_of(self.server)
            path = _companion_of(self.server)
            open_store(path).close()
        except BaseException:
            self.server.close()
            raise
        super().__init__(path)
        self.catalogue = catalogue.adapted(partial(task_types.as_on_server, self.features))
        self.rest = Rest()
        self._may_manage = self.features.may_manage_tasks and not read_only
        self._polling = threading.Lock()
        self._next_poll = self._next_names = time.monotonic()
        self._digest: object = None
        self._outage: str | None = None

    @property
    def address(self) -> str:
        return self.server.url.render_as_string(hide_password=False)

    @property
    def name(self) -> str:
        return self.server.name

    @property
    def short_name(self) -> str:
        return self.server.place

    @property
    def can_write(self) -> bool:
        return self._may_manage

    def why_not(self, ability: Ability) -> str | None:
        return limits.why_not(self.features, ability)

    def read(self) -> AbstractContextManager[Connection]:
        self.follow_server()
        return super().read()

    def read_data(self) -> AbstractContextManager[Connection]:
        return self.server.read()

    def write(self) -> AbstractContextManager[Connection]:
        raise DeskError(limits.only_tasks())

    def write_notes(self) -> AbstractContextManager[Connection]:
        self.require_manager()
        return self.write_companion()

    def write_companion(self) -> AbstractContextManager[Connection]:
        """For what was read from the server, which a viewer may keep too."""
        return super().write()

    def add_tasks(self, new_tasks: Sequence[NewTask]) -> list[int]:
        with self._changing_server():
            return queueing.add(self.server, new_tasks)

    def delete_tasks(self, task_ids: Collection[int]) -> None:
        with self._changing_server():
            queueing.remove(self.server, task_ids)

    def require_manager(self) -> None:
        if not self._may_manage:
            raise ReadOnlyStore

    def has_engine(self) -> bool:
        with super().read() as db:
            return vitals.stall(db, self.catalogue, self.features) is None

    def concern(self) -> str | None:
        with self.read() as db:
            stall = vitals.stall(db, self.catalogue, self.features)
            return stall or vitals.absence(db, self.catalogue)

    def watcher(self) -> Watcher:
        self.follow_server()
        return _Poller(self, super().watcher())

    def follow_server(self, *, names: bool = False) -> None:
        """Poll, if it is time to. Raises `StoreUnavailable` for as long as the last poll failed."""
        if not self._polling.acquire(timeout=0 if self._outage else PATIENCE_SECONDS):
            silence = _("The GT server {server} does not answer.").format(server=self.short_name)
            raise StoreUnavailable(self._outage or silence)
        try:
            if names or time.monotonic() >= self._next_poll:
                self._outage = self._attempt(names=names or time.monotonic() >= self._next_names)
                self._next_poll = time.monotonic() + POLL_SECONDS
            if self._outage is not None:
                raise StoreUnavailable(self._outage)
        finally:
            self._polling.release()

    def close(self) -> None:
        self.server.close()
        super().close()

    def _attempt(self, *, names: bool) -> str | None:
        try:
            self._poll(names=names)
        except DeskError as error:
            return str(error)
        return None

    def _poll(self, *, names: bool) -> None:
        if names:
            self.features = features_of(self.server)  # GT may have been updated
        else:
            with self.server.read() as server:
                if mirror.digest(server) == self._digest:
                    return
        # The lock comes first, so that no other process can write an older snapshot later.
        with self.write_companion() as db, self.server.read() as server:
            digest = mirror.digest(server)
            if mirror.copy_tasks(server, db, self.features) or names:
                mirror.copy_names(server, db, self.features)
        self._digest = digest
        if names:
            self._next_names = time.monotonic() + NAMES_SECONDS

    @contextmanager
    def _changing_server(self) -> Iterator[None]:
        self.require_manager()
        try:
            yield
        finally:
            with self._polling:
                self._next_poll = time.monotonic()

    def _connect(self, *pragmas: str) -> sqlite3.Connection:
        """The companion holds only some of GT's tables, so their references lead nowhere."""
        return super()._connect(*pragmas, "foreign_keys = OFF")


class _Poller:
    def __init__(self, store: AttachedStore, companion: Watcher) -> None:
        self._store = store
        self._companion = companion
        self._told_at = time.monotonic()

    def wait(self, seconds: float) -> bool:
        self._store.follow_server()
        if (
            self._companion.wait(seconds)
            or time.monotonic() > self._told_at + OTHER_CHANGES_SECONDS
        ):
            self._told_at = time.monotonic()
            return True
        return False

    def close(self) -> None:
        self._companion.close()


def _companion_of(server: Server) -> Path:
    folder = paths.data_folder() / "servers"
    folder.mkdir(exist_ok=True)
    return folder / f"{hashlib.sha256(server.place.encode()).hexdigest()[:16]}.db"
