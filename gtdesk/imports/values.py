"""Turns the literals of an INSERT into rows of one of our tables, as SQLite stores them."""

import math
import re
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, time
from typing import Any

from sqlalchemy import BigInteger, Column, Table, TypeDecorator
from sqlalchemy.dialects import sqlite

from gtdesk.i18n import _
from gtdesk.imports.dialects import Dialect
from gtdesk.imports.refusal import excerpt, unusable_at
from gtdesk.imports.script import Batch, Insert
from gtdesk.store.masking import masked
from gtdesk.store.schema.calendars import closed_day

# A V0.36 export writes every source code above 0 as `true`. Taking it for "entered by a user"
# is the one guess under which no task overwrites the row.
SOURCE_KEY, ENTERED_BY_USER = "source", 5
# For a closed day, the exchange's rule set tells more once the whole file has been read.
UNSETTLED = -1

_SQLITE = sqlite.dialect()
_ZERO_DATE = "'0000-00-00"
_TRUTHS = {"false": 0, "true": 1}
_HEXADECIMAL = re.compile(r"(?:(?:_binary )?0x|[xX]'|UNHEX\(')(\w*)")
_BITS = re.compile(r"(?:[bB]|CONV\()'([01]+)'")
_UNDECODED = re.compile("[\udc80-\udcff]")


class _Unusable(Exception):
    """Carries a sentence about one value."""


class RowReader:
    """Reads one INSERT. Columns that it lacks get their defaults."""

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
        self.given = [ours[name] for name in insert.columns if name in ours]
        self.unknown = [name for name in insert.columns if name not in ours]
        absent = [column for name, column in ours.items() if name not in insert.columns]
        for column in absent:
            if not (column.nullable or column.default is not None):
                raise unusable_at(
                    insert.statement.line,
                    _("The column {column} is missing.").format(column=_full_name(column)),
                )
        self.columns = [*self.given, *absent]
        self._insert = insert
        self._wanted = [name in ours for name in insert.columns]
        self._converters = [_converter(column, insert.dialect) for column in self.given]
        self._defaults = [_binder(column)(default_of(column)) for column in absent]

    def batches(self) -> Iterator[tuple[Batch, list[tuple[Any, ...]]]]:
        """Each batch with its rows, whose values are in the order of `columns`."""
        for batch in self._insert.batches(self._wanted):
            given = [
                _converted(batch, literals, convert)
                for literals, convert in zip(batch.literals, self._converters, strict=True)
            ]
            absent = [[default] * len(batch) for default in self._defaults]
            yield batch, list(zip(*given, *absent, strict=True))


def _converted(batch: Batch, literals: tuple[str, ...], convert: Callable[[str], Any]) -> list[Any]:
    values = dict.fromkeys(literals)  # most columns repeat few values
    for literal in values:
        try:
            values[literal] = convert(literal)
        except _Unusable as error:
            raise unusable_at(batch.line_of(literals.index(literal)), str(error)) from None
    return list(map(values.__getitem__, literals))


def _converter(column: Column[Any], dialect: Dialect) -> Callable[[str], Any]:
    stored = column.type.impl_instance if isinstance(column.type, TypeDecorator) else column.type
    kind = stored.python_type
    parse, bind = _parser(column, kind, dialect), _binder(column)
    is_dated = kind in (date, datetime)

    def convert(literal: str) -> Any:
        if literal != "NULL" and not (is_dated and literal.startswith(_ZERO_DATE)):
            try:
                return bind(parse(literal))
            except (OverflowError, ValueError):
                raise _Unusable(
                    _("{value} is not a valid value for {column}.").format(
                        value=excerpt(literal), column=_full_name(column)
                    )
                ) from None
        if column.nullable:
            return None
        if column.default is None:
            raise _Unusable(_("{column} must have a value.").format(column=_full_name(column)))
        return bind(default_of(column))

    return convert


def _parser(column: Column[Any], kind: type, dialect: Dialect) -> Callable[[str], Any]:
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
            return masked(binary(literal).decode())
        if _UNDECODED.search(literal):
            raise _Unusable(
                _("A text in {column} is not UTF-8; use the original file.").format(
                    column=_full_name(column)
                )
            )
        return masked(dialect.unquoted(literal))

    parsers: dict[type, Callable[[str], Any]] = {
        int: integer,
        bool: lambda literal: integer(literal) != 0,
        float: real,
        bytes: binary,
        str: text,
        date: lambda literal: date.fromisoformat(literal[1:-1]),
        time: lambda literal: time.fromisoformat(literal[1:-1]),
        datetime: lambda literal: datetime.fromisoformat(literal[1:-1]).replace(tzinfo=UTC),
    }
    return parsers[kind]


def _binder(column: Column[Any]) -> Callable[[Any], Any]:
    return column.type.dialect_impl(_SQLITE).bind_processor(_SQLITE) or (lambda value: value)


def default_of(column: Column[Any]) -> Any:
    default: Any = column.default
    if default is None:
        return None
    return default.arg(None) if default.is_callable else default.arg


def _full_name(column: Column[Any]) -> str:
    return f"{column.table.name}.{column.name}"
