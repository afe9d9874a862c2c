"""Copies a server's tasks, and the names of what they are about, into its mirror."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Table, delete, func, insert, null, or_, select

from gtdesk import clock
from gtdesk.attached import reading
from gtdesk.attached.features import Features
from gtdesk.attached.settings import NAME_CHECKSUMS, TASK_BLOCKS
from gtdesk.attached.task_types import tables_of
from gtdesk.queue import failures, listing
from gtdesk.queue.codes import UNFINISHED
from gtdesk.queue.entities import ENTITIES, entity_named
from gtdesk.queue.history import RUN_FIELDS
from gtdesk.queue.retention import SUMMARY_RETENTION
from gtdesk.queue.selection import is_among
from gtdesk.store.schema.accounts import account, cash_account
from gtdesk.store.schema.monitor import resolution
from gtdesk.store.schema.tasks import task, task_run
from gtdesk.store.schema.users import role, user, user_role
from gtdesk.users.administrators import ensure_administrator

NAMED: set[Table[Any]] = {account, cash_account, role, user, user_role}.union(
    *map(tables_of, ENTITIES)
)

# GT writes a trace together with the state and the end.
_COMPARED = task.c["id", "type_id", "entity_id", "priority", "state", "created_at", "due_at"]
_STAMP = (*_COMPARED, task.c.started_at, task.c.ended_at)
_CHECKSUM = reading.checksum(_STAMP)
BLOCK = 200  # task ids that share a checksum
_BLOCK_OF = task.c.id.op("DIV")(BLOCK)

Blocks = dict[int, int]  # the checksums, by the numbers of their blocks


def digest(server: Connection) -> object:
    """One short row, which changes whenever a task does."""
    return tuple(server.execute(select(func.count(), _CHECKSUM)).one())


def blocks_of(server: Connection) -> Blocks:
    sums = server.execute(select(_BLOCK_OF, _CHECKSUM).group_by(_BLOCK_OF))
    return {int(number): int(checksum) for number, checksum in sums}


def outdated_blocks(db: Connection, theirs: Blocks) -> list[int]:
    """The newest first."""
    ours = _mirrored_blocks(db)
    held = set() if ours else set(db.scalars(select(task.c.id // BLOCK).distinct()))
    numbers = theirs.keys() | ours.keys() | held
    return sorted((n for n in numbers if n not in theirs or theirs[n] != ours.get(n)), reverse=True)


def copy_blocks(
    server: Connection, db: Connection, features: Features, numbers: Collection[int], sums: Blocks
) -> bool:
    """Make these blocks the server's. True if a new task's object has no name yet."""
    kept = {n: checksum for n, checksum in _mirrored_blocks(db).items() if n not in numbers}
    TASK_BLOCKS.write(db, json.dumps(kept | {n: sums[n] for n in numbers if n in sums}))
    ranges = or_(*(task.c.id.between(n * BLOCK, (n + 1) * BLOCK - 1) for n in numbers))
    ours = {row.id: row for row in db.execute(select(*_STAMP).where(ranges))}
    if not ours:  # there is nothing to compare with
        new_ids = []
        for rows in reading.batches(server, features, task, ranges):
            keep(db, rows)
            new_ids += [row["id"] for row in rows]
        return _lacks_names(db, new_ids)
    theirs = {row.id: row for row in server.execute(select(*_STAMP).where(ranges))}
    changed = [id_ for id_, row in theirs.items() if row != ours.get(id_)]
    if changed:
        for rows in reading.batches(server, features, task, is_among(task.c.id, changed)):
            keep(db, rows)
    if gone := ours.keys() - theirs.keys():
        retire(db, gone)
    return _lacks_names(db, theirs.keys() - ours.keys())


def copy_names(server: Connection, db: Connection, features: Features) -> None:
    """Copy the changed tables that name objects. Without the right to read one, ids are shown."""
    tables = list(filter(features.has_table, NAMED))
    checksums = (select(reading.checksum(c for c in each.c if features.has(c))) for each in tables)
    found = server.execute(select(null(), *(each.scalar_subquery() for each in checksums))).one()
    theirs = {table.name: int(sum_ or 0) for table, sum_ in zip(tables, found[1:], strict=True)}
    ours = json.loads(NAME_CHECKSUMS.read(db))
    if theirs != ours:
        NAME_CHECKSUMS.write(db, json.dumps(theirs))
    for table in (each for each in tables if theirs[each.name] != ours.get(each.name)):
        db.execute(delete(table))
        for rows in reading.batches(server, features, table):
            db.execute(insert(table).prefix_with("OR IGNORE"), rows)
    ensure_administrator(db)


def keep(db: Connection, changed: Sequence[dict[str, Any]]) -> None:
    """Write tasks that are new or have changed."""
    ids = [row["id"] for row in changed]
    # A server that was restored from a backup gives its ids out again.
    db.execute(delete(task_run).where(is_among(task_run.c.task_id, ids)))
    db.execute(delete(resolution).where(is_among(resolution.c.task_id, ids)))
    db.execute(insert(task).prefix_with("OR REPLACE"), changed)


def retire(db: Connection, task_ids: Collection[int]) -> None:
    """The server purges its tasks after days. Their summaries stay, for the insights."""
    gone = is_among(task.c.id, task_ids)
    runs = select(task.c.id, *task.c[RUN_FIELDS], failures.GT_CAUSE).where(
        gone, task.c.state.not_in(UNFINISHED), task.c.started_at.is_not(None)
    )
    db.execute(insert(task_run).from_select(["task_id", *RUN_FIELDS, "summary"], runs))
    db.execute(delete(task_run).where(task_run.c.started_at < clock.now() - SUMMARY_RETENTION))
    with failures.keeping_resolutions(db):
        db.execute(delete(task).where(gone))
    db.execute(delete(resolution).where(is_among(resolution.c.task_id, task_ids)))


def _mirrored_blocks(db: Connection) -> Blocks:
    return {int(number): checksum for number, checksum in json.loads(TASK_BLOCKS.read(db)).items()}


def _lacks_names(db: Connection, task_ids: Collection[int]) -> bool:
    about = select(task.c.entity, task.c.entity_id).where(task.c.entity_id.is_not(None))
    objects = db.execute(about.where(is_among(task.c.id, task_ids)).distinct()).all()
    wanted = {(entity_named(name), id_) for name, id_ in objects if entity_named(name)}
    return bool(wanted - listing.object_names(db, objects).keys())
