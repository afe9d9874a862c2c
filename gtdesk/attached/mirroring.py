"""Copies a server's tasks, and the names of what they are about, into its mirror."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, Table, delete, func, insert, select

from gtdesk import clock
from gtdesk.attached import reading
from gtdesk.attached.features import Features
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

_NAMED: set[Table[Any]] = {account, cash_account, role, user, user_role}.union(
    *map(tables_of, ENTITIES)
)

# GT writes a trace together with the state and the end.
_COMPARED = task.c["id", "type_id", "entity_id", "priority", "state", "created_at", "due_at"]
_STAMP = (*_COMPARED, task.c.started_at, task.c.ended_at)
_DIGEST = select(func.count(), func.sum(func.crc32(func.concat_ws(",", *_STAMP))))


def digest(server: Connection) -> object:
    """One short row, which changes whenever a task does."""
    return tuple(server.execute(_DIGEST).one())


def copy_tasks(server: Connection, db: Connection, features: Features) -> bool:
    """Make the tasks in `db` the server's. True if a new one's object has no name yet."""
    theirs, ours = ({row.id: row for row in side.execute(select(*_STAMP))} for side in (server, db))
    changed = [id_ for id_, row in theirs.items() if row != ours.get(id_)]
    if changed:
        # A server that was restored from a backup gives its ids out again.
        db.execute(delete(task_run).where(is_among(task_run.c.task_id, changed)))
        db.execute(delete(resolution).where(is_among(resolution.c.task_id, changed)))
        for rows in reading.batches(server, features, task, is_among(task.c.id, changed)):
            db.execute(insert(task).prefix_with("OR REPLACE"), rows)
    if gone := ours.keys() - theirs.keys():
        _retire(db, gone)
    return _lacks_names(db, theirs.keys() - ours.keys())


def copy_names(server: Connection, db: Connection, features: Features) -> None:
    """Copy the tables that name objects. Without the right to read one, ids are shown."""
    for table in filter(features.has_table, _NAMED):
        db.execute(delete(table))
        for rows in reading.batches(server, features, table):
            db.execute(insert(table).prefix_with("OR IGNORE"), rows)
    ensure_administrator(db)


def _retire(db: Connection, task_ids: Collection[int]) -> None:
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


def _lacks_names(db: Connection, task_ids: Collection[int]) -> bool:
    about = select(task.c.entity, task.c.entity_id).where(task.c.entity_id.is_not(None))
    objects = db.execute(about.where(is_among(task.c.id, task_ids)).distinct()).all()
    wanted = {(entity_named(name), id_) for name, id_ in objects if entity_named(name)}
    return bool(wanted - listing.object_names(db, objects).keys())
