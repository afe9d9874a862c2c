"""Whether GT still works off its tasks. Its database answers just as well when it is dead."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Row, Select, func, select

from gtdesk import clock
from gtdesk.attached.features import AFTER_0_36, Features
from gtdesk.attached.task_types import is_known
from gtdesk.queue import Queue, State, TaskId, claims
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.waiting import Stall, StallCause
from gtdesk.store.schema.tasks import task, task_run

# GT queues these every day, whatever is set up.
DAILY = (
    TaskId.DELETE_UNCONFIRMED_REGISTRATIONS,
    TaskId.DELETE_EXPIRED_ACCESS_TOKENS,
    TaskId.DELETE_ABANDONED_ROLE_MESSAGES,
    TaskId.UPDATE_PRICES,
    TaskId.UPDATE_DIVIDENDS,
    TaskId.REVIEW_POSITIONS,
    TaskId.LOAD_ECB_RATES,
    TaskId.WATCH_HISTORIES,
    TaskId.WATCH_QUOTES,
    TaskId.FILL_FIELDS,
    TaskId.EXECUTE_ORDERS,
    TaskId.CHECK_HOLDINGS,
    TaskId.DAILY_TOTALS,
)
LONGEST_ABSENCE = timedelta(hours=26)
# GT looks for work every 15 seconds. The rest allows for the two clocks to differ.
LONGEST_IDLING = timedelta(minutes=3)


def stalls(db: Connection, catalogue: Catalogue, features: Features) -> list[Stall]:
    """For each queue in which due tasks wait while nothing runs, the first of them."""
    idle = (queue for queue in Queue if _running_last(db, catalogue, queue) is None)
    return list(filter(None, (_stall(db, catalogue, features, queue) for queue in idle)))


def is_working(db: Connection, catalogue: Catalogue, features: Features) -> bool:
    running = filter(None, (_running_last(db, catalogue, queue) for queue in Queue))
    long_ago = clock.now() - LONGEST_IDLING
    hangs = any(row.started_at + catalogue[row.type_id].timeout < long_ago for row in running)
    return not (hangs or stalls(db, catalogue, features))


def missed_runs(db: Connection) -> dict[int, datetime] | None:
    """Since when each daily task that used to run is overdue. None if none has ever run."""
    queued = select(task.c.type_id, func.max(task.c.created_at)).where(task.c.type_id.in_(DAILY))
    latest: dict[int, Any] = dict(db.execute(queued.group_by(task.c.type_id)).all())
    long_ago = clock.now() - LONGEST_ABSENCE
    deleted = select(task_run.c.type_id).where(
        task_run.c.type_id.in_(DAILY), task_run.c.started_at > long_ago
    )
    seen = {id_ for id_, at in latest.items() if at > long_ago} | set(db.scalars(deleted))
    if not (latest or seen):
        return None
    return {id_: latest[id_] + LONGEST_ABSENCE for id_ in latest.keys() - seen}


def _in_queue(catalogue: Catalogue, queue: Queue) -> Select[*tuple[Any, ...]]:
    theirs = select(*task.c["id", "type_id", "state", "started_at"])
    return theirs.where(claims.in_queue(catalogue, queue))


def _running_last(db: Connection, catalogue: Catalogue, queue: Queue) -> Row[Any] | None:
    """Only the last start counts: GT leaves some tasks that it has given up as Running."""
    started = _in_queue(catalogue, queue).where(task.c.started_at.is_not(None))
    latest_first = started.order_by(task.c.started_at.desc(), task.c.ended_at.nulls_first())
    last = db.execute(latest_first.limit(1)).first()
    return last if last is not None and last.state == State.RUNNING else None


def _stall(db: Connection, catalogue: Catalogue, features: Features, queue: Queue) -> Stall | None:
    ours, long_ago = _in_queue(catalogue, queue), clock.now() - LONGEST_IDLING
    waiting = ours.where(task.c.state == State.WAITING, task.c.due_at < long_ago)
    due = db.execute(waiting.order_by(task.c.priority, task.c.created_at)).all()
    if features.version >= AFTER_0_36:  # it passes over a type that it does not know
        due = [row for row in due if is_known(features, row.type_id)]
    if not due or db.execute(ours.where(task.c.ended_at > long_ago).limit(1)).first():
        return None
    is_blocked = not is_known(features, due[0].type_id)
    return Stall(due[0].id, StallCause.UNKNOWN_TYPE if is_blocked else StallCause.SERVER_IDLE)
