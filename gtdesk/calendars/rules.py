"""What a rule set says, and the days that it closes. No store is involved."""

from calendar import SATURDAY, SUNDAY, monthrange
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from enum import Enum, auto

from dateutil.easter import EASTER_ORTHODOX, easter
from hijridate import Gregorian, Hijri

from gtdesk.i18n import _

FIRST_YEAR, LAST_YEAR = 1900, 2100


class RuleKind(Enum):
    FIXED = auto()
    NTH_WEEKDAY = auto()
    WEEKLY = auto()
    EASTER_RELATIVE = auto()
    ORTHODOX_EASTER_RELATIVE = auto()
    HIJRI = auto()
    EXPLICIT_DATES = auto()


# By how many days a fixed holiday moves when it falls on a weekend.
OBSERVANCES: dict[str, dict[int, int]] = {
    "NONE": {},
    "NEAREST_WEEKDAY": {SATURDAY: -1, SUNDAY: 1},
    "SUNDAY_TO_MONDAY": {SUNDAY: 1},
    "NEXT_MONDAY": {SATURDAY: 2, SUNDAY: 1},
    "NEXT_WEEKDAY": {SATURDAY: 2, SUNDAY: 1},
}


@dataclass(frozen=True)
class Rule:
    """One holiday. Its `kind` decides which of the other fields count."""

    name: str
    kind: RuleKind
    first_year: int = FIRST_YEAR
    last_year: int = LAST_YEAR
    is_half_day: bool = False
    month: int = 1
    day: int = 1
    observance: str = "NONE"
    nth: int = 1
    weekday: int = 0
    offset: int = 0
    tolerance: int = 0
    dates: tuple[date, ...] = ()

    def closes(self, year: int) -> list[date]:
        """The weekdays that this year's holiday closes. One may lie in an adjacent year."""
        if self.is_half_day or not self.first_year <= year <= self.last_year:
            return []
        return [day for day in self._falls_on(year) if day.weekday() < SATURDAY]

    def _falls_on(self, year: int) -> list[date]:
        match self.kind:
            case RuleKind.FIXED:
                if self.day > monthrange(year, self.month)[1]:
                    return []
                day = date(year, self.month, self.day)
                return [day + timedelta(OBSERVANCES[self.observance].get(day.weekday(), 0))]
            case RuleKind.NTH_WEEKDAY:
                days = _weekdays(year, self.month, self.weekday)
                return days[-1:] if self.nth == -1 else days[self.nth - 1 : self.nth]
            case RuleKind.WEEKLY:
                return [d for month in range(1, 13) for d in _weekdays(year, month, self.weekday)]
            case RuleKind.EASTER_RELATIVE:
                return [easter(year) + timedelta(self.offset)]
            case RuleKind.ORTHODOX_EASTER_RELATIVE:
                return [easter(year, EASTER_ORTHODOX) + timedelta(self.offset)]
            case RuleKind.HIJRI:
                around = [
                    day + timedelta(shift)
                    for day in _hijri_dates(year, self.month, self.day)
                    for shift in range(-self.tolerance, self.tolerance + 1)
                ]
                return [day for day in around if day.year == year]
            case RuleKind.EXPLICIT_DATES:
                return [day for day in self.dates if day.year == year]


@dataclass(frozen=True)
class Rules:
    """The contents of a rule set. It yields nothing outside its years."""

    rules: tuple[Rule, ...] = ()
    first_year: int = FIRST_YEAR
    last_year: int = LAST_YEAR
    open_dates: tuple[date, ...] = ()
    additional_closures: tuple[date, ...] = ()

    def extending(self, parent: "Rules") -> "Rules":
        """With the parent's rules and years. Its two lists of dates are not inherited."""
        return replace(
            self,
            rules=parent.rules + self.rules,
            first_year=max(self.first_year, parent.first_year),
            last_year=min(self.last_year, parent.last_year),
        )

    def closures(self, first: date, last: date) -> dict[date, str]:
        """The days closed from `first` to `last`, in order, each with its holiday's name."""
        years = range(max(first.year - 1, self.first_year), min(last.year + 1, self.last_year) + 1)
        opened = set(self.open_dates)
        closed: dict[date, str] = {}
        for year in years:
            for rule in self.rules:
                for day in rule.closes(year):
                    if day.year != year or day not in opened:
                        closed.setdefault(day, rule.name)
        for day in self.additional_closures:
            if day.year in years:
                closed.setdefault(day, _("Additional closure"))
        return {day: closed[day] for day in sorted(closed) if first <= day <= last}


def _weekdays(year: int, month: int, weekday: int) -> list[date]:
    weekday_of_first, length = monthrange(year, month)
    first = 1 + (weekday - weekday_of_first) % 7
    return [date(year, month, day) for day in range(first, length + 1, 7)]


def _hijri_dates(year: int, month: int, day: int) -> Iterator[date]:
    # The Umm al-Qura tables cover 1924 to 2077, and a month may lack its 30th day.
    with suppress(OverflowError):
        at_new_year = Gregorian(year, 1, 1).to_hijri().year
        for hijri_year in (at_new_year, at_new_year + 1):
            with suppress(ValueError):
                yield date(*Hijri(hijri_year, month, day).to_gregorian().datetuple())
