"""Theme, language, tray, notifications, start at login, second launch and unexpected errors."""

import asyncio
import logging
import plistlib
import shlex
import sys
import threading
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import pytest
from PySide6.QtCore import QEvent, QLocale, Qt, QTimer
from PySide6.QtGui import QDesktopServices, QStyleHints
from PySide6.QtWidgets import QApplication, QDialogButtonBox, QMessageBox, QSystemTrayIcon

from gtdesk import i18n, paths
from gtdesk.gui import theme
from gtdesk.gui.app import log_file, start
from gtdesk.gui.app.error_dialog import ErrorDialog, show_crash, showing_errors
from gtdesk.gui.desktop import autostart, single_instance
from gtdesk.gui.desktop.tray import Tray
from gtdesk.gui.shell import appearance
from gtdesk.gui.window import Request, StoreChoice, Window, visible_children
from gtdesk.queue import State
from tests.support import sample_tasks as sample
from tests.support.history import ran
from tests.support.running import eventually, gtdesk, queue, reaches
from tests.support.window import click, dialog, empty_window, menu_action, open_window, workspace

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="the Linux desktop's way")


@pytest.fixture
def bare_window(qapp):
    window = Window(StoreChoice())
    yield window
    window.hide()
    window.deleteLater()


@pytest.fixture
def plain_appearance_afterwards(qapp):
    yield
    appearance.THEME.set("light")
    appearance.LANGUAGE.set("en")
    appearance.apply(qapp)


class Shouting:
    """A catalogue that translates everything."""

    def gettext(self, text):
        return f"{text}!"

    def ngettext(self, singular, plural, count):
        return f"{plural}!"


@pytest.mark.usefixtures("plain_appearance_afterwards")
async def test_theme_and_language_apply_at_once_while_the_engine_goes_on(local_desk, monkeypatch):
    english = i18n._catalogue("en")
    monkeypatch.setattr(i18n, "_catalogue", {"en": english, "de": Shouting()}.get)

    async def pick(*path):
        before = workspace(window)
        menu_action(window, *path).trigger()
        await eventually(lambda: workspace(window) is not before)

    async with open_window(local_desk) as window:
        engine = workspace(window).live.engine
        await pick("View", "Theme", "Dark")
        assert window.palette().window().color().name() == theme.DARK.window
        assert menu_action(window, "View", "Theme", "Dark").isChecked()

        await pick("View", "Language", "Deutsch")
        assert workspace(window).ui.navigation.accessibleName() == "Sections!"
        standard = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        assert standard.buttons()[0].text() == "Abbrechen"

        await pick("View!", "Language!", "English")
        assert workspace(window).ui.navigation.accessibleName() == "Sections"
        assert workspace(window).live.engine is engine


@pytest.mark.usefixtures("plain_appearance_afterwards")
@pytest.mark.parametrize(("system", "language"), [("de_CH", "de"), ("fr_FR", "en")])
def test_the_language_follows_the_system_at_first(qapp, monkeypatch, system, language):
    monkeypatch.setattr(QLocale, "system", lambda: QLocale(system))

    appearance.apply(qapp)

    assert i18n.language() == language


@pytest.mark.usefixtures("plain_appearance_afterwards")
def test_the_theme_follows_the_system_at_first(qapp, monkeypatch):
    monkeypatch.setattr(QStyleHints, "colorScheme", lambda hints: Qt.ColorScheme.Dark)

    appearance.apply(qapp)

    assert theme.colours() == theme.DARK


def test_the_command_line_is_english_unless_told(sqlite_address, monkeypatch):
    monkeypatch.setenv("LANG", "de_CH.UTF-8")
    gtdesk(sqlite_address, "--version")
    assert i18n.language() == "en"

    monkeypatch.setenv("GTDESK_LANGUAGE", "de")
    gtdesk(sqlite_address, "--version")
    assert i18n.language() == "de"


async def test_with_a_tray_closing_hides_says_so_once_and_only_quit_ends(local_desk, monkeypatch):
    notifications = []
    monkeypatch.setattr(QSystemTrayIcon, "isSystemTrayAvailable", lambda: True)
    monkeypatch.setattr(QSystemTrayIcon, "show", lambda icon: None)
    monkeypatch.setattr(QSystemTrayIcon, "showMessage", lambda _, *said: notifications.append(said))
    ran(local_desk, 54, line="Known before", state=State.FAILED)
    async with open_window(local_desk) as window:
        tray = Tray(window)
        await eventually(lambda: tray.icon.toolTip().endswith("\ndesk.db: 1 warning"))
        show, leave = tray.menu.actions()
        window.close()
        notice = await dialog(window, QMessageBox)
        assert "goes on in the tray" in notice.text()
        click(notice, "OK")
        await eventually(window.isHidden)

        failed = await reaches(local_desk, queue(local_desk, sample.refuses), State.FAILED)
        await eventually(lambda: notifications)
        show.trigger()
        assert window.isVisible()
        window.hide()
        tray.icon.activated.emit(QSystemTrayIcon.ActivationReason.Trigger)
        assert window.isVisible()
        window.close()
        await eventually(window.isHidden)
        await reaches(local_desk, queue(local_desk, sample.succeeds), State.EXECUTED)
        ran(local_desk, sample.hangs.id, line="At http://x/?apikey=hush", state=State.ZOMBIE)
        await eventually(lambda: notifications[1:])

        leave.trigger()
        await asyncio.wait_for(window.serving, 30)
    refused, killed = (detail for _headline, detail, _icon in notifications)
    assert refused.startswith(f"{failed.type.label} has failed.")
    assert killed == "hangs (108) has failed. At http://x/?apikey=***"


def test_the_dock_icon_brings_a_hidden_window_back_but_the_launch_does_not(
    qapp, bare_window, monkeypatch
):
    monkeypatch.setattr("gtdesk.gui.desktop.tray.HAS_DOCK", True)
    monkeypatch.setattr(QApplication, "applicationState", lambda: None)
    tray = Tray(bare_window)
    for is_shown in (False, True):
        qapp.applicationStateChanged.emit(Qt.ApplicationState.ApplicationActive)
        assert bare_window.isVisible() == is_shown
    qapp.applicationStateChanged.disconnect(tray._on_state_changed)


async def test_closing_quits_despite_a_tray_if_no_engine_runs_here(local_desk):
    async with open_window(local_desk, runs_engine=False) as window:
        window.has_tray = lambda: True
        window.close()
        await eventually(lambda: window.serving.done() or visible_children(window, QMessageBox))
        assert window.serving.done()


@linux_only
async def test_without_a_tray_a_notification_is_sent_as_plain_text(
    bare_window, tmp_path, monkeypatch
):
    sender, sent = tmp_path / "notify-send", tmp_path / "sent"
    sender.write_text(f'#!/bin/sh\necho "$@" > {sent}\n')
    sender.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    tray = Tray(bare_window)

    bare_window.notified.emit("Failed", "<b>bold</b>")

    await eventually(lambda: sent.exists() and sent.read_text())
    assert sent.read_text().endswith("-- Failed ‹b›bold‹/b›\n")
    assert not tray.icon.isVisible()


@pytest.mark.parametrize(
    ("in_tray", "has_tray", "is_shown"),
    [(False, True, True), (True, True, False), (True, False, True)],
)
def test_a_launch_shows_one_window_unless_in_a_tray_and_passes_the_systems_quit_on(
    qapp, monkeypatch, in_tray, has_tray, is_shown
):
    windows = []

    def run_session(app, window, stop_signal):
        windows.append(window)
        if len(windows) == 1:
            assert window.isVisible() == is_shown
            start.run_window(StoreChoice(), threading.Event(), in_tray=False)
            QApplication.sendEvent(app, QEvent(QEvent.Type.Quit))

    monkeypatch.setattr(start, "new_application", lambda: qapp)
    monkeypatch.setattr(start.crashes, "record", lambda: None)  # pytest records its own
    monkeypatch.setattr(appearance, "apply", lambda app: None)
    monkeypatch.setattr("gtdesk.gui.app.session.run_session", run_session)
    monkeypatch.setattr(QSystemTrayIcon, "isSystemTrayAvailable", lambda: has_tray)

    start.run_window(StoreChoice(), threading.Event(), in_tray=in_tray)

    qapp.quit_asked.disconnect()
    (window,) = windows
    assert list(window.requests) == [Request.QUIT]
    window.hide()
    window.deleteLater()


@linux_only
async def test_start_at_login_is_off_until_asked_for_and_opens_this_store(local_desk):
    entry = autostart.entry()
    async with open_window(local_desk, runs_engine=False) as window:
        assert not menu_action(window, "Engine", "Start at login").isChecked()
        menu_action(window, "Engine", "Start at login").trigger()
        await eventually(entry.exists)
        command = shlex.split(entry.path.read_text().partition("Exec=")[2].splitlines()[0])
        assert command[1:] == ["-m", "gtdesk", "--db", local_desk.store.address, "--tray"]

        menu_action(window, "Engine", "Start at login").trigger()
        await eventually(lambda: not entry.exists())


@linux_only
def test_login_entries_keep_an_awkward_path_whole(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    command = ["/opt/GT Desk/gtdesk", '100% "$mine".db']
    linux, macos = autostart.Autostart(), autostart.LaunchAgent()

    linux.write(command)
    macos.write(command)

    assert r'Exec="/opt/GT Desk/gtdesk" "100%% \\"\\$mine\\".db"' in linux.path.read_text()
    assert plistlib.loads(macos.path.read_bytes())["ProgramArguments"] == command


async def test_a_second_launch_raises_the_window_of_the_same_store_only(bare_window):
    own = StoreChoice(str(paths.default_store()))
    server = single_instance.InstanceServer(bare_window)
    bare_window.choices_changed.emit([StoreChoice()])
    for other in (StoreChoice("other.db"), replace(own, read_only=True), replace(own, sample=True)):
        assert not single_instance.activate_running(other)

    bare_window.setWindowState(Qt.WindowState.WindowMinimized)
    assert single_instance.activate_running(own)
    await eventually(bare_window.isVisible)
    assert not bare_window.isMinimized()

    bare_window.choices_changed.emit([StoreChoice("postgresql://desk:secret@127.0.0.1/gt")])
    assert not single_instance.activate_running(own)
    assert single_instance.activate_running(StoreChoice("postgresql://desk@127.0.0.1/gt"))
    server.close()


async def test_an_unexpected_error_shows_one_dialog_and_is_logged_without_secrets(bare_window):
    secret = "-".join(["very", "secret"])

    def fail(place):
        raise ValueError(f"<b>{place}</b> at https://desk:{secret}@127.0.0.1/")

    async def fail_in_a_task():
        fail("task")

    def fail_twice_in_a_thread():
        for _time in range(2):
            thread = threading.Thread(target=fail, args=["thread"])
            thread.start()
            thread.join()

    ways = {
        "slot": lambda: QTimer.singleShot(0, lambda: fail("slot")),
        "thread": fail_twice_in_a_thread,
        "task": lambda: asyncio.ensure_future(fail_in_a_task()),
    }
    with log_file.keeping_a_log(), showing_errors(bare_window):
        for place, cause in ways.items():
            cause()
            error_dialog = await dialog(bare_window, ErrorDialog)
            click(error_dialog, "Copy the details")
            assert f"<b>{place}</b> at https://***@127.0.0.1/" in QApplication.clipboard().text()
            click(error_dialog, "Close")
            await eventually(lambda: not bare_window.findChildren(ErrorDialog))

    logged = paths.log_file().read_text()
    assert logged.count("ValueError: ") == 4
    assert secret not in logged


async def test_errors_of_actions_come_one_dialog_at_a_time_and_not_again_at_once(local_desk):
    async def fail():
        raise ValueError("one")

    async def fail_elsewhere():
        raise ValueError("another")

    async with empty_window(local_desk) as live:
        with showing_errors(live.window):
            for dialogs in (1, 0):
                for action in (fail, fail_elsewhere):
                    await live.spawn(action)
                QApplication.sendPostedEvents()
                shown = visible_children(live.window, ErrorDialog)
                assert len(shown) == dialogs
                for each in shown:
                    each.reject()


async def test_a_crash_is_shown_with_its_details(bare_window):
    show_crash(bare_window, "Fatal Python error: Segmentation fault")

    shown = await dialog(bare_window, ErrorDialog)
    assert shown.ui.headline.text() == "GT Desk crashed when it last ran."
    click(shown, "Copy the details")
    assert QApplication.clipboard().text().endswith("Segmentation fault")


def test_the_log_rotates(monkeypatch):
    monkeypatch.setattr(log_file, "FILE_BYTES", 200)
    with log_file.keeping_a_log():
        for number in range(50):
            logging.getLogger("gtdesk.engine").warning("Warning %d", number)

    assert len(list(paths.log_file().parent.iterdir())) == 1 + log_file.OLDER_FILES
    assert "Warning 49" in paths.log_file().read_text()


def test_the_log_goes_on_after_another_window_has_rotated_it():
    with log_file.keeping_a_log():
        logging.getLogger("gtdesk.engine").warning("Before")
        paths.log_file().rename(f"{paths.log_file()}.1")
        logging.getLogger("gtdesk.engine").warning("After")

    assert "After" in paths.log_file().read_text()


async def test_help_names_the_version_and_shows_the_log_folder(local_desk, monkeypatch):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    async with open_window(local_desk, runs_engine=False) as window:
        menu_action(window, "Help", "Show the log folder").trigger()
        menu_action(window, "Help", "About GT Desk").trigger()
        assert version("gtdesk") in (await dialog(window, QMessageBox)).text()
    assert [Path(url.toLocalFile()) for url in opened] == [paths.log_file().parent]
