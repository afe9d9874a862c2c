"""The monitor: the health strip, the filters, and one tab for each queue."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QSplitter, QToolButton, QVBoxLayout, QWidget

from gtdesk.abilities import Ability
from gtdesk.desk import engine, tasks
from gtdesk.desk.health import Health
from gtdesk.generated.monitor import Ui_Monitor
from gtdesk.gui import dialogs, theme
from gtdesk.gui.fields.use import UseStrip
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.monitor.details import DetailsPane
from gtdesk.gui.monitor.filters import PeriodBox, StatusFilter
from gtdesk.gui.monitor.health_strip import HealthStrip
from gtdesk.gui.monitor.task_table import FilterState, TaskTable
from gtdesk.gui.monitor.type_filter import HIDDEN_TYPES, TypeFilterDialog
from gtdesk.gui.monitor.welcome import Welcome
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import SearchField
from gtdesk.gui.widgets.page import Page
from gtdesk.i18n import _, counted
from gtdesk.queue import Queue, pauses


class MonitorPage(Page):
    """A link's target is a task's id."""

    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live)
        self.ui = Ui_Monitor()
        self.ui.setupUi(self)
        self.health = HealthStrip(live)
        self.ui.page.insertWidget(1, self.health)
        self.welcome = Welcome(live, self)
        self.ui.page.insertWidget(2, self.welcome)
        self.ui.page.setStretchFactor(self.ui.tabs, 1)
        self.tables = {queue: TaskTable(live, queue) for queue in Queue}
        self.panes = {queue: DetailsPane(live, table) for queue, table in self.tables.items()}
        self.model_use = UseStrip(live)
        for queue in Queue:
            self._add_tab(queue)
        self.pause_button = QToolButton()
        self.pause_button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.pause_button.setAutoRaise(True)
        self.pause_button.setEnabled(live.can_write)
        live.restrict(self.pause_button, Ability.RUN_TASKS)
        self.ui.tabs.setCornerWidget(self.pause_button)
        self._hidden_types = frozenset(HIDDEN_TYPES.get())
        self._add_filters()

        self.ui.tabs.currentChanged.connect(self._follow_tab)
        self.ui.create.clicked.connect(lambda: self.table.create_action.trigger())
        self.pause_button.clicked.connect(live.slot(self._pause_or_resume))
        self.health.rows_requested.connect(self._show_only)
        self.health.circumstances_changed.connect(self._follow_circumstances)
        self.health.counted.connect(self._show_counts)
        self._follow_tab()
        self._apply_filters()

    @property
    def queue(self) -> Queue:
        return Queue(self.ui.tabs.currentIndex())

    @property
    def table(self) -> TaskTable:
        return self.tables[self.queue]

    @property
    def pane(self) -> DetailsPane:
        return self.panes[self.queue]

    def show_target(self, target: object) -> None:
        if isinstance(target, int):
            self.live.spawn(partial(self._show_task, target))

    def _add_tab(self, queue: Queue) -> None:
        splitter = QSplitter(Qt.Orientation.Vertical)
        splitter.setChildrenCollapsible(False)
        splitter.addWidget(self.tables[queue])
        splitter.addWidget(self.panes[queue])
        splitter.setSizes([550, 450])  # as shares
        self.panes[queue].hide()
        tab = QWidget()
        column = QVBoxLayout(tab)
        column.setContentsMargins(0, 0, 0, 0)
        if queue is Queue.LANGUAGE_MODEL:
            column.addWidget(self.model_use)
            self.model_use.setHidden(bool(self.live.why_not(Ability.KEEP_DATA)))  # as are the keys
        column.addWidget(splitter, stretch=1)
        self.ui.tabs.addTab(tab, queue.label)
        self.health.failures_counted.connect(self.tables[queue].set_open_failures)

    def _add_filters(self) -> None:
        self.search = SearchField(lambda text: self._apply_filters())
        self.period = PeriodBox()
        self.ui.filters.addWidget(self.search)
        self.ui.filters.addWidget(self.period)
        self.ui.status.addItems([status.label for status in StatusFilter])
        for combo in (self.ui.status, self.period):
            combo.currentIndexChanged.connect(self._apply_filters)
        self.ui.type_filter.setIcon(theme.icon("filter-outline"))
        self.ui.type_filter.clicked.connect(self.live.slot(self._choose_types))

    def _follow_tab(self) -> None:
        self.ui.create.setEnabled(self.table.create_action.isEnabled())
        is_paused = self._is_paused(self.queue)
        self.pause_button.setText(_("Resume queue") if is_paused else _("Pause queue"))
        self.pause_button.setIcon(theme.icon("play" if is_paused else "pause"))

    def _follow_circumstances(self) -> None:
        paused = theme.icon("pause-circle", Tone.WARNING)
        for queue in Queue:
            self.ui.tabs.setTabIcon(queue, paused if self._is_paused(queue) else QIcon())
        self._follow_tab()
        self.table.refresh()

    def _show_counts(self, now: Health) -> None:
        for queue in Queue:
            running, waiting, failed = now.running[queue], now.waiting[queue], now.failed[queue]
            counts = (
                running and counted("{n} running", "{n} running", running),
                waiting and counted("{n} waiting", "{n} waiting", waiting),
                failed and counted("{n} failed", "{n} failed", failed),
            )
            told = ", ".join(each for each in counts if each)
            self.ui.tabs.setTabText(queue, f"{queue.label} ({told})" if told else queue.label)

    def _is_paused(self, queue: Queue) -> bool:
        return self.health.paused.get(queue) == pauses.PAUSED

    async def _pause_or_resume(self) -> None:
        operation = engine.resume if self._is_paused(self.queue) else engine.pause
        await self.live.call(operation, self.queue)

    async def _choose_types(self) -> None:
        dialog = TypeFilterDialog(self, self.live.desk.catalogue, HIDDEN_TYPES.get())
        if await dialogs.accepted(dialog):
            HIDDEN_TYPES.set(dialog.hidden)
            self._hidden_types = frozenset(dialog.hidden)
            self._apply_filters()

    def _apply_filters(self) -> None:
        hidden = self._hidden_types
        self.ui.type_filter.setText(
            counted("{n} task type hidden", "{n} task types hidden", len(hidden))
            if hidden
            else _("Task types")
        )
        status = StatusFilter(self.ui.status.currentIndex())
        for table in self.tables.values():
            table.choose(
                FilterState(
                    search=self.search.text(),
                    status=status,
                    period=self.period.period,
                    hidden_type_ids=hidden,
                )
            )

    def _show_only(self, status: StatusFilter, queues: list[Queue]) -> None:
        self._reset_filters(status)
        if queues and self.queue not in queues:
            self.ui.tabs.setCurrentIndex(queues[0])
        if (
            status is StatusFilter.OPEN_FAILURES
        ):  # its cause and remedies are then one click away, not two
            self.table.select_first()
            self.table.setFocus()

    def _reset_filters(self, status: StatusFilter = StatusFilter.ANY) -> None:
        self.search.clear()
        self.period.setCurrentIndex(0)
        self.ui.status.setCurrentIndex(status)
        self._apply_filters()

    async def _show_task(self, task_id: int) -> None:
        row = await self.live.call(tasks.find, task_id)
        self.ui.tabs.setCurrentIndex(row.type.queue)
        if not await self.table.reveal(task_id):
            self._hidden_types -= {row.type.id}  # until the next start; the saved choice stays
            self._reset_filters()
            if not await self.table.reveal(task_id):  # it is one of very many that wait
                self._reset_filters(StatusFilter.WAITING)
                await self.table.reveal(task_id)
