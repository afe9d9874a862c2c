"""The Problems section: what is wrong, the worst first, and what was checked."""

from itertools import groupby
from operator import attrgetter

from PySide6.QtGui import QHideEvent, QShowEvent

from gtdesk import formats
from gtdesk.desk import problems
from gtdesk.generated.problems import Ui_Problems
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.problems import badges
from gtdesk.gui.problems.details import ProblemDetails
from gtdesk.gui.table import Column, DataTable, Listed, Shape
from gtdesk.gui.widgets import plain_label, show_icon
from gtdesk.gui.widgets.page import Page
from gtdesk.i18n import N_, _
from gtdesk.problems.problem import HealthReport, Problem


def _grade(problem: Problem) -> str:
    return _("Acknowledged") if problem.is_acknowledged else problem.severity.label


SHAPE = Shape[Problem](
    [
        Column("severity", N_("Severity"), _grade, badge=badges.of_problem, sortable=False),
        Column("summary", N_("Problem"), attrgetter("summary"), stretches=True, wraps=True),
        Column("since", N_("Since"), attrgetter("since"), text=attrgetter("since_text"), width=140),
        Column("advice", N_("Advice"), attrgetter("advice"), hidden=True),
    ],
    key=attrgetter("identity"),
)


class ProblemsPage(Page):
    """A link's target is a problem's identity."""

    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live)
        self.ui = Ui_Problems()
        self.ui.setupUi(self)
        self.table = DataTable(live, "problems", _("Problems"), SHAPE, Listed(self._problems))
        self.table.when_empty = self._explain_emptiness
        self.acknowledge_action = self.table.add_row_action(
            _("Acknowledge"),
            lambda rows: live.call(problems.acknowledge, rows, on=not _are_known(rows)),
            when=lambda rows: bool(rows and live.report and live.report.checked),
            icon=badges.ACKNOWLEDGED.icon,
        )
        self.details = ProblemDetails(live, self.acknowledge_action)
        self.ui.splitter.addWidget(self.table)
        self.ui.splitter.addWidget(self.details)
        self.ui.splitter.setSizes([500, 500])
        self.details.hide()
        self.details.repair_begun.connect(self._note_repair)
        # By identity, each problem under repair, with the identities of those beside it.
        self._repairs: dict[str, tuple[Problem, set[str]]] = {}
        self.outcome = plain_label(role="success")
        self.outcome.setWordWrap(True)
        self.ui.page.insertWidget(1, self.outcome)
        self.outcome.hide()
        self.ui.check.clicked.connect(self._check_now)
        self.ui.notices.clicked.connect(live.slot(self._set_up_notices))
        self.ui.notices.setEnabled(not live.choice.sample)
        self.table.selection_changed.connect(self._follow_selection)
        self.table.loaded.connect(self._select_worst)
        self.table.doubleClicked.connect(self.details.ui.show_more.click)
        live.report_changed.connect(self._follow_report)
        self._follow_report()

    def show_target(self, target: object) -> None:
        self.table.select(target)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.live.report_requested.emit()

    def _problems(self, desk: object) -> tuple[Problem, ...]:
        return report.problems if (report := self.live.report) else ()

    async def _set_up_notices(self) -> None:
        from gtdesk.gui.problems.notices import set_up_notices

        await set_up_notices(self.live)

    def _check_now(self) -> None:
        self.ui.check.setEnabled(False)
        self.live.check_requested.emit()

    def _follow_report(self) -> None:
        report, badge = self.live.report, badges.of_report(self.live.report)
        show_icon(self.ui.verdict_icon, badge.icon, badge.tone)
        self.ui.verdict.setText(report.headline if report else _("Checking…"))
        self.ui.checked.setText(_extent(report) if report and report.problems else "")
        self.ui.check.setEnabled(report is not None)
        if report is not None:
            self._confirm_repairs(report)
        self.table.refresh()

    def _note_repair(self, problem: Problem) -> None:
        self.outcome.hide()
        known = self.live.report.problems if self.live.report else ()
        self._repairs[problem.identity] = problem, {e.identity for e in known} - {problem.identity}

    def _confirm_repairs(self, report: HealthReport) -> None:
        """A repair has worked once its kind was checked again, and only the others remain."""
        for identity, (problem, others) in list(self._repairs.items()):
            present = {each.identity for each in report.problems if each.kind == problem.kind}
            if problem.kind in report.judged_kinds and identity not in present:
                del self._repairs[identity]
                if present <= others:
                    self.outcome.setText(_("Repaired: {problem}").format(problem=problem.summary))
                    self.outcome.show()

    def hideEvent(self, event: QHideEvent) -> None:
        super().hideEvent(event)
        self.outcome.hide()

    def _select_worst(self) -> None:
        if self.table.rows and not self.table.selected():
            self.table.select(self.table.rows[0].identity)

    def _follow_selection(self) -> None:
        selected = self.table.selected()
        self.details.show_problem(selected[0] if len(selected) == 1 else None)
        self.acknowledge_action.setText(
            _("Report again") if _are_known(selected) else _("Acknowledge")
        )

    def _explain_emptiness(self) -> None:
        report, badge = self.live.report, badges.of_report(self.live.report)
        title, extent = (report.headline, _extent(report)) if report else (_("Checking…"), "")
        self.table.placeholder.say(title, extent, badge.icon, badge.tone)


def _are_known(rows: list[Problem]) -> bool:
    return bool(rows) and all(each.is_acknowledged for each in rows)


def _extent(report: HealthReport) -> str:
    """What was checked and when, to the minute."""
    checked = sorted(
        report.checked, key=lambda each: each.at.replace(second=0, microsecond=0), reverse=True
    )
    return " ".join(
        _("Checked at {time}: {subjects}.").format(
            time=minute, subjects=", ".join(each.title for each in theirs)
        )
        for minute, theirs in groupby(checked, lambda each: formats.minute(each.at))
    )
