"""The alerts' settings."""

import re
from typing import NamedTuple

from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.settings import Setting, SettingTable

TITLE = N_("Security alerts")


class Retention(NamedTuple):
    days: int
    most: int

    @classmethod
    def parse(cls, text: str) -> "Retention":
        entries = [
            re.fullmatch(r"\s*(\w+)\s*=\s*([0-9]{1,4})\s*", each) for each in text.split(",")
        ]
        values = {entry[1]: int(entry[2]) for entry in entries if entry}
        days, most = values.get("Days", 0), values.get("MaxRecords", 0)
        if len(entries) != 2 or not (10 <= days <= 999 and 20 <= most <= 2000):
            raise DeskError(
                _("Enter 10 to 999 days and 20 to 2000 records, as in Days=180,MaxRecords=200.")
            )
        return cls(days, most)


INTERVAL_HOURS = Setting(
    "gt.algo.alarm.evaluation.interval.hours",
    4,
    title=N_("Hours between two checks of an alert"),
    explanation=N_("A quote that is older than this fires no alert."),
    table=SettingTable.GT,
    limits=(2, 6),
)

RETENTION = Setting(
    "gt.algo.alert.retention",
    "Days=180,MaxRecords=200",
    title=N_("Notifications that are kept"),
    explanation=N_(
        "For how many days, and how many for each client. The last 10 days always stay."
    ),
    table=SettingTable.GT,
    check=Retention.parse,
)
