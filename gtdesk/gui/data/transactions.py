"""One client's transactions."""

from collections.abc import Hashable
from functools import partial
from operator import attrgetter

from gtdesk import formats
from gtdesk.desk import owners, transactions
from gtdesk.desk.gateway import Seen
from gtdesk.desk.owners import ClientRow
from gtdesk.errors import DeskError
from gtdesk.gui.data.booking_form import BookingForm
from gtdesk.gui.data.columns import number_column
from gtdesk.gui.data.transaction_filters import TransactionFilters
from gtdesk.gui.forms import ChoiceField
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.stores.csv_import import import_transactions
from gtdesk.gui.table import Column, Paged, Shape
from gtdesk.gui.widgets.list_editor import ListEditor, ListSpec, saved_with
from gtdesk.i18n import N_, _, counted
from gtdesk.ledger.listing import TransactionFilter, TransactionRow


def _amount(row: TransactionRow) -> str:
    return formats.amount(row.amount)


TRANSACTIONS = ListSpec[TransactionRow](
    name="transactions",
    title=N_("Transactions"),
    shape=Shape(
        [
            Column("id", N_("No."), attrgetter("id"), width=62, numeric=True),
            Column("day", N_("Date"), attrgetter("day"), width=96),
            Column("type", N_("Type"), attrgetter("type"), width=105),
            Column("account", N_("Cash account"), attrgetter("account"), width=170),
            Column("security", N_("Security"), attrgetter("security"), stretches=True),
            number_column("units", N_("Quantity"), "units", width=80),
            number_column("price", N_("Price"), "price", width=85),
            number_column("cost", N_("Costs"), "cost", width=80, hidden=True),
            number_column("tax", N_("Taxes"), "tax", width=80, hidden=True),
            number_column("rate", N_("Exchange rate"), "rate", hidden=True),
            Column(
                "amount", N_("Amount"), attrgetter("amount"), text=_amount, numeric=True, width=105
            ),
            Column("currency", N_("Currency"), attrgetter("currency"), width=76),
            Column("note", N_("Note"), attrgetter("note"), width=200, hidden=True),
        ],
        key=attrgetter("id"),
    ),
    order=("day", True),
    new=N_("New transaction…"),
    empty=(N_("No transactions"), N_("Start with a deposit. It pays for the first purchase.")),
    delete=transactions.delete,
    delete_question=lambda n: counted("Delete {n} transaction?", "Delete {n} transactions?", n),
    delete_detail=N_("A transfer is deleted in both of its accounts."),
)


class TransactionsView(ListEditor[TransactionRow]):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live, TRANSACTIONS)
        self.new_button.setProperty("role", "primary")
        self._clients: list[ClientRow] = []
        self.client = ChoiceField[int](_("Client"))
        self.client.combo.setMinimumWidth(180)
        self.ui.filters.insertWidget(0, self.client.widget)
        self.filters = TransactionFilters()
        self.ui.table_area.insertWidget(0, self.filters)
        self.filters.changed.connect(self._follow_filters)
        self._filter = TransactionFilter()
        self._offers = Refresher(self, live, self._refresh_filters)
        self.client.changed.connect(self._show_client)
        self._wanted_client: int | None = None
        self._refresher = Refresher(self, live, self._refresh_clients)
        self.add_button(
            self.table.add_row_action(
                _("Import CSV…"), lambda rows: import_transactions(live), when=lambda rows: True
            )
        )

    def show_target(self, target: tuple[int, int]) -> None:
        """Go to a client's transaction."""
        self._wanted_client, transaction_id = target
        self.filters.clear()
        self.search.setText(str(transaction_id))
        self.table.select(transaction_id)
        self._refresher.request()

    async def _refresh_clients(self) -> None:
        clients = await self._live.call(owners.client_rows)
        wanted, self._wanted_client = self._wanted_client, None
        if wanted or clients != self._clients:
            self._clients = clients
            names = [(each.id, each.client.name) for each in clients]
            self.client.set_choices(names, wanted or self.client.current)

    async def _refresh_filters(self) -> None:
        if (client_id := self.client.current) is not None:
            self.filters.offer(await self._live.call(transactions.filter_choices, client_id))

    def _follow_filters(self) -> None:
        if self.filters.chosen != self._filter:
            self._filter = self.filters.chosen
            self._show_client()

    def _show_client(self) -> None:
        self._offers.request()
        if (client_id := self.client.current) is None:
            self.show_rows(None, None)
        else:
            source = Paged(partial(transactions.page, client_id=client_id, wanted=self._filter))
            self.show_rows(source, partial(self._ask, client_id))

    def _explain_emptiness(self) -> None:
        if self._filter != TransactionFilter():
            advice = _("Choose another account, security or period.")
            self.table.placeholder.say(_("Nothing found"), advice, "magnify")
        elif self._clients:
            super()._explain_emptiness()
        else:
            self.table.placeholder.say(_("No transactions"), _("Add a client under Clients first."))

    async def _ask(self, client_id: int, row: TransactionRow | None) -> Hashable:
        live = self._live
        choices = await live.call(transactions.choices, client_id)
        if not any(each.account.is_cash for each in choices.accounts.values()):
            raise DeskError(_("This client has no cash account. Add one under Accounts first."))
        if row is None:
            form = BookingForm(live, choices)
            return await saved_with(form.dialog, lambda: live.call(transactions.add, form.draft()))
        seen = Seen(await live.call(transactions.draft, row.id))
        form = BookingForm(live, choices, seen.value, row.id)
        return await saved_with(
            form.dialog, lambda: live.call(transactions.edit, row.id, form.draft(), seen=seen)
        )
