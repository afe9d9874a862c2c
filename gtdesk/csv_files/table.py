"""Finds the header and the separator of a CSV text, and gives its lines by column."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from gtdesk.errors import DeskError
from gtdesk.i18n import _, grouped

MOST_MEGABYTES = 10
MOST_LINES = 50_000
LAST_HEADER_LINE = 50

Headings = Mapping[str, Sequence[str]]  # by a column's key, what it may be called, the best first

_LONGEST_HEADER = 10_000
_SEPARATORS = ";,\t|"
_TOTALS = ("total", "sum", "summe", "gesamt")


class CsvLine(NamedTuple):
    number: int  # as an editor counts
    cells: Mapping[str, str]  # for every key of the headings; empty where the file has no column


class LineProblem(NamedTuple):
    line: int
    text: str


@dataclass(frozen=True)
class CsvTable:
    separator: str
    lines: list[CsvLine]
    problems: list[LineProblem]  # of the lines whose cells do not fit the header


def text_in(path: Path) -> str:
    limit = MOST_MEGABYTES * 1_000_000
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise DeskError(
            _("{file} cannot be read: {cause}.").format(file=path.name, cause=error.strerror)
        ) from None
    if len(content) > limit:
        raise DeskError(_("A CSV file may have at most {limit} MB.").format(limit=MOST_MEGABYTES))
    return decoded(content)


def decoded(content: bytes) -> str:
    from charset_normalizer import from_bytes

    text = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise DeskError(_("This file is not text. Unpack it, or save it as CSV in UTF-8."))
    return str(text)


def read_table(
    text: str, headings: Headings, required: Collection[str], most_lines: int = MOST_LINES
) -> CsvTable:
    """Passes over what is above the header, and over empty rows, totals and unknown columns."""
    source = io.StringIO(text.removeprefix("\ufeff"), newline=None)
    try:
        header_line, separator, header = _find_header(source, headings, required)
        rows = list(islice(_rows(source, separator, header_line, header), most_lines + 1))
    except csv.Error:
        raise DeskError(_("A cell is too long. Is a quotation mark left open?")) from None
    if len(rows) > most_lines:
        raise DeskError(
            _("The file may have at most {limit} lines.").format(limit=grouped(most_lines))
        )
    places = _places(header, headings)
    for key, place in places.items():
        if header.count(header[place]) > 1:
            raise DeskError(_("The column {name} occurs twice.").format(name=headings[key][0]))

    width = len(_trimmed(header))
    is_even = len({len(cells) for _number, cells in rows}) == 1  # may all end with a separator
    table = CsvTable(separator, [], [])
    for number, cells in rows:
        if any("\n" in cell and separator in cell for cell in cells):
            table.problems.append(LineProblem(number, _("A quotation mark is left open.")))
        elif width <= len(cells) <= len(header) or (
            is_even and len(_trimmed(cells)) <= width <= len(cells)
        ):
            known = {key: cells[place] for key, place in places.items()}
            table.lines.append(CsvLine(number, dict.fromkeys(headings, "") | known))
        else:
            misfit = _("The header has {expected} columns, but this line has {actual}.")
            table.problems.append(
                LineProblem(number, misfit.format(expected=width, actual=len(cells)))
            )
    return table


def normalized(text: str) -> str:
    """Only the letters and digits, in lower case: how headings and other words are compared."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def _find_header(
    source: Iterator[str], headings: Headings, required: Collection[str]
) -> tuple[int, str, list[str]]:
    lacking = list(required)
    for number, line in enumerate(islice(source, LAST_HEADER_LINE), 1):
        for separator in _SEPARATORS:
            cells = next(
                csv.reader([line[:_LONGEST_HEADER]], delimiter=separator, skipinitialspace=True)
            )
            header = [normalized(cell) for cell in cells]
            places = _places(header, headings)
            lacking = min(lacking, [key for key in required if key not in places], key=len)
            if not lacking:
                return number, separator, header
    raise DeskError(
        _("The file needs a header line with these columns: {names}.").format(
            names=", ".join(headings[key][0] for key in lacking)
        )
    )


def _places(header: list[str], headings: Headings) -> dict[str, int]:
    return {
        key: header.index(name)
        for key, names in headings.items()
        for name in map(normalized, reversed(names))
        if name in header
    }


def _rows(
    source: Iterator[str], separator: str, header_line: int, header: list[str]
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    first_heading = next(filter(None, header))
    number = header_line + 1
    for row in reader:
        cells = [cell.strip() for cell in row]
        first = next(filter(None, cells), None)
        if first is not None and normalized(first) not in (first_heading, *_TOTALS):
            yield number, cells
        number = header_line + reader.line_num + 1


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max(place for place, cell in enumerate(cells, 1) if cell)]
