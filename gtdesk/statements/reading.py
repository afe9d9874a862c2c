"""Reads a transaction file into lines with GT's figures. Nothing here knows the store."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from typing import Any

from gtdesk.csv_files.files import unguarded
from gtdesk.csv_files.mapping import ColumnMapping
from gtdesk.csv_files.notation import BadCell, CellParser, Notation, quoted
from gtdesk.csv_files.report import LineReport, LineVerdict, Place
from gtdesk.csv_files.table import CsvLine, CsvTable, normalized, read_table
from gtdesk.i18n import _
from gtdesk.ledger.codes import TRADES, TransactionType
from gtdesk.rounding import PRICE_DIGITS, significant
from gtdesk.statements.layouts import (
    GT_LAYOUT,
    KNOWN_WORDS,
    MARGIN_MARKER,
    REVERSED_MARKER,
    TRANSACTION_FILES,
    Meaning,
)
from gtdesk.store.schema.bookings import transaction

# They are booked in one transaction, for which other writers wait.
MOST_TRANSACTIONS = 10_000

_AMOUNTS = ("amount", "value", "debit", "credit")
_PARTS = ("accrued_interest", "cost", "tax")
_COUNTS = ("order", "units", "rate", "value_per_point")
_TO_WEEKDAY = {5: -1, 6: 1}  # days by which GT's import moves a dividend off a weekend
_CASH_TYPES = {
    Meaning.INTEREST_CHARGE: TransactionType.INTEREST,
    Meaning.REFUND: TransactionType.FEE,
    Meaning.INBOUND: TransactionType.DEPOSIT,
    Meaning.OUTBOUND: TransactionType.WITHDRAWAL,
}
_DELIVERIES = {Meaning.INBOUND: TransactionType.BUY, Meaning.OUTBOUND: TransactionType.SELL}
_CENT = 0.01


@dataclass(frozen=True, kw_only=True, eq=False)
class StatementLine:
    """One booking. A delivery's line makes two: the trade, and the money that stands for it."""

    place: Place
    moment: datetime
    type: TransactionType
    amount: float
    currency: str
    order: float | None  # pairs the two sides of a transfer within a day, unless it is 0
    link: str  # shared by a transfer's sides in any files, or by the lines of a margin position
    cash_account: str
    isin: str
    ticker: str
    name: str
    security_currency: str
    units: float | None
    price: float | None
    accrued_interest: float | None
    cost: float | None
    tax: float | None
    rate: float | None
    value_per_point: float | None
    ex_day: date | None
    taxable: bool | None
    note: str
    is_margin: bool

    @property
    def minute(self) -> int | None:
        """The minute of the day. None for midnight, which is how a line without a time is read."""
        return self.moment.hour * 60 + self.moment.minute or None

    @property
    def has_security(self) -> bool:
        return self.type > TransactionType.FEE

    @property
    def security_name(self) -> str:
        return quoted(self.name or self.isin or self.ticker)


@dataclass(frozen=True)
class BankStatement:
    items: list[StatementLine] = field(default_factory=list)
    unread: list[LineReport] = field(default_factory=list)  # bad, or left out on request


def read_statement(
    text: str,
    notation: Notation,
    mapping: ColumnMapping | None = None,
    *,
    file: int = 0,
    currency: str = "",
) -> BankStatement:
    """`file` is its number in a ZIP file. `currency` stands in for a column that the file lacks."""
    table = read_table(text, TRANSACTION_FILES.layouts_with(mapping), MOST_TRANSACTIONS)
    reader = _LineReader(table, notation, mapping.words if mapping else {}, currency)
    statement = BankStatement()
    for number, problem in table.problems:
        statement.unread.append(LineReport(Place(file, number), LineVerdict.PROBLEM, problem))
    for line in table.lines:
        place = Place(file, line.number)
        try:
            items = reader.items(line, place)
        except BadCell as error:
            statement.unread.append(LineReport(place, LineVerdict.PROBLEM, str(error)))
            continue
        statement.items.extend(items)
        if not items:
            word = quoted(line.cells["type"])
            statement.unread.append(LineReport(place, LineVerdict.PASSED_OVER, subject=word))
    return statement


class _LineReader:
    def __init__(
        self, table: CsvTable, notation: Notation, words: Mapping[str, int], currency: str
    ) -> None:
        numbers = (*_AMOUNTS, *_PARTS, *_COUNTS, "price", "gross")
        self._table = table
        self._cells = CellParser(
            table, ("moment", "ex_day"), numbers, notation, has_points="marker" in table.keys
        )
        self._words = KNOWN_WORDS | {word: Meaning(code) for word, code in words.items()}
        if "type" not in table.keys:
            self._words[""] = Meaning.PAYMENT
        self._currency = "" if "currency" in table.keys else currency

    def items(self, line: CsvLine, place: Place) -> list[StatementLine]:
        meaning = self._words.get(normalized(line.cells["type"]))
        if meaning is Meaning.NOTHING:
            return []
        moment = self._cells.moment(line, "moment")
        if meaning is None:
            unknown = _("“{text}” is no type of transaction that is known. Map it to one.")
            raise BadCell(unknown.format(text=quoted(line.cells["type"])))
        item = self._as_written(line, place, moment, meaning)
        if meaning in _DELIVERIES and item.units:
            trade = replace(item, type=_DELIVERIES[meaning], amount=-item.amount)
            money = replace(item, cost=None, tax=None, name="", isin="", ticker="")
            return [*([money] if money.amount else []), self._priced(trade, line)]
        return [self._priced(item, line) if item.has_security else item]

    def _as_written(
        self, line: CsvLine, place: Place, moment: datetime, meaning: Meaning
    ) -> StatementLine:
        texts, cells = line.cells, self._cells
        if not (currency := _code(texts["currency"]) or self._currency):
            raise BadCell(
                _("The currency is missing.")
                if "currency" in self._table.keys
                else _("The file names no currency. Choose its cash account.")
            )
        amount = self._amount(line, meaning, currency)
        if meaning is Meaning.PAYMENT:
            meaning = Meaning.DEPOSIT if amount > 0 else Meaning.WITHDRAWAL
        if meaning is Meaning.DIVIDEND:
            moment += timedelta(days=_TO_WEEKDAY.get(moment.weekday(), 0))
        quoted_in = _code(texts["security_currency"])
        costs_in = quoted_in if "price" in self._table.keys else currency
        figures = {key: cells.number(line, key) for key in _COUNTS}
        figures |= {key: cells.number(line, key, costs_in) for key in _PARTS}
        figures["price"] = cells.number(line, "price", quoted_in)
        if self._table.layout is not GT_LAYOUT:  # banks give costs and sold units a minus
            figures |= {key: abs(figures[key] or 0) or None for key in ("units", "cost", "tax")}
        return StatementLine(
            place=place,
            moment=moment,
            type=_CASH_TYPES[meaning] if meaning in _CASH_TYPES else TransactionType(meaning),
            amount=amount,
            currency=currency,
            security_currency=quoted_in,
            link=texts["link"],
            cash_account=unguarded(texts["cash_account"]),
            isin=texts["isin"],
            ticker=unguarded(texts["ticker"]),
            name=unguarded(texts["name"]),
            ex_day=cells.moment(line, "ex_day").date() if texts["ex_day"] else None,
            taxable={"1": True, "0": False}.get(texts["taxable"]),
            note=unguarded(texts["note"])[: transaction.c.note.info["limit"]],
            is_margin=texts["marker"].upper() == MARGIN_MARKER,
            **figures,
        )

    def _amount(self, line: CsvLine, meaning: Meaning, currency: str) -> float:
        signed, value, debit, credit = (self._cells.number(line, k, currency) for k in _AMOUNTS)
        if signed is not None:
            return -signed if line.cells["marker"].upper() == REVERSED_MARKER else signed
        if debit is not None or credit is not None:
            return significant(abs(credit or 0) - abs(debit or 0))
        if value is None:
            raise BadCell(_("The net amount is missing."))
        if meaning is Meaning.PAYMENT:
            return value
        return -abs(value) if meaning.takes_money else abs(value)

    def _priced(self, item: StatementLine, line: CsvLine) -> StatementLine:
        """A file without a column for prices has its costs in the currency of the amount."""
        has_prices = "price" in self._table.keys
        is_lump_sum = item.type is TransactionType.DIVIDEND and not (has_prices or item.units)
        units = 1.0 if is_lump_sum else item.units
        if not units or (has_prices and item.price is None):
            raise BadCell(_("The quantity or the unit price is missing."))
        if has_prices:
            return item
        costs = (item.cost or 0) + (item.tax or 0)
        is_paid = item.type in (TransactionType.BUY, TransactionType.FINANCE_COST)
        worth = -item.amount - costs if is_paid else item.amount + costs
        if item.type in TRADES:
            worth -= item.accrued_interest or 0
        rate = item.rate or 1
        gross = abs(self._cells.number(line, "gross", item.security_currency) or 0)
        if not gross or item.security_currency in ("", item.currency):
            gross = worth / rate
        elif abs(gross * rate - worth) > _CENT and worth > 0:
            rate = significant(worth / gross, PRICE_DIGITS)
        parts: dict[str, Any] = {
            key: significant(part / rate, PRICE_DIGITS)
            for key in _PARTS
            if (part := getattr(item, key))
        }
        return replace(
            item,
            units=units,
            price=significant(gross / units, PRICE_DIGITS),
            rate=item.rate if rate == 1 else rate,
            **parts,
        )


def _code(currency: str) -> str:
    return quoted(normalized(currency).upper())
