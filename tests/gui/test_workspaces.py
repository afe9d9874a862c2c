"""One window with the workspaces of two stores."""

import asyncio
import shutil
from contextlib import AsyncExitStack, asynccontextmanager

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QLabel

from gtdesk.desk import Desk
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.shell.workspace import Workspace
from gtdesk.gui.stores import importing
from gtdesk.gui.stores.servers import log_in
from gtdesk.gui.window import StoreChoice, Window, visible_children
from tests.support.running import eventually
from tests.support.window import menu_action, press


@pytest.fixture
def stores(new_sqlite_store, tmp_path):
    """A store to work in, and one to view."""
    own, other = (shutil.copy(new_sqlite_store, tmp_path / name) for name in ("own.db", "other.db"))
    with Desk.open(str(own)) as first, Desk.open(str(other), read_only=True) as second:
        yield {StoreChoice(str(own)): first, StoreChoice(str(other), read_only=True): second}


@asynccontextmanager
async def window_with(stores):
    window = Window(StoreChoice())
    window.show()
    desks = [LiveDesk(desk, choice, window, log_in) for choice, desk in stores.items()]
    async with AsyncExitStack() as opened:
        for live in desks:
            await opened.enter_async_context(live.opened())
            window.set_workspace(live, Workspace(live))
        yield window, *desks
        window.hide()
    window.deleteLater()
    await asyncio.sleep(0)


def texts(window):
    return {label.text() for label in visible_children(window, QLabel)}


def drop(window, path):
    dragged = QMimeData()
    dragged.setUrls([QUrl.fromLocalFile(path)])
    button, modifier = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, dragged, button, modifier))


async def test_title_status_and_menus_are_those_of_the_current_workspace(stores):
    async with window_with(stores) as (window, own, other):
        names = {own.choice.address, other.choice.address}
        assert window.windowTitle() == "own.db – GT Desk"
        assert texts(window) & names == {own.choice.address}
        assert menu_action(window, "File", "Import…").isEnabled()

        window.show_workspace(other)
        window.set_workspace(own, Workspace(own))  # as for a new theme

        assert window.windowTitle() == "other.db (view only) – GT Desk"
        assert texts(window) & names == {other.choice.address}
        assert not menu_action(window, "File", "Import…").isEnabled()

        window.remove_workspace(other)
        assert window.windowTitle() == "own.db – GT Desk"
        window.remove_workspace(own)
        assert (window.windowTitle(), window.menuBar().actions()) == ("GT Desk", [])


async def test_keys_and_dropped_files_reach_only_the_current_workspace(
    stores, tmp_path, monkeypatch
):
    async def import_file(live, path):
        imported.append((live, path.name))

    async with window_with(stores) as (window, own, other):
        imported = []
        monkeypatch.setattr(importing, "import_file", import_file)
        drop(window, tmp_path / "first.zip")
        window.show_workspace(other)
        drop(window, tmp_path / "second.zip")
        await press(window.workspace.ui.navigation, "Ctrl+2")
        await press(window.workspace.ui.navigation, "Ctrl+Shift+O")

        await eventually(lambda: other.choice.offline)
        assert not own.choice.offline
        assert (own.page_key, other.page_key) == ("monitor", "problems")
        assert imported == [(own, "first.zip"), (other, "second.zip")]
