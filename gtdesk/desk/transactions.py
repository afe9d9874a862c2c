"""Lists a client's transactions, and books, edits and deletes them by hand."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from sqlalchemy import ColumnElement, case, select

from gtdesk.desk import gateway, owners
from gtdesk.desk.desk import Desk
from gtdesk.desk.gateway import Seen
from gtdesk.desk.owners import AccountRow
from gtdesk.desk.paging import Query, mentions, page_of
from gtdesk.i18n import N_, _
from gtdesk.ledger.bookkeeper import Bookkeeper
from gtdesk.ledger.codes import TRANSFERS, TransactionType
from gtdesk.ledger.drafts import Draft
from gtdesk.ledger.entries import draft_of, legs_of
from gtdesk.ledger.validation import Lot
from gtdesk.market.codes import MARGIN_KINDS, Category
from gtdesk.store.schema.accounts import account, cash_account, portfolio
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.market import asset_class, security
from gtdesk.tasks.consequences import booking

BONDS = (Category.FIXED_INCOME, Category.CONVERTIBLE_BOND)


@dataclass(frozen=True)
class TransactionRow:
    id: int
    day: date
    type: str
    portfolio: str
    account: str
    security: str | None
    units: float | None
    price: float | None
    cost: float | None
    tax: float | None
    rate: float | None
    amount: float
    currency: str
    note: str | None


@dataclass(frozen=True)
class Tradable:
    id: int
    name: str
    currency: str
    is_margin: bool
    is_bond: bool


@dataclass(frozen=True)
class Choices:
    """What a client's booking can name."""

    accounts: dict[int, AccountRow]
    securities: dict[int, Tradable]
    lots: list[Lot]


def page(desk: Desk, query: Query, client_id: int) -> list[TransactionRow]:
    words = {
        "type": _type_in_words(),
        "portfolio": portfolio.c.name,
        "account": account.c.name,
        "security": security.c.name,
    }
    rows = (
        select(
            transaction.c.id,
            transaction.c.day,
            *(column.label(key) for key, column in words.items()),
            *transaction.c["units", "price", "cost", "tax", "rate", "amount"],
            cash_account.c.currency,
            transaction.c.note,
        )
        .select_from(transaction.join(cash_account).join(account).join(portfolio))
        .outerjoin(security, security.c.id == transaction.c.security_id)
        .where(portfolio.c.client_id == client_id)
    )
    searched = (*words.values(), *transaction.c["id", "day", "amount", "note"], security.c.isin)
    rows = rows.where(*(mentions(word, *searched) for word in query.search.split()))
    with desk.store.read() as db:
        return [TransactionRow(*row) for row in db.execute(page_of(rows, query, "day", "id"))]


def choices(desk: Desk, client_id: int) -> Choices:
    accounts = {row.id: row for row in owners.account_rows(desk, client_id)}
    listed = select(
        *security.c["id", "name", "currency"],
        asset_class.c.instrument_kind.in_(MARGIN_KINDS),
        asset_class.c.category.in_(BONDS),
    ).join_from(security, asset_class)
    traded = select(*transaction.c["security_account_id", "security_id"]).where(
        transaction.c.security_account_id.in_(accounts)
    )
    with desk.store.read() as db:
        rows = db.execute(listed.order_by(security.c.name))
        securities = {id_: Tradable(id_, *rest) for id_, *rest in rows}
        on_margin = [id_ for id_, each in securities.items() if each.is_margin]
        positions = db.execute(traded.where(transaction.c.security_id.in_(on_margin)).distinct())
        validator = Bookkeeper(db).validator
        lots = [lot for position in positions.all() for lot in validator.lots(*position)]
    return Choices(accounts, securities, lots)


def draft(desk: Desk, transaction_id: int) -> Draft:
    """The transaction, or the transfer that it is a leg of, as it can be edited."""
    with desk.store.read() as db:
        return draft_of(legs_of(db, transaction_id))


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
            seen.check(draft_of(legs_of(db, transaction_id)))
        books.edit(transaction_id, edited)
    return transaction_id


def delete(desk: Desk, rows: Iterable[TransactionRow]) -> None:
    """All of them, or none."""
    with (
        gateway.change(desk, N_("Delete transaction")) as db,
        booking(db, _("A transaction was deleted")) as books,
    ):
        books.remove([row.id for row in rows])


def _type_in_words() -> ColumnElement[str]:
    is_transfer = transaction.c.type.in_(TRANSFERS) & transaction.c.connected_id.is_not(None)
    labels = ((transaction.c.type == int(each), each.label) for each in TransactionType)
    return case((is_transfer, _("Transfer")), *labels, else_="")
