"""Paints what Qt's own cells cannot: notes and progress bars."""

from typing import Any

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QFontMetrics, QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem, QTreeView

from gtdesk.gui import theme
from gtdesk.gui.table.columns import Note
from gtdesk.gui.table.header import BADGE_WIDTH, CELL_MARGIN
from gtdesk.gui.table.model import Index, RowModel
from gtdesk.gui.theme import Tone

PADDING = 6
BAR_HEIGHT = 3
CELL_LINES = 5
NOTE_LINES = 12
NOTE_LENGTH = 1000
WRAPPED = Qt.TextFlag.TextWordWrap | Qt.AlignmentFlag.AlignTop


class CellDelegate(QStyledItemDelegate):
    def __init__(self, view: QTreeView, model: RowModel[Any]) -> None:
        super().__init__(view)
        self._view = view
        self._model = model
        self._fixed_font = fixed_font(view.font())
        self._row_size = QSize(0, view.fontMetrics().height() + 2 * PADDING)

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        item = self._model.item(index)
        if not isinstance(item, Note):
            column = self._model.columns[index.column()]
            return self._wrapped_size(index) if column.wraps else self._row_size
        detail = len(_last_lines(item)) * QFontMetrics(self._fixed_font).lineSpacing()
        return QSize(0, self._text_height(item) + detail + (3 if detail else 2) * PADDING)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        item = self._model.item(index)
        area: QRect = option.rect  # type: ignore[attr-defined]
        if isinstance(item, Note):
            self._paint_note(painter, area, item)
            return
        column = self._model.columns[index.column()]
        if column.wraps:
            option = QStyleOptionViewItem(option)
            option.features |= option.ViewItemFeature.WrapText  # type: ignore[attr-defined]
        super().paint(painter, option, index)
        if column.progress is not None and (fraction := column.progress(item)) is not None:
            bar = area.adjusted(4, area.height() - BAR_HEIGHT - 1, -4, -1)
            painter.fillRect(bar, QColor(theme.colours().line))
            bar.setWidth(round(bar.width() * fraction))
            painter.fillRect(bar, theme.colour(Tone.ACTIVE))

    def _wrapped_size(self, index: Index) -> QSize:
        badge = BADGE_WIDTH if index.data(Qt.ItemDataRole.DecorationRole) else 0
        room = QRect(0, 0, self._view.columnWidth(index.column()) - CELL_MARGIN - badge, 0)
        metrics = self._view.fontMetrics()
        height = metrics.boundingRect(room, WRAPPED, index.data()).height()
        return QSize(0, min(height, CELL_LINES * metrics.lineSpacing()) + 2 * PADDING)

    def _paint_note(self, painter: QPainter, area: QRect, note: Note) -> None:
        painter.save()
        painter.setClipRect(area)
        painter.fillRect(area, QColor(theme.colours().stripe))
        text = QRect(area.left() + PADDING, area.top() + PADDING, self._text_width(), area.height())
        painter.setPen(theme.colour(Tone.PLAIN))
        painter.drawText(text, WRAPPED, note.text[:NOTE_LENGTH])
        painter.setFont(self._fixed_font)
        painter.setPen(theme.colour(Tone.MUTED))
        text.translate(0, self._text_height(note) + PADDING)
        painter.drawText(text, Qt.AlignmentFlag.AlignTop, "\n".join(_last_lines(note)))
        painter.restore()

    def _text_width(self) -> int:
        return self._view.viewport().width() - 2 * self._view.indentation() - 2 * PADDING

    def _text_height(self, note: Note) -> int:
        room = QRect(0, 0, self._text_width(), 0)
        metrics = self._view.fontMetrics()
        return metrics.boundingRect(room, WRAPPED, note.text[:NOTE_LENGTH]).height()


def fixed_font(beside: QFont) -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setStyleHint(QFont.StyleHint.Monospace)
    font.setPointSizeF(beside.pointSizeF() * 0.92)
    return font


def _last_lines(note: Note) -> list[str]:
    """The last lines of a text, since a trace ends with the error itself."""
    lines = note.detail.splitlines()
    return lines if len(lines) <= NOTE_LINES else ["…", *lines[-NOTE_LINES:]]
