"""The value of clients and their portfolios on each trading day."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Literal, Self

import numpy as np

from gtdesk.ledger.arrays import by_id, covered_days, find, joined, rows_of
from gtdesk.ledger.book import (
    NO_SUCH_PAIR,
    PORTFOLIO_SCOPE,
    SCOPES,
    Accounts,
    Closes,
    CurrencyScope,
    Holdings,
    Owners,
    Pairs,
    Periods,
    Securities,
    Span,
)
from gtdesk.rounding import round_totals
from gtdesk.store.columns import NO_ID, Array, Rows


@dataclass(frozen=True)
class Quotes:
    """Prices and rates, one line per instrument and one column per day; NaN where none is known."""

    ids: Array
    table: Array

    @classmethod
    def on(
        cls,
        days: Array,
        closes: Mapping[int, Closes],
        period_prices: Rows[Literal["security_id", Span, "price"]],
    ) -> Self:
        """A close goes before a period's price. `NO_ID`, the lack of a conversion, is worth 1."""
        ids = np.array([NO_SUCH_PAIR, NO_ID, *sorted(closes)])
        table = np.full((len(ids), len(days)), np.nan)
        table[1] = 1.0
        period, day = covered_days(period_prices, days)
        lines = np.searchsorted(ids, period_prices["security_id"])
        table[lines[period], day] = period_prices["price"][period]
        for line, instrument_id in enumerate(sorted(closes), start=2):
            known = closes[instrument_id]
            at = find(known["day"], days)
            table[line, at >= 0] = known["close"][at[at >= 0]]
        return cls(ids, table)

    def withhold(self, days: Array, since: Mapping[int, date]) -> None:
        """Make the quotes of these instruments unknown, each from its day on."""
        for instrument_id, day in since.items():
            self.table[np.ix_(self.ids == instrument_id, days >= np.datetime64(day))] = np.nan

    def of(self, instrument_ids: Array, period: Array, day: Array) -> Array:
        """The quote for each day that a period covers, given each period's instrument."""
        starts = np.searchsorted(self.ids, instrument_ids) * self.table.shape[1]
        return np.asarray(self.table.take(starts[period] + day))


@dataclass(frozen=True)
class ValuationInputs:
    """What some clients hold on some trading days, and the quotes to value it with."""

    days: Array
    accounts: Accounts
    holdings: Holdings
    securities: Securities
    pairs: Pairs
    quotes: Quotes

    def since(self, day: date) -> Self:
        kept = self.days >= np.datetime64(day)
        quotes = Quotes(self.quotes.ids, self.quotes.table[:, kept])
        holdings = self.holdings.where(lambda rows: rows["last_day"] >= np.datetime64(day))
        return replace(self, days=self.days[kept], holdings=holdings, quotes=quotes)


def pair_ids(
    rows: Rows[Any], accounts: Accounts, securities: Securities, pairs: Pairs, scope: CurrencyScope
) -> Array:
    """The pair that converts each balance or position.

    It follows from the currencies, so that a row which lacks its pair is never valued one to one.
    """
    owners = by_id(accounts, rows["account_id"])
    is_position = "security_id" in (rows.dtype.names or ())
    priced_in = by_id(securities, rows["security_id"]) if is_position else owners
    return pairs.between(priced_in["currency"], owners[scope.currency])


def daily_totals(inputs: ValuationInputs) -> Rows[Owners]:
    """A row for each client and portfolio on each day with a balance and all prices and rates."""
    return joined([_totals(inputs, scope) for scope in SCOPES])


def _totals(inputs: ValuationInputs, scope: CurrencyScope) -> Rows[Owners]:
    accounts, days = inputs.accounts, inputs.days
    balances, deposits, positions = inputs.holdings
    _ids, first, owner_of_account = np.unique(
        accounts[scope.owner_id], return_index=True, return_inverse=True
    )
    slot_count = len(first) * len(days)

    def spread(rows: Periods) -> tuple[Array, Array, Array]:
        """For each day that a row covers: the row, the day, and the slot of its owner and day."""
        row, day = covered_days(rows, days)
        owners = owner_of_account[np.searchsorted(accounts["id"], rows["account_id"])]
        return row, day, (owners * len(days))[row] + day

    def rates(rows: Periods, row: Array, day: Array) -> Array:
        pairs = pair_ids(rows, accounts, inputs.securities, inputs.pairs, scope)
        return inputs.quotes.of(pairs, row, day)

    def summed(slots: Array, amounts: Array) -> Array:
        # A missing quote is NaN, and so is every sum that it enters.
        return round_totals(np.bincount(slots, amounts, slot_count))

    row, day, slots = spread(balances)
    has_balance = np.bincount(slots, minlength=slot_count) > 0
    rate = rates(balances, row, day)
    sums = {
        name: summed(slots, np.nan_to_num(amounts)[row] * rate)
        for name, amounts in (
            ("cash", balances["balance"]),
            ("dividends", balances["dividends"]),
            ("interest", balances["interest"]),
            ("trades", balances["trades"]),
            ("fees", -balances["fees"]),
        )
    }

    row, day, slots = spread(positions)
    rate = rates(positions, row, day)
    price = inputs.quotes.of(positions["security_id"], row, day)
    worth = (positions["units"] * positions["split_factor"])[row] * price * rate
    stake = (positions["units"] * positions["margin_average_price"])[row]
    margin = ~np.isnan(stake)
    leverage = by_id(inputs.securities, positions["security_id"])["leverage"]
    sums["securities"] = summed(slots, np.where(margin, 0.0, worth))
    sums["margin_gain"] = summed(slots[margin], worth[margin] - stake[margin] * rate[margin])
    sums["risk"] = summed(slots, worth * leverage[row])

    row, day, slots = spread(deposits)
    sums["deposits"] = summed(slots, deposits[scope.converted][row])
    sums["gain"] = round_totals(sums["cash"] + sums["securities"] - sums["deposits"])

    valued = np.flatnonzero(has_balance & ~np.isnan(sums["cash"] + sums["risk"]))
    owners = first[valued // len(days)]
    portfolio_ids = accounts["portfolio_id"][owners]
    return rows_of(
        client_id=accounts["client_id"][owners],
        portfolio_id=portfolio_ids
        if scope is PORTFOLIO_SCOPE
        else np.full_like(portfolio_ids, NO_ID),
        day=days[valued % len(days)],
        **{name: values[valued] for name, values in sums.items()},
    )
