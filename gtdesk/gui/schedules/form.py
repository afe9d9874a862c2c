"""The form that changes when a task type runs."""

from PySide6.QtWidgets import QDialogButtonBox

from gtdesk import formats
from gtdesk.desk import schedules
from gtdesk.desk.gateway import Seen
from gtdesk.desk.schedules import ScheduleRow
from gtdesk.gui.forms import FormDialog, TextField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.widgets import plain_label
from gtdesk.i18n import _

PREVIEWED_TIMES = 4


class ScheduleForm(FormDialog):
    def __init__(self, live: LiveDesk, row: ScheduleRow) -> None:
        self._seen = Seen(row.expression)
        self._type_id = row.type.id
        self.expression = TextField(_("Cron expression"), row.expression)
        self.expression.check = schedules.preview
        self.expression.explanation = _(
            "In UTC: minute, hour, day, month and weekday, or GT’s six fields, which start with"
            " the second. “30 6 * * MON-FRI” is 06:30 on working days."
        )
        title = _("Schedule of {task}").format(task=row.type.label)
        super().__init__(live, title, [self.expression], action=_("Save"))
        self.preview = plain_label()
        self.preview.setWordWrap(True)
        self.ui.form_area.addWidget(self.preview)
        default = self.ui.buttons.addButton(
            _("Restore default"), QDialogButtonBox.ButtonRole.ResetRole
        )
        default.clicked.connect(lambda: self.expression.line.setText(row.default_expression))
        self.expression.changed.connect(self._follow_typing)
        self._follow_typing()

    async def save(self) -> None:
        await self._live.call(schedules.edit, self._type_id, self.expression.value, seen=self._seen)

    def _follow_typing(self) -> None:
        is_good = self.expression.problem() is None
        self.ui.buttons.button(QDialogButtonBox.StandardButton.Ok).setEnabled(is_good)
        self.preview.setText(_preview(self.expression.value) if is_good else "")


def _preview(expression: str) -> str:
    times = map(formats.moment, schedules.preview(expression, PREVIEWED_TIMES))
    words = _("In local time: {schedule}").format(schedule=schedules.in_local_words(expression))
    return "\n".join([words, "", _("Next runs:"), *times])
