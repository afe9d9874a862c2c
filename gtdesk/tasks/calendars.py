"""The tasks that keep the trading calendars. They load YAML and the rules only when they run."""

from collections.abc import Collection
from datetime import date
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.i18n import N_
from gtdesk.ledger import invalidation
from gtdesk.queue import Duplicates, Run, Schedule, TaskId, task_type
from gtdesk.queue.entities import EXCHANGE, RULE_SET, SECURITY
from gtdesk.tasks.ledger import DAILY_TOTALS

if TYPE_CHECKING:
    from gtdesk.calendars.updating import Update

INCREMENTAL = "INCREMENTAL"  # GT's argument of the weekly run


@task_type(
    TaskId.CALENDAR_BY_INDEX,
    title=N_("Trading calendar from an index"),
    description=N_(
        "Closes the days on which an exchange’s index has no price. For one exchange or index it"
        " rebuilds the calendar; otherwise it continues after the last day that a user marked."
    ),
    entities=(None, EXCHANGE, SECURITY),
    schedule=Schedule("0 12 * * sun"),
    duplicates=Duplicates.ONE_WAITING,
)
def CALENDAR_BY_INDEX(run: Run) -> str:
    return _update(run).by_index()


@task_type(
    TaskId.CALENDAR_BY_RULES,
    title=N_("Trading calendar from a rule set"),
    description=N_(
        "Rebuilds the closed days of all exchanges with a rule set, of one exchange, or of those"
        " that use one set. The weekly run only extends them. Days that a user marked stay."
    ),
    entities=(None, EXCHANGE, RULE_SET),
    schedule=Schedule("30 12 * * sun", argument=INCREMENTAL),
    duplicates=Duplicates.ONE_WAITING,
)
def CALENDAR_BY_RULES(run: Run) -> str:
    is_weekly = run.task.entity is None and run.task.argument == INCREMENTAL
    return _update(run).by_rules(incremental=is_weekly)


def extend_calendars(run: Run) -> None:
    """For a task that needs trading days up to today. Mostly it costs one small read."""
    _update(run).reach_ahead()


def outdate_totals(db: Connection, changed: Collection[date]) -> bool:
    """Mark the daily totals as outdated by these days. True if they must be calculated anew."""
    if not changed or min(changed) > clock.today() or not invalidation.revisions(db):
        return False
    invalidation.outdate_everyone(db, min(changed))
    return True


def _update(run: Run) -> "Update":
    from gtdesk.calendars.updating import Update

    def on_change(db: Connection, changed: Collection[date]) -> None:
        if outdate_totals(db, changed):
            run.follow_up(db, DAILY_TOTALS)

    return Update(run, on_change)
