"""What a client or portfolio holds at the end of a day, position by position."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date
from enum import Enum, auto
from math import isnan
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Select, Table, select

from gtdesk.ledger.last_quotes import last_quotes
from gtdesk.ledger.reading import PriceCache
from gtdesk.rounding import TOTAL_DECIMALS, round_totals
from gtdesk.store.schema.accounts import account, cash_account, portfolio
from gtdesk.store.schema.holdings import balance, position
from gtdesk.store.schema.market import security


class AssetKind(Enum):
    """The parts of a total, each of which is rounded by itself."""

    SECURITY = auto()
    MARGIN = auto()
    CASH = auto()


class DatedQuote(NamedTuple):
    value: float
    day: date


@dataclass(frozen=True, kw_only=True)
class Asset:
    """A position or a cash account. A margin position is worth its open gain."""

    day: date
    kind: AssetKind
    account_id: int
    account: str
    portfolio: str
    currency: str
    units: float  # of cash, the balance
    pair_id: int | None
    rate: DatedQuote | None
    security_id: int | None = None
    security: str | None = None
    close: DatedQuote | None = None  # in the units of the day asked for
    opening_price: float = 0.0

    @property
    def value(self) -> float | None:
        """In the owner's currency, or None if no price or rate is known."""
        if self.rate is None or self.lacks_close:
            return None if self.units else 0.0
        price = self.close.value - self.opening_price if self.close else 1
        return self.units * price * self.rate.value

    @property
    def lacks_close(self) -> bool:
        return self.close is None and self.kind is not AssetKind.CASH

    @property
    def is_estimate(self) -> bool:
        quotes = filter(None, (self.close, self.rate))
        return bool(self.units) and any(each.day < self.day for each in quotes)


@dataclass(frozen=True)
class Assets:
    day: date
    currency: str
    rows: tuple[Asset, ...]

    def sum_of(self, kind: AssetKind) -> float | None:
        values = np.array([row.value for row in self.rows if row.kind is kind], float)
        rounded = float(round_totals(values.sum(keepdims=True))[0])
        return None if isnan(rounded) else rounded

    @property
    def total(self) -> float | None:
        sums = [each for each in map(self.sum_of, AssetKind) if each is not None]
        return round(sum(sums), TOTAL_DECIMALS) if len(sums) == len(AssetKind) else None

    @property
    def is_estimate(self) -> bool:
        return any(row.is_estimate for row in self.rows)


class HeldUnits(NamedTuple):
    account_id: int
    security_id: int
    first_day: date
    last_day: date | None
    units: float


def held_units(db: Connection, account_ids: Collection[int]) -> list[HeldUnits]:
    theirs = select(*position.c[HeldUnits._fields]).where(position.c.account_id.in_(account_ids))
    return [HeldUnits._make(row) for row in db.execute(theirs)]


def assets_on(
    db: Connection,
    day: date,
    client_id: int,
    portfolio_id: int | None,
    currency: str,
    in_doubt: Mapping[int, date],
) -> Assets:
    """It reads only columns that every version of GT has."""

    def covering(table: Table[Any]) -> Select[*tuple[Any, ...]]:
        rows = (
            select(account.c.id, account.c.name, portfolio.c.name.label("portfolio"))
            .select_from(table.join(account, account.c.id == table.c.account_id).join(portfolio))
            .where(portfolio.c.client_id == client_id, table.c.first_day <= day)
            .where(table.c.last_day.is_(None) | (table.c.last_day >= day))
            .order_by(account.c.id)
        )
        return rows if portfolio_id is None else rows.where(portfolio.c.id == portfolio_id)

    held = db.execute(
        covering(position)
        .add_columns(*position.c["security_id", "units", "split_factor", "margin_average_price"])
        .add_columns(security.c.name.label("security"), security.c.currency)
        .outerjoin(security, security.c.id == position.c.security_id)
    ).all()
    cash = db.execute(
        covering(balance)
        .add_columns(balance.c.balance, cash_account.c.currency)
        .join(cash_account, cash_account.c.id == account.c.id)
    ).all()
    pair_ids = PriceCache(db).pairs.ids
    pairs = {row.currency: pair_ids.get((row.currency, currency)) for row in (*held, *cash)}
    needed = {*(row.security_id for row in held), *filter(None, pairs.values())}
    known = last_quotes(db, needed, np.array([day], "datetime64[D]"), in_doubt)

    def quote(instrument_id: int | None, factor: float = 1) -> DatedQuote | None:
        if instrument_id is None or isnan(value := known[instrument_id]["quote"].item()):
            return None
        return DatedQuote(value * factor, known[instrument_id]["day"].item())

    def asset(row: Any, **particulars: Any) -> Asset:
        pair_id = pairs[row.currency]
        return Asset(
            day=day,
            account_id=row.id,
            account=row.name,
            portfolio=row.portfolio,
            currency=row.currency or "",
            pair_id=pair_id,
            rate=DatedQuote(1.0, day) if row.currency == currency else quote(pair_id),
            **particulars,
        )

    positions = (
        asset(
            row,
            kind=AssetKind.SECURITY if row.margin_average_price is None else AssetKind.MARGIN,
            units=row.units,
            security_id=row.security_id,
            security=row.security or str(row.security_id),
            close=quote(row.security_id, row.split_factor),
            opening_price=row.margin_average_price or 0.0,
        )
        for row in held
    )
    balances = (asset(row, kind=AssetKind.CASH, units=row.balance) for row in cash)
    return Assets(day, currency, (*positions, *balances))
