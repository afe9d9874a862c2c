"""Settings. Each is declared once, in the `settings.py` of the package that uses it.

Such a module names its group in `TITLE`. The Settings page and the command line find it there.
Its function `further_settings`, if it has one, adds those that other modules declare.
"""

from gtdesk.settings.setting import DaySetting, Setting, SettingTable, Values
from gtdesk.settings.settings import IS_IMPORTED_COPY

__all__ = ["IS_IMPORTED_COPY", "DaySetting", "Setting", "SettingTable", "Values"]
