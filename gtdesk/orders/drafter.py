"""Turns an order and a date into something to book."""

from datetime import date
from functools import cache, partial
from typing import Any

from sqlalchemy import Connection, select

from gtdesk.calendars.days import is_trading_day
from gtdesk.i18n import _
from gtdesk.ledger.codes import TRANSFERS
from gtdesk.ledger.drafts import BookingRefused, CashBooking, Draft, Trade
from gtdesk.ledger.facts import Facts
from gtdesk.market.pairs import find_pair
from gtdesk.orders import amounts, dates
from gtdesk.orders.quotes import close_for
from gtdesk.orders.terms import CashTerms, Order
from gtdesk.store.schema.market import security

NEW_YEAR = (1, 1)  # the one holiday that moves a cash order


class Drafter:
    """Makes the drafts of standing orders. It caches, so use one per write transaction."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self.facts = Facts(db)
        self._is_trading_day = cache(partial(is_trading_day, db))

    def open_days(self, order: Order) -> dates.IsOpen:
        if isinstance(order.terms, CashTerms):
            return lambda day: (day.month, day.day) != NEW_YEAR
        exchange = select(security.c.exchange_id).filter_by(id=order.terms.security_id)
        return partial(self._is_trading_day, self._db.scalars(exchange).one())

    def day_of(self, order: Order, scheduled: date) -> date:
        """The day on which a scheduled date is executed. If there is none, `draft` refuses this."""
        moved = dates.effective_day(scheduled, order.weekend_move, self.open_days(order))
        return moved or scheduled

    def foreign_pair(self, order: Order) -> tuple[str, str] | None:
        """The conversion that the order needs."""
        terms, target = order.terms, self.facts.account(order.cash_account_id).currency
        if isinstance(terms, CashTerms):
            source = terms.currency or target
        else:
            source = self.facts.security(terms.security_id).currency
        return None if source == target else (source, target)

    def draft(self, order: Order, day: date) -> Draft:
        """Raises `StaysDue`, or another `DeskError` if the date cannot be executed."""
        terms, type_ = order.terms, order.transaction_type
        common: dict[str, Any] = {"type": type_, "day": day, "note": order.note}
        common |= {"cash_account_id": order.cash_account_id, "standing_order_id": order.id}
        if isinstance(terms, CashTerms):
            amount = amounts.cash_amount(type_, terms, self._rate(order, day) or 1)
            currency = self.facts.account(order.cash_account_id).currency
            return CashBooking(
                **common,
                amount=self.facts.precision.rounded(amount, currency),
                cost=order.cost if type_ in TRANSFERS else None,
            )

        traded = self.facts.security(terms.security_id)
        if traded.is_margin:
            raise BookingRefused(_("A standing order cannot trade a margin instrument."))
        if not self.open_days(order)(day):
            raise BookingRefused(
                _("{security} has no trading day near {day}.").format(security=traded.name, day=day)
            )
        close = close_for(self._db, traded.id, traded.name, day, order.quote_tolerance_days)
        price = close * traded.factor_since(day)  # closes are adjusted for all splits since
        return Trade(
            **common,
            security_account_id=terms.security_account_id,
            security_id=traded.id,
            price=price,
            rate=self._rate(order, day),
            **amounts.trade_figures(terms, order.cost, price)._asdict(),
        )

    def _rate(self, order: Order, day: date) -> float | None:
        if (currencies := self.foreign_pair(order)) is None:
            return None
        name = "/".join(currencies)
        if (pair_id := find_pair(self._db, *currencies)) is None:
            raise BookingRefused(_("The currency pair {pair} does not exist.").format(pair=name))
        return close_for(self._db, pair_id, name, day, order.quote_tolerance_days)
