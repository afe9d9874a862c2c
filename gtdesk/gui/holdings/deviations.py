"""Why holdings deviate from the transactions, and the way to repair them."""

from operator import attrgetter

from PySide6.QtWidgets import QWidget

from gtdesk import formats
from gtdesk.desk import Desk, client_reports, holdings, incident_details, incidents
from gtdesk.desk.holdings import CheckResult
from gtdesk.desk.incidents import Incident
from gtdesk.generated.deviations import Ui_Deviations
from gtdesk.gui import dialogs
from gtdesk.gui.forms.fields import ChoiceField
from gtdesk.gui.holdings import pdf
from gtdesk.gui.holdings.columns import INCIDENTS
from gtdesk.gui.holdings.incident_pane import IncidentPane
from gtdesk.gui.holdings.totals import UNKNOWN
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.problems import badges
from gtdesk.gui.table import DataTable, Listed
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import ActionButton, show_icon
from gtdesk.i18n import _, counted
from gtdesk.queue.entities import CLIENT

MOST_UNCHECKED_SHOWN = 5
ALL_CLIENTS = 0
REPORT_FORMATS: dict[str, client_reports.Render] = {"PDF": pdf.as_pdf, "HTML": str.encode}


class DeviationsView(QWidget):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self._live = live
        self._check = CheckResult(None)
        self._incidents: list[Incident] = []
        self._clients: dict[int, str] = {}
        self._offered: dict[int, str] | None = None
        self._client_id: int | None = None
        self._about_gt: tuple[object, str] = (None, "")  # with the check that it was read for
        self._is_in_progress = self._is_checking = self._is_target_awaited = False
        self.ui = Ui_Deviations()
        self.ui.setupUi(self)
        self.client = ChoiceField[int](_("Client"))
        self.client.combo.setMinimumWidth(150)
        self.client.changed.connect(self._follow_client)
        self.table = DataTable(live, "incidents", _("Deviations"), INCIDENTS, Listed(self._read))
        self.table.when_empty = self._explain_emptiness
        self.table.loaded.connect(self._show_check)
        self.table.selection_changed.connect(self._open_selection)
        self.pane = IncidentPane(live)
        self.ui.splitter.addWidget(self.table)
        self.ui.splitter.addWidget(self.pane)
        self.ui.splitter.setSizes([450, 550])
        self.pane.hide()
        self._add_actions()

    def show_target(self, key: object) -> None:
        """Open the incident with this key."""
        self._is_target_awaited = True
        self.client.set_choices(self._choices(), ALL_CLIENTS)
        self.table.select(key)

    def _add_actions(self) -> None:
        live, add = self._live, self.table.add_row_action
        self.repair_action = add(
            _("Repair"),
            lambda rows: live.call(incidents.repair, _to_repair(rows)),
            when=lambda rows: bool(_to_repair(rows)),
            icon="wrench-outline",
        )
        self.repair_all_action = add(
            _("Repair all"),
            lambda rows: live.call(incidents.repair, _to_repair(self._incidents)),
            when=lambda rows: bool(_to_repair(self._incidents)),
        )
        self.acknowledge_action = add(
            _("Acknowledge"),
            lambda rows: live.call(incidents.acknowledge, rows),
            when=lambda rows: any(not each.is_acknowledged for each in rows),
            icon=badges.ACKNOWLEDGED.icon,
        )
        self.unacknowledge_action = add(
            _("Report again"),
            lambda rows: live.call(incidents.unacknowledge, rows),
            when=lambda rows: any(each.is_acknowledged for each in rows),
        )
        self.check_action = add(
            _("Check now"),
            lambda rows: self._check_now(),
            when=lambda rows: bool(self._clients) and holdings.can_check(live.desk),
            icon="refresh",
            writes=False,
        )
        self.report_action = add(
            _("Client report…"),
            lambda rows: self._write_report(),
            when=lambda rows: bool(self._clients),
            icon="file-document-outline",
            writes=False,
        )
        self.ui.tools.addWidget(self.client.widget)
        for action in (self.report_action, self.check_action, self.acknowledge_action):
            self.ui.tools.addWidget(ActionButton(action))
        self.ui.tools.addWidget(ActionButton(self.repair_all_action))
        self.ui.tools.addWidget(ActionButton(self.repair_action, primary=True))

    async def _check_now(self) -> None:
        """The call lasts as long as the check where that is no task."""
        if self._is_checking:
            return
        self._is_checking = True
        self.table.refresh()
        try:
            await self._live.call(holdings.queue_check)
        finally:
            self._is_checking = False
            self.table.refresh()

    async def _write_report(self) -> None:
        client_id, title = self._client_id, _("Client report")
        question = _("Write a report for each client, in a file of its own?")
        if client_id is not None:
            question = _("Write a report for {client}?").format(client=self._clients[client_id])
        detail = _("The holdings are checked anew. A report holds nothing of any other client.")
        if (answer := await dialogs.choose(self, question, detail, list(REPORT_FORMATS))) is None:
            return
        name, render = list(REPORT_FORMATS.items())[answer]
        suffix = f".{name.lower()}"
        if client_id is not None:
            suggestion = client_reports.file_name(client_id, self._clients[client_id], suffix)
            if path := await dialogs.file_to_save(self, title, suggestion):
                await self._live.call(client_reports.write, client_id, path, render)
        elif folder := await dialogs.folder_to_save_in(self, title):
            written = await self._live.call(client_reports.write_all, folder, suffix, render)
            done = counted("{n} report was written.", "{n} reports were written.", len(written))
            await dialogs.tell(self, done, str(folder))

    def _read(self, desk: Desk) -> list[Incident]:
        # Asked first: a check that ends in between must not look like one that never ran.
        self._is_in_progress = self._is_checking or holdings.is_check_coming(desk)
        with desk.read() as db:
            self._clients = CLIENT.names(db)
        self._check = holdings.last_check(desk)
        self._incidents = incidents.kept(desk, self._client_id)
        checked_at = self._check.checked_at
        if desk.installation.holdings.are_rebuilt_by_gt and self._about_gt[0] != checked_at:
            found = incidents.kept(desk)
            self._about_gt = checked_at, incident_details.about_gts_report(desk, found)
        return self._incidents

    def _choices(self) -> list[tuple[int, str]]:
        return [(ALL_CLIENTS, _("All clients")), *self._clients.items()]

    def _follow_client(self) -> None:
        if (chosen := self.client.current or None) != self._client_id:
            self._client_id = chosen
            self.table.start_over()

    def _show_check(self) -> None:
        if self._clients != self._offered:
            self._offered = self._clients
            kept = self._client_id if self._client_id in self._clients else ALL_CLIENTS
            self.client.set_choices(self._choices(), kept)
        text, icon, tone = self._verdict()
        if self._check.checked_at is not None and not self._is_in_progress:
            checked = _("Last check: {time}").format(time=formats.moment(self._check.checked_at))
            text = f"{text}\n{checked}"
        self.ui.verdict.setText(text)
        show_icon(self.ui.verdict_icon, icon, tone, size=24)
        remarks = [*self._check.unchecked[:MOST_UNCHECKED_SHOWN], self._about_gt[1]]
        self.ui.remark.setText("\n".join(filter(None, remarks)))
        self.ui.remark.setVisible(any(remarks))
        self.pane.setVisible(bool(self.table.rows))
        if self.table.rows and not self.table.selected() and not self._is_target_awaited:
            self.table.select(self.table.rows[0].key)
        self._is_target_awaited = False
        self._open_selection()

    def _open_selection(self) -> None:
        selected = self.table.selected()
        self.pane.show_incident(selected[0] if len(selected) == 1 else None, self._client_id)

    def _verdict(self) -> tuple[str, str, Tone]:
        if self._is_in_progress:
            return _("A rebuild or check is under way…"), "progress-clock", Tone.ACTIVE
        troubles = []
        if news := [each for each in self._incidents if not each.is_acknowledged]:
            entries = sum(each.entries for each in news)
            troubles.append(counted("{n} incident", "{n} incidents", len(news)) + ":")
            troubles.append(counted("{n} entry deviates.", "{n} entries deviate.", entries))
        if left := len(self._check.unchecked):
            troubles.append(counted("{n} client is unchecked.", "{n} clients are unchecked.", left))
        if troubles:
            worst = max(news, key=attrgetter("severity"), default=None)
            badge = badges.of_problem(worst) if worst else UNKNOWN
            return " ".join(troubles), badge.icon, badge.tone
        if self._check.checked_at is None:
            return _("The holdings have not been checked yet."), "help-circle-outline", Tone.MUTED
        if self._incidents:
            return _("All deviations are acknowledged."), badges.ACKNOWLEDGED.icon, Tone.MUTED
        if self._check.changed_clients:
            return _("Clients have changed since the last check."), "history", Tone.MUTED
        if self._client_id is not None:
            return _("This client’s holdings agree with the transactions."), "check", Tone.GOOD
        return _("All holdings agree with the transactions."), "check-circle", Tone.GOOD

    def _explain_emptiness(self) -> None:
        if not self._clients:
            advice = _("There are no clients yet. File > Import brings in your data from GT.")
        elif self._is_in_progress:
            advice = _("The result appears here. The monitor shows how far the tasks are.")
        else:
            advice = _(
                "“Check now” compares all holdings with the transactions. It changes nothing."
            )
        text, icon, tone = self._verdict()
        self.table.placeholder.say(text, advice, icon, tone)


def _to_repair(rows: list[Incident]) -> list[Incident]:
    return [each for each in rows if each.repair and not each.repair_task_ids]
