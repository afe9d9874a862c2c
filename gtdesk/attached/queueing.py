"""All that the desk ever writes to a server: a waiting task is inserted, an idle one deleted."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, delete, insert, select

from gtdesk import clock
from gtdesk.attached.server import Server
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.queue import Duplicates, State, TaskId
from gtdesk.queue.rows import NewTask, is_running_error
from gtdesk.store.schema.tasks import task

# GT looks these up by type and object id alone, and fails if it finds two that wait.
LOOKED_UP = frozenset(
    (
        TaskId.LOAD_SPLITS,
        TaskId.CALENDAR_BY_INDEX,
        TaskId.IMPORT_GTNET_SECURITIES,
        TaskId.CALENDAR_BY_RULES,
    )
)


def add(server: Server, new_tasks: Sequence[NewTask]) -> list[int]:
    """Insert all tasks or none. Returns each row's id, or that of a waiting duplicate."""
    require_known(new_tasks)
    with server.write() as db:
        return [twin_of(db, new_task) or _insert(db, new_task) for new_task in new_tasks]


def require_known(new_tasks: Sequence[NewTask]) -> None:
    for new_task in new_tasks:
        if not new_task.type.server_runs_it:
            raise DeskError(
                _("{type} cannot be queued on this GT server.").format(type=new_task.type.label)
            )


def remove(server: Server, task_ids: Collection[int]) -> None:
    """Delete all of the tasks, or none if one is running."""
    chosen = task.c.id.in_(task_ids)
    with server.write() as db:
        db.execute(delete(task).where(chosen, task.c.state != State.RUNNING.value))
        if (running := db.scalar(select(task.c.id).where(chosen))) is not None:
            raise is_running_error(running)


def _insert(db: Connection, new_task: NewTask) -> int:
    now = clock.now().replace(microsecond=0)
    # The columns' defaults would be in the server's time zone.
    row = insert(task).values(
        type_id=new_task.type.id,
        entity=new_task.entity,
        entity_id=new_task.entity_id,
        argument=new_task.argument,
        priority=int(new_task.priority or new_task.type.priority),
        state=State.WAITING.value,
        created_at=now,
        due_at=max(now, new_task.due_at or now).replace(microsecond=0),
    )
    return db.execute(row).lastrowid


def twin_of(db: Connection, new_task: NewTask) -> int | None:
    """The waiting task that makes this one needless. Raises if GT could not cope with both."""
    must_be_single = new_task.type.id in LOOKED_UP and new_task.entity_id is not None
    joins = new_task.type.duplicates in (Duplicates.ONE_WAITING, Duplicates.ONE_UNFINISHED)
    waiting = db.execute(
        select(*task.c["id", "entity", "argument", "due_at"]).where(
            task.c.state == State.WAITING.value,
            task.c.type_id == new_task.type.id,
            task.c.entity_id == new_task.entity_id,
        )
    ).all()
    now = clock.now()
    for twin in waiting:
        is_same = (twin.entity or "").lower() == (new_task.entity or "").lower()
        are_due = max(twin.due_at, new_task.due_at or now) <= now
        if (joins or must_be_single) and is_same and twin.argument == new_task.argument and are_due:
            return int(twin.id)
    if must_be_single and waiting:
        raise DeskError(
            _(
                "Task {row} of this type already waits for an object with this id, and GT cannot"
                " cope with two; delete it or let it run first."
            ).format(row=waiting[0].id)
        )
    return None
