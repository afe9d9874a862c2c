"""How far the exchanges' derived calendars reach."""

from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection, select

from gtdesk.store.schema.calendars import exchange


class Coverage(NamedTuple):
    id: int
    name: str
    by_rules: bool  # or else by an index
    known_until: date  # `date.min` if it was never derived


def of_exchanges(db: Connection, ids: Collection[int | None]) -> list[Coverage]:
    """Those with neither a rule set nor an index are left out."""
    theirs = select(*exchange.c["id", "name", "rule_set_id", "calendar_known_until"]).where(
        exchange.c.id.in_(ids),
        exchange.c.rule_set_id.is_not(None) | exchange.c.calendar_index_id.is_not(None),
    )
    return [
        Coverage(id_, name, rule_set_id is not None, known_until or date.min)
        for id_, name, rule_set_id, known_until in db.execute(theirs.order_by(exchange.c.name))
    ]
