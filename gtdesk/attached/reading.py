"""Reads a server's table as rows for ours. Our schema has no column for a hash or a token."""

from collections.abc import Iterable, Iterator
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, func, select

from gtdesk.attached.features import Features
from gtdesk.imports.values import default_of
from gtdesk.store.bulk import BATCH_ROWS
from gtdesk.store.masking import TOKEN_PARAMETER, masked
from gtdesk.store.schema.gtnet_messages import message_parameter


def batches(
    db: Connection, features: Features, table: Table[Any], *conditions: ColumnElement[bool]
) -> Iterator[list[dict[str, Any]]]:
    """Secrets in texts are masked. Columns that the server lacks are left to their defaults."""
    columns = [column for column in table.c if features.has(column)]
    query = select(*columns).where(*conditions)
    if table is message_parameter:
        query = query.where(message_parameter.c.name != TOKEN_PARAMETER)
    keys = [column.key for column in columns]
    defaults = {c.key: default_of(c) for c in columns if not c.nullable}

    def ours(key: str, value: object) -> object:
        if value is None:
            return defaults.get(key)
        return masked(value) if isinstance(value, str) else value

    with db.execute(query.execution_options(yield_per=BATCH_ROWS)) as result:
        for rows in result.partitions():
            yield [dict(zip(keys, map(ours, keys, row), strict=True)) for row in rows]


def checksum(columns: Iterable[ColumnElement[Any]]) -> ColumnElement[Any]:
    """Of all rows, computed by the server. Each value keeps its place, also if it is NULL."""
    return func.sum(func.crc32(func.concat_ws(",", *(func.concat_ws("", c) for c in columns))))
