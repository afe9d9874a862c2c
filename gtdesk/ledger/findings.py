"""Keeps what the holdings check has found."""

import json
from collections.abc import Collection, Iterable
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from gtdesk.ledger.book import HoldingFinding, Value
from gtdesk.ledger.codes import DeviationKind, HoldingTable
from gtdesk.ledger.incidents import keeping
from gtdesk.store.bulk import insert_rows
from gtdesk.store.keyed import replace_row
from gtdesk.store.schema.holdings import check, finding, incident, revision
from gtdesk.store.schema.users import client

if TYPE_CHECKING:
    from gtdesk.ledger.incidents.explaining import ClientCheck

_IS_ITS_INCIDENT = (incident.c.client_id == finding.c.client_id) & (
    incident.c.key == finding.c.incident
)
_RENAMED = {"table": "holding_table", "column": "column_key"}
_COLUMNS = {name: finding.c[_RENAMED.get(name, name)] for name in HoldingFinding._fields}


def record(
    db: Connection, client_id: int, found: "ClientCheck", at: datetime, seen_revision: int
) -> None:
    """Replace a client's findings and incidents with those of a check that began `at`."""
    theirs = finding.c.client_id == client_id
    keeping.record(db, client_id, found.incidents, at, _acknowledged_by_row(db, theirs, found))
    db.execute(delete(finding).where(theirs))
    insert_rows(db, finding, list(_COLUMNS.values()), map(_encoded, found.findings))
    replace_row(db, check, {"client_id": client_id}, checked_at=at, revision=seen_revision)


def confirm(db: Connection, client_ids: Collection[int], at: datetime, seen_revision: int) -> None:
    """Nothing has changed for these clients since their last check."""
    theirs = update(check).where(check.c.client_id.in_(client_ids))
    db.execute(theirs.values(checked_at=at, revision=seen_revision))


def forget(
    db: Connection,
    client_id: int,
    table: HoldingTable | None = None,
    security_id: int | None = None,
) -> None:
    """Delete a client's findings about the rows that a rebuild has replaced, by default all."""
    replaced = delete(finding).filter_by(client_id=client_id)
    if table is not None:
        replaced = replaced.filter_by(holding_table=int(table), security_id=security_id)
    db.execute(replaced)
    keeping.forget_rebuilt(db, client_id, wholly=table is None)


def forget_others(db: Connection, client_ids: Collection[int]) -> None:
    for table in (finding, incident, check):
        db.execute(delete(table).where(table.c.client_id.not_in(client_ids)))


def mark_unchecked(db: Connection, client_ids: Collection[int]) -> None:
    """Record that these clients have no check result. Their earlier findings are kept."""
    db.execute(delete(check).where(check.c.client_id.in_(client_ids)))


def lowest_seen_revision(db: Connection) -> int | None:
    """The lowest revision that a check has seen, among the clients that have findings."""
    with_findings = check.c.client_id.in_(select(finding.c.client_id))
    return db.scalar(select(func.min(check.c.revision)).where(with_findings))


def stored_findings(
    db: Connection,
    *,
    key: str | None = None,
    client_id: int | None = None,
    offset: int = 0,
    limit: int | None = None,
) -> list[HoldingFinding]:
    """By client, table, account, security and day; with `key`, those of one incident."""
    query = select(*_COLUMNS.values()).order_by(finding.c.client_id, finding.c.id)
    if key is not None:
        query = query.where(finding.c.incident == key)
    if client_id is not None:
        query = query.where(finding.c.client_id == client_id)
    return list(map(_decoded, db.execute(query.offset(offset or None).limit(limit))))


def count_of(db: Connection, client_id: int) -> int:
    """How many of the client's entries an incident explains."""
    entries = select(func.sum(incident.c.entries)).where(incident.c.client_id == client_id)
    return db.scalar(entries) or 0


def unacknowledged_counts(db: Connection) -> list[tuple[HoldingTable, int, DeviationKind, int]]:
    """The number of deviations by table, client and kind, in that order."""
    groups = finding.c["holding_table", "client_id", "kind"]
    is_deviation = ~finding.c.by_gt_rule | (finding.c.column_key == "units")
    counts: Iterable[Any] = db.execute(
        select(*groups, func.count())
        .join_from(finding, incident, _IS_ITS_INCIDENT)
        .where(is_deviation, incident.c.acknowledged_at.is_(None))
        .group_by(*groups)
        .order_by(*groups)
    )
    return [
        (HoldingTable(table), id_, DeviationKind(kind), count) for table, id_, kind, count in counts
    ]


def last_checked_at(db: Connection) -> datetime | None:
    return db.scalar(select(func.max(check.c.checked_at)))


def unchecked(db: Connection) -> set[int]:
    """The clients of which no check has a result."""
    return set(db.scalars(select(client.c.id).except_(select(check.c.client_id))))


def changed_since_check(db: Connection) -> set[int]:
    return set(
        db.scalars(
            select(check.c.client_id)
            .join(revision, revision.c.client_id == check.c.client_id)
            .where(revision.c.number != check.c.revision)
        )
    )


def _acknowledged_by_row(
    db: Connection, theirs: ColumnElement[bool], found: "ClientCheck"
) -> set[str]:
    """The incidents whose rows were all acknowledged, as they were in stores of format 0001."""
    if not found.incidents:
        return set()
    query = select(*_COLUMNS.values()).where(theirs, finding.c.acknowledged_at.is_not(None))
    known = {_decoded(row)._replace(incident=None) for row in db.execute(query)}
    keys = {each.key for each in found.incidents if each.entries} if known else set()
    return keys and keys - {
        each.incident for each in found.findings if each._replace(incident=None) not in known
    }


def _encoded(found: HoldingFinding) -> tuple[Any, ...]:
    table, kind, *place, expected, actual, by_gt_rule, key = found
    return int(table), int(kind), *place, _json(expected), _json(actual), by_gt_rule, key


def _decoded(row: Any) -> HoldingFinding:
    table, kind, *place, expected, actual, by_gt_rule, key = row
    values = _value(expected), _value(actual), by_gt_rule, key
    return HoldingFinding._make((HoldingTable(table), DeviationKind(kind), *place, *values))


def _json(value: Value) -> str:
    return json.dumps(value.isoformat() if isinstance(value, date) else value)


def _value(text: str) -> Value:
    value: Value | str = json.loads(text)
    return date.fromisoformat(value) if isinstance(value, str) else value
