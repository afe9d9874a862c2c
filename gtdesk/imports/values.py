"""Turns the literals of an INSERT into rows of one of our tables, as SQLite stores them."""

import math
import re
from collections.abc import Callable, Iterator
from datetime import date, datetime, time
from itertools import repeat
from typing import Any

from sqlalchemy import BigInteger, Column, Table, TypeDecorator
from sqlalchemy.dialects import sqlite

from gtdesk.i18n import _
from gtdesk.imports.dialects import Dialect
from gtdesk.imports.refusal import excerpt, unusable_at
from gtdesk.imports.script import Batch, Insert
from gtdesk.store.masking import masked
from gtdesk.store.schema.base import storable
from gtdesk.store.schema.calendars import closed_day

# A V0.36 export writes every source code above 0 as `true`. Taking it for "entered by a user"
# is the one guess under which no task overwrites the row.
SOURCE_KEY, ENTERED_BY_USER = "source", 5
# For a closed day, the exchange's rule set tells more once the whole file has been read.
UNSETTLED = -1
# SQLite stores NaN as NULL, and its driver passes it on several times faster than None.
NULL = math.nan
MOST_REMEMBERED, LONGEST_REMEMBERED = 5000, 100  # of the literals of one column

_SQLITE = sqlite.dialect()
_ZERO_DATE = "'0000-00-00"
_TRUTHS = {"false": 0, "true": 1}
_HEXADECIMAL = re.compile(r"(?:(?:_binary )?0x|[xX]'|UNHEX\(')(\w*)")
_BITS = re.compile(r"(?:[bB]|CONV\()'([01]+)'")
_UNDECODED = re.compile("[\udc80-\udcff]")


class _Unusable(Exception):
    """Carries a literal, and a sentence about it."""


class RowReader:
    """Reads INSERTs that are laid out like `insert`. Columns that they lack get their defaults."""

    def __init__(self, table: Table[Any], insert: Insert) -> None:
        if insert.columns is None:
            raise unusable_at(
                insert.statement.line,
                _(
                    "The dump does not name the columns of {table}; make it again with its"
                    " CREATE TABLE statements or with --complete-insert."
                ).format(table=table.name),
            )
        ours = {column.name: column for column in table.columns}
        given = [ours[name] for name in insert.columns if name in ours]
        self.unknown = [name for name in insert.columns if name not in ours]
        absent = [column for name, column in ours.items() if name not in insert.columns]
        for column in absent:
            if not (column.nullable or column.default is not None):
                raise unusable_at(
                    insert.statement.line,
                    _("The column {column} is missing.").format(column=_full_name(column)),
                )
        self.columns = [*given, *absent]
        self.table, self.layout = table, insert.layout
        self._wanted = [name in ours for name in insert.columns]
        self._values = [_Values(column, insert.dialect) for column in given]
        self._defaults = [_stored_default(column) for column in absent]

    def batches(self, insert: Insert) -> Iterator[tuple[Batch, Iterator[tuple[Any, ...]]]]:
        """Each batch with its rows, whose values are in the order of `columns`."""
        for batch in insert.batches(self._wanted):
            given = map(_Values.of, self._values, batch.literals, repeat(batch))
            absent = [repeat(default, len(batch.positions)) for default in self._defaults]
            yield batch, zip(*given, *absent, strict=True)


def records_in(table: Table[Any], insert: Insert) -> Iterator[dict[str, Any]]:
    """Each row by its columns' keys, with None for NULL."""
    reader = RowReader(table, insert)
    for _batch, rows in reader.batches(insert):
        for row in rows:
            cells = zip(reader.columns, row, strict=True)
            yield {column.key: None if value is NULL else value for column, value in cells}


class _Values(dict[str, Any]):
    """The values of a column's literals. Most columns repeat few, so each is parsed once."""

    def __init__(self, column: Column[Any], dialect: Dialect) -> None:
        self._column, self._parse = column, _parser(column, dialect)

    def of(self, literals: list[str], batch: Batch) -> list[Any]:
        if len(self) > MOST_REMEMBERED:
            self.clear()
        try:
            return list(map(self.__getitem__, literals))
        except _Unusable as error:
            literal, cause = error.args
            raise unusable_at(batch.line_of(literals.index(literal)), cause) from None

    def __missing__(self, literal: str) -> Any:
        try:
            value = self._parse(literal)
        except (OverflowError, ValueError):
            value = _for_empty(self._column, literal)
        if len(literal) <= LONGEST_REMEMBERED:
            self[literal] = value
        return value


def _for_empty(column: Column[Any], literal: str) -> Any:
    """What NULL or a zero date becomes. Any other literal that cannot be parsed is refused."""
    is_zero_date = _kind(column) in (date, datetime) and literal.startswith(_ZERO_DATE)
    if literal != "NULL" and not is_zero_date:
        raise _Unusable(
            literal,
            _("{value} is not a valid value for {column}.").format(
                value=excerpt(literal), column=_full_name(column)
            ),
        )
    if not column.nullable and column.default is None:
        raise _Unusable(literal, _("{column} must have a value.").format(column=_full_name(column)))
    return NULL if column.nullable else _stored_default(column)


def _parser(column: Column[Any], dialect: Dialect) -> Callable[[str], Any]:
    source = UNSETTLED if column.table is closed_day else ENTERED_BY_USER
    truths = {**_TRUTHS, "true": source} if column.key == SOURCE_KEY else _TRUTHS
    bound = 2**63 if isinstance(column.type, BigInteger) else 2**31

    def integer(literal: str) -> int:
        if bits := _BITS.match(literal):
            number = int(bits[1], 2)
        else:
            number = truths[literal] if literal in truths else int(literal.strip("'"))
        if not -bound <= number < bound:
            raise ValueError
        return number

    def real(literal: str) -> float:
        if not math.isfinite(number := float(literal.strip("'"))):
            raise ValueError
        return number

    def binary(literal: str) -> bytes:
        if digits := _HEXADECIMAL.match(literal):
            return bytes.fromhex(digits[1])
        return dialect.unquoted(literal).encode(errors="surrogateescape")

    def text(literal: str) -> str:
        if _HEXADECIMAL.match(literal):
            return binary(literal).decode()
        if _UNDECODED.search(literal):
            raise _Unusable(
                literal,
                _("A text in {column} is not UTF-8; use the original file.").format(
                    column=_full_name(column)
                ),
            )
        return dialect.unquoted(literal)

    def clock_time(literal: str) -> str:
        return time.fromisoformat(literal[1:-1]).isoformat("microseconds")[:15]  # without a zone

    def instant(literal: str) -> str:
        return datetime.fromisoformat(literal[1:-1]).isoformat(" ", "microseconds")[:26]

    parsers: dict[type, Callable[[str], Any]] = {
        int: integer,
        bool: lambda literal: int(integer(literal) != 0),
        float: real,
        bytes: binary,
        str: lambda literal: storable(masked(text(literal))),
        date: lambda literal: date.fromisoformat(literal[1:-1]).isoformat(),
        time: clock_time,
        datetime: instant,
    }
    return parsers[_kind(column)]


def _kind(column: Column[Any]) -> type:
    stored = column.type.impl_instance if isinstance(column.type, TypeDecorator) else column.type
    return stored.python_type


def _stored_default(column: Column[Any]) -> Any:
    if (default := default_of(column)) is None:
        return NULL
    bind = column.type.dialect_impl(_SQLITE).bind_processor(_SQLITE)
    return bind(default) if bind else default


def default_of(column: Column[Any]) -> Any:
    default: Any = column.default
    if default is None:
        return None
    return default.arg(None) if default.is_callable else default.arg


def _full_name(column: Column[Any]) -> str:
    return f"{column.table.name}.{column.name}"
