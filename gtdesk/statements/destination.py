"""Finds the accounts and securities of a file's lines, which name no ids and no accounts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from gtdesk.csv_files.table import normalized
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.ledger.accounts import Account
from gtdesk.ledger.drafts import BookingRefused
from gtdesk.market.securities import Security
from gtdesk.statements.reading import StatementLine
from gtdesk.store.records import records
from gtdesk.store.schema.accounts import account, cash_account
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.market import security

MissingRecord = Account | Security  # not stored, and filled in as far as a file tells


class _KnownAccount(NamedTuple):
    id: int
    name: str
    currency: str | None  # None for a security account
    security_account_id: int | None


class _KnownSecurity(NamedTuple):
    id: int
    currency: str
    isin: str | None


class Destination:
    """The portfolio of `account_id`. Where several accounts fit, the two given are preferred."""

    def __init__(self, db: Connection, account_id: int, cash_account_id: int | None) -> None:
        owners = select(account.c.portfolio_id, account.c.client_id).filter_by(id=account_id)
        if (found := db.execute(owners).first()) is None:
            raise DeskError(_("Account {id} does not exist.").format(id=account_id))
        self.portfolio_id, client_id = found
        listed = (
            select(*account.c["id", "name"], *cash_account.c["currency", "security_account_id"])
            .outerjoin_from(account, cash_account)
            .where(account.c.portfolio_id == self.portfolio_id)
        )
        self._accounts = [_KnownAccount(**row) for row in records(db, listed)]
        self._custody_ids = [each.id for each in self._accounts if each.currency is None]
        self._chosen = (account_id, cash_account_id)

        self._securities: dict[tuple[str, str], list[_KnownSecurity]] = defaultdict(list)
        owner = security.c.private_client_id
        known = select(*security.c["id", "currency", "isin", "ticker", "name"])
        for row in db.execute(known.where(owner.is_(None) | (owner == client_id))):
            found_security = _KnownSecurity(id=row.id, currency=row.currency, isin=row.isin)
            for key in ("isin", "ticker", "name"):
                if text := normalized(getattr(row, key) or ""):
                    self._securities[key, text].append(found_security)

    @property
    def cash_currencies(self) -> dict[int, str]:
        return {each.id: each.currency for each in self._accounts if each.currency}

    @property
    def sole_currency(self) -> str:
        """That of the chosen cash account, or of all. Empty if they differ."""
        currencies = self.cash_currencies
        chosen = [currencies[id_] for id_ in self._chosen if id_ in currencies][-1:]
        fitting = set(chosen or currencies.values())
        return fitting.pop() if len(fitting) == 1 else ""

    def cash_account(self, item: StatementLine) -> int:
        currency, name = item.currency, normalized(item.cash_account)
        fitting = [each for each in self._accounts if each.currency == currency]
        if not fitting:
            raise BookingRefused(
                _("The portfolio has no cash account in {currency}.").format(currency=currency)
            )
        named = [each for each in fitting if name and normalized(each.name) == name]
        chosen = [each for each in fitting if each.id in self._chosen]
        connected = [each for each in fitting if each.security_account_id == self._chosen[0]]
        best, *others = named or chosen or connected or fitting
        if others:
            raise BookingRefused(
                _("The portfolio has several cash accounts in {currency}. Choose one.").format(
                    currency=currency
                )
            )
        return best.id

    def security_account(self) -> int:
        fitting = [id_ for id_ in self._custody_ids if id_ in self._chosen] or self._custody_ids
        if not fitting:
            raise BookingRefused(_("The portfolio has no security account."))
        if len(fitting) > 1:
            raise BookingRefused(_("Choose the security account that this line belongs to."))
        return fitting[0]

    def others_known_until(self, db: Connection) -> date | None:
        """From this day on, the file of another security account may be missing.

        GT writes one for each, though they share the portfolio's cash accounts.
        """
        if len(self._custody_ids) < 2:
            return None
        last_day = select(func.max(transaction.c.day))
        return min(
            db.scalar(last_day.filter_by(security_account_id=id_)) or date.min
            for id_ in self._custody_ids
            if id_ not in self._chosen
        )

    def security(self, item: StatementLine) -> int:
        fitting = self._fitting(item)
        if len(fitting) > 1:
            raise BookingRefused(
                _("Several securities fit “{name}”.").format(name=item.security_name)
            )
        if not fitting:
            raise BookingRefused(
                _("There is no security “{name}” in {currency}. Add it first.").format(
                    name=item.security_name, currency=item.security_currency or item.currency
                )
            )
        return fitting[0]

    def has_account(self, currency: str | None) -> bool:
        """A cash account in that currency or, for None, a security account."""
        return any(each.currency == currency for each in self._accounts)

    def knows_security(self, item: StatementLine) -> bool:
        return bool(self._fitting(item))

    def _fitting(self, item: StatementLine) -> list[int]:
        """By ISIN, name or ticker. A security with another ISIN or currency is never meant."""
        isin = normalized(item.isin)
        several: list[int] = []
        for key in ("isin", "name", "ticker"):
            fitting = [
                each.id
                for each in self._securities.get((key, normalized(getattr(item, key))), ())
                if item.security_currency in ("", each.currency)
                and not (isin and each.isin and normalized(each.isin) != isin)
            ]
            if len(fitting) == 1:
                return fitting
            several += fitting
        return several


def destinations(
    db: Connection, account_ids: Sequence[int], cash_account_id: int | None
) -> list[Destination]:
    """One for each account. The cash account must be in the portfolio of one of them."""
    found = [Destination(db, id_, cash_account_id) for id_ in account_ids]
    if cash_account_id and not any(cash_account_id in each.cash_currencies for each in found):
        raise DeskError(_("Choose a cash account of the same portfolio."))
    return found


def lacking(lines: Mapping[StatementLine, Destination]) -> list[MissingRecord]:
    """What has to be added before these lines can be booked: accounts, then securities."""
    accounts: dict[tuple[int, str | None], Account] = {}
    securities: dict[tuple[str, str], Security] = {}
    for item, place in lines.items():
        for currency in (item.currency, None) if item.has_security else (item.currency,):
            if not place.has_account(currency):
                accounts[place.portfolio_id, currency] = Account(
                    portfolio_id=place.portfolio_id, name=currency or "", currency=currency
                )
        if item.has_security and item.security_name and not place.knows_security(item):
            unknown = _as_security(item)
            securities.setdefault(
                (normalized(item.isin or unknown.name), unknown.currency), unknown
            )
    return [*accounts.values(), *securities.values()]


def _as_security(item: StatementLine) -> Security:
    return Security(
        name=item.name or item.ticker or item.isin,
        isin=item.isin or None,
        ticker=item.ticker or None,
        currency=item.security_currency or item.currency,
        exchange_id=0,
        asset_class_id=0,
    )
