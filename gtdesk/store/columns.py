"""Query results as numpy record arrays, and such arrays as table rows.

A field has its column's Python name. NULL is NaN in a number, `NO_ID` in an integer and `OPEN`
in a day.
"""

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any, Generic, Protocol, Self, TypeAlias, TypeVar, cast, overload

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Column, ColumnElement, Connection, Date, Float, Integer, Select, Table, func

from gtdesk.store.bulk import insert_stored

Array: TypeAlias = NDArray[Any]
Field_contra = TypeVar("Field_contra", bound=str, contravariant=True)
Field = TypeVar("Field", bound=str)

DAY = np.dtype("datetime64[D]")
NO_ID = 0
OPEN = np.datetime64("9999-12-31")


class Rows(Protocol[Field_contra]):
    """A record array as mypy sees it: `Rows[Literal["id", "day"]]` has at least those fields."""

    @property
    def dtype(self) -> np.dtype[Any]: ...
    @overload
    def __getitem__(self, key: Field_contra, /) -> Array: ...
    @overload
    def __getitem__(self, key: Array | slice, /) -> Self: ...
    @overload
    def __getitem__(self, key: list[Any], /) -> Array: ...
    def __setitem__(self, key: Field_contra, values: Any, /) -> None: ...
    def __iter__(self) -> Iterator[Self]: ...
    def __len__(self) -> int: ...
    def __array__(self) -> Array: ...
    def copy(self) -> Self: ...
    def take(self, indices: Array, /) -> Self: ...
    def compress(self, condition: Array, /) -> Self: ...


class ArrayQuery(Generic[Field]):
    """Selects integers, numbers, days and currency codes. Keep one that is run for every client."""

    def __init__(self, query: Select[*tuple[Any, ...]]) -> None:
        selected = query.selected_columns
        self.statement = query.with_only_columns(*map(_never_null_id, selected))
        self.layout = np.dtype([(name, _field_type(column)) for name, column in selected.items()])
        self._days = [name for name, column in selected.items() if isinstance(column.type, Date)]

    def read(self, db: Connection, **values: object) -> Rows[Field]:
        """A connection's option `array_reader` may answer in its place; see `attached.packed`."""
        reader = db.get_execution_options().get("array_reader")
        if reader is not None and (answer := reader(self, values)) is not None:
            return cast(Rows[Field], answer)
        with db.execute(self.statement, values) as result:
            # The driver's own tuples: SQLAlchemy's rows would double the time.
            cursor: Any = result.cursor
            rows = np.fromiter(cursor, self.layout)
        for name in self._days:
            rows[name][np.isnat(rows[name])] = OPEN
        return cast(Rows[Field], rows)

    def nothing(self) -> Rows[Field]:
        return cast(Rows[Field], np.empty(0, self.layout))


def read(db: Connection, query: Select[*tuple[Any, ...]]) -> Rows[Any]:
    return ArrayQuery(query).read(db)


def write(db: Connection, table: Table[Any], rows: Rows[Any], **constants: object) -> None:
    """Insert `rows`, each with the same `constants`. No column default applies."""
    if not len(rows):
        return
    fields = rows.dtype.names or ()
    values: list[Iterable[Any]] = [_driver_values(table.c[name], rows[name]) for name in fields]
    for name, constant in constants.items():
        bind = table.c[name].type.dialect_impl(db.dialect).bind_processor(db.dialect)
        values.append(repeat(bind(constant) if bind else constant, len(rows)))
    columns = table.c[(*fields, *constants)]
    insert_stored(db, table, list(columns), zip(*values, strict=True))


def is_null(values: Array) -> Array:
    if values.dtype == DAY:
        return np.asarray(values == OPEN)
    return np.asarray(np.isnan(values) if values.dtype.kind == "f" else values == NO_ID)


def _field_type(column: ColumnElement[Any]) -> np.dtype[Any]:
    if isinstance(column.type, Date):
        return DAY
    if isinstance(column.type, Integer):
        return np.dtype(np.int64)
    return np.dtype(np.float64 if isinstance(column.type, Float) else "U3")


def _never_null_id(column: ColumnElement[Any]) -> ColumnElement[Any]:
    if isinstance(column, Column) and column.nullable and isinstance(column.type, Integer):
        return func.coalesce(column, NO_ID)
    return column


def _driver_values(column: Column[Any], values: Array) -> Iterable[Any]:
    plain = values
    if values.dtype == DAY:
        days, index = np.unique(values, return_inverse=True)
        plain = np.datetime_as_string(days).astype(object)[index]
    if column.nullable and (null := is_null(values)).any():
        plain = plain.astype(object)
        plain[null] = None
    listed: list[Any] = plain.tolist()
    return listed
