"""How the acting user gets each type of message. A choice is saved at once."""

import asyncio
from functools import partial

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QWidget

from gtdesk.desk import messages
from gtdesk.desk.gateway import Seen
from gtdesk.desk.messages import Channels
from gtdesk.errors import DeskError
from gtdesk.generated.channels import Ui_Channels
from gtdesk.gui.forms import ChoiceField, Form, FormDialog, TextField
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.widgets import Banner
from gtdesk.i18n import _
from gtdesk.messages.codes import Channel, MessageType
from gtdesk.users.addresses import check_address


class ChannelsView(QWidget):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self._live = live
        self._shown: Channels | None = None
        self._saving = asyncio.Lock()  # so that the last of several quick choices wins
        self.ui = Ui_Channels()
        self.ui.setupUi(self)
        self.notice = Banner("email-off-outline")
        self.ui.notice_area.addWidget(self.notice)
        self.fields = {type_: ChoiceField[Channel](type_.label) for type_ in MessageType}
        for type_, field in self.fields.items():
            field.combo.setMaximumWidth(260)
            field.changed.connect(partial(self._choose, type_))
        self.form = Form(list(self.fields.values()))
        self.form.setEnabled(live.can_write)
        self.ui.form_area.addWidget(self.form)
        self.ui.change_address.setEnabled(live.can_write)
        self.ui.change_address.clicked.connect(live.slot(self._change_address))
        Refresher(self, live, self._refresh)

    async def _refresh(self) -> None:
        async with self._saving:
            channels = await self._live.call(messages.own_channels)
        if channels != self._shown:
            self._show(channels)

    def _show(self, channels: Channels) -> None:
        self._shown, user = channels, channels.user
        self.ui.heading.setText(
            _("How {user} gets each type of message").format(user=user.nickname)
        )
        address = _("E-mail address: {address}") if user.email else _("No e-mail address")
        self.ui.address.setText(address.format(address=user.email))
        self.notice.say(
            channels.obstacle
            and _("{reason} Messages go to the inbox instead.").format(reason=channels.obstacle)
        )
        choices = {choice.type_: choice for choice in channels.choices}
        for type_, field in self.fields.items():
            self.form.set_visible(field, type_ in choices)
            if choice := choices.get(type_):
                with QSignalBlocker(field):
                    field.set_choices(((c, c.label) for c in choice.allowed), choice.channel)

    def _choose(self, type_: MessageType) -> None:
        if self._shown is not None:
            user_id, channel = self._shown.user.id, self.fields[type_].value
            self._live.spawn(partial(self._save, user_id, type_, channel))

    async def _save(self, user_id: int, type_: MessageType, channel: Channel) -> None:
        try:
            async with self._saving:
                await self._live.call(messages.choose_channel, user_id, type_, channel)
        except DeskError:
            if self._shown is not None:
                self._show(self._shown)
            raise

    async def _change_address(self) -> None:
        if self._shown is None:
            return
        user = self._shown.user
        address = TextField(_("E-mail address"), user.email, optional=True)
        address.check = check_address
        title = _("E-mail address of {user}").format(user=user.nickname)
        seen = Seen(user.email)
        await FormDialog(self._live, title, [address], action=_("Save")).submit(
            lambda: self._live.call(messages.set_email, user.id, address.entered or "", seen=seen)
        )
