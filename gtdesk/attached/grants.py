"""The statements that let an account read tables, without a password hash or a token."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Column, Table

from gtdesk.attached.features import Features
from gtdesk.store.schema.gtnet import peer_config
from gtdesk.store.schema.users import user

# GT keeps secrets in their other columns.
_ONLY: dict[Table[Any], Iterable[Column[Any]]] = {
    user: user.c["id", "client_id", "nickname", "locale", "enabled", "roles_changed_at"],
    peer_config: [
        column for column in peer_config.c if column.key not in ("reconnect_asked_at", "counted_on")
    ],
}


def statements(features: Features, tables: Iterable[Table[Any]]) -> list[str]:
    lacking = {table.name: table for table in tables}
    return [
        f"GRANT SELECT {_columns(lacking[name])}ON {name} TO {features.account};"
        for name in sorted(lacking)
    ]


def _columns(table: Table[Any]) -> str:
    return f"({', '.join(column.name for column in _ONLY[table])}) " if table in _ONLY else ""
