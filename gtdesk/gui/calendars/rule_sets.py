"""The list of rule sets, and their form."""

from collections.abc import Hashable
from functools import partial

from gtdesk.calendars.rule_sets import RuleSet
from gtdesk.desk import calendars
from gtdesk.desk.calendars import RuleSetRow
from gtdesk.desk.gateway import Seen
from gtdesk.gui.calendars.rule_editor import RuleEditor
from gtdesk.gui.forms import ChoiceField, FormDialog, TextField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Badge, Column, Listed, Shape
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets.list_editor import ListEditor, ListSpec, saved_with
from gtdesk.i18n import N_, _, counted

EXAMPLE = """\
rules:
  # - {name: Good Friday, type: EASTER_RELATIVE, offset: -2}
  # - {name: Labour Day, type: FIXED, month: 5, day: 1, observance: NEXT_MONDAY}
  # - {name: Spring, type: NTH_WEEKDAY, month: 5, nth: -1, dayOfWeek: MONDAY}
  # - {name: Storm, type: EXPLICIT_DATES, dates: [2012-10-29, 2012-10-30]}
additionalClosures: []
openDates: []
"""

RULE_SETS: ListSpec[RuleSetRow] = ListSpec(
    name="rule-sets",
    title=N_("Rule sets"),
    shape=Shape(
        [
            Column("name", N_("Name"), lambda row: row.rule_set.name, width=230),
            Column("mic", N_("MIC"), lambda row: row.rule_set.mic, width=64),
            Column("parent", N_("Extends"), lambda row: row.parent, width=200),
            Column(
                "exchanges",
                N_("Stock exchanges"),
                lambda row: row.exchanges,
                width=95,
                numeric=True,
            ),
            Column(
                "warning",
                N_("Remark"),
                lambda row: row.warning,
                badge=lambda row: Badge("alert", Tone.WARNING) if row.warning else None,
                stretches=True,
            ),
        ],
        key=lambda row: row.id,
    ),
    order=("name", False),
    new=N_("New rule set…"),
    empty=(N_("No rule sets"), N_("A rule set lists an exchange’s holidays. Add the first.")),
    delete=lambda desk, rows: calendars.delete_rule_sets(desk, [row.id for row in rows]),
    delete_question=lambda n: counted("Delete {n} rule set?", "Delete {n} rule sets?", n),
)


class RuleSetsView(ListEditor[RuleSetRow]):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live, RULE_SETS, Listed(calendars.list_rule_sets), partial(_edit, live))


class RuleSetForm(FormDialog):
    def __init__(self, live: LiveDesk, old: RuleSet, parents: dict[int, str]) -> None:
        self._id = old.id
        self.name = TextField(_("Name"), old.name)
        self.mic = TextField(_("MIC"), old.mic, optional=True)
        self.extends = ChoiceField[int](
            _("Extends"),
            [(None, _("No other set")), *parents.items()],
            old.parent_id,
            optional=True,
        )
        title = _("New rule set") if old.id is None else _("Edit rule set")
        super().__init__(live, title, [self.name, self.mic, self.extends], action=_("Save"))
        self.rules = RuleEditor(live, old.text, self.draft)
        self.extends.changed.connect(self.rules.refresh)
        self.ui.form_area.addWidget(self.rules, stretch=1)
        self.ui.page.setStretchFactor(self.ui.form_area, 1)
        self.setTabOrder(self.extends.widget, self.rules.ui.text)
        self.resize(1100, 620)

    def draft(self) -> RuleSet:
        """The rule set as entered so far, without validation."""
        return RuleSet(
            self.name.entered or "",
            self.rules.ui.text.toPlainText(),
            self.extends.current,
            self.mic.entered,
            self._id,
        )


async def _edit(live: LiveDesk, row: RuleSetRow | None) -> Hashable:
    old = row.rule_set if row else RuleSet("", EXAMPLE)
    form = RuleSetForm(live, old, await live.call(calendars.possible_parents, old.id))
    seen = Seen[RuleSet | None](old)
    return await saved_with(
        form, lambda: live.call(calendars.save_rule_set, form.draft(), seen=seen)
    )
