"""Every section can be used by keyboard, with a screen reader and on a small screen."""

import asyncio
import socket
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QSlider,
    QTabWidget,
    QTextEdit,
    QWidget,
)

from gtdesk.desk import overview
from gtdesk.gui.data.page import GROUPS
from gtdesk.gui.shell.sections import SECTIONS
from gtdesk.gui.shell.shortcuts import ShortcutsDialog
from gtdesk.gui.table import DataTable
from gtdesk.gui.widgets import Placeholder, plain_label
from tests.support.running import eventually
from tests.support.window import dialog, empty_window, go_to, open_window, press, workspace

INPUTS = (
    *(QAbstractButton, QAbstractItemView, QAbstractSpinBox, QComboBox),
    *(QLineEdit, QPlainTextEdit, QSlider, QTextEdit),
)
# What a 1280x720 screen leaves beside a title bar and a task bar.
ROOM_WIDTH, ROOM_HEIGHT = 1280, 640
NEVER_EMPTY = {"Connectors", "Schedules", "Users"}


def views_of(parent):
    """Turn to each tab of `parent`, and to each tab within those."""
    yield
    for tabs in parent.findChildren(QTabWidget):
        for index in range(tabs.count()):
            tabs.setCurrentIndex(index)
            yield from views_of(tabs.currentWidget())


def is_unused(button):
    return button.isHidden() and button.icon().isNull()


def can_be_empty(table):
    return table.accessibleName() not in NEVER_EMPTY


def nameless_inputs(parent):
    labelled = [label.buddy() for label in parent.findChildren(QLabel)]
    return {
        f"{type(widget).__name__} {widget.objectName()!r} in {type(widget.parent()).__name__}"
        for widget in parent.findChildren(QWidget)
        if isinstance(widget, INPUTS)
        and widget.window() is parent.window()
        and not isinstance(widget.parent(), INPUTS)  # a part of another, such as a table's header
        and not widget.parent().inherits("QTabBar")
        and not (widget.accessibleName() or widget in labelled)
        and not (isinstance(widget, QAbstractButton) and (widget.text() or is_unused(widget)))
    }


async def test_every_section_names_its_inputs_fits_a_small_screen_and_advises_if_empty(
    local_desk,
):
    async with open_window(local_desk) as window:
        data_views = [("data", view.key) for views in GROUPS.values() for view in views]
        for place in (*data_views, *((section.key,) for section in SECTIONS)):
            page = go_to(window, *place)
            for _view in views_of(page):
                await asyncio.sleep(0.02)
            needed = window.minimumSizeHint()
            assert needed.width() <= ROOM_WIDTH, place
            assert needed.height() <= ROOM_HEIGHT, place

        assert nameless_inputs(workspace(window)) == set()
        tables = [table for table in window.findChildren(DataTable) if can_be_empty(table)]
        for table in tables:  # also those that have rows
            table.when_empty()
        notices = [each for each in window.findChildren(Placeholder) if not each.isHidden()]
        notices += [table.placeholder for table in tables]
        unadvised = {each.ui.title.text() for each in notices if not each.ui.advice.text()}
        assert {title for title in unadvised if not title.startswith("Select ")} == set()
        QLineEdit(page)
        assert len(nameless_inputs(workspace(window))) == 1


async def test_a_window_that_waits_for_the_store_or_the_network_is_noticed(local_desk, gui_thread):
    def connect(desk):
        with socket.create_server(("127.0.0.1", 0)) as server, socket.socket() as caller:
            caller.connect(server.getsockname())

    async def wait_for(operation):
        operation(local_desk)

    async with empty_window(local_desk) as live:
        for operation in (connect, overview.has_clients):
            await live.spawn(partial(live.call, operation))
            assert not gui_thread.offences
            await live.spawn(partial(wait_for, operation))
            assert f"in {operation.__name__}" in gui_thread.offences[0]
            gui_thread.offences.clear()


def test_no_label_takes_its_text_for_markup():
    forms = [ElementTree.parse(path) for path in (Path(__file__).parents[2] / "ui").glob("*.ui")]
    labels = [label for form in forms for label in form.iterfind(".//widget[@class='QLabel']")]
    formats = {label.findtext("property[@name='textFormat']/enum") for label in labels}
    assert formats == {"Qt::TextFormat::PlainText"}
    assert plain_label().textFormat() is Qt.TextFormat.PlainText


async def test_keys_lead_to_a_section_its_table_and_the_list_of_keys(local_desk):
    async with open_window(local_desk, runs_engine=False) as window:
        window.activateWindow()
        await eventually(window.isActiveWindow)
        sidebar = workspace(window).ui.navigation
        QTest.keyClick(window, "4", Qt.KeyboardModifier.ControlModifier)
        assert sidebar.currentRow() == 3
        QTest.keyClick(window, "1", Qt.KeyboardModifier.ControlModifier)

        sidebar.setFocus()
        QTest.keyClick(window, Qt.Key.Key_F6)
        assert workspace(window).page.isAncestorOf(QApplication.focusWidget())
        QTest.keyClick(window, Qt.Key.Key_F6)
        assert sidebar.hasFocus()

        page = workspace(window).page
        await press(page.table, "Ctrl+F")
        assert page.search.hasFocus()
        ui = page.ui
        for following in (
            page.period,
            ui.status,
            ui.type_filter,
            ui.create,
            page.health.ui.verdict,
        ):
            QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Tab)
            assert following.hasFocus()

        QTest.keyClick(window, Qt.Key.Key_F1, Qt.KeyboardModifier.ShiftModifier)
        keys = await dialog(window, ShortcutsDialog)
        listed = {label.text() for label in keys.findChildren(QLabel)}
        assert {"Ctrl+Q", "Quit", "F6", "Ctrl+F", "Search", "Delete"} <= listed


async def test_the_window_remembers_its_size(local_desk):
    async with open_window(local_desk, runs_engine=False) as window:
        window.resize(window.width(), 601)
    async with open_window(local_desk, runs_engine=False) as window:
        assert window.height() == 601
