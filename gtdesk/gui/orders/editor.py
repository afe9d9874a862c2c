"""The form of a standing order: what is booked on the left, and when on the right."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QVBoxLayout

from gtdesk import clock, formats
from gtdesk.desk import orders
from gtdesk.desk.gateway import Seen
from gtdesk.desk.orders import OrderChoices, OrderRow
from gtdesk.errors import DeskError
from gtdesk.gui.forms import (
    ChoiceField,
    CurrencyField,
    DateField,
    Field,
    FlagField,
    Form,
    FormDialog,
    IntegerField,
    NumberField,
    TextField,
    choices_of,
)
from gtdesk.gui.live_desk import LiveDesk, Refresher
from gtdesk.gui.widgets import plain_label
from gtdesk.gui.widgets.list_editor import saved_with
from gtdesk.i18n import _, counted
from gtdesk.ledger.codes import TRADES, TRANSFERS, TransactionType
from gtdesk.orders.terms import (
    CashTerms,
    DayPosition,
    Order,
    Recurrence,
    RepeatUnit,
    SecurityTerms,
    WeekendAdjust,
)

NO_END = date(2199, 12, 31)
FORMULA_LENGTH, NOTE_LENGTH = 200, 500
DATES_SHOWN = 4
WIDTH, HEIGHT = 980, 560


async def ask_for_order(live: LiveDesk, row: OrderRow | None) -> Hashable:
    choices = await live.call(orders.choices)
    if not any(each.currency for each in choices.accounts):
        raise DeskError(_("A standing order needs a cash account. Add one first."))
    dialog = OrderDialog(live, choices, row.order if row else _new_order())
    return await saved_with(dialog, dialog.save)


class OrderDialog(FormDialog):
    def __init__(self, live: LiveDesk, choices: OrderChoices, old: Order) -> None:
        self._seen = Seen(old)
        what, when = _What(choices, old), _When(choices, old)
        title = _("New standing order") if old.id is None else _("Edit standing order")
        super().__init__(live, title, what.fields, action=_("Save"))
        self.what, self.when, self._old = what, when, old
        self._dates_form = Form(when.fields)
        self.outlook, self._legend = plain_label(), plain_label(role="muted")
        right = QVBoxLayout()
        right.setSpacing(10)
        right.addWidget(self._dates_form)
        for label in (self.outlook, self._legend):
            label.setWordWrap(True)
            right.addWidget(label)
        right.addStretch()
        area = self.ui.form_area
        area.setDirection(QBoxLayout.Direction.LeftToRight)
        area.setSpacing(28)
        area.setStretch(0, 6)
        area.setAlignment(self.form, Qt.AlignmentFlag.AlignTop)
        area.addLayout(right, 5)
        self.setMinimumSize(WIDTH, HEIGHT)

        refresher = Refresher(self, live, self._show_outlook)
        for field in (*what.fields, *when.fields):
            field.changed.connect(self._show_what_applies)
            field.changed.connect(refresher.request)
        self._show_what_applies()

    async def save(self) -> int:
        if not self._dates_form.is_valid():
            raise DeskError(_("Correct the marked fields."))
        return await self._live.call(orders.save, self._order(), seen=self._seen)

    def _order(self) -> Order:
        what, when = self.what, self.when
        return replace(
            self._old,
            transaction_type=what.type.value,
            cash_account_id=what.account.value,
            terms=what.terms(),
            cost=what.cost.entered if what.applies(what.cost) else None,
            recurrence=when.recurrence(),
            valid_until=when.until.entered or NO_END,
            weekend_move=when.move.value,
            quote_tolerance_days=when.tolerance.value,
            note=when.note.entered,
        )

    def _show_what_applies(self) -> None:
        for form, part in ((self.form, self.what), (self._dates_form, self.when)):
            for field in part.fields:
                form.set_visible(field, part.applies(field))
        self._legend.setText(self.what.legend)

    async def _show_outlook(self) -> None:
        try:
            coming = await self._live.call(orders.dates_if_saved, self._order())
        except DeskError:
            self.outlook.setText(_("The next dates are shown once the order is complete."))
            return
        days = ", ".join(formats.day(each.day) for each in coming[:DATES_SHOWN])
        text = _("Next dates: {days}").format(days=days) if coming else _("No date is left.")
        if coming and coming[0].day < clock.today():
            text += "\n" + _("Dates in the past are booked by the next run.")
        self.outlook.setText(text)


class _What:
    def __init__(self, choices: OrderChoices, old: Order) -> None:
        self._accounts = choices.accounts
        cash = old.terms if isinstance(old.terms, CashTerms) else CashTerms(amount=0)
        trade = old.terms if isinstance(old.terms, SecurityTerms) else _NO_TRADE
        types = choices_of(each for each in TransactionType if each <= TransactionType.SELL)
        self.type = ChoiceField(_("Type"), types, old.transaction_type)
        paying = [(each.id, each.title) for each in choices.accounts if each.currency]
        self.account = ChoiceField(_("Cash account"), paying, old.cash_account_id)
        self.custody = ChoiceField[int](_("Security account"))
        self.security = ChoiceField(_("Security"), choices.securities, trade.security_id)
        sizes = [(False, _("A fixed amount")), (True, _("A fixed quantity"))]
        self.by_units = ChoiceField(_("Each time"), sizes, trade.units is not None)
        self.units = NumberField(_("Quantity"), trade.units)
        self.amount = NumberField(_("Amount"), old.terms.amount or None)
        self.currency = CurrencyField(_("Currency"), cash.currency, optional=True)
        self.currency.line.setPlaceholderText(_("That of the account"))
        self.formula = _formula(_("Amount formula"), cash.amount_formula, "a * r * 1.01")
        self.includes_costs = FlagField(_("Includes costs"), trade.amount_includes_costs)
        self.fractional = FlagField(_("Fractional units"), trade.fractional_units)
        self.cost = NumberField(_("Costs"), old.cost, optional=True)
        self.cost_formula = _formula(_("Or cost formula"), trade.cost_formula, "MAX(5, a * 0.01)")
        self.tax = NumberField(_("Taxes"), trade.tax, optional=True)
        self.tax_formula = _formula(_("Or tax formula"), trade.tax_formula, "a * 0.00075")
        self.fields: list[Field[Any]] = [
            *(self.type, self.account, self.custody, self.security, self.by_units, self.units),
            *(self.amount, self.currency, self.formula, self.includes_costs, self.fractional),
            *(self.cost, self.cost_formula, self.tax, self.tax_formula),
        ]
        self._offer_custody(trade.security_account_id)
        self.account.changed.connect(lambda: self._offer_custody(None))

    def applies(self, field: Field[Any]) -> bool:
        is_trade = self.type.current in TRADES
        by_units = is_trade and bool(self.by_units.current)
        conditions: dict[Field[Any], bool] = {
            self.type: True,
            self.account: True,
            self.units: by_units,
            self.amount: not by_units,
            self.currency: not is_trade,
            self.formula: not is_trade,
            self.includes_costs: is_trade and not by_units,
            self.fractional: is_trade and not by_units,
            self.cost: is_trade or self.type.current in TRANSFERS,
        }
        return conditions.get(field, is_trade)

    @property
    def legend(self) -> str:
        if self.type.current not in TRADES:
            return _("In the formula, a is the amount and r the exchange rate.")
        return _(
            "In formulas, u is the quantity, q the price and a their product."
            " The amount, costs and taxes are in the security’s currency."
        )

    def terms(self) -> CashTerms | SecurityTerms:
        if self.type.value not in TRADES:
            return CashTerms(
                amount=self.amount.value,
                currency=self.currency.entered,
                amount_formula=self.formula.entered,
            )
        return SecurityTerms(
            security_id=self.security.value,
            security_account_id=self.custody.value,
            units=self.units.value if self.by_units.value else None,
            amount=None if self.by_units.value else self.amount.value,
            amount_includes_costs=self.includes_costs.value,
            fractional_units=self.fractional.value,
            tax=self.tax.entered,
            tax_formula=self.tax_formula.entered,
            cost_formula=self.cost_formula.entered,
        )

    def _offer_custody(self, chosen: int | None) -> None:
        """Offer the security accounts of the paying client, those of the same portfolio first."""
        paying = next(each for each in self._accounts if each.id == self.account.current)
        theirs = [a for a in self._accounts if a.client_id == paying.client_id and not a.currency]
        theirs.sort(key=lambda each: each.portfolio_id != paying.portfolio_id)
        self.custody.set_choices([(each.id, each.title) for each in theirs], chosen)


class _When:
    def __init__(self, choices: OrderChoices, old: Order) -> None:
        recurrence, stored = old.recurrence, old.quote_tolerance_days
        self.start = DateField(_("First date"), recurrence.valid_from)
        end = None if old.valid_until == NO_END else old.valid_until
        self.until = DateField(_("Valid until"), end, optional=True)
        self.interval = IntegerField(_("Repeat every"), recurrence.repeat_interval)
        self.unit = ChoiceField(_("Counted in"), choices_of(RepeatUnit), recurrence.repeat_unit)
        self.month = IntegerField(_("Month"), recurrence.month, optional=True)
        positions = choices_of(DayPosition)
        self.position = ChoiceField(_("Within the month"), positions, recurrence.day_position)
        self.day = IntegerField(_("Day"), recurrence.day_of_month)
        self.move = ChoiceField(_("On a weekend"), choices_of(WeekendAdjust), old.weekend_move)
        self.move.explanation = _("A purchase or sale also moves past holidays.")
        tolerances = sorted({*choices.tolerances, stored}, key=lambda days: (abs(days), days))
        offered = [(days, _tolerance_text(days)) for days in tolerances]
        self.tolerance = ChoiceField(_("Close to use"), offered, stored)
        self.note = TextField(_("Note"), old.note, optional=True, limit=NOTE_LENGTH)
        self.fields: list[Field[Any]] = [
            *(self.start, self.until, self.interval, self.unit, self.month, self.position),
            *(self.day, self.move, self.tolerance, self.note),
        ]
        # A day or month that differs from the first date's was chosen on purpose, and stays.
        for field, part in ((self.day, "day"), (self.month, "month")):
            if field.entered == getattr(recurrence.valid_from, part):
                self.start.changed.connect(partial(self._follow_start, field, part))

    def _follow_start(self, field: IntegerField, part: str) -> None:
        with suppress(DeskError):  # the date is half typed
            field.suggest(str(getattr(self.start.value, part)))

    def applies(self, field: Field[Any]) -> bool:
        has_months = self.unit.current is not RepeatUnit.DAYS
        conditions: dict[Field[Any], bool] = {
            self.month: self.unit.current is RepeatUnit.YEARS,
            self.position: has_months,
            self.day: has_months and self.position.current is DayPosition.GIVEN,
        }
        return conditions.get(field, True)

    def recurrence(self) -> Recurrence:
        return Recurrence(
            valid_from=self.start.value,
            repeat_unit=self.unit.value,
            repeat_interval=self.interval.value,
            day_position=self.position.value,
            day_of_month=self.day.value if self.applies(self.day) else None,
            month=self.month.entered if self.applies(self.month) else None,
        )


_NO_TRADE = SecurityTerms(security_id=0, security_account_id=0)


def _new_order() -> Order:
    today = clock.today()
    next_month = date(today.year + today.month // 12, today.month % 12 + 1, 1)
    return Order(
        transaction_type=TransactionType.DEPOSIT,
        cash_account_id=0,
        terms=CashTerms(amount=0),
        recurrence=Recurrence(valid_from=next_month, day_of_month=1),
        valid_until=NO_END,
    )


def _formula(label: str, text: str | None, example: str) -> TextField:
    field = TextField(label, text, optional=True, limit=FORMULA_LENGTH)
    field.line.setPlaceholderText(_("Such as {formula}").format(formula=example))
    return field


def _tolerance_text(days: int) -> str:
    if days < 0:
        return counted("Within {n} day, earlier first", "Within {n} days, earlier first", -days)
    if days > 0:
        return counted("Within {n} day, later first", "Within {n} days, later first", days)
    return _("Only that of the day")
