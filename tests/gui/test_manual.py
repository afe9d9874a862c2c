import re

from PySide6.QtCore import QPoint, QUrl

from gtdesk.gui.shell import manual
from gtdesk.gui.shell.sections import SECTIONS
from tests.support.window import click, dialog, go_to, menu_action, open_window


def test_every_section_has_its_page_and_every_heading_exists():
    assert {section.key for section in SECTIONS} <= set(manual.PAGES)
    for page in manual.PAGES.values():
        name, _mark, anchor = page.partition("#")
        text = (manual.FOLDER / "docs" / name).read_text(encoding="utf-8")
        assert anchor in ("", *map(manual.anchor_of, re.findall("^#+ (.*)", text, re.M))), page


async def test_help_opens_at_the_current_view_and_follows_links(local_desk):
    async with open_window(local_desk, runs_engine=False) as window:
        go_to(window, "data", "transactions")
        menu_action(window, "Help", "Manual of GT Desk").trigger()
        shown = await dialog(window, manual.Manual)
        browser = shown.browser
        assert browser.cursorForPosition(QPoint(30, 8)).block().text() == "Transactions"

        browser.anchorClicked.emit(QUrl("prices.md#connectors"))
        assert browser.cursorForPosition(QPoint(30, 8)).block().text() == "Connectors"
        click(shown, "Back")
        assert browser.source().fileName() == "data.md"
        click(shown, "Contents")
        assert browser.toPlainText().startswith("GT Desk")
        assert browser.horizontalScrollBar().maximum() == 0  # its picture fits
