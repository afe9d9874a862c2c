"""Finds out what became of a task that GT was asked to interrupt.

GT's answer proves nothing. It says yes to a task that then runs on to its end, and no to one that
stops before the answer is written. Only the task's row tells.
"""

import time
from collections.abc import Callable

from gtdesk.errors import NotInterrupted
from gtdesk.i18n import _
from gtdesk.queue import State
from gtdesk.queue.listing import TaskRow

# GT itself gives a task 10 seconds to stop after its timeout.
PATIENCE_SECONDS = 15.0
LOOK_SECONDS = 0.25


def await_outcome(row: TaskRow, state_now: Callable[[], State], *, is_accepted: bool) -> None:
    """Returns once the task is interrupted, and otherwise raises `NotInterrupted`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (state := state_now()) is State.RUNNING and time.monotonic() < deadline:
        time.sleep(LOOK_SECONDS)
    if state is not State.INTERRUPTED:
        outcome = _outcome(state, is_accepted=is_accepted)
        raise NotInterrupted(outcome.format(type=row.type.label, status=state.label))


def _outcome(state: State, *, is_accepted: bool) -> str:
    if state is not State.RUNNING:
        return _("{type} was not interrupted: it has ended with the status “{status}”.")
    if is_accepted:
        return _(
            "GT has accepted the interrupt, but {type} is still running; if it does not end by"
            " itself, only a restart of GT stops it."
        )
    return _(
        "GT has refused to interrupt {type}, which is still marked as running; a restart of GT"
        " clears that."
    )
