"""The dialog for the addresses that get notices of problems, with a test."""

import asyncio

from PySide6.QtWidgets import QDialogButtonBox

from gtdesk.desk.watch import channels
from gtdesk.errors import DeskError
from gtdesk.gui import dialogs
from gtdesk.gui.forms import FormDialog, LongTextField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.problems.notice_sender import SENDS_NOTICES
from gtdesk.i18n import _


async def set_up_notices(live: LiveDesk) -> None:
    dialog = NoticesDialog(live, await asyncio.to_thread(channels.saved_addresses))
    if await dialog.submit(lambda: asyncio.to_thread(channels.save_addresses, dialog.addresses)):
        SENDS_NOTICES.set(bool(dialog.addresses))
        live.check_requested.emit()


class NoticesDialog(FormDialog):
    def __init__(self, live: LiveDesk, addresses: list[str]) -> None:
        field = LongTextField(_("Addresses"), "\n".join(addresses), optional=True)
        field.explanation = _(
            "One on each line, in Apprise’s form, such as ntfys://ntfy.sh/TOPIC or"
            " tgram://BOT_TOKEN/CHAT_ID. They are kept in this computer’s keyring."
        )
        explanation = _(
            "For each installation, a notice goes out when a problem opens, gets worse or ends."
            " It names no client and no amount."
        )
        super().__init__(live, _("Notices"), [field], action=_("Save"), explanation=explanation)
        self.field = field
        test = self.ui.buttons.addButton(_("Send a test"), QDialogButtonBox.ButtonRole.ResetRole)
        test.setAutoDefault(False)
        test.clicked.connect(live.slot(self._send_test))

    @property
    def addresses(self) -> list[str]:
        return (self.field.entered or "").split()

    async def _send_test(self) -> None:
        self.show_problem(None if self.addresses else _("Enter an address first."))
        self.ui.buttons.setEnabled(False)
        try:
            await asyncio.to_thread(channels.send_test, self.addresses)
        except DeskError as error:
            self.show_problem(str(error))
            return
        finally:
            self.ui.buttons.setEnabled(True)
        if self.addresses:
            await dialogs.tell(self, _("The test has been sent."))
