"""The tasks of one queue, with what can be done to them."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtGui import QGuiApplication, QKeySequence

from gtdesk.abilities import Ability
from gtdesk.desk import Desk, monitor, tasks
from gtdesk.desk.bug_report import bug_report
from gtdesk.gui import dialogs, timers
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.monitor.columns import TASK_COLUMNS, beneath, key_of
from gtdesk.gui.monitor.filters import Period, StatusFilter
from gtdesk.gui.monitor.model_columns import MODEL_COLUMNS
from gtdesk.gui.monitor.task_form import create_task
from gtdesk.gui.stores import copies
from gtdesk.gui.table import DataTable, Paged, Query, Shape
from gtdesk.gui.theme import Tone
from gtdesk.i18n import _, counted
from gtdesk.queue import Link, Queue, State, folding
from gtdesk.queue.failures import Attention
from gtdesk.queue.listing import TaskFilter, TaskRow

TICK_MILLISECONDS = 1000
ORDERS_OF_OVERVIEW = ("created_at", "started_at")  # the newest first


@dataclass(frozen=True)
class FilterState:
    """What the user has set in the filters."""

    search: str = ""
    status: StatusFilter = StatusFilter.ANY
    period: Period = Period.ANY
    hidden_type_ids: frozenset[int] = frozenset()


class TaskTable(DataTable[TaskRow]):
    def __init__(self, live: LiveDesk, queue: Queue) -> None:
        self.queue = queue
        self._filters = FilterState()
        self._open_failures: frozenset[int] = frozenset()
        self._watched_id: int | None = None
        self._creatable = live.desk.catalogue.creatable(queue)
        columns = MODEL_COLUMNS if queue is Queue.LANGUAGE_MODEL else TASK_COLUMNS
        super().__init__(
            live,
            f"tasks-{queue.name.lower()}",
            queue.label,
            Shape(columns, key=key_of, children=beneath),
            Paged(self._read_page),
            order=("created_at", True),
        )
        self.when_empty = self._explain_emptiness
        self._add_remedies()
        self._add_editing()
        self.pane_actions = (
            self.outcome_action,
            self.bug_report_action,
            self.delete_action,
            self.acknowledge_action,
            self.interrupt_action,
            self.run_again_action,
        )
        self.selection_changed.connect(self._name_outcome)
        self.loaded.connect(self._follow_watched)
        self._ticking = timers.delay(self, TICK_MILLISECONDS, self._tick)
        self.loaded.connect(self._tick)

    def choose(self, filters: FilterState) -> None:
        if filters != self._filters:
            self._filters = filters
            self.start_over()

    def set_open_failures(self, task_ids: frozenset[int]) -> None:
        """Take the open failures from the health strip, since they are costly to find."""
        if task_ids != self._open_failures:
            self._open_failures = task_ids
            self.refresh()

    async def reveal(self, task_id: int) -> bool:
        """Select a task, however far down it is. False if the filters leave it out."""
        query = self.ordered_query()
        wanted = self._wanted(query)
        if self._is_overview(query):
            position = await self._live.call(monitor.position, wanted, self._open_failures, task_id)
        else:
            position = await self._live.call(tasks.position, wanted, task_id)
        if position is not None:
            self.select(task_id, position)
        return position is not None

    def selected(self) -> list[TaskRow]:
        """A selected fold stands for its tasks."""
        return folding.unfolded(super().selected())

    def arranged(self, rows: Sequence[TaskRow]) -> Sequence[TaskRow]:
        selected = self.selected()
        self._watched_id = selected[0].id if len(selected) == 1 else None
        if not self._is_overview(self.ordered_query()):
            return rows
        return list(folding.folded(rows, before=self.rows))

    def _follow_watched(self) -> None:
        """The selected task stays selected when it enters or leaves a fold."""
        task_id = self._watched_id
        if task_id and not self.selected() and self.rows_model.index_of(task_id).isValid():
            self.select(task_id)

    def _is_overview(self, query: Query) -> bool:
        """A search, a status or another order gives the plain list that was asked for."""
        is_newest_first = query.descending and query.sort_key in ORDERS_OF_OVERVIEW
        return (
            is_newest_first
            and not self._filters.search
            and self._filters.status is StatusFilter.ANY
        )

    def _add_remedies(self) -> None:
        live, add = self._live, self.add_row_action
        self.run_again_action = add(
            _("Run again"),
            self._run_again,
            when=lambda rows: bool(rows) and all(row.can_run_again for row in rows),
            icon="replay",
            shortcut="Ctrl+R",
        )
        self.acknowledge_action = add(
            _("Acknowledge"),
            lambda rows: live.call(
                tasks.acknowledge, [row.id for row in rows if row.is_open_failure]
            ),
            when=lambda rows: any(row.is_open_failure for row in rows),
            icon="bell-off-outline",
        )
        self.unacknowledge_action = add(
            _("Report again"),
            lambda rows: live.call(tasks.unacknowledge, [row.id for row in rows]),
            when=lambda rows: any(row.attention is Attention.ACKNOWLEDGED for row in rows),
        )
        self.bug_report_action = add(
            _("Copy as bug report"),
            self._copy_bug_report,
            when=lambda rows: len(rows) == 1 and rows[0].has_failed,
            icon="bug-outline",
            writes=False,
        )
        self.outcome_action = add(
            _("Show outcome"),
            self._show_outcome,
            when=lambda rows: _outcome(rows) is not None,
            icon="arrow-right",
            writes=False,
        )

    def _add_editing(self) -> None:
        live, add = self._live, self.add_row_action
        self.create_action = add(
            _("Create task…"),
            lambda rows: self._create(None),
            when=lambda rows: bool(self._creatable),
            icon="plus",
            shortcut=QKeySequence.StandardKey.New,
        )
        self.copy_and_edit_action = add(
            _("Copy and edit…"),
            lambda rows: self._create(rows[0]),
            when=lambda rows: len(rows) == 1 and rows[0].type in self._creatable,
            icon="content-duplicate",
            shortcut="Ctrl+D",
        )
        self.interrupt_action = add(
            _("Interrupt"),
            lambda rows: live.call(tasks.interrupt, rows[0].id),
            when=lambda rows: len(rows) == 1 and rows[0].can_be_interrupted,
            icon="stop",
        )
        self.delete_action = add(
            _("Delete"),
            self._delete,
            when=lambda rows: bool(rows) and all(row.state is not State.RUNNING for row in rows),
            icon="delete-outline",
            shortcut=QKeySequence.StandardKey.Delete,
        )

    def _wanted(self, query: Query) -> TaskFilter:
        filters = self._filters
        only_open = filters.status is StatusFilter.OPEN_FAILURES
        # The health strip counts these of every type, so its shortcuts must show them all.
        is_counted = only_open or filters.status in (StatusFilter.RUNNING, StatusFilter.WAITING)
        return TaskFilter(
            self.queue,
            hidden_type_ids=frozenset() if is_counted else filters.hidden_type_ids,
            states=filters.status.states,
            among=self._open_failures if only_open else None,
            since=filters.period.start,
            search=filters.search,
            sort_key=query.sort_key or "id",
            descending=query.descending,
        )

    def _read_page(self, desk: Desk, query: Query) -> list[TaskRow]:
        wanted, offset, limit = self._wanted(query), query.offset, query.limit
        if limit is not None and self._is_overview(query):
            return monitor.page(desk, wanted, self._open_failures, offset=offset, limit=limit)
        return tasks.page(desk, wanted, offset=offset, limit=limit)

    def _tick(self) -> None:
        if self.isVisible() and any(map(_shows_a_clock, self.rows)):
            self.viewport().update()
            self._ticking.start()

    def _explain_emptiness(self) -> None:
        filters = self._filters
        if not filters.search and (filters.status, filters.period) == (
            StatusFilter.OPEN_FAILURES,
            Period.ANY,
        ):
            advice = _("Every failure in this queue is resolved or acknowledged.")
            self.placeholder.say(_("No open failure"), advice, "check-circle", Tone.GOOD)
            return
        if filters != FilterState():
            advice = _("The search or a filter may hide some; change it to see them.")
        elif self._live.why_not(Ability.RUN_TASKS):
            advice = _("Tasks appear here as soon as the server has some in this queue.")
        elif self.queue is Queue.MAIN:
            advice = _("Tasks appear here when a schedule, a change of data or you create one.")
        else:
            advice = _("Runs appear here once you ask a model for values, under Data > Fields.")
        self.placeholder.say(_("No tasks"), advice)

    def _name_outcome(self) -> None:
        link = _outcome(self.selected())
        self.outcome_action.setText(_(link.title) if link else _("Show outcome"))

    async def _show_outcome(self, rows: list[TaskRow]) -> None:
        if link := _outcome(rows):
            self._live.show_page(link.page, link.tab)

    async def _run_again(self, rows: list[TaskRow]) -> None:
        if await copies.may_run(self._live, self, (row.type for row in rows)):
            await self._live.call(tasks.run_again, [row.id for row in rows])

    async def _copy_bug_report(self, rows: list[TaskRow]) -> None:
        QGuiApplication.clipboard().setText(await self._live.call(bug_report, rows[0].id))

    async def _create(self, original: TaskRow | None) -> None:
        if (task_id := await create_task(self._live, self.queue, original)) is not None:
            self._live.show_page("monitor", task_id)

    async def _delete(self, rows: list[TaskRow]) -> None:
        question = counted("Delete {n} task?", "Delete {n} tasks?", len(rows))
        detail = _("Logs and traces go too. A waiting task will not run.")
        titles = "\n".join(dict.fromkeys(row.type.label for row in rows))
        if await dialogs.confirm(self, question, f"{titles}\n\n{detail}", _("Delete")):
            await self._live.call(tasks.delete, [row.id for row in rows])


def _shows_a_clock(row: TaskRow) -> bool:
    return row.state is State.RUNNING or row.age is not None


def _outcome(rows: list[TaskRow]) -> Link | None:
    return rows[0].type.outcome if len(rows) == 1 and rows[0].state is State.EXECUTED else None
