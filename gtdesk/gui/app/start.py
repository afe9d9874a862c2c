"""Starts Qt, and paints the window before anything slow is loaded."""

import gc
import threading
import time

from PySide6.QtCore import QEvent, Signal
from PySide6.QtWidgets import QApplication, QSystemTrayIcon

from gtdesk.gui import timers
from gtdesk.gui.app import crashes
from gtdesk.gui.app.qt_libraries import remove_import_hook
from gtdesk.gui.desktop import single_instance
from gtdesk.gui.shell import appearance
from gtdesk.gui.window import Request, StoreChoice, Window

GARBAGE_MILLISECONDS, GARBAGE_ALLOCATIONS = 5000, 700
PAINT_PATIENCE_SECONDS = 0.2


class Application(QApplication):
    quit_asked = Signal()  # by the system, as through the macOS dock

    def event(self, event: QEvent) -> bool:
        if event.type() != QEvent.Type.Quit:
            return super().event(event)
        self.quit_asked.emit()  # Qt would only close the window, which may go to the tray
        return True


def run_window(choice: StoreChoice, stop_signal: threading.Event, *, in_tray: bool) -> None:
    crashes.record()
    app = new_application()
    if single_instance.activate_running(choice):
        return
    appearance.apply(app)
    window = Window(choice)
    server = single_instance.InstanceServer(window)
    app.quit_asked.connect(lambda: window.request(Request.QUIT))
    if not (in_tray and QSystemTrayIcon.isSystemTrayAvailable()):
        window.show()
        _paint(app, window)
    from gtdesk.gui.app.session import run_session

    try:
        run_session(app, window, stop_signal)
    finally:
        server.close()


def new_application() -> Application:
    remove_import_hook()
    app = Application(["gtdesk"])
    app.setApplicationName("GT Desk")
    app.setDesktopFileName("gtdesk")
    app.setQuitOnLastWindowClosed(False)
    # Python collects garbage on whichever thread allocates, but Qt objects must die on this one.
    gc.disable()
    gc.set_threshold(GARBAGE_ALLOCATIONS)
    timers.every(app, GARBAGE_MILLISECONDS, _collect_garbage)
    return app


def _paint(app: QApplication, window: Window) -> None:
    """Qt paints only once the window system has answered that the window is on screen."""
    deadline = time.monotonic() + PAINT_PATIENCE_SECONDS
    while not window.windowHandle().isExposed() and time.monotonic() < deadline:
        time.sleep(0.001)
        app.processEvents()
    app.processEvents()


def _collect_garbage() -> None:
    counts = zip(gc.get_count(), gc.get_threshold(), strict=True)
    due = [generation for generation, (count, limit) in enumerate(counts) if count > limit]
    if due:
        gc.collect(max(due))
