import re
from datetime import timedelta

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox
from sqlalchemy import insert

from gtdesk import clock
from gtdesk.desk import tasks
from gtdesk.gui.monitor.filters import StatusFilter
from gtdesk.gui.monitor.type_filter import HIDDEN_TYPES
from gtdesk.queue import Queue, State
from gtdesk.store.schema.tasks import task, task_log, task_trace
from tests.support import sample_tasks as sample
from tests.support.history import failed, ran
from tests.support.running import eventually, queue, reaches
from tests.support.window import (
    cells,
    choose,
    click,
    dialog,
    go_to,
    menu_action,
    open_window,
    select_row,
    workspace,
)

CONTROL = Qt.KeyboardModifier.ControlModifier


def selected_ids(page):
    return [row.id for row in page.table.selected()]


async def test_the_strip_leads_to_failures_which_a_rerun_or_an_acknowledgement_settles(
    local_desk, qtmodeltester
):
    ran(local_desk, 110)
    mendable = [failed(local_desk, 101, id_, argument="PART") for id_ in (1, 2)]
    known = failed(local_desk, 103)
    HIDDEN_TYPES.set([103])
    async with open_window(local_desk) as window:
        page = go_to(window, "monitor")
        strip = page.health.ui
        page.ui.tabs.setCurrentIndex(1)
        await eventually(lambda: strip.failed.text() == "3 failed")
        click(page, "3 failed")
        await eventually(lambda: [row.id for row in page.table.rows] == [known, *mendable[::-1]])
        qtmodeltester.check(page.table.rows_model)

        assert selected_ids(page) == [known]
        click(page, "Acknowledge")
        await eventually(lambda: len(page.table.rows) == 2)
        for task_id in mendable:
            await select_row(page.table, task_id, CONTROL)
        click(page, "Run again")
        await eventually(lambda: strip.failed.text() == "No open failure" and not page.table.rows)

        choose(page.ui.status, "All failures")
        await eventually(lambda: cells(page.table, "state") == ["Failed, resolved"] * 2)
        for task_id in mendable:
            await select_row(page.table, task_id, CONTROL)
        click(page, "Delete")
        click(await dialog(window, QMessageBox), "Delete")
        await eventually(lambda: not page.table.rows)

        go_to(window, "monitor", known)
        await eventually(lambda: selected_ids(page) == [known])
        assert cells(page.table, "state").count("Failed, acknowledged") == 1
        page.table.unacknowledge_action.trigger()
        await eventually(lambda: strip.failed.text() == "1 failed")
        strip.verdict.click()
        assert workspace(window).live.page_key == "problems"
        assert re.fullmatch(r"Next at \d\d:\d\d: \w.* \(\d+\)", strip.next.text())
        strip.next.click()
        assert workspace(window).live.page_key == "schedules"


async def test_a_paused_queue_says_so_and_a_running_task_shows_its_log_live(local_desk):
    async with open_window(local_desk) as window:
        page = go_to(window, "monitor")
        await eventually(lambda: page.health.ui.engine.text() == "Engine running")
        click(page, "Pause queue")
        await eventually(lambda: "1 queue paused" in page.health.ui.engine.text())
        task_id = queue(local_desk, sample.waits)
        await select_row(page.table, task_id)
        assert page.pane.ui.result.text() == "Waits for its queue to be resumed"
        await eventually(lambda: page.health.ui.waiting.text() == "1 waiting")
        for part, status in (("waiting", StatusFilter.WAITING), ("engine", StatusFilter.ANY)):
            getattr(page.health.ui, part).click()
            assert page.ui.status.currentIndex() == status

        click(page, "Resume queue")

        await eventually(lambda: "waiting to be stopped" in page.pane.ui.log.toPlainText())
        await eventually(lambda: page.health.ui.running.text() == "1 running")
        click(page, "1 running")
        assert page.ui.status.currentIndex() == StatusFilter.RUNNING
        await eventually(lambda: "left" in cells(page.table, "result")[0])
        click(page, "Interrupt")
        await reaches(local_desk, task_id, State.INTERRUPTED)
        assert page.pane.ui.log.toPlainText().count("waiting to be stopped") == 1


async def test_the_strip_tells_standing_by_from_looking_on(local_desk):
    elsewhere = local_desk.store.engine_lock()
    assert elsewhere.acquire()
    async with open_window(local_desk, runs_engine=False) as window:
        engine = go_to(window, "monitor").health.ui.engine
        await eventually(lambda: engine.text() == "Engine runs elsewhere")
        menu_action(window, "Engine", "Run this store’s tasks here").trigger()
        await eventually(lambda: engine.text() == "Engine runs elsewhere · Standing by here")
    elsewhere.release()


async def test_a_viewer_reads_trace_and_chain_and_reports_a_bug_but_changes_nothing(local_desk):
    check = ran(local_desk, 54, ago=timedelta(hours=25))
    broken = failed(local_desk, 102, cause="GET https://feed.test/?apikey=hush refused")
    child = queue(local_desk, sample.asks_model, parent_id=broken)
    with local_desk.store.write() as db:
        trace = "<b>\0🙂</b>" * 100_000 + "\nthe end"
        db.execute(insert(task_trace), {"task_id": broken, "trace": trace})
        line = "Authorization: Bearer hush-hush-hush"
        db.execute(insert(task_log), {"task_id": broken, "logged_at": clock.now(), "line": line})
    async with open_window(local_desk, read_only=True) as window:
        page = go_to(window, "monitor", broken)
        pane = page.pane.ui
        await eventually(lambda: pane.trace.toPlainText().endswith("the end"))
        assert pane.trace.toPlainText().replace("\n", "").count("<b>\ufffd🙂</b>") == 100_000
        await eventually(lambda: page.health.ui.engine.text() == "No engine runs")
        table = page.table
        writing = (table.run_again_action, table.acknowledge_action)
        assert not any(each.isEnabled() for each in (*writing, page.pause_button, page.ui.create))

        click(page, "Copy as bug report")
        await eventually(lambda: "crashes (102)" in QGuiApplication.clipboard().text())
        report = QGuiApplication.clipboard().text()
        assert "hush" not in report
        assert all(part in report for part in ("GT Desk: ", "sqlite", "the end"))

        link = pane.chain.visualItemRect(pane.chain.item(0)).center()
        QTest.mouseClick(pane.chain.viewport(), Qt.MouseButton.LeftButton, pos=link)
        await eventually(lambda: selected_ids(page) == [child])
        assert page.queue is Queue.LANGUAGE_MODEL
        await eventually(page.pane.ui.chain.count)
        assert page.pane.ui.chain.item(0).text().startswith("Caused by crashes (102)")

        page.ui.tabs.setCurrentIndex(Queue.MAIN)
        for period, shown in (("7 days", [broken, check]), ("24 hours", [broken])):
            choose(page.period, period)
            await eventually(lambda shown=shown: [row.id for row in table.rows] == shown)

        go_to(window, "monitor", check)
        await eventually(lambda: selected_ids(page) == [check])
        await eventually(lambda: not pane.log.toPlainText())  # nothing stays of the task before
        click(page, "Show deviations")
        await eventually(lambda: workspace(window).live.page_key == "holdings")


async def test_a_link_reaches_a_task_behind_any_filter_and_far_down(local_desk):
    old = ran(local_desk, 101, ago=timedelta(days=3))
    with local_desk.store.write() as db:
        db.execute(insert(task), [{"type_id": 110, "priority": 20, "state": 1}] * 1500)
    HIDDEN_TYPES.set([101])
    async with open_window(local_desk, read_only=True) as window:
        page = go_to(window, "monitor")
        await eventually(lambda: page.table.rows)
        page.search.setText("nowhere")
        await eventually(lambda: not page.table.rows)
        choose(page.period, "24 hours")
        page.ui.status.setCurrentIndex(StatusFilter.FAILED)

        go_to(window, "monitor", old)

        await eventually(lambda: selected_ids(page) == [old] and page.pane.isVisible())
        view = page.table
        await eventually(
            lambda: view.viewport().rect().contains(view.visualRect(view.currentIndex()).center())
        )
        assert HIDDEN_TYPES.get() == [101]


async def test_the_heading_of_several_tasks_stays_at_the_top(local_desk):
    for type_id in (54, 55):
        tasks.add(local_desk, type_id)
    async with open_window(local_desk, runs_engine=False) as window:
        monitor = go_to(window, "monitor")
        await eventually(lambda: len(monitor.table.rows) == 2)
        monitor.table.selectAll()
        pane = monitor.pane
        pane.setMinimumHeight(200)
        heading = pane.ui.heading
        await eventually(lambda: heading.isVisible() and pane.height() >= 200)
        pane.layout().activate()
        assert heading.geometry().bottom() < 60
