"""The four areas into which an instance's row expands, each titled with its count."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QHBoxLayout, QTabWidget, QWidget

from gtdesk.desk import gtnet, gtnet_views
from gtdesk.desk.gtnet_views import Standing
from gtdesk.gtnet.views.peers import MaintenanceWindow, PeerRow, ServiceRow
from gtdesk.gui import dialogs, timers
from gtdesk.gui.gtnet import setup_forms
from gtdesk.gui.gtnet.attempt_columns import ATTEMPTS
from gtdesk.gui.gtnet.threads import ThreadTable
from gtdesk.gui.gtnet.view import CLOCK_WATCH_MILLISECONDS
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.table import Column, DataTable, Listed, Shape
from gtdesk.gui.widgets import ActionButton
from gtdesk.i18n import N_, _

HEIGHT = 270

SERVICES = Shape[ServiceRow](
    [
        Column("kind", N_("Kind"), attrgetter("kind"), stretches=True),
        Column("accepts", N_("Accept mode"), attrgetter("accepts"), width=130),
        Column("state", N_("State"), attrgetter("state")),
        Column("limit", N_("Query limit"), attrgetter("limit"), numeric=True),
        Column("is_granted", N_("Exchange agreed"), attrgetter("is_granted"), width=140),
        Column("logs_supplier", N_("Supplier log"), attrgetter("logs_supplier")),
        Column("logs_consumer", N_("Consumer log"), attrgetter("logs_consumer")),
        Column("priority", N_("Priority"), attrgetter("priority"), width=90, numeric=True),
    ],
    key=attrgetter("kind"),
)
WINDOWS = Shape[MaintenanceWindow](
    [
        Column("starts_at", N_("Start"), attrgetter("starts_at"), width=170),
        Column("ends_at", N_("End"), attrgetter("ends_at"), stretches=True),
    ],
    key=attrgetter("id"),
)

_WRITE = N_("Write to this peer with Peer > Send message.")
_ANNOUNCE = N_("Tell your peers of maintenance or discontinuation with Announce.")
# Each area's title, and its advice under a peer and under our own entry.
IF_EMPTY = {
    "services": (
        N_("No configuration yet"),
        N_("Choose Peer > Shake hands, and the peer tells what it serves."),
        N_("Choose what to serve with Set up."),
    ),
    "threads": (N_("No messages"), _WRITE, _ANNOUNCE),
    "windows": (
        N_("No maintenance is announced"),
        N_("There is nothing to do: what this peer announces appears here."),
        N_("Tell your peers of yours with Announce > Maintenance."),
    ),
    "attempts": (N_("No message was sent yet"), _WRITE, _ANNOUNCE),
}


class PeerDetails(QTabWidget):
    def __init__(self, live: LiveDesk, peer: PeerRow, standing: Callable[[], Standing]) -> None:
        super().__init__()
        self.setDocumentMode(True)
        self.setFixedHeight(HEIGHT)
        self.setAutoFillBackground(True)
        self._live = live
        self._peer = peer
        self._rows: dict[str, Sequence[Any]] = {}
        self._areas: list[tuple[str, DataTable[Any], list[ActionButton]]] = []
        self._tools = QHBoxLayout(corner := QWidget())
        self._tools.setContentsMargins(0, 0, 0, 2)
        self.setCornerWidget(corner)

        self.services = self._table("services", _("Configuration"), SERVICES)
        edit = self.services.add_row_action(
            _("Edit…"),
            lambda rows: setup_forms.edit_terms(live, rows[0]),
            when=lambda rows: len(rows) == 1 and standing().can_manage and not peer.is_own,
            icon="pencil-outline",
        )
        self.services.doubleClicked.connect(lambda: edit.trigger())
        self._add("services", self.services, edit)
        self.threads = ThreadTable(live, self._source("threads"), standing)
        actions = self.threads.answer_action, self.threads.cancel_action, self.threads.delete_action
        self._add("threads", self.threads, *actions)
        self.windows = self._table("windows", _("Maintenance windows"), WINDOWS)
        self.remove_window = self.windows.add_row_action(
            _("Remove"),
            self._remove_window,
            when=lambda rows: len(rows) == 1 and standing().can_manage and not peer.is_own,
            icon="delete-outline",
        )
        self._add("windows", self.windows, self.remove_window)
        self.attempts = None
        if gtnet_views.shows_attempts(live.desk):
            attempts = self.attempts = self._table("attempts", _("Delivery attempts"), ATTEMPTS)
            retry = attempts.add_row_action(
                _("Retry now"),
                lambda rows: live.call(gtnet.retry_now),
                when=lambda rows: standing().can_act and any(a.is_open for a in attempts.rows),
                icon="refresh",
            )
            self._add("attempts", attempts, retry)
        self._refresher = Refresher(self, live, self._refresh)
        timers.every(self, CLOCK_WATCH_MILLISECONDS, self._refresher.request)
        if peer.has_unmatched_cancellation:
            self.setCurrentWidget(self.windows)
        elif peer.to_answer or peer.unread:
            self.setCurrentWidget(self.threads)
        self.currentChanged.connect(self._show_tools)
        self._show_tools()

    def show_peer(self, peer: PeerRow) -> None:
        if peer != self._peer:
            self._peer = peer
            self._refresher.request()

    def _source(self, name: str) -> Listed[Any]:
        return Listed(lambda desk: self._rows.get(name, ()))

    def _table(self, name: str, title: str, shape: Shape[Any]) -> DataTable[Any]:
        return DataTable(self._live, f"gtnet-{name}", title, shape, self._source(name))

    def _add(self, name: str, table: DataTable[Any], *actions: QAction) -> None:
        buttons = [ActionButton(action) for action in actions]
        for button in buttons:
            self._tools.addWidget(button)
        self._areas.append((name, table, buttons))
        title, of_peer, of_ours = IF_EMPTY[name]
        advice = of_ours if self._peer.is_own else of_peer
        table.when_empty = lambda: table.placeholder.say(_(title), _(advice))
        self.addTab(table, table.accessibleName())

    def _show_tools(self) -> None:
        for index, (_name, _table, buttons) in enumerate(self._areas):
            for button in buttons:
                button.setVisible(index == self.currentIndex())

    async def _remove_window(self, rows: list[MaintenanceWindow]) -> None:
        question = _("Remove this maintenance window?")
        detail = _("This desk then calls the peer during that time too. The peer is not told.")
        if await dialogs.confirm(self, question, detail, _("Remove")):
            await self._live.call(gtnet.remove_window, rows[0].id)

    async def _refresh(self) -> None:
        peer = self._peer
        rows: dict[str, Sequence[Any]] = {"services": peer.services, "windows": peer.windows}
        rows["threads"] = await self._live.call(gtnet_views.threads, peer.id)
        if self.attempts is not None:
            rows["attempts"] = await self._live.call(gtnet_views.attempts_under, peer.id)
        self._rows = rows
        for index, (name, table, _buttons) in enumerate(self._areas):
            self.setTabText(index, f"{table.accessibleName()} ({len(rows[name])})")
            table.refresh()
