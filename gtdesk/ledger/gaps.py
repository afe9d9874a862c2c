"""Which prices and rates are absent on which days, and from when totals are out of date."""

from datetime import date
from typing import Literal

import numpy as np

from gtdesk.ledger.arrays import ONE_DAY, by_id, covered_days, day_keys, joined, rows_of
from gtdesk.ledger.book import ClosedDays, CurrencyScope, Periods
from gtdesk.ledger.codes import Absence
from gtdesk.ledger.valuation import ValuationInputs, pair_ids
from gtdesk.store.columns import NO_ID, OPEN, Array, Rows

# A gap may still be filled, so its day is tried again. The other absences are as they should be.
GAPS = (Absence.NO_PRICE, Absence.NO_RATE)

Absences = Rows[Literal["client_id", "day", "reason", "security_id", "currency"]]


def absences(
    inputs: ValuationInputs, closed_days: ClosedDays, scope: CurrencyScope, today: date
) -> Absences:
    """A row for each holding and day that lacks a quote.

    It names a `security_id` or, for a rate, the `currency` that cannot be converted.
    """
    balances, _deposits, positions = inputs.holdings
    held = by_id(inputs.securities, positions["security_id"])
    cash_currencies = by_id(inputs.accounts, balances["account_id"])["currency"]
    return joined(
        [
            _absent_prices(inputs, closed_days, np.datetime64(today)),
            _absent_rates(inputs, balances, cash_currencies, scope, np.datetime64(today)),
            _absent_rates(inputs, positions, held["currency"], scope, np.datetime64(today)),
        ]
    )


def first_changes(
    periods: Periods, instrument_ids: Array, changes: Rows[Literal["instrument_id", "day"]]
) -> Array:
    """For each period, the first day within it on which its instrument's close has changed."""
    changed = np.sort(day_keys(changes["instrument_id"], changes["day"]))
    starts = day_keys(instrument_ids, periods["first_day"])
    following = np.append(changed, np.iinfo(np.int64).max)[np.searchsorted(changed, starts)]
    within = following <= day_keys(instrument_ids, periods["last_day"])
    days = np.full(len(periods), OPEN)
    days[within] = periods["first_day"][within] + (following[within] - starts[within]) * ONE_DAY
    return days


def _absent_prices(
    inputs: ValuationInputs, closed_days: ClosedDays, today: np.datetime64
) -> Absences:
    positions = inputs.holdings.positions
    row, days = _unquoted(inputs, positions, positions["security_id"])
    securities = by_id(inputs.securities, positions["security_id"][row])
    known_until = securities["calendar_known_until"]
    closed = day_keys(closed_days["exchange_id"], closed_days["day"])
    reasons = np.select(
        [
            (days < securities["active_from"]) | (days > securities["active_until"]),
            np.isin(day_keys(securities["exchange_id"], days), closed),
            securities["is_quoted"] == 0,
            np.where(known_until == OPEN, days >= today, days > known_until),
        ],
        [Absence.NOT_TRADED, Absence.HOLIDAY, Absence.NOT_TRADED, Absence.NOT_YET],
        Absence.NO_PRICE,
    )
    account_ids = positions["account_id"][row]
    return _rows(inputs, account_ids, days, reasons, securities["id"], securities["currency"])


def _absent_rates(
    inputs: ValuationInputs,
    periods: Periods,
    currencies: Array,
    scope: CurrencyScope,
    today: np.datetime64,
) -> Absences:
    pairs = pair_ids(periods, inputs.accounts, inputs.securities, inputs.pairs, scope)
    row, days = _unquoted(inputs, periods, pairs)
    reasons = np.where(days < today, Absence.NO_RATE, Absence.NOT_YET)
    no_security = np.full(len(row), NO_ID)
    return _rows(inputs, periods["account_id"][row], days, reasons, no_security, currencies[row])


def _unquoted(
    inputs: ValuationInputs, periods: Periods, instrument_ids: Array
) -> tuple[Array, Array]:
    row, day = covered_days(periods, inputs.days)
    absent = np.isnan(inputs.quotes.of(instrument_ids, row, day))
    return row[absent], inputs.days[day[absent]]


def _rows(
    inputs: ValuationInputs,
    account_ids: Array,
    days: Array,
    reasons: Array,
    security_ids: Array,
    currencies: Array,
) -> Absences:
    return rows_of(
        client_id=by_id(inputs.accounts, account_ids)["client_id"],
        day=days,
        reason=reasons,
        security_id=security_ids,
        currency=currencies,
    )
