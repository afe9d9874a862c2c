"""Reads numbers and dates. What 1.234 or 01/02/2026 means is told by the rest of the file."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from enum import StrEnum
from typing import TypeVar

from gtdesk import clock
from gtdesk.csv_files.table import CsvLine, CsvTable
from gtdesk.errors import DeskError
from gtdesk.i18n import _

LARGEST = 1e15
QUOTED_LENGTH = 40


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


@dataclass(frozen=True)
class Notation:
    """What the user says of a file. None leaves it to the file."""

    decimal_mark: DecimalMark | None = None
    date_order: DateOrder | None = None


AS_THE_FILE_SHOWS = Notation()


class BadCell(DeskError):
    """One line cannot be used. Any other `DeskError` is about the whole file."""


Way = TypeVar("Way", DecimalMark, DateOrder)
Value = TypeVar("Value")

_NUMBERS = {
    way: re.compile(
        rf"(?P<whole>[1-9]\d{{0,2}}(?P<gap>[{grouping}'’ ])\d{{3}}(?:(?P=gap)\d{{3}})*|\d*)"
        rf"(?:[{mark}](?P<fraction>\d+))?(?P<power>[eE][+-]?\d{{1,2}})?"
    )
    for way, mark, grouping in ((DecimalMark.POINT, ".", ","), (DecimalMark.COMMA, ",", "."))
}
_NEGATIVE = re.compile(r"[-−–](.*)|(.*)-|\((.*)\)")
_TIME = re.compile(
    r"(?:,? |T)(\d{1,2}):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?([AP]M)? ?(?:Z|UTC|[+-]\d\d:?\d\d)?$"
)
_DAY_NUMBER = re.compile(r"\d{5}([.,]\d{1,15})?")
_YEAR, _DAY, _MONTH = r"(?P<y>\d{4}|\d\d)", r"(?P<d>\d\d?)", r"(?P<m>\d\d?)"
_NAMED_MONTH = r"(?P<m>[A-ZÄ]{3})[A-Z]*\.?"
_PLAIN_DATES = (
    rf"(?P<y>\d{{4}})[-/.]{_MONTH}[-/.]{_DAY}",
    r"(?P<y>\d{4})(?P<m>\d\d)(?P<d>\d\d)",
    rf"{_DAY}\. ?{_MONTH}\. ?{_YEAR}",
    rf"{_DAY}\.?[- ]{_NAMED_MONTH}[- ]{_YEAR}",
    rf"{_NAMED_MONTH} {_DAY},? {_YEAR}",
)
_DATES = {
    way: [
        re.compile(pattern)
        for pattern in (*_PLAIN_DATES, rf"{a}/{b}/{_YEAR}", rf"{a}-{b}-(?P<y>\d{{4}})")
    ]
    for way, a, b in ((DateOrder.DAY_FIRST, _DAY, _MONTH), (DateOrder.MONTH_FIRST, _MONTH, _DAY))
}
_MONTH_NAMES = "JAN FEB MAR/MÄR/MRZ APR MAY/MAI JUN JUL AUG SEP OCT/OKT NOV DEC/DEZ"
_MONTHS = {
    name: number
    for number, names in enumerate(_MONTH_NAMES.split(), 1)
    for name in names.split("/")
}


class CellParser:
    """Reads the date column and the number columns of one table."""

    def __init__(
        self, table: CsvTable, date_key: str, number_keys: Collection[str], given: Notation
    ) -> None:
        self._date_key = date_key
        numbers = {line.cells[key] for line in table.lines for key in number_keys}
        self._numbers = {text: _number_readings(text) for text in numbers}
        dates = {line.cells[date_key] for line in table.lines}
        self._moments = {text: _moment_readings(text) for text in dates}
        self._marks = {given.decimal_mark} if given.decimal_mark else _proven(self._numbers)
        self._orders = {given.date_order} if given.date_order else _proven(self._moments)
        # Whoever separates cells by commas and has none in a number writes decimals with a point.
        if table.separator == "," and not self._marks and not any("," in each for each in numbers):
            self._marks = {DecimalMark.POINT}

    def number(self, line: CsvLine, key: str) -> float | None:
        """None for an empty cell."""
        if not (text := line.cells[key]):
            return None
        unclear = _("Line {line}: {text} can be read in two ways. Choose the decimal mark.")
        value = _settled(self._numbers[text], self._marks, _about(line, text, unclear))
        if value is None:
            raise BadCell(_("“{text}” is not a number.").format(text=quoted(text)))
        return value

    def moment(self, line: CsvLine) -> datetime:
        """The date and time as written, whatever zone follows. Without a time it is 00:00."""
        if not (text := line.cells[self._date_key]):
            raise BadCell(_("The date is missing."))
        unclear = _("Line {line}: {text} can be read in two ways. Choose the order of dates.")
        value = _settled(self._moments[text], self._orders, _about(line, text, unclear))
        if value is None and _DAY_NUMBER.fullmatch(text):
            raise BadCell(
                _("{text} is a spreadsheet’s day number. Format the column as dates.").format(
                    text=text
                )
            )
        if value is None:
            raise BadCell(
                _("“{text}” is not a date such as 2026-03-31 or 31.03.2026.").format(
                    text=quoted(text)
                )
            )
        return value


def quoted(text: str) -> str:
    """A cell's text, shortened and cleaned for use in a message."""
    shown = "".join(sign if sign.isprintable() else " " for sign in text[:QUOTED_LENGTH])
    return shown + "…" * (len(text) > QUOTED_LENGTH)


def _about(line: CsvLine, text: str, sentence: str) -> Callable[[], str]:
    return lambda: sentence.format(line=line.number, text=text)


def _proven(readings: Mapping[str, Mapping[Way, object]]) -> set[Way]:
    """The decimal marks or date orders that some cell requires, having no other reading."""
    return {way for ways in readings.values() if len(ways) == 1 for way in ways}


def _settled(
    readings: Mapping[Way, Value], ways: Iterable[Way], unclear: Callable[[], str]
) -> Value | None:
    values = {readings[way] for way in ways or readings if way in readings}
    if len(values) > 1:
        raise DeskError(unclear())
    return next(iter(values), None)


def _number_readings(text: str) -> dict[DecimalMark, float]:
    text = unicodedata.normalize("NFKC", text)
    negative = _NEGATIVE.fullmatch(text)
    digits = "".join(negative.groups("")) if negative else text.removeprefix("+")
    readings = {}
    for way, pattern in _NUMBERS.items():
        if (found := pattern.fullmatch(digits)) and (found["whole"] or found["fraction"]):
            whole = re.sub(r"\D", "", found["whole"])
            value = float(f"{whole}.{found['fraction'] or 0}{found['power'] or ''}")
            if value < LARGEST:
                readings[way] = -value if negative else value
    return readings


def _moment_readings(text: str) -> dict[DateOrder, datetime]:
    text = " ".join(unicodedata.normalize("NFKC", text).upper().split())
    hours = _TIME.search(text)
    day = text[: hours.start()] if hours else text
    readings = {}
    for way, patterns in _DATES.items():
        if found := next(filter(None, (each.fullmatch(day) for each in patterns)), None):
            with suppress(ValueError):
                readings[way] = datetime.combine(_date(found), _time(hours) if hours else time())
    return readings


def _date(found: re.Match[str]) -> date:
    year = int(found["y"])
    if len(found["y"]) == 2:
        year += 2000 if 2000 + year <= clock.today().year + 1 else 1900
    return date(year, _MONTHS.get(found["m"]) or int(found["m"]), int(found["d"]))


def _time(found: re.Match[str]) -> time:
    hour, minute, second, half = found.groups()
    of_day = int(hour) % 12 + 12 * (half == "PM") if half else int(hour)
    return time(of_day, int(minute), int(second or 0))
