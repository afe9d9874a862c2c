"""Times the monitor with 1,000,000 task rows beside 1,000, and its frames while task 55 runs.

    uv run python -m benchmarks.monitor FOLDER [--rows 1000000] [--rounds 3]

FOLDER holds the data set "large". The stores take turns, each time in a new process with the real
window. The figures are medians of these rounds. Exits 1 if a target is missed.
"""

import argparse
import asyncio
import gc
import multiprocessing
import os
import random
import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median

from PySide6.QtCore import qInstallMessageHandler
from sqlalchemy import delete, func, insert, select, true

from gtdesk import clock
from gtdesk.desk import Desk, insights, schedules, tasks
from gtdesk.desk.health import health
from gtdesk.desk.importing import import_file
from gtdesk.gui import timers
from gtdesk.gui.app.session import qt_loop
from gtdesk.gui.monitor.filters import StatusFilter
from gtdesk.gui.monitor.task_table import FilterState
from gtdesk.queue import State
from gtdesk.queue.codes import UNFINISHED
from gtdesk.queue.folding import unfolded
from gtdesk.store.bulk import insert_rows
from gtdesk.store.schema.holdings import totals_state
from gtdesk.store.schema.tasks import task, task_run, task_trace
from gtdesk.tasks.ledger import DAILY_TOTALS
from tests.support.running import eventually, queue, work_off_here
from tests.support.window import application, go_to, open_window

FEW = 1000
REPEAT = 5  # within a round
OTHER_SORTS = ("ended_at", "duration", "state", "type")
FRAME_MILLISECONDS = 16
LARGE_NOW = datetime(2022, 12, 28, 22, 30, tzinfo=UTC)
RARE_TYPE = 41
WHOLE_TYPES, TYPES_PER_SECURITY = (15, 30, 44, 45, 50, 52, 54, 55, 57), (31, 32, 35)
LONG_TRACE = "\tat grafioschtrader.Feed.load(Feed.java:123456789)\n" * 20_000
SECURITIES, FAILURE_RATE = 200, 0.02
TASK_KEYS = ("type_id", "entity", "entity_id", "state", "started_at", "ended_at")


def history(count: int):
    """A task every 30 seconds until now. One type ran only at the very beginning."""
    chance, now = random.Random(1), clock.now()
    for number in range(count):
        type_id = RARE_TYPE if number < 5 else chance.choice(WHOLE_TYPES + TYPES_PER_SECURITY)
        about = ("Security", chance.randrange(SECURITIES))
        has_failed = chance.random() < FAILURE_RATE
        start = now - timedelta(seconds=30 * (count - number))
        yield (
            type_id,
            *(about if type_id in TYPES_PER_SECURITY else (None, None)),
            int(State.FAILED if has_failed else State.EXECUTED),
            start,
            start + timedelta(seconds=chance.random() * 20),
            start,
            start,
            20,
            f"java.io.IOException: no answer {chance.randrange(9)}" if has_failed else None,
        )


def fill(store: Path, count: int) -> None:
    with Desk.open(store) as desk, desk.store.write() as db:
        columns = task.c[(*TASK_KEYS, "created_at", "due_at", "priority", "short_trace")]
        insert_rows(db, task, list(columns), history(count))
        runs = select(task.c.id, *task.c[TASK_KEYS], task.c.short_trace, ~true())
        keys = ["task_id", *TASK_KEYS, "summary", "stop_requested"]
        db.execute(insert(task_run).from_select(keys, runs))
        newest = db.scalar(select(func.max(task.c.id)))
        db.execute(insert(task_trace), {"task_id": newest, "trace": LONG_TRACE})


async def until_painted(table, act) -> float:
    loaded = asyncio.Event()
    table.loaded.connect(loaded.set)
    began = time.perf_counter()
    act()
    await loaded.wait()
    table.viewport().repaint()
    seconds = time.perf_counter() - began
    table.loaded.disconnect(loaded.set)
    return seconds


@asynccontextmanager
async def frames(table):
    """Repaints the table sixty times a second. Gives a list that then holds the longest gap."""
    moments, longest = [time.perf_counter()], []

    def frame():
        table.viewport().repaint()
        moments.append(time.perf_counter())

    timer = timers.every(table, FRAME_MILLISECONDS, frame)
    yield longest
    timer.stop()
    longest.append(max(b - a for a, b in pairwise([*moments, time.perf_counter()])))


async def idle_gap(table, seconds: float) -> float:
    async with frames(table) as longest:
        await asyncio.sleep(seconds)
    return longest[0]


def sort_by(table, key: str) -> None:
    keys = [column.key for column in table.rows_model.columns]
    table.column_settings.sort_by(keys.index(key))


async def first_paint(desk: Desk) -> float:
    began = time.perf_counter()
    async with open_window(desk, read_only=True) as window:
        table = go_to(window, "monitor").table
        while not table.rows:
            await asyncio.sleep(0.001)
        window.repaint()
        return time.perf_counter() - began


async def time_filters(table) -> dict[str, float]:
    all_types = frozenset([RARE_TYPE, *WHOLE_TYPES, *TYPES_PER_SECURITY])
    filters = {
        "one type hidden": FilterState(hidden_type_ids=frozenset([50])),
        "one common type": FilterState(hidden_type_ids=all_types - {50}),
        "one rare type": FilterState(hidden_type_ids=all_types - {RARE_TYPE}),
        "executed": FilterState(status=StatusFilter.EXECUTED),
        "all failures": FilterState(status=StatusFilter.FAILED),
        "open failures": FilterState(status=StatusFilter.OPEN_FAILURES),
        "waiting": FilterState(status=StatusFilter.WAITING),
    }

    async def seconds(choices: FilterState) -> float:
        filtering = await until_painted(table, partial(table.choose, choices))
        await until_painted(table, partial(table.choose, FilterState()))
        return filtering

    return {
        f"filter: {name}": median([await seconds(choices) for _ in range(REPEAT)])
        for name, choices in filters.items()
    }


async def time_slow_work(page) -> dict[str, float]:
    """What may take its time, as long as the window goes on drawing."""
    table, trace = page.table, page.pane.ui.trace
    found = {"idle gap": await idle_gap(table, 3)}
    async with frames(table) as longest:
        found["search"] = await until_painted(table, partial(table.choose, FilterState("nowhere")))
        await until_painted(table, partial(table.choose, FilterState()))
        for key in OTHER_SORTS:
            found[f"other sort: {key}"] = await until_painted(table, partial(sort_by, table, key))
    found["gap meanwhile"] = longest[0]
    for _ in range(2):
        await until_painted(table, partial(sort_by, table, "created_at"))
    began = time.perf_counter()
    table.select(table.rows[0].id)
    while trace.document().isEmpty():
        await asyncio.sleep(0.001)
    trace.viewport().repaint()
    return found | {"open a 1 MB trace": time.perf_counter() - began}


async def measure_history(desk: Desk) -> dict[str, float]:
    found = {"first paint": median([await first_paint(desk) for _ in range(REPEAT)])}
    async with open_window(desk, read_only=True) as window:
        window.resize(1280, 720)
        page = go_to(window, "monitor")
        await eventually(lambda: page.table.rows)
        await asyncio.sleep(1)
        found |= await time_filters(page.table)
        for key in ("started_at", "created_at"):
            sort = partial(sort_by, page.table, key)
            sorts = [await until_painted(page.table, sort) for _ in range(REPEAT)]
            found[f"sort by {key}"] = median(sorts)
        found |= await time_slow_work(page)
    peak = re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    return found | {"memory": int(peak[1]) / 1024} | time_reads(desk)


def time_reads(desk: Desk) -> dict[str, float]:
    def seconds(read) -> float:
        began = time.perf_counter()
        read()
        return time.perf_counter() - began

    month = clock.now() - timedelta(days=30)
    reads = {
        "health counts": lambda: health(desk),
        "schedules": lambda: schedules.overview(desk),
        "failure groups": lambda: insights.failure_groups(desk, month),
        "timeline": lambda: insights.timeline(desk, month),
        "durations": lambda: insights.durations(desk, 55),
    }
    return {name: median(seconds(read) for _ in range(REPEAT)) for name, read in reads.items()}


async def measure_frames(desk: Desk) -> dict[str, float]:
    clock.travel_to(LARGE_NOW)
    with desk.store.write() as db:
        db.execute(delete(totals_state))  # so that every day is valued anew
    async with open_window(desk) as window:
        window.resize(1280, 720)
        table = go_to(window, "monitor").table
        await asyncio.sleep(3)  # the first check of the problems ends
        async with frames(table) as longest:
            task_id = await asyncio.to_thread(queue, desk, DAILY_TOTALS)
            await eventually(
                lambda: any(
                    r.id == task_id and r.state not in UNFINISHED for r in unfolded(table.rows)
                ),
                600,
            )
        row = tasks.find(desk, task_id)
        assert row.state is State.EXECUTED, row.summary
        seconds = row.duration.total_seconds()
        return {"busy": longest[0], "idle": await idle_gap(table, seconds), "run": seconds}


def prepare_large(store: Path, folder: Path) -> None:
    clock.travel_to(LARGE_NOW)
    with Desk.open(store) as desk:
        import_file(desk, folder / "server-dump.sql.gz")
        work_off_here(desk)


def in_window(measure, store: Path) -> dict[str, float]:
    os.environ["XDG_CONFIG_HOME"] = tempfile.mkdtemp(dir=store.parent)
    qInstallMessageHandler(lambda *message: None)  # the offscreen platform talks a lot
    runner = asyncio.Runner(loop_factory=lambda: qt_loop(application()))
    gc.freeze()  # as the program does once its code is loaded
    with Desk.open(store) as desk, runner:
        return runner.run(measure(desk))


def in_new_process(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def medians(rounds) -> dict[str, float]:
    return {name: median(figures[name] for figures in rounds) for name in rounds[0]}


def report(name: str, base: float, value: float, target: float | None) -> bool:
    scale, unit = (1, "MB") if name == "memory" else (1000, "ms")
    is_met = target is None or value <= base * target
    verdict = "" if target is None else f"at most {target}x: {'met' if is_met else 'MISSED'}"
    figures = f"{base * scale:9.1f} {value * scale:9.1f} {unit} {value / base:7.2f}x"
    print(f"{name:28}{figures}  {verdict}")
    return is_met


def target_of(name: str) -> float | None:
    if name.startswith(("first", "filter", "sort by")):
        return 2
    return 1.2 if name == "memory" else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as scratch:
        small, big, large = (Path(scratch) / f"{name}.db" for name in ("few", "many", "large"))
        in_new_process(fill, small, FEW)
        in_new_process(fill, big, options.rows)
        in_new_process(prepare_large, large, options.folder)
        turns = ((measure_history, small), (measure_history, big), (measure_frames, large))
        rounds = [
            [in_new_process(in_window, *turn) for turn in turns] for _ in range(options.rounds)
        ]
    few, many, gaps = map(medians, zip(*rounds, strict=True))
    print(f"{'rows':28}{FEW:9,} {options.rows:9,}")
    met = [report(name, few[name], many[name], target_of(name)) for name in few]
    print(f"\n{'longest gap between frames':28}{'idle':>9} {'busy':>9}")
    met.append(report("search and other sorts", many["idle gap"], many["gap meanwhile"], 3))
    met.append(report(f"task 55, {gaps['run']:.1f} s", gaps["idle"], gaps["busy"], 3))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
