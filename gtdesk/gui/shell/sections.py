"""The sections of the sidebar. A section's module is loaded when it is first visited."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import cast

from gtdesk.abilities import Ability
from gtdesk.desk import Desk
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.widgets.page import Page
from gtdesk.i18n import N_


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    icon: str
    page_class: str
    counter: str | None = None  # the operation that counts what needs attention
    needs: Ability | None = Ability.KEEP_DATA

    def build(self, live: LiveDesk) -> Page:
        return cast(Page, resolve_name(f"gtdesk.gui.{self.page_class}")(live))

    def count(self, desk: Desk) -> int:
        return int(resolve_name(f"gtdesk.desk.{self.counter}")(desk))


SECTIONS = (
    Section("monitor", N_("Monitor"), "monitor-dashboard", "monitor.page:MonitorPage", needs=None),
    Section("problems", N_("Problems"), "alert-outline", "problems.page:ProblemsPage", needs=None),
    Section(
        "schedules",
        N_("Schedules"),
        "calendar-clock",
        "schedules.page:SchedulesPage",
        needs=Ability.RUN_TASKS,
    ),
    Section("insights", N_("Insights"), "chart-timeline", "insights.page:InsightsPage", needs=None),
    Section(
        "holdings",
        N_("Holdings"),
        "scale-balance",
        "holdings.page:HoldingsPage",
        needs=Ability.HOLDINGS,
    ),
    Section(
        "gtnet",
        N_("GTNet"),
        "lan",
        "gtnet.page:GtnetPage",
        counter="gtnet_views:count_news",
        needs=Ability.GTNET,
    ),
    Section(
        "messages",
        N_("Messages"),
        "email-outline",
        "messages.page:MessagesPage",
        counter="messages:unread_count",
    ),
    Section(
        "messages",
        N_("Messages"),
        "email-outline",
        "messages.page:ServerMessagesPage",
        counter="messages:unread_count",
        needs=Ability.MESSAGES,
    ),
    Section("data", N_("Data"), "database-outline", "data.page:DataPage"),
    Section("history", N_("History"), "history", "history.page:HistoryPage", needs=None),
    Section("settings", N_("Settings"), "cog-outline", "settings.page:SettingsPage"),
    Section(
        "settings",
        N_("Settings"),
        "cog-outline",
        "settings.server_page:ServerSettingsPage",
        needs=Ability.SETTINGS,
    ),
)


def sections_of(live: LiveDesk) -> list[Section]:
    """For each key, the first section that this installation can fill."""
    found: dict[str, Section] = {}
    for section in SECTIONS:
        if not live.why_not(section.needs):
            found.setdefault(section.key, section)
    return list(found.values())
