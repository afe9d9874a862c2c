"""Notifies of the tasks that fail while the store is open, whichever engine ran them."""

from contextlib import suppress
from datetime import timedelta

from PySide6.QtCore import QObject

from gtdesk import clock
from gtdesk.desk import tasks
from gtdesk.gui import timers
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.i18n import counted
from gtdesk.queue.listing import TaskRow
from gtdesk.store import StoreUnavailable
from gtdesk.store.masking import masked

GATHERING_MILLISECONDS = 1000
# A row is committed after its end time, and another machine's clock may lag.
OVERLAP = timedelta(minutes=10)
MOST_NAMED = 3
DETAIL_LENGTH = 200


class FailureNotifier(QObject):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live)
        self._live = live
        self._since = clock.now()
        self._notified: set[int] = set()
        self._is_looking = False
        self._gathering = timers.delay(self, GATHERING_MILLISECONDS, lambda: live.spawn(self._look))
        live.changed.connect(self._gather)

    def close(self) -> None:
        self._live.changed.disconnect(self._gather)
        self._gathering.stop()

    def _gather(self) -> None:
        if not self._gathering.isActive():
            self._gathering.start()

    async def _look(self) -> None:
        if self._is_looking:
            return self._gather()
        self._is_looking, now = True, clock.now()
        try:
            with suppress(StoreUnavailable):  # the window's banner says so
                failures = await self._live.call(tasks.failures_since, self._since)
                if new := [row for row in failures if row.id not in self._notified]:
                    self._live.notified.emit(*_notification(new))
                self._notified = {row.id for row in failures}
                self._since = min(now, max(self._since, now - OVERLAP))
        finally:
            self._is_looking = False


def _notification(failures: list[TaskRow]) -> tuple[str, str]:
    if len(failures) == 1:
        (row,) = failures
        return f"{row.type.label}: {row.state.label}", masked(row.summary or "")[:DETAIL_LENGTH]
    kinds = list(dict.fromkeys(f"{row.type.label}: {row.state.label}" for row in failures))
    headline = counted("{n} task has failed", "{n} tasks have failed", len(failures))
    return headline, "\n".join(kinds[:MOST_NAMED])
