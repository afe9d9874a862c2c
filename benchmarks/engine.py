"""The engine beside Procrastinate: uv run --group bench python -m benchmarks.engine

All contenders run one task at a time, keep their history and commit durably. They take turns
all along, so that a busy moment of the machine hits them alike. Exits 1 if a target is missed.
"""

import argparse
import asyncio
import multiprocessing
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache, partial
from pathlib import Path

from sqlalchemy import insert, literal, select

from benchmarks.stopwatch import stopwatch
from gtdesk import clock
from gtdesk.desk import Desk
from gtdesk.desk.automatic_backups import back_up_if_due
from gtdesk.desk.engine import new_engine
from gtdesk.queue import Cause, State, Task, rows
from gtdesk.queue.catalogue import TASK_SOURCES
from gtdesk.queue.outcomes import RunOutcome
from gtdesk.store.schema.base import UtcDateTime
from gtdesk.store.schema.tasks import task, task_cause, task_run
from gtdesk.tasks.cleanups import delete_unconfirmed_registrations as empty_task

TASKS_PER_ROUND, DELAYS_PER_ROUND = 500, 20
SETTLING_SECONDS, IDLE_SECONDS = 2, 10
PEER, SQLITE, POSTGRES = "Procrastinate", "SQLite", "PostgreSQL"
ELSEWHERE = "queued by another process"


class Ours:
    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self._ends: asyncio.Queue[tuple[Task, RunOutcome]] = asyncio.Queue()

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        engine = new_engine(self.desk)
        engine.on_outcome = lambda task, outcome: self._ends.put_nowait((task, outcome))
        running = asyncio.create_task(engine.run())
        await self.delay()  # the worker is warm once it has run a task
        await asyncio.sleep(SETTLING_SECONDS)  # for the housekeeping of an engine's start
        yield
        engine.stop()
        await running

    async def tasks_per_second(self, count: int) -> float:
        with self.desk.store.write() as db:
            for _ in range(count):
                rows.enqueue(db, empty_task, cause=Cause.PERSON)
        ends = [await self._ends.get() for _ in range(count)]
        assert all(outcome.state is State.EXECUTED for _, outcome in ends)
        return (count - 1) / (ends[-1][0].started_at - ends[0][0].started_at).total_seconds()

    async def delay(self) -> float:
        return await self._since(queue_stopwatch(self.desk))

    async def delay_from(self, process: ProcessPoolExecutor) -> float:
        queued = process.submit(queue_stopwatch_at, self.desk.store.address)
        return await self._since(await asyncio.wrap_future(queued))

    async def idle_share_of_a_core(self) -> float:
        """Of the engine's process; an idle worker sleeps in a read."""
        async with self.working():
            before = time.process_time()
            await asyncio.sleep(IDLE_SECONDS)
            return (time.process_time() - before) / IDLE_SECONDS

    async def _since(self, queued_at: float) -> float:
        _, outcome = await self._ends.get()
        return float(outcome.summary) - queued_at


@cache
def open_desk(address: str) -> Desk:
    return Desk.open(address, task_sources=(*TASK_SOURCES, "benchmarks.stopwatch"))


def queue_stopwatch(desk: Desk) -> float:
    queued_at = time.time()
    with desk.store.write() as db:
        rows.enqueue(db, stopwatch, cause=Cause.PERSON)
    return queued_at


def queue_stopwatch_at(address: str) -> float:
    return queue_stopwatch(open_desk(address))


def add_history(desk: Desk, count: int) -> None:
    """Finished tasks, each with its cause and the summary of its run."""
    numbers = select(literal(1).label("n")).cte(recursive=True)
    numbers = numbers.union_all(select(numbers.c.n + 1).where(numbers.c.n < count))
    now = literal(clock.now(), UtcDateTime)
    codes = {"type_id": empty_task.id, "priority": empty_task.priority, "state": State.EXECUTED}
    finished = {key: literal(int(code)) for key, code in codes.items()}
    finished |= dict.fromkeys(("created_at", "due_at", "started_at", "ended_at"), now)
    tasks = select(*finished.values()).select_from(numbers)
    run_keys = ["type_id", "state", "started_at", "ended_at"]
    with desk.store.write() as db:
        db.execute(insert(task).from_select(list(finished), tasks))
        runs = select(task.c.id, *(task.c[key] for key in run_keys))
        db.execute(insert(task_run).from_select(["task_id", *run_keys], runs))
        causes = select(task.c.id, literal(Cause.SCHEDULE.value))
        db.execute(insert(task_cause).from_select(["task_id", "kind"], causes))
        if db.dialect.name == "postgresql":
            db.exec_driver_sql("ANALYZE")  # as autovacuum would have, while the history grew


async def measure(rounds: int, history: int) -> bool:
    from benchmarks.procrastinate_peer import Procrastinate  # workers import this module too
    from tests.support.postgres import PostgresServer

    rates, waits = defaultdict(list), defaultdict(list)
    async with AsyncExitStack() as stack:
        server = stack.enter_context(PostgresServer())
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        spawn = multiprocessing.get_context("spawn")
        process = stack.enter_context(ProcessPoolExecutor(1, spawn))
        peer = Procrastinate(stack.enter_context(server.database()))
        await stack.enter_async_context(peer.opened())
        ours = {}
        for rows_before in (0, history):
            addresses = {
                SQLITE: str(folder / f"{rows_before}.db"),
                POSTGRES: stack.enter_context(server.database()),
            }
            for name, address in addresses.items():
                desk = stack.enter_context(open_desk(address))
                if rows_before:
                    add_history(desk, rows_before)
                back_up_if_due(desk)  # or the engine would, amid the first round
                ours[name, rows_before] = Ours(desk)
        server.execute("CHECKPOINT")
        contenders = {(PEER, 0): peer, **ours}
        delays = {key: contender.delay for key, contender in contenders.items()}
        for rows_before in (0, history):
            delays[ELSEWHERE, rows_before] = partial(ours[SQLITE, rows_before].delay_from, process)
        async with AsyncExitStack() as working:
            for contender in contenders.values():
                await working.enter_async_context(contender.working())
            for _ in range(rounds):
                for key, contender in contenders.items():
                    rates[key].append(await contender.tasks_per_second(TASKS_PER_ROUND))
                for key, delay in [*delays.items()] * DELAYS_PER_ROUND:
                    await asyncio.sleep(random.uniform(0.01, 0.05))  # out of step with any polling
                    waits[key].append(await delay())
        idle = {name: await ours[name, history].idle_share_of_a_core() for name in addresses}
    rate = {key: statistics.median(values) for key, values in rates.items()}
    wait = {key: statistics.median(values) * 1000 for key, values in waits.items()}
    return report(rate, wait, idle, history)


def report(
    rate: dict[tuple[str, int], float],
    wait: dict[tuple[str, int], float],
    idle: dict[str, float],
    history: int,
) -> bool:
    for (name, rows_before), milliseconds in wait.items():
        speed = f"{rate[name, rows_before]:6.0f} tasks/s" if name != ELSEWHERE else " " * 14
        print(f"{name:26} {rows_before:9,} rows {speed} {milliseconds:6.2f} ms to start")
    targets = []
    for name in (SQLITE, POSTGRES):
        print(f"{name}: rate / {PEER}'s {rate[name, 0] / rate[PEER, 0]:.2f}")
        targets += [
            (f"{name}: ms to start", max(wait[name, 0], wait[name, history]), 10.0),
            (f"{name}: delay, full / empty", wait[name, history] / wait[name, 0], 1.2),
            (f"{name}: idle, % of a core", idle[name] * 100, 1.0),
        ]
    slowest = max(wait[ELSEWHERE, 0], wait[ELSEWHERE, history])
    targets.append((f"{SQLITE}: ms, {ELSEWHERE}", slowest, 100.0))
    for title, value, target in targets:
        verdict = "met" if value <= target else "MISSED"
        print(f"{title:42} {value:6.2f}  at most {target:5}  {verdict}")
    return all(value <= target for _, value, target in targets)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--history", type=int, default=1_000_000, help="finished rows")
    options = parser.parse_args()
    sys.exit(0 if asyncio.run(measure(options.rounds, options.history)) else 1)
