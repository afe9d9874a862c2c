"""Saves standing orders for a `Builder`'s portfolios."""

from dataclasses import fields
from datetime import date

from gtdesk.desk import orders
from gtdesk.ledger.codes import TransactionType
from gtdesk.orders.terms import CashTerms, Order, Recurrence, RepeatUnit, SecurityTerms
from tests.support.ledger import day


def daily(first, every=1):
    return Recurrence(valid_from=day(first), repeat_unit=RepeatUnit.DAYS, repeat_interval=every)


def order_of(build, owner, type_, terms, recurrence, **values):
    values = {"valid_until": date(2099, 12, 31), "cash_account_id": owner.cash} | values
    return orders.save(
        build.desk, Order(transaction_type=type_, terms=terms, recurrence=recurrence, **values)
    )


def cash_order(build, owner, amount, recurrence, type_=TransactionType.DEPOSIT, **values):
    return order_of(build, owner, type_, CashTerms(amount=amount), recurrence, **values)


def trade_order(build, owner, security_id, recurrence, type_=TransactionType.BUY, **values):
    """`values` are of the order or of its terms."""
    terms = {"security_id": security_id, "security_account_id": owner.securities}
    terms |= {
        each.name: values.pop(each.name) for each in fields(SecurityTerms) if each.name in values
    }
    return order_of(build, owner, type_, SecurityTerms(**terms), recurrence, **values)
