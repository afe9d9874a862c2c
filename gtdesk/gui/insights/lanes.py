"""A time chart of spans in named lanes."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent

from gtdesk.gui import theme
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets.chart import TimeChart

NAMES_WIDTH, NAMES_MARGIN = 330, 20
FRAME_HEIGHT = 90  # title, axis and margins
BAR_HEIGHT = 0.5  # of a lane
REACH_PIXELS = 6
MARGIN_SECONDS = 1
STEPS: dict[int, tuple[int, int]] = {  # in lanes and in spans
    Qt.Key.Key_Up: (-1, 0),
    Qt.Key.Key_Down: (1, 0),
    Qt.Key.Key_Left: (0, -1),
    Qt.Key.Key_Right: (0, 1),
}
ZOOMS: dict[int, float] = {Qt.Key.Key_Plus: 0.5, Qt.Key.Key_Minus: 2}


class Span(NamedTuple):
    key: int
    start: datetime
    end: datetime
    tone: Tone
    is_crossed: bool


class _Cursor(NamedTuple):
    lane: int
    span: Span


class LaneChart(TimeChart):
    """A span too short for a bar still shows as a dot, or as a cross.

    The arrow keys move a ring from span to span, + and - zoom around it, and Enter chooses it.
    """

    pointed_at = Signal(object)  # a span's key, or None
    chosen = Signal(int)

    def __init__(self, title: str) -> None:
        super().__init__(title, in_days=False)
        self._lanes: list[Sequence[Span]] = []
        self._cursor: _Cursor | None = None
        pen = pg.mkPen(theme.colour(Tone.ACTIVE), width=2)
        self._ring = pg.ScatterPlotItem(size=19, pen=pen, brush=None)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.plot.getViewWidget().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.plot.setTitle(title, color=theme.colours().muted, size="9pt")
        self.plot.hideButtons()
        self.plot.disableAutoRange()
        self.plot.invertY(True)
        self.plot.getViewBox().setAutoVisible(y=False)
        self.plot.showGrid(x=True, y=False, alpha=0.35)
        self.plot.getAxis("left").setWidth(NAMES_WIDTH)
        self.plot.scene().sigMouseMoved.connect(self._point)
        self.plot.scene().sigMouseClicked.connect(self._click)

    def set_lanes(self, lanes: Mapping[str, Sequence[Span]]) -> None:
        self._lanes = list(lanes.values())
        self.clear()
        self.plot.getAxis("left").setTicks([list(enumerate(map(self._shortened, lanes)))])
        self.plot.setYRange(-0.6, len(lanes) - 0.4, padding=0)
        self.setMinimumHeight(len(lanes) * (self.fontMetrics().height() + 2) + FRAME_HEIGHT)
        for is_crossed, tone in product((False, True), Tone):  # red crosses lie on top
            places = [
                (lane, span.start.timestamp(), span.end.timestamp())
                for lane, spans in enumerate(self._lanes)
                for span in spans
                if span.tone is tone and span.is_crossed == is_crossed
            ]
            if places:
                self._draw(np.array(places), tone, is_crossed)
        self.plot.addItem(self._ring)
        if self._cursor is not None:
            self._move_near(self._cursor.lane, self._cursor.span.start)

    def show_between(self, start: datetime, end: datetime) -> None:
        self.plot.setXRange(start.timestamp() - MARGIN_SECONDS, end.timestamp(), padding=0.02)

    def focusInEvent(self, event: QFocusEvent) -> None:
        """Put the keyboard cursor on the latest span."""
        if self._lanes and self._cursor is None:
            latest, lane = max((spans[-1].start, lane) for lane, spans in enumerate(self._lanes))
            self._move_near(lane, latest)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._set_cursor(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self._cursor is None:
            event.ignore()
        elif event.key() in STEPS:
            self._step(*self._cursor, *STEPS[event.key()])
        elif event.key() in ZOOMS:
            centre = (self._cursor.span.start.timestamp(), 0)
            self.plot.getViewBox().scaleBy(x=ZOOMS[event.key()], center=centre)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.chosen.emit(self._cursor.span.key)
        else:
            event.ignore()

    def _step(self, lane: int, span: Span, lanes: int, spans: int) -> None:
        place = self._lanes[lane].index(span) + spans
        if lanes:
            self._move_near(lane + lanes, span.start)
        elif 0 <= place < len(self._lanes[lane]):
            self._set_cursor(_Cursor(lane, self._lanes[lane][place]))
        if self._cursor is not None:
            moment, (left, right) = self._cursor.span.start.timestamp(), self.plot.viewRange()[0]
            if not left <= moment <= right:
                self.plot.getViewBox().translateBy(x=moment - (left + right) / 2)

    def _move_near(self, lane: int, moment: datetime) -> None:
        lane = min(max(lane, 0), len(self._lanes) - 1)
        spans = self._lanes[lane] if self._lanes else ()
        nearest = min(spans, key=lambda span: abs(span.start - moment), default=None)
        self._set_cursor(None if nearest is None else _Cursor(lane, nearest))

    def _set_cursor(self, cursor: _Cursor | None) -> None:
        self._cursor = cursor
        self._ring.setData(pos=[(cursor.span.start.timestamp(), cursor.lane)] if cursor else [])
        self.pointed_at.emit(cursor.span.key if cursor else None)

    def _shortened(self, name: str) -> str:
        """Elide a lane's name, since pyqtgraph leaves out a label that does not fit."""
        room = NAMES_WIDTH - NAMES_MARGIN
        return self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, room)

    def _draw(self, places: Any, tone: Tone, is_crossed: bool) -> None:
        lanes, starts, ends = places.T
        paint = {"brush": theme.colour(tone), "pen": pg.mkPen(None)}
        self.plot.addItem(pg.BarGraphItem(x0=starts, x1=ends, y=lanes, height=BAR_HEIGHT, **paint))
        symbol, size = ("x", 12) if is_crossed else ("o", 7)
        self.plot.addItem(pg.ScatterPlotItem(starts, lanes, symbol=symbol, size=size, **paint))

    def _key_at(self, place: QPointF) -> int | None:
        box = self.plot.getViewBox()
        point = box.mapSceneToView(place)
        lane, moment = round(point.y()), point.x()
        if not (box.sceneBoundingRect().contains(place) and 0 <= lane < len(self._lanes)):
            return None
        distance, key = min(
            (max(span.start.timestamp() - moment, moment - span.end.timestamp()), span.key)
            for span in self._lanes[lane]
        )
        return key if distance <= REACH_PIXELS * box.viewPixelSize()[0] else None

    def _point(self, place: QPointF) -> None:
        self.pointed_at.emit(self._key_at(place))

    def _click(self, event: Any) -> None:
        key = self._key_at(event.scenePos())
        if key is not None and event.button() == Qt.MouseButton.LeftButton:
            self.chosen.emit(key)
