"""Times `gtdesk check` with 265,000 deviating rows, with and without explaining them.

    uv run python -m benchmarks.incidents FOLDER

FOLDER holds the data set "large". Exits 1 if a target is missed.
"""

import argparse
import multiprocessing
import re
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from sqlalchemy import delete, func, insert, select

from benchmarks.ledger import NOW, report, run_task
from gtdesk import clock
from gtdesk.desk import Desk, holdings, incidents
from gtdesk.desk.importing import import_file
from gtdesk.ledger.codes import TransactionType
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.market import split
from gtdesk.tasks.ledger import CHECK_HOLDINGS


def plant_faults(desk: Desk) -> None:
    """Each account loses its first deposit, and every traded security gains a split."""
    booked = transaction.c
    with desk.store.write() as db:
        first = select(func.min(booked.id)).group_by(booked.cash_account_id)
        first = first.filter_by(type=TransactionType.DEPOSIT, connected_id=None)
        db.execute(delete(transaction).where(booked.id.in_(first)))
        traded = db.scalars(select(booked.security_id).where(booked.price > 0).distinct())
        ratio = {"day": NOW.date().replace(day=1), "old_units": 1, "new_units": 2}
        db.execute(insert(split), [{"security_id": id_, **ratio} for id_ in traded.all()])


def compare(desk: Desk) -> str:
    rows = sum(len(each.findings) for each in holdings.check_clients(desk, explains=False))
    return f"{rows:,} rows"


def explain(desk: Desk) -> str:
    found = incidents.check_now(desk)
    return f"{len(found)} incidents with {sum(each.entries for each in found):,} rows"


def keep(desk: Desk) -> str:
    run_task(desk, CHECK_HOLDINGS)
    return "task 54"


def reload_tab(desk: Desk) -> str:
    holdings.last_check(desk)
    holdings.kept_entries(desk, incidents.kept(desk)[0].key, limit=200)
    return "the Deviations tab"


def measured(work: Callable[[Desk], str], store: Path) -> tuple[str, float, float]:
    """What it did, its seconds of processor time, and the process's peak megabytes."""
    clock.travel_to(NOW)
    with Desk.open(store) as desk:
        began = time.process_time()
        said = work(desk)
        seconds = time.process_time() - began
    peak = re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    return said, seconds, int(peak[1]) / 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    clock.travel_to(NOW)
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "desk.db")
        with Desk.open(store) as desk:
            import_file(desk, parser.parse_args().folder / "server-dump.sql.gz")
            plant_faults(desk)
        for work in (compare, explain, keep, reload_tab):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                said, *results[work] = fresh.submit(measured, work, store).result()
            print("{}: {:.2f} s, {:.0f} MB".format(said, *results[work]), flush=True)
    (checking, _), (explaining, megabytes) = results[compare], results[explain]
    met = [
        report("explaining, beyond the check", explaining / checking - 1, 1, "x"),
        report("peak memory", megabytes, 300, "MB"),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
