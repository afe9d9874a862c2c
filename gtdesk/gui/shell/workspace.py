"""What the window shows of one store: sidebar, pages, banners, status bar, title and menus."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from PySide6.QtCore import QSize
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QAbstractItemView, QListWidgetItem

from gtdesk import addresses
from gtdesk.abilities import Ability
from gtdesk.desk import overview
from gtdesk.errors import DeskError
from gtdesk.generated.workspace import Ui_Workspace
from gtdesk.gui import theme
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.problems import badges
from gtdesk.gui.shell import menus, tab_order
from gtdesk.gui.shell.banners import Banners
from gtdesk.gui.shell.sections import sections_of
from gtdesk.gui.stores import importing
from gtdesk.gui.widgets import plain_label
from gtdesk.gui.widgets.page import Page
from gtdesk.gui.window import AbstractWorkspace, visible_children
from gtdesk.i18n import _


class Workspace(AbstractWorkspace):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live.choice)
        self.live = live
        self.ui = Ui_Workspace()
        self.ui.setupUi(self)
        self._pages: dict[str, Page] = {}
        self._sections = sections_of(live)
        self._keys = [section.key for section in self._sections]
        for section in self._sections:
            item = QListWidgetItem(theme.icon(section.icon), _(section.title), self.ui.navigation)
            item.setSizeHint(QSize(0, self.fontMetrics().height() + 22))
        self.ui.navigation.currentRowChanged.connect(self._turn_to)
        self.ui.navigation.setCurrentRow(self._keys.index(live.page_key))
        self.banners = Banners(live)
        self.ui.banners.addWidget(self.banners)
        self.ui.navigation.currentRowChanged.connect(self.banners.renew)
        self._show_store_name()
        self.menus = menus.build(
            live, self, lambda: self.page, self.ui.status_bar, self._focus_action()
        )
        live.page_requested.connect(self.show_page)
        live.report_changed.connect(self._show_verdict)
        self._show_verdict()
        Refresher(self, live, self._refresh)

    @property
    def page(self) -> Page:
        return self._pages[self.live.page_key]

    def show_page(self, key: str, target: object = None) -> None:
        if key not in self._keys:  # a link from a task, on a server that lacks the section
            return
        self.ui.navigation.setCurrentRow(self._keys.index(key))
        if target is not None:
            self.page.show_target(target)

    def focusNextPrevChild(self, forward: bool) -> bool:
        tab_order.set_by_position(self)  # only now, since pages and tabs are built on demand
        return super().focusNextPrevChild(forward)

    def _turn_to(self, row: int) -> None:
        section = self._sections[row]
        self.live.page_key = section.key
        if section.key not in self._pages:
            self._pages[section.key] = section.build(self.live)
            self.ui.pages.addWidget(self.page)
        self.ui.pages.setCurrentWidget(self.page)

    def _focus_action(self) -> QAction:
        action = QAction(_("Switch between sidebar and page"), self)
        action.setShortcut("F6")
        action.triggered.connect(self._switch_focus)
        return action

    def _switch_focus(self) -> None:
        if not self.ui.navigation.hasFocus():
            self.ui.navigation.setFocus()
        elif views := visible_children(self.page, QAbstractItemView):
            views[0].setFocus()
        else:
            self.focusNextChild()

    def _show_store_name(self) -> None:
        store, short_name = self.live.desk.name, self.live.desk.installation.short_name
        if self.live.choice.sample:
            store = short_name = _("Sample data")
        elif self.live.choice.name:
            short_name = self.live.choice.name
        title = "{store}" if self.live.can_write else _("{store} (view only)")
        self.setWindowTitle(title.format(store=short_name))
        self._acting_as = plain_label()
        store_label = plain_label(unquote(store) if addresses.is_url(store) else store)
        store_label.setMinimumWidth(1)  # a long path must not widen the window
        self.ui.status_bar.addWidget(store_label, 1)
        self.ui.status_bar.addPermanentWidget(self._acting_as)
        # On a GT server the desk is no user, only the database account that the address names.
        self._acting_as.setHidden(bool(self.live.why_not(Ability.KEEP_DATA)))

    def open_dropped(self, path: Path) -> None:
        self.live.spawn(partial(importing.import_file, self.live, path))

    async def _refresh(self) -> None:
        user = await self.live.call(overview.acting_user)
        role = _("Acting as {user}") if self.live.can_write else _("Viewing as {user}")
        self._acting_as.setText(role.format(user=user.nickname))
        for row, section in enumerate(self._sections):
            if section.counter is not None:
                with suppress(DeskError):  # its section, or the banner, says why
                    self._show_count(row, await self.live.call(section.count))

    def _show_verdict(self) -> None:
        report, row = self.live.report, self._keys.index("problems")
        self.standing = badges.standing_of(report)
        self.ui.navigation.item(row).setIcon(self.standing.icon)
        self._show_count(row, len(report.open_problems) if report else 0)
        self.standing_changed.emit()

    def _show_count(self, row: int, count: int) -> None:
        title = _(self._sections[row].title)
        self.ui.navigation.item(row).setText(f"{title} ({count})" if count else title)
