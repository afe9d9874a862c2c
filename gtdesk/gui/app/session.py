"""From the first paint to the end: asyncio on Qt's loop, the tray, signals and errors."""

import asyncio
import gc
import logging
import os
import signal
import stat
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import cast

import qasync
from PySide6.QtWidgets import QApplication

from gtdesk.errors import DeskError
from gtdesk.gui import dialogs
from gtdesk.gui.app import crashes
from gtdesk.gui.app.error_dialog import ErrorDialog, show_crash, showing_errors
from gtdesk.gui.app.stop_signals import STOP_SIGNALS
from gtdesk.gui.desktop.tray import Tray
from gtdesk.gui.shell import appearance
from gtdesk.gui.window import Window, visible_children

log = logging.getLogger(__name__)


def run_session(app: QApplication, window: Window, stop_signal: threading.Event) -> None:
    with asyncio.Runner(loop_factory=lambda: qt_loop(app)) as runner:
        loop = runner.get_loop()
        session = loop.create_task(_run(window, stop_signal))
        try:
            loop.run_until_complete(session)
        finally:
            if not session.done():
                # Qt has lost its display, and its loop will not run again. Nothing can stop the
                # engine now, so Python's own exit would wait for the workers for ever.
                os._exit(1)


def qt_loop(app: QApplication) -> asyncio.AbstractEventLoop:
    loop = cast(asyncio.AbstractEventLoop, qasync.QEventLoop(app))
    # qasync's own executor starts ten threads at once and cannot be awaited at shutdown.
    loop.set_default_executor(ThreadPoolExecutor(max_workers=16))
    return loop


async def serve_or_explain(window: Window) -> None:
    """Like `serve`, but for when nobody reads stderr: the window itself says what is wrong."""
    from gtdesk.gui.app.life_cycle import serve

    try:
        await serve(window, keeps_trying=True)
    except DeskError as error:
        window.bring_to_front()
        await dialogs.show_error(window, str(error))
        raise
    except Exception:
        log.exception("The window cannot go on")
        await asyncio.sleep(0)  # for the dialog that this opens
        for dialog in visible_children(window, ErrorDialog):
            await dialogs.accepted(dialog)
        raise SystemExit(1) from None


async def _run(window: Window, stop_signal: threading.Event) -> None:
    loop = asyncio.get_running_loop()
    for number in STOP_SIGNALS:
        if sys.platform == "win32":
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(window.quit_now))
        else:
            loop.add_signal_handler(number, window.quit_now)
    if stop_signal.is_set():
        return
    with showing_errors(window):
        from gtdesk.gui.app.life_cycle import serve

        gc.freeze()  # the loaded code is no garbage, and searching it would stall the window
        Tray(window)
        appearance.follow_system(window)
        if report := crashes.take_report():
            show_crash(window, report)
        await (serve if _is_stderr_read() else serve_or_explain)(window)


def _is_stderr_read() -> bool:
    """Whether stderr is a terminal or a pipe, whose reader a dialog would hold up."""
    stream = sys.__stderr__
    return stream is not None and (
        stream.isatty() or stat.S_ISFIFO(os.fstat(stream.fileno()).st_mode)
    )
