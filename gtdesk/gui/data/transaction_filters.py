"""The line of choices that narrows a client's transactions."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QWidget

from gtdesk import formats
from gtdesk.desk.transactions import FilterChoices
from gtdesk.gui.forms import ChoiceField, DateField
from gtdesk.gui.widgets import plain_label
from gtdesk.i18n import _
from gtdesk.ledger.listing import TransactionFilter


class TransactionFilters(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._choices: FilterChoices | None = None
        self.account = ChoiceField[int](_("Account"), optional=True)
        self.security = ChoiceField[int](_("Security"), optional=True)
        self.first = DateField(_("First day"), optional=True)
        self.last = DateField(_("Last day"), optional=True)
        self.problem = plain_label(role="problem")
        self.problem.setMinimumWidth(1)
        line = QHBoxLayout(self)
        line.setContentsMargins(0, 0, 0, 8)
        for choice in (self.account, self.security):
            choice.combo.setMinimumWidth(180)
            line.addWidget(choice.widget)
        for day in (self.first, self.last):
            day.hint = day.label
            day.line.setFixedWidth(130)
            line.addWidget(day.widget)
        line.addWidget(self.problem, 1)
        for field in (self.account, self.security, self.first, self.last):
            field.changed.connect(self._note_change)

    @property
    def chosen(self) -> TransactionFilter:
        first, last = (None if day.problem() else day.entered for day in (self.first, self.last))
        return TransactionFilter(self.account.current, self.security.current, first, last)

    def offer(self, choices: FilterChoices) -> None:
        if choices == self._choices:
            return
        self._choices = choices
        for field, names, everything in (
            (self.account, choices.accounts, _("All accounts")),
            (self.security, choices.securities, _("All securities")),
        ):
            ordered = sorted(names.items(), key=lambda each: formats.natural_order(each[1]))
            field.set_choices([(None, everything), *ordered], field.current)

    def clear(self) -> None:
        for choice in (self.account, self.security):
            choice.combo.setCurrentIndex(0)
        for day in (self.first, self.last):
            day.line.clear()

    def _note_change(self) -> None:
        self.problem.setText(self.first.problem() or self.last.problem() or "")
        self.changed.emit()
