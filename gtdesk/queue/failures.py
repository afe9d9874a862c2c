"""Which failures are open: neither resolved by a later success nor acknowledged."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    bindparam,
    delete,
    exists,
    func,
    insert,
    select,
)

from gtdesk import clock
from gtdesk.codes import Code
from gtdesk.i18n import N_, untranslated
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
_FAILURES = select(
    *task.c["id", "type_id", "entity_id", "argument", "state"],
    func.lower(task.c.entity).label("entity"),
    _CAUSE.label("cause"),
).select_from(_WITH_RUN)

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
_UNRESOLVED = _FAILURES.where(task.c.id.in_(_SINCE_THEN), ~_IS_RESOLVED)
_SCOPE = ("type_id", "entity", "entity_id", "argument")
_scope_of = attrgetter(*_SCOPE)

_AnyRow = Row[*tuple[Any, ...]]


class _Acknowledgements:
    """The acknowledgements in force. A cause is compared whatever language it was written in."""

    def __init__(self, db: Connection) -> None:
        self._ids: dict[object, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for row in db.execute(select(acknowledgement).where(~_HAS_LAPSED)):
            self._ids[_scope_of(row)][untranslated(row.cause)].append(row.id)

    def of(self, failure: _AnyRow) -> list[int]:
        """The ids of those that cover this row of `_FAILURES`."""
        by_cause = self._ids.get(_scope_of(failure))
        return by_cause.get(untranslated(failure.cause), []) if by_cause else []


class UnresolvedFailure(NamedTuple):
    id: int
    type_id: int
    state: int
    cause: str
    is_acknowledged: bool


def unresolved(db: Connection) -> list[UnresolvedFailure]:
    known = _Acknowledgements(db)
    return [
        UnresolvedFailure(row.id, row.type_id, row.state, row.cause, bool(known.of(row)))
        for of_type in _unresolved_by_type(db).values()
        for row in of_type
    ]


def open_ids_by_type(db: Connection) -> dict[int, list[int]]:
    """The ids of the open failures, by their type's id."""
    known = _Acknowledgements(db)
    return {
        type_id: [failure.id for failure in failures if not known.of(failure)]
        for type_id, failures in _unresolved_by_type(db).items()
    }


def open_ids(db: Connection) -> list[int]:
    return [id_ for of_type in open_ids_by_type(db).values() for id_ in of_type]


def attention_of(db: Connection, failure_ids: Collection[int]) -> dict[int, Attention]:
    found, known = {}, _Acknowledgements(db)
    failures = _FAILURES.add_columns(_IS_RESOLVED.label("is_resolved"))
    for failure in db.execute(failures.where(task.c.id.in_(failure_ids))):
        unresolved = Attention.ACKNOWLEDGED if known.of(failure) else Attention.OPEN
        found[failure.id] = Attention.RESOLVED if failure.is_resolved else unresolved
    return found


def acknowledge(db: Connection, task_ids: Collection[int]) -> None:
    """Holds for every failure of the same task with the same cause, until that task succeeds."""
    known = _Acknowledgements(db)
    failures = db.execute(_FAILURES.where(task.c.id.in_(task_ids), task.c.state.in_(FAILURES)))
    new = {(_scope_of(row), row.cause): row for row in failures if not known.of(row)}
    for failure in new.values():
        values = {key: getattr(failure, key) for key in (*_SCOPE, "cause")}
        db.execute(insert(acknowledgement), values | {"made_at": clock.now()})


def unacknowledge(db: Connection, task_ids: Collection[int]) -> None:
    known = _Acknowledgements(db)
    failures = db.execute(_FAILURES.where(task.c.id.in_(task_ids)))
    theirs = {id_ for failure in failures for id_ in known.of(failure)}
    db.execute(delete(acknowledgement).where(acknowledgement.c.id.in_(theirs)))


@contextmanager
def keeping_resolutions(db: Connection) -> Iterator[None]:
    """For a block that deletes tasks: what their success has resolved stays resolved."""
    db.execute(delete(acknowledgement).where(_HAS_LAPSED))
    before = _unresolved(db)
    yield
    if reopened := _unresolved(db) - before:
        db.execute(insert(resolution), [{"task_id": id_} for id_ in reopened])


def _unresolved(db: Connection) -> set[int]:
    return {row.id for of_type in _unresolved_by_type(db).values() for row in of_type}


def _unresolved_by_type(db: Connection) -> dict[int, Sequence[_AnyRow]]:
    failed = {type_id for state, type_id in kinds.states_and_types(db) if state in FAILURES}
    return {type_id: db.execute(_UNRESOLVED, {"type": type_id}).all() for type_id in failed}
