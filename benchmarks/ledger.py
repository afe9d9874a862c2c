"""Times tasks 39, 54 and 55 on SQLite, each beside the bare driver on the same rows.

    uv run python -m benchmarks.ledger FOLDER [--times 10] [--repeat 3]

FOLDER holds the data set "large". Exits 1 if a target is missed, and fails if a total disagrees.
"""

import argparse
import multiprocessing
import re
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Column, Table, delete, insert, select, update
from sqlalchemy.dialects import sqlite

from gtdesk import clock
from gtdesk.desk import Desk
from gtdesk.desk.importing import import_file
from gtdesk.ledger.codes import TRADES, TRANSFERS, HoldingTable
from gtdesk.queue import State, TaskType
from gtdesk.store.schema.accounts import account, cash_account, portfolio, security_account
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.holdings import daily_total, totals_state
from gtdesk.store.schema.market import price
from gtdesk.store.schema.tasks import task
from gtdesk.store.schema.users import client
from gtdesk.tasks.ledger import CHECK_HOLDINGS, DAILY_TOTALS, REBUILD_HOLDINGS
from tests.support.ledger_expected import assert_totals_agree
from tests.support.running import all_tasks, queue, work_off_here

LAST_DAY = date(2022, 12, 28)
NOW = datetime(2022, 12, 28, 22, tzinfo=UTC)
HOLDINGS = [table.schema for table in HoldingTable]
ID_STEP = 10_000_000


def run_task(desk: Desk, type_: TaskType) -> float:
    """The seconds that the task takes, without its follow-ups."""
    with desk.store.write() as db:
        db.execute(delete(task))
    queue(desk, type_)
    work_off_here(desk)
    row = all_tasks(desk)[0]
    assert row.state is State.EXECUTED, row.summary
    return row.duration.total_seconds()


def time_tasks(store: Path) -> dict[str, float]:
    clock.travel_to(NOW)
    with Desk.open(store) as desk:
        seconds = {"39": run_task(desk, REBUILD_HOLDINGS), "54": run_task(desk, CHECK_HOLDINGS)}
        with desk.store.write() as db:
            db.execute(delete(totals_state))
        seconds["55"] = run_task(desk, DAILY_TOTALS)
        add_last_day(desk)
        seconds["new day"] = run_task(desk, DAILY_TOTALS)
    return seconds


def add_last_day(desk: Desk) -> None:
    """As after a price update: the day has no totals yet, and its closes have just been written."""
    with desk.store.write() as db:
        db.execute(delete(daily_total).where(daily_total.c.day == LAST_DAY))
        db.execute(update(price).where(price.c.day == LAST_DAY).values(changed_at=clock.now()))
        db.execute(update(totals_state).values(watermark=date(2022, 12, 29)))


def time_and_weigh(store: Path, repeat: int) -> tuple[dict[str, float], float]:
    """Also the peak megabytes of this process, as Linux reports them."""
    seconds = best([time_tasks(store) for _ in range(repeat)])
    peak = re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    return seconds, int(peak[1]) / 1024


class Floor:
    """The bare driver, reading the cells that a task needs and writing the rows that it writes."""

    def __init__(self, store: Path) -> None:
        self.db = sqlite3.connect(store, isolation_level=None)
        self.db.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL")

    def times(self) -> dict[str, float]:
        holdings, totals = self.snapshot(HOLDINGS), self.snapshot([daily_total])
        return {
            "39": timed(self.read_transactions) + timed(lambda: self.rewrite(holdings)),
            "54": timed(self.read_transactions) + timed(self.read_holdings),
            "55": timed(self.read_holdings) + timed(lambda: self.rewrite(totals)),
        }

    def read_transactions(self) -> None:
        c = transaction.c
        self.fetch(c["cash_account_id", "day", "type", "amount"])
        transfer = c["id", "cash_account_id", "day", "amount", "cost", "rate", "connected_id"]
        self.fetch(transfer, c.type.in_(TRANSFERS))
        trade = c["id", "security_account_id", "security_id", "day", "type", "units", "price"]
        self.fetch([*trade, c.value_per_point, c.connected_id], c.type.in_(TRADES))

    def read_holdings(self) -> None:
        for table in HOLDINGS:
            self.fetch([column for column in table.c if column.key != "written_at"])

    def fetch(self, columns: Any, *conditions: Any) -> None:
        query = select(*columns).where(*conditions)
        sql = query.compile(dialect=sqlite.dialect(), compile_kwargs={"literal_binds": True})
        for _row in self.db.execute(str(sql)):
            pass

    def snapshot(self, tables: list[Table]) -> dict[Table, list[Any]]:
        return {t: self.db.execute(f"SELECT * FROM [{t.name}]").fetchall() for t in tables}

    def rewrite(self, rows: dict[Table, list[Any]]) -> None:
        self.db.execute("BEGIN IMMEDIATE")
        for table, values in rows.items():
            self.db.execute(f"DELETE FROM [{table.name}]")
            slots = ", ".join("?" * len(table.c))
            self.db.executemany(f"INSERT INTO [{table.name}] VALUES ({slots})", values)
        self.db.execute("COMMIT")

    def close(self) -> None:
        self.db.close()


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def multiply_clients(desk: Desk, times: int) -> None:
    """Copy every client with its accounts and transactions."""
    own_ids = {"id", "client_id", "portfolio_id", "connected_id"}
    own_ids |= {"cash_account_id", "security_account_id"}

    def copied(column: Column[Any], copy: int) -> Any:
        return column + copy * ID_STEP if column.key in own_ids else column

    with desk.store.write() as db:
        for table in (client, portfolio, account, cash_account, security_account, transaction):
            for copy in range(1, times):
                originals = select(*(copied(c, copy) for c in table.c)).where(table.c.id < ID_STEP)
                db.execute(insert(table).from_select(list(table.c), originals))
    run_task(desk, REBUILD_HOLDINGS)


def best(runs: list[dict[str, float]]) -> dict[str, float]:
    return {name: min(run[name] for run in runs) for name in runs[0]}


def report(what: str, figure: float, limit: float, unit: str) -> bool:
    verdict = "met" if figure <= limit else "MISSED"
    print(f"{what:<52}{figure:7.2f} {unit:<3} target {limit:g}: {verdict}", flush=True)
    return figure <= limit


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--times", type=int, default=10, help="1 leaves out the larger store")
    parser.add_argument("--repeat", type=int, default=3, help="the best run counts")
    options = parser.parse_args()

    clock.travel_to(NOW)
    with tempfile.TemporaryDirectory() as folder, Desk.open(Path(folder, "desk.db")) as desk:
        store = Path(desk.store.address)
        import_file(desk, options.folder / "server-dump.sql.gz")
        with desk.store.write() as db:
            db.execute(update(price).values(changed_at=NOW.replace(day=1)))
        runs, floors = [], []
        for _ in range(options.repeat):
            runs.append(time_tasks(store))
            with closing(Floor(store)) as bare:
                floors.append(bare.times())
        agreeing = assert_totals_agree(desk, options.folder / "daily_totals.csv.xz")
        print(f"{agreeing:,} totals agree")

        ours, floor = best(runs), best(floors)
        met = [
            report(f"{n}: {ours[n]:.2f} s, floor {floor[n]:.2f} s", ours[n] / floor[n], 2, "x")
            for n in floor
        ]
        new_day = ours["new day"]
        met.append(report(f"one new day: {new_day:.3f} s", 100 * new_day / ours["55"], 5, "%"))

        if options.times > 1:
            multiply_clients(desk, options.times)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                larger, megabytes = fresh.submit(time_and_weigh, store, options.repeat).result()
            for n in floor:
                what = f"{n} with {options.times} times the clients: {larger[n]:.1f} s"
                met.append(report(what, larger[n] / ours[n], 1.2 * options.times, "x"))
            met.append(report("peak memory", megabytes, 500, "MB"))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
