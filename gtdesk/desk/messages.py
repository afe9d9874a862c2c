"""The acting user's inbox and channels."""

from collections.abc import Sequence
from dataclasses import dataclass

from gtdesk.desk import gateway
from gtdesk.desk.desk import Desk
from gtdesk.desk.gateway import Seen
from gtdesk.desk.overview import acting_user, acting_user_in
from gtdesk.i18n import N_
from gtdesk.messages import channels, inbox, outbox, sending
from gtdesk.messages.codes import Channel, MessageType
from gtdesk.messages.inbox import Thread
from gtdesk.messages.sending import Addressee
from gtdesk.users import directory
from gtdesk.users.administrators import User, is_administrator


@dataclass(frozen=True)
class ChannelChoice:
    type_: MessageType
    channel: Channel
    allowed: tuple[Channel, ...]


@dataclass(frozen=True)
class Channels:
    user: User
    choices: tuple[ChannelChoice, ...]
    obstacle: str | None  # why this user gets no e-mail, whatever is chosen


def users(desk: Desk) -> list[User]:
    with desk.store.read() as db:
        return sorted(directory.all_users(db), key=lambda user: user.nickname.casefold())


def threads(desk: Desk) -> list[Thread]:
    reader_id = acting_user(desk).id
    with desk.installation.messages.read() as db:
        return inbox.threads(db, reader_id)


def unread_count(desk: Desk) -> int:
    reader_id = acting_user(desk).id
    with desk.installation.messages.read() as db:
        return inbox.unread_count(db, reader_id)


def mark_read(desk: Desk, chosen: Sequence[Thread], *, read: bool = True) -> None:
    with desk.store.write() as db:
        for thread in chosen:
            inbox.mark_read(db, thread, read=read)


def delete(desk: Desk, chosen: Sequence[Thread]) -> None:
    with gateway.change(desk, N_("Delete message")) as db:
        for thread in chosen:
            inbox.delete_thread(db, thread)


def addressees(desk: Desk) -> list[Addressee]:
    with desk.store.read() as db:
        return sending.addressees(db, acting_user_in(desk, db).id)


def send(desk: Desk, to: Addressee, subject: str, body: str) -> int:
    """Returns the new thread's key."""
    with gateway.change(desk, N_("New message"), subject, is_final=True) as db:
        return sending.send(db, acting_user_in(desk, db).id, to, subject, body)


def reply_addressees(desk: Desk, thread: Thread) -> list[Addressee]:
    with desk.store.read() as db:
        return sending.reply_addressees(db, thread)


def reply(desk: Desk, thread: Thread, to: Addressee, body: str) -> None:
    with gateway.change(desk, N_("Reply"), thread.subject, is_final=True) as db:
        sending.reply(db, thread, to, body)


def own_channels(desk: Desk) -> Channels:
    with desk.store.read() as db:
        user = acting_user_in(desk, db)
        gets_all = is_administrator(db, user.id)
        choices = tuple(
            ChannelChoice(type_, channels.channel_of(db, user.id, type_), channels.allowed(type_))
            for type_ in MessageType
            if gets_all or type_ not in channels.FOR_ADMINISTRATORS
        )
        return Channels(user, choices, outbox.obstacle(db, user.id))


def choose_channel(desk: Desk, user_id: int, type_: MessageType, channel: Channel) -> None:
    with gateway.change(desk, N_("Choose channel"), type_.label) as db:
        channels.choose(db, user_id, type_, channel)


def set_email(
    desk: Desk, user_id: int, address: str, *, seen: Seen[str | None] | None = None
) -> None:
    with gateway.change(desk, N_("Change e-mail address")) as db:
        if seen and (user := directory.find_user(db, user_id)):
            seen.check(user.email)
        directory.set_email(db, user_id, address)
