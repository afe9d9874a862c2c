"""Copies one of GT's replies into the mirror when the last copy is too old.

The age is kept in the mirror, so a restart or a second process makes no call of its own.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Generic

from filelock import FileLock
from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.attached import settings
from gtdesk.attached.mirror import LoggedOut
from gtdesk.attached.rest import FASTEST, Pace, TooManyCalls
from gtdesk.attached.website.replies import Shape, parsed
from gtdesk.attached.website.session import WebSession
from gtdesk.errors import DeskError
from gtdesk.settings import Setting
from gtdesk.store.sqlite import SqliteStore

# Each leaves room for the one before it, and all for the monitor's poll.
FOR_COMMANDS = Pace(FASTEST.per_minute - 1, 140, waits=True)
FOR_VIEWS = Pace(12, 120, waits=True)
FOR_PEERS = Pace(9, 110, waits=True)
IF_SPARE = Pace(8, 90)

RETRY_AFTER = timedelta(minutes=1)


@dataclass(frozen=True)
class Resource(Generic[Shape]):
    """`keep` writes a reply into the mirror."""

    path: str
    shape: type[Shape]
    keep: Callable[[Connection, Shape], None]
    lasts: timedelta
    stamp: str = ""  # a copy that was made under another stamp is outdated
    grace: timedelta = timedelta(hours=1)  # how much longer it serves while no call may be made

    @property
    def note(self) -> Setting[str]:
        return settings.copied(self.path)


class Copier:
    def __init__(self, session: WebSession, store: SqliteStore) -> None:
        self.session = session
        self.store = store
        self._failures: dict[str, tuple[float, str]] = {}

    def renew(self, resource: Resource[Any], pace: Pace = FOR_VIEWS) -> bool:
        """Whether it has made a copy. Raises `DeskError` unless there is one that may be shown."""
        if self.is_current(resource):
            return False
        self.session.await_room(pace)  # before others have to wait for the lock
        with self.lock_of(resource):
            try:
                if not self.is_current(resource):
                    self._copy(resource, pace)
                    return True
            except TooManyCalls:
                if not self._is_younger(resource, resource.lasts + resource.grace):
                    raise
        return False

    def lock_of(self, resource: Resource[Any]) -> FileLock:
        """Held from a call until its reply is written, so that no older one can follow it."""
        subject = resource.path.partition("?")[0].partition("/")[0]
        return FileLock(self.store.path.with_suffix(f".{subject}.lock"))

    def is_current(self, resource: Resource[Any]) -> bool:
        return self._is_younger(resource, resource.lasts, resource.stamp)

    def outdate(self, resource: Resource[Any]) -> None:
        with self.lock_of(resource), self.store.write() as db:
            resource.note.reset(db)

    def _is_younger(
        self, resource: Resource[Any], age: timedelta, stamp: str | None = None
    ) -> bool:
        with self.store.read() as db:
            copied_at, its_stamp = json.loads(resource.note.read(db) or "[0, null]")
        return 0 <= _now() - copied_at < age.total_seconds() and stamp in (None, its_stamp)

    def _copy(self, resource: Resource[Any], pace: Pace) -> None:
        failed_at, reason = self._failures.get(resource.path, (0, ""))
        if 0 <= _now() - failed_at < RETRY_AFTER.total_seconds():
            raise DeskError(reason)
        try:
            sent = parsed(self.session.call("GET", resource.path, pace), resource.shape)
        except (LoggedOut, TooManyCalls):
            raise
        except DeskError as error:
            self._failures[resource.path] = _now(), str(error)
            raise
        with self.store.write() as db:
            resource.keep(db, sent)
            resource.note.write(db, json.dumps([_now(), resource.stamp]))


def _now() -> float:
    return clock.now().timestamp()
