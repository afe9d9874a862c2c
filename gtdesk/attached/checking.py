"""The holdings check of a server: computed here, from one snapshot, by its version's rules."""

import json
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.abilities import Ability
from gtdesk.attached.client_digests import client_digests
from gtdesk.attached.database import GtDatabase
from gtdesk.attached.features import Features
from gtdesk.attached.packed import PackedReader
from gtdesk.attached.server import Server
from gtdesk.attached.settings import CHECK_FAILURES, CHECKED_DIGESTS
from gtdesk.errors import Cancelled
from gtdesk.ledger import findings, pending_rebuilds, reading
from gtdesk.ledger.incidents import keeping
from gtdesk.ledger.read_only_check import CheckedClient, check_clients
from gtdesk.store.copying import count_rows
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.market import period_price

# Fewer are checked in less time than a process takes to start.
MANY_TRANSACTIONS = 10_000


class ServerCheck(NamedTuple):
    results: list[CheckedClient]  # of the clients that have changed
    digests: dict[int, str]  # of all
    revision: int


def check_now(
    database: GtDatabase, client_id: int | None, *, explains: bool
) -> Iterator[CheckedClient]:
    database.require(Ability.HOLDINGS)
    with database.server.read() as db:
        client_ids = list(reading.client_names(db, client_id))
        yield from _read_and_check(db, client_ids, explains=explains, **_layout(database.features))


def check_and_keep(database: GtDatabase) -> None:
    """Only the clients that have changed since their last check are read."""
    began = clock.now()
    results, digests, rebuilt = _check_beside_a_window(database)
    failed = {id_: result for id_, result in results if isinstance(result, str)}
    with database.mirror.store.write() as db:
        findings.forget_others(db, digests)
        findings.mark_unchecked(db, failed)
        findings.confirm(db, digests, began, rebuilt)
        for client_id, result in results:
            if not isinstance(result, str):
                findings.record(db, client_id, result, began, rebuilt)
        CHECK_FAILURES.write(db, json.dumps(failed))
        checked = {id_: digest for id_, digest in digests.items() if id_ not in failed}
        CHECKED_DIGESTS.write(db, json.dumps(checked))


def follow_rebuilds(database: GtDatabase) -> None:
    """Check again if the server has rebuilt holdings since a check that found something."""
    with database.mirror.read() as db:
        seen = findings.lowest_seen_revision(db)
        is_outdated = seen is not None and _revision(db) > seen
    if is_outdated:
        check_and_keep(database)


def _check_beside_a_window(database: GtDatabase) -> ServerCheck:
    """Check so that the window stays responsive, and stop once the store is closed."""
    from gtdesk.attached.child_process import read_in_process

    def end_when_closed(fraction: float) -> None:
        if database.mirror.store.is_closed:
            raise Cancelled

    database.require(Ability.HOLDINGS)
    with database.server.read() as db:
        is_long = count_rows(db, transaction) >= MANY_TRANSACTIONS
    layout = _layout(database.features)
    with database.mirror.store.read() as db:
        known = _settled_digests(db)
    if is_long:
        return read_in_process(_check, database.server, layout, known, progress=end_when_closed)
    return _check(database.server, layout, known)


def _check(
    server: Server,
    layout: dict[str, bool],
    known: dict[int, str],
    _progress: Callable[[float], None] | None = None,
) -> ServerCheck:
    with server.read() as db:
        digests = client_digests(db, list(reading.client_names(db)), is_old=layout["is_old"])
        changed = [id_ for id_, digest in digests.items() if digest != known.get(id_)]
        return ServerCheck(list(_read_and_check(db, changed, **layout)), digests, _revision(db))


def _read_and_check(
    db: Connection, client_ids: list[int], **options: bool
) -> Iterator[CheckedClient]:
    if client_ids:
        db.execution_options(array_reader=PackedReader(db, client_ids))
        yield from check_clients(db, client_ids, **options)


def _settled_digests(db: Connection) -> dict[int, str]:
    """Without the clients whose repair awaits its proof, or whose incidents have old amounts."""
    unsettled = {each.part.client_id for each in keeping.unproven_repairs(db)}
    last = findings.last_checked_at(db)
    if last is None or last.date() != clock.now().date():
        unsettled |= {each.part.client_id for each in keeping.stored(db)}
    stored = {int(id_): digest for id_, digest in json.loads(CHECKED_DIGESTS.read(db)).items()}
    return {id_: digest for id_, digest in stored.items() if id_ not in unsettled}


def _layout(features: Features) -> dict[str, bool]:
    return {
        "is_old": features.has_old_layout,
        "has_period_prices": features.has_table(period_price),
    }


def _revision(db: Connection) -> int:
    """A server counts no revisions, so the time of its last rebuild stands in for them."""
    ended_at = pending_rebuilds.last_rebuild(db)
    return int(ended_at.timestamp()) if ended_at else 0
