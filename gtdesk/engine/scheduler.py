"""Queues the tasks whose scheduled time has come, or has passed while no engine was awake."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.queue import Cause, Priority, rows, schedules
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.schedules import ScheduleEntry
from gtdesk.store import Store, StoreUnavailable

log = logging.getLogger(__name__)

MISSED_AFTER = timedelta(minutes=1)
# A smaller step back is a correction, after which no time may fire a second time.
SET_BACK_BY = timedelta(minutes=10)


class Scheduler:
    """Its methods block. `catch_up_order` has type ids in the order of their missed runs."""

    def __init__(self, store: Store, catalogue: Catalogue, catch_up_order: Sequence[int]) -> None:
        self._store = store
        self._catalogue = catalogue
        self._ranks = {type_id: rank for rank, type_id in enumerate(catch_up_order)}
        self._quiet: tuple[datetime, datetime] | None = None

    @property
    def is_due(self) -> bool:
        """Whether the clock alone gives a reason to `serve`. It does not block."""
        return self._quiet is None or not self._quiet[0] <= clock.now() < self._quiet[1]

    def serve(self) -> None:
        with self._store.read() as db:
            entries = schedules.entries(db, self._catalogue)
        now = clock.now()
        times = {entry: entry.next_time(_served_until(entry, now)) for entry in entries}
        due = [entry for entry in entries if times[entry] <= now]
        to_reset = [entry for entry in entries if entry.served_until != _served_until(entry, now)]
        if not (due or to_reset):
            self._quiet = now, min(times.values(), default=now + timedelta(days=1))
            return
        wanted = [entry for entry in due if entry.is_on and self._has_work(entry)]
        with self._store.write() as db:
            if schedules.entries(db, self._catalogue) != entries:
                return  # an edit or an import came in between; the next call sees it
            if to_reset:
                rows.rebase_future_tasks(db, beyond=now + SET_BACK_BY)
            for entry in (*due, *to_reset):
                schedules.mark_served(db, entry.type.id, now)
            if any(now - times[entry] > MISSED_AFTER for entry in wanted):
                self._catch_up(db, [e for e in entries if e in wanted or e.waiting_ids(db)])
                return
            for entry in wanted:
                if not entry.waiting_ids(db):
                    entry.enqueue(db, Cause.SCHEDULE)

    def _catch_up(self, db: Connection, missed: list[ScheduleEntry]) -> None:
        """Queue missed runs at one priority, so that they start in the order of their rows.

        It is the lowest, so that each one's follow-ups run before the next, as on any other day.
        """
        for entry in sorted(missed, key=lambda e: self._ranks.get(e.type.id, len(self._ranks))):
            rows.delete_unless_running(db, entry.waiting_ids(db))
            entry.enqueue(db, Cause.CATCH_UP, Priority.VERY_LOW)

    def _has_work(self, entry: ScheduleEntry) -> bool:
        try:
            with self._store.read() as db:
                return entry.declared.only_if(db)
        except StoreUnavailable:
            raise
        except Exception:
            log.exception("The condition of schedule %d failed, so its task runs.", entry.type.id)
            return True


def _served_until(entry: ScheduleEntry, now: datetime) -> datetime:
    """A new schedule has missed nothing, and one served by a clock far ahead starts afresh."""
    if entry.served_until is None or entry.served_until > now + SET_BACK_BY:
        return now
    return entry.served_until
