"""An incident's chart: one series of the holdings, stored against expected."""

from PySide6.QtWidgets import QVBoxLayout

from gtdesk.desk.incident_details import Course
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import plain_label
from gtdesk.gui.widgets.chart import TimeChart
from gtdesk.i18n import _


class CourseChart(TimeChart):
    def __init__(self, course: Course) -> None:
        super().__init__(_("Stored against expected"))
        self.caption = plain_label(course.title, role="muted")
        self.caption.setWordWrap(True)
        column = self.layout()
        assert isinstance(column, QVBoxLayout)
        column.insertWidget(0, self.caption)
        self.add_line(_("Stored"), course.days, course.stored, Tone.BAD)
        self.add_line(_("Expected"), course.days, course.expected, dashed=True)
