"""Work that is no task, but goes on wherever the engine runs: housekeeping, listeners, senders."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, closing, suppress
from datetime import datetime, timedelta

from gtdesk import clock
from gtdesk.engine.threads import CallThread
from gtdesk.errors import DeskError

log = logging.getLogger(__name__)

RESTART_SECONDS = 60.0
CLOCK_CHECK_SECONDS = 1.0
FINISH_SECONDS = 2.0

# It starts on the engine's loop when the engine gets the lock, is cancelled when that ends, and
# starts again a while after a failure. `run --until-idle` starts none.
BackgroundJob = Callable[[], Awaitable[None]]


async def next_tick(seconds: float) -> None:
    """Sleep until a multiple of `seconds`, so that all who poll wake the computer only once."""
    now = time.monotonic()
    await asyncio.sleep((round(now / seconds) + 1) * seconds - now)


class Rounds:
    """One is due at once, then after each `period`, sleep included, or when `watched` differs."""

    def __init__(self, period: timedelta, watched: Callable[[], object]) -> None:
        self._period = period
        self._watched = watched
        self._last: tuple[datetime, object] | None = None

    async def next(self) -> None:
        while not self._is_due():
            await next_tick(min(CLOCK_CHECK_SECONDS, self._period.total_seconds()))
        self._last = clock.now(), self._watched()

    def _is_due(self) -> bool:
        if self._last is None:
            return True
        began_at, seen = self._last
        return abs(clock.now() - began_at) >= self._period or self._watched() != seen


def every(
    period: timedelta, work: Callable[[], object], watched: Callable[[], object] = lambda: None
) -> BackgroundJob:
    """Does blocking `work` in a thread, in `Rounds`."""

    async def repeat() -> None:
        rounds = Rounds(period, watched)
        with closing(CallThread("housekeeping")) as thread:
            while True:
                await rounds.next()
                await _finish_on_cancel(thread.call(work))

    return repeat


@asynccontextmanager
async def running(jobs: Iterable[BackgroundJob]) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(_restart_on_failure(job)) for job in jobs]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _finish_on_cancel(work: asyncio.Future[object]) -> None:
    """Await `work`. A quit gives it a moment to finish, so that no file is left half-written."""
    try:
        await asyncio.shield(work)
    except asyncio.CancelledError:
        with suppress(Exception):
            await asyncio.wait_for(work, FINISH_SECONDS)
        raise


async def _restart_on_failure(job: BackgroundJob) -> None:
    while True:
        try:
            return await job()
        except DeskError as error:
            log.warning("%s", error)
        except Exception:
            log.exception("A background job of the engine failed.")
        await asyncio.sleep(RESTART_SECONDS)
