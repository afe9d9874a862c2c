"""The task that evaluates alerts. Its schedule queues it when one is due, and daily to clean up."""

from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, exists, select

from gtdesk.i18n import N_
from gtdesk.queue import Duplicates, Link, Priority, Run, Schedule, TaskId, schedules, task_type
from gtdesk.queue.codes import UNFINISHED
from gtdesk.store.schema.tasks import task
from gtdesk.tasks.splits import unconfirmed_splits

AT_ONCE = "AT_ONCE"  # the argument of "Evaluate now"


def _has_work(db: Connection) -> bool:
    from gtdesk.alerts import timing

    # "Evaluate now" is no twin of a scheduled run, but does all its work.
    asked_for = exists().where(
        task.c.type_id == EVALUATE_ALERTS.id,
        task.c.argument == AT_ONCE,
        task.c.state.in_(UNFINISHED),
    )
    if db.scalar(select(asked_for)):
        return False
    return schedules.is_first_time_today(db, EVALUATE_ALERTS.id) or bool(timing.due(db))


def _only_cleans_up() -> ColumnElement[bool]:
    from gtdesk.alerts import definitions

    return ~definitions.any_is_active()


@task_type(
    TaskId.EVALUATE_ALERTS,
    title=N_("Evaluate security alerts"),
    description=N_(
        "Fetches a quote for each security whose alerts are due, and notifies of those that fire."
        " It also deletes old notifications."
    ),
    priority=Priority.VERY_LOW,
    schedule=Schedule("*/5 * * * *", only_if=_has_work),
    timeout=timedelta(minutes=30),
    interruptible=True,
    duplicates=Duplicates.ONE_UNFINISHED,
    needs_network=True,
    runs_offline_if=_only_cleans_up,
    outcome=Link(N_("Show alert diagnostics"), "data", "alert_diagnostics"),
)
def EVALUATE_ALERTS(run: Run) -> str:
    from gtdesk.alerts.checking import check

    with run.read() as db:
        splitting = unconfirmed_splits(db)
    return check(run, splitting, at_once=run.task.argument == AT_ONCE)
