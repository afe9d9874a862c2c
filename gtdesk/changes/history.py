"""The entries of the history, each with the rows that it changed."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Table,
    delete,
    func,
    insert,
    or_,
    select,
    update,
)

from gtdesk import clock
from gtdesk.codes import Code
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.store.base import driver_of
from gtdesk.store.bulk import insert_rows
from gtdesk.store.paging import Query, mentions, page_of
from gtdesk.store.recording import RowChange, as_json, from_json
from gtdesk.store.records import records
from gtdesk.store.schema import metadata
from gtdesk.store.schema.base import LARGEST_ID
from gtdesk.store.schema.changes import change, changed_row
from gtdesk.store.sqlite_file import raise_stamp

KEPT = timedelta(days=366)


class Action(Code):
    CHANGE = 0, "{label}"
    UNDO = 1, N_("Undo: {label}")
    REDO = 2, N_("Redo: {label}")


@dataclass(frozen=True, kw_only=True)
class Actor:
    user: str  # the GT user whom the desk acts as
    login: str  # the account and the computer
    session: str  # one run of a window or a command

    @property
    def who(self) -> str:
        return f"{self.user} ({self.login})" if self.user else self.login


@dataclass(frozen=True, kw_only=True)
class Change(Actor):
    id: int
    made_at: datetime
    label: str
    subject: str
    action: Action
    original_id: int | None
    is_undone: bool
    is_final: bool  # it has had effects outside the store, or an import has replaced its rows

    @property
    def what(self) -> str:
        return self.action.label.format(label=_(self.label))

    @property
    def title(self) -> str:
        return f"{self.what} – {self.subject}" if self.subject else self.what

    @property
    def state(self) -> str:
        return _("Undone") if self.is_undone else _("Cannot be undone") if self.is_final else ""

    @property
    def can_be_undone(self) -> bool:
        return not (self.is_final or self.is_undone)


def add(
    db: Connection,
    actor: Actor,
    label: str,
    subject: str,
    rows: Sequence[RowChange],
    *,
    is_final: bool = False,
    undone: Change | None = None,
) -> int:
    """Add an entry, and drop those that have become too old. Returns its id."""
    db.execute(delete(change).where(change.c.made_at < clock.now() - KEPT))
    entry = insert(change).values(
        **asdict(actor), made_at=clock.now(), label=label, subject=subject, is_final=is_final
    )
    link = _mark_undone(db, undone) if undone else {"action": Action.CHANGE.value}
    change_id: int = db.scalars(entry.values(link).returning(change.c.id)).one()
    stored = (
        (change_id, number, table.name, as_json(table, before), as_json(table, after))
        for number, (table, before, after) in enumerate(rows)
    )
    insert_rows(db, changed_row, list(changed_row.c), stored)
    if db.dialect.name == "sqlite":  # so that an earlier copy cannot pass for the store's file
        raise_stamp(driver_of(db))
    return change_id


def close(db: Connection) -> None:
    """After an import, the ids in the entries name other rows, so none can be undone."""
    db.execute(update(change).values(is_final=True))


def entries() -> Select[*tuple[Any, ...]]:
    return select(change).where(change.c.made_at >= clock.now() - KEPT)


def read(db: Connection, query: Select[*tuple[Any, ...]]) -> list[Change]:
    """`query` is made from `entries`."""
    return list(map(_change, records(db, query)))


def _change(row: dict[str, Any]) -> Change:
    return Change(action=Action(row.pop("action")), **row)


def page(db: Connection, query: Query) -> list[Change]:
    listed = entries()
    labels = set(db.scalars(listed.with_only_columns(change.c.label).distinct()))
    for word in query.search.split():
        translated = [label for label in labels if word.casefold() in _(label).casefold()]
        named = mentions(word, *change.c["id", "user", "login", "subject"])
        listed = listed.where(named | change.c.label.in_(translated))
    return list(map(_change, page_of(db, listed, query, "id", names=["user", "subject"])))


def existing(db: Connection, change_id: int) -> Change:
    if abs(change_id) <= LARGEST_ID and (found := _newest(db, change.c.id == change_id)):
        return found
    raise DeskError(_("There is no change {id}.").format(id=change_id))


def latest_undoable(db: Connection, session: str, *actions: Action) -> Change | None:
    is_own = (change.c.session == session) & change.c.action.in_(map(int, actions))
    return _newest(db, is_own, ~change.c.is_undone, ~change.c.is_final)


def latest_change(db: Connection, session: str) -> Change | None:
    """The session's newest entry that is no undo or redo and is not final, undone or not."""
    is_own = (change.c.session == session) & (change.c.action == Action.CHANGE.value)
    return _newest(db, is_own, ~change.c.is_final)


def _newest(db: Connection, *conditions: ColumnElement[bool]) -> Change | None:
    query = entries().where(*conditions).order_by(change.c.id.desc()).limit(1)
    return next(iter(read(db, query)), None)


def span(db: Connection) -> list[datetime]:
    """When the first and the last change was made; empty if there is none."""
    ends = (select(end(change.c.made_at)) for end in (func.min, func.max))
    return list(filter(None, map(db.scalar, ends)))


def rows_of(db: Connection, change_id: int) -> list[RowChange]:
    return list(each_row(db, change_id))


def each_row(db: Connection, change_id: int) -> Iterator[RowChange]:
    return (row for _id, row in _rows(db, changed_row.c.change_id == change_id))


def rows_since(
    db: Connection, since: Change, tables: Collection[Table[Any]]
) -> list[tuple[int, RowChange]]:
    """What later changes did to these tables, with their ids. An undone change and its undo
    cancel out.
    """
    later = select(change.c.id).where(
        change.c.id > since.id,
        ~change.c.is_undone,
        or_(change.c.original_id.is_(None), change.c.original_id < since.id),
    )
    names = [table.name for table in tables]
    return list(_rows(db, changed_row.c.change_id.in_(later), changed_row.c.table_name.in_(names)))


def _rows(db: Connection, *conditions: ColumnElement[bool]) -> Iterator[tuple[int, RowChange]]:
    query = select(changed_row).where(*conditions).order_by(*changed_row.primary_key)
    for row in db.execute(query):
        table = metadata.tables[row.table_name]
        before, after = from_json(table, row.before), from_json(table, row.after)
        yield row.change_id, RowChange(table, before, after)


def _mark_undone(db: Connection, undone: Change) -> dict[str, object]:
    """Returns the columns that tie the new entry to the original change."""
    original_id = undone.original_id or undone.id
    action = Action.REDO if undone.action is Action.UNDO else Action.UNDO
    db.execute(update(change).filter_by(original_id=original_id).values(is_undone=True))
    db.execute(update(change).filter_by(id=original_id).values(is_undone=action is Action.UNDO))
    return {"action": action.value, "original_id": original_id}
