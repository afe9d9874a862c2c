"""Estimates for the days whose stored value is absent or out of date. They are never stored."""

from collections.abc import Mapping
from dataclasses import fields, replace
from datetime import date
from math import isnan

import numpy as np
from sqlalchemy import Connection

from gtdesk.ledger import reading, valuation
from gtdesk.ledger.history import Amounts, DailyValue, DailyValues
from gtdesk.ledger.last_quotes import last_quotes
from gtdesk.store.columns import NO_ID, Array

_NAMES = [field.name for field in fields(Amounts)]


def with_estimates(
    db: Connection,
    values: DailyValues,
    client_id: int,
    portfolio_id: int | None,
    in_doubt: Mapping[int, date],
) -> DailyValues:
    """Value those days by today's holding tables and the last known quotes."""
    outdated_from = values.outdated_from or date.max
    days = [each.day for each in values.days if not each.amounts or each.day >= outdated_from]
    if not days:
        return values
    estimates = _valued(db, np.array(days, "datetime64[D]"), client_id, portfolio_id, in_doubt)

    def completed(value: DailyValue) -> DailyValue:
        estimate = estimates.get(value.day)
        if value.day >= outdated_from and value.amounts not in (None, estimate):
            return replace(value, amounts=None, estimate=estimate, is_outdated=True)
        return value if value.amounts else replace(value, estimate=estimate)

    return replace(values, days=tuple(map(completed, values.days)))


def _valued(
    db: Connection,
    days: Array,
    client_id: int,
    portfolio_id: int | None,
    in_doubt: Mapping[int, date],
) -> dict[date, Amounts]:
    accounts = reading.accounts_of(db, [client_id])
    inputs = reading.valuation_inputs(db, accounts, days, reading.PriceCache(db))
    ids, table = inputs.quotes.ids, inputs.quotes.table
    incomplete = ids[(ids > NO_ID) & (np.isnan(table).any(axis=1) | np.isin(ids, list(in_doubt)))]
    for id_, known in last_quotes(db, incomplete.tolist(), days, in_doubt).items():
        table[ids == id_] = known["quote"]
    totals = valuation.daily_totals(inputs)
    theirs = totals[totals["portfolio_id"] == (NO_ID if portfolio_id is None else portfolio_id)]
    return {
        day: Amounts(*(None if isnan(each) else each for each in amounts))  # type: ignore[arg-type]
        for day, *amounts in np.asarray(theirs)[["day", *_NAMES]].tolist()
    }
