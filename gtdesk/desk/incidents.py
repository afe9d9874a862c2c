"""The causes of deviating holdings, and what an administrator does about them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date

from sqlalchemy import Connection

from gtdesk import clock, formats
from gtdesk.changes.tables import INCIDENTS
from gtdesk.desk import gateway, holdings, incident_wording, tasks
from gtdesk.desk.desk import Desk
from gtdesk.desk.finding_rows import Names
from gtdesk.desk.repair_progress import RepairProgress, progress_of
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _, counted
from gtdesk.ledger import findings
from gtdesk.ledger.incidents import keeping, planning
from gtdesk.ledger.incidents.codes import GtFault, IncidentCause
from gtdesk.ledger.incidents.keeping import KeptIncident
from gtdesk.ledger.incidents.model import ClientIncident
from gtdesk.ledger.incidents.planning import Remedy
from gtdesk.ledger.pending_rebuilds import PendingRebuilds
from gtdesk.problems.problem import Severity
from gtdesk.queue import TaskId
from gtdesk.queue.codes import UNFINISHED

NO_REPAIR = N_(
    "No task of GT’s repairs this. File > Copy to a local store gives the right figures."
)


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
    since: date  # when it began
    date: date  # the first day that is wrong
    tenants: tuple[int, ...]
    accounts: tuple[int, ...]
    transactions: tuple[int, ...]
    security: int | None  # the pair, if a rate has changed
    entries: int
    effects: tuple[Effect, ...]
    is_acknowledged: bool
    repair: str | None  # what `repair` would do, in words that fit a button
    repair_wait: str  # a sentence on how long GT will take, if that is worth saying
    task_ids: tuple[int, ...]  # failed or unfinished tasks for the same object: the likely reason
    repair_task_ids: tuple[int, ...] = ()  # the unfinished tasks of its repair
    progress: RepairProgress | None = None  # of those tasks, or of a repair
    is_outdated: bool = False  # one of its clients has changed, or the last check has left it out
    parts: tuple[ClientIncident, ...] = field(default=(), repr=False)

    @property
    def severity(self) -> Severity:
        return Severity.CRITICAL if self.rule is None else Severity.WARNING

    @property
    def cost(self) -> float:
        """The size of its effects, whatever their currencies. It serves only for ranking."""
        return sum(abs(effect.amount or 0) for effect in self.effects)

    @property
    def has_deviations(self) -> bool:
        """False for a fault of GT's that its own check passes."""
        return any(part.deviations for part in self.parts)


def kept(desk: Desk, client_id: int | None = None) -> list[Incident]:
    """Those of the last check, worst first, without those whose entries have been rebuilt since.

    With `client_id`, they hold nothing of any other client.
    """
    desk.installation.holdings.catch_up()
    with desk.read() as db:
        stored = [each for each in keeping.stored(db) if client_id in (None, each.part.client_id)]
        outdated = findings.changed_since_check(db) | findings.unchecked(db) if stored else set()
        return joined(desk, db, stored, outdated)


def check_now(desk: Desk, client_id: int | None = None) -> list[Incident]:
    """Check all clients or one, and store nothing. Raises `holdings.PartlyChecked`."""
    parts: list[ClientIncident] = []
    try:
        for checked in holdings.check_clients(desk, client_id, explains=True):
            parts += checked.incidents
    except holdings.PartlyChecked as partly:
        partly.found = _with_acknowledgements(desk, parts)
        raise
    return _with_acknowledgements(desk, parts)


def repair(desk: Desk, incidents: Collection[Incident]) -> list[int]:
    """Queue the narrowest tasks that clear them, and return their row ids. A check follows."""
    if plan := _plan(desk, _parts(incidents)):
        return desk.installation.holdings.repair(desk, plan)
    if incidents:
        raise DeskError(_(NO_REPAIR))
    return []


def acknowledge(desk: Desk, incidents: Collection[Incident]) -> None:
    """Keep them quiet, until they concern another client."""
    label, subject = N_("Acknowledge deviations"), _count(incidents)
    with gateway.change(desk, label, subject, tables=INCIDENTS, in_notes=True) as db:
        keeping.set_acknowledged(db, _parts(incidents), clock.now())


def unacknowledge(desk: Desk, incidents: Collection[Incident]) -> None:
    label, subject = N_("Take acknowledgement back"), _count(incidents)
    with gateway.change(desk, label, subject, tables=INCIDENTS, in_notes=True) as db:
        keeping.set_acknowledged(db, _parts(incidents), None)


def joined(
    desk: Desk, db: Connection, found: Sequence[KeptIncident], changed: Collection[int] = ()
) -> list[Incident]:
    """The incidents that these parts make up, worst first."""
    if not found:
        return []
    by_key: defaultdict[str, list[KeptIncident]] = defaultdict(list)
    for each in found:
        by_key[each.part.key].append(each)
    names, rebuilds = Names(db), PendingRebuilds(db)
    linked = {each.part: rebuilds.about(each.part) for each in found}
    repairs = {(each.part.client_id, each.part.key): each for each in keeping.unproven_repairs(db)}
    task_ids = {each.task_id for each in repairs.values()}.union(*linked.values())
    rows = {row.id: row for row in tasks.by_ids(desk, db, task_ids)}

    def incident(key: str, own: list[KeptIncident]) -> Incident:
        parts = tuple(each.part for each in own)
        diagnosis = incident_wording.main_part(parts).diagnosis
        own_tasks = sorted({id_ for part in parts for id_ in linked[part]})
        records = [repairs[at] for part in parts if (at := (part.client_id, key)) in repairs]
        bookings = (booking for part in parts for booking in part.diagnosis.bookings)
        remedies = list(dict.fromkeys(_plan(desk, parts).values()))
        first_day = min(part.first_day for part in parts)
        asked = {each.task_id for each in records}
        under_way = [id_ for id_ in own_tasks if id_ in asked and rows[id_].state in UNFINISHED]
        return Incident(
            key=key,
            cause=diagnosis.cause,
            rule=diagnosis.rule,
            summary=incident_wording.summary(parts, names),
            since=diagnosis.since(first_day),
            date=first_day,
            tenants=tuple(part.client_id for part in parts),
            accounts=tuple(sorted(id_ for part in parts for id_ in part.accounts)),
            transactions=tuple(sorted({each.id for each in bookings if each.id})),
            security=diagnosis.instrument_id,
            entries=sum(part.entries for part in parts),
            effects=tuple(Effect(part.client_id, part.amount, part.currency) for part in parts),
            is_acknowledged=all(each.is_acknowledged for each in own),
            repair=_in_words(remedies, names),
            repair_wait=_wait(desk, len(remedies)),
            task_ids=tuple(id_ for id_ in own_tasks if id_ not in under_way),
            repair_task_ids=tuple(under_way),
            progress=progress_of(own_tasks, records, rows),
            is_outdated=any(part.client_id in changed for part in parts),
            parts=parts,
        )

    return sorted((incident(key, own) for key, own in by_key.items()), key=_rank)


def _with_acknowledgements(desk: Desk, parts: list[ClientIncident]) -> list[Incident]:
    with desk.read() as db:
        known = {_identity(part) for part, is_known in keeping.stored(db) if is_known}
        return joined(desk, db, [KeptIncident(part, _identity(part) in known) for part in parts])


def _identity(part: ClientIncident) -> tuple[int, str, str]:
    return part.client_id, part.key, part.fingerprint


def _rank(incident: Incident) -> tuple[bool, bool, float, date, str]:
    is_gts_fault = incident.rule is not None
    return incident.is_acknowledged, is_gts_fault, -incident.cost, incident.date, incident.key


def _parts(incidents: Collection[Incident]) -> list[ClientIncident]:
    return [part for incident in incidents for part in incident.parts]


def _count(incidents: Collection[Incident]) -> str:
    return counted("{n} incident", "{n} incidents", len(incidents))


def _plan(desk: Desk, parts: Collection[ClientIncident]) -> dict[ClientIncident, Remedy]:
    return planning.remedies(parts, on_gt=desk.installation.holdings.are_rebuilt_by_gt)


def _in_words(remedies: Iterable[Remedy], names: Names) -> str | None:
    by_type: defaultdict[TaskId, list[int | None]] = defaultdict(list)
    for type_id, object_id in remedies:
        by_type[type_id].append(object_id)
    return "; ".join(_of_task(type_id, ids, names) for type_id, ids in by_type.items()) or None


def _wait(desk: Desk, task_count: int) -> str:
    if task_count < 2 or not desk.installation.holdings.are_rebuilt_by_gt:
        return ""
    return _("GT starts one task every 15 seconds, so this takes at least {time}.").format(
        time=formats.duration(task_count * planning.GT_PACE)
    )


def _of_task(type_id: TaskId, object_ids: list[int | None], names: Names) -> str:
    first, count = object_ids[0], len(object_ids)
    if type_id is TaskId.REBUILD_DEPOSITS:
        return _("Convert the deposits anew")
    if first is None:
        return _("Rebuild the holdings of all clients")
    if type_id is TaskId.REBUILD_POSITIONS:
        one, many = names.instrument(first), counted("{n} security", "{n} securities", count)
    else:
        one, many = names.client(first), counted("{n} client", "{n} clients", count)
    return _("Rebuild the holdings of {name}").format(name=one if count == 1 else many)
