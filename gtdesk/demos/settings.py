"""Which users are demo accounts, and whose data they get."""

import re

from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.settings import Setting, SettingTable

TITLE = N_("Demo accounts")

_ABOUT_PATTERNS = N_(
    "A regular expression for the whole e-mail address. The task"
    " “Refresh demo accounts” deletes all data of these users."
)
_ABOUT_SOURCES = N_("The id of the client that is copied. With 0, nothing is.")


def _check_pattern(text: str) -> None:
    try:
        re.compile(text)
    except (re.error, OverflowError):
        raise DeskError(_("This is not a regular expression.")) from None


GERMAN_PATTERN = Setting(
    "gt.demo.account.pattern.de",
    "",
    title=N_("German demo accounts"),
    explanation=_ABOUT_PATTERNS,
    check=_check_pattern,
)
GERMAN_SOURCE = Setting(
    "gt.source.demo.idtenant.de",
    0,
    title=N_("Source of the German demo accounts"),
    explanation=_ABOUT_SOURCES,
    table=SettingTable.GT,
)
ENGLISH_PATTERN = Setting(
    "gt.demo.account.pattern.en",
    "",
    title=N_("English demo accounts"),
    explanation=_ABOUT_PATTERNS,
    check=_check_pattern,
)
ENGLISH_SOURCE = Setting(
    "gt.source.demo.idtenant.en",
    0,
    title=N_("Source of the English demo accounts"),
    explanation=_ABOUT_SOURCES,
    table=SettingTable.GT,
)

LANGUAGES = ((GERMAN_PATTERN, GERMAN_SOURCE), (ENGLISH_PATTERN, ENGLISH_SOURCE))
