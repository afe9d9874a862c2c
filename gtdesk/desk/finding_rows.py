"""Puts the findings of a holdings check into names and words."""

from dataclasses import dataclass
from datetime import date, datetime

from sqlalchemy import Connection, select

from gtdesk import formats
from gtdesk.i18n import _
from gtdesk.ledger.book import HoldingFinding, Value
from gtdesk.ledger.codes import COLUMN_TITLES, DeviationKind, HoldingTable
from gtdesk.ledger.pending_rebuilds import PendingRebuilds
from gtdesk.queue.entities import CLIENT, CURRENCY_PAIR, PORTFOLIO, SECURITY
from gtdesk.store.schema.accounts import account


@dataclass(frozen=True)
class FindingRow:
    """A finding with the names of all that it speaks of."""

    id: int | None  # None unless it is stored
    table: HoldingTable
    kind: DeviationKind
    client_id: int
    client: str
    account_id: int
    account: str
    security_id: int | None
    security: str
    day: date
    column: str | None  # GT's name; a missing or surplus entry has none
    column_title: str
    expected: Value
    actual: Value
    expected_text: str
    actual_text: str
    is_deviation: bool  # False where GT merely calculates differently
    note: str  # that a rebuild will mend it, GT calculates it differently, or it may be outdated
    is_being_mended: bool
    acknowledged_at: datetime | None


class Names:
    def __init__(self, db: Connection, found: list[HoldingFinding]) -> None:
        self._rebuilds = PendingRebuilds(db)
        self._clients = CLIENT.names(db)
        self._accounts = dict(db.execute(select(account.c.id, account.c.name)).all())
        self._securities = SECURITY.names(db, {each.security_id or 0 for each in found})
        pairs = CURRENCY_PAIR.names(db)
        self._by_column = {
            "client_id": self._clients,
            "portfolio_id": PORTFOLIO.names(db),
            "client_pair_id": pairs,
            "portfolio_pair_id": pairs,
        }

    def row(
        self,
        found: HoldingFinding,
        id_: int | None = None,
        acknowledged_at: datetime | None = None,
        is_outdated: bool = False,
    ) -> FindingRow:
        security_id, column = found.security_id, found.column
        is_being_mended = self._rebuilds.will_fix(found)
        return FindingRow(
            id=id_,
            table=found.table,
            kind=found.kind,
            client_id=found.client_id,
            client=_named(self._clients, found.client_id),
            account_id=found.account_id,
            account=_named(self._accounts, found.account_id),
            security_id=security_id,
            security="" if security_id is None else _named(self._securities, security_id),
            day=found.day,
            column=None if column is None else found.table.schema.c[column].name,
            column_title="" if column is None else _(COLUMN_TITLES[column]),
            expected=found.expected,
            actual=found.actual,
            expected_text=self._text(column, found.expected),
            actual_text=self._text(column, found.actual),
            is_deviation=found.is_deviation,
            note=_note(found, is_being_mended, is_outdated),
            is_being_mended=is_being_mended,
            acknowledged_at=acknowledged_at,
        )

    def unchecked(self, causes: dict[int, str]) -> tuple[str, ...]:
        """A sentence for each of these clients. A cause that is not known is empty."""
        with_cause = _("{client} ({id}) cannot be checked: {cause}")
        without = _("{client} ({id}) has not been checked.")
        return tuple(
            (with_cause if cause else without).format(
                client=_named(self._clients, id_), id=id_, cause=cause
            )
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
    return names.get(id_, str(id_))


def _note(found: HoldingFinding, is_being_mended: bool, is_outdated: bool) -> str:
    if is_being_mended:
        return _("Rebuild under way: it will fix this.")
    if not found.by_gt_rule:
        return _("Perhaps outdated.") if is_outdated else ""
    if found.is_deviation:
        return _("GT calculates this differently, so a rebuild on the server will not clear it.")
    return _("GT calculates this differently.")
