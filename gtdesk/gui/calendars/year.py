"""A year of one exchange: a month to a line, with the weekdays one below the other."""

from datetime import date

from PySide6.QtCore import QLocale, QModelIndex, QPersistentModelIndex, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPen
from PySide6.QtWidgets import (
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidgetItem,
    QWidget,
)

from gtdesk import clock, formats, i18n
from gtdesk.calendars.exchanges import Exchange
from gtdesk.calendars.year import Day, DayStatus
from gtdesk.desk import calendars
from gtdesk.generated.exchange_year import Ui_ExchangeYear
from gtdesk.gui import theme
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.i18n import _, counted

MONTHS, COLUMNS = 12, 37  # 31 days that start on a Sunday
_STANDING = Qt.ItemDataRole.UserRole


def cell_of(day: date) -> tuple[int, int]:
    return day.month - 1, day.replace(day=1).weekday() + day.day - 1


def weekday_name(day: date) -> str:
    return QLocale(i18n.language()).dayName(day.isoweekday(), QLocale.FormatType.ShortFormat)


class YearView(QWidget):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self._live = live
        self._exchange: Exchange | None = None
        self._cells: dict[tuple[int, int], tuple[date, Day]] = {}
        self._hint = ""
        self._is_first_load = True
        self.ui = Ui_ExchangeYear()
        self.ui.setupUi(self)
        self.ui.year.setValue(clock.today().year)
        self._lay_out_grid()
        self._refresher = Refresher(self, live, self._load)
        self.ui.year.valueChanged.connect(self._reload)
        self.ui.grid.itemSelectionChanged.connect(self._explain)
        self.ui.mark.clicked.connect(live.slot(self._toggle_mark))
        self._reload()

    def show_exchange(self, exchange: Exchange | None) -> None:
        if exchange != self._exchange:
            self._exchange = exchange
            self._reload()

    def _lay_out_grid(self) -> None:
        grid, names = self.ui.grid, QLocale(i18n.language())
        short, narrow = QLocale.FormatType.ShortFormat, QLocale.FormatType.NarrowFormat
        grid.setRowCount(MONTHS)
        grid.setColumnCount(COLUMNS)
        grid.setItemDelegate(_DayPainter(grid))
        grid.setVerticalHeaderLabels(
            [names.standaloneMonthName(n + 1, short) for n in range(MONTHS)]
        )
        grid.setHorizontalHeaderLabels([names.dayName(n % 7 + 1, narrow) for n in range(COLUMNS)])
        grid.setStyleSheet(
            f"QTableView {{ border: 1px solid {theme.colours().line}; }}"
            "QHeaderView::section { padding: 2px 0; border: none; }"
            "QHeaderView::section:vertical { padding: 0 6px; }"
            f"QTableCornerButton::section {{ background: {theme.colours().base}; border: none; }}"
        )
        for header in (grid.horizontalHeader(), grid.verticalHeader()):
            header.setMinimumSectionSize(1)
            header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
            header.setSectionsClickable(False)
            header.setHighlightSections(False)
        grid.setFixedHeight((MONTHS + 1) * (self.fontMetrics().height() + 5))

    def _reload(self) -> None:
        """Clear the selection and reload, so that no day is marked at the wrong exchange."""
        self.ui.grid.clearSelection()
        self.ui.grid.setEnabled(False)
        self.ui.heading.setText(self._exchange.name if self._exchange else _("Trading calendar"))
        self._refresher.request()
        self._explain()

    async def _load(self) -> None:
        if self._is_first_load:
            self._is_first_load = False
            latest = await self._live.call(calendars.latest_year)
            if self.ui.year.value() == clock.today().year:  # unless the user was quicker
                self.ui.year.setValue(latest)
        exchange, number = self._exchange, self.ui.year.value()
        year = await self._live.call(calendars.year, exchange.id, number) if exchange else None
        if (exchange, number) != (self._exchange, self.ui.year.value()):
            return
        days = year.days if year else {}
        cells = {cell_of(day): (day, state) for day, state in days.items()}
        if cells != self._cells:
            self._fill(cells)
        self.ui.grid.setEnabled(bool(days))
        trading = sum(state.standing is DayStatus.OPEN for state in days.values())
        self._hint = counted("{n} trading day", "{n} trading days", trading) if days else ""
        legend = _("Filled days are closed, round ones by a user’s mark. Select one to see why.")
        self.ui.note.setText(
            (year.caution or legend) if year else _("Select a stock exchange above.")
        )
        self._explain()

    def _fill(self, cells: dict[tuple[int, int], tuple[date, Day]]) -> None:
        for cell in self._cells.keys() - cells.keys():
            self.ui.grid.takeItem(*cell)
        self._cells = cells
        for cell, (day, state) in cells.items():
            item = QTableWidgetItem(str(day.day))
            item.setData(_STANDING, state.standing.value)
            item.setData(Qt.ItemDataRole.AccessibleTextRole, _described(day, state))
            self.ui.grid.setItem(*cell, item)

    def _selected(self) -> tuple[date, Day] | None:
        indexes = self.ui.grid.selectedIndexes()
        return self._cells.get((indexes[0].row(), indexes[0].column())) if indexes else None

    def _explain(self) -> None:
        selected = self._selected()
        standing = selected[1].standing if selected else DayStatus.NO_CANDIDATE
        self.ui.reason.setText(_described(*selected) if selected else self._hint)
        is_marked = standing is DayStatus.MARKED
        self.ui.mark.setText(_("Remove mark") if is_marked else _("Mark as closed"))
        self.ui.mark.setEnabled(self._live.can_write and standing is not DayStatus.NO_CANDIDATE)

    async def _toggle_mark(self) -> None:
        if self._exchange is not None and (selected := self._selected()):
            day, state = selected
            change = (
                calendars.unmark_day if state.standing is DayStatus.MARKED else calendars.mark_day
            )
            await self._live.call(change, self._exchange.id, day)


def _described(day: date, state: Day) -> str:
    return f"{weekday_name(day)} {formats.day(day)}: {state.reason}"


class _DayPainter(QStyledItemDelegate):
    """Paints a day's cell. Closed days differ in shape as well as in colour."""

    def paint(
        self,
        painter: QPainter,
        option: QStyleOptionViewItem,
        index: QModelIndex | QPersistentModelIndex,
    ) -> None:
        if index.data(_STANDING) is None:
            return
        standing, colours = DayStatus(index.data(_STANDING)), theme.colours()
        whole = QRectF(option.rect)  # type: ignore[attr-defined]
        box, ink = whole.adjusted(1, 1, -1, -1), colours.text
        font = QFont(painter.font())
        font.setPointSizeF(font.pointSizeF() * 0.9)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        if standing is DayStatus.NO_CANDIDATE:
            ink = colours.faint
            painter.fillRect(whole, QColor(colours.stripe))
        elif standing is not DayStatus.OPEN:
            ink, is_marked = colours.base, standing is DayStatus.MARKED
            radius = box.height() / 2 if is_marked else 2
            font.setBold(True)
            painter.setBrush(QColor(colours.accent if is_marked else colours.warning))
            painter.drawRoundedRect(box, radius, radius)
        if option.state & QStyle.StateFlag.State_Selected:  # type: ignore[attr-defined]
            painter.setPen(QPen(QColor(colours.text), 2))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(box, 3, 3)
        painter.setPen(QColor(ink))
        painter.setFont(font)
        painter.drawText(whole, Qt.AlignmentFlag.AlignCenter, index.data())
        painter.restore()
