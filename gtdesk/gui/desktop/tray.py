"""The tray icon, where the desktop has a tray, and notifications."""

import sys

from PySide6.QtCore import QObject, QProcess, QProcessEnvironment, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPen
from PySide6.QtWidgets import QApplication, QMenu, QSystemTrayIcon

from gtdesk.gui.window import Request, Window
from gtdesk.i18n import _

HAS_DOCK = sys.platform == "darwin"
# Some desktops read a notification as markup, and others would show it escaped.
_NO_MARKUP = str.maketrans("<>", "‹›")
_ACTIVE = Qt.ApplicationState.ApplicationActive


class Tray(QObject):
    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._window = window
        self.menu = QMenu(window)
        self._show = self.menu.addAction("", window.bring_to_front)
        self._quit = self.menu.addAction("", lambda: window.request(Request.QUIT))
        self.icon = QSystemTrayIcon(window.windowIcon(), self)
        self.icon.setContextMenu(self.menu)
        self.icon.activated.connect(self._on_activated)
        self.icon.messageClicked.connect(window.bring_to_front)
        window.notified.connect(self._notify)
        window.workspace_changed.connect(self._retitle)
        self._retitle()
        self._has_been_active = QApplication.applicationState() == _ACTIVE
        if HAS_DOCK and isinstance(app := QApplication.instance(), QApplication):
            app.applicationStateChanged.connect(self._on_state_changed)
        if QSystemTrayIcon.isSystemTrayAvailable():
            self.icon.show()
            # Asked anew each time, since a panel can go away.
            window.has_tray = QSystemTrayIcon.isSystemTrayAvailable

    def _retitle(self) -> None:
        self._show.setText(_("Show the window"))
        self._quit.setText(_("Quit"))
        workspaces = self._window.workspaces
        workspaces.sort(key=lambda each: each.standing.urgency, reverse=True)
        lines = [
            f"{each.choice.title}: {each.standing.headline or each.standing.word}"
            for each in workspaces
        ]
        self.icon.setToolTip("\n".join(["GT Desk", *lines]).translate(_NO_MARKUP))
        alarm = workspaces[0].standing.alarm if workspaces else None
        self.icon.setIcon(_with_dot(self._window.windowIcon(), alarm))

    def _on_activated(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason != QSystemTrayIcon.ActivationReason.Context:
            self._window.bring_to_front()

    def _on_state_changed(self, state: Qt.ApplicationState) -> None:
        """Qt reports a click on the Dock icon as becoming active, and so it does the launch."""
        if state == _ACTIVE:
            if self._has_been_active and self._window.isHidden():
                self._window.bring_to_front()
            self._has_been_active = True

    def _notify(self, headline: str, detail: str) -> None:
        headline, detail = headline.translate(_NO_MARKUP), detail.translate(_NO_MARKUP)
        if self._window.has_tray():
            # On Linux this icon also takes the tray's place for a while, so it needs the dot.
            self.icon.showMessage(headline, detail, self.icon.icon())
        else:
            QApplication.alert(self._window)
            _notify_without_tray(headline, detail)


def _with_dot(icon: QIcon, colour: QColor | None) -> QIcon:
    if colour is None:
        return icon
    picture = icon.pixmap(QSize(64, 64), 1)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(Qt.GlobalColor.white, 3))
        painter.setBrush(colour)
        painter.drawEllipse(30, 30, 32, 32)
    return QIcon(picture)


def _notify_without_tray(headline: str, detail: str) -> None:
    """Qt notifies only through a tray, which GNOME lacks. Without the program, nothing happens."""
    environment = QProcessEnvironment.systemEnvironment()
    environment.remove("LD_LIBRARY_PATH")  # in a build, it leads to our own libraries
    sender = QProcess()
    sender.setProcessEnvironment(environment)
    sender.setProgram("notify-send")
    # It reads backslashes as escapes, which could spell markup.
    sender.setArguments(["--app-name=GT Desk", "--", headline, detail.replace("\\", "\\\\")])
    sender.startDetached()
