"""A client's or portfolio's positions and cash accounts on a day, and their total."""

from dataclasses import replace
from datetime import date
from operator import attrgetter

from PySide6.QtWidgets import QWidget

from gtdesk import clock, formats
from gtdesk.abilities import Ability
from gtdesk.desk import valuations
from gtdesk.generated.positions import Ui_Positions
from gtdesk.gui.forms import DateField
from gtdesk.gui.holdings.totals import ESTIMATED, UNKNOWN, ScopeField, TotalLine, show_quotes
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.table import Badge, Column, DataTable, Listed, Shape
from gtdesk.gui.widgets import ActionButton, SearchField
from gtdesk.i18n import N_, _
from gtdesk.ledger.positions import Asset, AssetKind, Assets

NO_ASSETS = Assets(date.min, "", ())


def _badge(row: Asset) -> Badge | None:
    if row.value is None:
        return UNKNOWN
    return ESTIMATED if row.is_estimate else None


def _remark(row: Asset) -> str:
    remarks = []
    close_day = row.close.day if row.close else None
    if row.lacks_close:
        remarks.append(_("No close is known."))
    elif close_day and close_day < row.day:
        has_both = row.rate and row.rate.day == close_day
        remarks.append(_("An earlier close and rate.") if has_both else _("An earlier close."))
    if row.rate is None:
        remarks.append(_("No exchange rate is known."))
    elif row.rate.day < row.day and row.rate.day != close_day:
        remarks.append(_("The rate of {day}.").format(day=row.rate.day))
    if row.kind is AssetKind.MARGIN:
        opened_at = formats.number(round(row.opening_price, 4))
        remarks.append(_("The margin gain since {price}.").format(price=opened_at))
    return " ".join(remarks)


def _quantity(row: Asset) -> float:
    return round(row.units, 8)


COLUMNS: list[Column[Asset]] = [
    Column("name", N_("Name"), lambda row: row.security or _("Cash"), width=200),
    Column("account", N_("Account"), lambda row: f"{row.portfolio} / {row.account}", width=170),
    Column("units", N_("Quantity"), _quantity, width=90, numeric=True, even_decimals=True),
    Column("currency", N_("Currency"), attrgetter("currency"), width=76),
    Column(
        "close",
        N_("Closing price"),
        lambda row: row.close and float(f"{row.close.value:.8g}"),
        width=90,
        numeric=True,
        even_decimals=True,
    ),
    Column("day", N_("Close of"), lambda row: row.close and row.close.day, width=96),
    Column(
        "rate",
        N_("Exchange rate"),
        lambda row: row.rate and row.rate.value,
        numeric=True,
        even_decimals=True,
        hidden=True,
    ),
    Column("value", N_("Value"), attrgetter("value"), width=110, numeric=True),
    Column("remark", N_("Remark"), _remark, badge=_badge, stretches=True),
]


def _columns(currency: str) -> list[Column[Asset]]:
    """The value is not in the currency that its row names."""
    title = _("Value in {currency}").format(currency=currency)
    return [replace(e, title=title) if currency and e.key == "value" else e for e in COLUMNS]


class PositionsView(QWidget):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self._live = live
        self._assets = NO_ASSETS
        self.ui = Ui_Positions()
        self.ui.setupUi(self)
        self.scope = ScopeField(live)
        self.day = DateField(_("Date"), optional=True)
        self.day.hint = _("Today")
        self.day.line.setFixedWidth(140)
        self.total = TotalLine()
        shape = Shape(COLUMNS, key=attrgetter("account_id", "security_id"))
        source = Listed(lambda desk: sorted(self._assets.rows, key=_usual_order))
        self.table = DataTable(live, "positions", _("Positions"), shape, source)
        self.table.when_empty = self._explain_emptiness
        self.quotes_action = self.table.add_row_action(
            _("Show the prices"),
            self._show_quotes,
            when=lambda rows: len(rows) == 1 and bool(rows[0].security_id or rows[0].pair_id),
            writes=False,
        )
        self.table.doubleClicked.connect(lambda: self.quotes_action.trigger())
        self.ui.choices.addWidget(self.scope.widget)
        self.ui.choices.addWidget(self.day.widget)
        self.ui.tools.addWidget(SearchField(self.table.search))
        self.ui.tools.addWidget(ActionButton(self.quotes_action))
        self.ui.tools.addWidget(ActionButton(self.table.export_action))
        self.ui.page.addWidget(self.total)
        self.ui.page.addWidget(self.table, 1)
        refresher = Refresher(self, live, self._refresh)
        self.scope.changed.connect(refresher.request)
        self.day.changed.connect(refresher.request)

    async def _refresh(self) -> None:
        scope, problem = await self.scope.refresh(), self.day.problem()
        assets = NO_ASSETS
        if scope and not problem:
            day = self.day.entered or clock.now().astimezone().date()
            assets = await self._live.call(valuations.assets_on, day, *scope)
        doubts = await self.scope.doubts()
        if assets.currency != self._assets.currency:
            self.table.set_columns(_columns(assets.currency))
        self._assets = assets
        self.table.refresh()
        if assets.rows:
            sentences = (*_sentences(assets), doubts)
            self.total.say(
                assets.total, assets.currency, *sentences, is_estimate=assets.is_estimate
            )
        else:
            self.total.say(None, "")

    async def _show_quotes(self, rows: list[Asset]) -> None:
        (row,) = rows
        needs_rate = row.rate is None and not row.lacks_close
        show_quotes(self._live, None if needs_rate else row.security_id, row.pair_id)

    def _explain_emptiness(self) -> None:
        if not self.scope.clients:
            advice = _("There are no clients yet. Import them from GT, or add one under Data.")
        elif self._live.why_not(Ability.KEEP_DATA):
            advice = _("Choose another client or day.")
        else:
            advice = _("Choose another day, or book a transaction.")
        self.table.placeholder.say(_("No positions"), self.day.problem() or advice, "scale-balance")


def _usual_order(row: Asset) -> tuple[int, list[str | float]]:
    return row.kind.value, formats.natural_order(f"{row.security} {row.portfolio} {row.account}")


def _sentences(assets: Assets) -> list[str]:
    if assets.total is None:
        return [
            _("There is no total for {day}: a price or rate is unknown.").format(day=assets.day)
        ]
    when = (
        _("Estimated for {day} with the last known prices.")
        if assets.is_estimate
        else _("At the close of {day}.")
    )
    has_margin = any(row.kind is AssetKind.MARGIN for row in assets.rows)
    parts = (
        _("Securities {securities}, margin gain {margin}, cash {cash}.")
        if has_margin
        else _("Securities {securities}, cash {cash}.")
    )
    sums = {
        "securities": assets.sum_of(AssetKind.SECURITY),
        "margin": assets.sum_of(AssetKind.MARGIN),
        "cash": assets.sum_of(AssetKind.CASH),
    }
    written = {name: formats.money(each) for name, each in sums.items()}
    return [when.format(day=assets.day), parts.format(**written)]
