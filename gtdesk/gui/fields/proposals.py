"""What a language model has proposed for one field, for its owner to accept or reject."""

from collections.abc import Sequence
from operator import attrgetter

from PySide6.QtCore import QUrl
from PySide6.QtWidgets import QDialog, QDialogButtonBox

from gtdesk.desk import Desk, fields
from gtdesk.desk.fields import ProposalStatus
from gtdesk.errors import DeskError
from gtdesk.fields.definitions import UserField
from gtdesk.fields.proposals import Proposal
from gtdesk.generated.proposals import Ui_Proposals
from gtdesk.gui import dialogs
from gtdesk.gui.fields.values import open_in_browser, shown
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Column, DataTable, Listed, Shape
from gtdesk.gui.widgets import ActionButton
from gtdesk.i18n import N_, _, counted
from gtdesk.queue import State
from gtdesk.queue.codes import UNFINISHED


def _site(proposal: Proposal) -> str:
    """The source's host name, in Punycode so that it cannot imitate another."""
    return QUrl(proposal.source_url or "").host(QUrl.ComponentFormattingOption.FullyEncoded)


class ProposalsDialog(QDialog):
    def __init__(self, live: LiveDesk, field: UserField) -> None:
        super().__init__(live.window)
        self._live = live
        self._field = field
        self._read_last = self._seen = ProposalStatus([], 0, 0, None, "")
        self.ui = Ui_Proposals()
        self.ui.setupUi(self)
        self.ui.heading.setText(f"{field.name} · {field.owner_name}")
        self.table = DataTable(live, "proposals", _("Proposals"), self._shape(), Listed(self._read))
        self.table.when_empty = self._explain_emptiness
        self.table.loaded.connect(self._show_status)
        self.table.selection_changed.connect(self._show_evidence)
        self.ui.table_area.addWidget(self.table)
        self.ui.buttons.rejected.connect(self.reject)
        self.ui.buttons.button(QDialogButtonBox.StandardButton.Close).setAutoDefault(False)
        self._add_actions()

    def _shape(self) -> Shape[Proposal]:
        columns: list[Column[Proposal]] = [
            Column("security", N_("Security"), attrgetter("security"), width=220),
            Column(
                "value",
                N_("Value"),
                attrgetter("value"),
                text=lambda proposal: shown(self._field, proposal.value),
            ),
            Column("source", N_("Source"), attrgetter("source_url"), width=160, text=_site),
            Column(
                "excerpt",
                N_("Excerpt"),
                attrgetter("excerpt"),
                width=300,
                stretches=True,
                wraps=True,
            ),
            Column("as_of", N_("As of"), attrgetter("as_of"), width=100),
        ]
        return Shape(columns, key=attrgetter("security_id"))

    def _add_actions(self) -> None:
        add = self.table.add_row_action
        accept = add(_("Accept selected"), lambda rows: self._decide(rows, True), icon="check")
        reject = add(_("Reject selected"), lambda rows: self._decide(rows, False), icon="close")
        accept_all = add(
            _("Accept all"),
            lambda rows: self._decide(self._seen.proposals, True),
            when=lambda rows: bool(self.table.rows),
        )
        open_source = add(
            _("Open the source page"),
            lambda rows: open_in_browser(rows[0].source_url),
            when=lambda rows: len(rows) == 1,
            icon="open-in-new",
            writes=False,
        )
        ask_again = add(
            _("Ask again for rejected and not found"),
            lambda rows: self._ask(again=True),
            when=lambda rows: self._may_ask and self._read_last.to_ask_again > 0,
        )
        ask = add(
            _("Ask the model for values"),
            lambda rows: self._ask(again=False),
            when=lambda rows: (
                self._may_ask and self._read_last.next_run_asks > 0 and not self._is_under_way
            ),
        )
        self.ui.asking.addWidget(ActionButton(ask_again))
        self.ui.asking.addWidget(ActionButton(ask, primary=True))
        for action in (accept, reject, accept_all, open_source):
            self.ui.deciding.addWidget(ActionButton(action))

    @property
    def _may_ask(self) -> bool:
        return self._read_last.why_not_ask is None

    @property
    def _is_under_way(self) -> bool:
        return self._read_last.run_state in UNFINISHED

    def _read(self, desk: Desk) -> list[Proposal]:
        self._read_last = fields.proposal_status(desk, self._field.id)
        return self._read_last.proposals

    def _show_status(self) -> None:
        self._seen = seen = self._read_last
        if seen.run_state is State.WAITING:
            status = _("A run is waiting. The Language-model monitor shows for what.")
        elif seen.run_state is State.RUNNING:
            status = f"{_('The model is being asked…')} {seen.run_summary}"
        else:
            status = counted(
                "The next run asks about {n} security.",
                "The next run asks about {n} securities.",
                seen.next_run_asks,
            )
            if not seen.next_run_asks:
                status = _("No security is due.")
            status = seen.why_not_ask or status
            if seen.run_state is not None:
                last = _("Last run ({status}): {result}")
                status += "\n" + last.format(status=seen.run_state.label, result=seen.run_summary)
        self.ui.status.setText(status)

    def _show_evidence(self) -> None:
        match self.table.selected():
            case [proposal]:
                self.ui.evidence.setText(f"“{proposal.excerpt or ''}”\n{proposal.source_url or ''}")
            case _:
                self.ui.evidence.setText(
                    _(
                        "Each value stands on its source page, which names the security. That makes"
                        " it plausible, not true: read the excerpt before you accept it."
                    )
                )

    def _explain_emptiness(self) -> None:
        advice = _("Proposals appear here once the model has been asked and its source checked.")
        self.table.placeholder.say(_("No open proposals"), advice, "lightbulb-outline")

    async def _ask(self, *, again: bool) -> None:
        try:
            await self._live.call(fields.ask_model, self._field.id, again=again)
        except DeskError as error:
            await dialogs.show_error(self, str(error))

    async def _decide(self, seen: Sequence[Proposal], accept: bool) -> None:
        self.table.setFocus()  # or it would pass from a disabled button to "Accept all"
        decided = await self._live.call(fields.decide, self._field.id, seen, accept=accept)
        if passed_over := len(seen) - decided:
            await dialogs.tell(
                self,
                counted(
                    "{n} proposal was passed over, because it or its cell has changed.",
                    "{n} proposals were passed over, because they or their cells have changed.",
                    passed_over,
                ),
            )
