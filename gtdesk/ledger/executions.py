"""Recognises a standing order's booking and a bank's line as the same execution of the order.

The order calculates from the close, whereas the bank has traded at another price, so their figures
differ slightly. Whichever of the two comes first, only the bank's figures are booked in the end.
"""

import math

from sqlalchemy import ColumnElement, Connection

from gtdesk.ledger import tolerances
from gtdesk.ledger.entries import Entry, entries_where
from gtdesk.store.schema.bookings import transaction


def same_execution(db: Connection, entry: Entry, *among: ColumnElement[bool]) -> list[Entry]:
    """The stored transactions that may be `entry`, the one with the nearest amount first.

    They have its day, type and accounts. A trade also has its security, and its quantity or nearly
    its amount. Any other booking has exactly its amount.
    """
    keys = ("day", "type", "cash_account_id", "security_account_id", "security_id")
    alike = entries_where(db, *(transaction.c[key] == getattr(entry, key) for key in keys), *among)
    tolerance = tolerances.ORDER_AMOUNT if entry.is_trade else 0
    found = (
        each
        for each in alike
        if math.isclose(each.amount, entry.amount, rel_tol=tolerance)
        or (entry.is_trade and each.units == entry.units)
    )
    return sorted(found, key=lambda each: abs(each.amount - entry.amount))
