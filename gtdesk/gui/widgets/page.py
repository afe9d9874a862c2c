"""What the sections of the window have in common."""

from collections.abc import Callable, Sequence
from typing import cast

from PySide6.QtWidgets import QVBoxLayout, QWidget

from gtdesk.generated.tabbed_page import Ui_TabbedPage
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.widgets import Placeholder
from gtdesk.i18n import _


class Page(QWidget):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self.live = live

    @property
    def view_key(self) -> str:
        """The key of the tab or view that it shows, if it has several."""
        return ""

    def show_target(self, target: object) -> None:
        """Go to what a link from elsewhere means: see `LiveDesk.show_page`."""


class UnavailablePage(Page):
    """Stands in for a section or tab that this store cannot fill."""

    def __init__(self, live: LiveDesk, reason: str) -> None:
        super().__init__(live)
        self.placeholder = Placeholder()
        self.placeholder.say(_("Not available here"), reason, "cancel")
        QVBoxLayout(self).addWidget(self.placeholder)


Tab = tuple[str, str, Callable[[LiveDesk], QWidget]]  # key, title marked with `N_`, builder


class TabbedPage(Page):
    """A title above tabs, each built when it is first shown.

    A link's target is a tab's key, or a key and what that tab's `show_target` takes.
    """

    def __init__(self, live: LiveDesk, title: str, tabs: Sequence[Tab]) -> None:
        super().__init__(live)
        self.ui = Ui_TabbedPage()
        self.ui.setupUi(self)
        self.ui.title.setText(title)
        self._builders = {key: build for key, _title, build in tabs}
        self._built: dict[str, QWidget] = {}
        for _key, tab_title, _build in tabs:
            self.ui.tabs.addTab(QWidget(), _(tab_title))
        self.ui.tabs.currentChanged.connect(self._build)
        self._build(0)

    @property
    def view_key(self) -> str:
        return list(self._builders)[self.ui.tabs.currentIndex()]

    @property
    def current(self) -> QWidget:
        return self._built[self.view_key]

    def show_target(self, target: object) -> None:
        key, *within = target if isinstance(target, tuple) else (target,)
        self.ui.tabs.setCurrentIndex(list(self._builders).index(str(key)))
        if within:
            self.current.show_target(*within)  # type: ignore[attr-defined]

    def _build(self, index: int) -> None:
        key = list(self._builders)[index]
        if key not in self._built:
            self._built[key] = self._builders[key](self.live)
            holder = QVBoxLayout(cast(QWidget, self.ui.tabs.widget(index)))
            holder.setContentsMargins(0, 0, 0, 0)
            holder.addWidget(self._built[key])
            self._built[key].show()  # at once, for a link that leads into it
