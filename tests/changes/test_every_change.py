"""Each operation of the window is in the history, and its undo restores every row."""

import ast
import re
from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest
from sqlalchemy import func, select

import gtdesk.desk
from gtdesk import clock
from gtdesk.changes.tables import BOOKKEEPING, DATA
from gtdesk.desk import (
    alerts,
    asset_classes,
    backups,
    calendars,
    changes,
    connectors,
    engine,
    fields,
    histories,
    instruments,
    language_models,
    messages,
    orders,
    owners,
    schedules,
    settings,
    transactions,
    users,
)
from gtdesk.desk.gateway import Seen
from gtdesk.ledger.accounts import Account
from gtdesk.ledger.codes import TransactionType
from gtdesk.ledger.drafts import CashBooking
from gtdesk.ledger.facts import TradingPeriod
from gtdesk.ledger.owners import Client, Portfolio
from gtdesk.market.codes import Category, Feed, InstrumentKind
from gtdesk.market.dividends import Distribution
from gtdesk.market.pairs import Pair
from gtdesk.market.prices import Close
from gtdesk.market.splits import Split
from gtdesk.messages.codes import Channel, MessageType
from gtdesk.questions import confirming
from gtdesk.queue import Queue
from gtdesk.store.paging import Query
from gtdesk.store.schema.feeds import archived_price
from gtdesk.store.schema.market import price
from tests.support import released
from tests.support.world import APPLE, DOLLARS, HOUSEHOLD, ITS_USER

DAY = date(2022, 11, 15)


def dump(desk):
    with desk.store.read() as db:
        return {table.name: sorted(db.execute(_query(table)), key=repr) for table in DATA}


def _query(table):
    if table in (price, archived_price):
        total = func.round(func.sum(table.c.close) * 1e4)
        return select(table.c.instrument_id, func.count(), total).group_by(table.c.instrument_id)
    return select(*(column for column in table.c if column not in BOOKKEEPING))


def with_id(rows, id_):
    return [row for row in rows if row.id == id_]


def owner_changes(desk):
    """Each `yield` follows one change. A form passes what its list showed as `seen`."""
    client_id = owners.save_client(desk, Client("Club", "CHF"))
    yield "New client – Club"
    (row,) = with_id(owners.client_rows(desk), client_id)
    owners.save_client(desk, replace(row.client, currency="EUR"), seen=Seen(row.client))
    yield "Edit client – Club"
    portfolio_id = owners.save_portfolio(desk, Portfolio(client_id, "Bank", "CHF"))
    yield "New portfolio – Bank"
    (row,) = with_id(owners.portfolio_rows(desk), portfolio_id)
    owners.save_portfolio(desk, replace(row.portfolio, name="Broker"), seen=Seen(row.portfolio))
    yield "Edit portfolio – Broker"
    account_id = owners.save_account(desk, Account(portfolio_id, "Depot"))
    yield "New account – Depot"
    period = TradingPeriod(Category.EQUITIES, InstrumentKind.ETF, DAY, None)
    owners.save_trading_period(desk, account_id, period)
    yield "New trading period"
    (row,) = with_id(owners.account_rows(desk), account_id)
    owners.save_account(desk, replace(row.account, name="Custody"), seen=Seen(row.account))
    yield "Edit account – Custody"
    owners.delete_portfolios(desk, with_id(owners.portfolio_rows(desk), portfolio_id))
    yield "Delete portfolio – Broker, 1 account, 1 trading period"
    owners.delete_clients(desk, with_id(owners.client_rows(desk), client_id))
    yield "Delete client – Club"
    (row,) = with_id(users.user_rows(desk), ITS_USER)
    users.save(desk, replace(row.profile, nickname="keeper"), seen=Seen(row.profile))
    yield "Edit user – keeper"
    new = replace(row.profile, id=None, nickname="guest", email="guest@example.org")
    user_id = users.save(desk, new)
    yield "New user – guest"
    users.delete(desk, with_id(users.user_rows(desk), user_id))
    yield "Delete user – guest"


def booking_changes(desk):
    deposit = CashBooking(day=DAY, cash_account_id=DOLLARS, type=TransactionType.DEPOSIT, amount=50)
    booked = transactions.add(desk, deposit)
    yield "New transaction – 2022-11-15 Deposit"
    shown = transactions.draft(desk, booked)
    transactions.edit(desk, booked, replace(shown, amount=70), seen=Seen(shown))
    yield "Edit transaction"
    transactions.delete(desk, with_id(transactions.page(desk, Query(), HOUSEHOLD), booked))
    yield "Delete transaction"
    transfer = transactions.page(desk, Query(search="Transfer", descending=True), HOUSEHOLD)[0]
    shown = transactions.draft(desk, transfer.id)
    transactions.edit(desk, transfer.id, replace(shown, note="Rent"), seen=Seen(shown))
    yield "Edit transaction"
    order = orders.listing(desk)[0].order
    orders.save(desk, replace(order, note="Pocket money"), seen=Seen(order))
    yield "Edit standing order"
    orders.delete(desk, [order.id])
    yield "Delete standing order"


def market_changes(desk):
    (row,) = with_id(instruments.security_rows(desk), APPLE)
    instruments.save_security(desk, replace(row.security, name="Fruit"), seen=Seen(row.security))
    yield "Edit security – Fruit"
    new_id = instruments.save_security(desk, replace(row.security, id=None, isin=None, name="Pear"))
    yield "New security – Pear"
    histories.save_close(desk, new_id, Close(DAY, 10))
    yield "New close"
    (shown,) = histories.closes(desk, Query(), new_id)
    histories.save_close(desk, new_id, Close(DAY, 12), DAY, seen=Seen(shown.prices))
    yield "Edit close"
    histories.save_dividend(desk, new_id, Distribution(DAY, None, 1.5, "USD"))
    yield "New dividend"
    split = Split(date(2022, 12, 1), 1, 2)
    histories.change_splits(desk, new_id, added=[split], adjust_closes=True)
    yield "New split"
    instruments.delete_securities(desk, with_id(instruments.security_rows(desk), new_id))
    yield "Delete security – Pear, 1 split, 1 close, 1 dividend"
    with confirming():
        histories.change_splits(desk, APPLE, added=[split], adjust_closes=True)
    yield "New split"
    histories.delete_closes(desk, histories.closes(desk, Query(search="2022-11"), APPLE))
    yield "Delete close – 21 closes"
    pair_id = instruments.save_pair(desk, Pair("NOK", "SEK"))
    yield "New currency pair – NOK/SEK"
    instruments.delete_pairs(desk, with_id(instruments.pair_rows(desk), pair_id))
    yield "Delete currency pair – NOK/SEK"
    connectors.assign(desk, [connectors.Assignment(APPLE, Feed.HISTORY, None, None)])
    yield "Change connector – Fruit"
    shown = asset_classes.listed(desk)[0]
    asset_classes.save(desk, shown._replace(english="Other things"), seen=Seen(shown))
    yield "Edit asset class"


def calendar_changes(desk):
    (shown,) = (r.exchange for r in calendars.list_exchanges(desk) if r.exchange.name == "By rules")
    calendars.save_exchange(desk, replace(shown, name="Bazaar"), seen=Seen(shown))
    yield "Edit stock exchange – Bazaar"
    calendars.mark_day(desk, shown.id, DAY)
    yield "Mark day as closed"
    (row,) = with_id(calendars.list_rule_sets(desk), shown.rule_set_id)
    calendars.save_rule_set(desk, replace(row.rule_set, name="Fairs"), seen=Seen(row.rule_set))
    yield "Edit rule set – Fairs"
    calendars.delete_exchanges(desk, [shown.id])
    yield "Delete stock exchange – Bazaar"
    calendars.delete_rule_sets(desk, [row.id])
    yield "Delete rule set – Fairs"


def automation_changes(desk):
    alert = alerts.list_alerts(desk)[0].alert
    alerts.save(desk, replace(alert, parameters={"upperValue": "999"}), seen=Seen(alert))
    yield "Edit alert"
    alerts.switch(desk, [alert.id], on=False)
    yield "Switch alert off"
    alerts.delete(desk, [alert.id])
    yield "Delete alert"
    field = next(row.field for row in fields.listed(desk) if row.field.definition.owner_id)
    renamed = replace(field.definition, name="Page")
    fields.save(desk, renamed, field.id, seen=Seen(field.definition))
    yield "Edit field – Page"
    fields.delete(desk, [field.id])
    yield "Delete field – Page"
    key = language_models.key_rows(desk)[0].key
    language_models.save_key(desk, replace(key, priority=7), None, seen=Seen(key))
    yield "Edit key"
    language_models.set_user_limit(desk, ITS_USER, 3)
    yield "Change limit"
    schedules.edit(desk, 54, "0 5 * * *")
    yield "Edit schedule"
    schedules.switch(desk, 54, on=False)
    yield "Switch schedule off"
    engine.pause(desk, Queue.MAIN)
    yield "Pause queue"
    settings.change(desk, {settings.named("gt.task.data.days.preserve"): 20})
    yield "Change settings"
    messages.choose_channel(desk, ITS_USER, MessageType.SECURITY_ALERT, Channel.INTERNAL)
    yield "Choose channel"
    messages.delete(desk, messages.threads(desk)[:1])
    yield "Delete message"


@pytest.mark.slow
def test_each_change_is_listed_undone_and_redone(desk, tmp_path):
    clock.travel_to(released.NEXT_DAY)
    backups.restore(desk, released.unpack("0001", tmp_path / "released.db"))
    schedules.take_over(desk)
    first = before = dump(desk)
    made = []
    for subject in (
        owner_changes,
        booking_changes,
        market_changes,
        calendar_changes,
        automation_changes,
    ):
        for title in subject(desk):
            after, change = dump(desk), changes.page(desk)[0]
            assert change.title.startswith(title)
            assert after != before, title
            shown = changes.differences(desk, change.id)
            assert shown, title
            if change.what.startswith("Edit"):
                assert change.subject, title
                words = {word for each in shown for word in (each.row, each.column)}
                assert not set(filter(str.islower, words)), title  # as a table or column is named
            undo = changes.undo(desk, change.id)
            assert dump(desk) == before, title
            changes.undo(desk, undo.id)
            made.append(change.id)
            before = after
    assert dump(desk) == after
    for change_id in reversed(made):
        changes.undo(desk, change_id)
    assert dump(desk) == first


# Beside the gateway: read marks, usage counts, the engine's own work, and the sample.
WRITING_BY_THEMSELVES = {
    *("gateway.change", "gateway.note", "changes.undo"),
    *("gtnet.mark_read", "messages.mark_read", "field_trials._requester"),
    *("gtnet_engine._open", "gtnet_engine._queue_status_check"),
    *("automatic_backups.back_up_or_alert", "holdings.queue_first_check"),
}


def test_operations_write_through_the_gateway():
    writers = {
        f"{file.stem}.{function.name}"
        for file in Path(gtdesk.desk.__file__).parent.glob("*.py")
        for function in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(function, ast.FunctionDef)
        and re.search(r"store\.write|write_notes\(", ast.unparse(function))
    }
    assert writers == WRITING_BY_THEMSELVES
