"""Books the lines of statements that are not booked yet, and says what became of each."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from sqlalchemy import Connection, select

from gtdesk import formats
from gtdesk.csv_files.report import ImportReport, LineQuestion, LineReport, LineVerdict, Place
from gtdesk.errors import DeskError
from gtdesk.i18n import _, counted
from gtdesk.ledger.bookkeeper import Bookkeeper
from gtdesk.ledger.drafts import BookingRefused, Draft, Overdraft, Trade
from gtdesk.ledger.entries import Entry, legs_of
from gtdesk.ledger.executions import same_execution
from gtdesk.ledger.facts import Facts
from gtdesk.questions import Question
from gtdesk.statements.answers import AnswerNeeded, Answers
from gtdesk.statements.destination import Destination, MissingRecord, lacking
from gtdesk.statements.drafting import LineDrafter, PlannedBooking
from gtdesk.statements.duplicates import DuplicateFinder
from gtdesk.statements.reading import BankStatement, StatementLine
from gtdesk.statements.transfers import Legs, paired
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.clients import imported_line


class StatementReport(ImportReport):
    def __init__(
        self, lines: Iterable[LineReport], notes: Sequence[str], lacking: list[MissingRecord]
    ) -> None:
        super().__init__(lines, notes)
        self.lacking = lacking


class Importer:
    """Books several files as one, since a portfolio's security accounts share its cash."""

    def __init__(
        self, db: Connection, books: Bookkeeper, files: Mapping[Destination, BankStatement]
    ) -> None:
        self._db = db
        self._books = books
        self._files = files
        self._facts = Facts(db)
        self._destinations = {item: place for place in files for item in files[place].items}
        self._reports: dict[Place, LineReport] = {
            each.place: each for statement in files.values() for each in statement.unread
        }

    def book(self, answers: Answers) -> StatementReport:
        finders = [DuplicateFinder(self._db, each, self._facts.precision) for each in self._files]
        duplicates: dict[StatementLine, int] = {}
        for finder, statement in zip(finders, self._files.values(), strict=True):
            duplicates |= finder.among(statement.items)
        for item, id_ in duplicates.items():
            self._note([item], LineVerdict.KNOWN, _("Transaction {id}").format(id=id_))
        first, *others = self._files
        if not others and (since := first.others_known_until(self._db)):
            self._books.validator.allow_overdrafts(first.cash_currencies, since)
        booked = self._add(self._planned(duplicates, answers), set(duplicates.values()))
        for finder, place in zip(finders, self._files, strict=True):
            finder.remember({i: it for i, it in booked.items() if self._destinations[it] is place})
        missing = lacking(self._destinations)
        return StatementReport(self._reports.values(), self._notes(), missing)

    def _notes(self) -> list[str]:
        lines = self._reports.values()
        proposed = sum(bool(each.question) for each in lines if each.verdict is LineVerdict.NEW)
        note = counted(
            "{n} finance cost fits several positions. It goes to the latest unless you choose one.",
            "{n} finance costs fit several positions. They go to the latest unless you choose.",
            proposed,
        )
        return [note, *self._overdrafts()] if proposed else self._overdrafts()

    def _planned(
        self, duplicates: Mapping[StatementLine, int], answers: Answers
    ) -> dict[Legs, PlannedBooking]:
        drafter = LineDrafter(
            self._db, self._facts, self._books.validator, self._destinations, duplicates, answers
        )
        planned = {}
        for legs in paired(self._destinations):
            if new := tuple(item for item in legs if item not in duplicates):
                try:
                    planned[new] = drafter.planned(new, is_complete=len(legs) == 2)
                except BookingRefused as refusal:
                    question = refusal.question if isinstance(refusal, AnswerNeeded) else None
                    self._note(new, LineVerdict.PROBLEM, str(refusal), question)
        return planned

    def _add(
        self, planned: Mapping[Legs, PlannedBooking], taken: set[int]
    ) -> dict[int, StatementLine]:
        """Returns the booked lines by their transactions' ids."""
        drafts = [each.draft for each in planned.values()]
        indexes = {legs[0]: index for index, legs in enumerate(planned)}
        opened_by = {
            index: indexes.get(each.opening, len(drafts))  # no draft, if its line has a problem
            for index, each in enumerate(planned.values())
            if each.opening
        }
        estimates = self._estimates(drafts, taken)
        for index, old in estimates.items():
            order_id = old.standing_order_id
            drafts[index] = replace(drafts[index], note=old.note, standing_order_id=order_id)
        replacing = {index: old.id or 0 for index, old in estimates.items()}
        outcomes = self._books.add_all(drafts, replacing, opened_by)
        booked = {}
        for index, ((legs, plan), outcome) in enumerate(
            zip(planned.items(), outcomes, strict=True)
        ):
            if isinstance(outcome, DeskError):
                self._note(legs, LineVerdict.PROBLEM, _explained(outcome))
            elif index in estimates:
                booked[outcome] = legs[0]
                self._note(legs, LineVerdict.CORRECTS, _correction(estimates[index]))
            else:
                stored = [(outcome, plan.draft.cash_account_id)]
                if len(legs) == 2:
                    deposit = legs_of(self._db, outcome)[1]
                    stored.append((deposit.id or 0, deposit.cash_account_id))
                for item, (id_, account_id) in zip(legs, stored, strict=True):
                    booked[id_] = item
                    remarks = filter(None, (self._facts.account(account_id).name, plan.remark))
                    self._note([item], LineVerdict.NEW, " · ".join(remarks), plan.question)
        return booked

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

    def _note(
        self,
        items: Iterable[StatementLine],
        verdict: LineVerdict,
        remark: str,
        question: LineQuestion | None = None,
    ) -> None:
        """Of a delivery's two bookings, the graver verdict stands for the line."""
        for item in items:
            if item.place not in self._reports or verdict <= self._reports[item.place].verdict:
                self._reports[item.place] = LineReport(
                    place=item.place,
                    verdict=verdict,
                    remark=remark,
                    day=item.moment.date(),
                    subject=f"{item.type.label} {item.security_name}".strip(),
                    value=item.amount,
                    currency=item.currency,
                    question=question,
                )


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
