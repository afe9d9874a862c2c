from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import insert

from gtdesk import clock
from gtdesk.desk import engine, schedules, tasks
from gtdesk.desk.health import health
from gtdesk.desk.schedules import ScheduleState
from gtdesk.errors import DeskError
from gtdesk.queue import Priority, Queue, State
from gtdesk.queue.listing import TaskFilter
from gtdesk.store.schema.users import client
from tests.support import sample_tasks as sample
from tests.support.history import failed, ran
from tests.support.running import queue, row_of

HOUR = timedelta(hours=1)


def ids(desk, **wanted):
    return [row.id for row in tasks.page(desk, TaskFilter(**wanted))]


def test_filters_search_and_health_agree_on_the_same_rows(desk):
    with desk.store.write() as db:
        db.execute(insert(client), {"id": 7, "name": "Öl Zürich 100%", "currency": "CHF"})
    unknown = ran(desk, 999, state=42, ago=50 * HOUR)
    named = ran(desk, 101, 7, "5 days", ago=4 * HOUR, seconds=90)
    broken = failed(desk, 102, cause="No ANSWER", ago=3 * HOUR, seconds=0.5)
    of_model = failed(desk, 106, cause="java.net.Timeout", by_gt=True, ago=2 * HOUR)
    waiting = queue(desk, sample.succeeds)

    assert ids(desk, queue=Queue.MAIN) == [waiting, broken, named, unknown]
    assert ids(desk, queue=Queue.LANGUAGE_MODEL) == [of_model]
    assert ids(desk, hidden_type_ids=frozenset([101, 106])) == [broken, unknown]
    assert ids(desk, queue=Queue.MAIN, states=frozenset([State.FAILED])) == [broken]
    assert ids(desk, states=frozenset([State.RUNNING])) == []
    assert ids(desk, since=clock.now() - 2.5 * HOUR) == [waiting, of_model]
    assert ids(desk, queue=Queue.MAIN, sort_key="duration") == [named, broken, unknown, waiting]
    for words, found in {
        "zürich": [named],
        "öl": [named],
        "%": [named],
        "answer crashes": [broken],
        "net.time": [of_model],
        "999": [unknown],
        "9" * 30: [],
    }.items():
        assert ids(desk, search=words) == found
    assert tasks.position(desk, TaskFilter(Queue.MAIN), named) == 2
    assert tasks.position(desk, TaskFilter(Queue.MAIN), of_model) is None
    now = health(desk)
    assert (now.failed, now.waiting) == (dict.fromkeys(Queue, 1), {Queue.MAIN: 1})
    upcoming = [
        row.next_run_at for row in schedules.overview(desk) if row.state is ScheduleState.ON
    ]
    assert clock.now() < now.next_run[0] == min(upcoming)


def test_a_waiting_task_says_what_it_waits_for(local_desk):
    desk = replace(local_desk, offline=True)
    download = queue(desk, sample.downloads)
    second, first = queue(desk, sample.crashes), queue(desk, sample.refuses, priority=Priority.HIGH)
    later = queue(desk, sample.succeeds, due_at=clock.now() + HOUR)
    assert row_of(desk, later).waits_for.startswith("Waits until 20")
    assert row_of(desk, first).waits_for == "Waits for an engine to start"

    lock = desk.store.engine_lock()
    assert lock.acquire()
    assert row_of(desk, download).waits_for == "Waits until GT Desk is online"
    assert row_of(desk, first).waits_for == "Is about to start"
    assert row_of(desk, second).waits_for == "Waits behind 1 task"
    ran(desk, 104, state=State.RUNNING)
    assert row_of(desk, first).waits_for == "Waits for waits (104) to end"
    engine.pause(desk, Queue.MAIN)
    assert row_of(desk, first).waits_for == "Waits for its queue to be resumed"
    lock.release()


def test_time_left_follows_the_pace_so_far(local_desk):
    running = row_of(local_desk, ran(local_desk, 104, state=State.RUNNING, ago=HOUR))

    assert round(replace(running, progress=0.25).time_left / HOUR, 1) == 3
    assert replace(running, progress=0.001).time_left is None


def test_run_again_repeats_each_scope_exactly_and_once(local_desk):
    twins = [failed(local_desk, 102, 9, entity="Odd", argument="PART") for _ in range(2)]
    other = ran(local_desk, 101)

    repeats = [row_of(local_desk, id_) for id_ in tasks.run_again(local_desk, [*twins, other])]

    assert [(r.type.id, r.entity, r.entity_id, r.argument, r.parent_id) for r in repeats] == [
        (102, "Odd", 9, "PART", twins[1]),
        (101, None, None, None, other),
    ]
    assert {row.priority for row in repeats} == {row_of(local_desk, other).priority}
    assert row_of(local_desk, other).priority is not sample.succeeds.priority


def test_what_cannot_be_done_to_one_of_the_tasks_is_done_to_none(local_desk):
    done, of_gt = ran(local_desk, 101), failed(local_desk, 56)
    stubborn = ran(local_desk, sample.waits_uninterruptibly.id, state=State.RUNNING)

    with pytest.raises(DeskError, match=r"Load fundamental data \(56\) is queued only by a GT"):
        tasks.run_again(local_desk, [done, of_gt])
    with pytest.raises(DeskError, match="is running"):
        tasks.delete(local_desk, [done, stubborn])
    with pytest.raises(DeskError, match="cannot be interrupted"):
        tasks.interrupt(local_desk, stubborn)

    assert ids(local_desk) == [stubborn, of_gt, done]
