"""The form in which a user says what a file's headings and type words mean."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QScrollArea, QWidget

from gtdesk.csv_files.mapping import ColumnMapping, FileKind, Survey
from gtdesk.csv_files.notation import quoted
from gtdesk.csv_files.table import normalized
from gtdesk.desk import csv_mappings
from gtdesk.errors import DeskError
from gtdesk.generated.csv_mapping import Ui_CsvMapping
from gtdesk.gui.forms import ChoiceField, Field, Form, FormDialog, TextField, choices_of
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.i18n import _
from gtdesk.statements.layouts import KNOWN_WORDS, Meaning
from gtdesk.store.schema.settings import csv_mapping

MOST_WORDS = 100  # a column with more different texts is no column of types
SHOWN_LENGTH = 24
NAME_LENGTH = csv_mapping.c.name.info["limit"]


async def ask_mapping(live: LiveDesk, kind: FileKind, path: Path, name: str | None) -> str | None:
    """Returns the name under which the mapping was saved."""
    survey, mapping = await live.call(csv_mappings.look_at, kind, path, name)
    dialog = MappingDialog(live, kind, survey, mapping)
    if mapping is None:
        dialog.name.suggest(path.stem[:NAME_LENGTH])
    saved = []

    async def save() -> None:
        entered = dialog.entered()
        await live.call(csv_mappings.save, kind, entered, was=mapping.name if mapping else None)
        saved.append(entered.name)

    return saved[0] if await dialog.submit(save) else None


class MappingDialog(FormDialog):
    def __init__(
        self, live: LiveDesk, kind: FileKind, survey: Survey, mapping: ColumnMapping | None
    ) -> None:
        given = mapping.name if mapping else None
        name = TextField(_("Name of the mapping"), given, limit=NAME_LENGTH)
        explanation = _("It is saved, and used for every file that has the same headings.")
        super().__init__(live, _("Map columns"), [name], action=_("Save"), explanation=explanation)
        self.name = name
        self._kind, self._survey = kind, survey
        self._meanings = dict(mapping.words) if mapping else {}
        self.words: dict[str, ChoiceField[Meaning]] = {}
        self._lists = Ui_CsvMapping()
        self._lists.setupUi(lists := QWidget())
        self.ui.form_area.addWidget(lists, 1)
        self.ui.page.setStretchFactor(self.ui.form_area, 1)

        keys = {heading: key for key, heading in survey.columns.items()}
        roles = [(None, _("Not used")), *((key, _(title)) for key, title in kind.titles.items())]
        self.columns: dict[str, ChoiceField[str]] = {}
        for heading, values in survey.values.items():
            sample = quoted(next(filter(None, values), ""), SHOWN_LENGTH)
            label = " · ".join(filter(None, (quoted(heading, SHOWN_LENGTH), sample)))
            field = ChoiceField(label, roles, keys.get(heading), optional=True)
            field.changed.connect(self._offer_words)
            self.columns[heading] = field
        _fill(self._lists.columns, list(self.columns.values()))
        self._type_heading: str | None = ""
        self._offer_words()
        for part in (self._lists.words_title, self._lists.words):
            part.setVisible("type" in kind.titles)
        self.resize(1040 if "type" in kind.titles else 560, 600)

    def entered(self) -> ColumnMapping:
        columns: dict[str, str] = {}
        for heading, field in self.columns.items():
            if (key := field.entered) in columns:
                twice = _("Only one column can be: {title}.")
                raise DeskError(twice.format(title=_(self._kind.titles[key])))
            if key is not None:
                columns[key] = heading
        signature = self._survey.signature
        return ColumnMapping(self.name.value, self._kind.name, signature, columns, self._meanings)

    def _offer_words(self) -> None:
        heading = next((h for h, field in self.columns.items() if field.current == "type"), None)
        if heading == self._type_heading:
            return
        self._type_heading = heading
        texts = {normalized(text): text for text in self._survey.values.get(heading or "", ())}
        choices = [(None, _("Choose…")), *choices_of(Meaning)]
        self.words = {}
        for word, text in list(texts.items())[:MOST_WORDS]:
            meaning = Meaning(self._meanings[word]) if word in self._meanings else None
            field = self.words[text] = ChoiceField(
                quoted(text) or _("(empty)"),
                choices,
                KNOWN_WORDS.get(word) if meaning is None else meaning,
                optional=True,
            )
            field.changed.connect(partial(self._note_meaning, word, field))
        _fill(self._lists.words, list(self.words.values()))
        self._lists.words_title.setText(
            _("Type words")
            if heading
            else _("Without a column of types, each line is a deposit or a withdrawal.")
        )

    def _note_meaning(self, word: str, field: ChoiceField[Meaning]) -> None:
        if field.current is None:
            self._meanings.pop(word, None)
        else:
            self._meanings[word] = int(field.current)


def _fill(area: QScrollArea, fields: Sequence[Field[Any]]) -> None:
    form = Form(fields)
    form.setContentsMargins(0, 0, 10, 0)  # room for the scroll bar
    area.setWidget(form)
