"""The list of generic connectors, and the editor that tries a definition before it is saved."""

from collections.abc import Hashable
from functools import partial
from operator import attrgetter

from PySide6.QtWidgets import QDialogButtonBox, QPlainTextEdit

from gtdesk.desk import generic_connectors, instruments
from gtdesk.desk.gateway import Seen
from gtdesk.desk.generic_connectors import FeedTrial, GenericRow, Permission
from gtdesk.errors import DeskError
from gtdesk.gui import dialogs
from gtdesk.gui.connectors import forms
from gtdesk.gui.connectors.badges import IDLE, STOPPED, TROUBLED, WORKING
from gtdesk.gui.forms import ChoiceField, FormDialog, LongTextField, TextField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Badge, Column, Listed, Shape
from gtdesk.gui.table.delegate import fixed_font
from gtdesk.gui.widgets import plain_label
from gtdesk.gui.widgets.list_editor import ListEditor, ListSpec, saved_with
from gtdesk.i18n import N_, _, counted, localised


def _status(row: GenericRow) -> tuple[str, Badge]:
    if not row.is_active:
        return _("Off"), IDLE
    if row.unallowed_hosts:
        return _("Not allowed yet"), TROUBLED if row.listings else IDLE
    return (_("Key missing"), STOPPED) if row.lacks_key else (_("Allowed"), WORKING)


GENERIC_CONNECTORS = ListSpec[GenericRow](
    name="generic-connectors",
    title=N_("Generic connectors"),
    shape=Shape(
        [
            Column("name", N_("Name"), attrgetter("connector.name"), width=230),
            Column(
                "status",
                N_("Status"),
                lambda row: _status(row)[0],
                badge=lambda row: _status(row)[1],
                width=170,
            ),
            Column("count", N_("Instruments"), attrgetter("instruments"), numeric=True, width=105),
            Column("hosts", N_("Hosts"), lambda row: ", ".join(row.hosts), stretches=True),
        ],
        key=attrgetter("short_id"),
    ),
    order=("name", False),
    new=N_("New connector…"),
    empty=(
        N_("No generic connectors"),
        N_("They come with an import from GT, or you describe a provider’s feed yourself."),
    ),
    delete=generic_connectors.delete,
    delete_question=lambda n: counted("Delete {n} connector?", "Delete {n} connectors?", n),
)


class GenericConnectorsView(ListEditor[GenericRow]):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(
            live, GENERIC_CONNECTORS, Listed(generic_connectors.listed), partial(_edit, live)
        )
        self.allow_action = self.table.add_row_action(
            _("Allow…"),
            lambda rows: _is_allowed(live, Permission(rows[0].short_id, rows[0].unallowed_hosts)),
            when=lambda rows: len(rows) == 1 and bool(rows[0].unallowed_hosts),
            icon="check",
        )
        key_action = self.table.add_row_action(
            _("Key…"),
            self._ask_for_key,
            when=lambda rows: len(rows) == 1 and bool(rows[0].connector.api_key),
            icon="key-outline",
        )
        self.add_button(self.allow_action)
        self.add_button(key_action)

    async def _ask_for_key(self, rows: list[GenericRow]) -> None:
        await forms.ask_for_key(self._live, rows[0].connector)
        self.table.refresh()


class DefinitionEditor(FormDialog):
    def __init__(self, live: LiveDesk, row: GenericRow | None, names: dict[int, str]) -> None:
        self._symbols = {each.id: each.symbol for each in reversed(row.listings)} if row else {}
        self.text = LongTextField(_("Definition"), row.text if row else generic_connectors.EXAMPLE)
        self.instrument = ChoiceField(
            _("Try with"), names.items(), next(reversed(self._symbols), None), optional=True
        )
        self.symbol = TextField(_("Symbol"), optional=True, limit=forms.SYMBOL_LENGTH)
        title = _("Edit generic connector") if row else _("New generic connector")
        super().__init__(live, title, (self.text, self.instrument, self.symbol), action=_("Save"))
        self.text.editor.setFont(fixed_font(self.font()))
        self.text.editor.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.text.editor.setMinimumHeight(330)
        self.setMinimumWidth(900)
        self.outcome = plain_label(_("Try it asks the provider, and stores nothing."))
        self.outcome.setWordWrap(True)
        self.ui.form_area.addWidget(self.outcome)
        self.try_button = self.ui.buttons.addButton(
            _("Try it"), QDialogButtonBox.ButtonRole.ActionRole
        )
        self.try_button.clicked.connect(live.slot(self._try_it))
        self.instrument.changed.connect(self._suggest_symbol)
        self._suggest_symbol()

    def _suggest_symbol(self) -> None:
        self.symbol.suggest(self._symbols.get(self.instrument.current or 0, ""))

    async def _try_it(self) -> None:
        self.show_problem(None)
        self.outcome.clear()
        self.try_button.setEnabled(False)
        try:
            text, instrument_id = self.text.value, self.instrument.value
            permission = await self._live.call(generic_connectors.permission_for, text)
            if await _is_allowed(self._live, permission):
                trial = await self._live.call(
                    generic_connectors.try_it, text, instrument_id, self.symbol.entered or ""
                )
                self.outcome.setText("\n".join(_lines(trial)))
        except DeskError as error:
            self.show_problem(str(error))
        finally:
            self.try_button.setEnabled(True)


async def _edit(live: LiveDesk, row: GenericRow | None) -> Hashable:
    editor = DefinitionEditor(live, row, await live.call(instruments.instrument_names))
    short_id, seen = row.short_id if row else None, Seen(row.text if row else "")

    async def save() -> str:
        text = editor.text.value
        await _is_allowed(live, await live.call(generic_connectors.permission_for, text))
        return await live.call(generic_connectors.save, text, short_id, seen=seen)

    return await saved_with(editor, save)


async def _is_allowed(live: LiveDesk, permission: Permission) -> bool:
    """Asks, unless there is nothing left to allow."""
    if not permission.hosts:
        return True
    question = _("May this connector call {hosts}?").format(hosts=", ".join(permission.hosts))
    detail = _(
        "They learn your network address, the symbols that are asked for, and the connector’s key."
        " Only public hosts are called, and only by https."
    )
    if is_allowed := await dialogs.confirm(live.window, question, detail, _("Allow")):
        await live.call(generic_connectors.allow, permission)
    return is_allowed


def _lines(trial: FeedTrial) -> list[str]:
    closes, quote = trial
    lines = []
    if isinstance(closes, list):
        found = counted(
            "{n} close in the last 30 days.", "{n} closes in the last 30 days.", len(closes)
        )
        newest = (f"{each.day}: {localised(f'{each.close:.10g}')}" for each in closes[:-4:-1])
        lines.append(f"{found} {' · '.join(newest)}")
    elif closes:
        lines.append(f"{_('Price history')}: {closes}")
    if quote:
        shown = quote if isinstance(quote, DeskError) else localised(f"{quote.price:.10g}")
        lines.append(f"{_('Last price')}: {shown}")
    return lines
