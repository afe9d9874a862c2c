"""Keeps the incidents of the last check, and the record of repairs."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, exists, insert, select, update

from gtdesk.ledger.incidents.codes import IncidentCause
from gtdesk.ledger.incidents.model import ClientIncident, Diagnosis
from gtdesk.store.schema.holdings import finding, incident, repair
from gtdesk.store.schema.tasks import task

if TYPE_CHECKING:
    from pydantic import TypeAdapter


class KeptIncident(NamedTuple):
    part: ClientIncident
    is_acknowledged: bool = False


class RepairRecord(NamedTuple):
    """One client's part of a repair. Without `checked_at`, no check has followed its task yet."""

    id: int
    part: ClientIncident
    asked_at: datetime
    asked_by: str
    task_id: int
    checked_at: datetime | None
    is_cleared: bool
    total_before: float | None
    total_after: float | None


def record(
    db: Connection,
    client_id: int,
    found: Sequence[ClientIncident],
    at: datetime,
    acknowledged_keys: Collection[str] = (),
) -> None:
    """Replace a client's incidents with those of a check that began `at`, and judge its repairs.

    One that is found again keeps its id and acknowledgement.
    """
    known = {
        row.key: row for row in db.execute(select(incident).filter_by(client_id=client_id)).all()
    }
    for each in found:
        values = {"first_day": each.first_day, "entries": each.entries, "details": _encoded(each)}
        if (row := known.pop(each.key, None)) is None:
            since = at if each.key in acknowledged_keys else None
            new = {"client_id": client_id, "key": each.key, "acknowledged_at": since}
            db.execute(insert(incident), values | new)
        elif row.details != values["details"]:
            is_same = _decoded(row).fingerprint == each.fingerprint
            changed = update(incident).filter_by(id=row.id).values(values)
            db.execute(changed if is_same else changed.values(acknowledged_at=None))
    if known:
        db.execute(delete(incident).where(incident.c.id.in_([row.id for row in known.values()])))
    _judge_repairs(db, client_id, found, at)


def forget_rebuilt(db: Connection, client_id: int, *, wholly: bool) -> None:
    """Delete the incidents whose findings are all gone. Two causes may have shared one row."""
    has_findings = exists().where(
        finding.c.client_id == incident.c.client_id, finding.c.incident == incident.c.key
    )
    theirs = delete(incident).where(incident.c.client_id == client_id)
    db.execute(theirs if wholly else theirs.where(incident.c.entries > 0, ~has_findings))


def stored(db: Connection) -> list[KeptIncident]:
    rows = db.execute(select(incident).order_by(incident.c.client_id, incident.c.id))
    return [KeptIncident(_decoded(row), row.acknowledged_at is not None) for row in rows]


def set_acknowledged(
    db: Connection, incidents: Collection[ClientIncident], at: datetime | None
) -> None:
    if incidents:
        chosen = update(incident).where(
            incident.c.client_id == bindparam("client"), incident.c.key == bindparam("chosen")
        )
        keys = [{"client": each.client_id, "chosen": each.key} for each in incidents]
        db.execute(chosen.values(acknowledged_at=at), keys)


def note_repairs(
    db: Connection, task_ids: Mapping[ClientIncident, int], at: datetime, by: str
) -> None:
    """Asking again for a repair that is still under way adds nothing."""
    pending = select(*repair.c["client_id", "key", "task_id"]).filter_by(checked_at=None)
    noted = {tuple(row) for row in db.execute(pending)}
    kept = [each.part for each in stored(db)]
    for each, task_id in task_ids.items():
        if (each.client_id, each.key, task_id) not in noted:
            others = [other for other in kept if other.client_id == each.client_id]
            db.execute(
                insert(repair).values(
                    client_id=each.client_id,
                    key=each.key,
                    details=_encoded(each),
                    asked_at=at,
                    asked_by=by,
                    task_id=task_id,
                    is_cleared=False,
                    total_before=_total(each, others or [each]),
                )
            )


def repairs(db: Connection, client_id: int | None = None) -> list[RepairRecord]:
    """The latest first."""
    query = select(repair).order_by(repair.c.id.desc())
    if client_id is not None:
        query = query.filter_by(client_id=client_id)
    return list(map(_repair_record, db.execute(query)))


def unproven_repairs(db: Connection) -> list[RepairRecord]:
    """Those that no check has found to have cleared their incident, the latest last."""
    query = select(repair).filter_by(is_cleared=False).order_by(repair.c.id)
    return list(map(_repair_record, db.execute(query)))


def _judge_repairs(
    db: Connection, client_id: int, found: Sequence[ClientIncident], at: datetime
) -> None:
    """That a task was executed proves nothing. Only a check after it does."""
    is_over = ~exists().where(
        task.c.id == repair.c.task_id, task.c.ended_at.is_(None) | (task.c.ended_at > at)
    )
    pending = select(repair, is_over.label("is_over"))
    for row in db.execute(pending.filter_by(client_id=client_id, checked_at=None)).all():
        is_cleared = all(each.key != row.key for each in found)
        if is_cleared or row.is_over:
            verdict = {"is_cleared": is_cleared, "total_after": _total(_decoded(row), found)}
            db.execute(update(repair).filter_by(id=row.id).values(checked_at=at, **verdict))


def _total(repaired: ClientIncident, present: Sequence[ClientIncident]) -> float | None:
    """The client's total by its stored holdings, on the day on which `repaired` was priced."""
    errors = [each.costs.total if each.costs else 0.0 for each in present]
    if repaired.costs is None or None in errors:
        return None
    return round(repaired.costs.true_total + sum(filter(None, errors)), 2)


def _repair_record(row: Any) -> RepairRecord:
    fields = (getattr(row, name) for name in RepairRecord._fields[2:])
    return RepairRecord(row.id, _decoded(row), *fields)


def _encoded(found: ClientIncident) -> str:
    return _adapter().dump_json(found, exclude_defaults=True).decode()


def _decoded(row: Any) -> ClientIncident:
    if row.details is None:  # the findings of a check that named no causes
        diagnosis = Diagnosis(IncidentCause.UNEXPLAINED)
        count = row.entries
        return ClientIncident(row.key, row.client_id, diagnosis, row.first_day, count, count)
    return _adapter().validate_json(row.details)


@cache
def _adapter() -> "TypeAdapter[ClientIncident]":
    from pydantic import TypeAdapter  # slow to import, and most stores have no incident

    return TypeAdapter(ClientIncident)
