"""Unexpected errors: each goes to the log, and one dialog at a time shows its details."""

import asyncio
import logging
import math
import platform
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from PySide6.QtCore import (
    QMessageLogContext,
    QObject,
    Qt,
    QtMsgType,
    Signal,
    qInstallMessageHandler,
    qVersion,
)
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QDialog

from gtdesk import paths
from gtdesk.errors import DeskError
from gtdesk.generated.error_dialog import Ui_ErrorDialog
from gtdesk.gui.app.log_file import MaskingFormatter
from gtdesk.gui.window import Window, visible_children
from gtdesk.i18n import _

log = logging.getLogger(__name__)

# An error that keeps coming, as from a timer, is shown again only after a pause this long.
QUIET_SECONDS = 60


@contextmanager
def showing_errors(window: Window) -> Iterator[None]:
    """Log and show the uncaught errors of slots, threads and asyncio, and logged exceptions."""
    loop = asyncio.get_running_loop()
    handler = _DialogHandler(_ErrorPresenter(window))
    logging.getLogger("gtdesk").addHandler(handler)
    hooks = sys.excepthook, threading.excepthook
    sys.excepthook = lambda kind, error, trace: _log_error(error)
    threading.excepthook = lambda raised: _log_error(raised.exc_value)
    loop.set_exception_handler(_log_loop_problem)
    qt_handler = qInstallMessageHandler(_log_qt_message)
    try:
        yield
    finally:
        qInstallMessageHandler(qt_handler)
        loop.set_exception_handler(None)
        sys.excepthook, threading.excepthook = hooks
        logging.getLogger("gtdesk").removeHandler(handler)


def show_crash(window: Window, report: str) -> None:
    log.warning("An earlier run crashed:\n%s", report)
    dialog = ErrorDialog(window, report)
    dialog.ui.headline.setText(_("GT Desk crashed when it last ran."))
    dialog.ui.advice.setText(_("What you had saved is kept. The details help to mend the fault."))
    dialog.show()


class ErrorDialog(QDialog):
    def __init__(self, window: Window, trace: str) -> None:
        from importlib.metadata import version  # slow to import

        super().__init__(window)
        self.ui = Ui_ErrorDialog()
        self.ui.setupUi(self)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        details = (
            f"GT Desk {version('gtdesk')}, Python {platform.python_version()}, Qt {qVersion()},"
            f" {platform.platform()}\n\n{trace}"
        )
        self.ui.details.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.ui.details.setPlainText(details)
        self.ui.log.setText(_("The log is at {file}.").format(file=paths.log_file()))
        self.ui.copy.clicked.connect(lambda: QApplication.clipboard().setText(details))
        self.ui.buttons.rejected.connect(self.reject)


class _ErrorPresenter(QObject):
    error_logged = Signal(str, str)  # where it was raised, and its trace

    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._window = window
        self._last_seen: dict[str, float] = {}
        self.error_logged.connect(self._show, Qt.ConnectionType.QueuedConnection)

    def _show(self, place: str, trace: str) -> None:
        is_new = time.monotonic() - self._last_seen.get(place, -math.inf) > QUIET_SECONDS
        self._last_seen[place] = time.monotonic()
        if is_new and not visible_children(self._window, ErrorDialog):
            self._window.bring_to_front()
            ErrorDialog(self._window, trace).open()


class _DialogHandler(logging.Handler):
    """Hands logged errors from any thread to the GUI thread."""

    def __init__(self, presenter: _ErrorPresenter) -> None:
        super().__init__(logging.ERROR)
        self._presenter = presenter
        self.setFormatter(MaskingFormatter())

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        if error is not None and not isinstance(error, DeskError):
            place = "".join(traceback.format_tb(error.__traceback__))
            self._presenter.error_logged.emit(place, self.format(record))


def _log_error(error: BaseException | None) -> None:
    log.error("Unexpected error", exc_info=error)


def _log_loop_problem(loop: asyncio.AbstractEventLoop, problem: dict[str, Any]) -> None:
    log.error("%s", problem["message"], exc_info=problem.get("exception"))


def _log_qt_message(kind: QtMsgType, context: QMessageLogContext, message: str) -> None:
    if kind not in (QtMsgType.QtDebugMsg, QtMsgType.QtInfoMsg):
        level = logging.CRITICAL if kind == QtMsgType.QtFatalMsg else logging.WARNING
        logging.getLogger("qt").log(level, "%s", message)
