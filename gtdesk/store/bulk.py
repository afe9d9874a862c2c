"""Reads and writes of many rows, through the drivers' fastest paths."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, TypeVar

from sqlalchemy import Column, Connection, Table, func, select, text
from sqlalchemy.exc import DBAPIError

from gtdesk.store.base import driver_of

BATCH_ROWS = 20_000
SQLITE_ROWS_PER_STATEMENT = 50

Item = TypeVar("Item")


def batches(items: Sequence[Item], size: int) -> list[list[Item]]:
    """Split `items` into lists of at most `size`."""
    return [list(items[start : start + size]) for start in range(0, len(items), size)]


def insert_rows(
    db: Connection, table: Table, columns: Sequence[Column[Any]], rows: Iterable[Sequence[Any]]
) -> None:
    """Insert tuples of Python values, one for each of `columns`. No column default applies."""
    binders = [
        (index, binder)
        for index, column in enumerate(columns)
        if (binder := column.type.dialect_impl(db.dialect).bind_processor(db.dialect))
    ]

    def bound(row: Sequence[Any]) -> tuple[Any, ...]:
        values = list(row)
        for index, binder in binders:
            values[index] = binder(values[index])
        return tuple(values)

    insert_stored(db, table, columns, map(bound, rows))


def insert_stored(
    db: Connection, table: Table, columns: Sequence[Column[Any]], rows: Iterable[tuple[Any, ...]]
) -> None:
    """Like `insert_rows`, for values as SQLite stores them, which PostgreSQL accepts too."""
    quote = db.dialect.identifier_preparer.quote
    target = f"{quote(table.name)} ({', '.join(quote(column.name) for column in columns)})"
    remaining = iter(rows)
    driver = driver_of(db)
    if db.dialect.name == "postgresql":
        statement = f"COPY {target} FROM STDIN"
        # One endless statement would look like a writer that has frozen.
        while batch := list(islice(remaining, BATCH_ROWS)):
            with driver_errors(db), driver.cursor() as cursor, cursor.copy(statement) as copy:
                for row in batch:
                    copy.write_row(row)
    else:
        # Many rows to a statement, so that SQLite opens the table and its indexes less often.
        # OR FAIL keeps the rows before a refused one, by which an import finds that row's line.
        marks = f"({', '.join('?' * len(columns))})"
        while batch := list(islice(remaining, SQLITE_ROWS_PER_STATEMENT)):
            statement = f"INSERT OR FAIL INTO {target} VALUES {', '.join([marks] * len(batch))}"
            with driver_errors(db):
                driver.execute(statement, tuple(chain.from_iterable(batch)))


@contextmanager
def driver_errors(db: Connection) -> Iterator[None]:
    """Raise the errors of direct driver calls as SQLAlchemy's, so that stores report them."""
    driver_error = db.dialect.loaded_dbapi.Error
    try:
        yield
    except driver_error as error:
        raise DBAPIError.instance(None, None, error, driver_error) from error


def last_id(db: Connection, table: Table) -> int:
    """The highest id given out, also to a row that is gone. 0 if that is not known."""
    if (column := table.autoincrement_column) is None:
        return 0
    if db.dialect.name == "sqlite":
        query = "SELECT seq FROM main.sqlite_sequence WHERE name = :name"
    else:  # unlike the sequence itself, the view is open to a viewer
        query = """
            SELECT last_value FROM pg_sequences WHERE format('%I.%I', schemaname, sequencename)
              = pg_get_serial_sequence(quote_ident(:name), :column)"""
    return db.scalar(text(query), {"name": table.name, "column": column.name}) or 0


def advance_sequence(db: Connection, table: Table, past: int = 0) -> None:
    """After rows were inserted with their ids, make new ids follow them, and `past` too."""
    if (column := table.autoincrement_column) is None:
        return
    if db.dialect.name == "sqlite":  # which follows the rows by itself
        if past > last_id(db, table):
            db.exec_driver_sql("DELETE FROM main.sqlite_sequence WHERE name = ?", (table.name,))
            db.exec_driver_sql("INSERT INTO main.sqlite_sequence VALUES (?, ?)", (table.name, past))
        return
    if db.dialect.name != "postgresql":
        return
    db.execute(
        text(  # never back, since no rollback undoes it
            "SELECT setval(ids, greatest(:next, nextval(ids)), false)"
            " FROM pg_get_serial_sequence(:table, :column) AS ids"
        ),
        {
            "table": db.dialect.identifier_preparer.quote(table.name),
            "column": column.name,
            "next": max(db.scalar(select(func.max(column))) or 0, past) + 1,
        },
    )
