"""What is derived from transactions: the three holding tables, daily totals and findings."""

from datetime import date, datetime

from sqlalchemy import Column, Index, PrimaryKeyConstraint, TypedColumns

from gtdesk.store.schema.accounts import cash_account, portfolio, security_account
from gtdesk.store.schema.base import Origin, instant, reference, serial, table, text, written_at
from gtdesk.store.schema.users import client


class _Period(TypedColumns):
    """An end-of-day state, valid from `first_day` to `last_day`; no last day means open.

    SQLite keeps these tables in the order of their key, since they are read account by account.
    """

    first_day: Column[date] = Column("from_hold_date")
    last_day: Column[date | None] = Column("to_hold_date")
    client_id: Column[int] = Column("id_tenant")
    portfolio_id: Column[int] = Column("id_portfolio")
    written_at = written_at("valid_timestamp")


class _Pairs(TypedColumns):
    """The pairs that convert to the client's and the portfolio's currency, where they differ."""

    client_pair_id: Column[int | None] = Column("id_currency_pair_tenant")
    portfolio_pair_id: Column[int | None] = Column("id_currency_pair_portfolio")


class _Balance(_Period, _Pairs):
    account_id: Column[int] = reference("id_securitycash_account", cash_account.c.id, cascade=True)
    transfers: Column[float | None] = Column("withdrawl_deposit")
    interest: Column[float | None] = Column("interest_cashaccount")
    fees: Column[float | None] = Column("fee")
    trades: Column[float | None] = Column("accumulate_reduce")
    dividends: Column[float | None] = Column("dividend")
    finance_costs: Column[float] = Column("finance_cost", default=0.0)
    balance: Column[float]


balance = table(
    "hold_cashaccount_balance",
    _Balance,
    PrimaryKeyConstraint("account_id", "first_day"),
    Index("ix_hold_cashaccount_balance_end", "account_id", "last_day"),
    sqlite_with_rowid=False,
)


class _Deposit(_Period):
    account_id: Column[int] = reference("id_securitycash_account", cash_account.c.id, cascade=True)
    deposit: Column[float]
    # NULL from the first deposit on that has no exchange rate at all.
    in_portfolio_currency: Column[float | None] = Column("deposit_portfolio_currency")
    in_client_currency: Column[float | None] = Column("deposit_tenant_currency")


deposit = table(
    "hold_cashaccount_deposit",
    _Deposit,
    PrimaryKeyConstraint("account_id", "first_day"),
    Index("ix_hold_cashaccount_deposit_end", "account_id", "last_day"),
    sqlite_with_rowid=False,
)


class _Position(_Period, _Pairs):
    account_id: Column[int] = reference(
        "id_securitycash_account", security_account.c.id, cascade=True
    )
    security_id: Column[int] = Column("id_securitycurrency")
    units: Column[float] = Column("holdings")
    split_factor: Column[float] = Column("split_price_factor")
    margin_average_price: Column[float | None]


position = table(
    "hold_securityaccount_security",
    _Position,
    PrimaryKeyConstraint("account_id", "first_day", "security_id"),
    Index("ix_hold_securityaccount_security_end", "account_id", "last_day"),
    sqlite_with_rowid=False,
)


class _DailyTotal(TypedColumns):
    """The value of one portfolio on one day or, without a portfolio, of the whole client."""

    id = serial("id_hold_daily_total")
    client_id: Column[int] = reference("id_tenant", client.c.id, cascade=True)
    portfolio_id: Column[int | None] = reference("id_portfolio", portfolio.c.id, cascade=True)
    day: Column[date] = Column("hold_date")
    cash: Column[float] = Column("cash_balance_mc")
    securities: Column[float] = Column("securities_mc")
    margin_gain: Column[float] = Column("margin_close_gain_mc")
    risk: Column[float] = Column("security_risk_mc")
    deposits: Column[float | None] = Column("external_cash_transfer_mc")
    dividends: Column[float] = Column("dividend_real_mc")
    fees: Column[float] = Column("fee_real_mc")
    interest: Column[float] = Column("interest_cashaccount_real_mc")
    trades: Column[float] = Column("accumulate_reduce_mc")
    gain: Column[float | None] = Column("gain_mc")


daily_total = table(
    "hold_daily_total",
    _DailyTotal,
    Index("ix_hold_daily_total_client", "client_id", "day"),
    reuses_ids=True,
)


class _TotalsState(TypedColumns):
    client_id: Column[int] = reference("id_tenant", client.c.id, cascade=True, primary_key=True)
    watermark: Column[date] = Column("recalc_from_date")
    prices_checked_at: Column[datetime | None] = instant("quote_checked_time")


totals_state = table("hold_daily_total_state", _TotalsState)


class _Revision(TypedColumns):
    """Rises with every change to what a client's holdings or totals are derived from."""

    client_id: Column[int] = reference("client_id", client.c.id, cascade=True, primary_key=True)
    number: Column[int]


revision = table("desk_client_revision", _Revision, origin=Origin.DERIVED)


class _Check(TypedColumns):
    """A client's latest holdings check, and the revision that it saw."""

    client_id: Column[int] = reference("client_id", client.c.id, cascade=True, primary_key=True)
    checked_at: Column[datetime] = instant("checked_at")
    revision: Column[int]


check = table("desk_holdings_check", _Check, origin=Origin.DERIVED)


class _Finding(TypedColumns):
    id = serial("id")
    client_id: Column[int] = reference("client_id", client.c.id, cascade=True)
    holding_table: Column[int]
    kind: Column[int]
    account_id: Column[int]
    security_id: Column[int | None]
    day: Column[date]
    column_key: Column[str | None] = text("column_key")
    expected: Column[str] = text("expected")  # JSON, like `actual`
    actual: Column[str] = text("actual")
    by_gt_rule: Column[bool]
    # Only from format 0001. The next check hands it on to the incident.
    acknowledged_at: Column[datetime | None] = instant("acknowledged_at")
    incident: Column[str | None] = text("incident")  # its key


finding = table(
    "desk_holdings_finding",
    _Finding,
    Index("ix_desk_holdings_finding_client", "client_id"),
    Index("ix_desk_holdings_finding_incident", "incident", "client_id"),
    origin=Origin.DERIVED,
)


class _Incident(TypedColumns):
    """One client's part of a cause of deviations. The parts of one incident share their key."""

    id = serial("id")
    client_id: Column[int] = reference("client_id", client.c.id, cascade=True)
    key: Column[str] = text("incident")
    first_day: Column[date]
    entries: Column[int]
    details: Column[str | None] = text("details")  # JSON
    acknowledged_at: Column[datetime | None] = instant("acknowledged_at")


incident = table(
    "desk_holdings_incident",
    _Incident,
    Index("ix_desk_holdings_incident_client", "client_id"),
    origin=Origin.DERIVED,
)


class _Repair(TypedColumns):
    """A repair that someone asked for, and what the check after it found."""

    id = serial("id")
    client_id: Column[int] = reference("client_id", client.c.id, cascade=True)
    key: Column[str] = text("incident")
    details: Column[str] = text("details")  # the incident as it was, in JSON
    asked_at: Column[datetime] = instant("asked_at")
    asked_by: Column[str] = text("asked_by")
    task_id: Column[int]
    checked_at: Column[datetime | None] = instant("checked_at")
    is_cleared: Column[bool]
    total_before: Column[float | None]
    total_after: Column[float | None]


repair = table("desk_holdings_repair", _Repair, origin=Origin.DERIVED)
