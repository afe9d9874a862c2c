"""Lists a client's transactions, and books, edits and deletes them by hand."""

from collections.abc import Iterable
from dataclasses import dataclass

from gtdesk.desk import gateway, owners
from gtdesk.desk.desk import Desk
from gtdesk.desk.gateway import Seen
from gtdesk.desk.owners import AccountRow
from gtdesk.i18n import N_, _
from gtdesk.ledger import listing
from gtdesk.ledger.bookkeeper import Bookkeeper
from gtdesk.ledger.drafts import Draft
from gtdesk.ledger.entries import draft_of, legs_of
from gtdesk.ledger.facts import Facts
from gtdesk.ledger.listing import TransactionFilter, TransactionRow
from gtdesk.ledger.positions import HeldUnits, held_units
from gtdesk.ledger.validation import Lot
from gtdesk.market.securities import Tradable, tradables
from gtdesk.store.paging import Query
from gtdesk.tasks.consequences import booking


@dataclass(frozen=True)
class BookingChoices:
    """The accounts, securities and margin lots that a client's booking can refer to."""

    accounts: dict[int, AccountRow]
    securities: dict[int, Tradable]
    lots: list[Lot]
    held: list[HeldUnits]


@dataclass(frozen=True)
class FilterChoices:
    """The names of a client's accounts, and of the securities that it has booked."""

    accounts: dict[int, str]
    securities: dict[int, str]


def page(
    desk: Desk, query: Query, client_id: int, wanted: TransactionFilter | None = None
) -> list[TransactionRow]:
    with desk.store.read() as db:
        return listing.page(db, query, client_id, wanted or TransactionFilter())


def filter_choices(desk: Desk, client_id: int) -> FilterChoices:
    with desk.store.read() as db:
        return FilterChoices(
            listing.account_titles(db, client_id), listing.booked_securities(db, client_id)
        )


def choices(desk: Desk, client_id: int) -> BookingChoices:
    accounts = {row.id: row for row in owners.account_rows(desk, client_id)}
    with desk.store.read() as db:
        securities = tradables(db)
        on_margin = [id_ for id_, each in securities.items() if each.is_margin]
        validator = Bookkeeper(db).validator
        lots = [
            lot
            for account_id, security_id in listing.traded_positions(db, accounts, on_margin)
            for lot in validator.lots(account_id, security_id)
        ]
        return BookingChoices(accounts, securities, lots, held_units(db, list(accounts)))


def draft(desk: Desk, transaction_id: int) -> Draft:
    """The transaction, or the transfer that it is a leg of, as it can be edited."""
    with desk.store.read() as db:
        return draft_of(legs_of(db, transaction_id), Facts(db))


def amount_of(desk: Desk, planned: Draft) -> float:
    """What the paying account would gain or lose. Nothing is booked."""
    with desk.store.read() as db:
        return Bookkeeper(db).entries(planned)[0].amount


def add(desk: Desk, new: Draft) -> int:
    with (
        gateway.change(desk, N_("New transaction")) as db,
        booking(db, _("A transaction was entered")) as books,
    ):
        return books.add(new)


def edit(desk: Desk, transaction_id: int, edited: Draft, *, seen: Seen[Draft] | None = None) -> int:
    with (
        gateway.change(desk, N_("Edit transaction")) as db,
        booking(db, _("A transaction was changed")) as books,
    ):
        if seen:
            seen.check(draft_of(legs_of(db, transaction_id), Facts(db)))
        books.edit(transaction_id, edited)
    return transaction_id


def delete(desk: Desk, rows: Iterable[TransactionRow]) -> None:
    """Delete all of them, or none if one is refused."""
    with (
        gateway.change(desk, N_("Delete transaction")) as db,
        booking(db, _("A transaction was deleted")) as books,
    ):
        books.remove([row.id for row in rows])
