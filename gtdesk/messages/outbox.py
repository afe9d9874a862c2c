"""E-mails from the transaction of their message until a server has taken them.

One that is not sent at its first turn gets a copy in the inbox, so that no message vanishes.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, func, insert, select, update

from gtdesk import clock
from gtdesk.i18n import _
from gtdesk.messages.codes import RECEIVED, UNDELIVERED, MailState
from gtdesk.messages.copies import MessageContent, add_copy
from gtdesk.messages.settings import MAIL_TO_ALL_USERS, SMTP_HOST
from gtdesk.settings import IS_IMPORTED_COPY
from gtdesk.store.identity import identity_of
from gtdesk.store.schema.messages import mail
from gtdesk.store.schema.users import user
from gtdesk.users import directory
from gtdesk.users.addresses import is_address
from gtdesk.users.administrators import User, main_administrator

FIRST_PAUSE, LONGEST_PAUSE = timedelta(minutes=1), timedelta(hours=6)
MOST_ATTEMPTS = 20  # about three days
LEASE = timedelta(minutes=10)  # after which the e-mail of a sender that died is tried again
RETENTION = timedelta(days=30)


@dataclass(frozen=True)
class OutboxEntry:
    id: int
    recipient: str
    subject: str
    written_at: datetime
    state: MailState
    attempts: int
    due_at: datetime | None
    error: str | None


@dataclass(frozen=True)
class Claimed:
    id: int
    sender_id: int
    recipient: User
    subject: str
    body: str


def obstacle_of_a_copy(db: Connection) -> str | None:
    if IS_IMPORTED_COPY.read(db):
        return _("This store is a copy of another installation, so it sends no e-mail.")
    return None


def obstacle(db: Connection, recipient_id: int) -> str | None:
    """Why this user gets no e-mail, if that is so."""
    if reason := obstacle_of_a_copy(db):
        return reason
    if not SMTP_HOST.read(db):
        return _("No mail server is set up.")
    if recipient_id != main_administrator(db).id and not MAIL_TO_ALL_USERS.read(db):
        return _("Only the main administrator gets e-mail.")
    recipient = directory.user_with(db, recipient_id)
    if not db.scalar(select(user.c.enabled).where(user.c.id == recipient_id)):
        return _("The account of {user} is disabled.").format(user=recipient.nickname)
    if not is_address(recipient.email or ""):
        return _("{user} has no usable e-mail address.").format(user=recipient.nickname)
    return None


def add(db: Connection, letter: MessageContent, *, is_in_inbox: bool) -> int:
    now = clock.now()
    db.execute(delete(mail).where(mail.c.due_at.is_(None), mail.c.written_at < now - RETENTION))
    added = db.execute(
        insert(mail)
        .returning(mail.c.id)
        .values(
            store_identity=identity_of(db),
            sender_id=letter.sender_id,
            recipient_id=letter.recipient_id,
            subject=letter.subject,
            body=letter.body,
            is_in_inbox=is_in_inbox,
            state=MailState.WAITING,
            due_at=now,
        )
    )
    return added.scalar_one()


def entries(db: Connection) -> list[OutboxEntry]:
    """The latest first."""
    columns = mail.c["subject", "written_at", "state", "attempts", "due_at", "error"]
    rows = db.execute(select(mail.c.id, user.c.nickname, *columns).join(user).order_by(-mail.c.id))
    return [
        OutboxEntry(id_, name, subject, written_at, MailState(state), attempts, due_at, error)
        for id_, name, subject, written_at, state, attempts, due_at, error in rows
    ]


def undelivered_count(db: Connection) -> int:
    return db.scalar(select(func.count()).where(mail.c.state.in_(UNDELIVERED))) or 0


def any_due(db: Connection) -> bool:
    return db.scalar(select(mail.c.id).where(_is_due()).limit(1)) is not None


def withhold_forbidden(db: Connection) -> None:
    """End what may no longer be sent, so that it does not go out after a later set-up."""
    unsent = mail.c.state.in_((MailState.WAITING, *UNDELIVERED))
    for row in db.execute(select(mail).where(unsent)).all():
        _withhold_if_forbidden(db, row)


def keep_due_in_inbox(db: Connection) -> None:
    for row in db.execute(select(mail).where(_is_due(), ~mail.c.is_in_inbox)).all():
        _put_in_inbox(db, row)


def claim(db: Connection) -> Claimed | None:
    """The oldest e-mail that is due and allowed. No other sender gets it for `LEASE`."""
    while row := db.execute(select(mail).where(_is_due()).order_by(mail.c.id).limit(1)).first():
        if not _withhold_if_forbidden(db, row):
            _change(db, row.id, state=MailState.SENDING, due_at=clock.now() + LEASE)
            recipient = directory.user_with(db, row.recipient_id)
            return Claimed(row.id, row.sender_id, recipient, row.subject, row.body)
    return None


def record_sent(db: Connection, mail_id: int) -> None:
    attempts = mail.c.attempts + 1
    _change(db, mail_id, state=MailState.SENT, attempts=attempts, due_at=None, error=None)


def record_failure(db: Connection, mail_id: int, error: str, *, of_all_due: bool) -> None:
    """Record a failed attempt and set the next one's time.

    With `of_all_due` it counts for all due e-mails, so that a server that is down is asked once.
    """
    failed = (mail.c.id == mail_id) | _is_due() if of_all_due else mail.c.id == mail_id
    for row in db.execute(select(mail).where(failed).order_by(mail.c.id)).all():
        _put_in_inbox(db, row)
        state, due_at = MailState.GIVEN_UP, None
        if row.attempts + 1 < MOST_ATTEMPTS:
            state = MailState.FAILED
            due_at = clock.now() + min(FIRST_PAUSE * 2**row.attempts, LONGEST_PAUSE)
        _change(db, row.id, state=state, attempts=row.attempts + 1, due_at=due_at, error=error)


def make_due(db: Connection, mail_ids: Collection[int]) -> None:
    db.execute(
        update(mail)
        .where(mail.c.id.in_(mail_ids), mail.c.state.in_(UNDELIVERED))
        .values(state=MailState.WAITING, due_at=clock.now())
    )


def discard(db: Connection, mail_ids: Collection[int]) -> None:
    """Stop trying these failed e-mails. Their messages are in the inbox."""
    db.execute(delete(mail).where(mail.c.id.in_(mail_ids), mail.c.state.in_(UNDELIVERED)))


def _is_due() -> ColumnElement[bool]:
    return mail.c.due_at <= clock.now()


def _withhold_if_forbidden(db: Connection, row: Row[Any]) -> bool:
    reason = obstacle(db, row.recipient_id)
    if row.store_identity != identity_of(db):
        reason = _("This e-mail came with the backup of another store.")
    if reason is not None:
        _put_in_inbox(db, row)
        _change(db, row.id, state=MailState.WITHHELD, due_at=None, error=reason)
    return reason is not None


def _put_in_inbox(db: Connection, row: Row[Any]) -> None:
    if not row.is_in_inbox:
        add_copy(
            db, RECEIVED, MessageContent(row.sender_id, row.subject, row.body, row.recipient_id)
        )
        _change(db, row.id, is_in_inbox=True)


def _change(db: Connection, mail_id: int, **values: object) -> None:
    db.execute(update(mail).where(mail.c.id == mail_id).values(values))
