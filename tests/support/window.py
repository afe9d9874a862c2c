"""Opens the real window in a test and works it as a user would."""

import asyncio
from contextlib import asynccontextmanager
from functools import cache

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QDialog,
    QFileDialog,
    QLabel,
    QLineEdit,
    QMenu,
    QScrollArea,
)

from gtdesk import paths
from gtdesk.gui import theme
from gtdesk.gui.app.life_cycle import serve
from gtdesk.gui.app.start import new_application
from gtdesk.gui.connecting.wizard import Wizard
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.shell.workspace import Workspace
from gtdesk.gui.stores import engine_switch
from gtdesk.gui.stores.servers import log_in
from gtdesk.gui.window import Request, StoreChoice, Window
from tests.support.running import eventually, skip_imminent_schedules


@cache
def application():
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    app = new_application()
    theme.apply(app, theme.LIGHT)
    return app


@asynccontextmanager
async def open_window(desk, *, runs_engine=True, **choice):
    """The window on `desk`'s store, with its own engine. `window.serving` ends when it quits.

    With `runs_engine=None`, the window decides as it does for a user.
    """
    if runs_engine is not None:
        engine_switch.remember(desk, runs_engine)
    if runs_engine:
        await asyncio.to_thread(skip_imminent_schedules, desk)
    window = Window(StoreChoice(desk.installation.address, **choice))
    window.show()
    window.serving = asyncio.ensure_future(serve(window, desk.catalogue.sources))
    try:
        await eventually(lambda: window.serving.done() or workspace(window))
        yield window
    finally:
        for dialog in window.findChildren(QDialog):
            dialog.reject()
        window.request(Request.QUIT_NOW)
        await asyncio.wait_for(window.serving, 60)
        window.deleteLater()
        await asyncio.sleep(0)


@asynccontextmanager
async def empty_window(desk):
    """A `LiveDesk` whose window has no pages, which is far quicker to open."""
    window = Window(StoreChoice())
    async with LiveDesk(desk, window.choice, window, log_in).opened() as live:
        yield live
    window.hide()
    window.deleteLater()


def workspace(window):
    """None until the current installation is open."""
    return window.workspace if isinstance(window.workspace, Workspace) else None


def go_to(window, key, target=None):
    """Show a section and return its page."""
    workspace(window).show_page(key, target)
    return workspace(window).page


async def dialog(window, kind=QDialog):
    """Wait for a dialog of this class to show."""
    shown = await eventually(
        lambda: [each for each in window.findChildren(kind) if each.isVisible()]
    )
    return shown[-1]


def button(parent, text):
    (found,) = (
        each
        for each in parent.findChildren(QAbstractButton)
        if each.text().replace("&", "") == text and each.isVisible()
    )
    return found


def click(parent, text):
    pressed = button(parent, text)
    assert pressed.isEnabled()
    QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)  # it may have just appeared
    QTest.mouseClick(pressed, Qt.MouseButton.LeftButton)


def menu_action(window, *path):
    """An entry of the menu bar, as it is when its menu opens. `path` is like "File", "Quit"."""
    menu = window.menuBar()
    for text in path:
        (action,) = (each for each in menu.actions() if each.text().replace("&", "") == text)
        if menu := QMenu.menuInAction(action):
            menu.aboutToShow.emit()
    return action


def click_row(table, index, modifier=Qt.KeyboardModifier.NoModifier):
    table.scrollTo(index)
    point = table.visualRect(index).center()
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, modifier, point)


async def select_row(table, key, modifier=Qt.KeyboardModifier.NoModifier):
    """Wait for the top-level row with this key, and click it."""
    await eventually(lambda: table.rows_model.index_of(key).isValid())
    click_row(table, table.rows_model.index_of(key), modifier)


def cells(table, key):
    """The texts of one column's top-level rows."""
    column = next(column for column in table.rows_model.columns if column.key == key)
    return [column.text_of(row) for row in table.rows]


def cut_off(parent):
    """The wrapped texts that lack room, in their label or in what holds it."""

    def fits(widget):
        holder = widget.parentWidget()
        if widget.isWindow() or isinstance(holder.parentWidget(), QScrollArea):
            return True
        return widget.geometry().bottom() < holder.height() and fits(holder)

    wrapped = [each for each in parent.findChildren(QLabel) if each.isVisible() and each.wordWrap()]
    return [
        each.text()
        for each in wrapped
        if each.height() < each.heightForWidth(each.width()) or not fits(each)
    ]


async def press(widget, keys):
    """Keys such as "Ctrl+D", with the focus on `widget`. Shortcuts need an active window."""
    widget.activateWindow()
    widget.setFocus()
    await eventually(widget.hasFocus)
    QTest.keySequence(widget, QKeySequence(keys))


def choose(field_or_combo, text):
    combo = getattr(field_or_combo, "combo", field_or_combo)
    index = combo.findText(text, Qt.MatchFlag.MatchContains)
    assert index >= 0, f"{text!r} is not offered"
    combo.setCurrentIndex(index)


def offered(field):
    return [field.combo.itemText(index) for index in range(field.combo.count())]


async def pick_file(window, path):
    chooser = await dialog(window, QFileDialog)
    chooser.findChild(QLineEdit, "fileNameEdit").setText(str(path))
    chooser.accept()


async def showing(window, title):
    """Wait until the current installation is open and has this in the window's title."""
    await eventually(lambda: workspace(window) and title in window.windowTitle())
    return workspace(window)


async def adding(window, kind):
    """The wizard, on the page for this kind of installation."""
    menu_action(window, "File", "Add an installation…").trigger()
    wizard = await dialog(window, Wizard)
    click(wizard, kind)
    return wizard


def fill(owner, **texts):
    for name, text in texts.items():
        getattr(owner, name).line.setText(str(text))
        getattr(owner, name).line.setModified(True)


async def verdict_of(wizard, button="Test the connection"):
    verdict = wizard.checklist.verdict
    verdict.clear()
    click(wizard, button)
    await eventually(lambda: verdict.text() not in ("", "Connecting…"))
    return verdict.text()


def saved_preferences():
    """The text of all files of preferences. Windows keeps databases in the same folder."""
    files = [file for file in paths.config_folder().rglob("*") if file.is_file()]
    text = "".join(file.read_text("utf-8") for file in files if ".db" not in file.name)
    assert text
    return text
