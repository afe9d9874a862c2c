"""The securities, with the closes, splits, dividends and period prices of the selected one."""

from collections.abc import Hashable
from functools import partial
from operator import attrgetter
from typing import Any

from gtdesk.desk import instruments
from gtdesk.desk.instruments import SecurityRow
from gtdesk.fields.definitions import UserField
from gtdesk.gui.connectors.tabs import add_price_tabs
from gtdesk.gui.data.columns import number_column
from gtdesk.gui.data.derivation_form import ask_derivation
from gtdesk.gui.data.details import DetailList, ListWithDetails, Owner
from gtdesk.gui.data.dividends import Dividends
from gtdesk.gui.data.prices import Closes, PeriodPrices
from gtdesk.gui.data.security_form import ask_security
from gtdesk.gui.data.spin_offs import SpinOffs
from gtdesk.gui.data.splits import Splits
from gtdesk.gui.fields.values import field_column
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.table import Column, Listed, Shape
from gtdesk.gui.widgets.list_editor import ListEditor, ListSpec
from gtdesk.i18n import N_, _, counted
from gtdesk.market.securities import Security

NEW = Security(name="", currency="", exchange_id=0, asset_class_id=0)

SECURITIES = ListSpec[SecurityRow](
    name="securities",
    title=N_("Securities"),
    shape=Shape(
        [
            Column("name", N_("Name"), attrgetter("security.name"), width=180, stretches=True),
            Column("isin", N_("ISIN"), attrgetter("security.isin"), width=125),
            Column("ticker", N_("Ticker"), attrgetter("security.ticker"), width=80, hidden=True),
            Column("currency", N_("Currency"), attrgetter("security.currency"), width=80),
            Column("exchange", N_("Stock exchange"), attrgetter("exchange"), width=170),
            Column("category", N_("Category"), attrgetter("asset_class.category"), width=120),
            Column("kind", N_("Kind"), attrgetter("asset_class.instrument_kind"), hidden=True),
            Column("until", N_("Traded until"), attrgetter("security.active_until"), hidden=True),
            number_column("close", N_("Last close"), "last_close", width=100),
            Column("last_close", N_("Close of"), attrgetter("last_close_on"), width=100),
            Column("note", N_("Note"), attrgetter("security.note"), hidden=True),
        ],
        key=attrgetter("id"),
    ),
    order=("name", False),
    new=N_("New security…"),
    empty=(N_("No securities"), N_("Add one, and then its closes.")),
    delete=instruments.delete_securities,
    delete_question=lambda n: counted("Delete {n} security?", "Delete {n} securities?", n),
    delete_detail=N_(
        "Its prices, splits, dividends, field values and places on watchlists go with it."
        " One with transactions, standing orders or alerts is not deleted."
    ),
)


class SecuritiesView(ListWithDetails[SecurityRow]):
    def __init__(self, live: LiveDesk) -> None:
        rows = Listed(instruments.security_rows)
        super().__init__(ListEditor(live, SECURITIES, rows, partial(_ask, live)))
        self.derive_action = self.owners.table.add_row_action(
            _("Derive prices…"),
            lambda rows: ask_derivation(live, rows[0]),
            when=lambda rows: len(rows) == 1,
            icon="function-variant",
        )
        self.owners.add_button(self.derive_action)
        self.closes, self.splits = Closes(live), Splits(live)
        self.dividends, self.period_prices = Dividends(live), PeriodPrices(live)
        self.spin_offs = SpinOffs(live)
        for tab in (self.closes, self.splits, self.spin_offs, self.dividends, self.period_prices):
            self.add_tab(tab.title, tab, partial(_show, tab))
        add_price_tabs(self, live, lambda row: Owner(row.id, row.security.name))
        self._live = live
        self._fields: list[UserField] = []
        Refresher(self, live, self._offer_fields)

    async def _offer_fields(self) -> None:
        if (fields := await self._live.call(instruments.own_fields)) != self._fields:
            self._fields = fields
            own = [field_column(each, attrgetter("field_values")) for each in fields]
            self.owners.table.set_columns([*SECURITIES.shape.columns, *own])


def _show(tab: DetailList[Any], row: SecurityRow | None) -> None:
    tab.show_owner(Owner(row.id, row.security.name, row.security.currency) if row else None)


async def _ask(live: LiveDesk, row: SecurityRow | None) -> Hashable:
    return await ask_security(live, row.security if row else NEW)
