"""One problem: its evidence, its advice, and its repair, which is followed to the end."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from html import escape
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QPushButton

from gtdesk.desk import problems, tasks
from gtdesk.desk.incident_details import Course
from gtdesk.desk.price_questions import QuestionChart
from gtdesk.generated.problem_details import Ui_ProblemDetails
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.stores import engine_switch
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import ActionButton
from gtdesk.i18n import _
from gtdesk.problems.inspection import NOT_CHECKED
from gtdesk.problems.problem import HealthReport, Problem, TimeSeries
from gtdesk.problems.repairs import CheckHoldings, Repair, StartEngine
from gtdesk.queue import State
from gtdesk.queue.codes import UNFINISHED
from gtdesk.queue.listing import TaskRow

if TYPE_CHECKING:
    from gtdesk.gui.widgets.chart import TimeChart

MOST_MARKED_POINTS = 80


class ProblemDetails(QFrame):
    repair_begun = Signal(Problem)

    def __init__(self, live: LiveDesk, acknowledge: QAction) -> None:
        super().__init__()
        self._live = live
        self.ui = Ui_ProblemDetails()
        self.ui.setupUi(self)
        self.ui.buttons.insertWidget(2, ActionButton(acknowledge))
        self.chart: TimeChart | None = None
        self.answers: list[QPushButton] = []
        self._problem: Problem | None = None
        self._queued: dict[str, list[int]] = {}  # by a problem's identity, the tasks of its repair
        self._progress = Refresher(self, live, self._show_progress)
        live.report_changed.connect(self._progress.request)
        self.ui.repair.clicked.connect(live.slot(self._repair))
        self.ui.show_more.clicked.connect(self._show_more)

    def show_problem(self, problem: Problem | None) -> None:
        before, self._problem = self._problem, problem
        self.setVisible(problem is not None)
        if problem is None:
            return
        ui = self.ui
        ui.title.setText(problem.title)
        ui.text.setText("\n".join([problem.summary, *problem.details]))
        ui.advice.setText(problem.advice)
        ui.repair.setVisible(problem.repair is not None)
        ui.repair.setText(problem.repair.text.replace("&", "&&") if problem.repair else "")
        ui.show_more.setVisible(problem.destination is not None)
        ui.show_more.setText(
            (problem.destination and problem.destination.text) or _("Show details")
        )
        if before is None or before.answers != problem.answers:
            self._offer(problem.answers)
        if before is None or before.identity != problem.identity:
            ui.progress.clear()
        if before is None or (before.chart, before.since) != (problem.chart, problem.since):
            self._live.spawn(self._load_chart)
        self._progress.request()

    def _offer(self, answers: Sequence[Repair]) -> None:
        for button in self.answers:
            button.hide()
            button.deleteLater()
        self.answers = [QPushButton(each.text) for each in answers]
        for place, (button, answer) in enumerate(zip(self.answers, answers, strict=True)):
            if len(answers) > 1:  # a single one must not look like our advice
                button.setProperty("role", "primary")
            button.clicked.connect(self._live.slot(partial(self._answer, answer)))
            self.ui.answers.insertWidget(place, button)

    async def _answer(self, answer: Repair) -> None:
        for button in self.answers:
            button.setEnabled(False)
        try:
            await self._live.call(problems.repair, answer)
        finally:
            self._live.changed.emit()

    def _show_more(self) -> None:
        if self._problem and self._problem.destination:
            self._live.show_page(self._problem.destination.page, self._problem.destination.target)

    async def _repair(self) -> None:
        if (problem := self._problem) is None or problem.repair is None:
            return
        self.ui.repair.setEnabled(False)
        if problem.kind != NOT_CHECKED:  # a check mends nothing
            self.repair_begun.emit(problem)
        try:
            if isinstance(problem.repair, StartEngine):
                await engine_switch.switch(self._live, True)
            else:
                queued = await self._live.call(problems.repair, problem.repair)
                self._queued[problem.identity] = queued
        finally:
            self._live.changed.emit()  # a backup, for one, changes nothing in the store

    async def _show_progress(self) -> None:
        if (problem := self._problem) is None:
            return
        task_ids = list(problem.repair_task_ids) or self._queued.get(problem.identity, [])
        rows = await self._live.call(tasks.find_all, task_ids)
        if problem is self._problem:
            self.ui.progress.setText(_progress(rows, problem, self._live.report))
            is_allowed = self._live.can_write or (
                isinstance(problem.repair, CheckHoldings)
                and self._live.desk.installation.holdings.can_check()
            )
            is_under_way = any(row.state in UNFINISHED for row in rows)
            self.ui.repair.setEnabled(is_allowed and not is_under_way)
            for button in self.answers:
                button.setEnabled(self._live.can_write)

    async def _load_chart(self) -> None:
        problem = self._problem
        if self.chart is not None:
            self.chart.deleteLater()
            self.chart = None
        series = await self._live.call(problems.chart, problem) if problem else None
        is_current = problem and self._problem and problem.chart == self._problem.chart
        is_worth_it = not isinstance(series, TimeSeries) or len(series.times) > 1
        if series and is_worth_it and is_current and self.chart is None:
            self.chart = _chart_of(series)
            self.ui.columns.addWidget(self.chart, 2)


def _chart_of(series: TimeSeries | QuestionChart | Course) -> "TimeChart":
    from gtdesk.gui.problems import question_chart
    from gtdesk.gui.widgets.chart import TimeChart
    from gtdesk.gui.widgets.course_chart import CourseChart

    if isinstance(series, Course):
        return CourseChart(series)
    if isinstance(series, QuestionChart):
        return question_chart.chart_of(series)
    chart = TimeChart(series.title, in_days=not isinstance(series.times[0], datetime))
    chart.add_line(escape(series.title), series.times, series.values)
    points = {t: v for t, v in zip(series.times, series.values, strict=True) if v is not None}
    if len(points) <= MOST_MARKED_POINTS:
        chart.add_marks("", list(points), list(points.values()), Tone.ACTIVE)
    gaps = [time for time in series.times if time not in points]
    lowest = min(points.values(), default=0)
    chart.add_marks(_("No close"), gaps, [lowest] * len(gaps), Tone.BAD, "x")
    return chart


def _progress(rows: list[TaskRow], problem: Problem, report: HealthReport | None) -> str:
    """Only the problem's going away is proof, so a repair that has run is not called a success."""
    for row in rows:
        if row.state is State.RUNNING or row.has_failed:
            return f"{row.type.label}: {row.state.label}. {row.summary or ''}".strip()
    for row in rows:
        if row.state is State.WAITING:
            return f"{row.type.label}: {row.waits_for}."
    if not (ends := [row.ended_at for row in rows if row.ended_at]):
        return ""
    if report and report.confirms(problem, after=max(ends)):
        return _("The repair has run, but the problem is still there.")
    return _("Checking…")
