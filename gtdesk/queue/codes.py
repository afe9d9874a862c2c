"""The queue's codes. Task types, states and priorities have GT's numbers."""

from enum import IntEnum, unique

from gtdesk.codes import Code, OpenCode
from gtdesk.i18n import N_


@unique
class TaskId(IntEnum):
    """GT's number of each task type. The type itself is declared in `gtdesk.tasks`."""

    DELETE_UNCONFIRMED_REGISTRATIONS = 15
    DELETE_EXPIRED_ACCESS_TOKENS = 16
    CHECK_STATUS = 20
    AGGREGATE_LOG = 22
    SYNC = 23
    BROADCAST_SETTINGS = 24
    DELIVER_ANNOUNCEMENTS = 25
    DELIVER_ADMIN_MESSAGES = 26
    DELETE_ABANDONED_ROLE_MESSAGES = 29
    UPDATE_PRICES = 30
    LOAD_DIVIDENDS = 31
    LOAD_SPLITS = 32
    CURRENCY_CHANGED = 33
    ALL_CURRENCIES_CHANGED = 34
    LOAD_HISTORY = 35
    REBUILD_POSITIONS = 36
    REBUILD_DEPOSITS = 37
    AWAIT_ADJUSTMENT = 38
    REBUILD_HOLDINGS = 39
    LOAD_RATES = 40
    REFRESH_DEMO_ACCOUNTS = 41
    CALENDAR_BY_INDEX = 42
    UPDATE_DIVIDENDS = 43
    REVIEW_POSITIONS = 44
    LOAD_ECB_RATES = 45
    WATCH_HISTORIES = 46
    WATCH_QUOTES = 47
    FILL_FIELDS = 48
    RESET_COUNTERS = 49
    EVALUATE_ALERTS = 50
    IMPORT_GTNET_SECURITIES = 51
    EXECUTE_ORDERS = 52
    CALENDAR_BY_RULES = 53
    CHECK_HOLDINGS = 54
    DAILY_TOTALS = 55
    LOAD_FUNDAMENTALS = 56
    PROPOSE_VALUES = 57
    MOVE_OWNERSHIP = 80
    SPIN_OFF = 81


class Queue(Code):
    MAIN = 0, N_("Batch processing monitor")
    LANGUAGE_MODEL = 1, N_("Language-model monitor")


class State(OpenCode):
    WAITING = 0, N_("Waiting")
    EXECUTED = 1, N_("Executed")
    FAILED = 2, N_("Failed")
    NOT_FOUND = 3, N_("Task not found")
    RUNNING = 4, N_("Running")
    INTERRUPTED = 5, N_("Interrupted")
    TIMEOUT = 6, N_("Timeout")
    ZOMBIE = 7, N_("Zombie")
    ZOMBIE_CLEARED = 8, N_("Zombie/cleared")
    UNKNOWN = -1, N_("Unknown status")


UNFINISHED = (State.WAITING, State.RUNNING)
FAILURES = (State.FAILED, State.NOT_FOUND, State.TIMEOUT, State.ZOMBIE, State.ZOMBIE_CLEARED)


class Priority(Code):
    VERY_HIGH = 5, N_("Very high")
    HIGH = 10, N_("High")
    NORMAL = 20, N_("Normal")
    LOW = 30, N_("Low")
    VERY_LOW = 40, N_("Very low")

    @classmethod
    def nearest(cls, code: int) -> "Priority":
        """The priority closest to a stored number, which GT's migrations may choose freely."""
        return min(cls, key=lambda priority: abs(priority - code))


class Cause(Code):
    PERSON = 0, N_("Created by hand")
    SCHEDULE = 1, N_("Schedule")
    TASK = 2, N_("Follow-up of another task")
    CHANGE = 3, N_("Change of data")
    QUIT = 4, N_("Repeated after a quit")
    CRASH = 5, N_("Repeated after a crash")
    OUTAGE = 6, N_("Repeated after an outage of the store")
    CATCH_UP = 7, N_("Missed run of a schedule")
    OFFLINE = 8, N_("Repeated after going offline")
