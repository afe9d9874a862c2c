import asyncio

from PySide6.QtWidgets import QMessageBox
from sqlalchemy import update

from gtdesk import clock
from gtdesk.alerts import terms
from gtdesk.alerts.codes import NotificationStatus
from gtdesk.gui.alerts.form import AlertForm
from gtdesk.store.schema.alerts import notification
from tests.support.alerts import moment, staged
from tests.support.forms import enter
from tests.support.running import eventually, work_off_here
from tests.support.window import (
    button,
    cells,
    choose,
    click,
    dialog,
    go_to,
    open_window,
    select_row,
)


async def test_an_alert_is_added_evaluated_and_followed_to_its_delivery(local_desk, monkeypatch):
    with staged(local_desk, monkeypatch) as stage:
        async with open_window(local_desk, runs_engine=False) as window:
            view = go_to(window, "data", "alerts").current
            click(view, "New alert…")
            form = await dialog(window, AlertForm)
            choose(form.security, "Acme")
            click(form, "Save")
            await eventually(lambda: "at least one limit" in form.ui.problem.text())
            form.terms[terms.UPPER].line.setText("120,5")
            click(form, "Save")
            await eventually(view.table.selected)
            assert cells(view.table, "condition") == ["Upper price limit: 120.5"]

            click(view, "Edit…")
            form = await dialog(window, AlertForm)
            assert form.terms[terms.UPPER].value == 120.5
            choose(form.kind, "Expression")
            assert not form.terms[terms.UPPER].widget.isVisible()
            form.terms[terms.EXPRESSION].line.setText("prize > 99")
            assert "PRIZE is unknown" in form.terms[terms.EXPRESSION].problem()
            form.terms[terms.EXPRESSION].line.setText("price > 99")
            click(form, "Save")
            await eventually(lambda: cells(view.table, "condition") == ["price > 99"])

            clock.travel_to(moment(17, 10))
            stage.build.split(stage.share, 17, 1, 4)
            remarked = ["Split: prices × 4 · price > 99"]
            await eventually(lambda: cells(view.table, "condition") == remarked)
            click(view, "Edit…")
            form = await dialog(window, AlertForm)
            assert "multiplied by 4. If you change it" in form.ui.explanation.text()
            click(form, "Cancel")

            view = go_to(window, "data", "alert_diagnostics").current
            click(view, "Evaluate now")
            await eventually(lambda: work_off_here(local_desk))
            await eventually(lambda: cells(view.evaluations, "outcome") == ["Evaluated"])

            stage.build.execute(
                update(notification).values(status=NotificationStatus.FAILED, error="Refused")
            )
            view.ui.tabs.setCurrentWidget(view.notifications)
            await select_row(view.notifications, stage.notifications[0].id)
            assert view.ui.details.text().startswith("This holds: price > 99.")
            assert "Delivery error: Refused" in view.ui.details.text()
            assert not button(view, "Delete").isEnabled()
            click(view, "Retry")
            await eventually(lambda: cells(view.notifications, "status") == ["Pending"])


async def test_a_passed_limit_is_told_and_a_crossing_reaches_the_desktop(local_desk, monkeypatch):
    with staged(local_desk, monkeypatch) as stage:
        stage.build.closes(stage.share, {13: 125})
        async with open_window(local_desk, runs_engine=False) as window:
            notes = []
            window.notified.connect(lambda *note: notes.append(note))
            view = go_to(window, "data", "alerts").current
            await enter(window, view.new_action, {"Security": "Acme", "Upper price limit": 120})
            box = await dialog(window, QMessageBox)
            assert box.text().startswith("The price, 125, is above 120 already.")
            click(box, "OK")

            for price in (119, 121):
                await asyncio.to_thread(stage.evaluate, price)

            expected = ("Alert on Acme", "The price rose above 120. The price is 121.")
            await eventually(lambda: expected in notes)
            assert notes.count(expected) == 1
