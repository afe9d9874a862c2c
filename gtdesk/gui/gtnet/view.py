"""What GTNet's tabs share: their layout, and knowing how GTNet stands."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtWidgets import QWidget

from gtdesk.desk import gtnet_views
from gtdesk.desk.gtnet_views import Standing
from gtdesk.generated.gtnet_view import Ui_GtnetView
from gtdesk.gui import timers
from gtdesk.gui.forms import ChoiceField
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.table import DataTable
from gtdesk.gui.widgets import SearchField
from gtdesk.i18n import _

# Maintenance begins and announcements expire without any change in the store.
CLOCK_WATCH_MILLISECONDS = 60_000


class GtnetView(QWidget):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self.live = live
        self.standing = Standing()
        self.ui = Ui_GtnetView()
        self.ui.setupUi(self)
        self.refresher = Refresher(self, live, self._refresh)
        timers.every(self, CLOCK_WATCH_MILLISECONDS, self.refresher.request)

    async def refresh(self) -> None:
        """Follows every change of the store, once `standing` is current."""

    async def _refresh(self) -> None:
        self.standing = await self.live.call(gtnet_views.standing)
        await self.refresh()


class GtnetTablesView(GtnetView):
    """Shows one of several tables, and searches in it."""

    def offer(self, tables: Mapping[str, DataTable[Any]]) -> None:
        self._tables = list(tables.values())
        self.choice = ChoiceField[DataTable[Any]](_("Show"), [(t, n) for n, t in tables.items()])
        self.choice.combo.setMinimumContentsLength(max(map(len, tables)))
        self.choice.changed.connect(self._turn)
        self.search = SearchField(self._search)
        self.ui.filters.addWidget(self.choice.widget)
        self.ui.tools.addWidget(self.search)
        for table in self._tables:
            self.ui.splitter.addWidget(table)
        self._turn()

    @property
    def table(self) -> DataTable[Any]:
        return self.choice.value

    async def refresh(self) -> None:
        self.table.refresh()  # what its actions allow depends on the standing

    def _turn(self) -> None:
        for table in self._tables:
            table.setVisible(table is self.table)

    def _search(self, text: str) -> None:
        for table in self._tables:
            table.search(text)
