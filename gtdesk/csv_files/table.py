"""Finds the header and the separator of a CSV text, and gives its lines by column."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from gtdesk.errors import DeskError
from gtdesk.i18n import _, grouped

MOST_LINES = 50_000
LAST_HEADER_LINE = 50

_LONGEST_HEADER = 10_000
_SEPARATORS = ";,\t|"
_TOTALS = ("total", "sum", "summe", "gesamt")


@dataclass(frozen=True, eq=False)
class Layout:
    """The headings by which a kind of file is known."""

    headings: Mapping[str, Sequence[str]]  # by a column's key, what it may be called, best first
    required: Collection[str]
    is_mapped: bool = False  # by a user, who has told equal headings apart


class Header(NamedTuple):
    line: int
    separator: str
    cells: list[str]

    @property
    def titles(self) -> list[str]:
        """As written, but a second “Currency” is “Currency (2)”."""
        seen: Counter[str] = Counter()
        titles = []
        for cell in self.cells:
            seen[name := normalized(cell)] += 1
            titles.append(f"{cell} ({seen[name]})" if name and seen[name] > 1 else cell)
        return titles

    @property
    def signature(self) -> str:
        """What the next file of the same source has in common with this one."""
        return " ".join(filter(None, map(normalized, self.cells)))

    def places(self, layout: Layout) -> dict[str, int]:
        """By its key, the index of each column that is there."""
        names = [normalized(title) for title in self.titles]
        return {
            key: names.index(name)
            for key, headings in layout.headings.items()
            for name in map(normalized, reversed(headings))
            if name in names
        }


class CsvLine(NamedTuple):
    number: int  # as an editor counts
    cells: Mapping[str, str]  # every key gives a text, empty where the file has no such column
    is_short: bool = False  # its last cells are left off, unless one before them is missing


class LineProblem(NamedTuple):
    line: int
    text: str


@dataclass(frozen=True)
class CsvTable:
    header: Header
    layout: Layout
    keys: Collection[str]  # of the columns that are there
    lines: list[CsvLine]
    problems: list[LineProblem]  # of the lines whose cells do not fit the header


class UnknownHeadings(DeskError):
    """No line of the file is the header of a known layout."""


class _Cells(dict[str, str]):
    def __missing__(self, key: str) -> str:
        return ""


def read_table(text: str, layouts: Sequence[Layout], most_lines: int = MOST_LINES) -> CsvTable:
    """In the first layout that fits.

    Passes over what is above the header, and over empty rows, totals and unknown columns.
    """
    header, layout = find_header(text, layouts)
    rows = rows_below(text, header, most_lines)
    places = header.places(layout)
    names = [normalized(cell) for cell in header.cells]
    for key, place in places.items():
        if names.count(names[place]) > 1 and not layout.is_mapped:
            twice = _("The column {name} occurs twice.")
            raise UnknownHeadings(twice.format(name=layout.headings[key][0]))

    width, separator = len(_trimmed(names)), header.separator
    lengths = Counter(len(cells) for _number, cells in rows)
    is_even = len(lengths) == 1  # they may all end with a separator
    table = CsvTable(header, layout, places.keys(), [], [])
    for number, cells in rows:
        is_short = len(cells) < width
        is_last = number == rows[-1][0] and not text.endswith(("\n", "\r"))
        is_cut_off = is_short and is_last and lengths[len(cells)] == 1
        is_long = len(cells) > len(names) and not (is_even and len(_trimmed(cells)) <= width)
        if any("\n" in cell and cell.count(separator) >= width - 1 for cell in cells):
            table.problems.append(LineProblem(number, _("A quotation mark is left open.")))
        elif is_long or is_cut_off:
            misfit = _("The header has {expected} columns, but this line has {actual}.")
            table.problems.append(
                LineProblem(number, misfit.format(expected=width, actual=len(cells)))
            )
        else:
            known = _Cells({key: cells[at] for key, at in places.items() if at < len(cells)})
            table.lines.append(CsvLine(number, known, is_short))
    return table


def find_header(text: str, layouts: Sequence[Layout]) -> tuple[Header, Layout]:
    """If none fits, `UnknownHeadings` names what the first layout lacks."""
    first = layouts[0]
    lacking = list(first.required)
    for header in _possible_headers(text):
        for layout in layouts:
            places = header.places(layout)
            if not (absent := [key for key in layout.required if key not in places]):
                return header, layout
            if layout is first:
                lacking = min(lacking, absent, key=len)
    raise UnknownHeadings(
        _("The file needs a header line with these columns: {names}.").format(
            names=", ".join(first.headings[key][0] for key in lacking)
        )
    )


def likely_header(text: str) -> Header | None:
    """For a file of no known layout: the first line with the most cells that start as a word."""

    def words(header: Header) -> int:
        return sum(normalized(cell)[:1].isalpha() for cell in header.cells)

    best = max(_possible_headers(text), key=words, default=None)
    return best if best and words(best) > 1 else None


def rows_below(text: str, header: Header, most: int = MOST_LINES) -> list[tuple[int, list[str]]]:
    """With their line numbers."""
    with _reporting():
        rows = list(islice(_rows(text, header), most + 1))
    if len(rows) > most:
        raise DeskError(_("The file may have at most {limit} lines.").format(limit=grouped(most)))
    return rows


def normalized(text: str) -> str:
    """Only the letters and digits, in lower case: how headings and other words are compared."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def _lines(text: str) -> Iterator[str]:
    return io.StringIO(text.removeprefix("\ufeff"), newline=None)


def _possible_headers(text: str) -> Iterator[Header]:
    for number, line in enumerate(islice(_lines(text), LAST_HEADER_LINE), 1):
        for separator in _SEPARATORS:
            start = [line[:_LONGEST_HEADER]]
            with _reporting():
                cells = next(csv.reader(start, delimiter=separator, skipinitialspace=True))
            yield Header(number, separator, [cell.strip() for cell in cells])


def _rows(text: str, header: Header) -> Iterator[tuple[int, list[str]]]:
    below = islice(_lines(text), header.line, None)
    reader = csv.reader(below, delimiter=header.separator, skipinitialspace=True)
    first_heading = next(filter(None, map(normalized, header.cells)))
    number = header.line + 1
    for row in reader:
        cells = [cell.strip() for cell in row]
        first = next(filter(None, cells), None)
        if first is not None and normalized(first) not in (first_heading, *_TOTALS):
            yield number, cells
        number = header.line + reader.line_num + 1


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max(place for place, cell in enumerate(cells, 1) if cell)]


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except csv.Error:
        raise DeskError(_("A cell is too long. Is a quotation mark left open?")) from None
