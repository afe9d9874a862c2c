"""What happens inside a worker process. It loads no Qt."""

import os
import threading
import time
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection as Pipe

from gtdesk import clock, i18n
from gtdesk.engine.containment import contain_this_process
from gtdesk.engine.protocol import Post, Ready, Start
from gtdesk.engine.worker_run import WorkerRun, perform
from gtdesk.queue import Task
from gtdesk.queue.catalogue import Catalogue
from gtdesk.store import Store, StoreUnavailable
from gtdesk.store.opening import connect

RECONNECT_SECONDS = 1.0


def serve(pipe: Pipe, stops: Pipe, post: Post) -> None:
    """Run the tasks that arrive, one after the other, until the engine is gone."""
    contain_this_process()
    line = _EngineLine(pipe, stops)
    catalogue = Catalogue(*post.catalogue_sources)
    store = _reach(post.store_address)
    line.send(Ready())
    while True:
        start = line.next_start()
        clock.set_offset(start.clock_offset)
        i18n.set_language(start.language)
        run = WorkerRun(start.task, store, store.fence(post.term), line.send, line.is_stopped)
        began_at = clock.now()
        line.send(replace(perform(catalogue[start.task.type_id], run), began_at=began_at))


def _reach(address: str) -> Store:
    while True:
        try:
            return connect(address)
        except StoreUnavailable:
            time.sleep(RECONNECT_SECONDS)


class _EngineLine:
    """Listens in a thread, so that a stop or the engine's death is noticed amid a task."""

    def __init__(self, pipe: Pipe, stops: Pipe) -> None:
        self._pipe = pipe
        self._sending = threading.Lock()
        self._stopped: Task | None = None
        threading.Thread(target=self._listen, args=(stops,), daemon=True).start()

    def next_start(self) -> Start:
        try:
            start: Start = self._pipe.recv()
        except (EOFError, OSError):
            os._exit(0)
        return start

    def send(self, message: object) -> None:
        with self._sending, suppress(OSError):  # the engine is gone, and `_listen` ends it all
            self._pipe.send(message)

    def is_stopped(self, task: Task) -> bool:
        return self._stopped is not None and self._stopped == task

    def _listen(self, stops: Pipe) -> None:
        try:
            while True:
                self._stopped = stops.recv()
        finally:
            os._exit(0)
