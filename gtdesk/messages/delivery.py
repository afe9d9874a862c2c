"""Works off the outbox. No transaction is open while the mail server is asked."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import PurePath

from gtdesk.errors import DeskError
from gtdesk.i18n import _, written_for
from gtdesk.messages import outbox, settings
from gtdesk.messages.smtp import MailFailure, MailRefused, Session, SmtpServer, session_with
from gtdesk.settings import Values
from gtdesk.store import Store
from gtdesk.users import directory
from gtdesk.users.addresses import is_address
from gtdesk.users.administrators import SYSTEM_USER_ID, main_administrator


def send_due(store: Store, is_offline: Callable[[], bool]) -> list[str]:
    """Send what is due over one connection. Returns the errors, which the outbox keeps too."""
    with store.read() as db:
        if not outbox.any_due(db):
            return []
    errors: list[str] = []
    session = None
    with ExitStack() as closing:
        while claimed := _next(store, is_offline()):
            try:
                session = session or closing.enter_context(session_with(_saved_server(store)))
                _send(session, store, claimed)
            except MailFailure as failure:
                errors.append(str(failure))
                is_general = not isinstance(failure, MailRefused)
                with store.write() as db:
                    outbox.record_failure(db, claimed.id, str(failure), of_all_due=is_general)
                if is_general:
                    break
            else:
                with store.write() as db:
                    outbox.record_sent(db, claimed.id)
    return errors


def send_test(store: Store, values: Values, address: str, password: str | None) -> None:
    """Try a set-up that need not be saved yet, with an e-mail to the main administrator."""
    with store.read() as db:
        recipient = replace(main_administrator(db), email=address)
        if reason := outbox.obstacle_of_a_copy(db):
            raise DeskError(reason)
    if not values[settings.SMTP_HOST] or not address:
        raise DeskError(_("A test needs a mail server and the main administrator’s address."))
    with written_for(recipient.locale):
        subject, body = _("Test"), _("GT Desk can reach you by e-mail.")
    with session_with(_server(store, values, address, password)) as session:
        _send(session, store, outbox.Claimed(0, SYSTEM_USER_ID, recipient, subject, body))


def _next(store: Store, is_offline: bool) -> outbox.Claimed | None:
    with store.write() as db:
        if is_offline:
            outbox.keep_due_in_inbox(db)
            return None
        return outbox.claim(db)


def _send(session: Session, store: Store, mail: outbox.Claimed) -> None:
    with store.read() as db:
        sender = directory.find_user(db, mail.sender_id)
    with written_for(mail.recipient.locale):
        # Only the last part of the name: where the store lies is not for every recipient.
        origin = _("From: {sender}\nGT Desk: {store}").format(
            sender=sender.nickname if sender else _("System"), store=PurePath(store.name).name
        )
    session.send(mail.recipient.email or "", f"GT: {mail.subject}", f"{origin}\n\n{mail.body}")


def _saved_server(store: Store) -> SmtpServer:
    with store.read() as db:
        values = {setting: setting.read(db) for setting in settings.OF_THE_SERVER}
        address = main_administrator(db).email or ""
    return _server(store, values, address, None)


def _server(store: Store, values: Values, own_address: str, password: str | None) -> SmtpServer:
    host, encryption, port, user, sender = (values[each] for each in settings.OF_THE_SERVER)
    try:
        password = (password or settings.SMTP_PASSWORD.require(store.name)) if user else ""
    except DeskError as missing:
        raise MailFailure(str(missing)) from None
    sender = sender or (user if is_address(user) else own_address)
    return SmtpServer(host, port, encryption, sender, user, password)
