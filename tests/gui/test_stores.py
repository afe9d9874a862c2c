"""Sharing a store, going offline, backing up and restoring."""

import asyncio
import shutil
import sys

import pytest
from PySide6.QtWidgets import QMessageBox

from gtdesk.desk import Desk, backups, overview
from gtdesk.engine.engine import Engine
from gtdesk.queue import State
from gtdesk.store.backups import folder_of
from tests.support import sample_tasks as sample
from tests.support.messages import add_user
from tests.support.running import all_tasks, eventually, queue, reaches, row_of
from tests.support.window import (
    click,
    dialog,
    empty_window,
    menu_action,
    open_window,
    pick_file,
    workspace,
)

on_postgres = pytest.mark.parametrize("address", ["postgres"], indirect=True)


async def test_whom_a_window_acts_as_is_remembered_for_that_store_and_person(local_desk, tmp_path):
    async def acting_in(address):
        with Desk.open(address) as desk:
            async with empty_window(desk) as live:
                return (await live.call(overview.acting_user)).nickname

    address, anna = local_desk.store.address, add_user(local_desk, "Anna").acting_user_id
    async with empty_window(local_desk) as live:
        live.act_as(anna, "Anna")
    copy = shutil.copy(address, tmp_path / "copy.db")
    assert await acting_in(address) == "Anna"
    assert await acting_in(copy) == "Administrator"

    with Desk.open(tmp_path / "other.db") as other:
        assert add_user(other, "Ben").acting_user_id == anna
        backups.back_up(other, tmp_path / "ben.db")
    backups.restore(local_desk, tmp_path / "ben.db")

    assert overview.acting_user(local_desk).nickname == "Administrator"
    assert await acting_in(address) == "Administrator"


@on_postgres
async def test_a_shared_store_runs_here_on_request_and_rides_out_a_restart(desk, postgres):
    async with open_window(desk, runs_engine=None) as window:
        banner = workspace(window).banners.no_engine
        await eventually(banner.isVisible)
        assert not menu_action(window, "Engine", "Run this store’s tasks here").isChecked()
        click(banner, "Run the tasks here")
        await eventually(desk.store.has_engine)
        assert not banner.isVisible()

    async with open_window(desk, runs_engine=None) as window:
        await eventually(desk.store.has_engine)
        outage = workspace(window).banners.outage
        await asyncio.to_thread(postgres.stop)
        try:
            await eventually(outage.isVisible)
            assert "keeps trying" in outage.ui.text.text()
        finally:
            await asyncio.to_thread(postgres.start)
        await eventually(outage.isHidden)
        await reaches(desk, queue(desk, sample.succeeds), State.EXECUTED)
        assert not window.findChildren(QMessageBox)
        # The row ends a moment before the engine lets go of it, and would be asked about.
        await eventually(lambda: not workspace(window).live.engine.running_tasks)

        menu_action(window, "Engine", "Run this store’s tasks here").trigger()
        await eventually(workspace(window).banners.no_engine.isVisible)
        assert not desk.store.has_engine()


async def test_an_engine_that_broke_says_so_and_starts_again(local_desk, monkeypatch):
    async def breaks(engine):
        raise OSError("Too many open files")

    run = Engine.run
    monkeypatch.setattr(Engine, "run", breaks)
    async with open_window(local_desk) as window:
        banner = workspace(window).banners.engine_failure
        await eventually(banner.isVisible)
        assert "Too many open files" in banner.ui.text.text()
        monkeypatch.setattr(Engine, "run", run)
        click(banner, "Start the engine again")
        await eventually(local_desk.store.has_engine)
        assert not banner.isVisible()


async def test_offline_a_download_waits_until_the_switch_is_off(local_desk):
    async with open_window(local_desk) as window:
        menu_action(window, "Engine", "Work offline").trigger()
        banner = workspace(window).banners.offline
        await eventually(banner.isVisible)
        download = queue(local_desk, sample.downloads)
        await reaches(local_desk, queue(local_desk, sample.succeeds), State.EXECUTED)
        assert row_of(local_desk, download).state is State.WAITING

        click(banner, "Go online")

        await reaches(local_desk, download, State.EXECUTED)
        assert not menu_action(window, "Engine", "Work offline").isChecked()


async def test_a_backup_is_made_and_restored_after_asking(local_desk, tmp_path):
    kept = queue(local_desk, sample.succeeds)
    async with open_window(local_desk, runs_engine=False) as window:
        menu_action(window, "File", "Back up…").trigger()
        await pick_file(window, tmp_path / "saved.db")
        click(await dialog(window, QMessageBox), "OK")
        later = queue(local_desk, sample.refuses)

        for answer, left in (("Cancel", [kept, later]), ("Restore", [kept])):
            menu_action(window, "File", "Restore…").trigger()
            await pick_file(window, tmp_path / "saved.db")
            click(await dialog(window, QMessageBox), answer)
            if answer == "Restore":
                assert "Restored saved.db" in (await dialog(window, QMessageBox)).text()
            assert [row.id for row in all_tasks(local_desk)] == left


async def test_a_viewer_is_told_so_and_offered_no_change(local_desk):
    async with open_window(local_desk, read_only=True) as window:
        assert "(view only)" in window.windowTitle()
        assert workspace(window).banners.viewer.isVisible()
        assert menu_action(window, "File", "Back up…").isEnabled()
        assert not menu_action(window, "File", "Restore…").isEnabled()
        assert not menu_action(window, "Engine", "Run this store’s tasks here").isEnabled()


@pytest.mark.needs_a_file
async def test_a_quit_backs_up_the_work_of_the_first_day(local_desk):
    folder = folder_of(local_desk.store)
    async with open_window(local_desk):
        await eventually(lambda: any(folder.glob("daily-*")))
        added = queue(local_desk, sample.succeeds)
        await reaches(local_desk, added, State.EXECUTED)

    [latest] = folder.glob("latest-*")
    with Desk.open(latest, read_only=True) as saved:
        assert row_of(saved, added).state is State.EXECUTED


@pytest.mark.needs_a_file
@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be deleted")
async def test_the_window_says_that_its_store_is_gone(local_desk):
    path = local_desk.store.path
    async with open_window(local_desk) as window:
        await eventually(local_desk.store.has_engine)
        banners = workspace(window).banners
        path.unlink()

        await eventually(lambda: banners.outage.isVisible() and not workspace(window).live.engine)

        assert banners.outage.ui.text.text().endswith("Start GT Desk again.")
        assert not banners.engine_failure.isVisible()
        assert not window.findChildren(QMessageBox)
    assert not path.exists()
