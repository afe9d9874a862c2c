"""Messages that are stored and sent once, directly, without delivery attempts."""

from gtdesk.gtnet import calls, journal, own
from gtdesk.gtnet.codes import Delivery, MessageCode
from gtdesk.gtnet.peers import Peer
from gtdesk.gtnet.wire import Content, Envelope
from gtdesk.queue import Transactions


def send(
    access: Transactions, peer: Peer, content: Content, *expected: MessageCode
) -> tuple[int, Envelope]:
    """Returns the id of the stored message, and the reply."""
    calls.check_callable(peer, needs_token=content.subject is not MessageCode.HANDSHAKE)
    with access.write() as db:
        own.require_on(db)
        message_id = journal.record_sent(db, peer.id, content)
    return message_id, send_stored(access, peer, message_id, content, *expected)


def send_stored(
    access: Transactions, peer: Peer, message_id: int, content: Content, *expected: MessageCode
) -> Envelope:
    delivery = Delivery.FAILED
    try:
        reply = calls.call(access, peer, content.model_copy(update={"id": message_id}), *expected)
        delivery = Delivery.DELIVERED
    finally:
        with access.write() as db:
            journal.set_delivery(db, message_id, delivery)
    return reply
