"""Tasks 42 and 53 in each of their modes, and what a change of days leads to."""

from dataclasses import replace
from datetime import UTC, date, datetime

import pytest
from sqlalchemy import delete, insert, update

from gtdesk import clock
from gtdesk.calendars import candidates, days, deriving
from gtdesk.calendars.codes import ClosedBy
from gtdesk.calendars.rule_sets import RuleSet
from gtdesk.desk import calendars
from gtdesk.queue import Priority, State
from gtdesk.queue.entities import EXCHANGE, RULE_SET, SECURITY
from gtdesk.store.schema.calendars import closed_day, exchange, rule_set
from gtdesk.store.schema.market import price
from gtdesk.tasks.calendars import CALENDAR_BY_INDEX, CALENDAR_BY_RULES, INCREMENTAL
from tests.support.calendars import add_exchange, add_rule_set, closed, exchange_named, exchange_row
from tests.support.ledger import Builder, day, travel_to
from tests.support.running import all_tasks, queue, row_of, work_off_here

INDEX, RULES, USER = ClosedBy
GOOD_FRIDAY = "rules: [{name: Good Friday, type: EASTER_RELATIVE, offset: -2}]"
ASCENSION = "rules: [{name: Ascension, type: EASTER_RELATIVE, offset: 39}]"
MAY_DAY = "rules: [{name: May Day, type: FIXED, month: 5, day: 1}]"


@pytest.fixture(autouse=True)
def sunday():
    clock.travel_to(datetime(2026, 4, 12, 12, tzinfo=UTC))


def execute(desk, *statements):
    with desk.store.write() as db:
        for statement in statements:
            db.execute(statement)


def without_defaults(desk):
    execute(desk, delete(exchange), delete(rule_set))
    return desk


def run(desk, type_, entity=None, entity_id=None, **options):
    task_id = queue(desk, type_, entity, entity_id, **options)
    work_off_here(desk)
    row = row_of(desk, task_id)
    assert row.state is State.EXECUTED, row.summary
    return row.summary


def waiting(desk):
    found = [row for row in all_tasks(desk) if row.state is State.WAITING]
    return [(row.type.id, row.entity, row.entity_id) for row in found]


def by_rules(desk, name, text, parent_id=None):
    rule_set_id = add_rule_set(desk, name, text, parent_id)
    return add_exchange(desk, name, rule_set_id=rule_set_id), rule_set_id


def index_with_prices(desk, lacking=(), first=date(2009, 1, 5), last=date(2026, 4, 10)):
    index_id = Builder(desk, trading_days=()).security(name="The index")
    with desk.store.write() as db:
        quoted = [each for each in days.candidate_days(db, first, last) if each not in lacking]
        db.execute(
            insert(price), [{"instrument_id": index_id, "day": d, "close": 1} for d in quoted]
        )
    return index_id


def test_assigning_and_editing_a_rule_set_rebuild_its_exchanges_around_the_marks(desk):
    without_defaults(desk)
    parent, parent_set = by_rules(desk, "Parent", GOOD_FRIDAY)
    child, child_set = by_rules(desk, "Child", ASCENSION, parent_set)
    grandchild, _set = by_rules(desk, "Grandchild", "", child_set)
    other, _set = by_rules(desk, "Other", GOOD_FRIDAY)
    assert waiting(desk) == [(53, EXCHANGE.name, id_) for id_ in (parent, child, grandchild, other)]
    assert {row.priority for row in work_off_here(desk)} == {Priority.LOW}
    assert closed(desk, grandchild, 2026) == {"04-03": RULES, "05-14": RULES}
    calendars.mark_day(desk, child, date(2026, 4, 3))
    calendars.mark_day(desk, child, date(2026, 5, 1))

    calendars.save_rule_set(desk, RuleSet("Renamed", GOOD_FRIDAY, id=parent_set))
    assert waiting(desk) == []
    for text in (ASCENSION, MAY_DAY):
        calendars.save_rule_set(desk, RuleSet("Parent", text, id=parent_set))
    assert waiting(desk) == [(53, RULE_SET.name, parent_set)]

    assert work_off_here(desk)[-1].summary.startswith("3 stock exchanges, ")
    assert closed(desk, parent, 2026) == {"05-01": RULES}
    assert closed(desk, child, 2026) == {"04-03": USER, "05-01": USER, "05-14": RULES}
    assert closed(desk, grandchild, 2026) == {"05-01": RULES, "05-14": RULES}
    assert closed(desk, other, 2026) == {"04-03": RULES}

    calendars.save_rule_set(desk, RuleSet("Child", ASCENSION, None, id=child_set))
    assert waiting(desk) == [(53, RULE_SET.name, child_set)]


def test_the_weekly_run_only_extends_and_the_others_rebuild(local_desk):
    desk = without_defaults(local_desk)
    (one, _), (other, _) = by_rules(desk, "One", GOOD_FRIDAY), by_rules(desk, "Other", GOOD_FRIDAY)
    work_off_here(desk)
    known_until = update(exchange).values(calendar_known_until=date(2029, 12, 31))
    execute(desk, delete(closed_day), known_until)

    assert run(desk, CALENDAR_BY_RULES, argument=INCREMENTAL) == "2 stock exchanges, 2 days changed"
    assert closed(desk, one) == {date(2030, 4, 19): RULES}
    assert exchange_named(desk, "One").calendar_known_until == date(2030, 12, 31)
    assert run(desk, CALENDAR_BY_RULES, argument=INCREMENTAL) == "2 stock exchanges, 0 days changed"
    assert run(desk, CALENDAR_BY_RULES, EXCHANGE, one) == "1 stock exchange, 30 days changed"
    assert len(closed(desk, other)) == 1
    assert run(desk, CALENDAR_BY_RULES) == "2 stock exchanges, 30 days changed"
    assert closed(desk, other) == closed(desk, one)


def test_a_malformed_set_skips_only_its_exchange_and_keeps_its_days(local_desk):
    desk = without_defaults(local_desk)
    broken, broken_set = by_rules(desk, "Broken", GOOD_FRIDAY)
    sound, sound_set = by_rules(desk, "Sound", GOOD_FRIDAY)
    work_off_here(desk)
    execute(
        desk,
        update(rule_set).filter_by(id=broken_set).values(rules="note: x\nrulez: []"),
        update(rule_set).filter_by(id=sound_set).values(rules=MAY_DAY),
    )

    result = run(desk, CALENDAR_BY_RULES)

    assert "Broken was skipped. The rule set Broken is malformed. Line 2: " in result
    assert closed(desk, broken, 2026) == {"04-03": RULES}
    assert closed(desk, sound, 2026) == {"05-01": RULES}
    assert "Line 2" in exchange_row(desk, "Broken").warning


def test_candidate_days_extend_themselves_and_a_set_that_has_run_out_says_so(local_desk):
    desk = without_defaults(local_desk)
    lasting, _set = by_rules(desk, "Lasting", GOOD_FRIDAY)
    ending, _set = by_rules(desk, "Ending", f"{GOOD_FRIDAY}\nauthoritativeThrough: 2030")
    assert "rules end" not in work_off_here(desk)[-1].summary
    clock.travel_to(datetime(2030, 1, 5, tzinfo=UTC))
    assert "end with 2030" in exchange_row(desk, "Ending").warning
    clock.travel_to(datetime(2031, 1, 5, tzinfo=UTC))

    result = run(desk, CALENDAR_BY_RULES, argument=INCREMENTAL)

    assert "Ending: The rules end with 2030" in result
    assert "Lasting" not in result
    with desk.store.read() as db:
        assert candidates.span(db) == (date(2000, 1, 3), date(2035, 12, 31))
    assert closed(desk, lasting, 2035) == {"03-23": RULES}
    assert "does not cover" in calendars.year(desk, ending, 2031).caution


def test_an_index_closes_the_days_without_a_price_in_each_mode(local_desk):
    desk = local_desk
    index_id = index_with_prices(desk, lacking=[date(2026, 1, 2)], last=date(2026, 4, 8))
    one = add_exchange(desk, "One", calendar_index_id=index_id)
    other = add_exchange(desk, "Other", calendar_index_id=index_id)
    assert waiting(desk) == [(42, EXCHANGE.name, one), (42, EXCHANGE.name, other)]
    work_off_here(desk)
    assert closed(desk, one) == {date(2026, 1, 2): INDEX}  # none before or after its prices
    assert exchange_named(desk, "One").calendar_known_until == date(2026, 4, 8)
    assert calendars.year(desk, one, 2026).days[date(2026, 1, 2)].reason.startswith("The index")

    calendars.mark_day(desk, one, date(2026, 3, 2))
    gone = [date(2026, 2, 2), date(2026, 4, 3), date(2026, 4, 6)]
    execute(desk, delete(price).where(price.c.day.in_(gone)))
    run(desk, CALENDAR_BY_INDEX)
    after_the_mark = {"01-02": INDEX, "03-02": USER, "04-03": INDEX, "04-06": INDEX}
    assert closed(desk, one, 2026) == after_the_mark
    assert len(closed(desk, other)) == 4

    assert run(desk, CALENDAR_BY_INDEX, EXCHANGE, one) == "1 stock exchange, 1 day changed"
    execute(desk, delete(closed_day).filter_by(day=gone[0]))
    assert run(desk, CALENDAR_BY_INDEX, SECURITY, index_id + 1).startswith("No exchange takes")
    assert run(desk, CALENDAR_BY_INDEX, SECURITY, index_id) == "2 stock exchanges, 2 days changed"
    assert closed(desk, one, 2026) == {**after_the_mark, "02-02": INDEX}

    execute(desk, insert(price).values(instrument_id=index_id, day=gone[1], close=1))
    ruled = {"rule_set_id": exchange_named(desk, "Xetra").rule_set_id}
    execute(desk, update(exchange).filter_by(id=other).values(ruled))  # imported data may have both
    assert run(desk, CALENDAR_BY_INDEX) == "1 stock exchange, 1 day changed"
    assert "04-03" not in closed(desk, one, 2026)

    calendars.mark_day(desk, one, date(2026, 6, 1))
    assert "One was skipped. Its weekly updates wait until 2026-06-01" in run(
        desk, CALENDAR_BY_INDEX
    )

    calendars.save_exchange(desk, replace(exchange_named(desk, "One"), calendar_index_id=None))
    assert closed(desk, one, 2026) == {"03-02": USER, "06-01": USER}


def test_a_short_index_closes_nothing_and_the_weekly_run_ends_yesterday(local_desk, monkeypatch):
    index_id = index_with_prices(local_desk, [date(2026, 4, 3)], first=date(2026, 3, 30))
    short = add_exchange(local_desk, "Short", calendar_index_id=index_id)

    (task,) = work_off_here(local_desk)

    assert "Short was skipped. Its index needs more than 4,000 prices and has 9." in task.summary
    monkeypatch.setattr(deriving, "TOO_FEW_PRICES", 9)
    assert "Short was skipped" in run(local_desk, CALENDAR_BY_INDEX)
    assert closed(local_desk, short) == {}

    monkeypatch.setattr(deriving, "TOO_FEW_PRICES", 8)
    for today, expected in ((3, {}), (4, {"04-03": INDEX})):
        clock.travel_to(datetime(2026, 4, today, 12, tzinfo=UTC))
        run(local_desk, CALENDAR_BY_INDEX)
        assert closed(local_desk, short, 2026) == expected


def test_a_change_of_the_calendar_outdates_the_totals_and_has_them_calculated(local_desk):
    travel_to(7)
    desk, build = local_desk, Builder(local_desk)
    family = build.client()
    share = build.security(closes={2: 10, 3: 11, 5: 13, 6: 14})
    build.deposit(family, 2, 1000)
    build.trade(family, share, 2, 10, 10)
    build.rebuild()
    build.update_totals()
    assert build.watermark(family) == 4  # its price is awaited

    calendars.mark_day(desk, build.exchange_id, day(4))
    assert waiting(desk) == [(55, None, None)]
    work_off_here(desk)
    assert build.watermark(family) > 6

    calendars.unmark_day(desk, build.exchange_id, day(4))
    assert build.watermark(family) == 4
    work_off_here(desk)
    assert build.watermark(family) == 4

    rule_set_id = add_rule_set(desk, "Once", f"additionalClosures: [{day(4)}]")
    listed_on = exchange_named(desk, "Test exchange")
    calendars.save_exchange(desk, replace(listed_on, rule_set_id=rule_set_id))
    assert [row.type.id for row in work_off_here(desk)[-2:]] == [53, 55]
    assert build.watermark(family) > 6

    calendars.mark_day(desk, build.exchange_id, day(20))
    assert waiting(desk) == []  # a future day has no totals
