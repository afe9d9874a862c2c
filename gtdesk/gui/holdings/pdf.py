"""Lays HTML out as a PDF. It needs an application and no window, and works in any thread."""

from concurrent.futures import Future

from PySide6.QtCore import QBuffer, QIODevice, QMarginsF, QSizeF, QThread
from PySide6.QtGui import QGuiApplication, QPageLayout, QPageSize, QPdfWriter, QTextDocument

MARGIN_MILLIMETRES = 16
DOTS_PER_INCH = 96  # what the style's pixels mean

_started: list[QGuiApplication] = []


def start_without_window() -> None:
    """For the command line, which may have no display."""
    if QGuiApplication.instance() is None:
        _started.append(QGuiApplication(["gtdesk", "-platform", "offscreen"]))


def as_pdf(html: str) -> bytes:
    result: Future[bytes] = Future()

    class Printing(QThread):
        """A document starts timers, which only a thread of Qt's can have."""

        def run(self) -> None:
            try:
                result.set_result(_printed(html))
            except Exception as error:
                result.set_exception(error)

    printing = Printing()
    printing.start()
    printing.wait()
    return result.result()


def _printed(html: str) -> bytes:
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setResolution(DOTS_PER_INCH)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF(*[MARGIN_MILLIMETRES] * 4), QPageLayout.Unit.Millimeter)
    document = QTextDocument()
    document.documentLayout().setPaintDevice(writer)
    document.setHtml(html)
    document.setPageSize(QSizeF(writer.width(), writer.height()))
    writer.setCreator("GT Desk")
    writer.setTitle(document.metaInformation(QTextDocument.MetaInformation.DocumentTitle))
    document.print_(writer)
    return bytes(buffer.data().data())
