from dataclasses import replace
from datetime import datetime, timedelta, timezone

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QMessageBox
from sqlalchemy import insert

from gtdesk import clock
from gtdesk.gui.monitor.columns import STATE_BADGES, TASK_COLUMNS, badge_of, beneath
from gtdesk.gui.monitor.task_form import TaskForm
from gtdesk.gui.monitor.type_filter import TypeFilterDialog
from gtdesk.gui.theme import Tone, colours
from gtdesk.gui.window import visible_children
from gtdesk.queue import Queue, State
from gtdesk.queue.codes import FAILURES
from gtdesk.queue.entities import CLIENT
from gtdesk.queue.failures import Attention
from gtdesk.store.schema.users import client
from tests.support import sample_tasks as sample
from tests.support.history import ran
from tests.support.running import all_tasks, eventually, queue, reaches, row_of
from tests.support.window import (
    button,
    cells,
    choose,
    click,
    dialog,
    go_to,
    offered,
    open_window,
    press,
    select_row,
    workspace,
)


def add_clients(desk, *names):
    with desk.store.write() as db:
        db.execute(insert(client), [{"name": name, "currency": "CHF"} for name in names])


def tomorrow():
    return clock.now() + timedelta(days=1)


async def test_it_opens_on_the_main_queue_and_follows_the_tasks_live(local_desk):
    add_clients(local_desk, "Family <b>CH</b>")
    async with open_window(local_desk) as window:
        page = workspace(window).page
        assert "GT Desk" in window.windowTitle()
        assert [page.ui.tabs.tabText(i) for i in range(2)] == [
            "Batch processing monitor",
            "Language-model monitor",
        ]
        assert page.table.queue is Queue.MAIN
        where, who = visible_children(window.workspace.ui.status_bar, QLabel)
        assert where.text() == local_desk.store.name
        await eventually(lambda: who.text() == "Acting as Administrator")

        queue(local_desk, sample.succeeds, CLIENT, 1)
        queue(local_desk, sample.asks_model)

        await eventually(lambda: cells(page.table, "state") == ["Executed"])
        assert cells(page.table, "object") == ["Family <b>CH</b>"]
        page.ui.tabs.setCurrentIndex(1)
        await eventually(lambda: cells(page.table, "state") == ["Running 25 %"])
        model = page.table.rows_model
        status = model.index(0, [column.key for column in model.columns].index("state"))
        assert not status.data(Qt.ItemDataRole.DecorationRole).isNull()
        cell = page.table.viewport().grab(page.table.visualRect(status)).toImage()
        done, to_do = (cell.pixelColor(cell.width() // n, cell.height() - 3) for n in (5, 2))
        assert (done.name(), to_do.name()) == (colours().accent, colours().line)


def test_a_row_shows_gts_properties_and_its_times_by_the_local_clock(local_desk):
    far_east = timezone(timedelta(hours=13, minutes=17))
    times = {
        key: datetime(2026, 3, 1, hour).astimezone(far_east)
        for hour, key in enumerate(("created_at", "due_at", "started_at", "ended_at"))
    }
    row = replace(row_of(local_desk, ran(local_desk, 101, 7)), **times)

    shown = {column.title: column.text_of(row) for column in TASK_COLUMNS}

    assert (shown["Information object"], shown["ID entity"]) == ("Client", "7")
    assert shown["Priority"] == row.priority.label
    assert [shown[title] for title in ("Created", "Earliest start", "Started", "Ended")] == [
        f"2026-03-01 0{hour}:00:00" for hour in range(4)
    ]


def test_every_status_has_an_icon_and_a_word_of_its_own():
    assert len({STATE_BADGES[state].icon for state in State}) == len(State)
    assert len({state.label for state in State}) == len(State)


def test_every_kind_of_failure_opens_and_is_red_while_it_is_news(local_desk):
    rows = [row_of(local_desk, ran(local_desk, 102, state, state=state)) for state in FAILURES]
    assert all(beneath(row) and badge_of(row).tone is Tone.BAD for row in rows)
    for settled in (Attention.RESOLVED, Attention.ACKNOWLEDGED):
        assert badge_of(replace(rows[0], attention=settled)).tone is Tone.MUTED


async def test_only_a_failed_row_opens_to_its_cause_and_trace(local_desk):
    good, bad = queue(local_desk, sample.succeeds), queue(local_desk, sample.crashes)
    async with open_window(local_desk) as window:
        page = go_to(window, "monitor")
        table, model, pane = page.table, page.table.rows_model, page.pane.ui
        pane.trace.viewport().resize(600, 600)  # as a larger window leaves it while it is hidden
        await eventually(lambda: cells(table, "state") == ["Failed", "Executed"])

        await select_row(table, bad)
        QTest.keyClick(table, Qt.Key.Key_Right)

        assert table.rootIsDecorated()
        assert table.isExpanded(model.index_of(bad))
        assert table.isFirstColumnSpanned(0, model.index_of(bad))
        note = model.item(model.index(0, 0, model.index_of(bad)))
        assert note.text == "KeyError: '<b>missing</b>'"
        assert "in crashes" in note.detail
        assert not model.hasChildren(model.index_of(good))

        await eventually(pane.trace.isVisible)
        assert pane.result.text() == note.text
        assert pane.facts.text().startswith(f"Job-ID: {bad} · Status: Failed · Priority: ")
        assert pane.trace.textCursor().atEnd()
        assert pane.trace.viewport().rect().contains(pane.trace.cursorRect().center())


async def test_the_form_offers_the_tabs_types_and_objects_by_name(local_desk):
    add_clients(local_desk, "Alpine", "Baltic")
    async with open_window(local_desk, runs_engine=False) as window:
        page = go_to(window, "monitor")
        click(page, "Create task…")
        form = await dialog(window, TaskForm)
        assert "succeeds (101)" in offered(form.type)
        assert not {"asks_model (106)", "Load fundamental data (56)"} & set(offered(form.type))
        assert form.type.problem() == "This is required."
        choose(form.type, "101")
        choose(form.entity, "Client")
        click(form, "Create")
        await eventually(
            lambda: form.object.widget.hasFocus() or form.focusWidget() is form.object.widget
        )
        assert all_tasks(local_desk) == []

        choose(form.object, "Baltic")
        click(form, "Create")

        await eventually(lambda: [row.object_name for row in page.table.selected()] == ["Baltic"])
        page.ui.tabs.setCurrentIndex(1)
        click(page, "Create task…")
        types = offered((await dialog(window, TaskForm)).type)
        assert "asks_model (106)" in types
        assert "succeeds (101)" not in types


async def test_a_copy_keeps_type_and_object_and_can_be_edited(local_desk):
    add_clients(local_desk, "Alpine", "Baltic")
    original = queue(local_desk, sample.succeeds, "tenant", 2, due_at=tomorrow())
    async with open_window(local_desk, runs_engine=False) as window:
        table = go_to(window, "monitor").table
        await select_row(table, original)
        await press(table, "Ctrl+D")
        form = await dialog(window, TaskForm)
        assert (form.type.value.id, form.entity.value, form.object.value) == (101, CLIENT, 2)

        form.start.editor.setDateTime(form.start.editor.dateTime().addDays(40))
        click(form, "Create")
        await eventually(lambda: "at most 32 days" in form.ui.problem.text())
        form.start.editor.setDateTime(form.start.editor.dateTime().addDays(-38))
        choose(form.object, "Alpine")
        click(form, "Create")

        await eventually(lambda: cells(table, "object") == ["Alpine", "Baltic"])
        assert timedelta(days=1) < table.rows[0].due_at - clock.now() < timedelta(days=3)


async def test_only_a_running_task_of_an_interruptible_type_can_be_interrupted(local_desk):
    stubborn = queue(local_desk, sample.waits_uninterruptibly)
    waiting = queue(local_desk, sample.waits)
    chosen, other = (queue(local_desk, sample.asks_model, CLIENT, id_) for id_ in (1, 2))
    async with open_window(local_desk) as window:
        page = go_to(window, "monitor")
        await eventually(lambda: cells(page.table, "state") == ["Running 25 %", "Waiting"])
        for task_id, can_delete in ((stubborn, False), (waiting, True)):
            await select_row(page.table, task_id)
            assert not page.table.interrupt_action.isEnabled()
            assert not page.table.run_again_action.isEnabled()
            assert page.table.delete_action.isEnabled() == can_delete
        page.table.selectAll()
        assert not page.table.delete_action.isEnabled()

        page.ui.tabs.setCurrentIndex(1)
        await eventually(lambda: cells(page.table, "state") == ["Running 25 %"] * 2)
        page.table.selectAll()
        assert not page.table.interrupt_action.isEnabled()
        await select_row(page.table, chosen)
        menu_key = QContextMenuEvent(QContextMenuEvent.Reason.Keyboard, QPoint(), QPoint())
        QApplication.sendEvent(page.table, menu_key)
        assert page.table.menu.isVisible()
        assert page.table.interrupt_action in page.table.menu.actions()
        page.table.menu.close()
        page.table.interrupt_action.trigger()

        await reaches(local_desk, chosen, State.INTERRUPTED)
        assert row_of(local_desk, other).state is State.RUNNING
        await eventually(lambda: not page.table.interrupt_action.isEnabled())


async def test_a_type_that_we_do_not_run_is_shown_and_can_only_be_deleted_after_asking(local_desk):
    kept, deleted = (ran(local_desk, id_, state=State.NOT_FOUND, seconds=0.5) for id_ in (999, 56))
    async with open_window(local_desk, runs_engine=False) as window:
        page = go_to(window, "monitor")
        table = page.table
        await eventually(lambda: cells(table, "state") == ["Task not found"] * 2)
        assert cells(table, "type") == ["Load fundamental data (56)", "Unknown task type (999)"]
        assert cells(table, "duration") == ["0.5 s"] * 2
        for order in ([deleted, kept], [kept, deleted]):
            table.column_settings.sort_by(0)
            await eventually(lambda order=order: [row.id for row in table.rows] == order)
        for task_id, answer in ((kept, "Cancel"), (deleted, "Delete")):
            await select_row(table, task_id)
            assert not table.run_again_action.isEnabled()
            assert not table.copy_and_edit_action.isEnabled()
            await press(page.ui.type_filter, "Del")  # the key is the table's alone
            await press(table, "Del")
            click(await dialog(window, QMessageBox), answer)

        await eventually(lambda: [row.id for row in table.rows] == [kept])
        assert not visible_children(window, QMessageBox)


async def test_the_type_filter_is_for_both_tabs_and_columns_for_one_and_both_last(local_desk):
    for type_ in (sample.succeeds, sample.crashes, sample.asks_model):
        queue(local_desk, type_, due_at=tomorrow())
    async with open_window(local_desk, runs_engine=False) as window:
        page = go_to(window, "monitor")
        page.table.column_settings.set_visible("priority", True)
        click(page, "Task types")
        chooser = await dialog(window, TypeFilterDialog)
        click(chooser, "Untick all")
        assert not button(chooser, "Apply").isEnabled()
        chooser.items[sample.crashes.id].setCheckState(0, Qt.CheckState.Checked)
        click(chooser, "Apply")
        await eventually(lambda: cells(page.table, "type") == ["crashes (102)"])

    async with open_window(local_desk, runs_engine=False) as window:
        page = go_to(window, "monitor")
        await eventually(lambda: cells(page.table, "type") == ["crashes (102)"])
        choose(page.ui.status, "Waiting")  # must agree with the strip's count
        await eventually(lambda: len(page.table.rows) == 2)
        choose(page.ui.status, "Any status")
        click(page, f"{len(chooser.items) - 1} task types hidden")
        again = await dialog(window, TypeFilterDialog)
        assert set(again.items) - set(again.hidden) == {sample.crashes.id}
        click(again, "Tick all")
        click(again, "Cancel")
        await eventually(lambda: not window.findChildren(TypeFilterDialog))
        assert "priority" in [column.key for column in page.table.column_settings.visible()]
        page.ui.tabs.setCurrentIndex(1)
        await eventually(page.table.placeholder.isVisible)
        assert "filter" in page.table.placeholder.ui.advice.text()
        assert "priority" not in [column.key for column in page.table.column_settings.visible()]
