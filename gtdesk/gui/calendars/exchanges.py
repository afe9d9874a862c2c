"""The list of exchanges, above the calendar of the selected one."""

from collections.abc import Hashable
from datetime import time

from PySide6.QtCore import QTime
from PySide6.QtWidgets import QTimeEdit, QWidget

from gtdesk.calendars.exchanges import Exchange
from gtdesk.desk import calendars
from gtdesk.desk.calendars import ExchangeRow
from gtdesk.desk.gateway import Seen
from gtdesk.generated.exchanges import Ui_Exchanges
from gtdesk.gui.calendars.year import YearView
from gtdesk.gui.forms import ChoiceField, Field, FlagField, FormDialog, TextField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Badge, Column, Listed, Shape
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets.list_editor import ListEditor, ListSpec, saved_with
from gtdesk.i18n import N_, _, counted

_NEW = Exchange("", "UTC", time(9), time(17, 30))
_MARKS_ONLY, _RULE_SET, _INDEX = range(3)

EXCHANGES: ListSpec[ExchangeRow] = ListSpec(
    name="exchanges",
    title=N_("Stock exchanges"),
    shape=Shape(
        [
            Column("name", N_("Name"), lambda row: row.exchange.name, width=220),
            Column("mic", N_("MIC"), lambda row: row.exchange.mic, width=64),
            Column("country", N_("Country"), lambda row: row.exchange.country, hidden=True),
            Column("zone", N_("Time zone"), lambda row: row.exchange.time_zone, width=145),
            Column(
                "hours",
                N_("Hours"),
                lambda row: f"{row.exchange.opens_at:%H:%M}–{row.exchange.closes_at:%H:%M}",
                width=105,
            ),
            Column(
                "securities", N_("Securities"), lambda row: row.securities, width=95, numeric=True
            ),
            Column(
                "calendar",
                N_("Calendar"),
                lambda row: row.warning or row.source,
                badge=lambda row: Badge("alert", Tone.WARNING) if row.warning else None,
                stretches=True,
            ),
        ],
        key=lambda row: row.exchange.id,
    ),
    order=("name", False),
    new=N_("New stock exchange…"),
    empty=(N_("No stock exchanges"), N_("Every security is listed on an exchange. Add the first.")),
    delete=lambda desk, rows: calendars.delete_exchanges(desk, [row.exchange.id for row in rows]),
    delete_question=lambda n: counted(
        "Delete {n} stock exchange?", "Delete {n} stock exchanges?", n
    ),
    delete_detail=N_("The calendar is deleted too, with the days that were marked as closed."),
)


class ExchangesView(QWidget):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self._live = live
        self.ui = Ui_Exchanges()
        self.ui.setupUi(self)
        self.editor = ListEditor(live, EXCHANGES, Listed(calendars.list_exchanges), self._edit)
        self.year = YearView(live)
        self.ui.list_area.addWidget(self.editor)
        self.ui.year_area.addWidget(self.year)
        self.editor.table.selection_changed.connect(self._follow_selection)
        self.editor.table.loaded.connect(self._select_one)

    def _select_one(self) -> None:
        table = self.editor.table
        if table.rows and not table.currentIndex().isValid():
            table.setCurrentIndex(table.rows_model.index(0, 0))

    def _follow_selection(self) -> None:
        selected = self.editor.table.selected()
        self.year.show_exchange(selected[0].exchange if len(selected) == 1 else None)

    async def _edit(self, row: ExchangeRow | None) -> Hashable:
        choices = await self._live.call(calendars.exchange_choices)
        form = ExchangeForm(self._live, row.exchange if row else _NEW, choices)
        seen = Seen(row.exchange if row else _NEW)
        return await saved_with(
            form, lambda: self._live.call(calendars.save_exchange, form.draft(), seen=seen)
        )


class _TimeField(Field[time]):
    def __init__(self, label: str, value: time) -> None:
        self.editor = QTimeEdit(QTime(value.hour, value.minute))
        super().__init__(label, self.editor)
        self.editor.setDisplayFormat("HH:mm")

    def _read(self) -> time:
        return time(self.editor.time().hour(), self.editor.time().minute())


class ExchangeForm(FormDialog):
    def __init__(self, live: LiveDesk, old: Exchange, choices: calendars.ExchangeChoices) -> None:
        self._id = old.id
        self.name = TextField(_("Name"), old.name)
        self.mic = TextField(_("MIC"), old.mic, optional=True)
        self.country = TextField(_("Country code"), old.country, optional=True)
        zones = sorted({*choices.time_zones, old.time_zone})
        self.zone = ChoiceField(_("Time zone"), zip(zones, zones, strict=True), old.time_zone)
        self.opens_at = _TimeField(_("Opens at"), old.opens_at)
        self.closes_at = _TimeField(_("Closes at"), old.closes_at)
        self.without_prices = FlagField(_("No market prices"), old.without_prices)
        sources = {_MARKS_ONLY: _("Marks only"), _RULE_SET: _("A rule set"), _INDEX: _("An index")}
        self.source = ChoiceField(_("Closed days from"), sources.items(), _source_of(old))
        unset = [(None, "")]
        self.rule_set = ChoiceField[int](
            _("Rule set"), [*unset, *choices.rule_sets.items()], old.rule_set_id
        )
        self.index = ChoiceField[int](
            _("Index"), [*unset, *choices.securities.items()], old.calendar_index_id
        )
        self.index.explanation = _("Days without a price close. It needs over 4,000 prices.")
        super().__init__(
            live,
            _("Edit stock exchange") if old.id else _("New stock exchange"),
            [
                *(self.name, self.mic, self.country, self.zone, self.opens_at, self.closes_at),
                *(self.without_prices, self.source, self.rule_set, self.index),
            ],
            action=_("Save"),
        )
        self.source.changed.connect(self._follow_source)
        self._follow_source()

    def draft(self) -> Exchange:
        return Exchange(
            self.name.value,
            self.zone.value,
            self.opens_at.value,
            self.closes_at.value,
            mic=self.mic.entered,
            country=self.country.entered,
            without_prices=self.without_prices.value,
            rule_set_id=self.rule_set.value if self.source.value == _RULE_SET else None,
            calendar_index_id=self.index.value if self.source.value == _INDEX else None,
            id=self._id,
        )

    def _follow_source(self) -> None:
        self.form.set_visible(self.rule_set, self.source.value == _RULE_SET)
        self.form.set_visible(self.index, self.source.value == _INDEX)


def _source_of(exchange: Exchange) -> int:
    if exchange.rule_set_id is not None:
        return _RULE_SET
    return _MARKS_ONLY if exchange.calendar_index_id is None else _INDEX
