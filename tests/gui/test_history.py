"""Undo, the History section, and two people who edit the same row."""

from dataclasses import replace

from PySide6.QtWidgets import QMessageBox

from gtdesk.desk import changes, owners, transactions
from gtdesk.ledger.owners import Client
from tests.support.bookings import cash
from tests.support.forms import form_of, submit
from tests.support.ledger import Builder, travel_to
from tests.support.running import eventually
from tests.support.window import cells, click, dialog, go_to, open_window, press, select_row


async def test_a_deletion_names_what_goes_and_ctrl_z_brings_it_back(local_desk):
    travel_to(12)
    share = Builder(local_desk).security(name="<b>Acme", closes={3: 80, 4: 81})
    async with open_window(local_desk, runs_engine=False) as window:
        securities = go_to(window, "data", "securities").current.owners
        await select_row(securities.table, share)
        securities.delete_action.trigger()
        question = await dialog(window, QMessageBox)
        said = question.text() + question.informativeText()
        assert "Acme" in said
        assert "Also deleted: 2 closes." in said
        click(question, "Delete")
        await eventually(lambda: not securities.table.rows)

        await press(securities.table, "Ctrl+Z")
        await eventually(lambda: cells(securities.table, "name") == ["<b>Acme"])
        undone = "Undo: Delete security – <b>Acme, 2 closes"
        await eventually(lambda: window.workspace.ui.status_bar.currentMessage() == undone)
        await press(securities.table, "Ctrl+Shift+Z")
        await eventually(lambda: not securities.table.rows)


async def test_the_history_shows_before_and_after_and_undoes(local_desk):
    client_id = owners.save_client(local_desk, Client("Family", "CHF"))
    owners.save_client(local_desk, Client("Club", "CHF", id=client_id))
    renamed, created = changes.page(local_desk)
    async with open_window(local_desk, runs_engine=False) as window:
        page = go_to(window, "history")
        await select_row(page.table, created.id)
        page.undo_action.trigger()
        click(await dialog(window, QMessageBox), "Undo it")
        refusal = await dialog(window, QMessageBox)
        assert f"{renamed.id}: Edit client – Club" in refusal.text() + refusal.informativeText()
        refusal.accept()

        await select_row(page.table, renamed.id)
        await eventually(lambda: cells(page.values, "before") == ["Family"])
        assert (cells(page.values, "column"), cells(page.values, "after")) == (["Name"], ["Club"])
        page.undo_action.trigger()
        click(await dialog(window, QMessageBox), "Undo it")
        await eventually(lambda: cells(page.table, "state") == ["", "Undone", ""])
    assert owners.client_rows(local_desk)[0].client.name == "Family"


async def test_a_colleagues_edit_is_noticed_when_it_leaves_the_search(local_desk):
    travel_to(12)
    own = Builder(local_desk).client()
    booked = transactions.add(local_desk, cash(own, 2, 100, note="Salary"))
    async with open_window(local_desk, runs_engine=False) as window:
        listed = go_to(window, "data", "transactions").current
        listed.table.search("Salary")
        await select_row(listed.table, booked)
        form = await form_of(window, listed.edit_action, {"Amount": 150})
        theirs = replace(transactions.draft(local_desk, booked), note="Gift")
        transactions.edit(local_desk, booked, theirs)
        await eventually(lambda: not listed.table.rows)

        assert "has changed since you opened it" in await submit(form)
        assert transactions.draft(local_desk, booked) == theirs


async def test_a_booking_is_no_conflict_for_an_open_account_form(local_desk):
    travel_to(12)
    own = Builder(local_desk).client()
    async with open_window(local_desk, runs_engine=False) as window:
        accounts = go_to(window, "data", "accounts").current.owners
        await select_row(accounts.table, own.cash)
        form = await form_of(window, accounts.edit_action, {"Name": "Savings"})
        transactions.add(local_desk, cash(own, 2, 100))
        await eventually(lambda: "100.00" in cells(accounts.table, "balance"))
        assert await submit(form) is None
