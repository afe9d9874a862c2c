"""One year of an exchange's calendar, with the reason for each day without trading."""

from dataclasses import dataclass
from datetime import date
from enum import Enum, auto

from sqlalchemy import Connection, select

from gtdesk.calendars import candidates, closures, days, exchanges
from gtdesk.calendars.codes import ClosedBy
from gtdesk.calendars.exchanges import Exchange
from gtdesk.calendars.rule_sets import StoredRuleSets
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.store.schema.market import security


class DayStatus(Enum):
    OPEN = auto()
    NO_CANDIDATE = auto()
    DERIVED = auto()
    MARKED = auto()


@dataclass(frozen=True)
class Day:
    standing: DayStatus
    reason: str


@dataclass(frozen=True)
class Year:
    """`caution` says why open days of this year may in truth be holidays."""

    exchange_id: int
    number: int
    days: dict[date, Day]
    caution: str | None


def year_of(db: Connection, exchange_id: int, number: int) -> Year:
    of = exchanges.get(db, exchange_id)
    first, last = date(number, 1, 1), date(number, 12, 31)
    possible = set(days.candidate_days(db, first, last))
    sources = closures.sources(db, exchange_id, first, last)
    holidays, caution = _holidays(db, of, first, last)
    index = db.scalar(select(security.c.name).filter_by(id=of.calendar_index_id))

    def described(day: date) -> Day:
        if day not in possible:
            return Day(DayStatus.NO_CANDIDATE, _why_no_candidate(day))
        if day not in sources:
            return Day(DayStatus.OPEN, _("Trading day"))
        if sources[day] == ClosedBy.USER:
            return Day(DayStatus.MARKED, ClosedBy.USER.label)
        if sources[day] == ClosedBy.INDEX and index:
            return Day(DayStatus.DERIVED, _("The index {name} has no price").format(name=index))
        return Day(DayStatus.DERIVED, holidays.get(day) or _("Closed by earlier rules or prices"))

    every_day = map(date.fromordinal, range(first.toordinal(), last.toordinal() + 1))
    return Year(exchange_id, number, {day: described(day) for day in every_day}, caution)


def _why_no_candidate(day: date) -> str:
    if day.weekday() >= 5:
        return _("Weekend")
    if candidates.is_candidate(day):
        return _("Not among this store’s candidate days")
    return _("No stock exchange trades on this day")


def _holidays(
    db: Connection, of: Exchange, first: date, last: date
) -> tuple[dict[date, str], str | None]:
    if of.source == (None, None):
        return {}, _("This exchange has no rule set or index, so only marked days are closed.")
    if of.rule_set_id is None:
        return {}, _index_caution(of.calendar_known_until, last)
    try:
        rules = StoredRuleSets(db).rules(of.rule_set_id)
    except DeskError as error:
        return {}, str(error)
    if not rules.first_year <= first.year <= rules.last_year:
        return {}, _("The rule set does not cover this year, so holidays look like trading days.")
    return rules.closures(first, last), None


def _index_caution(known_until: date | None, last: date) -> str | None:
    if known_until is None:
        return _("The index has not been read yet, or has too few prices.")
    if known_until < last:
        return _("The index tells the closed days up to {day}.").format(day=known_until)
    return None
