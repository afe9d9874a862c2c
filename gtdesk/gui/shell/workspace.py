"""What the window shows of one store: sidebar, pages, banners, status bar, title and menus."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QAbstractItemView, QListWidgetItem

from gtdesk.abilities import Ability
from gtdesk.desk import overview
from gtdesk.generated.workspace import Ui_Workspace
from gtdesk.gui import theme
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.shell import menus, tab_order
from gtdesk.gui.shell.banners import Banners
from gtdesk.gui.shell.sections import SECTIONS
from gtdesk.gui.stores import importing
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import plain_label
from gtdesk.gui.widgets.page import Page
from gtdesk.gui.window import AbstractWorkspace, visible_children
from gtdesk.i18n import _

KEYS = [section.key for section in SECTIONS]


class Workspace(AbstractWorkspace):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self.live = live
        self.ui = Ui_Workspace()
        self.ui.setupUi(self)
        self._pages: dict[str, Page] = {}
        for section in SECTIONS:
            item = QListWidgetItem(theme.icon(section.icon), _(section.title), self.ui.navigation)
            item.setSizeHint(QSize(0, self.fontMetrics().height() + 22))
            if reason := live.why_not(section.needs):
                item.setIcon(theme.icon("cancel", Tone.MUTED))
                item.setForeground(theme.colour(Tone.MUTED))
                item.setToolTip(reason)
        self.ui.navigation.currentRowChanged.connect(self._turn_to)
        self.ui.navigation.setCurrentRow(KEYS.index(live.page_key))
        self.banners = Banners(live)
        self.ui.banners.addWidget(self.banners)
        self._show_store_name()
        self.menus = menus.build(
            live, self, lambda: self.page, self.ui.status_bar, self._focus_action()
        )
        live.page_requested.connect(self.show_page)
        Refresher(self, live, self._refresh)

    @property
    def page(self) -> Page:
        return self._pages[self.live.page_key]

    def show_page(self, key: str, target: object = None) -> None:
        self.ui.navigation.setCurrentRow(KEYS.index(key))
        if target is not None:
            self.page.show_target(target)

    def focusNextPrevChild(self, forward: bool) -> bool:
        tab_order.set_by_position(self)  # only now, since pages and tabs are built on demand
        return super().focusNextPrevChild(forward)

    def _turn_to(self, row: int) -> None:
        section = SECTIONS[row]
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
        title = "{store}" if self.live.can_write else _("{store} (view only)")
        self.setWindowTitle(title.format(store=short_name))
        self._acting_as = plain_label()
        store_label = plain_label(store)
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
        for row, section in enumerate(SECTIONS):
            if section.count is not None and not self.live.why_not(section.needs):
                count = await self.live.call(section.count)
                title = _(section.title)
                self.ui.navigation.item(row).setText(f"{title} ({count})" if count else title)
