"""Help > Keyboard shortcuts."""

from collections.abc import Iterable

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QDialog, QMenu, QWidget

from gtdesk.generated.shortcuts import Ui_Shortcuts
from gtdesk.gui.widgets import plain_label
from gtdesk.gui.window import Window
from gtdesk.i18n import N_, _

# Keys that no action stands for.
OTHER_KEYS = (
    (QKeySequence.StandardKey.Find, N_("Search")),
    (QKeySequence.StandardKey.NextChild, N_("Next tab")),
    ("Menu", N_("All actions for the selected rows")),
    ("Esc", N_("Close a dialog")),
)


class ShortcutsDialog(QDialog):
    """Reads the keys from the actions of the menus and the page, so it cannot be out of date."""

    def __init__(self, window: Window, page: QWidget) -> None:
        super().__init__(window)
        self.ui = Ui_Shortcuts()
        self.ui.setupUi(self)
        self.ui.buttons.rejected.connect(self.reject)
        menus = [entry.menu() for entry in window.menuBar().actions()]
        in_menus = [
            action for menu in menus if isinstance(menu, QMenu) for action in menu.actions()
        ]
        others = {_spelled(QKeySequence(key)): _(text) for key, text in OTHER_KEYS}
        for column, keys in (
            (self.ui.everywhere, _keys(in_menus)),
            (self.ui.on_page, _keys(page.findChildren(QAction)) | others),
        ):
            for key, meaning in keys.items():
                column.addRow(plain_label(key, role="muted"), plain_label(meaning))


def _keys(actions: Iterable[QAction]) -> dict[str, str]:
    keys: dict[str, str] = {}
    for action in actions:
        if not action.shortcut().isEmpty():
            keys.setdefault(_spelled(action.shortcut()), action.iconText().removesuffix("…"))
    return keys


def _spelled(key: QKeySequence) -> str:
    return key.toString(QKeySequence.SequenceFormat.NativeText)
