"""A GT server behind a slow link: what the monitor and the holdings check cost.

    uv run python -m benchmarks.slow_link FOLDER

The link has a round trip of 80 ms and 10 Mbit/s. It needs MariaDB's programs.
"""

import argparse
import gzip
import os
import queue
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from benchmarks.ledger import NOW, report
from gtdesk import clock
from gtdesk.attached.mirror import POLL_SECONDS
from gtdesk.desk import Desk, holdings, tasks
from gtdesk.queue.listing import TaskFilter
from tests.support.mariadb import MariaDbServer

ROUND_TRIP_SECONDS, BYTES_PER_SECOND = 0.08, 10e6 / 8
TASKS = """
INSERT INTO task_data_change (id_task, execution_priority, progress_state, creation_time,
    earliest_start_time, exec_start_time, exec_end_time)
SELECT 39, 20, 1, at, at, at, at
FROM (SELECT NOW() - INTERVAL seq MINUTE AS at FROM seq_{}) AS times
"""


class SlowLink:
    """Forwards a loopback port, and counts the requests and the bytes of the answers."""

    def __init__(self, target: int) -> None:
        self._target = target
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.trips = self.bytes = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        while True:
            near, far = (
                self._listener.accept()[0],
                socket.create_connection(("127.0.0.1", self._target)),
            )
            time.sleep(ROUND_TRIP_SECONDS)  # TCP's own handshake
            for source, target in ((near, far), (far, near)):
                target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                line: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()
                threading.Thread(
                    target=self._take, args=(source, line, source is near), daemon=True
                ).start()
                threading.Thread(target=self._deliver, args=(target, line), daemon=True).start()

    def _take(self, source: socket.socket, line: queue.SimpleQueue, is_request: bool) -> None:
        free_at = 0.0
        with suppress(OSError):
            while data := source.recv(2**16):
                self.trips += is_request
                self.bytes += len(data)
                free_at = max(free_at, time.monotonic()) + len(data) / BYTES_PER_SECOND
                line.put((free_at + ROUND_TRIP_SECONDS / 2, data))
        line.put((0, b""))

    def _deliver(self, target: socket.socket, line: queue.SimpleQueue) -> None:
        with suppress(OSError), target:
            while (packet := line.get())[1]:
                time.sleep(max(packet[0] - time.monotonic(), 0))
                target.sendall(packet[1])

    @contextmanager
    def measured(self, what: str) -> Iterator[dict[str, float]]:
        found: dict[str, float] = {}
        trips, size, began = self.trips, self.bytes, time.monotonic()
        yield found
        found |= {"s": time.monotonic() - began, "trips": self.trips - trips}
        found["MB"] = (self.bytes - size) / 1e6
        print("{}: {s:.2f} s, {trips} round trips, {MB:.3f} MB".format(what, **found), flush=True)


@contextmanager
def monitor(address: str) -> Iterator[Desk]:
    """As a window opens it, until its first page has rows."""
    with (
        Desk.open(address, trusts_mirror=True) as desk,
        closing(desk.installation.watcher()) as watcher,
    ):
        while not tasks.page(desk, TaskFilter(), limit=200):
            watcher.wait(0)
        yield desk


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    rows = gzip.decompress((parser.parse_args().folder / "server-dump.sql.gz").read_bytes())
    with (
        tempfile.TemporaryDirectory() as home,
        MariaDbServer("--innodb-buffer-pool-size=512M") as server,
        server.database(rows=rows) as name,
    ):
        os.environ["XDG_DATA_HOME"] = home
        server.execute(TASKS.format("100000_to_1"), name)
        link = SlowLink(server.port)
        address = server.address(name).replace(f":{server.port}/", f":{link.port}/")
        starts = []
        for what in ("first rows", "first rows at a later start"):
            with ExitStack() as stack:
                with link.measured(what) as start:
                    desk = stack.enter_context(monitor(address))
                starts.append(start)
                with link.measured("the rest of 100,000 tasks"):
                    desk.installation.wait_until_current()
        with Desk.open(address) as desk:
            desk.installation.wait_until_current()
            server.execute(TASKS.format("1_to_1"), name)
            time.sleep(POLL_SECONDS)
            with link.measured("one new task"):
                desk.installation.wait_until_current()
            clock.travel_to(NOW)
            with link.measured("holdings check") as check:
                holdings.queue_check(desk)
            assert holdings.last_check(desk).checked_at
            server.execute("UPDATE transaction SET cashaccount_amount = 1 LIMIT 1", name)
            with link.measured("again, with one client changed"):
                holdings.queue_check(desk)
    met = [
        report("first rows", starts[0]["s"], 2, "s"),
        report("round trips before the rows of a later start", starts[1]["trips"], 0, ""),
        report("round trips of the check", check["trips"], 59, ""),
        report("size of the check", check["MB"], 10, "MB"),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
