"""What not every installation can do. A view asks `Desk.why_not`, never which kind it has."""

from enum import Enum, auto


class Ability(Enum):
    RUN_TASKS = auto()  # with an engine, schedules and pauses
    KEEP_DATA = auto()  # with editors, settings, messages, imports and backups
    AUTOMATIC_BACKUPS = auto()
    SETTINGS = auto()  # this and the following are for reading
    PRICES = auto()
    ORDERS = auto()
    MESSAGES = auto()
    HOLDINGS = auto()
    POSITIONS = auto()
    DAILY_TOTALS = auto()
    GTNET = auto()
    COPY = auto()  # into a new local store
