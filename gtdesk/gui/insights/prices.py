"""The health of the connectors, and the completeness of last year's closes."""

from dataclasses import replace
from operator import attrgetter

from PySide6.QtWidgets import QComboBox, QHBoxLayout, QVBoxLayout, QWidget

from gtdesk import formats
from gtdesk.abilities import Ability
from gtdesk.desk import connectors
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Badge, Column, DataTable, Listed, Shape
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import SearchField, plain_label
from gtdesk.i18n import N_, _
from gtdesk.market.price_health import PriceGrouping, PriceHealth


def _status(row: PriceHealth) -> tuple[str, Badge]:
    if row.given_up:
        is_all = row.given_up == row.instruments
        return _("Given up") if is_all else _("Partly failing"), Badge("close-circle", Tone.BAD)
    if row.completeness is None:
        return _("No trading days"), Badge("minus-circle-outline", Tone.MUTED)
    if row.completeness < 1:
        return _("Closes are missing"), Badge("alert-circle-outline", Tone.WARNING)
    return _("Complete"), Badge("check-circle", Tone.GOOD)


SHAPE = Shape[PriceHealth](
    [
        Column("name", N_("Name"), attrgetter("name"), stretches=True),
        Column(
            "status",
            N_("Status"),
            lambda row: _status(row)[0],
            badge=lambda row: _status(row)[1],
            width=170,
        ),
        Column("instruments", N_("Instruments"), attrgetter("instruments"), numeric=True),
        Column("given_up", N_("At the retry limit"), attrgetter("given_up"), numeric=True),
        Column("missing", N_("Missing closes"), attrgetter("missing"), numeric=True),
        Column(
            "completeness",
            N_("Completeness"),
            attrgetter("completeness"),
            text=lambda row: formats.share(row.completeness),
            numeric=True,
        ),
        Column("last_close", N_("Newest close"), attrgetter("last_close")),
    ],
    key=attrgetter("key"),
    children=attrgetter("members"),
)

REPORTED_SHAPE = replace(
    SHAPE,
    columns=[
        *(each for each in SHAPE.columns if each.key not in ("missing", "last_close")),
        Column("reported_on", N_("Counted on"), attrgetter("reported_on")),
    ],
)


class PricesView(QWidget):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__()
        self.grouping = QComboBox()
        self.grouping.setAccessibleName(_("Grouping"))
        self.grouping.addItems([each.label for each in PriceGrouping])
        if live.why_not(Ability.PRICES):
            name, shape, nothing = "reported_prices", REPORTED_SHAPE, _("GT has counted no closes")
            scope = _("GT’s own count: securities with a connector, since their first day")
        else:
            name, shape, nothing = "price_health", SHAPE, _("No instrument has quoted prices")
            scope = _("Active instruments, over the last year")
        self.table = DataTable(live, name, _("Prices"), shape, self._source())
        advice = _("Give a security a connector, and its closes are counted here.")
        self.table.when_empty = lambda: self.table.placeholder.say(nothing, advice, "chart-line")
        self.grouping.currentIndexChanged.connect(lambda: self.table.set_source(self._source()))
        bar = QHBoxLayout()
        bar.addWidget(self.grouping)
        bar.addWidget(SearchField(self.table.search))
        bar.addStretch()
        bar.addWidget(plain_label(scope, "muted"))
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 8, 0, 0)
        column.addLayout(bar)
        column.addWidget(self.table)

    def _source(self) -> Listed[PriceHealth]:
        by = PriceGrouping(self.grouping.currentIndex())
        return Listed(lambda desk: connectors.price_health(desk, by))
