"""What a user has said about the headings and type words of one source's files."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from gtdesk.csv_files.table import (
    Layout,
    UnknownHeadings,
    find_header,
    likely_header,
    normalized,
    rows_below,
)
from gtdesk.errors import DeskError
from gtdesk.i18n import _


@dataclass(frozen=True, eq=False)
class FileKind:
    """Transactions or prices: what their columns can mean, and the layouts that need no mapping."""

    name: str
    titles: Mapping[str, str]  # by key, marked with `N_`
    needs: Sequence[Collection[str]]  # of each group of keys, one must have a column
    layouts: Sequence[Layout]

    def layouts_with(self, mapping: "ColumnMapping | None") -> Sequence[Layout]:
        return [mapping.layout] if mapping else self.layouts

    def check(self, columns: Collection[str]) -> None:
        for keys in self.needs:
            if not any(key in columns for key in keys):
                titles = " / ".join(_(self.titles[key]) for key in keys)
                raise DeskError(_("Choose the column for: {titles}.").format(titles=titles))


@dataclass(frozen=True)
class ColumnMapping:
    name: str
    kind: str
    signature: str  # of the header for which it was made
    columns: Mapping[str, str]  # by key, the file's heading
    words: Mapping[str, int] = field(default_factory=dict)  # by normalized word, its meaning

    @property
    def layout(self) -> Layout:
        headings = {key: (heading,) for key, heading in self.columns.items()}
        return Layout(headings, headings.keys(), is_mapped=True)


@dataclass(frozen=True)
class Survey:
    """A file as the form for a mapping shows it."""

    signature: str
    values: Mapping[str, list[str]]  # by heading, the column's different texts in their order
    columns: Mapping[str, str]  # as far as they are known


def survey(text: str, kind: FileKind, mapping: ColumnMapping | None) -> Survey:
    layouts = kind.layouts_with(mapping)
    try:
        header, layout = find_header(text, layouts)
    except UnknownHeadings:
        if (likely := likely_header(text)) is None:
            raise DeskError(_("The file has no header line. Add one above its lines.")) from None
        header, layout = likely, max(layouts, key=lambda each: len(likely.places(each)))
    rows, titles = rows_below(text, header), header.titles
    values = {
        title: list(dict.fromkeys(cells[at] for _number, cells in rows if at < len(cells)))
        for at, title in enumerate(titles)
        if normalized(title)
    }
    columns = {key: titles[at] for key, at in header.places(layout).items()}
    return Survey(header.signature, values, columns)


def made_for(text: str, mappings: Sequence[ColumnMapping]) -> ColumnMapping | None:
    """The first of them that was made for a file with this header."""
    for mapping in mappings:
        try:
            header, _layout = find_header(text, [mapping.layout])
        except UnknownHeadings:
            continue
        if header.signature == mapping.signature:
            return mapping
    return None
