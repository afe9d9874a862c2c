"""Reads and writes price files. For imports, exports and the CSV connector."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any

from gtdesk.csv_files.files import as_cell, as_csv
from gtdesk.csv_files.mapping import ColumnMapping, FileKind
from gtdesk.csv_files.notation import AS_THE_FILE_SHOWS, BadCell, CellParser, Notation
from gtdesk.csv_files.table import CsvLine, Layout, LineProblem, read_table
from gtdesk.i18n import N_, _
from gtdesk.market.prices import Close

_GT_HEADER = ("date", "close", "volume", "open", "high", "low")
# English, German, and the French, Italian and Spanish of the usual price sites.
_HEADINGS = {
    "day": "date datum day tag datetime timestamp data fecha",
    "close": "close schlusskurs schluss close/last price kurs quote last zuletzt dernier ultimo"
    " último",
    "open": "open eröffnung eröffnungskurs erster eröffn. ouv. apertura",
    "high": "high hoch höchstkurs plus-haut massimo máximo",
    "low": "low tief tiefstkurs plus-bas minimo mínimo",
    "volume": "volume volumen vol.",
}
_PRICES = ("close", "open", "high", "low")

PRICE_FILES = FileKind(
    "prices",
    {
        "day": N_("Date"),
        "close": N_("Closing price"),
        "open": N_("Opening price"),
        "high": N_("Highest price"),
        "low": N_("Lowest price"),
        "volume": N_("Volume"),
    },
    needs=[("day",), ("close",)],
    layouts=[Layout({key: names.split() for key, names in _HEADINGS.items()}, ("day", "close"))],
)


@dataclass(frozen=True)
class PriceFile:
    by_line: dict[int, Close]  # each day once
    problems: list[LineProblem]
    empty_days: dict[int, date]  # by line; providers list a day without trades with no close

    @property
    def closes(self) -> list[Close]:
        """Oldest first."""
        return sorted(self.by_line.values(), key=lambda close: close.day)


def read_prices(
    text: str,
    notation: Notation = AS_THE_FILE_SHOWS,
    mapping: ColumnMapping | None = None,
    currency: str = "",
) -> PriceFile:
    """A price with the sign of another currency than `currency` is a problem.

    Raises `DeskError` for a text without the header, too long, or in an ambiguous notation.
    """
    table = read_table(text, PRICE_FILES.layouts_with(mapping))
    is_gts = tuple(table.header.cells) == _GT_HEADER
    cells = CellParser(table, ("day",), (*_PRICES, "volume"), notation, has_points=is_gts)
    problems, empty_days = list(table.problems), {}
    by_day: dict[date, dict[Close, int]] = {}
    for line in table.lines:
        try:
            day = cells.moment(line, "day").date()
            if (close := _close(cells, line, day, currency)) is None:
                empty_days[line.number] = day
            else:
                by_day.setdefault(day, {}).setdefault(close, line.number)
        except BadCell as error:
            problems.append(LineProblem(line.number, str(error)))

    by_line = {}
    for day, versions in by_day.items():
        for close, number in versions.items():
            if len(versions) == 1:
                by_line[number] = close
            else:
                conflict = _("The file gives different prices for {day}.").format(day=day)
                problems.append(LineProblem(number, conflict))
    return PriceFile(by_line, sorted(problems), empty_days)


def as_price_file(closes: Iterable[Close]) -> str:
    """With the columns of GT's own export."""
    rows = (
        [close.day.isoformat(), *(as_cell(getattr(close, key)) for key in _GT_HEADER[1:])]
        for close in closes
    )
    return as_csv([_GT_HEADER, *rows])


def _close(cells: CellParser, line: CsvLine, day: date, currency: str) -> Close | None:
    if (close := cells.number(line, "close", currency)) is None:
        return None
    if close <= 0:
        raise BadCell(_("The close must be greater than zero."))
    others: dict[str, Any] = {key: cells.number(line, key, currency) for key in _PRICES[1:]}
    if line.is_short and not (others["low"] or close) <= close <= (others["high"] or close):
        raise BadCell(_("A cell is missing, and the close is not between the low and the high."))
    return Close(day, close, **others, volume=cells.count(line, "volume"))
