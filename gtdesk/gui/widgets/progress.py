"""Shows long work with a progress bar and a way to cancel it."""

import asyncio
import threading
from collections.abc import Awaitable
from typing import TypeVar

from PySide6.QtWidgets import QDialogButtonBox, QWidget

from gtdesk.generated.progress_dialog import Ui_ProgressDialog
from gtdesk.gui import dialogs, timers
from gtdesk.i18n import _

Result = TypeVar("Result")

REDRAW_MILLISECONDS = 100


class ProgressDialog(dialogs.GrowingDialog):
    """Shows long work. Its thread may call `report` and `is_cancelled`."""

    def __init__(self, parent: QWidget, headline: str) -> None:
        super().__init__(parent)
        self.ui = Ui_ProgressDialog()
        self.ui.setupUi(self)
        self.setWindowTitle("GT Desk")
        self.ui.headline.setText(headline)
        self.ui.buttons.rejected.connect(self.reject)
        # One Enter too many in the dialog before this one must not cancel the work.
        self.ui.buttons.button(QDialogButtonBox.StandardButton.Cancel).setAutoDefault(False)
        self._cancelled = threading.Event()
        self._latest = (0.0, "")
        timers.every(self, REDRAW_MILLISECONDS, self._redraw)

    def show_as_unmeasured(self) -> None:
        """Show a busy indicator, for work that neither reports nor can be cancelled."""
        self.ui.bar.setMaximum(0)
        self.ui.activity.hide()
        self.ui.buttons.hide()

    def report(self, fraction: float, activity: str) -> None:
        self._latest = (fraction, activity)

    def is_cancelled(self) -> bool:
        return self._cancelled.is_set()

    async def during(self, work: Awaitable[Result]) -> Result:
        self.open()
        running = asyncio.ensure_future(work)
        try:
            return await asyncio.shield(running)
        finally:
            # If the window closes meanwhile, the thread must still get to clean up.
            self._cancelled.set()
            await asyncio.gather(running, return_exceptions=True)
            self.accept()
            self.deleteLater()

    def reject(self) -> None:
        """The dialog stays until the work has really stopped."""
        self._cancelled.set()
        self.ui.buttons.setEnabled(False)

    def _redraw(self) -> None:
        fraction, activity = self._latest
        self.ui.bar.setValue(round(fraction * self.ui.bar.maximum()))
        self.ui.activity.setText(_("Cancelling…") if self.is_cancelled() else activity)
