"""The row of tabs that shows each installation of the window with its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QColor, QIcon
from PySide6.QtWidgets import QTabBar

from gtdesk.i18n import _


@dataclass(frozen=True)
class Standing:
    """How an installation is doing, for the switcher and the tray."""

    word: str = ""
    headline: str = ""  # of its problems
    icon: QIcon = field(default_factory=QIcon)
    alarm: QColor | None = None  # unless all is well
    urgency: int = 0


class Switcher(QTabBar):
    """It is hidden while there is nothing to switch to."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("switcher")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.setExpanding(False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the File menu has the keys
        self.setElideMode(Qt.TextElideMode.ElideRight)
        self.hide()

    def show_all(self, installations: Sequence[tuple[str, Standing]], current: int) -> None:
        self.setAccessibleName(_("Installations"))
        with QSignalBlocker(self):
            while self.count() > len(installations):
                self.removeTab(0)
            while self.count() < len(installations):
                self.addTab("")
            for index, (name, standing) in enumerate(installations):
                self.setTabText(index, f"{name} · {standing.word}".replace("&", "&&"))
                self.setTabIcon(index, standing.icon)
                self.setTabToolTip(index, standing.headline)
            self.setCurrentIndex(current)
        self.setVisible(len(installations) > 1)
