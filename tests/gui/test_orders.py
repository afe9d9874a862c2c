import asyncio

from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox

from gtdesk.desk import schedules, settings
from gtdesk.gui.orders.editor import OrderDialog
from gtdesk.settings import IS_IMPORTED_COPY
from gtdesk.store.schema.bookings import transaction
from tests.support.ledger import Builder, day, travel_to
from tests.support.running import eventually, work_off_here
from tests.support.window import cells, choose, click, dialog, go_to, open_window, select_row


async def test_a_savings_plan_is_entered_fails_for_a_day_and_is_retried(local_desk):
    build = Builder(local_desk)
    owner, fund = build.client(), build.security(name="World Fund", closes={2: 50})
    build.deposit(owner, 1, 1000)
    travel_to(4, hour=12)
    schedules.switch(local_desk, 52, on=False)
    async with open_window(local_desk, runs_engine=False) as window:
        view = go_to(window, "data", "orders").current
        await eventually(view.notice.isVisible)
        click(view, "New standing order…")
        form = await dialog(window, OrderDialog)
        choose(form.what.type, "Purchase")
        form.what.amount.line.setText("100")
        form.what.cost_formula.line.setText("x / 100")
        form.when.start.line.setText("02.03.2026")
        choose(form.when.unit, "Days")
        assert not form.when.day.widget.isVisible()
        click(form, "Save")
        await eventually(lambda: "X is unknown" in form.ui.problem.text())
        form.what.cost_formula.line.setText("a / 100")
        await eventually(lambda: "2026-03-02, 2026-03-03" in form.outlook.text())
        click(form, "Save")
        await eventually(lambda: cells(view.dates.table, "status")[:1] == ["Due"])

        click(view, "Execute due dates")
        await eventually(lambda: work_off_here(local_desk))
        await eventually(lambda: cells(view.owners.table, "failures") == ["1"])
        assert cells(view.owners.table, "status") == ["Waits for a close"]
        view.ui.tabs.setCurrentWidget(view.failures)
        (failure,) = await eventually(lambda: view.failures.table.rows)
        assert failure.reason == "World Fund has no close for 2026-03-03."
        build.closes(fund, {3: 25})
        await select_row(view.failures.table, failure.id)
        settings.change(local_desk, {IS_IMPORTED_COPY: True})
        click(view, "Retry")
        click(await dialog(window, QMessageBox), "Cancel")
        await asyncio.sleep(0.3)  # in which it would have booked
        assert len(build.rows(transaction, "id", security_id=fund)) == 1
        click(view, "Retry")
        click(await dialog(window, QMessageBox), "Run now")
        await eventually(lambda: not view.failures.table.rows)

    bought = build.rows(transaction, "day", "units", "amount", security_id=fund)
    assert bought == [(day(2), 2, -101), (day(3), 4, -101)]


async def test_a_monthly_order_keeps_the_day_of_its_first_date_unless_one_is_typed(local_desk):
    Builder(local_desk).client()
    travel_to(4)
    async with open_window(local_desk, runs_engine=False) as window:
        click(go_to(window, "data", "orders").current, "New standing order…")
        form = await dialog(window, OrderDialog)
        form.what.amount.line.setText("100")
        form.when.start.line.setText("25.03.2026")
        await eventually(lambda: "2026-03-25, 2026-04-27, 2026-05-25" in form.outlook.text())
        form.when.day.line.selectAll()
        QTest.keyClicks(form.when.day.line, "15")
        form.when.start.line.setText("26.03.2026")
        await eventually(lambda: "2026-03-26, 2026-04-15" in form.outlook.text())
        form.reject()
