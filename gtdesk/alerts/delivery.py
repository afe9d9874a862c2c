"""Takes a notification to the inbox of its client's owner and, if they wish, into the outbox.

The outbox makes one attempt at a time; whether and when another follows is decided here.
"""

from collections.abc import Iterable
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, Row, delete, func, insert, or_, select, update

from gtdesk import clock, formats, i18n
from gtdesk.alerts.codes import AlertChannels, NotificationStatus
from gtdesk.i18n import _
from gtdesk.messages import outbox
from gtdesk.messages.channels import channel_of
from gtdesk.messages.codes import (
    BODY_LENGTH,
    RECEIVED,
    SUBJECT_LENGTH,
    Channel,
    MailState,
    MessageType,
)
from gtdesk.messages.copies import MessageContent, add_copy
from gtdesk.queue import Transactions
from gtdesk.store.schema.alerts import notification, notification_mail, strategy
from gtdesk.store.schema.messages import mail
from gtdesk.store.schema.users import client
from gtdesk.users import directory
from gtdesk.users.administrators import SYSTEM_USER_ID, User, main_administrator

if TYPE_CHECKING:
    from gtdesk.alerts.conditions import Signal
    from gtdesk.alerts.definitions import Alert

PAUSE_MINUTES = (5, 15, 60, 360, 360, 360, 360)  # the failure after these is the last

_IN_THE_OUTBOX = (MailState.WAITING, MailState.SENDING)


def record(
    db: Connection, alert: "Alert", signals: Iterable["Signal"], price: float, day: date
) -> int:
    """Returns how many are new: an alert gives each signal once a day."""
    added = 0
    for signal in signals:
        key = {**alert.key, "alarm": int(signal.alarm), "direction": signal.direction, "day": day}
        if db.scalar(select(notification.c.id).filter_by(**key)) is not None:
            continue
        with i18n.written_for(owner_of(db, alert.client_id).locale):
            quoted = _("The price is {price}.").format(price=formats.number(price))
            details = " ".join(filter(None, (signal.text, quoted, alert.units_remark)))
        names = {"context": alert.context, "security_name": alert.security_name}
        state = {
            "signalled_at": clock.now(),
            "details": details,
            "status": NotificationStatus.PENDING,
        }
        db.execute(insert(notification).values({**key, **names, **state}))
        added += 1
    return added


def owner_of(db: Connection, client_id: int) -> User:
    """The client's first enabled user, else its creator, else the main administrator."""
    enabled = {user.id for user in directory.enabled_users(db)}
    creator_id = db.scalar(select(client.c.creator_id).filter_by(id=client_id))
    for user_id in (*(user.id for user in directory.users_of_client(db, client_id)), creator_id):
        if user_id in enabled:
            return directory.user_with(db, user_id)
    return main_administrator(db)


def deliver_due(access: Transactions) -> None:
    """Costs one small read when nothing is due."""
    with access.read() as db:
        if not _due(db):
            return
    with access.write() as db:
        for row in _due(db):
            change = (
                _conclude(db, row)
                if row.status == NotificationStatus.SENDING
                else _attempt(db, row)
            )
            values = {"next_attempt_at": None, "error": None, **change}
            db.execute(update(notification).filter_by(id=row.id).values(values))


def _due(db: Connection) -> list[Row[Any]]:
    is_time = func.coalesce(notification.c.next_attempt_at <= clock.now(), True)
    has_left_outbox = mail.c.state.is_(None) | mail.c.state.not_in(_IN_THE_OUTBOX)
    query = (
        select(notification, notification_mail.c.mail_id)
        .add_columns(mail.c.state.label("mail_state"), mail.c.error.label("mail_error"))
        .select_from(notification.outerjoin(notification_mail).outerjoin(mail))
        .where(
            or_(
                notification.c.status.in_((NotificationStatus.PENDING, NotificationStatus.RETRY))
                & is_time,
                (notification.c.status == NotificationStatus.SENDING) & has_left_outbox,
            )
        )
    )
    return list(db.execute(query.order_by(notification.c.id)))


def _attempt(db: Connection, row: Row[Any]) -> dict[str, Any]:
    """Returns the notification's new values. A channel that is finished is not repeated."""
    is_active = strategy.c.is_activatable & strategy.c.is_enabled
    if not db.scalar(select(is_active).where(strategy.c.id == row.strategy_id)):
        return {
            "status": NotificationStatus.CANCELLED,
            "error": _("The alert is switched off or deleted."),
        }
    owner = owner_of(db, row.client_id)
    addressed = {"recipient_id": owner.id, "recipient_email": owner.email}
    if row.recipient_id is not None and any(getattr(row, k) != v for k, v in addressed.items()):
        return {
            "status": NotificationStatus.REVIEW_REQUIRED,
            "error": _("The recipient has changed."),
        }
    letter = _letter(row, owner)
    if row.in_inbox_at is None:
        add_copy(db, RECEIVED, letter)
    wants_email = channel_of(db, owner.id, MessageType.SECURITY_ALERT) is not Channel.INTERNAL
    values = {
        **addressed,
        "channels": AlertChannels.BOTH if wants_email else AlertChannels.INBOX,
        "in_inbox_at": row.in_inbox_at or clock.now(),
        "status": NotificationStatus.DELIVERED,
    }
    if not wants_email or row.mailed_at is not None:
        return values
    if obstacle := outbox.obstacle(db, owner.id):
        return {**values, "error": obstacle}
    mail_id = outbox.add(db, letter, is_in_inbox=True)
    db.execute(insert(notification_mail).values(notification_id=row.id, mail_id=mail_id))
    return {**values, "status": NotificationStatus.SENDING}


def _conclude(db: Connection, row: Row[Any]) -> dict[str, Any]:
    """Returns the notification's new values, by what became of its e-mail."""
    db.execute(delete(notification_mail).filter_by(notification_id=row.id))
    if row.mail_state == MailState.SENT:
        return {"status": NotificationStatus.DELIVERED, "mailed_at": clock.now()}
    if row.mail_state == MailState.WITHHELD:
        return {"status": NotificationStatus.DELIVERED, "error": row.mail_error}
    outbox.discard(db, [row.mail_id])
    failed = {
        "failures": row.failures + 1,
        "error": row.mail_error or _("The e-mail is no longer in the outbox."),
    }
    if row.failures >= len(PAUSE_MINUTES):
        return {**failed, "status": NotificationStatus.FAILED}
    next_attempt_at = clock.now() + timedelta(minutes=PAUSE_MINUTES[row.failures])
    return {**failed, "status": NotificationStatus.RETRY, "next_attempt_at": next_attempt_at}


def _letter(row: Row[Any], recipient: User) -> MessageContent:
    with i18n.written_for(recipient.locale):
        subject = _("Alert on {security}").format(security=row.security_name)
    body = f"{row.security_name} ({row.context}), {formats.moment(row.signalled_at)}\n{row.details}"
    return MessageContent(
        SYSTEM_USER_ID, subject[:SUBJECT_LENGTH], body[:BODY_LENGTH], recipient.id
    )
