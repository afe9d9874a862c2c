"""Checks installations round after round, each in its own thread, so that none holds up another."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from gtdesk import clock
from gtdesk.desk.desk import Desk
from gtdesk.desk.health import Health, health
from gtdesk.desk.inspector import Inspector
from gtdesk.desk.saved import SavedInstallation, open_saved
from gtdesk.desk.watch.notifier import Notifier
from gtdesk.errors import DeskError
from gtdesk.problems.inspection import UNREACHABLE, unreachable
from gtdesk.problems.problem import HealthReport
from gtdesk.store.connecting import SECONDS_AFTER_REFUSAL, Step, StepFailed

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RoundResult:
    report: HealthReport
    queue: Health | None  # None if the installation could not be reached
    ended_at: datetime


class WatchedInstallation:
    """It is opened when it can be, and opened anew after an outage."""

    def __init__(self, installation: SavedInstallation, *, with_details: bool = False) -> None:
        self.name = installation.name
        self.latest: RoundResult | None = None
        self._installation = installation
        self._notifier = Notifier(installation, with_details=with_details)
        self._opened: tuple[Desk, Inspector] | None = None
        self._refusal: tuple[StepFailed, datetime] | None = None  # and until when it stands

    def check(self, addresses: Sequence[str]) -> None:
        try:
            if self._opened is None:
                desk = self._open()
                self._opened = desk, Inspector(desk, checks_holdings=True)
            desk, inspector = self._opened
            report = inspector.report()
            queue = health(desk) if report.checked else None
        except DeskError as error:
            report, queue = unreachable(error), None
        if queue is None:
            self._close_desk()
        if self.latest is None or _log_line(self.latest.report) != _log_line(report):
            log.info("%s: %s", self.name, _log_line(report))
        self._notifier.tell(report, addresses)
        self.latest = RoundResult(report, queue, clock.now())

    def close(self) -> None:
        self._close_desk()
        self._notifier.close()

    def _open(self) -> Desk:
        if self._refusal is not None and clock.now() < self._refusal[1]:
            raise self._refusal[0]
        try:
            return open_saved(self._installation, read_only=True)
        except StepFailed as failure:
            if failure.step is Step.SSH_LOGIN:
                self._refusal = failure, clock.now() + timedelta(seconds=SECONDS_AFTER_REFUSAL)
            raise

    def _close_desk(self) -> None:
        if self._opened is not None:
            self._opened[0].close()
            self._opened = None


def _log_line(report: HealthReport) -> str:
    """The verdict, and the cause of an outage, which a notice leaves out."""
    causes = (each.summary for each in report.problems if each.kind == UNREACHABLE)
    return ". ".join([report.headline, *causes])


class Heartbeat:
    """Calls an address whenever all installations have ended another round."""

    def __init__(self, address: str, watched: Sequence[WatchedInstallation]) -> None:
        self._address = address
        self._watched = watched
        self._awaited = set(watched)
        self._lock = threading.Lock()
        self._failure = ""  # the last call's, which is in the log

    def note_round(self, of: WatchedInstallation) -> None:
        from gtdesk import web

        with self._lock:
            self._awaited.discard(of)
            if self._awaited:
                return
            self._awaited = set(self._watched)
        try:
            with web.HttpClient(follow_redirects=True) as client:
                web.successful(client.get(self._address))
        except DeskError as error:
            if str(error) != self._failure:
                log.warning("Heartbeat: %s", error)
            self._failure = str(error)
        else:
            self._failure = ""


def watch_until(
    stop: threading.Event,
    watched: Sequence[WatchedInstallation],
    addresses: Sequence[str],
    *,
    seconds: float,
    heartbeat: Heartbeat | None = None,
) -> None:
    """Returns as soon as `stop` is set, also while a thread waits for a dead line."""

    def repeat(installation: WatchedInstallation) -> None:
        while not stop.is_set():
            try:
                installation.check(addresses)
            except Exception:  # the heartbeat stays away, and so tells of it
                log.exception("%s: the round has failed", installation.name)
            else:
                if heartbeat is not None:
                    heartbeat.note_round(installation)
            stop.wait(seconds)

    for each in watched:
        threading.Thread(target=repeat, args=[each], name=each.name, daemon=True).start()
    while not stop.wait(1):  # on Windows, a wait without end would not hear Ctrl+C
        pass
