"""The saved mappings of CSV files."""

import json

from sqlalchemy import Connection, delete, insert, select

from gtdesk.csv_files.mapping import ColumnMapping
from gtdesk.store.schema.settings import csv_mapping


def saved(db: Connection) -> list[ColumnMapping]:
    """The latest first."""
    rows = db.execute(select(csv_mapping).order_by(csv_mapping.c.id.desc()))
    return [
        ColumnMapping(name, kind, signature, json.loads(columns), json.loads(words))
        for _id, name, kind, signature, columns, words in rows
    ]


def save(db: Connection, mapping: ColumnMapping) -> None:
    """In the place of one with the same name."""
    remove(db, mapping.name)
    db.execute(
        insert(csv_mapping).values(
            name=mapping.name,
            kind=mapping.kind,
            signature=mapping.signature,
            headings=json.dumps(mapping.columns, ensure_ascii=False),
            words=json.dumps(mapping.words, ensure_ascii=False),
        )
    )


def remove(db: Connection, name: str) -> None:
    db.execute(delete(csv_mapping).filter_by(name=name))
