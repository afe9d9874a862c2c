"""Answers a request: the checks that all messages pass, in the protocol's order."""

from collections.abc import Mapping
from datetime import timedelta
from http import HTTPStatus
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import to_json
from sqlalchemy import Connection, select

from gtdesk import clock
from gtdesk.gtnet import addresses, admission, entries, journal, own, peers, quotas, tokens, wire
from gtdesk.gtnet.access import FollowUps
from gtdesk.gtnet.codes import (
    CANCELLATIONS,
    COUNTED,
    REQUESTS,
    RETRIED,
    Direction,
    MessageCode,
    Reason,
)
from gtdesk.gtnet.handlers import HANDLERS
from gtdesk.gtnet.incoming import Incoming
from gtdesk.gtnet.payloads import CLOCK_SKEW
from gtdesk.gtnet.wire import Content, Dialect, Envelope, MessageRefused
from gtdesk.queue import Transactions
from gtdesk.store.schema.gtnet_messages import peer_message


class Response(NamedTuple):
    status: HTTPStatus
    envelope: dict[str, Any] | None = None


def receive(
    access: Transactions, token: str | None, body: bytes, follow_ups: FollowUps
) -> Response:
    """Answer one request. Every outcome within the protocol, also a refusal, has status 200."""
    if (fields := wire.parsed(body)) is None:
        return Response(HTTPStatus.BAD_REQUEST)
    is_handshake = fields.get("messageCode") == MessageCode.HANDSHAKE
    dialect = wire.dialect_of(fields)
    with access.write() as db:
        if not own.is_on(db):
            return Response(HTTPStatus.SERVICE_UNAVAILABLE)
        peer = None if is_handshake else _authenticated(db, token, fields.get("sourceDomain"))
        if peer is None and not is_handshake:
            return Response(HTTPStatus.UNAUTHORIZED)
        try:
            envelope = _checked(fields, dialect)
            if peer is None:
                reply = admission.shake_hands(db, envelope, follow_ups)
            else:
                reply = _handle(Incoming(db, peer, envelope, token, follow_ups, dialect))
        except MessageRefused as refusal:
            reply = refusal.reply
        if dialect is Dialect.OLD_GT:
            reply = reply.in_old_dialect()
        answer = Envelope.around(reply, entries.ours(db), clock.now())
    return Response(HTTPStatus.OK, answer.as_json())


def _authenticated(db: Connection, token: str | None, sender: object) -> peers.Peer | None:
    if (peer_id := tokens.holder_of(db, token)) is None or not isinstance(sender, str):
        return None
    peer = peers.by_id(db, peer_id)
    return peer if addresses.are_same(sender, peer.address) else None


def _checked(fields: Mapping[str, Any], dialect: Dialect) -> Envelope:
    code = fields.get("messageCode")
    if isinstance(code, int) and MessageCode(code) is MessageCode.UNKNOWN:
        raise MessageRefused(Reason.UNKNOWN_CODE, "The message code is unknown.")
    try:
        envelope = Envelope.model_validate(fields)
    except ValidationError as error:
        raise MessageRefused(Reason.INVALID, wire.fault_in("The envelope", error)) from None
    if len(to_json(envelope.payload)) > wire.MOST_PAYLOAD_BYTES:
        raise MessageRefused(Reason.TOO_LARGE, "The payload is larger than 2 MiB.")
    if envelope.entry and not addresses.are_same(envelope.entry.address, envelope.sender):
        raise MessageRefused(Reason.DOMAIN_MISMATCH, "The public entry names another domain.")
    if dialect is not Dialect.OLD_GT:
        _check_ids(envelope)
    age = clock.now() - envelope.at
    if age < -CLOCK_SKEW or (age > CLOCK_SKEW and envelope.subject not in RETRIED):
        raise MessageRefused(Reason.CLOCK_SKEW, "The clocks differ by more than five minutes.")
    return envelope


def _is_stored(envelope: Envelope) -> bool:
    """Whether messages of this code are stored, and so need an id that reveals repeats."""
    return MessageCode.PING < envelope.code < MessageCode.QUOTE_QUERY


def _check_ids(envelope: Envelope) -> None:
    if _is_stored(envelope) and envelope.id is None:
        raise MessageRefused(Reason.INVALID, "The message has no id.")
    if (envelope.cancels_id is not None) != (envelope.subject in CANCELLATIONS.values()):
        raise MessageRefused(Reason.INVALID, "A cancellation, and nothing else, names an original.")


def _handle(incoming: Incoming) -> Content:
    db, peer, envelope = incoming.db, incoming.peer, incoming.envelope
    entries.store_peer_entry(db, peer.id, envelope)
    if (handler := HANDLERS.get(envelope.subject)) is None:
        raise MessageRefused(Reason.NO_HANDLER, "This instance does not handle such messages.")
    if _is_stored(envelope) and (earlier := journal.received_as(db, peer.id, envelope.id)):
        return _repeated_answer(db, earlier)
    if envelope.subject is MessageCode.DATA_REQUEST and _is_cooling_off(db, peer.id):
        raise MessageRefused(
            Reason.COOLING_OFF, "It is too early to ask again.", MessageCode.DATA_REJECTED
        )
    if envelope.subject in COUNTED and not quotas.may_receive(
        db, peer.id, own.setup_of(db).daily_limit
    ):
        raise MessageRefused(
            Reason.DAILY_LIMIT, "The daily limit is used up.", MessageCode.DAILY_LIMIT
        )
    return handler(incoming)


def _repeated_answer(db: Connection, earlier: journal.PeerMessage) -> Content:
    if earlier.subject not in REQUESTS:
        outcome = MessageCode.PROCESSED
    elif answer := journal.answer_to(db, earlier):
        return journal.content_of(db, answer).model_copy(update={"answers_id": None})
    else:
        outcome = MessageCode.DEFERRED
    return Content(code=outcome, reason=Reason.DUPLICATE.value, text="Already received")


def _is_cooling_off(db: Connection, peer_id: int) -> bool:
    rejections = select(peer_message.c.at, peer_message.c.wait_days).filter_by(
        peer_id=peer_id, direction=Direction.SENT, code=MessageCode.DATA_REJECTED
    )
    return any(clock.now() < at + timedelta(days) for at, days in db.execute(rejections))
