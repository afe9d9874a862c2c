"""The average opening prices that GT V0.36.5 stores for margin positions. It has two bugs.

- A closing on the day of a split takes its opening's price as it was before that split.
- A closing leaves the opening value as it is, and the average empty, if the position before it is
  the exact opposite of its opening. That needs long and short lots together.

Either error stays in all later averages, even after the position has been closed.
"""

from collections.abc import Iterator
from datetime import date
from math import nan, prod
from typing import NamedTuple

import numpy as np

from gtdesk.ledger.book import Book, Positions, Splits
from gtdesk.ledger.codes import TransactionType
from gtdesk.store.columns import NO_ID, Array

Factors = dict[date, float]


class MarginTrade(NamedTuple):
    day: date
    id: int  # orders a day's trades, whose times are not read
    opening_id: int
    size: float  # units times value per point, negative for a sale
    price: float


def average_prices(book: Book, positions: Positions, counted_splits: Splits) -> Array:
    """The average opening price that GT stores for each of `positions`.

    Quantities follow the factors of `counted_splits`, which GT may have cut to four decimals.
    Prices always follow the exact factors.
    """
    prices: Array = positions["margin_average_price"].copy()
    on_margin = ~np.isnan(prices)
    places = positions[on_margin][["account_id", "security_id", "first_day"]].tolist()
    averages = {}
    for account_id, security_id in {place[:2] for place in places}:
        trades = _trades(book, account_id, security_id)
        exact, counted = (_factors(each, security_id) for each in (book.splits, counted_splits))
        for day, average in _averages(trades, exact, counted):
            averages[account_id, security_id, day] = average
    prices[on_margin] = [averages[place] for place in places]
    return prices


def _averages(
    trades: dict[int, MarginTrade], exact: Factors, counted: Factors
) -> Iterator[tuple[date, float]]:
    """GT's average price at the end of each day on which the position has a trade or a split."""
    by_day: dict[date, list[MarginTrade]] = {day: [] for day in counted}
    for trade in sorted(trades.values()):
        by_day.setdefault(trade.day, []).append(trade)
    held, value, is_empty = 0.0, 0.0, False
    for day in sorted(by_day):
        held *= counted.get(day, 1.0)
        for trade in by_day[day]:
            opening = trades.get(trade.opening_id, trade)
            is_empty = trade.opening_id != NO_ID and held == -opening.size
            if not is_empty:
                between = prod(factor for on, factor in exact.items() if opening.day < on < day)
                value += trade.size * opening.price / between
            held += trade.size
        yield day, nan if is_empty or not held else value / held


def _trades(book: Book, account_id: int, security_id: int) -> dict[int, MarginTrade]:
    rows = book.trades
    rows = rows[(rows["account_id"] == account_id) & (rows["security_id"] == security_id)]
    signs = np.where(rows["type"] == TransactionType.BUY, 1.0, -1.0)
    sizes = signs * rows["units"] * np.nan_to_num(rows["value_per_point"], nan=1.0)
    fields = (rows["day"], rows["id"], rows["connected_id"], sizes, rows["price"])
    return {trade.id: trade for trade in map(MarginTrade, *(field.tolist() for field in fields))}


def _factors(splits: Splits, security_id: int) -> Factors:
    return dict(splits[splits["security_id"] == security_id][["day", "factor"]].tolist())
