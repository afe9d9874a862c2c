"""The filter for task types, which both monitors share."""

from collections.abc import Iterable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QTreeWidgetItem, QWidget

from gtdesk.generated.type_filter import Ui_TypeFilter
from gtdesk.gui.preferences import Preference
from gtdesk.gui.widgets import SearchField
from gtdesk.i18n import _
from gtdesk.queue import TaskType
from gtdesk.queue.groups import by_group

# What is hidden is remembered, not what is shown, so that a new type is never missed.
HIDDEN_TYPES: Preference[list[int]] = Preference("monitor/hidden_types", [])

TICKED, UNTICKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked


class TypeFilterDialog(QDialog):
    def __init__(self, parent: QWidget, types: Iterable[TaskType], hidden: Iterable[int]) -> None:
        super().__init__(parent)
        self.ui = Ui_TypeFilter()
        self.ui.setupUi(self)
        self._apply = self.ui.buttons.button(QDialogButtonBox.StandardButton.Ok)
        self._apply.setText(_("Apply"))
        self.items: dict[int, QTreeWidgetItem] = {}
        self._groups: list[tuple[QTreeWidgetItem, list[QTreeWidgetItem]]] = []
        for title, members in by_group(types).items():
            group = self._add_group(_(title))
            for type_ in members:
                item = self.items[type_.id] = QTreeWidgetItem(group, [type_.label])
                item.setCheckState(0, UNTICKED if type_.id in hidden else TICKED)
            self._groups.append((group, [self.items[type_.id] for type_ in members]))
        self.ui.types.expandAll()
        self.search = SearchField(self._show_matches)
        self.search.setMaximumWidth(self.maximumWidth())
        self.ui.page.insertWidget(1, self.search)
        self.search.setFocus()
        self.ui.types.itemChanged.connect(self._require_one)
        self.ui.all.clicked.connect(partial(self._set_all, TICKED))
        self.ui.none.clicked.connect(partial(self._set_all, UNTICKED))
        self.ui.buttons.accepted.connect(self.accept)
        self.ui.buttons.rejected.connect(self.reject)

    @property
    def hidden(self) -> list[int]:
        return [type_id for type_id, item in self.items.items() if item.checkState(0) == UNTICKED]

    def _add_group(self, title: str) -> QTreeWidgetItem:
        group = QTreeWidgetItem(self.ui.types, [title])
        group.setFlags(group.flags() | Qt.ItemFlag.ItemIsAutoTristate)
        font = group.font(0)
        font.setBold(True)
        group.setFont(0, font)
        return group

    def _show_matches(self, text: str) -> None:
        words = text.casefold().split()
        for group, items in self._groups:
            for item in items:
                names = f"{group.text(0)} {item.text(0)}".casefold()
                item.setHidden(not all(word in names for word in words))
            group.setHidden(all(item.isHidden() for item in items))

    def _set_all(self, state: Qt.CheckState, _checked: bool = False) -> None:
        """Of those that the search shows."""
        for item in self.items.values():
            if not item.isHidden():
                item.setCheckState(0, state)

    def _require_one(self) -> None:
        self._apply.setEnabled(len(self.hidden) < len(self.items))
