"""Deletes messages: routine ones when they are old, and others when the administrator says so."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime, time, timedelta

from sqlalchemy import Connection, select

from gtdesk import clock
from gtdesk.errors import DeskError
from gtdesk.gtnet import journal
from gtdesk.gtnet.codes import CANCELLATIONS, Direction, MessageCode
from gtdesk.gtnet.delivery_rules import has_expired
from gtdesk.gtnet.journal import PeerMessage
from gtdesk.gtnet.views.messages import is_open_request
from gtdesk.i18n import _
from gtdesk.store.schema.gtnet_messages import peer_message

_ROUTINE = {
    "LP": (MessageCode.QUOTE_QUERY, MessageCode.QUOTES),
    "HP": (MessageCode.HISTORY_QUERY, MessageCode.HISTORY),
    "SL": range(MessageCode.LOOKUP, MessageCode.BATCH_LOOKUP_FOUND + 1),
    "SS": (MessageCode.GOING_OFFLINE, MessageCode.SETTINGS_CHANGED),
}


def purge(db: Connection, days: Mapping[str, int]) -> int:
    midnight = datetime.combine(clock.today(), time(), UTC)
    return sum(
        journal.remove(
            db,
            peer_message.c.code.in_(list(codes)),
            peer_message.c.at < midnight - timedelta(days=days[name]),
        )
        for name, codes in _ROUTINE.items()
    )


def delete_threads(db: Connection, message_ids: Collection[int]) -> int:
    """With their replies, or none of them if one is still needed."""
    ids, replies = set(message_ids), set(message_ids)
    while replies:
        answering = select(peer_message.c.id).where(peer_message.c.answers_id.in_(replies))
        replies = set(db.scalars(answering)) - ids
        ids |= replies
    chosen = peer_message.c.id.in_(ids)
    if db.scalar(select(peer_message.c.id).where(chosen, is_open_request()).limit(1)):
        raise DeskError(_("An open request cannot be deleted."))
    if any(_is_in_force(db, message) for message in journal.find(db, chosen)):
        raise DeskError(_("A message that is still in force cannot be deleted."))
    return journal.remove(db, chosen)


def _is_in_force(db: Connection, message: PeerMessage) -> bool:
    """Whether a message still has an effect, so that it must not be deleted.

    A cancellation has one for as long as its announcement would stand without it.
    """
    now, is_ours = clock.now(), message.direction is Direction.SENT
    if is_ours and (original := journal.by_id(db, message.cancels_id)):
        message = original
    if message.subject in CANCELLATIONS:
        return not has_expired(message.subject, message.parameters, now)
    return is_ours and now < message.at + timedelta(days=message.wait_days)
