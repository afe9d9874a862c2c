"""Which instruments take part in the exchange, and who can supply each."""

from collections.abc import Callable, Sequence
from operator import attrgetter

from PySide6.QtCore import QModelIndex
from PySide6.QtGui import QAction

from gtdesk import clock, formats
from gtdesk.abilities import Ability
from gtdesk.desk import Desk, gtnet, gtnet_views
from gtdesk.gtnet.switches import SWITCHES
from gtdesk.gtnet.views.exchange import InstrumentRow, OfferRow
from gtdesk.gui.forms import ChoiceField, FlagField, FormDialog
from gtdesk.gui.gtnet.view import GtnetTablesView
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Badge, Column, DataTable, Listed, Note, Query, Shape
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import ActionButton, plain_label
from gtdesk.i18n import N_, _, counted

ON, OFF = Badge("checkbox-marked", Tone.ACTIVE), Badge("checkbox-blank-outline", Tone.MUTED)


def _switch_column(name: str, title: str) -> Column[InstrumentRow]:
    return Column(
        name,
        title,
        lambda row: name in row.switched_on,
        width=120,
        badge=lambda row: ON if name in row.switched_on else OFF,
    )


def _supplier(offer: OfferRow) -> Note:
    facts = [offer.address, offer.kind.label]
    if offer.first_day and offer.last_day:
        facts.append(_("{start} to {end}").format(start=offer.first_day, end=offer.last_day))
    if offer.ohl_percent is not None:
        share = formats.number(round(offer.ohl_percent, 1))
        facts.append(_("{share} % with open, high and low").format(share=share))
    if offer.quoted_at:
        facts.append(_("last price at {time}").format(time=formats.moment(offer.quoted_at)))
    if offer.failures is not None:
        facts.append(counted("{n} retry", "{n} retries", offer.failures))
    if offer.synced_at:
        facts.append(_("updated {time}").format(time=formats.moment(offer.synced_at)))
    return Note(" · ".join(facts))


def _shape(*details: Column[InstrumentRow]) -> Shape[InstrumentRow]:
    columns = [
        Column[InstrumentRow]("name", N_("Name"), attrgetter("name"), stretches=True),
        *details,
        *(_switch_column(name, title) for name, title in SWITCHES.items()),
        Column(
            "suppliers",
            N_("Suppliers"),
            lambda row: len({offer.address for offer in row.offers}),
            width=85,
            numeric=True,
        ),
    ]
    return Shape(columns, attrgetter("id"), lambda row: [_supplier(each) for each in row.offers])


SECURITIES = _shape(
    Column("isin", N_("ISIN"), attrgetter("isin"), width=125),
    Column("ticker", N_("Symbol"), attrgetter("ticker"), width=80, hidden=True),
    Column("currency", N_("Currency"), attrgetter("currency"), width=80),
    Column("active_until", N_("Active until"), attrgetter("active_until"), width=95, hidden=True),
    Column("category", N_("Asset class"), attrgetter("category"), hidden=True),
    Column("kind", N_("Instrument"), attrgetter("instrument_kind"), hidden=True),
)
PAIRS = _shape()


class ExchangeView(GtnetTablesView):
    """A click on a switch turns it and saves it."""

    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live)
        self._is_active_only = True
        self._sources: dict[DataTable[InstrumentRow], Listed[InstrumentRow]] = {}
        tables = {
            _("Securities"): self._new_table("gtnet-securities", SECURITIES, self._securities),
            _("Currency pairs"): self._new_table("gtnet-pairs", PAIRS, gtnet_views.currency_pairs),
        }
        self.offer(tables)
        self.active_only = FlagField(_("Active only"), True)
        self.active_only.box.setText(self.active_only.label)
        self.active_only.changed.connect(self._filter)
        self.ui.filters.addWidget(self.active_only.widget)
        self.set_all = QAction(_("Set for all…"), self)
        self.set_all.setEnabled(False)
        self.set_all.triggered.connect(live.slot(self._set_for_all))
        self.ui.tools.addWidget(ActionButton(self.set_all))
        advice = _("A click turns a switch. Only public securities with an ISIN can be exchanged.")
        advice = live.why_not(Ability.KEEP_DATA) or advice
        self.ui.page.addWidget(plain_label(advice, "muted"))

    async def refresh(self) -> None:
        self.set_all.setEnabled(self.standing.can_manage)
        await super().refresh()

    def _new_table(
        self,
        name: str,
        shape: Shape[InstrumentRow],
        load: Callable[[Desk], Sequence[InstrumentRow]],
    ) -> DataTable[InstrumentRow]:
        table = DataTable(self.live, name, _("Exchange price data"), shape, Listed(load))
        self._sources[table] = Listed(load)
        table.when_empty = lambda: table.placeholder.say(
            _("No instruments to exchange"), _("Add securities with an ISIN, or pairs, under Data.")
        )
        table.add_row_action(
            _("Set switches…"),
            self._set_for,
            when=lambda rows: bool(rows) and self.standing.can_manage,
            icon="toggle-switch-outline",
            shortcut="F2",
        )
        table.clicked.connect(self._turn_switch)
        return table

    def _securities(self, desk: Desk) -> list[InstrumentRow]:
        rows, today = gtnet_views.securities(desk), clock.today()
        return [
            row for row in rows if not self._is_active_only or today <= (row.active_until or today)
        ]

    def _filter(self) -> None:
        self._is_active_only = self.active_only.value
        self.table.start_over()

    def _turn_switch(self, index: QModelIndex) -> None:
        model = self.table.rows_model
        row, name = model.item(index), model.columns[index.column()].key
        if isinstance(row, InstrumentRow) and name in SWITCHES and self.standing.can_manage:
            states = {name: name not in row.switched_on}
            self.live.spawn(lambda: self.live.call(gtnet.set_switches, [row.id], states))

    async def _set_for_all(self) -> None:
        """Set the switches of all rows that match the search, loaded or not."""
        source, shape = self._sources[self.table], self.table.rows_model.shape
        await self._set_for(await self.live.call(source.rows, Query(self.search.text()), shape))

    async def _set_for(self, rows: Sequence[InstrumentRow]) -> None:
        choices = [(None, _("Leave as it is")), (True, _("On")), (False, _("Off"))]
        fields = {
            name: ChoiceField[bool](_(title), choices, optional=True)
            for name, title in SWITCHES.items()
        }

        async def save() -> None:
            states = {name: f.entered for name, f in fields.items() if f.entered is not None}
            await self.live.call(gtnet.set_switches, [row.id for row in rows], states)

        scope = counted("For {n} instrument.", "For {n} instruments.", len(rows))
        title, listed = _("Set switches"), list(fields.values())
        await FormDialog(self.live, title, listed, action=_("Save"), explanation=scope).submit(save)
