"""Setup GTNet: the instances, what can be done with each, and the details into which it expands."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QModelIndex
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QPushButton

from gtdesk.desk import gtnet, gtnet_views
from gtdesk.gtnet.codes import OnlineStatus
from gtdesk.gtnet.views.peers import PeerRow
from gtdesk.gui import dialogs
from gtdesk.gui.gtnet import message_forms, setup_forms
from gtdesk.gui.gtnet.details import PeerDetails
from gtdesk.gui.gtnet.peer_columns import PEERS
from gtdesk.gui.gtnet.view import GtnetView
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import DataTable, Listed, Note
from gtdesk.gui.widgets import ActionButton, Banner
from gtdesk.i18n import _


class PeersView(GtnetView):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live)
        self.notice = Banner("alert-outline")
        with_room_for_details = replace(PEERS, children=lambda row: [Note("")])
        self.table = DataTable(
            live, "gtnet-peers", _("Peers"), with_room_for_details, Listed(gtnet_views.peer_rows)
        )
        self.ui.notices.addWidget(self.notice)
        self.ui.splitter.addWidget(self.table)
        self.table.setIndentation(14)  # the details need the width
        self.table.setVerticalScrollMode(DataTable.ScrollMode.ScrollPerPixel)

        self.peer_menu, self.announce_menu = QMenu(self), QMenu(self)
        self._add_peer_actions()
        self.set_up = self._new_action(_("Set up…"), partial(setup_forms.set_up, live))
        self.add_peer = self._new_action(_("Add peer…"), partial(self._edit, None))
        for title, announce in (
            (_("Maintenance…"), message_forms.announce_maintenance),
            (_("Discontinuation…"), message_forms.announce_discontinuation),
        ):
            self.announce_menu.addAction(self._new_action(title, partial(announce, live)))
        self.ui.tools.addWidget(ActionButton(self.check))
        for title, menu in ((_("Peer"), self.peer_menu), (_("Announce"), self.announce_menu)):
            button = QPushButton(title)
            button.setProperty("role", "menu")
            button.setMenu(menu)
            self.ui.tools.addWidget(button)
        self.ui.tools.addWidget(ActionButton(self.set_up))
        self.ui.tools.addWidget(ActionButton(self.add_peer, primary=True))

        self.table.placeholder.offer(self.set_up, primary=True)
        self.table.when_empty = lambda: self.table.placeholder.say(
            _("GTNet is not set up"),
            _("In GTNet, instances of GT exchange prices and announcements. You admit each peer."),
            "lan",
        )
        self.table.expanded.connect(self._open)
        self.table.loaded.connect(self._fill_details)

    async def refresh(self) -> None:
        standing = self.standing
        self.set_up.setEnabled(standing.can_manage)
        for action in (self.add_peer, *self.announce_menu.actions()):
            action.setEnabled(standing.can_act)
        self.notice.say(standing.listener_problem if standing.is_on else None)
        self.ui.summary.setText(self._summary())
        self.table.refresh()

    def _summary(self) -> str:
        standing = self.standing
        if self.live.choice.sample:
            return _("Sample data: no peer is real.")
        if standing.is_copy:
            return _("Off: this store is a copy.")
        if not standing.is_used:
            return _("GTNet is off.")
        if not standing.can_manage:
            return _("Only GT itself changes these.") if standing.can_ask_server else ""
        if self.live.desk.offline:
            return _("Offline: no peer is called or heard.")
        if standing.listens_on is None:
            return _("Outbound only.")
        return _("The engine listens on {place}.").format(place=standing.listens_on)

    def _add_peer_actions(self) -> None:
        live = self.live
        self.check = self._for_peers(
            _("Check status now"), self._check, "lan-check", lambda: self.standing.can_check
        )
        send = partial(message_forms.write_message, live)
        self._for_peers(_("Send message…"), send, "send-outline", lambda: self.standing.can_act)
        self._for_one(_("Shake hands"), self._shake_hands, lambda row: not row.handshake_at)
        request, revoke = message_forms.request_data, message_forms.revoke
        self._for_one(_("Request exchange…"), partial(request, live), lambda row: row.handshake_at)
        self._for_one(_("Revoke exchange…"), partial(revoke, live), lambda row: row.granted)
        self._for_one(_("Refresh tokens"), self._refresh_tokens, lambda row: row.handshake_at)
        self._for_one(_("Allow new handshake"), self._discard, lambda row: not row.may_shake_hands)
        self._for_one(
            _("Reset violations"),
            lambda row: live.call(gtnet.unblock, row.id),
            lambda row: row.violations,
        )
        self._for_one(_("Remove closing date"), self._keep, lambda row: row.closes_on)
        self._for_one(
            _("Put back in service"),
            self._keep,
            lambda row: row.status is OnlineStatus.OUT_OF_SERVICE,
        )
        self._for_one(_("Edit…"), self._edit, lambda row: True, needs_gtnet=False)
        self._for_one(_("Delete"), self._delete, lambda row: True, needs_gtnet=False)

    def _for_peers(
        self,
        text: str,
        run: Callable[[list[PeerRow]], Awaitable[object]],
        icon: str,
        is_allowed: Callable[[], bool],
    ) -> QAction:
        def is_possible(rows: list[PeerRow]) -> bool:
            return is_allowed() and bool(rows) and not any(row.is_own for row in rows)

        action = self.table.add_row_action(text, run, when=is_possible, icon=icon)
        self.peer_menu.addAction(action)
        return action

    def _for_one(
        self,
        text: str,
        run: Callable[[PeerRow], Awaitable[object]],
        holds: Callable[[PeerRow], object],
        *,
        needs_gtnet: bool = True,
    ) -> None:
        def is_possible(rows: list[PeerRow]) -> bool:
            is_allowed = self.standing.can_act if needs_gtnet else self.standing.can_manage
            return is_allowed and len(rows) == 1 and not rows[0].is_own and bool(holds(rows[0]))

        action = self.table.add_row_action(text, lambda rows: run(rows[0]), when=is_possible)
        self.peer_menu.addAction(action)

    def _new_action(self, text: str, run: Callable[[], Awaitable[object]]) -> QAction:
        action = QAction(text, self)
        action.setEnabled(False)
        action.triggered.connect(self.live.slot(run))
        return action

    def details_of(self, peer_id: int) -> PeerDetails | None:
        """The peer's details widget, or None until its row has been expanded."""
        room = self._room_of(peer_id)
        return found if isinstance(found := self.table.indexWidget(room), PeerDetails) else None

    def _room_of(self, peer_id: int) -> QModelIndex:
        return self.table.rows_model.index(0, 0, self.table.rows_model.index_of(peer_id))

    def _open(self, index: QModelIndex) -> None:
        row = self.table.rows[index.row()]
        if self.details_of(row.id) is None:
            details = PeerDetails(self.live, row, lambda: self.standing)
            self.table.setIndexWidget(self._room_of(row.id), details)
        self.table.select(row.id)
        self.table.scrollTo(self._room_of(row.id))

    def _fill_details(self) -> None:
        for row in self.table.rows:
            if details := self.details_of(row.id):
                details.show_peer(row)

    async def _check(self, rows: list[PeerRow]) -> None:
        lines = await self.live.call(gtnet.check_status, [row.id for row in rows])
        self.refresher.request()  # a GT server does not tell of the change
        await dialogs.tell(self, "\n".join(lines))

    async def _shake_hands(self, row: PeerRow) -> None:
        await self.live.call(gtnet.shake_hands, row.id)

    async def _refresh_tokens(self, row: PeerRow) -> None:
        await self.live.call(gtnet.refresh_tokens, row.id)
        await dialogs.tell(self, _("Both tokens are replaced."))

    async def _discard(self, row: PeerRow) -> None:
        question = _("Allow a new handshake with {peer}?").format(peer=row.address)
        detail = _(
            "Its tokens are discarded, and whoever next names its address gets new ones. Make sure"
            " that its administrator has asked for this."
        )
        if await dialogs.confirm(self, question, detail, _("Allow")):
            await self.live.call(gtnet.allow_new_handshake, row.id)

    async def _keep(self, row: PeerRow) -> None:
        question = _("Keep {peer} in service?").format(peer=row.address)
        detail = _("Its announced discontinuation is forgotten, and this desk goes on calling it.")
        if await dialogs.confirm(self, question, detail, _("Keep in service")):
            await self.live.call(gtnet.keep_in_service, row.id)

    async def _edit(self, row: PeerRow | None) -> None:
        if (peer_id := await setup_forms.edit_peer(self.live, row)) is not None:
            self.table.select(peer_id)

    async def _delete(self, row: PeerRow) -> None:
        question = _("Delete {peer}?").format(peer=row.address)
        detail = _("Its tokens, messages and exchange log go too.")
        if await dialogs.confirm(self, question, detail, _("Delete")):
            await self.live.call(gtnet.delete_peer, row.id)
