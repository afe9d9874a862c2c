"""Kills workers, engines and the database at random moments.

GTDESK_KILLS sets the number of kills on each database, and GTDESK_SEED their order and delays.
"""

import asyncio
import itertools
import os
import random
import signal
import sys
from collections import Counter
from contextlib import ExitStack, suppress

import pytest
from sqlalchemy import func, select

from gtdesk.desk.engine import new_engine
from gtdesk.queue import Cause, State
from gtdesk.queue.codes import UNFINISHED
from gtdesk.queue.entities import CLIENT
from gtdesk.store.schema import metadata
from gtdesk.store.schema.tasks import task_log, task_run
from gtdesk.tasks.cleanups import delete_unconfirmed_registrations as empty_task
from gtdesk.tasks.ledger import REBUILD_HOLDINGS
from tests.support import sample_tasks as sample
from tests.support.family import load_family
from tests.support.running import (
    all_tasks,
    engine_process,
    eventually,
    queue,
    work_off_here,
    workers_of,
)

KILLS = int(os.environ.get("GTDESK_KILLS", 8))
SEED = int(os.environ.get("GTDESK_SEED", 1))
EMPTY_TASKS = 10
HOLDINGS = [
    metadata.tables[f"hold_{name}"]
    for name in ("securityaccount_security", "cashaccount_balance", "cashaccount_deposit")
]


class Havoc:
    """Two engines on one store, and the ways to hurt them."""

    def __init__(self, desk, stack):
        self._start = lambda: stack.enter_context(engine_process(desk))
        self._engines = [self._start(), self._start()]

    def kill_worker(self):
        for worker in workers_of(self._leader().pid):
            with suppress(ProcessLookupError):
                os.kill(worker, signal.SIGKILL)

    def kill_engine(self):
        leader = self._leader()
        leader.kill()
        self._engines[self._engines.index(leader)] = self._start()

    def _leader(self):
        assert [engine.poll() for engine in self._engines] == [None, None]
        return max(self._engines, key=lambda engine: len(workers_of(engine.pid)))


def holdings(desk):
    with desk.store.read() as db:
        return [
            Counter(db.execute(select(*(c for c in table.c if c.default is None))).all())
            for table in HOLDINGS
        ]


def newest_success(desk):
    with desk.store.read() as db:
        return db.scalar(
            select(func.max(task_run.c.ended_at)).where(task_run.c.state == State.EXECUTED)
        )


def assert_no_task_is_lost(desk, queued):
    rows = {row.id: row for row in all_tasks(desk)}
    repeats = {row.parent_id: row for row in rows.values() if row.cause is not Cause.TASK}
    assert not [row for row in rows.values() if row.state in UNFINISHED]
    for task_id in queued:
        row = rows[task_id]
        while row.id in repeats:
            assert row.state is not State.EXECUTED
            row = repeats[row.id]
        # The one task that is given up, visibly, is that which crashed twice in a row.
        assert row.state is State.EXECUTED or (row.has_failed and row.cause is Cause.CRASH), row


def assert_no_runs_overlap(desk):
    with desk.store.read() as db:
        marks = select(task_log.c.task_id).where(task_log.c.line == "mark").order_by(task_log.c.id)
        writers = db.scalars(marks).all()
    turns = [task_id for task_id, _ in itertools.groupby(writers)]
    assert len(turns) == len(set(turns))
    assert max(Counter(writers).values()) == 4


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.timeout(120 + 20 * KILLS)
@pytest.mark.slow
async def test_no_kill_loses_a_task_runs_one_twice_at_once_or_tears_holdings(desk, request):
    chance = random.Random(SEED)
    load_family(desk, follow_ups=False)
    queue(desk, REBUILD_HOLDINGS)
    work_off_here(desk)
    whole = holdings(desk)
    with desk.store.read() as db:
        clients = list(CLIENT.names(db))
    queued = []

    with ExitStack() as stack:
        havoc = Havoc(desk, stack)
        blows = [havoc.kill_worker, havoc.kill_engine]
        if desk.store.address.startswith("postgresql"):
            blows.append(request.getfixturevalue("postgres").restart)
        for _ in range(KILLS):
            before = newest_success(desk)
            for _ in range(2):
                queued.append(queue(desk, sample.leaves_marks))
                queue(desk, REBUILD_HOLDINGS, CLIENT, chance.choice(clients))
            # Between empty tasks the worker hands over by itself, which kills must hit too.
            queued += [
                queue(desk, empty_task, priority=sample.leaves_marks.priority)
                for _ in range(EMPTY_TASKS)
            ]
            await eventually(lambda before=before: newest_success(desk) != before)
            await asyncio.sleep(chance.uniform(0, 0.4))
            chance.choice(blows)()
            assert holdings(desk) == whole
    await new_engine(desk).run(until_idle=True)

    assert {Cause.CRASH, Cause.OUTAGE} & {row.cause for row in all_tasks(desk)}, "no kill hit"
    assert_no_task_is_lost(desk, queued)
    assert_no_runs_overlap(desk)
    assert holdings(desk) == whole
