"""The entries of the File menu that every workspace has, also that of an unopened installation."""

from functools import partial

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu

from gtdesk.gui.window import Request, StoreChoice, Window
from gtdesk.i18n import _


def add_choosing(menu: QMenu, window: Window, choice: StoreChoice) -> None:
    adding = menu.addAction(_("Add an installation…"), lambda: window.request(Request.ADD))
    adding.setShortcut("Ctrl+O")
    editing = menu.addAction(_("Edit this installation…"), lambda: window.request(Request.EDIT))
    removing = menu.addAction(
        _("Remove this installation…"), lambda: window.request(Request.REMOVE)
    )
    for action in (editing, removing):
        action.setEnabled(not choice.sample)
    menu.addAction(_("Next installation"), partial(window.turn_by, 1)).setShortcut("F8")
    menu.addAction(_("Previous installation"), partial(window.turn_by, -1)).setShortcut("Shift+F8")


def add_leaving(menu: QMenu, window: Window) -> None:
    menu.addSeparator()
    menu.addAction(_("Close the window"), window.close).setShortcut("Ctrl+W")
    leave = menu.addAction(_("Quit"), lambda: window.request(Request.QUIT))
    leave.setShortcut("Ctrl+Q")
    leave.setMenuRole(QAction.MenuRole.QuitRole)
