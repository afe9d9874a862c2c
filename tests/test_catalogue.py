"""The task types have GT's defaults, so that an administrator finds what they know."""

from datetime import timedelta

from gtdesk.queue import Duplicates, Queue, TaskType
from gtdesk.queue.catalogue import Catalogue

CATALOGUE = Catalogue("gtdesk.tasks")
TYPES = [type_ for type_ in CATALOGUE if type_.is_runnable]

# Schedule in UTC, priority, and the objects that it takes, with "-" for none.
DEFAULTS = {
    15: ("0 23 * * *", 40, "-"),
    16: ("40 23 * * *", 40, "-"),
    20: (None, 20, "-"),
    22: ("0 3 * * *", 20, "-"),
    23: ("0 2 * * *", 20, "- SyncMode"),
    24: (None, 20, "-"),
    25: ("0 0,5,10,15,20 * * *", 20, "-"),
    26: (None, 20, "-"),
    29: ("30 23 * * *", 40, "-"),
    30: ("54 5 * * *", 5, "-"),
    31: (None, 20, "Security"),
    32: (None, 20, "Security"),
    33: (None, 20, "Portfolio Tenant"),
    34: (None, 20, "Tenant"),
    35: (None, 20, "Security"),
    36: (None, 20, "Security"),
    37: (None, 20, "-"),
    38: (None, 30, "Security"),
    39: (None, 20, "- Tenant"),
    40: (None, 40, "Currencypair"),
    41: ("10 5 * * *", 30, "-"),
    42: ("0 12 * * sun", 20, "- Stockexchange Security"),
    43: ("0 6 * * *", 40, "-"),
    44: ("30 6 * * *", 40, "-"),
    45: ("0 18 * * *", 40, "-"),
    46: ("0 11 * * *", 20, "-"),
    47: ("1 11 * * *", 20, "-"),
    48: ("10 15 * * *", 40, "- UDFMetadataSecurity"),
    49: (None, 20, "- IFeedConnector"),
    50: ("*/5 * * * *", 40, "-"),
    52: ("15 6 * * *", 20, "-"),
    53: ("30 12 * * sun", 20, "- Stockexchange TradingCalendarRuleSet"),
    54: ("45 6 * * *", 40, "-"),
    55: ("0 7,22 * * *", 30, "- Tenant"),
    57: (None, 40, "- Tenant"),
    81: (None, 20, "Security"),
}


def ids(condition):
    return [type_.id for type_ in TYPES if condition(type_)]


def test_schedules_priorities_and_objects():
    declared = {
        type_.id: (
            type_.schedule and type_.schedule.expression,
            type_.priority,
            " ".join(entity.name if entity else "-" for entity in type_.entities),
        )
        for type_ in TYPES
    }

    assert declared == DEFAULTS


def test_the_nightly_sync_is_full_and_the_weekly_calendar_run_only_extends():
    sync, calendars = CATALOGUE[23].schedule, CATALOGUE[53].schedule

    assert (sync.entity.name, sync.entity_id) == ("SyncMode", 1)
    assert calendars.argument == "INCREMENTAL"


def test_five_types_can_be_interrupted_and_only_they_have_a_timeout_of_their_own():
    minutes = {t.id: t.timeout / timedelta(minutes=1) for t in TYPES if t.interruptible}

    assert minutes == {30: 60, 48: 30, 50: 30, 52: 30, 57: 30}
    assert ids(lambda type_: type_.timeout != TaskType.timeout) == list(minutes)


def test_an_administrator_creates_all_but_26_and_81_and_only_57_has_a_queue_of_its_own():
    assert {type_.id for type_ in CATALOGUE.creatable()} == DEFAULTS.keys() - {26, 81}
    assert CATALOGUE.ids_outside_main_queue() == {57: Queue.LANGUAGE_MODEL}


def test_twins_are_not_queued_or_are_dropped_by_a_success():
    assert ids(lambda type_: type_.duplicates is Duplicates.ONE_UNFINISHED) == [50]
    assert {CATALOGUE[id_].duplicates for id_ in (48, 55, 57)} == {Duplicates.ONE_WAITING}
    covering = ids(lambda type_: type_.duplicates is Duplicates.COVERED_BY_RUN)
    assert covering == [16, 20, 22, 24, 25, 26, 29, 37, 54]


def test_a_copy_holds_back_what_books_deletes_or_spends():
    assert ids(lambda type_: type_.schedule and type_.schedule.off_in_copy) == [15, 41, 52]
    assert ids(lambda type_: type_.books_deletes_or_spends) == [15, 41, 52, 57]
