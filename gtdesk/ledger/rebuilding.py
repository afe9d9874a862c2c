"""Replaces holdings with the expected ones."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from functools import partial

import numpy as np
from sqlalchemy import Connection, delete

from gtdesk import clock
from gtdesk.i18n import _, counted
from gtdesk.ledger import findings, invalidation, reading
from gtdesk.ledger.book import Accounts, Book, Holdings
from gtdesk.ledger.comparison import first_difference
from gtdesk.ledger.expected import expected_holdings, missing_pairs
from gtdesk.ledger.rounds import ClientRound, ClientRounds
from gtdesk.market.pairs import create_pairs
from gtdesk.queue import Run
from gtdesk.store import columns


def rebuild(run: Run, client_id: int | None, follow_up: Callable[[Connection], object]) -> str:
    """Rebuild one client or all, each in a transaction in which `follow_up` is called."""
    with run.read() as db:
        names = reading.client_names(db, client_id)
    written: list[int] = []

    def rebuild_one(current: ClientRound, client_ids: Sequence[int]) -> None:
        (client_id,) = client_ids
        with run.read() as db:
            book = reading.book_of(db, client_id, current.market)
        if added_pairs(run, book):
            current.to_repeat.append(client_id)
            return
        holdings = expected_holdings(book)
        with current.writing(client_ids) as (db, unchanged):
            if unchanged:
                _replace(db, holdings, book.accounts, current.started_at)
                invalidation.outdate_totals(db, client_id)
                findings.forget(db, client_id)
                follow_up(db)
                written.append(sum(map(len, holdings.by_table().values())))

    rounds = ClientRounds(run, names)
    for current in rounds:
        for id_ in current.client_ids:
            current.attempt([id_], partial(rebuild_one, current))
    rounds.raise_failures()
    clients = counted("{n} client", "{n} clients", len(written))
    return f"{clients}, {counted('{n} entry', '{n} entries', sum(written))}"


def replay(db: Connection, client_id: int, account_ids: Collection[int] | None = None) -> None:
    """Bring holdings up to a change made in the write transaction `db`.

    It rewrites the rows of `account_ids`, by default all, raises the client's revision and lowers
    its watermark to the first day on which they now say something else.
    """
    book = reading.book_of(db, client_id, reading.PriceCache(db))
    if create_pairs(db, missing_pairs(book)):
        book = reading.book_of(db, client_id, reading.PriceCache(db))
    accounts = book.accounts
    if account_ids is not None:
        accounts = accounts[np.isin(accounts["id"], list(account_ids))]
    expected = expected_holdings(book).where(
        lambda rows: np.isin(rows["account_id"], accounts["id"])
    )
    stored = reading.stored_holdings(db, accounts).by_table()
    changed_from = min(map(first_difference, expected.by_table().values(), stored.values()))
    _replace(db, expected, accounts, clock.now())
    invalidation.lower_watermark(db, client_id, changed_from)


def added_pairs(run: Run, book: Book) -> bool:
    """Create the pairs that the book lacks. If there were any, it must be read again."""
    if missing := missing_pairs(book):
        with run.write() as db:
            for pair in create_pairs(db, missing):
                run.log(_("Created the currency pair {pair}.").format(pair=pair))
    return bool(missing)


def _replace(db: Connection, holdings: Holdings, accounts: Accounts, read_at: datetime) -> None:
    """Rows get the time at which their rates were read, so that a later rate shows as newer."""
    for table, rows in holdings.by_table().items():
        theirs = table.schema.c.account_id.in_(accounts["id"].tolist())
        db.execute(delete(table.schema).where(theirs))
        columns.write(db, table.schema, rows, written_at=read_at)
