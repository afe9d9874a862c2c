"""Keeps `LiveDesk.report` current, also in a hidden window, and notifies of new problems."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from gtdesk.gui import timers
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.problems.notice_sender import NoticeSender
from gtdesk.i18n import counted
from gtdesk.problems.problem import HealthReport, Problem, Severity

if TYPE_CHECKING:
    from gtdesk.desk.inspector import Inspector

# A task hangs, or an engine elsewhere ends, without any change of the store.
ROUND_MILLISECONDS = 60_000
LEAST_REST_SECONDS, LONGEST_REST_SECONDS = 0.5, 5
REST_PER_SECOND_OF_WORK = 4
MOST_NAMED = 3
DETAIL_LENGTH = 240


class ProblemWatcher(QObject):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live)
        self._live = live
        self._sender = NoticeSender()
        self._is_wanted = asyncio.Event()
        self._is_urgent = asyncio.Event()  # it ends the rest between two checks
        self._is_wanted_anew = False
        self._reachable: HealthReport | None = None  # the last report that had checked anything
        for signal in (live.changed, live.engine_changed, live.outage_changed):
            signal.connect(self._request)
        live.report_requested.connect(self._request_at_once)
        live.check_requested.connect(self._request_anew)
        self._timer = timers.every(self, ROUND_MILLISECONDS, self._request)
        self._request()
        self._watching = asyncio.ensure_future(self._watch())

    def close(self) -> None:
        self._timer.stop()
        self._watching.cancel()
        self._sender.close()

    @cached_property
    def _inspector(self) -> "Inspector":
        from gtdesk.desk.inspector import Inspector  # slow, so not on the GUI thread

        return Inspector(self._live.desk)

    def _request(self) -> None:
        self._is_wanted.set()

    def _request_anew(self) -> None:
        self._is_wanted_anew = True
        self._request_at_once()

    def _request_at_once(self) -> None:
        self._is_urgent.set()
        self._request()

    async def _watch(self) -> None:
        await self._live.let_views_load()
        while await self._is_wanted.wait():
            self._is_wanted.clear()
            self._is_urgent.clear()
            began = time.monotonic()
            await asyncio.wait([self._live.spawn(self._check)])
            # A busy engine changes the store all the time, and checking must not compete with it.
            rest = max((time.monotonic() - began) * REST_PER_SECOND_OF_WORK, LEAST_REST_SECONDS)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_urgent.wait(), min(rest, LONGEST_REST_SECONDS))

    async def _check(self) -> None:
        live, anew, self._is_wanted_anew = self._live, self._is_wanted_anew, False
        has_own_engine = live.engine is not None
        report = await live.in_thread(
            lambda: self._inspector.report(anew=anew, has_own_engine=has_own_engine)
        )
        self._publish(report)
        await self._sender.send(live.choice, report)

    def _publish(self, report: HealthReport) -> None:
        """What was open before an outage is not new after it."""
        earlier = (report.checked and self._reachable) or self._live.report
        if earlier is not None:
            worse = report.worse_than(earlier)
        elif self._live.window.isVisible():  # whoever has just opened it sees them there
            worse = []
        else:
            worse = [each for each in report.open_problems if each.severity is Severity.CRITICAL]
        if report.checked:
            self._reachable = report
        self._live.set_report(report)  # first, so that the notification has the tray's new icon
        if worse:
            self._live.notified.emit(*_notification(worse))


def _notification(problems: Sequence[Problem]) -> tuple[str, str]:
    if len(problems) == 1:
        return problems[0].title, problems[0].summary[:DETAIL_LENGTH]
    titles = list(dict.fromkeys(each.title for each in problems))
    headline = counted("{n} new problem", "{n} new problems", len(problems))
    return headline, "\n".join(titles[:MOST_NAMED])
