"""An incident's chart: one series of the holdings, stored against expected."""

import numpy as np
from PySide6.QtWidgets import QVBoxLayout

from gtdesk.desk.incident_details import Course
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import plain_label
from gtdesk.gui.widgets.chart import TimeChart
from gtdesk.i18n import _
from gtdesk.store.columns import Array

LEAST_VISIBLE_SHARE = 0.02  # two lines that are closer look like one


class CourseChart(TimeChart):
    def __init__(self, course: Course) -> None:
        super().__init__(_("Stored against expected"))
        self.caption = plain_label(course.title, role="muted")
        self.caption.setWordWrap(True)
        column = self.layout()
        assert isinstance(column, QVBoxLayout)
        column.insertWidget(0, self.caption)
        excess = np.subtract(course.stored, course.expected)
        if 0 < _largest(excess) < LEAST_VISIBLE_SHARE * _largest(np.array(course.expected)):
            self.add_line(_("Stored less expected"), course.days, excess.tolist(), Tone.BAD)
        else:
            self.add_line(_("Stored"), course.days, course.stored, Tone.BAD)
            self.add_line(_("Expected"), course.days, course.expected, dashed=True)


def _largest(values: Array) -> float:
    return float(np.nanmax(np.abs(values), initial=0))
