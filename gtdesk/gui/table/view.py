"""The table widget, which keeps itself current and holds only the rows near those in view."""

from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import replace
from typing import Generic

from PySide6.QtCore import (
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QPoint,
    Qt,
    Signal,
)
from PySide6.QtGui import QAction, QContextMenuEvent, QGuiApplication, QKeySequence, QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QMenu, QTreeView, QVBoxLayout

from gtdesk.desk import Desk
from gtdesk.gui import dialogs, theme, timers
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.table import export
from gtdesk.gui.table.columns import Column, Note, Row, Shape
from gtdesk.gui.table.delegate import CellDelegate
from gtdesk.gui.table.header import ColumnSettings
from gtdesk.gui.table.model import RowModel
from gtdesk.gui.table.sources import Listed, Paged
from gtdesk.gui.widgets import Placeholder
from gtdesk.i18n import _
from gtdesk.store.paging import Query

PAGE = 200
MOST_ROWS = 1000
MEASURED_ROWS = 25
FEWEST_LINES = 60  # more than a window shows
REST_MILLISECONDS = 100
LEAST_HEIGHT_FOR_ICON = 140  # of an empty table; in a lower one, the words need the room

Shortcut = QKeySequence.StandardKey | str


class DataTable(QTreeView, Generic[Row]):
    """`name` keys its remembered columns and names its export. Rows must compare by value."""

    loaded = Signal()
    selection_changed = Signal()  # also when a selected row has changed

    def __init__(
        self,
        live: LiveDesk,
        name: str,
        title: str,
        shape: Shape[Row],
        source: Listed[Row] | Paged[Row],
        *,
        order: tuple[str, bool] | None = None,
    ) -> None:
        super().__init__()
        self._live = live
        self._name = name
        self._source = source
        self._shape = shape
        self._query = Query(limit=PAGE)
        self._revision = 0  # rises with every new question, so that late answers are dropped
        self._is_paging = False
        self._has_more = False
        self._wanted_key: Hashable = None
        self._conditions: dict[QAction, Callable[[list[Row]], bool]] = {}

        self.rows_model = RowModel(shape, self)
        self.setModel(self.rows_model)
        self.setItemDelegate(CellDelegate(self, self.rows_model))
        self.setAccessibleName(title)
        self.setRootIsDecorated(shape.children is not None)
        wraps = any(column.wraps for column in shape.columns)
        self.setUniformRowHeights(shape.children is None and not wraps)
        if wraps:
            self.header().sectionResized.connect(lambda: self.scheduleDelayedItemsLayout())
        self.setAllColumnsShowFocus(True)
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerItem)
        self.column_settings = ColumnSettings(self, name, shape.columns, order)
        self.placeholder = Placeholder()
        holder = QVBoxLayout(self.viewport())
        holder.setContentsMargins(0, 0, 0, 0)
        holder.addWidget(self.placeholder)
        self.placeholder.hide()
        self.when_empty: Callable[[], None] = lambda: self.placeholder.say(_("Nothing here yet"))

        self.menu = QMenu(self)
        self._own_actions = self.menu.addSeparator()
        self.copy_action = self._new_action(
            _("Copy"), self._copy, bool, QKeySequence.StandardKey.Copy
        )
        self.export_action = self._new_action(_("Export as CSV…"), self._export, lambda rows: True)
        self.menu.addActions([self.copy_action, self.export_action])
        self.menu.addMenu(self.column_settings.sort_menu)
        self.menu.addMenu(self.column_settings.menu)

        self._after_moving = timers.delay(self, REST_MILLISECONDS, self._fit_columns)
        self._refresher = Refresher(self, live, self._load)
        self.column_settings.order_changed.connect(self.start_over)
        self.verticalScrollBar().valueChanged.connect(self._page_at_the_ends)
        self.selectionModel().selectionChanged.connect(self._note_selection)
        self.verticalScrollBar().valueChanged.connect(lambda: self._after_moving.start())
        self.expanded.connect(lambda: self._after_moving.start())
        self.expanded.connect(self._span_notes)
        self.collapsed.connect(self._return_to_the_start_if_stuck)
        self.rows_model.rowsInserted.connect(self._span_notes)

    @property
    def rows(self) -> list[Row]:
        return self.rows_model.rows

    def selected(self) -> list[Row]:
        """The selected rows. A selected note stands for the row that it belongs to."""
        found: dict[int, Row] = {}
        for index in self.selectionModel().selectedRows():
            while isinstance(item := self.rows_model.item(index), Note):
                index = index.parent()
            found[id(item)] = item
        return list(found.values())

    def select(self, key: Hashable, position: int | None = None) -> None:
        """Select and show a row, now or when the next load brings it.

        With its `position` among all rows, the table pages there.
        """
        self._wanted_key = key
        if not self._is_paging:  # else the rows in view are about to go
            self._select_wanted()
        if self._wanted_key is not None and position is not None:
            self._ask(offset=max(position - PAGE, 0), limit=2 * PAGE)
        self.refresh()

    def select_first(self) -> None:
        """Select the first row once the next load has finished."""
        self.loaded.connect(self._select_top, Qt.ConnectionType.SingleShotConnection)
        self.start_over()

    def add_row_action(
        self,
        text: str,
        run: Callable[[list[Row]], Awaitable[object]],
        *,
        when: Callable[[list[Row]], bool] = bool,
        icon: str | None = None,
        shortcut: Shortcut | None = None,
        writes: bool = True,
    ) -> QAction:
        """Add to the context menu what can be done with the selected rows, `when` they allow it."""
        is_allowed = self._live.can_write or not writes
        action = self._new_action(text, run, lambda rows: is_allowed and when(rows), shortcut)
        if icon is not None:
            action.setIcon(theme.icon(icon))
        self.menu.insertAction(self._own_actions, action)
        return action

    def arranged(self, rows: Sequence[Row]) -> Sequence[Row]:
        """The lines that show these rows of the source. A subclass may fold some into one."""
        return rows

    def search(self, text: str) -> None:
        self._query = replace(self._query, search=text)
        self.start_over()

    def set_source(self, source: Listed[Row] | Paged[Row]) -> None:
        self._source = source
        self.start_over()

    def set_columns(self, columns: Sequence[Column[Row]]) -> None:
        """For columns that depend on the store. The current row stays selected."""
        selected = self.selected()
        self._shape = replace(self._shape, columns=columns)
        self.column_settings.set_columns(columns, lambda: self.rows_model.set_shape(self._shape))
        if selected:
            self.select(self._shape.key(selected[0]))
        self.refresh()

    def start_over(self) -> None:
        self._ask(offset=0, limit=PAGE)
        self.scrollToTop()

    def refresh(self) -> None:
        self._refresher.request()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.placeholder.ui.icon.setVisible(event.size().height() >= LEAST_HEIGHT_FOR_ICON)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.menu.popup(event.globalPos())

    def _new_action(
        self,
        text: str,
        run: Callable[[list[Row]], Awaitable[object]],
        when: Callable[[list[Row]], bool],
        shortcut: Shortcut | None = None,
    ) -> QAction:
        action = QAction(text, self)
        action.triggered.connect(self._live.slot(lambda: run(self.selected())))
        if shortcut is not None:
            action.setShortcut(QKeySequence(shortcut))
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        action.setEnabled(when([]))
        self._conditions[action] = when
        self.addAction(action)
        return action

    def _ask(self, *, offset: int, limit: int) -> None:
        self._query = replace(self._query, offset=offset, limit=limit)
        self._revision += 1
        self._is_paging = True
        self.refresh()

    def ordered_query(self) -> Query:
        sort_key, descending = self.column_settings.order or (None, False)
        return replace(self._query, sort_key=sort_key, descending=descending)

    async def _load(self) -> None:
        revision, query = self._revision, self.ordered_query()
        rows = await self._live.call(self._source.rows, query, self._shape)
        if revision != self._revision:
            return
        if query.offset and not rows:
            self.start_over()
            return
        self._has_more = len(rows) >= (query.limit or PAGE)
        lines = self.arranged(rows)
        self._show(lines)
        self._is_paging = False
        self._select_wanted()
        self._note_selection()
        self.loaded.emit()
        if len(lines) < FEWEST_LINES and self._query.limit != MOST_ROWS and self._has_more:
            self._ask_for_more()  # too few lines to scroll to their end

    def _show(self, rows: Sequence[Row]) -> None:
        # At the very top the user watches new rows arrive; anywhere else the view stays put.
        is_scrolled = self.verticalScrollBar().value() > 0
        has_slid = self._is_paging and self._query.limit != PAGE
        anchor = QPersistentModelIndex(self.indexAt(QPoint(0, 0)))
        self.rows_model.set_rows(rows)
        self.viewport().update()  # a new row may have changed the decimals of the others
        if (is_scrolled or has_slid) and anchor.isValid():
            left = self.horizontalScrollBar().value()
            self.scrollTo(anchor, QAbstractItemView.ScrollHint.PositionAtTop)
            self.horizontalScrollBar().setValue(left)
        self._fit_columns()
        if not rows and self._query.search:
            self.placeholder.say(_("Nothing found"), _("Try fewer or other words."), "magnify")
        elif not rows:
            self.when_empty()
        self.placeholder.setVisible(not rows)

    def _fit_columns(self) -> None:
        """Fit the columns to the visible rows, child rows included."""
        in_view: list[Row | Note] = []
        index = self.indexAt(QPoint(0, 0))
        while index.isValid() and len(in_view) < MEASURED_ROWS:
            in_view.append(self.rows_model.item(index))
            index = self.indexBelow(index)
        rows = [row for row in in_view if not isinstance(row, Note)]
        self.column_settings.make_room_for(rows, self.rows_model.columns)

    def _page_at_the_ends(self, position: int) -> None:
        if self._is_paging:
            return
        bar = self.verticalScrollBar()
        if position >= bar.maximum() - bar.pageStep() and self._has_more:
            self._ask_for_more()
        elif position <= bar.pageStep() and self._query.offset:
            self._ask(offset=max(self._query.offset - PAGE, 0), limit=self._query.limit or PAGE)

    def _ask_for_more(self) -> None:
        offset, limit = self._query.offset, self._query.limit or PAGE
        grown = min(limit + PAGE, MOST_ROWS)
        self._ask(offset=offset + limit + PAGE - grown, limit=grown)

    def _return_to_the_start_if_stuck(self) -> None:
        """Without a scroll bar, the rows before those that are loaded could not be reached."""
        self.executeDelayedItemsLayout()
        if self._query.offset and not self.verticalScrollBar().maximum():
            self.start_over()

    def _select_top(self) -> None:
        if self.rows:
            self.select(self._shape.key(self.rows[0]))

    def _select_wanted(self) -> None:
        if self._wanted_key is None:
            return
        if (index := self.rows_model.index_of(self._wanted_key)).isValid():
            self._wanted_key = None
            flags = QItemSelectionModel.SelectionFlag
            self.selectionModel().setCurrentIndex(index, flags.ClearAndSelect | flags.Rows)
            self.scrollTo(index)

    def _note_selection(self) -> None:
        selected = self.selected()
        for action, when in self._conditions.items():
            action.setEnabled(when(selected))
        self.selection_changed.emit()

    def _span_notes(self, parent: QModelIndex) -> None:
        if not parent.isValid():
            return
        for row in range(self.rows_model.rowCount(parent)):
            if isinstance(self.rows_model.item(self.rows_model.index(row, 0, parent)), Note):
                self.setFirstColumnSpanned(row, parent, True)

    async def _copy(self, rows: list[Row]) -> None:
        text = export.as_clipboard_text(self.column_settings.visible(), rows)
        QGuiApplication.clipboard().setText(text)

    async def _export(self, _selected: list[Row]) -> None:
        path = await dialogs.file_to_save(self, _("Export as CSV"), f"{self._name}.csv")
        if path is None:
            return
        source, shape = self._source, self._shape
        query = replace(self.ordered_query(), offset=0, limit=None)

        def write(desk: Desk) -> None:
            rows = shape.leaves(source.rows(desk, query, shape))
            export.write_csv(path, shape.exported or shape.columns, rows)

        await self._live.call(write)
