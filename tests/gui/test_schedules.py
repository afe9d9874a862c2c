from PySide6.QtWidgets import QMessageBox

from gtdesk.desk import schedules, settings
from gtdesk.desk.schedules import ScheduleState
from gtdesk.gui.monitor.task_form import TaskForm
from gtdesk.gui.schedules.form import ScheduleForm
from gtdesk.settings.settings import IS_IMPORTED_COPY
from tests.support.history import failed
from tests.support.running import all_tasks, eventually
from tests.support.window import button, choose, click, dialog, go_to, open_window, select_row


async def selection(page, condition):
    await eventually(lambda: any(map(condition, page.table.selected())))


async def test_a_schedule_is_edited_switched_and_run(local_desk, qtmodeltester):
    async with open_window(local_desk) as window:
        page = go_to(window, "schedules", 54)
        await selection(page, lambda row: row.in_utc_words == "Daily at 06:45")
        qtmodeltester.check(page.table.rows_model)
        five_times, one = (page.table.rows_model.index_of(type_id) for type_id in (25, 54))
        assert page.table.rowHeight(five_times) > page.table.rowHeight(one)

        click(page, "Edit…")
        form = await dialog(window, ScheduleForm)
        form.expression.line.setText("0 25 * * *")
        assert not button(form, "Save").isEnabled()
        assert "names no hours" in form.expression.problem()
        click(form, "Restore default")
        assert button(form, "Save").isEnabled()
        form.expression.line.setText("0 0 12 * * SUN")
        assert form.preview.text().count(":00\n") >= 3
        click(form, "Save")
        await selection(page, lambda row: row.in_utc_words == "Every Sunday at 12:00")

        click(page, "Switch off")
        await selection(page, lambda row: row.next_run_at is None)
        click(page, "Switch on")
        await selection(page, lambda row: row.next_run_at)

        click(page, "Run now")
        await selection(page, lambda row: row.last_run)
        click(page, "Show last run")
        await eventually(lambda: window.workspace.live.page_key == "monitor")
        await selection(go_to(window, "monitor"), lambda row: row.type.id == 54)


async def test_a_copy_says_what_is_off_and_takes_over_only_when_confirmed(local_desk):
    with local_desk.store.write() as db:
        IS_IMPORTED_COPY.write(db, True)
    async with open_window(local_desk) as window:
        page = go_to(window, "schedules")
        await select_row(page.table, 15)
        await selection(page, lambda row: row.state is ScheduleState.OFF_IN_COPY)
        await eventually(page.copy_notice.isVisible)
        for action in ("Run now", "Let this desk take over"):
            click(page, action)
            click(await dialog(window, QMessageBox), "Cancel")
        assert schedules.count_off_in_copy(local_desk)

        click(page, "Let this desk take over")
        click(await dialog(window, QMessageBox), "Take over")

        await selection(page, lambda row: row.state is ScheduleState.ON)
        await eventually(page.copy_notice.isHidden)
        assert 15 not in [row.type.id for row in all_tasks(local_desk)]


async def test_a_copy_asks_before_it_books_deletes_or_spends_by_any_other_way(local_desk):
    settings.change(local_desk, {IS_IMPORTED_COPY: True})
    earlier = failed(local_desk, 52)

    async def answer(question, text):
        box = await dialog(window, QMessageBox)
        assert question in box.text()
        click(box, text)

    async with open_window(local_desk, runs_engine=False) as window:
        click(go_to(window, "data", "orders"), "Execute due dates")
        await answer("on this copy?", "Cancel")
        table = go_to(window, "insights", "failures").current.table
        await eventually(lambda: table.rows)
        table.selectAll()
        click(table.parent(), "Run these again")
        await answer("Queue 1 task?", "Run again")
        await answer("on this copy?", "Cancel")
        page = go_to(window, "monitor")
        await select_row(page.table, earlier)
        click(page, "Run again")
        await answer("Standing orders (52)", "Cancel")
        click(page, "Create task…")
        form = await dialog(window, TaskForm)
        choose(form.type, "15")
        click(form, "Create")
        await answer("on this copy?", "Cancel")
        await eventually(form.ui.buttons.isEnabled)
        assert len(all_tasks(local_desk)) == 1

        click(form, "Create")
        await answer("on this copy?", "Run now")
        await selection(page, lambda row: row.type.id == 15)
