"""Alert diagnostics: how each alert's last check went, and how far each notification is."""

from operator import attrgetter
from typing import Any

from PySide6.QtWidgets import QWidget

from gtdesk.alerts.codes import NotificationStatus, Outcome, label
from gtdesk.alerts.notifications import Notification
from gtdesk.desk import alerts
from gtdesk.desk.alerts import EvaluationRow
from gtdesk.generated.alert_diagnostics import Ui_AlertDiagnostics
from gtdesk.gui import dialogs
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Badge, Column, DataTable, Listed, Shape
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import ActionButton, SearchField
from gtdesk.gui.widgets.list_editor import ask_and_delete
from gtdesk.i18n import N_, _, counted

_BADGES: dict[str | None, Badge] = {
    Outcome.RUNNING: Badge("progress-clock", Tone.ACTIVE),
    Outcome.EVALUATED: Badge("check-circle", Tone.GOOD),
    Outcome.PARTIAL: Badge("circle-half-full", Tone.WARNING),
    Outcome.UNAVAILABLE: Badge("alert", Tone.WARNING),
    NotificationStatus.PENDING: Badge("clock-outline", Tone.MUTED),
    NotificationStatus.SENDING: Badge("progress-clock", Tone.ACTIVE),
    NotificationStatus.RETRY: Badge("refresh", Tone.WARNING),
    NotificationStatus.DELIVERED: Badge("check-circle", Tone.GOOD),
    NotificationStatus.FAILED: Badge("alert-circle", Tone.BAD),
    NotificationStatus.REVIEW_REQUIRED: Badge("account-question", Tone.WARNING),
    NotificationStatus.CANCELLED: Badge("cancel", Tone.MUTED),
}


def _extra(field: str, title: str) -> Column[Any]:
    """A hidden column. Its value shows below the table until the user turns the column on."""
    return Column(field, title, attrgetter(field), width=150, hidden=True)


_EVALUATIONS: Shape[EvaluationRow] = Shape(
    [
        Column("context", N_("Context"), attrgetter("alert.context"), width=100),
        Column("security", N_("Security"), attrgetter("alert.security_name"), width=140),
        Column("kind", N_("Type"), attrgetter("alert.kind"), width=140),
        Column("active", N_("Active"), attrgetter("alert.is_active"), width=60),
        Column(
            "outcome",
            N_("Outcome"),
            lambda row: label(row.last.outcome),
            badge=lambda row: _BADGES.get(row.last.outcome),
        ),
        Column("attempt", N_("Last attempt"), attrgetter("last.attempted_at"), width=145),
        _extra("last.succeeded_at", N_("Last success")),
        _extra("last.quoted_at", N_("Quote timestamp")),
        Column("reason", N_("Reason"), attrgetter("reason"), stretches=True),
    ],
    key=attrgetter("alert.id", "alert.security_id"),
)

_NOTIFICATIONS: Shape[Notification] = Shape(
    [
        Column("context", N_("Context"), attrgetter("context"), width=100),
        Column("security", N_("Security"), attrgetter("security_name"), width=140),
        Column("time", N_("Signal time"), attrgetter("signalled_at"), width=145),
        Column(
            "status",
            N_("Delivery status"),
            lambda row: label(row.status),
            badge=lambda row: _BADGES.get(row.status),
            width=145,
        ),
        Column("channels", N_("Channels"), lambda row: label(row.channels), hidden=True),
        _extra("failures", N_("Failed attempts")),
        _extra("next_attempt_at", N_("Next attempt")),
        _extra("in_inbox_at", N_("Internal delivery")),
        _extra("mailed_at", N_("SMTP acceptance")),
        _extra("error", N_("Delivery error")),
        Column("details", N_("Signal details"), attrgetter("details"), stretches=True),
    ],
    key=attrgetter("id"),
)


class DiagnosticsView(QWidget):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self._live = live
        self.ui = Ui_AlertDiagnostics()
        self.ui.setupUi(self)
        self.evaluations = DataTable(
            live, "alert-evaluation", _("Evaluation"), _EVALUATIONS, Listed(alerts.evaluations)
        )
        self.evaluations.when_empty = lambda: self.evaluations.placeholder.say(
            _("No alerts"), _("Add one under Alerts. Each of its checks then shows here.")
        )
        self.notifications = DataTable(
            live,
            "alert-notifications",
            _("Notifications"),
            _NOTIFICATIONS,
            Listed(alerts.list_notifications),
            order=("time", True),
        )
        self.notifications.when_empty = lambda: self.notifications.placeholder.say(
            _("No alert has fired"),
            _("The Evaluation tab shows how the checks went."),
            "bell-outline",
        )
        self._tables: tuple[DataTable[Any], ...] = (self.evaluations, self.notifications)
        for table in self._tables:
            self.ui.tabs.addTab(table, table.accessibleName())
            table.selection_changed.connect(self._show_details)
            self.ui.refresh.clicked.connect(table.refresh)
        self._add_actions()
        self.ui.tabs.currentChanged.connect(self._follow_tab)
        self._follow_tab()

    def _add_actions(self) -> None:
        live = self._live
        self.evaluate_action = self.evaluations.add_row_action(
            _("Evaluate now"), self._evaluate, when=lambda rows: True, icon="play-outline"
        )
        self.retry_action = self.notifications.add_row_action(
            _("Retry"),
            lambda rows: live.call(alerts.retry_notification, rows[0].id),
            when=lambda rows: len(rows) == 1 and rows[0].can_be_retried,
            icon="refresh",
        )
        self.delete_action = self.notifications.add_row_action(
            _("Delete"),
            self._delete,
            when=lambda rows: bool(rows) and all(row.can_be_deleted for row in rows),
            icon="delete-outline",
        )
        delete = ActionButton(self.delete_action)
        delete.setToolTip(_("Only finished notifications older than 10 days"))
        self._row_buttons = [ActionButton(self.retry_action), delete]
        for button in self._row_buttons:
            self.ui.row_tools.addWidget(button)
        self.ui.filters.addWidget(SearchField(self._search))
        self.ui.tools.addWidget(ActionButton(self.evaluate_action, primary=True))

    def _search(self, text: str) -> None:
        for table in self._tables:
            table.search(text)

    def _follow_tab(self) -> None:
        for button in self._row_buttons:
            button.setVisible(self.ui.tabs.currentWidget() is self.notifications)
        self._show_details()

    def _show_details(self) -> None:
        table = self._tables[self.ui.tabs.currentIndex()]
        selected = table.selected()
        if len(selected) != 1:
            self.ui.details.setText(_("Select a row to see all about it.") if table.rows else "")
            return
        columns = table.rows_model.columns
        texts = {column: column.text_of(selected[0]) for column in columns}
        extras = [
            f"{_(each.title)}: {text}" for each, text in texts.items() if each.hidden and text
        ]
        self.ui.details.setText("\n".join(filter(None, (texts[columns[-1]], " · ".join(extras)))))

    async def _evaluate(self, _selected: list[EvaluationRow]) -> None:
        await self._live.call(alerts.evaluate_now)
        if self._live.desk.offline:
            await dialogs.tell(self, _("The alerts are evaluated when GT Desk is online again."))

    async def _delete(self, rows: list[Notification]) -> None:
        question = counted("Delete {n} notification?", "Delete {n} notifications?", len(rows))
        ids = [row.id for row in rows]
        await ask_and_delete(self._live, question, "", alerts.delete_notifications, ids)
