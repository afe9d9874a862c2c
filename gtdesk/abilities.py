"""What not every installation can do. A view asks `Desk.why_not`, never which kind it has."""

from enum import Enum, auto


class Ability(Enum):
    RUN_TASKS = auto()  # with an engine, schedules and pauses
    KEEP_DATA = auto()  # with editors, settings, messages, imports and backups
    AUTOMATIC_BACKUPS = auto()
    PRIORITIES = auto()  # other than the normal one, for a new task
    SETTINGS = auto()  # this and the following are for reading
    CONNECTORS = auto()  # their retry counters, and how complete their closes are
    PRICES = auto()  # every close, the calendars, and what is held
    ORDERS = auto()
    MESSAGES = auto()
    HOLDINGS = auto()
    POSITIONS = auto()
    DAILY_TOTALS = auto()
    GTNET = auto()
    GTNET_ATTEMPTS = auto()
    GTNET_OFFERS = auto()
    COPY = auto()  # into a new local store
