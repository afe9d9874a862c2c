"""The fields of a transaction: which of them each type needs, and the draft that they make."""

from datetime import date, time, timedelta
from typing import Any

from gtdesk import clock, formats
from gtdesk.desk.transactions import BookingChoices
from gtdesk.errors import DeskError
from gtdesk.gui.forms import ChoiceField, DateField, Field, NoteField, NumberField, choices_of
from gtdesk.i18n import _
from gtdesk.ledger.codes import TRADES
from gtdesk.ledger.codes import TransactionType as Type
from gtdesk.ledger.drafts import CashBooking, Dividend, Draft, FinanceCost, Trade, Transfer
from gtdesk.market.securities import Tradable

TRANSFER = -1  # offered like a type, and stored as a withdrawal and a deposit
ON_CASH = (Type.DEPOSIT, Type.WITHDRAWAL, Type.INTEREST, Type.FEE)
PAID_OUT = (Type.WITHDRAWAL, Type.FEE)  # entered without their minus sign


def _type_of(draft: Draft) -> int:
    if isinstance(draft, CashBooking | Trade):
        return draft.type
    return {Transfer: TRANSFER, Dividend: Type.DIVIDEND, FinanceCost: Type.FINANCE_COST}[
        type(draft)
    ]


class BookingFields:
    """The fields of a booking. An edit keeps values without a field, such as the time of day."""

    def __init__(self, choices: BookingChoices, old: Draft | None, own_id: int | None) -> None:
        self._choices = choices
        self._own_id = own_id
        self._was = was = vars(old) if old else {}
        self._old_type = _type_of(old) if old else None

        def number(label: str, key: str, *, optional: bool = False) -> NumberField:
            return NumberField(label, was.get(key), optional=optional)

        def accounts(label: str, key: str, *, cash: bool) -> ChoiceField[int]:
            names = [
                (id_, f"{row.portfolio} / {_with_currency(row.account.name, row.account.currency)}")
                for id_, row in choices.accounts.items()
                if row.account.is_cash == cash
            ]
            return ChoiceField(label, names, was.get(key))

        types = [*choices_of(ON_CASH), (TRANSFER, _("Transfer"))]
        types += choices_of(each for each in Type if each not in ON_CASH)
        securities = [
            (id_, _with_currency(each.name, each.currency))
            for id_, each in choices.securities.items()
        ]
        securities.sort(key=lambda each: formats.natural_order(each[1]))
        self.type = ChoiceField[int](_("Type"), types, self._old_type)
        self.day = DateField(_("Date"), was.get("day", clock.now().astimezone().date()))
        self.cash_account = accounts(_("Cash account"), "cash_account_id", cash=True)
        self.target = accounts(_("To account"), "target_account_id", cash=True)
        self.custody = accounts(_("Security account"), "security_account_id", cash=False)
        self.security = ChoiceField(
            _("Security"), [(None, ""), *securities], was.get("security_id")
        )
        self.opening = ChoiceField[int](_("Position"), optional=True)
        self.units = number(_("Quantity"), "units")
        self.price = number(_("Price"), "price")
        self.per_point = number(_("Value per point"), "value_per_point", optional=True)
        self.accrued = number(_("Accrued interest"), "accrued_interest", optional=True)
        self.ex_day = DateField(_("Ex-date"), was.get("ex_day"), optional=True)
        amount = _signed(old.type, old.amount) if isinstance(old, CashBooking) else None
        self.amount = NumberField(_("Amount"), amount)
        self.received = number(_("Amount received"), "received")
        self.cost = number(_("Costs"), "cost", optional=True)
        self.tax = number(_("Taxes"), "tax", optional=True)
        self.rate = number(_("Exchange rate"), "rate")
        self.total = number(_("Change of balance"), "amount", optional=True)
        self.note = NoteField(was.get("note"))
        # In the order above, which is that of the form.
        self.all: list[Field[Any]] = [
            each for each in vars(self).values() if isinstance(each, Field)
        ]
        self.offer_openings()

    @property
    def traded(self) -> Tradable | None:
        return self._choices.securities.get(self.security.current or 0)

    @property
    def currencies(self) -> tuple[str | None, str | None]:
        """The two currencies that the exchange rate converts between."""
        paying = self._currency_of(self.cash_account)
        if self.type.current == TRANSFER:
            return paying, self._currency_of(self.target)
        is_quoted = self.type.current not in ON_CASH and self.traded is not None
        return self.traded.currency if is_quoted and self.traded else paying, paying

    def needed(self) -> list[Field[Any]]:
        type_, traded = self.type.current, self.traded
        on_security = type_ not in (*ON_CASH, TRANSFER)
        on_margin = on_security and traded is not None and traded.is_margin
        is_trade = type_ in TRADES
        is_bond = traded is not None and traded.is_bond and not on_margin
        # What came from GT in a field that this type rarely has is shown rather than dropped.
        kept = self._was if type_ == self._old_type else {}
        conditions: dict[Field[Any], object] = {
            self.target: type_ == TRANSFER,
            self.received: type_ == TRANSFER,
            self.opening: on_margin,
            self.per_point: on_margin and is_trade and self.opening.current is None,
            self.accrued: is_trade and (is_bond or kept.get("accrued_interest")),
            self.ex_day: type_ == Type.DIVIDEND,
            self.amount: type_ in ON_CASH,
            self.total: type_ not in ON_CASH,
            self.cost: type_ not in (Type.DEPOSIT, Type.INTEREST, Type.FEE) or kept.get("cost"),
            self.tax: on_security or type_ == Type.INTEREST or kept.get("tax"),
            self.rate: len(set(self.currencies)) > 1,
        }
        for field in (self.custody, self.security, self.units, self.price):
            conditions[field] = on_security
        return [field for field in self.all if conditions.get(field, True)]

    def held(self) -> str:
        """For a sale or dividend, what the account holds. A margin position shows its lots."""
        type_, traded = self.type.current, self.traded
        if type_ not in (Type.SELL, Type.DIVIDEND) or traded is None or traded.is_margin:
            return ""
        day = formats.parse_day(self.day.line.text().strip())
        ex_day = formats.parse_day(self.ex_day.line.text().strip())
        if type_ == Type.DIVIDEND and ex_day and ex_day > date.min:
            day = ex_day - timedelta(days=1)
        if day is None:
            return ""
        position = self.custody.current, self.security.current
        units = sum(
            each.units
            for each in self._choices.held
            if (each.account_id, each.security_id) == position
            and each.first_day <= day <= (each.last_day or date.max)
        )
        return _("Held at the end of {day}: {units}").format(day=day, units=formats.number(units))

    def offer_openings(self) -> None:
        """The open positions of the chosen account and security."""
        position, named = (self.custody.current, self.security.current), self._was.get("opening_id")
        lots = [
            (
                opening.id,
                _("No. {id} of {day}: {type} at {price}, {units} open").format(
                    id=opening.id,
                    day=opening.day,
                    type=Type(opening.type).label,
                    price=formats.number(opening.price),
                    units=formats.number(open_units),
                ),
            )
            for opening, open_units in self._choices.lots
            if (opening.security_account_id, opening.security_id) == position
            and opening.id != self._own_id
            and (open_units or opening.id == named or self.type.current not in TRADES)
        ]
        unnamed = _("Open a new position") if self.type.current in TRADES else ""
        self.opening.set_choices([(None, unnamed), *lots], self.opening.current or named)

    def draft(self) -> Draft:
        """Raises `DeskError` while a field is wrong or missing."""
        type_, needed = self.type.value, self.needed()

        def given(field: Field[Any]) -> Any:
            return (
                (field.value if field.is_required else field.entered) if field in needed else None
            )

        common: dict[str, Any] = {
            "day": self.day.value,
            "time_of_day": self._was.get("time_of_day", time()),
            "standing_order_id": self._was.get("standing_order_id"),
            "cash_account_id": self.cash_account.value,
            "cost": given(self.cost),
            "note": self.note.entered,
        }
        taxable = self._was.get("taxable") if type_ == self._old_type else None
        if type_ in ON_CASH:
            if type_ == Type.WITHDRAWAL and self.amount.value < 0:
                raise DeskError(_("Enter a withdrawal without a minus sign."))
            amount, tax = _signed(type_, self.amount.value), given(self.tax)
            return CashBooking(**common, type=Type(type_), amount=amount, tax=tax, taxable=taxable)
        common |= {"rate": given(self.rate), "amount": self.total.entered}
        if type_ == TRANSFER:
            return Transfer(
                **common, target_account_id=self.target.value, received=self.received.value
            )
        common |= {
            "security_account_id": self.custody.value,
            "security_id": self.security.value,
            "opening_id": given(self.opening),
            "units": self.units.value,
            "price": self.price.value,
            "tax": self.tax.entered,
        }
        if type_ in TRADES:
            is_closing = common["opening_id"] is not None
            per_point = self._was.get("value_per_point") if is_closing else given(self.per_point)
            return Trade(
                **common,
                type=Type(type_),
                accrued_interest=given(self.accrued),
                value_per_point=per_point,
            )
        if type_ == Type.DIVIDEND:
            return Dividend(**common, ex_day=self.ex_day.entered, taxable=taxable)
        return FinanceCost(**common)

    def _currency_of(self, account: ChoiceField[int]) -> str | None:
        return self._choices.accounts[account.current or 0].account.currency


def _signed(type_: int, amount: float) -> float:
    return -amount if type_ in PAID_OUT else amount


def _with_currency(name: str, currency: str | None) -> str:
    return f"{name} ({currency})" if currency else name
