"""The dialogs for a new message and for a reply."""

from collections.abc import Hashable

from gtdesk.desk import messages
from gtdesk.errors import DeskError
from gtdesk.gui.forms import ChoiceField, FormDialog, LongTextField, TextField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.widgets.list_editor import saved_with
from gtdesk.i18n import _
from gtdesk.messages.codes import BODY_LENGTH, SUBJECT_LENGTH
from gtdesk.messages.inbox import Thread
from gtdesk.messages.sending import Addressee


async def new_thread(live: LiveDesk) -> Hashable:
    """Returns the thread's key, or None if the user gave up."""
    # Nobody is preselected, so that nothing goes to the first in the list by accident.
    to = ChoiceField(_("To"), [(None, ""), *_named(await live.call(messages.addressees))])
    subject = TextField(_("Subject"), limit=SUBJECT_LENGTH)
    body = LongTextField(_("Text"), limit=BODY_LENGTH)
    dialog = FormDialog(live, _("New message"), [to, subject, body], action=_("Send"))
    return await saved_with(
        dialog, lambda: live.call(messages.send, to.value, subject.value, body.value)
    )


async def reply(live: LiveDesk, thread: Thread) -> None:
    addressees = await live.call(messages.reply_addressees, thread)
    if not addressees:
        raise DeskError(_("There is nobody left in this thread to answer."))
    to = ChoiceField(_("To"), _named(addressees))
    if any(each.role_id is not None for each in addressees):
        to.explanation = _(
            "A reply to the role also reaches whoever opened the thread. One to a user is private."
        )
    body = LongTextField(_("Text"), limit=BODY_LENGTH)
    dialog = FormDialog(live, _("Reply"), [to, body], action=_("Send"), explanation=thread.subject)
    body.widget.setFocus()
    await dialog.submit(lambda: live.call(messages.reply, thread, to.value, body.value))


def _named(addressees: list[Addressee]) -> list[tuple[Addressee, str]]:
    """Each addressee with its label. Roles are marked, since a user may have a role's name."""
    return [
        (each, each.name if each.role_id is None else _("Role: {role}").format(role=each.name))
        for each in addressees
    ]
