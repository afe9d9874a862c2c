"""The monitor's overview of a queue: what goes on now, and beneath it what is over."""

from dataclasses import replace

from gtdesk.desk import tasks
from gtdesk.desk.desk import Desk
from gtdesk.queue import State, folding, selection
from gtdesk.queue.listing import TaskFilter, TaskRow

MOST_FAILURES_ON_TOP = 50
MOST_WAITING_READ = 200
MOST_WAITING_LINES = 5


def page(
    desk: Desk, wanted: TaskFilter, open_failures: frozenset[int], *, offset: int, limit: int
) -> list[TaskRow]:
    """A page of finished tasks. The first has the running, failed and waiting ones before it."""
    on_top = _newest(open_failures)
    with desk.read() as db:
        finished = tasks.rows_of(desk, db, replace(wanted, finished_but=on_top), offset, limit)
        if offset:
            return finished
        newest_first = replace(wanted, sort_key="created_at")
        running, waiting = (
            replace(newest_first, states=frozenset([state]))
            for state in (State.RUNNING, State.WAITING)
        )
        # With the hidden types in this query, SQLite would go through all rows of the others.
        of_any_type = replace(newest_first, among=on_top, hidden_type_ids=frozenset())
        failed = [
            row
            for row in tasks.rows_of(desk, db, of_any_type)
            if row.has_failed and row.type.id not in wanted.hidden_type_ids
        ]
        in_line = tasks.rows_of(desk, db, waiting, limit=MOST_WAITING_READ)
        count = selection.count(db, desk.catalogue, waiting) if in_line else 0
        return [
            *tasks.rows_of(desk, db, running),
            *_equal_ones_together(failed),
            *_in_few_lines(in_line, count),
            *finished,
        ]


def position(
    desk: Desk, wanted: TaskFilter, open_failures: frozenset[int], task_id: int
) -> int | None:
    """The offset of a page that has this task; None if there is none."""
    finished = replace(wanted, finished_but=_newest(open_failures))
    if (offset := tasks.position(desk, finished, task_id)) is not None:
        return offset
    first = folding.unfolded(page(desk, wanted, open_failures, offset=0, limit=0))
    return 0 if any(row.id == task_id for row in first) else None


def _newest(task_ids: frozenset[int]) -> frozenset[int]:
    return frozenset(sorted(task_ids)[-MOST_FAILURES_ON_TOP:])


def _equal_ones_together(rows: list[TaskRow]) -> list[TaskRow]:
    return [row for group in folding.gathered(rows) for row in group]


def _in_few_lines(waiting: list[TaskRow], count: int) -> list[TaskRow]:
    together = _equal_ones_together(waiting)
    if count == len(waiting) and len(list(folding.folded(together))) <= MOST_WAITING_LINES:
        return together
    return [folding.fold_of(waiting, State.WAITING.name, count, is_mixed=True)]
