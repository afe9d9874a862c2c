"""Notices the product using a database or the network on the GUI thread."""

import socket
import sys
import threading
import traceback

import psycopg
import pytest
from sqlalchemy import Engine, Pool, event

DOORS = (
    *((socket.socket, name) for name in ("connect", "connect_ex", "sendto")),
    (socket, "getaddrinfo"),
    (psycopg, "connect"),  # libpq has sockets of its own
)
EVENTS = ((Pool, "checkout"), (Engine, "before_cursor_execute"))


class Watch:
    """Collects the stack of each offence. An exception could be swallowed by a slot."""

    def __init__(self):
        self.offences = []
        self._patches = pytest.MonkeyPatch()

    def __enter__(self):
        for owner, name in DOORS:
            self._patches.setattr(owner, name, self._watched(getattr(owner, name)))
        for kind, name in EVENTS:
            event.listen(kind, name, self._look)
        return self

    def __exit__(self, *_error):
        for kind, name in EVENTS:
            event.remove(kind, name, self._look)
        self._patches.undo()

    def _watched(self, door):
        def watched(*arguments, **options):
            if "socketpair" not in sys._getframe(1).f_code.co_name:  # Windows connects its pairs
                self._look()
            return door(*arguments, **options)

        return watched

    def _look(self, *_details):
        if threading.current_thread() is threading.main_thread() and not _is_a_test_calling():
            self.offences.append("".join(traceback.format_stack(limit=40)))


def _is_a_test_calling():
    """A test may use the store directly. The engine shares the GUI thread, and may not."""
    frames = traceback.walk_stack(sys._getframe())
    modules = {frame.f_globals.get("__name__", "") for frame, _line in frames} - {__name__}
    return any(name.startswith("tests.") for name in modules) and not any(
        name.startswith("gtdesk.gui.") for name in modules
    )
