"""Rows as text for other programs. No cell can run as a spreadsheet formula."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from pathlib import Path

from gtdesk import clock
from gtdesk.csv_files.files import guarded
from gtdesk.errors import DeskError
from gtdesk.gui.table.columns import Column, Row, as_text
from gtdesk.i18n import _


def write_csv(path: Path, columns: Sequence[Column[Row]], rows: Iterable[Row]) -> None:
    try:
        # Excel takes a file for UTF-8 only if it starts with a byte order mark.
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(_(column.title) for column in columns)
            writer.writerows(_records(columns, rows))
    except OSError as error:
        raise DeskError(
            _("{file} cannot be written: {cause}.").format(file=path, cause=error.strerror)
        ) from error


def as_clipboard_text(columns: Sequence[Column[Row]], rows: Iterable[Row]) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(_records(columns, rows))
    return text.getvalue()


def _records(columns: Sequence[Column[Row]], rows: Iterable[Row]) -> Iterator[list[object]]:
    return ([_cell(column.value(row)) for column in columns] for row in rows)


def _cell(value: object) -> object:
    match value:
        case float():
            return round(value, 10)
        case datetime():
            return clock.local(value).isoformat(timespec="seconds")
        case date():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case str():
            return guarded(value)
    return as_text(value)
