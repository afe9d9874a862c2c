"""The list of alerts."""

from collections.abc import Hashable

from gtdesk import formats
from gtdesk.alerts.definitions import Alert
from gtdesk.alerts.scope import AlertScope
from gtdesk.desk import alerts
from gtdesk.desk.alerts import AlertRow
from gtdesk.desk.gateway import Seen
from gtdesk.errors import DeskError
from gtdesk.gui import dialogs
from gtdesk.gui.alerts.form import AlertForm
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.table import Badge, Column, Listed, Shape
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import plain_label
from gtdesk.gui.widgets.list_editor import ListEditor, ListSpec, saved_with
from gtdesk.i18n import N_, _, counted


def _condition(row: AlertRow) -> str:
    """The alert's remarks, then its condition, which may be cut off at the cell's end."""
    factor = formats.number(row.alert.split_factor)
    split = row.alert.units_remark and _("Split: prices × {factor}").format(factor=factor)
    shared = {
        AlertScope.ASSET_CLASS: _("For a whole asset class"),
        AlertScope.WATCHLIST: _("For a whole watchlist"),
    }.get(row.alert.scope)
    return " · ".join(filter(None, (row.problem, split, shared, row.condition)))


ALERTS: ListSpec[AlertRow] = ListSpec(
    name="alerts",
    title=N_("Alerts"),
    shape=Shape(
        [
            Column("security", N_("Security"), lambda row: row.alert.security_name, width=180),
            Column("context", N_("Context"), lambda row: row.alert.context, width=125),
            Column("kind", N_("Type"), lambda row: row.alert.kind, width=150),
            Column("active", N_("Active"), lambda row: row.alert.is_active, width=65),
            Column(
                "condition",
                N_("Condition"),
                _condition,
                badge=lambda row: Badge("alert", Tone.WARNING) if row.problem else None,
                stretches=True,
            ),
        ],
        key=lambda row: (row.alert.id, row.alert.security_id),
    ),
    order=("security", False),
    new=N_("New alert…"),
    empty=(N_("No alerts"), N_("An alert sends a message when a security’s price moves. Add one.")),
    delete=lambda desk, rows: alerts.delete(desk, _ids(rows)),
    delete_question=lambda n: counted("Delete {n} alert?", "Delete {n} alerts?", n),
    delete_detail=N_(
        "The record of notifications is deleted too. Messages in an inbox stay. An alert for a"
        " whole asset class or watchlist is deleted for all its securities."
    ),
)


class AlertsView(ListEditor[AlertRow]):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live, ALERTS, Listed(alerts.list_alerts), self._ask)
        self.table.add_row_action(
            _("Switch on"),
            lambda rows: live.call(alerts.switch, _ids(rows), on=True),
            when=lambda rows: any(not row.alert.is_active for row in rows),
            icon="bell-outline",
        )
        self.table.add_row_action(
            _("Switch off"),
            lambda rows: live.call(alerts.switch, _ids(rows), on=False),
            when=lambda rows: any(row.alert.is_active for row in rows),
            icon="bell-off-outline",
        )
        self.others = plain_label(role="muted")
        self.others.setWordWrap(True)
        self.ui.table_area.addWidget(self.others)
        Refresher(self, live, self._count_others)

    async def _count_others(self) -> None:
        count = await self._live.call(alerts.other_strategies)
        self.others.setVisible(count > 0)
        self.others.setText(
            counted(
                "{n} strategy from GT is of a kind that is not evaluated here.",
                "{n} strategies from GT are of kinds that are not evaluated here.",
                count,
            )
        )

    async def _ask(self, row: AlertRow | None) -> Hashable:
        clients, securities = await self._live.call(alerts.clients_and_securities)
        if not (clients and securities):
            raise DeskError(_("An alert needs a client and a security. Add or import them first."))
        form = AlertForm(self._live, row.alert if row else None, clients, securities)
        seen = Seen(row.alert if row else None)
        saved: list[Alert] = []

        async def save() -> Hashable:
            draft = form.draft()
            alert_id = await self._live.call(alerts.save, draft, seen=seen)
            saved.append(draft)
            return alert_id, draft.security_id

        key = await saved_with(form, save)
        if saved and (passed := await self._live.call(alerts.passed_limit, saved[0])):
            detail = _("The alert fires only when the price comes back and crosses it anew.")
            await dialogs.tell(self._live.window, passed, detail)
        return key


def _ids(rows: list[AlertRow]) -> list[int]:
    return [row.alert.id for row in rows]
