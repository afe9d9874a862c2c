"""The statements that let an account read tables, without a password hash or a token."""

from collections.abc import Iterable, Iterator
from typing import Any

from sqlalchemy import Column, Table

from gtdesk.store.schema.gtnet import peer_config
from gtdesk.store.schema.users import user

# V0.36.5 lacks these, and a statement that names a missing column grants nothing.
_LATER: dict[Table[Any], Iterable[Column[Any]]] = {
    peer_config: peer_config.c["reconnect_asked_at", "counted_on"]
}
# GT keeps secrets in their other columns.
_ONLY: dict[Table[Any], Iterable[Column[Any]]] = {
    user: user.c["id", "client_id", "nickname", "locale", "enabled", "roles_changed_at"],
    peer_config: [column for column in peer_config.c if column not in set(_LATER[peer_config])],
}


def statements(
    account: str, tables: Iterable[Table[Any]], *, with_later_columns: bool = False
) -> Iterator[str]:
    """`account` is spelled as in SQL."""
    for table in sorted(set(tables), key=lambda table: table.name):
        names = ", ".join(column.name for column in _ONLY.get(table, ()))
        yield f"GRANT SELECT {f'({names}) ' if names else ''}ON {table.name} TO {account};"
        for column in _LATER.get(table, ()) if with_later_columns else ():
            yield f"GRANT SELECT ({column.name}) ON {table.name} TO {account};"


def for_a_copy(account: str, database: str) -> tuple[str, str]:
    """The statements that let it read everything, and that take this back."""
    everything = f"SELECT ON {quoted_name(database)}.*"
    return f"GRANT {everything} TO {account};", f"REVOKE {everything} FROM {account};"


def quoted_name(name: str) -> str:
    return "`{}`".format(name.replace("`", "``"))
