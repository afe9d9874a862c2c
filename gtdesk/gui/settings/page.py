"""Every declared setting, by group or by search. Changes are saved together or not at all."""

from typing import Any

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QPushButton

from gtdesk.desk import settings
from gtdesk.desk.gateway import Seen
from gtdesk.desk.settings import SettingGroup
from gtdesk.generated.settings import Ui_Settings
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.messages.mail_setup import set_up_mail
from gtdesk.gui.settings.card import Card
from gtdesk.gui.settings.fields import SettingField
from gtdesk.gui.stores import copies
from gtdesk.gui.widgets import Placeholder, SearchField
from gtdesk.gui.widgets.page import Page
from gtdesk.i18n import _, counted
from gtdesk.messages.settings import OF_THE_SERVER, SMTP_HOST
from gtdesk.queue.settings import RETENTION_DAYS
from gtdesk.settings import IS_IMPORTED_COPY, Setting, Values

# The groups of these come first, and the others by the alphabet.
LEADING: tuple[Setting[Any], ...] = (RETENTION_DAYS, SMTP_HOST, IS_IMPORTED_COPY)


class SettingsPage(Page):
    """A link's target is a `Setting`."""

    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live)
        self.ui = Ui_Settings()
        self.ui.setupUi(self)
        self.cards = [Card(group) for group in sorted(settings.groups(), key=_place)]
        self.fields = {field.setting: field for card in self.cards for field in card.fields}
        self._stored: Values = {setting: setting.default for setting in self.fields}
        self._seen: dict[Setting[Any], Any] = {}  # of each edited one, when its editing began
        self._words: list[str] = []
        self._carried_over = dict(live.unsaved_settings)  # from before a new theme or language
        self.search = SearchField(self._search)
        self.ui.tools.addWidget(self.search)
        self.nothing_found = Placeholder()
        self.nothing_found.say(_("Nothing found"), _("Try fewer or other words."), "magnify")
        self.ui.cards.addWidget(self.nothing_found)
        for card in self.cards:
            card.setEnabled(False)  # until its values are there
            self.ui.cards.addWidget(card)
            self.ui.groups.addItem(card.title)
        self._add_mail_setup()
        self._connect()
        self._note_edits()
        self.ui.groups.setCurrentRow(0)
        Refresher(self, live, self._load)

    def show_target(self, target: object) -> None:
        if isinstance(target, Setting):
            self._turn_to(self.cards.index(self._card_of(target)))
            self.fields[target].widget.setFocus()
            self.ui.scroll.ensureWidgetVisible(self.fields[target].widget)

    def _add_mail_setup(self) -> None:
        button = QPushButton(_("Password and test…"))
        button.clicked.connect(self.live.slot(self._set_up_mail))
        self._card_of(SMTP_HOST).ui.tools.addWidget(button)

    def _connect(self) -> None:
        for field in self.fields.values():
            field.changed.connect(self._note_edits)
        self.ui.groups.currentRowChanged.connect(self._turn_to)
        # The current group stays current during a search, so going back to it changes no row.
        self.ui.groups.itemClicked.connect(lambda: self._turn_to(self.ui.groups.currentRow()))
        self.ui.discard.clicked.connect(self._discard)
        self.ui.save.clicked.connect(self.live.slot(self._save))
        self.ui.save.setShortcut(QKeySequence(QKeySequence.StandardKey.Save))

    def _card_of(self, setting: object) -> Card:
        return next(card for card in self.cards if any(f.setting is setting for f in card.fields))

    def _turn_to(self, row: int) -> None:
        if row >= 0:
            self._words = []
            self.search.clear()
            self.ui.groups.setCurrentRow(row)
            self._arrange()

    def _search(self, text: str) -> None:
        if (words := text.casefold().split()) != self._words:
            self._words = words
            self._arrange()

    def _arrange(self) -> None:
        """Show the selected group or, during a search, the matches of all groups."""
        groups = self.ui.groups
        groups.currentItem().setSelected(not self._words)
        matches = [card.show_matches(self._words) for card in self.cards]
        for row, card in enumerate(self.cards):
            card.setVisible(matches[row] > 0 if self._words else row == groups.currentRow())
        self.nothing_found.setVisible(not any(matches))
        self.ui.scroll.verticalScrollBar().setValue(0)

    def _edited(self) -> list[SettingField]:
        return [field for key, field in self.fields.items() if not field.holds(self._stored[key])]

    def _note_edits(self) -> None:
        edited = self._edited()
        began = {**self._stored, **self._seen}
        self._seen = {field.setting: began[field.setting] for field in edited}
        drafts = {field.setting: field.typed for field in edited}
        self.live.unsaved_settings = self._carried_over or drafts
        unsaved = counted("{n} unsaved change", "{n} unsaved changes", len(edited))
        self.ui.state.setText(unsaved if edited else "")
        self.ui.save.setEnabled(bool(edited))
        self.ui.discard.setEnabled(bool(edited))
        for row, card in enumerate(self.cards):
            count = sum(field in edited for field in card.fields)
            self.ui.groups.item(row).setText(f"{card.title} ({count})" if count else card.title)

    async def _load(self) -> None:
        """What someone else has changed shows at once, except in a field that is being edited."""
        stored = await self.live.call(settings.values)
        if stored != self._stored:
            edited, self._stored = self._edited(), stored
            for setting, field in self.fields.items():
                if field not in edited and not field.holds(stored[setting]):
                    field.put(stored[setting])
            self._note_edits()
        for setting in list(self._carried_over):
            self.fields[setting].put(self._carried_over.pop(setting))
        for card in self.cards:
            card.setEnabled(self.live.can_write)

    def _discard(self) -> None:
        for field in self._edited():
            field.put(self._stored[field.setting])

    async def _save(self) -> None:
        edited = self._edited()
        if faulty := next((field for field in edited if field.problem()), None):
            self.show_target(faulty.setting)
            return
        changes = {field.setting: field.value for field in edited}
        if changes.get(IS_IMPORTED_COPY) is False and not await copies.may_take_over(self):
            return
        seen = Seen[Values](self._seen)
        try:
            await self.live.call(settings.change, changes, seen=seen)
        finally:
            self._seen = dict(seen.value)  # so that saving again replaces a colleague's value
        await self._load()

    async def _set_up_mail(self) -> None:
        typed = {field.setting: field.value for field in self._edited() if not field.problem()}
        if await set_up_mail(self.live, typed):
            await self._load()
            for setting in OF_THE_SERVER:
                self.fields[setting].put(self._stored[setting])


def _place(group: SettingGroup) -> tuple[int, str]:
    ranks = (rank for rank, setting in enumerate(LEADING) if setting in group.settings)
    return next(ranks, len(LEADING)), _(group.title).casefold()
