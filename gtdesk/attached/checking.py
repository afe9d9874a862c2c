"""The holdings check of a server: computed here, from one snapshot, by its version's rules."""

import json
from collections.abc import Callable, Iterator

from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.abilities import Ability
from gtdesk.attached.database import GtDatabase
from gtdesk.attached.features import Features
from gtdesk.attached.server import Server
from gtdesk.attached.settings import CHECK_FAILURES
from gtdesk.errors import Cancelled
from gtdesk.ledger import findings, pending_rebuilds
from gtdesk.ledger.read_only_check import CheckedClient, check_clients
from gtdesk.store.copying import count_rows
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.market import period_price

# Fewer are checked in less time than a process takes to start.
MANY_TRANSACTIONS = 10_000

Checked = tuple[list[CheckedClient], int]  # with the revision that was checked


def check_now(
    database: GtDatabase, client_id: int | None, *, explains: bool
) -> Iterator[CheckedClient]:
    database.require(Ability.HOLDINGS)
    with database.server.read() as db:
        yield from check_clients(db, client_id, explains=explains, **_layout(database.features))


def check_and_keep(database: GtDatabase) -> None:
    began = clock.now()
    results, rebuilt = _check_beside_a_window(database)
    failed = {id_: result for id_, result in results if isinstance(result, str)}
    with database.mirror.store.write() as db:
        findings.forget_others(db, [id_ for id_, _result in results])
        findings.mark_unchecked(db, failed)
        for client_id, result in results:
            if not isinstance(result, str):
                findings.record(db, client_id, result, began, rebuilt)
        CHECK_FAILURES.write(db, json.dumps(failed))


def failures(db: Connection) -> dict[int, str]:
    """Why the last check has left out clients, by their ids."""
    return {int(id_): cause for id_, cause in json.loads(CHECK_FAILURES.read(db)).items()}


def follow_rebuilds(database: GtDatabase) -> None:
    """Check again if the server has rebuilt holdings since a check that found something."""
    with database.mirror.read() as db:
        seen = findings.lowest_seen_revision(db)
        is_outdated = seen is not None and _revision(db) > seen
    if is_outdated:
        check_and_keep(database)


def _check_beside_a_window(database: GtDatabase) -> Checked:
    """Check so that the window stays responsive, and stop once the store is closed."""
    from gtdesk.attached.child_process import read_in_process

    def end_when_closed(fraction: float) -> None:
        if database.mirror.store.is_closed:
            raise Cancelled

    database.require(Ability.HOLDINGS)
    with database.server.read() as db:
        is_long = count_rows(db, transaction) >= MANY_TRANSACTIONS
    layout = _layout(database.features)
    if is_long:
        return read_in_process(_check, database.server, layout, progress=end_when_closed)
    return _check(database.server, layout)


def _check(
    server: Server, layout: dict[str, bool], _progress: Callable[[float], None] | None = None
) -> Checked:
    with server.read() as db:
        return list(check_clients(db, **layout)), _revision(db)


def _layout(features: Features) -> dict[str, bool]:
    return {
        "is_old": features.has_old_layout,
        "has_period_prices": features.has_table(period_price),
    }


def _revision(db: Connection) -> int:
    """A server counts no revisions, so the time of its last rebuild stands in for them."""
    ended_at = pending_rebuilds.last_rebuild(db)
    return int(ended_at.timestamp()) if ended_at else 0
