"""The queries that run for every client, built once. Each takes `ids`, and some take `since`."""

from datetime import date
from typing import Any, Literal

from sqlalchemy import BindParameter, Date, Select, Table, bindparam, case, func, literal, select

from gtdesk.ledger import codes
from gtdesk.ledger.book import (
    AccountField,
    BalanceField,
    CloseField,
    PaymentField,
    SecurityField,
    Span,
    TradeField,
    TransferField,
)
from gtdesk.ledger.codes import HoldingTable
from gtdesk.store.columns import ArrayQuery
from gtdesk.store.schema.accounts import account, cash_account, portfolio
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.calendars import exchange
from gtdesk.store.schema.market import asset_class, period_price, price, security, split
from gtdesk.store.schema.users import client

_IDS: BindParameter[Any] = bindparam("ids", expanding=True)
_SINCE = bindparam("since", type_=Date)

# By client.
ACCOUNTS = ArrayQuery[AccountField](
    select(
        account.c.id,
        portfolio.c.client_id,
        account.c.portfolio_id,
        func.coalesce(cash_account.c.currency, "").label("currency"),
        client.c.currency.label("client_currency"),
        portfolio.c.currency.label("portfolio_currency"),
    )
    .select_from(account.join(portfolio).join(client).outerjoin(cash_account))
    .where(portfolio.c.client_id.in_(_IDS))
    .order_by(account.c.id)
)

# By account, in an order that does not depend on the database: that of a sum shows in its digits.
_booked = transaction.c
_paying = (_booked.cash_account_id.label("account_id"), *_booked["day", "type", "amount"])
_payments = select(*_paying).where(_booked.cash_account_id.in_(_IDS)).order_by(*_paying)
PAYMENTS = ArrayQuery[PaymentField](_payments)
TRANSFERS = ArrayQuery[TransferField](
    _payments.add_columns(*_booked["id", "connected_id", "cost", "pair_id", "rate"]).where(
        _booked.type.in_(codes.TRANSFERS)
    )
)
_trading = _booked["security_id", "day", "type", "units", "price"]
TRADES = ArrayQuery[TradeField](
    select(_booked.id, _booked.security_account_id.label("account_id"), *_trading)
    .add_columns(*_booked["value_per_point", "connected_id"])
    .where(_booked.security_account_id.in_(_IDS), _booked.type.in_(codes.TRADES))
    .order_by(_booked.security_account_id, *_trading)
)


def _stored(table: Table[Any], *absent: str) -> Select[*tuple[Any, ...]]:
    columns = (column for column in table.c if column.key not in ("written_at", *absent))
    return select(*columns).where(table.c.account_id.in_(_IDS))


HOLDINGS = {table: ArrayQuery[Any](_stored(table.schema)) for table in HoldingTable}
OLD_BALANCES = ArrayQuery[BalanceField](
    _stored(HoldingTable.BALANCES.schema, "finance_costs").add_columns(
        literal(0.0).label("finance_costs")
    )
)
# Two queries each, because an OR would read through the accounts' whole history.
HOLDINGS_SINCE = {
    table: [
        ArrayQuery[Any](_stored(table.schema).where(ending))
        for ending in (table.schema.c.last_day >= _SINCE, table.schema.c.last_day.is_(None))
    ]
    for table in HoldingTable
}

# By instrument.
SECURITIES = ArrayQuery[SecurityField](
    select(
        *security.c["id", "currency", "leverage", "exchange_id", "active_until"],
        func.coalesce(security.c.active_from, date.min).label("active_from"),
        asset_class.c.instrument_kind,
        exchange.c.calendar_known_until,
        case((exchange.c.without_prices, 0), else_=1).label("is_quoted"),
    )
    .select_from(security.join(asset_class).join(exchange))
    .where(security.c.id.in_(_IDS))
    .order_by(security.c.id)
)
SPLITS = ArrayQuery[Literal["security_id", "day", "old_units", "new_units"]](
    select(*split.c["security_id", "day", "old_units", "new_units"])
    .where(split.c.security_id.in_(_IDS))
    .order_by(split.c.day)
)
CLOSES = ArrayQuery[CloseField](
    select(*price.c["instrument_id", "day", "close"])
    .where(price.c.instrument_id.in_(_IDS), price.c.day >= _SINCE)
    .order_by(price.c.instrument_id, price.c.day)
)
PERIOD_PRICES = ArrayQuery[Literal["security_id", Span, "price"]](
    select(*period_price.c["security_id", "first_day", "last_day", "price"])
    .where(period_price.c.security_id.in_(_IDS), period_price.c.last_day >= _SINCE)
    .order_by(period_price.c.first_day)
)
