"""Puts the findings of a holdings check into names and words."""

from dataclasses import dataclass
from datetime import date

from sqlalchemy import Connection

from gtdesk import formats
from gtdesk.i18n import _
from gtdesk.ledger import reading
from gtdesk.ledger.book import HoldingFinding, Value
from gtdesk.ledger.codes import COLUMN_TITLES, DeviationKind, HoldingTable
from gtdesk.queue.entities import CLIENT, CURRENCY_PAIR, PORTFOLIO, SECURITY

SMALLEST_IN_CENTS = 0.01  # a smaller difference needs all decimals to show


@dataclass(frozen=True, slots=True)
class FindingRow:
    """A finding with the names of all that it speaks of."""

    table: HoldingTable
    kind: DeviationKind
    client_id: int
    client: str
    account_id: int
    account: str  # with its portfolio
    security_id: int | None
    security: str
    day: date
    column: str | None  # GT's name; a missing or surplus entry has none
    column_title: str
    expected: Value
    actual: Value
    expected_text: str
    actual_text: str
    difference: float | None  # stored less expected, where both are amounts or quantities
    currency: str  # empty unless the values are money
    is_deviation: bool  # False where GT merely calculates differently
    note: str

    def rounded(self, value: Value, text: str = "") -> str:
        """Money in cents and a quantity in full. Any other value reads as `text`."""
        if not isinstance(value, float):
            return text
        is_in_cents = self.currency and abs(self.difference or 1) >= SMALLEST_IN_CENTS
        return formats.money(value) if is_in_cents else formats.number(value)


class Names:
    """Of clients, accounts and instruments. One that is unknown is called by its id.

    With `client_id` it knows no name of any other client's, to which a damaged row may point.
    """

    def __init__(self, db: Connection, client_id: int | None = None) -> None:
        self._clients = {
            id_: name if client_id in (None, id_) else _("another client")
            for id_, name in CLIENT.names(db).items()
        }
        self._accounts = reading.account_names(db, client_id)
        portfolio_ids = None if client_id is None else reading.portfolio_ids(db, client_id)
        self._instruments = SECURITY.names(db) | CURRENCY_PAIR.names(db)
        self._by_column = {
            "client_id": self._clients,
            "portfolio_id": PORTFOLIO.names(db, portfolio_ids),
            "client_pair_id": self._instruments,
            "portfolio_pair_id": self._instruments,
        }

    def client(self, id_: int) -> str:
        return _named(self._clients, id_)

    def instrument(self, id_: int | None) -> str:
        return "" if id_ is None else _named(self._instruments, id_)

    def account(self, id_: int | None) -> str:
        known = self._accounts.get(id_ or 0)
        return f"{known.portfolio} / {known.name}" if known else str(id_)

    def currency(self, account_id: int | None, column: str | None = None) -> str:
        """That of a cash account, or of one of its converted sums."""
        if (known := self._accounts.get(account_id or 0)) is None:
            return ""
        if column == "in_client_currency":
            return known.client_currency
        return known.portfolio_currency if column == "in_portfolio_currency" else known.currency

    def row(self, found: HoldingFinding) -> FindingRow:
        column, expected, actual = found.column, found.expected, found.actual
        is_number = isinstance(expected, float) or isinstance(actual, float)
        is_money = is_number and found.table is not HoldingTable.POSITIONS
        difference = None
        if isinstance(expected, float) and isinstance(actual, float):
            difference = actual - expected
        return FindingRow(
            table=found.table,
            kind=found.kind,
            client_id=found.client_id,
            client=self.client(found.client_id),
            account_id=found.account_id,
            account=self.account(found.account_id),
            security_id=found.security_id,
            security=self.instrument(found.security_id),
            day=found.day,
            column=None if column is None else found.table.schema.c[column].name,
            column_title="" if column is None else _(COLUMN_TITLES[column]),
            expected=expected,
            actual=actual,
            expected_text=self._text(column, expected),
            actual_text=self._text(column, actual),
            difference=difference,
            currency=self.currency(found.account_id, column) if is_money else "",
            is_deviation=found.is_deviation,
            note=_("GT calculates this differently.") if found.by_gt_rule else "",
        )

    def unchecked(self, causes: dict[int, str]) -> tuple[str, ...]:
        """A sentence for each of these clients. A cause that is not known is empty."""
        with_cause = _("{client} ({id}) cannot be checked: {cause}")
        without = _("{client} ({id}) has not been checked.")
        return tuple(
            (with_cause if cause else without).format(client=self.client(id_), id=id_, cause=cause)
            for id_, cause in sorted(causes.items())
        )

    def _text(self, column: str | None, value: Value) -> str:
        if value is None:
            if column in (None, "first_day"):
                return _("no entry")
            return _("open") if column == "last_day" else _("none")
        if isinstance(value, date):
            return value.isoformat()
        if column in self._by_column:
            return _named(self._by_column[column], int(value))
        return formats.number(value)


def _named(names: dict[int, str], id_: int) -> str:
    return names.get(id_) or str(id_)
