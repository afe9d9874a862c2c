"""Whether GT still works off its tasks. Its database answers just as well when it is dead."""

from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Row, Select, func, select

from gtdesk import clock, formats
from gtdesk.attached.features import AFTER_0_36, Features
from gtdesk.attached.task_types import is_known
from gtdesk.i18n import _
from gtdesk.queue import Queue, State, TaskId, claims
from gtdesk.queue.catalogue import Catalogue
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
LONGEST_ABSENCE_HOURS = 26
# GT looks for work every 15 seconds. The rest allows for the two clocks to differ.
LONGEST_IDLING = timedelta(minutes=3)
# A living GT ends these in time. It lets any other task run for ever, and holds up the rest.
TIMEOUT_MINUTES: dict[int, int] = {
    TaskId.UPDATE_PRICES: 60,
    TaskId.EVALUATE_ALERTS: 30,
    TaskId.EXECUTE_ORDERS: 30,
    TaskId.PROPOSE_VALUES: 30,
}
LONGEST_RUN_MINUTES = 180


def stall(db: Connection, catalogue: Catalogue, features: Features) -> str | None:
    """A sentence if a task runs for too long, or a due one waits while nothing runs."""
    for queue in Queue:
        ours = select(*task.c["id", "type_id", "state", "due_at", "started_at"]).where(
            claims.in_queue(catalogue, queue)
        )
        # Only the last start counts: GT leaves some tasks that it has given up as Running.
        started = ours.where(task.c.started_at.is_not(None))
        last = db.execute(
            started.order_by(task.c.started_at.desc(), task.c.ended_at.nulls_first()).limit(1)
        ).first()
        if last is not None and last.state == State.RUNNING:
            sentence = _overrun(last, catalogue)
        else:
            sentence = _idling(db, ours, catalogue, features)
        if sentence:
            return sentence
    return None


def _overrun(running: Row[Any], catalogue: Catalogue) -> str | None:
    allowed = timedelta(minutes=TIMEOUT_MINUTES.get(running.type_id, LONGEST_RUN_MINUTES))
    if clock.now() - running.started_at < allowed + LONGEST_IDLING:
        return None
    return _(
        "{type}, row {row}, has been running since {time}: GT may hang or have stopped."
    ).format(
        row=running.id,
        type=catalogue[running.type_id].label,
        time=formats.moment(running.started_at),
    )


def _idling(
    db: Connection, ours: Select[Any], catalogue: Catalogue, features: Features
) -> str | None:
    long_ago = clock.now() - LONGEST_IDLING
    waiting = ours.where(task.c.state == State.WAITING, task.c.due_at < long_ago)
    due = db.execute(waiting.order_by(task.c.priority, task.c.created_at)).all()
    if features.version >= AFTER_0_36:  # it passes over a type that it does not know
        due = [row for row in due if is_known(features, row.type_id)]
    if not due or db.execute(ours.where(task.c.ended_at > long_ago).limit(1)).first():
        return None
    if is_known(features, due[0].type_id):
        sentence = _(
            "{type}, row {row}, has been due since {time} while nothing runs: GT may have stopped."
        )
    else:
        sentence = _(
            "{type}, row {row}, blocks the queue if this GT does not know its type: delete it."
        )
    label = catalogue[due[0].type_id].label
    return sentence.format(row=due[0].id, type=label, time=formats.moment(due[0].due_at))


def absence(db: Connection, catalogue: Catalogue) -> str | None:
    """A sentence if a daily task is overdue. One that the server never runs is not missed."""
    long_ago = clock.now() - timedelta(hours=LONGEST_ABSENCE_HOURS)
    queued = select(task.c.type_id, func.max(task.c.created_at)).where(task.c.type_id.in_(DAILY))
    latest: dict[int, Any] = dict(db.execute(queued.group_by(task.c.type_id)).all())
    deleted = select(task_run.c.type_id).where(
        task_run.c.type_id.in_(DAILY), task_run.c.started_at > long_ago
    )
    seen = {id_ for id_, at in latest.items() if at > long_ago} | set(db.scalars(deleted))
    if not seen:
        return _("No daily task has been queued for {hours} hours: GT may have stopped.").format(
            hours=LONGEST_ABSENCE_HOURS
        )
    if absent := sorted(latest.keys() - seen):
        return _("These daily tasks have not been queued for {hours} hours: {tasks}.").format(
            hours=LONGEST_ABSENCE_HOURS, tasks=", ".join(catalogue[id_].label for id_ in absent)
        )
    return None
