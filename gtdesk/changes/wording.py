"""Puts changed rows into words: what they are, and what became of each value."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Column, Connection, Table

from gtdesk import formats
from gtdesk.changes.nouns import CODES, COLUMN_TITLES, NAMED_BY, NOUNS, Noun
from gtdesk.changes.tables import BOOKKEEPING, REFERENCES
from gtdesk.i18n import _, counted
from gtdesk.store.masking import masked
from gtdesk.store.recording import Image, RowChange, stored_rows
from gtdesk.store.schema.base import Origin, origin_of

MOST_NAMED = 3
MOST_ROWS_SHOWN = 500


class Difference(NamedTuple):
    """One value of one row. A row that was added or deleted has one side empty."""

    row: str
    column: str
    before: str
    after: str


def summary(db: Connection, rows: Sequence[RowChange]) -> str:
    """Such as "Nestlé, 2,512 closes, 1 split": the main rows by name, and the others counted."""
    main, others = named_and_counted(db, rows, MOST_NAMED)
    return ", ".join([*main, *others])


def named_and_counted(
    db: Connection, rows: Sequence[RowChange], most_named: int
) -> tuple[list[str], list[str]]:
    """The names of the rows of the leading kind, and a count for each other kind."""
    by_noun: dict[Noun, dict[object, RowChange]] = defaultdict(dict)
    changed, names = {(row.table, row.key) for row in rows}, _Names(db, rows)
    for row in rows:
        # The parts of one thing, such as a security and its instrument, share an id.
        is_part = any((whole, row.key) in changed for whole in NAMED_BY.get(row.table, ()))
        if not is_part and (noun := names.noun_of(row)):
            by_noun[noun].setdefault(row.key, row)
    kinds = [noun for noun in dict.fromkeys(NOUNS.values()) if noun in by_noun]
    if not kinds:
        return [], []
    leading, others = list(by_noun[kinds[0]].values()), kinds[1:]
    counts = [noun.counted(len(by_noun[noun])) for noun in others]
    if len(leading) > most_named:
        return [kinds[0].counted(len(leading))], counts
    return [names.of_row(row.table, row.row) for row in leading], counts


def differences(db: Connection, rows: Sequence[RowChange]) -> list[Difference]:
    """The main rows first. A last line counts the rows that are too many to read."""
    names, order = _Names(db, rows), {table: place for place, table in enumerate(NOUNS)}
    shown = [row for row in rows if origin_of(row.table) is not Origin.DERIVED]
    shown = sorted(shown or rows, key=lambda row: order.get(row.table, len(order)))
    found = []
    for row in shown[:MOST_ROWS_SHOWN]:
        title = names.title_of(row.table, row.row)
        for key in row.row:
            column = row.table.c[key]
            before, after = (image and image.get(key) for image in (row.before, row.after))
            is_id = key == "id" or column in BOOKKEEPING
            if before != after and not is_id:
                texts = (names.of_value(column, value) for value in (before, after))
                found.append(Difference(title, _(COLUMN_TITLES.get(key, key)), *texts))
    if rest := len(shown[MOST_ROWS_SHOWN:]):
        more = counted("and {n} more entry", "and {n} more entries", rest)
        found.append(Difference(more, "", "", ""))
    return found


def stored_values(table: Table[Any], row: Image | None) -> dict[str, object] | None:
    """For programs: by the names in the database, and without credentials."""
    if row is None:
        return None
    return {table.c[key].name: masked(v) if isinstance(v, str) else v for key, v in row.items()}


class _Names:
    """Looks a name up among the changed rows first, since it may be gone from the store."""

    def __init__(self, db: Connection, rows: Sequence[RowChange]) -> None:
        self._db = db
        self._rows: dict[tuple[Table[Any], object], Image | None] = {
            (row.table, row.row["id"]): row.row for row in rows if "id" in row.row
        }

    def noun_of(self, changed: RowChange) -> Noun | None:
        """An instrument counts as the security or the pair that it is."""
        if len(wholes := NAMED_BY.get(changed.table, ())) > 1:
            for whole in wholes:
                if self._row(whole, changed.row["id"]):
                    return NOUNS[whole]
        return NOUNS.get(changed.table)

    def title_of(self, table: Table[Any], row: Image) -> str:
        noun = NOUNS.get(table)
        return f"{_(noun.title)} {self.of_row(table, row)}" if noun else table.name

    def of_row(self, table: Table[Any], row: Image) -> str:
        noun = NOUNS[table]
        if table in NAMED_BY:
            return self._of_id(table, row["id"])
        texts = (self.of_value(table.c[key], row.get(key)) for key in noun.name_columns)
        return noun.separator.join(filter(None, texts))

    def of_value(self, column: Column[Any], value: object) -> str:
        code: Callable[[Any], Any] | None = CODES.get(column)
        if value is not None and code is not None:
            with suppress(ValueError):  # a code of a newer GT
                return str(code(value).label)
        match value:
            case None:
                return ""
            case bool():
                return _("Yes") if value else _("No")
            case float():
                return formats.number(value)
            case datetime():
                return formats.moment(value)
            case int() if column in REFERENCES and column.key != "id":
                return self._of_id(REFERENCES[column].table, value)
        return masked(str(value))

    def _of_id(self, table: Table[Any], id_: int) -> str:
        for each in NAMED_BY.get(table, [table]):
            if each in NOUNS and (row := self._row(each, id_)):
                return self.of_row(each, row)
        return str(id_)

    def _row(self, table: Table[Any], id_: int) -> Image | None:
        if (table, id_) not in self._rows:
            self._rows[table, id_] = next(iter(stored_rows(self._db, [table.c.id], [(id_,)])), None)
        return self._rows[table, id_]
