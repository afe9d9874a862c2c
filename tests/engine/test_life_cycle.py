"""Tasks that behave badly cost only themselves, and a quit loses nothing."""

import asyncio
import itertools
import multiprocessing
import os
import sys
import threading
from contextlib import contextmanager
from datetime import timedelta
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from sqlalchemy import select, update

from gtdesk import clock
from gtdesk.desk import engine as control
from gtdesk.desk import holdings, tasks
from gtdesk.engine import background
from gtdesk.engine.dispatcher import TICK_SECONDS
from gtdesk.engine.engine import EngineState
from gtdesk.engine.supervisor import (
    WORKER_START_SECONDS,
    Exited,
    RunReport,
    StopReason,
    Supervisor,
    WorkerProcess,
)
from gtdesk.engine.worker import LINE_LENGTH, MOST_LOG_LINES, WorkerConfig
from gtdesk.queue import Cause, Queue, State, pauses, rows
from gtdesk.queue.entities import CLIENT
from gtdesk.queue.outcomes import RunOutcome
from gtdesk.queue.settings import PARALLEL_MODEL_RUNS
from gtdesk.store.schema.messages import message
from gtdesk.store.schema.tasks import task
from tests.support import sample_tasks as sample
from tests.support.family import DRIFTED_DUMP, load_family
from tests.support.running import (
    all_tasks,
    dispatcher_of,
    eventually,
    gtdesk,
    log_of,
    performed_here,
    queue,
    reaches,
    row_of,
    running_engine,
    skip_imminent_schedules,
    work_off,
    work_off_here,
)


def states(desk):
    return [row.state for row in all_tasks(desk)]


async def test_a_timeout_stops_a_task_and_a_deaf_one_is_killed_in_either_queue(local_desk):
    async with running_engine(local_desk, grace_seconds=0.5):
        obedient = queue(local_desk, sample.overruns)  # its worker takes longer to start
        await eventually(lambda: row_of(local_desk, obedient).ended_at)
        assert states(local_desk) == [State.TIMEOUT]
        for type_ in (sample.hangs, sample.spins_past_its_timeout):
            await reaches(local_desk, queue(local_desk, type_), State.ZOMBIE)
        await reaches(local_desk, queue(local_desk, sample.succeeds), State.EXECUTED)
    with local_desk.store.read() as db:
        alerts = select(message.c.subject).where(message.c.side == "R")
        assert db.scalars(alerts).all() == ["A task had to be killed"] * 2

    await control.new_engine(local_desk).run(until_idle=True)

    assert states(local_desk)[:3] == [State.TIMEOUT, State.ZOMBIE_CLEARED, State.ZOMBIE_CLEARED]


@pytest.mark.parametrize(
    ("reason", "seconds"), [(StopReason.QUIT, 1), (StopReason.INTERRUPT, WORKER_START_SECONDS + 1)]
)
def test_a_worker_that_never_starts_is_killed_and_on_a_quit_soon(local_desk, reason, seconds):
    queue(local_desk, sample.waits)
    (claimed,) = dispatcher_of(local_desk).turn([]).claimed
    worker = Mock(is_ready=False)
    pool = Mock(take=lambda: worker)
    run = Supervisor(claimed, sample.waits, pool, on_end=Mock())

    run.stop(reason, grace_seconds=1)
    for _ in range(int(seconds)):
        assert not worker.kill.called
        run.count_down(1, grace_seconds=1)

    assert worker.kill.called


async def test_time_asleep_does_not_count_towards_a_timeout(local_desk, monkeypatch):
    nights = itertools.count(step=timedelta(hours=8).total_seconds())
    monkeypatch.setattr(
        "gtdesk.engine.dispatcher.time", SimpleNamespace(monotonic=lambda: next(nights))
    )
    task_id = queue(local_desk, sample.waits)

    async with running_engine(local_desk):
        await eventually(
            lambda: log_of(local_desk, task_id) or row_of(local_desk, task_id).ended_at
        )
        await asyncio.sleep(3 * TICK_SECONDS)

        assert states(local_desk) == [State.RUNNING]


def test_a_task_that_keeps_killing_its_worker_is_repeated_only_once(local_desk):
    queue(local_desk, sample.kills_its_worker)
    queue(local_desk, sample.succeeds)

    first, bystander, second = work_off(local_desk)

    assert (first.state, second.state) == (State.FAILED, State.FAILED)
    assert (second.cause, second.parent_id) == (Cause.CRASH, first.id)
    assert bystander.state is State.EXECUTED


async def test_a_worker_gets_no_task_once_it_has_told_its_end(local_desk, monkeypatch):
    loop, may_end = asyncio.get_running_loop(), threading.Event()
    tell = loop.call_soon_threadsafe
    # On a busy machine, the thread that tells of the end lingers.
    monkeypatch.setattr(loop, "call_soon_threadsafe", lambda *call: (tell(*call), may_end.wait(60)))
    worker, heard = (
        WorkerProcess(WorkerConfig(local_desk.store.address, local_desk.catalogue.sources, 0)),
        [],
    )
    worker.on_message = heard.append

    worker.kill()
    await eventually(lambda: heard)
    would_get_a_task = worker.is_alive
    may_end.set()
    worker.close()

    assert not would_get_a_task


@pytest.mark.skipif(sys.platform == "win32", reason="it imitates Windows with file descriptors")
async def test_the_end_of_a_worker_is_heard_although_its_pipe_stays_open(local_desk, monkeypatch):
    spawn, kept_open = multiprocessing.get_context("spawn"), []
    new_pipe = spawn.Pipe

    def pipe_with_a_copy(duplex=True):
        near, far = new_pipe(duplex)
        kept_open.append(os.dup(far.fileno()))  # as Windows does until the child has taken it
        return near, far

    monkeypatch.setattr(spawn, "Pipe", pipe_with_a_copy)
    config, heard = WorkerConfig(local_desk.store.address, local_desk.catalogue.sources, 0), []
    worker = WorkerProcess(config)
    worker.on_message = heard.append

    worker.kill()
    await eventually(lambda: heard, seconds=20)

    worker.close()
    for descriptor in kept_open:
        os.close(descriptor)
    assert heard == [Exited(-9)]


@contextmanager
def no_file_descriptors():
    import resource

    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.mark.skipif(sys.platform == "win32", reason="it limits the file descriptors")
async def test_without_a_worker_one_task_fails_and_the_rest_wait_for_one(local_desk, monkeypatch):
    starved = no_file_descriptors()(WorkerProcess)
    monkeypatch.setattr("gtdesk.engine.supervisor.WorkerProcess", starved)
    first = queue(local_desk, sample.succeeds)
    queue(local_desk, sample.succeeds)

    async with running_engine(local_desk) as engine:
        await eventually(lambda: engine.state is EngineState.RUNNING)
        failed = await reaches(local_desk, first, State.FAILED)
        await asyncio.sleep(3 * TICK_SECONDS)
        assert "Too many open files" in failed.summary
        assert states(local_desk) == [State.FAILED, State.WAITING, State.WAITING]
        monkeypatch.setattr("gtdesk.engine.supervisor.WorkerProcess", WorkerProcess)
        await eventually(lambda: states(local_desk)[1:] == [State.EXECUTED] * 2)

    assert [row.parent_id for row in all_tasks(local_desk)[1:]] == [None, first]


def test_a_task_that_misses_the_store_is_repeated_but_not_for_ever(local_desk):
    queue(local_desk, sample.misses_the_store)

    assert [row.cause for row in work_off_here(local_desk)[1:]] == [Cause.OUTAGE] * 10


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a worker's memory")
def test_exhausting_memory_costs_only_that_task(local_desk):
    queue(local_desk, sample.exhausts_memory)
    queue(local_desk, sample.succeeds)

    greedy, following = work_off(local_desk)

    assert (greedy.summary, following.state) == ("It ran out of memory.", State.EXECUTED)


@pytest.mark.skipif(sys.platform == "win32", reason="it limits the size of files")
@pytest.mark.needs_a_file
def test_a_full_disk_fails_the_task_and_harms_nothing(local_desk):
    load_family(local_desk, DRIFTED_DUMP, follow_ups=False)
    before = holdings.check_now(local_desk)
    queue(local_desk, sample.rebuilds_on_a_full_disk)
    queue(local_desk, sample.succeeds)

    cramped, following = work_off(local_desk)

    assert (cramped.state, following.state) == (State.FAILED, State.EXECUTED)
    assert "disk" in cramped.summary
    assert holdings.check_now(local_desk) == before != []


def test_a_flood_is_cut_and_a_huge_trace_is_kept(desk):
    flood, huge = queue(desk, sample.floods), queue(desk, sample.leaves_a_huge_trace)

    work_off(desk)

    log = log_of(desk, flood)
    assert (len(log), log[1]) == (MOST_LOG_LINES, "line 0")
    assert log[-1].startswith("The log is full")
    assert max(len(log[0]), len(row_of(desk, flood).summary)) < LINE_LENGTH + 10
    assert tasks.details(desk, huge).trace.count("<b>\ufffd🙂\ufffd</b>") == 100_000


async def test_model_runs_go_three_at_a_time_and_never_two_for_one_object(local_desk):
    ids = [queue(local_desk, sample.asks_model, CLIENT, id_) for id_ in (1, 1, 2, 3, 4)]

    async with running_engine(local_desk) as engine:
        await reaches(local_desk, queue(local_desk, sample.succeeds), State.EXECUTED)
        await eventually(lambda: len(engine.running_tasks) == 3)
        assert {task.id for task in engine.running_tasks} == {ids[0], ids[2], ids[3]}
        tasks.interrupt(local_desk, ids[0])
        await reaches(local_desk, ids[1], State.RUNNING)
        assert row_of(local_desk, ids[4]).state is State.WAITING


def test_the_number_of_model_runs_at_a_time_follows_its_setting(local_desk):
    with local_desk.store.write() as db:
        PARALLEL_MODEL_RUNS.write(db, 2)
    for client_id in range(4):
        queue(local_desk, sample.asks_model, CLIENT, client_id)
    dispatcher = dispatcher_of(local_desk)

    assert len(dispatcher.turn([]).claimed) == 2


def test_a_running_task_is_not_deleted_and_cannot_write_once_it_was_given_up(local_desk):
    task_id = queue(local_desk, sample.queues_another)
    dispatcher = dispatcher_of(local_desk)
    (claimed,) = dispatcher.turn([]).claimed
    with local_desk.store.write() as db:
        assert rows.delete_unless_running(db, [task_id]) == 0
    dispatcher.turn([RunReport(claimed, outcome=RunOutcome(State.ZOMBIE_CLEARED, "given up"))])

    assert performed_here(local_desk, claimed).outcome.state is State.INTERRUPTED
    assert [row.id for row in all_tasks(local_desk)] == [task_id]


def test_a_paused_queue_starts_nothing_until_it_is_resumed(desk):
    queue(desk, sample.succeeds)

    control.pause(desk, Queue.MAIN)
    assert control.status(desk) == control.EngineStatus(False, {Queue.MAIN: pauses.PAUSED})
    assert [row.state for row in work_off_here(desk)] == [State.WAITING]
    control.resume(desk, Queue.MAIN)
    assert [row.state for row in work_off_here(desk)] == [State.EXECUTED]


def test_a_row_set_back_runs_again_and_an_unknown_state_is_unavailable(desk):
    again, odd = queue(desk, sample.crashes), queue(desk, sample.succeeds)
    work_off_here(desk)
    with desk.store.write() as db:
        db.execute(update(task).where(task.c.id == again).values(state=State.WAITING))
        db.execute(update(task).where(task.c.id == odd).values(state=42))

    assert [row.state for row in work_off_here(desk)] == [State.FAILED, State.UNKNOWN]


@pytest.mark.parametrize("type_", [sample.waits_uninterruptibly, sample.spins])
async def test_a_quit_cuts_off_queues_again_and_leaves_no_process(local_desk, type_):
    async with running_engine(local_desk):
        task_id = queue(local_desk, type_)
        await eventually(lambda: log_of(local_desk, task_id))

    cut_off, repeat = all_tasks(local_desk)
    assert (cut_off.state, repeat.state) == (State.INTERRUPTED, State.WAITING)
    assert (repeat.cause, repeat.parent_id) == (Cause.QUIT, task_id)
    assert multiprocessing.active_children() == []


async def test_a_patient_quit_lets_the_running_task_finish_and_starts_no_other(
    local_desk, tmp_path
):
    first = queue(local_desk, sample.writes_on_cue, argument=str(tmp_path / "cue"))
    queue(local_desk, sample.succeeds)

    async with running_engine(local_desk) as engine:
        await eventually(lambda: log_of(local_desk, first))
        engine.stop(wait=True)
        (tmp_path / "cue").touch()
        await eventually(lambda: engine.state is EngineState.STOPPED)

    assert states(local_desk) == [State.EXECUTED, State.WAITING]


async def test_a_quit_does_not_wait_for_a_blocked_store(local_desk, monkeypatch):
    monkeypatch.setattr("gtdesk.engine.engine.QUIT_SECONDS", 0.2)
    async with running_engine(local_desk) as engine:
        await eventually(lambda: engine.state is EngineState.RUNNING)
        with local_desk.store.write():
            engine.stop()
            await eventually(lambda: engine.state is EngineState.STOPPED, seconds=20)

    await eventually(lambda: not local_desk.store.has_engine())


async def test_background_jobs_live_while_the_engine_leads_and_outlive_their_failures(
    local_desk, monkeypatch
):
    monkeypatch.setattr(background, "RESTART_SECONDS", 0.01)
    events = []

    async def listener():
        events.append("start")
        if events.count("start") == 1:
            raise OSError("port in use")
        try:
            await asyncio.Event().wait()
        finally:
            events.append("end")

    chores = []
    engine = control.new_engine(local_desk)
    engine.background_jobs += [
        listener,
        background.every(timedelta(seconds=0.01), lambda: chores.append("done")),
    ]
    running = asyncio.create_task(engine.run())
    await eventually(lambda: len(events) == 2 and len(chores) > 2)
    engine.stop()
    await running

    assert events == ["start", "start", "end"]


async def test_a_job_that_watches_the_store_runs_after_a_change_and_not_without(
    local_desk, monkeypatch
):
    monkeypatch.setattr(background, "CLOCK_CHECK_SECONDS", 0.01)
    rounds = []
    engine = control.new_engine(local_desk)
    engine.background_jobs[:] = [
        background.every(
            timedelta(days=1),
            lambda: rounds.append(len(all_tasks(local_desk))),
            lambda: engine.changes_seen,
        )
    ]
    skip_imminent_schedules(local_desk)
    running = asyncio.create_task(engine.run())
    await eventually(lambda: rounds)
    queue(local_desk, sample.succeeds, due_at=clock.now() + timedelta(days=1))
    await eventually(lambda: rounds[-1] == 1)
    await asyncio.sleep(0.3)
    engine.stop()
    await running

    assert len(rounds) <= engine.changes_seen + 1


@pytest.mark.needs_a_file
async def test_a_local_store_is_backed_up_while_its_engine_runs(local_desk, tmp_path):
    async with running_engine(local_desk):
        await eventually(lambda: list(tmp_path.glob("desk.db.backups/daily-*.db.gz")), seconds=20)


@pytest.mark.needs_a_file
def test_a_store_that_only_scripts_run_is_backed_up_too(local_desk, tmp_path):
    assert gtdesk(local_desk.store.address, "run", "--until-idle") == 0
    assert len(list(tmp_path.glob("desk.db.backups/daily-*.db.gz"))) == 1
