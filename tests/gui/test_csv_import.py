from PySide6.QtWidgets import QLabel, QMessageBox, QScrollArea

from gtdesk.csv_files import files
from gtdesk.gui.forms import FormDialog
from gtdesk.gui.stores.csv_import import CsvDialog
from gtdesk.gui.stores.csv_mapping import MappingDialog
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.market import price, security
from tests.support.csv_files import BANK, GERMAN, HEADER, furnish
from tests.support.forms import fill, shown, submit
from tests.support.ledger import CFD, Builder, day, travel_to
from tests.support.running import all_tasks, eventually
from tests.support.scripts import column_of, shifted_dump
from tests.support.window import (
    button,
    cells,
    choose,
    click,
    dialog,
    go_to,
    menu_action,
    open_window,
    pick_file,
    select_row,
)


async def test_transactions_are_previewed_and_imported_once(local_desk, tmp_path):
    build, file = Builder(local_desk), tmp_path / "march.csv"
    furnish(build)
    file.write_text(GERMAN + "09.03.2026;0;Gebühr;;;;;;;;;;<b>;CHF;;", "utf-8")
    async with open_window(local_desk, runs_engine=False) as window:
        menu_action(window, "File", "Import transactions…").trigger()
        await pick_file(window, file)
        preview = await dialog(window, CsvDialog)
        await eventually(lambda: cells(preview.table, "remark") == ["“<b>” is not a number."])
        assert build.rows(transaction, "id") == []
        click(preview, "Import 9 lines")
        done = await dialog(window, QMessageBox)
        assert done.text() == "9 lines were imported."
        done.accept()

        click(go_to(window, "data", "transactions").current, "Import CSV…")
        await pick_file(window, file)
        preview = await dialog(window, CsvDialog)
        await eventually(lambda: "9 lines are already there" in preview.ui.summary.text())
        assert not button(preview, "Import").isEnabled()
    assert len(build.rows(transaction, "id")) == 9


async def test_an_empty_store_gets_from_a_file_to_checked_holdings(local_desk, tmp_path):
    file = tmp_path / "bank.csv"
    file.write_text(HEADER + "02.03.2026;0;Deposit;;;;;;;;;;500.00;CHF;;", "utf-8")
    async with open_window(local_desk, runs_engine=False) as window:
        window.workspace.open_dropped(file)
        click(await dialog(window, QMessageBox), "Transactions")
        await eventually(lambda: any("need an" in e.text() for e in window.findChildren(QLabel)))
        click(await dialog(window, QMessageBox), "Add one…")
        focused = []
        for entries in ({"Name": "Miller", "Currency": "CHF"}, {"Name": "Bank"}, {"Name": "Cash"}):
            form = await dialog(window, FormDialog)
            focused.append(form.focusWidget().accessibleName())
            fill(form, entries)
            assert await submit(form) is None
        assert focused == ["Name", "Name", "Kind"]  # never a list with a single entry
        preview = await dialog(window, CsvDialog)
        await eventually(lambda: preview.table.rows)
        assert preview.focusWidget() is preview.fields[0].widget
        assert cells(preview.table, "value") == ["CHF 500.00"]
        click(preview, "Import 1 line")
        click(await dialog(window, QMessageBox), "OK")
        await eventually(lambda: 54 in [row.type.id for row in all_tasks(local_desk)])


async def test_a_dropped_file_gets_the_accounts_and_securities_that_it_lacks(local_desk, tmp_path):
    build, file = Builder(local_desk), tmp_path / "march.csv"
    build.client()
    build.security(name="Another")
    file.write_text(GERMAN.replace("US0000000001", "US0378331005"), "utf-8")
    async with open_window(local_desk, runs_engine=False) as window:
        window.workspace.open_dropped(file)
        click(await dialog(window, QMessageBox), "Transactions")
        preview = await dialog(window, CsvDialog)
        await eventually(preview.ui.add_lacking.isVisible)
        preview.ui.add_lacking.click()
        assert await submit(await dialog(window, FormDialog)) is None
        form = await dialog(window, FormDialog)
        shown(form)["Stock exchange"].combo.setCurrentIndex(1)
        assert await submit(form) is None
        await eventually(lambda: preview.ui.summary.text() == "9 lines are new")
        assert not preview.ui.add_lacking.isVisible()
    assert build.rows(security, "isin", "ticker", name="Acme") == [("US0378331005", "ACME")]


async def test_an_ambiguous_price_file_is_read_as_the_user_says(local_desk, tmp_path):
    build, file = Builder(local_desk), tmp_path / "prices.csv"
    share = build.security()
    travel_to(40)
    file.write_text("Date;Close\n03/02/2026;12,5")
    async with open_window(local_desk, runs_engine=False) as window:
        view = go_to(window, "data", "securities").current
        await select_row(view.owners.table, share)
        click(view.closes, "Import CSV…")
        await pick_file(window, file)
        preview = await dialog(window, CsvDialog)
        await eventually(lambda: "two ways" in preview.table.placeholder.ui.advice.text())
        choose(preview.date_order, "Month first")
        await eventually(lambda: preview.table.rows)
        click(preview, "Import 1 line")
        await eventually(lambda: view.closes.table.rows)
    assert build.rows(price, "day", "close", instrument_id=share) == [(day(2), 12.5)]


async def test_unknown_headings_and_words_are_mapped_in_the_preview(local_desk, tmp_path):
    build, file = Builder(local_desk), tmp_path / "bank.csv"
    furnish(build)
    file.write_text(BANK, "utf-8")
    async with open_window(local_desk, runs_engine=False) as window:
        menu_action(window, "File", "Import transactions…").trigger()
        await pick_file(window, file)
        preview = await dialog(window, CsvDialog)
        await eventually(lambda: "Map its columns" in preview.table.placeholder.ui.advice.text())
        click(preview, "Map columns…")
        form = await dialog(window, MappingDialog)
        assert form.name.value == "bank"
        assert form.findChild(QScrollArea).height() > 0.6 * form.height()
        form.name.line.setText("Bank")
        assert await submit(form) == "Choose the column for: Date."
        meanings = {"Buchungstag": "Date", "Vorgang": "Type", "Titel": "Security"}
        meanings |= {"Menge": "Quantity", "Whg (2)": "Currency", "Soll": "Debit", "Haben": "Credit"}
        for heading, meaning in meanings.items():
            choose(form.columns[heading], meaning)
        assert list(form.words) == ["Zahlung", "Börsenkauf", "Saldo"]
        choose(form.words["Zahlung"], "Deposit or withdrawal, by its sign")
        choose(form.words["Börsenkauf"], "Purchase")
        choose(form.words["Saldo"], "Leave these lines out")
        assert await submit(form) is None
        await eventually(lambda: "Read with the mapping “Bank”" in preview.ui.summary.text())
        click(preview, "Import 3 lines")
        await dialog(window, QMessageBox)
    assert build.rows(transaction, "amount") == [(-505,), (-20.5,), (2000,)]


async def test_a_margin_line_is_answered_and_then_exported(local_desk, tmp_path):
    build, file = Builder(local_desk), tmp_path / "gt_transaction_export.zip"
    build.client()
    build.security(name="Index", instrument_kind=CFD)
    line = "02.03.2026 09:00;0;Buy;;Index;;1;5.00;;;;CHF;0.00;CHF;;MARGIN"
    files.save(file, {"gt_transactions_Custody 4.csv": HEADER + line})
    async with open_window(local_desk, runs_engine=False) as window:
        window.workspace.open_dropped(file)
        preview = await dialog(window, CsvDialog)
        await eventually(preview.ui.answer.isVisible)
        preview.ui.answer.click()
        form = await dialog(window, FormDialog)
        shown(form)["Value per point"].line.setText("25")
        assert await submit(form) is None
        await eventually(lambda: preview.ui.summary.text() == "1 line is new")
        click(preview, "Import 1 line")
        (await dialog(window, QMessageBox)).accept()

        menu_action(window, "File", "Export transactions…").trigger()
        assert await submit(await dialog(window, FormDialog)) is None
        await pick_file(window, tmp_path / "out.csv")
        await dialog(window, QMessageBox)
    assert (tmp_path / "out.csv").read_text().endswith(f"{line};1;25\n")


async def test_a_dump_with_shifted_times_asks_for_the_zone(local_desk, tmp_path):
    file = tmp_path / "dump.sql"
    file.write_text(shifted_dump())
    async with open_window(local_desk, runs_engine=False) as window:
        window.workspace.open_dropped(file)
        form = await dialog(window, FormDialog)
        choose(shown(form)["Time zone of GT’s database"], "Europe/Zurich")
        assert await submit(form) is None
        await dialog(window, QMessageBox)
    assert {at.hour for at in column_of(local_desk, transaction.c.booked_at)} == {0}
