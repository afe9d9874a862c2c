"""The messages under one instance, in threads."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, exists, func, select, true

from gtdesk import clock, formats
from gtdesk.gtnet import parameters
from gtdesk.gtnet.codes import (
    CANCELLATIONS,
    OPEN_ATTEMPTS,
    REQUESTS,
    RETRIED,
    Delivery,
    Direction,
    MessageCode,
    MessageParameter,
)
from gtdesk.gtnet.delivery_rules import has_begun, has_expired
from gtdesk.gtnet.parameters import Parameters
from gtdesk.gtnet.tokens import without_tokens
from gtdesk.gtnet.views.features import features_of
from gtdesk.i18n import _
from gtdesk.store.masking import masked
from gtdesk.store.schema.gtnet import peer
from gtdesk.store.schema.gtnet_messages import attempt, message_parameter, peer_message

MOST_MESSAGES = 2000

_MESSAGE = peer_message.c

IS_CUT_SYNC_REPLY = (
    (_MESSAGE.code == MessageCode.SYNC_REPLY)
    & (_MESSAGE.direction == Direction.SENT)
    & _MESSAGE.wording.is_not(None)
)


@dataclass(frozen=True)
class MessageRow:
    id: int
    address: str
    at: datetime
    direction: Direction
    subject: MessageCode
    text: str
    detail: str  # its parameters in words
    is_for_admins: bool
    is_read: bool
    delivery: Delivery
    is_open: bool  # a request without an answer
    is_cancelled: bool
    can_be_cancelled: bool
    replies: tuple["MessageRow", ...] = ()

    @property
    def is_to_be_answered(self) -> bool:
        return self.is_open and self.direction is Direction.RECEIVED


def is_open_request() -> ColumnElement[bool]:
    """SQL for a request without an answer. One of ours also ends if it fails or is repeated."""
    other = peer_message.alias("other")
    is_answered = exists().where(
        other.c.answers_id == _MESSAGE.id, other.c.code != MessageCode.ADMIN_MESSAGE
    )
    is_repeated = exists().where(
        *(other.c[name] == _MESSAGE[name] for name in ("peer_id", "direction", "code")),
        other.c.id > _MESSAGE.id,
        other.c.delivery != Delivery.FAILED,
    )
    is_over = (_MESSAGE.delivery == Delivery.FAILED) | is_repeated
    is_theirs = _MESSAGE.direction == Direction.RECEIVED
    return _MESSAGE.code.in_(REQUESTS) & ~is_answered & (is_theirs | ~is_over)


def is_unread(*, as_admin: bool) -> ColumnElement[bool]:
    """SQL for an unread message that matters. GT leaves routine ones unread too."""
    is_news = _MESSAGE.code.in_((*RETRIED, MessageCode.DATA_REVOKED)) & _shown(as_admin)
    return is_news & (_MESSAGE.direction == Direction.RECEIVED) & ~_MESSAGE.is_read


def count_news(db: Connection, *, as_admin: bool) -> int:
    """Unread messages, and requests that wait for our answer."""
    is_owed = is_open_request() & (_MESSAGE.direction == Direction.RECEIVED)
    counted = select(func.count(_MESSAGE.id)).where(is_unread(as_admin=as_admin) | is_owed)
    return db.scalars(counted).one()


def threads(db: Connection, peer_id: int | None, *, as_admin: bool) -> list[MessageRow]:
    """The newest first, each with all replies in the order of time. Without a peer: everyone's."""
    chosen = [_shown(as_admin), true() if peer_id is None else _MESSAGE.peer_id == peer_id]
    query = select(peer_message, peer.c.address, is_open_request().label("is_open")).join(peer)
    found = db.execute(query.where(*chosen).order_by(_MESSAGE.id.desc()).limit(MOST_MESSAGES)).all()
    given = parameters_of(db, *chosen)
    cancelled = {(row.peer_id, row.direction, row.cancels_id) for row in found if row.cancels_id}
    lapsed = lapsed_announcements(db)
    roots: dict[int, int] = {}
    members: dict[int, list[MessageRow]] = defaultdict(list)
    for row in reversed(found):
        subject, is_ours = MessageCode(row.code), row.direction == Direction.SENT
        is_cancelled = (
            row.peer_id,
            row.direction,
            row.id if is_ours else row.their_id,
        ) in cancelled
        is_standing = is_ours and subject in CANCELLATIONS and not is_cancelled
        roots[row.id] = roots.get(row.answers_id, row.id)
        members[roots[row.id]].append(
            MessageRow(
                id=row.id,
                address=masked(row.address),
                at=row.at,
                direction=Direction(row.direction),
                subject=subject,
                text=without_secrets(row.wording),
                detail=in_words(given[row.id]),
                is_for_admins=bool(row.visibility),
                is_read=is_ours or row.is_read,
                delivery=_delivery(row, has_lapsed=row.id in lapsed),
                is_open=bool(row.is_open),
                is_cancelled=is_cancelled,
                can_be_cancelled=is_standing and not has_begun(given[row.id], clock.now()),
            )
        )
    by_activity = sorted(members.values(), key=lambda thread: thread[-1].id, reverse=True)
    return [replace(first, replies=tuple(replies)) for first, *replies in by_activity]


def without_secrets(text: str | None) -> str:
    return without_tokens(masked(text or ""))


def lapsed_announcements(db: Connection) -> set[int]:
    """Those that are over, and whose open attempts task 25 has yet to mark as expired."""
    if not features_of(db).attempt_status:
        return set()
    is_open = _MESSAGE.id.in_(
        select(attempt.c.message_id).where(attempt.c.status.in_(OPEN_ATTEMPTS))
    )
    given = parameters_of(db, is_open)
    return {
        row.id
        for row in db.execute(select(_MESSAGE.id, _MESSAGE.code).where(is_open))
        if given[row.id] and has_expired(MessageCode(row.code), given[row.id], clock.now())
    }


def parameters_of(db: Connection, *conditions: ColumnElement[bool]) -> dict[int, dict[str, str]]:
    """Only those that we know by name, which leaves GT's tokens unread."""
    found: dict[int, dict[str, str]] = defaultdict(dict)
    if not features_of(db).parameters:
        return found
    known = message_parameter.c.name.in_([name.value for name in MessageParameter])
    query = select(message_parameter).join(peer_message).where(known, *conditions)
    for message_id, name, value in db.execute(query):
        found[message_id][name] = value
    return found


def in_words(given: Parameters) -> str:
    if window := parameters.window(given):
        start, end = (formats.moment(each)[:-3] for each in window)
        return _("{start} to {end}").format(start=start, end=end)
    if day := parameters.closing_day(given):
        return _("From {day}").format(day=day)
    if MessageParameter.KINDS in given:
        return ", ".join(kind.label for kind in parameters.kinds(given))
    return ""


def _delivery(row: Row[Any], *, has_lapsed: bool) -> Delivery:
    """GT leaves the status of a received message at Pending."""
    if row.direction == Direction.RECEIVED:
        return Delivery.DELIVERED
    stored = Delivery(row.delivery)
    return Delivery.FAILED if has_lapsed and stored is Delivery.PENDING else stored


def _shown(as_admin: bool) -> ColumnElement[bool]:
    return true() if as_admin else _MESSAGE.visibility == 0
