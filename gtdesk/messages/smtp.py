"""Hands plain-text e-mail to a mail server."""

import re
import smtplib
import ssl
from base64 import b64encode
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from email.header import Header
from email.mime.text import MIMEText
from email.utils import format_datetime, formataddr, make_msgid

from gtdesk import clock, hosts, tls
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.messages.settings import STARTTLS, TLS, UNENCRYPTED
from gtdesk.users.addresses import is_address

TIMEOUT_SECONDS = 20
_NO_PASSWORDS = re.compile(r"\b5\.7\.(139|30)\b")  # Microsoft's, where a mailbox takes no password


class MailFailure(DeskError):
    """The server takes no e-mail at present."""


class MailRefused(MailFailure):
    """The server does not take this e-mail, but may take others."""


@dataclass(frozen=True)
class SmtpServer:
    host: str
    port: int
    encryption: str
    sender: str
    user: str
    password: str = field(repr=False)

    @property
    def domain(self) -> str:
        return self.sender.rpartition("@")[2]


@dataclass(frozen=True)
class Session:
    server: SmtpServer
    client: smtplib.SMTP

    def send(self, address: str, subject: str, text: str) -> None:
        if not is_address(address):
            raise MailRefused(_("The recipient’s address is not usable."))
        email = MIMEText(text, "plain", "utf-8")
        # Always encoded, so that no text in it can be read as the start of another header.
        email["Subject"] = Header(" ".join(subject.split()), "utf-8")  # type: ignore[assignment]
        email["From"] = formataddr(("GT Desk", self.server.sender))
        email["To"] = address
        email["Date"] = format_datetime(clock.now())
        email["Message-ID"] = make_msgid(domain=self.server.domain)
        email["Auto-Submitted"] = "auto-generated"
        with _explaining_failures(self.server):
            self.client.send_message(email, self.server.sender, [address])


@contextmanager
def session_with(server: SmtpServer) -> Iterator[Session]:
    from gtdesk import web

    if not is_address(server.sender):
        raise MailFailure(_("The sender’s address is missing."))
    if server.user and server.encryption == UNENCRYPTED and not hosts.is_loopback(server.host):
        raise MailFailure(_("The password is not sent without encryption: choose STARTTLS or TLS."))
    try:
        web.check_allowed(server.host)
    except web.Offline as error:
        raise MailFailure(str(error)) from None
    with _explaining_failures(server):
        client = _connect(server)
    with closing(client):
        with _explaining_failures(server):
            if server.encryption == STARTTLS:
                client.starttls(context=tls.client_context())
            if server.user:
                _log_in(client, server)
        yield Session(server, client)
        with suppress(OSError):  # all was delivered
            client.quit()


def _connect(server: SmtpServer) -> smtplib.SMTP:
    place = server.host, server.port, server.domain
    if server.encryption == TLS:
        return smtplib.SMTP_SSL(*place, timeout=TIMEOUT_SECONDS, context=tls.client_context())
    return smtplib.SMTP(*place, timeout=TIMEOUT_SECONDS)


def _log_in(client: smtplib.SMTP, server: SmtpServer) -> None:
    if (server.user + server.password).isascii():
        client.login(server.user, server.password)
        return
    # smtplib's own login takes only ASCII.
    client.ehlo_or_helo_if_needed()
    credentials = b64encode(f"\0{server.user}\0{server.password}".encode()).decode()
    code, answer = client.docmd("AUTH", f"PLAIN {credentials}")
    if code != 235:
        raise smtplib.SMTPAuthenticationError(code, answer)


@contextmanager
def _explaining_failures(server: SmtpServer) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        kind = MailFailure
        match error:
            case smtplib.SMTPRecipientsRefused() | smtplib.SMTPDataError():
                kind, sentence = MailRefused, _("{server} refused the e-mail: {cause}.")
            case smtplib.SMTPSenderRefused():
                sentence = _("{server} refused the sender: {cause}.")
            case smtplib.SMTPAuthenticationError() if _NO_PASSWORDS.search(_cause(error)):
                sentence = _(
                    "{server} refused the login. Outlook.com, and Microsoft 365 unless passwords"
                    " are allowed, need OAuth, which GT Desk does not offer: use another mail"
                    " server. It answered: {cause}."
                )
            case smtplib.SMTPAuthenticationError():
                sentence = _("{server} refused the user name or password: {cause}.")
            case ssl.SSLCertVerificationError():
                sentence = _("The certificate of {server} cannot be trusted: {cause}.")
            case ssl.SSLError() | smtplib.SMTPNotSupportedError():
                sentence = _("{server} does not offer this encryption or login: {cause}.")
            case _:
                sentence = _("The connection to {server} failed: {cause}.")
        place = f"{server.host}:{server.port}"
        raise kind(sentence.format(server=place, cause=_cause(error).rstrip("."))) from None


def _cause(error: OSError) -> str:
    answer: bytes | str
    match error:
        case smtplib.SMTPRecipientsRefused():
            code, answer = next(iter(error.recipients.values()))
        case smtplib.SMTPResponseException():
            code, answer = error.smtp_code, error.smtp_error
        case ssl.SSLCertVerificationError():
            return error.verify_message
        case _:
            return error.strerror or str(error)
    text = answer.decode(errors="replace") if isinstance(answer, bytes) else answer
    return " ".join([str(code), *text.split()])[:300]
