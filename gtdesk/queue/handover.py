"""Lets a worker end one task of the main queue and start the next, in one round trip.

The way through the engine takes longer than a short task itself.
"""

from dataclasses import replace

from sqlalchemy import ColumnElement, Integer, exists, literal_column

from gtdesk.queue import claims, outcomes
from gtdesk.queue.codes import State
from gtdesk.queue.outcomes import Outcome
from gtdesk.queue.task import Duplicates, Task
from gtdesk.store import Store
from gtdesk.store.prepared import Chained
from gtdesk.store.schema.tasks import task, task_run


class Handover:
    """It does both or neither. Whatever takes more than these two steps is left to the engine."""

    def __init__(self, store: Store, line: claims.Line, fence: ColumnElement[bool]) -> None:
        self._store = store
        # Only the engine notes a run's twins, and knows whether the desk has gone offline.
        for_the_engine = [
            literal_column(f"{type_.id:d}", Integer)
            for type_ in line.catalogue
            if type_.duplicates is Duplicates.COVERED_BY_RUN or type_.needs_network
        ]
        start = line.start_head().where(
            fence,
            exists().where(claims.IS_CLAIMED).correlate(None),
            task.c.type_id.not_in(for_the_engine),
            ~claims.HAS_RUN_BEFORE,
        )
        self._change = Chained(
            start,
            then=lambda started: [  # naming `started` makes each depend on the start
                claims.new_run(started),
                outcomes.END_TASK.where(task.c.id != started["id"]),
                outcomes.END_RUN.where(task_run.c.task_id != started["id"]),
            ],
        )

    def after(self, claimed: Task, outcome: Outcome) -> Task | None:
        """The task that has started in the place of `claimed`."""
        is_plain = not claimed.covers and not outcome.began_late(claimed)
        if outcome.state is not State.EXECUTED or not is_plain:
            return None
        started = self._store.write_at_once(self._change, **outcomes.end_values(claimed, outcome))
        return replace(Task(*started[0]), is_offline=claimed.is_offline) if started else None
