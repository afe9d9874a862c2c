"""The tables and columns that the history is about. A new table is recorded by default."""

from typing import Any

from sqlalchemy import Column, Table, UniqueConstraint

from gtdesk.store.schema import (
    accounts,
    actions,
    alerts,
    bookings,
    calendars,
    changes,
    clients,
    feeds,
    fields,
    gtnet,
    holdings,
    market,
    messages,
    metadata,
    monitor,
    schedules,
    tasks,
    users,
)

# Recorded only by the changes that are about them. Otherwise they follow from a change.
TASKS: frozenset[Table[Any]] = frozenset(
    {tasks.task, tasks.task_cause, tasks.task_trace, tasks.task_log, monitor.resolution}
)
INCIDENTS: frozenset[Table[Any]] = frozenset({holdings.incident})

_NEVER: set[Table[Any]] = {
    changes.change,
    changes.changed_row,
    gtnet.peer_link,  # it holds tokens
    # What tasks derive, and derive again after an undo.
    *(holdings.balance, holdings.deposit, holdings.position),
    *(holdings.daily_total, holdings.totals_state, holdings.revision, holdings.check),
    *(holdings.finding, holdings.repair),
    *(feeds.feed_failure, feeds.history_update, feeds.former_source),
    *(alerts.crossing, alerts.evaluation),
    tasks.task_run,
    # An e-mail that came back would be sent.
    *(messages.mail, alerts.notification_mail),
}
DATA: frozenset[Table[Any]] = frozenset(metadata.tables.values()) - _NEVER - TASKS - INCIDENTS

# What tasks keep up to date in a person's rows. It is not shown, and stands in no undo's way.
BOOKKEEPING: frozenset[Column[Any]] = frozenset(
    {
        *market.instrument.c["fully_loaded_at", "history_failures", "quote_failures"],
        *market.instrument.c["quoted_at", "last_price", "previous_close", "change_percent"],
        *market.instrument.c["day_open", "day_high", "day_low", "switched_at"],
        *market.security.c["day_volume", "dividend_failures", "split_failures"],
        market.security.c.next_dividend_check,
        *(table.c.changed_at for table in (market.price, market.split, market.dividend)),
        *actions.security_action.c["listed_factor", "basis", "history_factor", "is_applied"],
        *actions.security_action.c["history_connector", "history_symbol"],
        calendars.exchange.c.calendar_known_until,
        *holdings.incident.c["first_day", "entries", "details"],
        schedules.schedule.c.served_until,
        users.user.c.roles_changed_at,
    }
)

# The columns in which no two rows may agree. For the last three, only our forms see to that.
UNIQUE: list[list[Column[Any]]] = [
    *(
        list(constraint.columns)
        for table in metadata.tables.values()
        for constraint in table.constraints
        if isinstance(constraint, UniqueConstraint)
    ),
    [users.client.c.name],
    list(market.dividend.c["security_id", "ex_day", "amount"]),
    list(fields.field.c["owner_id", "name"]),
]

# Each column that names a row of another table, with that row's id. GT declares no key for some.
REFERENCES: dict[Column[Any], Column[Any]] = {
    key.parent: key.column for table in metadata.tables.values() for key in table.foreign_keys
} | {
    accounts.account.c.client_id: users.client.c.id,
    accounts.cash_account.c.security_account_id: accounts.account.c.id,
    bookings.transaction.c.client_id: users.client.c.id,
    bookings.transaction.c.pair_id: market.currency_pair.c.id,
    bookings.transaction.c.connected_id: bookings.transaction.c.id,
    calendars.exchange.c.calendar_index_id: market.security.c.id,
    clients.imported_line.c.portfolio_id: accounts.portfolio.c.id,
    market.security.c.base_id: market.instrument.c.id,
    market.security.c.private_client_id: users.client.c.id,
    messages.message.c.recipient_id: users.user.c.id,
}
