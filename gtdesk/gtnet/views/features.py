"""What a database has of the things that came after GT V0.36, or that only a desk keeps."""

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from sqlalchemy import Column, ColumnElement, Connection, Engine, null, select
from sqlalchemy.exc import DBAPIError

from gtdesk.store.schema.gtnet import peer, peer_config, peer_link
from gtdesk.store.schema.gtnet_messages import attempt, maintenance, message_parameter


@dataclass(frozen=True)
class GtnetFeatures:
    attempt_status: bool  # with try count and last error; else only whether it has arrived
    maintenance: bool  # windows, and the day of a discontinuation
    parameters: bool  # GT keeps tokens among them, so an account is better off without
    reconnects: bool
    links: bool  # the desk's own table, without which it cannot act as a peer


_known: WeakKeyDictionary[Engine, GtnetFeatures] = WeakKeyDictionary()


def features_of(db: Connection) -> GtnetFeatures:
    if db.engine not in _known:
        _known[db.engine] = GtnetFeatures(
            attempt_status=_has(db, attempt.c.status),
            maintenance=_has(db, maintenance.c.id) and _has(db, peer.c.closes_on),
            parameters=_has(db, message_parameter.c.name),
            reconnects=_has(db, peer_config.c.reconnect_asked_at),
            links=_has(db, peer_link.c.peer_id),
        )
    return _known[db.engine]


def declare(db: Connection, features: GtnetFeatures) -> None:
    """For a copy, which has more tables than it is given rows for."""
    _known[db.engine] = features


def if_present(is_present: bool, column: Column[Any]) -> ColumnElement[Any]:
    return (column if is_present else null()).label(column.key)


def _has(db: Connection, column: Column[Any]) -> bool:
    """Find out by selecting the column: an account with column grants may not inspect tables."""
    try:
        db.execute(select(column).limit(0))
    except DBAPIError as error:
        if error.connection_invalidated:
            raise
        return False
    return True
