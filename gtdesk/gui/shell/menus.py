"""The menu bar. Dialogs are imported when they are asked for, to keep the start short."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from PySide6.QtCore import QUrl
from PySide6.QtGui import QAction, QActionGroup, QDesktopServices, QKeySequence
from PySide6.QtWidgets import QMenu, QStatusBar, QWidget

from gtdesk import i18n, paths
from gtdesk.abilities import Ability
from gtdesk.changes.history import Change
from gtdesk.desk import Desk, changes, stores
from gtdesk.gui import dialogs
from gtdesk.gui.desktop import autostart
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.preferences import Preference
from gtdesk.gui.shell import appearance, installation_actions
from gtdesk.gui.shell.sections import sections_of
from gtdesk.gui.stores import engine_switch, importing
from gtdesk.gui.widgets.page import Page
from gtdesk.i18n import _

STATUS_MILLISECONDS = 10_000


def build(
    live: LiveDesk, owner: QWidget, page: Callable[[], Page], status: QStatusBar, focus: QAction
) -> list[QMenu]:
    """The menus of one workspace. They are deleted with `owner`."""
    return [
        _file_menu(live, owner),
        _edit_menu(live, owner, status),
        _engine_menu(live, owner),
        _view_menu(live, owner),
        _go_menu(live, owner, focus),
        _help_menu(live, owner, page),
    ]


def _file_menu(live: LiveDesk, owner: QWidget) -> QMenu:
    async def back_up() -> None:
        from gtdesk.gui.stores import backups

        await backups.back_up(live)

    async def restore() -> None:
        from gtdesk.gui.stores import backups

        await backups.restore(live)

    async def import_transactions() -> None:
        from gtdesk.gui.stores import csv_import

        await csv_import.import_transactions(live)

    async def import_prices() -> None:
        from gtdesk.gui.stores import csv_import

        await csv_import.import_prices(live)

    async def export_transactions() -> None:
        from gtdesk.gui.stores import csv_export

        await csv_export.export_transactions(live)

    async def export_prices() -> None:
        from gtdesk.gui.stores import csv_export

        await csv_export.export_prices(live)

    async def copy() -> None:
        from gtdesk.gui.stores import servers

        await servers.copy_to_local_store(live)

    menu = QMenu(_("&File"), owner)
    menu.setToolTipsVisible(True)
    installation_actions.add_choosing(menu, live.window, live.choice)
    menu.addAction(importing.sample_action(live, menu))
    menu.addSeparator()
    import_file = importing.import_action(live, menu)
    import_file.setShortcut("Ctrl+I")
    menu.addAction(import_file)
    for text, ask in (
        (_("Import transactions…"), import_transactions),
        (_("Import prices…"), import_prices),
    ):
        importing_csv = menu.addAction(text, live.slot(ask))
        importing_csv.setEnabled(live.can_write)
        live.restrict(importing_csv, Ability.KEEP_DATA)
    for text, ask in (
        (_("Export transactions…"), export_transactions),
        (_("Export prices…"), export_prices),
    ):
        live.restrict(menu.addAction(text, live.slot(ask)), Ability.KEEP_DATA)
    backing_up = menu.addAction(_("Back up…"), live.slot(back_up))
    backing_up.setShortcut("Ctrl+B")
    restoring = menu.addAction(_("Restore…"), live.slot(restore))
    restoring.setEnabled(live.can_write)
    for action in (backing_up, restoring):
        live.restrict(action, Ability.KEEP_DATA)
    copying = menu.addAction(_("Copy to a local store…"), live.slot(copy))
    if not live.desk.installation.grants_for(Ability.COPY):  # else it names the grant
        live.restrict(copying, Ability.COPY)
    installation_actions.add_leaving(menu, live.window)
    return menu


def _edit_menu(live: LiveDesk, owner: QWidget, status: QStatusBar) -> QMenu:
    async def undo(find: Callable[[Desk], Change | None], nothing: str) -> None:
        async with one_at_a_time:  # or a key pressed twice would find the same change twice
            found = await live.call(find)
            outcome = (await live.call(changes.undo, found.id)).title if found else nothing
        status.showMessage(outcome, STATUS_MILLISECONDS)

    one_at_a_time = asyncio.Lock()
    menu = QMenu(_("E&dit"), owner)
    for text, key, find, nothing in (
        (
            _("Undo"),
            QKeySequence.StandardKey.Undo,
            changes.to_undo,
            _("Nothing to undo. Earlier changes are under History."),
        ),
        (_("Redo"), QKeySequence.StandardKey.Redo, changes.to_redo, _("Nothing to redo.")),
    ):
        action = menu.addAction(text, live.slot(partial(undo, find, nothing)))
        action.setShortcuts(key)
        action.setEnabled(live.can_write)
    menu.addSeparator()
    menu.addAction(_("History"), partial(live.show_page, "history"))
    return menu


def _engine_menu(live: LiveDesk, owner: QWidget) -> QMenu:
    async def set_offline(offline: bool) -> None:
        live.set_offline(offline)

    async def start_at_login(on: bool) -> None:
        address = stores.without_password(live.desk.installation.address)
        as_now = ["--db", address, *(["--read-only"] if live.choice.read_only else [])]
        autostart.switch(on, [] if live.choice.is_listed else as_now)

    menu = QMenu(_("&Engine"), owner)
    is_lasting = not live.choice.sample
    runs_here = _add_switch(
        live,
        menu,
        _("Run this store’s tasks here"),
        partial(engine_switch.is_on, live.desk),
        partial(engine_switch.switch, live),
    )
    runs_here.setEnabled(is_lasting and live.can_write)
    offline = _add_switch(live, menu, _("Work offline"), lambda: live.desk.offline, set_offline)
    offline.setShortcut("Ctrl+Shift+O")
    offline.setEnabled(is_lasting)
    at_login = _add_switch(
        live, menu, _("Start at login"), autostart.entry().exists, start_at_login
    )
    at_login.setEnabled(is_lasting)
    menu.setToolTipsVisible(True)
    live.restrict(runs_here, Ability.RUN_TASKS)
    return menu


def _add_switch(
    live: LiveDesk,
    menu: QMenu,
    text: str,
    is_on: Callable[[], bool],
    switch: Callable[[bool], Awaitable[None]],
) -> QAction:
    """Add a checkable action that reads `is_on` whenever its menu opens."""
    action = menu.addAction(text, live.slot(lambda: switch(not is_on())))
    action.setCheckable(True)
    menu.aboutToShow.connect(lambda: action.setChecked(is_on()))
    return action


def _view_menu(live: LiveDesk, owner: QWidget) -> QMenu:
    def add_choices(title: str, preference: Preference[str], choices: dict[str, str]) -> None:
        submenu = QMenu(title, menu)
        group = QActionGroup(submenu)
        for value, text in choices.items():
            action = submenu.addAction(
                text, partial(appearance.choose, live.window, preference, value)
            )
            action.setCheckable(True)
            action.setChecked(value == preference.get())
            group.addAction(action)
        menu.addMenu(submenu)

    menu = QMenu(_("&View"), owner)
    themes = {key: _(title) for key, title in appearance.THEMES.items()}
    add_choices(_("Theme"), appearance.THEME, themes)
    languages = {appearance.SYSTEM: _("As the system"), **i18n.LANGUAGES}
    add_choices(_("Language"), appearance.LANGUAGE, languages)
    return menu


def _go_menu(live: LiveDesk, owner: QWidget, focus: QAction) -> QMenu:
    menu = QMenu(_("&Go"), owner)
    for number, section in enumerate(sections_of(live), 1):
        go = menu.addAction(_(section.title), partial(live.show_page, section.key))
        go.setShortcut(f"Ctrl+{number % 10}")
    menu.addSeparator()
    menu.addAction(focus)
    return menu


def _help_menu(live: LiveDesk, owner: QWidget, page: Callable[[], Page]) -> QMenu:
    def open_manual() -> None:
        from gtdesk.gui.shell.manual import show_manual

        show_manual(live.window, live.page_key, page().view_key)

    async def list_shortcuts() -> None:
        from gtdesk.gui.shell.shortcuts import ShortcutsDialog

        await dialogs.accepted(ShortcutsDialog(live.window, page()))

    async def tell_about() -> None:
        from importlib.metadata import version

        purpose = _("Runs, watches and repairs the background tasks of Grafioschtrader.")
        await dialogs.tell(live.window, f"GT Desk {version('gtdesk')}", purpose)

    def show_log_folder() -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(paths.log_file().parent))

    menu = QMenu(_("&Help"), owner)
    menu.addAction(_("Manual of GT Desk"), open_manual).setShortcut("F1")
    menu.addAction(_("Keyboard shortcuts"), live.slot(list_shortcuts)).setShortcut("Shift+F1")
    menu.addAction(_("Show the log folder"), show_log_folder)
    about = menu.addAction(_("About GT Desk"), live.slot(tell_about))
    about.setMenuRole(QAction.MenuRole.AboutRole)
    return menu
