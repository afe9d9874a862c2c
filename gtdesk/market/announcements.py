"""Splits as the providers tell them: announced by a calendar, and listed by a connector."""

import re
from collections.abc import Sequence
from datetime import date, timedelta

from sqlalchemy import Connection, exists, select

from gtdesk import clock
from gtdesk.market import adjustment, split_doubts
from gtdesk.market.codes import Feed, Source
from gtdesk.market.connectors import Connector
from gtdesk.market.feeds import listings
from gtdesk.market.settings import SPLIT_CALENDAR_READ_ON
from gtdesk.market.splits import SAME_SPLIT_WITHIN, Split, splits_of, write_splits
from gtdesk.store.schema.market import price

PATIENCE = timedelta(days=5)  # for an announced split to be listed
LONGEST_LOOK_BACK = timedelta(days=90)


def watched_symbols(db: Connection, connector: Connector) -> dict[int, str]:
    """By security, the symbols to look for in this connector's split calendar."""
    return {
        each.id: each.symbol.upper()
        for each in listings(db, Feed.SPLITS)
        if each.connector is connector and each.is_active(clock.today())
    }


def first_unread_day(db: Connection) -> date:
    """Where to start reading the calendar. Recent days are repeated, for splits entered late."""
    today = clock.today()
    read_on = date.fromisoformat(SPLIT_CALENDAR_READ_ON.read(db) or today.isoformat())
    return max(min(read_on, today) - PATIENCE, today - LONGEST_LOOK_BACK)


def as_argument(announced: Split) -> str:
    return f"{announced.day} {announced.old_units}:{announced.new_units}"


def from_argument(text: str | None) -> Split | None:
    """The split that a task's argument names. GT gives only a day, which is read as 1:1."""
    if parts := re.fullmatch(r"(\d{4}-\d\d-\d\d)(?: ([1-9]\d*):([1-9]\d*))?", text or ""):
        day, old, new = parts.groups("1")
        return Split(date.fromisoformat(day), int(old), int(new), Source.CONNECTOR)
    return None


def is_among(announced: Split, splits: Sequence[Split]) -> bool:
    return any(abs(each.day - announced.day) <= SAME_SPLIT_WITHIN for each in splits)


def store_listed(
    db: Connection, security_id: int, listed: list[Split], since: date, announced: Split | None
) -> bool:
    """Replace the connector's splits from `since` on. A user's win. True if anything changed.

    An announced split that is not listed yet counts once the closes bear it out. If they have
    reached its day and do not, the main administrator is told.
    """
    stored = splits_of(db, security_id)
    kept = [
        each
        for each in stored
        if each.source is not Source.CONNECTOR
        or not listed
        or each.day < since
        or (each.day >= clock.today() - LONGEST_LOOK_BACK and not is_among(each, listed))
    ]
    splits = kept + [each for each in listed if not is_among(each, kept)]
    if announced and announced.old_units != announced.new_units and not is_among(announced, splits):
        since_then = (price.c.instrument_id == security_id, price.c.day >= announced.day)
        if adjustment.shows_split(db, security_id, announced):
            splits.append(announced)
        elif db.scalar(select(exists().where(*since_then))):
            split_doubts.tell(db, security_id, split_doubts.UNCONFIRMED, [announced])
    return write_splits(db, security_id, splits)
