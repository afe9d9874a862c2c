"""The peers that have been out of reach for a while."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from gtdesk.gtnet.codes import Direction, OnlineStatus
from gtdesk.gtnet.views import attempts, peers
from gtdesk.store.schema.gtnet_messages import peer_message


class SilentPeer(NamedTuple):
    id: int
    address: str
    since: datetime
    undelivered: int


def silent_peers(db: Connection, before: datetime) -> list[SilentPeer]:
    """Those that lack a message from `before`, and exchange partners offline and unheard since."""
    waiting = [each for each in attempts.undelivered(db) if each.is_open]
    received = select(peer_message.c.peer_id, func.max(peer_message.c.at)).where(
        peer_message.c.direction == int(Direction.RECEIVED)
    )
    heard_at = dict(db.execute(received.group_by(peer_message.c.peer_id)).all())
    found = []
    for peer in peers.peer_rows(db, as_admin=False):
        theirs = [each.message_at for each in waiting if each.target == peer.address]
        is_missed = peer.granted and peer.status is OnlineStatus.OFFLINE
        last_heard = heard_at.get(peer.id, peer.handshake_at)
        if theirs and min(theirs) < before:
            found.append(SilentPeer(peer.id, peer.address, min(theirs), len(theirs)))
        elif is_missed and not peer.is_in_maintenance and last_heard and last_heard < before:
            found.append(SilentPeer(peer.id, peer.address, last_heard, 0))
    return found
