"""How much was exchanged with each peer, period by period."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby
from operator import attrgetter

from gtdesk import clock, formats
from gtdesk.desk import gtnet_views, settings
from gtdesk.gtnet.codes import PRICE_KINDS, ExchangeKind, LogPeriod
from gtdesk.gtnet.periods import Counts, start_of, total
from gtdesk.gtnet.settings import KEEPS_LOG
from gtdesk.gtnet.views.log import PeriodSums, Statistics
from gtdesk.gui.forms import ChoiceField
from gtdesk.gui.gtnet.view import GtnetView
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Column, DataTable, Listed, Shape
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import ActionButton, Banner
from gtdesk.gui.widgets.chart import TimeChart
from gtdesk.i18n import N_, _, grouped

ROLES = {True: N_("We as supplier"), False: N_("We as consumer")}


@dataclass(frozen=True)
class Line:
    """A peer, one of our two roles towards it, or a period in that role."""

    address: str
    counts: Counts
    role: str = ""
    period: str = ""
    parts: tuple["Line", ...] = ()

    @property
    def title(self) -> str:
        return self.period or self.role or self.address


def _count_column(name: str, title: str) -> Column[Line]:
    count: Callable[[Line], int] = attrgetter(f"counts.{name}")
    return Column(name, title, count, text=lambda line: grouped(count(line)), numeric=True)


COUNTS = [
    _count_column("sent", N_("Sent")),
    _count_column("updated", N_("Updated")),
    _count_column("in_response", N_("In response")),
    _count_column("requests", N_("Requests")),
]
SHAPE = Shape[Line](
    [Column("title", N_("Peer, role and period"), attrgetter("title"), stretches=True), *COUNTS],
    key=attrgetter("title"),
    children=attrgetter("parts"),
    exported=[
        Column("address", N_("Domain"), attrgetter("address")),
        Column("role", N_("Role"), attrgetter("role")),
        Column("period", N_("Period"), attrgetter("period")),
        *COUNTS,
    ],
)


class LogView(GtnetView):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live)
        self._statistics: list[Statistics] = []
        self._drawn: object = None
        self.notice = Banner("information-outline", (_("Switch it on"), live.slot(self._switch_on)))
        self.kind = ChoiceField[ExchangeKind](
            _("Prices"), [(kind, kind.label) for kind in PRICE_KINDS]
        )
        self.period = ChoiceField[LogPeriod](_("Period"), [(p, p.label) for p in LogPeriod if p])
        self.chart = TimeChart(_("Instruments updated in each period"))
        source = Listed(lambda desk: _lines(self._statistics))
        self.table = DataTable(live, "gtnet-log", _("Exchange log"), SHAPE, source)
        self.table.when_empty = lambda: self.table.placeholder.say(
            _("No exchange is logged"),
            _("Each request for prices is counted here, once a peer has agreed to an exchange."),
            "swap-horizontal",
        )
        self.ui.notices.addWidget(self.notice)
        for field in (self.kind, self.period):
            field.combo.setMinimumWidth(170)
            field.changed.connect(self.refresher.request)
            self.ui.filters.addWidget(field.widget)
        self.ui.tools.addWidget(ActionButton(self.table.export_action))
        self.ui.splitter.addWidget(self.chart)
        self.ui.splitter.addWidget(self.table)
        self.ui.splitter.setSizes([400, 500])
        self.chart.hide()
        self.table.selection_changed.connect(self._draw)

    async def refresh(self) -> None:
        off = _("The exchange log is off (g.gnet.use.log), so nothing new is counted.")
        self.notice.say(None if self.standing.keeps_log else off)
        self.notice.ui.button.setEnabled(self.standing.can_manage)
        chosen = self.kind.value, self.period.value
        self._statistics = await self.live.call(gtnet_views.statistics, *chosen)
        self.table.refresh()

    def _draw(self) -> None:
        """Chart the sums of the chosen period only, since longer ones would dwarf them."""
        period, addresses = self.period.value, {line.address for line in self.table.selected()}
        shown = [each for each in self._statistics if each.address in addresses or not addresses]
        if (period, shown) == self._drawn:
            return
        self._drawn = period, shown
        updated: Counter[tuple[bool, date]] = Counter()
        for each in shown:
            for sums in (sums for sums in each.periods if sums.period is period):
                updated[each.as_supplier, sums.first_day] += sums.counts.updated
        self.chart.clear()
        self.chart.setVisible(bool(updated))
        whose = ", ".join(sorted(addresses)) or _("all peers")
        self.ui.summary.setText(
            _("The chart shows what was updated with {peers}.").format(peers=whose)
            if updated
            else ""
        )
        if updated:
            starts = _starts(period, min(day for _role, day in updated))
            for as_supplier, tone in ((False, Tone.ACTIVE), (True, Tone.GOOD)):
                values = [updated[as_supplier, day] for day in starts]
                self.chart.add_line(_(ROLES[as_supplier]), starts, values, tone, dashed=as_supplier)
                if len(starts) == 1:
                    self.chart.add_marks("", starts, values, tone)
            self.chart.show_all()
            self.chart.plot.setYRange(0, max(*updated.values(), 1))

    async def _switch_on(self) -> None:
        await self.live.call(settings.change, {KEEPS_LOG: True})


def _starts(period: LogPeriod, first: date) -> list[date]:
    days = range(max((clock.today() - first).days, 0) + 1)
    return sorted({start_of(period, first + timedelta(days=count)) for count in days})


def _lines(statistics: list[Statistics]) -> list[Line]:
    lines = []
    for address, theirs in groupby(statistics, attrgetter("address")):
        roles = tuple(_role_line(each) for each in theirs)
        lines.append(Line(address, total(each.counts for each in roles), parts=roles))
    return lines


def _role_line(each: Statistics) -> Line:
    role = _(ROLES[each.as_supplier])
    periods = tuple(
        Line(each.address, sums.counts, role=role, period=_name(sums)) for sums in each.periods
    )
    return Line(each.address, each.counts, role=role, parts=periods)


def _name(sums: PeriodSums) -> str:
    day = sums.first_day
    match sums.period:
        case LogPeriod.WEEK:
            return _("Week from {day}").format(day=day)
        case LogPeriod.MONTH:
            return _("Month {month}").format(month=f"{day:%Y-%m}")
        case LogPeriod.YEAR:
            return _("Year {year}").format(year=day.year)
    return formats.day(day)
