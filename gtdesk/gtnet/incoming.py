"""A message from an authenticated peer, as its handler gets it."""

from dataclasses import dataclass, field

from pydantic import ValidationError
from sqlalchemy import Connection

from gtdesk.gtnet import journal
from gtdesk.gtnet.access import FollowUps
from gtdesk.gtnet.codes import Delivery, Reason
from gtdesk.gtnet.peers import Peer
from gtdesk.gtnet.wire import Content, Dialect, Envelope, MessageRefused, Payload, fault_in


@dataclass(frozen=True)
class Incoming:
    """A message from an authenticated peer, with the transaction in which it is handled.

    Nothing is rolled back, so a handler raises `MessageRefused` before it calls `store`.
    """

    db: Connection
    peer: Peer
    envelope: Envelope
    token: str | None = field(repr=False)
    follow_ups: FollowUps
    dialect: Dialect = Dialect.DESK

    def payload(self, kind: type[Payload]) -> Payload:
        try:
            return kind.model_validate(self.envelope.payload or {})
        except ValidationError as error:
            raise MessageRefused(Reason.INVALID, fault_in("The payload", error)) from None

    def store(self, content: Content | None = None, *, answers: int | None = None) -> int:
        """Keep the message, or `content` in its place."""
        return journal.record_received(
            self.db, self.peer.id, content or self.envelope, self.envelope.at, answers=answers
        )

    def answer(self, message_id: int, reply: Content) -> Content:
        """Keep the reply to a stored message, and return it with its id."""
        reply_id = journal.record_sent(
            self.db, self.peer.id, reply, answers=message_id, delivery=Delivery.DELIVERED
        )
        return reply.model_copy(update={"id": reply_id})
