"""Which failures are open: neither resolved by a later success nor acknowledged."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    bindparam,
    delete,
    exists,
    func,
    insert,
    literal,
    select,
)

from gtdesk import clock
from gtdesk.codes import Code
from gtdesk.i18n import N_
from gtdesk.queue import kinds
from gtdesk.queue.codes import FAILURES, State
from gtdesk.store.schema.base import UtcDateTime
from gtdesk.store.schema.monitor import acknowledgement, resolution
from gtdesk.store.schema.tasks import task, task_run

NEVER = datetime(1900, 1, 1, tzinfo=UTC)


class Attention(Code):
    OPEN = 0, N_("Needs attention")
    RESOLVED = 1, N_("Resolved")
    ACKNOWLEDGED = 2, N_("Acknowledged")


# GT records no sentence, but its trace begins with the exception.
GT_CAUSE = func.coalesce(func.substr(task.c.short_trace, 1, 200), task.c.failure_code, "")
_CAUSE = func.coalesce(task_run.c.summary, GT_CAUSE)
_WITH_RUN = task.outerjoin(task_run, task_run.c.task_id == task.c.id)

_success = task.alias("success")


def _has_succeeded(scope: Any, since: ColumnElement[Any]) -> ColumnElement[bool]:
    """Whether a run since then has covered the type, object and argument in these columns."""
    later = exists().where(
        _success.c.state == State.EXECUTED,
        _success.c.type_id == scope.type_id,
        _success.c.started_at > since,
        _success.c.argument.is_(None) | (_success.c.argument == scope.argument),
    )
    for_the_object = later.where(
        _success.c.entity_id == scope.entity_id,
        func.lower(_success.c.entity).is_not_distinct_from(func.lower(scope.entity)),
    )
    return for_the_object | later.where(_success.c.entity_id.is_(None))


_STAYS_RESOLVED = exists().where(resolution.c.task_id == task.c.id)
_FAILED_AT = func.coalesce(task.c.started_at, task.c.created_at)
_IS_RESOLVED = _has_succeeded(task.c, _FAILED_AT) | _STAYS_RESOLVED
# A failure that comes back after a success is open again.
_HAS_LAPSED = _has_succeeded(acknowledgement.c, acknowledgement.c.made_at)
_ITS_ACKNOWLEDGEMENT = (
    (acknowledgement.c.type_id == task.c.type_id)
    & acknowledgement.c.entity_id.is_not_distinct_from(task.c.entity_id)
    & acknowledgement.c.entity.is_not_distinct_from(func.lower(task.c.entity))
    & acknowledgement.c.argument.is_not_distinct_from(task.c.argument)
    & (acknowledgement.c.cause == _CAUSE)
)
_IS_ACKNOWLEDGED = exists().where(_ITS_ACKNOWLEDGEMENT, ~_HAS_LAPSED).correlate(task, task_run)

# A success without object and argument resolves all before it, so only the rest needs a look.
_LAST_WHOLE_SUCCESS = (
    select(_success.c.started_at)
    .where(
        _success.c.state == State.EXECUTED,
        _success.c.type_id == bindparam("type"),
        _success.c.entity_id.is_(None),
        _success.c.argument.is_(None),
        _success.c.started_at.is_not(None),
    )
    .order_by(_success.c.started_at.desc())
    .limit(1)
    .scalar_subquery()
)
_failure = task.alias("failure")
_SINCE_THEN = select(_failure.c.id).where(
    _failure.c.state.in_(FAILURES),
    _failure.c.type_id == bindparam("type"),
    _failure.c.started_at.is_(None)
    | (
        _failure.c.started_at
        >= func.coalesce(_LAST_WHOLE_SUCCESS, bindparam("never", NEVER, type_=UtcDateTime))
    ),
)
_UNRESOLVED = select(task.c.id).where(task.c.id.in_(_SINCE_THEN), ~_IS_RESOLVED)
_OPEN = _UNRESOLVED.select_from(_WITH_RUN).where(~_IS_ACKNOWLEDGED)
_ATTENTION = (
    select(task.c.id, _IS_RESOLVED, _IS_ACKNOWLEDGED)
    .select_from(_WITH_RUN)
    .where(task.c.id.in_(bindparam("ids", expanding=True)))
)


def open_ids_by_type(db: Connection) -> dict[int, list[int]]:
    """The ids of the open failures, by their type's id."""
    return _by_type(db, _OPEN)


def open_ids(db: Connection) -> list[int]:
    return [id_ for of_type in open_ids_by_type(db).values() for id_ in of_type]


def attention_of(db: Connection, failure_ids: Collection[int]) -> dict[int, Attention]:
    found = {}
    for id_, is_resolved, is_acknowledged in db.execute(_ATTENTION, {"ids": list(failure_ids)}):
        open_one = Attention.ACKNOWLEDGED if is_acknowledged else Attention.OPEN
        found[id_] = Attention.RESOLVED if is_resolved else open_one
    return found


def acknowledge(db: Connection, task_ids: Collection[int]) -> None:
    """Holds for every failure of the same task with the same cause, until that task succeeds."""
    scope = (task.c.type_id, func.lower(task.c.entity), task.c.entity_id, task.c.argument)
    causes = (
        select(*scope, _CAUSE, literal(clock.now(), UtcDateTime))
        .select_from(_WITH_RUN)
        .where(task.c.id.in_(task_ids), task.c.state.in_(FAILURES), ~_IS_ACKNOWLEDGED)
        .distinct()
    )
    columns = acknowledgement.c["type_id", "entity", "entity_id", "argument", "cause", "made_at"]
    db.execute(insert(acknowledgement).from_select(list(columns), causes))


def unacknowledge(db: Connection, task_ids: Collection[int]) -> None:
    theirs = (
        select(acknowledgement.c.id)
        .select_from(_WITH_RUN.join(acknowledgement, _ITS_ACKNOWLEDGEMENT))
        .where(task.c.id.in_(task_ids))
    )
    db.execute(delete(acknowledgement).where(acknowledgement.c.id.in_(db.scalars(theirs).all())))


@contextmanager
def keeping_resolutions(db: Connection) -> Iterator[None]:
    """For a block that deletes tasks: what their success has resolved stays resolved."""
    db.execute(delete(acknowledgement).where(_HAS_LAPSED))
    before = _unresolved(db)
    yield
    if reopened := _unresolved(db) - before:
        db.execute(insert(resolution), [{"task_id": id_} for id_ in reopened])


def _unresolved(db: Connection) -> set[int]:
    return {id_ for of_type in _by_type(db, _UNRESOLVED).values() for id_ in of_type}


def _by_type(db: Connection, failures: Select[Any]) -> dict[int, list[int]]:
    failed = {type_id for state, type_id in kinds.states_and_types(db) if state in FAILURES}
    return {type_id: list(db.scalars(failures, {"type": type_id})) for type_id in failed}
