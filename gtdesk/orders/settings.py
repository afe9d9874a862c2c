"""The settings of standing orders."""

import re

from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.settings import Setting, SettingTable

TITLE = N_("Standing orders")


def tolerances(text: str) -> range:
    found = re.fullmatch(r"\s*(-[1-3]|0)\s*:\s*([0-3])\s*", text)
    if found is None:
        raise DeskError(_("Enter a range within -3:3 that includes 0, such as -1:1."))
    return range(int(found[1]), int(found[2]) + 1)


QUOTE_TOLERANCE = Setting(
    "gt.standing.order.quote.tolerance",
    "-3:3",
    title=N_("Tolerance for a missing close"),
    explanation=N_("How many days from its date a standing order may be set to look for a close."),
    table=SettingTable.GT,
    check=tolerances,
)

MOST_TRANSACTIONS = Setting(
    "gt.max.transaction",
    5000,
    title=N_("Transactions per client"),
    explanation=N_("The standing orders of a client with this many transactions stay due."),
    table=SettingTable.GT,
    limits=(1, 10_000_000),
)
