"""Finds the lines of a file that are booked already. A transaction matches one line at most."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date
from operator import eq

from sqlalchemy import Connection, insert, select

from gtdesk.ledger.drafts import BookingRefused
from gtdesk.market.currencies import Precision
from gtdesk.statements.destination import Destination
from gtdesk.statements.reading import StatementLine
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.clients import imported_line

_COMPARED = ("day", "type", "amount", "security_account_id", "security_id", "units")


class DuplicateFinder:
    """Compares times of day only if both sides have one, as spreadsheets and forms drop them."""

    def __init__(self, db: Connection, destination: Destination, precision: Precision) -> None:
        self._precision = precision
        self._db = db
        self._destination = destination
        self._minutes: dict[int, int | None] = {}
        self._ids: dict[str, list[int]] = defaultdict(list)
        lines = select(*imported_line.c["fingerprint", "transaction_id", "minute"])
        theirs = lines.filter_by(portfolio_id=destination.portfolio_id)
        for fingerprint, id_, minute in db.execute(theirs):
            self._ids[fingerprint].append(id_)
            self._minutes[id_] = minute
        for account_id, currency in destination.cash_currencies.items():
            stored = select(*transaction.c["id", *_COMPARED]).filter_by(cash_account_id=account_id)
            for id_, *figures in db.execute(stored.order_by(transaction.c.id)):
                self._ids[_fingerprint(currency, *figures)].append(id_)

    def among(self, items: Iterable[StatementLine]) -> dict[StatementLine, int]:
        """By line, the id of the matching transaction. Equal minutes are matched first."""
        candidates = []
        for item in items:
            with suppress(BookingRefused):  # its security is unknown, so it cannot have been booked
                rounded = replace(item, amount=self._precision.rounded(item.amount, item.currency))
                prints = dict.fromkeys(map(self._fingerprint_of, (item, rounded)))
                candidates.append((item, [id_ for each in prints for id_ in self._ids[each]]))
        duplicates: dict[StatementLine, int] = {}
        taken: set[int] = set()
        for agree in (eq, _lacks_one):
            for item, ids in candidates:
                free = (id_ for id_ in ids if id_ not in taken)
                fitting = (id_ for id_ in free if agree(item.minute, self._minutes.get(id_)))
                if item not in duplicates and (duplicate_id := next(fitting, None)) is not None:
                    duplicates[item] = duplicate_id
                    taken.add(duplicate_id)
        return duplicates

    def remember(self, booked: Mapping[int, StatementLine]) -> None:
        """Store the lines' fingerprints, so that they still match after a transaction is edited."""
        rows = [
            {
                "transaction_id": id_,
                "portfolio_id": self._destination.portfolio_id,
                "fingerprint": self._fingerprint_of(item),
                "minute": item.minute,
            }
            for id_, item in booked.items()
        ]
        if rows:
            self._db.execute(insert(imported_line), rows)

    def _fingerprint_of(self, item: StatementLine) -> str:
        cash = (item.currency, item.moment.date(), item.type, item.amount)
        if not item.has_security:
            return _fingerprint(*cash, None, None, None)
        place = self._destination
        return _fingerprint(*cash, place.security_account(), place.security(item), item.units)


def _lacks_one(minute: int | None, other: int | None) -> bool:
    return minute is None or other is None


def _fingerprint(
    currency: str,
    day: date,
    type_: int,
    amount: float,
    security_account_id: int | None,
    security_id: int | None,
    units: float | None,
) -> str:
    cash = f"{day} {type_:d} {amount:z.8f} {currency}"
    # Spreadsheets save a long fraction with fewer digits.
    return f"{cash} {security_account_id} {security_id} {units or 0:.6g}" if security_id else cash
