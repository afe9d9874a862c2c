"""The causes of deviating holdings, and what an administrator does about them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date

from gtdesk.desk import holdings
from gtdesk.desk.desk import Desk
from gtdesk.desk.finding_rows import FindingRow
from gtdesk.i18n import counted
from gtdesk.ledger.incidents.codes import GtFault, IncidentCause
from gtdesk.queue import TaskId


@dataclass(frozen=True)
class Effect:
    """A client's figure by the stored holdings less the true one. None without prices."""

    tenant: int
    amount: float | None
    currency: str


@dataclass(frozen=True)
class Incident:
    """One cause with all the entries that it explains, across tables, accounts and clients."""

    key: str  # the same in every check and language
    cause: IncidentCause
    rule: GtFault | None
    summary: str
    date: date  # the first day that is wrong
    tenants: tuple[int, ...]
    accounts: tuple[int, ...]
    transactions: tuple[int, ...]
    security: int | None  # the pair, if a rate has changed
    entries: int
    effects: tuple[Effect, ...]
    is_acknowledged: bool
    repair: str | None  # what `repair` would do, in words
    task_ids: tuple[int, ...]  # failed or unfinished tasks for the same object


def kept(desk: Desk) -> list[Incident]:
    """Those of the last check, without those whose entries have been rebuilt since."""
    return _by_client(desk, holdings.last_check(desk).findings)


def check_now(desk: Desk) -> list[Incident]:
    """Check all clients, and store nothing. Raises `holdings.PartlyChecked`."""
    return _by_client(desk, holdings.check_now(desk))


def repair(desk: Desk, incidents: Collection[Incident]) -> list[int]:
    """Queue the narrowest tasks that clear them, and return their row ids. A check follows."""
    client_ids = sorted({id_ for incident in incidents for id_ in incident.tenants})
    return [holdings.rebuild_client(desk, id_) for id_ in client_ids]


def acknowledge(desk: Desk, incidents: Collection[Incident]) -> None:
    holdings.acknowledge(desk, _finding_ids(desk, incidents))


def unacknowledge(desk: Desk, incidents: Collection[Incident]) -> None:
    holdings.unacknowledge(desk, _finding_ids(desk, incidents))


def _finding_ids(desk: Desk, incidents: Collection[Incident]) -> list[int]:
    client_ids = {id_ for incident in incidents for id_ in incident.tenants}
    found = holdings.last_check(desk).findings
    return [row.id for row in found if row.id and row.client_id in client_ids]


def _by_client(desk: Desk, found: Iterable[FindingRow]) -> list[Incident]:
    groups: defaultdict[int, list[FindingRow]] = defaultdict(list)
    for row in found:
        if row.is_deviation:
            groups[row.client_id].append(row)
    return [
        Incident(
            key=f"UNEXPLAINED:{client_id}",
            cause=IncidentCause.UNEXPLAINED,
            rule=None,
            summary=f"{rows[0].client}: "
            + counted("{n} entry deviates.", "{n} entries deviate.", len(rows)),
            date=min(row.day for row in rows),
            tenants=(client_id,),
            accounts=tuple(sorted({row.account_id for row in rows})),
            transactions=(),
            security=None,
            entries=len(rows),
            effects=(),
            is_acknowledged=all(row.acknowledged_at for row in rows),
            repair=desk.catalogue[TaskId.REBUILD_HOLDINGS].label,
            task_ids=(),
        )
        for client_id, rows in groups.items()
    ]
