"""Work that is no task, but goes on wherever the engine runs: housekeeping, listeners, senders."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, closing, suppress
from datetime import timedelta

from gtdesk import clock
from gtdesk.engine.threads import CallThread
from gtdesk.errors import DeskError

log = logging.getLogger(__name__)

RESTART_SECONDS = 60.0
CLOCK_CHECK_SECONDS = 5.0
FINISH_SECONDS = 2.0

# It starts on the engine's loop when the engine gets the lock, is cancelled when that ends, and
# starts again a while after a failure. `run --until-idle` starts none.
BackgroundJob = Callable[[], Awaitable[None]]


def every(period: timedelta, work: Callable[[], object]) -> BackgroundJob:
    """Does blocking `work` in a thread, at once and then once per `period`, sleep included."""

    async def repeat() -> None:
        with closing(CallThread("housekeeping")) as thread:
            while True:
                started_at = clock.now()
                await _finish_on_cancel(thread.call(work))
                while abs(clock.now() - started_at) < period:
                    await asyncio.sleep(min(CLOCK_CHECK_SECONDS, period.total_seconds()))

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
