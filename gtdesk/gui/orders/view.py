"""The standing orders, with the next dates and the failures of the selected one."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import Generic

from PySide6.QtWidgets import QWidget

from gtdesk import formats
from gtdesk.desk import Desk, orders
from gtdesk.desk.orders import Execution, OrderRow, OrderStatus
from gtdesk.desk.schedules import ScheduleState
from gtdesk.generated.list_editor import Ui_ListEditor
from gtdesk.gui import dialogs
from gtdesk.gui.data.details import ListWithDetails
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.orders.editor import ask_for_order
from gtdesk.gui.stores import copies
from gtdesk.gui.table import Badge, Column, DataTable, Listed, Note, Shape
from gtdesk.gui.table.columns import Row
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import ActionButton, Banner
from gtdesk.gui.widgets.list_editor import ListEditor, ListSpec
from gtdesk.i18n import N_, _, counted
from gtdesk.orders.failures import OrderFailure
from gtdesk.orders.terms import RepeatUnit, SecurityTerms
from gtdesk.tasks.clients import EXECUTE_ORDERS

_BADGES = {
    OrderStatus.DUE: Badge("clock-alert-outline", Tone.ACTIVE),
    OrderStatus.WAITING: Badge("timer-sand", Tone.WARNING),
    OrderStatus.SCHEDULED: Badge("calendar-clock-outline", Tone.MUTED),
    OrderStatus.INACTIVE: Badge("stop-circle-outline", Tone.MUTED),
}
_FAILED = Badge("alert-circle", Tone.BAD)
_WHY_NOT_EXECUTED = {
    ScheduleState.SWITCHED_OFF: N_(
        "The schedule of “Standing orders” is off, so no order is executed by itself."
    ),
    ScheduleState.OFF_IN_COPY: N_(
        "This store is a copy, so no order is executed until it takes over."
    ),
}


def _size(row: OrderRow) -> str:
    terms = row.order.terms
    if isinstance(terms, SecurityTerms) and terms.units is not None:
        return _("{quantity} ×").format(quantity=formats.number(terms.units))
    return f"{formats.number(terms.amount)} {row.currency}"


def _rhythm(row: OrderRow) -> str:
    count = row.order.recurrence.repeat_interval
    return {
        RepeatUnit.DAYS: counted("{n} day", "{n} days", count),
        RepeatUnit.MONTHS: counted("{n} month", "{n} months", count),
        RepeatUnit.YEARS: counted("{n} year", "{n} years", count),
    }[row.order.recurrence.repeat_unit]


def _title(row: OrderRow) -> str:
    return f"{row.order.transaction_type.label}: {row.security or row.order.note or row.account}"


ORDERS = ListSpec[OrderRow](
    name="standing-orders",
    title=N_("Standing orders"),
    shape=Shape(
        [
            Column("order", N_("Standing order"), _title, width=170, stretches=True),
            Column("client", N_("Client"), attrgetter("client"), width=110),
            Column("account", N_("Cash account"), attrgetter("account"), hidden=True),
            Column("size", N_("Amount"), _size, width=100, numeric=True, sortable=False),
            Column("recurrence", N_("Every"), _rhythm, width=90, sortable=False),
            Column("next", N_("Next date"), lambda row: row.next and row.next.day, width=105),
            Column("last", N_("Last date"), attrgetter("order.last_day"), hidden=True),
            Column("until", N_("Valid until"), attrgetter("order.valid_until"), hidden=True),
            Column(
                "status",
                N_("Status"),
                attrgetter("status"),
                badge=lambda row: _BADGES[row.status],
                width=150,
            ),
            Column(
                "failures",
                N_("Failures"),
                lambda row: len(row.failures) or None,
                badge=lambda row: _FAILED if row.failures else None,
                width=80,
            ),
            Column("note", N_("Note"), attrgetter("order.note"), hidden=True),
        ],
        key=attrgetter("id"),
    ),
    order=("client", False),
    new=N_("New standing order…"),
    empty=(N_("No standing orders"), N_("Add one for a regular payment or a savings plan.")),
    delete=lambda desk, rows: orders.delete(desk, [row.id for row in rows]),
    delete_question=lambda n: counted(
        "Delete {n} standing order?", "Delete {n} standing orders?", n
    ),
    delete_detail=N_("The transactions that are booked already stay."),
)

_DATES = Shape[Execution](
    [
        Column("scheduled", N_("Scheduled for"), attrgetter("scheduled")),
        Column("day", N_("Executed on"), attrgetter("day")),
        Column(
            "status",
            N_("Status"),
            attrgetter("status"),
            badge=lambda row: _BADGES[row.status],
            width=150,
        ),
        Column("remark", N_("Remark"), attrgetter("remark"), stretches=True),
    ],
    key=attrgetter("scheduled"),
)

_FAILURES = Shape[OrderFailure](
    [
        Column("day", N_("Date"), attrgetter("day"), width=130),
        Column("reason", N_("Reason"), attrgetter("reason"), stretches=True),
        Column("created_at", N_("Last tried"), attrgetter("created_at"), width=160),
    ],
    key=attrgetter("id"),
    children=lambda failure: [Note(failure.reason, failure.trace or "")],
)


class OrdersView(ListWithDetails[OrderRow]):
    def __init__(self, live: LiveDesk) -> None:
        listed = ListEditor(live, ORDERS, Listed(orders.listing), partial(ask_for_order, live))
        super().__init__(listed)
        self._live = live
        self.notice = Banner("pause-circle-outline")
        listed.ui.table_area.insertWidget(0, self.notice)
        Refresher(self, live, self._show_notice)
        listed.add_button(
            listed.table.add_row_action(
                _("Execute due dates"),
                self._execute_now,
                when=lambda rows: True,
                icon="play-outline",
            )
        )
        self.dates = _Detail(
            live,
            "order-dates",
            _("Next dates"),
            _DATES,
            orders.next_dates,
            (_("No date is left"), _("Edit the order to let it go on.")),
        )
        self.failures = _Detail(
            live,
            "order-failures",
            _("Failures"),
            _FAILURES,
            orders.failures_of,
            (_("No failures"), _("A date that cannot be booked is listed here, to be retried.")),
        )
        for text, run, icon in (
            (_("Dismiss"), self._dismiss, "close"),
            (_("Retry"), self._retry, "refresh"),
        ):
            action = self.failures.table.add_row_action(text, run, icon=icon)
            self.failures.ui.tools.addWidget(ActionButton(action))
        for tab in (self.dates, self.failures):
            self.add_tab(tab.table.accessibleName(), tab, tab.show_order)

    async def _show_notice(self) -> None:
        state = await self._live.call(orders.schedule_state)
        self.notice.say(_(_WHY_NOT_EXECUTED.get(state, "")))

    async def _execute_now(self, _rows: list[OrderRow]) -> None:
        if await copies.may_run(self._live, self, [EXECUTE_ORDERS]):
            await self._live.call(orders.execute_now)

    async def _retry(self, rows: list[OrderFailure]) -> None:
        if await copies.may_run(self._live, self, [EXECUTE_ORDERS]):
            await self._live.call(orders.retry, [row.id for row in rows])

    async def _dismiss(self, rows: list[OrderFailure]) -> None:
        question = counted("Dismiss {n} failure?", "Dismiss {n} failures?", len(rows))
        if await dialogs.confirm(self, question, _("Its date is then never booked."), _("Dismiss")):
            await self._live.call(orders.dismiss, [row.id for row in rows])


class _Detail(QWidget, Generic[Row]):
    """Rows of the selected order, which cannot be edited."""

    def __init__(
        self,
        live: LiveDesk,
        name: str,
        title: str,
        shape: Shape[Row],
        load: Callable[[Desk, int], Sequence[Row]],
        empty: tuple[str, str],
    ) -> None:
        super().__init__()
        self._load, self._empty = load, empty
        self._order_id: int | None = None
        self.ui = Ui_ListEditor()
        self.ui.setupUi(self)
        self.table = DataTable(live, name, title, shape, Listed(lambda desk: []))
        self.table.when_empty = self._explain_emptiness
        self.ui.table_area.addWidget(self.table)

    def show_order(self, row: OrderRow | None) -> None:
        self.ui.heading.setText(_title(row) if row else "")
        order_id, load = row.id if row else None, self._load
        if order_id != self._order_id:
            self._order_id = order_id
            self.table.rows_model.set_rows([])
            self.table.set_source(Listed(lambda desk: load(desk, order_id) if order_id else []))

    def _explain_emptiness(self) -> None:
        if self._order_id is None:
            self.table.placeholder.say(_("Select a row above"), icon="arrow-up")
        else:
            self.table.placeholder.say(*self._empty)
