"""The tasks that bring holdings up to a changed currency, split or exchange rate."""

from functools import partial

from sqlalchemy import Connection, select

from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.queue import Duplicates, Run, TaskId, task_type
from gtdesk.queue.entities import CLIENT, PORTFOLIO, SECURITY, entity_named
from gtdesk.store.schema.accounts import portfolio
from gtdesk.tasks.ledger import DAILY_TOTALS


@task_type(
    TaskId.CURRENCY_CHANGED,
    title=N_("Currency of a client or portfolio changed"),
    description=N_(
        "Creates the pairs that the new currency needs, and rebuilds the client’s holdings."
    ),
    entities=(PORTFOLIO, CLIENT),
    duplicates=Duplicates.ONE_WAITING,
)
def CURRENCY_CHANGED(run: Run) -> str:
    return _rebuild_client(run)


@task_type(
    TaskId.ALL_CURRENCIES_CHANGED,
    title=N_("Currency of a client and its portfolios changed"),
    description=N_(
        "Creates the currency pairs that the client and its portfolios need for their common"
        " currency, and rebuilds the client’s holdings."
    ),
    entities=(CLIENT,),
    duplicates=Duplicates.ONE_WAITING,
)
def ALL_CURRENCIES_CHANGED(run: Run) -> str:
    return _rebuild_client(run)


@task_type(
    TaskId.REBUILD_POSITIONS,
    title=N_("Rebuild holdings of a security"),
    description=N_("Derives one security’s holdings anew for all clients, as after a split."),
    entities=(SECURITY,),
    duplicates=Duplicates.ONE_WAITING,
)
def REBUILD_POSITIONS(run: Run) -> str:
    from gtdesk.ledger.repairs import rebuild_positions

    return rebuild_positions(run, _object_id(run), partial(_queue_totals, run))


@task_type(
    TaskId.REBUILD_DEPOSITS,
    title=N_("Convert deposits at changed rates"),
    description=N_(
        "Converts deposits and withdrawals anew for the clients whom a changed exchange rate"
        " concerns."
    ),
    duplicates=Duplicates.COVERED_BY_RUN,
)
def REBUILD_DEPOSITS(run: Run) -> str:
    from gtdesk.ledger.repairs import rebuild_deposits

    return rebuild_deposits(run, partial(_queue_totals, run))


def _rebuild_client(run: Run) -> str:
    from gtdesk.ledger.rebuilding import rebuild

    client_id = _object_id(run)
    if entity_named(run.task.entity) is PORTFOLIO:
        with run.read() as db:
            owner = db.scalar(select(portfolio.c.client_id).filter_by(id=_object_id(run)))
        if owner is None:
            raise DeskError(_("Portfolio {id} does not exist.").format(id=_object_id(run)))
        client_id = owner
    return rebuild(run, client_id, lambda db: _queue_totals(run, db, client_id))


def _object_id(run: Run) -> int:
    if run.task.entity_id is None:
        raise DeskError(_("This task needs an object to work on."))
    return run.task.entity_id


def _queue_totals(run: Run, db: Connection, client_id: int) -> None:
    run.follow_up(db, DAILY_TOTALS, CLIENT, client_id)
