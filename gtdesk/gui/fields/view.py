"""The fields, above the values of the selected one."""

from collections.abc import Hashable
from operator import attrgetter

from gtdesk.desk import fields
from gtdesk.desk.fields import FieldRow
from gtdesk.errors import DeskError
from gtdesk.fields.codes import FillSource
from gtdesk.fields.definitions import check_editable
from gtdesk.gui import dialogs
from gtdesk.gui.data.details import ListWithDetails
from gtdesk.gui.fields.editor import FieldEditor, period_text
from gtdesk.gui.fields.proposals import ProposalsDialog
from gtdesk.gui.fields.values import ValueGrid
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Badge, Column, Listed, Shape
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets.list_editor import ListEditor, ListSpec
from gtdesk.i18n import N_, _, counted


def _owner(row: FieldRow) -> str:
    return _("Everyone") if row.field.general_kind else row.field.owner_name


def _source(row: FieldRow) -> str:
    return _("Yahoo Finance") if row.field.general_kind else row.field.source.label


def _period(row: FieldRow) -> str:
    return period_text(row.field.source, row.field.definition.period_months)


def _proposals_badge(row: FieldRow) -> Badge | None:
    return Badge("lightbulb-on-outline", Tone.ACTIVE) if row.open_proposals else None


FIELDS = ListSpec[FieldRow](
    name="fields",
    title=N_("Fields"),
    shape=Shape(
        [
            Column("name", N_("Name"), attrgetter("field.name"), stretches=True),
            Column("owner", N_("Owner"), _owner, width=110),
            Column("type", N_("Type"), attrgetter("field.definition.type.data_type"), width=140),
            Column("source", N_("Fill source"), _source, width=140),
            Column("period", N_("Fill period"), _period, width=150),
            Column("rule", N_("Rule"), attrgetter("field.definition.rule"), hidden=True),
            Column(
                "proposals",
                N_("Proposals"),
                lambda row: row.open_proposals or None,
                width=100,
                badge=_proposals_badge,
            ),
        ],
        key=attrgetter("field.id"),
    ),
    new=N_("New field…"),
    empty=(N_("No fields"), N_("A field adds a value of your own to securities.")),
    delete=lambda desk, rows: fields.delete(desk, [row.field.id for row in rows]),
    delete_question=lambda n: counted("Delete {n} field?", "Delete {n} fields?", n),
    delete_detail=N_("All values and proposals go too."),
)


class FieldsView(ListWithDetails[FieldRow]):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(ListEditor(live, FIELDS, Listed(fields.listed), self._ask))
        self._live = live
        self.grid = ValueGrid(live)
        self.add_tab(
            _("Values"), self.grid, lambda row: self.grid.show_field(row.field if row else None)
        )
        self.ui.splitter.setSizes([800, 1200])
        self.proposals_action = self.owners.table.add_row_action(
            _("Proposals…"),
            lambda rows: dialogs.accepted(ProposalsDialog(live, rows[0].field)),
            when=lambda rows: len(rows) == 1 and rows[0].field.source is FillSource.MODEL,
            icon="lightbulb-on-outline",
            writes=False,
        )
        self.owners.add_button(self.proposals_action)

    async def _ask(self, row: FieldRow | None) -> Hashable:
        if row is not None:
            check_editable(row.field)
        if not (owners := await self._live.call(fields.owners)):
            raise DeskError(
                _("A field belongs to a user with a client. Give a user one under Data > Users.")
            )
        return await FieldEditor(self._live, owners, row.field if row else None).edit()
