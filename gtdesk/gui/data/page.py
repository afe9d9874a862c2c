"""The Data section: a grouped list of views, each loaded when it is first visited."""

from pkgutil import resolve_name
from typing import NamedTuple, cast

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QListWidgetItem, QWidget

from gtdesk.generated.data_page import Ui_DataPage
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.widgets.page import Page
from gtdesk.i18n import N_, _


class DataView(NamedTuple):
    key: str
    title: str
    builder: str  # below `gtdesk.gui`; called with the `LiveDesk`, it returns the widget


GROUPS: dict[str, list[DataView]] = {
    N_("Books"): [
        DataView("clients", N_("Clients"), "data.clients:ClientsView"),
        DataView("portfolios", N_("Portfolios"), "data.portfolios:PortfoliosView"),
        DataView("accounts", N_("Accounts"), "data.accounts:AccountsView"),
        DataView("transactions", N_("Transactions"), "data.transactions:TransactionsView"),
        DataView("orders", N_("Standing orders"), "orders.view:OrdersView"),
    ],
    N_("Market"): [
        DataView("securities", N_("Securities"), "data.securities:SecuritiesView"),
        DataView("pairs", N_("Currency pairs"), "data.pairs:PairsView"),
        DataView("asset_classes", N_("Asset classes"), "data.asset_classes:AssetClassesView"),
    ],
    N_("Calendars"): [
        DataView("exchanges", N_("Stock exchanges"), "calendars.exchanges:ExchangesView"),
        DataView("rule_sets", N_("Rule sets"), "calendars.rule_sets:RuleSetsView"),
    ],
    N_("Automation"): [
        DataView("connectors", N_("Connectors"), "connectors.health:ConnectorsView"),
        DataView(
            "generic_connectors",
            N_("Generic connectors"),
            "connectors.generic:GenericConnectorsView",
        ),
        DataView("alerts", N_("Alerts"), "alerts.listing:AlertsView"),
        DataView(
            "alert_diagnostics", N_("Alert diagnostics"), "alerts.diagnostics:DiagnosticsView"
        ),
        DataView("fields", N_("Fields"), "fields.view:FieldsView"),
    ],
    N_("Access"): [
        DataView("users", N_("Users"), "data.users:UsersView"),
        DataView("model_keys", N_("Language-model keys"), "fields.keys:KeysView"),
    ],
}


class DataPage(Page):
    """A link's target is a view's key, or a key and what that view's `show_target` takes."""

    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live)
        self.ui = Ui_DataPage()
        self.ui.setupUi(self)
        self._views: dict[int, DataView] = {}  # by row of the list
        self._built: dict[str, QWidget] = {}
        for title, views in GROUPS.items():
            if views:
                self._add_heading(_(title))
            for view in views:
                self._views[self.ui.subjects.count()] = view
                self._add_row(_(view.title), padding=10)
        self.ui.subjects.currentRowChanged.connect(self._turn_to)
        self.ui.subjects.setCurrentRow(min(self._views))

    @property
    def view_key(self) -> str:
        return self._views[self.ui.subjects.currentRow()].key

    @property
    def current(self) -> QWidget:
        return cast(QWidget, self.ui.views.currentWidget())

    def show_target(self, target: object) -> None:
        key, *within = target if isinstance(target, tuple) else (target,)
        (row,) = (row for row, view in self._views.items() if view.key == key)
        self.ui.subjects.setCurrentRow(row)
        if within:
            self.current.show_target(*within)  # type: ignore[attr-defined]

    def _add_heading(self, text: str) -> None:
        item = self._add_row(text, padding=14)
        item.setFlags(Qt.ItemFlag.NoItemFlags)
        item.setTextAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignBottom)
        font = self.font()
        font.setBold(True)
        font.setPointSizeF(font.pointSizeF() * 0.9)
        item.setFont(font)

    def _add_row(self, text: str, padding: int) -> QListWidgetItem:
        item = QListWidgetItem(text, self.ui.subjects)
        item.setSizeHint(QSize(0, self.fontMetrics().height() + padding))
        return item

    def _turn_to(self, row: int) -> None:
        view = self._views[row]
        if view.key not in self._built:
            self._built[view.key] = resolve_name(f"gtdesk.gui.{view.builder}")(self.live)
            self.ui.views.addWidget(self._built[view.key])
        self.ui.title.setText(_(view.title))
        self.ui.views.setCurrentWidget(self._built[view.key])
