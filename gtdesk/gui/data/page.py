"""The Data section: a grouped list of views, each loaded when it is first visited."""

from pkgutil import resolve_name
from typing import NamedTuple, cast

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QListWidgetItem, QWidget

from gtdesk.generated.data_page import Ui_DataPage
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.widgets.page import Page
from gtdesk.i18n import N_, _


class View(NamedTuple):
    key: str
    title: str
    builder: str  # below `gtdesk.gui`; called with the `LiveDesk`, it returns the widget


GROUPS: dict[str, list[View]] = {
    N_("Books"): [
        View("clients", N_("Clients"), "data.clients:ClientsView"),
        View("portfolios", N_("Portfolios"), "data.portfolios:PortfoliosView"),
        View("accounts", N_("Accounts"), "data.accounts:AccountsView"),
        View("transactions", N_("Transactions"), "data.transactions:TransactionsView"),
        View("orders", N_("Standing orders"), "orders.view:OrdersView"),
    ],
    N_("Market"): [
        View("securities", N_("Securities"), "data.securities:SecuritiesView"),
        View("pairs", N_("Currency pairs"), "data.pairs:PairsView"),
        View("asset_classes", N_("Asset classes"), "data.asset_classes:AssetClassesView"),
    ],
    N_("Calendars"): [
        View("exchanges", N_("Stock exchanges"), "calendars.exchanges:ExchangesView"),
        View("rule_sets", N_("Rule sets"), "calendars.rule_sets:RuleSetsView"),
    ],
    N_("Automation"): [
        View("connectors", N_("Connectors"), "connectors.health:ConnectorsView"),
        View("alerts", N_("Alerts"), "alerts.listing:AlertsView"),
        View("alert_diagnostics", N_("Alert diagnostics"), "alerts.diagnostics:DiagnosticsView"),
        View("fields", N_("Fields"), "fields.view:FieldsView"),
    ],
    N_("Access"): [
        View("users", N_("Users"), "data.users:UsersView"),
        View("model_keys", N_("Language-model keys"), "fields.keys:KeysView"),
    ],
}


class DataPage(Page):
    """A link's target is a view's key, or a key and what that view's `show_target` takes."""

    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live)
        self.ui = Ui_DataPage()
        self.ui.setupUi(self)
        self._views: dict[int, View] = {}  # by row of the list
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
