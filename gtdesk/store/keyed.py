"""Writes the one row that a key names, whether or not it exists, in any kind of database."""

from collections.abc import Mapping

from sqlalchemy import Connection, Table, delete, insert, update


def replace_row(db: Connection, table: Table, key: Mapping[str, object], **values: object) -> None:
    """Delete and insert the row, so that the columns not named get their defaults."""
    db.execute(delete(table).filter_by(**key))
    db.execute(insert(table).values(**key, **values))


def upsert_row(db: Connection, table: Table, key: Mapping[str, object], **values: object) -> None:
    """Update the row, keeping the columns not named, or insert it."""
    if not db.execute(update(table).filter_by(**key).values(values)).rowcount:
        db.execute(insert(table).values(**key, **values))
