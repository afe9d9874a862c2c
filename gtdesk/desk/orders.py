"""What an administrator sees of standing orders, and does with them."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from itertools import islice

from gtdesk import clock
from gtdesk.codes import Code
from gtdesk.desk import gateway, schedules
from gtdesk.desk.account_choices import AccountChoice, account_choices
from gtdesk.desk.desk import Desk
from gtdesk.desk.gateway import Seen
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.market.securities import tradables
from gtdesk.orders import dates, execution, failures, storage
from gtdesk.orders.drafter import Drafter
from gtdesk.orders.failures import OrderFailure
from gtdesk.orders.quotes import StaysDue
from gtdesk.orders.settings import QUOTE_TOLERANCE, tolerances
from gtdesk.orders.terms import Order, SecurityTerms
from gtdesk.queue.entities import CLIENT
from gtdesk.tasks.clients import EXECUTE_ORDERS
from gtdesk.tasks.consequences import booking

DATES_SHOWN = 12


class OrderStatus(Code):
    DUE = 0, N_("Due")
    WAITING = 1, N_("Waits for a close")
    SCHEDULED = 2, N_("Scheduled")
    INACTIVE = 3, N_("Inactive")


@dataclass(frozen=True)
class Execution:
    scheduled: date
    day: date
    status: OrderStatus
    remark: str  # why it waits or is about to fail


@dataclass(frozen=True)
class OrderRow:
    id: int
    order: Order
    client: str
    account: str
    security: str
    currency: str  # of the order's amount
    next: Execution | None
    failures: tuple[OrderFailure, ...]

    @property
    def status(self) -> OrderStatus:
        return self.next.status if self.next else OrderStatus.INACTIVE


@dataclass(frozen=True)
class OrderChoices:
    accounts: list[AccountChoice]
    securities: list[tuple[int, str]]
    tolerances: range


def listing(desk: Desk) -> list[OrderRow]:
    with desk.store.read() as db:
        drafter, clients = Drafter(db), CLIENT.names(db)
        failed: dict[int | None, list[OrderFailure]] = defaultdict(list)
        for failure in failures.failures_where(db):
            failed[failure.order_id].append(failure)
        return [_row(drafter, each, clients, failed[each.id]) for each in storage.orders_where(db)]


def next_dates(desk: Desk, order_id: int) -> list[Execution]:
    with desk.store.read() as db:
        order = storage.find(db, order_id)
        return _coming(Drafter(db), order, order.next_day) if order else []


def dates_if_saved(desk: Desk, order: Order) -> list[Execution]:
    with desk.store.read() as db:
        return _coming(Drafter(db), order, storage.next_day_if_saved(db, order))


def failures_of(desk: Desk, order_id: int) -> list[OrderFailure]:
    with desk.store.read() as db:
        return failures.of_order(db, order_id)


def choices(desk: Desk) -> OrderChoices:
    accounts = account_choices(desk)
    with desk.store.read() as db:
        cash_traded = [each for each in tradables(db).values() if not each.is_margin]
        return OrderChoices(
            accounts,
            [(each.id, f"{each.name} ({each.currency})") for each in cash_traded],
            tolerances(QUOTE_TOLERANCE.read(db)),
        )


def schedule_state(desk: Desk) -> schedules.ScheduleState:
    return next(row.state for row in schedules.overview(desk) if row.type.id == EXECUTE_ORDERS.id)


def execute_now(desk: Desk) -> int:
    return schedules.run_now(desk, EXECUTE_ORDERS.id)


def save(desk: Desk, order: Order, *, seen: Seen[Order] | None = None) -> int:
    label = N_("New standing order") if order.id is None else N_("Edit standing order")
    with gateway.change(desk, label) as db:
        if seen and order.id:
            seen.check(storage.stored_order(db, order.id), apart_from=("last_day", "next_day"))
        return storage.save(db, order)


def delete(desk: Desk, order_ids: Collection[int]) -> None:
    """Delete the orders. The transactions that they have booked stay."""
    with gateway.change(desk, N_("Delete standing order")) as db, booking(db, "") as books:
        books.forget_orders(order_ids)
        storage.remove(db, order_ids)


def retry(desk: Desk, failure_ids: Collection[int]) -> None:
    """Books what can be booked now. If a date fails again, raises `DeskError` with its reason."""
    with (
        gateway.change(desk, N_("Retry standing order")) as db,
        booking(db, _("A standing order was retried")) as books,
    ):
        reasons = execution.retry(db, books, failure_ids)
    if reasons:
        raise DeskError(reasons[0])


def dismiss(desk: Desk, failure_ids: Collection[int]) -> None:
    with gateway.change(desk, N_("Dismiss failure of standing order")) as db:
        failures.forget(db, failure_ids)


def _row(
    drafter: Drafter, order: Order, clients: dict[int, str], failed: list[OrderFailure]
) -> OrderRow:
    terms, paying = order.terms, drafter.facts.account(order.cash_account_id)
    traded = drafter.facts.security(terms.security_id) if isinstance(terms, SecurityTerms) else None
    scheduled = next(dates.scheduled_from(order, order.next_day), None)
    return OrderRow(
        id=order.id or 0,
        order=order,
        client=clients[paying.client_id],
        account=paying.name,
        security=traded.name if traded else "",
        currency=(drafter.foreign_pair(order) or [paying.currency])[0],
        next=_execution(drafter, order, scheduled) if scheduled else None,
        failures=tuple(failed),
    )


def _coming(drafter: Drafter, order: Order, first: date | None) -> list[Execution]:
    coming = islice(dates.scheduled_from(order, first), DATES_SHOWN)
    return [_execution(drafter, order, scheduled) for scheduled in coming]


def _execution(drafter: Drafter, order: Order, scheduled: date) -> Execution:
    day = drafter.day_of(order, scheduled)
    if max(scheduled, day) > clock.today():
        return Execution(scheduled, day, OrderStatus.SCHEDULED, "")
    try:
        drafter.draft(order, day)
    except DeskError as error:
        status = OrderStatus.WAITING if isinstance(error, StaysDue) else OrderStatus.DUE
        return Execution(scheduled, day, status, str(error))
    return Execution(scheduled, day, OrderStatus.DUE, "")
