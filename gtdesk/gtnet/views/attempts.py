"""Delivery attempts, one by one and by message."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, select

from gtdesk.gtnet.codes import OPEN_ATTEMPTS, AttemptStatus, Delivery, MessageCode
from gtdesk.gtnet.delivery_rules import delivery_of
from gtdesk.gtnet.parameters import Parameters
from gtdesk.gtnet.views.features import features_of, if_present
from gtdesk.gtnet.views.messages import (
    in_words,
    lapsed_announcements,
    parameters_of,
    without_secrets,
)
from gtdesk.store.masking import masked
from gtdesk.store.schema.gtnet import peer
from gtdesk.store.schema.gtnet_messages import attempt, peer_message


@dataclass(frozen=True)
class AttemptRow:
    id: int
    message_id: int
    message_at: datetime
    subject: MessageCode
    about: str
    target: str
    status: AttemptStatus
    tries: int | None  # None where GT does not count them
    tried_at: datetime | None
    delivered_at: datetime | None
    error: str
    next_try_at: datetime | None = None  # None unless it is open and a run is planned

    @property
    def is_open(self) -> bool:
        return self.status in OPEN_ATTEMPTS


@dataclass(frozen=True)
class Mailing:
    """A message with the attempts of all its targets."""

    attempts: tuple[AttemptRow, ...]

    @property
    def delivery(self) -> Delivery:
        return delivery_of([each.status for each in self.attempts])

    @property
    def reached(self) -> int:
        return sum(each.status is AttemptStatus.DELIVERED for each in self.attempts)


def under(db: Connection, peer_id: int) -> list[AttemptRow]:
    """The attempts of this instance's messages, and those that are addressed to it."""
    return _rows(db, (peer_message.c.peer_id == peer_id) | (attempt.c.peer_id == peer_id))


def undelivered(db: Connection) -> list[AttemptRow]:
    """The attempts that are open or have failed, for all peers."""
    return _rows(db, ~attempt.c.is_delivered)


def mailings(db: Connection) -> list[Mailing]:
    by_message = defaultdict(list)
    for row in _rows(db):
        by_message[row.message_id].append(row)
    return [Mailing(tuple(rows)) for rows in by_message.values()]


def _rows(db: Connection, *conditions: ColumnElement[bool]) -> list[AttemptRow]:
    is_detailed = features_of(db).attempt_status
    details = attempt.c["status", "tries", "tried_at", "error"]
    query = (
        select(
            *attempt.c["id", "message_id", "is_delivered", "delivered_at"],
            *(if_present(is_detailed, column) for column in details),
            *peer_message.c["at", "code", "wording"],
            peer.c.address,
        )
        .join_from(attempt, peer_message)
        .join(peer, peer.c.id == attempt.c.peer_id)
        .where(*conditions)
        .order_by(peer_message.c.at.desc(), attempt.c.message_id.desc(), peer.c.address)
    )
    given = parameters_of(db, peer_message.c.id.in_(select(attempt.c.message_id)))
    lapsed = lapsed_announcements(db)
    return [
        AttemptRow(
            row.id,
            row.message_id,
            row.at,
            MessageCode(row.code),
            _about(given[row.message_id], row.wording),
            masked(row.address),
            _status(row.status, is_delivered=row.is_delivered, has_lapsed=row.message_id in lapsed),
            row.tries,
            row.tried_at,
            row.delivered_at,
            without_secrets(row.error),
        )
        for row in db.execute(query)
    ]


def _status(stored: int | None, *, is_delivered: bool, has_lapsed: bool) -> AttemptStatus:
    status = AttemptStatus.DELIVERED if is_delivered else AttemptStatus(stored or 0)
    return AttemptStatus.EXPIRED if has_lapsed and status in OPEN_ATTEMPTS else status


def _about(given: Parameters, wording: str | None) -> str:
    return without_secrets(" · ".join(filter(None, (in_words(given), wording))))
