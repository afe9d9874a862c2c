"""Records where the process was when it crashed outside Python, for the next start to show."""

import faulthandler
import os
import re
from pathlib import Path

from gtdesk import paths

# Windows also reports, by their code, exceptions that the system goes on to handle.
_CRASH = re.compile("Fatal Python error|Windows fatal exception: (?!code)")


def record() -> None:
    # Never closed, since the last moments are the likeliest. All windows append to the one file.
    faulthandler.enable(os.open(_file(), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600))


def take_report() -> str | None:
    """What was recorded since the last call."""
    report = _file().read_text("utf-8", errors="replace")
    _file().write_bytes(b"")
    return report if _CRASH.search(report) else None


def _file() -> Path:
    return paths.log_file().with_name("crash.txt")
