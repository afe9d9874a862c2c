"""Loading Qt. For a missing library this names the Linux package, where Qt would only abort."""

import builtins
import ctypes
import importlib
import os
import re
import sys
from pathlib import Path

from gtdesk.errors import DeskError
from gtdesk.i18n import _

# Debian names a library's package after its file, except for these.
IRREGULAR_PACKAGES = {"libgthread-2.0.so.0": "libglib2.0-0", "libglib-2.0.so.0": "libglib2.0-0"}


def require_qt(*, needs_display: bool = True) -> None:
    """Raise unless Qt can be loaded and, if need be, a window opened."""
    if sys.platform != "linux":
        return
    # Of two libraries with one name, the first to be loaded serves all. Qt can do with the newer
    # libstdc++ and libexpat that conda's Python brings, but that cannot do with the system's.
    import pyexpat  # noqa: F401
    import sqlite3  # noqa: F401

    try:
        importlib.import_module("PySide6.QtWidgets")
        if needs_display and _platform() == "xcb":
            from PySide6.QtCore import QLibraryInfo

            plugins = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath))
            ctypes.CDLL(str(plugins / "platforms" / "libqxcb.so"))
    except (ImportError, OSError) as error:
        missing = re.match(r"(lib\S+\.so\.\d+): cannot open", str(error))
        if missing is None:
            raise
        raise DeskError(
            _(
                "The system library {library} is missing; on Debian or Ubuntu, install it with:"
                " sudo apt install {package}"
            ).format(library=missing[1], package=debian_package(missing[1]))
        ) from error


def remove_import_hook() -> None:
    """WORKAROUND: for `from __feature__`, PySide reads and keeps the source of every module."""
    builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)


def debian_package(library: str) -> str:
    name, _so, version = library.lower().partition(".so.")
    separator = "-" if name[-1].isdigit() else ""
    return IRREGULAR_PACKAGES.get(library, f"{name}{separator}{version}")


def _platform() -> str:
    if chosen := os.environ.get("QT_QPA_PLATFORM"):
        return chosen
    if os.environ.get("WAYLAND_DISPLAY"):
        return "wayland"
    if os.environ.get("DISPLAY"):
        return "xcb"
    raise DeskError(_("There is no display for the window; `gtdesk run` works without one."))
