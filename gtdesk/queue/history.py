"""Past runs: from the summaries that outlive their tasks, and from GT's rows, which have none."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, Subquery, bindparam, case, exists, func, select, union_all

from gtdesk import clock
from gtdesk.queue import failures, kinds
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.codes import FAILURES, State
from gtdesk.queue.diagnosis import diagnose
from gtdesk.queue.listing import first_line, status_label
from gtdesk.queue.selection import is_among
from gtdesk.queue.task import TaskType
from gtdesk.store.records import records
from gtdesk.store.schema.monitor import RUN_HAS_FAILED
from gtdesk.store.schema.tasks import task, task_run

_NUMBER = re.compile(r"\d+")
RUN_FIELDS = ("type_id", "entity", "entity_id", "state", "started_at", "ended_at")
_RUNS = select(task_run.c.task_id, *task_run.c[RUN_FIELDS], *task_run.c["summary", "is_partial"])
_TASKS = select(task.c.id.label("task_id"), *task.c[RUN_FIELDS], failures.GT_CAUSE.label("summary"))


class PastRun(NamedTuple):
    task_id: int  # its row may be gone
    type_id: int
    entity: str | None
    entity_id: int | None
    state: State
    started_at: datetime
    ended_at: datetime | None
    summary: str
    is_partial: bool | None = None

    @property
    def status(self) -> str:
        return status_label(self.state, self.is_partial)

    @property
    def duration(self) -> timedelta:
        end = clock.now() if self.state is State.RUNNING else self.ended_at
        return (end or self.started_at) - self.started_at


@dataclass(frozen=True)
class FailureGroup:
    """Failures of one type whose causes differ at most in their numbers."""

    type: TaskType
    pattern: str
    cause: str  # of the last one
    count: int
    open_count: int  # neither resolved nor acknowledged
    first_at: datetime
    last_at: datetime
    last_task_id: int


class Scope(NamedTuple):
    type_id: int
    entity: str | None
    entity_id: int | None
    argument: str | None  # unknown once the task's row is gone


def type_ids(db: Connection, catalogue: Catalogue) -> list[int]:
    """The types that have run."""
    in_tasks = {type_id for state, type_id in kinds.states_and_types(db) if state != State.WAITING}
    has_run = exists().where(task_run.c.type_id == bindparam("type"))
    in_runs = {type_.id for type_ in catalogue if db.scalar(select(has_run), {"type": type_.id})}
    return sorted(in_tasks | in_runs)


def latest(db: Connection, catalogue: Catalogue, since: datetime, most: int) -> list[PastRun]:
    """The `most` latest runs of all types that started since then, the earliest first."""
    recent = _TASKS.where(task.c.started_at >= since).order_by(task.c.started_at.desc())
    tasks = records(db, recent.limit(most))
    if len(tasks) == most:
        since = tasks[-1]["started_at"]
    runs = _RUNS.where(
        task_run.c.type_id.in_(type_ids(db, catalogue)), task_run.c.started_at >= since
    )
    return _merged(
        tasks, records(db, runs.order_by(task_run.c.started_at.desc()).limit(most)), most
    )


def span(db: Connection) -> list[datetime]:
    """When the first and the last task started; empty if none has."""
    ends = (select(end(task.c.started_at)) for end in (func.min, func.max))
    return list(filter(None, map(db.scalar, ends)))


def last_finished_start(
    db: Connection, type_ids: Collection[int], after: datetime
) -> datetime | None:
    """When the latest finished task of these types started, if that was `after`."""
    theirs = select(task.c.started_at).where(
        task.c.started_at > after,
        (task.c.type_id + 0).in_(type_ids),  # so that only the index of the starts is of use
        task.c.ended_at.is_not(None),
    )
    return db.scalar(theirs.order_by(task.c.started_at.desc()).limit(1))


def of_type(db: Connection, type_id: int, most: int) -> list[PastRun]:
    """Its `most` latest runs, the earliest first."""
    # An index alone can tell their ids.
    ids = select(task.c.id).where(task.c.state.in_(list(State)), task.c.type_id == type_id)
    newest = ids.order_by(task.c.created_at.desc()).limit(most).subquery()
    runs = _RUNS.where(task_run.c.type_id == type_id)
    return _merged(
        records(db, _TASKS.join(newest, newest.c.id == task.c.id)),
        records(db, runs.order_by(task_run.c.started_at.desc()).limit(most)),
        most,
    )


def successes(db: Connection, type_id: int, most: int) -> list[PastRun]:
    """Its `most` latest executed runs, the earliest first."""
    tasks = _TASKS.where(task.c.state == State.EXECUTED, task.c.type_id == type_id)
    runs = _RUNS.where(task_run.c.state == State.EXECUTED, task_run.c.type_id == type_id)
    return _merged(
        records(db, tasks.order_by(task.c.created_at.desc()).limit(most)),
        records(db, runs.order_by(task_run.c.started_at.desc()).limit(most)),
        most,
    )


def failure_groups(db: Connection, catalogue: Catalogue, since: datetime) -> list[FailureGroup]:
    failed = _failures(since).c
    is_open = is_among(failed.task_id, failures.open_ids(db))
    by_cause: Iterable[Any] = db.execute(
        select(
            failed.type_id,
            failed.cause,
            func.count().label("total"),
            func.count(case((is_open, 1))).label("open"),
            func.min(failed.started_at).label("first"),
            func.max(failed.started_at).label("last"),
            func.max(failed.task_id).label("last_id"),
        )
        .group_by(failed.type_id, failed.cause)
        .order_by("last")
    )
    alike: defaultdict[tuple[int, str], list[Any]] = defaultdict(list)
    for row in by_cause:
        alike[row.type_id, pattern_of(row.cause)].append(row)
    return [
        FailureGroup(
            catalogue[type_id],
            pattern,
            cause=diagnose(None, rows[-1].cause, None).cause,
            count=sum(row.total for row in rows),
            open_count=sum(row.open for row in rows),
            first_at=min(row.first for row in rows),
            last_at=rows[-1].last,
            last_task_id=rows[-1].last_id,
        )
        for (type_id, pattern), rows in alike.items()
    ]


def scopes_of(db: Connection, groups: Collection[FailureGroup], since: datetime) -> list[Scope]:
    """What the failures of these groups were to work on, each once."""
    failed = _failures(since)
    wanted = {(group.type.id, group.pattern) for group in groups}
    found: Iterable[Any] = db.execute(
        select(*failed.c["cause", "type_id", "entity", "entity_id"], task.c.argument)
        .outerjoin_from(failed, task, task.c.id == failed.c.task_id)
        .where(failed.c.type_id.in_([type_id for type_id, _pattern in wanted]))
        .distinct()
    )
    scopes = (
        Scope(**{key: getattr(row, key) for key in Scope._fields})
        for row in found
        if (row.type_id, pattern_of(row.cause)) in wanted
    )
    return list(dict.fromkeys(scopes))


def _failures(since: datetime) -> Subquery:
    fields = ("type_id", "entity", "entity_id", "started_at")
    cause = func.coalesce(task_run.c.summary, "").label("cause")
    ours = select(task_run.c.task_id, *task_run.c[fields], cause).where(
        RUN_HAS_FAILED, task_run.c.started_at >= since
    )
    of_gt = select(task.c.id, *task.c[fields], failures.GT_CAUSE).where(
        task.c.state.in_(FAILURES),
        task.c.started_at >= since,
        ~exists().where(task_run.c.task_id == task.c.id),
    )
    return union_all(ours, of_gt).subquery()


def pattern_of(cause: str) -> str:
    """What is left of a cause or result without its numbers."""
    return _NUMBER.sub("#", first_line(cause))


def _merged(tasks: Iterable[Any], runs: Iterable[Any], most: int) -> list[PastRun]:
    """One run for each task id. The row of a run takes the place of its task's."""
    by_id = {row["task_id"]: row for row in (*tasks, *runs) if row["started_at"] is not None}
    return sorted(map(_past_run, by_id.values()), key=lambda run: run.started_at)[-most:]


def _past_run(row: dict[str, Any]) -> PastRun:
    state, summary = State(row.pop("state")), row.pop("summary")
    if summary and state in FAILURES:
        summary = diagnose(None, summary, None).cause
    return PastRun(state=state, summary=first_line(summary), **row)
