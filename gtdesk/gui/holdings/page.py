"""The Holdings section."""

from PySide6.QtWidgets import QWidget

from gtdesk.abilities import Ability
from gtdesk.gui.holdings.deviations import DeviationsView
from gtdesk.gui.holdings.positions import PositionsView
from gtdesk.gui.holdings.repairs import RepairsView
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.widgets.page import TabbedPage, UnavailablePage
from gtdesk.i18n import N_, _


class HoldingsPage(TabbedPage):
    def __init__(self, live: LiveDesk) -> None:
        tabs = [
            ("positions", N_("Positions"), _positions),
            ("deviations", N_("Deviations"), DeviationsView),
            ("repairs", N_("Repairs"), RepairsView),
            ("daily_values", N_("Daily values"), _daily_values),
        ]
        super().__init__(live, _("Holdings"), tabs)


def _positions(live: LiveDesk) -> QWidget:
    reason = live.why_not(Ability.POSITIONS)
    return UnavailablePage(live, reason) if reason else PositionsView(live)


def _daily_values(live: LiveDesk) -> QWidget:
    if reason := live.why_not(Ability.DAILY_TOTALS):
        return UnavailablePage(live, reason)
    from gtdesk.gui.holdings.daily_values import DailyValuesView  # loads the chart library

    return DailyValuesView(live)
