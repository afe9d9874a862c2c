"""One page of a long list, searched and sorted by the database."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, String, case, cast, func, or_, select

from gtdesk import formats
from gtdesk.store.bulk import batches
from gtdesk.store.records import records

NAMES_PER_QUERY = 500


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
) -> list[dict[str, Any]]:
    """Sorts by the selected columns' keys. `ties` order the rows that `query` leaves equal.

    The columns in `names` sort naturally.
    """
    order = [rows.selected_columns[key] for key in (query.sort_key, *ties) if key]
    if query.sort_key in names:
        return _in_natural_order(db, rows, query, *order)
    return records(db, _ordered(rows, query, order).offset(query.offset).limit(query.limit))


def _ordered(
    rows: Select[*tuple[Any, ...]], query: Query, order: Iterable[ColumnElement[Any]]
) -> Select[*tuple[Any, ...]]:
    return rows.order_by(*(column.desc() if query.descending else column for column in order))


def _in_natural_order(
    db: Connection,
    rows: Select[*tuple[Any, ...]],
    query: Query,
    column: ColumnElement[str],
    *ties: ColumnElement[Any],
) -> list[dict[str, Any]]:
    """The databases share no collation that does this, so the names are ranked here."""
    name = func.coalesce(column, "")
    listed = rows.with_only_columns(name.label("name"), maintain_column_froms=True).subquery()
    counts = dict(db.execute(select(listed.c.name, func.count()).group_by(listed.c.name)).all())
    ordered = sorted(counts, key=lambda each: (formats.natural_order(each), each))
    found: list[dict[str, Any]] = []
    offset = query.offset
    for batch in batches(ordered[::-1] if query.descending else ordered, NAMES_PER_QUERY):
        size = sum(counts[each] for each in batch)
        if offset < size and len(found) != query.limit:
            rank = case({each: place for place, each in enumerate(batch)}, value=name)
            theirs = _ordered(rows.where(name.in_(batch)).order_by(rank), query, ties)
            left = None if query.limit is None else query.limit - len(found)
            found += records(db, theirs.offset(offset).limit(left))
        offset = max(offset - size, 0)
    return found
