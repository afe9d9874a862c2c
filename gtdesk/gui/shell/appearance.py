"""The window's theme, language and locale."""

import os
import re
from functools import cache

from PySide6.QtCore import QLibraryInfo, QLocale, Qt, QTranslator
from PySide6.QtWidgets import QApplication

from gtdesk import i18n
from gtdesk.gui import theme, timers
from gtdesk.gui.preferences import Preference
from gtdesk.gui.window import Request, Window
from gtdesk.i18n import N_, _

SYSTEM = "system"
THEMES = {SYSTEM: N_("As the system"), "light": N_("Light"), "dark": N_("Dark")}
THEME = Preference("appearance/theme", SYSTEM)
LANGUAGE = Preference("appearance/language", SYSTEM)

RETRY_MILLISECONDS = 1000


def apply(app: QApplication) -> None:
    """Put the preferences into effect, for the widgets that are built from now on."""
    theme.apply(app, _preferred_colours())
    i18n.set_language(_preferred_language(), _regional_format())
    QLocale.setDefault(QLocale(i18n.language()))
    for code in i18n.LANGUAGES.keys() - {"en"}:
        change = app.installTranslator if code == i18n.language() else app.removeTranslator
        for translator in _translators(code):
            change(translator)


def choose(window: Window, preference: Preference[str], value: str) -> None:
    preference.set(value)
    _renew(window)


def follow_system(window: Window) -> None:
    def catch_up() -> None:
        if QApplication.activeModalWidget():  # a rebuild would discard what it holds
            retry.start()
        elif _preferred_colours() != theme.colours():
            _renew(window)

    retry = timers.delay(window, RETRY_MILLISECONDS, catch_up)
    QApplication.styleHints().colorSchemeChanged.connect(lambda: retry.start())


def _renew(window: Window) -> None:
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    apply(app)
    window.request(Request.REBUILD)


def _preferred_colours() -> theme.Colours:
    if (chosen := THEME.get()) == SYSTEM:
        is_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    else:
        is_dark = chosen == "dark"
    return theme.DARK if is_dark else theme.LIGHT


def _preferred_language() -> str:
    if (chosen := LANGUAGE.get()) != SYSTEM:
        return chosen
    spoken = (name[:2] for name in QLocale.system().uiLanguages())
    return next((code for code in spoken if code in i18n.LANGUAGES), "en")


def _regional_format() -> i18n.RegionalFormat | None:
    """That of the user's locale, with days of even length. The locale C has none."""
    named = os.environ.get("GTDESK_LOCALE")
    locale = QLocale(named) if named else QLocale.system()
    if locale.language() == QLocale.Language.C:
        return None
    pattern = re.sub("'.*?'", "", locale.dateFormat(QLocale.FormatType.ShortFormat)).strip()
    for letters, code in (("d+", "%d"), ("M+", "%m"), ("y+", "%Y")):
        pattern = re.sub(letters, code, pattern)
    return i18n.RegionalFormat(locale.decimalPoint(), locale.groupSeparator(), pattern)


class _FormTranslator(QTranslator):
    """Gives Designer forms the catalogue that the code uses."""

    def translate(  # type: ignore[override]
        self, context: str, text: str, disambiguation: str | None = None, n: int = -1
    ) -> str | None:
        translated = _(text)
        return None if translated == text else translated

    def isEmpty(self) -> bool:
        return False


@cache
def _translators(code: str) -> tuple[QTranslator, QTranslator]:
    """The translators for our forms and for Qt's own texts. Qt asks the last one first."""
    qt_texts = QTranslator()
    qt_texts.load(f"qtbase_{code}", QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath))
    return _FormTranslator(), qt_texts
