"""The metadata and the column kinds from which all tables are made."""

import re
from datetime import UTC, datetime
from enum import Enum
from typing import Any, TypeVar

from sqlalchemy import (
    Column,
    DateTime,
    Dialect,
    ForeignKey,
    Integer,
    MetaData,
    String,
    Table,
    TypedColumns,
    TypeDecorator,
)
from sqlalchemy.sql.schema import SchemaItem

from gtdesk import clock

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
    }
)

LARGEST_ID = 2**31 - 1  # what an `Integer` column holds in every database

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")

Columns = TypeVar("Columns", bound=TypedColumns)


class Origin(Enum):
    """Where a table's rows come from, which decides what an import does with them."""

    GT = "GT's own table: an import fills it"
    DERIVED = "the desk's notes on GT's rows: an import empties it"
    OWN = "the desk's configuration: an import keeps it"


_origins: dict[str, Origin] = {}


def storable(text: str) -> str:
    """Replace what PostgreSQL or UTF-8 cannot hold: NUL and lone surrogates."""
    return _UNSTORABLE.sub("\ufffd", text)


class PlainText(TypeDecorator[str]):
    """Text of any length, so that both databases accept the same values."""

    impl = String
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and storable(value)


class UtcDateTime(TypeDecorator[datetime]):
    """An aware datetime, stored as UTC digits without a zone, as GT does."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        if value.tzinfo is None:
            raise ValueError(f"{value} has no time zone")
        return value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def table(
    name: str,
    columns: type[Columns],
    *items: SchemaItem,
    origin: Origin = Origin.GT,
    reuses_ids: bool = False,
    **options: Any,
) -> Table[Columns]:
    """A deleted row's id is not given out again, since tasks and the history may still name it.

    `reuses_ids` spares SQLite that bookkeeping in a large table whose ids nothing names.
    """
    _origins[name] = origin
    return Table(name, metadata, columns, *items, sqlite_autoincrement=not reuses_ids, **options)


def origin_of(table: Table) -> Origin:
    return _origins[table.name]


def serial(name: str) -> Column[int]:
    return Column(name, Integer, primary_key=True)


def text(name: str, limit: int | None = None, **options: Any) -> Column[Any]:
    """A text column. `limit` is GT's length, which forms keep; the database does not."""
    return Column(name, PlainText, info={"limit": limit}, **options)


def instant(name: str, **options: Any) -> Column[Any]:
    return Column(name, UtcDateTime, **options)


def written_at(name: str) -> Column[datetime]:
    """The time of a row's last insert or update."""
    return instant(name, default=clock.now, onupdate=clock.now)


def reference(name: str, target: Any, *, cascade: bool = False, **options: Any) -> Column[Any]:
    """A foreign key. It is checked at commit, so that rows may be written in any order."""
    key = ForeignKey(
        target, ondelete="CASCADE" if cascade else None, deferrable=True, initially="DEFERRED"
    )
    return Column(name, Integer, key, autoincrement=False, **options)
