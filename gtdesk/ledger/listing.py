"""Lists a client's transactions, and finds what they refer to."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date

from sqlalchemy import ColumnElement, Connection, case, exists, or_, select

from gtdesk.i18n import _
from gtdesk.ledger.codes import TRANSFERS, TransactionType
from gtdesk.store.paging import Query, mentions, page_of
from gtdesk.store.schema.accounts import account, cash_account, portfolio
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.holdings import balance, position
from gtdesk.store.schema.market import security


@dataclass(frozen=True)
class TransactionRow:
    id: int
    day: date
    type: str
    account: str  # with its portfolio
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
class TransactionFilter:
    account_id: int | None = None  # a cash account or a security account
    security_id: int | None = None
    first_day: date | None = None
    last_day: date | None = None


_ACCOUNT_TITLE = portfolio.c.name + " / " + account.c.name


def page(
    db: Connection, query: Query, client_id: int, wanted: TransactionFilter
) -> list[TransactionRow]:
    words = {
        "type": _type_in_words(),
        "account": _ACCOUNT_TITLE,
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
        .where(portfolio.c.client_id == client_id, *_conditions(wanted))
    )
    searched = (*words.values(), *transaction.c["id", "day", "amount", "note"], security.c.isin)
    rows = rows.where(*(mentions(word, *searched) for word in query.search.split()))
    wanted_page = page_of(db, rows, query, "day", "id", names=[*words, "note"])
    return [TransactionRow(**row) for row in wanted_page]


def account_titles(db: Connection, client_id: int) -> dict[int, str]:
    titles = select(account.c.id, _ACCOUNT_TITLE).join_from(account, portfolio)
    return dict(db.execute(titles.where(portfolio.c.client_id == client_id)).all())


def booked_securities(db: Connection, client_id: int) -> dict[int, str]:
    booked = select(transaction.c.security_id).filter_by(client_id=client_id)
    names = select(security.c.id, security.c.name).where(security.c.id.in_(booked))
    return dict(db.execute(names).all())


def traded_positions(
    db: Connection, account_ids: Collection[int], security_ids: Collection[int]
) -> list[tuple[int, int]]:
    """Each pair of one of these accounts and one of these securities that has a transaction."""
    account_id, security_id = transaction.c["security_account_id", "security_id"]
    traded = select(account_id, security_id).distinct()
    return list(
        db.execute(traded.where(account_id.in_(account_ids), security_id.in_(security_ids)))
    )


def converts_bookings(db: Connection, pair_id: int) -> bool:
    columns = [transaction.c.pair_id]
    for table in (balance, position):
        columns += [table.c.client_pair_id, table.c.portfolio_pair_id]
    return bool(db.scalar(select(or_(*(exists().where(each == pair_id) for each in columns)))))


def _conditions(wanted: TransactionFilter) -> Iterator[ColumnElement[bool]]:
    if wanted.account_id is not None:
        accounts = transaction.c["cash_account_id", "security_account_id"]
        yield or_(*(each == wanted.account_id for each in accounts))
    if wanted.security_id is not None:
        yield transaction.c.security_id == wanted.security_id
    if wanted.first_day is not None:
        yield transaction.c.day >= wanted.first_day
    if wanted.last_day is not None:
        yield transaction.c.day <= wanted.last_day


def _type_in_words() -> ColumnElement[str]:
    is_transfer = transaction.c.type.in_(TRANSFERS) & transaction.c.connected_id.is_not(None)
    labels = ((transaction.c.type == int(each), each.label) for each in TransactionType)
    return case((is_transfer, _("Transfer")), *labels, else_="")
