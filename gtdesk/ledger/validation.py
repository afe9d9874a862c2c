"""Checks a booking against the others: enough cash and units, and an opening for each closing."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from gtdesk import formats
from gtdesk.i18n import _
from gtdesk.ledger.codes import TRADES
from gtdesk.ledger.drafts import BookingRefused, Overdraft
from gtdesk.ledger.entitlement import Entitlement
from gtdesk.ledger.entries import Entry, entries_where
from gtdesk.ledger.facts import Facts
from gtdesk.ledger.running_total import Movement, RunningTotal
from gtdesk.rounding import UNIT_DECIMALS
from gtdesk.store.schema.bookings import transaction


class Lot(NamedTuple):
    """A margin position. `open_units` is what is not closed yet, in today's units."""

    opening: Entry
    open_units: float


class _Series(NamedTuple):
    """A cash account's balance or, with a security, a position."""

    account_id: int
    security_id: int | None = None


class BookingValidator:
    def __init__(self, db: Connection, facts: Facts) -> None:
        self._db = db
        self._facts = facts
        self._levels: dict[_Series, RunningTotal] = {}
        self._entitlements: dict[_Series, Entitlement] = {}
        self._overdrafts_allowed_from: dict[_Series, date] = {}

    def allow_overdrafts(self, cash_account_ids: Iterable[int], since: date) -> None:
        """Let these accounts be overdrawn from `since` on, as bookings are still missing."""
        self._overdrafts_allowed_from = dict.fromkeys(map(_Series, cash_account_ids), since)

    def overdrafts(self) -> dict[int, date]:
        """The first overdrawn day of each account of `allow_overdrafts` that has been booked on.

        It may lie before `since`, if money that an earlier file left open has not come.
        """
        return {
            series.account_id: day
            for series in self._overdrafts_allowed_from
            if series in self._levels and (day := self._levels[series].first_negative())
        }

    def check_and_apply(self, old: Sequence[Entry], new: Sequence[Entry]) -> None:
        """Check that `new` may replace `old`, and add it to the running totals.

        Call it before writing. It raises `BookingRefused`, and then changes nothing.
        """
        if len(old) == len(new) == 1 and new[0].connected_id == old[0].id:
            raise BookingRefused(_("A transaction cannot be its own opening."))
        if old and self._is_margin_trade(old[0]) and old[0].connected_id is None:
            self._check_dependants(old[0], new[0] if new else None)
        if new and self._is_margin_trade(new[0]) and new[0].connected_id is not None:
            self._check_closing(new[0], old[0].id if old else None)
        self.check_and_apply_amounts(old, new)

    def check_and_apply_amounts(self, old: Sequence[Entry], new: Sequence[Entry]) -> None:
        """The part of `check_and_apply` that concerns cash and units, for any number of entries."""
        changes: dict[_Series, list[Movement]] = defaultdict(list)
        for sign, entries in ((-1, old), (1, new)):
            for entry in entries:
                if not self._facts.account(entry.cash_account_id).may_be_overdrawn:
                    changes[_Series(entry.cash_account_id)].append((entry.day, sign * entry.amount))
                if entry.is_trade and not self._is_margin_trade(entry):
                    position = _Series(entry.security_account_id or 0, entry.security_id)
                    units = sign * entry.direction * self._units_today(entry)
                    changes[position].append((entry.day, units))
        for series, movements in changes.items():
            shortfall = self._level(series).shortfall(movements)
            if shortfall and shortfall[0] < self._overdrafts_allowed_from.get(series, date.max):
                raise self._refusal(series, shortfall)
        self._entitlements |= self._entitlements_after(old, new)
        for series, movements in changes.items():
            self._level(series).apply(movements)

    def is_short(self, security_account_id: int, security_id: int) -> bool:
        """Whether on some day more units were sold than were held. Margin positions may be."""
        level = self._level(_Series(security_account_id, security_id))
        return not self._facts.security(security_id).is_margin and bool(level.first_negative())

    def lots(self, security_account_id: int, security_id: int) -> list[Lot]:
        """The margin positions that were ever opened, oldest first."""
        if not self._facts.security(security_id).is_margin:
            return []
        trades = self._trades(security_account_id, security_id)
        closed: dict[int | None, float] = defaultdict(float)
        for trade in trades:
            closed[trade.connected_id] += self._units_today(trade)
        return [
            Lot(trade, round(self._units_today(trade) - closed[trade.id], UNIT_DECIMALS))
            for trade in trades
            if trade.connected_id is None
        ]

    def _entitlements_after(
        self, old: Sequence[Entry], new: Sequence[Entry]
    ) -> dict[_Series, Entitlement]:
        """Check the dividends of each changed position. As in GT, margin instruments are exempt."""
        changes: dict[_Series, tuple[list[Entry], list[Entry]]] = defaultdict(lambda: ([], []))
        for side, entries in enumerate((old, new)):
            for entry in entries:
                if entry.security_id and not self._facts.security(entry.security_id).is_margin:
                    position = _Series(entry.security_account_id or 0, entry.security_id)
                    changes[position][side].append(entry)
        return {each: self._entitlement(each).changed(*changes[each]) for each in changes}

    def _entitlement(self, position: _Series) -> Entitlement:
        if position not in self._entitlements:
            stored = entries_where(
                self._db,
                transaction.c.security_account_id == position.account_id,
                transaction.c.security_id == position.security_id,
            )
            security = self._facts.security(position.security_id or 0)
            self._entitlements[position] = Entitlement.of(security, stored)
        return self._entitlements[position]

    def _check_closing(self, closing: Entry, replaced_id: int | None) -> None:
        (opening,) = entries_where(self._db, transaction.c.id == closing.connected_id)
        others = [each for each in self._dependants(opening) if each.id != replaced_id]
        self._check_units(opening, [*others, closing])

    def _check_dependants(self, opening: Entry, edited: Entry | None) -> None:
        dependants = self._dependants(opening)
        if not dependants:
            return
        if edited is None or not self._same_terms(opening, edited):
            raise BookingRefused(
                _(
                    "Transaction {id} closes or finances this margin position, and must be"
                    " deleted first."
                ).format(id=dependants[-1].id)
            )
        if edited.day > dependants[0].day:
            raise BookingRefused(
                _("The position must be open by {day}, the day of transaction {id}.").format(
                    day=dependants[0].day, id=dependants[0].id
                )
            )
        self._check_units(edited, dependants)

    def _same_terms(self, opening: Entry, edited: Entry) -> bool:
        """Whether the gains of the closings stay what they are."""
        kept = ("type", "security_account_id", "security_id", "price", "connected_id")
        traded = self._facts.security(opening.security_id or 0)
        return (
            all(getattr(opening, key) == getattr(edited, key) for key in kept)
            and (opening.value_per_point or 1) == edited.value_per_point
            and traded.factor_since(opening.day) == traded.factor_since(edited.day)
        )

    def _check_units(self, opening: Entry, dependants: list[Entry]) -> None:
        opened = self._units_today(opening)
        closed = sum(self._units_today(each) for each in dependants if each.is_trade)
        if closed > opened and not math.isclose(closed, opened):
            raise BookingRefused(_("More units would be closed than the position was opened with."))

    def _dependants(self, opening: Entry) -> list[Entry]:
        return entries_where(
            self._db,
            transaction.c.security_account_id == opening.security_account_id,
            transaction.c.security_id == opening.security_id,
            transaction.c.connected_id == opening.id,
        )

    def _trades(self, account_id: int, security_id: int) -> list[Entry]:
        return entries_where(
            self._db,
            transaction.c.security_account_id == account_id,
            transaction.c.security_id == security_id,
            transaction.c.type.in_(TRADES),
        )

    def _level(self, series: _Series) -> RunningTotal:
        if series not in self._levels:
            self._levels[series] = RunningTotal(self._movements(series))
        return self._levels[series]

    def _movements(self, series: _Series) -> list[Movement]:
        if series.security_id is not None:
            trades = self._trades(series.account_id, series.security_id)
            return [(trade.day, trade.direction * self._units_today(trade)) for trade in trades]
        by_day = (
            select(transaction.c.day, func.sum(transaction.c.amount))
            .where(transaction.c.cash_account_id == series.account_id)
            .group_by(transaction.c.day)
        )
        return [(day, amount) for day, amount in self._db.execute(by_day)]

    def _is_margin_trade(self, entry: Entry) -> bool:
        return entry.is_trade and self._facts.security(entry.security_id or 0).is_margin

    def _units_today(self, trade: Entry) -> float:
        return self._facts.security(trade.security_id or 0).units_today(trade.units, trade.day)

    def _refusal(self, series: _Series, shortfall: Movement) -> BookingRefused:
        day, level = shortfall
        account = self._facts.account(series.account_id)
        if series.security_id is None:
            return Overdraft(
                _(
                    "{account} would be overdrawn by {amount} on {day}, and has no borrowing rate."
                ).format(
                    account=account.name,
                    amount=formats.in_currency(account.currency or "", formats.amount(-level)),
                    day=day,
                )
            )
        traded = self._facts.security(series.security_id)
        return BookingRefused(
            _("{account} would hold {units} units of {security} on {day}.").format(
                account=account.name,
                units=formats.number(level / traded.factor_since(day)),
                security=traded.name,
                day=day,
            )
        )
