"""Books the lines of a statement that are not booked yet, and says what became of each."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Any

from sqlalchemy import Connection, func, select

from gtdesk import formats
from gtdesk.csv_files.report import ImportReport, LineReport, LineVerdict
from gtdesk.csv_files.table import LineProblem
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.ledger.bookkeeper import Bookkeeper
from gtdesk.ledger.codes import TRADES, TRANSFERS, TransactionType
from gtdesk.ledger.drafts import (
    BookingRefused,
    CashBooking,
    Dividend,
    Draft,
    FinanceCost,
    Overdraft,
    Trade,
    Transfer,
)
from gtdesk.ledger.entries import Entry, legs_of
from gtdesk.ledger.executions import same_execution
from gtdesk.ledger.facts import Facts
from gtdesk.questions import Question
from gtdesk.statements.destination import Destination, MissingRecord
from gtdesk.statements.duplicates import DuplicateFinder
from gtdesk.statements.reading import BankStatement, StatementLine
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.clients import imported_line

TransferLines = tuple[StatementLine, ...]  # one line, or a transfer's withdrawal and deposit


class StatementReport(ImportReport):
    def __init__(
        self,
        read: Iterable[LineReport],
        unread: Iterable[LineProblem],
        lacking: list[MissingRecord],
        overdrafts: list[str],
    ) -> None:
        super().__init__(read, unread)
        self.lacking = lacking
        self._overdrafts = overdrafts

    @property
    def summary(self) -> str:
        return "\n".join([super().summary, *self._overdrafts])


class Importer:
    def __init__(self, db: Connection, books: Bookkeeper, destination: Destination) -> None:
        self._db = db
        self._books = books
        self._destination = destination
        self._facts = Facts(db)
        self._duplicates = DuplicateFinder(db, destination, self._facts.precision)
        self._reports: dict[int, LineReport] = {}

    def book(self, statement: BankStatement) -> StatementReport:
        duplicates = self._duplicates.among(statement.items)
        for item in statement.items:
            if item.line in duplicates:
                self._note(
                    [item],
                    LineVerdict.KNOWN,
                    _("Transaction {id}").format(id=duplicates[item.line]),
                )
        drafts: dict[TransferLines, Draft] = {}
        for legs in _paired(statement.items):
            if new := tuple(item for item in legs if item.line not in duplicates):
                try:
                    drafts[new] = self._draft(new, is_complete=len(legs) == 2)
                except BookingRefused as refusal:
                    self._note(new, LineVerdict.PROBLEM, str(refusal))

        booked: dict[int, StatementLine] = {}
        place = self._destination
        if since := place.others_known_until(self._db):
            self._books.validator.allow_overdrafts(place.cash_currencies, since)
        planned = list(drafts.values())
        estimates = self._estimates(planned, set(duplicates.values()))
        for index, old in estimates.items():
            order_id = old.standing_order_id
            planned[index] = replace(planned[index], note=old.note, standing_order_id=order_id)
        outcomes = self._books.add_all(planned, {i: old.id or 0 for i, old in estimates.items()})
        for index, (legs, outcome) in enumerate(zip(drafts, outcomes, strict=True)):
            if isinstance(outcome, DeskError):
                self._note(legs, LineVerdict.PROBLEM, _explained(outcome))
                continue
            booked[outcome] = legs[0]
            if index in estimates:
                self._note(legs, LineVerdict.CORRECTS, _correction(estimates[index]))
                continue
            if len(legs) == 2:
                booked[legs_of(self._db, outcome)[1].id or 0] = legs[1]
            for item in legs:
                paying = self._facts.account(place.cash_account(item.currency))
                self._note([item], LineVerdict.NEW, paying.name)
        self._duplicates.remember(booked)
        lacking = place.lacking(statement.items)
        return StatementReport(
            self._reports.values(), statement.problems, lacking, self._overdrafts()
        )

    def _estimates(self, drafts: list[Draft], taken: set[int]) -> dict[int, Entry]:
        """By a draft's index, the trade of a standing order that this draft corrects.

        A trade that has had its line, in an earlier file or among those `taken`, is left alone.
        """
        by_orders = (
            transaction.c.standing_order_id.is_not(None),
            transaction.c.id.not_in(select(imported_line.c.transaction_id)),
        )
        days = set(self._db.scalars(select(transaction.c.day).where(*by_orders)))
        pairs = []
        for index, draft in enumerate(drafts):
            if isinstance(draft, Trade) and draft.day in days:
                with suppress(BookingRefused):  # booking it gives the reason
                    (new,) = self._books.entries(draft)
                    for old in same_execution(self._db, new, *by_orders):
                        pairs.append((abs(old.amount - new.amount), index, old))
        estimates: dict[int, Entry] = {}
        for _difference, index, old in sorted(pairs, key=lambda pair: pair[:2]):
            if index not in estimates and old.id not in taken and old not in estimates.values():
                estimates[index] = old
        return estimates

    def _overdrafts(self) -> list[str]:
        note = _(
            "{account} is overdrawn on {day}. Is the file of another security account missing?"
        )
        return [
            note.format(account=self._facts.account(account_id).name, day=day)
            for account_id, day in self._books.validator.overdrafts().items()
        ]

    def _note(self, items: Iterable[StatementLine], verdict: LineVerdict, remark: str) -> None:
        for item in items:
            subject = f"{item.type.label} {item.security_name}".strip()
            self._reports[item.line] = LineReport(
                line=item.line,
                verdict=verdict,
                remark=remark,
                day=item.moment.date(),
                subject=subject,
                value=item.amount,
                currency=item.currency,
            )

    def _draft(self, legs: TransferLines, *, is_complete: bool) -> Draft:
        item, place = legs[0], self._destination
        common: dict[str, Any] = {"day": item.moment.date(), "time_of_day": item.moment.time()}
        common |= {"amount": item.amount, "cost": item.cost}
        common["cash_account_id"] = place.cash_account(item.currency)
        if len(legs) == 2:
            return self._transfer(item, legs[1], common)
        if _is_leg(item) and not is_complete:
            raise BookingRefused(
                _(
                    "A transfer needs one withdrawal and one deposit with the same date and order."
                    " Set the order to 0 to book this line alone."
                )
            )
        if not item.has_security:
            return CashBooking(**common, type=item.type, tax=item.tax)

        position = place.security_account(), place.security(item)
        common |= {"security_account_id": position[0], "security_id": position[1]}
        common |= {"units": item.units, "price": item.price, "tax": item.tax, "rate": item.rate}
        if item.type is TransactionType.FINANCE_COST:
            return FinanceCost(**common, opening_id=self._opening(*position, common["day"]))
        if item.type not in TRADES:
            return Dividend(**common)
        if item.is_margin or self._facts.security(position[1]).is_margin:
            raise BookingRefused(
                _("Enter margin trades by hand: the file does not tell openings from closings.")
            )
        return Trade(**common, type=item.type, accrued_interest=item.accrued_interest)

    def _transfer(
        self, sent: StatementLine, received: StatementLine, common: dict[str, Any]
    ) -> Transfer:
        if sent.currency == received.currency:
            raise BookingRefused(
                _("Enter this transfer by hand: the file does not name its two accounts.")
            )
        target_id = self._destination.cash_account(received.currency)
        rate = sent.rate or received.rate
        return Transfer(**common, target_account_id=target_id, received=received.amount, rate=rate)

    def _opening(self, account_id: int, security_id: int, day: date) -> int | None:
        def last_closed(opening_id: int | None) -> date:
            closings = select(func.max(transaction.c.day)).filter_by(
                security_account_id=account_id, security_id=security_id, connected_id=opening_id
            )
            return self._db.scalar(closings.where(transaction.c.type.in_(TRADES))) or date.max

        open_then = [
            opening.id
            for opening, open_units in self._books.validator.lots(account_id, security_id)
            if opening.day <= day and (open_units > 0 or day <= last_closed(opening.id))
        ]
        if len(open_then) != 1:
            raise BookingRefused(
                _("Finance costs need exactly one open margin position to belong to.")
            )
        return open_then[0]


def _correction(old: Entry) -> str:
    return _(
        "Transaction {id}, which a standing order booked as {units} units for {amount}"
    ).format(id=old.id, units=formats.number(old.units), amount=formats.amount(old.amount))


def _explained(refusal: DeskError) -> str:
    if isinstance(refusal, Question):
        advice = _("If so, tick “Confirm questions”, or use --yes on the command line.")
        return f"{refusal} {advice}"
    if not isinstance(refusal, Overdraft):
        return str(refusal)
    advice = _(
        "If the money is in the file of another security account, add that account first."
        " Otherwise enter a borrowing rate, which may be 0."
    )
    return f"{refusal} {advice}"


def _is_leg(item: StatementLine) -> bool:
    return item.type in TRANSFERS and bool(item.order)


def _paired(items: Iterable[StatementLine]) -> list[TransferLines]:
    groups: dict[object, list[StatementLine]] = defaultdict(list)
    for item in items:
        groups[(item.moment.date(), item.order) if _is_leg(item) else item.line].append(item)
    paired: list[TransferLines] = []
    for group in groups.values():
        legs = tuple(sorted(group, key=lambda item: item.type))
        is_transfer = tuple(item.type for item in legs) == TRANSFERS
        paired += [legs] if is_transfer else [(item,) for item in group]
    return paired
