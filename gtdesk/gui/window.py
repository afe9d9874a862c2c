"""The window's frame. It loads neither a store nor asyncio, so that it can be painted at once."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QByteArray, QMimeData, QObject, QSize, Qt, Signal
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import (
    QDialog,
    QLabel,
    QMainWindow,
    QMenu,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from gtdesk import addresses
from gtdesk.gui.preferences import Preference
from gtdesk.gui.switcher import Standing, Switcher
from gtdesk.i18n import _
from gtdesk.paths import RESOURCES

Widget = TypeVar("Widget", bound=QWidget)

GEOMETRY = Preference("window/geometry", "")


@dataclass(frozen=True)
class StoreChoice:
    """Which store to open, and how. While `sample` is set, it stands in for `address`."""

    address: str | None = field(default=None, repr=False)  # it may hold a password
    read_only: bool = False
    offline: bool = False
    sample: bool = False
    name: str | None = None  # of the saved installation that it is

    @property
    def identity(self) -> str:
        return "sample" if self.sample else addresses.identity(self.address)

    @property
    def is_listed(self) -> bool:
        """Whether the window opens it by itself at the next start."""
        return not self.sample and (self.address is None or self.name is not None)

    @property
    def title(self) -> str:
        if self.sample:
            return _("Sample data")
        if self.name or self.address is None:
            return self.name or _("This computer")
        return self.identity if addresses.is_url(self.address) else Path(self.address).name


class Request(Enum):
    CLOSE = auto()  # to the tray, or else like QUIT
    QUIT = auto()  # after asking about running tasks
    QUIT_NOW = auto()
    REBUILD = auto()  # all widgets, as for another theme or language
    ADD = auto()  # an installation
    ADD_SERVER = auto()
    EDIT = auto()  # the current installation
    REMOVE = auto()


class AbstractWorkspace(QWidget):
    """The window shows the `windowTitle` and the `menus` of its current workspace."""

    standing_changed = Signal()

    menus: Sequence[QMenu] = ()

    def __init__(self, choice: StoreChoice) -> None:
        super().__init__()
        self.choice = choice
        self.standing = Standing()

    def open_dropped(self, path: Path) -> None:
        """Handle a file that was dropped on the window while this workspace is current."""


class Window(QMainWindow):
    requested = Signal()
    choices_changed = Signal(list)  # with those of all installations that it holds
    workspace_changed = Signal()  # or the standing of any
    notified = Signal(str, str)  # passes on `LiveDesk.notified` of all its desks

    def __init__(self, choice: StoreChoice) -> None:
        super().__init__()
        self.choice = choice  # with which it was started
        self.requests: deque[Request | StoreChoice] = deque()
        self.has_tray: Callable[[], bool] = lambda: False
        self.setWindowIcon(QIcon(str(RESOURCES / "icons" / "gtdesk.svg")))
        self.setAcceptDrops(True)
        self.resize(QSize(1240, 680).boundedTo(self.screen().availableSize()))
        self.restoreGeometry(QByteArray.fromBase64(GEOMETRY.get().encode()))
        self._workspaces: dict[QObject, AbstractWorkspace] = {}
        self.switcher = Switcher()
        self.switcher.currentChanged.connect(self._turn_to)
        self._stack = QStackedWidget()
        self._stack.currentChanged.connect(self._follow_workspace)
        self._stack.addWidget(self._opening_notice())
        self.setCentralWidget(frame := QWidget())
        column = QVBoxLayout(frame)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.switcher)
        column.addWidget(self._stack)

    @property
    def workspace(self) -> AbstractWorkspace | None:
        current = self._stack.currentWidget()
        return current if isinstance(current, AbstractWorkspace) else None

    @property
    def workspaces(self) -> list[AbstractWorkspace]:
        return list(self._workspaces.values())

    @property
    def current_desk(self) -> QObject | None:
        shown = self.workspace
        return next((desk for desk, each in self._workspaces.items() if each is shown), None)

    def set_workspace(self, desk: QObject, workspace: AbstractWorkspace) -> None:
        """Add or replace a desk's workspace. It becomes current unless another desk's is."""
        is_current = self.current_desk in (None, desk)
        earlier, self._workspaces[desk] = self._workspaces.get(desk), workspace
        self._stack.addWidget(workspace)
        workspace.standing_changed.connect(self._show_standings)
        if is_current:
            self.show_workspace(desk)
        self._discard(earlier)

    def show_workspace(self, desk: QObject) -> None:
        self._stack.setCurrentWidget(self._workspaces[desk])

    def remove_workspace(self, desk: QObject) -> None:
        self._discard(self._workspaces.pop(desk, None))

    def turn_by(self, places: int) -> None:
        self._turn_to((self.switcher.currentIndex() + places) % len(self._workspaces))

    def _turn_to(self, index: int) -> None:
        self._stack.setCurrentWidget(self.workspaces[index])

    def _discard(self, workspace: AbstractWorkspace | None) -> None:
        if workspace is not None:
            if workspace is self.workspace and self._workspaces:
                self._turn_to(0)
            self._stack.removeWidget(workspace)
            workspace.deleteLater()
        self._show_standings()

    def _follow_workspace(self) -> None:
        workspace = self.workspace
        self.setWindowTitle(f"{workspace.windowTitle()} – GT Desk" if workspace else "GT Desk")
        self.menuBar().clear()
        for menu in workspace.menus if workspace else ():
            self.menuBar().addMenu(menu)
        self._show_standings()

    def _show_standings(self) -> None:
        shown = self.workspaces
        current = shown.index(self.workspace) if self.workspace in shown else 0
        self.switcher.show_all([(each.choice.title, each.standing) for each in shown], current)
        self.workspace_changed.emit()

    def _opening_notice(self) -> QLabel:
        notice = QLabel(_("Opening the store…"))
        notice.setAlignment(Qt.AlignmentFlag.AlignCenter)
        notice.setProperty("role", "muted")
        leave = QAction(notice)  # until there are menus
        leave.setShortcut("Ctrl+Q")
        leave.triggered.connect(self.quit_now)
        notice.addAction(leave)
        return notice

    def request(self, request: Request | StoreChoice) -> None:
        self.requests.append(request)
        self.requested.emit()

    def quit_now(self) -> None:
        """Quit without asking, and reject any dialog that waits for an answer."""
        self.request(Request.QUIT_NOW)
        for dialog in visible_children(self, QDialog):
            dialog.reject()

    def bring_to_front(self) -> None:
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()

    def remember_geometry(self) -> None:
        GEOMETRY.set(bytes(self.saveGeometry().toBase64().data()).decode())

    def closeEvent(self, event: QCloseEvent) -> None:
        # The loop has to outlive the window, to stop the engine in good order.
        event.ignore()
        self.request(Request.CLOSE)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _single_file(event.mimeData()):
            # Any other action would let a file manager delete the file.
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        if self.workspace and (path := _single_file(event.mimeData())):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
            self.workspace.open_dropped(path)


def visible_children(parent: QWidget, kind: type[Widget]) -> list[Widget]:
    found: Iterable[Widget] = parent.findChildren(kind)
    return [widget for widget in found if widget.isVisible()]


def _single_file(dragged: QMimeData) -> Path | None:
    urls = dragged.urls()
    return Path(urls[0].toLocalFile()) if len(urls) == 1 and urls[0].isLocalFile() else None
