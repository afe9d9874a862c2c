"""The pane beneath the monitor: all that is known about the selected task."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QShowEvent, QTextCursor, QTextOption
from PySide6.QtWidgets import QFrame, QListWidgetItem, QPlainTextEdit

from gtdesk import formats
from gtdesk.abilities import Ability
from gtdesk.desk import Desk, tasks
from gtdesk.desk.tasks import TaskStory
from gtdesk.generated.task_details import Ui_TaskDetails
from gtdesk.gui import theme, timers
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.monitor.columns import badge_of, result_of, status_of
from gtdesk.gui.monitor.task_table import TaskTable
from gtdesk.gui.table.delegate import fixed_font
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import ActionButton, show_icon
from gtdesk.i18n import _, counted
from gtdesk.queue import traces
from gtdesk.queue.listing import TaskRow

LONGEST_RESULT = 300
# Qt lays out a line as a whole, which takes seconds for a megabyte.
LONGEST_LINE = 1000
TASK_ID = Qt.ItemDataRole.UserRole


class _Trace(NamedTuple):
    shown: str
    recorded: str = ""  # if that is not what is shown


class DetailsPane(QFrame):
    """Follows the selection of one table, and is hidden while that is empty."""

    def __init__(self, live: LiveDesk, table: TaskTable) -> None:
        super().__init__()
        self._live = live
        self._table = table
        self._task_id: int | None = None
        self._shown: TaskRow | None = None  # whose log and trace are in the pane
        self._log_length = 0
        self._chain: list[tuple[str, TaskRow]] = []
        self.ui = Ui_TaskDetails()
        self.ui.setupUi(self)
        for text in (self.ui.log, self.ui.trace, self.ui.recorded):
            text.setFont(fixed_font(self.font()))
            text.setWordWrapMode(QTextOption.WrapMode.WordWrap)  # never within a word
        self.ui.log.setPlaceholderText(
            _("A GT server writes its log to a file of its own.")
            if live.why_not(Ability.RUN_TASKS)
            else _("This task has logged nothing.")
        )
        self.ui.page.setAlignment(self.ui.bar, Qt.AlignmentFlag.AlignTop)  # also when it is alone
        self.ui.chain.hide()
        self.ui.chain.setIconSize(QSize(16, 16))
        self.ui.chain.itemClicked.connect(self._follow_link)
        self.ui.chain.itemActivated.connect(self._follow_link)
        self._buttons: dict[QAction, ActionButton] = {}
        for action in table.pane_actions:
            self._buttons[action] = ActionButton(action, primary=action is table.run_again_action)
            self.ui.tools.addWidget(self._buttons[action])
        self._uncover = timers.delay(self, 0, self._uncover_selection)
        self._refresher = Refresher(self, live, self._load)
        table.selection_changed.connect(self._follow_selection)

    def showEvent(self, event: QShowEvent) -> None:
        self._uncover.start()

    def _uncover_selection(self) -> None:
        """Scroll the selected row into view, since the pane may have opened over it."""
        self._table.scrollTo(self._table.currentIndex().siblingAtColumn(0))

    def _follow_selection(self) -> None:
        rows = self._table.selected()
        self._task_id = rows[0].id if len(rows) == 1 else None
        for action, button in self._buttons.items():
            button.setVisible(action.isEnabled())
        for part in (self.ui.result, self.ui.advice, self.ui.body):
            part.setVisible(len(rows) == 1)
        if len(rows) == 1:
            self._show_row(rows[0])
        else:
            show_icon(self.ui.icon, "format-list-checks", Tone.MUTED)
            self.ui.heading.setText(counted("{n} task selected", "{n} tasks selected", len(rows)))
        self.setVisible(bool(rows))
        self._refresher.request()

    def _show_row(self, row: TaskRow) -> None:
        badge = badge_of(row)
        show_icon(self.ui.icon, badge.icon, badge.tone)
        self.ui.heading.setText(_name(row))
        result = " ".join((result_of(row) or status_of(row))[: LONGEST_RESULT + 1].split())
        is_long = len(result) > LONGEST_RESULT
        self.ui.result.setText(f"{result[:LONGEST_RESULT]}…" if is_long else result)
        advice = row.diagnosis and row.diagnosis.advice
        self.ui.advice.setText(advice or "")
        self.ui.advice.setVisible(bool(advice))
        self.ui.facts.setText(_facts(row))

    async def _load(self) -> None:
        if (task_id := self._task_id) is None:
            return
        shown = self._shown if self._shown and self._shown.id == task_id else None
        known_lines = self._log_length if shown else 0
        story = await self._live.call(tasks.story, task_id, known_lines=known_lines)
        if story is None:
            return
        trace = None
        if shown is None or shown.short_trace != story.row.short_trace:
            trace = await self._live.call(_read_trace, story.row)
        if task_id != self._task_id:
            return
        if shown is None:
            self.ui.log.clear()
        self._shown, self._log_length = story.row, known_lines + len(story.new_log)
        _append_log(self.ui.log, story.new_log)
        self._show_chain(story)
        if trace is not None:
            self._show_trace(trace)

    def _show_trace(self, trace: _Trace) -> None:
        ui = self.ui
        ui.trace.setPlainText(trace.shown)
        ui.recorded.setPlainText(trace.recorded)
        ui.tabs.setTabVisible(ui.tabs.indexOf(ui.trace_tab), bool(trace.shown))
        ui.tabs.setTabVisible(ui.tabs.indexOf(ui.recorded_tab), bool(trace.recorded))
        ui.tabs.setCurrentWidget(ui.trace_tab if trace.shown else ui.log_tab)
        if not trace.recorded:
            # Ours ends with what matters most. Only now has the view the height to scroll by.
            ui.trace.moveCursor(QTextCursor.MoveOperation.End)

    def _show_chain(self, story: TaskStory) -> None:
        lines = [(_("Caused by {task}"), row) for row in story.ancestors]
        lines += [(_("Queued {task}"), row) for row in story.follow_ups]
        chain = [(text.format(task=_name(row)), row) for text, row in lines]
        if chain == self._chain:
            return
        self._chain = chain
        self.ui.chain.clear()
        self.ui.chain.setVisible(bool(chain))
        for text, row in chain:
            badge = badge_of(row)
            icon = theme.icon(badge.icon, badge.tone)
            item = QListWidgetItem(icon, f"{text} · {status_of(row)}", self.ui.chain)
            item.setForeground(theme.colour(Tone.ACTIVE))
            item.setData(TASK_ID, row.id)

    def _follow_link(self, item: QListWidgetItem) -> None:
        self._live.show_page("monitor", item.data(TASK_ID))


def _name(row: TaskRow) -> str:
    return " · ".join(filter(None, (row.type.label, row.object_label)))


def _read_trace(desk: Desk, row: TaskRow) -> _Trace:
    recorded = tasks.trace(desk, row)
    if (shown := traces.readable(recorded)) != recorded:
        return _Trace(_folded(shown), _folded(recorded))
    return _Trace(_folded(recorded))


def _facts(row: TaskRow) -> str:
    lines: list[dict[str, object]] = [
        {
            _("Job-ID"): row.id,
            _("Status"): status_of(row),
            _("Priority"): row.priority.label,
            _("Information object"): row.entity_title or "\N{EN DASH}",
            _("ID entity"): "\N{EN DASH}" if row.entity_id is None else row.entity_id,
            _("Argument"): row.argument,
        },
        {
            _("Earliest start"): formats.moment(row.due_at),
            _("Created"): formats.moment(row.created_at),
            _("Origin"): row.cause_note or (None if row.cause is None else row.cause.label),
            _("GT’s failure code"): row.failure_code,
        },
    ]
    return "\n".join(
        " · ".join(f"{name}: {value}" for name, value in facts.items() if value is not None)
        for facts in lines
    )


def _append_log(view: QPlainTextEdit, lines: Sequence[tuple[datetime, str]]) -> None:
    """Add the new log lines, and scroll along if the view was at the end."""
    if lines:
        text = "\n".join(f"{at.astimezone():%H:%M:%S}  {line}" for at, line in lines)
        view.appendPlainText(_folded(text))


def _folded(text: str) -> str:
    return "\n".join(
        line[start : start + LONGEST_LINE]
        for line in text.replace("\0", "\ufffd").splitlines()
        for start in range(0, len(line) or 1, LONGEST_LINE)
    )
