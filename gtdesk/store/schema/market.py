"""Instruments, which are securities or currency pairs, with prices, splits and dividends."""

from datetime import date, datetime

from sqlalchemy import BigInteger, Column, Index, TypedColumns, UniqueConstraint

from gtdesk.store.schema.base import instant, reference, serial, table, text, written_at
from gtdesk.store.schema.calendars import exchange


class _Label(TypedColumns):
    id = serial("id")


label = table("multilinguestring", _Label)


class _LabelText(TypedColumns):
    label_id: Column[int] = reference("id_string", label.c.id, cascade=True, primary_key=True)
    language: Column[str] = text("language", 2, primary_key=True)
    wording: Column[str] = text("text", 2000)


label_text = table("multilinguestrings", _LabelText)


class _AssetClass(TypedColumns):
    id = serial("id_asset_class")
    category: Column[int] = Column("category_type")
    instrument_kind: Column[int] = Column("spec_invest_instrument")
    label_id: Column[int] = reference("sub_category_nls", label.c.id)


asset_class = table("assetclass", _AssetClass)


class _Instrument(TypedColumns):
    id = serial("id_securitycurrency")
    kind: Column[str] = text("dtype", 1)  # S security, C currency pair
    note: Column[str | None] = text("note", 1000)
    creator_id: Column[int] = Column("created_by", default=0)
    fully_loaded_at: Column[datetime | None] = instant("full_load_timestamp")
    history_connector: Column[str | None] = text("id_connector_history", 35)
    history_symbol: Column[str | None] = text("url_history_extend", 254)
    history_failures: Column[int] = Column("retry_history_load", default=0)
    quote_connector: Column[str | None] = text("id_connector_intra", 35)
    quote_symbol: Column[str | None] = text("url_intra_extend", 254)
    quote_failures: Column[int] = Column("retry_intra_load", default=0)
    quoted_at: Column[datetime | None] = instant("s_timestamp")
    last_price: Column[float | None] = Column("s_last")
    previous_close: Column[float | None] = Column("s_prev_close")
    change_percent: Column[float | None] = Column("s_change_percentage")
    day_open: Column[float | None] = Column("s_open")
    day_high: Column[float | None] = Column("s_high")
    day_low: Column[float | None] = Column("s_low")
    receives_quotes: Column[bool] = Column("gt_net_lastprice_recv", default=False)
    receives_history: Column[bool] = Column("gt_net_historical_recv", default=False)
    sends_quotes: Column[bool] = Column("gt_net_lastprice_send", default=False)
    sends_history: Column[bool] = Column("gt_net_historical_send", default=False)
    switched_at: Column[datetime | None] = instant("gt_net_last_modified_time")


instrument = table("securitycurrency", _Instrument)


class _CurrencyPair(TypedColumns):
    id: Column[int] = reference(
        "id_securitycurrency", instrument.c.id, cascade=True, primary_key=True
    )
    from_currency: Column[str] = text("from_currency", 3)
    to_currency: Column[str] = text("to_currency", 3)


currency_pair = table(
    "currencypair", _CurrencyPair, UniqueConstraint("from_currency", "to_currency")
)


class _Security(TypedColumns):
    id: Column[int] = reference(
        "id_securitycurrency", instrument.c.id, cascade=True, primary_key=True
    )
    name: Column[str] = text("name", 80)
    isin: Column[str | None] = text("isin", 12)
    ticker: Column[str | None] = text("ticker_symbol", 12)
    currency: Column[str] = text("currency", 3)
    exchange_id: Column[int] = reference("id_stockexchange", exchange.c.id)
    asset_class_id: Column[int] = reference("id_asset_class", asset_class.c.id)
    active_from: Column[date | None] = Column("active_from_date")
    active_until: Column[date] = Column("active_to_date")
    payments_per_year: Column[int] = Column("dist_frequency", default=0)
    leverage: Column[float] = Column("leverage_factor", default=1.0)
    day_volume: Column[int | None] = Column("s_volume", BigInteger)
    private_client_id: Column[int | None] = Column("id_tenant_private")
    dividend_connector: Column[str | None] = text("id_connector_dividend", 35)
    dividend_symbol: Column[str | None] = text("url_dividend_extend", 254)
    dividend_currency: Column[str | None] = text("dividend_currency", 3)
    dividend_failures: Column[int] = Column("retry_dividend_load", default=0)
    next_dividend_check: Column[datetime | None] = instant("div_earliest_next_check")
    split_connector: Column[str | None] = text("id_connector_split", 35)
    split_symbol: Column[str | None] = text("url_split_extend", 254)
    split_failures: Column[int] = Column("retry_split_load", default=0)
    # Of a derived security: the variable `o`, and how its prices follow from the variables.
    base_id: Column[int | None] = Column("id_link_securitycurrency")
    formula: Column[str | None] = text("formula_prices", 255)


security = table("security", _Security, UniqueConstraint("isin", "currency"))


class _DerivedLink(TypedColumns):
    """A further variable in the formula of a derived security."""

    security_id: Column[int] = reference(
        "id_securitycurrency", security.c.id, cascade=True, primary_key=True
    )
    variable: Column[str] = text("var_name", 1, primary_key=True)
    instrument_id: Column[int] = reference("id_link_securitycurrency", instrument.c.id)


derived_link = table("security_derived_link", _DerivedLink)


class _Price(TypedColumns):
    """An instrument's prices of one day, adjusted for all splits since."""

    id = serial("id_history_quote")
    instrument_id: Column[int] = reference("id_securitycurrency", instrument.c.id, cascade=True)
    day: Column[date] = Column("date")
    close: Column[float]
    open: Column[float | None]
    high: Column[float | None]
    low: Column[float | None]
    volume: Column[int | None] = Column(BigInteger)
    source: Column[int | None] = Column("create_type")
    changed_at = written_at("create_modify_time")


price = table(
    "historyquote",
    _Price,
    UniqueConstraint("instrument_id", "day"),
    Index("ix_historyquote_changed", "changed_at"),
    reuses_ids=True,
)


class _PeriodPrice(TypedColumns):
    """The price of a security that is not quoted, valid from one day to another."""

    id = serial("id_historyquote_period")
    security_id: Column[int] = reference("id_securitycurrency", security.c.id, cascade=True)
    first_day: Column[date] = Column("from_date")
    last_day: Column[date] = Column("to_date")
    price: Column[float]
    source: Column[int] = Column("create_type", default=0)


period_price = table("historyquote_period", _PeriodPrice)


class _Split(TypedColumns):
    """`old_units` become `new_units`: 1 and 4 for a four-for-one split."""

    id = serial("id_securitysplit")
    security_id: Column[int] = reference("id_securitycurrency", security.c.id, cascade=True)
    day: Column[date] = Column("split_date")
    old_units: Column[int] = Column("from_factor")
    new_units: Column[int] = Column("to_factor")
    source: Column[int] = Column("create_type", default=0)
    changed_at = written_at("create_modify_time")


split = table("securitysplit", _Split)


class _Dividend(TypedColumns):
    id = serial("id_dividend")
    security_id: Column[int] = reference("id_securitycurrency", security.c.id, cascade=True)
    ex_day: Column[date] = Column("ex_date")
    pay_day: Column[date | None] = Column("pay_date")
    amount: Column[float]
    adjusted_amount: Column[float] = Column("amount_adjusted")
    currency: Column[str] = text("currency", 3)
    source: Column[int] = Column("create_type", default=0)
    changed_at = written_at("create_modify_time")


dividend = table("dividend", _Dividend, Index("ix_dividend_security", "security_id"))
