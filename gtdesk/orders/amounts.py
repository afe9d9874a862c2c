"""What one execution comes to, given its price and rate."""

import math
from typing import NamedTuple

from gtdesk import formats
from gtdesk.formulas import Formula
from gtdesk.i18n import _
from gtdesk.ledger.codes import TransactionType
from gtdesk.ledger.drafts import BookingRefused
from gtdesk.orders.terms import CashTerms, SecurityTerms
from gtdesk.rounding import UNIT_DECIMALS

CASH_NAMES = ("a", "r")
COST_NAMES = ("u", "q", "a")


class TradeFigures(NamedTuple):
    units: float
    cost: float | None
    tax: float | None


def cash_amount(type_: TransactionType, terms: CashTerms, rate: float) -> float:
    """Signed, in the account's currency, and not rounded yet."""
    amount = terms.amount * rate
    if terms.amount_formula:
        amount = Formula(terms.amount_formula, CASH_NAMES).value({"a": terms.amount, "r": rate})
    if type_ is TransactionType.WITHDRAWAL:
        return -abs(amount)
    return -amount if type_ is TransactionType.FEE else amount


def trade_figures(terms: SecurityTerms, fixed_cost: float | None, price: float) -> TradeFigures:
    def with_costs(units: float) -> TradeFigures:
        return TradeFigures(
            units=units,
            cost=_charge(fixed_cost, terms.cost_formula, units, price),
            tax=_charge(terms.tax, terms.tax_formula, units, price),
        )

    if terms.units is not None:
        return with_costs(terms.units)
    amount = terms.amount or 0
    if terms.amount_includes_costs:
        estimate = with_costs(amount / price)
        amount -= (estimate.cost or 0) + (estimate.tax or 0)
    units = round(amount / price, UNIT_DECIMALS)
    if not terms.fractional_units:
        units = float(math.floor(units))
    if units <= 0:
        raise BookingRefused(
            _("The amount is not enough for a unit at {price}.").format(price=formats.number(price))
        )
    return with_costs(units)


def _charge(fixed: float | None, formula: str | None, units: float, price: float) -> float | None:
    if fixed is not None or not formula:
        return fixed
    value = Formula(formula, COST_NAMES).value({"u": units, "q": price, "a": units * price})
    return round(value, UNIT_DECIMALS)
