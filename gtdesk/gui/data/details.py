"""A list above tabs, which show the details of its selected row."""

from abc import abstractmethod
from collections.abc import Callable, Hashable
from functools import partial
from typing import Generic, NamedTuple

from PySide6.QtWidgets import QWidget

from gtdesk.generated.list_with_details import Ui_ListWithDetails
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Listed, Paged
from gtdesk.gui.table.columns import Row
from gtdesk.gui.widgets.list_editor import ListEditor, ListSpec
from gtdesk.i18n import _


class ListWithDetails(QWidget, Generic[Row]):
    def __init__(self, owners: ListEditor[Row]) -> None:
        super().__init__()
        self.owners = owners
        self._owner: Row | None = None
        self._followers: list[Callable[[Row | None], object]] = []
        self.ui = Ui_ListWithDetails()
        self.ui.setupUi(self)
        self.ui.list_area.addWidget(owners)
        self.ui.splitter.setSizes([1000, 1100])
        owners.table.selection_changed.connect(self._follow_selection)

    def add_tab(self, title: str, tab: QWidget, follow: Callable[[Row | None], object]) -> None:
        """`follow` is given the one selected row, or None, and again whenever that row changes."""
        self.ui.tabs.addTab(tab, title)
        self._followers.append(follow)

    def show_target(self, key: object, tab_title: str = "") -> None:
        self.owners.search.clear()
        self.owners.table.select(key)
        for index in range(self.ui.tabs.count()):
            if self.ui.tabs.tabText(index) == tab_title:
                self.ui.tabs.setCurrentIndex(index)

    def _follow_selection(self) -> None:
        selected = self.owners.table.selected()
        owner = selected[0] if len(selected) == 1 else None
        if owner != self._owner:
            self._owner = owner
            for follow in self._followers:
                follow(owner)


class Owner(NamedTuple):
    id: int
    name: str
    currency: str | None = None  # of a security


class DetailList(ListEditor[Row]):
    """A list of what belongs to one owner. Subclasses say how it is read and edited."""

    def __init__(self, live: LiveDesk, kind: ListSpec[Row]) -> None:
        super().__init__(live, kind)
        self.title = _(kind.title)
        self.owner: Owner | None = None
        self.search.hide()

    def show_owner(self, owner: Owner | None) -> None:
        if owner == self.owner:
            return
        self.owner = owner
        if owner is None:
            self.show_rows(None, None)
        else:
            self.show_rows(self._source_of(owner), partial(self._ask, owner), owner.name)

    @abstractmethod
    def _source_of(self, owner: Owner) -> Listed[Row] | Paged[Row]: ...

    @abstractmethod
    async def _ask(self, owner: Owner, row: Row | None) -> Hashable: ...
