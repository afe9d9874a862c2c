"""The command line. Workers import this module again, so it loads nothing heavy itself."""

import multiprocessing
import os
import signal
import sys
from pathlib import Path

from gtdesk.cli.terminal import PlainOutput


def main() -> None:
    for name in ("stdout", "stderr"):
        # A Windows program without a console has none.
        stream = getattr(sys, name) or Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
        stream.reconfigure(errors="backslashreplace")  # users' text in any locale
        setattr(sys, name, PlainOutput(stream))
    multiprocessing.freeze_support()
    from gtdesk.cli.app import run

    # Unwinding removes the half-written copies of an import, backup or restore.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    sys.exit(run(sys.argv[1:]))
