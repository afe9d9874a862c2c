"""What a security distributes."""

from collections.abc import Hashable
from functools import partial
from operator import attrgetter

from gtdesk.desk import histories
from gtdesk.desk.gateway import Seen
from gtdesk.gui.data.columns import number_column
from gtdesk.gui.data.details import DetailList, Owner
from gtdesk.gui.forms import CurrencyField, DateField, NumberField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Column, Listed, Shape
from gtdesk.gui.widgets.list_editor import ListSpec, ask_and_save
from gtdesk.i18n import N_, _, counted
from gtdesk.market.dividends import Distribution, StoredDividend

DIVIDENDS = ListSpec[StoredDividend](
    name="dividends",
    title=N_("Dividends"),
    shape=Shape(
        [
            Column("ex_day", N_("Ex-date"), attrgetter("paid.ex_day")),
            Column("pay_day", N_("Pay date"), attrgetter("paid.pay_day")),
            number_column("amount", N_("Amount per unit"), "paid.amount", width=150),
            Column("currency", N_("Currency"), attrgetter("paid.currency"), width=90),
            Column("source", N_("Source"), attrgetter("source")),
        ],
        key=attrgetter("id"),
    ),
    order=("ex_day", True),
    new=N_("New dividend…"),
    empty=(
        N_("No dividends"),
        N_(
            "With a pay date, “Inactive instruments and missing payments”"
            " reports one that was not booked."
        ),
    ),
    delete=histories.delete_dividends,
    delete_question=lambda n: counted("Delete {n} dividend?", "Delete {n} dividends?", n),
    delete_detail=N_("What clients have booked stays."),
)


class Dividends(DetailList[StoredDividend]):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live, DIVIDENDS)

    def _source_of(self, owner: Owner) -> Listed[StoredDividend]:
        return Listed(partial(histories.dividend_rows, security_id=owner.id))

    async def _ask(self, owner: Owner, row: StoredDividend | None) -> Hashable:
        old = row.paid if row else None
        ex_day = DateField(_("Ex-date"), old.ex_day if old else None)
        pay_day = DateField(_("Pay date"), old.pay_day if old else None, optional=True)
        amount = NumberField(_("Amount per unit"), old.amount if old else None)
        currency = CurrencyField(_("Currency"), old.currency if old else owner.currency)

        seen = Seen(old)

        async def save() -> None:
            paid = Distribution(ex_day.value, pay_day.entered, amount.value, currency.value)
            await self._live.call(
                histories.save_dividend, owner.id, paid, row.id if row else None, seen=seen
            )

        title = _("Edit dividend") if row else _("New dividend")
        fields = (ex_day, pay_day, amount, currency)
        return await ask_and_save(self._live, title, fields, save, owner.name)
