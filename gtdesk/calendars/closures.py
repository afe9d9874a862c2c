"""Writes closed days. A user's marks are changed by the user alone."""

from collections.abc import Collection
from contextlib import suppress
from datetime import date

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from gtdesk.calendars import days
from gtdesk.calendars.codes import ClosedBy
from gtdesk.calendars.rule_sets import StoredRuleSets
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.store.bulk import insert_rows
from gtdesk.store.schema.calendars import closed_day, exchange


def sources(
    db: Connection, exchange_id: int, first: date = date.min, last: date = date.max
) -> dict[date, int]:
    """The closed days, each with its `ClosedBy` number. Imported rows may have other numbers."""
    found = select(closed_day.c.day, closed_day.c.source).filter_by(exchange_id=exchange_id)
    return dict(db.execute(found.where(closed_day.c.day.between(first, last))).all())


def replace_derived(
    db: Connection, exchange_id: int, closed: Collection[date], by: ClosedBy, first: date = date.min
) -> set[date]:
    """Make `closed` the derived days from `first` on. Returns the days that opened or closed."""
    stored = sources(db, exchange_id, first)
    derived = {day for day, source in stored.items() if source != ClosedBy.USER}
    wanted = set(closed) - (stored.keys() - derived)
    kept = {day for day in wanted if stored.get(day) == by}
    if dropped := [{"dropped": day} for day in derived - kept]:
        one = delete(closed_day).filter_by(exchange_id=exchange_id, day=bindparam("dropped"))
        db.execute(one, dropped)
    if added := [(exchange_id, day, by.value) for day in sorted(wanted - kept)]:
        insert_rows(db, closed_day, list(closed_day.c["exchange_id", "day", "source"]), added)
    return derived ^ wanted


def clear_derived(db: Connection, exchange_id: int) -> set[date]:
    return replace_derived(db, exchange_id, (), ClosedBy.RULES)


def last_mark(db: Connection, exchange_id: int) -> date | None:
    marks = {"exchange_id": exchange_id, "source": ClosedBy.USER.value}
    return db.scalar(select(func.max(closed_day.c.day)).filter_by(**marks))


def mark(db: Connection, exchange_id: int, day: date) -> bool:
    """Close a day for good. True if it was open."""
    if not days.is_candidate_day(db, day):
        raise DeskError(_("No stock exchange trades on {day}.").format(day=day))
    row = {"exchange_id": exchange_id, "day": day}
    was_closed = db.execute(delete(closed_day).filter_by(**row)).rowcount
    db.execute(insert(closed_day).values(**row, source=ClosedBy.USER.value))
    return not was_closed


def unmark(db: Connection, exchange_id: int, day: date) -> bool:
    """Take a user's mark back. False if there is none."""
    marked = {"exchange_id": exchange_id, "day": day, "source": ClosedBy.USER.value}
    return db.execute(delete(closed_day).filter_by(**marked)).rowcount > 0


def settle(db: Connection, unsettled: int) -> None:
    """Attribute the days with the source `unsettled` to the rule set, where it yields them.

    The others count as a user's marks.
    """
    library = StoredRuleSets(db)
    for exchange_id, rule_set_id in db.execute(select(*exchange.c["id", "rule_set_id"])).all():
        doubtful = [day for day, source in sources(db, exchange_id).items() if source == unsettled]
        if doubtful and rule_set_id is not None:
            with suppress(DeskError):  # a malformed set yields nothing
                yielded = library.rules(rule_set_id).closures(min(doubtful), max(doubtful))
                db.execute(
                    update(closed_day)
                    .filter_by(exchange_id=exchange_id, source=unsettled)
                    .where(closed_day.c.day.in_(yielded.keys() & doubtful))
                    .values(source=ClosedBy.RULES.value)
                )
    db.execute(update(closed_day).filter_by(source=unsettled).values(source=ClosedBy.USER.value))
