"""Reads numbers and dates. What 1.234 or 01/02/2026 means is told by the rest of the file."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from enum import StrEnum
from typing import NamedTuple, TypeVar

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


class _WrittenNumber(NamedTuple):
    readings: dict[DecimalMark, float]
    sign: str  # of a currency
    multiple: float


Way = TypeVar("Way", DecimalMark, DateOrder)
Value = TypeVar("Value")

_NUMBERS = {
    way: re.compile(
        rf"(?P<whole>[1-9]\d{{0,2}}(?P<gap>[{grouping}'’ ])\d{{3}}(?:(?P=gap)\d{{3}})*|\d*)"
        rf"(?:[{mark}](?P<fraction>\d+))?(?P<power>[eE][+-]?\d{{1,2}})?"
    )
    for way, mark, grouping in ((DecimalMark.POINT, ".", ","), (DecimalMark.COMMA, ",", "."))
}
_NO_VALUE = re.compile(r"|[-–—.]+|#?n/?a|null|nan|none", re.IGNORECASE)
_SIGN = r"(?:[A-Z]{1,2} ?)?\$|[€£¥₹]|[A-Z]{2}[A-Za-z]|S?Fr\."
_WITH_SIGN = re.compile(rf"([-−–+(]?) ?({_SIGN}) ?([-−–+(]?[\d.,].*)|(.*[\d)-]) ?({_SIGN})(\)?)")
_CURRENCIES = {"€": "EUR", "£": "GBP", "¥": "JPY|CNY", "₹": "INR", "Fr.": "CHF", "SFr.": "CHF"}
_DOLLARS = "..D|ARS|BRL|CLP|COP|MXN"
_LONGEST_WITH_SIGN = 60
_MULTIPLES = {"K": 1e3, "M": 1e6, "B": 1e9}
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
    """Reads the date and number columns of one table."""

    def __init__(
        self,
        table: CsvTable,
        date_keys: Collection[str],
        number_keys: Collection[str],
        given: Notation,
        *,
        has_points: bool = False,
    ) -> None:
        """`has_points` says that the program which wrote this header uses a decimal point."""
        numbers = {line.cells[key] for line in table.lines for key in number_keys}
        self._numbers = {text: _written_number(text) for text in numbers}
        readings = {text: number.readings for text, number in self._numbers.items()}
        dates = {line.cells[key] for line in table.lines for key in date_keys}
        self._moments = {text: _moment_readings(text) for text in dates}
        self._marks = {given.decimal_mark} if given.decimal_mark else _proven(readings)
        self._orders = {given.date_order} if given.date_order else _proven(self._moments)
        # Whoever separates cells by commas and has none in a number writes decimals with a point.
        has_points |= table.header.separator == ","
        if has_points and not self._marks and not any("," in each for each in numbers):
            self._marks = {DecimalMark.POINT}

    def number(self, line: CsvLine, key: str, currency: str | None = None) -> float | None:
        """None for a cell that is empty or says so.

        Money may have the sign of its `currency`, or any sign if that is unknown and so empty.
        """
        text = line.cells[key]
        number = self._numbers[text]
        if number.multiple != 1 or (number.sign and currency is None):
            raise _no_number(text)
        value = self._value(line, text)
        if currency and number.sign and not _is_sign_of(number.sign, currency):
            raise BadCell(
                _("“{text}” is not in {currency}.").format(text=quoted(text), currency=currency)
            )
        return value

    def count(self, line: CsvLine, key: str) -> int | None:
        """A whole number, which may be shortened as in 444.03K."""
        if self._numbers[text := line.cells[key]].sign:
            raise _no_number(text)
        value = self._value(line, text)
        return None if value is None else round(value * self._numbers[text].multiple)

    def moment(self, line: CsvLine, key: str) -> datetime:
        """The date and time as written, whatever zone follows. Without a time it is 00:00."""
        if not (text := line.cells[key]):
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

    def _value(self, line: CsvLine, text: str) -> float | None:
        if _NO_VALUE.fullmatch(text):
            return None
        unclear = _("Line {line}: {text} can be read in two ways. Choose the decimal mark.")
        value = _settled(self._numbers[text].readings, self._marks, _about(line, text, unclear))
        if value is None:
            raise _no_number(text)
        return value


def quoted(text: str, length: int = QUOTED_LENGTH) -> str:
    """A cell's text, shortened and cleaned for use in a message."""
    shown = "".join(sign if sign.isprintable() else " " for sign in text[:length])
    return shown + "…" * (len(text) > length)


def _no_number(text: str) -> BadCell:
    return BadCell(_("“{text}” is not a number.").format(text=quoted(text)))


def _is_sign_of(sign: str, currency: str) -> bool:
    if sign.endswith("$"):  # as in US$
        return bool(re.fullmatch(_DOLLARS, currency)) and (
            len(sign) == 1 or sign[:-1].strip() in currency
        )
    return currency in _CURRENCIES.get(sign, sign).split("|")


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


def _written_number(text: str) -> _WrittenNumber:
    text, sign = unicodedata.normalize("NFKC", text), ""
    if len(text) <= _LONGEST_WITH_SIGN and (found := _WITH_SIGN.fullmatch(text)):
        sign = found[2] or found[5]
        text = "".join(found[group] or "" for group in (1, 3, 4, 6))
    multiple = _MULTIPLES.get(text[-1:], 1)
    readings = _number_readings(text if multiple == 1 else text[:-1])
    fitting = {way: value for way, value in readings.items() if abs(value) * multiple < LARGEST}
    return _WrittenNumber(fitting, sign, multiple)


def _number_readings(text: str) -> dict[DecimalMark, float]:
    negative = _NEGATIVE.fullmatch(text)
    digits = "".join(negative.groups("")) if negative else text.removeprefix("+")
    readings = {}
    for way, pattern in _NUMBERS.items():
        if (found := pattern.fullmatch(digits)) and (found["whole"] or found["fraction"]):
            whole = re.sub(r"\D", "", found["whole"])
            value = float(f"{whole}.{found['fraction'] or 0}{found['power'] or ''}")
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
