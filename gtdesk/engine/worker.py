"""The engine's handles on its worker processes."""

import asyncio
import multiprocessing
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from gtdesk.engine.protocol import Post, Ready, Start
from gtdesk.engine.worker_main import serve
from gtdesk.queue import Task

MOST_IDLE_WORKERS = 2


@dataclass(frozen=True)
class Exited:
    """A worker's last message, which its handle makes up."""

    code: int | None


class Worker:
    """One process. Its messages reach `on_message` on the event loop."""

    def __init__(self, post: Post) -> None:
        self.on_message: Callable[[object], None] = _ignore
        self.is_ready = False
        self._has_told_its_end = False
        self._loop = asyncio.get_running_loop()
        spawn = multiprocessing.get_context("spawn")
        self._pipe, far_end = spawn.Pipe()
        far_stops, self._stops = spawn.Pipe(duplex=False)
        self._process = spawn.Process(target=serve, args=(far_end, far_stops, post), daemon=True)
        self._process.start()
        far_end.close()
        far_stops.close()
        # Windows pipes cannot be watched by the loop.
        self._reader = threading.Thread(target=self._read, name="worker reader", daemon=True)
        self._reader.start()

    @property
    def is_alive(self) -> bool:
        """While this is true, `Exited` is still to come."""
        return self._reader.is_alive() and not self._has_told_its_end

    def start(self, start: Start) -> None:
        with suppress(OSError):  # it has died, which the reader is about to report
            self._pipe.send(start)

    def ask_to_stop(self, task: Task) -> None:
        with suppress(OSError):
            self._stops.send(task)

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.on_message = _ignore
        self.kill()
        self._reader.join(timeout=5)
        self._pipe.close()
        self._stops.close()

    def _read(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._loop.call_soon_threadsafe(self._deliver, self._pipe.recv())
        self._process.join()
        self._loop.call_soon_threadsafe(self._deliver, Exited(self._process.exitcode))

    def _deliver(self, message: object) -> None:
        self.is_ready |= isinstance(message, Ready)
        self._has_told_its_end = isinstance(message, Exited)
        self.on_message(message)


class WorkerPool:
    """Keeps workers warm between tasks, since starting one takes far longer than most tasks."""

    def __init__(self, post: Post) -> None:
        self._post = post
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()

    def warm_up(self) -> None:
        self.give_back(self.take())

    def take(self) -> Worker:
        while self._idle and not self._idle[-1].is_alive:
            self._idle.pop().close()
        worker = self._idle.pop() if self._idle else Worker(self._post)
        self._busy.add(worker)
        return worker

    def give_back(self, worker: Worker) -> None:
        worker.on_message = _ignore
        self._busy.remove(worker)
        self._idle.append(worker)
        if len(self._idle) > MOST_IDLE_WORKERS:
            self._idle.pop(0).close()

    def discard(self, worker: Worker) -> None:
        self._busy.remove(worker)
        worker.close()

    def close(self) -> None:
        for worker in (*self._idle, *self._busy):
            worker.close()
        self._idle.clear()
        self._busy.clear()


def _ignore(_message: object) -> None:
    pass
