"""What the history calls tables, columns and codes."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sqlalchemy import Column, Table

from gtdesk.alerts.codes import AlertKind
from gtdesk.codes import Code
from gtdesk.fields.codes import DataType, FillSource
from gtdesk.i18n import N_, counted
from gtdesk.ledger.codes import TransactionType
from gtdesk.market.codes import Category, InstrumentKind, Payments, PriceAnswer, Source
from gtdesk.messages.codes import Channel, MessageType
from gtdesk.orders.terms import DayPosition, RepeatUnit, WeekendAdjust
from gtdesk.queue.codes import Priority, State
from gtdesk.store.schema import (
    accounts,
    actions,
    alerts,
    bookings,
    calendars,
    fields,
    generic,
    gtnet,
    gtnet_messages,
    held_back,
    language_models,
    market,
    messages,
    schedules,
    settings,
    tasks,
    users,
)


class Noun(NamedTuple):
    title: str
    counted: Callable[[int], str]
    name_columns: tuple[str, ...] = ("name",)
    separator: str = " "


_CLIENT = Noun(N_("Client"), lambda n: counted("{n} client", "{n} clients", n))
_USER = Noun(N_("User"), lambda n: counted("{n} user", "{n} users", n), ("nickname",))
_PORTFOLIO = Noun(N_("Portfolio"), lambda n: counted("{n} portfolio", "{n} portfolios", n))
_ACCOUNT = Noun(N_("Account"), lambda n: counted("{n} account", "{n} accounts", n))
_ORDER = Noun(
    N_("Standing order"),
    lambda n: counted("{n} standing order", "{n} standing orders", n),
    ("transaction_type", "cash_account_id"),
)
_TRANSACTION = Noun(
    N_("Transaction"),
    lambda n: counted("{n} transaction", "{n} transactions", n),
    ("day", "type", "security_id", "cash_account_id", "amount"),
)
_SECURITY = Noun(N_("Security"), lambda n: counted("{n} security", "{n} securities", n))
_PAIR = Noun(
    N_("Currency pair"),
    lambda n: counted("{n} currency pair", "{n} currency pairs", n),
    ("from_currency", "to_currency"),
    "/",
)
_INSTRUMENT = Noun(N_("Instrument"), lambda n: counted("{n} instrument", "{n} instruments", n))
_FIELD = Noun(N_("Field"), lambda n: counted("{n} field", "{n} fields", n))
_SETTING = Noun(N_("Setting"), lambda n: counted("{n} setting", "{n} settings", n))
_ROLE = Noun(N_("Role"), lambda n: counted("{n} role", "{n} roles", n))
_ALERT = Noun(N_("Alert"), lambda n: counted("{n} alert", "{n} alerts", n), ("kind",))

# An owner comes before what it owns, so that a change is named after its first kind of row.
NOUNS: dict[Table[Any], Noun] = {
    users.client: _CLIENT,
    users.user: _USER,
    accounts.portfolio: _PORTFOLIO,
    accounts.account: _ACCOUNT,
    accounts.cash_account: _ACCOUNT,
    bookings.standing_order: _ORDER,
    bookings.cash_order: _ORDER,
    bookings.security_order: _ORDER,
    bookings.transaction: _TRANSACTION,
    calendars.rule_set: Noun(N_("Rule set"), lambda n: counted("{n} rule set", "{n} rule sets", n)),
    calendars.exchange: Noun(
        N_("Stock exchange"), lambda n: counted("{n} stock exchange", "{n} stock exchanges", n)
    ),
    market.security: _SECURITY,
    market.currency_pair: _PAIR,
    market.instrument: _INSTRUMENT,
    market.asset_class: Noun(
        N_("Asset class"),
        lambda n: counted("{n} asset class", "{n} asset classes", n),
        ("category", "instrument_kind"),
        " / ",
    ),
    actions.security_action: Noun(
        N_("Spin-off"),
        lambda n: counted("{n} spin-off", "{n} spin-offs", n),
        ("security_id", "day"),
    ),
    market.derived_link: Noun(
        N_("Variable"),
        lambda n: counted("{n} variable", "{n} variables", n),
        ("security_id", "variable"),
    ),
    market.split: Noun(
        N_("Split"), lambda n: counted("{n} split", "{n} splits", n), ("security_id", "day")
    ),
    market.price: Noun(
        N_("Closing price"),
        lambda n: counted("{n} close", "{n} closes", n),
        ("instrument_id", "day"),
    ),
    market.period_price: Noun(
        N_("Period price"),
        lambda n: counted("{n} period price", "{n} period prices", n),
        ("security_id", "first_day"),
    ),
    market.dividend: Noun(
        N_("Dividend"),
        lambda n: counted("{n} dividend", "{n} dividends", n),
        ("security_id", "ex_day"),
    ),
    held_back.held_split: Noun(
        N_("Held-back split"),
        lambda n: counted("{n} held-back split", "{n} held-back splits", n),
        ("security_id", "day"),
    ),
    held_back.held_close: Noun(
        N_("Held-back close"),
        lambda n: counted("{n} held-back close", "{n} held-back closes", n),
        ("instrument_id", "day"),
    ),
    accounts.trading_period: Noun(
        N_("Trading period"),
        lambda n: counted("{n} trading period", "{n} trading periods", n),
        ("account_id", "instrument_kind", "first_day"),
    ),
    accounts.watchlist: Noun(
        N_("Watchlist"), lambda n: counted("{n} watchlist", "{n} watchlists", n)
    ),
    calendars.closed_day: Noun(
        N_("Closed day"),
        lambda n: counted("{n} closed day", "{n} closed days", n),
        ("exchange_id", "day"),
    ),
    bookings.order_failure: Noun(
        N_("Failure"), lambda n: counted("{n} failure", "{n} failures", n), ("order_id", "day")
    ),
    alerts.strategy: _ALERT,
    alerts.strategy_parameter: Noun(
        N_("Parameter"), lambda n: counted("{n} parameter", "{n} parameters", n)
    ),
    alerts.notification: Noun(
        N_("Notification"),
        lambda n: counted("{n} notification", "{n} notifications", n),
        ("security_name", "day"),
    ),
    fields.field: _FIELD,
    fields.security_field: _FIELD,
    fields.field_values: Noun(
        N_("Field values"),
        lambda n: counted("field values of {n} security", "field values of {n} securities", n),
        ("entity_id",),
    ),
    language_models.model_key: Noun(
        N_("Language-model key"),
        lambda n: counted("{n} language-model key", "{n} language-model keys", n),
        ("client_id", "provider"),
    ),
    gtnet.peer: Noun(N_("Peer"), lambda n: counted("{n} peer", "{n} peers", n), ("address",)),
    gtnet_messages.peer_message: Noun(
        N_("GTNet message"),
        lambda n: counted("{n} GTNet message", "{n} GTNet messages", n),
        ("peer_id", "at"),
    ),
    messages.message: Noun(
        N_("Message"), lambda n: counted("{n} message", "{n} messages", n), ("subject",)
    ),
    users.role: _ROLE,
    users.user_role: _ROLE._replace(name_columns=("role_id",)),
    market.label_text: Noun(
        N_("Subcategory"), lambda n: counted("{n} text", "{n} texts", n), ("wording",)
    ),
    messages.channel_choice: Noun(
        N_("Channel"), lambda n: counted("{n} channel", "{n} channels", n), ("message_type",)
    ),
    language_models.limit: Noun(
        N_("Limit"), lambda n: counted("{n} limit", "{n} limits", n), ("user_id",)
    ),
    generic.generic_connector: Noun(
        N_("Generic connector"), lambda n: counted("{n} connector", "{n} connectors", n)
    ),
    generic.endpoint: Noun(
        N_("Endpoint"), lambda n: counted("{n} endpoint", "{n} endpoints", n), ("path",)
    ),
    generic.field_mapping: _FIELD._replace(name_columns=("target",)),
    generic.http_header: Noun(N_("Header"), lambda n: counted("{n} header", "{n} headers", n)),
    generic.allowed_host: Noun(
        N_("Allowed host"), lambda n: counted("{n} host", "{n} hosts", n), ("host",)
    ),
    settings.parameter: _SETTING,
    settings.desk_setting: _SETTING,
    settings.csv_mapping: Noun(N_("Mapping"), lambda n: counted("{n} mapping", "{n} mappings", n)),
    schedules.schedule: Noun(
        N_("Schedule"), lambda n: counted("{n} schedule", "{n} schedules", n), ("type_id",)
    ),
    tasks.task: Noun(N_("Task"), lambda n: counted("{n} task", "{n} tasks", n), ("id",)),
}

# A part of a thing has no name of its own. These tables hold it, under the same id.
NAMED_BY: dict[Table[Any], list[Table[Any]]] = {
    accounts.cash_account: [accounts.account],
    accounts.security_account: [accounts.account],
    bookings.cash_order: [bookings.standing_order],
    bookings.security_order: [bookings.standing_order],
    fields.security_field: [fields.field],
    market.instrument: [market.security, market.currency_pair],
}

CODES: dict[Column[Any], type[Code]] = {
    accounts.trading_period.c.category: Category,
    accounts.trading_period.c.instrument_kind: InstrumentKind,
    alerts.strategy.c.kind: AlertKind,
    bookings.standing_order.c.transaction_type: TransactionType,
    bookings.standing_order.c.repeat_unit: RepeatUnit,
    bookings.standing_order.c.day_position: DayPosition,
    bookings.standing_order.c.weekend_move: WeekendAdjust,
    bookings.transaction.c.type: TransactionType,
    fields.field.c.data_type: DataType,
    fields.security_field.c.source: FillSource,
    held_back.held_close.c.answer: PriceAnswer,
    held_back.held_split.c.answer: PriceAnswer,
    market.asset_class.c.category: Category,
    market.asset_class.c.instrument_kind: InstrumentKind,
    market.security.c.payments_per_year: Payments,
    messages.channel_choice.c.channel: Channel,
    messages.channel_choice.c.message_type: MessageType,
    tasks.task.c.priority: Priority,
    tasks.task.c.state: State,
    **{
        table.c.source: Source
        for table in (market.price, market.period_price, market.split, market.dividend)
    },
}

# By a column's Python name. One that no form edits is shown by that name.
COLUMN_TITLES = {
    "account_id": N_("Account"),
    "accrued_interest": N_("Accrued interest"),
    "active": N_("Active"),
    "active_from": N_("Traded from"),
    "active_until": N_("Active until"),
    "address": N_("Address"),
    "adjusted_amount": N_("Adjusted amount"),
    "amount": N_("Amount"),
    "amount_formula": N_("Amount"),
    "amount_includes_costs": N_("Includes costs"),
    "answer": N_("Answer"),
    "asset_class_id": N_("Asset class"),
    "base_id": N_("Derived from (o)"),
    "booked_at": N_("Time"),
    "borrowing_rate": N_("Borrowing rate"),
    "calendar_index_id": N_("Index"),
    "cash_account_id": N_("Cash account"),
    "category": N_("Category"),
    "channel": N_("Channel"),
    "client_id": N_("Client"),
    "close": N_("Closing price"),
    "closed_until": N_("Closed until"),
    "closes_at": N_("Closes at"),
    "connected_id": N_("Linked transaction"),
    "cost": N_("Costs"),
    "cost_formula": N_("Costs"),
    "country": N_("Country code"),
    "currency": N_("Currency"),
    "daily_limit": N_("Requests a day"),
    "data_type": N_("Type"),
    "day": N_("Date"),
    "day_of_month": N_("Day of the month"),
    "day_position": N_("Within the month"),
    "dividend_connector": N_("Connector"),
    "dividend_symbol": N_("Symbol"),
    "email": N_("E-mail address"),
    "enabled": N_("Enabled"),
    "ex_day": N_("Ex-date"),
    "exchange_id": N_("Stock exchange"),
    "expression": N_("Cron expression"),
    "first_day": N_("First day"),
    "fractional_units": N_("Fractional units"),
    "formula": N_("Formula"),
    "from_currency": N_("From currency"),
    "help": N_("Help"),
    "high": N_("Day’s high"),
    "history_connector": N_("Connector"),
    "history_symbol": N_("Symbol"),
    "instrument_id": N_("Instrument"),
    "instrument_kind": N_("Kind of instrument"),
    "is_enabled": N_("Active"),
    "isin": N_("ISIN"),
    "json": N_("Value"),
    "kind": N_("Kind"),
    "language": N_("Language"),
    "last_day": N_("Last day"),
    "leverage": N_("Leverage"),
    "locale": N_("Language of messages"),
    "low": N_("Day’s low"),
    "message_type": N_("Type"),
    "mic": N_("MIC"),
    "model": N_("Model"),
    "month": N_("Month"),
    "most": N_("Requests a day"),
    "name": N_("Name"),
    "new_security_id": N_("New security"),
    "new_units": N_("Units after"),
    "next_day": N_("Next date"),
    "nickname": N_("Name"),
    "note": N_("Note"),
    "number": N_("Value"),
    "old_units": N_("Units before"),
    "open": N_("Opening price"),
    "opens_at": N_("Opens at"),
    "owner_id": N_("Owner"),
    "pair_id": N_("Currency pair"),
    "pay_day": N_("Pay date"),
    "payments_per_year": N_("Distributions"),
    "period_months": N_("Fill period"),
    "portfolio_id": N_("Portfolio"),
    "price": N_("Price"),
    "priority": N_("Priority"),
    "provider": N_("Provider"),
    "quote_connector": N_("Connector"),
    "quote_symbol": N_("Symbol"),
    "quote_tolerance_days": N_("Close to use"),
    "rate": N_("Exchange rate"),
    "repeat_interval": N_("Repeat every"),
    "repeat_unit": N_("Counted in"),
    "role_id": N_("Role"),
    "rounding_difference": N_("Rounding difference"),
    "rule": N_("Rule"),
    "rule_set_id": N_("Rule set"),
    "rules": N_("Rules"),
    "security_account_id": N_("Security account"),
    "security_id": N_("Security"),
    "source": N_("Source"),
    "split_connector": N_("Connector"),
    "split_symbol": N_("Symbol"),
    "standing_order_id": N_("Standing order"),
    "strategy_id": N_("Alert"),
    "string": N_("Value"),
    "switched_on": N_("On"),
    "tax": N_("Taxes"),
    "tax_formula": N_("Taxes"),
    "taxable": N_("Taxable"),
    "ticker": N_("Ticker"),
    "time_zone": N_("Time zone"),
    "to_currency": N_("To currency"),
    "transaction_type": N_("Type"),
    "type": N_("Type"),
    "type_id": N_("Task"),
    "units": N_("Quantity"),
    "user_id": N_("User"),
    "valid_from": N_("First date"),
    "valid_until": N_("Valid until"),
    "value": N_("Value"),
    "value_per_point": N_("Value per point"),
    "volume": N_("Volume"),
    "weekend_move": N_("On a weekend"),
    "without_prices": N_("No market prices"),
    "wording": N_("Text"),
}
