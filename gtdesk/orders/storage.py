"""Reads, checks and writes standing orders."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, fields
from datetime import date
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from gtdesk.errors import DeskError
from gtdesk.formulas import Formula
from gtdesk.i18n import _
from gtdesk.ledger.codes import TRADES, TransactionType
from gtdesk.ledger.drafting import FIRST_DAY, LARGEST_NUMBER, LAST_DAY
from gtdesk.ledger.facts import Facts
from gtdesk.market.currencies import known_currency
from gtdesk.market.pairs import ensure_pair
from gtdesk.orders import amounts, dates
from gtdesk.orders.drafter import Drafter
from gtdesk.orders.settings import QUOTE_TOLERANCE, tolerances
from gtdesk.orders.terms import (
    CashTerms,
    DayPosition,
    Order,
    Recurrence,
    RepeatUnit,
    SecurityTerms,
    WeekendAdjust,
)
from gtdesk.store.records import records
from gtdesk.store.schema.bookings import cash_order, security_order, standing_order

LONGEST_INTERVAL = 999
LAST_DAY_OF_MONTH = 28  # that every month has

_PARTS = {CashTerms: ("C", cash_order), SecurityTerms: ("S", security_order)}
_CODES = {
    "transaction_type": TransactionType,
    "repeat_unit": RepeatUnit,
    "day_position": DayPosition,
    "weekend_move": WeekendAdjust,
}
_RECURRENCE_KEYS = tuple(field.name for field in fields(Recurrence))
_OWN_KEYS = tuple(
    field.name for field in fields(Order) if field.name not in ("terms", "recurrence")
)


def orders_where(db: Connection, *conditions: ColumnElement[bool]) -> list[Order]:
    found = []
    for kind, (_letter, part) in _PARTS.items():
        term_keys = tuple(field.name for field in fields(kind))
        query = select(*standing_order.c[_OWN_KEYS + _RECURRENCE_KEYS], *part.c[term_keys])
        for values in records(db, query.join_from(standing_order, part).where(*conditions)):
            values |= {key: code(values[key]) for key, code in _CODES.items()}
            terms, recurrence = (
                kind(**_only(values, term_keys)),
                Recurrence(**_only(values, _RECURRENCE_KEYS)),
            )
            found.append(Order(**_only(values, _OWN_KEYS), terms=terms, recurrence=recurrence))
    return sorted(found, key=lambda order: order.id or 0)


def find(db: Connection, order_id: int) -> Order | None:
    return next(iter(orders_where(db, standing_order.c.id == order_id)), None)


def stored_order(db: Connection, order_id: int) -> Order:
    if order := find(db, order_id):
        return order
    raise DeskError(_("This standing order no longer exists."))


def next_day_if_saved(db: Connection, order: Order) -> date | None:
    """Raises `DeskError` for an order that cannot be saved."""
    drafter = Drafter(db)
    stored = None if order.id is None else stored_order(db, order.id)
    _check_dates(order)
    _check_terms(order, drafter.facts)
    allowed = [*tolerances(QUOTE_TOLERANCE.read(db)), stored.quote_tolerance_days if stored else 0]
    if order.quote_tolerance_days not in allowed:
        raise DeskError(_("The settings do not allow this tolerance."))
    return dates.next_day_of(order, stored, drafter.open_days(order))


def save(db: Connection, order: Order) -> int:
    """Add the order, or replace the one with its id. `last_day` and `next_day` are ignored."""
    next_day, drafter = next_day_if_saved(db, order), Drafter(db)
    if isinstance(order.terms, CashTerms) and order.terms.currency:
        before = db.scalar(select(cash_order.c.currency).filter_by(id=order.id))
        known_currency(order.terms.currency, before)
    letter, part = _PARTS[type(order.terms)]
    values = _only(vars(order), set(_OWN_KEYS) - {"id", "last_day"}) | asdict(order.recurrence)
    values |= {key: int(values[key]) for key in _CODES}
    owner = drafter.facts.account(order.cash_account_id).client_id
    values |= {"kind": letter, "client_id": owner, "next_day": next_day}
    if (order_id := order.id) is None:
        order_id = db.scalars(insert(standing_order).returning(standing_order.c.id), values).one()
    else:
        db.execute(update(standing_order).filter_by(id=order_id), values)
        for _letter, former in _PARTS.values():
            db.execute(delete(former).filter_by(id=order_id))
    currencies = drafter.foreign_pair(order)
    pair_id = ensure_pair(db, *currencies) if currencies else None
    db.execute(insert(part), asdict(order.terms) | {"id": order_id, "pair_id": pair_id})
    return order_id


def save_progress(db: Connection, order: Order) -> None:
    days = {"last_day": order.last_day, "next_day": order.next_day}
    db.execute(update(standing_order).filter_by(id=order.id), days)


def remove(db: Connection, order_ids: Collection[int]) -> None:
    db.execute(delete(standing_order).where(standing_order.c.id.in_(order_ids)))


def _only(values: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {key: values[key] for key in keys}


def _check_dates(order: Order) -> None:
    recurrence = order.recurrence
    if order.valid_until < recurrence.valid_from:
        raise DeskError(_("The order ends before it starts."))
    if not FIRST_DAY <= recurrence.valid_from <= LAST_DAY:
        raise DeskError(_("The date must lie in the years 1900 to 2199."))
    if not 1 <= recurrence.repeat_interval <= LONGEST_INTERVAL:
        raise DeskError(_("The interval is a number from 1 to 999."))
    needs_day = (
        recurrence.repeat_unit != RepeatUnit.DAYS and recurrence.day_position == DayPosition.GIVEN
    )
    if needs_day and not 1 <= (recurrence.day_of_month or 0) <= LAST_DAY_OF_MONTH:
        raise DeskError(_("Enter a day of the month from 1 to 28, or choose the last day."))
    if recurrence.month is not None and not 1 <= recurrence.month <= 12:
        raise DeskError(_("The month is a number from 1 to 12."))


def _check_terms(order: Order, facts: Facts) -> None:
    terms, paying = order.terms, facts.account(order.cash_account_id)
    if not paying.currency:
        raise DeskError(_("{account} is not a cash account.").format(account=paying.name))
    if isinstance(terms, CashTerms):
        if order.transaction_type > TransactionType.FEE:
            raise DeskError(_("This type of transaction needs a security."))
        _check_figures(terms.amount, order.cost)
        _check_formulas(amounts.CASH_NAMES, terms.amount_formula)
        return
    custody = facts.account(terms.security_account_id)
    if order.transaction_type not in TRADES:
        raise DeskError(_("A trade is a purchase or a sale."))
    if custody.currency or custody.client_id != paying.client_id:
        raise DeskError(_("Choose a security account of the same client."))
    if facts.security(terms.security_id).is_margin:
        raise DeskError(_("A standing order cannot trade a margin instrument."))
    if (terms.units is None) == (terms.amount is None):
        raise DeskError(_("Enter either a quantity or an amount."))
    _check_figures(terms.units or terms.amount or 0, order.cost, terms.tax)
    _check_formulas(amounts.COST_NAMES, terms.cost_formula, terms.tax_formula)


def _check_figures(size: float, *charges: float | None) -> None:
    if not 0 < size < LARGEST_NUMBER:
        raise DeskError(_("The amount or quantity must be greater than zero, with no sign."))
    if any(charge is not None and charge < 0 for charge in charges):
        raise DeskError(_("Costs and taxes must not be negative."))


def _check_formulas(names: Collection[str], *formulas: str | None) -> None:
    for text in filter(None, formulas):
        Formula(text, names)
