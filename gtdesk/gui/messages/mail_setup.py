"""The dialog that sets up the mail server, and tries it before anything is saved."""

from collections.abc import Awaitable, Callable
from functools import partial

from PySide6.QtWidgets import QDialogButtonBox

from gtdesk.desk import mail, settings
from gtdesk.desk.gateway import Seen
from gtdesk.errors import DeskError
from gtdesk.gui import dialogs
from gtdesk.gui.forms import FormDialog, TextField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.settings.fields import field_for, space_out
from gtdesk.i18n import _
from gtdesk.messages.settings import OF_THE_SERVER, SENDER
from gtdesk.settings import Values
from gtdesk.users.addresses import check_address


async def set_up_mail(live: LiveDesk, typed: Values | None = None) -> bool:
    """Edit the e-mail settings, with the unsaved ones in `typed`. True if they were saved."""
    stored = await live.call(settings.values)
    values = {**stored, **(typed or {})}
    address = (await live.call(mail.status)).administrator.email
    dialog = MailSetupDialog(live, values, address, has_password=await live.call(mail.has_password))
    seen = Seen[tuple[Values, str | None]](
        ({each: stored[each] for each in OF_THE_SERVER}, address)
    )
    return await dialog.submit(lambda: dialog.hand_to(partial(mail.set_up, seen=seen)))


class MailSetupDialog(FormDialog):
    def __init__(
        self, live: LiveDesk, values: Values, address: str | None, *, has_password: bool
    ) -> None:
        fields = {setting: field_for(setting, values[setting]) for setting in OF_THE_SERVER}
        password = TextField(_("Password"), optional=True, secret=True)
        password.explanation = _("It is kept in this computer’s keyring, never in the store.")
        if has_password:
            password.line.setPlaceholderText(_("Unchanged"))
        recipient = TextField(_("Main administrator"), address, optional=True)
        recipient.explanation = _("The e-mail address that gets alerts, and the test.")
        recipient.check = check_address
        of_the_login = [field for setting, field in fields.items() if setting is not SENDER]
        shown = [*of_the_login, password, fields[SENDER], recipient]
        super().__init__(live, _("Set up e-mail"), shown, action=_("Save"))
        self.fields, self.password, self.recipient = fields, password, recipient
        space_out(self.form)
        self.setMinimumWidth(860)
        self.test_button = self.ui.buttons.addButton("", QDialogButtonBox.ButtonRole.ResetRole)
        self.test_button.setAutoDefault(False)
        self.test_button.clicked.connect(live.slot(self._send_test))
        self._show_sending(False)

    def hand_to(self, operation: Callable[..., None]) -> Awaitable[None]:
        values = {setting: field.value for setting, field in self.fields.items()}
        address, password = self.recipient.entered or "", self.password.entered
        return self._live.call(operation, values, address=address, password=password)

    def _show_sending(self, is_sending: bool) -> None:
        self.test_button.setText(_("Sending…") if is_sending else _("Send a test e-mail"))
        self.ui.buttons.setEnabled(not is_sending)

    async def _send_test(self) -> None:
        if not self.form.is_valid():
            return
        sent = _("The mail server has taken a test e-mail for {address}.")
        sent = sent.format(address=self.recipient.entered)
        self.show_problem(None)
        self._show_sending(True)
        try:
            await self.hand_to(mail.send_test)
        except DeskError as error:
            self.show_problem(str(error))
            return
        finally:
            self._show_sending(False)
        await dialogs.tell(self, sent, _("The set-up is not saved yet."))
