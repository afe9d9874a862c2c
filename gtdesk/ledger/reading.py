"""Reads what the rules work on. A row belongs to the client who owns its account."""

from collections.abc import Collection, Iterable
from datetime import date
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, exists, func, select

from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.ledger import queries
from gtdesk.ledger.arrays import joined, rows_of
from gtdesk.ledger.book import (
    SCOPES,
    Accounts,
    Book,
    ClosedDays,
    Closes,
    Holdings,
    Pairs,
    Payments,
    Securities,
    Splits,
)
from gtdesk.ledger.codes import HoldingTable
from gtdesk.ledger.valuation import Quotes, ValuationInputs, pair_ids
from gtdesk.market.currencies import Precision
from gtdesk.market.settings import CURRENCY_PRECISION
from gtdesk.store.columns import NO_ID, Array, Rows, read
from gtdesk.store.schema.accounts import account, cash_account, portfolio
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.calendars import candidate_day, closed_day
from gtdesk.store.schema.market import currency_pair
from gtdesk.store.schema.users import client


class AccountNames(NamedTuple):
    name: str
    portfolio: str
    currency: str  # empty for a security account
    portfolio_currency: str
    client_currency: str


class PriceCache:
    """The pairs and closes that clients share, each read once.

    A server's account may lack the grant for the prices of periods.
    """

    def __init__(self, db: Connection, *, has_period_prices: bool = True) -> None:
        self.has_period_prices = has_period_prices
        pairs = db.execute(select(*currency_pair.c["from_currency", "to_currency", "id"]))
        self.pairs = Pairs({(source, target): id_ for source, target, id_ in pairs})
        self._closes: dict[int, Closes] = {}
        self._read_since: dict[int, date] = {}
        self._precision: Precision | None = None

    def precision(self, db: Connection) -> Precision:
        self._precision = self._precision or Precision.parse(CURRENCY_PRECISION.read(db))
        return self._precision

    def closes(
        self, db: Connection, ids: Iterable[int], since: date = date.min
    ) -> dict[int, Closes]:
        """Each instrument's closes by day, at least those from `since` on."""
        wanted = {id_ for id_ in ids if id_ > NO_ID}
        if unread := [id_ for id_ in wanted if self._read_since.get(id_, date.max) > since]:
            rows = queries.CLOSES.read(db, ids=unread, since=since)
            owners = rows["instrument_id"].copy()
            for id_ in unread:
                start, end = np.searchsorted(owners, (id_, id_ + 1))
                self._closes[id_], self._read_since[id_] = rows[start:end], since
        return {id_: self._closes[id_] for id_ in wanted}


def client_names(db: Connection, client_id: int | None = None) -> dict[int, str]:
    """All clients by id, or the one asked for."""
    query = select(client.c.id, client.c.name).order_by(client.c.id)
    if client_id is None:
        return dict(db.execute(query).all())
    if names := dict(db.execute(query.where(client.c.id == client_id)).all()):
        return names
    raise DeskError(_("Client {id} does not exist.").format(id=client_id))


def account_names(db: Connection, client_id: int | None = None) -> dict[int, AccountNames]:
    """All accounts by id, or those of one client."""
    query = select(
        account.c.id,
        account.c.name,
        portfolio.c.name,
        func.coalesce(cash_account.c.currency, ""),
        portfolio.c.currency,
        client.c.currency,
    ).select_from(account.join(portfolio).join(client).outerjoin(cash_account))
    if client_id is not None:
        query = query.where(client.c.id == client_id)
    return {id_: AccountNames._make(names) for id_, *names in db.execute(query)}


def portfolio_ids(db: Connection, client_id: int) -> list[int]:
    return list(db.scalars(select(portfolio.c.id).filter_by(client_id=client_id)))


def count_rows_with_point_value(db: Connection) -> int:
    """The security rows whose quantity counts a value per point other than 1."""
    position, traded = HoldingTable.POSITIONS.schema, transaction.c
    is_weighted = exists().where(
        traded.security_account_id == position.c.account_id,
        traded.security_id == position.c.security_id,
        traded.day <= position.c.first_day,
        traded.value_per_point != 1,
    )
    return db.scalars(select(func.count()).select_from(position).where(is_weighted)).one()


def accounts_of(db: Connection, client_ids: Collection[int]) -> Accounts:
    return queries.ACCOUNTS.read(db, ids=list(client_ids))


def book_of(db: Connection, client_id: int, market: PriceCache) -> Book:
    accounts = accounts_of(db, [client_id])
    account_ids = accounts["id"].tolist()
    trades = queries.TRADES.read(db, ids=account_ids)
    currencies = set(accounts["currency"].tolist())
    targets = {currency for scope in SCOPES for currency in accounts[scope.currency].tolist()}
    needed_pairs = [market.pairs.ids.get(pair, NO_ID) for pair in product(currencies, targets)]
    securities = securities_among(db, trades["security_id"])
    return Book(
        accounts=accounts,
        payments=payments_of(db, account_ids),
        transfers=queries.TRANSFERS.read(db, ids=account_ids),
        trades=trades,
        securities=securities,
        splits=_splits(db, securities["id"].tolist()),
        pairs=market.pairs,
        rates=market.closes(db, needed_pairs),
    )


def payments_of(db: Connection, account_ids: list[int]) -> Payments:
    return queries.PAYMENTS.read(db, ids=account_ids)


def stored_holdings(db: Connection, accounts: Accounts, since: date | None = None) -> Holdings:
    """The accounts' rows; with `since`, only those that have not ended before it."""
    account_ids = accounts["id"].tolist()
    return Holdings(*(_stored(db, table, account_ids, since) for table in HoldingTable))


def valuation_inputs(
    db: Connection, accounts: Accounts, days: Array, market: PriceCache
) -> ValuationInputs:
    """What the accounts hold on `days`, of which there is at least one."""
    since = days[0].item()
    holdings = stored_holdings(db, accounts, since)
    securities = securities_among(db, holdings.positions["security_id"])
    instrument_ids = set(securities["id"].tolist())
    period_prices = queries.PERIOD_PRICES.read(db, ids=list(instrument_ids), since=since)
    for scope in SCOPES:
        for rows in (holdings.balances, holdings.positions):
            pairs = pair_ids(rows, accounts, securities, market.pairs, scope)
            instrument_ids.update(np.unique(pairs).tolist())
    quotes = Quotes.on(days, market.closes(db, instrument_ids, since), period_prices)
    return ValuationInputs(days, accounts, holdings, securities, market.pairs, quotes)


def securities_among(db: Connection, security_ids: Array) -> Securities:
    securities = existing_securities(db, security_ids)
    for unknown in np.setdiff1d(security_ids, securities["id"]):
        raise DeskError(_("Security {id} is held but does not exist.").format(id=unknown))
    return securities


def existing_securities(db: Connection, security_ids: Array) -> Securities:
    return queries.SECURITIES.read(db, ids=np.unique(security_ids).tolist())


def trading_days(db: Connection, until: date) -> Array:
    day = candidate_day.c.day
    return read(db, select(day).where(day <= until).order_by(day))["day"].copy()


def closed_days(db: Connection, since: date) -> ClosedDays:
    return read(db, select(*closed_day.c["exchange_id", "day"]).where(closed_day.c.day >= since))


def first_holding_days(db: Connection) -> dict[int, date]:
    """The day on which each client first held a security, if it ever did."""
    position = HoldingTable.POSITIONS.schema
    first = select(func.min(position.c.first_day)).where(position.c.account_id == account.c.id)
    days = db.execute(
        select(portfolio.c.client_id, func.min(first.scalar_subquery()))
        .join_from(account, portfolio)
        .group_by(portfolio.c.client_id)
    )
    return {client_id: day for client_id, day in days if day is not None}


def first_balance_day(db: Connection, accounts: Accounts) -> date | None:
    balance = HoldingTable.BALANCES.schema
    theirs = balance.c.account_id.in_(accounts["id"].tolist())
    day: date | None = db.scalar(select(func.min(balance.c.first_day)).where(theirs))
    return day


def _stored(db: Connection, table: HoldingTable, ids: list[int], since: date | None) -> Rows[Any]:
    if since is None:
        return queries.HOLDINGS[table].read(db, ids=ids)
    parts = queries.HOLDINGS_SINCE[table]
    return joined([part.read(db, ids=ids, since=since) for part in parts])


def _splits(db: Connection, security_ids: list[int]) -> Splits:
    splits = queries.SPLITS.read(db, ids=security_ids)
    for faulty in splits[(splits["old_units"] <= 0) | (splits["new_units"] <= 0)]:
        raise DeskError(
            _("The split of security {id} on {day} has no valid ratio.").format(
                id=faulty["security_id"], day=faulty["day"]
            )
        )
    factors = splits["new_units"] / splits["old_units"]
    return rows_of(security_id=splits["security_id"], day=splits["day"], factor=factors)
