"""One page of a long list, searched and sorted by the database."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, String, case, cast, or_

from gtdesk import formats


@dataclass(frozen=True)
class Query:
    search: str = ""
    sort_key: str | None = None
    descending: bool = False
    offset: int = 0
    limit: int | None = None


def mentions(word: str, *columns: ColumnElement[Any]) -> ColumnElement[bool]:
    spellings = sorted({word, formats.as_stored(word)})
    texts = (cast(column, String) for column in columns)
    return or_(*(text.icontains(each, autoescape=True) for text in texts for each in spellings))


def page_of(
    db: Connection,
    rows: Select[*tuple[Any, ...]],
    query: Query,
    *ties: str,
    names: Collection[str] = (),
) -> Select[*tuple[Any, ...]]:
    """Sorts by the selected columns' keys. `ties` order the rows that `query` leaves equal.

    The columns in `names` sort naturally. They must have few different values.
    """
    order = [rows.selected_columns[key] for key in (query.sort_key, *ties) if key]
    if query.sort_key in names:
        order[0] = _natural_rank(db, rows, order[0])
    directed = [column.desc() if query.descending else column for column in order]
    return rows.order_by(*directed).offset(query.offset).limit(query.limit)


def _natural_rank(
    db: Connection, rows: Select[*tuple[Any, ...]], name: ColumnElement[str]
) -> ColumnElement[Any]:
    """The databases share no collation that does this, so the names are ranked here."""
    found = db.scalars(rows.with_only_columns(name, maintain_column_froms=True).distinct())
    ordered = sorted(sorted(filter(None, found)), key=formats.natural_order)
    ranks = {each: rank for rank, each in enumerate(ordered, 1)}
    return case(ranks, value=name, else_=0) if ranks else name
