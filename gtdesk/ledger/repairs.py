"""Replaces only those holdings that a split or an exchange rate has outdated."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import partial

import numpy as np
from sqlalchemy import Connection, delete, exists, select

from gtdesk.errors import DeskError
from gtdesk.i18n import _, counted
from gtdesk.ledger import findings, invalidation, reading
from gtdesk.ledger.book import SCOPES, Holdings
from gtdesk.ledger.codes import HoldingTable
from gtdesk.ledger.comparison import first_difference, matching
from gtdesk.ledger.expected import expected_holdings
from gtdesk.ledger.rebuilding import added_pairs
from gtdesk.ledger.rounds import ClientRound, ClientRounds
from gtdesk.ledger.tolerances import AMOUNT
from gtdesk.queue import Run
from gtdesk.queue.entities import SECURITY
from gtdesk.store import columns
from gtdesk.store.schema.accounts import account, portfolio
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.holdings import position

FollowUp = Callable[[Connection, int], object]
# From the expected and the stored holdings: the first day that is outdated, if one is.
_Outdated = Callable[[Holdings, Holdings], date | None]


def rebuild_positions(run: Run, security_id: int, follow_up: FollowUp) -> str:
    """Rebuild one security's rows for every client who ever traded or held it."""
    with run.read() as db:
        if not SECURITY.names(db, [security_id]):
            raise DeskError(_("Security {id} does not exist.").format(id=security_id))
        holders = holders_of(db, security_id)
        names = {id_: name for id_, name in reading.client_names(db).items() if id_ in holders}

    def first_day(expected: Holdings, stored: Holdings) -> date | None:
        both = (expected.positions, stored.positions)
        days = [rows["first_day"][rows["security_id"] == security_id] for rows in both]
        return min(np.concatenate(days).tolist(), default=None)

    return _repair(run, names, HoldingTable.POSITIONS, first_day, follow_up, security_id)


def rebuild_deposits(run: Run, follow_up: FollowUp) -> str:
    """Rebuild the deposits of each client for whom today's rates give other converted sums.

    Comparing values finds what time stamps would miss: a deleted rate, or a new one that lies
    between a deposit and the earlier rate that stood in for it.
    """
    with run.read() as db:
        names = reading.client_names(db)
    return _repair(run, names, HoldingTable.DEPOSITS, _first_stale_deposit, follow_up)


def holders_of(db: Connection, security_id: int) -> set[int]:
    traded = exists().where(
        transaction.c.security_account_id == account.c.id, transaction.c.security_id == security_id
    )
    held = exists().where(
        position.c.account_id == account.c.id, position.c.security_id == security_id
    )
    owners = select(portfolio.c.client_id).join_from(account, portfolio)
    return set(db.scalars(owners.where(traded | held)))


def _first_stale_deposit(expected: Holdings, stored: Holdings) -> date | None:
    partners = matching(expected.deposits, stored.deposits)
    due, found = expected.deposits[partners[partners >= 0]], stored.deposits[partners >= 0]
    converted = [scope.converted for scope in SCOPES]
    if not any(AMOUNT.exceeded(due[key], found[key]).any() for key in converted):
        return None
    return first_difference(expected.deposits, stored.deposits)


def _repair(
    run: Run,
    names: Mapping[int, str],
    table: HoldingTable,
    outdated: _Outdated,
    follow_up: FollowUp,
    security_id: int | None = None,
) -> str:
    written: list[int] = []

    def repair_one(current: ClientRound, client_ids: Sequence[int]) -> None:
        (client_id,) = client_ids
        with run.read() as db:
            book = reading.book_of(db, client_id, current.market)
            stored = reading.stored_holdings(db, book.accounts)
        if added_pairs(run, book):
            current.to_repeat.append(client_id)
            return
        expected = expected_holdings(book)
        if (since := outdated(expected, stored)) is None:
            return
        rows, schema = expected.by_table()[table], table.schema
        replaced = delete(schema).where(schema.c.account_id.in_(book.accounts["id"].tolist()))
        if security_id is not None:
            rows = rows[rows["security_id"] == security_id]
            replaced = replaced.where(schema.c.security_id == security_id)
        with current.writing(client_ids) as (db, unchanged):
            if unchanged:
                db.execute(replaced)
                columns.write(db, schema, rows, written_at=current.started_at)
                invalidation.lower_watermark(db, client_id, since)
                findings.forget(db, client_id, table, security_id)
                follow_up(db, client_id)
                written.append(len(rows))

    rounds = ClientRounds(run, names)
    for current in rounds:
        for id_ in current.client_ids:
            current.attempt([id_], partial(repair_one, current))
    rounds.raise_failures()
    clients = counted("{n} client", "{n} clients", len(written))
    return f"{clients}, {counted('{n} entry', '{n} entries', sum(written))}"
