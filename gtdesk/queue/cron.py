"""Cron expressions in UTC: five fields, or GT's six, which start with the second.

APScheduler finds the times. The fields are spelled out for it here, because it counts weekdays
from Monday and knows neither `?` nor `L`.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_TERM = re.compile(r"(?:[*?]|(\w{1,3})(?:-(\w{1,3}))?)(?:/([1-9]\d?))?", re.ASCII)
# Every date falls on every weekday within these years.
_CALENDAR_CYCLE = datetime(2000, 1, 1, tzinfo=UTC), datetime(2029, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class _CronField:
    name: str
    lowest: int
    highest: int
    complaint: str
    words: tuple[str, ...] = ()

    def spelled_out(self, text: str) -> str:
        try:
            return ",".join(value for term in text.lower().split(",") for value in self._of(term))
        except ValueError:
            raise DeskError(_(self.complaint).format(text=text)) from None

    def _of(self, term: str) -> list[str]:
        if self.name == "day" and term == "l":
            return ["last"]
        if (match := _TERM.fullmatch(term)) is None:
            raise ValueError(term)
        start, end, step = match.groups()
        first = self._number(start) if start else self.lowest
        last = self._number(end) if end else first if start and not step else self.highest
        if self.name == "day_of_week" and last == 0 < first:
            last = 7  # FRI-SUN
        if not self.lowest <= first <= last <= self.highest:
            raise ValueError(term)
        numbers = range(first, last + 1, int(step or 1))
        return [_WEEKDAYS[n % 7] if self.name == "day_of_week" else str(n) for n in numbers]

    def _number(self, word: str) -> int:
        return int(word) if word.isdigit() else self.words.index(word) + self.lowest


_FIELDS = (
    _CronField("second", 0, 59, N_("“{text}” names no seconds; use 0 to 59.")),
    _CronField("minute", 0, 59, N_("“{text}” names no minutes; use 0 to 59.")),
    _CronField("hour", 0, 23, N_("“{text}” names no hours; use 0 to 23.")),
    _CronField("day", 1, 31, N_("“{text}” names no days of the month; use 1 to 31, or L.")),
    _CronField("month", 1, 12, N_("“{text}” names no months; use 1 to 12 or JAN to DEC."), _MONTHS),
    _CronField(
        "day_of_week", 0, 7, N_("“{text}” names no weekdays; use 0 to 7 or SUN to SAT."), _WEEKDAYS
    ),
)


def next_time(expression: str, after: datetime) -> datetime:
    """The expression's first time later than `after`. Raises `DeskError` for a bad expression."""
    earliest = after + timedelta(microseconds=1)
    times: list[datetime] = [t.get_next_fire_time(None, earliest) for t in _triggers(expression)]
    return min(times).astimezone(UTC)


@lru_cache(maxsize=128)
def _triggers(expression: str) -> list[Any]:
    from apscheduler.triggers.cron import CronTrigger  # slow to import, and workers never need it

    start, end = _CALENDAR_CYCLE
    triggers = [
        CronTrigger(**fields, timezone=UTC)
        for fields in alternatives(expression)
        if CronTrigger(**fields, timezone=UTC, end_date=end).get_next_fire_time(None, start)
    ]
    if not triggers:
        raise DeskError(_("This schedule would never run: there is no such date."))
    return triggers


def alternatives(expression: str) -> list[dict[str, str]]:
    """Each field as a list of all its values. A time need only match one of the alternatives."""
    texts = expression.split()
    if len(texts) not in (5, 6):
        raise DeskError(
            _(
                "A schedule has five fields (minute, hour, day, month, weekday),"
                " or six with the second in front."
            )
        )
    padded = ["0", *texts][-6:]
    fields = {f.name: f.spelled_out(text) for f, text in zip(_FIELDS, padded, strict=True)}
    # Given both a day and a weekday, cron runs on either, and GT only where they coincide.
    if len(texts) == 5 and not any(text.startswith(("*", "?")) for text in (texts[2], texts[4])):
        return [fields | {"day": "*"}, fields | {"day_of_week": "*"}]
    return [fields]
