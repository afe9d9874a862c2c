"""The values of one field, each with its origin."""

from collections.abc import Callable, Mapping
from datetime import datetime
from decimal import Decimal
from operator import attrgetter
from typing import Any

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from gtdesk import formats
from gtdesk.desk import Desk, fields
from gtdesk.desk.fields import ValueRow
from gtdesk.desk.gateway import Seen
from gtdesk.fields import numbers
from gtdesk.fields.cells import ValueOrigin
from gtdesk.fields.codes import DataType, FillSource
from gtdesk.fields.definitions import UserField
from gtdesk.fields.value_types import is_web_address
from gtdesk.generated.titled_table import Ui_TitledTable
from gtdesk.gui import dialogs, forms
from gtdesk.gui.forms import ChoiceField, DateField, DecimalField, TextField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Badge, Column, DataTable, Listed, Shape
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import ActionButton
from gtdesk.gui.widgets.list_editor import ask_and_save
from gtdesk.i18n import N_, _, counted, localised

ORIGIN_BADGES = {
    ValueOrigin.EMPTY: Badge("circle-outline", Tone.MUTED),
    ValueOrigin.MANUAL: Badge("pencil", Tone.PLAIN),
    ValueOrigin.LOCKED: Badge("lock", Tone.WARNING),
    ValueOrigin.AUTOMATIC: Badge("auto-fix", Tone.GOOD),
    ValueOrigin.PROPOSED: Badge("lightbulb-on-outline", Tone.ACTIVE),
    ValueOrigin.NOT_FOUND: Badge("magnify-close", Tone.MUTED),
    ValueOrigin.REJECTED: Badge("thumb-down-outline", Tone.MUTED),
    ValueOrigin.DISCARDED: Badge("shield-alert-outline", Tone.WARNING),
}
_NUMBERS = (DataType.NUMBER, DataType.INTEGER)


def shown(field: UserField, value: str | None) -> str:
    data_type = field.definition.type.data_type
    if value is None:
        return ""
    if data_type is DataType.FLAG:
        return _("Yes") if value == "true" else _("No")
    if data_type in (DataType.DATE, DataType.MOMENT):
        day, _separator, time = value.removesuffix("T00:00:00").partition("T")
        return f"{formats.day(formats.parse_day(day)) or day} {time}".strip()
    return localised(value) if data_type in _NUMBERS else value


def field_column(field: UserField, values_of: Callable[[Any], Mapping[int, str]]) -> Column[Any]:
    """A column that the user can turn on, in a table whose rows have values by field id."""
    is_number = field.definition.type.data_type in _NUMBERS

    def value(row: object) -> str | float | None:
        stored = values_of(row).get(field.id)
        try:
            return float(stored) if is_number and stored else stored
        except ValueError:  # imported values may hold anything
            return None

    return Column(
        f"field-{field.id}",
        field.name,
        value,
        text=lambda row: shown(field, values_of(row).get(field.id)),
        numeric=is_number,
        hidden=True,
    )


async def open_in_browser(address: str | None) -> None:
    """Imported values may hold anything, so only web addresses are opened."""
    if address and is_web_address(address):
        QDesktopServices.openUrl(QUrl(address))


def _origin(row: ValueRow) -> str:
    fill = row.cell.fill
    if fill and row.cell.is_automatic and fill.source is not FillSource.MANUAL:
        return fill.source.label
    return row.cell.origin.label


def _remark(row: ValueRow) -> str | None:
    fill = row.cell.fill
    return (
        None
        if fill is None or row.cell.origin is ValueOrigin.MANUAL
        else fill.note or fill.source_url
    )


def _checked_at(row: ValueRow) -> datetime | None:
    return row.cell.fill.checked_at if row.cell.fill else None


class ValueGrid(QWidget):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self._live = live
        self._field: UserField | None = None
        self.ui = Ui_TitledTable()
        self.ui.setupUi(self)
        self.table = DataTable(
            live,
            "field-values",
            _("Values"),
            self._shape(),
            Listed(self._read),
            order=("security", False),
        )
        self.table.when_empty = self._explain_emptiness
        self.ui.table_area.addWidget(self.table)
        self._add_actions()

    def show_field(self, field: UserField | None) -> None:
        if field != self._field:
            self._field = field
            texts = (field.name, not field.general_kind and field.definition.help) if field else ()
            self.ui.heading.setText(" · ".join(text for text in texts if text))
            self.table.rows_model.set_rows([])
            self.table.start_over()

    def _shape(self) -> Shape[ValueRow]:
        columns: list[Column[ValueRow]] = [
            Column("security", N_("Security"), attrgetter("security.name"), width=230),
            Column("isin", N_("ISIN"), attrgetter("security.isin"), hidden=True),
            Column("value", N_("Value"), self._sorted_value, text=self._value_text, stretches=True),
            Column(
                "origin",
                N_("Origin"),
                _origin,
                width=185,
                badge=lambda row: ORIGIN_BADGES[row.cell.origin],
            ),
            Column("remark", N_("Source or remark"), _remark, width=200),
            Column("checked", N_("Checked"), _checked_at, width=150, hidden=True),
        ]
        return Shape(columns, key=attrgetter("security.id"))

    def _add_actions(self) -> None:
        add = self.table.add_row_action
        self.edit_action = add(
            _("Edit value…"),
            self._edit,
            when=lambda rows: len(rows) == 1 and self._is_editable,
            icon="pencil-outline",
            shortcut="F2",
        )
        self.lock_action = add(
            _("Take over manually"),
            lambda rows: self._live.call(fields.lock, self._shown.id, _ids(rows)),
            when=lambda rows: self._has_source and not all(row.cell.is_locked for row in rows),
            icon="lock-outline",
        )
        self.free_action = add(
            _("Fill automatically again"),
            self._free,
            when=lambda rows: self._has_source and bool(_held_by_hand(rows)),
            icon="auto-fix",
        )
        add(
            _("Open in browser"),
            lambda rows: open_in_browser(_address(rows[0])),
            when=lambda rows: len(rows) == 1 and _address(rows[0]) is not None,
            icon="open-in-new",
            writes=False,
        )
        self.table.doubleClicked.connect(lambda: self.edit_action.trigger())
        for action in (self.lock_action, self.free_action, self.edit_action):
            self.ui.tools.addWidget(ActionButton(action))

    @property
    def _shown(self) -> UserField:
        assert self._field is not None  # without one there are no rows to act on
        return self._field

    @property
    def _is_editable(self) -> bool:
        return self._field is not None and self._field.general_kind is None

    @property
    def _has_source(self) -> bool:
        return self._field is not None and self._field.source is not FillSource.MANUAL

    def _read(self, desk: Desk) -> list[ValueRow]:
        field = self._field
        return fields.values(desk, field.id) if field else []

    def _value_text(self, row: ValueRow) -> str:
        field = self._field
        return shown(field, row.cell.value) if field else ""

    def _sorted_value(self, row: ValueRow) -> Decimal | str | None:
        field, value = self._field, row.cell.value
        if field is None or value is None or field.definition.type.data_type not in _NUMBERS:
            return value
        return numbers.parse(value)

    def _explain_emptiness(self) -> None:
        if self._field is None:
            self.table.placeholder.say(_("Select a row above"), icon="arrow-up")
        else:
            advice = _(
                "A field applies to the securities of its asset classes that the owner’s client"
                " watches or has traded."
            )
            self.table.placeholder.say(_("No security is in this field’s scope"), advice)

    async def _edit(self, rows: list[ValueRow]) -> None:
        field, (row,) = self._shown, rows
        entry = _entry(field, row.cell.value)
        if self._has_source:
            entry.explanation = _("A value that differs from the source’s is never overwritten.")

        seen = Seen(row.cell.value)

        async def save() -> None:
            await self._live.call(
                fields.enter, field.id, row.security.id, _as_text(entry.entered), seen=seen
            )

        await ask_and_save(self._live, _("Edit value"), [entry], save, row.security.name)

    async def _free(self, rows: list[ValueRow]) -> None:
        field, rows = self._shown, _held_by_hand(rows)
        if lost := sum(row.cell.value != row.cell.freed().value for row in rows):
            question = counted(
                "Remove {n} value entered by hand?", "Remove {n} values entered by hand?", lost
            )
            detail = _("The fill source then decides again.")
            if not await dialogs.confirm(self, question, detail, _("Remove")):
                return
        await self._live.call(fields.free, field.id, _ids(rows))


def _ids(rows: list[ValueRow]) -> list[int]:
    return [row.security.id for row in rows]


def _held_by_hand(rows: list[ValueRow]) -> list[ValueRow]:
    return [row for row in rows if row.cell.origin in (ValueOrigin.MANUAL, ValueOrigin.LOCKED)]


def _address(row: ValueRow) -> str | None:
    texts = (row.cell.value, row.cell.fill and row.cell.fill.source_url)
    return next((text for text in texts if text and is_web_address(text)), None)


def _entry(field: UserField, value: str | None) -> forms.Field[Any]:
    data_type = field.definition.type.data_type
    if data_type is DataType.FLAG:
        choices = [(each, shown(field, each)) for each in (None, "true", "false")]
        return ChoiceField(field.name, choices, value, optional=True)
    kind = (
        DecimalField
        if data_type in _NUMBERS
        else DateField
        if data_type is DataType.DATE
        else TextField
    )
    entry = kind(field.name, optional=True)
    is_moment = data_type is DataType.MOMENT  # which is typed as it is stored
    entry.line.setText((value or "").replace("T", " ") if is_moment else shown(field, value))
    return entry


def _as_text(entered: object) -> str | None:
    if isinstance(entered, Decimal):
        return f"{entered:f}"
    return None if entered is None else str(entered)
