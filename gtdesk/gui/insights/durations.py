"""How long the runs of one task type have taken, and which were far slower than usual."""

from operator import attrgetter

from PySide6.QtWidgets import QCheckBox, QWidget

from gtdesk.desk import Desk, insights
from gtdesk.desk.insights import TimedRun
from gtdesk.generated.insight import Ui_Insight
from gtdesk.gui import theme
from gtdesk.gui.forms import ChoiceField
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.monitor.columns import SLOW
from gtdesk.gui.table import Column, DataTable, Listed, Shape
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets.chart import TimeChart
from gtdesk.i18n import N_, _, counted
from gtdesk.queue import State, TaskType
from gtdesk.queue.durations import MOST_FOR_USUAL, SLOW_FACTOR

COLUMNS: list[Column[TimedRun]] = [
    Column("started_at", N_("Started"), attrgetter("run.started_at"), width=160),
    Column("object", N_("Object"), attrgetter("object_name"), width=150),
    Column("state", N_("Status"), attrgetter("run.state"), width=130),
    Column(
        "duration",
        N_("Duration"),
        attrgetter("run.duration"),
        numeric=True,
        badge=lambda timed: SLOW if timed.is_slow else None,
    ),
    Column("usual", N_("Usual"), attrgetter("usual"), width=100, numeric=True),
    Column("result", N_("Result"), attrgetter("run.summary"), stretches=True),
]


class DurationsView(QWidget):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self._live = live
        self._types: list[TaskType] = []
        self._runs: list[TimedRun] = []
        self.ui = Ui_Insight()
        self.ui.setupUi(self)
        self.ui.hint.setText(
            _(
                "Usual is the median of up to {runs} successful runs before. A run is far slower"
                " if it takes over {factor} times as long, and over a second more."
            ).format(runs=MOST_FOR_USUAL, factor=SLOW_FACTOR)
        )
        self.only_slow = QCheckBox(_("Only far slower runs"))
        self.type = ChoiceField[TaskType](_("Task"))
        self.type.combo.setMinimumContentsLength(30)
        self.ui.tools.addWidget(self.only_slow)
        self.ui.tools.addWidget(self.type.widget)
        self.chart = TimeChart(_("Duration in seconds"), in_days=False)
        self.chart.plot.setLimits(minXRange=600)  # a single run would fill it with one second
        self.chart.plot.setLabel("left", _("Seconds"))
        self.chart.plot.getAxis("left").enableAutoSIPrefix(False)
        shape = Shape(COLUMNS, key=attrgetter("run.task_id"))
        self.table = DataTable(
            live, "durations", _("Durations"), shape, Listed(self._read), order=("started_at", True)
        )
        self.table.when_empty = self._explain_emptiness
        self.show_action = self.table.add_row_action(
            _("Show in the monitor"), self._show_task, when=lambda r: len(r) == 1, writes=False
        )
        self.table.activated.connect(lambda: self.show_action.trigger())
        self.ui.content.addWidget(self.chart, 1)
        self.ui.content.addWidget(self.table, 1)
        self._listed: list[TimedRun] = []
        self._refresher = Refresher(self, live, self._load)
        self.type.changed.connect(self._follow_type)
        self.only_slow.toggled.connect(self._list)

    def _read(self, desk: Desk) -> list[TimedRun]:
        return self._listed

    def _follow_type(self) -> None:
        self.chart.show_all()
        self._refresher.request()

    async def _load(self) -> None:
        if (types := await self._live.call(insights.types_with_runs)) != self._types:
            chosen = self.type.current or await self._live.call(insights.slowest_type)
            self._types = types
            self.type.set_choices([(type_, type_.label) for type_ in types], chosen)
        type_ = self.type.current
        runs = await self._live.call(insights.durations, type_.id) if type_ else []
        self.chart.setVisible(bool(runs))
        if runs != self._runs:
            self._runs = runs
            self._draw(runs)
            self._list()

    def _list(self) -> None:
        only_slow = self.only_slow.isChecked()
        self._listed = [timed for timed in self._runs if timed.is_slow or not only_slow]
        self.table.refresh()

    def _draw(self, runs: list[TimedRun]) -> None:
        slow = [timed for timed in runs if timed.is_slow]
        unsuccessful = [timed for timed in runs if timed.run.state is not State.EXECUTED]
        ordinary = [t for t in runs if t.run.state is State.EXECUTED and not t.is_slow]
        total = counted("{n} run", "{n} runs", len(runs))
        slower = counted("{n} far slower than usual", "{n} far slower than usual", len(slow))
        self.ui.headline.setText(f"{total} · {slower}")
        self.chart.clear()
        self.chart.plot.addLine(y=0, pen=theme.colours().edge)  # or any jitter would look large
        usual = [None if t.usual is None else t.usual.total_seconds() for t in runs]
        if any(usual):
            times = [timed.run.started_at for timed in runs]
            self.chart.add_line(_("Usual"), times, usual, Tone.MUTED)
        for name, marked, tone, symbol in (
            (_("Executed"), ordinary, Tone.ACTIVE, "o"),
            (_("Far slower"), slow, Tone.WARNING, "t1"),
            (_("Not executed"), unsuccessful, Tone.BAD, "x"),
        ):
            seconds = [timed.run.duration.total_seconds() for timed in marked]
            self.chart.add_marks(name, [t.run.started_at for t in marked], seconds, tone, symbol)

    def _explain_emptiness(self) -> None:
        if self._runs:
            advice = _("Untick “Only far slower runs” to see them all.")
            self.table.placeholder.say(
                _("No run was far slower"), advice, "check-circle", Tone.GOOD
            )
        else:
            advice = _("Durations appear here once a task has run. Schedules can run one now.")
            self.table.placeholder.say(_("No runs yet"), advice, "timer-outline")

    async def _show_task(self, runs: list[TimedRun]) -> None:
        self._live.show_page("monitor", runs[0].run.task_id)
