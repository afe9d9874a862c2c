"""Executes due dates. A date is booked in the transaction that advances its order, hence once."""

import traceback
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from datetime import date

from sqlalchemy import Connection, func, select
from sqlalchemy.exc import SQLAlchemyError

from gtdesk import clock
from gtdesk.errors import DeskError
from gtdesk.i18n import _, counted, written_for
from gtdesk.ledger.bookkeeper import Bookkeeper
from gtdesk.ledger.codes import SIMULATION_CLIENT, TransactionType
from gtdesk.ledger.drafts import BookingRefused, Draft
from gtdesk.ledger.executions import same_execution
from gtdesk.orders import dates, failures, storage
from gtdesk.orders.drafter import Drafter
from gtdesk.orders.failures import OrderFailure
from gtdesk.orders.quotes import StaysDue
from gtdesk.orders.settings import MOST_TRANSACTIONS
from gtdesk.orders.terms import Order, SecurityTerms
from gtdesk.queue import Run
from gtdesk.store.schema.accounts import account
from gtdesk.store.schema.bookings import order_failure, standing_order, transaction
from gtdesk.store.schema.clients import imported_line
from gtdesk.store.schema.users import client

DATES_AT_ONCE = 50  # keeps a write transaction short, and an interrupt prompt

Booking = Callable[[Connection], AbstractContextManager[Bookkeeper]]

_INCOME = (TransactionType.DEPOSIT, TransactionType.INTEREST, TransactionType.SELL)


def execute_due(run: Run, booking: Booking) -> str:
    today = clock.today()
    owners = select(standing_order.c.client_id).where(standing_order.c.next_day <= today)
    due = select(client.c.id, client.c.name).where(client.c.id.in_(owners))
    with run.read() as db:
        clients = db.execute(due.where(client.c.kind != SIMULATION_CLIENT)).all()
    booked = failed = waiting = 0
    at_limit = []
    for done, (client_id, name) in enumerate(clients):
        is_finished = False
        while not is_finished:
            run.progress(done, len(clients), name)
            with run.write() as db, booking(db) as books:
                batch = _Batch(db, books, client_id, today)
                is_finished = batch.work()
            booked, failed = booked + batch.booked, failed + len(batch.failed)
            for _order, failure in batch.failed:
                run.log(f"{name}, {failure.day}: {failure.reason}")
        for _order, reason in batch.waiting:
            run.log(f"{name}: {reason}")
        waiting += len(batch.waiting)
        if batch.is_at_limit:
            at_limit.append(name)
    if at_limit:
        raise DeskError(
            _(
                "The standing orders of {clients} stay due until the limit of transactions per"
                " client is raised in the settings."
            ).format(clients=", ".join(at_limit))
        )
    if failed:
        run.mark_partial()
    return _summary(booked, failed, waiting)


def retry(db: Connection, books: Bookkeeper, failure_ids: Collection[int]) -> list[str]:
    """Book failed dates on their orders' present terms. Returns why some have failed again."""
    drafter, reasons = Drafter(db), []
    chosen = failures.failures_where(db, order_failure.c.id.in_(failure_ids))
    for failure in chosen:
        order = storage.stored_order(db, failure.order_id)
        try:
            _book_once(db, books, drafter.draft(order, drafter.day_of(order, failure.day)))
        except DeskError as error:
            failures.renew(db, failure, str(error))
            reasons.append(str(error))
        else:
            failures.forget(db, [failure.id])
    return reasons


class _Batch:
    """The oldest due dates of one client, whichever orders they belong to."""

    def __init__(self, db: Connection, books: Bookkeeper, client_id: int, today: date) -> None:
        self._db = db
        self._books = books
        self._client_id = client_id
        self._today = today
        self._drafter = Drafter(db)
        self._due: dict[Order, date] = {}
        self.booked = 0
        self.failed: list[tuple[Order, OrderFailure]] = []
        self.waiting: list[tuple[Order, str]] = []
        self.is_at_limit = False

    def work(self) -> bool:
        """Execute up to `DATES_AT_ONCE` due dates. Returns False if another batch must follow."""
        db, room = self._db, self._room()
        for order in storage.orders_where(db, standing_order.c.client_id == self._client_id):
            self._add_if_due(order)
        with written_for(failures.recipients_of(db, self._client_id)[0].locale):
            while self._due and self.booked < room and self._tried < DATES_AT_ONCE:
                # Within a day, money comes in before it goes out.
                order = min(self._due, key=lambda each: (self._due[each], not _is_income(each)))
                self._execute(order, self._due.pop(order))
        if self.failed:
            failures.notify_client(db, self._client_id, self.failed)
        self.is_at_limit = bool(self._due) and self.booked >= room
        return self.is_at_limit or not self._due

    @property
    def _tried(self) -> int:
        return self.booked + len(self.failed)

    def _room(self) -> int:
        theirs = select(account.c.id).filter_by(client_id=self._client_id)
        stored = select(func.count()).where(transaction.c.cash_account_id.in_(theirs))
        return MOST_TRANSACTIONS.read(self._db) - self._db.scalars(stored).one()

    def _add_if_due(self, order: Order) -> None:
        scheduled = next(dates.scheduled_from(order, order.next_day), date.max)
        if (
            scheduled <= self._today
            and (day := self._drafter.day_of(order, scheduled)) <= self._today
        ):
            self._due[order] = day

    def _execute(self, order: Order, day: date) -> None:
        try:
            self._book(order, day)
        except StaysDue as reason:
            self.waiting.append((order, str(reason)))
            return
        except DeskError as refusal:
            self.failed.append((order, failures.record(self._db, order, day, str(refusal))))
        except SQLAlchemyError:
            raise
        except Exception:  # one order's odd data must not hold up the others
            trace = traceback.format_exc()
            self.failed.append((order, failures.record(self._db, order, day, None, trace)))
        else:
            self.booked += 1
        order = dates.advanced(order, day)
        storage.save_progress(self._db, order)
        self._add_if_due(order)

    def _book(self, order: Order, day: date) -> None:
        draft = self._drafter.draft(order, day)
        try:
            _book_once(self._db, self._books, draft)
        except BookingRefused:
            if any(_provides_for(earlier, order) for earlier, _reason in self.waiting):
                raise StaysDue(_("An order waits for an earlier one that may cover it.")) from None
            raise


def _book_once(db: Connection, books: Bookkeeper, draft: Draft) -> None:
    """Book an order's date, unless the bank's line for it has been imported already."""
    from_files = (
        transaction.c.id.in_(select(imported_line.c.transaction_id)),
        transaction.c.standing_order_id.is_(None),
        transaction.c.connected_id.is_(None),
    )
    if imported := same_execution(db, books.entries(draft)[0], *from_files):
        books.assign_to_order(imported[0].id or 0, draft.standing_order_id)
    else:
        books.add(draft)


def _is_income(order: Order) -> bool:
    return order.transaction_type in _INCOME


def _provides_for(earlier: Order, later: Order) -> bool:
    """Whether the earlier order brings the money or the units that the later one needs."""
    if not _is_income(later):
        return _is_income(earlier) and earlier.cash_account_id == later.cash_account_id
    bought, sold = earlier.terms, later.terms
    return (
        earlier.transaction_type is TransactionType.BUY
        and isinstance(bought, SecurityTerms)
        and isinstance(sold, SecurityTerms)
        and bought.security_id == sold.security_id
    )


def _summary(booked: int, failed: int, waiting: int) -> str:
    parts = (
        booked and counted("{n} date booked", "{n} dates booked", booked),
        failed and counted("{n} date failed", "{n} dates failed", failed),
        waiting and counted("{n} order waits for a close", "{n} orders wait for a close", waiting),
    )
    return ", ".join(part for part in parts if part) or _("No standing order is due")
