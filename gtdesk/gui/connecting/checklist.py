"""Shows the steps of a connection test, and below them what came of it."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QGridLayout, QLabel, QVBoxLayout, QWidget

from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import plain_label, show_icon
from gtdesk.i18n import N_, _
from gtdesk.store.connecting import Step

_PASSED = N_("Passed"), "check-circle", Tone.GOOD
_LIMITED = N_("Passed in part"), "alert", Tone.WARNING
_FAILED = N_("Failed"), "close-circle", Tone.BAD
_UNTRIED = N_("Not tried"), "circle-outline", Tone.MUTED


class Checklist(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.outcomes: dict[Step, str] = {}
        self._rows = QWidget()
        self.verdict = plain_label()
        self.verdict.setWordWrap(True)
        self.verdict.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(14, 12, 14, 12)
        self._column.setSpacing(12)
        self._column.addWidget(self._rows)
        self._column.addWidget(self.verdict)
        self._column.addStretch()

    def show_untried(self, steps: Sequence[Step], sentence: str = "") -> None:
        self._show(dict.fromkeys(steps, _UNTRIED), sentence)

    def show_failure(self, steps: Sequence[Step], failed: Step | None, sentence: str) -> None:
        marks = dict.fromkeys(steps, _UNTRIED)
        if failed is not None and failed in steps:
            marks |= dict.fromkeys(steps[: steps.index(failed)], _PASSED) | {failed: _FAILED}
        self._show(marks, sentence)

    def show_success(self, steps: Sequence[Step], sentence: str, limited: Sequence[Step]) -> None:
        self._show({step: _LIMITED if step in limited else _PASSED for step in steps}, sentence)

    def _show(self, marks: dict[Step, tuple[str, str, Tone]], sentence: str) -> None:
        rows = QWidget()
        grid = QGridLayout(rows)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setColumnStretch(1, 1)
        for row, (step, mark) in enumerate(marks.items()):
            word, icon, tone = mark
            picture = QLabel()
            show_icon(picture, icon, tone)
            picture.setAccessibleName(_(word))
            picture.setToolTip(_(word))
            role = {_FAILED: "problem", _UNTRIED: "muted"}.get(mark)
            grid.addWidget(picture, row, 0)
            grid.addWidget(plain_label(_(step.value), role), row, 1)
        self._column.replaceWidget(self._rows, rows)
        self._rows.hide()
        self._rows.deleteLater()
        self._rows = rows
        self.outcomes = {step: _(mark[0]) for step, mark in marks.items()}
        self.verdict.setText(sentence)
