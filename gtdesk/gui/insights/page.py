"""The Insights section."""

from gtdesk.gui.insights.durations import DurationsView
from gtdesk.gui.insights.failures import FailuresView
from gtdesk.gui.insights.timeline import TimelineView
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.widgets.page import TabbedPage
from gtdesk.i18n import N_, _


class InsightsPage(TabbedPage):
    def __init__(self, live: LiveDesk) -> None:
        tabs = [
            ("timeline", N_("Timeline"), TimelineView),
            ("durations", N_("Durations"), DurationsView),
            ("failures", N_("Failures by cause"), FailuresView),
        ]
        super().__init__(live, _("Insights"), tabs)
