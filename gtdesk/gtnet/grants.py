"""Asks for an exchange, answers such a request, and ends an exchange."""

from collections.abc import Sequence

from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.errors import DeskError
from gtdesk.gtnet import calls, conversation, journal, own, parameters, peers
from gtdesk.gtnet.access import FollowUps
from gtdesk.gtnet.codes import Direction, ExchangeKind, MessageCode
from gtdesk.gtnet.journal import PeerMessage
from gtdesk.gtnet.payloads import DataRequest
from gtdesk.gtnet.peers import Peer
from gtdesk.gtnet.wire import Content, checked_text, wrapped
from gtdesk.i18n import _
from gtdesk.queue import Transactions

ANSWERS = (MessageCode.DATA_ACCEPTED, MessageCode.DATA_REJECTED)
WAIT_DAYS = (0, 365)


def request(
    access: Transactions,
    peer_id: int,
    kinds: Sequence[ExchangeKind],
    text: str | None,
    follow_ups: FollowUps,
) -> bool:
    """True if it is granted at once, False if the peer's administrator will decide."""
    _require_some(kinds)
    with access.read() as db:
        peer = peers.by_id(db, peer_id)
    content = Content(
        code=MessageCode.DATA_REQUEST,
        wrapped=wrapped(parameters.of_kinds(kinds)),
        payload=DataRequest(kinds=[kind.name for kind in kinds]).as_json(),
        text=checked_text(text),
    )
    request_id, reply = conversation.send(access, peer, content)
    if reply.subject not in ANSWERS:
        return False
    with access.write() as db:
        journal.record_received(db, peer_id, reply, clock.now(), answers=request_id)
        settle(db, peer, kinds, reply.subject, follow_ups)
    if reply.subject is MessageCode.DATA_REJECTED:
        raise calls.CallRefused(peer, reply)
    return True


def answer(
    access: Transactions,
    request_id: int,
    follow_ups: FollowUps,
    *,
    accept: bool,
    text: str | None = None,
    wait_days: int = 0,
) -> str | None:
    """The decision holds even if the peer cannot be told; then the result says why not.

    A peer that does not listen learns of it when it asks again.
    """
    peers.check_range(_("Days until it may ask again"), wait_days, WAIT_DAYS)
    with access.write() as db:
        own.require_on(db)
        asked = _open_request(db, request_id)
        peer = peers.by_id(db, asked.peer_id)
        content = Content(
            code=MessageCode.DATA_ACCEPTED if accept else MessageCode.DATA_REJECTED,
            answers_id=asked.their_id,
            text=checked_text(text),
            wait_days=None if accept else wait_days or None,
        )
        answer_id = journal.record_sent(db, peer.id, content, answers=asked.id)
        journal.mark_read(db, [asked.id])
        kinds = parameters.kinds(asked.parameters)
        peers.set_grants(db, peer.id, kinds, granted=accept)
    problem = _tell(access, peer, answer_id, content)
    if accept and problem is None:
        with access.write() as db:
            follow_ups.granted(db, peer.address)
    return problem


def revoke(
    access: Transactions, peer_id: int, kinds: Sequence[ExchangeKind], text: str | None
) -> str | None:
    """The exchange ends even if the peer cannot be told; then the result says why not."""
    _require_some(kinds)
    content = Content(
        code=MessageCode.DATA_REVOKED,
        wrapped=wrapped(parameters.of_kinds(kinds)),
        text=checked_text(text),
    )
    with access.write() as db:
        own.require_on(db)
        peer = peers.by_id(db, peer_id)
        message_id = journal.record_sent(db, peer_id, content)
        peers.set_grants(db, peer_id, kinds, granted=False)
    return _tell(access, peer, message_id, content)


def settle(
    db: Connection,
    peer: Peer,
    kinds: Sequence[ExchangeKind],
    answer: MessageCode,
    follow_ups: FollowUps,
) -> None:
    is_granted = answer is MessageCode.DATA_ACCEPTED
    peers.set_grants(db, peer.id, kinds, granted=is_granted)
    if is_granted:
        follow_ups.granted(db, peer.address)


def _tell(access: Transactions, peer: Peer, message_id: int, content: Content) -> str | None:
    try:
        conversation.send_stored(access, peer, message_id, content)
    except calls.CallFailed as error:
        return str(error)
    return None


def _open_request(db: Connection, message_id: int) -> PeerMessage:
    found = journal.by_id(db, message_id)
    kind = (found.subject, found.direction) if found else None
    if (
        found
        and kind == (MessageCode.DATA_REQUEST, Direction.RECEIVED)
        and not journal.answer_to(db, found)
    ):
        return found
    raise DeskError(_("Message {id} is no open data request.").format(id=message_id))


def _require_some(kinds: Sequence[ExchangeKind]) -> None:
    if not kinds:
        raise DeskError(_("Choose at least one kind of prices."))
