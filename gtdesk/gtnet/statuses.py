"""Finds out which peers are online, and tells them when our settings change."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from gtdesk.gtnet import calls, journal, peers
from gtdesk.gtnet.access import in_parallel
from gtdesk.gtnet.codes import Delivery, MessageCode, OnlineStatus, ServiceState
from gtdesk.gtnet.peers import Peer
from gtdesk.gtnet.settings import OWN_ID
from gtdesk.gtnet.wire import Content
from gtdesk.queue import Transactions


class StatusCheck(NamedTuple):
    address: str
    status: OnlineStatus | None  # None: it was skipped or we have no network, and its status stays
    problem: str = ""

    @property
    def line(self) -> str:
        if self.status is None:
            return self.problem
        return f"{self.address}: {self.status.label}. {self.problem}".strip()


def check(access: Transactions, targets: Sequence[Peer]) -> list[StatusCheck]:
    return in_parallel(partial(_check, access), targets)


def broadcast_settings(access: Transactions) -> dict[str, str | None]:
    """Each recipient's address, with the reason if it was not reached. Nothing is retried."""
    with access.write() as db:
        targets = [peer for peer in peers.every_peer(db) if peer.gets_broadcasts]
        if not targets:
            return {}
        message_id = journal.record_sent(
            db, OWN_ID.read(db), Content(code=MessageCode.SETTINGS_CHANGED)
        )

    def tell(peer: Peer) -> tuple[str, str | None]:
        try:
            calls.call(access, peer, Content(code=MessageCode.SETTINGS_CHANGED, id=message_id))
        except calls.CallFailed as error:
            return peer.address, str(error)
        return peer.address, None

    problems = dict(in_parallel(tell, targets))
    with access.write() as db:
        delivery = Delivery.DELIVERED if None in problems.values() else Delivery.FAILED
        journal.set_delivery(db, message_id, delivery)
    return problems


def _check(access: Transactions, peer: Peer) -> StatusCheck:
    status, problem = OnlineStatus.ONLINE, ""
    try:
        with suppress(calls.CallRefused):  # a refusal, too, is a reply in the protocol
            calls.call(access, peer, Content(code=MessageCode.PING))
    except calls.NotSent as error:
        if peer.is_unavailable:
            return StatusCheck(peer.address, None, str(error))
        status, problem = OnlineStatus.UNKNOWN, str(error)
    except calls.NoNetwork as error:
        return StatusCheck(peer.address, None, str(error))
    except calls.NoReply as error:
        status, problem = OnlineStatus.OFFLINE, str(error)
    with access.write() as db:
        peers.set_status(db, peer.id, status)
        for now in peers.every_peer(db, peer.id):
            is_open = now.status is OnlineStatus.ONLINE and not now.is_busy
            state = ServiceState.OPEN if is_open else ServiceState.CLOSED
            peers.set_service_states(db, peer.id, state)
    return StatusCheck(peer.address, status, problem)
