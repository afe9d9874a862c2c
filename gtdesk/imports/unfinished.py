"""What becomes of the tasks that were waiting or running when a copy was taken."""

from sqlalchemy import Connection, delete, insert, select, update

from gtdesk import clock
from gtdesk.i18n import _
from gtdesk.queue.codes import UNFINISHED, State
from gtdesk.store.schema.tasks import task, task_log, task_run


def end_unfinished(db: Connection) -> int:
    """End the tasks that are the original's to run, and return their number."""
    unfinished = task.c.state.in_(UNFINISHED)
    ids = db.scalars(select(task.c.id).where(unfinished)).all()
    if ids:
        now = clock.now()
        why = _("Not run here: the task was unfinished on the installation that this store copies.")
        ended = {"state": State.INTERRUPTED, "ended_at": now}
        db.execute(
            insert(task_log), [{"task_id": id_, "logged_at": now, "line": why} for id_ in ids]
        )
        runs = task_run.c.task_id.in_(select(task.c.id).where(unfinished))
        db.execute(update(task_run).where(runs).values(summary=why, **ended))
        db.execute(update(task).where(unfinished).values(ended))
    return len(ids)


def restart_running(db: Connection) -> None:
    """Set running tasks back to waiting, after a store's own backup was restored."""
    running = task.c.state == State.RUNNING
    db.execute(delete(task_run).where(task_run.c.task_id.in_(select(task.c.id).where(running))))
    db.execute(update(task).where(running).values(state=State.WAITING, started_at=None))
