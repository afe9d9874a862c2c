"""Turns a draft into entries: the rules that a booking must keep by itself, and its amount."""

from collections.abc import Mapping
from datetime import UTC, date, datetime
from functools import partial

from gtdesk import formats
from gtdesk.i18n import _, counted
from gtdesk.ledger.codes import TRADES, TransactionType
from gtdesk.ledger.drafts import (
    BookingRefused,
    CashBooking,
    Dividend,
    Draft,
    FinanceCost,
    SecurityDraft,
    Trade,
    Transfer,
)
from gtdesk.ledger.entries import Entry
from gtdesk.ledger.facts import AccountFacts, Facts, TradedSecurity
from gtdesk.rounding import STATED_UNITS_OFF, significant

# Beyond this a double no longer holds cents.
LARGEST_NUMBER = 1e13
FIRST_DAY, LAST_DAY = date(1900, 1, 1), date(2199, 12, 31)


def entries_for(draft: Draft, facts: Facts, opening: Entry | None) -> list[Entry]:
    """One entry, or a transfer's withdrawal and deposit. `opening` is the one the draft names."""
    _check_figures(vars(draft))
    if not FIRST_DAY <= draft.day <= LAST_DAY:
        raise BookingRefused(_("The date must lie in the years 1900 to 2199."))
    paying = _cash_account(facts, draft.cash_account_id, draft.day)
    if isinstance(draft, CashBooking):
        return [_cash_entry(draft, facts, paying)]
    if isinstance(draft, Transfer):
        return _transfer_legs(draft, facts, paying)
    return [_security_entry(draft, facts, paying, opening)]


def check_not_closed(account: AccountFacts, day: date) -> None:
    if account.closed_until is not None and day <= account.closed_until:
        raise BookingRefused(
            _("The books of {account} are closed up to and including {day}.").format(
                account=account.name, day=account.closed_until
            )
        )


def _cash_entry(draft: CashBooking, facts: Facts, paying: AccountFacts) -> Entry:
    if draft.type > TransactionType.FEE:
        raise BookingRefused(_("This type of transaction needs a security."))
    if draft.amount == 0:
        raise BookingRefused(_("The amount must not be zero."))
    if draft.type == TransactionType.DEPOSIT and draft.amount < 0:
        raise BookingRefused(_("A deposit must add to the balance."))
    if draft.type == TransactionType.WITHDRAWAL and draft.amount + (draft.cost or 0) >= 0:
        raise BookingRefused(_("A withdrawal must take more from the balance than its costs."))
    _check_decimals(draft.amount, facts, paying)
    return _entry(draft, paying)(
        type=int(draft.type),
        amount=draft.amount,
        cost=draft.cost,
        tax=draft.tax,
        taxable=draft.taxable,
    )


def _transfer_legs(draft: Transfer, facts: Facts, source: AccountFacts) -> list[Entry]:
    target = _cash_account(facts, draft.target_account_id, draft.day)
    if target.id == source.id:
        raise BookingRefused(_("A transfer needs two different accounts."))
    _check_same_client(source, target)
    if draft.received <= 0:
        raise BookingRefused(_("The amount must be greater than zero."))
    _check_decimals(draft.received, facts, target)
    rate = _rate(draft.rate, source.currency, target.currency)
    sent = draft.received / (rate or 1) + (draft.cost or 0)
    return [
        _entry(draft, source)(
            type=int(TransactionType.WITHDRAWAL),
            amount=_settled(-sent, draft.amount, facts, source),
            cost=draft.cost,
            rate=rate,
        ),
        _entry(draft, target)(type=int(TransactionType.DEPOSIT), amount=draft.received, rate=rate),
    ]


def _security_entry(
    draft: SecurityDraft, facts: Facts, paying: AccountFacts, opening: Entry | None
) -> Entry:
    traded = facts.security(draft.security_id)
    _check_custody(draft, facts, paying, traded)
    _check_opening(draft, traded, opening)
    if draft.units <= 0:
        raise BookingRefused(_("The quantity must be greater than zero."))
    rate = _rate(draft.rate, traded.currency, paying.currency)
    entry = partial(
        _entry(draft, paying),
        security_account_id=draft.security_account_id,
        security_id=traded.id,
        units=draft.units,
        price=draft.price,
        cost=draft.cost,
        tax=draft.tax,
        rate=rate,
        connected_id=draft.opening_id,
    )
    costs = (draft.cost or 0) + (draft.tax or 0)
    net = draft.units * draft.price - costs
    if isinstance(draft, Trade):
        per_point = _value_per_point(draft, traded, opening)
        net = _proceeds(draft, traded, opening, per_point) - costs
        entry = partial(
            entry,
            type=int(draft.type),
            accrued_interest=draft.accrued_interest,
            value_per_point=per_point,
        )
    elif isinstance(draft, Dividend):
        entry = partial(
            entry, type=int(TransactionType.DIVIDEND), ex_day=draft.ex_day, taxable=draft.taxable
        )
    else:
        net = -net
        entry = partial(entry, type=int(TransactionType.FINANCE_COST))
    return entry(amount=_settled(net * (rate or 1), draft.amount, facts, paying))


def _proceeds(
    draft: Trade, traded: TradedSecurity, opening: Entry | None, per_point: float | None
) -> float:
    """What a trade brings in before costs; negative if it costs money."""
    if draft.type not in TRADES:
        raise BookingRefused(_("A trade is a purchase or a sale."))
    if draft.price < 0:
        raise BookingRefused(_("The price must not be negative."))
    sign = 1 if draft.type == TransactionType.SELL else -1
    if per_point is None:
        return sign * (draft.units * draft.price + (draft.accrued_interest or 0))
    if draft.accrued_interest:
        raise BookingRefused(_("A margin position has no accrued interest."))
    if opening is None:
        return 0.0
    if opening.type == draft.type:
        raise BookingRefused(
            _("A long position is closed by a sale, and a short one by a purchase.")
        )
    splits_between = traded.factor_since(opening.day) / traded.factor_since(draft.day)
    return sign * draft.units * per_point * (draft.price - (opening.price or 0) / splits_between)


def _value_per_point(draft: Trade, traded: TradedSecurity, opening: Entry | None) -> float | None:
    if not traded.is_margin:
        if draft.value_per_point not in (None, 1):
            raise BookingRefused(_("Only a margin instrument has a value per point."))
        return None
    per_point = (opening or draft).value_per_point
    if per_point is not None and per_point <= 0:
        raise BookingRefused(_("The value per point must be greater than zero."))
    return per_point or 1.0


def _check_custody(
    draft: SecurityDraft, facts: Facts, paying: AccountFacts, traded: TradedSecurity
) -> None:
    custody = facts.account(draft.security_account_id)
    if custody.currency:
        raise BookingRefused(_("{account} is not a security account.").format(account=custody.name))
    _check_same_client(paying, custody)
    _check_active(custody, draft.day)
    if not facts.is_trading_day(draft.day):
        raise BookingRefused(_("{day} is not a trading day.").format(day=draft.day))
    if not custody.may_trade(traded, draft.day):
        raise BookingRefused(
            _("No trading period of {account} allows {security} on {day}.").format(
                account=custody.name, security=traded.name, day=draft.day
            )
        )


def _check_opening(draft: SecurityDraft, traded: TradedSecurity, opening: Entry | None) -> None:
    if opening is None:
        if isinstance(draft, FinanceCost):
            raise BookingRefused(_("Finance costs need the opening of their margin position."))
        return
    if not (
        traded.is_margin
        and opening.is_trade
        and opening.connected_id is None
        and (opening.security_account_id, opening.security_id)
        == (draft.security_account_id, traded.id)
    ):
        raise BookingRefused(
            _("Transaction {id} opens no margin position of {security} in this account.").format(
                id=opening.id, security=traded.name
            )
        )
    if draft.day < opening.day:
        raise BookingRefused(_("The position is not opened until {day}.").format(day=opening.day))


def _entry(draft: Draft, paying: AccountFacts) -> partial[Entry]:
    return partial(
        Entry,
        client_id=paying.client_id,
        cash_account_id=paying.id,
        day=draft.day,
        booked_at=datetime.combine(draft.day, draft.time_of_day, UTC),
        note=draft.note or None,
        standing_order_id=draft.standing_order_id,
    )


def _cash_account(facts: Facts, account_id: int, day: date) -> AccountFacts:
    account = facts.account(account_id)
    if not account.currency:
        raise BookingRefused(_("{account} is not a cash account.").format(account=account.name))
    _check_active(account, day)
    return account


def _check_active(account: AccountFacts, day: date) -> None:
    check_not_closed(account, day)
    if account.active_until is not None and day > account.active_until:
        raise BookingRefused(
            _("The account {account} is active only until {day}.").format(
                account=account.name, day=account.active_until
            )
        )


def _check_same_client(one: AccountFacts, other: AccountFacts) -> None:
    if one.client_id != other.client_id:
        raise BookingRefused(
            _("{one} and {other} belong to different clients.").format(
                one=one.name, other=other.name
            )
        )


def _check_figures(values: Mapping[str, object]) -> None:
    for name, value in values.items():
        if isinstance(value, float | int) and not abs(value) < LARGEST_NUMBER:
            raise BookingRefused(_("A number of this booking is too large."))
        if name in ("cost", "tax") and isinstance(value, float | int) and value < 0:
            raise BookingRefused(_("Costs and taxes must not be negative."))


def _check_decimals(amount: float, facts: Facts, account: AccountFacts) -> None:
    if facts.precision.rounded(amount, account.currency) != significant(amount):
        decimals = facts.precision.decimals(account.currency)
        raise BookingRefused(
            _("An amount in {currency} can have {decimals}.").format(
                currency=account.currency, decimals=counted("{n} decimal", "{n} decimals", decimals)
            )
        )


def _rate(rate: float | None, source: str, target: str) -> float | None:
    if source == target:
        if rate not in (None, 1):
            raise BookingRefused(
                _("Both sides are in {currency}, so there is no exchange rate.").format(
                    currency=source
                )
            )
        return None
    if rate is None or rate <= 0:
        raise BookingRefused(
            _("The exchange rate from {source} to {target} is needed.").format(
                source=source, target=target
            )
        )
    return rate


def _settled(calculated: float, stated: float | None, facts: Facts, paying: AccountFacts) -> float:
    """The amount to book, in whole smallest units of the account's currency.

    Banks round each part by itself, so a stated amount may be off by one such unit. One with
    fractions of it is rounded and not refused, because GT's standing orders write such amounts.
    """
    _check_figures({"amount": calculated})
    rounded = facts.precision.rounded(calculated, paying.currency)
    if stated is None:
        return rounded
    settled = facts.precision.rounded(stated, paying.currency)
    if abs(settled - rounded) > STATED_UNITS_OFF * facts.precision.smallest_unit(paying.currency):
        raise BookingRefused(
            _("The amount is given as {stated}, but the other figures make it {amount}.").format(
                stated=formats.number(stated), amount=formats.number(rounded)
            )
        )
    return settled
