"""The portfolios of all clients."""

from collections.abc import Hashable
from operator import attrgetter

from gtdesk.desk import owners
from gtdesk.desk.gateway import Seen
from gtdesk.desk.owners import PortfolioRow
from gtdesk.errors import DeskError
from gtdesk.gui.forms import ChoiceField, CurrencyField, DateField, TextField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Column, Listed, Shape
from gtdesk.gui.widgets.list_editor import ListEditor, ListSpec, ask_and_save
from gtdesk.i18n import N_, _, counted
from gtdesk.ledger.owners import NAME_LENGTH, Portfolio

PORTFOLIOS = ListSpec[PortfolioRow](
    name="portfolios",
    title=N_("Portfolios"),
    shape=Shape(
        [
            Column("client", N_("Client"), attrgetter("client"), width=220),
            Column("name", N_("Name"), attrgetter("portfolio.name"), stretches=True),
            Column("currency", N_("Currency"), attrgetter("portfolio.currency"), width=100),
            Column("closed", N_("Closed until"), attrgetter("portfolio.closed_until"), width=160),
        ],
        key=attrgetter("id"),
    ),
    order=("client", False),
    new=N_("New portfolio…"),
    empty=(N_("No portfolios"), N_("A portfolio holds a client’s accounts at one bank or broker.")),
    delete=owners.delete_portfolios,
    delete_question=lambda n: counted("Delete {n} portfolio?", "Delete {n} portfolios?", n),
    delete_detail=N_(
        "Its accounts go with it. One with transactions or standing orders is not deleted."
    ),
)


class PortfoliosView(ListEditor[PortfolioRow]):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live, PORTFOLIOS, Listed(owners.portfolio_rows), self._ask)

    async def _ask(self, row: PortfolioRow | None) -> Hashable:
        near = next((each.portfolio.client_id for each in self.table.selected()), None)
        return await ask_portfolio(self._live, row, near)


async def ask_portfolio(
    live: LiveDesk, row: PortfolioRow | None = None, near: int | None = None
) -> Hashable:
    """`near` is the client to propose for a new one."""
    clients = {each.id: each.client for each in await live.call(owners.client_rows)}
    if not clients:
        raise DeskError(_("A portfolio belongs to a client. Add one under Clients first."))
    old = row.portfolio if row else Portfolio(near or next(iter(clients)), "", "")

    names = [(id_, each.name) for id_, each in clients.items()]
    client = ChoiceField(_("Client"), names, old.client_id)
    client.widget.setEnabled(row is None)
    name = TextField(_("Name"), old.name, limit=NAME_LENGTH)
    currency = CurrencyField(_("Currency"), old.currency or clients[client.value].currency)
    client.changed.connect(lambda: currency.suggest(clients[client.current or 0].currency))
    closed_until = DateField(_("Closed until"), old.closed_until, optional=True)
    closed_until.explanation = _("Without a day, that of the client applies.")

    seen = Seen(old)

    async def save() -> int:
        edited = Portfolio(client.value, name.value, currency.value, closed_until.entered, old.id)
        return await live.call(owners.save_portfolio, edited, seen=seen)

    title = _("Edit portfolio") if row else _("New portfolio")
    return await ask_and_save(live, title, (client, name, currency, closed_until), save)
