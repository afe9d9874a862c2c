"""Every connector with its health, above the instruments of the selected one."""

from functools import partial
from operator import attrgetter

from PySide6.QtWidgets import QWidget

from gtdesk.desk import connectors
from gtdesk.desk.connectors import ConnectorRow
from gtdesk.generated.connectors import Ui_Connectors
from gtdesk.gui.connectors import forms
from gtdesk.gui.connectors.badges import IDLE, STOPPED, TROUBLED, WORKING
from gtdesk.gui.connectors.feeds import ConnectorFeeds
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Badge, Column, DataTable, Listed, Shape
from gtdesk.gui.widgets import ActionButton
from gtdesk.i18n import N_, _, counted
from gtdesk.market.connectors import Connector, all_connectors, connector_name


def _name(row: ConnectorRow) -> str:
    if row.connector:
        return row.connector.name
    return connector_name(row.id) if row.id else _("Without a connector")


def _status(row: ConnectorRow) -> tuple[str, Badge]:
    if not row.feeds:
        return _("Not in use"), IDLE
    if not row.id:
        return _("No prices arrive"), TROUBLED
    if row.is_lacking:
        return _("Only in GT"), TROUBLED
    if row.lacks_key:
        return _("Key missing"), STOPPED
    if row.failing == row.instruments:
        return _("Failing"), STOPPED
    if row.failing:
        return _("Partly failing"), TROUBLED
    return (_("Held up"), TROUBLED) if row.latest_failure else (_("No failure"), WORKING)


def _cause(row: ConnectorRow) -> str:
    return latest.cause if (latest := row.latest_failure) else ""


COLUMNS: list[Column[ConnectorRow]] = [
    Column("name", N_("Connector"), _name, width=190),
    Column(
        "status",
        N_("Status"),
        lambda row: _status(row)[0],
        badge=lambda row: _status(row)[1],
        width=160,
    ),
    Column("instruments", N_("Instruments"), attrgetter("instruments"), numeric=True, width=105),
    Column("failing", N_("With failures"), attrgetter("failing"), numeric=True, width=110),
    Column("cause", N_("Latest failure"), _cause, stretches=True),
]


class ConnectorsView(QWidget):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self._live = live
        self.ui = Ui_Connectors()
        self.ui.setupUi(self)
        shape = Shape(COLUMNS, key=attrgetter("id"))
        self.table = DataTable(
            live, "connectors", _("Connectors"), shape, Listed(connectors.overview)
        )
        self.feeds = ConnectorFeeds(live)
        self.ui.splitter.addWidget(self.table)
        self.ui.splitter.addWidget(self.feeds)
        self.ui.splitter.setSizes([800, 1200])
        for connector in filter(attrgetter("api_key"), all_connectors().values()):
            action = self.table.add_row_action(
                _("{connector} key…").format(connector=connector.name),
                partial(self._ask_for_key, connector),
                when=lambda rows: True,
                icon="key-outline",
            )
            self.ui.tools.addWidget(ActionButton(action))
        self.table.selection_changed.connect(self._follow_selection)
        self.table.loaded.connect(self._sum_up)

    def _follow_selection(self) -> None:
        selected = self.table.selected()
        names = ", ".join(map(_name, selected))
        self.feeds.show_rows(names, [feed for row in selected for feed in row.feeds])

    def _sum_up(self) -> None:
        rows = self.table.rows
        unfed = [row for row in rows if row.is_lacking or not row.id]
        count = len({feed.listing.id for row in unfed for feed in row.feeds})
        self.ui.advice.setText(
            counted(
                "{n} instrument gets no data here until you switch its connector.",
                "{n} instruments get no data here until you switch their connector.",
                count,
            )
            if count
            else _("The price update asks these connectors every morning.")
        )
        if rows and not self.table.selected():
            self.table.select((unfed or [row for row in rows if row.feeds] or rows)[0].id)

    async def _ask_for_key(self, connector: Connector, _rows: list[ConnectorRow]) -> None:
        await forms.ask_for_key(self._live, connector)
        self.table.refresh()
