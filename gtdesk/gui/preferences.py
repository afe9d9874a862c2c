"""What the window remembers on this computer. Whatever concerns the data is a `Setting`."""

import json
from dataclasses import dataclass
from typing import Generic, TypeVar

from PySide6.QtCore import QSettings

from gtdesk import paths

Value = TypeVar("Value")


@dataclass(frozen=True)
class Preference(Generic[Value]):
    """Its value is anything that JSON can hold."""

    key: str
    default: Value

    def get(self) -> Value:
        try:
            stored = json.loads(str(_file().value(self.key, "")))
        except ValueError:
            return self.default
        return stored if isinstance(stored, type(self.default)) else self.default

    def set(self, value: Value) -> None:
        _file().setValue(self.key, json.dumps(value))


def _file() -> QSettings:
    return QSettings(str(paths.window_preferences()), QSettings.Format.IniFormat)
