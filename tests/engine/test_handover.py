"""A worker goes from one short task to the next by itself, and no rule is lost by it."""

import asyncio
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from itertools import pairwise
from unittest.mock import Mock

import pytest
from sqlalchemy import true, update

from gtdesk.desk import tasks
from gtdesk.desk.engine import new_engine
from gtdesk.engine.dispatch import LockLost
from gtdesk.engine.performer import Performer
from gtdesk.engine.protocol import HandedOver
from gtdesk.engine.shift import Shift
from gtdesk.engine.supervision import Report, StopReason, Supervisor
from gtdesk.engine.threads import CallThread
from gtdesk.engine.worker import Exited, WorkerPool
from gtdesk.queue import Cause, Queue, State, holds, outcomes, rows
from gtdesk.queue.claims import Line
from gtdesk.queue.handover import Handover
from gtdesk.queue.outcomes import Outcome
from gtdesk.store.schema.tasks import task
from tests.support import sample_tasks as sample
from tests.support.running import (
    all_tasks,
    dispatcher_of,
    queue,
    reaches,
    row_of,
    running_engine,
    work_off,
)

DONE = Outcome(State.EXECUTED, "done")
on_postgres = pytest.mark.parametrize("address", ["postgres"], indirect=True)


@pytest.fixture
def dispatcher(desk):
    return dispatcher_of(desk)


@pytest.fixture
def first(desk, dispatcher):
    queue(desk, sample.is_quiet)
    (claimed,) = dispatcher.turn([]).claimed
    return claimed


def hand_over(desk, claimed, outcome=DONE, fence=None):
    line = Line(desk.catalogue, Queue.MAIN, offline=False)
    return Handover(desk.store, line, true() if fence is None else fence).after(claimed, outcome)


def states(desk):
    return [row.state for row in all_tasks(desk)]


def queue_behind_short_ones(desk, *types, count=30):
    """At once, so that the worker is amid a streak when it comes to the first of `types`."""
    with desk.store.write() as db:
        types = [sample.is_quiet] * count + list(types)
        return [rows.enqueue(db, type_, cause=Cause.CHANGE) for type_ in types][count:]


def test_it_records_the_success_starts_the_next_task_and_wakes_watchers(desk, first):
    second = queue(desk, sample.succeeds)

    with closing(desk.store.watcher()) as watcher:
        successor = hand_over(desk, first)
        assert watcher.wait(30)

    ended, running = all_tasks(desk)
    assert (ended.state, ended.summary) == (State.EXECUTED, "done")
    assert (successor.id, running.state) == (second, State.RUNNING)
    assert ended.ended_at == running.started_at == successor.started_at


@pytest.mark.parametrize("type_", [None, sample.downloads, sample.covers_its_twins])
def test_without_a_plain_successor_nothing_changes(desk, first, type_):
    if type_:
        queue(desk, type_)
        queue(desk, sample.is_quiet)
    before = states(desk)

    assert hand_over(desk, first) is None
    assert states(desk) == before


def test_a_failure_a_late_start_and_a_second_run_are_left_to_the_engine(desk, dispatcher, first):
    queue(desk, sample.is_quiet)
    assert hand_over(desk, first, Outcome(State.FAILED, "broken")) is None
    late = first.started_at + timedelta(seconds=1)
    assert hand_over(desk, first, replace(DONE, began_at=late)) is None

    (second,) = dispatcher.turn([Report(first, outcome=DONE)]).claimed
    with desk.store.write() as db:
        db.execute(update(task).filter_by(id=first.id), {"state": State.WAITING})
    assert hand_over(desk, second) is None


def test_it_waits_for_another_writer_and_obeys_its_pause(desk, first):
    queue(desk, sample.is_quiet)
    with ThreadPoolExecutor() as threads:
        with desk.store.write() as db:
            holds.pause(db, Queue.MAIN)
            successor = threads.submit(hand_over, desk, first)
            assert wait([successor], timeout=0.3).not_done

        assert successor.result() is None


def test_a_run_that_was_given_up_starts_nothing(desk, dispatcher, first):
    dispatcher.turn([Report(first, outcome=Outcome(State.FAILED, "died"))])
    queue(desk, sample.is_quiet)

    assert hand_over(desk, first) is None
    assert states(desk) == [State.FAILED, State.WAITING]


@on_postgres
def test_a_worker_whose_engine_lost_the_lock_changes_nothing(desk, first):
    queue(desk, sample.is_quiet)

    assert hand_over(desk, first, fence=desk.store.fence(term=7)) is None
    assert states(desk) == [State.RUNNING, State.WAITING]


def test_a_successor_that_the_engine_never_heard_of_is_queued_again(desk, dispatcher, first):
    queue(desk, sample.is_quiet)
    hand_over(desk, first)

    death = Outcome(State.FAILED, "died", repeat=Cause.CRASH)
    (repeat,) = dispatcher.turn([Report(first, outcome=death)]).claimed

    assert states(desk) == [State.EXECUTED, State.INTERRUPTED, State.RUNNING]
    assert row_of(desk, repeat.id).parent_id == all_tasks(desk)[1].id


@on_postgres
def test_an_engine_that_lost_its_lock_leaves_the_next_engines_run_alone(desk, dispatcher):
    lock = desk.store.engine_lock()
    assert lock.acquire()
    dispatcher.take_over(lock.term)
    for _ in range(2):
        queue(desk, sample.is_quiet)
    (first,) = dispatcher.turn([]).claimed
    hand_over(desk, first)
    lock.release()

    with pytest.raises(LockLost):
        dispatcher.turn([Report(first, outcome=DONE)])
    assert states(desk) == [State.EXECUTED, State.RUNNING]


@pytest.fixture
def streak(local_desk, monkeypatch):
    """Queues tasks, starts a worker's streak with the first, and returns the ends it reports."""
    monkeypatch.setattr(outcomes, "NOTICEABLE_DELAY", timedelta(minutes=1))
    desk, sent = local_desk, []

    def run(*types, seconds=60, offline=False):
        for type_ in types:
            queue(desk, type_)
        first = dispatcher_of(replace(desk, offline=offline)).turn([]).claimed[0]
        performer = Performer(desk.store, desk.catalogue, true(), sent.append, lambda task: False)
        performer.streak(first, seconds)
        return [message for message in sent if isinstance(message, HandedOver | Outcome)]

    return run


@pytest.mark.parametrize(
    ("types", "seconds", "length"),
    [
        ([sample.is_quiet] * 3, 60, 3),
        ([sample.is_quiet] * 3, 0, 1),
        ([sample.is_quiet, sample.succeeds, sample.is_quiet], 60, 2),
        ([sample.covers_its_twins, sample.covers_its_twins, sample.is_quiet], 60, 1),
    ],
    ids=["no task", "no time", "a log line", "twins to drop"],
)
def test_what_ends_a_streak(streak, types, seconds, length):
    assert len(streak(*types, seconds=seconds)) == length


def test_offline_a_streak_passes_downloads_by(streak):
    *handovers, _ = streak(*[sample.is_quiet, sample.downloads] * 3, offline=True)

    assert [message.successor.is_offline for message in handovers] == [True, True]


def test_a_model_run_starts_nothing_in_the_main_queue(local_desk, streak):
    assert len(streak(sample.asks_model_and_queues_another)) == 1
    assert states(local_desk) == [State.RUNNING, State.WAITING]


def test_a_stop_concerns_the_run_that_was_asked_and_a_kill_the_whole_worker(local_desk):
    for type_ in (sample.is_quiet, sample.asks_model):
        queue(local_desk, type_)
    one, two = dispatcher_of(local_desk).turn([], thorough=True).claimed
    pool, heard = Mock(WorkerPool), []
    worker = pool.take()
    run = Supervisor(
        one,
        local_desk.catalogue,
        pool,
        on_end=Mock(),
        on_handover=lambda task, outcome: heard.append(task),
    )

    run.stop(StopReason.INTERRUPT, grace_seconds=1)
    worker.on_message(HandedOver(DONE, two))
    run.let_time_pass(2, grace_seconds=1)
    assert (run.task, worker.kill.called) == (two, False)

    run.stop(StopReason.INTERRUPT, grace_seconds=1)
    worker.ask_to_stop.assert_called_with(two)
    run.let_time_pass(2, grace_seconds=1)
    worker.on_message(HandedOver(DONE, one))
    worker.on_message(Exited(-9))
    assert (run.task, run.report().outcome.state, heard) == (two, State.ZOMBIE, [one])


@pytest.mark.parametrize("wish", ["quit", "interrupt"])
async def test_a_successor_that_the_engine_hears_of_late_is_still_stopped(local_desk, wish):
    desk, pool = local_desk, Mock(WorkerPool)
    worker = pool.take()
    for type_ in (sample.is_quiet, sample.waits):
        queue(desk, type_)
    with closing(CallThread("engine")) as thread:
        parts = desk.catalogue, dispatcher_of(desk), None, Mock(is_held=True), pool, thread
        shift = Shift(*parts, grace_seconds=1, on_outcome=Mock())
        await shift.take_turn()
        successor = hand_over(desk, shift.runs[0].task)
        if wish == "quit":
            shift.cut_off()
        else:
            tasks.interrupt(desk, successor.id)
        await shift.take_turn()

        worker.on_message(HandedOver(DONE, successor))

    worker.ask_to_stop.assert_called_with(successor)


def test_the_engine_hears_of_each_end_of_a_streak_in_order(desk):
    queue_behind_short_ones(desk)
    engine, heard = new_engine(desk), []
    engine.on_outcome = lambda task, outcome: heard.append(task.id)

    asyncio.run(engine.run(until_idle=True))

    done = all_tasks(desk)
    assert {row.state for row in done} == {State.EXECUTED}
    assert heard == [row.id for row in done]
    gaps = [later.started_at - earlier.ended_at for earlier, later in pairwise(done)]
    assert not min(gaps), "runs overlap, or no worker handed over"


def test_a_successor_has_its_own_timeout(local_desk):
    queue_behind_short_ones(local_desk, sample.overruns)

    assert work_off(local_desk)[-1].state is State.TIMEOUT


async def test_a_successor_can_be_interrupted_and_cut_off(local_desk):
    desk = local_desk
    async with running_engine(desk):
        await reaches(desk, queue(desk, sample.is_quiet), State.EXECUTED)
        (interrupted,) = queue_behind_short_ones(desk, sample.waits, count=3)
        await reaches(desk, interrupted, State.RUNNING)
        tasks.interrupt(desk, interrupted)
        await reaches(desk, interrupted, State.INTERRUPTED)
        (cut_off,) = queue_behind_short_ones(desk, sample.waits, count=3)
        await reaches(desk, cut_off, State.RUNNING)

    assert row_of(desk, cut_off).state is State.INTERRUPTED
    assert all_tasks(desk)[-1].cause is Cause.QUIT
