"""Form fields. Each wraps a widget and reads a typed value from it, or says why it cannot."""

import math
import re
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable
from datetime import date, datetime
from decimal import Decimal
from typing import Generic, TypeVar, cast

from PySide6.QtCore import (
    QDate,
    QDateTime,
    QEvent,
    QLocale,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QCalendarWidget,
    QCheckBox,
    QComboBox,
    QCompleter,
    QDateTimeEdit,
    QLineEdit,
    QListView,
    QMenu,
    QPlainTextEdit,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolButton,
    QVBoxLayout,
    QWidget,
    QWidgetAction,
)
from shiboken6 import isValid

from gtdesk import clock, formats
from gtdesk.codes import Code
from gtdesk.errors import DeskError
from gtdesk.gui import theme
from gtdesk.i18n import _, localised, regional_format
from gtdesk.market.currencies import currency_code

Value = TypeVar("Value")
SomeCode = TypeVar("SomeCode", bound=Code)

SEARCHABLE_FROM = 12
NOTE_LENGTH = 1000
_ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)


class Field(QObject, Generic[Value]):
    """One input of a form. Its value is None while it is empty, which is valid if `optional`."""

    changed = Signal()

    def __init__(self, label: str, widget: QWidget) -> None:
        super().__init__(widget)
        self.label = label
        self.widget = widget
        self.is_required = True
        self.explanation = ""
        self.check: Callable[[Value], object] | None = None  # raises DeskError
        widget.setAccessibleName(label)

    @property
    def entered(self) -> Value | None:
        """The value, or None if the field is empty. Raises `DeskError` for a bad one."""
        value = self._read()
        if value is not None and self.check is not None:
            self.check(value)
        return value

    @property
    def value(self) -> Value:
        if (value := self.entered) is None:
            raise DeskError(_("This is required."))
        return value

    @property
    def offers_a_choice(self) -> bool:
        """Whether there is anything to do in it."""
        return self.widget.isEnabled()

    def problem(self) -> str | None:
        try:
            _valid = self.value if self.is_required else self.entered
        except DeskError as error:
            return str(error)
        return None

    @abstractmethod
    def _read(self) -> Value | None: ...


class _LineField(Field[Value]):
    def __init__(self, label: str, text: str, *, optional: bool) -> None:
        self.line = QLineEdit(text)
        super().__init__(label, self.line)
        self.is_required = not optional
        self.line.textChanged.connect(self.changed)

    @property
    def hint(self) -> str:
        """Set the placeholder text, shown while the field is empty."""
        return self.line.placeholderText()

    @hint.setter
    def hint(self, text: str) -> None:
        self.line.setPlaceholderText(text)

    def suggest(self, text: str) -> None:
        """Fill the field, unless the user has typed in it."""
        if not self.line.isModified():
            self.line.setText(text)

    def _read(self) -> Value | None:
        text = self.line.text().strip()
        return self._parse(text) if text else None

    @abstractmethod
    def _parse(self, text: str) -> Value: ...


class TextField(_LineField[str]):
    def __init__(
        self,
        label: str,
        value: str | None = None,
        *,
        optional: bool = False,
        limit: int | None = None,
        secret: bool = False,
    ) -> None:
        super().__init__(label, value or "", optional=optional)
        self._limit = limit
        self._is_secret = secret
        if secret:
            self.line.setEchoMode(QLineEdit.EchoMode.Password)

    def _parse(self, text: str) -> str:
        return self.line.text() if self._is_secret else _within(text, self._limit)


class NoteField(TextField):
    def __init__(self, value: str | None = None) -> None:
        super().__init__(_("Note"), value, optional=True, limit=NOTE_LENGTH)


class CurrencyField(_LineField[str]):
    def __init__(self, label: str, value: str | None = None, *, optional: bool = False) -> None:
        super().__init__(label, value or "", optional=optional)

    def _parse(self, text: str) -> str:
        return currency_code(text)


class IntegerField(_LineField[int]):
    def __init__(self, label: str, value: int | None = None, *, optional: bool = False) -> None:
        super().__init__(label, "" if value is None else str(value), optional=optional)

    def _parse(self, text: str) -> int:
        if not re.fullmatch(r"[+-]?[0-9]{1,9}", text):
            raise DeskError(_("Enter a whole number."))
        return int(text)


class NumberField(_LineField[float]):
    """Takes a point or a comma as the decimal mark, but does not guess what 1,234 means."""

    def __init__(self, label: str, value: float | None = None, *, optional: bool = False) -> None:
        text = "" if value is None else localised(f"{value:.10f}".rstrip("0").rstrip("."))
        super().__init__(label, text, optional=optional)
        self._given, self._given_text = value, text

    def _parse(self, text: str) -> float:
        if self._given is not None and text == self._given_text:
            return self._given  # with the decimals that are not shown
        return float(_number(text))


class DecimalField(_LineField[Decimal]):
    """Like `NumberField`, but it keeps every digit."""

    def __init__(self, label: str, *, optional: bool = False) -> None:
        super().__init__(label, "", optional=optional)

    def _parse(self, text: str) -> Decimal:
        return _number(text)


class DateField(_LineField[date]):
    """Typed, or picked from a calendar that its icon or Alt+Down opens."""

    def __init__(self, label: str, value: date | None = None, *, optional: bool = False) -> None:
        super().__init__(label, formats.day(value), optional=optional)
        self.hint = _day_pattern(*_("YYYY-MM-DD").split("-"))
        self.pick_action = self.line.addAction(
            theme.icon("calendar-blank-outline"), QLineEdit.ActionPosition.TrailingPosition
        )
        self.pick_action.setText(_("Choose a date"))
        self.pick_action.setShortcut("Alt+Down")
        self.pick_action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self.pick_action.triggered.connect(self._open_calendar)

    def _parse(self, text: str) -> date:
        if day := formats.parse_day(text):
            return day
        raise DeskError(_("Enter a date such as {example}.").format(example=date(2026, 3, 31)))

    def _open_calendar(self) -> None:
        popup = QMenu(self.line)
        popup.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        calendar = _calendar()
        shown = formats.parse_day(self.line.text().strip()) or clock.now().astimezone()
        calendar.setSelectedDate(QDate(shown.year, shown.month, shown.day))
        for chosen in (calendar.clicked, calendar.activated):
            chosen.connect(self._take)
            chosen.connect(popup.close)
        holder = QWidgetAction(popup)
        holder.setDefaultWidget(calendar)
        popup.addAction(holder)
        popup.popup(self.line.mapToGlobal(self.line.rect().bottomLeft()))
        calendar.setFocus()

    def _take(self, day: QDate) -> None:
        self.line.setText(formats.day(cast(date, day.toPython())))
        self.line.setModified(True)


class LongTextField(Field[str]):
    def __init__(
        self,
        label: str,
        value: str | None = None,
        *,
        optional: bool = False,
        limit: int | None = None,
    ) -> None:
        self.editor = QPlainTextEdit(value or "")
        super().__init__(label, self.editor)
        self.is_required = not optional
        self._limit = limit
        self.editor.setTabChangesFocus(True)
        self.editor.textChanged.connect(self.changed)

    def _read(self) -> str | None:
        return _within(self.editor.toPlainText().rstrip(), self._limit) or None


class MomentField(Field[datetime]):
    """Edited in local time."""

    def __init__(self, label: str, value: datetime) -> None:
        self.editor = QDateTimeEdit(QDateTime.fromSecsSinceEpoch(int(value.timestamp())))
        super().__init__(label, self.editor)
        self.editor.setDisplayFormat(_day_pattern("yyyy", "MM", "dd") + " HH:mm:ss")
        self.editor.setCalendarPopup(True)
        self.editor.dateTimeChanged.connect(self.changed)

    def _read(self) -> datetime:
        return clock.from_timestamp(self.editor.dateTime().toSecsSinceEpoch())


class FlagField(Field[bool]):
    def __init__(self, label: str, value: bool = False) -> None:
        self.box = QCheckBox()
        super().__init__(label, self.box)
        self.box.setChecked(value)
        self.box.toggled.connect(self.changed)

    def _read(self) -> bool:
        return self.box.isChecked()


class SetField(Field[frozenset[Value]]):
    """Some of a few values, each with a check box."""

    def __init__(
        self, label: str, choices: Iterable[tuple[Value, str]], value: Collection[Value] = ()
    ) -> None:
        super().__init__(label, QWidget())
        self.boxes = {each: QCheckBox(text.replace("&", "&&")) for each, text in choices}
        column = QVBoxLayout(self.widget)
        column.setContentsMargins(0, 5, 0, 5)
        for each, box in self.boxes.items():
            column.addWidget(box)
            box.setChecked(each in value)
            box.toggled.connect(self.changed)

    def _read(self) -> frozenset[Value] | None:
        return frozenset(each for each, box in self.boxes.items() if box.isChecked()) or None


class _RoomyRows(QStyledItemDelegate):
    """A completer's list ignores the style sheet, and leaves its spacing out of its height."""

    def sizeHint(
        self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> QSize:
        return super().sizeHint(option, index) + QSize(0, 6)


class ChoiceField(Field[Value]):
    """One of some values, each with its text. A long list can be searched by typing."""

    def __init__(
        self,
        label: str,
        choices: Iterable[tuple[Value | None, str]] = (),
        value: Value | None = None,
        *,
        optional: bool = False,
    ) -> None:
        self.combo = QComboBox()
        super().__init__(label, self.combo)
        self.is_required = not optional
        self.combo.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.combo.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.set_choices(choices, value)
        self.combo.currentIndexChanged.connect(self.changed)
        self.combo.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Leaving the field, or Enter, selects the one entry that contains the typed text."""
        is_enter = isinstance(event, QKeyEvent) and event.key() in _ENTER
        # A box also loses the focus while it is being destroyed.
        if is_enter or (event.type() is QEvent.Type.FocusOut and isValid(self.combo)):
            self._select_only_match()
        return False

    def _select_only_match(self) -> None:
        typed = self.combo.currentText().strip().casefold()
        texts = [self.combo.itemText(index) for index in range(self.combo.count())]
        matches = [index for index, text in enumerate(texts) if typed in text.casefold()]
        if self.combo.isEditable() and len(matches) == 1:
            self.combo.setCurrentIndex(matches[0])

    def set_choices(
        self, choices: Iterable[tuple[Value | None, str]], value: Value | None = None
    ) -> None:
        """Offer other choices, and select `value` or else the first."""
        listed = list(choices)
        self._values = [each for each, _text in listed]
        self.combo.blockSignals(True)
        self.combo.clear()
        self.combo.addItems([text for _value, text in listed])
        self.combo.setEditable(len(listed) >= SEARCHABLE_FROM)
        if completer := self.combo.completer():
            completer.setFilterMode(Qt.MatchFlag.MatchContains)
            completer.setCompletionMode(QCompleter.CompletionMode.PopupCompletion)
            popup = cast(QListView, completer.popup())
            popup.setItemDelegate(_RoomyRows(popup))
        self.combo.setCurrentIndex(self._values.index(value) if value in self._values else 0)
        self.combo.blockSignals(False)
        self.changed.emit()

    @property
    def offers_a_choice(self) -> bool:
        return super().offers_a_choice and self.combo.count() != 1

    @property
    def current(self) -> Value | None:
        """The selected value, whatever has been typed over it."""
        return self._values[self.combo.currentIndex()] if self._values else None

    def _read(self) -> Value | None:
        if self.combo.currentText() != self.combo.itemText(self.combo.currentIndex()):
            raise DeskError(_("Choose one of the entries in the list."))
        return self.current


def choices_of(codes: Iterable[SomeCode]) -> list[tuple[SomeCode, str]]:
    """The members of a code as choices, without the negative ones that stand for unknown codes."""
    return [(code, code.label) for code in codes if code >= 0]


def _number(text: str) -> Decimal:
    text = re.sub(r"[\s'’]", "", text)
    decimal = regional_format().decimal_mark
    other = "." if decimal == "," else ","
    grouping = re.escape(other)
    if re.fullmatch(rf"[+-]?[0-9]{{1,3}}({grouping}[0-9]{{3}})+{re.escape(decimal)}[0-9]+", text):
        text = text.replace(other, "")  # as the tables show it
    is_ambiguous = re.fullmatch(rf"[+-]?[1-9][0-9]{{0,2}}{grouping}[0-9]{{3}}", text)
    is_number = re.fullmatch(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)", text)
    if is_number and not is_ambiguous and math.isfinite(value := Decimal(text.replace(",", "."))):
        return value
    raise DeskError(
        _("Enter a number without thousands separators, such as {example}.").format(
            example=localised("1234.5")
        )
    )


def _calendar() -> QCalendarWidget:
    """In the theme's colours: Qt's red weekends and black arrows do not suit the dark one."""
    calendar = QCalendarWidget()
    calendar.setMinimumSize(280, 210)
    calendar.setFirstDayOfWeek(QLocale.system().firstDayOfWeek())
    calendar.setVerticalHeaderFormat(QCalendarWidget.VerticalHeaderFormat.NoVerticalHeader)
    for weekend in (Qt.DayOfWeek.Saturday, Qt.DayOfWeek.Sunday):
        muted = calendar.weekdayTextFormat(weekend)
        muted.setForeground(theme.colour(theme.Tone.MUTED))
        calendar.setWeekdayTextFormat(weekend, muted)
    for name, icon in (("prevmonth", "chevron-left"), ("nextmonth", "chevron-right")):
        if arrow := calendar.findChild(QToolButton, f"qt_calendar_{name}"):
            arrow.setIcon(theme.icon(icon, theme.Tone.PLAIN))
    return calendar


def _day_pattern(year: str, month: str, day: str) -> str:
    parts = {"%Y": year, "%m": month, "%d": day}
    return re.sub("%[Ymd]", lambda code: parts[code[0]], regional_format().day_pattern)


def _within(text: str, limit: int | None) -> str:
    if limit is not None and len(text) > limit:
        raise DeskError(_("Enter at most {limit} characters.").format(limit=limit))
    return text
