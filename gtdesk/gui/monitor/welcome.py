"""What an empty store offers."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QVBoxLayout, QWidget

from gtdesk.abilities import Ability
from gtdesk.desk import overview
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.stores import importing
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import Placeholder
from gtdesk.gui.window import Request
from gtdesk.i18n import _


class Welcome(QFrame):
    """A card on `page` that shows while the store has no client."""

    def __init__(self, live: LiveDesk, page: QWidget) -> None:
        super().__init__(page)
        self._live = live
        self.setProperty("role", "card")
        self.import_action = importing.import_action(live, self)
        self.sample_action = importing.sample_action(live, self)
        content = Placeholder()
        content.say(
            _("Welcome to GT Desk"),
            _(
                "Connect to your Grafioschtrader server to watch its tasks and holdings. Or import"
                " a personal export, a backup or your bank’s CSV file, also by dropping it on this"
                " window. The sample shows what GT Desk does, without touching your store."
            ),
            "server-network",
            Tone.ACTIVE,
        )
        self.server_action = QAction(_("Connect to a server…"), self)
        self.server_action.triggered.connect(lambda: live.window.request(Request.ADD_SERVER))
        content.offer(self.server_action, primary=True)
        content.offer(self.import_action)
        content.offer(self.sample_action)
        self.data_action = QAction(_("Enter data"), self)
        self.data_action.triggered.connect(lambda: live.show_page("data", "clients"))
        content.offer(self.data_action)
        QVBoxLayout(self).addWidget(content)
        self.hide()
        if not live.why_not(Ability.KEEP_DATA):
            Refresher(page, live, self._refresh)

    async def _refresh(self) -> None:
        self.setVisible(not await self._live.call(overview.has_clients))
