import pytest
from PySide6.QtWidgets import QMessageBox

from gtdesk.desk import mail, messages, overview, settings
from gtdesk.gui.forms import FormDialog
from gtdesk.gui.messages.mail_setup import MailSetupDialog
from gtdesk.gui.shell.sections import SECTIONS
from gtdesk.messages.codes import Channel, MailState, MessageType
from gtdesk.messages.settings import SMTP_ENCRYPTION, SMTP_HOST, SMTP_PASSWORD, SMTP_PORT, SMTP_USER
from tests.support.messages import (
    ADMINISTRATOR_ADDRESS,
    LOOPBACK,
    add_user,
    answer,
    bodies,
    mail_server,
    tell,
    write,
)
from tests.support.running import eventually
from tests.support.window import (
    button,
    cells,
    choose,
    click,
    dialog,
    go_to,
    offered,
    open_window,
    select_row,
    workspace,
)

# aiosmtpd warns of its own use of an attribute at every login.
pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data")


def sidebar_entry(window):
    row = [section.key for section in SECTIONS].index("messages")
    return workspace(window).ui.navigation.item(row).text()


def channel(desk, type_):
    return next(c.channel for c in messages.own_channels(desk).choices if c.type_ is type_)


async def test_a_thread_is_counted_found_read_marked_and_deleted(local_desk):
    anna = add_user(local_desk, "Anna")
    key = write(anna, "Administrator", "<b>Prices</b>", "<i>One</i> is missing\nin March")
    alert = tell(local_desk, subject="Killed")
    async with open_window(local_desk, runs_engine=False) as window:
        await eventually(lambda: sidebar_entry(window) == "Messages (2)")
        inbox = go_to(window, "messages").current
        await select_row(inbox.table, alert)
        assert not inbox.reply_action.isEnabled()

        inbox.search.setText("march")
        await eventually(lambda: cells(inbox.table, "partner") == ["Anna"])
        await select_row(inbox.table, key)
        text = inbox.ui.reader.toPlainText()
        assert text.startswith("<b>Prices</b>\nAnna to Administrator")
        assert text.endswith("<i>One</i> is missing\nin March")
        await eventually(lambda: sidebar_entry(window) == "Messages")
        await eventually(lambda: cells(inbox.table, "state") == ["Read"])

        click(inbox, "Mark as unread")
        await eventually(lambda: cells(inbox.table, "state") == ["Unread"])
        answer(anna, "Administrator", "And in April")
        await eventually(lambda: inbox.ui.reader.toPlainText().endswith("And in April"))
        await eventually(lambda: sidebar_entry(window) == "Messages (2)")
        click(inbox, "Mark as read")
        await eventually(lambda: sidebar_entry(window) == "Messages")

        click(inbox, "Delete")
        click(await dialog(window, QMessageBox), "Delete")
        await eventually(lambda: not inbox.table.rows)
        assert inbox.ui.reader.toPlainText() == ""
    assert (bodies(local_desk), len(bodies(anna))) == (["Text"], 2)


async def test_a_message_to_a_role_is_answered_as_one_of_its_members(local_desk):
    ben, cleo = (add_user(local_desk, name, "ROLE_ALLEDIT") for name in ("Ben", "Cleo"))
    async with open_window(local_desk, runs_engine=False) as window:
        page = go_to(window, "messages")
        inbox = page.current
        click(inbox, "New message…")
        form = await dialog(window, FormDialog)
        to, subject, body = form.form.fields
        subject.line.setText("Splits")
        body.editor.setPlainText("Who checks them?")
        click(form, "Send")
        await eventually(to.widget.hasFocus)
        assert bodies(local_desk) == []
        choose(to, "Role: Privileged users")
        click(form, "Send")
        await eventually(lambda: "Who checks them?" in inbox.ui.reader.toPlainText())

        await eventually(lambda: offered(page.acting_as) == ["Administrator", "Ben", "Cleo"])
        choose(page.acting_as, "Ben")
        await eventually(lambda: sidebar_entry(window) == "Messages (1)")
        await eventually(lambda: cells(inbox.table, "partner") == ["Administrator"])
        click(inbox, "Reply…")
        form = await dialog(window, FormDialog)
        to, body = form.form.fields
        assert offered(to) == ["Role: Privileged users", "Administrator"]
        choose(to, "Administrator")
        body.editor.setPlainText("I do")
        click(form, "Send")
        await eventually(
            lambda: "Ben to Administrator, in private" in inbox.ui.reader.toPlainText()
        )
    assert bodies(local_desk) == bodies(ben) == ["Who checks them?", "I do"]
    assert bodies(cleo) == ["Who checks them?"]


async def test_each_user_chooses_channels_and_an_address(local_desk):
    anna = add_user(local_desk, "Anna")
    async with open_window(local_desk, runs_engine=False) as window:
        page = go_to(window, "messages", "channels")
        view = page.current
        await eventually(lambda: "No mail server" in view.notice.ui.text.text())
        deviations, alerts = (view.fields[MessageType[n]] for n in ("HOLDINGS_DEVIATE", "ALERT"))
        assert offered(alerts) == ["Inbox", "Inbox and e-mail"]
        choose(deviations, "E-mail")
        choose(deviations, "Off")
        await eventually(lambda: channel(local_desk, MessageType.HOLDINGS_DEVIATE) is Channel.OFF)

        await eventually(lambda: "Anna" in offered(page.acting_as))
        choose(page.acting_as, "Anna")
        await eventually(lambda: "anna@example.org" in view.ui.address.text())
        assert not deviations.widget.isVisible()
        click(view, "Change address…")
        form = await dialog(window, FormDialog)
        form.form.fields[0].line.setText("new@example.org")
        click(form, "Save")
        await eventually(lambda: "new@example.org" in view.ui.address.text())
    assert overview.acting_user(anna).email == "new@example.org"


async def test_the_mail_server_is_tried_before_it_is_saved(local_desk):
    with mail_server() as server:
        server.password = "right"
        async with open_window(local_desk, runs_engine=False) as window:
            outbox = go_to(window, "messages", "outbox").current
            await eventually(outbox.notice.isVisible)
            click(outbox, "Set up e-mail…")
            form = await dialog(window, MailSetupDialog)
            form.fields[SMTP_HOST].line.setText(LOOPBACK)
            form.fields[SMTP_PORT].line.setText(str(server.port))
            choose(form.fields[SMTP_ENCRYPTION], "No encryption")
            form.fields[SMTP_USER].line.setText("desk")
            form.password.line.setText("wrong")
            form.recipient.line.setText(ADMINISTRATOR_ADDRESS)
            click(form, "Send a test e-mail")
            await eventually(lambda: "refused the user name or password" in form.ui.problem.text())

            form.password.line.setText("right")
            click(form, "Send a test e-mail")
            click(await dialog(window, QMessageBox), "OK")
            assert server.recipients == [ADMINISTRATOR_ADDRESS]
            assert settings.values(local_desk)[SMTP_HOST] == ""

            click(form, "Save")
            await eventually(outbox.notice.isHidden)
    assert settings.values(local_desk)[SMTP_PORT] == server.port
    assert SMTP_PASSWORD.read(local_desk.store.name) == "right"


async def test_failed_emails_are_announced_explained_retried_and_discarded(local_desk):
    with mail_server() as server:
        server.set_up(local_desk)
        server.refused.add(ADMINISTRATOR_ADDRESS)
        for subject in ("Discarded", "Retried"):
            tell(local_desk, subject=subject)
        mail.send_due(local_desk)
        server.refused.clear()
        retried, discarded = mail.entries(local_desk)
        async with open_window(local_desk, runs_engine=False) as window:
            tabs = go_to(window, "messages").ui.tabs
            await eventually(lambda: tabs.tabText(2) == "E-mail outbox (2 failed)")
            outbox = go_to(window, "messages", "outbox").current
            await select_row(outbox.table, retried.id)
            assert "550 No such mailbox" in outbox.ui.cause.text()
            click(outbox, "Try again now")
            await eventually(lambda: cells(outbox.table, "state") == ["Sent", "Failed"])
            assert not outbox.discard_action.isEnabled()

            await select_row(outbox.table, discarded.id)
            click(outbox, "Discard")
            click(await dialog(window, QMessageBox), "Discard")
            await eventually(lambda: len(outbox.table.rows) == 1)
            await eventually(lambda: tabs.tabText(2) == "E-mail outbox")
        assert [each["Subject"] for each in server.emails] == ["GT: Retried"]
    assert [entry.state for entry in mail.entries(local_desk)] == [MailState.SENT]


async def test_a_viewer_reads_messages_and_settings_and_changes_neither(local_desk):
    key = write(add_user(local_desk, "Anna"), "Administrator")
    settings.change(local_desk, {SMTP_PORT: 465})
    async with open_window(local_desk, runs_engine=False, read_only=True) as window:
        page = go_to(window, "messages")
        inbox = page.current
        await select_row(inbox.table, key)
        assert inbox.ui.reader.toPlainText().endswith("Opening")
        for text in ("New message…", "Reply…", "Mark as read", "Delete"):
            assert not button(inbox, text).isEnabled()
        assert not go_to(window, "messages", "channels").current.form.isEnabled()
        assert not go_to(window, "messages", "outbox").current.set_up_action.isEnabled()

        port = go_to(window, "settings", SMTP_PORT).fields[SMTP_PORT]
        await eventually(lambda: port.value == 465)
        assert not port.widget.isEnabled()
    assert messages.unread_count(local_desk) == 1
