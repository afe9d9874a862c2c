"""Works off the open delivery attempts: all peers side by side, each one's messages in order."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, select, update

from gtdesk import clock
from gtdesk.gtnet import calls, journal, outbox, peers
from gtdesk.gtnet.access import in_parallel
from gtdesk.gtnet.codes import CANCELLATIONS, OPEN_ATTEMPTS, AttemptStatus, MessageCode, Reason
from gtdesk.gtnet.delivery_rules import has_expired, status_without_trying
from gtdesk.gtnet.journal import PeerMessage
from gtdesk.gtnet.peers import Peer
from gtdesk.gtnet.wire import Content
from gtdesk.i18n import _
from gtdesk.queue import Transactions
from gtdesk.store.schema.gtnet_messages import attempt, peer_message


class _Open(NamedTuple):
    id: int
    status: AttemptStatus
    message: PeerMessage
    content: Content


def deliver(access: Transactions, subjects: Collection[MessageCode]) -> Counter[AttemptStatus]:
    """Returns how many of the attempts that were open are now in each status."""
    with access.read() as db:
        by_peer = _open_attempts(db, subjects)
        targets = [peer for peer in peers.every_peer(db) if peer.id in by_peer]
    ends = in_parallel(lambda peer: _deliver_to(access, peer, by_peer[peer.id]), targets)
    return Counter(status for statuses in ends for status in statuses)


def _open_attempts(db: Connection, subjects: Collection[MessageCode]) -> dict[int, list[_Open]]:
    found = defaultdict(list)
    are_open = attempt.c.status.in_(OPEN_ATTEMPTS) & peer_message.c.code.in_(subjects)
    query = select(attempt).join(peer_message).where(are_open).order_by(attempt.c.message_id)
    for row in db.execute(query).all():
        if message := journal.by_id(db, row.message_id):
            content = journal.content_of(db, message)
            found[row.peer_id].append(_Open(row.id, AttemptStatus(row.status), message, content))
    return found


def _deliver_to(access: Transactions, peer: Peer, attempts: list[_Open]) -> list[AttemptStatus]:
    statuses, is_silent = [], False
    for each in attempts:
        is_expired = has_expired(each.message.subject, each.message.parameters, clock.now())
        status = status_without_trying(each.status, peer, is_expired=is_expired)
        values: dict[str, object] = {}
        if status is None and is_silent:
            status = each.status  # one timeout is waited for, not one for every message
        elif status is None:
            failure = _send(access, peer, each)
            is_silent = isinstance(failure, calls.CallTimedOut)
            status, values = _after(each, peer, failure)
        if values or status is not each.status:
            with access.write() as db:
                db.execute(update(attempt).filter_by(id=each.id).values(status=status, **values))
                outbox.sum_up(db, each.message.id)
        statuses.append(status)
    return statuses


def _send(access: Transactions, peer: Peer, each: _Open) -> calls.CallFailed | None:
    try:
        calls.call(access, peer, each.content, at=each.message.at)
    except calls.CallFailed as failure:
        return failure
    return None


def _after(
    each: _Open, peer: Peer, failure: calls.CallFailed | None
) -> tuple[AttemptStatus, dict[str, object]]:
    if isinstance(failure, calls.NotSent):
        return each.status, {"error": str(failure)}
    now = clock.now()
    tried: dict[str, object] = {"tries": attempt.c.tries + 1, "tried_at": now}
    if isinstance(failure, calls.CallRefused) and each.message.subject in CANCELLATIONS.values():
        if failure.reply.lacks_handler:
            error = _(
                "{peer} cannot take cancellations, and still believes the announcement; tell its"
                " administrator."
            )
            return AttemptStatus.REFUSED, tried | {"error": error.format(peer=peer.address)}
        if failure.reply.reason == Reason.NO_ORIGINAL:
            return AttemptStatus.REFUSED, tried | {"error": str(failure)}
    if failure is not None:
        return AttemptStatus.RETRYABLE, tried | {"error": str(failure)}
    return AttemptStatus.DELIVERED, tried | {
        "error": None,
        "is_delivered": True,
        "delivered_at": now,
    }
