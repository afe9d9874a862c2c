"""Opening another store, sharing one, going offline, backing up and restoring."""

import asyncio
import shutil
import sys

import pytest
from PySide6.QtWidgets import QLabel, QMessageBox

from gtdesk import paths
from gtdesk.desk import Desk, backups, overview, stores
from gtdesk.engine import Engine
from gtdesk.errors import DeskError
from gtdesk.gui.app.session import serve_or_explain
from gtdesk.gui.stores import recent_stores
from gtdesk.gui.stores.store_dialog import StoreDialog
from gtdesk.gui.window import StoreChoice, Window
from gtdesk.queue import State
from gtdesk.store.backups import folder_of
from tests.support import sample_tasks as sample
from tests.support.messages import add_user
from tests.support.running import all_tasks, eventually, queue, reaches, row_of
from tests.support.servers import free_port
from tests.support.window import (
    choose,
    click,
    dialog,
    empty_window,
    menu_action,
    open_window,
    pick_file,
    workspace,
)

on_postgres = pytest.mark.parametrize("address", ["postgres"], indirect=True)
PASSWORD = "p@ss:w/örd-kept-secret"


async def showing(window, name):
    await eventually(lambda: workspace(window) and name in window.windowTitle())
    return workspace(window)


async def verdict_of(form, button="Test the connection"):
    form.ui.verdict.clear()
    click(form, button)
    await eventually(lambda: form.ui.verdict.text() not in ("", "Connecting…"))
    return form.ui.verdict.text()


async def test_a_file_is_tested_created_on_request_and_found_among_the_recent(local_desk, tmp_path):
    letter, other = tmp_path / "letter.db", tmp_path / "other.db"
    letter.write_text("Dear administrator, " * 20)
    async with open_window(local_desk, runs_engine=False) as window:
        menu_action(window, "File", "Open another store…").trigger()
        form = await dialog(window, StoreDialog)
        form.file.line.setText(str(letter))
        assert "not a GT Desk store" in await verdict_of(form, "Open")
        form.file.line.setText(str(tmp_path / "nowhere" / "x.db"))
        assert "no folder" in await verdict_of(form)
        form.file.line.setText(str(other))
        assert "no store here yet" in await verdict_of(form)
        assert not other.exists()

        click(form, "Open")
        click(await dialog(window, QMessageBox), "Create")
        assert (await showing(window, "other.db")).live.engine is not None

        menu_action(window, "File", "Recent stores", local_desk.store.address).trigger()
        assert (await showing(window, "desk.db")).live.engine is None

        other.unlink()
        menu_action(window, "File", "Recent stores", str(other)).trigger()
        assert "There is no store" in (await dialog(window, QMessageBox)).text()
        assert not other.exists()


async def test_a_servers_password_goes_to_the_keyring_and_nowhere_else(
    local_desk, postgres, postgres_address
):
    database = postgres_address.rpartition("/")[2]
    async with open_window(local_desk, runs_engine=False) as window:
        menu_action(window, "File", "Open another store…").trigger()
        form = await dialog(window, StoreDialog)
        choose(form.kind, "PostgreSQL")
        typed = {form.host: "127.0.0.1", form.port: free_port(), form.database: database}
        for field, text in (typed | {form.user: "desk", form.password: PASSWORD}).items():
            field.line.setText(str(text))
        refusal = await verdict_of(form)
        assert "cannot be used" in refusal
        form.port.line.setText(str(postgres.port))
        click(form, "Open")
        click(await dialog(window, QMessageBox), "Create")

        assert (await showing(window, database)).live.engine is None
        shown = [refusal, window.windowTitle(), repr(window.choice)]
        shown += [label.text() for label in window.findChildren(QLabel)]
    written = (paths.config_folder() / "window.ini").read_text()
    assert postgres_address in written
    assert "kept-secret" not in written + "".join(shown)

    async with open_window(local_desk, runs_engine=False) as window:
        menu_action(window, "File", "Recent stores", postgres_address).trigger()
        reopened = (await showing(window, database)).live.desk
        assert stores.ServerAddress.at(reopened.store.address).password == PASSWORD


def test_a_recent_store_keeps_its_encryption_but_no_password():
    recent_stores.note("postgresql://a:one@db/gt?sslmode=require&password=two", read_only=True)

    assert recent_stores.listed() == {"postgresql://a@db/gt?sslmode=require": True}


def test_the_latest_stores_are_kept_each_once_and_the_latest_first():
    for number in (*range(10), 5):
        recent_stores.note(f"/{number}.db", read_only=False)

    assert list(recent_stores.listed()) == [f"/{number}.db" for number in (5, 9, 8, 7, 6, 4, 3, 2)]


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


async def test_a_desktop_launch_says_why_its_store_cannot_be_opened(tmp_path):
    path = tmp_path / "letter.db"
    path.write_text("Dear administrator, " * 20)
    window = Window(StoreChoice(str(path)))
    serving = asyncio.ensure_future(serve_or_explain(window))
    for answer in ("Try again", "Cancel"):
        explanation = await dialog(window, QMessageBox)
        assert "not a GT Desk store" in explanation.text()
        click(explanation, answer)

    with pytest.raises(DeskError, match="not a GT Desk store"):
        await serving
    window.deleteLater()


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
