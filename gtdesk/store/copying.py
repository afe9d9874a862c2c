"""Moves whole tables between databases, and the scratch files through which they go."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Date,
    DateTime,
    NullPool,
    Table,
    Time,
    cast,
    create_engine,
    delete,
    func,
    literal,
    select,
)
from sqlalchemy.exc import OperationalError

from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.store.base import Store
from gtdesk.store.bulk import BATCH_ROWS, advance_sequence, driver_errors, insert_stored, last_id

LARGE_ROWS = 20_000  # from which rewriting a table on a server would hold up its writers
LARGE_CACHE = "cache_size = -64000"  # in kB; an index is written all over


class CannotWrite(DeskError):
    """A file could not be written, most often because the disk is full."""


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        cause = getattr(error, "strerror", None) or error
        raise CannotWrite(
            _("{file} cannot be written: {cause}.").format(file=path, cause=cause)
        ) from error


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        cause = getattr(error, "strerror", None) or error
        raise DeskError(
            _("{file} cannot be read: {cause}.").format(file=path, cause=cause)
        ) from error


@contextmanager
def scratch_database(path: Path) -> Iterator[Connection]:
    """A SQLite file that nobody else uses: no foreign keys, and worthless if the block raises."""
    engine = create_engine("sqlite://", creator=lambda: sqlite3.connect(path), poolclass=NullPool)
    with writing_to(path):
        try:
            with engine.begin() as db:
                for pragma in ("journal_mode = MEMORY", "synchronous = OFF", LARGE_CACHE):
                    db.exec_driver_sql(f"PRAGMA {pragma}")
                yield db
        except OperationalError as error:
            if isinstance(error.orig, sqlite3.OperationalError):
                raise error.orig from None
            raise


def count_rows(db: Connection, table: Table[Any]) -> int:
    return db.scalar(select(func.count()).select_from(table)) or 0


def is_large(db: Connection, table: Table[Any]) -> bool:
    return bool(db.scalar(select(literal(1)).select_from(table).offset(LARGE_ROWS).limit(1)))


@dataclass
class Replacement:
    """Gives a store's `tables` the rows that they have in the scratch database `source`.

    Call `prepare` first, `lock` and `apply` within one write, `finish` after its commit, and
    `close` in any case. `count` hears how many more rows have been written.
    """

    store: Store
    source: Connection
    tables: Sequence[Table[Any]]
    count: Callable[[int], None]
    has_orphans: bool = False  # rows that refer to missing ones, and are to stay so
    cleanup: ExitStack = field(default_factory=ExitStack)

    def prepare(self) -> None:
        """Do what can be done without holding up writers."""

    def lock(self, db: Connection) -> bool:
        """False if readers are in the way. Then end the write, and try again in another."""
        return True

    def apply(self, db: Connection) -> None:
        if self.has_orphans:
            db.exec_driver_sql("PRAGMA defer_foreign_keys = ON")
        replace_tables(self.source, db, self.tables, self.count)
        if self.has_orphans:  # the only way within a transaction to have SQLite forget them
            db.exec_driver_sql("PRAGMA defer_foreign_keys = OFF")

    def finish(self) -> None:
        """Tidy up after the commit. It never fails, since the store has been replaced."""
        self.store.reclaim_space()

    def close(self) -> None:
        self.cleanup.close()


def replace_tables(
    source: Connection,
    target: Connection,
    tables: Sequence[Table[Any]],
    count: Callable[[int], None] = lambda rows: None,
) -> None:
    """Give `tables`, which are sorted parents first, the rows that they have in `source`.

    A SQLite source must have nothing uncommitted. A PostgreSQL source needs a SQLite target, and
    `tables` as reflected from that.
    """
    copy = _copier(source, target)
    for table in reversed(tables):
        target.execute(delete(table))
    for table in tables:
        for rows in copy(source, target, table):
            count(rows)
        advance_sequence(target, table, last_id(source, table))  # the history names deleted rows


def _copier(source: Connection, target: Connection) -> Callable[..., Iterator[int]]:
    """The fastest way between the two. It copies a table and yields the size of each part."""
    if source.dialect.name != "sqlite":
        return _copy_from_postgres
    if target.dialect.name != "sqlite":
        return copy_as_stored
    file = source.exec_driver_sql("PRAGMA database_list").all()[0].file
    target.exec_driver_sql("ATTACH ? AS source", (file,))
    target.exec_driver_sql(f"PRAGMA main.{LARGE_CACHE}")
    target.detach()  # from its pool: only closing lets go of a file that a transaction has read
    return _copy_attached


def _copy_attached(source: Connection, target: Connection, table: Table[Any]) -> Iterator[int]:
    quote = target.dialect.identifier_preparer.quote
    name, columns = quote(table.name), ", ".join(quote(column.name) for column in table.columns)
    copy = f"INSERT INTO main.{name} ({columns}) SELECT {columns} FROM source.{name}"
    if count := target.exec_driver_sql(copy).rowcount:
        yield count


def copy_as_stored(
    source: Connection, target: Connection, table: Table[Any], into: Table[Any] | None = None
) -> Iterator[int]:
    """From SQLite into the same table, or into another with its columns."""
    driver: Any = source.connection.driver_connection
    with closing(driver.execute(str(select(table).compile(source)))) as cursor:
        while batch := cursor.fetchmany(BATCH_ROWS):
            insert_stored(target, table if into is None else into, list(table.columns), batch)
            yield len(batch)


def _copy_from_postgres(source: Connection, target: Connection, table: Table[Any]) -> Iterator[int]:
    """The server spells dates and times as SQLite stores them, which Python does far slower."""
    query = select(*map(_as_sqlite_stores, table.columns)).compile(
        source, compile_kwargs={"literal_binds": True}
    )
    driver: Any = source.connection.driver_connection
    with driver_errors(source), driver.cursor("copied", binary=True) as cursor:
        cursor.execute(str(query))
        while batch := cursor.fetchmany(BATCH_ROWS):
            insert_stored(target, table, list(table.columns), batch)
            yield len(batch)


def _as_sqlite_stores(column: Column[Any]) -> ColumnElement[Any]:
    if isinstance(column.type, Date):
        return func.to_char(cast(column, DateTime), "YYYY-MM-DD")
    if isinstance(column.type, DateTime):
        return func.to_char(column, "YYYY-MM-DD HH24:MI:SS.US")
    if isinstance(column.type, Time):
        return func.to_char(column, "HH24:MI:SS.US")
    return column
