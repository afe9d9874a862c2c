"""Records which rows a transaction writes. Triggers do it, so cascades and bulk writes count."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime, time
from typing import Any, NamedTuple

from sqlalchemy import Column, Connection, Table, select, tuple_

from gtdesk.store.bulk import batches
from gtdesk.store.records import records
from gtdesk.store.schema import metadata
from gtdesk.store.schema.changes import change, changed_row
from gtdesk.store.schema.feeds import archived_price
from gtdesk.store.schema.market import price

Image = dict[str, Any]  # a row's values, by the Python names of its columns
Key = tuple[Any, ...]
_Write = tuple[str, Mapping[str, Any] | None, Mapping[str, Any] | None]  # table, old and new row

KEYS_PER_QUERY = 400

# A reload gives the same day another id, so these rows are known by instrument and day.
_BY_DAY = (price, archived_price)

_HISTORY = {change.name, changed_row.name}

_TRIGGER_FUNCTION = """
CREATE OR REPLACE FUNCTION desk_record() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO pg_temp.desk_written VALUES (DEFAULT, TG_TABLE_NAME, to_json(OLD), to_json(NEW));
    RETURN NULL;
END $$"""
_TRIGGER = """
CREATE OR REPLACE TRIGGER desk_record AFTER INSERT OR UPDATE OR DELETE ON "{table}" FOR EACH ROW
WHEN (current_setting('gtdesk.recording', true) = 'on') EXECUTE FUNCTION desk_record()"""
_WITH_TRIGGER = """
SELECT relname FROM pg_trigger JOIN pg_class ON pg_class.oid = tgrelid
WHERE tgname = 'desk_record' AND pg_table_is_visible(tgrelid)"""


class RowChange(NamedTuple):
    """`before` is None for an inserted row, and `after` for a deleted one."""

    table: Table[Any]
    before: Image | None
    after: Image | None

    @property
    def row(self) -> Image:
        """The row after the change, or before it if it was deleted."""
        return self.after or self.before or {}

    @property
    def key(self) -> Key:
        return key_of(self.table, self.row)

    @property
    def images(self) -> list[Image]:
        return [image for image in (self.before, self.after) if image is not None]

    def changes(self, column: str) -> bool:
        """Whether this is an update that gives the column another value."""
        return bool(self.before and self.after and self.before[column] != self.after[column])

    def reversed(self) -> "RowChange":
        return RowChange(self.table, self.after, self.before)


def key_columns(table: Table[Any]) -> list[Column[Any]]:
    return list(table.c["instrument_id", "day"] if table in _BY_DAY else table.primary_key)


def key_of(table: Table[Any], row: Image) -> Key:
    return tuple(row[column.key] for column in key_columns(table))


def recorded_columns(table: Table[Any]) -> list[Column[Any]]:
    return [column for column in table.c if not (table in _BY_DAY and column.primary_key)]


def stored_rows(db: Connection, columns: Sequence[Column[Any]], keys: Iterable[Key]) -> list[Image]:
    """The rows of one table in which `columns` have one of `keys`."""
    wanted = recorded_columns(columns[0].table)
    found = []
    for batch in batches([key for key in keys if None not in key], KEYS_PER_QUERY):
        # SQLite uses an index for a list of single values, but not for a list of tuples.
        narrowed = (
            column.in_({key[place] for key in batch}) for place, column in enumerate(columns)
        )
        found += records(db, select(*wanted).where(*narrowed, tuple_(*columns).in_(batch)))
    return found


@contextmanager
def recording(db: Connection, tables: Collection[Table[Any]]) -> Iterator[list[RowChange]]:
    """After the block, the list holds its net effect on `tables`, in the order of writing."""
    changes: list[RowChange] = []
    triggers = _sqlite_triggers if db.dialect.name == "sqlite" else _postgres_triggers
    with triggers(db, tables) as writes:
        yield changes
    before: dict[tuple[Table[Any], Key], Image | None] = {}
    after: dict[tuple[Table[Any], Key], Image | None] = {}
    for name, old, new in writes:
        if (table := metadata.tables[name]) not in tables:
            continue
        if old is not None:
            row = _typed(table, old)
            place = table, key_of(table, row)
            before.setdefault(place, row)
            after[place] = None
        if new is not None:
            row = _typed(table, new)
            place = table, key_of(table, row)
            before.setdefault(place, None)
            after[place] = row
    changes += [RowChange(at[0], row, after[at]) for at, row in before.items() if row != after[at]]


def as_json(table: Table[Any], row: Image | None) -> str | None:
    """The row as JSON, keyed by the database's column names, which outlast the Python names."""
    return row and json.dumps({table.c[key].name: row[key] for key in row}, default=str)  # type: ignore[return-value]


def from_json(table: Table[Any], text: str | None) -> Image | None:
    return None if text is None else _typed(table, json.loads(text))


def install_triggers(db: Connection) -> None:
    """PostgreSQL has no temporary triggers, so its triggers stay, idle outside `recording`."""
    if lacking := (set(metadata.tables) - _HISTORY).difference(
        db.exec_driver_sql(_WITH_TRIGGER).scalars()
    ):
        triggers = (_TRIGGER.format(table=name) for name in sorted(lacking))
        db.exec_driver_sql(";".join([_TRIGGER_FUNCTION, *triggers]))


@contextmanager
def _postgres_triggers(db: Connection, tables: Collection[Table[Any]]) -> Iterator[list[_Write]]:
    db.exec_driver_sql(
        "CREATE TEMP TABLE desk_written (id serial, name text, old json, new json) ON COMMIT DROP;"
        " SET LOCAL gtdesk.recording = 'on'"
    )
    writes: list[_Write] = []
    yield writes
    writes += db.exec_driver_sql("SELECT name, old, new FROM desk_written ORDER BY id")  # type: ignore[arg-type]
    db.exec_driver_sql("SET LOCAL gtdesk.recording = 'off'")


@contextmanager
def _sqlite_triggers(db: Connection, tables: Collection[Table[Any]]) -> Iterator[list[_Write]]:
    """If the block raises, the rollback drops the triggers."""
    writes: list[_Write] = []

    def record(name: str, is_old: bool, *values: object) -> None:
        row = dict(zip((column.name for column in metadata.tables[name].c), values, strict=True))
        writes.append((name, row, None) if is_old else (name, None, row))

    driver: Any = db.connection.driver_connection
    driver.create_function("desk_record", -1, record)
    events = {"INSERT": ["NEW"], "UPDATE": ["OLD", "NEW"], "DELETE": ["OLD"]}
    names = []
    for table in tables:
        for event, sides in events.items():
            body = ""
            for side in sides:
                values = ", ".join(f'{side}."{column.name}"' for column in table.c)
                body += f"SELECT desk_record('{table.name}', {side == 'OLD'}, {values});"
            names.append(f"record_{event}_{table.name}")
            on = f'AFTER {event} ON "{table.name}"'
            driver.execute(f"CREATE TEMP TRIGGER {names[-1]} {on} BEGIN {body} END")
    yield writes
    for name in names:
        driver.execute(f"DROP TRIGGER temp.{name}")


def _typed(table: Table[Any], stored: Mapping[str, Any]) -> Image:
    """From JSON or from SQLite's own values. A column that was added since is left out."""
    columns = (column for column in recorded_columns(table) if column.name in stored)
    return {column.key: _value(column, stored[column.name]) for column in columns}


def _value(column: Column[Any], stored: Any) -> Any:
    if stored is None:
        return None
    kind = getattr(column.type, "impl_instance", column.type).python_type
    if kind is datetime:
        return datetime.fromisoformat(stored).replace(tzinfo=UTC)
    return kind.fromisoformat(stored) if kind in (date, time) else kind(stored)
