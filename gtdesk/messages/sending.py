"""Sends messages: the system's, and those that users write."""

from dataclasses import dataclass, replace

from sqlalchemy import Connection, select

from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.messages import outbox
from gtdesk.messages.channels import channel_of
from gtdesk.messages.codes import (
    BODY_LENGTH,
    RECEIVED,
    SENT,
    SUBJECT_LENGTH,
    Channel,
    MessageType,
    ReplyKind,
)
from gtdesk.messages.copies import MessageContent, add_copy
from gtdesk.messages.inbox import Thread, is_in_thread
from gtdesk.store.schema.messages import message
from gtdesk.store.schema.users import role, user_role
from gtdesk.users import directory
from gtdesk.users.administrators import SYSTEM_USER_ID, User, is_administrator

_ROLES_OPEN_TO_ALL = ("ROLE_ADMIN", "ROLE_ALLEDIT")


@dataclass(frozen=True)
class Addressee:
    """A user, a role, or with neither all users."""

    name: str
    user_id: int | None = None
    role_id: int | None = None


def notify(
    db: Connection, recipient: User, type_: MessageType, subject: str, body: str
) -> int | None:
    """Send a message from the system. Write it inside `i18n.written_for(recipient.locale)`.

    Returns the id of the copy in the inbox, or None if the recipient's channel makes none.
    """
    letter = MessageContent(SYSTEM_USER_ID, subject[:SUBJECT_LENGTH], body[:BODY_LENGTH])
    return _deliver(db, letter, recipient, type_)


def addressees(db: Connection, sender_id: int) -> list[Addressee]:
    """As in GT, only an administrator writes to all users or to the roles of ordinary ones."""
    may_address_all = is_administrator(db, sender_id)
    open_roles = set(db.scalars(select(role.c.id).where(role.c.name.in_(_ROLES_OPEN_TO_ALL))))
    users = sorted(directory.all_users(db), key=lambda user: user.nickname.casefold())
    return [
        *(Addressee(user.nickname, user_id=user.id) for user in users if user.id != sender_id),
        *(
            Addressee(title, role_id=id_)
            for id_, title in directory.role_titles(db).items()
            if may_address_all or id_ in open_roles
        ),
        *([Addressee(_("All users"))] if may_address_all else []),
    ]


def send(db: Connection, sender_id: int, to: Addressee, subject: str, body: str) -> int:
    """Open a thread, and return its key."""
    _check(to, addressees(db, sender_id), body)
    if not subject.strip() or len(subject) > SUBJECT_LENGTH:
        raise DeskError(_("A subject has 1 to {limit} characters.").format(limit=SUBJECT_LENGTH))
    letter = MessageContent(sender_id, subject, body, to.user_id, to.role_id)
    key = add_copy(db, SENT, letter)
    letter = replace(letter, thread_id=key)
    if to.user_id is None and to.role_id is None:
        for user in directory.enabled_users(db):
            if user.id != sender_id:
                _deliver(db, letter, user, MessageType.ANNOUNCEMENT)
    elif to.user_id is not None and is_administrator(db, sender_id):
        _deliver(db, letter, directory.user_with(db, to.user_id), MessageType.PERSONAL)
    else:
        add_copy(db, RECEIVED, letter)
    return key


def reply_addressees(db: Connection, thread: Thread) -> list[Addressee]:
    """Whom the thread's reader can answer, the likeliest first. The system is none of them."""
    users = {user.id: user for user in directory.all_users(db) if user.id != thread.reader_id}
    partner_ids = dict.fromkeys(
        id_ for each in reversed(thread.messages) for id_ in (each.sender_id, each.recipient_id)
    )
    found = [Addressee(users[id_].nickname, user_id=id_) for id_ in partner_ids if id_ in users]
    if (topic := _role_topic(db, thread.key)) is not None:
        _opener_id, role_id = topic
        # What was said in private is not answered before everyone by accident.
        place = 1 if thread.messages[-1].is_private else 0
        found.insert(place, Addressee(directory.role_titles(db)[role_id], role_id=role_id))
    return found


def reply(db: Connection, thread: Thread, to: Addressee, body: str) -> None:
    """In a role's thread, a reply to the role reaches its opener too; one to a user is private."""
    _check(to, reply_addressees(db, thread), body)
    letter = MessageContent(
        thread.reader_id, thread.subject, body, to.user_id, to.role_id, thread.key
    )
    if (topic := _role_topic(db, thread.key)) is not None:
        opener_id, role_id = topic
        if to.user_id is not None:
            letter = replace(letter, reply_kind=ReplyKind.PRIVATE)
        elif opener_id != thread.reader_id and directory.find_user(db, opener_id):
            is_member = _is_member(db, thread.reader_id, role_id)
            kind = ReplyKind.AS_ROLE if is_member else ReplyKind.NORMAL
            letter = replace(letter, recipient_id=opener_id, role_id=None, reply_kind=kind)
    add_copy(db, SENT, letter)
    add_copy(db, RECEIVED, letter)


def _deliver(
    db: Connection, letter: MessageContent, recipient: User, type_: MessageType
) -> int | None:
    channel = channel_of(db, recipient.id, type_)
    if channel is Channel.OFF:
        return None
    letter = replace(letter, recipient_id=recipient.id)
    is_mailed = channel is not Channel.INTERNAL and outbox.obstacle(db, recipient.id) is None
    is_in_inbox = channel is not Channel.EMAIL or not is_mailed
    if is_mailed:
        outbox.add(db, letter, is_in_inbox=is_in_inbox)
    return add_copy(db, RECEIVED, letter) if is_in_inbox else None


def _role_topic(db: Connection, key: int) -> tuple[int, int] | None:
    """Who opened the thread and to which role, unless it is a direct one."""
    opening = db.execute(
        select(message.c.sender_id, message.c.role_id)
        .where(is_in_thread(key), message.c.role_id.is_not(None))
        .order_by(message.c.id)
    ).first()
    return None if opening is None else (opening.sender_id, opening.role_id)


def _is_member(db: Connection, user_id: int, role_id: int) -> bool:
    membership = select(user_role).filter_by(user_id=user_id, role_id=role_id)
    return db.execute(membership).first() is not None


def _check(to: Addressee, possible: list[Addressee], body: str) -> None:
    if (to.user_id, to.role_id) not in {(each.user_id, each.role_id) for each in possible}:
        raise DeskError(_("You cannot write to {name}.").format(name=to.name))
    if not body.strip() or len(body) > BODY_LENGTH:
        raise DeskError(_("A message has 1 to {limit} characters.").format(limit=BODY_LENGTH))
