"""The one chart: values over time, in the theme's colours. pyqtgraph is slow to import."""

import math
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, time, tzinfo
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QSizePolicy, QVBoxLayout

from gtdesk import formats
from gtdesk.gui import theme
from gtdesk.gui.theme import Tone

DAY = 86_400
TICK_PATTERNS = (  # by the least seconds between two ticks
    (360 * DAY, "%Y"),
    (28 * DAY, "%Y-%m"),
    (DAY, None),  # as days are written everywhere
    (60, "%H:%M"),
    (0, "%H:%M:%S"),
)
LABEL_ROOM = 2.2  # our labels are that much wider than pyqtgraph expects
DATE_PIXELS, YEAR_PIXELS = 110, 50
YEAR = 365 * DAY
FEWEST_YEARS = 3  # from which only years are labelled
MOST_SERIES = 4
TOP_AXIS_CELL = 1, 1  # in pyqtgraph's grid
DAY_STEPS = (1, 2, 4, 7, 14, 21)
LATEST = datetime(3000, 1, 1, tzinfo=UTC).timestamp()

# WORKAROUND: its clean-up at exit, which only named views need, prints a warning with PySide6.
pg.setConfigOption("exitCleanup", False)


class _NumberAxis(pg.AxisItem):  # type: ignore[misc]
    def tickStrings(self, values: Iterable[float], scale: float, spacing: float) -> list[str]:
        return [formats.number(value) for value in values]


class _TimeAxis(pg.DateAxisItem):  # type: ignore[misc]
    """A time axis labelled in digits, which suit every language. A day shows its month."""

    def setZoomLevelForDensity(self, density: float) -> None:
        super().setZoomLevelForDensity(density * LABEL_ROOM)

    def tickValues(self, first: float, last: float, size: float) -> list[tuple[float, list[float]]]:
        """pyqtgraph goes from days straight to months, which leaves some weeks with one label."""
        if last - first > FEWEST_YEARS * YEAR and 0 < first < last < LATEST:
            return self._year_ticks(first, last, size)
        days_per_label = (last - first) / DAY * DATE_PIXELS / max(size, 1)
        shows_hours = self._zone is None and days_per_label < 1
        if shows_hours or days_per_label > DAY_STEPS[-1] or not 0 < first < last < LATEST:
            return super().tickValues(first, last, size)  # type: ignore[no-any-return]
        step = next(step for step in DAY_STEPS if step >= days_per_label)
        start, end = (datetime.fromtimestamp(at, self._zone).toordinal() for at in (first, last))
        days = (date.fromordinal(n + 1) for n in range(start, end) if n % step == 0)  # or Mondays
        return [(step * DAY, [datetime.combine(d, time(), self._zone).timestamp() for d in days])]

    def _year_ticks(
        self, first: float, last: float, size: float
    ) -> list[tuple[float, list[float]]]:
        """pyqtgraph's step grows so fast that eight years get one label."""
        step = math.ceil((last - first) / YEAR * YEAR_PIXELS / max(size, 1))
        start, end = (datetime.fromtimestamp(at, self._zone).year for at in (first, last))
        years = (year for year in range(start + 1, end + 1) if year % step == 0)
        return [(step * YEAR, [datetime(y, 1, 1, tzinfo=self._zone).timestamp() for y in years])]

    def tickStrings(self, values: Iterable[float], scale: float, spacing: float) -> list[str]:
        pattern = next(pattern for least, pattern in TICK_PATTERNS if spacing >= least)
        return [_tick(value, self._zone, pattern) for value in values]

    @property
    def _zone(self) -> tzinfo | None:
        return UTC if self.utcOffset == 0 else None


class _Legend(pg.LegendItem):  # type: ignore[misc]
    """A one-line legend for a layout, since pyqtgraph's own covers the data."""

    def __init__(self) -> None:
        super().__init__(colCount=MOST_SERIES, labelTextColor=theme.colours().muted)
        self.layout.setContentsMargins(0, 0, 0, 0)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)

    def updateSize(self) -> None:
        self.updateGeometry()

    def mouseDragEvent(self, event: Any) -> None:
        event.ignore()


def _tick(value: float, zone: tzinfo | None, pattern: str | None) -> str:
    try:
        moment = datetime.fromtimestamp(value, zone)
        return moment.strftime(pattern) if pattern else formats.day(moment)
    except (OSError, OverflowError, ValueError):  # zoomed out beyond the calendar
        return ""


class TimeChart(QFrame):
    """The wheel zooms and dragging pans. `plot` is pyqtgraph's, for what the methods lack."""

    def __init__(self, title: str, *, in_days: bool = True) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.setAccessibleName(title)
        self.setMinimumHeight(140)
        axes: dict[str, Any] = {
            # A day is drawn at its midnight in UTC, and must be labelled so in every zone.
            "bottom": _TimeAxis(utcOffset=0 if in_days else None),
            "left": _NumberAxis("left"),
        }
        canvas = pg.PlotWidget(background=theme.colours().base, axisItems=axes, enableMenu=False)
        canvas.setFrameShape(QFrame.Shape.NoFrame)
        canvas.setAntialiasing(True)
        QVBoxLayout(self).addWidget(canvas)
        for axis in axes.values():
            axis.setPen(theme.colours().edge)
            axis.setTextPen(theme.colours().muted)
            axis.setStyle(maxTickLevel=1, tickLength=0, tickTextOffset=6)
        self.plot: Any = canvas.getPlotItem()
        if in_days:
            self.plot.setLimits(minXRange=4 * DAY)  # a single day would fill it with seconds
        self.plot.showGrid(y=True, alpha=0.35)
        self.plot.setMouseEnabled(x=True, y=False)
        self.plot.getViewBox().setAutoVisible(y=True)
        self.plot.legend = _Legend()
        self.plot.layout.removeItem(self.plot.getAxis("top"))
        self.plot.layout.addItem(self.plot.legend, *TOP_AXIS_CELL)

    def clear(self) -> None:
        self.plot.clear()

    def show_all(self) -> None:
        self.plot.enableAutoRange()

    def add_line(
        self,
        name: str,
        times: Sequence[date],
        values: Sequence[float | None],
        tone: Tone = Tone.ACTIVE,
        *,
        dashed: bool = False,
    ) -> None:
        """The line breaks where a value is None. pyqtgraph takes `name` for HTML."""
        style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
        pen = pg.mkPen(theme.colour(tone), width=1, style=style)
        self.plot.plot(
            seconds(times),
            np.array(values, float),
            name=name,
            pen=pen,
            connect="finite",
            antialias=True,
        )

    def add_marks(
        self,
        name: str,
        times: Sequence[date],
        values: Sequence[float],
        tone: Tone,
        symbol: str = "o",
    ) -> None:
        if times:
            brush = theme.colour(tone)
            marks = {"symbol": symbol, "symbolSize": 7, "symbolBrush": brush, "symbolPen": None}
            points = seconds(times), np.array(values, float)
            self.plot.plot(*points, name=name or None, pen=None, **marks)


def seconds(times: Iterable[date]) -> list[float]:
    """Where days or moments lie on a chart's time axis."""
    moments = (t if isinstance(t, datetime) else datetime.combine(t, time(), UTC) for t in times)
    return [moment.timestamp() for moment in moments]
