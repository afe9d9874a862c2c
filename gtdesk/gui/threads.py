"""Blocking work that waits for a server."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

Result = TypeVar("Result")


def detached(work: Callable[[], Result]) -> "Future[Result]":
    """Run `work` in a thread of its own, which the program does not wait for at its end.

    In a shared pool, calls to one silent server would take every thread, and hold up a quit.
    """
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return future
