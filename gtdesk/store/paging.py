"""One page of a long list, searched and sorted by the database."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Select, String, cast, or_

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


def page_of(rows: Select[*tuple[Any, ...]], query: Query, *ties: str) -> Select[*tuple[Any, ...]]:
    """Sorts by the selected columns' keys. `ties` order the rows that `query` leaves equal."""
    order = [rows.selected_columns[key] for key in (query.sort_key, *ties) if key]
    directed = [column.desc() if query.descending else column for column in order]
    return rows.order_by(*directed).offset(query.offset).limit(query.limit)
