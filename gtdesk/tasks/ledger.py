"""The tasks that keep holdings and daily totals right.

They import the ledger, and numpy with it, only when they run, so that the catalogue loads quickly.
"""

from gtdesk.i18n import N_
from gtdesk.queue import Duplicates, Link, Priority, Run, Schedule, TaskId, task_type
from gtdesk.queue.entities import CLIENT


@task_type(
    TaskId.REBUILD_HOLDINGS,
    title=N_("Rebuild holdings"),
    description=N_(
        "Derives the holdings of one client or of all anew from the transactions,"
        " and then has their daily total values calculated again."
    ),
    entities=(None, CLIENT),
    duplicates=Duplicates.ONE_WAITING,
)
def REBUILD_HOLDINGS(run: Run) -> str:
    from gtdesk.ledger.rebuilding import rebuild

    client_id = run.task.entity_id
    entity = None if client_id is None else CLIENT
    return rebuild(run, client_id, lambda db: run.follow_up(db, DAILY_TOTALS, entity, client_id))


@task_type(
    TaskId.CHECK_HOLDINGS,
    title=N_("Holdings check"),
    description=N_(
        "Compares the holdings with the transactions and tells the main administrator"
        " of deviations. It repairs nothing."
    ),
    priority=Priority.VERY_LOW,
    schedule=Schedule("45 6 * * *"),
    duplicates=Duplicates.COVERED_BY_RUN,
    outcome=Link(N_("Show deviations"), "holdings", "deviations"),
)
def CHECK_HOLDINGS(run: Run) -> str:
    from gtdesk.ledger.checking import check

    return check(run)


@task_type(
    TaskId.DAILY_TOTALS,
    title=N_("Daily total value"),
    description=N_(
        "Values each client and portfolio on the trading days that are new or out of date."
    ),
    entities=(None, CLIENT),
    priority=Priority.LOW,
    schedule=Schedule("0 7,22 * * *"),
    duplicates=Duplicates.ONE_WAITING,
    outcome=Link(N_("Show daily values"), "holdings", "daily_values"),
)
def DAILY_TOTALS(run: Run) -> str:
    from gtdesk.ledger.totals import update

    return update(run, run.task.entity_id)
