"""Measures what an idle window costs, with its engine and that engine's processes. Linux only.

    uv run python -m benchmarks.idle [--program dist/gtdesk/gtdesk]

A wake-up is any thread's return from a sleep. Memory is the sum of the resident sets, which counts
shared libraries more than once. Exits 1 if a target is missed.
"""

import argparse
import re
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path

from benchmarks.start import PROGRAM, small_store
from tests.support.screen import private_environment, virtual_screen, wait_until

SETTLING_SECONDS, SECONDS = 75, 60
MOST_WAKE_UPS, MOST_MEGABYTES = 5, 180


def family_of(process: Path) -> list[Path]:
    children = " ".join(file.read_text() for file in process.glob("task/*/children")).split()
    return [process, *(each for id_ in children for each in family_of(Path("/proc", id_)))]


def total(figure: str, folders: Iterable[Path]) -> int:
    statuses = "".join((folder / "status").read_text() for folder in folders)
    return sum(map(int, re.findall(rf"^{figure}:\s*(\d+)", statuses, re.MULTILINE)))


def sleeps(processes: list[Path]) -> int:
    threads = (thread for process in processes for thread in process.glob("task/*"))
    return total("voluntary_ctxt_switches", threads)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=PROGRAM)
    program = parser.parse_args().program
    with small_store() as store, virtual_screen() as screen:
        command = [str(program), "--db", str(store), "--offline"]
        with subprocess.Popen(command, env=private_environment(store.parent, screen)) as window:
            try:
                wait_until(screen.shows_an_executed_task, window)
                time.sleep(SETTLING_SECONDS)
                processes = family_of(Path("/proc", str(window.pid)))
                before = sleeps(processes)
                time.sleep(SECONDS)
                wake_ups = (sleeps(processes) - before) / SECONDS
                megabytes = [total("VmRSS", [process]) / 1024 for process in processes]
            finally:
                window.terminate()
    parts = " + ".join(f"{each:.0f}" for each in megabytes)
    print(f"wake-ups a second  {wake_ups:.1f} (at most {MOST_WAKE_UPS})")
    print(f"memory             {parts} = {sum(megabytes):.0f} MB (at most {MOST_MEGABYTES})")
    sys.exit(wake_ups > MOST_WAKE_UPS or sum(megabytes) > MOST_MEGABYTES)


if __name__ == "__main__":
    main()
