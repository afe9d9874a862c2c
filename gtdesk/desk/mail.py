"""E-mail: its set-up and the outbox."""

from collections.abc import Collection
from dataclasses import dataclass

from gtdesk.desk import gateway, settings
from gtdesk.desk.desk import Desk
from gtdesk.desk.gateway import Seen
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.messages import delivery, outbox
from gtdesk.messages.outbox import OutboxEntry
from gtdesk.messages.settings import SMTP_PASSWORD, SMTP_USER
from gtdesk.settings import Values
from gtdesk.store import ReadOnlyStore
from gtdesk.users import directory
from gtdesk.users.administrators import User, main_administrator


@dataclass(frozen=True)
class MailStatus:
    administrator: User
    obstacle: str | None  # why not even the main administrator gets e-mail now
    undelivered: int


def status(desk: Desk) -> MailStatus:
    with desk.store.read() as db:
        administrator = main_administrator(db)
        obstacle = outbox.obstacle(db, administrator.id) or _offline_notice(desk)
        return MailStatus(administrator, obstacle, outbox.undelivered_count(db))


def entries(desk: Desk) -> list[OutboxEntry]:
    with desk.store.read() as db:
        return outbox.entries(db)


def send_due(desk: Desk) -> list[str]:
    """Send the due e-mails and return the errors. It is one small read if none is due."""
    return delivery.send_due(desk.store, lambda: desk.offline)


def retry_now(desk: Desk, mail_ids: Collection[int]) -> None:
    with gateway.change(desk, N_("Send e-mail again"), is_final=True) as db:
        outbox.make_due(db, mail_ids)
    send_due(desk)


def discard(desk: Desk, mail_ids: Collection[int]) -> None:
    with gateway.change(desk, N_("Discard e-mail"), is_final=True) as db:
        outbox.discard(db, mail_ids)


def set_up(
    desk: Desk,
    values: Values,
    *,
    address: str,
    password: str | None,
    seen: Seen[tuple[Values, str | None]] | None = None,
) -> None:
    """Save the server's settings and the main administrator's address.

    Without `password` the kept one stays, unless no login is needed any more.
    """
    if not desk.can_write:
        raise ReadOnlyStore
    if password:
        SMTP_PASSWORD.write(desk.name, password)
    with gateway.change(desk, N_("Set up e-mail"), is_final=bool(password)) as db:
        if seen:
            seen.check(
                ({each: each.read(db) for each in seen.value[0]}, main_administrator(db).email)
            )
        directory.set_email(db, main_administrator(db).id, address)
        settings.change_in(db, values)
        needs_login = bool(SMTP_USER.read(db))
    if not needs_login:
        SMTP_PASSWORD.forget(desk.name)


def has_password(desk: Desk) -> bool:
    return SMTP_PASSWORD.read(desk.name) is not None


def send_test(desk: Desk, values: Values, *, address: str, password: str | None) -> None:
    """Try what `set_up` would save."""
    if not desk.can_write:
        raise ReadOnlyStore
    if notice := _offline_notice(desk):
        raise DeskError(notice)
    delivery.send_test(desk.store, values, address, password)


def _offline_notice(desk: Desk) -> str | None:
    return _("No e-mail is sent while GT Desk works offline.") if desk.offline else None
