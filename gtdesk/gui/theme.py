"""Colours and icons. Widgets take theirs when they are built, so a new theme rebuilds them."""

from dataclasses import asdict, dataclass
from enum import Enum
from functools import cache
from string import Template

from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from gtdesk.gui.icon_font import GlyphEngine
from gtdesk.paths import RESOURCES


@dataclass(frozen=True)
class Colours:
    window: str
    panel: str
    base: str
    stripe: str
    line: str
    edge: str
    text: str
    muted: str
    faint: str
    accent: str
    button: str
    selection: str
    notice: str
    good: str
    warning: str
    bad: str


LIGHT = Colours(
    window="#f7f8fa",
    panel="#eff1f5",
    base="#ffffff",
    stripe="#f4f6f9",
    line="#e0e4ea",
    edge="#c9cfd9",
    text="#1c2430",
    muted="#5d6779",
    faint="#98a1b0",
    accent="#2563eb",
    button="#2563eb",
    selection="#dce7fd",
    notice="#fff6dd",
    good="#15803d",
    warning="#b45309",
    bad="#c62828",
)
DARK = Colours(
    window="#171a21",
    panel="#12151b",
    base="#1e222b",
    stripe="#252a35",
    line="#2f3542",
    edge="#444c5c",
    text="#e4e7ec",
    muted="#9ba5b5",
    faint="#687284",
    accent="#6ea0ff",
    button="#2f6bed",
    selection="#283c63",
    notice="#3a3118",
    good="#5bd08a",
    warning="#f2b356",
    bad="#ff7f7f",
)


class Tone(Enum):
    """What a colour says. Each value names a field of `Colours`."""

    PLAIN = "text"
    MUTED = "muted"
    ACTIVE = "accent"
    GOOD = "good"
    WARNING = "warning"
    BAD = "bad"


_colours = LIGHT


def colours() -> Colours:
    return _colours


def colour(tone: Tone) -> QColor:
    return QColor(getattr(_colours, tone.value))


def icon(name: str, tone: Tone = Tone.MUTED) -> QIcon:
    """One of the Material Design Icons, such as `check-circle`."""
    return _icon(name, colour(tone).name(), _colours.faint)


def apply(app: QApplication, chosen: Colours) -> None:
    global _colours
    _colours = chosen
    # Fusion is the one style that follows our palette on every system.
    app.setStyle("Fusion")
    app.setPalette(_palette(chosen))
    sheet = Template((RESOURCES / "style.qss").read_text(encoding="utf-8"))
    app.setStyleSheet(sheet.substitute(asdict(chosen), icons=(RESOURCES / "icons").as_posix()))


@cache
def _icon(name: str, enabled: str, disabled: str) -> QIcon:
    return QIcon(GlyphEngine(name, enabled, disabled))


def _palette(chosen: Colours) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(chosen.base), QColor(chosen.window))
    for roles, value in (
        ((role.Base, role.ToolTipBase), chosen.base),
        ((role.AlternateBase,), chosen.stripe),
        ((role.Highlight,), chosen.selection),
        ((role.Accent, role.Link), chosen.accent),
        ((role.PlaceholderText,), chosen.faint),
        ((role.HighlightedText, role.ToolTipText), chosen.text),
    ):
        for each in roles:
            palette.setColor(each, QColor(value))
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(each, QColor(chosen.text))
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(chosen.faint))
    return palette
