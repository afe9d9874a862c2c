"""What each cause does to a client's total and gain, on the latest day that has prices."""

from collections import defaultdict
from datetime import date
from math import isnan
from typing import Any, Self

import numpy as np

from gtdesk.ledger.arrays import covered_days, series_keys
from gtdesk.ledger.book import CLIENT_SCOPE, Book, Holdings
from gtdesk.ledger.codes import HoldingTable
from gtdesk.ledger.expected import later_splits
from gtdesk.ledger.incidents.attribution import Explained, findings_by_series
from gtdesk.ledger.incidents.codes import GtFault
from gtdesk.ledger.incidents.model import Costs, Place, Series
from gtdesk.ledger.valuation import ValuationInputs, pair_ids
from gtdesk.store.columns import Array, Rows


class DayPrices:
    """One day's prices and rates, in the client's currency."""

    def __init__(self, inputs: ValuationInputs, index: int) -> None:
        self._inputs, self._index = inputs, index
        self.day: date = inputs.days[index].item()

    @classmethod
    def latest(cls, inputs: ValuationInputs) -> Self | None:
        """The last of the days on which all that is held has a price, if there is one."""
        is_priced = np.zeros(len(inputs.days), bool)
        is_priced[covered_days(inputs.holdings.balances, inputs.days)[1]] = True
        for rows in (inputs.holdings.balances, inputs.holdings.positions):
            row, day = covered_days(rows, inputs.days)
            is_priced[day[np.isnan(np.multiply(*_quotes(inputs, rows, row, day)))]] = False
        priced = np.flatnonzero(is_priced)
        return cls(inputs, int(priced[-1])) if len(priced) else None

    def worth(self, holdings: Holdings) -> dict[Series, float]:
        """Each series' part of the total or, for deposits, of what was paid in."""
        worth: defaultdict[Series, float] = defaultdict(float)
        day = np.datetime64(self.day)
        current = holdings.where(
            lambda rows: (rows["first_day"] <= day) & (day <= rows["last_day"])
        )
        for table, rows in current.by_table().items():
            values = self._values(table, rows).tolist()
            for key, value in zip(series_keys(rows).tolist(), values, strict=True):
                ids = divmod(key, 1 << 32) if table is HoldingTable.POSITIONS else (key,)
                worth[Series(table, *ids)] += value
        return worth

    def of_step(self, book: Book, place: Place, step: float) -> float:
        """What a step is worth on this day."""
        table, account_id, security_id = place.series
        if place.day > self.day or not step:
            return 0.0
        if table is HoldingTable.DEPOSITS:
            return step if place.column == CLIENT_SCOPE.converted else 0.0
        rows = np.zeros(1, self._inputs.holdings.by_table()[table].dtype)
        rows["account_id"] = account_id
        if table is HoldingTable.BALANCES:
            rows["balance"] = step
        else:
            rows["security_id"], rows["first_day"], rows["units"] = security_id, place.day, step
            rows["split_factor"] = later_splits(book.splits, rows["security_id"], rows["first_day"])
            rows["margin_average_price"] = np.nan
        return float(self._values(table, rows)[0])

    def _values(self, table: HoldingTable, rows: Rows[Any]) -> Array:
        if table is HoldingTable.DEPOSITS:
            return rows[CLIENT_SCOPE.converted]
        row = np.arange(len(rows))
        price, rate = _quotes(self._inputs, rows, row, np.full_like(row, self._index))
        if table is HoldingTable.BALANCES:
            return np.asarray(rows["balance"] * rate)
        each = rows["split_factor"] * price - np.nan_to_num(rows["margin_average_price"])
        return np.asarray(rows["units"] * each * rate)


def costs_of(
    explained: Explained,
    book: Book,
    expected: Holdings,
    stored: Holdings,
    prices: DayPrices,
    on_margin: set[int],
) -> dict[str, Costs]:
    """By key. A cause costs what its steps are worth.

    What is then left of a series' difference goes to the cause of its latest wrong row. That is
    all of it for a margin position, whose worth is not the sum of its trades'.
    """
    true, held = prices.worth(expected), prices.worth(stored)
    shares: defaultdict[Series, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    latest: dict[Series, tuple[date, bool, str]] = {}
    for explanation, findings in explained:
        for place, step in explanation.steps.items():
            if place.series.security_id not in on_margin:
                shares[place.series][explanation.key] += prices.of_step(book, place, step)
        is_average = explanation.diagnosis.rule is GtFault.MARGIN_AVERAGE
        for series, own in findings_by_series(findings).items():
            # In deposits, what is left may be a fair rule of GT's.
            if series.table is not HoldingTable.DEPOSITS or not explanation.steps:
                day = max((each.day for each in own if each.day <= prices.day), default=date.min)
                claim = day, is_average, explanation.key
                latest[series] = max(latest.get(series, claim), claim)
    for series, (_day, _is_average, key) in latest.items():
        difference = held.get(series, 0.0) - true.get(series, 0.0)
        shares[series][key] += difference - sum(shares[series].values())

    totals: defaultdict[str, float] = defaultdict(float)
    gains: defaultdict[str, float] = defaultdict(float)
    for series, by_key in shares.items():
        for key, share in by_key.items():
            if series.table is HoldingTable.DEPOSITS:
                gains[key] -= share
                continue
            totals[key] += share
            gains[key] += 0.0 if series.security_id in on_margin else share
    total = sum(value for series, value in true.items() if series.table != HoldingTable.DEPOSITS)
    return {
        key: Costs(prices.day, round(total, 2), _money(totals[key]), _money(gains[key]))
        for key in (explanation.key for explanation, _findings in explained)
    }


def _quotes(
    inputs: ValuationInputs, rows: Rows[Any], row: Array, day: Array
) -> tuple[Array, Array]:
    """The price and the rate for each of these rows and days."""
    pairs = pair_ids(rows, inputs.accounts, inputs.securities, inputs.pairs, CLIENT_SCOPE)
    rates = inputs.quotes.of(pairs, row, day)
    if "security_id" not in (rows.dtype.names or ()):
        return np.ones(len(row)), rates
    return inputs.quotes.of(rows["security_id"], row, day), rates


def _money(amount: float) -> float | None:
    return None if isnan(amount) else round(amount, 2) + 0.0
