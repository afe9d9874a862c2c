"""Derives what the holding tables must contain. Rebuilds write it and checks compare with it."""

from typing import Any, Literal

import numpy as np

from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.ledger import conversion
from gtdesk.ledger.arrays import (
    ONE_DAY,
    by_id,
    ends_run,
    find,
    joined,
    rows_of,
    running_sums,
    series_keys,
)
from gtdesk.ledger.book import (
    NO_SUCH_PAIR,
    SCOPES,
    BalanceField,
    Book,
    Deposits,
    Holdings,
    Positions,
    Securities,
    Splits,
    Trades,
)
from gtdesk.ledger.codes import TRADES, TRANSFERS, TransactionType
from gtdesk.market.codes import MARGIN_KINDS
from gtdesk.rounding import round_held_units
from gtdesk.store.columns import NO_ID, OPEN, Array, Rows

BALANCE_CATEGORIES = {
    "transfers": TRANSFERS,
    "interest": (TransactionType.INTEREST,),
    "fees": (TransactionType.FEE,),
    "trades": TRADES,
    "dividends": (TransactionType.DIVIDEND,),
    "finance_costs": (TransactionType.FINANCE_COST,),
}

Events = Rows[Literal["account_id", "security_id", "day", "units", "stake"]]


def expected_holdings(book: Book) -> Holdings:
    """Each table's rows, ordered by account, security and day."""
    return Holdings(_balances(book), _deposits(book), _positions(book))


def missing_pairs(book: Book) -> set[tuple[str, str]]:
    """The conversions that the client needs and for which no currency pair exists."""
    payers = by_id(book.accounts, np.unique(book.payments["account_id"]))
    trades = book.trades[np.unique(series_keys(book.trades), return_index=True)[1]]
    holders = by_id(book.accounts, trades["account_id"])
    traded_in = by_id(book.securities, trades["security_id"])["currency"]
    missing: set[tuple[str, str]] = set()
    for scope in SCOPES:
        legs = conversion.deciding_legs(book.transfers, book.accounts, scope)
        for sources, targets in (
            (payers["currency"], payers[scope.currency]),
            (traded_in, holders[scope.currency]),
            (legs.currencies, legs.targets),
        ):
            absent = book.pairs.between(sources, targets) == NO_SUCH_PAIR
            missing.update(zip(sources[absent].tolist(), targets[absent].tolist(), strict=True))
    return missing


def position_events(book: Book) -> Events:
    """The trades and the splits that concern them, ordered by account, security and day.

    `units` are in today's units, so that a split is no more than a day on which a row starts.
    `stake` is what a trade adds to the opening value of a margin position.
    """
    trades = book.trades
    is_margin = _is_margin(book, trades["security_id"])
    factors = later_splits(book.splits, trades["security_id"], trades["day"])
    units = trade_sizes(book, trades) * factors
    opening_prices = (np.nan_to_num(trades["price"]) / factors)[_openings(trades, is_margin)]
    events = rows_of(
        account_id=trades["account_id"],
        security_id=trades["security_id"],
        day=trades["day"],
        units=units,
        stake=units * opening_prices,
    )

    positions = events[np.unique(series_keys(events), return_index=True)[1]]
    position, split = np.nonzero(positions["security_id"][:, None] == book.splits["security_id"])
    split_events = positions[position]
    split_events["day"] = book.splits["day"][split]
    split_events["units"] = split_events["stake"] = 0.0

    events = joined([events, split_events])
    return events.take(np.lexsort((events["day"], series_keys(events))))


def trade_sizes(book: Book, trades: Trades) -> Array:
    """What each trade adds to its position, in the units of its day."""
    is_margin = _is_margin(book, trades["security_id"])
    per_point = np.where(is_margin, np.nan_to_num(trades["value_per_point"], nan=1.0), 1.0)
    direction = np.where(trades["type"] == TransactionType.BUY, 1.0, -1.0)
    return np.asarray(direction * np.nan_to_num(trades["units"]) * per_point)


def margin_ids(securities: Securities) -> Array:
    return securities["id"][np.isin(securities["instrument_kind"], MARGIN_KINDS)]


def _balances(book: Book) -> Rows[BalanceField]:
    types, amounts = book.payments["type"], book.payments["amount"]
    by_category = {
        name: np.where(np.isin(types, members), amounts, 0.0)
        for name, members in BALANCE_CATEGORIES.items()
    }
    fields = _periods(book, book.payments, balance=amounts, **by_category)
    currencies = by_id(book.accounts, fields["account_id"])["currency"]
    return rows_of(**fields, **_pair_ids(book, fields["account_id"], currencies))


def _deposits(book: Book) -> Deposits:
    amounts = {scope.converted: conversion.converted(book, scope) for scope in SCOPES}
    return rows_of(**_periods(book, book.transfers, deposit=book.transfers["amount"], **amounts))


def _positions(book: Book) -> Positions:
    events = position_events(book)
    fields = _periods(book, events, units=events["units"], stake=events["stake"])
    factors = later_splits(book.splits, fields["security_id"], fields["first_day"])
    fields["units"] = round_held_units(fields["units"] / factors)
    fields["split_factor"] = factors

    held = fields["units"] != 0
    fields = {name: values[held] for name, values in fields.items()}
    average_prices = fields.pop("stake") / fields["units"]
    securities = fields["security_id"]
    return rows_of(
        **fields,
        margin_average_price=np.where(_is_margin(book, securities), average_prices, np.nan),
        **_pair_ids(book, fields["account_id"], by_id(book.securities, securities)["currency"]),
    )


def _periods(book: Book, events: Rows[Any], **amounts: Array) -> dict[str, Array]:
    """One period for each series and day with events, with the running sums at that day's end."""
    series = series_keys(events)
    sums = running_sums(series, np.column_stack(list(amounts.values())))
    ends_day = ends_run(series) | ends_run(events["day"])
    days = events["day"][ends_day]
    owners = by_id(book.accounts, events["account_id"][ends_day])
    fields = {
        "account_id": owners["id"],
        "client_id": owners["client_id"],
        "portfolio_id": owners["portfolio_id"],
        "first_day": days,
        "last_day": np.where(ends_run(series[ends_day]), OPEN, np.roll(days, -1) - ONE_DAY),
    }
    if "security_id" in (events.dtype.names or ()):
        fields["security_id"] = events["security_id"][ends_day]
    return fields | dict(zip(amounts, sums[ends_day].T, strict=True))


def _pair_ids(book: Book, account_ids: Array, currencies: Array) -> dict[str, Array]:
    owners = by_id(book.accounts, account_ids)
    return {
        scope.pair_id: np.maximum(book.pairs.between(currencies, owners[scope.currency]), NO_ID)
        for scope in SCOPES
    }


def _is_margin(book: Book, security_ids: Array) -> Array:
    return np.isin(security_ids, margin_ids(book.securities))


def later_splits(splits: Splits, security_ids: Array, days: Array) -> Array:
    """How many of today's units one unit of each day has become."""
    factors = np.ones(len(days))
    for split in splits:
        factors[(security_ids == split["security_id"]) & (days < split["day"])] *= split["factor"]
    return factors


def _openings(trades: Trades, is_margin: Array) -> Array:
    """The index of the opening that a margin trade closes; for any other trade, its own."""
    closes = is_margin & (trades["connected_id"] != NO_ID)
    openings = np.arange(len(trades))
    openings[closes] = find(trades["id"], trades["connected_id"][closes])
    if (openings < 0).any():
        raise DeskError(
            _("Transaction {id} closes a margin position whose opening does not exist.").format(
                id=trades["id"][openings < 0][0]
            )
        )
    return openings
