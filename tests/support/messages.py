"""Users to write to, and a mail server on this computer."""

import email
import email.policy
import socket
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from sqlalchemy import insert, select

from gtdesk import clock
from gtdesk.desk import mail, messages, overview
from gtdesk.messages import settings
from gtdesk.messages.codes import MessageType
from gtdesk.messages.sending import notify
from gtdesk.store.schema.users import role, user, user_role

LOOPBACK = "127.0.0.1"
ADMINISTRATOR_ADDRESS = "admin@example.org"


def add_user(desk, name, *roles, **columns):
    """Returns the desk as that user's window has it."""
    columns = {
        "email": f"{name.lower()}@example.org",
        "roles_changed_at": clock.now() - timedelta(days=1),
        **columns,
    }
    with desk.store.write() as db:
        id_ = db.scalar(insert(user).values(nickname=name, **columns).returning(user.c.id))
        for role_id in db.scalars(select(role.c.id).where(role.c.name.in_(roles))).all():
            db.execute(insert(user_role).values(user_id=id_, role_id=role_id))
    return replace(desk, acting_user_id=id_)


def write(desk, name, subject="Subject", body="Opening"):
    (to,) = (each for each in messages.addressees(desk) if each.name == name)
    return messages.send(desk, to, subject, body)


def answer(desk, name, body):
    """Reply in the latest thread."""
    thread = messages.threads(desk)[0]
    (to,) = (each for each in messages.reply_addressees(desk, thread) if each.name == name)
    messages.reply(desk, thread, to, body)


def bodies(desk):
    return [each.body for thread in messages.threads(desk) for each in thread.messages]


def tell(desk, type_=MessageType.ALERT, subject="Subject", body="Text"):
    """A message from the system to the acting user."""
    recipient = overview.acting_user(desk)
    with desk.store.write() as db:
        return notify(db, recipient, type_, subject, body)


def choose_channel(desk, type_, channel):
    messages.choose_channel(desk, overview.acting_user(desk).id, type_, channel)


class MailServer:
    def __init__(self):
        with socket.create_server((LOOPBACK, 0)) as probe:
            self.port = probe.getsockname()[1]
        self.envelopes = []
        self.logins = []
        self.refused = set()
        self.password = None
        self.refusal = None  # the answer to a wrong password, if not the usual one

    @property
    def emails(self):
        parse = email.message_from_bytes
        return [parse(each.content, policy=email.policy.default) for each in self.envelopes]

    @property
    def recipients(self):
        return [address for each in self.envelopes for address in each.rcpt_tos]

    def values(self, encryption=settings.UNENCRYPTED, user=""):
        return {
            settings.SMTP_HOST: LOOPBACK,
            settings.SMTP_PORT: self.port,
            settings.SMTP_ENCRYPTION: encryption,
            settings.SMTP_USER: user,
            settings.SENDER: "",
        }

    def set_up(self, desk, password=None, **options):
        mail.set_up(desk, self.values(**options), address=ADMINISTRATOR_ADDRESS, password=password)

    def authenticate(self, server, session, envelope, mechanism, given):
        self.logins.append(given.password.decode())
        is_right = self.logins[-1] == self.password
        return AuthResult(success=is_right, handled=False, message=self.refusal)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refused:
            return "550 No such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.envelopes.append(envelope)
        return "250 OK"


@contextmanager
def mail_server(**options):
    server = MailServer()
    controller = Controller(
        server,
        hostname=LOOPBACK,
        port=server.port,
        server_hostname="localhost",
        ready_timeout=30,
        authenticator=server.authenticate,
        auth_require_tls=False,
        **options,
    )
    controller.start()
    try:
        yield server
    finally:
        controller.stop()
