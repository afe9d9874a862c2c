"""Reads and writes cash accounts, security accounts and their trading periods."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

from sqlalchemy import Connection, delete, exists, func, insert, or_, select, update

from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.ledger import invalidation
from gtdesk.ledger.facts import TradingPeriod
from gtdesk.ledger.owners import portfolio_with
from gtdesk.market.currencies import known_currency
from gtdesk.store.records import records, records_by
from gtdesk.store.references import delete_unused
from gtdesk.store.schema.accounts import (
    account,
    cash_account,
    portfolio,
    security_account,
    trading_period,
)
from gtdesk.store.schema.bookings import standing_order, transaction
from gtdesk.store.schema.holdings import balance
from gtdesk.store.schema.users import client


@dataclass(frozen=True)
class Account:
    portfolio_id: int
    name: str
    currency: str | None = None  # None makes it a security account
    borrowing_rate: float | None = None  # None: it cannot be overdrawn
    active_until: date | None = None
    note: str | None = None
    id: int | None = None

    @property
    def is_cash(self) -> bool:
        return self.currency is not None


_ACCOUNTS = select(
    account.c.portfolio_id,
    account.c.name,
    cash_account.c.currency,
    cash_account.c.borrowing_rate,
    account.c.active_until,
    account.c.note,
    account.c.id,
).outerjoin_from(account, cash_account)


def all_accounts(db: Connection) -> dict[int, Account]:
    """By id, ordered by client and portfolio, with the cash accounts first."""
    owned = _ACCOUNTS.join(portfolio, portfolio.c.id == account.c.portfolio_id).join(client)
    order = (client.c.name, portfolio.c.name, account.c.kind, account.c.name)
    return {row["id"]: Account(**row) for row in records(db, owned.order_by(*order))}


def latest_balances(db: Connection) -> dict[int, float | None]:
    theirs = select(balance.c.balance).where(balance.c.account_id == account.c.id)
    latest = theirs.order_by(balance.c.first_day.desc()).limit(1).scalar_subquery()
    return dict(db.execute(select(account.c.id, latest)).all())


def trading_periods(db: Connection, account_id: int) -> dict[int, TradingPeriod]:
    theirs = select(*trading_period.c[TradingPeriod._fields]).filter_by(account_id=account_id)
    return {id_: TradingPeriod(**row) for id_, row in records_by(db, trading_period.c.id, theirs)}


def account_with(db: Connection, account_id: int) -> Account:
    for row in records(db, _ACCOUNTS.where(account.c.id == account_id)):
        return Account(**row)
    raise DeskError(_("This account no longer exists."))


def save_account(db: Connection, edited: Account) -> int:
    """Add it, or change the one with its id, which keeps its kind and its portfolio."""
    owner = portfolio_with(db, edited.portfolio_id)
    place = {"portfolio_id": owner.id, "kind": "C" if edited.is_cash else "S", "name": edited.name}
    if db.scalar(select(account.c.id).filter_by(**place)) not in (None, edited.id):
        raise DeskError(
            _("{portfolio} has such an account named {name} already.").format(
                portfolio=owner.name, name=edited.name
            )
        )
    if (edited.borrowing_rate or 0) < 0:
        raise DeskError(_("The borrowing rate must not be negative."))
    values = place | {"active_until": edited.active_until, "note": edited.note}
    former = db.scalar(select(cash_account.c.currency).filter_by(id=edited.id))
    currency = None if edited.currency is None else known_currency(edited.currency, former)
    cash = {"currency": currency, "borrowing_rate": edited.borrowing_rate}

    if edited.id is not None:
        _check_change(db, account_with(db, edited.id), edited, currency)
        db.execute(update(account).filter_by(id=edited.id).values(values))
        if edited.is_cash:
            db.execute(update(cash_account).filter_by(id=edited.id).values(cash))
        return edited.id
    added = insert(account).values(**values, client_id=owner.client_id).returning(account.c.id)
    account_id: int = db.scalars(added).one()
    part = insert(cash_account).values(cash) if edited.is_cash else insert(security_account)
    db.execute(part.values(id=account_id))
    return account_id


def delete_account(db: Connection, account_id: int) -> None:
    doomed = account_with(db, account_id)
    delete_unused(db, account, account_id, doomed.name)
    linked = update(cash_account).filter_by(security_account_id=account_id)
    db.execute(linked.values(security_account_id=None))
    invalidation.raise_revision(db, portfolio_with(db, doomed.portfolio_id).client_id)


def save_trading_period(
    db: Connection, account_id: int, period: TradingPeriod, period_id: int | None = None
) -> None:
    """Add a period, or replace the one with `period_id`."""
    account_with(db, account_id)
    if period.last_day is not None and period.last_day < period.first_day:
        raise DeskError(_("The period ends before it starts."))
    category = None if period.category is None else int(period.category)
    values = period._replace(category=category, instrument_kind=int(period.instrument_kind))
    if period_id is not None:
        delete_trading_periods(db, [period_id])
    db.execute(insert(trading_period).values(**values._asdict(), account_id=account_id))


def delete_trading_periods(db: Connection, period_ids: Collection[int]) -> None:
    db.execute(delete(trading_period).where(trading_period.c.id.in_(period_ids)))


def _check_change(db: Connection, former: Account, edited: Account, currency: str | None) -> None:
    if (former.portfolio_id, former.is_cash) != (edited.portfolio_id, edited.is_cash):
        raise DeskError(_("An account keeps its kind and its portfolio."))
    theirs = or_(
        transaction.c.cash_account_id == former.id, transaction.c.security_account_id == former.id
    )
    last_day = db.scalar(select(func.max(transaction.c.day)).where(theirs))
    has_orders = db.scalar(select(exists().where(standing_order.c.cash_account_id == former.id)))
    if currency != former.currency and (last_day or has_orders):
        raise DeskError(_("An account with transactions or standing orders keeps its currency."))
    end = edited.active_until
    if last_day and end and end != former.active_until and end < last_day:
        raise DeskError(_("The account has transactions until {day}.").format(day=last_day))
