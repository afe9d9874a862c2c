"""Lets a desk live through days on a moved clock, with its schedules and its housekeeping."""

import asyncio
from contextlib import asynccontextmanager
from datetime import timedelta

from gtdesk import clock
from gtdesk.alerts.delivery import deliver_due
from gtdesk.desk import mail
from gtdesk.desk.automatic_backups import back_up_if_due
from gtdesk.desk.engine import CATCH_UP_ORDER
from gtdesk.engine.scheduler import Scheduler
from gtdesk.queue import claims, pauses, retention, schedules
from gtdesk.tasks.alerts import EVALUATE_ALERTS
from tests.support.gtnet import listening
from tests.support.running import dispatcher_of, eventually, performed_here, running_engine

JUST_BEFORE = timedelta(seconds=45)


def scheduled_times(desk, end):
    """From now to `end`, but for the alerts', which would be 288 a day.

    Those are caught up just before each time, so that all others count as on time.
    """
    with desk.store.read() as db:
        entries = [e for e in schedules.entries(db, desk.catalogue) if e.type != EVALUATE_ALERTS]
    times = set()
    for entry in entries:
        moment = clock.now()
        while (moment := entry.next_time(moment)) < end:
            times |= {moment - JUST_BEFORE, moment}
    return sorted(times)


@asynccontextmanager
async def parts_of_an_engine(desk):
    """Yields a function that does in this process all that an engine would do by now."""
    scheduler = Scheduler(desk.store, desk.catalogue, CATCH_UP_ORDER)
    dispatcher = dispatcher_of(desk)
    kept_house_on = None

    async def settle():
        nonlocal kept_house_on
        if kept_house_on != clock.today():
            kept_house_on = clock.today()
            retention.purge(desk.store)
            back_up_if_due(desk)
        scheduler.serve()
        reports = []
        while claimed := dispatcher.turn(reports).claimed:
            reports = [performed_here(desk, task) for task in claimed]
        deliver_due(desk.store)
        mail.send_due(desk)

    with listening(desk):
        yield settle


@asynccontextmanager
async def whole_engine(desk):
    """Yields a function that waits until the real engine has done all that is due by now."""

    def is_idle():
        with desk.store.read() as db:
            return not (
                pauses.has_running_task(db)
                or claims.has_startable(db, desk.catalogue, offline=False)
                or any(
                    entry.served_until is None or entry.next_time(entry.served_until) <= clock.now()
                    for entry in schedules.entries(db, desk.catalogue)
                )
            )

    async def settle():
        await asyncio.sleep(0.05)
        await eventually(is_idle, seconds=300)

    async with running_engine(desk):
        yield settle
