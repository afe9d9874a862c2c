"""What a table shows of its rows, which are plain Python objects."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import date, datetime, timedelta
from typing import Any, Generic, TypeVar

from gtdesk import formats
from gtdesk.codes import Code
from gtdesk.gui.theme import Tone
from gtdesk.i18n import _

Row = TypeVar("Row")


@dataclass(frozen=True)
class Badge:
    """An icon before a cell's text, so that colour is never the only signal."""

    icon: str
    tone: Tone


@dataclass(frozen=True)
class Note:
    """A child row of text across all columns. `detail` is set in a fixed-width font."""

    text: str
    detail: str = ""


@dataclass(frozen=True)
class Column(Generic[Row]):
    """`value` is what is sorted and exported. Unless `text` is given, its type decides its look."""

    key: str
    title: str  # marked with `N_`
    value: Callable[[Row], Any]
    _: KW_ONLY
    width: int = 120  # as usual; the table adapts it to heading, content and room
    text: Callable[[Row], str] | None = None
    badge: Callable[[Row], Badge | None] | None = None
    progress: Callable[[Row], float | None] | None = None
    numeric: bool = False  # aligned to the right
    even_decimals: bool = False  # each number gets as many as the one that needs the most
    stretches: bool = False  # takes the width that is left
    wraps: bool = False  # makes its row higher rather than be cut short
    hidden: bool = False  # until the user asks for it
    sortable: bool = True

    def text_of(self, row: Row) -> str:
        return self.text(row) if self.text else as_text(self.value(row))


@dataclass(frozen=True)
class Shape(Generic[Row]):
    """A table's columns, what identifies a row, and what a row opens to."""

    columns: Sequence[Column[Row]]
    key: Callable[[Row], Hashable]
    children: Callable[[Row], Sequence[Row | Note]] | None = None
    exported: Sequence[Column[Row]] | None = None  # if the export needs other columns

    def children_of(self, row: Row) -> Sequence[Row | Note]:
        return self.children(row) if self.children else ()

    def child_rows(self, row: Row) -> list[Row]:
        return [child for child in self.children_of(row) if not isinstance(child, Note)]

    def leaves(self, rows: Sequence[Row]) -> Iterator[Row]:
        """The rows, with each grouping row replaced by its descendants."""
        for row in rows:
            children = self.child_rows(row)
            yield from self.leaves(children) if children else (row,)


def as_text(value: object) -> str:
    match value:
        case None:
            return ""
        case Code():
            return value.label
        case bool():
            return _("Yes") if value else _("No")
        case float():
            return formats.money(value)
        case datetime():
            return formats.moment(value)
        case date():
            return formats.day(value)
        case timedelta():
            return formats.duration(value)
    return str(value)
