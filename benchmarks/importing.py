"""Times the import of a dump into SQLite, beside the bare driver and beside MariaDB's own client.

    uv run python -m benchmarks.importing FOLDER [--repeat 3]

FOLDER holds the data set "large". Exits 1 if a target is missed.
"""

import argparse
import gzip
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.ledger import Floor, best, report, timed
from gtdesk.desk import Desk
from gtdesk.desk.importing import import_file
from gtdesk.imports.staging import GT_TABLES
from tests.support.mariadb import MariaDbServer, without_locks

TARGETS = {"floor": 1.5, "mariadb": 1}
# MariaDB's defaults, where a test server's small ones would slow it down.
USUAL_SERVER = ("--innodb-log-file-size=96M", "--innodb-flush-log-at-trx-commit=1")


def time_round(dump: Path, server: MariaDbServer) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "desk.db")
        with Desk.open(store) as desk:
            ours = timed(lambda: import_file(desk, dump))
        floor = time_floor(dump, store, Path(folder, "floor.db"))
    return {"import": ours, "floor": floor, "mariadb": time_mariadb(dump, server)}


def time_floor(dump: Path, imported: Path, new_store: Path) -> float:
    """Unpacking the file, and writing its rows, already parsed, into a new store."""
    Desk.open(new_store).close()
    with closing(Floor(imported)) as source, closing(Floor(new_store)) as target:
        rows = source.snapshot(list(GT_TABLES.values()))
        target.db.execute("PRAGMA foreign_keys = OFF")
        unpacking = timed(lambda: gzip.decompress(dump.read_bytes()))
        return unpacking + timed(lambda: target.rewrite(rows))


def time_mariadb(dump: Path, server: MariaDbServer) -> float:
    """The client alone: the dump is unpacked, and the tables exist, with their unique keys."""
    script = without_locks(gzip.decompress(dump.read_bytes()))
    with server.empty_database() as name:
        return timed(lambda: server.execute(script, name))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeat", type=int, default=3, help="the best run counts")
    options = parser.parse_args()

    dump = options.folder / "server-dump.sql.gz"
    with MariaDbServer(*USUAL_SERVER) as server:
        seconds = best([time_round(dump, server) for _ in range(options.repeat)])
    ours = seconds["import"]
    met = [
        report(f"import: {ours:.2f} s, {peer} {seconds[peer]:.2f} s", ours / seconds[peer], at, "x")
        for peer, at in TARGETS.items()
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
