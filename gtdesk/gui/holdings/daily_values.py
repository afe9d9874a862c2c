"""A client's or portfolio's value day by day, and why some days have none."""

from collections.abc import Callable
from operator import attrgetter

from PySide6.QtWidgets import QWidget

from gtdesk import clock, formats
from gtdesk.desk import daily_values
from gtdesk.desk.daily_values import ClientChoice
from gtdesk.generated.daily_values import Ui_DailyValues
from gtdesk.gui.forms import ChoiceField
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.table import Badge, Column, DataTable, Listed, Shape
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import ActionButton, SearchField
from gtdesk.gui.widgets.chart import TimeChart
from gtdesk.i18n import N_, _, counted
from gtdesk.ledger.history import DailyValue, DailyValues

Scope = tuple[int, int | None]  # a client, and one of its portfolios or all

NO_VALUES = DailyValues("", (), None)


def _amount(name: str) -> Callable[[DailyValue], float | None]:
    return lambda value: getattr(value.amounts, name) if value.amounts else None


def _badge(value: DailyValue) -> Badge | None:
    if value.is_holiday:
        return Badge("calendar-blank-outline", Tone.MUTED)
    return Badge("alert-circle-outline", Tone.WARNING) if value.explanation else None


COLUMNS: list[Column[DailyValue]] = [
    Column("day", N_("Date"), attrgetter("day"), width=100),
    *(
        Column(name, title, _amount(name), width=110, numeric=True, hidden=not is_shown)
        for name, title, is_shown in (
            ("total", N_("Total"), True),
            ("securities", N_("Securities"), True),
            ("cash", N_("Cash"), True),
            ("margin_gain", N_("Margin gain"), True),
            ("deposits", N_("Net deposits"), False),
            ("gain", N_("Gain"), True),
            ("risk", N_("Exposure"), False),
            ("dividends", N_("Dividends"), False),
            ("interest", N_("Interest"), False),
            ("fees", N_("Fees"), False),
            ("trades", N_("Purchases and sales"), False),
        )
    ),
    Column("remark", N_("Remark"), attrgetter("explanation"), badge=_badge, stretches=True),
]


class DailyValuesView(QWidget):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self._live = live
        self._clients: list[ClientChoice] = []
        self._values = NO_VALUES
        self.ui = Ui_DailyValues()
        self.ui.setupUi(self)
        self.scope = ChoiceField[Scope](_("Client or portfolio"))
        self.scope.combo.setMinimumWidth(280)
        self.chart = TimeChart(_("Total value over time"))
        shape = Shape(COLUMNS, key=attrgetter("day"))
        self.table = DataTable(
            live, "daily-values", _("Daily values"), shape, self._source(), order=("day", True)
        )
        self.table.when_empty = self._explain_emptiness
        self.ui.bar.insertWidget(0, self.scope.widget)
        self.ui.tools.addWidget(SearchField(self.table.search))
        self.ui.tools.addWidget(ActionButton(self.table.export_action))
        calculate = self.table.add_row_action(
            _("Calculate now"), lambda rows: self._calculate(), when=lambda rows: True
        )
        self.ui.tools.addWidget(ActionButton(calculate))
        self.ui.splitter.addWidget(self.chart)
        self.ui.splitter.addWidget(self.table)
        self.ui.splitter.setSizes([500, 500])
        self.chart.hide()
        self._refresher = Refresher(self, live, self._refresh)
        self.scope.changed.connect(self._refresher.request)
        self.scope.changed.connect(self.chart.show_all)
        self.ui.only_missing.toggled.connect(lambda: self.table.set_source(self._source()))

    def _source(self) -> Listed[DailyValue]:
        only_missing = self.ui.only_missing.isChecked()
        return Listed(
            lambda desk: [v for v in self._values.days if not (only_missing and v.amounts)]
        )

    async def _refresh(self) -> None:
        clients = await self._live.call(daily_values.clients)
        if clients != self._clients:
            self._clients = clients
            self.scope.set_choices(_scopes(clients), self.scope.current)
        scope = self.scope.current
        values = await self._live.call(daily_values.of, *scope) if scope else NO_VALUES
        doubts = await self._live.call(daily_values.deviation_count, scope[0]) if scope else 0
        if values != self._values:
            self._values = values
            self._draw()
        self.ui.headline.setText(_headline(values, doubts))
        self.table.refresh()

    async def _calculate(self) -> None:
        if scope := self.scope.current:
            await self._live.call(daily_values.queue_update, scope[0])

    def _draw(self) -> None:
        # A holiday is no gap in the line; a missing price is.
        drawn = [value for value in self._values.days if not value.is_holiday]
        days = [value.day for value in drawn]
        totals = list(map(_amount("total"), drawn))
        self.chart.clear()
        self.chart.setVisible(any(total is not None for total in totals))
        if not self.chart.isHidden():
            self.chart.add_line(_("Total"), days, totals)
            deposits = list(map(_amount("deposits"), drawn))
            self.chart.add_line(_("Net deposits"), days, deposits, Tone.MUTED, dashed=True)

    def _explain_emptiness(self) -> None:
        if self._values.days:
            title, advice = _("Every trading day has a value"), ""
        elif self._clients:
            title = _("No daily values")
            advice = _("Values start when the client first holds a security.")
        else:
            title = _("No daily values")
            advice = _("There are no clients yet. Import them from GT, or add one under Data.")
        self.table.placeholder.say(title, advice, "chart-line")


def _scopes(clients: list[ClientChoice]) -> list[tuple[Scope, str]]:
    scopes: list[tuple[Scope, str]] = []
    for client in clients:
        if not client.is_simulation:
            scopes.append(((client.id, None), f"{client.name} ({client.currency})"))
            scopes += [
                ((client.id, each.id), f"{client.name} / {each.name} ({each.currency})")
                for each in client.portfolios
            ]
    return scopes


def _headline(values: DailyValues, doubts: int) -> str:
    sentences = []
    latest = next((value for value in reversed(values.days) if value.amounts), None)
    if latest and latest.amounts:
        sentences.append(
            _("{total} {currency} on {day}.").format(
                total=formats.money(latest.amounts.total), currency=values.currency, day=latest.day
            )
        )
    past = [value for value in values.days if value.day < clock.today()]  # today has no close yet
    if gaps := sum(bool(value.missing) and not value.is_holiday for value in past):
        sentences.append(
            counted("{n} day lacks a price or rate.", "{n} days lack a price or rate.", gaps)
        )
    if open_days := sum(not value.amounts and not value.missing for value in past):
        sentences.append(
            counted("{n} day is not calculated yet.", "{n} days are not calculated yet.", open_days)
        )
    if doubts:
        sentences.append(
            counted(
                "The values rest on {n} entry that is listed under Deviations.",
                "The values rest on {n} entries that are listed under Deviations.",
                doubts,
            )
        )
    return " ".join(sentences)
