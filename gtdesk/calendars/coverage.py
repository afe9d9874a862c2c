"""How far the exchanges' derived calendars reach."""

from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from gtdesk.store.schema.calendars import exchange
from gtdesk.store.schema.market import price

TOO_FEW_PRICES = 4000  # an index needs more than these, here and in GT


class Coverage(NamedTuple):
    id: int
    name: str
    by_rules: bool  # or else by an index
    known_until: date  # `date.min` if it was never derived
    has_short_index: bool  # so that it cannot be derived


def of_exchanges(db: Connection, ids: Collection[int | None]) -> list[Coverage]:
    """Those with neither a rule set nor an index are left out."""
    closes = select(func.count()).where(price.c.instrument_id == exchange.c.calendar_index_id)
    columns = exchange.c["id", "name", "rule_set_id", "calendar_known_until"]
    theirs = select(*columns, closes.label("closes")).where(
        exchange.c.id.in_(ids),
        exchange.c.rule_set_id.is_not(None) | exchange.c.calendar_index_id.is_not(None),
    )
    found = []
    for row in db.execute(theirs.order_by(exchange.c.name)):
        by_rules, known_until = row.rule_set_id is not None, row.calendar_known_until or date.min
        is_short = not by_rules and row.closes <= TOO_FEW_PRICES
        found.append(Coverage(row.id, row.name, by_rules, known_until, is_short))
    return found
