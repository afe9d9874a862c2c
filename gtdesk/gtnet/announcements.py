"""What peers announce: maintenance windows and closing dates, and how they are taken back.

GT V0.36.5 cancels without naming the announcement, sends a new peer each announcement twice, and
sends it cancelled ones as if they stood. So the administrator can take any of them back too.
"""

from sqlalchemy import Connection, delete, insert, select, update

from gtdesk import clock
from gtdesk.errors import DeskError
from gtdesk.gtnet import journal, parameters
from gtdesk.gtnet.codes import CANCELLATIONS, Direction, MessageCode, OnlineStatus, Reason
from gtdesk.gtnet.incoming import Incoming
from gtdesk.gtnet.journal import PeerMessage
from gtdesk.gtnet.settings import OWN_ID
from gtdesk.gtnet.views.peers import unmatched_cancellations
from gtdesk.gtnet.wire import PROCESSED, Content, MessageRefused
from gtdesk.i18n import _
from gtdesk.store.schema.gtnet import peer
from gtdesk.store.schema.gtnet_messages import maintenance, peer_message


def take_maintenance(incoming: Incoming) -> Content:
    """Equal windows are one, which belongs to the newest announcement."""
    if (window := parameters.window(incoming.envelope.parameters)) is None:
        raise MessageRefused(Reason.INVALID, "The maintenance needs a start and a later end.")
    row = {"peer_id": incoming.peer.id, "starts_at": window[0], "ends_at": window[1]}
    incoming.db.execute(delete(maintenance).filter_by(**row))
    incoming.db.execute(insert(maintenance).values(message_id=incoming.store(), **row))
    return PROCESSED


def take_discontinuation(incoming: Incoming) -> Content:
    if (day := parameters.closing_day(incoming.envelope.parameters)) is None:
        raise MessageRefused(Reason.INVALID, "The discontinuation needs a date.")
    incoming.db.execute(update(peer).filter_by(id=incoming.peer.id).values(closes_on=day))
    incoming.store()
    return PROCESSED


def take_cancellation(incoming: Incoming) -> Content:
    """If it is unclear which window is meant, all stay until the administrator removes one."""
    db, peer_id = incoming.db, incoming.peer.id
    original = _guessed(incoming) if incoming.envelope.cancels_id is None else _named(incoming)
    if original is None:
        incoming.store()
        return PROCESSED
    if original.subject is MessageCode.MAINTENANCE:
        db.execute(delete(maintenance).filter_by(message_id=original.id))
    elif original == _newest_discontinuation(db, peer_id):  # a cancellation may come late
        keep_in_service(db, peer_id)
    incoming.store(incoming.envelope.model_copy(update={"cancels_id": original.their_id}))
    return PROCESSED


def keep_in_service(db: Connection, peer_id: int) -> None:
    """Forget a peer's closing date, also one that has come."""
    theirs = update(peer).filter_by(id=peer_id)
    db.execute(theirs.values(closes_on=None))
    db.execute(
        theirs.filter_by(status=OnlineStatus.OUT_OF_SERVICE).values(status=OnlineStatus.UNKNOWN)
    )


def remove_window(db: Connection, window_id: int) -> None:
    """It counts as the one that the peer has cancelled without naming it, if there is such."""
    announced_by = select(maintenance.c.message_id).filter_by(id=window_id)
    announcement = journal.by_id(db, db.scalar(announced_by))
    if announcement is None:
        raise DeskError(_("There is no maintenance window {id}.").format(id=window_id))
    if announcement.peer_id == OWN_ID.read(db):
        raise DeskError(_("This maintenance is ours: cancel its announcement instead."))
    unmatched = unmatched_cancellations().where(maintenance.c.id == window_id)
    if cancellation := db.execute(unmatched.order_by(peer_message.c.id)).first():
        # 0 stands for an id that is forgotten, as after the peer has lost its store.
        matched = {"cancels_id": announcement.their_id or 0, "is_read": True}
        db.execute(update(peer_message).filter_by(id=cancellation.id).values(matched))
    db.execute(delete(maintenance).filter_by(id=window_id))


def _named(incoming: Incoming) -> PeerMessage:
    original = journal.received_as(incoming.db, incoming.peer.id, incoming.envelope.cancels_id)
    if original is None or CANCELLATIONS.get(original.subject) is not incoming.envelope.subject:
        raise MessageRefused(Reason.NO_ORIGINAL, "There is no such announcement here.")
    return original


def _guessed(incoming: Incoming) -> PeerMessage | None:
    """The only announcement that a cancellation without an id can mean."""
    db, peer_id = incoming.db, incoming.peer.id
    if incoming.envelope.subject is MessageCode.DISCONTINUATION_CANCELLED:
        return _newest_discontinuation(db, peer_id)
    theirs = select(maintenance.c.message_id).filter_by(peer_id=peer_id)
    still_open = db.scalars(theirs.where(maintenance.c.ends_at >= clock.now())).all()
    return journal.by_id(db, still_open[0]) if len(still_open) == 1 else None


def _newest_discontinuation(db: Connection, peer_id: int) -> PeerMessage | None:
    theirs = (peer_message.c.peer_id == peer_id) & (peer_message.c.direction == Direction.RECEIVED)
    announced = journal.find(db, theirs, peer_message.c.code == MessageCode.DISCONTINUATION)
    return announced[-1] if announced else None
