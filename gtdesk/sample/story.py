"""Fills a new store with the sample: its data, what has gone wrong, and the tasks that run next."""

from datetime import UTC, date, datetime, time, timedelta

from sqlalchemy import Connection, delete, true

from gtdesk import clock
from gtdesk.calendars.days import candidate_days
from gtdesk.engine.worker import WorkerRun, perform
from gtdesk.gtnet.sample import add_sample_traffic, switch_on
from gtdesk.i18n import _
from gtdesk.ledger.codes import TransactionType
from gtdesk.market import adjustment, feeds
from gtdesk.market.codes import Feed
from gtdesk.market.splits import Split, write_splits
from gtdesk.orders import storage
from gtdesk.orders.terms import CashTerms, Order, Recurrence
from gtdesk.queue import Cause, Priority, Queue, State, TaskId, claims, outcomes, rows
from gtdesk.queue.catalogue import Catalogue, declared_type
from gtdesk.queue.entities import FIELD, SECURITY
from gtdesk.sample import clients, market, models, past
from gtdesk.sample.clients import Accounts
from gtdesk.sample.market import DAY
from gtdesk.store import Store
from gtdesk.store.schema.tasks import task
from gtdesk.tasks.consequences import booking

SPLITTING = market.RAIL
PREMIUM = 4800.0
SECOND_DELIVERY_AFTER = timedelta(minutes=3)


def fill(store: Store, catalogue: Catalogue) -> None:
    with store.write() as db:
        ids = market.add_instruments(db)
        accounts = clients.add_clients(db)
        with booking(db, "") as books:
            for saver, theirs in accounts.items():
                for draft in clients.savings_of(db, saver, theirs, ids, SPLITTING):
                    books.add(draft)
        field_id = models.add_field(db, accounts[clients.ZURICH].client_id)
        add_sample_traffic(db)
        switch_on(db)
        _wear_out(db, [ids[share] for share in market.SILENT])
        order_day = _add_uncovered_order(db, accounts[clients.MUNICH])
        db.execute(delete(task))
        past.record(db, _past_runs(db, order_day, ids[SPLITTING]))
    _run_now(store, catalogue, TaskId.EXECUTE_ORDERS)
    with store.write() as db:
        # The money for the order is entered too late, so that a retry succeeds.
        with booking(db, _("Sample data")) as books:
            books.add(clients.deposit(accounts[clients.MUNICH], order_day - DAY, PREMIUM))
        _add_unapplied_split(db, ids[SPLITTING], market.sessions(db, SPLITTING)[-4])
    _run_now(store, catalogue, TaskId.CHECK_HOLDINGS)
    with store.write() as db:
        _queue_next(db, field_id)


def _wear_out(db: Connection, ids: list[int]) -> None:
    cause = _("{host} answered with status {status}.").format(
        host=market.PRICES_HOST, status="503 Service Unavailable"
    )
    for listing in feeds.listings(db, Feed.HISTORY, ids):
        for _try in range(listing.tries):
            feeds.record_failure(db, listing, cause, counts=True)


def _add_uncovered_order(db: Connection, theirs: Accounts) -> date:
    """Returns the day on which it was due."""
    day = candidate_days(db, clock.today() - 7 * DAY, clock.today() - DAY)[-1]
    order = Order(
        transaction_type=TransactionType.WITHDRAWAL,
        cash_account_id=theirs.cash_id,
        terms=CashTerms(amount=PREMIUM),
        recurrence=Recurrence(valid_from=day, day_of_month=min(day.day, 28)),
        valid_until=day + 3650 * DAY,
        note=_("Insurance premium"),
    )
    storage.save(db, order)
    return day


def _add_unapplied_split(db: Connection, security_id: int, day: date) -> None:
    """The closes are in the new units already. The rebuild that should follow has failed."""
    write_splits(db, security_id, [Split(day, 1, 2)])
    adjustment.follow_splits(db, security_id, False)


def _past_runs(db: Connection, order_day: date, splitting_id: int) -> list[past.InventedRun]:
    now = clock.now()
    last_close = market.sessions(db, market.SILENT[0])[-market.SILENT_SESSIONS]
    runs = past.weeks_of_runs(
        now - timedelta(minutes=30), datetime.combine(last_close + DAY, time(), UTC)
    )
    return [
        *(r for r in runs if r.type_id is not TaskId.EXECUTE_ORDERS or r.at.date() < order_day),
        past.failed_for_a_full_disk(
            TaskId.REBUILD_POSITIONS, (SECURITY, splitting_id), now - timedelta(minutes=20)
        ),
    ]


def _run_now(store: Store, catalogue: Catalogue, type_id: TaskId) -> None:
    """In this process, so that what it finds is there when the window opens."""
    type_ = declared_type(type_id)
    with store.write() as db:
        rows.enqueue(db, type_, cause=Cause.CATCH_UP, priority=Priority.VERY_HIGH)
        claimed = claims.claim_next(db, catalogue, Queue.MAIN, clock.now(), offline=True)
    assert claimed is not None
    run = WorkerRun(claimed, store, true(), lambda message: None, lambda task: False)
    outcome = perform(type_, run)
    with store.write() as db:
        outcomes.finish(db, type_, claimed, outcome)


def _queue_next(db: Connection, field_id: int) -> None:
    db.execute(delete(task).filter_by(state=State.WAITING))  # what setting it up has queued
    delivery = declared_type(TaskId.DELIVER_ANNOUNCEMENTS)
    first = Priority.VERY_HIGH
    rows.enqueue(db, declared_type(TaskId.DAILY_TOTALS), cause=Cause.CATCH_UP, priority=first)
    rows.enqueue(db, delivery, cause=Cause.CATCH_UP, priority=first)
    rows.enqueue(db, declared_type(TaskId.UPDATE_PRICES), cause=Cause.CATCH_UP)
    # New prices outdate the first check.
    rows.enqueue(db, declared_type(TaskId.CHECK_HOLDINGS), cause=Cause.CATCH_UP)
    rows.enqueue(db, delivery, cause=Cause.PERSON, due_at=clock.now() + SECOND_DELIVERY_AFTER)
    rows.enqueue(db, declared_type(TaskId.PROPOSE_VALUES), FIELD, field_id, cause=Cause.PERSON)
