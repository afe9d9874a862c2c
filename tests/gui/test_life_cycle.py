import asyncio
import multiprocessing

from PySide6.QtWidgets import QMessageBox

from gtdesk.desk import tasks
from gtdesk.queue import Cause, State
from tests.support import sample_tasks as sample
from tests.support.running import all_tasks, eventually, queue, row_of
from tests.support.window import click, dialog, go_to, open_window, select_row, workspace


async def test_an_idle_window_quits_without_asking(local_desk):
    async with open_window(local_desk) as window:
        window.close()
        await asyncio.wait_for(window.serving, 30)

    assert not local_desk.store.has_engine()


async def test_quitting_during_a_task_can_be_cancelled_or_stop_the_task(local_desk):
    task_id = queue(local_desk, sample.waits_uninterruptibly)
    async with open_window(local_desk) as window:
        await eventually(lambda: row_of(local_desk, task_id).progress)
        window.close()
        click(await dialog(window, QMessageBox), "Cancel")
        window.close()
        question = await dialog(window, QMessageBox)
        assert "waits_uninterruptibly (105)" in question.text()
        assert row_of(local_desk, task_id).state is State.RUNNING

        click(question, "Stop now")

        await asyncio.wait_for(window.serving, 30)
    stopped, repeated = all_tasks(local_desk)
    assert stopped.state is State.INTERRUPTED
    assert (repeated.state, repeated.cause) == (State.WAITING, Cause.QUIT)
    assert multiprocessing.active_children() == []


async def test_quitting_can_wait_for_the_running_task_and_starts_no_other(local_desk):
    running, following = queue(local_desk, sample.waits), queue(local_desk, sample.succeeds)
    async with open_window(local_desk) as window:
        await eventually(lambda: row_of(local_desk, running).progress)
        window.close()
        click(await dialog(window, QMessageBox), "Wait")
        assert "Waiting" in (await dialog(window, QMessageBox)).text()

        tasks.interrupt(local_desk, running)

        await asyncio.wait_for(window.serving, 30)
    assert [(row.id, row.state) for row in all_tasks(local_desk)] == [
        (running, State.INTERRUPTED),
        (following, State.WAITING),
    ]


async def test_a_viewer_sees_the_tasks_changes_nothing_and_runs_no_engine(local_desk):
    task_id = queue(local_desk, sample.succeeds)
    async with open_window(local_desk, read_only=True) as window:
        table = go_to(window, "monitor").table
        await select_row(table, task_id)

        enabled = {action.text() for action in table.actions() if action.isEnabled()}
        assert not enabled & {"Create task…", "Copy and edit…", "Delete", "Interrupt"}
        assert "Copy" in enabled
        assert workspace(window).live.engine is None
        assert not local_desk.store.has_engine()
