"""Keeps what the holdings check has found."""

import json
from collections.abc import Collection, Iterable
from datetime import date, datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, select, update

from gtdesk.ledger.book import HoldingFinding, Value
from gtdesk.ledger.codes import DeviationKind, HoldingTable
from gtdesk.store.bulk import insert_rows
from gtdesk.store.keyed import replace_row
from gtdesk.store.records import records
from gtdesk.store.schema.holdings import check, finding, revision
from gtdesk.store.schema.users import client

_RENAMED = {"table": "holding_table", "column": "column_key"}
_COLUMNS = {name: finding.c[_RENAMED.get(name, name)] for name in HoldingFinding._fields}


class StoredFinding(NamedTuple):
    id: int
    acknowledged_at: datetime | None
    finding: HoldingFinding


def record(
    db: Connection,
    client_id: int,
    found: Iterable[HoldingFinding],
    at: datetime,
    seen_revision: int,
) -> None:
    """Replace a client's findings. One that is found again keeps its id and acknowledgement."""
    gone = {each.finding: each.id for each in stored_findings(db, client_id)}
    new = [each for each in found if gone.pop(each, None) is None]
    if gone:
        by_id = delete(finding).where(finding.c.id == bindparam("gone"))
        db.execute(by_id, [{"gone": id_} for id_ in gone.values()])
    insert_rows(db, finding, list(_COLUMNS.values()), map(_encoded, new))
    replace_row(db, check, {"client_id": client_id}, checked_at=at, revision=seen_revision)


def forget(db: Connection, client_id: int) -> None:
    """Delete a client's findings, because a rebuild has replaced the rows that they are about."""
    db.execute(delete(finding).where(finding.c.client_id == client_id))


def forget_others(db: Connection, client_ids: Collection[int]) -> None:
    for table in (finding, check):
        db.execute(delete(table).where(table.c.client_id.not_in(client_ids)))


def mark_unchecked(db: Connection, client_ids: Collection[int]) -> None:
    """Record that these clients have no check result. Their earlier findings are kept."""
    db.execute(delete(check).where(check.c.client_id.in_(client_ids)))


def lowest_seen_revision(db: Connection) -> int | None:
    """The lowest revision that a check has seen, among the clients that have findings."""
    with_findings = check.c.client_id.in_(select(finding.c.client_id))
    return db.scalar(select(func.min(check.c.revision)).where(with_findings))


def stored_findings(db: Connection, client_id: int | None = None) -> list[StoredFinding]:
    query = select(finding.c.id, finding.c.acknowledged_at, *_COLUMNS.values()).order_by(
        *finding.c["holding_table", "client_id", "account_id", "security_id", "day", "kind"]
    )
    if client_id is not None:
        query = query.where(finding.c.client_id == client_id)
    return [
        StoredFinding(id=row["id"], acknowledged_at=row["acknowledged_at"], finding=_decoded(row))
        for row in records(db, query)
    ]


def count_of(db: Connection, client_id: int) -> int:
    return db.scalars(select(func.count()).where(finding.c.client_id == client_id)).one()


def unacknowledged_counts(db: Connection) -> list[tuple[HoldingTable, int, DeviationKind, int]]:
    """The number of deviations by table, client and kind, in that order."""
    groups = finding.c["holding_table", "client_id", "kind"]
    is_deviation = ~finding.c.by_gt_rule | (finding.c.column_key == "units")
    counts: Iterable[Any] = db.execute(
        select(*groups, func.count())
        .where(is_deviation, finding.c.acknowledged_at.is_(None))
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


def set_acknowledged(db: Connection, ids: Collection[int], at: datetime | None) -> None:
    if ids:
        chosen = update(finding).where(finding.c.id == bindparam("chosen"))
        db.execute(chosen.values(acknowledged_at=at), [{"chosen": id_} for id_ in ids])


def _encoded(found: HoldingFinding) -> tuple[Any, ...]:
    row = found._asdict() | {"table": int(found.table), "kind": int(found.kind)}
    row |= {key: json.dumps(row[key], default=date.isoformat) for key in ("expected", "actual")}
    return tuple(row[name] for name in _COLUMNS)


def _decoded(row: dict[str, Any]) -> HoldingFinding:
    fields = {name: row[column.key] for name, column in _COLUMNS.items()}
    fields |= {"table": HoldingTable(fields["table"]), "kind": DeviationKind(fields["kind"])}
    fields |= {key: _value(fields[key]) for key in ("expected", "actual")}
    return HoldingFinding(**fields)


def _value(text: str) -> Value:
    value: Value | str = json.loads(text)
    return date.fromisoformat(value) if isinstance(value, str) else value
