"""When a security account may trade which kind of instrument."""

from collections.abc import Hashable
from datetime import date
from functools import partial
from operator import attrgetter

from gtdesk.desk import owners
from gtdesk.desk.gateway import Seen
from gtdesk.desk.owners import TradingPeriodRow
from gtdesk.gui.data.details import DetailList, Owner
from gtdesk.gui.forms import ChoiceField, DateField, choices_of
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Column, Listed, Shape
from gtdesk.gui.widgets.list_editor import ListSpec, ask_and_save
from gtdesk.i18n import N_, _, counted
from gtdesk.ledger.facts import TradingPeriod
from gtdesk.market.codes import Category, InstrumentKind

NEW = TradingPeriod(None, InstrumentKind.DIRECT, date(2000, 1, 1), None)


def _category(row: TradingPeriodRow) -> str:
    return _("Any") if row.period.category is None else Category(row.period.category).label


def _instrument_kind(row: TradingPeriodRow) -> str:
    return InstrumentKind(row.period.instrument_kind).label


TRADING_PERIODS = ListSpec[TradingPeriodRow](
    name="trading-periods",
    title=N_("Trading periods"),
    shape=Shape(
        [
            Column("kind", N_("Kind of instrument"), _instrument_kind, width=240),
            Column("category", N_("Category"), _category, width=200),
            Column("first_day", N_("First day"), attrgetter("period.first_day")),
            Column("last_day", N_("Last day"), attrgetter("period.last_day")),
        ],
        key=attrgetter("id"),
    ),
    order=("kind", False),
    new=N_("New period…"),
    empty=(N_("Anything may be traded"), N_("With periods, only what they name can be booked.")),
    delete=owners.delete_trading_periods,
    delete_question=lambda n: counted("Delete {n} period?", "Delete {n} periods?", n),
)


class TradingPeriods(DetailList[TradingPeriodRow]):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live, TRADING_PERIODS)

    def _explain_emptiness(self) -> None:
        if self.owner is None:
            self.table.placeholder.say(_("Select a security account above"), icon="arrow-up")
        else:
            super()._explain_emptiness()

    def _source_of(self, owner: Owner) -> Listed[TradingPeriodRow]:
        return Listed(partial(owners.trading_periods, account_id=owner.id))

    async def _ask(self, owner: Owner, row: TradingPeriodRow | None) -> Hashable:
        old = row.period if row else NEW
        kinds, categories = choices_of(InstrumentKind), [(None, _("Any")), *choices_of(Category)]
        kind = ChoiceField[int](_("Kind of instrument"), kinds, old.instrument_kind)
        category = ChoiceField[int](_("Category"), categories, old.category, optional=True)
        first = DateField(_("First day"), old.first_day)
        last = DateField(_("Last day"), old.last_day, optional=True)

        seen = Seen[TradingPeriod | None](old)

        async def save() -> None:
            edited = TradingPeriod(category.entered, kind.value, first.value, last.entered)
            period_id = row.id if row else None
            await self._live.call(
                owners.save_trading_period, owner.id, edited, period_id, seen=seen
            )

        title = _("Edit trading period") if row else _("New trading period")
        fields = (kind, category, first, last)
        return await ask_and_save(self._live, title, fields, save, owner.name)
