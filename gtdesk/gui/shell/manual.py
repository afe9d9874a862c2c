"""Help > Manual: the project's docs, which the build copies among the resources."""

import re
from collections.abc import Iterator
from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import (
    QColor,
    QDesktopServices,
    QImage,
    QKeySequence,
    QTextBlock,
    QTextCursor,
    QTextDocument,
    QTextTable,
)
from PySide6.QtWidgets import QDialog, QTextBrowser, QWidget

from gtdesk.generated.manual import Ui_Manual
from gtdesk.gui import theme
from gtdesk.paths import RESOURCES

FOLDER = RESOURCES / "manual"
CONTENTS = "README.md"
PICTURE_WIDTH = 800
# By the key of a section or, where that has its own page, of a view within it.
PAGES = {
    "monitor": "monitor.md",
    "problems": "problems.md",
    "schedules": "monitor.md#schedules",
    "insights": "monitor.md#insights",
    "holdings": "incidents.md",
    "holdings/positions": "holdings.md#positions",
    "holdings/repairs": "incidents.md#repair",
    "holdings/daily_values": "holdings.md#daily-values",
    "gtnet": "gtnet.md",
    "messages": "messages.md",
    "data": "data.md",
    "data/transactions": "data.md#transactions",
    "data/orders": "client-tasks.md",
    "data/securities": "data.md#closes-and-splits",
    "data/exchanges": "calendars.md",
    "data/rule_sets": "calendars.md#the-rule-set-format",
    "data/connectors": "prices.md#connectors",
    "data/alerts": "alerts.md",
    "data/alert_diagnostics": "alerts.md#alert-diagnostics",
    "data/fields": "fields.md",
    "data/model_keys": "fields.md#keys-and-limits",
    "history": "history.md",
    "settings": "settings.md",
}


def show_manual(window: QWidget, section: str, view: str) -> None:
    """It stays open beside the window, so that one can follow what it says."""
    manual = window.findChild(Manual) or Manual(window)
    manual.show()
    manual.raise_()
    manual.go_to("docs/" + (PAGES.get(f"{section}/{view}") or PAGES.get(section, "window.md")))


class _Browser(QTextBrowser):
    def loadResource(self, kind: int, address: QUrl | str) -> object:
        """Pictures are fitted to the page, which Qt would do coarsely or not at all."""
        found = super().loadResource(kind, address)
        if kind != QTextDocument.ResourceType.ImageResource or not found:
            return found
        ratio, smoothly = self.devicePixelRatio(), Qt.TransformationMode.SmoothTransformation
        picture = QImage.fromData(found).scaledToWidth(round(PICTURE_WIDTH * ratio), smoothly)
        picture.setDevicePixelRatio(ratio)
        return picture


class Manual(QDialog):
    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.ui = Ui_Manual()
        self.ui.setupUi(self)
        self.browser = _Browser()
        self.browser.setAccessibleName(self.windowTitle())
        self.browser.setOpenLinks(False)
        self.ui.page.addWidget(self.browser)
        self.browser.setFocus()
        self.browser.document().setDocumentMargin(20)
        self.browser.anchorClicked.connect(self.follow)
        self.browser.sourceChanged.connect(self._dress)
        self.browser.backwardAvailable.connect(self.ui.back.setEnabled)
        self.ui.back.setShortcut(QKeySequence(QKeySequence.StandardKey.Back))
        self.ui.back.clicked.connect(self.browser.backward)
        self.ui.contents.clicked.connect(lambda: self.go_to(CONTENTS))

    def go_to(self, page: str) -> None:
        self.follow(QUrl.fromLocalFile(f"{FOLDER}/").resolved(QUrl(page)))

    def follow(self, link: QUrl) -> None:
        target = self.browser.source().resolved(link)
        if not target.isLocalFile():
            QDesktopServices.openUrl(target)
        elif Path(target.toLocalFile()).is_file():
            self.browser.setSource(target, QTextDocument.ResourceType.MarkdownResource)
            self._scroll_to(target.fragment())

    def _blocks(self) -> Iterator[QTextBlock]:
        block = self.browser.document().begin()
        while block.isValid():
            yield block
            block = block.next()

    def _scroll_to(self, anchor: str) -> None:
        """Qt gives Markdown's headings no anchors."""
        for block in self._blocks():
            if block.blockFormat().headingLevel() and anchor_of(block.text()) == anchor:
                top = self.browser.document().documentLayout().blockBoundingRect(block).top()
                self.browser.verticalScrollBar().setValue(round(top))
                return

    def _dress(self) -> None:
        """Qt crowds headings and table cells."""
        for block in self._blocks():
            cursor, spacing = QTextCursor(block), block.blockFormat()
            if spacing.headingLevel() > 1:
                spacing.setTopMargin(20)
                spacing.setBottomMargin(6)
                cursor.setBlockFormat(spacing)
        for frame in self.browser.document().rootFrame().childFrames():
            if isinstance(frame, QTextTable):
                look = frame.format()
                look.setCellPadding(5)
                look.setBorderBrush(QColor(theme.colours().line))
                frame.setFormat(look)


def anchor_of(heading: str) -> str:
    """As GitHub forms it."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
