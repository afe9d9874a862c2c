"""The Messages section, and the choice of the user whom the window acts as."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QHBoxLayout

from gtdesk.desk import mail, messages, overview
from gtdesk.gui import theme
from gtdesk.gui.forms import ChoiceField
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.messages.channels import ChannelsView
from gtdesk.gui.messages.inbox import InboxView
from gtdesk.gui.messages.outbox import OutboxView
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import plain_label
from gtdesk.gui.widgets.page import TabbedPage
from gtdesk.i18n import N_, _, counted

TABS = (
    ("inbox", N_("Inbox"), InboxView),
    ("channels", N_("Channels"), ChannelsView),
    ("outbox", N_("E-mail outbox"), OutboxView),
)


class MessagesPage(TabbedPage):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live, _("Messages"), TABS)
        self._users: list[tuple[int, str]] = []
        self.acting_as = ChoiceField[int](_("Act as") if live.can_write else _("View as"))
        self.acting_as.combo.setMinimumWidth(200)
        self.acting_as.changed.connect(self._act_as_chosen)
        bar = QHBoxLayout()
        bar.setSpacing(8)
        bar.addWidget(self.ui.title, 1)
        bar.addWidget(plain_label(self.acting_as.label, role="muted"))
        bar.addWidget(self.acting_as.widget)
        self.ui.page.insertLayout(0, bar)
        Refresher(self, live, self._count_undelivered)
        Refresher(self, live, self._list_users)

    def _act_as_chosen(self) -> None:
        if (user_id := self.acting_as.current) is not None:
            self.live.act_as(user_id, dict(self._users)[user_id])

    async def _count_undelivered(self) -> None:
        count = (await self.live.call(mail.status)).undelivered
        title = counted("E-mail outbox ({n} failed)", "E-mail outbox ({n} failed)", count)
        tabs, outbox = self.ui.tabs, len(TABS) - 1
        tabs.setTabText(outbox, title if count else _("E-mail outbox"))
        tabs.setTabIcon(outbox, theme.icon("alert-circle", Tone.WARNING) if count else QIcon())

    async def _list_users(self) -> None:
        chosen_id = self.live.desk.acting_user_id
        users = [(user.id, user.nickname) for user in await self.live.call(messages.users)]
        acting = await self.live.call(overview.acting_user)
        is_outdated = (users, acting.id) != (self._users, self.acting_as.current)
        if is_outdated and chosen_id == self.live.desk.acting_user_id:
            self._users = users
            with QSignalBlocker(self.acting_as):
                self.acting_as.set_choices(users, acting.id)


class ServerMessagesPage(TabbedPage):
    """The messages of a GT server's first administrator. Reading them here marks none as read."""

    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live, _("Messages"), TABS[:1])
