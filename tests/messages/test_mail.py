import ssl
from dataclasses import replace
from datetime import timedelta

import pytest
import trustme
from sqlalchemy import update

from gtdesk import clock, hosts
from gtdesk.desk import Desk, backups, mail, messages, overview, settings
from gtdesk.errors import DeskError
from gtdesk.messages import outbox, smtp
from gtdesk.messages.codes import Channel, MailState, MessageType
from gtdesk.messages.sending import notify
from gtdesk.messages.settings import MAIL_TO_ALL_USERS, SMTP_HOST, SMTP_PASSWORD, STARTTLS, TLS
from gtdesk.settings import IS_IMPORTED_COPY
from gtdesk.store.schema.users import user
from gtdesk.users.settings import MAIN_ADMINISTRATOR_EMAIL
from tests.support.certificates import trust
from tests.support.messages import (
    ADMINISTRATOR_ADDRESS,
    LOOPBACK,
    add_user,
    bodies,
    choose_channel,
    mail_server,
    tell,
    write,
)
from tests.support.running import eventually, gtdesk, running_engine

# aiosmtpd warns of its own use of an attribute at every login.
pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data")

MISSING = MessageType.MISSING_PAYMENT


@pytest.fixture
def server():
    with mail_server() as server:
        yield server


@pytest.fixture
def mailing_desk(local_desk, server):
    """Its administrator wants missing payments by e-mail only."""
    server.set_up(local_desk)
    choose_channel(local_desk, MISSING, Channel.EMAIL)
    return local_desk


def states(desk):
    return [entry.state for entry in mail.entries(desk)]


def try_out(desk, server, password=None, **options):
    values = server.values(**options)
    mail.send_test(desk, values, address=ADMINISTRATOR_ADDRESS, password=password)


def test_each_channel_gets_its_copies_and_nothing_older_than_the_set_up_is_mailed(desk, server):
    messages.set_email(desk, overview.acting_user(desk).id, ADMINISTRATOR_ADDRESS)
    tell(desk, body="Before the set-up")
    server.set_up(desk)
    for channel in (Channel.INTERNAL, Channel.EMAIL, Channel.BOTH):
        choose_channel(desk, MISSING, channel)
        tell(desk, MISSING, "Zürich", channel.name)

    assert mail.send_due(desk) == mail.send_due(desk) == []

    assert bodies(desk) == ["BOTH", "INTERNAL", "Before the set-up"]
    assert [each.get_content().splitlines()[-1] for each in server.emails] == ["EMAIL", "BOTH"]
    assert server.emails[0]["Subject"] == "GT: Zürich"
    sender, instance, *_ = server.emails[0].get_content().splitlines()
    assert (sender, instance[:9]) == ("From: System", "GT Desk: ")
    assert server.emails[0].get_content_type() == "text/plain"
    assert server.recipients == [ADMINISTRATOR_ADDRESS] * 2
    assert states(desk) == [MailState.SENT] * 2


def test_an_email_is_rolled_back_with_its_message(mailing_desk):
    def fail():
        with mailing_desk.store.write() as db:
            notify(db, overview.acting_user(mailing_desk), MessageType.ALERT, "Subject", "Text")
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        fail()
    assert states(mailing_desk) == []


def test_others_get_email_only_once_it_is_widened_and_a_refusal_stops_no_other(
    mailing_desk, server
):
    anna, ben = add_user(mailing_desk, "Anna"), add_user(mailing_desk, "Ben")
    add_user(mailing_desk, "Gone", enabled=False)
    choose_channel(anna, MessageType.ANNOUNCEMENT, Channel.EMAIL)
    write(mailing_desk, "All users", body="First")
    assert (states(mailing_desk), bodies(anna)) == ([], ["First"])

    settings.change(mailing_desk, {MAIL_TO_ALL_USERS: True})
    server.refused.add("anna@example.org")
    write(mailing_desk, "All users", body="Second")
    (error,) = mail.send_due(mailing_desk)

    assert "550 No such mailbox" in error
    assert server.recipients == ["ben@example.org"]
    assert bodies(anna) == bodies(ben) == ["Second", "First"]


def test_a_failed_email_reaches_the_inbox_once_and_is_retried_ever_later(desk, server):
    server.set_up(desk)
    choose_channel(desk, MISSING, Channel.EMAIL)
    server.refused.add(ADMINISTRATOR_ADDRESS)
    tell(desk, MISSING)
    pauses = []
    for _ in range(outbox.MOST_ATTEMPTS):
        assert len(mail.send_due(desk)) == 1
        assert mail.send_due(desk) == []
        (entry,) = mail.entries(desk)
        if entry.due_at is not None:
            pauses.append(round((entry.due_at - clock.now()) / timedelta(minutes=1)))
            clock.travel_to(entry.due_at)

    assert pauses[:4] + pauses[-1:] == [1, 2, 4, 8, 360]
    assert (entry.state, mail.status(desk).undelivered) == (MailState.GIVEN_UP, 1)
    assert bodies(desk) == ["Text"]
    server.refused.clear()
    mail.retry_now(desk, [entry.id])
    assert (states(desk), len(server.emails)) == ([MailState.SENT], 1)


def test_a_wrong_password_is_tried_once_for_all_that_is_due(mailing_desk, server):
    server.set_up(mailing_desk, user="desk", password="wröng")
    for _ in range(3):
        tell(mailing_desk, MISSING)

    (error,) = mail.send_due(mailing_desk)

    assert "refused the user name or password" in error
    assert server.logins == ["wröng"]
    assert (states(mailing_desk), len(bodies(mailing_desk))) == ([MailState.FAILED] * 3, 3)
    SMTP_PASSWORD.forget(mailing_desk.store.name)
    mail.retry_now(mailing_desk, [entry.id for entry in mail.entries(mailing_desk)])
    assert "GTDESK_SMTP_PASSWORD" in mail.entries(mailing_desk)[0].error


def test_the_email_of_a_sender_that_died_is_sent_after_its_lease(mailing_desk, server):
    tell(mailing_desk)
    with mailing_desk.store.write() as db:
        outbox.claim(db)
    mail.send_due(mailing_desk)
    assert server.emails == []

    clock.set_offset(outbox.LEASE)
    mail.send_due(mailing_desk)
    assert len(server.emails) == 1


def test_offline_an_email_waits_with_a_copy_in_the_inbox(mailing_desk, server):
    offline = replace(mailing_desk, offline=True)
    tell(offline, MISSING)
    mail.send_due(offline)
    with pytest.raises(DeskError, match="offline"):
        try_out(offline, server)
    assert (server.emails, bodies(offline)) == ([], ["Text"])

    mail.send_due(mailing_desk)
    assert (len(server.emails), bodies(mailing_desk)) == (1, ["Text"])


def test_a_copy_sends_nothing_not_even_after_it_has_taken_over(mailing_desk, server, tmp_path):
    tell(mailing_desk, MISSING, body="In the original")
    backups.back_up(mailing_desk, tmp_path / "backup.db")
    with Desk.open(tmp_path / "copy.db") as copy:
        backups.restore(copy, tmp_path / "backup.db")
        tell(copy, MISSING, body="In the copy")
        with pytest.raises(DeskError, match="is a copy"):
            try_out(copy, server)
        with copy.store.write() as db:
            IS_IMPORTED_COPY.write(db, False)
        mail.send_due(copy)

        assert server.emails == []
        assert sorted(bodies(copy)) == ["In the copy", "In the original"]


def test_switching_email_off_withholds_what_waits(mailing_desk, server):
    tell(mailing_desk, MISSING)
    settings.change(mailing_desk, {SMTP_HOST: ""})
    server.set_up(mailing_desk)
    mail.send_due(mailing_desk)

    assert (server.emails, states(mailing_desk)) == ([], [MailState.WITHHELD])
    assert bodies(mailing_desk) == ["Text"]


def test_an_email_is_withheld_once_its_recipient_is_disabled(mailing_desk, server):
    tell(mailing_desk, MISSING)
    with mailing_desk.store.write() as db:
        db.execute(update(user).values(enabled=False))
    mail.send_due(mailing_desk)

    assert (server.emails, states(mailing_desk)) == ([], [MailState.WITHHELD])


def test_the_password_is_kept_until_no_login_is_needed(local_desk, server):
    server.set_up(local_desk, user="desk", password="secret")
    server.set_up(local_desk, user="desk")
    assert mail.has_password(local_desk)

    server.set_up(local_desk)
    assert not mail.has_password(local_desk)


def test_no_subject_name_or_address_adds_a_header(mailing_desk, server):
    extra = "\r\nBcc: other@example.org"
    settings.change(mailing_desk, {MAIL_TO_ALL_USERS: True})
    second = add_user(mailing_desk, f"Anna{extra}", "ROLE_ADMIN", email=f"anna@example.org{extra}")
    for subject in (f"A{extra}", "=?utf-8?q?B=0D=0ABcc=3A_other=40example=2Eorg?=", "C\u2028D"):
        write(second, "Administrator", subject, f"{extra}\r\n.\r\nQUIT")
    tell(second)
    mail.send_due(mailing_desk)

    assert server.recipients == [ADMINISTRATOR_ADDRESS] * 3
    headers = [each.content.partition(b"\r\n\r\n")[0] for each in server.envelopes]
    assert not any(b"\nBcc" in each for each in headers)
    assert all("QUIT" in each.get_content() for each in server.emails)
    assert [each["Bcc"] for each in server.emails] == [None] * 3
    assert server.emails[0]["Subject"] == "GT: A Bcc: other@example.org"
    assert "Text" in bodies(second)
    with pytest.raises(DeskError, match="one e-mail address"):
        messages.set_email(second, second.acting_user_id, f"anna@example.org{extra}")


@pytest.mark.parametrize(
    ("encryption", "option"), [(STARTTLS, "tls_context"), (TLS, "ssl_context")]
)
def test_the_password_goes_only_to_a_server_with_a_trusted_certificate(
    local_desk, encryption, option, tmp_path, monkeypatch
):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(LOOPBACK).configure_cert(context)
    with mail_server(**{option: context}) as server:
        server.password = "secret"
        with pytest.raises(DeskError, match="cannot be trusted"):
            try_out(local_desk, server, "secret", encryption=encryption, user="desk")
        assert server.logins == []

        trust(authority, tmp_path, monkeypatch)
        try_out(local_desk, server, "secret", encryption=encryption, user="desk")
        assert server.recipients == [ADMINISTRATOR_ADDRESS]


@pytest.mark.parametrize("status", ["535 5.7.139", "550 5.7.30"])
def test_a_mailbox_that_takes_no_password_is_said_to_need_oauth(local_desk, server, status):
    server.refusal = f"{status} Authentication unsuccessful, basic authentication is disabled."
    with pytest.raises(DeskError, match=r"need OAuth.*basic authentication is disabled"):
        try_out(local_desk, server, "secret", user="desk")


def test_the_password_is_not_sent_unencrypted_beyond_this_computer(local_desk, server, monkeypatch):
    with pytest.raises(DeskError, match="does not offer this encryption"):
        try_out(local_desk, server, "secret", encryption=STARTTLS, user="desk")

    monkeypatch.setattr(hosts, "is_loopback", lambda host: False)
    with pytest.raises(DeskError, match="not sent without encryption"):
        try_out(local_desk, server, "secret", user="desk")
    with pytest.raises(smtp.MailFailure, match="may be offline"):  # as for any other host in tests
        try_out(local_desk, server)
    assert server.logins == server.recipients == []


def test_a_new_address_keeps_the_main_administrator_and_takes_nobody_elses(local_desk):
    anna = add_user(local_desk, "Anna")
    settings.change(local_desk, {MAIN_ADMINISTRATOR_EMAIL: "Anna@example.org"})
    messages.set_email(local_desk, anna.acting_user_id, "new@example.org")
    assert overview.acting_user(local_desk).nickname == "Anna"

    with pytest.raises(DeskError, match="belongs to Anna"):
        messages.set_email(local_desk, anna.acting_user_id - 1, "NEW@example.org")


def test_a_run_from_cron_sends_at_its_end_to_an_address_given_as_a_setting(mailing_desk, server):
    with mailing_desk.store.write() as db:
        db.execute(update(user).values(email=None))
    address = mailing_desk.store.address
    assert gtdesk(address, "setting", "set", MAIN_ADMINISTRATOR_EMAIL.key, "me@example.org") == 0
    tell(mailing_desk)

    assert gtdesk(address, "run", "--until-idle") == 0
    assert server.recipients == ["me@example.org"]


async def test_a_running_engine_sends_and_makes_the_daily_backup(mailing_desk, server, tmp_path):
    tell(mailing_desk)
    async with running_engine(mailing_desk):
        await eventually(lambda: states(mailing_desk) == [MailState.SENT])
        await eventually(lambda: list(tmp_path.rglob("daily-*.db.gz")))
    assert len(server.emails) == 1
