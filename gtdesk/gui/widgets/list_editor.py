"""A list whose rows can be added, edited and deleted, as its `ListSpec` declares."""

from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Generic

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QWidget

from gtdesk.desk import Desk, gateway
from gtdesk.generated.list_editor import Ui_ListEditor
from gtdesk.gui import dialogs
from gtdesk.gui.forms import Field, FormDialog
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import DataTable, Listed, Paged, Shape
from gtdesk.gui.table.columns import Row
from gtdesk.gui.widgets import ActionButton, SearchField
from gtdesk.i18n import _

# Shows the form for a row, or for a new one, and returns the key of the row to select.
Edit = Callable[[Row | None], Awaitable[Hashable]]


@dataclass(frozen=True, kw_only=True)
class ListSpec(Generic[Row]):
    """Declares one list: its columns, texts (marked with `N_`) and how rows are deleted."""

    name: str  # keys the remembered columns and names the export
    title: str
    shape: Shape[Row]
    order: tuple[str, bool] | None = None
    new: str  # "New client…"
    empty: tuple[str, str]  # what an empty list says, and its advice
    delete: Callable[[Desk, list[Row]], object]  # raises DeskError for a row that is in use
    delete_question: Callable[[int], str]
    delete_detail: str = ""


class ListEditor(QWidget, Generic[Row]):
    """A table with search, New, Edit and Delete. Without `edit`, nothing can be added."""

    def __init__(
        self,
        live: LiveDesk,
        kind: ListSpec[Row],
        source: Listed[Row] | Paged[Row] | None = None,
        edit: Edit[Row] | None = None,
    ) -> None:
        super().__init__()
        self._live = live
        self._kind = kind
        self._edit = edit
        self.ui = Ui_ListEditor()
        self.ui.setupUi(self)
        self.ui.heading.hide()
        self.ui.heading.setMinimumWidth(1)  # a long name must not widen the window
        self.table = DataTable(
            live, kind.name, _(kind.title), kind.shape, source or _no_rows(), order=kind.order
        )
        self.table.when_empty = self._explain_emptiness
        self.ui.table_area.addWidget(self.table)

        self.new_action = self.table.add_row_action(
            _(kind.new),
            lambda rows: self._open(None),
            when=lambda rows: self._edit is not None,
            icon="plus",
            shortcut=QKeySequence.StandardKey.New,
        )
        self.edit_action = self.table.add_row_action(
            _("Edit…"),
            lambda rows: self._open(rows[0]),
            when=lambda rows: len(rows) == 1,
            icon="pencil-outline",
            shortcut="F2",
        )
        self.delete_action = self.table.add_row_action(
            _("Delete"),
            self._delete,
            icon="delete-outline",
            shortcut=QKeySequence.StandardKey.Delete,
        )
        self.table.doubleClicked.connect(lambda: self.edit_action.trigger())
        self.search = SearchField(self.table.search)
        self.ui.filters.addWidget(self.search)
        self.ui.tools.addWidget(ActionButton(self.edit_action))
        self.ui.tools.addWidget(ActionButton(self.delete_action))
        self.new_button = ActionButton(self.new_action, primary=edit is not None)
        self.ui.tools.addWidget(self.new_button)

    def add_button(self, action: QAction) -> None:
        """Show one of the table's row actions before the usual three."""
        self.ui.tools.insertWidget(self.ui.tools.count() - 3, ActionButton(action))

    def show_rows(
        self, source: Listed[Row] | Paged[Row] | None, edit: Edit[Row] | None, heading: str = ""
    ) -> None:
        """Turn to other rows, such as the details of the owner that `heading` names."""
        self._edit = edit
        self.ui.heading.setText(heading)
        self.ui.heading.setVisible(bool(heading))
        self.new_action.setEnabled(self._live.can_write and edit is not None)
        self.table.rows_model.set_rows([])
        self.table.set_source(source or _no_rows())

    def _explain_emptiness(self) -> None:
        if self._edit is None:
            self.table.placeholder.say(_("Select a row above"), icon="arrow-up")
        else:
            title, advice = self._kind.empty
            self.table.placeholder.say(_(title), _(advice))

    async def _open(self, row: Row | None) -> None:
        if self._edit is not None and (key := await self._edit(row)) is not None:
            self.table.select(key)

    async def _delete(self, rows: list[Row]) -> None:
        question = self._kind.delete_question(len(rows))
        await ask_and_delete(
            self._live, question, _(self._kind.delete_detail), self._kind.delete, rows
        )


async def ask_and_delete(
    live: LiveDesk, question: str, detail: str, delete: Callable[..., object], *arguments: object
) -> None:
    """Confirm, then delete. A deletion that would be refused is refused before the question."""
    names, counts = await live.call(gateway.preview_deletion, delete, *arguments)
    with_them = _("Also deleted: {things}.").format(things=", ".join(counts)) if counts else ""
    paragraphs = filter(None, ("\n".join(names), with_them, detail))
    if await dialogs.confirm(live.window, question, "\n\n".join(paragraphs), _("Delete")):
        await live.call(delete, *arguments)


async def ask_and_save(
    live: LiveDesk,
    title: str,
    fields: Sequence[Field[Any]],
    save: Callable[[], Awaitable[Hashable]],
    explanation: str = "",
) -> Hashable:
    """Show a plain form. Returns what `save` returned, or None if the user gave up."""
    dialog = FormDialog(live, title, fields, action=_("Save"), explanation=explanation)
    return await saved_with(dialog, save)


async def saved_with(dialog: FormDialog, save: Callable[[], Awaitable[Hashable]]) -> Hashable:
    key: Hashable = None

    async def keep_key() -> None:
        nonlocal key
        key = await save()

    await dialog.submit(keep_key)
    return key


def _no_rows() -> Listed[Any]:
    return Listed(lambda desk: [])
