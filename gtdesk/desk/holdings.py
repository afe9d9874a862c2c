"""The holdings check, and the entries in which it finds deviations. `incidents` has the causes."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from gtdesk.attached.settings import check_failures
from gtdesk.desk.desk import Desk
from gtdesk.desk.finding_rows import FindingRow, Names
from gtdesk.errors import DeskError
from gtdesk.ledger import findings
from gtdesk.ledger.book import HoldingFinding
from gtdesk.queue import Cause, TaskId, rows

if TYPE_CHECKING:
    from gtdesk.ledger.incidents.explaining import ClientCheck


@dataclass(frozen=True)
class CheckResult:
    """A rebuild drops a client's findings and puts it among the `changed_clients`."""

    checked_at: datetime | None  # None: no check has run
    changed_clients: frozenset[int] = frozenset()
    unchecked: tuple[str, ...] = ()  # a sentence for each client that the check has left out


class PartlyChecked(DeskError):
    """Names the clients that cannot be checked, and why. `found` is the result for the others."""

    def __init__(self, sentence: str) -> None:
        super().__init__(sentence)
        self.found: list[Any] = []


def last_check(desk: Desk) -> CheckResult:
    """A GT server that has rebuilt holdings since a check with findings is checked again."""
    desk.installation.holdings.catch_up()
    with desk.read() as db:
        checked_at = findings.last_checked_at(db)
        causes = dict.fromkeys(findings.unchecked(db) if checked_at else (), "")
        causes |= check_failures(db)
        unchecked = Names(db).unchecked(causes) if causes else ()
        return CheckResult(checked_at, frozenset(findings.changed_since_check(db)), unchecked)


def kept_entries(
    desk: Desk,
    key: str | None = None,
    client_id: int | None = None,
    *,
    offset: int = 0,
    limit: int | None = None,
) -> list[FindingRow]:
    """Those of the last check or of one of its incidents, by client, table, account and day."""
    with desk.read() as db:
        kept = findings.stored_findings(
            db, key=key, client_id=client_id, offset=offset, limit=limit
        )
        return list(map(Names(db).row, kept))


def check_clients(
    desk: Desk, client_id: int | None = None, *, explains: bool
) -> Iterator["ClientCheck"]:
    """Check one snapshot client by client, and store nothing. Raises `PartlyChecked` at the end."""
    failed = {}
    for id_, result in desk.installation.holdings.check_now(client_id, explains=explains):
        if isinstance(result, str):
            failed[id_] = result
        else:
            yield result
    if failed:
        raise PartlyChecked(" ".join(names_of(desk).unchecked(failed)))


def entries_now(desk: Desk, client_id: int | None = None) -> Iterator[FindingRow]:
    """What a new check finds, as it goes. Raises `PartlyChecked` at the end."""
    names = names_of(desk)
    for checked in check_clients(desk, client_id, explains=False):
        yield from map(names.row, checked.findings)


def entries_by_table(desk: Desk, client_id: int | None = None) -> Iterator[FindingRow]:
    """Like `entries_now`, ordered by table first."""
    found: list[HoldingFinding] = []
    partly = None
    try:
        for checked in check_clients(desk, client_id, explains=False):
            found += checked.findings
    except PartlyChecked as error:
        partly = error
    found.sort(key=lambda each: each.table)
    yield from map(names_of(desk).row, found)
    if partly:
        raise partly


def check_now(desk: Desk) -> list[FindingRow]:
    return list(entries_by_table(desk))


def names_of(desk: Desk) -> Names:
    with desk.read() as db:
        return Names(db)


def can_check(desk: Desk) -> bool:
    return desk.installation.holdings.can_check()


def is_check_coming(desk: Desk) -> bool:
    return desk.installation.holdings.is_check_coming(desk)


def queue_first_check(desk: Desk) -> None:
    """So that a new store's holdings do not stay unchecked until the next morning."""
    with desk.store.write() as db:
        if findings.last_checked_at(db) is None:
            rows.enqueue(db, desk.catalogue[TaskId.CHECK_HOLDINGS], cause=Cause.CHANGE)


def queue_check(desk: Desk) -> int | None:
    """Returns the task's row id. A GT server gets no task, and is checked before this returns."""
    return desk.installation.holdings.check_and_keep(desk)
