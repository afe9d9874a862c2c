"""The tasks that work on what clients hold and have ordered."""

from datetime import timedelta

from sqlalchemy import Connection

from gtdesk.demos.settings import LANGUAGES
from gtdesk.i18n import N_, _
from gtdesk.queue import Link, Priority, Run, Schedule, TaskId, task_type
from gtdesk.queue.entities import CLIENT
from gtdesk.tasks.consequences import booking
from gtdesk.tasks.ledger import REBUILD_HOLDINGS


def _has_demo_pattern(db: Connection) -> bool:
    return any(pattern.read(db) for pattern, _source in LANGUAGES)


@task_type(
    TaskId.REFRESH_DEMO_ACCOUNTS,
    title=N_("Refresh demo accounts"),
    description=N_(
        "Replaces the data of each demo account with a copy of its source client."
        " The settings say which these are; by default there are none."
    ),
    priority=Priority.LOW,
    schedule=Schedule("10 5 * * *", off_in_copy=True, only_if=_has_demo_pattern),
)
def REFRESH_DEMO_ACCOUNTS(run: Run) -> str:
    from gtdesk.demos.refreshing import refresh

    def rebuild(db: Connection, client_id: int) -> None:
        run.follow_up(db, REBUILD_HOLDINGS, CLIENT, client_id, delay=timedelta(minutes=1))

    return refresh(run, rebuild)


@task_type(
    TaskId.REVIEW_POSITIONS,
    title=N_("Inactive instruments and missing payments"),
    description=N_(
        "Tells clients of held instruments that are no longer traded,"
        " and of dividends or interest that may not have been booked."
    ),
    priority=Priority.VERY_LOW,
    schedule=Schedule("30 6 * * *"),
)
def REVIEW_POSITIONS(run: Run) -> str:
    from gtdesk.reminders.reporting import send_reminders

    return send_reminders(run)


@task_type(
    TaskId.EXECUTE_ORDERS,
    title=N_("Standing orders"),
    description=N_("Books every due date of the standing orders, missed ones included."),
    schedule=Schedule("15 6 * * *", off_in_copy=True),
    timeout=timedelta(minutes=30),
    interruptible=True,
    outcome=Link(N_("Show the standing orders"), "data", "orders"),
)
def EXECUTE_ORDERS(run: Run) -> str:
    from gtdesk.orders.execution import execute_due

    return execute_due(run, lambda db: booking(db, _("Standing orders"), parent_id=run.task.id))
