"""A list of instruments' feeds, with what can be done about them."""

from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

from PySide6.QtWidgets import QWidget

from gtdesk.desk import connectors
from gtdesk.desk.connectors import FeedRow
from gtdesk.generated.list_editor import Ui_ListEditor
from gtdesk.gui.connectors import forms
from gtdesk.gui.connectors.badges import IDLE, STOPPED, TROUBLED, WORKING
from gtdesk.gui.connectors.symbol_search import SymbolSearch
from gtdesk.gui.data.details import Owner
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Badge, Column, DataTable, Listed, Shape
from gtdesk.gui.widgets import ActionButton, SearchField
from gtdesk.i18n import N_, _, counted


def _status(row: FeedRow) -> tuple[str, Badge]:
    listing = row.listing
    if listing.is_calculated:
        return _("Calculated"), TROUBLED if row.cause else WORKING
    if not listing.connector_id:
        return _("No connector"), IDLE
    if listing.lacks_connector:
        return _("Only in GT"), TROUBLED
    if not listing.has_tries_left:
        return _("Given up"), STOPPED
    if listing.failures:
        return counted("{n} failure", "{n} failures", listing.failures), TROUBLED
    return (_("Held up"), TROUBLED) if row.cause else (_("No failure"), WORKING)


_INSTRUMENT = Column[FeedRow]("instrument", N_("Instrument"), attrgetter("listing.name"), width=180)
_CONNECTOR = Column[FeedRow](
    "connector",
    N_("Connector"),
    attrgetter("listing.connector_name"),
    width=180,
)
_FEED = Column[FeedRow]("feed", N_("Data"), attrgetter("listing.feed"), width=120)
_REST: list[Column[FeedRow]] = [
    Column("symbol", N_("Symbol"), attrgetter("shown_symbol"), width=110),
    Column(
        "status",
        N_("Status"),
        lambda row: _status(row)[0],
        badge=lambda row: _status(row)[1],
        width=140,
    ),
    Column("failed_at", N_("Failed at"), attrgetter("failed_at"), width=150, hidden=True),
    Column("cause", N_("Cause"), attrgetter("cause"), stretches=True),
]


class _FeedList(QWidget):
    def __init__(self, live: LiveDesk, name: str, columns: Sequence[Column[FeedRow]]) -> None:
        super().__init__()
        self._live = live
        self.ui = Ui_ListEditor()
        self.ui.setupUi(self)
        self.ui.heading.setMinimumWidth(1)
        self._shape = Shape(columns, key=lambda row: (row.listing.id, row.listing.feed))
        self.table = DataTable(live, name, _("Connectors"), self._shape, Listed(lambda desk: []))
        self.ui.table_area.addWidget(self.table)
        self.again_action = self.table.add_row_action(
            _("Load again"),
            lambda rows: live.call(connectors.load_again, [row.listing for row in rows]),
            when=lambda rows: bool(rows) and all(row.listing.connector for row in rows),
            icon="refresh",
        )
        self.edit_action = self.table.add_row_action(
            _("Edit…"), self._edit, when=self._can_edit, icon="pencil-outline", shortcut="F2"
        )
        self.table.doubleClicked.connect(lambda: self.edit_action.trigger())
        self.find_action = self.table.add_row_action(
            _("Find symbol…"), self._find_symbol, when=self._can_search, icon="magnify"
        )
        self.ui.tools.addWidget(ActionButton(self.again_action))
        self.ui.tools.addWidget(ActionButton(self.find_action))
        self.ui.tools.addWidget(ActionButton(self.edit_action))

    def _can_edit(self, rows: list[FeedRow]) -> bool:
        return len({row.listing.id for row in rows or self.table.rows}) == 1

    def _can_search(self, rows: list[FeedRow]) -> bool:
        listings = (row.listing for row in rows or self.table.rows)
        return self._can_edit(rows) and not any(each.pair or each.is_derived for each in listings)

    async def _find_symbol(self, rows: list[FeedRow]) -> None:
        listing = (rows or self.table.rows)[0].listing
        await SymbolSearch.ask(self._live, listing.id, listing.name)

    async def _edit(self, rows: list[FeedRow]) -> None:
        await forms.edit(self._live, (rows or self.table.rows)[0].listing.id)


class InstrumentFeeds(_FeedList):
    """The connectors of one instrument."""

    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live, "instrument-connectors", [_FEED, _CONNECTOR, *_REST])
        self._owner: Owner | None = None
        self.table.when_empty = lambda: self.table.placeholder.say(
            _("Select a row above"), icon="arrow-up"
        )

    def show_owner(self, owner: Owner | None) -> None:
        if owner != self._owner:
            self._owner = owner
            self.ui.heading.setText(owner.name if owner else "")
            self.table.rows_model.set_rows([])
            self.table.set_source(
                Listed(lambda desk: connectors.feeds_of(desk, owner.id) if owner else [])
            )


class ConnectorFeeds(_FeedList):
    """The instruments of one connector. The switch takes the selected ones, or else all."""

    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live, "connector-instruments", [_INSTRUMENT, _FEED, *_REST])
        self._rows: Sequence[FeedRow] = ()
        self._source = Listed(lambda desk: self._rows)
        self.table.set_source(self._source)
        self.table.when_empty = lambda: self.table.placeholder.say(
            _("No instruments"), _("Select a connector that is in use."), "arrow-up"
        )
        self.switch_action = self.table.add_row_action(
            _("Switch connector…"),
            self._switch,
            when=lambda rows: bool(self.table.rows),
            icon="swap-horizontal",
        )
        self.ui.filters.addWidget(SearchField(self.table.search))
        self.ui.tools.addWidget(ActionButton(self.switch_action, primary=True))

    def show_rows(self, heading: str, rows: Sequence[FeedRow]) -> None:
        self._rows = rows
        if heading == self.ui.heading.text():
            self.table.refresh()
        else:
            self.ui.heading.setText(heading)
            self.table.rows_model.set_rows([])
            self.table.start_over()

    async def _switch(self, rows: list[FeedRow]) -> None:
        everything = replace(self.table.ordered_query(), offset=0, limit=None)
        found = await self._live.call(self._source.rows, everything, self._shape)
        await forms.switch(self._live, [row.listing for row in rows or found])
