"""Splits that a provider's calendar announces."""

import re
from datetime import date, timedelta

from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.market.codes import Feed, Source
from gtdesk.market.connectors import Connector
from gtdesk.market.feeds import listings
from gtdesk.market.settings import SPLIT_CALENDAR_READ_ON
from gtdesk.market.splits import Split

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
