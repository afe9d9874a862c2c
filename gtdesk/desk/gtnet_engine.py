"""What GTNet does beside the tasks, wherever the engine runs: it listens, and checks its peers."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import timedelta
from typing import TYPE_CHECKING

from gtdesk.desk.desk import Desk
from gtdesk.engine.background import Rounds
from gtdesk.engine.threads import CallThread
from gtdesk.errors import DeskError
from gtdesk.gtnet import own, peers
from gtdesk.gtnet.settings import LISTEN_HOST, LISTEN_PORT, LISTENER_PROBLEM, LISTENS
from gtdesk.i18n import _
from gtdesk.queue import Cause
from gtdesk.store import StoreUnavailable
from gtdesk.tasks import gtnet as tasks

if TYPE_CHECKING:
    from gtdesk.gtnet.listener import Listener

log = logging.getLogger(__name__)

RETRY = timedelta(seconds=15)  # of a port that is taken
CLOSING_SECONDS = 2.0
STATUS_CHECK_AFTER_SECONDS = 30.0


async def listen(desk: Desk, circumstances: Callable[[], object]) -> None:
    """Keeps the listener as the settings want it, and closed while the desk is offline."""
    keeper, rounds = _Keeper(desk), Rounds(RETRY, circumstances)
    with closing(CallThread("GTNet")) as thread:
        try:
            while True:
                await rounds.next()
                with suppress(StoreUnavailable):
                    await thread.call(keeper.follow_settings)
        finally:
            await asyncio.wait([thread.call(keeper.close)], timeout=CLOSING_SECONDS)


async def check_peers_soon(desk: Desk) -> None:
    await asyncio.sleep(STATUS_CHECK_AFTER_SECONDS)
    await asyncio.to_thread(_queue_status_check, desk)


class _Keeper:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._listener: Listener | None = None
        self._place: tuple[str, int] | None = None

    def follow_settings(self) -> None:
        wanted = None if self._desk.offline else self._wanted_place()
        if wanted != self._place:
            self.close()
            if wanted is not None:
                self._open(*wanted)

    def close(self) -> None:
        if self._listener is not None:
            self._listener.close()
        self._listener = self._place = None

    def _wanted_place(self) -> tuple[str, int] | None:
        with self._desk.store.read() as db:
            if LISTENS.read(db) and own.is_on(db):
                return LISTEN_HOST.read(db), LISTEN_PORT.read(db)
        return None

    def _open(self, host: str, port: int) -> None:
        from gtdesk.gtnet.listener import Listener

        problem = ""
        try:
            self._listener = Listener(self._desk.store, host, port, tasks.QueuedFollowUps())
            self._place = host, port
        except DeskError as error:
            problem = str(error)
        with self._desk.store.write() as db:
            if problem != LISTENER_PROBLEM.read(db):
                LISTENER_PROBLEM.write(db, problem)
                if problem:
                    log.warning("%s", problem)


def _queue_status_check(desk: Desk) -> None:
    with desk.store.read() as db:
        is_needed = own.is_on(db) and bool(peers.every_peer(db))
    if is_needed:
        with desk.store.write() as db:
            tasks.queue(db, tasks.CHECK_STATUS, _("Start of the engine"), Cause.SCHEDULE)
