"""Waits for a blocking call in a way that an interrupt can end at once."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

Result = TypeVar("Result")
CheckStop = Callable[[], None]  # raises `Cancelled`

POLL_SECONDS = 0.1


def stoppable(
    call: Callable[[], Result], check_stop: CheckStop, seconds: float = float("inf")
) -> Result:
    """Raises `TimeoutError` after `seconds`.

    A call that is given up runs on in its thread. It must end by itself, and may store only
    through `Run.write`, which refuses once the run is over.
    """
    outcome: Future[Result] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    check_stop()
    deadline = time.monotonic() + seconds
    threading.Thread(target=work, name="request", daemon=True).start()
    while not wait([outcome], POLL_SECONDS).done:
        check_stop()
        if time.monotonic() > deadline:
            raise TimeoutError
    return outcome.result()


def pause(seconds: float, check_stop: CheckStop) -> None:
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        check_stop()
        time.sleep(min(left, POLL_SECONDS))
