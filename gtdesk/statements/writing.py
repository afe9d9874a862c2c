"""Writes transactions as GT's export does: a file for each security account."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import date
from typing import Any

from sqlalchemy import Connection, select

from gtdesk import i18n
from gtdesk.csv_files.files import as_cell, as_csv, guarded
from gtdesk.csv_files.table import normalized
from gtdesk.ledger.codes import TRANSFERS, TransactionType
from gtdesk.ledger.entries import Entry, entries_where, fitting_rate
from gtdesk.ledger.facts import Facts
from gtdesk.statements.layouts import (
    FURTHER_HEADINGS,
    GT_HEADINGS,
    GT_WORDS,
    MARGIN_MARKER,
    REVERSED_MARKER,
)
from gtdesk.store.schema.accounts import account, cash_account, portfolio
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.market import security

FILE_PREFIX = "gt_transactions_"
ZIP_NAME = "gt_transaction_export.zip"


def transaction_files(
    db: Connection, portfolio_ids: Collection[int], first: date, last: date
) -> dict[str, str]:
    """The texts by their files' names, in the current language."""
    return _Writer(db, portfolio_ids, first, last).files()


class _Writer:
    def __init__(
        self, db: Connection, portfolio_ids: Collection[int], first: date, last: date
    ) -> None:
        self._facts = Facts(db)
        self._language = int(i18n.language() == "de")
        listed = select(
            *account.c["id", "name", "portfolio_id"],
            cash_account.c.currency,
            portfolio.c.name.label("portfolio"),
        ).select_from(account.join(portfolio).outerjoin(cash_account))
        self._accounts = {row.id: row for row in db.execute(listed.order_by(account.c.id))}
        theirs = select(account.c.id).where(account.c.portfolio_id.in_(portfolio_ids))
        chosen = transaction.c.cash_account_id.in_(theirs), transaction.c.day.between(first, last)
        self._entries = {entry.id: entry for entry in entries_where(db, *chosen)}
        traded = security.c.id.in_(select(transaction.c.security_id).where(*chosen))
        named = select(*security.c["id", "ticker", "name", "isin", "currency"]).where(traded)
        self._securities = {row.id: row for row in db.execute(named)}
        self._currencies = Counter((a.portfolio_id, a.currency) for a in self._accounts.values())
        # A booking without a security goes with its portfolio's first security account.
        self._owners: dict[int, Any] = {}
        for each in sorted(self._accounts.values(), key=lambda each: each.currency is not None):
            self._owners.setdefault(each.portfolio_id, each)

    def files(self) -> dict[str, str]:
        groups: dict[Any, list[Entry]] = defaultdict(list)
        for entry in self._entries.values():
            groups[self._owner(entry)].append(entry)
        names = Counter(normalized(owner.name) for owner in groups)
        files: dict[str, str] = {}
        for owner, entries in groups.items():
            if owner.currency:
                title = f"portfolio_{owner.portfolio}"
            elif names[normalized(owner.name)] > 1:
                title = f"{owner.portfolio} {owner.name}"
            else:
                title = owner.name
            stem = FILE_PREFIX + re.sub(r'[\\/:*?"<>|;\x00-\x1f]', "_", title).strip()
            name = f"{stem}_{owner.id}.csv" if f"{stem}.csv" in files else f"{stem}.csv"
            files[name] = self._text(entries)
        return files

    def _owner(self, entry: Entry) -> Any:
        if entry.security_account_id:
            return self._accounts[entry.security_account_id]
        return self._owners[self._accounts[entry.cash_account_id].portfolio_id]

    def _text(self, entries: list[Entry]) -> str:
        orders: dict[date, dict[int, int]] = defaultdict(dict)
        rows = [self._cells(entry, orders[entry.day]) for entry in entries]
        further = {k: names for k, names in FURTHER_HEADINGS.items() if any(r[k] for r in rows)}
        headings = GT_HEADINGS | further
        header = [names[self._language] for names in headings.values()]
        return as_csv([header, *([row[key] for key in headings] for row in rows)])

    def _cells(self, entry: Entry, orders: dict[int, int]) -> dict[str, str]:
        """`orders` numbers the day's transfers."""
        paying = self._accounts[entry.cash_account_id]
        is_one_of_several = self._currencies[paying.portfolio_id, paying.currency] > 1
        cells: dict[str, str] = defaultdict(str)
        cells |= {
            "moment": f"{entry.day:%d.%m.%Y} {entry.booked_at:%H:%M}",
            "order": "0",
            "type": GT_WORDS[TransactionType(entry.type)][self._language],
            "currency": paying.currency,
            "cash_account": _text(paying.name) if is_one_of_several else "",
            "ex_day": f"{entry.ex_day:%d.%m.%Y}" if entry.ex_day else "",
            "taxable": "1" if entry.taxable else "",
            "note": guarded(" ".join((entry.note or "").splitlines())),
            **{key: as_cell(getattr(entry, key), 2) for key in ("amount", "cost", "tax")},
        }
        if entry.security_id:
            cells |= self._of_security(entry)
        elif entry.type == TransactionType.FEE:
            cells |= {"amount": as_cell(-entry.amount, 2), "marker": REVERSED_MARKER}
        elif entry.type in TRANSFERS and (other := self._entries.get(entry.connected_id)):
            sent, received = sorted((entry, other), key=lambda leg: leg.type)
            if self._owner(other) == self._owner(entry):
                cells["order"] = str(orders.setdefault(sent.id or 0, len(orders) + 1))
                cells["rate"] = as_cell(self._rate(sent, received), 2)
            else:
                cells["link"] = str(sent.id)
        return cells

    def _of_security(self, entry: Entry) -> dict[str, str]:
        traded = self._securities[entry.security_id]
        cells = {key: _text(getattr(traded, key)) for key in ("ticker", "name", "isin")}
        cells |= {"security_currency": traded.currency, "units": as_cell(entry.units)}
        cells |= {"price": as_cell(entry.price, 2), "rate": as_cell(entry.rate, 2)}
        if not self._facts.security(traded.id).is_margin:
            return cells | {"accrued_interest": as_cell(entry.accrued_interest, 2)}
        if entry.is_trade:
            cells["marker"] = MARGIN_MARKER
        if entry.is_trade and entry.connected_id is None:
            cells |= {"link": str(entry.id), "value_per_point": as_cell(entry.value_per_point or 1)}
        elif entry.connected_id is not None:
            cells["link"] = str(entry.connected_id)
        return cells

    def _rate(self, sent: Entry, received: Entry) -> float | None:
        source, target = (self._accounts[leg.cash_account_id].currency for leg in (sent, received))
        if source == target:
            return None
        unit = self._facts.precision.smallest_unit(source)
        return fitting_rate(sent.rate, -sent.amount - (sent.cost or 0), received.amount, unit / 2)


def _text(name: str | None) -> str:
    """GT's import knows no quoting."""
    return guarded(" ".join((name or "").replace(";", ",").replace('"', "'").split()))
