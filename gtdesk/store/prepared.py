"""Runs the few statements of every task straight on the driver.

For a statement that touches one row, SQLAlchemy's work per execution is several times SQLite's.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import Any

from sqlalchemy import ColumnElement, Connection, Dialect, Select, bindparam, select
from sqlalchemy.sql.dml import UpdateBase

from gtdesk.store.base import driver_of

Conversion = Callable[[Any], Any]
Columns = Mapping[str, ColumnElement[Any]]
Values = dict[str, object]
Row = tuple[Any, ...]


class Statement(ABC):
    """Its values are its named `bindparam`s. Column defaults do not apply."""

    def run(self, db: Connection, **values: object) -> list[Row]:
        """The rows that it selects or returns."""
        return list(self.send(driver_of(db), db.dialect, values))

    @abstractmethod
    def send(self, driver: Any, dialect: Dialect, values: Values) -> Iterable[Row]:
        """In a pipeline, PostgreSQL's answer is not waited for until the rows are asked for."""


class Prepared(Statement):
    def __init__(self, statement: Select[*tuple[Any, ...]] | UpdateBase) -> None:
        self._statement = statement
        self._plans: dict[str, _Plan] = {}

    def send(self, driver: Any, dialect: Dialect, values: Values) -> Iterable[Row]:
        plan = self._plans.get(dialect.name)
        if plan is None:
            plan = self._plans[dialect.name] = _Plan(self._statement, dialect)
        return plan.send(driver, values)


class Chained(Statement):
    """A change, and for each row that it returns the changes that `then` makes of its columns.

    PostgreSQL gets all in one statement, which saves round trips. So none may read what another
    writes.
    """

    def __init__(self, first: UpdateBase, then: Callable[[Columns], Sequence[UpdateBase]]) -> None:
        changed = first.cte("changed")
        returned = dict(changed.c.items())
        bound = {key: bindparam(f"returned_{key}", type_=c.type) for key, c in returned.items()}
        self._keys = [parameter.key for parameter in bound.values()]
        self._first = Prepared(first)
        self._others = [Prepared(change) for change in then(bound)]
        self._all = Prepared(select(changed).add_cte(*(change.cte() for change in then(returned))))

    def send(self, driver: Any, dialect: Dialect, values: Values) -> Iterable[Row]:
        if dialect.name == "postgresql":
            return self._all.send(driver, dialect, values)
        rows = list(self._first.send(driver, dialect, values))
        for row, change in product(rows, self._others):
            change.send(driver, dialect, values | dict(zip(self._keys, row, strict=True)))
        return rows


class _Plan:
    def __init__(self, statement: Select[*tuple[Any, ...]] | UpdateBase, dialect: Dialect) -> None:
        compiled = statement.compile(dialect=dialect, column_keys=[])
        expanded = compiled.construct_expanded_state(
            {name: None for name, bind in compiled.binds.items() if bind.required}
        )
        self._sql = expanded.statement
        self._constants = dict(expanded.parameters)
        self._order = expanded.positiontup
        self._encoders: dict[str, Conversion] = {
            name: encode
            for bind, name in compiled.bind_names.items()
            if not bind.expanding
            and (encode := bind.type.dialect_impl(dialect).bind_processor(dialect))
        }
        self._decoders: list[Conversion | None] = [
            column.type.dialect_impl(dialect).result_processor(dialect, None)
            for column in statement.exported_columns
        ]

    def send(self, driver: Any, values: Values) -> Iterable[Row]:
        bound = self._constants | values
        for name, encode in self._encoders.items():
            bound[name] = encode(bound[name])
        cursor = driver.execute(
            self._sql, bound if self._order is None else [bound[name] for name in self._order]
        )
        return map(self._decoded, cursor) if self._decoders else ()

    def _decoded(self, row: Row) -> Row:
        return tuple(
            decode(value) if decode else value
            for decode, value in zip(self._decoders, row, strict=True)
        )
