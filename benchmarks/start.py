"""Times the window's start beside an empty PySide6 window's, and `task list` beside SQLAlchemy's.

    uv run python -m benchmarks.start [--repeat 9] [--program dist/gtdesk/gtdesk]

Each start is a new process, and windows are watched through the pixels of a virtual screen (Xvfb).
The figures are medians of alternating starts, after one that warms the caches. Exits 1 if a target
is missed.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

from gtdesk.desk import Desk
from gtdesk.desk.importing import import_file
from tests.support import FAMILY
from tests.support.family import DRIFTED_DUMP
from tests.support.running import work_off_here
from tests.support.screen import Screen, private_environment, virtual_screen, wait_until

PROGRAM = Path(sys.executable).with_name("gtdesk")
PAINT_TARGET, ROWS_TARGET, COMMAND_TARGET = 3, 5, 2
EMPTY_WINDOW = """
from PySide6.QtWidgets import QApplication, QMainWindow
app = QApplication([])
window = QMainWindow()
window.resize(1240, 680)
window.show()
app.exec()
"""

Sight = Callable[[Screen], bool]


@contextmanager
def small_store() -> Iterator[Path]:
    """The family data with their tasks done, in a folder that can serve as a home."""
    with tempfile.TemporaryDirectory() as folder:
        with Desk.open(store := Path(folder, "desk.db"), offline=True) as desk:
            import_file(desk, FAMILY / DRIFTED_DUMP)
            work_off_here(desk)
        yield store


def seconds_of(command: list[str], home: Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, env=private_environment(home), check=True, capture_output=True)
    return time.perf_counter() - start


def seconds_until(
    sights: Sequence[Sight], command: list[str], screen: Screen, home: Path
) -> list[float]:
    seconds = []
    start = time.perf_counter()
    with subprocess.Popen(command, env=private_environment(home, screen)) as process:
        try:
            for sight, pause in zip(sights, (0.001, 0.01), strict=False):
                wait_until(partial(sight, screen), process, pause=pause)
                seconds.append(time.perf_counter() - start)
        finally:
            process.terminate()
    while screen.is_painted():
        time.sleep(0.01)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeat", type=int, default=9)
    parser.add_argument("--program", type=Path, default=PROGRAM)
    given = parser.parse_args()
    with small_store() as store, virtual_screen() as screen:
        home, on_store = store.parent, [str(given.program), "--db", str(store), "--offline"]
        painted, with_rows = Screen.is_painted, Screen.shows_an_executed_task
        rounds = [
            (
                *seconds_until([painted], [sys.executable, "-c", EMPTY_WINDOW], screen, home),
                *seconds_until([painted, with_rows], on_store, screen, home),
                *seconds_until([with_rows], [str(given.program), "demo"], screen, home),
                seconds_of([sys.executable, "-c", "import sqlalchemy"], home),
                seconds_of([*on_store, "task", "list"], home),
            )
            for _round in range(1 + given.repeat)
        ]
    empty, paint, rows, sample, library, command = map(median, zip(*rounds[1:], strict=True))
    is_missed = False
    for name, seconds, floor, target in (
        ("empty PySide6 window", empty, empty, None),
        ("first paint", paint, empty, PAINT_TARGET),
        ("monitor with rows", rows, empty, ROWS_TARGET),
        ("sample with rows", sample, empty, None),
        ("importing SQLAlchemy", library, library, None),
        ("gtdesk task list", command, library, COMMAND_TARGET),
    ):
        aim = f" (at most {target}x)" if target else ""
        print(f"{name:22}{seconds * 1000:5.0f} ms  {seconds / floor:.2f}x{aim}")
        is_missed |= bool(target and seconds / floor > target)
    sys.exit(is_missed)


if __name__ == "__main__":
    main()
