"""A table's header: which columns show, how wide and in what order, remembered per table."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QObject, QPoint, Qt, Signal
from PySide6.QtWidgets import QMenu, QTreeView

from gtdesk.gui import theme, timers
from gtdesk.gui.preferences import Preference
from gtdesk.gui.table.columns import Column
from gtdesk.gui.table.widths import WidthHint, distribute
from gtdesk.i18n import _

MEASURED_LENGTH = 60
# The paddings of style.qss, and the room of a badge.
HEADING_MARGIN, CELL_MARGIN, BADGE_WIDTH = 18, 18, 22


class ColumnSettings(QObject):
    order_changed = Signal()

    def __init__(
        self,
        view: QTreeView,
        name: str,
        columns: Sequence[Column[Any]],
        default_order: tuple[str, bool] | None,
    ) -> None:
        super().__init__(view)
        self._view = view
        self._header = view.header()
        self._columns = columns
        self._keys = [column.key for column in columns]
        self._default_order = default_order
        self._saved: Preference[dict[str, Any]] = Preference(f"tables/{name}", {})
        self._is_arranging = False
        self._dragged: dict[str, int] = {}  # the widths that the user has set
        self._contents = dict.fromkeys(self._keys, 0)
        self.order = default_order  # the sort key, and whether it descends
        self.menu = QMenu(_("Columns"), view)
        self.menu.aboutToShow.connect(self._fill_menu)
        self.sort_menu = QMenu(_("Sort by"), view)
        self.sort_menu.aboutToShow.connect(self._fill_sort_menu)
        self._soon = timers.delay(self, 0, self._fit)

        self._header.setStretchLastSection(False)
        self._header.setSectionsClickable(True)
        self._header.setSortIndicatorShown(True)
        self._header.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self._arrange(self._saved.get())
        self._header.customContextMenuRequested.connect(self._show_menu)
        self._header.sectionClicked.connect(self.sort_by)
        self._header.sectionMoved.connect(self._save)
        self._header.sectionResized.connect(self._note_width)
        view.viewport().installEventFilter(self)

    def visible(self) -> list[Column[Any]]:
        shown = (i for i in self._sections() if not self._header.isSectionHidden(i))
        return [self._columns[section] for section in shown]

    def set_columns(self, columns: Sequence[Column[Any]], reset_model: Callable[[], None]) -> None:
        self._is_arranging = True
        self._columns, self._keys = columns, [column.key for column in columns]
        self._contents = dict.fromkeys(self._keys, 0)
        reset_model()
        self._arrange(self._saved.get())

    def set_visible(self, key: str, visible: bool) -> None:
        self._header.setSectionHidden(self._keys.index(key), not visible)
        self._show_order()
        self._save()

    def sort_by(self, section: int) -> None:
        if self._columns[section].sortable:
            key = self._keys[section]
            self.order = (key, self.order == (key, False))
            self._save()
            self.order_changed.emit()
        self._show_order()

    def make_room_for(self, rows: Sequence[Any], columns: Sequence[Column[Any]]) -> None:
        """Widen the columns for these rows. They never shrink, so that they do not jitter."""
        advance = self._view.fontMetrics().horizontalAdvance
        for column in (c for at, c in enumerate(columns) if not self._header.isSectionHidden(at)):
            for row in rows:
                width = advance(column.text_of(row)[:MEASURED_LENGTH]) + CELL_MARGIN
                width += BADGE_WIDTH if column.badge and column.badge(row) else 0
                self._contents[column.key] = max(self._contents[column.key], width)
        self._fit()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._fit()
        return False

    def _sections(self) -> list[int]:
        return [self._header.logicalIndex(place) for place in range(len(self._columns))]

    def _arrange(self, saved: dict[str, Any]) -> None:
        self._is_arranging = True
        self._dragged = dict(saved.get("widths", {}))
        known = [key for key in saved.get("keys", self._keys) if key in self._keys]
        for place, key in enumerate(known):
            self._header.moveSection(self._header.visualIndex(self._keys.index(key)), place)
        for section, column in enumerate(self._columns):
            hidden = saved.get("hidden", {}).get(column.key, column.hidden)
            self._header.setSectionHidden(section, hidden)
        key, descending = saved.get("order") or (None, False)
        self.order = (key, descending) if key in self._keys else self._default_order
        self._is_arranging = False
        self._show_order()
        self._fit()

    def _fit(self) -> None:
        """The room that is left goes to the stretching column, or else to the last."""
        shown = self.visible()
        elastic = next((at for at, column in enumerate(shown) if column.stretches), -1)
        hints = [self._width_hint(column) for column in shown]
        widths = distribute(self._view.viewport().width(), hints, elastic)
        self._is_arranging = True
        for column, width in zip(shown, widths, strict=True):
            self._header.resizeSection(self._keys.index(column.key), width)
        self._is_arranging = False

    def _width_hint(self, column: Column[Any]) -> WidthHint:
        if dragged := self._dragged.get(column.key):
            return WidthHint(declared=dragged, heading=dragged, content=dragged)
        heading = self._header.fontMetrics().horizontalAdvance(_(column.title)) + HEADING_MARGIN
        content = max(self._contents[column.key], column.width if column.stretches else 0)
        if column is self._columns[0] and self._view.rootIsDecorated():
            content += self._view.indentation()
        return WidthHint(declared=column.width, heading=heading, content=content)

    def _note_width(self, section: int, old: int, new: int) -> None:
        if not self._is_arranging and old and new:  # hiding and showing resize too
            self._dragged[self._keys[section]] = new
            self._save()

    def _save(self) -> None:
        if self._is_arranging:
            return
        hidden = {key: self._header.isSectionHidden(i) for i, key in enumerate(self._keys)}
        keys = [self._keys[section] for section in self._sections()]
        self._saved.set(
            {"keys": keys, "hidden": hidden, "widths": self._dragged, "order": self.order}
        )
        self._soon.start()

    def _reset(self) -> None:
        self._saved.set({})
        self._arrange({})
        self.order_changed.emit()

    def _show_order(self) -> None:
        key, descending = self.order or (None, False)
        direction = Qt.SortOrder.DescendingOrder if descending else Qt.SortOrder.AscendingOrder
        is_shown = key is not None and not self._header.isSectionHidden(self._keys.index(key))
        self._header.setSortIndicator(self._keys.index(key) if key and is_shown else -1, direction)

    def _fill_menu(self) -> None:
        self.menu.clear()
        for section in self._sections():
            action = self.menu.addAction(_(self._columns[section].title).replace("&", "&&"))
            action.setCheckable(True)
            action.setChecked(not self._header.isSectionHidden(section))
            action.setEnabled(section != 0)  # it carries the arrows that open rows
            action.toggled.connect(partial(self.set_visible, self._keys[section]))
        self.menu.addSeparator()
        self.menu.addAction(_("Reset columns")).triggered.connect(self._reset)

    def _fill_sort_menu(self) -> None:
        """Offer sorting in a menu, since the header cannot be reached by keyboard."""
        self.sort_menu.clear()
        key, descending = self.order or (None, False)
        for column in (column for column in self.visible() if column.sortable):
            section = self._keys.index(column.key)
            action = self.sort_menu.addAction(_(column.title), partial(self.sort_by, section))
            if column.key == key:
                action.setIcon(theme.icon("chevron-down" if descending else "chevron-up"))

    def _show_menu(self, at: QPoint) -> None:
        self.menu.popup(self._header.mapToGlobal(at))
