"""Lays fields out, on a page or in a dialog, and shows each problem beside its field."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QDialogButtonBox,
    QFormLayout,
    QLabel,
    QVBoxLayout,
    QWidget,
)

from gtdesk.errors import DeskError
from gtdesk.generated.form_dialog import Ui_FormDialog
from gtdesk.gui import dialogs
from gtdesk.gui.forms.fields import Field
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.widgets import plain_label
from gtdesk.questions import Question, confirming

ROW_HEIGHT = 28
UNLIMITED = 2**24 - 1  # Qt's QWIDGETSIZE_MAX


class _Cell(QWidget):
    """A field with its wrapped texts, whose height `QFormLayout` alone would get wrong."""

    def event(self, event: QEvent) -> bool:
        is_handled = super().event(event)
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest) and self.isVisible():
            layout = self.layout()
            assert layout is not None
            self.setMinimumHeight(max(layout.minimumHeightForWidth(self.width()), 0))
            needed = layout.heightForWidth(self.width())
            may_grow = needed < 0 or layout.expandingDirections() & Qt.Orientation.Vertical
            self.setMaximumHeight(UNLIMITED if may_grow else needed)
        return is_handled


class Form(QWidget):
    def __init__(self, fields: Sequence[Field[Any]]) -> None:
        super().__init__()
        self.fields = fields
        self._problems: dict[Field[Any], QLabel] = {}
        self._explanations: dict[Field[Any], QLabel] = {}
        self._cells: dict[Field[Any], QWidget] = {}
        self._layout = QFormLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setHorizontalSpacing(14)
        self._layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for field in fields:
            self._add(field)

    def set_visible(self, field: Field[Any], visible: bool) -> None:
        """A hidden field is not checked."""
        self._layout.setRowVisible(self._cells[field], visible)

    def explain(self, field: Field[Any], text: str) -> None:
        """Change the line below a field."""
        self._explanations[field].setText(text)
        self._explanations[field].setVisible(bool(text))

    def is_valid(self) -> bool:
        """Shows every problem, and goes to the first."""
        shown = [field for field in self.fields if self._layout.isRowVisible(self._cells[field])]
        faulty = [field for field in shown if self._show_problem(field)]
        if faulty:
            faulty[0].widget.setFocus()
        return not faulty

    def _add(self, field: Field[Any]) -> None:
        cell = self._cells[field] = _Cell()
        column = QVBoxLayout(cell)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(3)
        column.addWidget(field.widget)
        if isinstance(field.widget, QCheckBox):
            field.widget.setMinimumHeight(ROW_HEIGHT)
        problem = self._problems[field] = plain_label(role="problem")
        explanation = self._explanations[field] = plain_label(field.explanation, role="muted")
        for line in (problem, explanation):
            line.setWordWrap(True)
            column.addWidget(line)
            line.setVisible(bool(line.text()))
        label = plain_label(field.label.replace("&", "&&"))
        label.setBuddy(field.widget)
        label.setFixedHeight(ROW_HEIGHT)  # level with its field, also above an explanation
        label.setAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        self._layout.addRow(label, cell)
        field.changed.connect(partial(self._follow_typing, field))

    def _follow_typing(self, field: Field[Any]) -> None:
        """Validate on each edit if the field has its own `check` or already shows an error."""
        if field.check is not None or self._problems[field].text():
            self._show_problem(field)

    def _show_problem(self, field: Field[Any]) -> bool:
        problem = field.problem()
        self._problems[field].setText(problem or "")
        self._problems[field].setVisible(problem is not None)
        return problem is not None


class FormDialog(dialogs.GrowingDialog):
    """Stays open, with all that was typed, until `save` has succeeded or the user gives up."""

    def __init__(
        self,
        live: LiveDesk,
        title: str,
        fields: Sequence[Field[Any]],
        *,
        action: str,
        explanation: str = "",
    ) -> None:
        super().__init__(live.window)
        self._live = live
        self.form = Form(fields)
        self.ui = Ui_FormDialog()
        self.ui.setupUi(self)
        self.setWindowTitle(title)
        self.ui.form_area.addWidget(self.form)
        self.ui.explanation.setText(explanation)
        self.ui.explanation.setVisible(bool(explanation))
        self.show_problem(None)
        self._question = ""
        self._confirmed: set[str] = set()
        self.ui.buttons.button(QDialogButtonBox.StandardButton.Ok).setText(action)
        self.ui.buttons.rejected.connect(self.reject)
        next((each for each in fields if each.offers_a_choice), fields[0]).widget.setFocus()

    async def submit(self, save: Callable[[], Awaitable[object]]) -> bool:
        """Show the dialog. `save` reads the fields; its `DeskError` is shown in place.

        A `Question` comes with a check box. Once that is ticked, `save` is called with a yes.
        """
        self.ui.buttons.accepted.connect(self._live.slot(partial(self._try, save)))
        return await dialogs.accepted(self)

    def fit(self) -> None:
        """Take the height that the visible fields need."""
        self.form.adjustSize()
        self.ui.page.invalidate()  # or the form would keep the narrow width that it has just taken
        self.ui.page.activate()
        self.resize(self.width(), self.sizeHint().height())

    def show_problem(self, problem: str | None) -> None:
        """Show an error that belongs to no single field."""
        self.ui.problem.setText(problem or "")
        self.ui.problem.setVisible(problem is not None)
        self.ui.confirmation.setChecked(False)
        self.ui.confirmation.hide()

    def reject(self) -> None:
        if self.ui.buttons.isEnabled():  # not while saving
            super().reject()

    async def _try(self, save: Callable[[], Awaitable[object]]) -> None:
        if not self.ui.buttons.isEnabled() or not self.form.is_valid():
            return
        self.ui.buttons.setEnabled(False)
        if self.ui.confirmation.isChecked():
            self._confirmed.add(self._question)
        try:
            with confirming(self._confirmed.__contains__):
                await save()
        except Question as question:
            self._question = str(question)
            self.show_problem(self._question)
            self.ui.confirmation.show()
        except DeskError as error:
            self.show_problem(str(error))
        else:
            self.accept()
        finally:
            self.ui.buttons.setEnabled(True)
