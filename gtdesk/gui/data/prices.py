"""An instrument's closes, and a security's period prices."""

from collections.abc import Hashable
from datetime import date
from functools import partial
from operator import attrgetter

from gtdesk.desk import histories
from gtdesk.desk.gateway import Seen
from gtdesk.desk.histories import CloseRow, PeriodRow
from gtdesk.gui.data.columns import number_column
from gtdesk.gui.data.details import DetailList, Owner
from gtdesk.gui.forms import DateField, NumberField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.stores.csv_import import import_prices
from gtdesk.gui.table import Column, Listed, Paged, Shape
from gtdesk.gui.widgets.list_editor import ListSpec, ask_and_save
from gtdesk.i18n import N_, _, counted
from gtdesk.market.prices import Close, PeriodPrice

CLOSES = ListSpec[CloseRow](
    name="closes",
    title=N_("Closes"),
    shape=Shape(
        [
            Column("day", N_("Date"), attrgetter("prices.day")),
            number_column("close", N_("Closing price"), "prices.close"),
            number_column("open", N_("Opening price"), "prices.open"),
            number_column("high", N_("Day’s high"), "prices.high"),
            number_column("low", N_("Day’s low"), "prices.low"),
            number_column("volume", N_("Volume"), "prices.volume", hidden=True),
            Column("source", N_("Source"), attrgetter("source")),
        ],
        key=attrgetter("prices.day"),
    ),
    order=("day", True),
    new=N_("New close…"),
    empty=(
        N_("No closes"),
        N_("Import or enter them, or choose a source under Connectors."),
    ),
    delete=histories.delete_closes,
    delete_question=lambda n: counted("Delete {n} close?", "Delete {n} closes?", n),
    delete_detail=N_("Whoever needs a close to be valued gets no total for its day."),
)

PERIOD_PRICES = ListSpec[PeriodRow](
    name="period-prices",
    title=N_("Period prices"),
    shape=Shape(
        [
            Column("first_day", N_("First day"), attrgetter("period.first_day")),
            Column("last_day", N_("Last day"), attrgetter("period.last_day")),
            number_column("price", N_("Price"), "period.price"),
        ],
        key=attrgetter("id"),
    ),
    order=("first_day", True),
    new=N_("New period price…"),
    empty=(N_("No period prices"), N_("They value what has no closes, such as a fixed deposit.")),
    delete=histories.delete_period_prices,
    delete_question=lambda n: counted("Delete {n} period price?", "Delete {n} period prices?", n),
)


class Closes(DetailList[CloseRow]):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live, CLOSES)
        self.search.show()
        self.add_button(
            self.table.add_row_action(
                _("Import CSV…"),
                lambda rows: import_prices(live, self.owner.id if self.owner else None),
                when=lambda rows: True,
            )
        )

    def _source_of(self, owner: Owner) -> Paged[CloseRow]:
        return Paged(partial(histories.closes, instrument_id=owner.id))

    async def _ask(self, owner: Owner, row: CloseRow | None) -> Hashable:
        old = row.prices if row else None
        day = DateField(_("Date"), old.day if old else None)
        close = NumberField(_("Closing price"), old.close if old else None)
        if owner.currency:
            explanation = _("In {currency}, adjusted for all splits since.")
            close.explanation = explanation.format(currency=owner.currency)

        seen = Seen(old)

        async def save() -> date:
            edited = (old or Close(day.value, 0))._replace(day=day.value, close=close.value)
            await self._live.call(
                histories.save_close, owner.id, edited, old.day if old else None, seen=seen
            )
            return edited.day

        title = _("Edit close") if row else _("New close")
        return await ask_and_save(self._live, title, [day, close], save, owner.name)


class PeriodPrices(DetailList[PeriodRow]):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live, PERIOD_PRICES)

    def _source_of(self, owner: Owner) -> Listed[PeriodRow]:
        return Listed(partial(histories.period_prices, security_id=owner.id))

    async def _ask(self, owner: Owner, row: PeriodRow | None) -> Hashable:
        old = row.period if row else None
        first = DateField(_("First day"), old.first_day if old else None)
        last = DateField(_("Last day"), old.last_day if old else None)
        price = NumberField(_("Price"), old.price if old else None)

        seen = Seen(old)

        async def save() -> None:
            edited = PeriodPrice(first.value, last.value, price.value)
            period_id = row.id if row else None
            await self._live.call(
                histories.save_period_price, owner.id, edited, period_id, seen=seen
            )

        title = _("Edit period price") if row else _("New period price")
        return await ask_and_save(self._live, title, [first, last, price], save, owner.name)
