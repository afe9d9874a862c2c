"""The clients."""

from collections.abc import Hashable
from functools import partial
from operator import attrgetter

from gtdesk.desk import owners
from gtdesk.desk.gateway import Seen
from gtdesk.desk.owners import ClientRow
from gtdesk.gui.forms import CurrencyField, DateField, FlagField, TextField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Column, Listed, Shape
from gtdesk.gui.widgets.list_editor import ListEditor, ListSpec, ask_and_save
from gtdesk.i18n import N_, _, counted
from gtdesk.ledger.owners import NAME_LENGTH, Client

CLIENTS = ListSpec[ClientRow](
    name="clients",
    title=N_("Clients"),
    shape=Shape(
        [
            Column("name", N_("Name"), attrgetter("client.name"), stretches=True),
            Column("currency", N_("Currency"), attrgetter("client.currency"), width=100),
            Column("closed", N_("Closed until"), attrgetter("client.closed_until"), width=160),
            Column("simulation", N_("Simulation"), attrgetter("is_simulation")),
            Column("id", N_("No."), attrgetter("id"), width=70, numeric=True),
        ],
        key=attrgetter("id"),
    ),
    order=("name", False),
    new=N_("New client…"),
    empty=(
        N_("No clients"),
        N_(
            "Add a client, then its portfolio, accounts, securities and transactions. Or bring in"
            " your data from GT with File > Import."
        ),
    ),
    delete=owners.delete_clients,
    delete_question=lambda n: counted("Delete {n} client?", "Delete {n} clients?", n),
    delete_detail=N_(
        "Its watchlists, alerts and language-model keys go with it."
        " One with portfolios or users is not deleted."
    ),
)


class ClientsView(ListEditor[ClientRow]):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live, CLIENTS, Listed(owners.client_rows), partial(ask_client, live))


async def ask_client(live: LiveDesk, row: ClientRow | None = None) -> Hashable:
    old = row.client if row else Client("", "")
    name = TextField(_("Name"), old.name, limit=NAME_LENGTH)
    currency = CurrencyField(_("Currency"), old.currency)
    currency.explanation = _("The client’s total is stated in it, such as CHF or EUR.")
    portfolios_too = FlagField(_("Same for all portfolios"))
    closed_until = DateField(_("Closed until"), old.closed_until, optional=True)
    closed_until.explanation = _("Up to this day nothing can be booked, changed or deleted.")

    seen = Seen(old)

    async def save() -> int:
        edited = Client(name.value, currency.value, closed_until.entered, old.id)
        return await live.call(
            owners.save_client, edited, with_portfolios=portfolios_too.value, seen=seen
        )

    if row is None:
        return await ask_and_save(live, _("New client"), (name, currency, closed_until), save)
    fields = (name, currency, portfolios_too, closed_until)
    return await ask_and_save(live, _("Edit client"), fields, save)
