"""A client's or portfolio's stored values, and the trading days that have none."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import date
from functools import cache

import numpy as np
from sqlalchemy import Connection, select

from gtdesk.i18n import N_, _
from gtdesk.ledger import gaps, reading
from gtdesk.ledger.book import CLIENT_SCOPE, PORTFOLIO_SCOPE, Accounts, CurrencyScope
from gtdesk.ledger.codes import Absence
from gtdesk.ledger.totals import days_from_start
from gtdesk.queue.entities import SECURITY
from gtdesk.rounding import TOTAL_DECIMALS
from gtdesk.store.columns import NO_ID, Array
from gtdesk.store.records import records
from gtdesk.store.schema.holdings import daily_total, totals_state

_SENTENCES = {
    Absence.NO_PRICE: N_("The price of {name} is missing."),
    Absence.NO_RATE: N_("The exchange rate {name} is missing."),
    Absence.HOLIDAY: N_("It is a holiday at the stock exchange of {name}."),
    Absence.NOT_TRADED: N_("{name} is held, but is not traded on this day and has no price."),
    Absence.NOT_YET: N_("{name} has no close for this day yet."),
    Absence.OPEN_QUESTION: N_("A split of {name} awaits your answer under Problems."),
}
_SENTENCES_FOR_SEVERAL = {
    Absence.NO_PRICE: N_("Prices are missing: {names}."),
    Absence.NO_RATE: N_("Exchange rates are missing: {names}."),
    Absence.HOLIDAY: N_("It is a holiday for {names}."),
    Absence.NOT_TRADED: N_("Held, but not traded on this day and without a price: {names}."),
    Absence.NOT_YET: N_("No close for this day yet: {names}."),
    Absence.OPEN_QUESTION: N_("Splits await your answer under Problems: {names}."),
}


@dataclass(frozen=True)
class Amounts:
    """`deposits` and `gain` are None after a deposit for which no exchange rate is known."""

    cash: float
    securities: float
    margin_gain: float
    risk: float
    deposits: float | None
    dividends: float
    fees: float
    interest: float
    trades: float
    gain: float | None

    @property
    def total(self) -> float:
        return round(self.cash + self.securities + self.margin_gain, TOTAL_DECIMALS)

    @property
    def whole_gain(self) -> float | None:
        """The total less the net deposits. GT's `gain` leaves the margin gain out."""
        return None if self.gain is None else round(self.gain + self.margin_gain, TOTAL_DECIMALS)


@dataclass(frozen=True)
class MissingQuote:
    """A quote that a day lacks. `name` is a security's, or a pair's such as USD/CHF."""

    reason: Absence
    name: str
    security_id: int | None


@dataclass(frozen=True)
class DailyValue:
    day: date
    amounts: Amounts | None
    missing: tuple[MissingQuote, ...] = ()
    estimate: Amounts | None = None  # for want of `amounts`; see `estimates`
    is_outdated: bool = False  # its stored amounts no longer hold, and are left out

    @property
    def shown(self) -> Amounts | None:
        return self.amounts or self.estimate

    @property
    def is_holiday(self) -> bool:
        return any(each.reason is Absence.HOLIDAY for each in self.missing)

    @property
    def explanation(self) -> str:
        """Why the day has no value, or no gain; empty if it has both."""
        if self.amounts is not None:
            unknown = _("The gain is unknown, because a deposit has no exchange rate.")
            return unknown if self.amounts.gain is None else ""
        if self.is_outdated:
            return _("Changed since it was last calculated.")
        names: defaultdict[Absence, list[str]] = defaultdict(list)
        for each in self.missing:
            names[each.reason].append(each.name)
        # A price that arrives would not help on a holiday.
        reasons = [Absence.HOLIDAY] if self.is_holiday else list(names)
        sentences = (_sentence(reason, names[reason]) for reason in reasons)
        return " ".join(sentences) or _("Not calculated yet.")


@dataclass(frozen=True)
class DailyValues:
    """No `days` means that the client has never held a security, or that no trading day is known.

    Values from `outdated_from` on await the next run of the daily total value.
    """

    currency: str
    days: tuple[DailyValue, ...]
    outdated_from: date | None


def daily_values(
    db: Connection,
    client_id: int,
    portfolio_id: int | None,
    currency: str,
    today: date,
    in_doubt: Mapping[int, date],
) -> DailyValues:
    """`in_doubt` has the securities that get no value, each from a day on."""
    stored = select(daily_total.c.day, *(daily_total.c[field.name] for field in fields(Amounts)))
    rows = records(db, stored.filter_by(client_id=client_id, portfolio_id=portfolio_id))
    amounts = {row.pop("day"): Amounts(**row) for row in rows}
    first_day = reading.first_holding_days(db).get(client_id)
    if first_day is None:
        return DailyValues(currency, (), None)

    accounts = reading.accounts_of(db, [client_id])
    if portfolio_id is not None:
        accounts = accounts[accounts["portfolio_id"] == portfolio_id]
    days = days_from_start(reading.trading_days(db, today), first_day)
    days = days[days >= np.datetime64(reading.first_balance_day(db, accounts) or date.max)]
    unvalued = days[np.array([day not in amounts for day in days.tolist()], bool)]
    scope = CLIENT_SCOPE if portfolio_id is None else PORTFOLIO_SCOPE
    missing = (
        _missing(db, accounts, unvalued, scope, currency, today, in_doubt) if len(unvalued) else {}
    )

    values = tuple(
        DailyValue(day, amounts.get(day), tuple(missing.get(day, ()))) for day in days.tolist()
    )
    watermark = db.scalar(select(totals_state.c.watermark).filter_by(client_id=client_id))
    outdated_from = next((v.day for v in values if v.day >= (watermark or date.min)), None)
    return DailyValues(currency, values, outdated_from)


def _sentence(reason: Absence, names: list[str]) -> str:
    if len(names) == 1:
        return _(_SENTENCES[reason]).format(name=names[0])
    return _(_SENTENCES_FOR_SEVERAL[reason]).format(names=", ".join(names))


def _missing(
    db: Connection,
    accounts: Accounts,
    days: Array,
    scope: CurrencyScope,
    target: str,
    today: date,
    in_doubt: Mapping[int, date],
) -> dict[date, dict[MissingQuote, None]]:
    """By day, each absent quote once."""
    inputs = reading.valuation_inputs(db, accounts, days, reading.PriceCache(db))
    inputs.quotes.withhold(days, in_doubt)
    absent = gaps.absences(inputs, reading.closed_days(db, days[0].item()), scope, today)
    names = SECURITY.names(db, inputs.securities["id"].tolist())

    @cache
    def described(reason: int, security_id: int, currency: str) -> MissingQuote:
        if security_id == NO_ID:
            return MissingQuote(Absence(reason), f"{currency}/{target}", None)
        return MissingQuote(Absence(reason), names[security_id], security_id)

    by_day: dict[date, dict[MissingQuote, None]] = defaultdict(dict)
    for day, reason, id_, currency in absent[["day", "reason", "security_id", "currency"]].tolist():
        is_asked = reason == Absence.NO_PRICE and day >= in_doubt.get(id_, date.max)
        by_day[day][described(Absence.OPEN_QUESTION if is_asked else reason, id_, currency)] = None
    return by_day
