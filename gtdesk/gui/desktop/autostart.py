"""Starts GT Desk when the user logs in, in the way of each system."""

import plistlib
import re
import subprocess
import sys
from pathlib import Path
from typing import Protocol

import platformdirs
from PySide6.QtCore import QSettings

from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.paths import RESOURCES


class LoginEntry(Protocol):
    def exists(self) -> bool: ...

    def write(self, command: list[str]) -> None: ...

    def remove(self) -> None: ...


def entry() -> LoginEntry:
    kinds: dict[str, type[LoginEntry]] = {"win32": RunKey, "darwin": LaunchAgent}
    return kinds.get(sys.platform, Autostart)()


def switch(on: bool, options: list[str]) -> None:
    """Turn autostart on or off. `options` go into a file, so they must hold no password."""
    try:
        if on:
            entry().write([*_program(), *options, "--tray"])
        else:
            entry().remove()
    except OSError as error:
        raise DeskError(
            _("The start at login cannot be changed: {cause}.").format(cause=error.strerror)
        ) from error


class _EntryFile:
    path: Path

    def exists(self) -> bool:
        return self.path.exists()

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)

    def _save(self, content: bytes) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(content)


class Autostart(_EntryFile):
    def __init__(self) -> None:
        self.path = platformdirs.user_config_path() / "autostart" / "gtdesk.desktop"

    def write(self, command: list[str]) -> None:
        template = (RESOURCES / "gtdesk.desktop").read_text(encoding="utf-8")
        line = " ".join(map(_desktop_entry_word, command))
        self._save(template.replace("Exec=gtdesk", f"Exec={line}").encode())


class LaunchAgent(_EntryFile):
    def __init__(self) -> None:
        self.path = Path.home() / "Library" / "LaunchAgents" / "gtdesk.plist"

    def write(self, command: list[str]) -> None:
        agent = {"Label": "gtdesk", "ProgramArguments": command, "RunAtLoad": True}
        self._save(plistlib.dumps(agent))


class RunKey:
    def __init__(self) -> None:
        self._key = QSettings(
            r"HKEY_CURRENT_USER\Software\Microsoft\Windows\CurrentVersion\Run",
            QSettings.Format.NativeFormat,
        )

    def exists(self) -> bool:
        return self._key.contains("GT Desk")

    def write(self, command: list[str]) -> None:
        self._key.setValue("GT Desk", subprocess.list2cmdline(command))

    def remove(self) -> None:
        self._key.remove("GT Desk")


def _program() -> list[str]:
    executable = Path(sys.executable)
    if getattr(sys, "frozen", False):
        return [str(executable.with_stem("gtdesk"))]
    if sys.platform == "win32":
        executable = executable.with_stem("pythonw")  # opens no console
    return [str(executable), "-m", "gtdesk"]


def _desktop_entry_word(word: str) -> str:
    """The specification escapes twice: once as an argument, and once as a value."""
    argument = re.sub(r'(["`$\\])', r"\\\1", word).replace("%", "%%")
    return '"' + argument.replace("\\", "\\\\").replace("\n", "\\n") + '"'
