"""Writes rows back as they were, unless that would lose or orphan what was written since."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from sqlalchemy import (
    Column,
    Connection,
    Table,
    bindparam,
    delete,
    insert,
    update,
)

from gtdesk import formats
from gtdesk.changes import history, wording
from gtdesk.changes.history import Change
from gtdesk.changes.tables import BOOKKEEPING, DATA, REFERENCES, UNIQUE
from gtdesk.errors import DeskError
from gtdesk.i18n import _, counted
from gtdesk.store.recording import Image, Key, RowChange, key_columns, key_of, stored_rows
from gtdesk.store.schema.changes import change

MOST_NAMED = 10


class CannotUndo(DeskError):
    pass


class Reversal:
    """The undo of one change. Each of `rows` leads from its present state to its former one."""

    def __init__(self, db: Connection, undone: Change, rows: Sequence[RowChange]) -> None:
        self.db = db
        self.undone = undone
        self.rows = [row.reversed() for row in rows]
        self._by_table: dict[Table[Any], dict[Key, RowChange]] = defaultdict(dict)
        for row in self.rows:
            self._by_table[row.table][row.key] = row

    def of(self, table: Table[Any]) -> list[RowChange]:
        return list(self._by_table.get(table, {}).values())

    def check(self) -> None:
        for table in self._by_table:
            self._check_unchanged(table)
        for table in self._by_table:
            self._check_unique(table)
            self._check_parents(table)
            self._check_children(table, [row.row for row in self.of(table) if row.after is None])

    def apply(self) -> None:
        """Deletions come first, so that the unique values which they hold are free again."""
        for table in self._by_table:
            if doomed := [_bound_key(row) for row in self.of(table) if row.after is None]:
                self.db.execute(delete(table).where(*_by_key(table)), doomed)
        for table in self._by_table:
            updates = defaultdict(list)
            for row in self.of(table):
                if row.before and row.after:
                    # A column that stamps itself is set too, so that it keeps its former time.
                    keys = tuple(k for k in row.after if row.changes(k) or table.c[k].onupdate)
                    updates[keys].append({key: row.after[key] for key in keys} | _bound_key(row))
            for values in updates.values():
                self.db.execute(update(table).where(*_by_key(table)), values)
            if restored := [row.row for row in self.of(table) if row.before is None]:
                self.db.execute(insert(table), restored)

    def others(self, column: Column[Any], values: Collection[Any]) -> list[Image]:
        """The stored rows with one of `values` in `column`, apart from this change's own."""
        found = stored_rows(self.db, [column], [(value,) for value in values])
        own = self._by_table.get(column.table, {})
        return [row for row in found if key_of(column.table, row) not in own]

    def later_changes(self, table: Table[Any], matters: Callable[[RowChange], bool]) -> set[int]:
        later = history.rows_since(self.db, self.undone, [table])
        return {change_id for change_id, row in later if matters(row)}

    def refuse_later(
        self, table: Table[Any], matters: Callable[[RowChange], bool], cause: str = ""
    ) -> None:
        if change_ids := self.later_changes(table, matters):
            raise self.refusal(change_ids, cause)

    def refusal(self, change_ids: Collection[int], cause: str = "") -> CannotUndo:
        """Names the later changes that stand in the way."""
        query = history.entries().where(change.c.id.in_(change_ids)).order_by(change.c.id.desc())
        named = [
            f"{each.id}: {each.title} ({each.who}, {formats.moment(each.made_at)})"
            for each in history.read(self.db, query.limit(MOST_NAMED))
        ]
        sentences = [_("Change {id} was not undone.").format(id=self.undone.id), cause]
        if named:
            advice = counted(
                "Undo this later change first:",
                "Undo these {n} later changes first:",
                len(change_ids),
            )
            more = ["…"] if len(change_ids) > MOST_NAMED else []
            sentences += [advice, "; ".join(named + more)]
        return CannotUndo(" ".join(filter(None, sentences)))

    def refusal_over(self, table: Table[Any], rows: Sequence[Image]) -> CannotUndo:
        """For stored or missing rows that stand in the way, whoever wrote them."""
        if change_ids := self._writers_of(table, rows):
            return self.refusal(change_ids)
        cause = _("A task or another program has written this since: {rows}.")
        what = wording.summary(self.db, [RowChange(table, None, row) for row in rows])
        return self.refusal((), cause.format(rows=what or table.name))

    def _writers_of(self, table: Table[Any], rows: Iterable[Image]) -> set[int]:
        keys = {key_of(table, row) for row in rows}
        return self.later_changes(table, lambda row: row.key in keys)

    def _check_unchanged(self, table: Table[Any]) -> None:
        own = self._by_table[table]
        stored = {key_of(table, row): row for row in stored_rows(self.db, key_columns(table), own)}
        if changed := [row.row for key, row in own.items() if _differs(row, stored.get(key))]:
            raise self.refusal_over(table, changed)

    def _check_unique(self, table: Table[Any]) -> None:
        own = self._by_table[table]
        for columns in (each for each in UNIQUE if each[0].table is table):
            keys = [column.key for column in columns]
            wanted = [
                tuple(row.row[key] for key in keys)
                for row in own.values()
                if row.before is None or any(map(row.changes, keys))
            ]
            holders = stored_rows(self.db, columns, wanted)
            if taken := [row for row in holders if key_of(table, row) not in own]:
                raise self.refusal_over(table, taken)

    def _check_parents(self, table: Table[Any]) -> None:
        for column in filter(REFERENCES.__contains__, table.c):
            target = REFERENCES[column]
            needed = {
                row.row.get(column.key)
                for row in self.of(table)
                if row.before is None or row.changes(column.key)
            }
            needed -= {None, *(row.after[target.key] for row in self.of(target.table) if row.after)}
            needed -= {row[target.key] for row in stored_rows(self.db, [target], zip(needed))}
            missing = [{target.key: id_} for id_ in needed]
            if missing and (change_ids := self._writers_of(target.table, missing)):
                raise self.refusal(change_ids)
            if missing and column.foreign_keys:  # without a key, it may have been missing before
                raise self.refusal((), _("Something that it belongs to no longer exists."))

    def _check_children(self, table: Table[Any], doomed: Sequence[Image]) -> None:
        """What tasks have added to a row, such as closes, goes with it. A person's work stays."""
        for column, target in REFERENCES.items():
            if not (doomed and target.table is table and column.table in DATA):
                continue
            if children := self.others(column, [row[target.key] for row in doomed]):
                cascades = any(key.ondelete == "CASCADE" for key in column.foreign_keys)
                if not cascades or self._writers_of(column.table, children):
                    raise self.refusal_over(column.table, children)
                self._check_children(column.table, children)


def _differs(row: RowChange, stored: Image | None) -> bool:
    if row.before is None or stored is None:
        return row.before != stored
    compared = (key for key in row.before if row.table.c[key] not in BOOKKEEPING)
    return any(row.before[key] != stored[key] for key in compared)


def _by_key(table: Table[Any]) -> list[Any]:
    return [column == bindparam(f"key_{column.key}") for column in key_columns(table)]


def _bound_key(row: RowChange) -> Image:
    return {f"key_{column.key}": row.row[column.key] for column in key_columns(row.table)}
