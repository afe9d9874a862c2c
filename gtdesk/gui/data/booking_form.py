"""The dialog for a transaction. It follows the chosen type, and shows the amount before saving."""

from contextlib import suppress

from gtdesk import formats
from gtdesk.desk import transactions
from gtdesk.desk.transactions import BookingChoices
from gtdesk.errors import DeskError
from gtdesk.gui import theme
from gtdesk.gui.data.booking_fields import ON_CASH, TRANSFER, BookingFields
from gtdesk.gui.forms import FormDialog
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.i18n import N_, _
from gtdesk.ledger.codes import TransactionType as Type
from gtdesk.ledger.drafts import Draft

_AMOUNT_HINTS: dict[int | None, str] = {
    Type.WITHDRAWAL: N_("{currency}, costs included"),
    Type.INTEREST: N_("{currency}, after taxes"),
    Type.FEE: N_("{currency}; a refund is negative"),
}


class BookingForm:
    def __init__(
        self,
        live: LiveDesk,
        choices: BookingChoices,
        old: Draft | None = None,
        own_id: int | None = None,
    ) -> None:
        self._live = live
        self.fields = fields = BookingFields(choices, old, own_id)
        self.draft = fields.draft
        title = _("Edit transaction {id}").format(id=own_id) if old else _("New transaction")
        self.dialog = FormDialog(live, title, fields.all, action=_("Book"))
        self.dialog.setMinimumWidth(600)
        self._preview = Refresher(self.dialog, live, self._show_amount)
        self._arrange()

        for field in (fields.opening, fields.day, fields.ex_day):  # the first follows the position
            field.changed.connect(self._show_held)
        for field in (fields.type, fields.custody, fields.security):
            field.changed.connect(fields.offer_openings)
        for field in (fields.cash_account, fields.target, fields.opening):
            field.changed.connect(self._arrange)
        no_figures = (fields.day, fields.ex_day, fields.total, fields.note)
        for figure in fields.all:
            figure.changed.connect(self._preview.request)
            if figure not in no_figures:
                figure.changed.connect(fields.total.line.clear)

    def _arrange(self) -> None:
        needed = self.fields.needed()
        for field in self.fields.all:
            self.dialog.form.set_visible(field, field in needed)
        self._name_units()
        self._show_held()
        self.dialog.fit()

    def _show_held(self) -> None:
        self.dialog.form.explain(self.fields.units, self.fields.held())

    def _name_units(self) -> None:
        fields, (source, target) = self.fields, self.fields.currencies
        type_, traded = fields.type.current, fields.traded
        for field in (fields.price, fields.accrued, fields.cost, fields.tax):
            field.hint = source or ""
        fields.amount.hint = _(_AMOUNT_HINTS.get(type_, "{currency}")).format(currency=source)
        fields.received.hint = target or ""
        fields.rate.hint = _("{target} for 1 {source}").format(source=source, target=target)
        fields.per_point.hint = "1"
        fields.units.hint = ""
        if type_ == Type.FINANCE_COST:
            fields.units.hint = _("Days")
            fields.price.hint = _("{currency} a day").format(currency=source)
        elif type_ == Type.DIVIDEND:
            fields.price.hint = _("{currency} per unit").format(currency=source)
        elif traded and traded.is_bond and type_ not in (*ON_CASH, TRANSFER):
            fields.units.hint = _("For a bond, a hundredth of the nominal value")

    async def _show_amount(self) -> None:
        hint, colour = _("Calculated from the figures above"), theme.colours().faint
        with suppress(DeskError):  # saving says what is wrong
            amount = await self._live.call(transactions.amount_of, self.draft())
            hint, colour = formats.amount(amount), theme.colours().text
        self.fields.total.hint = hint
        self.fields.total.line.setStyleSheet(f"placeholder-text-color: {colour}")
