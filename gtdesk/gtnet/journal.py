"""The stored messages, sent and received. No token is ever among them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from gtdesk import clock
from gtdesk.gtnet import tokens
from gtdesk.gtnet.codes import RETRIED, Delivery, Direction, MessageCode
from gtdesk.gtnet.parameters import Parameters
from gtdesk.gtnet.settings import LAST_MESSAGE_ID
from gtdesk.gtnet.wire import Content, wrapped
from gtdesk.store.masking import TOKEN_PARAMETER
from gtdesk.store.schema.base import storable
from gtdesk.store.schema.gtnet_messages import message_parameter, peer_message

# Ids count the seconds since then, so that not even a store that was lost or copied repeats one.
ID_EPOCH = datetime(2026, 1, 1, tzinfo=UTC)
LATEST_ID_BY_CLOCK = 2_000_000_000

_COLUMN = peer_message.c


@dataclass(frozen=True)
class PeerMessage:
    id: int
    peer_id: int
    at: datetime
    direction: Direction
    subject: MessageCode
    their_id: int | None
    answers_id: int | None
    cancels_id: int | None
    text: str | None
    visibility: int
    wait_days: int
    parameters: Parameters


def record_sent(
    db: Connection,
    peer_id: int,
    content: Content,
    *,
    answers: int | None = None,
    delivery: Delivery = Delivery.PENDING,
) -> int:
    """Store a sent message and return its id. `answers` is the id of a stored message."""
    values = {"direction": Direction.SENT, "delivery": delivery, "is_read": True}
    return _record(db, peer_id, content, answers_id=answers, at=clock.now(), **values)


def record_received(
    db: Connection, peer_id: int, content: Content, at: datetime, *, answers: int | None = None
) -> int:
    """Store a received message, as unread only if a person wrote it or must act on it."""
    is_news = content.subject in (*RETRIED, MessageCode.DATA_REQUEST, MessageCode.DATA_REVOKED)
    values = {"direction": Direction.RECEIVED, "delivery": Delivery.DELIVERED, "at": at}
    return _record(
        db, peer_id, content, answers_id=answers, their_id=content.id, is_read=not is_news, **values
    )


def find(db: Connection, *conditions: ColumnElement[bool]) -> list[PeerMessage]:
    """Oldest first."""
    parameters: dict[int, dict[str, str]] = {}
    theirs = select(message_parameter).join(peer_message).where(*conditions)
    for message_id, name, value in db.execute(theirs):
        parameters.setdefault(message_id, {})[name] = value
    return [
        PeerMessage(
            row.id,
            row.peer_id,
            row.at,
            Direction(row.direction),
            MessageCode(row.code),
            row.their_id,
            row.answers_id,
            row.cancels_id,
            row.wording,
            row.visibility,
            row.wait_days,
            parameters.get(row.id, {}),
        )
        for row in db.execute(select(peer_message).where(*conditions).order_by(_COLUMN.id))
    ]


def by_id(db: Connection, message_id: int | None) -> PeerMessage | None:
    return next(iter(find(db, _COLUMN.id == message_id)), None)


def received_as(db: Connection, peer_id: int, their_id: int | None) -> PeerMessage | None:
    if their_id is None:
        return None
    is_theirs = (_COLUMN.peer_id == peer_id) & (_COLUMN.direction == Direction.RECEIVED)
    return next(iter(find(db, is_theirs, _COLUMN.their_id == their_id)), None)


def answer_to(db: Connection, message: PeerMessage) -> PeerMessage | None:
    """The message that decides a request. An admin message about it does not count."""
    answers = find(db, _COLUMN.answers_id == message.id, _COLUMN.code != MessageCode.ADMIN_MESSAGE)
    return next(iter(answers), None)


def content_of(db: Connection, message: PeerMessage) -> Content:
    """A message of ours as it is sent, the first time and every other."""
    answered = by_id(db, message.answers_id)
    return Content(
        code=message.subject,
        id=message.id,
        answers_id=answered.their_id if answered else None,
        cancels_id=message.cancels_id,
        wrapped=wrapped(message.parameters),
        text=message.text,
        visibility=message.visibility,
        wait_days=message.wait_days or None,
    )


def set_delivery(db: Connection, message_id: int, delivery: Delivery) -> None:
    differs = (_COLUMN.id == message_id) & (_COLUMN.delivery != delivery)
    db.execute(update(peer_message).where(differs).values(delivery=delivery))


def mark_read(db: Connection, message_ids: Collection[int]) -> None:
    unread = _COLUMN.id.in_(message_ids) & ~_COLUMN.is_read
    db.execute(update(peer_message).where(unread).values(is_read=True))


def remove(db: Connection, *conditions: ColumnElement[bool]) -> int:
    """Delete messages. Their replies stay, and no longer belong to a thread."""
    doomed = select(_COLUMN.id).where(*conditions).correlate(None)
    db.execute(update(peer_message).where(_COLUMN.answers_id.in_(doomed)).values(answers_id=None))
    return db.execute(delete(peer_message).where(*conditions)).rowcount


def notice_renumbering(db: Connection, peer_id: int, handshake_id: int | None) -> None:
    """Forget a peer's message ids if it has started counting anew, as after a lost store.

    Otherwise its new messages would be dropped as repeats.
    """
    theirs = (_COLUMN.peer_id == peer_id) & (_COLUMN.direction == Direction.RECEIVED)
    highest = db.scalar(select(func.max(_COLUMN.their_id)).where(theirs))
    if handshake_id is not None and highest is not None and handshake_id <= highest:
        db.execute(update(peer_message).where(theirs).values(their_id=None))


def _record(db: Connection, peer_id: int, content: Content, **values: object) -> int:
    message_id = _unused_id(db)
    db.execute(
        insert(peer_message).values(
            id=message_id,
            peer_id=peer_id,
            code=content.code,
            cancels_id=content.cancels_id,
            wording=content.text and tokens.without_tokens(content.text),
            visibility=content.visibility,
            reason=content.reason and tokens.without_tokens(content.reason),
            wait_days=content.wait_days or 0,
            **values,
        )
    )
    for name, value in {storable(n): v for n, v in content.parameters.items()}.items():
        if name != TOKEN_PARAMETER:
            row = {"message_id": message_id, "name": name, "value": tokens.without_tokens(value)}
            db.execute(insert(message_parameter).values(row))
    return message_id


def _unused_id(db: Connection) -> int:
    by_clock = min(int((clock.now() - ID_EPOCH).total_seconds()), LATEST_ID_BY_CLOCK)
    highest = db.scalar(select(func.max(_COLUMN.id))) or 0
    message_id = max(by_clock, highest + 1, LAST_MESSAGE_ID.read(db) + 1)
    LAST_MESSAGE_ID.write(db, message_id)
    return message_id
