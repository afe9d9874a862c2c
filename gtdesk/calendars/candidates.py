"""The days on which any exchange might trade: Monday to Friday but 1 January and 25 December."""

from datetime import date, timedelta

from sqlalchemy import Connection, func, select

from gtdesk import clock
from gtdesk.store.bulk import insert_stored
from gtdesk.store.schema.calendars import candidate_day

FIRST_DAY = date(2000, 1, 1)
YEARS_AHEAD = 4

_NEVER_OPEN = ((1, 1), (12, 25))


def is_candidate(day: date) -> bool:
    """Whether the rule makes this a candidate day; `days.is_candidate_day` asks the store."""
    return day.weekday() < 5 and (day.month, day.day) not in _NEVER_OPEN


def span(db: Connection) -> tuple[date, date] | None:
    """The first and the last candidate day."""
    first = db.scalar(select(func.min(candidate_day.c.day)))
    last = db.scalar(select(func.max(candidate_day.c.day)))
    return (first, last) if first and last else None


def missing(db: Connection) -> list[date]:
    """The days from the last stored one to the end of the year that lies `YEARS_AHEAD`."""
    stored = span(db)
    before = stored[1] if stored else FIRST_DAY - timedelta(days=1)
    horizon = date(clock.today().year + YEARS_AHEAD, 12, 31)
    following = map(date.fromordinal, range(before.toordinal() + 1, horizon.toordinal() + 1))
    return list(filter(is_candidate, following))


def extend(db: Connection) -> list[date]:
    """Add the `missing` days and return them. Gaps among the stored days stay."""
    added = missing(db)
    insert_stored(db, candidate_day, [candidate_day.c.day], ((day.isoformat(),) for day in added))
    return added
