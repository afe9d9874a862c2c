"""Quits the window again and again within a second of its appearing. Linux only.

    uv run python -m scripts.try_quits [--repeat 200] [--within 1] [--program PATH] [WAY ...]

Races show best on a busy machine. Exits 1 if a quit was not clean.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.support.early_quits import WAYS, quit_early
from tests.support.screen import virtual_screen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ways", nargs="*", metavar="WAY", default=WAYS, help=" or ".join(WAYS))
    parser.add_argument("--repeat", type=int, default=200)
    parser.add_argument("--within", type=float, default=1.0, metavar="SECONDS")
    parser.add_argument("--program", type=Path, default=Path(sys.executable).with_name("gtdesk"))
    given = parser.parse_args()
    faults = 0
    with tempfile.TemporaryDirectory() as home, virtual_screen() as screen:
        for number in range(given.repeat):
            delay = number * 0.618 % 1 * given.within  # spreads any number of tries evenly
            for way in given.ways:
                fault = quit_early(given.program, Path(home), screen, way, delay)
                faults += fault is not None
                print(f"{number + 1:3} {way} after {delay:.3f} s: {fault or 'clean'}", flush=True)
    print(f"{faults} of {given.repeat * len(given.ways)} quits were not clean.")
    sys.exit(faults > 0)


if __name__ == "__main__":
    main()
