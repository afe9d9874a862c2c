import asyncio
from dataclasses import replace
from datetime import datetime, timedelta

import pytest

from gtdesk import clock
from gtdesk.desk import schedules
from gtdesk.desk.engine import CATCH_UP_ORDER, new_engine
from gtdesk.desk.installations.own import OwnInstallation
from gtdesk.desk.schedules import ScheduleState
from gtdesk.engine.scheduler import Scheduler
from gtdesk.engine.supervisor import RunReport, cut_off_by_outage
from gtdesk.errors import DeskError
from gtdesk.queue import Cause, Priority, State
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.settings import PARALLEL_MODEL_RUNS
from gtdesk.settings import IS_IMPORTED_COPY
from tests.support.running import (
    all_tasks,
    dispatcher_of,
    eventually,
    running_engine,
    work_off_here,
)

ALL_IN_ORDER = [45, 30, 52, 44, 54, 55, 23]


def at(moment):
    return datetime.fromisoformat(f"{moment}Z")


def with_stand_ins(desk, since="2026-03-02 06:14"):
    desk = replace(
        desk, installation=OwnInstallation(desk.store, Catalogue("tests.engine.scheduled_tasks"))
    )
    serve(desk, since)
    return desk


@pytest.fixture
def planned(local_desk):
    return with_stand_ins(local_desk)


def serve(desk, moment):
    clock.travel_to(at(moment))
    Scheduler(desk.store, desk.catalogue, CATCH_UP_ORDER).serve()


def runs_at(desk, moment):
    """The types that run at this moment, in their order."""
    done = {row.id for row in all_tasks(desk) if row.state is not State.WAITING}
    serve(desk, moment)
    ran = [row for row in work_off_here(desk) if row.id not in done and row.started_at]
    return [row.type.id for row in sorted(ran, key=lambda row: row.started_at)]


def overview_of(desk, type_id):
    return next(row for row in schedules.overview(desk) if row.type.id == type_id)


def test_a_new_store_has_missed_nothing_and_a_stall_drops_nothing(planned):
    assert runs_at(planned, "2026-03-02 06:14:58") == []
    assert runs_at(planned, "2026-03-02 06:15:03") == [52]
    assert runs_at(planned, "2026-03-02 06:15:04") == []
    (row,) = all_tasks(planned)
    assert (row.cause, row.priority) == (Cause.SCHEDULE, Priority.NORMAL)


def test_after_three_days_each_type_runs_once_in_the_order_of_need(desk):
    desk = with_stand_ins(desk)
    serve(desk, "2026-03-02 06:15")  # closed while 52 still waited

    assert runs_at(desk, "2026-03-05 12:00") == ALL_IN_ORDER
    assert all_tasks(desk)[-1].entity_id == 1


def test_a_missed_run_that_is_cut_off_stays_ahead_of_those_that_need_it(planned):
    serve(planned, "2026-03-05 12:00")
    dispatcher = dispatcher_of(planned)
    (first,) = dispatcher.turn([]).claimed

    (repeat,) = dispatcher.turn([RunReport(first, outcome=cut_off_by_outage())]).claimed

    assert first.type_id == repeat.type_id == 45


def test_times_before_a_switch_or_an_edit_are_not_missed(planned):
    schedules.switch(planned, 52, on=False)
    clock.travel_to(at("2026-03-02 06:25"))
    schedules.switch(planned, 52, on=True)
    schedules.edit(planned, 44, "20 6 * * *")

    assert runs_at(planned, "2026-03-02 06:26") == []


async def test_an_engine_catches_up_after_sleep_but_not_when_told_to_run_until_idle(planned):
    clock.travel_to(at("2026-03-02 06:16"))
    await new_engine(planned).run(until_idle=True)
    assert all_tasks(planned) == []

    def executed():
        return [row.type.id for row in all_tasks(planned) if row.state is State.EXECUTED]

    async with running_engine(planned):
        await eventually(lambda: executed() == [52])
        clock.travel_to(at("2026-03-05 12:00"))
        await eventually(lambda: executed() == [52, *ALL_IN_ORDER])


async def test_a_running_engine_follows_an_edit(planned):
    async with running_engine(planned):
        await asyncio.sleep(0.2)
        schedules.edit(planned, 44, "* * * * * *")
        (row, *_) = await eventually(lambda: all_tasks(planned), seconds=20)

    assert row.type.id == 44


def test_a_schedule_has_at_most_one_waiting_row(planned):
    for day in ("02", "03", "04"):
        for minute in ("06:15", "06:30", "06:45"):
            serve(planned, f"2026-03-{day} {minute}")

    assert sorted(row.type.id for row in all_tasks(planned)) == sorted(ALL_IN_ORDER)


def test_ten_years_forward_and_back_bring_no_flood_and_no_silence(planned):
    assert runs_at(planned, "2036-03-02 06:14") == ALL_IN_ORDER
    serve(planned, "2036-03-02 06:15")  # its row waits for a time ten years away

    assert runs_at(planned, "2026-03-02 06:20") == [52]
    assert runs_at(planned, "2026-03-02 06:30") == [44]


def test_a_small_correction_of_the_clock_fires_nothing_twice(planned):
    moments = ("06:15:01", "06:14:50", "06:15:02")

    assert [runs_at(planned, f"2026-03-02 {moment}") for moment in moments] == [[52], [], []]


@pytest.mark.parametrize("day", ["2026-03-29", "2026-10-25"])
def test_the_night_of_a_daylight_saving_change_fires_once(local_desk, day, live_in_zone):
    live_in_zone("Europe/Zurich")
    desk = with_stand_ins(local_desk, since=f"{day} 00:00")

    ran = {hour: runs_at(desk, f"{day} 0{hour}:00") for hour in (1, 2, 3, 4)}

    assert ran == {1: [], 2: [23], 3: [], 4: []}


def test_a_copy_books_nothing_and_owes_nothing_when_it_takes_over(planned):
    with planned.store.write() as db:
        IS_IMPORTED_COPY.write(db, True)
    shown = overview_of(planned, 52)

    assert (shown.state, shown.next_run_at) == (ScheduleState.OFF_IN_COPY, None)
    assert runs_at(planned, "2026-03-02 06:31") == [44]
    with planned.store.write() as db:
        IS_IMPORTED_COPY.write(db, False)
    assert runs_at(planned, "2026-03-02 06:32") == []


def test_a_condition_decides_at_each_time(planned):
    assert overview_of(planned, 50).state is ScheduleState.NOTHING_TO_DO
    assert 50 not in runs_at(planned, "2026-03-02 06:15")
    with planned.store.write() as db:
        PARALLEL_MODEL_RUNS.write(db, 1)
    assert runs_at(planned, "2026-03-02 06:20") == [50]


def test_editing_switching_and_running_by_hand(planned):
    schedules.switch(planned, 52, on=False)
    schedules.edit(planned, 44, " 20  6 * * *")
    with pytest.raises(DeskError, match="names no hours"):
        schedules.edit(planned, 44, "0 25 * * *")
    with pytest.raises(DeskError, match="has no schedule"):
        schedules.run_now(planned, 99)

    assert runs_at(planned, "2026-03-02 06:20") == [44]
    edited = overview_of(planned, 44)
    assert (edited.expression, edited.next_run_at) == ("20 6 * * *", at("2026-03-03 06:20"))
    assert (edited.last_run.state, edited.last_run.summary) == (State.EXECUTED, "done")
    assert overview_of(planned, 52).state is ScheduleState.SWITCHED_OFF
    schedules.run_now(planned, 52)
    assert runs_at(planned, "2026-03-02 06:21") == [52]


def test_every_declared_schedule_has_a_next_run(local_desk):
    within_a_year = clock.now() + timedelta(days=366)

    rows = schedules.overview(local_desk)

    assert rows
    assert all(row.next_run_at < within_a_year for row in rows)
