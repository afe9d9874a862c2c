"""Derives one exchange's closed days from its rule set or its index."""

from collections.abc import Set
from dataclasses import dataclass
from datetime import date, timedelta

from sqlalchemy import Connection, select, update

from gtdesk import clock
from gtdesk.calendars import closures, days
from gtdesk.calendars.codes import ClosedBy
from gtdesk.calendars.coverage import TOO_FEW_PRICES
from gtdesk.calendars.exchanges import Exchange
from gtdesk.calendars.rule_sets import StoredRuleSets
from gtdesk.calendars.rules import Rules
from gtdesk.errors import DeskError
from gtdesk.i18n import _, grouped
from gtdesk.store.schema.calendars import exchange
from gtdesk.store.schema.market import price

_ONE_DAY = timedelta(days=1)


class Skipped(DeskError):
    """Nothing was written for this exchange."""


@dataclass(frozen=True)
class Derived:
    changed: Set[date] = frozenset()
    warning: str | None = None


def from_rules(db: Connection, of: Exchange, *, incremental: bool) -> Derived:
    """An incremental run starts after the day up to which the calendar is known."""
    assert of.rule_set_id is not None
    try:
        rules = StoredRuleSets(db).rules(of.rule_set_id)
    except DeskError as error:
        raise Skipped(error) from None
    known_until = of.calendar_known_until if incremental else None
    period = [d for d in days.candidate_days(db, known_until or date.min) if d != known_until]
    if not period:
        return Derived(warning=expiry(rules))
    closed = rules.closures(period[0], period[-1]).keys() & period
    first = period[0] if known_until else date.min
    changed = closures.replace_derived(db, of.id, closed, ClosedBy.RULES, first)
    _note_known_until(db, of, period[-1])
    return Derived(changed, expiry(rules))


def expiry(rules: Rules) -> str | None:
    """A warning if the rules end with this year or earlier."""
    if rules.last_year > clock.today().year:
        return None
    return _("The rules end with {year}, so later holidays look like trading days.").format(
        year=rules.last_year
    )


def from_index(db: Connection, of: Exchange, *, incremental: bool) -> Derived:
    """An incremental run starts after the last day that a user marked, and ends yesterday."""
    quoted = set(db.scalars(select(price.c.day).filter_by(instrument_id=of.calendar_index_id)))
    if len(quoted) <= TOO_FEW_PRICES:
        raise Skipped(
            _("Its index needs more than {limit} prices and has {count}.").format(
                limit=grouped(TOO_FEW_PRICES), count=grouped(len(quoted))
            )
        )
    first, last = date.min, max(quoted)
    if incremental:
        last = min(last, clock.today() - _ONE_DAY)
        if marked := closures.last_mark(db, of.id):
            if marked >= clock.today():
                raise Skipped(
                    _("Its weekly updates wait until {day}, which a user has marked.").format(
                        day=marked
                    )
                )
            first = marked + _ONE_DAY
    closed = set(days.candidate_days(db, max(first, min(quoted)), last)) - quoted
    changed = closures.replace_derived(db, of.id, closed, ClosedBy.INDEX, first)
    _note_known_until(db, of, max(quoted))
    return Derived(changed)


def _note_known_until(db: Connection, of: Exchange, day: date) -> None:
    if day != of.calendar_known_until:
        db.execute(update(exchange).filter_by(id=of.id).values(calendar_known_until=day))
