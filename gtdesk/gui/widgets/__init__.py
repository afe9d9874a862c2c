"""Small widgets that several pages use."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence, QShortcut
from PySide6.QtWidgets import QFrame, QLabel, QLineEdit, QPushButton, QWidget

from gtdesk.generated.banner import Ui_Banner
from gtdesk.generated.placeholder import Ui_Placeholder
from gtdesk.gui import theme, timers
from gtdesk.gui.theme import Tone
from gtdesk.i18n import _

TYPING_PAUSE_MILLISECONDS = 200


def plain_label(text: str = "", role: str | None = None) -> QLabel:
    """A label that never takes its text for HTML. `role` picks a style of style.qss."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setProperty("role", role)
    return label


def show_icon(label: QLabel, name: str, tone: Tone, size: int = 18) -> None:
    label.setPixmap(theme.icon(name, tone).pixmap(size))


class ActionButton(QPushButton):
    """A button that stands for an action and is enabled when that is."""

    def __init__(self, action: QAction, *, primary: bool = False) -> None:
        super().__init__(action.text())
        self._action = action
        self.setProperty("role", "primary" if primary else None)
        self.setAutoDefault(False)
        self.clicked.connect(action.trigger)
        action.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        self.setText(self._action.text())
        self.setEnabled(self._action.isEnabled())


class Placeholder(QWidget):
    """Stands in for content that is not there, and says what to do next."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.ui = Ui_Placeholder()
        self.ui.setupUi(self)

    def say(
        self, title: str, advice: str = "", icon: str = "inbox-outline", tone: Tone = Tone.MUTED
    ) -> None:
        show_icon(self.ui.icon, icon, tone, size=36)
        self.ui.title.setText(title)
        self.ui.advice.setText(advice)

    def offer(self, action: QAction, *, primary: bool = False) -> None:
        self.ui.buttons.addWidget(ActionButton(action, primary=primary))


class Banner(QFrame):
    """A notice across the top of the window, hidden while it has nothing to say."""

    def __init__(
        self,
        icon: str,
        remedy: tuple[str, Callable[..., object]] | None = None,
        tone: Tone = Tone.WARNING,
    ) -> None:
        super().__init__()
        self.ui = Ui_Banner()
        self.ui.setupUi(self)
        show_icon(self.ui.icon, icon, tone)
        self.ui.button.setVisible(remedy is not None)
        if remedy is not None:
            self.ui.button.setText(remedy[0])
            self.ui.button.clicked.connect(remedy[1])
        self.hide()

    def say(self, text: str | None) -> None:
        self.ui.text.setText(text or "")
        self.setVisible(bool(text))


class SearchField(QLineEdit):
    """Reports its text after a pause in typing. Ctrl+F goes to it."""

    def __init__(self, on_search: Callable[[str], object]) -> None:
        super().__init__()
        self.setPlaceholderText(_("Search"))
        self.setAccessibleName(_("Search"))
        self.setClearButtonEnabled(True)
        self.setMaximumWidth(220)
        self.addAction(theme.icon("magnify"), QLineEdit.ActionPosition.LeadingPosition)
        QShortcut(QKeySequence.StandardKey.Find, self).activated.connect(self.setFocus)
        pause = timers.delay(self, TYPING_PAUSE_MILLISECONDS, lambda: on_search(self.text()))
        self.textChanged.connect(lambda: pause.start())
