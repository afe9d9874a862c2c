"""What runs when, and what is recorded about it."""

import multiprocessing
from datetime import timedelta

from sqlalchemy import text

from gtdesk import clock
from gtdesk.desk import insights, tasks
from gtdesk.queue import Cause, Priority, State
from gtdesk.queue.entities import CLIENT
from tests.support import sample_tasks as sample
from tests.support.running import (
    all_tasks,
    eventually,
    queue,
    reaches,
    row_of,
    running_engine,
    work_off,
)


def test_due_tasks_run_by_priority_then_age_in_one_warm_worker(desk):
    priorities = (Priority.LOW, Priority.HIGH, Priority.NORMAL, Priority.HIGH)
    low, high, normal, younger_high = (queue(desk, sample.succeeds, priority=p) for p in priorities)

    rows = sorted(work_off(desk), key=lambda row: row.started_at)

    assert [row.id for row in rows] == [high, younger_high, normal, low]
    assert {row.state for row in rows} == {State.EXECUTED}
    assert len({row.summary for row in rows}) == 1


async def test_an_idle_worker_ends_and_the_next_task_gets_a_new_one(local_desk, monkeypatch):
    monkeypatch.setattr("gtdesk.engine.supervisor.IDLE_WORKER_SECONDS", 0.1)
    async with running_engine(local_desk):
        first = await reaches(local_desk, queue(local_desk, sample.succeeds), State.EXECUTED)
        await eventually(lambda: not multiprocessing.active_children())
        second = await reaches(local_desk, queue(local_desk, sample.succeeds), State.EXECUTED)

    assert first.summary != second.summary


def test_a_task_that_is_not_due_waits_and_blocks_nothing(desk):
    tomorrow = clock.now() + timedelta(days=1)
    queue(desk, sample.succeeds, priority=Priority.VERY_HIGH, due_at=tomorrow)
    queue(desk, sample.succeeds)

    assert [row.state for row in work_off(desk)] == [State.WAITING, State.EXECUTED]


async def test_a_task_starts_when_its_time_comes(desk):
    async with running_engine(desk):
        task_id = queue(desk, sample.succeeds, due_at=clock.now() + timedelta(seconds=1))
        row = await reaches(desk, task_id, State.EXECUTED)

    assert row.started_at >= row.due_at


async def test_a_duration_leaves_out_the_start_of_the_worker(desk):
    task_id = queue(desk, sample.waits)
    async with running_engine(desk):
        claimed_at = (await reaches(desk, task_id, State.RUNNING)).started_at
        tasks.interrupt(desk, task_id)
        row = await reaches(desk, task_id, State.INTERRUPTED)

    (timed,) = insights.durations(desk, sample.waits.id)
    assert claimed_at < row.started_at == timed.run.started_at <= row.ended_at


def test_a_failure_has_its_cause_and_trace(desk):
    crash, refusal = queue(desk, sample.crashes), queue(desk, sample.refuses)

    work_off(desk)

    assert row_of(desk, refusal).summary == "The price file is empty."
    details = tasks.details(desk, crash)
    assert (details.row.state, details.row.summary) == (State.FAILED, "KeyError: '<b>missing</b>'")
    assert "in crashes" in details.trace


def test_a_follow_up_runs_and_names_its_parent(desk):
    parent = queue(desk, sample.queues_another)

    _, child = work_off(desk)

    assert (child.state, child.cause, child.parent_id) == (State.EXECUTED, Cause.TASK, parent)
    assert [line for _, line in tasks.details(desk, child.id).log] == ["said hello"]


def test_a_bare_row_runs_and_an_unknown_type_blocks_nothing(desk):
    with desk.store.write() as db:
        for type_id in (99, 56, sample.succeeds.id):
            db.execute(
                text(
                    "INSERT INTO task_data_change (id_task, execution_priority, progress_state,"
                    " creation_time, earliest_start_time)"
                    f" VALUES ({type_id}, 20, 0, '2026-01-01 00:00:00', '2026-01-01 00:00:00')"
                )
            )

    states = [row.state for row in work_off(desk)]

    assert states == [State.NOT_FOUND, State.NOT_FOUND, State.EXECUTED]


def test_offline_a_download_waits_and_blocks_nothing(desk):
    desk.offline = True
    queue(desk, sample.downloads, priority=Priority.VERY_HIGH)
    queue(desk, sample.succeeds)

    assert [row.state for row in work_off(desk)] == [State.WAITING, State.EXECUTED]


async def test_going_offline_puts_off_a_running_download_and_nothing_else(local_desk):
    async with running_engine(local_desk) as engine:
        download = queue(local_desk, sample.downloads_for_ever)
        other = queue(local_desk, sample.asks_model)
        for task_id in (download, other):
            await reaches(local_desk, task_id, State.RUNNING)

        engine.set_offline(True)

        await reaches(local_desk, download, State.INTERRUPTED)
        _stopped, going_on, repeat = all_tasks(local_desk)
        assert going_on.state is State.RUNNING
        assert (repeat.state, repeat.cause) == (State.WAITING, Cause.OFFLINE)


async def test_an_interrupt_stops_exactly_the_chosen_task(desk):
    async with running_engine(desk):
        main = queue(desk, sample.waits)
        chosen, other = (queue(desk, sample.asks_model, CLIENT, id_) for id_ in (1, 2))
        for task_id in (main, chosen, other):
            await reaches(desk, task_id, State.RUNNING)

        tasks.interrupt(desk, chosen)

        await reaches(desk, chosen, State.INTERRUPTED)
        assert row_of(desk, main).state is row_of(desk, other).state is State.RUNNING
