"""What the monitor keeps about failures, and the indexes that only it needs."""

from datetime import datetime

from sqlalchemy import Column, ColumnElement, Index, Integer, TypedColumns, literal_column

from gtdesk.store.schema.base import Origin, instant, reference, serial, table, text
from gtdesk.store.schema.tasks import task, task_run


class _Acknowledgement(TypedColumns):
    """A known cause of failure of one task type on one object."""

    id = serial("id")
    type_id: Column[int]
    entity: Column[str | None] = text("entity")
    entity_id: Column[int | None]
    argument: Column[str | None] = text("argument")
    cause: Column[str] = text("cause")
    made_at: Column[datetime] = instant("made_at")


acknowledgement = table(
    "desk_task_acknowledgement",
    _Acknowledgement,
    Index("ix_task_acknowledgement", "type_id", "entity_id"),
    origin=Origin.DERIVED,
)


class _ProblemAcknowledgement(TypedColumns):
    """A known problem, with how bad it was and what it concerned then."""

    identity: Column[str] = text("identity", primary_key=True)
    severity: Column[int]
    objects: Column[str] = text("objects")  # a JSON list
    made_at: Column[datetime] = instant("made_at")


problem_acknowledgement = table(
    "desk_problem_acknowledgement", _ProblemAcknowledgement, origin=Origin.DERIVED
)


class _Resolution(TypedColumns):
    """A failure whose successful rerun has been deleted."""

    task_id: Column[int] = reference("task_id", task.c.id, cascade=True, primary_key=True)


resolution = table("desk_task_resolution", _Resolution, origin=Origin.DERIVED)

# Neither waiting, executed, running nor interrupted. A query must spell it so to use the index.
RUN_HAS_FAILED: ColumnElement[bool] = task_run.c.state.not_in(
    [literal_column(code, Integer) for code in "0145"]
)

# The state comes first in both, so that they never lure the engine's queries among finished rows.
Index("ix_task_kind", task.c.state, task.c.type_id, task.c.created_at)
Index("ix_task_scope", task.c.state, task.c.type_id, task.c.entity_id, task.c.started_at)
Index("ix_task_started", task.c.started_at)
# On PostgreSQL the migration makes it partial too. Saying so here would load that dialect.
Index("ix_task_run_failed", task_run.c.started_at, sqlite_where=RUN_HAS_FAILED)
