"""The closes that a question is about, beside those that are stored and the prices of trades."""

from collections.abc import Mapping
from datetime import date

import pyqtgraph as pg
from PySide6.QtCore import Qt

from gtdesk.desk.price_questions import QuestionChart
from gtdesk.gui import theme
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets.chart import TimeChart, seconds
from gtdesk.i18n import _


def chart_of(shown: QuestionChart) -> TimeChart:
    chart = TimeChart(shown.title)
    if shown.closes:
        days = sorted(shown.closes.keys() | shown.doubted.keys())
        chart.add_line(_("Closes"), days, [shown.closes.get(day) for day in days])
    _mark(chart, _("In question"), shown.doubted, Tone.BAD, "o")
    _mark(chart, _("Trades"), shown.trades, Tone.GOOD, "d")
    for day in shown.split_days:
        pen = pg.mkPen(theme.colour(Tone.WARNING), style=Qt.PenStyle.DashLine)
        line = pg.InfiniteLine(seconds([day])[0], pen=pen, label=_("Split"))
        line.label.setColor(theme.colour(Tone.WARNING))
        line.label.setPosition(0.92)
        chart.plot.addItem(line)
    return chart


def _mark(
    chart: TimeChart, name: str, series: Mapping[date, float], tone: Tone, symbol: str
) -> None:
    chart.add_marks(name, list(series), list(series.values()), tone, symbol)
