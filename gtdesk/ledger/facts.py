"""The accounts, securities and days that bookings are checked against, each read once."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from gtdesk.i18n import _
from gtdesk.ledger.drafts import BookingRefused
from gtdesk.market.codes import MARGIN_KINDS
from gtdesk.market.currencies import Precision
from gtdesk.market.settings import CURRENCY_PRECISION
from gtdesk.market.splits import Split, factor_since, splits_of
from gtdesk.store.records import records
from gtdesk.store.schema.accounts import account, cash_account, portfolio, trading_period
from gtdesk.store.schema.calendars import candidate_day
from gtdesk.store.schema.market import asset_class, security
from gtdesk.store.schema.users import client


class TradingPeriod(NamedTuple):
    category: int | None  # None: any
    instrument_kind: int
    first_day: date
    last_day: date | None


@dataclass(frozen=True)
class TradedSecurity:
    id: int
    name: str
    currency: str
    category: int
    instrument_kind: int
    splits: list[Split]

    @property
    def is_margin(self) -> bool:
        return self.instrument_kind in MARGIN_KINDS

    def factor_since(self, day: date) -> float:
        return factor_since(self.splits, day)

    def units_today(self, units: float | None, day: date) -> float:
        """What a quantity of that day has become through the splits since."""
        return (units or 0) * self.factor_since(day)


@dataclass(frozen=True)
class AccountFacts:
    id: int
    name: str
    client_id: int
    closed_until: date | None
    active_until: date | None
    currency: str  # empty for a security account
    may_be_overdrawn: bool
    trading_periods: list[TradingPeriod]

    def may_trade(self, traded: TradedSecurity, day: date) -> bool:
        return not self.trading_periods or any(
            period.category in (None, traded.category)
            and period.instrument_kind == traded.instrument_kind
            and period.first_day <= day <= (period.last_day or date.max)
            for period in self.trading_periods
        )


class Facts:
    def __init__(self, db: Connection) -> None:
        self._db = db
        self._accounts: dict[int, AccountFacts] = {}
        self._securities: dict[int, TradedSecurity] = {}
        self._trading_days: dict[date, bool] = {}

    @cached_property
    def precision(self) -> Precision:
        return Precision.parse(CURRENCY_PRECISION.read(self._db))

    def is_trading_day(self, day: date) -> bool:
        if day not in self._trading_days:
            listed = self._db.scalar(select(candidate_day.c.day).filter_by(day=day))
            self._trading_days[day] = listed is not None
        return self._trading_days[day]

    def account(self, account_id: int) -> AccountFacts:
        if account_id not in self._accounts:
            self._accounts[account_id] = self._read_account(account_id)
        return self._accounts[account_id]

    def security(self, security_id: int) -> TradedSecurity:
        if security_id not in self._securities:
            self._securities[security_id] = self._read_security(security_id)
        return self._securities[security_id]

    def _read_account(self, account_id: int) -> AccountFacts:
        query = select(
            *account.c["id", "name", "active_until"],
            portfolio.c.client_id,
            func.coalesce(portfolio.c.closed_until, client.c.closed_until).label("closed_until"),
            func.coalesce(cash_account.c.currency, "").label("currency"),
            cash_account.c.borrowing_rate.is_not(None).label("may_be_overdrawn"),
        ).select_from(account.join(portfolio).join(client).outerjoin(cash_account))
        periods = select(*trading_period.c[TradingPeriod._fields]).filter_by(account_id=account_id)
        for row in records(self._db, query.where(account.c.id == account_id)):
            allowed = [TradingPeriod(**each) for each in records(self._db, periods)]
            return AccountFacts(**row, trading_periods=allowed)
        raise BookingRefused(_("Account {id} does not exist.").format(id=account_id))

    def _read_security(self, security_id: int) -> TradedSecurity:
        query = select(
            *security.c["id", "name", "currency"], *asset_class.c["category", "instrument_kind"]
        ).join_from(security, asset_class)
        for row in records(self._db, query.where(security.c.id == security_id)):
            return TradedSecurity(**row, splits=splits_of(self._db, security_id))
        raise BookingRefused(_("Security {id} does not exist.").format(id=security_id))
