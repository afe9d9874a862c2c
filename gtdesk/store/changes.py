"""The change feed: tells the event loop that someone has committed to the store."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from types import TracebackType
from typing import Self

from gtdesk.store.base import StoreUnavailable, Watched, Watcher

LOOK_SECONDS = 3.0  # at the latest, where a file system reports no writes
RECONNECT_SECONDS = 1.0
BURST_COMMITS, BURST_SECONDS = 8, 0.05


class ChangeFeed:
    """While entered, calls `on_change` on the running loop after commits of any process.

    One call may stand for several commits. It is also called on connecting and during an outage,
    so that a listener which reads the store on every call misses nothing.
    """

    def __init__(self, store: Watched, on_change: Callable[[], None]) -> None:
        self._store = store
        self._on_change = on_change
        self._stopping = threading.Event()
        self._delivered = threading.Event()
        self._watcher: Watcher | None = None

    async def __aenter__(self) -> Self:
        self._loop = asyncio.get_running_loop()
        self._thread = threading.Thread(target=self._watch, name="change feed", daemon=True)
        self._delivered.set()
        self._thread.start()
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self._stopping.set()
        if self._watcher is not None:
            self._watcher.interrupt()
        await asyncio.to_thread(self._thread.join, RECONNECT_SECONDS)

    def _watch(self) -> None:
        while not self._stopping.is_set():
            try:
                with self._store.reporting_outages(), closing(self._store.watcher()) as watcher:
                    self._watcher = watcher
                    self._announce()
                    self._follow(watcher)
            except StoreUnavailable:
                self._announce()
                self._stopping.wait(RECONNECT_SECONDS)

    def _follow(self, watcher: Watcher) -> None:
        latest: deque[float] = deque(maxlen=BURST_COMMITS)
        while not self._stopping.is_set():
            if watcher.wait(LOOK_SECONDS):
                self._announce()
                latest.append(time.monotonic())
                # Waking for each commit of a burst would slow down whoever makes them.
                if len(latest) == BURST_COMMITS and latest[-1] - latest[0] < 2 * BURST_SECONDS:
                    self._stopping.wait(BURST_SECONDS)

    def _announce(self) -> None:
        if self._delivered.is_set() and not self._stopping.is_set():
            self._delivered.clear()
            self._loop.call_soon_threadsafe(self._deliver)

    def _deliver(self) -> None:
        self._delivered.set()
        if not self._stopping.is_set():
            self._on_change()
