"""The GTNet section's tabs."""

from PySide6.QtWidgets import QWidget

from gtdesk.abilities import Ability
from gtdesk.desk import gtnet_views
from gtdesk.gui.gtnet.deliveries import DeliveriesView
from gtdesk.gui.gtnet.exchange import ExchangeView
from gtdesk.gui.gtnet.peers import PeersView
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.widgets.page import Tab, TabbedPage
from gtdesk.i18n import N_, _


class GtnetPage(TabbedPage):
    def __init__(self, live: LiveDesk) -> None:
        tabs: list[Tab] = [
            ("peers", N_("Setup GTNet"), PeersView),
            ("log", N_("Exchange log"), _log),
        ]
        if not live.why_not(Ability.GTNET_OFFERS):
            tabs.insert(1, ("exchange", N_("Exchange price data"), ExchangeView))
        if gtnet_views.shows_attempts(live.desk):
            tabs.insert(1, ("deliveries", N_("Deliveries"), DeliveriesView))
        self._keys = [key for key, _title, _build in tabs]
        super().__init__(live, _("GTNet"), tabs)

    def show_target(self, target: object) -> None:
        if target in self._keys:
            super().show_target(target)


def _log(live: LiveDesk) -> QWidget:
    from gtdesk.gui.gtnet.log import LogView  # loads the chart library

    return LogView(live)
