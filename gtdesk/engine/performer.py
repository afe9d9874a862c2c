"""A worker's way from one short task of the main queue to the next, without the engine."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from sqlalchemy import ColumnElement

from gtdesk import clock
from gtdesk.engine.protocol import HandedOver
from gtdesk.engine.worker_run import WorkerRun, perform
from gtdesk.queue import Queue, Task
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.claims import Line
from gtdesk.queue.handover import Handover
from gtdesk.store import Store, StoreUnavailable

# For so long a worker may stay unaware of a quit.
STREAK_SECONDS = 0.1


class Performer:
    def __init__(
        self,
        store: Store,
        catalogue: Catalogue,
        fence: ColumnElement[bool],
        report: Callable[[object], None],
        is_stopped: Callable[[Task], bool],
    ) -> None:
        self._catalogue = catalogue
        self._report = report
        self._new_run = partial(
            WorkerRun, store=store, fence=fence, report=report, is_stopped=is_stopped
        )
        self._handover = cache(
            lambda offline: Handover(store, Line(catalogue, Queue.MAIN, offline), fence)
        )

    def streak(self, task: Task, seconds: float = STREAK_SECONDS) -> None:
        """Run the task, and its successors until one ends in a way that the engine must record."""
        ends_at = time.monotonic() + seconds
        while True:
            type_, run = self._catalogue[task.type_id], self._new_run(task)
            began_at = clock.now()
            outcome = replace(perform(type_, run), began_at=began_at)
            successor = None
            # The engine stores what a run has reported only while the run holds its claim.
            if type_.queue is Queue.MAIN and not run.has_reported and time.monotonic() < ends_at:
                with suppress(StoreUnavailable):
                    successor = self._handover(task.is_offline).after(task, outcome)
            if successor is None:
                self._report(outcome)
                return
            self._report(HandedOver(outcome, successor))
            task = successor
