"""SIGTERM and Ctrl+C from the start of the window on. It loads no Qt."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def noting_stop_signals() -> Iterator[threading.Event]:
    """Only note them until the loop takes over.

    An exception from a handler lands wherever Python happens to be: Qt drops it in a callback,
    and an import that it cuts short leaves Qt's bindings half initialised.
    """
    arrived = threading.Event()
    before = {number: signal.signal(number, lambda *_: arrived.set()) for number in STOP_SIGNALS}
    try:
        yield arrived
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
