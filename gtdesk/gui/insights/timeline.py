"""When each task ran: a chart for each queue, with a lane for each task type."""

from collections import defaultdict

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QPushButton, QScrollArea, QVBoxLayout, QWidget

from gtdesk import clock, formats
from gtdesk.desk import insights
from gtdesk.desk.insights import Timeline
from gtdesk.generated.insight import Ui_Insight
from gtdesk.gui.insights.lanes import LaneChart, Span
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.monitor.columns import PARTIAL, STATE_BADGES
from gtdesk.gui.monitor.filters import Period, PeriodBox
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import Placeholder
from gtdesk.i18n import _, counted
from gtdesk.queue import Queue
from gtdesk.queue.codes import FAILURES
from gtdesk.queue.history import PastRun


class TimelineView(QWidget):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self._live = live
        self._shown: Timeline | None = None
        self.ui = Ui_Insight()
        self.ui.setupUi(self)
        self.ui.hint.setWordWrap(False)  # the charts must not move under the pointer
        self.ui.hint.setMinimumWidth(1)
        self.period = PeriodBox(Period.WEEK)
        self.show_all = QPushButton(_("Zoom out"))
        self.ui.tools.addWidget(self.show_all)
        self.ui.tools.addWidget(self.period)
        self.placeholder = Placeholder()
        self.placeholder.say(
            _("No runs in this period"),
            _("Choose a longer one, or run a task from Schedules."),
            "chart-timeline",
        )
        self.placeholder.hide()
        self._stack = self._add_scrolling_stack()
        self._stack.addWidget(self.placeholder, 1)
        self.charts = {queue: self._add_chart(queue) for queue in Queue}
        self._refresher = Refresher(self, live, self._load)
        self.period.currentIndexChanged.connect(self._reload)
        self.show_all.clicked.connect(self._reload)
        self._describe(None)

    def _add_scrolling_stack(self) -> QVBoxLayout:
        area, inner = QScrollArea(), QWidget()
        stack = QVBoxLayout(inner)
        stack.setContentsMargins(0, 0, 0, 0)
        area.setWidget(inner)
        area.setWidgetResizable(True)
        area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        area.setFrameShape(QFrame.Shape.NoFrame)
        self.ui.content.addWidget(area)
        return stack

    def _add_chart(self, queue: Queue) -> LaneChart:
        chart = LaneChart(queue.label)
        chart.pointed_at.connect(self._describe)
        chart.chosen.connect(lambda task_id: self._live.show_page("monitor", task_id))
        chart.plot.sigXRangeChanged.connect(self._sync_range)
        chart.hide()
        self._stack.addWidget(chart)
        return chart

    def _sync_range(self, _source: object, span: list[float]) -> None:
        """Give all charts this time range. pyqtgraph's `setXLink` fails for a hidden chart."""
        for chart in self.charts.values():
            if chart.plot.viewRange()[0] != span:
                chart.plot.setXRange(*span, padding=0)

    def _reload(self) -> None:
        self._shown = None
        self._refresher.request()

    async def _load(self) -> None:
        period = self.period.period
        timeline = await self._live.call(insights.timeline, period.start)
        if period is not self.period.period or timeline == self._shown:
            return
        before, self._shown = self._shown, timeline
        runs = list(timeline.runs.values())
        self.ui.headline.setText(_headline(runs))
        self.placeholder.setVisible(not runs)
        self.ui.hint.setVisible(bool(runs))
        for queue, chart in self.charts.items():
            lanes = self._lanes(queue, timeline)
            chart.set_lanes(lanes)
            chart.setVisible(bool(lanes))
            self._stack.setStretchFactor(chart, len(lanes) + 3)
        if runs and not (before and before.runs):  # later loads leave the user's zoom alone
            self.charts[Queue.MAIN].show_between(runs[0].started_at, clock.now())

    def _lanes(self, queue: Queue, timeline: Timeline) -> dict[str, list[Span]]:
        by_type: defaultdict[int, list[Span]] = defaultdict(list)
        for run in timeline.runs.values():
            has_failed = run.state in FAILURES
            is_settled = has_failed and run.task_id not in timeline.news
            badge = PARTIAL if run.is_partial else STATE_BADGES[run.state]
            tone = Tone.MUTED if is_settled else badge.tone
            end = run.started_at + run.duration
            by_type[run.type_id].append(Span(run.task_id, run.started_at, end, tone, has_failed))
        types = [self._live.desk.catalogue[type_id] for type_id in sorted(by_type)]
        return {type_.label: by_type[type_.id] for type_ in types if type_.queue is queue}

    def _describe(self, task_id: int | None) -> None:
        run = self._shown.runs.get(task_id) if self._shown and task_id is not None else None
        if run is None:
            self.ui.hint.setText(
                _(
                    "Scroll to zoom, drag to move, click a run to open it; or use the arrow keys,"
                    " +, − and Enter. × marks a failure, red while it is open."
                )
            )
            return
        facts = (
            self._live.desk.catalogue[run.type_id].label,
            run.status,
            formats.moment(run.started_at),
            formats.duration(run.duration),
            run.summary,
        )
        self.ui.hint.setText(" · ".join(filter(None, facts)))


def _headline(runs: list[PastRun]) -> str:
    if len(runs) == insights.MOST_RUNS:
        total = counted("The latest {n} run", "The latest {n} runs", len(runs))
    else:
        total = counted("{n} run", "{n} runs", len(runs))
    failed = counted("{n} failed", "{n} failed", sum(run.state in FAILURES for run in runs))
    return f"{total} · {failed}"
