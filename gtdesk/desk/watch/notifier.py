"""Sends one notice when problems open, get worse or end, and remembers that across restarts."""

import hashlib
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from gtdesk import paths
from gtdesk.desk import stores
from gtdesk.desk.saved import SavedInstallation
from gtdesk.desk.watch import channels
from gtdesk.desk.watch.channels import Notice
from gtdesk.errors import DeskError
from gtdesk.i18n import _, counted
from gtdesk.problems.problem import TASK_ENTITY, HealthReport, Problem, Severity

log = logging.getLogger(__name__)

MOST_LINES = 15


@dataclass(frozen=True)
class ToldProblem:
    kind: str
    severity: Severity
    wording: str


Told = dict[str, ToldProblem]  # by the digest of a problem's identity
_FILE_FORMAT = TypeAdapter(dict[str, Told])  # by the digest of an address


class Notifier:
    """Of several on one computer for the same installation, one sends and the others stand by.

    Only `with_details` do the notices name clients and amounts.
    """

    def __init__(self, installation: SavedInstallation, *, with_details: bool = False) -> None:
        folder = paths.data_folder() / "notices"
        folder.mkdir(mode=0o700, exist_ok=True)
        self._file = folder / f"{_digest(stores.without_password(installation.address))}.json"
        self._name = installation.name
        self._with_details = with_details
        self._lock = FileLock(self._file.with_suffix(".lock"), thread_local=False)
        self._failing: set[str] = set()  # addresses whose failure is in the log

    def tell(self, report: HealthReport, addresses: Sequence[str]) -> None:
        """What an address has not taken is sent again at the next call."""
        if not (addresses and self._has_turn()):
            return
        known = self._read()
        for address in addresses:
            before = known.get(_digest(address), {})
            after = self._told_after(before, report)
            try:
                if notice := self._notice(before, after, report):
                    channels.send(address, notice)
            except DeskError as error:
                if address not in self._failing:
                    trying = _("{problem} GT Desk keeps trying.").format(problem=error)
                    log.warning("%s: %s", self._name, trying)
                self._failing.add(address)
                continue
            self._failing.discard(address)
            if after != before:
                known[_digest(address)] = after
                self._write(known)

    def close(self) -> None:
        self._lock.release(force=True)

    def _has_turn(self) -> bool:
        with suppress(Timeout):
            if not self._lock.is_locked:
                self._lock.acquire(blocking=False)
        return self._lock.is_locked

    def _told_after(self, before: Told, report: HealthReport) -> Told:
        """A problem whose kind could not be checked has not ended, nor has an acknowledged one."""
        after = {key: told for key, told in before.items() if told.kind not in report.judged_kinds}
        for problem in report.problems:
            told = before.get(key := _digest(problem.identity))
            if told and (problem.is_acknowledged or problem.severity <= told.severity):
                after[key] = told
            elif not problem.is_acknowledged:
                after[key] = ToldProblem(problem.kind, problem.severity, self._wording(problem))
        return after

    def _wording(self, problem: Problem) -> str:
        if self._with_details:
            return problem.summary
        tasks = dict.fromkeys(each.name for each in problem.objects if each.entity == TASK_ENTITY)
        return f"{problem.title}: {', '.join(tasks)}" if tasks else problem.title

    def _notice(self, before: Told, after: Told, report: HealthReport) -> Notice | None:
        worse = [told for key, told in after.items() if told != before.get(key)]
        lines = Counter(
            [
                *(f"{told.severity.label}: {told.wording}" for told in worse),
                *(
                    _("Ended: {problem}").format(problem=told.wording)
                    for key, told in before.items()
                    if key not in after
                ),
            ]
        )
        if not lines:
            return None
        body = [line if count == 1 else f"{line} ({count}×)" for line, count in lines.items()]
        if more := len(body[MOST_LINES:]):
            body[MOST_LINES:] = [counted("and {n} more", "and {n} more", more)]
        severity = max((told.severity for told in worse), default=None)
        return Notice(f"GT Desk – {self._name}: {report.headline}", "\n".join(body), severity)

    def _read(self) -> dict[str, Told]:
        try:
            return _FILE_FORMAT.validate_json(self._file.read_bytes())
        except (FileNotFoundError, ValidationError):  # a notice too many beats one too few
            return {}

    def _write(self, known: Mapping[str, Told]) -> None:
        draft = self._file.with_suffix(".new")
        draft.write_bytes(_FILE_FORMAT.dump_json(dict(known)))
        draft.replace(self._file)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]
