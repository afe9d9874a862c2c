"""The ledger's settings."""

from gtdesk.i18n import N_
from gtdesk.settings import Setting, SettingTable

TITLE = N_("Holdings and bookings")

RETRY_DAYS = Setting(
    "gt.hold.daily.total.retry.days",
    10,
    title=N_("Days for which a missing price is awaited"),
    explanation=N_("A day that lacks a price is valued again on every run for this many days."),
    table=SettingTable.GT,
    limits=(0, 3650),
)
