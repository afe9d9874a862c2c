"""GT's rule for dividends: their quantity must have been held at some time up to the payment.

The ex-date plays no part in it, so a dividend may arrive after the position has been sold.
"""

from collections.abc import Sequence
from datetime import date, timedelta

from gtdesk import formats
from gtdesk.i18n import _
from gtdesk.ledger.codes import TransactionType
from gtdesk.ledger.drafts import BookingRefused
from gtdesk.ledger.entries import Entry
from gtdesk.ledger.facts import TradedSecurity
from gtdesk.ledger.running_total import Movement, RunningTotal
from gtdesk.ledger.tolerances import DIVIDEND_UNITS


class Entitlement:
    """The trades and dividends of one security in one account, in today's units. Immutable."""

    def __init__(
        self, security: TradedSecurity, held: RunningTotal, dividends: list[Movement]
    ) -> None:
        self._security = security
        self._held = held
        self._dividends = dividends

    @classmethod
    def of(cls, security: TradedSecurity, entries: Sequence[Entry]) -> "Entitlement":
        held = RunningTotal(_trades(security, entries))
        return cls(security, held, _dividends(security, entries))

    def changed(self, old: Sequence[Entry], new: Sequence[Entry]) -> "Entitlement":
        """The state after `new` replaces `old`. Raises `BookingRefused` if that breaks the rule.

        A stored dividend that breaks it already stops no change that does not make it worse.
        """
        security, held, dividends = self._security, self._held.copy(), self._dividends.copy()
        held.apply([*_trades(security, old, sign=-1), *_trades(security, new)])
        removed, added = _dividends(security, old), _dividends(security, new)
        for each in removed:
            dividends.remove(each)
        trade_days = (each.day for each in (*old, *new) if each.is_trade)
        since = min(trade_days, default=date.max)
        weakened = [
            (day, units)
            for day, units in dividends
            if day >= since and held.peak(day) < self._held.peak(day) * (1 - DIVIDEND_UNITS)
        ]
        for day, units in (*weakened, *(each for each in added if each not in removed)):
            if units > held.peak(day) * (1 + DIVIDEND_UNITS):
                raise self._refusal(day, units, held.peak(day))
        return Entitlement(security, held, dividends + added)

    def _refusal(self, day: date, units: float, held: float) -> BookingRefused:
        factor = self._security.factor_since(day)
        return BookingRefused(
            _(
                "The dividend of {day} is for {units} units of {security}, but the account would"
                " have held at most {held} by then."
            ).format(
                day=day,
                units=formats.number(units / factor),
                security=self._security.name,
                held=formats.number(held / factor),
            )
        )


def _trades(security: TradedSecurity, entries: Sequence[Entry], sign: int = 1) -> list[Movement]:
    """Units count as held on the day of their sale too, so a sale takes effect a day later."""
    return [
        (
            each.day + timedelta(days=each.type == TransactionType.SELL),
            sign * each.direction * security.units_today(each.units, each.day),
        )
        for each in entries
        if each.is_trade
    ]


def _dividends(security: TradedSecurity, entries: Sequence[Entry]) -> list[Movement]:
    paid = (each for each in entries if each.type == TransactionType.DIVIDEND)
    return [(each.day, security.units_today(each.units, each.day)) for each in paid]
