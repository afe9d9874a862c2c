"""A rule set's text with its mistakes, beside the days that it closes in one year."""

from collections.abc import Callable
from datetime import date

from PySide6.QtGui import QColor, QFontDatabase, QTextCursor, QTextFormat
from PySide6.QtWidgets import QListWidgetItem, QTextEdit, QWidget

from gtdesk import clock
from gtdesk.calendars.rule_format import RuleMistake
from gtdesk.calendars.rule_sets import RuleSet
from gtdesk.desk import calendars
from gtdesk.desk.calendars import Preview
from gtdesk.generated.rule_editor import Ui_RuleEditor
from gtdesk.gui import theme, timers
from gtdesk.gui.calendars.year import weekday_name
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.table import Column, DataTable, Listed, Shape
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import TYPING_PAUSE_MILLISECONDS
from gtdesk.i18n import N_, _

MOST_PROBLEMS = 100

_CLOSURES: Shape[tuple[date, str]] = Shape(
    [
        Column(
            "day",
            N_("Day"),
            lambda row: row[0],
            text=lambda row: f"{row[0]} {weekday_name(row[0])}",
            width=130,
        ),
        Column("holiday", N_("Holiday"), lambda row: row[1], stretches=True),
    ],
    key=lambda row: row[0],
)


class RuleEditor(QWidget):
    """`draft` gives the set as it stands in the form around this editor."""

    def __init__(self, live: LiveDesk, text: str, draft: Callable[[], RuleSet]) -> None:
        super().__init__()
        self._live = live
        self._draft = draft
        self._preview = Preview()
        self.ui = Ui_RuleEditor()
        self.ui.setupUi(self)
        self.ui.text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.ui.text.setPlainText(text)
        self.ui.problems.hide()
        self.ui.year.setValue(clock.today().year)
        shown = Listed(lambda desk: self._preview.closures)
        self.table = DataTable(live, "closed-days", _("Closed days"), _CLOSURES, shown)
        self.table.when_empty = self._explain_emptiness
        self.ui.preview_area.addWidget(self.table)

        self.refresh = Refresher(self, live, self._load).request
        pause = timers.delay(self, TYPING_PAUSE_MILLISECONDS, self.refresh)
        self.ui.text.textChanged.connect(lambda: pause.start())
        self.ui.year.valueChanged.connect(lambda: self.refresh())
        self.ui.problems.itemClicked.connect(self._go_to_problem)
        self.ui.problems.itemActivated.connect(self._go_to_problem)

    async def _load(self) -> None:
        preview = await self._live.call(calendars.preview, self._draft(), self.ui.year.value())
        problems = preview.problems[:MOST_PROBLEMS]
        if preview != self._preview:
            self._preview = preview
            self.table.refresh()
            self.ui.problems.clear()
            for problem in problems:
                icon = theme.icon("alert-circle", Tone.BAD)
                self.ui.problems.addItem(QListWidgetItem(icon, str(problem)))
            self.ui.problems.setVisible(bool(problems))
        self.ui.text.setExtraSelections([self._highlight(problem) for problem in problems])

    def _highlight(self, problem: RuleMistake) -> QTextEdit.ExtraSelection:
        tint = QColor(theme.colour(Tone.BAD))
        tint.setAlphaF(0.18)
        line = QTextEdit.ExtraSelection()
        line.cursor = self._start_of(problem)  # type: ignore[attr-defined]
        line.format.setBackground(tint)  # type: ignore[attr-defined]
        line.format.setProperty(QTextFormat.Property.FullWidthSelection, True)  # type: ignore[attr-defined]
        return line

    def _go_to_problem(self, item: QListWidgetItem) -> None:
        problem = self._preview.problems[self.ui.problems.row(item)]
        self.ui.text.setTextCursor(self._start_of(problem))
        self.ui.text.setFocus()

    def _start_of(self, problem: RuleMistake) -> QTextCursor:
        document = self.ui.text.document()
        return QTextCursor(document.findBlockByNumber(min(problem.line, document.blockCount()) - 1))

    def _explain_emptiness(self) -> None:
        if self._preview.problems:
            self.table.placeholder.say(_("No preview"), _("Correct the marked lines."), "alert")
        else:
            advice = self._preview.remark or _("Add a rule, or choose another year.")
            self.table.placeholder.say(_("No closed days"), advice, "calendar-blank")
