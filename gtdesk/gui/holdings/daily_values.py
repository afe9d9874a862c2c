"""A client's or portfolio's value day by day, and why some days have none."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date
from operator import attrgetter

from dateutil.relativedelta import relativedelta
from PySide6.QtWidgets import QButtonGroup, QPushButton, QWidget

from gtdesk import clock
from gtdesk.desk import daily_values, valuations
from gtdesk.generated.daily_values import Ui_DailyValues
from gtdesk.gui.holdings.totals import ESTIMATED, UNKNOWN, ScopeField, TotalLine, show_quotes
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.table import Badge, Column, DataTable, Listed, Shape
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import ActionButton, SearchField
from gtdesk.gui.widgets.chart import TimeChart
from gtdesk.i18n import N_, _, counted
from gtdesk.ledger.history import DailyValue, DailyValues, MissingQuote

NO_VALUES = DailyValues("", (), None)
PERIODS = (  # each with the step from today to its first day
    (N_("1 month"), relativedelta(months=-1)),
    (N_("This year"), relativedelta(month=1, day=1)),
    (N_("1 year"), relativedelta(years=-1)),
    (N_("5 years"), relativedelta(years=-5)),
    (N_("All"), relativedelta(year=1, month=1, day=1)),
)


def _amount(name: str) -> Callable[[DailyValue], float | None]:
    return lambda value: getattr(value.shown, name) if value.shown else None


def _badge(value: DailyValue) -> Badge | None:
    if value.estimate:
        return ESTIMATED
    if value.is_holiday:
        return Badge("calendar-blank-outline", Tone.MUTED)
    return UNKNOWN if value.explanation else None


def _remark(value: DailyValue) -> str:
    return f"{_('Estimated.')} {value.explanation}" if value.estimate else value.explanation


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
            ("whole_gain", N_("Gain"), True),
            ("gain", N_("Gain without margin gain"), False),
            ("risk", N_("Exposure"), False),
            ("dividends", N_("Dividends"), False),
            ("interest", N_("Interest"), False),
            ("fees", N_("Fees"), False),
            ("trades", N_("Purchases and sales"), False),
        )
    ),
    Column("remark", N_("Remark"), _remark, badge=_badge, stretches=True),
]


class DailyValuesView(QWidget):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self._live = live
        self._values = NO_VALUES
        self._days: list[DailyValue] = []  # those of the chosen period
        self.ui = Ui_DailyValues()
        self.ui.setupUi(self)
        self.scope = ScopeField(live)
        self.total = TotalLine()
        self.chart = TimeChart(_("Total value over time"))
        shape = Shape(COLUMNS, key=attrgetter("day"))
        self.table = DataTable(
            live, "daily-values", _("Daily values"), shape, self._source(), order=("day", True)
        )
        self.table.when_empty = self._explain_emptiness
        self.ui.bar.insertWidget(0, self.scope.widget)
        self.ui.summary.insertWidget(0, self.total, 1)
        self._add_tools()
        self._periods = self._add_periods()
        self.ui.splitter.addWidget(self.chart)
        self.ui.splitter.addWidget(self.table)
        self.ui.splitter.setSizes([500, 500])
        self.chart.hide()
        self._refresher = Refresher(self, live, self._refresh)
        for turned in (self.scope.changed, self._periods.idClicked):
            turned.connect(lambda: self._refresher.request())
            turned.connect(lambda: self.chart.show_all())
        self.ui.only_missing.toggled.connect(lambda: self.table.set_source(self._source()))

    def _add_tools(self) -> None:
        self.missing_action = self.table.add_row_action(
            _("Show what is missing"),
            self._show_missing,
            when=lambda rows: bool(_missing(rows or _gaps(self._days))),
            writes=False,
        )
        self.table.doubleClicked.connect(lambda: self.missing_action.trigger())
        calculate = self.table.add_row_action(
            _("Calculate now"), lambda rows: self._calculate(), when=lambda rows: True
        )
        self.ui.tools.addWidget(SearchField(self.table.search))
        for action in (self.missing_action, calculate):
            self.ui.tools.addWidget(ActionButton(action))

    def _add_periods(self) -> QButtonGroup:
        group = QButtonGroup(self)
        for number, (title, _step) in enumerate(PERIODS):
            button = QPushButton(_(title))
            button.setCheckable(True)
            button.setChecked(number == len(PERIODS) - 1)
            group.addButton(button, number)
            self.ui.periods.addWidget(button)
        return group

    def _source(self) -> Listed[DailyValue]:
        only_missing = self.ui.only_missing.isChecked()
        return Listed(lambda desk: [v for v in self._days if not (only_missing and v.amounts)])

    async def _refresh(self) -> None:
        scope = await self.scope.refresh()
        values = await self._live.call(valuations.estimated_days, *scope) if scope else NO_VALUES
        doubts = await self.scope.doubts()
        since: date = clock.today() + PERIODS[self._periods.checkedId()][1]
        self._values, days = values, [value for value in values.days if value.day >= since]
        if days != self._days:
            self._days = days
            self._draw()
        self._show_total(doubts)
        self.table.refresh()

    async def _calculate(self) -> None:
        if scope := self.scope.current:
            await self._live.call(daily_values.queue_update, scope[0])

    async def _show_missing(self, rows: list[DailyValue]) -> None:
        """Go to what the selected days, or else those of the period, lack most often."""
        if missing := _missing(rows or _gaps(self._days)):
            show_quotes(self._live, missing[0].security_id)

    def _show_total(self, doubts: str) -> None:
        latest = next((value for value in reversed(self._values.days) if value.shown), None)
        sentences = (*_shortfalls(self._days), doubts)
        if latest is None or latest.shown is None:
            self.total.say(None, "", *sentences)
            return
        when = _("Estimated for {day}.") if latest.estimate else _("At the close of {day}.")
        self.total.say(
            latest.shown.total,
            self._values.currency,
            when.format(day=latest.day),
            *sentences,
            is_estimate=latest.estimate is not None,
        )

    def _draw(self) -> None:
        # A holiday is no gap in the line; a missing price is.
        drawn = [value for value in self._days if not value.is_holiday]
        days = [value.day for value in drawn]
        self.chart.clear()
        self.chart.setVisible(any(value.shown for value in drawn))
        if self.chart.isHidden():
            return
        if any(value.estimate for value in drawn):
            self.chart.add_line(_("Estimate"), days, _bridges(drawn), Tone.WARNING, dashed=True)
        totals = [value.amounts.total if value.amounts else None for value in drawn]
        self.chart.add_line(_("Total"), days, totals)
        alone = {days[at]: total for at, total in enumerate(totals) if _is_alone(totals, at)}
        self.chart.add_marks("", list(alone), [each or 0 for each in alone.values()], Tone.ACTIVE)
        deposits = list(map(_amount("deposits"), drawn))
        self.chart.add_line(_("Net deposits"), days, deposits, Tone.MUTED, dashed=True)

    def _explain_emptiness(self) -> None:
        title = _("No daily values")
        if self._days:
            title, advice = _("Every trading day has a value"), ""
        elif self._values.days:
            advice = _("Choose a longer period.")
        elif self.scope.clients:
            advice = _("Values start when the client first holds a security.")
        else:
            advice = _("There are no clients yet. Import them from GT, or add one under Data.")
        self.table.placeholder.say(title, advice, "chart-line")


def _is_alone(totals: Sequence[float | None], at: int) -> bool:
    """Whether it is a value that no line reaches."""
    around = totals[max(at - 1, 0) : at + 2]
    return totals[at] is not None and sum(each is not None for each in around) == 1


def _bridges(days: Sequence[DailyValue]) -> list[float | None]:
    """The estimated totals, and those next to them, so that the two lines meet."""
    return [
        value.shown.total
        if value.shown and any(each.estimate for each in days[max(at - 1, 0) : at + 2])
        else None
        for at, value in enumerate(days)
    ]


def _gaps(days: Sequence[DailyValue]) -> list[DailyValue]:
    today = clock.today()  # which has no close yet
    return [value for value in days if value.missing and value.day < today and not value.is_holiday]


def _missing(days: Sequence[DailyValue]) -> list[MissingQuote]:
    """The most frequent first."""
    counts = Counter(each for value in days for each in value.missing)
    return [each for each, _count in counts.most_common()]


def _shortfalls(days: Sequence[DailyValue]) -> list[str]:
    sentences = []
    if gaps := _gaps(days):
        sentences += [
            counted("{n} day lacks a price or rate.", "{n} days lack a price or rate.", len(gaps)),
            _("Most often missing: {name}.").format(name=_missing(gaps)[0].name),
        ]
    today = clock.today()
    if open_days := sum(not (v.amounts or v.missing) and v.day < today for v in days):
        sentences.append(
            counted("{n} day is not calculated yet.", "{n} days are not calculated yet.", open_days)
        )
    return sentences
