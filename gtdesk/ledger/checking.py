"""The holdings check, and the message that tells of its deviations."""

from collections.abc import Sequence
from functools import partial

from sqlalchemy import Connection

from gtdesk.i18n import _, counted, written_for
from gtdesk.ledger import findings, old_layout, reading
from gtdesk.ledger.book import Book, Holdings
from gtdesk.ledger.comparison import STANDARD
from gtdesk.ledger.gt_rules import findings_in
from gtdesk.ledger.incidents.explaining import ClientCheck, explain
from gtdesk.ledger.rounds import ClientRound, ClientRounds
from gtdesk.ledger.tolerances import AMOUNT, OLD_AMOUNT
from gtdesk.messages.codes import BODY_LENGTH, MessageType
from gtdesk.messages.sending import notify
from gtdesk.queue import Run
from gtdesk.store.bulk import batches
from gtdesk.users.administrators import main_administrator

# Most have no findings, so that a commit would cost more than their rows.
CLIENTS_PER_TRANSACTION = 10


def comparable(
    db: Connection, client_id: int, market: reading.PriceCache, *, is_old: bool = False
) -> tuple[Book, Holdings]:
    """A client's book and its stored holdings."""
    book = reading.book_of(db, client_id, market)
    if is_old:
        return old_layout.comparable(db, book, market.precision(db))
    return book, reading.stored_holdings(db, book.accounts)


def check_client(
    db: Connection,
    client_id: int,
    market: reading.PriceCache,
    *,
    is_old: bool = False,
    explains: bool = True,
) -> ClientCheck:
    """This only reads. `is_old` says that the tables are GT V0.36's, with its tolerances."""
    book, stored = comparable(db, client_id, market, is_old=is_old)
    found = findings_in(book, stored, old_layout.OLD_STANDARD if is_old else STANDARD)
    if not explains:
        return ClientCheck(found, [])
    return explain(db, book, stored, found, market, OLD_AMOUNT if is_old else AMOUNT)


def check(run: Run) -> str:
    """Check all clients, keep the findings and tell the main administrator of deviations."""
    with run.read() as db:
        names = reading.client_names(db)
    deviations: list[int] = []

    def check_some(current: ClientRound, client_ids: Sequence[int]) -> None:
        with run.read() as db:
            found = {id_: check_client(db, id_, current.market) for id_ in client_ids}
        with current.writing(client_ids) as (db, unchanged):
            for id_ in unchanged:
                findings.record(db, id_, found[id_], current.started_at, current.revisions[id_])
        for id_ in unchanged:
            deviations.append(sum(each.is_deviation for each in found[id_].findings))

    rounds = ClientRounds(run, names)
    for current in rounds:
        for batch in batches(current.client_ids, CLIENTS_PER_TRANSACTION):
            current.attempt(batch, partial(check_some, current))
    if any(deviations):
        with run.write() as db:
            _tell_administrator(db)
    rounds.raise_failures()
    clients = counted("{n} client", "{n} clients", len(deviations))
    return f"{clients}, {counted('{n} deviation', '{n} deviations', sum(deviations))}"


def _tell_administrator(db: Connection) -> None:
    counts = findings.unacknowledged_counts(db)
    if not counts:
        return
    administrator = main_administrator(db)
    names = reading.client_names(db)
    with written_for(administrator.locale):
        lines = [
            _("{table}, {client} ({id}): {count} × {kind}").format(
                table=table.label, client=names[id_], id=id_, count=count, kind=kind.label
            )
            for table, id_, kind, count in counts
        ]
        type_ = MessageType.HOLDINGS_DEVIATE
        notify(db, administrator, type_, type_.label, _body(lines))


def _body(lines: list[str]) -> str:
    """As many whole lines as fit into a message."""
    advice = _("Holdings > Deviations names the causes and repairs them.")
    body = "\n".join([*lines, "", advice])
    shown = min(len(lines), body.count("\n", 0, BODY_LENGTH) + 1)
    while len(body) > BODY_LENGTH:
        shown -= 1
        cut = counted(
            "{n} more line did not fit.", "{n} more lines did not fit.", len(lines) - shown
        )
        body = "\n".join([*lines[:shown], cut, "", advice])
    return body
