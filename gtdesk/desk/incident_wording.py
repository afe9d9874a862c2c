"""Puts incidents into sentences. One that is given a single client's part names no other client."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from gtdesk import formats
from gtdesk.desk.finding_rows import Names
from gtdesk.i18n import N_, _, counted
from gtdesk.ledger.codes import TRADES
from gtdesk.ledger.incidents.codes import GtFault, IncidentCause
from gtdesk.ledger.incidents.model import Booked, ClientIncident, Diagnosis, Series

_OF_FAULT = {
    GtFault.TRANSFER_CONVERSION: N_(
        "GT takes the amount of a transfer’s leg for one in another currency."
    ),
    GtFault.MARGIN_AVERAGE: N_("GT gets the average opening price of margin positions wrong."),
    GtFault.SPLIT_RATIO: N_("GT cuts the ratio of a split to four decimals."),
}
_FIGURE_OF_FAULT = {
    GtFault.TRANSFER_CONVERSION: N_("{who}: the gain is {amounts}."),
    GtFault.MARGIN_AVERAGE: N_("{who}: the margin gain is {amounts}."),
    GtFault.SPLIT_RATIO: N_("{who}: the securities’ value is {amounts}."),
}


def summary(parts: Sequence[ClientIncident], names: Names) -> str:
    """The cause, and then whom it concerns and what it costs."""
    return f"{cause(parts, names)} {cost(parts, names)}"


def main_part(parts: Sequence[ClientIncident]) -> ClientIncident:
    """The part that shows the cause best: one that knows its day, with the largest amount."""
    return max(parts, key=lambda part: (part.diagnosis.day is not None, abs(part.amount or 0)))


def cause(parts: Sequence[ClientIncident], names: Names) -> str:
    found = main_part(parts).diagnosis
    if found.rule is not None:
        return _(_OF_FAULT[found.rule])
    if found.count > 1:
        cases = counted("{n} case", "{n} cases", found.count)
        return _("{cause}: {cases}.").format(cause=found.cause.label, cases=cases)
    if found.ratio:
        return _of_split(found, found.ratio, names)
    if found.rates:
        held, stored = (formats.number(float(f"{rate:.6g}")) for rate in found.rates)
        return _(
            "Deposits are converted at {held}, but the {pair} rate of {day} is {stored}."
        ).format(
            held=held, pair=names.instrument(found.instrument_id), day=found.day, stored=stored
        )
    if found.bookings or found.as_held:
        return _of_transaction(found, names)
    if found.series is None:
        return _("The holdings deviate. The next check will name the cause.")
    sentence = (
        _("Entries are damaged in a way that no transaction explains: {series}.")
        if found.cause is IncidentCause.ROWS_DAMAGED
        else _("Entries deviate, and no cause fits: {series}.")
    )
    return sentence.format(series=series(found.series, names))


def cost(parts: Sequence[ClientIncident], names: Names) -> str:
    who = names.client(parts[0].client_id)
    if len(parts) > 1:
        who = counted("{n} client", "{n} clients", len(parts))
    rule, priced = parts[0].diagnosis.rule, [part for part in parts if part.amount is not None]
    if not priced:
        return _("{who}: prices are lacking to tell the amount.").format(who=who)
    sentence = _("{who}: the total is {amounts}.") if rule is None else _(_FIGURE_OF_FAULT[rule])
    amounts = _too_much((part.currency, part.amount) for part in priced)
    if not amounts and rule is None:
        sentence = _("{who}: the gain is {amounts}.")
        amounts = _too_much((part.currency, part.costs.gain) for part in priced if part.costs)
    if not amounts:
        sentence = _("{who}: the latest total is right.")
    text = sentence.format(who=who, amounts=amounts)
    if lacking := len(parts) - len(priced):
        rest = counted("{n} client lacks prices.", "{n} clients lack prices.", lacking)
        return f"{text} {rest}"
    return text


def series(which: Series, names: Names) -> str:
    account = names.account(which.account_id)
    what = names.instrument(which.security_id) or which.table.label
    return _("{what} in {account}").format(what=what, account=account)


def booking(booked: Booked, names: Names) -> str:
    """Such as “Purchase of 10 Nestlé on 2026-03-02 in Main / Custody”."""
    return _("{type} of {what} on {place}").format(
        type=booked.type.label, what=_what(booked, names), place=_place(booked, names)
    )


def money(amount: float, currency: str) -> str:
    return formats.in_currency(currency, formats.money(amount))


def _of_split(found: Diagnosis, ratio: tuple[int, int], names: Names) -> str:
    if found.cause is IncidentCause.SPLIT_NOT_APPLIED:
        sentence = _("The {new}-for-{old} split of {security} on {day} is not applied.")
    elif found.day:
        sentence = _(
            "The holdings contain a {new}-for-{old} split of {security} on {day} that is not"
            " stored."
        )
    else:
        sentence = _(
            "The holdings contain a {new}-for-{old} split of {security} that is not stored."
        )
    security = names.instrument(found.instrument_id)
    return sentence.format(new=ratio[0], old=ratio[1], security=security, day=found.day)


def _of_transaction(found: Diagnosis, names: Names) -> str:
    held = found.as_held
    main = found.bookings[0] if found.bookings else held
    assert main is not None
    named = booking(main, names)
    if len(found.bookings) > 1:
        others = counted("{n} more", "{n} more", len(found.bookings) - 1)
        named = f"{named} (+ {others})"
    if held is None:
        return _("{transaction} is not in the holdings.").format(transaction=named)
    if found.cause is IncidentCause.TRANSACTION_REMOVED:
        sentence = _("{transaction} is in the holdings, but no longer exists.")
        return sentence.format(transaction=named)
    if found.cause is IncidentCause.TRANSACTION_MOVED:
        is_cash_moved = held.cash_account_id != main.cash_account_id
        return _("{transaction} is in the holdings on {place}.").format(
            transaction=named, place=_place(held, names, in_cash=is_cash_moved)
        )
    held_value, value = (_cash(each, names) for each in (held, main))
    if held.units != main.units:
        held_value, value = (formats.number(abs(each.units)) for each in (held, main))
    return _("{transaction} is in the holdings with {held} instead of {value}.").format(
        transaction=named, held=held_value, value=value
    )


def _what(booked: Booked, names: Names) -> str:
    if booked.type in TRADES:
        return f"{formats.number(abs(booked.units))} {names.instrument(booked.security_id)}"
    return _cash(booked, names)


def _cash(booked: Booked, names: Names) -> str:
    return money(booked.amount, names.currency(booked.cash_account_id))


def _place(booked: Booked, names: Names, *, in_cash: bool = False) -> str:
    is_trade = booked.type in TRADES and not in_cash
    account = names.account(booked.security_account_id if is_trade else booked.cash_account_id)
    return _("{what} in {account}").format(what=booked.day, account=account)


def _too_much(amounts: Iterable[tuple[str, float | None]]) -> str:
    """One client's surplus does not make up for another's lack, so the two are summed apart."""
    sums: defaultdict[tuple[str, bool], float] = defaultdict(float)
    for currency, amount in amounts:
        if amount:
            sums[currency, amount > 0] += abs(amount)
    return ", ".join(
        (_("{amount} too high") if is_high else _("{amount} too low")).format(
            amount=money(total, currency)
        )
        for (currency, is_high), total in sorted(sums.items())
    )
