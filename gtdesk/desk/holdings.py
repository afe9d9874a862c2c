"""The holdings check, and what an administrator does about its deviations."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from gtdesk import clock
from gtdesk.attached import checking as server_check
from gtdesk.changes.tables import FINDINGS
from gtdesk.desk import gateway
from gtdesk.desk.desk import Desk
from gtdesk.desk.finding_rows import FindingRow, Names
from gtdesk.errors import DeskError
from gtdesk.i18n import N_
from gtdesk.ledger import findings, reading
from gtdesk.ledger.codes import DeviationKind, HoldingTable

__all__ = [
    "CheckResult",
    "DeviationKind",
    "FindingRow",
    "HoldingTable",
    "PartlyChecked",
    "acknowledge",
    "can_check",
    "check_now",
    "is_check_coming",
    "last_check",
    "queue_check",
    "rebuild_client",
    "unacknowledge",
]


@dataclass(frozen=True)
class CheckResult:
    """A rebuild drops a client's findings and puts it among the `changed_clients`."""

    checked_at: datetime | None  # None: no check has run
    findings: tuple[FindingRow, ...]  # by table, client, account, security and day
    changed_clients: frozenset[int]
    unchecked: tuple[str, ...] = ()  # a sentence for each client that the check has left out


class PartlyChecked(DeskError):
    """Names the clients that cannot be checked, and why. `found` is of all the others."""

    def __init__(self, sentence: str, found: list[FindingRow]) -> None:
        super().__init__(sentence)
        self.found = found


def last_check(desk: Desk) -> CheckResult:
    """A GT server that has rebuilt holdings since a check with findings is checked again."""
    desk.installation.holdings.catch_up()
    with desk.read() as db:
        changed, failures = findings.changed_since_check(db), server_check.failures(db)
        outdated = changed.union(failures)
        kept = findings.stored_findings(db)
        names = Names(db, [each.finding for each in kept])
        found = tuple(
            names.row(finding, id_, acknowledged_at, finding.client_id in outdated)
            for id_, acknowledged_at, finding in kept
        )
        checked_at = findings.last_checked_at(db)
        causes = dict.fromkeys(findings.unchecked(db) if checked_at else (), "") | failures
        return CheckResult(checked_at, found, frozenset(changed), names.unchecked(causes))


def check_now(desk: Desk) -> list[FindingRow]:
    """Check one snapshot of all clients, and store nothing. Raises `PartlyChecked`."""
    checked = desk.installation.holdings.check_now()
    found = [finding for of_client in checked.found.values() for finding in of_client]
    with desk.read() as db:
        names = Names(db, found)
    named = [names.row(finding) for finding in sorted(found, key=lambda each: each.table)]
    if checked.failed:
        raise PartlyChecked(" ".join(names.unchecked(checked.failed)), named)
    return named


def can_check(desk: Desk) -> bool:
    return desk.installation.holdings.can_check()


def is_check_coming(desk: Desk) -> bool:
    return desk.installation.holdings.is_check_coming(desk)


def queue_check(desk: Desk) -> int | None:
    """Returns the task's row id. A GT server gets no task, and is checked before this returns."""
    return desk.installation.holdings.check_and_keep(desk)


def rebuild_client(desk: Desk, client_id: int) -> int:
    """Queue the client's rebuild, whose row id is returned, and a check that runs after it."""
    with desk.installation.read_data() as db:
        reading.client_names(db, client_id)
    return desk.installation.holdings.rebuild(desk, client_id)


def acknowledge(desk: Desk, finding_ids: Collection[int]) -> None:
    """Keep these findings out of the check's message for as long as they stay the same."""
    with gateway.change(desk, N_("Acknowledge deviations"), tables=FINDINGS, in_notes=True) as db:
        findings.set_acknowledged(db, finding_ids, clock.now())


def unacknowledge(desk: Desk, finding_ids: Collection[int]) -> None:
    with gateway.change(
        desk, N_("Take acknowledgement back"), tables=FINDINGS, in_notes=True
    ) as db:
        findings.set_acknowledged(db, finding_ids, None)
