"""What follows from a change of data. Call these in the write transaction of the change.

A task passes its own row's id as `parent_id`, so that the monitor shows it as the cause. The ledger
is imported only on use, since the catalogue loads every module of this package.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from typing import TYPE_CHECKING

from sqlalchemy import Connection, func, select

from gtdesk import clock
from gtdesk.i18n import _
from gtdesk.ledger import invalidation
from gtdesk.ledger.codes import SIMULATION_CLIENT
from gtdesk.market import adjustment, derived, held_closes, held_splits, history
from gtdesk.queue import Cause, Entity, State, TaskId, TaskType, rows
from gtdesk.queue.catalogue import declared_type
from gtdesk.queue.entities import CLIENT, CURRENCY_PAIR, PORTFOLIO, SECURITY
from gtdesk.store.schema.accounts import portfolio
from gtdesk.store.schema.tasks import task
from gtdesk.store.schema.users import client
from gtdesk.tasks.ledger import CHECK_HOLDINGS, DAILY_TOTALS
from gtdesk.tasks.rebuilds import (
    ALL_CURRENCIES_CHANGED,
    CURRENCY_CHANGED,
    REBUILD_DEPOSITS,
    REBUILD_POSITIONS,
)

if TYPE_CHECKING:
    from gtdesk.ledger.bookkeeper import Bookkeeper

# Bookings come in rows, and one run serves them all.
TOTALS_DELAY = timedelta(minutes=5)


@contextmanager
def booking(db: Connection, note: str, *, parent_id: int | None = None) -> Iterator["Bookkeeper"]:
    """Book any number of drafts. At the end each client is replayed once and gets its task 55.

    `note` tells the monitor who booked, such as "Import of march.csv".
    """
    from gtdesk.ledger.bookkeeper import Bookkeeper

    books = Bookkeeper(db)
    yield books
    changed = select(client.c.id).where(client.c.id.in_(books.settle()))
    for client_id in db.scalars(changed.where(client.c.kind != SIMULATION_CLIENT)).all():
        _queue(db, DAILY_TOTALS, CLIENT, client_id, note, parent_id, TOTALS_DELAY)


def prices_changed(
    db: Connection, instrument_id: int, since: date | None, *, parent_id: int | None = None
) -> None:
    """Closes or period prices were written or deleted. `since` is what `market.prices` returned."""
    if since is None:
        return
    if pair := CURRENCY_PAIR.names(db, [instrument_id]).get(instrument_id):
        note = _("Exchange rates of {pair} changed").format(pair=pair)
        if not _is_due(db, REBUILD_DEPOSITS):
            _queue(db, REBUILD_DEPOSITS, None, None, note, parent_id)
    else:
        note = _("Prices of {security} changed").format(security=_name(db, SECURITY, instrument_id))
    valuation_changed(db, instrument_id, since, note, parent_id=parent_id)
    _follow_with_derived(db, instrument_id, since, parent_id)


def _follow_with_derived(db: Connection, input_id: int, since: date, parent_id: int | None) -> None:
    for security_id in derived.dependants(db, input_id):
        try:
            calculated = derived.calculate(db, security_id, since)
        except derived.NotDerivable:
            continue  # the price update names the cause
        prices_changed(db, security_id, calculated.since, parent_id=parent_id)


def valuation_changed(
    db: Connection, instrument_id: int, since: date, note: str, *, parent_id: int | None = None
) -> None:
    """Outdate the totals of the instrument's holders, and have them calculated at once."""
    if invalidation.outdate_holders(db, instrument_id, since):
        _queue(db, DAILY_TOTALS, None, None, note, parent_id)


def splits_changed(
    db: Connection,
    security_id: int,
    *,
    parent_id: int | None = None,
    adjust_closes: bool | None = None,
) -> None:
    """The closes follow at once, as `adjustment.follow_splits` describes, and the holdings next.

    Closes that were held back may fit now, and stored ones may be in doubt.
    """
    from gtdesk.ledger.repairs import holders_of

    doubtful = adjustment.follow_splits(db, security_id, adjust_closes).doubtful
    held_splits.drop_settled(db, security_id)
    history.store_released(db, security_id, held_closes.reconsider(db, security_id))
    held_closes.take_back_before(db, security_id, doubtful)
    for client_id in holders_of(db, security_id):
        invalidation.raise_revision(db, client_id)
    note = _("Splits of {security} changed").format(security=_name(db, SECURITY, security_id))
    _queue(db, REBUILD_POSITIONS, SECURITY, security_id, note, parent_id)
    _follow_with_derived(db, security_id, date.min, parent_id)


def held_splits_changed(db: Connection, security_id: int, *, parent_id: int | None = None) -> None:
    """A split has begun or ceased to await an answer, and its holders' totals with it."""
    note = _("Splits of {security} changed").format(security=_name(db, SECURITY, security_id))
    valuation_changed(db, security_id, date.min, note, parent_id=parent_id)


def spin_offs_changed(db: Connection, security_id: int) -> None:
    note = _("Spin-offs of {security} changed").format(security=_name(db, SECURITY, security_id))
    _queue(db, declared_type(TaskId.SPIN_OFF), SECURITY, security_id, note)


def client_currency_changed(db: Connection, client_id: int, *, with_portfolios: bool) -> None:
    invalidation.outdate_totals(db, client_id)
    type_ = ALL_CURRENCIES_CHANGED if with_portfolios else CURRENCY_CHANGED
    _queue(db, type_, CLIENT, client_id, _currency_note(db, CLIENT, client_id))


def portfolio_currency_changed(db: Connection, portfolio_id: int) -> None:
    owner = db.scalars(select(portfolio.c.client_id).filter_by(id=portfolio_id)).one()
    invalidation.outdate_totals(db, owner)
    _queue(
        db, CURRENCY_CHANGED, PORTFOLIO, portfolio_id, _currency_note(db, PORTFOLIO, portfolio_id)
    )


def correct_gts_faults(db: Connection) -> None:
    """For a store of an earlier format, whose import took GT's own faults over."""
    from gtdesk.ledger import gt_faults

    if gt_faults.correct(db):
        for type_ in (DAILY_TOTALS, CHECK_HOLDINGS):
            _queue(db, type_, None, None, _("Values that GT miscalculates were corrected"))


def created(db: Connection, entity: Entity, entity_id: int) -> None:
    """Queue the task that sets up the currency pairs and holdings of a new client or portfolio."""
    note = _("{name} was created").format(name=_name(db, entity, entity_id))
    _queue(db, CURRENCY_CHANGED, entity, entity_id, note)


def deleted(db: Connection, entity: Entity, entity_id: int) -> None:
    """Delete the tasks that wait for a deleted object, since they could only fail."""
    waiting = select(task.c.id).filter_by(entity_id=entity_id, state=State.WAITING.value)
    theirs = waiting.where(func.lower(task.c.entity) == entity.name.lower())
    rows.delete_unless_running(db, db.scalars(theirs).all())


def _currency_note(db: Connection, entity: Entity, entity_id: int) -> str:
    return _("Currency of {name} changed").format(name=_name(db, entity, entity_id))


def _name(db: Connection, entity: Entity, entity_id: int) -> str:
    return entity.names(db, [entity_id]).get(entity_id, str(entity_id))


def _is_due(db: Connection, type_: TaskType) -> bool:
    waiting = select(task.c.id).filter_by(type_id=type_.id, state=State.WAITING.value)
    return db.scalar(waiting.where(task.c.due_at <= clock.now()).limit(1)) is not None


def _queue(
    db: Connection,
    type_: TaskType,
    entity: Entity | None,
    entity_id: int | None,
    note: str,
    parent_id: int | None = None,
    delay: timedelta = timedelta(),
) -> None:
    cause = Cause.CHANGE if parent_id is None else Cause.TASK
    due_at = clock.now() + delay
    rows.enqueue(
        db, type_, entity, entity_id, cause=cause, note=note, parent_id=parent_id, due_at=due_at
    )
