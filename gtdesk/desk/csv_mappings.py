"""The mappings by which files with other headings or type words are read."""

from pathlib import Path

from gtdesk.csv_files.files import texts_in
from gtdesk.csv_files.mapping import ColumnMapping, FileKind, Survey, made_for, survey
from gtdesk.desk import gateway
from gtdesk.desk.desk import Desk
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.questions import require_confirmation
from gtdesk.settings import csv_mappings


def saved(desk: Desk, kind: FileKind | None = None) -> list[ColumnMapping]:
    """The latest first."""
    with desk.store.read() as db:
        return [each for each in csv_mappings.saved(db) if not kind or each.kind == kind.name]


def mapping_for(desk: Desk, kind: FileKind, text: str, name: str | None) -> ColumnMapping | None:
    """The one with that name or, without a name, the latest that was made for this header."""
    return made_for(text, saved(desk, kind)) if name is None else _named(saved(desk, kind), name)


def look_at(
    desk: Desk, kind: FileKind, path: Path, name: str | None
) -> tuple[Survey, ColumnMapping | None]:
    """The file's columns, and the mapping with which it is read now."""
    _name, text = texts_in(path)[0]
    mapping = mapping_for(desk, kind, text, name)
    return survey(text, kind, mapping), mapping


def save(desk: Desk, kind: FileKind, mapping: ColumnMapping, *, was: str | None = None) -> None:
    """`was` is the name of the mapping that the user has been editing."""
    kind.check(mapping.columns)
    with gateway.change(desk, N_("Save mapping"), mapping.name) as db:
        if mapping.name != was and any(m.name == mapping.name for m in csv_mappings.saved(db)):
            require_confirmation(
                _("There is a mapping “{name}”. Shall this one replace it?").format(
                    name=mapping.name
                )
            )
        csv_mappings.save(db, mapping)


def delete(desk: Desk, name: str) -> None:
    with gateway.change(desk, N_("Delete mapping"), name) as db:
        csv_mappings.remove(db, _named(csv_mappings.saved(db), name).name)


def _named(mappings: list[ColumnMapping], name: str) -> ColumnMapping:
    for each in sorted(mappings, key=lambda each: each.name != name):
        if each.name.casefold() == name.casefold():
            return each
    raise DeskError(_("There is no such mapping: {name}.").format(name=name))
