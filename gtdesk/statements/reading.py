"""Reads GT's transaction CSV, in English or German. Nothing here knows the store."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from gtdesk.csv_files.notation import BadCell, CellParser, Notation, quoted
from gtdesk.csv_files.table import CsvLine, LineProblem, normalized, read_table
from gtdesk.i18n import _
from gtdesk.ledger.codes import TransactionType

# They are booked in one transaction, for which other writers wait.
MOST_TRANSACTIONS = 10_000

_HEADINGS = {
    "moment": ("Date", "Datum"),
    "order": ("Order",),
    "type": ("Transaction", "Transaktion"),
    "ticker": ("Symbol",),
    "name": ("Name",),
    "isin": ("ISIN",),
    "units": ("Quantity", "Anzahl"),
    "price": ("Unit price", "Kurs"),
    "accrued_interest": ("Accrued interest", "Marchzinsen"),
    "cost": ("Costs", "Kosten"),
    "tax": ("Taxes", "Steuern"),
    "security_currency": ("Instrument currency", "Titelwährung"),
    "amount": ("Net Amount", "Nettobetrag"),
    "currency": ("Currency", "Währung"),
    "rate": ("Exchange rate", "Wechselkurs"),
    "marker": ("Marker",),
}
_REQUIRED = ("moment", "type", "amount", "currency")
_FIGURES = ("order", "units", "price", "accrued_interest", "cost", "tax", "rate")
_WORDS = {
    TransactionType.BUY: ("Buy", "Kauf"),
    TransactionType.SELL: ("Sell", "Verkauf"),
    TransactionType.DIVIDEND: ("Dividend", "Dividende"),
    TransactionType.FEE: ("Fee", "Gebühr"),
    TransactionType.INTEREST: ("Interest", "Zins"),
    TransactionType.DEPOSIT: ("Deposit", "Einzahlung"),
    TransactionType.WITHDRAWAL: ("Withdrawal", "Auszahlung"),
    TransactionType.FINANCE_COST: ("Financing", "Finanzierungskosten"),
}
_TO_WEEKDAY = {5: -1, 6: 1}  # days by which GT's import moves a dividend off a weekend
_TYPES = {normalized(word): type_ for type_, words in _WORDS.items() for word in words}


@dataclass(frozen=True, kw_only=True)
class StatementLine:
    line: int
    moment: datetime
    type: TransactionType
    amount: float
    currency: str
    order: float | None  # pairs the two sides of a transfer within a day, unless it is 0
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
    items: list[StatementLine]
    problems: list[LineProblem]


def read_statement(text: str, notation: Notation) -> BankStatement:
    table = read_table(text, _HEADINGS, _REQUIRED, MOST_TRANSACTIONS)
    cells = CellParser(table, "moment", ("amount", *_FIGURES), notation)
    statement = BankStatement([], list(table.problems))
    for line in table.lines:
        try:
            statement.items.append(_item(cells, line))
        except BadCell as error:
            statement.problems.append(LineProblem(line.number, str(error)))
    return statement


def _item(cells: CellParser, line: CsvLine) -> StatementLine:
    texts, moment = line.cells, cells.moment(line)
    if (type_ := _TYPES.get(normalized(texts["type"]))) is None:
        raise BadCell(
            _("“{text}” is no type of transaction. These are known: {types}.").format(
                text=quoted(texts["type"]), types=", ".join(map("/".join, _WORDS.values()))
            )
        )
    if (amount := cells.number(line, "amount")) is None:
        raise BadCell(_("The net amount is missing."))
    if not texts["currency"]:
        raise BadCell(_("The currency is missing."))
    if type_ is TransactionType.DIVIDEND:
        moment += timedelta(days=_TO_WEEKDAY.get(moment.weekday(), 0))
    item = StatementLine(
        line=line.number,
        moment=moment,
        type=type_,
        amount=amount,
        currency=quoted(normalized(texts["currency"]).upper()),
        security_currency=quoted(normalized(texts["security_currency"]).upper()),
        isin=texts["isin"],
        ticker=texts["ticker"],
        name=texts["name"],
        is_margin=normalized(texts["marker"]) == "margin",
        **{key: cells.number(line, key) for key in _FIGURES},
    )
    if item.has_security and None in (item.units, item.price):
        raise BadCell(_("The quantity or the unit price is missing."))
    return item
