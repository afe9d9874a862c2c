"""Lets a worker end one task of the main queue and start the next, in one round trip.

The way through the engine takes longer than a short task itself.
"""

from dataclasses import replace

from sqlalchemy import ColumnElement, Integer, bindparam, exists, literal_column

from gtdesk import clock
from gtdesk.queue import claims, outcomes
from gtdesk.queue.codes import State
from gtdesk.queue.outcomes import Outcome
from gtdesk.queue.task import Duplicates, Task
from gtdesk.store import Store
from gtdesk.store.prepared import Chained
from gtdesk.store.schema.tasks import task


class Handover:
    """It does both or neither. Whatever takes more than these two steps is left to the engine."""

    def __init__(self, store: Store, line: claims.Line, fence: ColumnElement[bool]) -> None:
        self._store = store
        # Only the engine knows whether the desk has gone offline meanwhile.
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
        successor = task.alias("successor")
        has_started = exists().where(
            successor.c.started_at == claims.NOW, successor.c.id != bindparam("claimed_id")
        )
        self._statements = Chained(start, then=claims.new_run), outcomes.ending(has_started)

    def after(self, claimed: Task, outcome: Outcome) -> Task | None:
        """The task that has started in the place of `claimed`."""
        is_plain = not claimed.covers and not outcome.began_late(claimed)
        if outcome.state is not State.EXECUTED or not is_plain:
            return None
        values = outcomes.end_values(claimed, outcome, clock.now())
        started, _ended = self._store.write_at_once(self._statements, values)
        return replace(Task(*started[0]), is_offline=claimed.is_offline) if started else None
