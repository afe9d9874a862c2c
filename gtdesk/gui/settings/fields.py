"""The form field of a setting, chosen by its declaration."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QLabel, QLineEdit

from gtdesk.gui.forms import ChoiceField, Field, FlagField, Form
from gtdesk.i18n import _
from gtdesk.settings import Setting

NARROW = 260  # pixels, for a number or a choice
LABEL_WIDTH = 220


class SettingField(Field[Any]):
    """The input for one setting. Its value is never None, and is validated on each edit."""

    setting: Setting[Any]

    @property
    def typed(self) -> object:
        """The raw input, valid or not, in the form that `put` takes."""
        return self._read()

    def holds(self, value: object) -> bool:
        return self.problem() is None and bool(self.value == value)

    @abstractmethod
    def put(self, value: Any) -> None: ...


def field_for(setting: Setting[Any], value: Any) -> SettingField:
    kind = _Flag if isinstance(setting.default, bool) else _Choice if setting.choices else _Line
    field = kind(setting)
    field.setting = setting
    field.explanation = _(setting.explanation)
    field.check = setting.validated
    field.put(value)
    return field


def facts_of(setting: Setting[Any]) -> str:
    """Its default, range and key in one line."""
    if isinstance(setting.default, bool):
        default = _("on") if setting.default else _("off")
    elif setting.choices:
        default = _(dict(setting.choices)[setting.default])
    else:
        default = str(setting.default) or _("empty")
    facts = [_("Default: {value}").format(value=default)]
    if setting.limits:
        lowest, highest = setting.limits
        facts.append(_("{lowest} to {highest}").format(lowest=lowest, highest=highest))
    return "  ·  ".join([*facts, setting.key])


def space_out(form: Form) -> None:
    """For a form in which every field is explained: roomy rows, and labels of one width."""
    if layout := form.layout():
        layout.setSpacing(14)
    labels: Iterable[QLabel] = form.findChildren(QLabel)
    for label in labels:
        if label.buddy():
            label.setWordWrap(True)
            label.setFixedWidth(LABEL_WIDTH)
            label.setMaximumHeight(form.maximumHeight())
            label.setAlignment(Qt.AlignmentFlag.AlignTop)
            label.setContentsMargins(0, 6, 0, 0)


class _Flag(FlagField, SettingField):
    def __init__(self, setting: Setting[Any]) -> None:
        super().__init__(_(setting.title))

    def put(self, value: bool) -> None:
        self.box.setChecked(value)


class _Choice(ChoiceField[Any], SettingField):
    def __init__(self, setting: Setting[Any]) -> None:
        super().__init__(_(setting.title), [(value, _(text)) for value, text in setting.choices])
        self.combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.combo.setMaximumWidth(max(NARROW, self.combo.sizeHint().width()))

    @property
    def typed(self) -> object:
        return self.current

    def put(self, value: object) -> None:
        self.combo.setCurrentIndex(self._values.index(value))


class _Line(SettingField):
    def __init__(self, setting: Setting[Any]) -> None:
        self.line = QLineEdit()
        super().__init__(_(setting.title), self.line)
        if isinstance(setting.default, int):
            self.line.setMaximumWidth(NARROW)
        self.line.textChanged.connect(self.changed)

    @property
    def typed(self) -> str:
        return self.line.text()

    def holds(self, value: object) -> bool:
        # An imported text may have spaces around it, which reading the field would drop.
        return self.line.text() == str(value) or super().holds(value)

    def put(self, value: object) -> None:
        self.line.setText(str(value))

    def _read(self) -> object:
        return self.setting.parsed(self.line.text())
