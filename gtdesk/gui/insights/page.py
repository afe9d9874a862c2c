"""The Insights section."""

from gtdesk.abilities import Ability
from gtdesk.gui.insights.durations import DurationsView
from gtdesk.gui.insights.failures import FailuresView
from gtdesk.gui.insights.prices import PricesView
from gtdesk.gui.insights.timeline import TimelineView
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.widgets.page import Tab, TabbedPage
from gtdesk.i18n import N_, _


class InsightsPage(TabbedPage):
    def __init__(self, live: LiveDesk) -> None:
        tabs: list[Tab] = [
            ("timeline", N_("Timeline"), TimelineView),
            ("durations", N_("Durations"), DurationsView),
            ("failures", N_("Failures by cause"), FailuresView),
        ]
        if not live.why_not(Ability.CONNECTORS):
            tabs.append(("prices", N_("Connectors and prices"), PricesView))
        super().__init__(live, _("Insights"), tabs)
