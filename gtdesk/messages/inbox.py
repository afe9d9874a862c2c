"""What one user sees of the messages, and what they have read or deleted."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    case,
    delete,
    exists,
    func,
    insert,
    select,
    update,
)

from gtdesk.i18n import _
from gtdesk.messages.codes import RECEIVED, SENT, ReplyKind
from gtdesk.store.masking import masked
from gtdesk.store.schema.messages import message, reader_state
from gtdesk.store.schema.users import user, user_role
from gtdesk.users import directory
from gtdesk.users.administrators import SYSTEM_USER_ID

_THREAD_KEY = func.coalesce(message.c.thread_id, message.c.id)


@dataclass(frozen=True)
class InboxMessage:
    id: int
    sender_id: int
    recipient_id: int | None
    sender: str
    addressee: str
    body: str
    sent_at: datetime
    is_private: bool
    is_unread: bool


@dataclass(frozen=True)
class Thread:
    key: int
    reader_id: int
    subject: str
    messages: tuple[InboxMessage, ...]  # oldest first
    last_id: int  # of the rows that the reader saw, so that nothing newer is deleted unseen

    @property
    def unread_ids(self) -> list[int]:
        return [each.id for each in self.messages if each.is_unread]

    @property
    def has_received(self) -> bool:
        return any(each.sender_id != self.reader_id for each in self.messages)

    @property
    def takes_replies(self) -> bool:
        return any(each.sender_id != SYSTEM_USER_ID for each in self.messages)

    @property
    def partner(self) -> str:
        """Whom the reader's first message is from or to."""
        first = self.messages[0]
        return first.addressee if first.sender_id == self.reader_id else first.sender


def threads(db: Connection, reader_id: int) -> list[Thread]:
    """The latest first."""
    rows_by_key: defaultdict[int, list[Row[Any]]] = defaultdict(list)
    for row in db.execute(
        select(message, _THREAD_KEY.label("key"), _is_unread(reader_id).label("is_unread"))
        .where(_is_visible(reader_id))
        .order_by(message.c.id)
    ):
        rows_by_key[row.key].append(row)
    names = _AddresseeNames(db)
    found = [
        Thread(
            key,
            reader_id,
            rows[0].subject,
            tuple(names.message_of(row) for row in _without_echoes(rows, reader_id)),
            rows[-1].id,
        )
        for key, rows in rows_by_key.items()
    ]
    return sorted(found, key=lambda thread: thread.last_id, reverse=True)


def unread_count(db: Connection, reader_id: int) -> int:
    return db.scalar(select(func.count()).where(_is_visible(reader_id), _is_unread(reader_id))) or 0


def has_messages(db: Connection, user_id: int) -> bool:
    theirs = (message.c.sender_id == user_id) | (message.c.recipient_id == user_id)
    return bool(db.scalar(select(exists().where(theirs))))


def mark_read(db: Connection, thread: Thread, *, read: bool = True) -> None:
    from_others = _rows_of(thread) & (message.c.sender_id != thread.reader_id)
    _set_state(db, thread.reader_id, from_others, read=read)


def delete_thread(db: Connection, thread: Thread) -> None:
    """Delete the reader's own copies. What a role shares is only hidden, until task 29 runs."""
    to_a_role = select(message.c.id).where(
        message.c.thread_id == thread.key, message.c.role_id.is_not(None)
    )
    removable = _rows_of(thread) & _is_own(thread.reader_id)
    if db.execute(to_a_role).first() is not None:
        removable &= message.c.thread_id.is_(None)
    db.execute(delete(message).where(removable))
    _set_state(db, thread.reader_id, _rows_of(thread), hidden=True)
    # GT keeps a sender's copy for the system, which nobody could ever delete.
    db.execute(
        delete(message).filter_by(id=thread.key, side=SENT, sender_id=SYSTEM_USER_ID, role_id=None)
    )


def is_in_thread(key: int) -> ColumnElement[bool]:
    return (message.c.id == key) | (message.c.thread_id == key)


def _is_own(reader_id: int) -> ColumnElement[bool]:
    return ((message.c.side == SENT) & (message.c.sender_id == reader_id)) | (
        (message.c.side == RECEIVED) & (message.c.recipient_id == reader_id)
    )


def _is_visible(reader_id: int) -> ColumnElement[bool]:
    """Own copies and, since the reader's roles last changed, what these roles share."""
    role_ids = select(user_role.c.role_id).where(user_role.c.user_id == reader_id)
    since = select(user.c.roles_changed_at).where(user.c.id == reader_id).scalar_subquery()
    topic = message.alias("topic")
    role_threads = select(topic.c.thread_id).where(
        topic.c.side == RECEIVED, topic.c.role_id.in_(role_ids)
    )
    is_received, kind = message.c.side == RECEIVED, message.c.reply_kind
    is_to_role = is_received & message.c.role_id.in_(role_ids)
    is_open_reply = (
        message.c.thread_id.in_(role_threads)
        & (kind == case((is_received, ReplyKind.NORMAL.value), else_=ReplyKind.AS_ROLE.value))
        & (message.c.sender_id != reader_id)
        & (message.c.recipient_id != reader_id)
    )
    is_shared = (is_to_role | is_open_reply) & (message.c.sent_at >= since)
    return (_is_own(reader_id) | is_shared) & ~_is_marked(reader_id, reader_state.c.hidden)


def _is_unread(reader_id: int) -> ColumnElement[bool]:
    return (message.c.sender_id != reader_id) & ~_is_marked(reader_id, reader_state.c.read)


def _is_marked(reader_id: int, flag: ColumnElement[bool]) -> ColumnElement[bool]:
    marks = select(reader_state).filter_by(message_id=message.c.id, user_id=reader_id)
    return marks.where(flag).correlate(message).exists()


def _rows_of(thread: Thread) -> ColumnElement[bool]:
    was_seen = (message.c.id <= thread.last_id) & _is_visible(thread.reader_id)
    return is_in_thread(thread.key) & was_seen


def _set_state(db: Connection, reader_id: int, rows: ColumnElement[bool], **state: bool) -> None:
    ids = db.scalars(select(message.c.id).where(rows)).all()
    existing = (reader_state.c.user_id == reader_id) & reader_state.c.message_id.in_(ids)
    changed = update(reader_state).where(existing).values(state)
    for id_ in set(ids) - set(db.scalars(changed.returning(reader_state.c.message_id))):
        db.execute(insert(reader_state).values(message_id=id_, user_id=reader_id, **state))


def _without_echoes(rows: Sequence[Row[Any]], reader_id: int) -> list[Row[Any]]:
    """Drop the received copy of a message that the reader wrote to a role of their own."""
    written = {row.body for row in rows if row.side == SENT and row.sender_id == reader_id}
    return [
        row
        for row in rows
        if not (row.side == RECEIVED and row.sender_id == reader_id and row.body in written)
    ]


class _AddresseeNames:
    def __init__(self, db: Connection) -> None:
        self._users = dict(db.execute(select(user.c.id, user.c.nickname)).all())
        self._users[SYSTEM_USER_ID] = _("System")
        self._roles = directory.role_titles(db)

    def message_of(self, row: Row[Any]) -> InboxMessage:
        if row.role_id is not None:
            addressee = self._roles[row.role_id]
        else:
            addressee = _("All users") if row.recipient_id is None else self._user(row.recipient_id)
        return InboxMessage(
            row.id,
            row.sender_id,
            row.recipient_id,
            self._user(row.sender_id),
            addressee,
            masked(row.body) if row.sender_id == SYSTEM_USER_ID else row.body,
            row.sent_at,
            is_private=row.reply_kind == ReplyKind.PRIVATE,
            is_unread=bool(row.is_unread),
        )

    def _user(self, id_: int) -> str:
        return self._users.get(id_) or _("User {id}").format(id=id_)
