"""The record of repairs: what was wrong, who had it repaired, and what the check then found."""

from operator import attrgetter

from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from gtdesk.desk import incident_details
from gtdesk.desk.incident_details import RepairRow
from gtdesk.gui.holdings.columns import STAGE_BADGES
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Column, DataTable, Listed, Shape
from gtdesk.gui.widgets import ActionButton, SearchField
from gtdesk.i18n import N_, _

SHAPE: Shape[RepairRow] = Shape(
    [
        Column("asked_at", N_("Time"), attrgetter("asked_at"), width=140),
        Column("client", N_("Client"), attrgetter("client"), width=100),
        Column("cause", N_("What was wrong"), attrgetter("cause"), stretches=True, wraps=True),
        Column("since", N_("Wrong since"), attrgetter("since"), width=95),
        Column("asked_by", N_("By"), attrgetter("asked_by"), width=90, wraps=True),
        Column("before", N_("Total before"), attrgetter("total_before"), width=95, numeric=True),
        Column("after", N_("Total after"), attrgetter("total_after"), width=95, numeric=True),
        Column("currency", N_("Currency"), attrgetter("currency"), width=65),
        Column("valued_on", N_("Valued on"), attrgetter("valued_on"), width=95, hidden=True),
        Column("checked_at", N_("Checked"), attrgetter("checked_at"), width=140, hidden=True),
        Column(
            "state",
            N_("Status"),
            attrgetter("progress.text"),
            width=140,
            badge=lambda row: STAGE_BADGES[row.progress.stage],
            wraps=True,
        ),
    ],
    key=attrgetter("id"),
)


class RepairsView(QWidget):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self._live = live
        self.table = DataTable(
            live, "repairs", _("Repairs"), SHAPE, Listed(incident_details.repairs)
        )
        self.table.when_empty = lambda: self.table.placeholder.say(
            _("No repairs yet"),
            _("What you repair under Deviations is kept here, with the total before and after."),
            "wrench-outline",
        )
        show_task = self.table.add_row_action(
            _("Show task"),
            self._show_task,
            when=lambda rows: len(rows) == 1 and rows[0].progress.task_id is not None,
            writes=False,
        )
        tools = QHBoxLayout()
        tools.addStretch()
        tools.addWidget(SearchField(self.table.search))
        tools.addWidget(ActionButton(self.table.export_action))
        tools.addWidget(ActionButton(show_task))
        page = QVBoxLayout(self)
        page.setContentsMargins(0, 10, 0, 0)
        page.addLayout(tools)
        page.addWidget(self.table)

    async def _show_task(self, rows: list[RepairRow]) -> None:
        self._live.show_page("monitor", rows[0].progress.task_id)
