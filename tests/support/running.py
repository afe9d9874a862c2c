"""Ways to run a desk's tasks in a test."""

import asyncio
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from sqlalchemy import true

from gtdesk import clock
from gtdesk.abilities import Ability
from gtdesk.cli.app import run as run_command
from gtdesk.desk import tasks
from gtdesk.desk.engine import new_engine
from gtdesk.engine.dispatcher import Dispatcher
from gtdesk.engine.supervisor import RunReport
from gtdesk.engine.worker import WorkerRun, perform
from gtdesk.queue import Cause, rows, schedules
from gtdesk.queue.listing import TaskFilter
from gtdesk.tasks.alerts import EVALUATE_ALERTS


def queue(desk, type_, entity=None, entity_id=None, **options):
    """Queue a task as the system would, without the checks that a person's request gets."""
    with desk.store.write() as db:
        return rows.enqueue(db, type_, entity, entity_id, **{"cause": Cause.CHANGE, **options})


def all_tasks(desk):
    """Oldest first."""
    return tasks.page(desk, TaskFilter(sort_key="id", descending=False))


def row_of(desk, task_id):
    return tasks.details(desk, task_id).row


def work_off(desk):
    """Run what is due with the real engine and workers. Returns all task rows, oldest first."""
    asyncio.run(new_engine(desk).run(until_idle=True))
    return all_tasks(desk)


def dispatcher_of(desk):
    """For a test that takes the engine's turns by hand."""
    return Dispatcher(desk.store, desk.catalogue, lambda db, zombie: None, offline=desk.offline)


def work_off_here(desk):
    """Like `work_off`, but in this process, for tests of a subject that run tasks many times."""
    dispatcher = dispatcher_of(desk)
    reports = []
    while claimed := dispatcher.turn(reports).claimed:
        reports = [performed_here(desk, task) for task in claimed]
    return all_tasks(desk)


def performed_here(desk, task):
    run = WorkerRun(
        task, desk.store, true(), report=lambda message: None, is_stopped=lambda task: False
    )
    return RunReport(task, outcome=perform(desk.catalogue[task.type_id], run))


def skip_imminent_schedules(desk):
    """A test that leaves the clock alone must not get a task because of when it happens to run."""
    if clock.offset() or desk.why_not(Ability.RUN_TASKS) or not desk.can_write:
        return
    now = clock.now()
    soon = now + timedelta(minutes=3)
    with desk.store.write() as db:
        for entry in schedules.entries(db, desk.catalogue):
            is_idle = entry.type is EVALUATE_ALERTS and soon.date() == now.date()
            if entry.served_until is None and entry.next_time(now) < soon and not is_idle:
                schedules.mark_served(db, entry.type.id, soon)


@asynccontextmanager
async def running_engine(desk, **options):
    skip_imminent_schedules(desk)
    engine = new_engine(desk, **options)
    running = asyncio.create_task(engine.run())
    try:
        yield engine
    finally:
        engine.stop()
        await asyncio.wait_for(running, 30)


_ENGINE_PROGRAM = """
import asyncio, sys
from gtdesk.cli.engine import run_engine
from gtdesk.desk import Desk
desk = Desk.open(sys.argv[1], task_sources=tuple(sys.argv[2:]))
asyncio.run(run_engine(desk, until_idle=False))
"""


@contextmanager
def engine_process(desk):
    """`gtdesk run` in a process of its own, with all task types of `desk`."""
    skip_imminent_schedules(desk)
    command = [sys.executable, "-c", _ENGINE_PROGRAM, desk.store.address, *desk.catalogue.sources]
    root = Path(__file__).parents[2]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def workers_of(engine_pid):
    """The ids of an engine's worker processes. Linux only."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_child = _status(process.name)[1] == str(engine_pid)
            if is_child and b"spawn_main" in (process / "cmdline").read_bytes():
                found.append(int(process.name))
    return found


def is_alive(pid):
    with suppress(OSError):
        return _status(pid)[0] != "Z"
    return False


def _status(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def log_of(desk, task_id):
    return [line for _, line in tasks.details(desk, task_id).log]


async def eventually(condition, seconds=60):
    """Wait until `condition()` is true, and return its value."""
    async with asyncio.timeout(seconds):
        while not (value := condition()):
            await asyncio.sleep(0.02)
    return value


async def reaches(desk, task_id, state):
    await eventually(lambda: row_of(desk, task_id).state is state)
    return row_of(desk, task_id)


def gtdesk(address, *arguments):
    """Call the command line in this process and return its exit code; `capsys` has the output."""
    return run_command(["--db", str(address), *map(str, arguments)])
