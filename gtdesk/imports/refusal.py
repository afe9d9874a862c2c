"""Why a file is not imported."""

from gtdesk.errors import DeskError
from gtdesk.i18n import _


class UnusableFile(DeskError):
    """The file is unusable."""


def unusable_at(line: int, cause: str) -> UnusableFile:
    return UnusableFile(_("Line {line}: {cause}").format(line=line, cause=cause))


def excerpt(text: str, length: int = 40) -> str:
    """The start of something from the file, fit for a one-line message."""
    shown = "".join(char if char.isprintable() else " " for char in text[:length]).strip()
    return f"{shown}…" if len(text) > length else shown
