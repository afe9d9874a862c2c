"""One group of settings, as a form."""

from PySide6.QtWidgets import QFrame

from gtdesk.desk.settings import SettingGroup
from gtdesk.generated.settings_card import Ui_SettingsCard
from gtdesk.gui.forms import Form
from gtdesk.gui.settings.fields import SettingField, facts_of, field_for, space_out
from gtdesk.i18n import _


class Card(QFrame):
    def __init__(self, group: SettingGroup) -> None:
        super().__init__()
        self.title = _(group.title)
        self.ui = Ui_SettingsCard()
        self.ui.setupUi(self)
        self.ui.title.setText(self.title)
        self.fields = [field_for(setting, setting.default) for setting in group.settings]
        for field in self.fields:
            field.explanation += f"\n{facts_of(field.setting)}"
        self._shown = self.fields
        self.form = Form(self.fields)
        space_out(self.form)
        self.ui.column.addWidget(self.form)
        self.ui.restore.clicked.connect(self._restore_defaults)

    def show_matches(self, words: list[str]) -> int:
        """Show only the settings that mention all the words, and count them."""
        self._shown = [field for field in self.fields if self._mentions(field, words)]
        for field in self.fields:
            self.form.set_visible(field, field in self._shown)
        return len(self._shown)

    def _mentions(self, field: SettingField, words: list[str]) -> bool:
        texts = (self.title, field.label, field.explanation, *field.setting.former_keys)
        text = " ".join(texts).casefold()
        return all(word in text for word in words)

    def _restore_defaults(self) -> None:
        for field in self._shown:
            field.put(field.setting.default)
