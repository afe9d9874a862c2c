"""Reads a price file: text in, dated closes out. For imports and for the CSV connector."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from gtdesk.csv_files.notation import AS_THE_FILE_SHOWS, BadCell, CellParser, Notation
from gtdesk.csv_files.table import CsvLine, LineProblem, read_table
from gtdesk.i18n import _
from gtdesk.market.prices import Close

_HEADINGS = {
    "day": ("date", "datum", "day", "tag"),
    "close": ("close", "schlusskurs", "schluss", "close/last", "price", "kurs"),
    "open": ("open", "eröffnung", "eröffnungskurs", "erster"),
    "high": ("high", "hoch", "höchstkurs"),
    "low": ("low", "tief", "tiefstkurs"),
    "volume": ("volume", "volumen"),
}
_NUMBERS = ("close", "open", "high", "low", "volume")


@dataclass(frozen=True)
class PriceFile:
    by_line: dict[int, Close]  # each day once
    problems: list[LineProblem]

    @property
    def closes(self) -> list[Close]:
        """Oldest first."""
        return sorted(self.by_line.values(), key=lambda close: close.day)


def read_prices(text: str, notation: Notation = AS_THE_FILE_SHOWS) -> PriceFile:
    """Raises `DeskError` for a text without the header, too long, or in an ambiguous notation."""
    table = read_table(text, _HEADINGS, required=("day", "close"))
    cells = CellParser(table, "day", _NUMBERS, notation)
    problems = list(table.problems)
    by_day: dict[date, dict[Close, int]] = {}
    for line in table.lines:
        try:
            close = _close(cells, line)
        except BadCell as error:
            problems.append(LineProblem(line.number, str(error)))
        else:
            by_day.setdefault(close.day, {}).setdefault(close, line.number)

    by_line = {}
    for day, versions in by_day.items():
        for close, number in versions.items():
            if len(versions) == 1:
                by_line[number] = close
            else:
                conflict = _("The file gives different prices for {day}.").format(day=day)
                problems.append(LineProblem(number, conflict))
    return PriceFile(by_line, sorted(problems))


def _close(cells: CellParser, line: CsvLine) -> Close:
    day = cells.moment(line).date()
    figures: dict[str, Any] = {key: cells.number(line, key) for key in _NUMBERS}
    if figures["close"] is None:
        raise BadCell(_("The close is missing."))
    if figures["close"] <= 0:
        raise BadCell(_("The close must be greater than zero."))
    volume = figures.pop("volume")
    return Close(day=day, **figures, volume=None if volume is None else round(volume))
