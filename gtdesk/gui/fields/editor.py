"""The form of one field, in which its rule can be tried before it is saved."""

from collections.abc import Awaitable, Callable, Collection, Hashable, Iterable, Mapping
from functools import partial
from typing import Any

from PySide6.QtWidgets import QDialogButtonBox, QMenu, QPushButton, QSizePolicy, QWidgetAction

from gtdesk.desk import fields
from gtdesk.desk.gateway import Seen
from gtdesk.errors import DeskError
from gtdesk.fields import definitions
from gtdesk.fields.codes import DataType, FillSource
from gtdesk.fields.definitions import ONCE, PERIODS, Definition, UserField
from gtdesk.fields.templates import RULE_LENGTH
from gtdesk.fields.value_types import DEFAULT_SIZES, ValueType
from gtdesk.gui import forms
from gtdesk.gui.fields import trials
from gtdesk.gui.forms import (
    ChoiceField,
    FormDialog,
    IntegerField,
    LongTextField,
    SetField,
    TextField,
    choices_of,
)
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.widgets.list_editor import saved_with
from gtdesk.i18n import N_, _, counted
from gtdesk.market.codes import Category, InstrumentKind

RULE_HEIGHT = 76
NAMED_CHOICES = 3

_SIZE_LABELS = {
    DataType.NUMBER: (N_("Digits in all"), N_("Decimals")),
    DataType.INTEGER: (N_("Smallest value"), N_("Largest value")),
    DataType.TEXT: (N_("Shortest length"), N_("Longest length")),
}


def period_text(source: FillSource, months: int | None) -> str:
    if source not in (FillSource.LOOKUP, FillSource.MODEL):
        return ""
    if months is None:
        return _("On request") if source is FillSource.MODEL else _("As in Settings")
    return _("Once") if months == ONCE else counted("Every {n} month", "Every {n} months", months)


class ScopeField(forms.Field[frozenset[int]]):
    """Check boxes that drop down from one line."""

    def __init__(
        self, label: str, choices: Iterable[tuple[int, str]], value: Collection[int]
    ) -> None:
        self._texts = dict(choices)
        self._unknown = frozenset(value) - self._texts.keys()  # a newer GT's codes stay
        self.button = QPushButton()
        super().__init__(label, self.button)
        self.button.setAutoDefault(False)
        self.button.setProperty("role", "choice")
        self.button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.set = SetField(label, self._texts.items(), value)
        self.set.widget.setContentsMargins(10, 2, 10, 2)
        menu = QMenu(self.button)
        boxes = QWidgetAction(menu)
        boxes.setDefaultWidget(self.set.widget)
        menu.addAction(boxes)
        self.button.setMenu(menu)
        self.set.changed.connect(self.changed)
        self.changed.connect(self._name_choices)
        self._name_choices()

    def _read(self) -> frozenset[int] | None:
        return (self.set.entered or frozenset()) | self._unknown or None

    def _name_choices(self) -> None:
        chosen = [text for code, text in self._texts.items() if code in (self.set.entered or ())]
        counts = _("{chosen} of {all}").format(chosen=len(chosen), all=len(self._texts))
        text = ", ".join(chosen) if 0 < len(chosen) <= NAMED_CHOICES else counts
        self.button.setText(f"  {text}")  # WORKAROUND: Qt drops the padding beside a styled arrow


class FieldEditor(FormDialog):
    def __init__(self, live: LiveDesk, owners: Mapping[int, str], field: UserField | None) -> None:
        self._field_id = field.id if field else None
        old = field.definition if field else _new_definition(next(iter(owners)))
        self._seen = Seen(old)
        title = _("Edit field") if field else _("New field")
        people = {**owners, **({old.owner_id: field.owner_name} if field else {})}
        super().__init__(live, title, self._fields(old, people), action=_("Save"))
        self.setMinimumWidth(760)
        for fixed in (self.owner, self.data_type):
            fixed.widget.setEnabled(field is None)
        self.test_button = self._add_button(self._test)
        self.propose_button = self._add_button(self._propose)
        self.propose_button.setText(_("Propose rule…"))
        self.data_type.changed.connect(self._follow_type)
        self.source.changed.connect(self._follow_source)
        self._follow_type()

    async def edit(self) -> Hashable:
        return await saved_with(
            self,
            lambda: self._live.call(
                fields.save, self._definition(), self._field_id, seen=self._seen
            ),
        )

    def _fields(self, old: Definition, owners: Mapping[int, str]) -> list[forms.Field[Any]]:
        self.name = TextField(_("Name"), old.name, limit=definitions.NAME_LENGTH)
        self.help = TextField(_("Help"), old.help, optional=True, limit=definitions.HELP_LENGTH)
        self.owner = ChoiceField(_("Owner"), owners.items(), old.owner_id)
        self.data_type = ChoiceField(_("Type"), choices_of(DataType), old.type.data_type)
        sizes = DEFAULT_SIZES | ({old.type.data_type: old.type.size} if old.type.size else {})
        self.sizes = {
            kind: [IntegerField(_(text), n) for text, n in zip(labels, sizes[kind], strict=True)]
            for kind, labels in _SIZE_LABELS.items()
        }
        self.categories = ScopeField(_("Asset classes"), choices_of(Category), old.categories)
        self.kinds = ScopeField(_("Kinds of instrument"), choices_of(InstrumentKind), old.kinds)
        self.source = ChoiceField(_("Fill source"), choices_of(FillSource), old.source)
        self.rules = _rule_fields(old)
        self.period = ChoiceField[int](
            _("Fill period"), _periods(old.source), old.period_months, optional=True
        )
        return [
            self.name,
            self.help,
            self.owner,
            self.data_type,
            *(each for pair in self.sizes.values() for each in pair),
            self.categories,
            self.kinds,
            self.source,
            *self.rules.values(),
            self.period,
        ]

    def _add_button(self, work: Callable[[], Awaitable[None]]) -> QPushButton:
        async def with_problem_in_place() -> None:
            self.ui.problem.hide()
            try:
                await work()
            except DeskError as error:
                self.ui.problem.setText(str(error))
                self.ui.problem.show()

        button = self.ui.buttons.addButton("", QDialogButtonBox.ButtonRole.ResetRole)
        button.setAutoDefault(False)
        button.clicked.connect(self._live.slot(with_problem_in_place))
        return button

    def _follow_type(self) -> None:
        for kind, pair in self.sizes.items():
            for each in pair:
                self.form.set_visible(each, kind is self.data_type.current)
        self.source.set_choices(choices_of(self.data_type.value.sources), self.source.current)

    def _follow_source(self) -> None:
        source = self.source.value
        for its_source, rule in self.rules.items():
            self.form.set_visible(rule, its_source is source)
        self.period.set_choices(_periods(source), self.period.current)
        self.form.set_visible(self.period, bool(period_text(source, None)))
        self.test_button.setText(
            _("Test description") if source is FillSource.MODEL else _("Test rule")
        )
        self.test_button.setVisible(source in self.rules)
        self.propose_button.setVisible(source is FillSource.TEMPLATE)
        self.fit()

    def _definition(self) -> Definition:
        data_type, source = self.data_type.value, self.source.value
        pair = self.sizes.get(data_type)
        return Definition(
            owner_id=self.owner.value,
            name=self.name.line.text().strip(),
            help=self.help.entered,
            type=ValueType(data_type, (pair[0].value, pair[1].value) if pair else None),
            categories=self.categories.value,
            kinds=self.kinds.value,
            source=source,
            rule=self.rules[source].value if source in self.rules else "",
            period_months=self.period.entered,
        )

    async def _test(self) -> None:
        if self.form.is_valid():
            await trials.try_rule(self, self._live, self._definition(), self._field_id)

    async def _propose(self) -> None:
        scope = Definition(
            owner_id=self.owner.value,
            name="",
            type=ValueType(self.data_type.value),
            categories=self.categories.entered or frozenset(),
            kinds=self.kinds.entered or frozenset(),
        )
        if rule := await trials.propose_rule(self, self._live, scope):
            editor = self.rules[FillSource.TEMPLATE].editor
            editor.setPlainText(f"{editor.toPlainText().rstrip()}\n{rule}".lstrip())


def _new_definition(owner_id: int) -> Definition:
    return Definition(
        owner_id=owner_id,
        name="",
        type=ValueType(DataType.URL),
        categories=frozenset([Category.EQUITIES]),
        kinds=frozenset([InstrumentKind.DIRECT, InstrumentKind.ETF]),
    )


def _periods(source: FillSource) -> list[tuple[int | None, str]]:
    return [(months, period_text(source, months)) for months in (None, *PERIODS)]


def _rule_fields(old: Definition) -> dict[FillSource, LongTextField]:
    """A rule field for each source, so that switching the source loses nothing typed."""
    texts = {
        FillSource.TEMPLATE: (
            _("Rule"),
            "[mic=XNAS,XNYS] https://quotes.example/{ticker|urlencode}\n"
            "https://wiki.example/{name|legal|slug(-)}",
            _(
                "The first line that applies wins. Placeholders: isin, ticker, name, mic, currency,"
                " yahooSymbol. Filters: lower, upper, ascii, legal, slug, urlencode, map(A=x)."
            ),
        ),
        FillSource.LOOKUP: (
            _("Rule"),
            "WIKIPEDIA de,en",
            _("Finds the security’s article by its ISIN, in the first language that has one."),
        ),
        FillSource.MODEL: (
            _("Description"),
            _("What the value is, its unit, and which web site shows it"),
            _("The model cannot search, so name a page. Every request may cost money, tests too."),
        ),
    }
    rules = {}
    for source, (label, example, explanation) in texts.items():
        text = old.rule if source is old.source else None
        rule = rules[source] = LongTextField(label, text, limit=RULE_LENGTH)
        rule.editor.setPlaceholderText(example)
        rule.editor.setFixedHeight(RULE_HEIGHT)
        rule.explanation = explanation
        rule.check = partial(definitions.check_rule, source)
    return rules
