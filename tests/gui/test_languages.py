"""Walks through the window in a made-up language that shows which texts were translated."""

import asyncio
import re

import pytest
from PySide6.QtCore import QLocale, Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QComboBox,
    QDialogButtonBox,
    QHeaderView,
    QLabel,
    QLineEdit,
    QListWidget,
    QTabBar,
    QWidget,
)

from gtdesk import i18n
from gtdesk.gui.data.page import GROUPS
from gtdesk.gui.shell import appearance
from gtdesk.gui.shell.sections import SECTIONS
from scripts.update_translations import read_catalogue
from tests.support.window import go_to, open_window

TRANSLATED = re.compile("«.*»", re.DOTALL)
WORD = re.compile(r"(?<!\S)[^\W\d_]{3,}[.,:…]*(?!\S)")  # no key, path or address
NAMES = {"GT Desk", "Administrator", "Australian Securities Exchange", *i18n.LANGUAGES.values()}
FROM_QT = {"Nach links scrollen", "Nach rechts scrollen"}


class Bracketed:
    """Puts each text that the real catalogue knows into «brackets»."""

    def __init__(self):
        self._catalogue = read_catalogue("de")

    def gettext(self, text):
        return f"«{text}»" if text in self._catalogue else text

    def ngettext(self, singular, _plural, _count):
        return self.gettext(singular)


@pytest.fixture
def german(qapp):
    appearance.LANGUAGE.set("de")
    appearance.apply(qapp)
    yield
    appearance.LANGUAGE.set("en")
    appearance.apply(qapp)


def texts_of(widget):
    yield from (widget.toolTip(), widget.accessibleName())
    yield from (action.text() for action in widget.actions())
    match widget:
        case QLabel() | QAbstractButton():
            yield widget.text()
        case QLineEdit():
            yield widget.placeholderText()
        case QComboBox():
            yield from map(widget.itemText, range(widget.count()))
        case QTabBar():
            yield from map(widget.tabText, range(widget.count()))
        case QListWidget():
            yield from (widget.item(row).text() for row in range(widget.count()))
        case QHeaderView() if widget.orientation() == Qt.Orientation.Horizontal:
            for section in range(widget.count()):
                yield str(widget.model().headerData(section, widget.orientation()) or "")


async def open_every_tab(page):
    seen = []
    while bars := [bar for bar in page.findChildren(QTabBar) if bar not in seen]:
        seen += bars
        for bar in bars:
            for index in range(bar.count()):
                bar.setCurrentIndex(index)
                await asyncio.sleep(0)
    await asyncio.sleep(0)


async def test_no_page_shows_a_text_that_the_catalogue_lacks(local_desk, german, monkeypatch):
    bracketed = Bracketed()
    monkeypatch.setattr(i18n, "_catalogue", lambda _code: bracketed)
    async with open_window(local_desk, runs_engine=False) as window:
        for section in SECTIONS:
            await open_every_tab(go_to(window, section.key))
        for view in (view for views in GROUPS.values() for view in views):
            await open_every_tab(go_to(window, "data", view.key))
        texts = {text for widget in window.findChildren(QWidget) for text in texts_of(widget)}

    assert {"«Batch processing monitor»", "«E-mail outbox»", "«Rule sets»"} <= texts
    untranslated = {text for text in texts if WORD.search(TRANSLATED.sub("", text))}
    assert untranslated - NAMES - FROM_QT == set()


def test_qt_speaks_german_too(german):
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Abort)
    assert [button.text() for button in buttons.buttons()] == ["Abbrechen"]
    assert QLocale().toString(1234.5) == "1.234,5"
