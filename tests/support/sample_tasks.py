"""Task types that exist only in tests. They behave well or badly on purpose."""

import itertools
import os
import time
from datetime import timedelta
from pathlib import Path

from sqlalchemy import insert

from gtdesk import clock
from gtdesk.errors import DeskError
from gtdesk.queue import Duplicates, Queue, task_type
from gtdesk.queue.entities import CLIENT
from gtdesk.store import StoreUnavailable
from gtdesk.store.schema.tasks import task_log
from gtdesk.tasks.ledger import REBUILD_HOLDINGS

ANY_CLIENT = (None, CLIENT)


def sample(type_id, **options):
    return lambda work: task_type(type_id, title=work.__name__, description="", **options)(work)


def until_stopped(run):
    run.log("waiting to be stopped")
    while True:
        run.progress(1, 4, "waiting")
        time.sleep(0.01)


@sample(101, entities=ANY_CLIENT)
def succeeds(run):
    run.log("said hello")
    return f"done in process {os.getpid()}"


@sample(102)
def crashes(run):
    return {}["<b>missing</b>"]


@sample(103)
def refuses(run):
    raise DeskError("The price file is empty.")


@sample(104, interruptible=True)
def waits(run):
    until_stopped(run)


@sample(105)
def waits_uninterruptibly(run):
    until_stopped(run)


@sample(106, queue=Queue.LANGUAGE_MODEL, interruptible=True, entities=ANY_CLIENT)
def asks_model(run):
    until_stopped(run)


@sample(107, timeout=timedelta(seconds=0.3), interruptible=True)
def overruns(run):
    until_stopped(run)


@sample(108, timeout=timedelta(seconds=0.3), interruptible=True)
def hangs(run):
    time.sleep(3600)


@sample(109)
def kills_its_worker(run):
    os._exit(9)


@sample(110)
def queues_another(run):
    with run.write() as db:
        run.follow_up(db, succeeds)
    return "queued"


@sample(111, duplicates=Duplicates.ONE_WAITING, entities=ANY_CLIENT)
def waits_once(run):
    return "done"


@sample(112, duplicates=Duplicates.COVERED_BY_RUN, entities=ANY_CLIENT)
def covers_its_twins(run):
    return "done"


@sample(113, needs_network=True)
def downloads(run):
    return "downloaded"


def hold_the_gil(run):
    run.log("spinning")
    time.sleep(0.05)  # for the line to get out
    return str(sum(itertools.repeat(1)))


@sample(114)
def spins(run):
    return hold_the_gil(run)


@sample(115, queue=Queue.LANGUAGE_MODEL, timeout=timedelta(seconds=0.3))
def spins_past_its_timeout(run):
    return hold_the_gil(run)


@sample(116)
def exhausts_memory(run):
    # Zeroed memory is only reserved, so the machine is safe even if the limit fails.
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return str(len([bytes(2**28) for _ in range(physical // 2**28 + 16)]))


@sample(117)
def floods(run):
    run.log("x" * 1_000_000)
    for number in range(100_000):
        run.log(f"line {number}")
        run.progress(number, 100_000)
    return "y" * 1_000_000


@sample(118)
def leaves_a_huge_trace(run):
    raise ValueError("<b>\0🙂\ud800</b>" * 100_000)


@sample(119)
def misses_the_store(run):
    raise StoreUnavailable("The store is away.")


@sample(120, duplicates=Duplicates.ONE_UNFINISHED)
def runs_alone(run):
    return "done"


def leave_mark(run):
    """Unlike `run.log`, through a transaction of the task's own."""
    with run.write() as db:
        mark = {"task_id": run.task.id, "logged_at": clock.now(), "line": "mark"}
        db.execute(insert(task_log), mark)
        time.sleep(0.01)


@sample(121, entities=ANY_CLIENT)
def leaves_marks(run):
    for _ in range(4):
        leave_mark(run)
    return "marked"


@sample(122)
def writes_on_cue(run):
    """Its argument is the path of a file, which appears as the cue and is deleted as the answer."""
    cue = Path(run.task.argument)
    run.log("ready")
    while not cue.exists():
        run.check_stop()
        time.sleep(0.01)
    try:
        leave_mark(run)
    finally:
        cue.unlink()
    return "written"


@sample(123)
def rebuilds_on_a_full_disk(run):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        return REBUILD_HOLDINGS.work(run)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@sample(124, needs_network=True)
def downloads_for_ever(run):
    until_stopped(run)


@sample(130)
def is_quiet(run):
    return "done"


@sample(131, queue=Queue.LANGUAGE_MODEL)
def asks_model_and_queues_another(run):
    return queues_another.work(run)
