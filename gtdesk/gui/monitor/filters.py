"""The choices of the filters by status and time."""

from datetime import datetime, timedelta

from PySide6.QtWidgets import QComboBox

from gtdesk import clock
from gtdesk.codes import Code
from gtdesk.i18n import N_, _
from gtdesk.queue import State
from gtdesk.queue.codes import FAILURES


class StatusFilter(Code):
    """The entries of the status filter. Each value is its index in the combo box."""

    ANY = 0, N_("Any status")
    OPEN_FAILURES = 1, N_("Open failures")
    FAILED = 2, N_("All failures")
    RUNNING = 3, N_("Running")
    WAITING = 4, N_("Waiting")
    EXECUTED = 5, N_("Executed")
    INTERRUPTED = 6, N_("Interrupted")

    @property
    def states(self) -> frozenset[State]:
        if self in (StatusFilter.ANY, StatusFilter.OPEN_FAILURES):
            return frozenset()
        return frozenset(FAILURES if self is StatusFilter.FAILED else [State[self.name]])


class Period(Code):
    """Each value is its length in days."""

    ANY = 0, N_("Any time")
    DAY = 1, N_("Last 24 hours")
    WEEK = 7, N_("Last 7 days")
    MONTH = 30, N_("Last 30 days")

    @property
    def start(self) -> datetime | None:
        return None if self is Period.ANY else clock.now() - timedelta(days=self)


class PeriodBox(QComboBox):
    def __init__(self, period: Period = Period.ANY) -> None:
        super().__init__()
        self.setAccessibleName(_("Period"))
        self.addItems([each.label for each in Period])
        self.setCurrentIndex(list(Period).index(period))

    @property
    def period(self) -> Period:
        return list(Period)[self.currentIndex()]
