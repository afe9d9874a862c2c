"""Times the start of the window beside that of an empty PySide6 window.

    uv run python -m benchmarks.start [--repeat 9] [--program dist/gtdesk/gtdesk]

Each start is a new process, watched through the pixels of a virtual screen (Xvfb). The figures
are medians of alternating starts, after one that warms the caches. Exits 1 if the target is missed.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from gtdesk.desk import Desk
from gtdesk.desk.importing import import_file
from tests.support import FAMILY
from tests.support.family import DRIFTED_DUMP
from tests.support.running import work_off_here
from tests.support.screen import Screen, private_environment, virtual_screen, wait_until

TARGET = 3.0
EMPTY_WINDOW = """
from PySide6.QtWidgets import QApplication, QMainWindow
app = QApplication([])
window = QMainWindow()
window.resize(1240, 680)
window.show()
app.exec()
"""

Sight = Callable[[Screen], bool]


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
    parser.add_argument("--program", type=Path, default=Path(sys.executable).with_name("gtdesk"))
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, virtual_screen() as screen:
        home = Path(folder)
        with Desk.open(home / "desk.db", offline=True) as desk:
            import_file(desk, FAMILY / DRIFTED_DUMP)
            work_off_here(desk)
        empty_window = [sys.executable, "-c", EMPTY_WINDOW]
        desk_window = [str(given.program), "--db", str(home / "desk.db"), "--offline"]
        demo = [str(given.program), "demo"]
        rounds = [
            seconds_until([Screen.is_painted], empty_window, screen, home)
            + seconds_until(
                [Screen.is_painted, Screen.shows_an_executed_task], desk_window, screen, home
            )
            + seconds_until([Screen.shows_an_executed_task], demo, screen, home)
            for _round in range(1 + given.repeat)
        ]
    empty, painted, rows, sample = map(median, zip(*rounds[1:], strict=True))
    print(f"empty PySide6 window  {empty * 1000:5.0f} ms")
    print(f"first paint           {painted * 1000:5.0f} ms  {painted / empty:.1f}x (at most 3x)")
    print(f"monitor with rows     {rows * 1000:5.0f} ms  {rows / empty:.1f}x")
    print(f"sample with rows      {sample * 1000:5.0f} ms  {sample / empty:.1f}x")
    sys.exit(painted / empty > TARGET)


if __name__ == "__main__":
    main()
