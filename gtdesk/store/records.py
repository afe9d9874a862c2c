"""Reads rows by name."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, Select


def records(db: Connection, query: Select[*tuple[Any, ...]]) -> list[dict[str, Any]]:
    """Each row by its columns' Python names and labels, ready to be passed as keywords.

    SQLAlchemy's own `mappings()` has GT's column names as its keys.
    """
    keys = query.selected_columns.keys()
    return [dict(zip(keys, row, strict=True)) for row in db.execute(query)]


def records_by(
    db: Connection, key: ColumnElement[int], query: Select[*tuple[Any, ...]]
) -> list[tuple[int, dict[str, Any]]]:
    """Like `records`, each with its value of the further column `key`."""
    return [(row.pop("_key"), row) for row in records(db, query.add_columns(key.label("_key")))]
