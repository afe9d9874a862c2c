"""The headings and type words of the transaction files that need no mapping."""

from gtdesk.codes import Code
from gtdesk.csv_files.mapping import FileKind
from gtdesk.csv_files.table import Layout, normalized
from gtdesk.i18n import N_
from gtdesk.ledger.codes import TransactionType


class Meaning(Code):
    """What a type word can stand for. Up to 7 these are the numbers of `TransactionType`."""

    BUY = 4, N_("Purchase")
    SELL = 5, N_("Sale")
    DIVIDEND = 6, N_("Dividend")
    DEPOSIT = 1, N_("Deposit")
    WITHDRAWAL = 0, N_("Withdrawal")
    PAYMENT = 20, N_("Deposit or withdrawal, by its sign")
    INTEREST = 2, N_("Interest")
    INTEREST_CHARGE = 21, N_("Interest charged")
    FEE = 3, N_("Fee or tax")
    REFUND = 22, N_("Refund of a fee or tax")
    FINANCE_COST = 7, N_("Finance cost")
    INBOUND = 23, N_("Delivery or transfer in")
    OUTBOUND = 24, N_("Delivery or transfer out")
    NOTHING = 25, N_("Leave these lines out")

    @property
    def takes_money(self) -> bool:
        return self in _TAKING_MONEY


_TAKING_MONEY = (
    *(Meaning.BUY, Meaning.WITHDRAWAL, Meaning.INTEREST_CHARGE),
    *(Meaning.FEE, Meaning.FINANCE_COST, Meaning.OUTBOUND),
)

# In English and German, and in the order of GT's export.
GT_HEADINGS = {
    "moment": ("Date", "Datum"),
    "order": ("Order", "Order"),
    "type": ("Transaction", "Transaktion"),
    "ticker": ("Symbol", "Symbol"),
    "name": ("Name", "Name"),
    "isin": ("ISIN", "ISIN"),
    "units": ("Quantity", "Anzahl"),
    "price": ("Unit price", "Kurs"),
    "accrued_interest": ("Accrued interest", "Marchzinsen"),
    "cost": ("Costs", "Kosten"),
    "tax": ("Taxes", "Steuern"),
    "security_currency": ("Instrument currency", "Titelwährung"),
    "amount": ("Net Amount", "Nettobetrag"),
    "currency": ("Currency", "Währung"),
    "rate": ("Exchange rate", "Wechselkurs"),
    "marker": ("Marker", "Marker"),
}
# What our export appends where GT's columns do not tell all. GT passes over them.
FURTHER_HEADINGS = {
    "cash_account": ("Cash account", "Bankkonto"),
    "link": ("Linked by", "Verknüpft durch"),
    "value_per_point": ("Value per point", "Wert pro Punkt"),
    "ex_day": ("Ex-date", "Ex-Tag"),
    "taxable": ("Taxable", "Steuerbar"),
    "note": ("Note", "Notiz"),
}
MARGIN_MARKER = "MARGIN"
# GT's import reverses the sign of a fee, also in GT's own files. So our export writes the other
# sign, and says so in the column of markers.
REVERSED_MARKER = "SIGN REVERSED"
GT_WORDS = {
    TransactionType.BUY: ("Buy", "Kauf"),
    TransactionType.SELL: ("Sell", "Verkauf"),
    TransactionType.DIVIDEND: ("Dividend", "Dividende"),
    TransactionType.FEE: ("Fee", "Gebühr"),
    TransactionType.INTEREST: ("Interest", "Zins"),
    TransactionType.DEPOSIT: ("Deposit", "Einzahlung"),
    TransactionType.WITHDRAWAL: ("Withdrawal", "Auszahlung"),
    TransactionType.FINANCE_COST: ("Financing", "Finanzierungskosten"),
}
GT_LAYOUT = Layout(GT_HEADINGS | FURTHER_HEADINGS, ("moment", "type", "amount", "currency"))

# Its account files and security account files give a purchase opposite signs.
_PORTFOLIO_PERFORMANCE = Layout(
    {
        "moment": ("Date", "Datum"),
        "type": ("Type", "Typ"),
        "value": ("Value", "Wert"),
        "currency": ("Transaction Currency", "Buchungswährung"),
        "gross": ("Gross Amount", "Bruttobetrag"),
        "security_currency": ("Currency Gross Amount", "Währung Bruttobetrag"),
        "rate": ("Exchange Rate", "Wechselkurs"),
        "cost": ("Fees", "Gebühren"),
        "tax": ("Taxes", "Steuern"),
        "units": ("Shares", "Stück"),
        "isin": ("ISIN",),
        "ticker": ("Ticker Symbol",),
        "name": ("Security Name", "Wertpapiername"),
        "note": ("Note", "Notiz"),
    },
    ("moment", "type", "value", "currency"),
)
_PORTFOLIO_PERFORMANCE_WORDS = {
    Meaning.DEPOSIT: "Einlage",
    Meaning.WITHDRAWAL: "Removal/Entnahme",
    Meaning.INTEREST: "Zinsen",
    Meaning.INTEREST_CHARGE: "Interest Charge/Zinsbelastung",
    Meaning.FEE: "Fees/Gebühren/Taxes/Steuern",
    Meaning.REFUND: "Fees Refund/Gebührenerstattung/Tax Refund/Steuerrückerstattung",
    Meaning.INBOUND: "Transfer (Inbound)/Umbuchung (Eingang)/Delivery (Inbound)/Einlieferung",
    Meaning.OUTBOUND: "Transfer (Outbound)/Umbuchung (Ausgang)/Delivery (Outbound)/Auslieferung",
}

KNOWN_WORDS = {
    normalized(word): Meaning(type_) for type_, words in GT_WORDS.items() for word in words
} | {
    normalized(word): meaning
    for meaning, words in _PORTFOLIO_PERFORMANCE_WORDS.items()
    for word in words.split("/")
}

TRANSACTION_FILES = FileKind(
    "transactions",
    {
        "moment": N_("Date"),
        "type": N_("Type"),
        "amount": N_("Net amount with its sign"),
        "value": N_("Net amount, signed by the type"),
        "debit": N_("Debit"),
        "credit": N_("Credit"),
        "currency": N_("Currency"),
        "name": N_("Security"),
        "isin": N_("ISIN"),
        "ticker": N_("Ticker"),
        "units": N_("Quantity"),
        "price": N_("Unit price"),
        "cost": N_("Costs"),
        "tax": N_("Taxes"),
        "accrued_interest": N_("Accrued interest"),
        "security_currency": N_("Currency of the security"),
        "gross": N_("Gross amount in that currency"),
        "rate": N_("Exchange rate"),
        "note": N_("Note"),
        "cash_account": N_("Cash account"),
        "ex_day": N_("Ex-date"),
        "taxable": N_("Taxable"),
        "value_per_point": N_("Value per point"),
        "order": N_("Number that pairs a transfer"),
        "link": N_("Link to another line"),
        "marker": N_("Margin marker"),
    },
    needs=[("moment",), ("amount", "value", "debit", "credit")],
    layouts=[GT_LAYOUT, _PORTFOLIO_PERFORMANCE],
)
