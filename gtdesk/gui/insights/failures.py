"""Failures grouped by their cause."""

from operator import attrgetter

from PySide6.QtWidgets import QWidget

from gtdesk.desk import Desk, insights
from gtdesk.generated.insight import Ui_Insight
from gtdesk.gui import dialogs
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.monitor.filters import Period, PeriodBox
from gtdesk.gui.stores import copies
from gtdesk.gui.table import Badge, Column, DataTable, Listed, Shape
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import ActionButton, SearchField
from gtdesk.i18n import N_, _, counted
from gtdesk.queue.history import FailureGroup


def _cause(group: FailureGroup) -> str:
    return group.cause or _("No cause was recorded.")


def _badge(group: FailureGroup) -> Badge:
    return Badge("close-circle", Tone.BAD) if group.open_count else Badge("check", Tone.MUTED)


COLUMNS: list[Column[FailureGroup]] = [
    Column("cause", N_("Cause"), _cause, width=260, stretches=True, badge=_badge),
    Column("type", N_("Task"), attrgetter("type.label"), width=220),
    Column("count", N_("Count"), attrgetter("count"), width=75, numeric=True),
    Column("open", N_("Still open"), attrgetter("open_count"), width=95, numeric=True),
    Column("first_at", N_("First"), attrgetter("first_at"), width=150),
    Column("last_at", N_("Last"), attrgetter("last_at"), width=150),
]


class FailuresView(QWidget):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self._live = live
        self._period = Period.MONTH
        self._total = 0
        self.ui = Ui_Insight()
        self.ui.setupUi(self)
        shape = Shape(COLUMNS, key=attrgetter("type.id", "pattern"))
        self.table = DataTable(
            live,
            "failures",
            _("Failures by cause"),
            shape,
            Listed(self._read),
            order=("last_at", True),
        )
        self.ui.content.addWidget(self.table)
        self.table.when_empty = lambda: self.table.placeholder.say(
            _("Nothing failed in this period"),
            _("Choose a longer one to look further back."),
            "check-circle",
            Tone.GOOD,
        )
        self.run_action = self.table.add_row_action(
            _("Run these again"),
            self._run_again,
            when=lambda groups: bool(groups) and all(group.type.is_runnable for group in groups),
            icon="replay",
            shortcut="Ctrl+R",
        )
        self.show_action = self.table.add_row_action(
            _("Show the last one"), self._show_last, when=lambda g: len(g) == 1, writes=False
        )
        self.period = PeriodBox(self._period)
        self.ui.tools.addWidget(SearchField(self.table.search))
        self.ui.tools.addWidget(self.period)
        self.ui.tools.addWidget(ActionButton(self.show_action))
        self.ui.tools.addWidget(ActionButton(self.run_action, primary=True))
        self.period.currentIndexChanged.connect(self._follow_period)
        self.table.activated.connect(lambda: self.show_action.trigger())
        self.table.loaded.connect(self._show_headline)
        self.table.selection_changed.connect(self._explain_selection)

    def _read(self, desk: Desk) -> list[FailureGroup]:
        groups = insights.failure_groups(desk, self._period.start)
        self._total = sum(group.count for group in groups)
        return groups

    def _follow_period(self) -> None:
        self._period = self.period.period
        self.table.start_over()

    def _show_headline(self) -> None:
        self.ui.headline.setText(counted("{n} failure", "{n} failures", self._total))

    def _explain_selection(self) -> None:
        groups = self.table.selected()
        general = _("Causes that differ only in their numbers count as one.")
        self.ui.hint.setText(_cause(groups[0])[:600] if len(groups) == 1 else general)

    async def _run_again(self, groups: list[FailureGroup]) -> None:
        scopes = await self._live.call(insights.scopes_of, groups, self._period.start)
        question = counted("Queue {n} task?", "Queue {n} tasks?", len(scopes))
        detail = _("Each object runs once, however often it has failed.")
        if not await dialogs.confirm(self, question, detail, _("Run again")):
            return
        if await copies.may_run(self._live, self, (group.type for group in groups)):
            await self._live.call(insights.run_again, scopes)

    async def _show_last(self, groups: list[FailureGroup]) -> None:
        self._live.show_page("monitor", groups[0].last_task_id)
