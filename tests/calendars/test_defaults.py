"""Our own rule sets, against the exchange_calendars library."""

import warnings
from datetime import date

import pytest

from gtdesk.calendars import days
from gtdesk.calendars.candidates import is_candidate
from gtdesk.calendars.defaults import MAIN_EXCHANGES, seed_calendars
from gtdesk.desk import calendars
from gtdesk.store.schema.calendars import candidate_day, exchange, rule_set
from gtdesk.tasks.calendars import CALENDAR_BY_RULES
from tests.support.calendars import add_exchange
from tests.support.running import queue, work_off_here

FIRST, LAST = date(2000, 1, 1), date(2030, 12, 31)
THEIR_NAMES = {"XTSX": "XTSE"}


@pytest.mark.parametrize("main", MAIN_EXCHANGES, ids=lambda main: main.mic)
def test_a_rule_set_closes_the_days_on_which_its_exchange_has_no_session(main):
    with warnings.catch_warnings(action="ignore"):  # the library's own use of pandas
        import exchange_calendars

        theirs = exchange_calendars.get_calendar(
            THEIR_NAMES.get(main.mic, main.mic), start=FIRST, end=LAST
        )
    every_day = map(date.fromordinal, range(FIRST.toordinal(), LAST.toordinal() + 1))
    without_session = set(filter(is_candidate, every_day)) - set(theirs.sessions.date)

    assert set(filter(is_candidate, main.rules.closures(FIRST, LAST))) == without_session
    assert main.time_zone == str(theirs.tz)


def test_a_new_store_has_the_days_that_a_rebuild_gives(local_desk):
    queue(local_desk, CALENDAR_BY_RULES)

    (task,) = work_off_here(local_desk)

    assert task.summary == "11 stock exchanges, 0 days changed"
    assert not any(row.warning for row in calendars.list_exchanges(local_desk))
    with local_desk.store.read() as db:
        assert len(days.candidate_days(db, last=LAST)) == 8042


def test_our_exchanges_are_never_put_beside_others(local_desk):
    with local_desk.store.write() as db:
        for table in (exchange, rule_set, candidate_day):
            db.execute(table.delete())
    add_exchange(local_desk, "Imported")
    with local_desk.store.write() as db:
        seed_calendars(db)
    assert [row.exchange.name for row in calendars.list_exchanges(local_desk)] == ["Imported"]
