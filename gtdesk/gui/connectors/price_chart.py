"""An instrument's closes over time, with its gaps and splits."""

from bisect import bisect_left
from datetime import date
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from gtdesk.desk import connectors
from gtdesk.desk.connectors import PriceSeries
from gtdesk.generated.price_chart import Ui_PriceChart
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import Placeholder
from gtdesk.i18n import _, counted

if TYPE_CHECKING:
    from gtdesk.gui.widgets.chart import TimeChart

MOST_NAMED_SPLITS = 4


class PriceChart(QWidget):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self._live = live
        self._instrument_id: int | None = None
        self._series: PriceSeries | None = None
        self.chart: TimeChart | None = None
        self.ui = Ui_PriceChart()
        self.ui.setupUi(self)
        self.placeholder = Placeholder()
        self.ui.chart_area.addWidget(self.placeholder)
        self._refresher = Refresher(self, live, self._refresh)
        self._show(None)

    def show_instrument(self, instrument_id: int | None) -> None:
        if instrument_id != self._instrument_id:
            self._instrument_id = instrument_id
            self._show(None)
            self._refresher.request()

    async def _refresh(self) -> None:
        if (id_ := self._instrument_id) is not None:
            series = await self._live.call(connectors.price_series, id_)
            if id_ == self._instrument_id and series != self._series:
                self._show(series)

    def _show(self, series: PriceSeries | None) -> None:
        is_new, self._series = self._series is None, series
        has_closes = series is not None and bool(series.closes)
        self.ui.summary.setText(_summary(series) if series and has_closes else "")
        self.placeholder.setVisible(not has_closes)
        if self.chart is not None:
            self.chart.setVisible(has_closes)
        if series and has_closes:
            self._draw(series, zooms_out=is_new)
        elif series:
            advice = _("Give it a connector, or enter its closes.")
            self.placeholder.say(_("No closes"), advice, "chart-line")
        elif self._instrument_id is None:
            self.placeholder.say(_("Select a row above"), icon="arrow-up")
        else:
            self.placeholder.hide()

    def _draw(self, series: PriceSeries, *, zooms_out: bool) -> None:
        from gtdesk.gui.widgets.chart import TimeChart  # slow to import

        if self.chart is None:
            self.chart = TimeChart(_("Closes over time"))
            self.ui.chart_area.addWidget(self.chart)
        quoted = list(series.closes)

        def level(day: date) -> float:
            return series.closes[quoted[min(bisect_left(quoted, day), len(quoted) - 1)]]

        days = sorted([*quoted, *series.gaps])
        splits = [split.day for split, _by_desk in series.splits if split.day >= quoted[0]]
        self.chart.clear()
        self.chart.add_line(_("Closing price"), days, [series.closes.get(day) for day in days])
        self.chart.add_marks(_("Gap"), series.gaps, list(map(level, series.gaps)), Tone.BAD)
        self.chart.add_marks(_("Split"), splits, list(map(level, splits)), Tone.PLAIN, "t1")
        if zooms_out:
            self.chart.show_all()


def _summary(series: PriceSeries) -> str:
    sentences = [
        _("{closes} from {first} to {last}.").format(
            closes=counted("{n} close", "{n} closes", len(series.closes)),
            first=min(series.closes),
            last=max(series.closes),
        )
    ]
    if series.gaps:
        gaps = counted("{n} trading day lacks one", "{n} trading days lack one", len(series.gaps))
        sentences.append(_("{gaps}, most recently {day}.").format(gaps=gaps, day=series.gaps[-1]))
    for split, by_desk in series.splits[-MOST_NAMED_SPLITS:]:
        text = (
            _("Split {new} for {old} on {day}, for which GT Desk has adjusted the closes.")
            if by_desk
            else _("Split {new} for {old} on {day}.")
        )
        sentences.append(text.format(new=split.new_units, old=split.old_units, day=split.day))
    return " ".join(sentences)
