"""The History section: who changed what, with the values before and after."""

from operator import attrgetter
from typing import NamedTuple

from gtdesk.changes.history import Change
from gtdesk.changes.wording import Difference
from gtdesk.desk import changes
from gtdesk.generated.history import Ui_History
from gtdesk.gui import dialogs
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Column, DataTable, Listed, Paged, Shape
from gtdesk.gui.widgets import ActionButton, SearchField
from gtdesk.gui.widgets.page import Page
from gtdesk.i18n import N_, _

CHANGES = Shape[Change](
    [
        Column("id", N_("No."), attrgetter("id"), width=62, numeric=True),
        Column("made_at", N_("When"), attrgetter("made_at"), width=150),
        Column("user", N_("Who"), attrgetter("who"), width=200),
        Column("label", N_("What"), attrgetter("what"), width=190, sortable=False),
        Column("subject", N_("Object"), attrgetter("subject"), stretches=True),
        Column("state", N_("Status"), attrgetter("state"), width=130, sortable=False),
    ],
    key=attrgetter("id"),
)


class NumberedDifference(NamedTuple):
    number: int
    difference: Difference


DIFFERENCES = Shape[NumberedDifference](
    [
        Column("row", N_("Entry"), attrgetter("difference.row"), stretches=True),
        Column("column", N_("Detail"), attrgetter("difference.column"), width=150),
        Column("before", N_("Before"), attrgetter("difference.before"), width=220),
        Column("after", N_("After"), attrgetter("difference.after"), width=220),
    ],
    key=attrgetter("number"),
)


class HistoryPage(Page):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live)
        self.ui = Ui_History()
        self.ui.setupUi(self)
        self._shown_id: int | None = None
        self.table = DataTable(
            live, "changes", _("History"), CHANGES, Paged(changes.page), order=("id", True)
        )
        self.table.when_empty = lambda: self.table.placeholder.say(
            _("No changes"), _("What people change is listed here for a year."), "history"
        )
        self.values = DataTable(
            live, "change", _("Before and after"), DIFFERENCES, Listed(lambda desk: [])
        )
        self.values.when_empty = self._explain_no_values
        self.undo_action = self.table.add_row_action(
            _("Undo…"),
            self._undo,
            when=lambda rows: len(rows) == 1 and rows[0].can_be_undone,
            icon="undo",
        )
        self.search = SearchField(self.table.search)
        self.ui.tools.addWidget(self.search)
        self.ui.tools.addWidget(ActionButton(self.undo_action))
        self.ui.splitter.addWidget(self.table)
        self.ui.splitter.addWidget(self.values)
        self.ui.splitter.setSizes([1200, 1000])
        self.table.selection_changed.connect(self._follow_selection)

    def _follow_selection(self) -> None:
        selected = self.table.selected()
        change_id = selected[0].id if len(selected) == 1 else None
        if change_id != self._shown_id:
            self._shown_id = change_id
            self.live.spawn(self._show_values)

    async def _show_values(self) -> None:
        """Load the selected change's values. They are immutable, so once is enough."""
        change_id = self._shown_id
        found = await self.live.call(changes.differences, change_id) if change_id else []
        if change_id == self._shown_id:
            numbered = [NumberedDifference(number, each) for number, each in enumerate(found)]
            self.values.set_source(Listed(lambda desk: numbered))

    def _explain_no_values(self) -> None:
        if self._shown_id is None:
            self.values.placeholder.say(_("Select a row above"), icon="arrow-up")
        else:
            self.values.placeholder.say(_("No values were recorded for this change"))

    async def _undo(self, rows: list[Change]) -> None:
        (chosen,) = rows
        if await dialogs.confirm(self, _("Undo this change?"), chosen.title, _("Undo it")):
            self.table.select((await self.live.call(changes.undo, chosen.id)).id)
