"""Writes the rows of a message: one copy for its sender, one for its recipient."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection, insert

from gtdesk.messages.codes import ReplyKind
from gtdesk.store.schema.messages import message


@dataclass(frozen=True)
class MessageContent:
    sender_id: int
    subject: str
    body: str
    recipient_id: int | None = None
    role_id: int | None = None
    thread_id: int | None = None  # the id of the row that opened the thread; None in that row
    reply_kind: ReplyKind = ReplyKind.NORMAL


def add_copy(db: Connection, side: str, letter: MessageContent) -> int:
    added = insert(message).values(side=side, **asdict(letter))
    return db.execute(added.returning(message.c.id)).scalar_one()
