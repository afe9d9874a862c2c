"""Where a table's rows come from. A source runs in a thread and must not touch a widget."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic

from gtdesk import formats
from gtdesk.desk import Desk
from gtdesk.gui.table.columns import Column, Row, Shape
from gtdesk.store.paging import Query


@dataclass(frozen=True)
class Paged(Generic[Row]):
    """Rows that the database searches, sorts and pages."""

    load: Callable[[Desk, Query], Sequence[Row]]

    def rows(self, desk: Desk, query: Query, shape: Shape[Row]) -> Sequence[Row]:
        return self.load(desk, query)


@dataclass(frozen=True)
class Listed(Generic[Row]):
    """Rows few enough to load whole; their columns then decide search and order."""

    load: Callable[[Desk], Sequence[Row]]

    def rows(self, desk: Desk, query: Query, shape: Shape[Row]) -> Sequence[Row]:
        rows = list(self.load(desk))
        if words := query.search.casefold().split():
            rows = [row for row in rows if _mentions(row, shape, words)]
        for column in shape.columns:
            if column.key == query.sort_key:
                rows.sort(key=_order_by(column), reverse=query.descending)
        return rows[query.offset :][: query.limit]


def _mentions(row: Row, shape: Shape[Row], words: list[str]) -> bool:
    family = (row, *shape.child_rows(row))
    text = " ".join(column.text_of(each) for each in family for column in shape.columns).casefold()
    return all(word in text for word in words)


def _order_by(column: Column[Row]) -> Callable[[Row], Any]:
    def order(row: Row) -> tuple[bool, Any]:
        value = column.value(row)
        return value is not None, formats.natural_order(value) if isinstance(value, str) else value

    return order
