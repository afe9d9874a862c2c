"""The holdings check of a server: computed here, from one snapshot, by its version's rules."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.attached.server import Server
from gtdesk.attached.settings import CHECK_FAILURES
from gtdesk.errors import Cancelled
from gtdesk.ledger import findings, pending_rebuilds
from gtdesk.ledger.read_only_check import ClientFindings, check_clients
from gtdesk.store.abilities import Ability
from gtdesk.store.copying import count_rows
from gtdesk.store.schema.bookings import transaction

if TYPE_CHECKING:
    from gtdesk.attached.store import AttachedStore

# Fewer are checked in less time than a process takes to start.
MANY_TRANSACTIONS = 10_000

Checked = tuple[ClientFindings, int]  # with the revision that was checked


def check_now(store: "AttachedStore") -> ClientFindings:
    _prepare(store)
    return _check(store.server, store.features.has_old_layout)[0]


def check_and_keep(store: "AttachedStore") -> None:
    began = clock.now()
    (found, failed), rebuilt = _check_beside_a_window(store)
    with store.write_companion() as db:
        findings.forget_others(db, [*found, *failed])
        findings.mark_unchecked(db, failed)
        for client_id, of_client in found.items():
            findings.record(db, client_id, of_client, began, rebuilt)
        CHECK_FAILURES.write(db, json.dumps(failed))


def failures(db: Connection) -> dict[int, str]:
    """Why the last check has left out clients, by their ids."""
    return {int(id_): cause for id_, cause in json.loads(CHECK_FAILURES.read(db)).items()}


def follow_rebuilds(store: "AttachedStore") -> None:
    """Check again if the server has rebuilt holdings since a check that found something."""
    with store.read() as db:
        seen = findings.lowest_seen_revision(db)
        is_outdated = seen is not None and _revision(db) > seen
    if is_outdated:
        check_and_keep(store)


def _prepare(store: "AttachedStore") -> None:
    store.follow_server(names=True)
    store.require(Ability.HOLDINGS)


def _check_beside_a_window(store: "AttachedStore") -> Checked:
    """A long check neither makes the window stutter nor outlasts the store."""
    from gtdesk.attached.apart import read_apart

    def end_with_store(fraction: float) -> None:
        if store.is_closed:
            raise Cancelled

    _prepare(store)
    with store.read_data() as db:
        is_long = count_rows(db, transaction) >= MANY_TRANSACTIONS
    if is_long:
        return read_apart(
            _check, store.server, store.features.has_old_layout, progress=end_with_store
        )
    return _check(store.server, store.features.has_old_layout)


def _check(
    server: Server, is_old: bool, _progress: Callable[[float], None] | None = None
) -> Checked:
    with server.read() as db:
        return check_clients(db, is_old=is_old), _revision(db)


def _revision(db: Connection) -> int:
    """A server counts no revisions, so the time of its last rebuild stands in for them."""
    ended_at = pending_rebuilds.last_rebuild(db)
    return int(ended_at.timestamp()) if ended_at else 0
