"""Turns the new lines of statements into drafts."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from itertools import permutations
from typing import Any, NamedTuple

from sqlalchemy import Connection

from gtdesk.csv_files.report import LineQuestion
from gtdesk.i18n import _
from gtdesk.ledger.codes import TRADES, TransactionType
from gtdesk.ledger.drafts import (
    BookingRefused,
    CashBooking,
    Dividend,
    Draft,
    FinanceCost,
    Trade,
    Transfer,
)
from gtdesk.ledger.entries import fitting_rate
from gtdesk.ledger.facts import Facts
from gtdesk.ledger.validation import BookingValidator
from gtdesk.statements.answers import AnswerNeeded, Answers
from gtdesk.statements.destination import Destination
from gtdesk.statements.margin import MarginReader, MarginReading
from gtdesk.statements.reading import StatementLine
from gtdesk.statements.transfers import Legs, is_ordered_leg


class PlannedBooking(NamedTuple):
    draft: Draft
    opening: StatementLine | None = None  # of its margin position, if that is not booked yet
    remark: str = ""
    question: LineQuestion | None = None


class LineDrafter:
    def __init__(
        self,
        db: Connection,
        facts: Facts,
        validator: BookingValidator,
        destinations: Mapping[StatementLine, Destination],
        duplicates: Mapping[StatementLine, int],
        answers: Answers,
    ) -> None:
        """`destinations` has every line, and `duplicates` the ids of those that are booked."""
        self._facts = facts
        self._destinations = destinations
        self._answers = answers
        linked = {
            item.link: duplicates.get(item, item)
            for item in destinations
            if item.link and item.value_per_point
        }
        self._margin: dict[StatementLine, MarginReading | BookingRefused] = {}
        for (account_id, security_id), lines in self._margin_lines(duplicates).items():
            lots = validator.lots(account_id, security_id)
            reader = MarginReader(db, facts, security_id, lots, answers)
            self._margin.update(reader.read(lines, linked))

    def planned(self, legs: Legs, *, is_complete: bool) -> PlannedBooking:
        """`is_complete` says that a transfer's other side is in the file, though it is booked."""
        item = legs[0]
        place = self._destinations[item]
        common: dict[str, Any] = {"day": item.moment.date(), "time_of_day": item.moment.time()}
        common |= {"amount": item.amount, "cost": item.cost, "note": item.note or None}
        if len(legs) == 2:
            return PlannedBooking(self._transfer(item, legs[1], common))
        common |= {"cash_account_id": place.cash_account(item), "tax": item.tax}
        if is_ordered_leg(item) and not is_complete:
            raise BookingRefused(
                _(
                    "A transfer needs one withdrawal and one deposit with the same date and order."
                    " Set the order to 0 to book this line alone."
                )
            )
        if not item.has_security:
            return PlannedBooking(CashBooking(**common, type=item.type, taxable=item.taxable))

        common |= {"security_account_id": place.security_account()}
        common |= {"security_id": place.security(item)}
        common |= {"units": item.units, "price": item.price, "rate": item.rate}
        if item.type is TransactionType.DIVIDEND:
            return PlannedBooking(Dividend(**common, ex_day=item.ex_day, taxable=item.taxable))
        if item in self._margin:
            return self._on_margin(item, common)
        if item.is_margin or item.type not in TRADES:
            raise BookingRefused(
                _("{security} is no margin instrument here. Change its asset class.").format(
                    security=item.security_name
                )
            )
        return PlannedBooking(
            Trade(**common, type=item.type, accrued_interest=item.accrued_interest)
        )

    def _margin_lines(
        self, duplicates: Mapping[StatementLine, int]
    ) -> dict[tuple[int, int], dict[StatementLine, int]]:
        """By security account and security, the new lines with their cash accounts."""
        found: dict[tuple[int, int], dict[StatementLine, int]] = defaultdict(dict)
        for item, place in self._destinations.items():
            if item.type in (*TRADES, TransactionType.FINANCE_COST) and item not in duplicates:
                with suppress(BookingRefused):  # `planned` gives the reason
                    if self._facts.security(security_id := place.security(item)).is_margin:
                        paying = place.cash_account(item)
                        found[place.security_account(), security_id][item] = paying
        return found

    def _on_margin(self, item: StatementLine, common: dict[str, Any]) -> PlannedBooking:
        if isinstance(reading := self._margin[item], BookingRefused):
            raise reading
        opening, per_point = reading.position.opening, reading.position.per_point
        if opening is item:
            remark = _("Opens a position at {value} per point").format(value=f"{per_point:g}")
            draft = Trade(**common, type=item.type, value_per_point=per_point)
            return PlannedBooking(draft, remark=remark)
        common["opening_id"] = opening if isinstance(opening, int) else None
        return PlannedBooking(
            Trade(**common, type=item.type) if item.type in TRADES else FinanceCost(**common),
            None if isinstance(opening, int) else opening,
            reading.remark,
            reading.question,
        )

    def _transfer(
        self, sent: StatementLine, received: StatementLine, common: dict[str, Any]
    ) -> Transfer:
        source_id, target_id = self._accounts_of_transfer(sent, received)
        rate = None
        if sent.currency != received.currency:
            paid = -sent.amount - (sent.cost or 0)
            unit = self._facts.precision.smallest_unit(sent.currency)
            rate = fitting_rate(sent.rate or received.rate, paid, received.amount, unit / 2)
        common |= {"cash_account_id": source_id, "target_account_id": target_id}
        return Transfer(**common, received=received.amount, rate=rate)

    def _accounts_of_transfer(
        self, sent: StatementLine, received: StatementLine
    ) -> tuple[int, int]:
        source, target = self._destinations[sent], self._destinations[received]
        if source is not target or sent.currency != received.currency or sent.cash_account:
            return source.cash_account(sent), target.cash_account(received)
        fitting = [id_ for id_, each in source.cash_currencies.items() if each == sent.currency]
        ways = {f"{one}-{other}": (one, other) for one, other in permutations(fitting, 2)}
        if not ways:
            raise BookingRefused(
                _("This transfer needs two cash accounts in {currency}.").format(
                    currency=sent.currency
                )
            )
        if (answer := self._answers.choice(sent) or self._answers.choice(received)) in ways:
            return ways[answer]
        choices = {
            answer: " → ".join(self._facts.account(id_).name for id_ in way)
            for answer, way in ways.items()
        }
        raise AnswerNeeded(
            _("Between which accounts is this transfer?"), LineQuestion(_("Accounts"), choices)
        )
