"""The Data section, worked as a user works it."""

import asyncio

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox

from gtdesk.desk import owners, transactions
from gtdesk.gui.data.booking_form import BookingForm
from gtdesk.gui.data.page import GROUPS
from gtdesk.ledger.owners import Client
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.market import period_price, price
from tests.support.bookings import book, cash, waiting
from tests.support.family import load_family
from tests.support.forms import enter, fill, form_of, shown, submit
from tests.support.ledger import CFD, Builder, day, travel_to
from tests.support.running import eventually
from tests.support.window import (
    cells,
    click,
    dialog,
    go_to,
    open_window,
    select_row,
    workspace,
)


def view(window, key):
    return go_to(window, "data", key).current


async def test_from_an_empty_store_to_a_chart_of_daily_values(local_desk):
    travel_to(5, hour=10)
    async with open_window(local_desk, offline=True) as window:
        await enter(
            window, view(window, "clients").new_action, {"Name": "Family", "Currency": "chf"}
        )
        await enter(window, view(window, "portfolios").new_action, {"Name": "Bank"})
        new_account = view(window, "accounts").owners.new_action
        await enter(window, new_account, {"Name": "Cash"})
        await enter(window, new_account, {"Kind": "Security account", "Name": "Custody"})

        securities = view(window, "securities")
        share = {"Name": "Example Foods", "Currency": "CHF", "Stock exchange": "SIX"}
        await enter(window, securities.owners.new_action, share)
        for on, close in ((3, 50), (4, "52,5")):
            entries = {"Date": day(on), "Closing price": close}
            await enter(window, securities.closes.new_action, entries)

        new_booking = view(window, "transactions").new_action
        purchase = {"Type": "Purchase", "Date": day(3), "Security": "Example Foods"}
        await enter(window, new_booking, {"Date": "2.3.2026", "Amount": 1000})
        form = await form_of(window, new_booking, purchase | {"Quantity": 100, "Price": 50})
        assert "Cash would be overdrawn by CHF 4,000.00" in await submit(form)
        fill(form, {"Quantity": 10, "Costs": 5})
        await eventually(lambda: shown(form)["Change of balance"].hint == "-505.00")
        assert await submit(form) is None

        values = go_to(window, "holdings", "daily_values").current
        await eventually(lambda: "Estimated. Not calculated yet." in cells(values.table, "remark"))
        assert "days are not calculated yet." in values.total.ui.remarks.text()
        click(values, "Calculate now")
        await eventually(lambda: cells(values.table, "remark")[-3:] == ["", "", ""])
        assert values.total.ui.total.text() == "≈ CHF 1,020.00"
        assert values.total.ui.remarks.text() == "Estimated for 2026-03-05."
        assert values.chart.isVisible()
        totals = ["1,020.00", "995.00", "1,000.00"]
        await eventually(lambda: cells(values.table, "total")[-3:] == totals)


async def test_each_edit_queues_its_task_and_a_deletion_asks_first(local_desk):
    travel_to(12)
    build = Builder(local_desk)
    build.client(name="Family")
    share, pair = build.security(name="Share", closes={3: 80}), build.pair("USD", "CHF")
    async with open_window(local_desk, runs_engine=False) as window:
        clients = view(window, "clients")
        await select_row(clients.table, 1)
        await enter(
            window, clients.edit_action, {"Currency": "EUR", "Same for all portfolios": True}
        )

        securities = go_to(window, "data", ("securities", share)).current
        securities.ui.tabs.setCurrentWidget(securities.splits)
        split = {"Date": day(5), "Units after": 4, "Earlier closes": "Adjust"}
        await enter(window, securities.splits.new_action, split)
        assert build.rows(price, "close") == [(20,)]

        pairs = go_to(window, "data", ("pairs", pair)).current
        await enter(window, pairs.closes.new_action, {"Date": day(3), "Closing price": 0.9})
        assert waiting(local_desk) == [
            (34, "Family", "Currency of Family changed"),
            (36, "Share", "Splits of Share changed"),
            (37, None, "Exchange rates of USD/CHF changed"),
        ]

        view(window, "securities")
        await select_row(securities.splits.table, day(5))
        securities.splits.delete_action.trigger()
        click(await dialog(window, QMessageBox), "Delete, and undo the adjustment")
        await eventually(lambda: not securities.splits.table.rows)
        assert build.rows(price, "close", instrument_id=share) == [(80,)]

        for tab, entries, key, text in (
            (securities.dividends, {"Ex-date": day(4), "Amount per unit": 1.5}, "currency", "CHF"),
            (
                securities.period_prices,
                {"First day": day(4), "Last day": day(9), "Price": 7},
                "price",
                "7",
            ),
        ):
            securities.ui.tabs.setCurrentWidget(tab)
            await enter(window, tab.new_action, entries)
            await eventually(tab.table.rows_model.rowCount)
            assert cells(tab.table, key) == [text]
        securities.ui.tabs.setCurrentWidget(securities.splits)
        await enter(window, securities.splits.new_action, {"Date": day(6), "Units after": 2})
        assert build.rows(period_price, "price") == [(3.5,)]

        users = view(window, "users")
        entries = {"Name": "second", "Client": "Family", "Roles": "Users with limits"}
        await enter(window, users.new_action, entries)
        await eventually(lambda: cells(users.table, "client") == ["", "Family"])

        view(window, "clients").delete_action.trigger()
        assert "refer to it: portfolios, users" in (await dialog(window, QMessageBox)).text()


async def test_transfers_and_margin_positions_are_booked_edited_and_deleted(local_desk):
    travel_to(12)
    build = Builder(local_desk)
    own = build.client()
    build.portfolio(own.client_id, "USD")
    build.security(name="Index CFD", instrument_kind=CFD)
    book(local_desk, cash(own, 2, 1000))
    async with open_window(local_desk, runs_engine=False) as window:
        booked = view(window, "transactions")

        async def amounts_become(*texts):
            await eventually(lambda: cells(booked.table, "amount") == [*texts, "1,000.00"])

        sent = {"Type": "Transfer", "Date": day(3), "To account": "USD", "Amount received": 110}
        await enter(window, booked.new_action, sent | {"Exchange rate": 1.1, "Costs": 2})
        await amounts_become("110.00", "-102.00")
        await enter(window, booked.edit_action, {"Amount received": 220})
        await amounts_become("220.00", "-202.00")
        booked.delete_action.trigger()
        click(await dialog(window, QMessageBox), "Delete")
        await amounts_become()

        opening = {"Type": "Purchase", "Date": day(4), "Security": "Index", "Quantity": 2}
        await enter(window, booked.new_action, opening | {"Price": 5000, "Value per point": 10})
        closing = opening | {"Type": "Sale", "Position": "2 open", "Quantity": 1, "Price": 5020}
        await enter(window, booked.new_action, closing)
        await enter(window, booked.new_action, {"Type": "Fee", "Date": day(5), "Amount": 3})
        await amounts_become("-3.00", "200.00", "0.00")


async def test_a_booking_waits_for_a_writing_task_without_freezing_the_window(local_desk):
    build = Builder(local_desk)
    build.client()
    async with open_window(local_desk, runs_engine=False) as window:
        booked = view(window, "transactions")
        form = await form_of(window, booked.new_action, {"Amount": 70})
        with local_desk.store.write():
            saving = asyncio.ensure_future(submit(form))
            await eventually(lambda: not form.ui.buttons.isEnabled())
            clients = view(window, "clients")
            await eventually(lambda: clients.table.rows)
            assert not saving.done()
        assert await saving is None
        assert build.rows(transaction, "amount") == [(70,)]


# Windows has 16 precise timers, and each combo box of these many forms starts one.
@pytest.mark.qt_log_ignore("Failed to create a precise timer", extend=True)
async def test_the_form_gives_back_every_kind_of_imported_transaction_unchanged(local_desk):
    load_family(local_desk, follow_ups=False)
    build = Builder(local_desk)
    columns = ("client_id", "id", "type", "rate", "connected_id", "accrued_interest", "cost", "tax")
    samples = {
        (type_, *(each is None for each in rest)): (client_id, id_)
        for client_id, id_, type_, *rest in build.rows(transaction, *columns)
    }
    async with open_window(local_desk, runs_engine=False) as window:
        for client_id, id_ in samples.values():
            old = transactions.draft(local_desk, id_)
            choices = transactions.choices(local_desk, client_id)
            assert BookingForm(workspace(window).live, choices, old, id_).draft() == old


async def test_a_viewer_reaches_every_view_by_key_and_can_change_nothing(local_desk):
    Builder(local_desk).client()
    async with open_window(local_desk, runs_engine=False, read_only=True) as window:
        page = go_to(window, "data")
        for each in (each for views in GROUPS.values() for each in views):
            assert page.ui.title.text() == each.title
            QTest.keyClick(page.ui.subjects, Qt.Key.Key_Down)

        clients = view(window, "clients")
        await select_row(clients.table, 1)
        actions = (clients.new_action, clients.edit_action, clients.delete_action)
        assert not any(action.isEnabled() for action in actions)


async def test_a_form_does_not_silently_undo_what_a_colleague_saved_meanwhile(local_desk):
    client_id = owners.save_client(local_desk, Client("Family", "CHF"))
    async with open_window(local_desk, runs_engine=False) as window:
        clients = view(window, "clients")
        await select_row(clients.table, client_id)
        form = await form_of(window, clients.edit_action, {"Name": "Mine"})
        theirs = Client("Theirs", "CHF", id=client_id)
        owners.save_client(local_desk, theirs)
        await eventually(lambda: clients.table.rows_model.rows[0].client == theirs)

        assert "has changed since you opened it" in await submit(form)
        assert owners.client_rows(local_desk)[0].client == theirs
        assert await submit(form) is None
        assert owners.client_rows(local_desk)[0].client.name == "Mine"


async def test_a_form_saves_after_its_question_is_confirmed_and_not_by_a_second_click(local_desk):
    async with open_window(local_desk, runs_engine=False) as window:
        entries = {"Name": "Family", "Currency": "CFH"}
        form = await form_of(window, view(window, "clients").new_action, entries)
        for _click in range(2):
            assert "CFH is not a known currency" in await submit(form)
        form.ui.confirmation.click()
        fill(form, {"Currency": "CXH"})
        assert "CXH is not a known currency" in await submit(form)
        assert owners.client_rows(local_desk) == []
        form.ui.confirmation.click()
        assert await submit(form) is None
    assert [row.client.currency for row in owners.client_rows(local_desk)] == ["CXH"]
