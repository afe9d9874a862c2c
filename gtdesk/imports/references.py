"""Finds references to rows that a file lacks, and settles those that a real export has."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, ForeignKey, delete, select, text, update

from gtdesk.store.schema import metadata
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.market import currency_pair, instrument, security
from gtdesk.store.schema.users import user

# An export has only some rows of these, yet other rows may name the rest.
_PARTLY_EXPORTED = (instrument, security, currency_pair, user)


@dataclass(frozen=True)
class Dangling:
    column: Column[Any]
    value: Any
    target: str


def first_dangling(db: Connection) -> Dangling | None:
    """`db` is a staging file. SQLite's own check spares building a query for every key."""
    tables = set(db.scalars(text('SELECT DISTINCT "table" FROM pragma_foreign_key_check')))
    for key in (each for each in _keys() if each.parent.table.name in tables):
        value = db.scalar(select(key.parent).where(_dangles(key)).limit(1))
        if value is not None:
            return Dangling(key.parent, value, key.column.table.name)
    return None


def settle_export(db: Connection) -> Counter[str]:
    """Clear each reference to an instrument or user that GT left out or, failing that, drop its
    row. Transactions are never touched. Returns the number of rows affected in each table."""
    affected: Counter[str] = Counter()
    incomplete: set[Any] = set(_PARTLY_EXPORTED)
    while True:
        before = affected.total()
        for key in _keys():
            table = key.parent.table
            if key.column.table not in incomplete or table is transaction:
                continue
            if key.parent.nullable:
                cleared = update(table).where(_dangles(key)).values({key.parent: None})
                affected[table.name] += db.execute(cleared).rowcount
            elif db.scalar(select(key.parent).where(_dangles(key)).limit(1)) is not None:
                incomplete |= _drop_wholes(db, key) | {table}
                affected[table.name] += db.execute(delete(table).where(_dangles(key))).rowcount
        if affected.total() == before:
            return +affected


def _drop_wholes(db: Connection, key: ForeignKey) -> set[Any]:
    """Delete the parent rows of dangling rows that share their id, and return those tables.

    GT spreads some things, such as a standing order, over two tables in this way.
    """
    first, *others = key.parent.table.primary_key
    wholes = [] if others else [shared.column for shared in first.foreign_keys]
    for whole in wholes:
        parts = select(first).where(_dangles(key)).correlate(None)
        db.execute(delete(whole.table).where(whole.in_(parts)))
    return {whole.table for whole in wholes}


def _keys() -> list[ForeignKey]:
    return [
        key
        for table in metadata.sorted_tables
        for column in table.columns
        for key in column.foreign_keys
    ]


def _dangles(key: ForeignKey) -> ColumnElement[bool]:
    targets = select(key.column).correlate(None)
    return key.parent.is_not(None) & key.parent.not_in(targets)
