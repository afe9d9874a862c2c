"""The holdings of GT V0.36, which counts finance costs as fees and rounds balances."""

from dataclasses import replace

import numpy as np
from sqlalchemy import Connection, bindparam, select, update

from gtdesk.ledger import queries, reading
from gtdesk.ledger.arrays import by_id, day_keys, running_sums
from gtdesk.ledger.book import Accounts, BalanceField, Book, Holdings, Payments
from gtdesk.ledger.codes import HoldingTable, TransactionType
from gtdesk.ledger.comparison import STANDARD, Standard
from gtdesk.ledger.tolerances import AMOUNT, FLOAT_NOISE, OLD_AMOUNT
from gtdesk.market.currencies import Precision
from gtdesk.store.columns import Array, Rows, read
from gtdesk.store.schema.holdings import balance

OLD_STANDARD: Standard = {
    table: {
        kind: {name: OLD_AMOUNT if usual is AMOUNT else usual for name, usual in columns.items()}
        for kind, columns in kinds.items()
    }
    for table, kinds in STANDARD.items()
}


def comparable(db: Connection, book: Book, precision: Precision) -> tuple[Book, Holdings]:
    """The book as that version counts it, and the holdings from tables of that version."""
    payments, ids = book.payments.copy(), book.accounts["id"].tolist()
    payments["type"][payments["type"] == TransactionType.FINANCE_COST] = TransactionType.FEE
    balances = queries.OLD_BALANCES.read(db, ids=ids)
    balances["balance"] = _unrounded(balances, payments, book.accounts, precision)
    stored = Holdings(
        balances,
        queries.HOLDINGS[HoldingTable.DEPOSITS].read(db, ids=ids),
        queries.HOLDINGS[HoldingTable.POSITIONS].read(db, ids=ids),
    )
    return replace(book, payments=payments), stored


def modernise(db: Connection) -> None:
    """Move finance costs out of the fees, and undo the rounding of balances.

    Any other difference from the transactions stays, so that the check finds it.
    """
    precision = reading.PriceCache(db).precision(db)
    for client_id in reading.client_names(db):
        _modernise(db, reading.accounts_of(db, [client_id]), precision)


def _modernise(db: Connection, accounts: Accounts, precision: Precision) -> None:
    account_ids = accounts["id"].tolist()
    payments = reading.payments_of(db, account_ids)
    stored = read(
        db,
        select(*balance.c["account_id", "first_day", "balance"]).where(
            balance.c.account_id.in_(account_ids)
        ),
    )
    is_finance_cost = payments["type"] == TransactionType.FINANCE_COST
    costs = _sums_until(stored, payments, np.where(is_finance_cost, payments["amount"], 0.0))
    balances = _unrounded(stored, payments, accounts, precision)

    changed = (costs != 0) | (np.abs(balances - stored["balance"]) > FLOAT_NOISE.absolute)
    if not changed.any():
        return
    fields = (stored["account_id"], stored["first_day"], costs, balances)
    db.execute(
        update(balance)
        .where(
            balance.c.account_id == bindparam("account"), balance.c.first_day == bindparam("day")
        )
        .values(
            fees=balance.c.fees - bindparam("costs"),
            finance_costs=bindparam("costs"),
            balance=bindparam("exact"),
            written_at=balance.c.written_at,
        ),
        [
            dict(zip(("account", "day", "costs", "exact"), row, strict=True))
            for row in zip(*(values[changed].tolist() for values in fields), strict=True)
        ],
    )


def _unrounded(
    stored: Rows[BalanceField], payments: Payments, accounts: Accounts, precision: Precision
) -> Array:
    """Each stored balance or, where that is only rounded, the exact one."""
    exact = _sums_until(stored, payments, payments["amount"])
    currencies = by_id(accounts, stored["account_id"])["currency"].tolist()
    units = np.array([precision.smallest_unit(currency) for currency in currencies])
    # V0.36 rounds again on each replay, so a sound balance may be off by nearly a whole unit.
    only_rounded = np.abs(stored["balance"] - exact) < units * 0.999
    return np.where(only_rounded, exact, stored["balance"])


def _sums_until(stored: Rows[BalanceField], payments: Payments, amounts: Array) -> Array:
    """For each stored row, the sum of its account's amounts up to its first day."""
    count = np.searchsorted(
        day_keys(payments["account_id"], payments["day"]),
        day_keys(stored["account_id"], stored["first_day"]),
        side="right",
    )
    sums = np.append(0.0, running_sums(payments["account_id"], amounts))[count]
    same_account = np.append(-1, payments["account_id"])[count] == stored["account_id"]
    sums_of_account: Array = np.where(same_account, sums, 0.0)
    return sums_of_account
