"""One engine per store, whatever happens to it or to the database."""

import asyncio
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from gtdesk.desk import Desk
from gtdesk.desk.engine import new_engine
from gtdesk.engine.engine import EngineState
from gtdesk.queue import Cause, State
from gtdesk.store import StoreUnavailable
from tests.conftest import SAMPLE_TASKS
from tests.support import sample_tasks as sample
from tests.support.running import (
    all_tasks,
    dispatcher_of,
    engine_process,
    eventually,
    is_alive,
    log_of,
    queue,
    reaches,
    running_engine,
    workers_of,
)

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


@pytest.fixture
def shared_desk(postgres_address):
    with Desk.open(postgres_address, task_sources=(SAMPLE_TASKS,)) as desk:
        yield desk


def history(desk):
    return [(row.state, row.cause) for row in all_tasks(desk)]


@on_linux
async def test_a_second_engine_takes_over_and_no_spinning_worker_outlives_the_first(desk):
    spinning = queue(desk, sample.spins)
    with engine_process(desk) as first:
        await eventually(lambda: log_of(desk, spinning))
        (worker,) = workers_of(first.pid)
        async with running_engine(desk) as second:
            await eventually(lambda: second.state is EngineState.STANDING_BY)

            first.kill()

            await eventually(lambda: not is_alive(worker))
            (repeat,) = await eventually(lambda: second.running_tasks)
            assert history(desk)[0][0] is State.ZOMBIE_CLEARED
            assert history(desk)[1] == (State.RUNNING, Cause.CRASH)
            await eventually(lambda: log_of(desk, repeat.id))


@on_linux
async def test_sigterm_stops_the_command_cleanly(local_desk):
    task_id = queue(local_desk, sample.waits)
    with engine_process(local_desk) as engine:
        await eventually(lambda: log_of(local_desk, task_id))
        (worker,) = workers_of(engine.pid)

        engine.terminate()

        assert engine.wait(30) == 0
    assert not is_alive(worker)
    assert history(local_desk) == [(State.INTERRUPTED, Cause.CHANGE), (State.WAITING, Cause.QUIT)]


@on_linux
async def test_a_sleeping_engine_loses_the_lock_and_its_worker_cannot_write(shared_desk, tmp_path):
    desk, cue = shared_desk, tmp_path / "cue"
    task_id = queue(desk, sample.writes_on_cue, argument=str(cue))
    with engine_process(desk) as engine:
        await eventually(lambda: log_of(desk, task_id))
        (worker,) = workers_of(engine.pid)

        engine.send_signal(signal.SIGSTOP)
        await eventually(lambda: not desk.store.has_engine())
        cue.touch()
        await eventually(lambda: not cue.exists())
        assert log_of(desk, task_id) == ["ready"]

        engine.send_signal(signal.SIGCONT)
        cue.touch()
        await eventually(lambda: history(desk)[-1] == (State.EXECUTED, Cause.OUTAGE))
        assert not is_alive(worker)


async def test_restarts_of_the_database_are_ridden_out_and_lose_no_task(shared_desk, postgres):
    desk = shared_desk
    async with running_engine(desk) as engine:
        queue(desk, sample.waits)
        for _ in range(2):
            await eventually(lambda: engine.running_tasks)
            postgres.stop()
            try:
                await eventually(lambda: engine.state is EngineState.AWAITING_STORE)
            finally:
                postgres.start()
            await eventually(lambda: engine.state is EngineState.RUNNING)
        await eventually(lambda: engine.running_tasks)

        assert history(desk)[1:] == [
            (State.INTERRUPTED, Cause.OUTAGE),
            (State.RUNNING, Cause.OUTAGE),
        ]


@pytest.mark.parametrize("has_happened", [True, False])
def test_a_commit_of_unknown_outcome_strands_no_row(local_desk, monkeypatch, has_happened):
    queue(local_desk, sample.succeeds)
    dispatcher = dispatcher_of(local_desk)

    def lose_the_answer(db, *, writing):
        if has_happened:
            db.commit()
        raise StoreUnavailable

    with monkeypatch.context() as patch:
        patch.setattr(local_desk.store, "_commit", lose_the_answer)
        with pytest.raises(StoreUnavailable):
            dispatcher.turn([])
    (claimed,) = dispatcher.turn([]).claimed

    unfinished = [row for row in all_tasks(local_desk) if row.state is not State.INTERRUPTED]
    assert [row.id for row in unfinished] == [claimed.id]


async def test_until_idle_waits_for_the_engine_that_leads_and_hears_of_failures(
    local_desk, tmp_path
):
    slow = queue(local_desk, sample.writes_on_cue, argument=str(tmp_path / "cue"))
    queue(local_desk, sample.refuses)
    script, heard = new_engine(local_desk), []
    script.on_outcome = lambda task, outcome: heard.append(outcome.state)

    async with running_engine(local_desk):
        await reaches(local_desk, slow, State.RUNNING)
        waiting = asyncio.create_task(script.run(until_idle=True))
        await eventually(lambda: script.state is EngineState.STANDING_BY)
        await asyncio.sleep(0.5)
        (tmp_path / "cue").touch()
        await asyncio.wait_for(waiting, 30)

    assert heard == [State.EXECUTED, State.FAILED]


def test_asking_for_the_engine_is_never_taken_for_one(local_desk):
    with ThreadPoolExecutor(3) as threads:
        answers = set(threads.map(lambda _: local_desk.store.has_engine(), range(300)))

    assert answers == {False}
