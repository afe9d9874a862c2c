"""The ledger's vocabulary. Transaction types have GT's numbers, kinds GT's names."""

from typing import Any

from sqlalchemy import Table

from gtdesk.codes import Code
from gtdesk.i18n import N_, _
from gtdesk.store.schema import holdings

SIMULATION_CLIENT = 1


class TransactionType(Code):
    WITHDRAWAL = 0, N_("Withdrawal")
    DEPOSIT = 1, N_("Deposit")
    INTEREST = 2, N_("Interest")
    FEE = 3, N_("Fee")
    BUY = 4, N_("Purchase")
    SELL = 5, N_("Sale")
    DIVIDEND = 6, N_("Dividend")
    FINANCE_COST = 7, N_("Finance cost")


TRANSFERS = (TransactionType.WITHDRAWAL, TransactionType.DEPOSIT)
TRADES = (TransactionType.BUY, TransactionType.SELL)


class HoldingTable(Code):
    BALANCES = 0, N_("Cash balances")
    DEPOSITS = 1, N_("Deposits and withdrawals")
    POSITIONS = 2, N_("Security holdings")

    @property
    def schema(self) -> Table[Any]:
        tables: tuple[Table[Any], ...] = (holdings.balance, holdings.deposit, holdings.position)
        return tables[self]


class DeviationKind(Code):
    MISSING_ROW = 0, N_("Missing holdings entry")
    EXTRA_ROW = 1, N_("Surplus holdings entry")
    VALUES = 2, N_("Wrong amounts")
    ROW_HOLDINGS = 3, N_("Wrong held quantity")
    PERIOD_CHAIN = 4, N_("Overlapping periods")
    ORPHAN_DATE = 5, N_("Period without transaction or split")
    TENANT_PORTFOLIO = 6, N_("Wrong client or portfolio")

    @property
    def meaning(self) -> str:
        return _(_MEANINGS[self])


_MEANINGS = {
    DeviationKind.MISSING_ROW: N_("A day with a transaction or a split has no entry."),
    DeviationKind.EXTRA_ROW: N_("An entry exists for which there is no transaction."),
    DeviationKind.VALUES: N_("The amounts do not match the transactions."),
    DeviationKind.ROW_HOLDINGS: N_(
        "The quantity or its split factor does not match the trades and splits."
    ),
    DeviationKind.PERIOD_CHAIN: N_("The entry does not end on the day before the next change."),
    DeviationKind.ORPHAN_DATE: N_("The entry starts on a day with neither a trade nor a split."),
    DeviationKind.TENANT_PORTFOLIO: N_(
        "The entry names the wrong client or portfolio, or the wrong currency pair for one."
    ),
}


class Absence(Code):
    """Why a trading day lacks a price or a rate."""

    NO_PRICE = 0, N_("Price missing")
    NO_RATE = 1, N_("Exchange rate missing")
    HOLIDAY = 2, N_("Holiday")
    NOT_TRADED = 3, N_("Not traded")
    NOT_YET = 4, N_("No close yet")
    OPEN_QUESTION = 5, N_("Open question")


COLUMN_TITLES = {
    "first_day": N_("First day"),
    "last_day": N_("Last day"),
    "client_id": N_("Client"),
    "portfolio_id": N_("Portfolio"),
    "client_pair_id": N_("Currency pair of the client"),
    "portfolio_pair_id": N_("Currency pair of the portfolio"),
    "balance": N_("Balance"),
    "transfers": N_("Deposits and withdrawals"),
    "interest": N_("Interest"),
    "fees": N_("Fees"),
    "trades": N_("Purchases and sales"),
    "dividends": N_("Dividends"),
    "finance_costs": N_("Finance costs"),
    "deposit": N_("Deposits and withdrawals"),
    "in_client_currency": N_("Deposits in the client’s currency"),
    "in_portfolio_currency": N_("Deposits in the portfolio’s currency"),
    "units": N_("Quantity"),
    "split_factor": N_("Split factor"),
    "margin_average_price": N_("Average opening price"),
}
