"""Writes announcements and admin messages, each with one delivery attempt per target."""

from collections.abc import Collection, Iterable
from datetime import date, datetime

from sqlalchemy import Connection, delete, insert, select, update

from gtdesk import clock
from gtdesk.errors import DeskError
from gtdesk.gtnet import journal, own, parameters, peers
from gtdesk.gtnet.codes import CANCELLATIONS, OPEN_ATTEMPTS, AttemptStatus, Direction, MessageCode
from gtdesk.gtnet.delivery_rules import delivery_of, has_begun, has_expired
from gtdesk.gtnet.journal import PeerMessage
from gtdesk.gtnet.parameters import Parameters
from gtdesk.gtnet.settings import OWN_ID
from gtdesk.gtnet.wire import Content, checked_text, wrapped
from gtdesk.i18n import _
from gtdesk.store.schema.gtnet import peer
from gtdesk.store.schema.gtnet_messages import attempt, maintenance, peer_message

_IS_SENT = peer_message.c.direction == Direction.SENT


def announce_maintenance(
    db: Connection, starts_at: datetime, ends_at: datetime, text: str | None
) -> int:
    given = parameters.of_window(starts_at, ends_at)
    if parameters.window(given) is None or starts_at <= clock.now():
        raise DeskError(_("Maintenance must start in the future, and end after it starts."))
    for other in standing_announcements(db):
        window = parameters.window(other.parameters)
        if window and window[0] < ends_at and starts_at < window[1]:
            raise DeskError(_("This overlaps maintenance that is already announced."))
    message_id = _announce(db, MessageCode.MAINTENANCE, given, text)
    window_row = {"message_id": message_id, "starts_at": starts_at, "ends_at": ends_at}
    db.execute(insert(maintenance).values(peer_id=OWN_ID.read(db), **window_row))
    return message_id


def announce_discontinuation(db: Connection, day: date, text: str | None) -> int:
    if day <= clock.today() or day.year not in parameters.YEARS:
        raise DeskError(_("The day of the discontinuation must be in the future."))
    if any(other.subject is MessageCode.DISCONTINUATION for other in standing_announcements(db)):
        raise DeskError(_("A discontinuation is already announced; cancel it first."))
    db.execute(update(peer).filter_by(id=OWN_ID.read(db)).values(closes_on=day))
    return _announce(db, MessageCode.DISCONTINUATION, parameters.of_closing_day(day), text)


def cancel(db: Connection, message_id: int) -> int:
    own.require_on(db)
    original = next((each for each in standing_announcements(db) if each.id == message_id), None)
    if original is None or has_begun(original.parameters, clock.now()):
        raise DeskError(_("Only an announcement of ours that has not yet begun can be cancelled."))
    content = Content(code=CANCELLATIONS[original.subject], cancels_id=message_id)
    cancellation_id = journal.record_sent(db, original.peer_id, content)
    targets = db.scalars(select(attempt.c.peer_id).filter_by(message_id=message_id)).all()
    _queue(db, cancellation_id, targets)
    db.execute(delete(maintenance).filter_by(message_id=message_id))
    if original.subject is MessageCode.DISCONTINUATION:
        db.execute(update(peer).filter_by(id=original.peer_id).values(closes_on=None))
    return cancellation_id


def write_to(db: Connection, peer_ids: Collection[int], text: str, *, admins_only: bool) -> None:
    if not peer_ids:
        raise DeskError(_("Choose at least one peer."))
    for peer_id in peer_ids:
        _write(db, peer_id, text, int(admins_only), None)


def reply(db: Connection, message_id: int, text: str) -> None:
    """Queue a reply, with the visibility of the message that it answers."""
    original = journal.by_id(db, message_id)
    if original is None or original.direction is not Direction.RECEIVED:
        raise DeskError(_("Only a received message can be answered."))
    journal.mark_read(db, [message_id])
    _write(db, original.peer_id, text, original.visibility, message_id)


def standing_announcements(db: Connection) -> list[PeerMessage]:
    """Ours that are neither cancelled nor expired."""
    is_cancellation = peer_message.c.code.in_(CANCELLATIONS.values())
    cancelled = set(db.scalars(select(peer_message.c.cancels_id).where(_IS_SENT, is_cancellation)))
    return [
        message
        for message in journal.find(db, _IS_SENT, peer_message.c.code.in_(CANCELLATIONS))
        if message.id not in cancelled
        and not has_expired(message.subject, message.parameters, clock.now())
    ]


def include_new_peers(db: Connection) -> None:
    """Add delivery attempts for the peers that have joined since an announcement."""
    recipients = {each.id for each in peers.every_peer(db) if each.gets_broadcasts}
    for message in standing_announcements(db):
        served = db.scalars(select(attempt.c.peer_id).filter_by(message_id=message.id))
        _queue(db, message.id, sorted(recipients.difference(served)))


def drop_needless_cancellations(db: Connection) -> None:
    """Send neither an announcement nor its cancellation to a peer that never got the first."""
    original = attempt.alias("original")
    pairs = (
        select(attempt.c.peer_id, attempt.c.message_id, original.c.message_id)
        .join_from(attempt, peer_message)
        .join(original, original.c.message_id == peer_message.c.cancels_id)
        .where(original.c.peer_id == attempt.c.peer_id, attempt.c.status.in_(OPEN_ATTEMPTS))
        .where(original.c.status != AttemptStatus.DELIVERED)
    )
    for peer_id, *both in db.execute(pairs).all():
        db.execute(delete(attempt).filter_by(peer_id=peer_id).where(attempt.c.message_id.in_(both)))
        for message_id in both:
            sum_up(db, message_id)


def forget_target(db: Connection, peer_id: int) -> None:
    """Before a peer is deleted: the broadcasts are then judged by their other targets."""
    theirs = delete(attempt).filter_by(peer_id=peer_id).returning(attempt.c.message_id)
    for message_id in db.scalars(theirs).all():
        sum_up(db, message_id)


def sum_up(db: Connection, message_id: int) -> None:
    statuses = db.scalars(select(attempt.c.status).filter_by(message_id=message_id))
    journal.set_delivery(db, message_id, delivery_of([AttemptStatus(each) for each in statuses]))


def _announce(db: Connection, subject: MessageCode, given: Parameters, text: str | None) -> int:
    own.require_on(db)
    content = Content(code=subject, wrapped=wrapped(given), text=checked_text(text))
    message_id = journal.record_sent(db, OWN_ID.read(db), content)
    include_new_peers(db)
    return message_id


def _write(db: Connection, peer_id: int, text: str, visibility: int, answers: int | None) -> None:
    own.require_on(db)
    if (wording := checked_text(text)) is None:
        raise DeskError(_("The message has no text."))
    content = Content(code=MessageCode.ADMIN_MESSAGE, text=wording, visibility=visibility)
    message_id = journal.record_sent(db, peers.by_id(db, peer_id).id, content, answers=answers)
    _queue(db, message_id, [peer_id])


def _queue(db: Connection, message_id: int, peer_ids: Iterable[int]) -> None:
    if rows := [{"message_id": message_id, "peer_id": peer_id} for peer_id in peer_ids]:
        db.execute(insert(attempt), rows)
        sum_up(db, message_id)
