"""Where holdings deviate from the transactions, and the way to repair them."""

from PySide6.QtWidgets import QWidget

from gtdesk import formats
from gtdesk.desk import Desk, holdings, overview
from gtdesk.desk.holdings import CheckResult
from gtdesk.generated.deviations import Ui_Deviations
from gtdesk.gui.holdings.deviation_rows import (
    SHAPE,
    Line,
    common_note,
    findings_in,
    grouped,
    is_unacknowledged,
)
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import DataTable, Listed
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import ActionButton, SearchField, show_icon
from gtdesk.i18n import _, counted

MOST_UNCHECKED_SHOWN = 5


class DeviationsView(QWidget):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self._live = live
        self._check = CheckResult(None, (), frozenset())
        self._has_clients = self._is_in_progress = self._is_checking = False
        self.ui = Ui_Deviations()
        self.ui.setupUi(self)
        self.table = DataTable(live, "deviations", _("Deviations"), SHAPE, Listed(self._read))
        self.table.when_empty = self._explain_emptiness
        self.table.loaded.connect(self._show_verdict)
        self.table.loaded.connect(self._explain_selection)
        self.table.selection_changed.connect(self._explain_selection)
        self.ui.table_area.addWidget(self.table)
        self._add_actions()

    def _add_actions(self) -> None:
        live, add = self._live, self.table.add_row_action
        self.rebuild_action = add(
            _("Rebuild this client"),
            lambda lines: live.call(holdings.rebuild_client, lines[0].client_id),
            when=lambda lines: len({line.client_id for line in lines}) == 1,
            icon="wrench-outline",
        )
        self.acknowledge_action = add(
            _("Acknowledge"),
            lambda lines: live.call(holdings.acknowledge, _ids(lines)),
            when=lambda lines: any(map(is_unacknowledged, findings_in(lines))),
            icon="eye-check-outline",
        )
        self.unacknowledge_action = add(
            _("Report again"),
            lambda lines: live.call(holdings.unacknowledge, _ids(lines)),
            when=lambda lines: any(found.acknowledged_at for found in findings_in(lines)),
        )
        self.check_action = add(
            _("Check now"),
            lambda lines: self._check_now(),
            when=lambda lines: self._has_clients and holdings.can_check(live.desk),
            icon="refresh",
            writes=False,
        )
        self.ui.tools.addWidget(SearchField(self.table.search))
        self.ui.tools.addWidget(ActionButton(self.table.export_action))
        self.ui.tools.addWidget(ActionButton(self.check_action))
        self.ui.tools.addWidget(ActionButton(self.acknowledge_action))
        self.ui.tools.addWidget(ActionButton(self.rebuild_action, primary=True))

    async def _check_now(self) -> None:
        """Queue the check. On a GT server it runs at once, and the call waits for it."""
        if self._is_checking:
            return
        self._is_checking = True
        self.table.refresh()
        try:
            await self._live.call(holdings.queue_check)
        finally:
            self._is_checking = False
            self.table.refresh()

    def _read(self, desk: Desk) -> list[Line]:
        # Asked first: a check that ends in between must not look like one that never ran.
        self._is_in_progress = self._is_checking or holdings.is_check_coming(desk)
        self._has_clients = overview.has_clients(desk)
        self._check = holdings.last_check(desk)
        return grouped(self._check.findings)

    def _show_verdict(self) -> None:
        text, icon, tone = self._verdict()
        if self._check.checked_at is not None and not self._is_in_progress:
            checked = _("Last check: {time}").format(time=formats.moment(self._check.checked_at))
            text = f"{text}\n{checked}"
        self.ui.verdict.setText(text)
        show_icon(self.ui.verdict_icon, icon, tone, size=24)

    def _verdict(self) -> tuple[str, str, Tone]:
        deviations = [found for found in self._check.findings if found.is_deviation]
        if self._is_in_progress:
            return _("A rebuild or check is under way…"), "progress-clock", Tone.ACTIVE
        troubles = []
        if count := sum(map(is_unacknowledged, deviations)):
            troubles.append(counted("{n} entry deviates.", "{n} entries deviate.", count))
        if left := len(self._check.unchecked):
            troubles.append(counted("{n} client is unchecked.", "{n} clients are unchecked.", left))
        if troubles:
            return " ".join(troubles), "alert-circle", Tone.WARNING
        if self._check.checked_at is None:
            return _("The holdings have not been checked yet."), "help-circle-outline", Tone.MUTED
        if deviations:
            return _("All deviations are acknowledged."), "eye-check-outline", Tone.MUTED
        if self._check.changed_clients:
            return _("Clients have changed since the last check."), "history", Tone.MUTED
        return _("All holdings agree with the transactions."), "check-circle", Tone.GOOD

    def _explain_emptiness(self) -> None:
        if not self._has_clients:
            advice = _("There are no clients yet. File > Import brings in your data from GT.")
        elif self._is_in_progress:
            advice = _("The result appears here. The monitor shows how far the tasks are.")
        else:
            advice = _(
                "“Check now” compares all holdings with the transactions. It changes nothing."
            )
        text, icon, tone = self._verdict()
        self.table.placeholder.say(text, advice, icon, tone)

    def _explain_selection(self) -> None:
        findings, unchecked = findings_in(self.table.selected()), self._check.unchecked
        if len({found.kind for found in findings}) == 1:
            kind = findings[0].kind
            explanation = f"{kind.label}: {kind.meaning} {common_note(findings)}"
        elif unchecked:
            explanation = "\n".join(unchecked[:MOST_UNCHECKED_SHOWN])
        else:
            explanation = _("Select a line to see what it means, and open it to see its entries.")
        self.ui.meaning.setText(explanation.strip())
        self.ui.meaning.setVisible(bool(self.table.rows or unchecked))


def _ids(lines: list[Line]) -> list[int]:
    return [found.id for found in findings_in(lines) if found.id is not None]
