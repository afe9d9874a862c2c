"""GT's task table, and what the desk records beside it."""

from datetime import datetime

from sqlalchemy import Column, Index, TypedColumns

from gtdesk import clock
from gtdesk.store.schema.base import Origin, instant, reference, serial, table, text


class _Task(TypedColumns):
    id = serial("id_task_data_change")
    type_id: Column[int] = Column("id_task")
    entity: Column[str | None] = text("entity", 40)
    entity_id: Column[int | None] = Column("id_entity")
    argument: Column[str | None] = text("old_value_varchar", 30)
    priority: Column[int] = Column("execution_priority")
    state: Column[int] = Column("progress_state")
    created_at: Column[datetime] = instant("creation_time", default=clock.now)
    due_at: Column[datetime] = instant("earliest_start_time", default=clock.now)
    started_at: Column[datetime | None] = instant("exec_start_time")
    ended_at: Column[datetime | None] = instant("exec_end_time")
    failure_code: Column[str | None] = text("failed_message_code", 40)
    short_trace: Column[str | None] = text("failed_stack_trace", 4096)


task = table(
    "task_data_change",
    _Task,
    Index("ix_task_state", "state", "priority", "created_at", "id"),
    Index("ix_task_created", "created_at"),
)


class _OfTask(TypedColumns):
    task_id: Column[int] = reference("task_id", task.c.id, cascade=True, primary_key=True)


class _TaskCause(_OfTask):
    kind: Column[int]
    note: Column[str | None] = text("note")
    parent_id: Column[int | None]


task_cause = table(
    "desk_task_cause", _TaskCause, Index("ix_task_cause_parent", "parent_id"), origin=Origin.DERIVED
)


class _TaskTrace(_OfTask):
    trace: Column[str] = text("trace")


task_trace = table("desk_task_trace", _TaskTrace, origin=Origin.DERIVED)


class _TaskLog(TypedColumns):
    id = serial("id")
    task_id: Column[int] = reference("task_id", task.c.id, cascade=True)
    logged_at: Column[datetime] = instant("logged_at")
    line: Column[str] = text("line")


task_log = table(
    "desk_task_log", _TaskLog, Index("ix_task_log_task", "task_id"), origin=Origin.DERIVED
)


class _TaskRun(TypedColumns):
    """The summary of a run. It has no foreign key, because it is kept longer than its task."""

    task_id: Column[int] = Column(primary_key=True, autoincrement=False)
    type_id: Column[int]
    entity: Column[str | None] = text("entity")
    entity_id: Column[int | None]
    state: Column[int]
    started_at: Column[datetime] = instant("started_at")
    ended_at: Column[datetime | None] = instant("ended_at")
    progress: Column[float | None]
    activity: Column[str | None] = text("activity")
    # The result line, or the cause of a failure.
    summary: Column[str | None] = text("summary")
    is_partial: Column[bool | None]  # executed, but some of its work is not done
    stop_requested: Column[bool] = Column(default=False)


task_run = table(
    "desk_task_run",
    _TaskRun,
    Index("ix_task_run_type", "type_id", "started_at"),
    origin=Origin.DERIVED,
)


class _QueueHold(TypedColumns):
    """A paused queue. A hold with an end is a lease, which a crashed holder cannot keep."""

    queue: Column[str] = text("queue", primary_key=True)
    reason: Column[str] = text("reason", primary_key=True)
    until: Column[datetime | None] = instant("held_until")


queue_hold = table("desk_queue_hold", _QueueHold, origin=Origin.OWN)
