"""One line that says whether all is well. Each part leads to its rows."""

import asyncio
import time
from collections import Counter

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QToolButton

from gtdesk import clock, formats
from gtdesk.abilities import Ability
from gtdesk.desk import engine
from gtdesk.desk.engine import EngineStatus
from gtdesk.desk.health import Health, health
from gtdesk.engine.engine import EngineState
from gtdesk.generated.health_strip import Ui_HealthStrip
from gtdesk.gui import theme
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.monitor.filters import StatusFilter
from gtdesk.gui.problems import badges
from gtdesk.gui.theme import Tone
from gtdesk.i18n import _, counted
from gtdesk.queue import Queue, pauses

STALE_AFTER_SECONDS = 45  # so that every second round of the problems counts anew
REST_PER_SECOND_OF_WORK = 4
LONGEST_REST_SECONDS = 1
OF_A_STOPPED_SERVER = ("STOPPED", "TASK_HANGS", "SCHEDULE_MISSED")


class HealthStrip(QFrame):
    rows_requested = Signal(object, list)  # a StatusFilter, and the queues that have such rows
    failures_counted = Signal(object)  # the ids of the open ones
    counted = Signal(object)  # the `Health`
    circumstances_changed = Signal()  # in a way that is no change of the store

    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self._live = live
        self.ui = Ui_HealthStrip()
        self.ui.setupUi(self)
        self.ui.next.setMinimumWidth(120)
        self.paused: dict[Queue, str] = {}
        self._health = Health(Counter(), Counter(), Counter(), frozenset(), None)
        self._seen: tuple[EngineStatus, bool] | None = None
        self._counted_at = time.monotonic()
        self._counter = Refresher(self, live, self._count)
        watcher = Refresher(self, live, self._watch_engine)
        live.engine_changed.connect(watcher.request)
        live.other_engine_in_question.connect(watcher.request)
        live.outage_changed.connect(self._follow_outage)
        live.report_changed.connect(self._show_verdict)
        live.report_changed.connect(watcher.request)
        self._show_verdict()

        ui = self.ui
        ui.engine.clicked.connect(
            lambda: self.rows_requested.emit(StatusFilter.ANY, list(self.paused))
        )
        ui.running.clicked.connect(
            lambda: self._request(StatusFilter.RUNNING, self._health.running)
        )
        ui.waiting.clicked.connect(
            lambda: self._request(StatusFilter.WAITING, self._health.waiting)
        )
        ui.failed.clicked.connect(
            lambda: self._request(StatusFilter.OPEN_FAILURES, self._health.failed)
        )
        ui.verdict.clicked.connect(lambda: live.show_page("problems"))
        ui.next.clicked.connect(self._show_schedule)
        self._follow_outage()

    def _follow_outage(self) -> None:
        """Grey the strip out during an outage, so that stale figures do not look current."""
        self.setEnabled(self._live.outage is None)
        if self._live.outage is not None:
            _show(self.ui.engine, _("Not connected"), "database-alert", Tone.BAD)

    def _show_verdict(self) -> None:
        report, badge = self._live.report, badges.of_report(self._live.report)
        _show(
            self.ui.verdict, report.headline if report else _("Checking…"), badge.icon, badge.tone
        )

    def _request(self, status: StatusFilter, counts: Counter[Queue]) -> None:
        self.rows_requested.emit(status, [queue for queue in Queue if counts[queue]])

    def _show_schedule(self) -> None:
        upcoming = self._health.next_run
        self._live.show_page("schedules", upcoming[1].id if upcoming else None)

    async def _watch_engine(self) -> None:
        status = await self._live.call(engine.status)
        self.paused = status.paused
        _show(self.ui.engine, *self._engine_in_words(status))
        seen = (status, self._live.desk.offline)
        if seen != self._seen or time.monotonic() - self._counted_at > STALE_AFTER_SECONDS:
            self._seen = seen
            self._counter.request()
            self.circumstances_changed.emit()

    def _engine_in_words(self, status: EngineStatus) -> tuple[str, str, Tone]:
        if self._live.why_not(Ability.RUN_TASKS):
            found = self._live.report.open_problems if self._live.report else []
            if any(each.kind in OF_A_STOPPED_SERVER for each in found):
                return _("The server needs a look"), "heart-broken", Tone.BAD
            return _("The server runs the tasks"), "server", Tone.MUTED
        own = self._live.engine.state if self._live.engine else EngineState.STOPPED
        if self._live.engine and own is EngineState.STOPPED:  # it may hold the lock already
            return _("Engine starting"), "cog-outline", Tone.MUTED
        remarks = [_("Standing by here")] if own is EngineState.STANDING_BY else []
        if own in (EngineState.STOPPED, EngineState.STANDING_BY):
            if not status.is_running:
                return _("No engine runs"), "power-plug-off", Tone.WARNING
            own = EngineState.STANDING_BY
        if paused := [queue for queue in Queue if status.paused.get(queue) == pauses.PAUSED]:
            remarks.append(counted("{n} queue paused", "{n} queues paused", len(paused)))
        if self._live.desk.offline:
            remarks.append(_("Offline"))
        text = " · ".join([own.label, *remarks])
        if paused or own in (EngineState.STOPPING, EngineState.AWAITING_STORE):
            return text, "pause-circle", Tone.WARNING
        return text, "cloud-off-outline" if self._live.desk.offline else "cog-play", Tone.GOOD

    async def _count(self) -> None:
        began = self._counted_at = time.monotonic()
        self._health = await self._live.call(health)
        self._show_counts(self._health)
        self.failures_counted.emit(self._health.failed_ids)
        self.counted.emit(self._health)
        # A busy engine changes the store all the time, and counting must not compete with it.
        rest = (time.monotonic() - began) * REST_PER_SECOND_OF_WORK
        await asyncio.sleep(min(rest, LONGEST_REST_SECONDS))

    def _show_counts(self, now: Health) -> None:
        ui, running, waiting = self.ui, now.running.total(), now.waiting.total()
        tone = Tone.ACTIVE if running else Tone.MUTED
        _show(ui.running, counted("{n} running", "{n} running", running), "play-circle", tone)
        _show(ui.waiting, counted("{n} waiting", "{n} waiting", waiting), "clock-outline")
        if failed := now.failed.total():
            _show(ui.failed, counted("{n} failed", "{n} failed", failed), "close-circle", Tone.BAD)
        else:
            _show(ui.failed, _("No open failure"), "check-circle-outline")
        _show(ui.next, _next_in_words(now), "calendar-clock")
        ui.next.setToolTip(ui.next.text())  # it is the part that gives way
        ui.next.setVisible(not self._live.why_not(Ability.RUN_TASKS))


def _next_in_words(now: Health) -> str:
    if now.next_run is None:
        return _("No schedule is on")
    moment, type_ = now.next_run
    is_soon = (moment - clock.now()).days < 1
    time_of_day = f"{moment.astimezone():%H:%M}" if is_soon else formats.minute(moment)
    return _("Next at {time}: {task}").format(time=time_of_day, task=type_.label)


def _show(part: QToolButton, text: str, icon: str, tone: Tone = Tone.MUTED) -> None:
    if part.text() != text:
        part.setText(text)
        part.setIcon(theme.icon(icon, tone))
        alarm = f"QToolButton {{ color: {theme.colours().bad}; font-weight: 600; }}"
        part.setStyleSheet(alarm if tone is Tone.BAD else "")
