"""One window with all saved installations."""

import asyncio
import shlex
import shutil
import socket
import sys
import threading
from contextlib import asynccontextmanager, closing

import pytest
from PySide6.QtWidgets import QMessageBox

from gtdesk import addresses
from gtdesk.attached import server
from gtdesk.desk import Desk, saved, stores
from gtdesk.desk.watch import channels
from gtdesk.errors import DeskError
from gtdesk.gui.app import held, listed
from gtdesk.gui.app.life_cycle import serve
from gtdesk.gui.desktop import autostart, single_instance
from gtdesk.gui.desktop.tray import Tray
from gtdesk.gui.problems.notice_sender import SENDS_NOTICES
from gtdesk.gui.stores import engine_switch
from gtdesk.gui.window import Request, StoreChoice, Window
from gtdesk.queue import State
from tests.support.gt_server import Tunnel, only_old
from tests.support.history import ran
from tests.support.running import eventually
from tests.support.servers import free_port
from tests.support.window import click, dialog, menu_action, press, showing


@pytest.fixture
def files(new_sqlite_store, tmp_path):
    """Two saved stores, whose tasks run elsewhere."""
    listed.HOLDS_OWN_STORE.set(False)
    paths = {name: str(shutil.copy(new_sqlite_store, tmp_path / f"{name}.db")) for name in "AB"}
    for name, path in paths.items():
        saved.save(saved.SavedInstallation(name, path))
        with Desk.open(path) as desk:
            engine_switch.remember(desk, False)
    return paths


def save_server(name, address):
    stores.remember_password(address)
    saved.save(saved.SavedInstallation(name, address))


@asynccontextmanager
async def launched(address=None, **options):
    window = Window(StoreChoice(address))
    window.show()
    window.notices = []
    window.notified.connect(lambda headline, _detail: window.notices.append(headline))
    window.serving = asyncio.ensure_future(serve(window, **options))
    try:
        await eventually(lambda: window.workspace or window.serving.done())
        yield window
    finally:
        window.quit_now()
        try:
            await asyncio.wait_for(window.serving, 60)
        finally:
            window.deleteLater()
            await asyncio.sleep(0)


def tabs(window):
    return [window.switcher.tabText(index) for index in range(window.switcher.count())]


async def test_each_has_its_verdict_the_tray_the_worst_and_a_notice_its_name(files):
    async with launched() as window:
        tray = Tray(window)
        await eventually(lambda: tabs(window) == ["A · All is well", "B · All is well"])
        with Desk.open(files["B"]) as desk:
            ran(desk, 54, line="Broken", state=State.FAILED)

        await eventually(lambda: tabs(window) == ["A · All is well", "B · Warning"])
        assert window.windowTitle() == "A – GT Desk"
        assert tray.icon.toolTip() == "GT Desk\nB: 1 warning\nA: All is well"
        assert [notice[:3] for notice in window.notices] == ["B: "]


async def test_it_opens_on_the_last_one_used_or_on_the_one_that_is_named(files, tmp_path):
    async with launched() as window:
        await press((await showing(window, "A – ")).ui.navigation, "F8")
        await showing(window, "B – ")
    for address, title, count in (
        (None, "B – ", 2),
        ("a", "A – ", 2),
        (files["B"], "B – ", 2),
        (str(shutil.copy(files["A"], tmp_path / "unsaved.db")), "unsaved.db – ", 1),
    ):
        listing, shown = listed.to_open(StoreChoice(address), StoreChoice())
        assert (f"{shown.title} – ", len(listing)) == (title, count)


def test_the_own_store_is_held_beside_the_saved_ones_until_it_is_removed():
    def titles():
        return [each.title for each in listed.to_open(StoreChoice(), StoreChoice())[0]]

    save_server("GT", "mariadb://desk@127.0.0.1/gt")
    assert titles() == ["This computer", "GT"]
    listed.remove(StoreChoice())
    assert titles() == ["GT"]
    saved.forget(saved.named("GT"))
    assert titles() == ["This computer"]


async def test_a_silent_server_holds_up_neither_the_others_nor_the_quit(files, monkeypatch):
    monkeypatch.setattr(server, "SILENCE_SECONDS", 600)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        save_server("Silent", f"mariadb://desk:x@127.0.0.1:{silent.getsockname()[1]}/gt")
        async with launched("Silent") as window:
            assert window.workspace.notice.ui.title.text() == "Opening Silent…"
            await eventually(
                lambda: tabs(window) == ["A · All is well", "B · All is well", "Silent · Checking…"]
            )
            window.request(Request.QUIT)
            await asyncio.wait_for(window.serving, 30)


@only_old
async def test_calls_that_hang_on_one_server_leave_the_others_their_threads(files, gt):
    save_server("GT", gt.viewer)
    released = threading.Event()
    try:
        async with launched("GT") as window:
            slow = (await showing(window, "GT (view only)")).live
            for _call in range(40):
                slow.spawn(lambda: slow.call(lambda desk: released.wait()))
            window.turn_by(1)
            other = (await showing(window, "A – ")).live
            assert await asyncio.wait_for(other.call(lambda desk: desk.name), 30) == files["A"]
    finally:
        released.set()


@only_old
async def test_a_dead_server_is_told_of_once_and_opens_when_it_is_back(files, gt, monkeypatch):
    monkeypatch.setattr(held, "RETRY_SECONDS", 0.05)
    with closing(Tunnel(gt.mariadb.port)) as line:
        line.cut()
        save_server("GT", line.through(gt.viewer))
        async with launched("A") as window:
            await eventually(lambda: tabs(window)[2] == "GT · Nothing could be checked")
            await asyncio.sleep(0.3)
            assert window.notices == ["GT: The installation cannot be reached"]
            window.switcher.setCurrentIndex(2)
            assert "keeps trying" in window.workspace.notice.ui.advice.text()
            line.is_up = True
            await showing(window, "GT (view only)")


@only_old
async def test_a_launch_through_ssh_asks_about_an_unknown_key(gt, sshd, ssh_folder):
    (ssh_folder / "known_hosts").unlink()
    async with launched(addresses.through_ssh(gt.viewer, sshd.target)) as window:
        await eventually(lambda: "SHA256:" in window.workspace.notice.ui.advice.text())
        click(window.workspace, "Trust this key")
        await showing(window, gt.name + " (view only)")


async def test_a_lone_store_that_cannot_be_opened_ends_a_call_but_not_a_desktop_launch(tmp_path):
    path = tmp_path / "letter.db"
    path.write_text("Dear administrator, " * 20)
    with pytest.raises(DeskError, match="not a GT Desk store"):
        async with launched(str(path)) as window:
            await eventually(window.serving.done)

    async with launched(str(path), keeps_trying=True) as window:
        await eventually(lambda: "not a GT Desk store" in window.workspace.notice.ui.advice.text())
        path.unlink()
        click(window.workspace, "Try again")
        await showing(window, "letter.db")


async def test_a_second_launch_turns_to_the_installation_that_it_names(files):
    window = Window(StoreChoice())
    with closing(single_instance.InstanceServer(window)):
        serving = asyncio.ensure_future(serve(window))
        await showing(window, "A – ")
        for address, title in (("b", "B – "), (files["A"], "A – ")):
            assert single_instance.activate_running(StoreChoice(address))
            await showing(window, title)
        assert single_instance.activate_running(StoreChoice())
        window.quit_now()
        await serving
    window.deleteLater()


@only_old
@pytest.mark.skipif(sys.platform != "linux", reason="the Linux desktop's way")
async def test_a_saved_server_starts_at_login_and_is_watched_from_the_tray(gt):
    listed.HOLDS_OWN_STORE.set(False)
    save_server("GT", gt.viewer)
    entry = autostart.entry()
    async with launched() as window:
        await showing(window, "GT (view only)")
        menu_action(window, "Engine", "Start at login").trigger()
        await eventually(entry.exists)
        command = shlex.split(entry.path.read_text().partition("Exec=")[2].splitlines()[0])
        assert command[1:] == ["-m", "gtdesk", "--tray"]

        window.has_tray = lambda: True
        window.close()
        click(await dialog(window, QMessageBox), "OK")
        await eventually(window.isHidden)
        assert not window.serving.done()


async def test_a_server_that_is_dead_from_the_start_is_told_to_the_saved_addresses(monkeypatch):
    listed.HOLDS_OWN_STORE.set(False)
    save_server("GT", f"mariadb://desk:x@127.0.0.1:{free_port()}/gt")
    SENDS_NOTICES.set(True)
    sent = []
    monkeypatch.setenv("GTDESK_NOTIFY", "json://127.0.0.1")
    monkeypatch.setattr(channels, "send", lambda address, notice: sent.append(notice))
    async with launched():
        await eventually(lambda: sent)
    assert "cannot be reached" in sent[0].body
