"""What the history of runs tells: when tasks ran, how long they take, and why they fail."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from gtdesk.desk import tasks
from gtdesk.desk.desk import Desk
from gtdesk.queue import TaskType, failures, history, listing
from gtdesk.queue.durations import is_far_slower, usual_before_each
from gtdesk.queue.entities import entity_named
from gtdesk.queue.failures import NEVER
from gtdesk.queue.history import FailureGroup, PastRun, Scope
from gtdesk.queue.rows import NewTask

MOST_RUNS = 3000


@dataclass(frozen=True)
class TimedRun:
    run: PastRun
    object_name: str
    usual: timedelta | None  # None after too few runs

    @property
    def is_slow(self) -> bool:
        return is_far_slower(self.run.duration, self.usual)


@dataclass(frozen=True)
class Timeline:
    runs: dict[int, PastRun]  # by task id, the earliest first; at most the latest `MOST_RUNS`
    news: frozenset[int]  # the failures that are neither resolved nor acknowledged


def timeline(desk: Desk, since: datetime | None) -> Timeline:
    with desk.read() as db:
        runs = history.latest(db, desk.catalogue, since or NEVER, MOST_RUNS)
        return Timeline({run.task_id: run for run in runs}, frozenset(failures.open_ids(db)))


def types_with_runs(desk: Desk) -> list[TaskType]:
    with desk.read() as db:
        return [desk.catalogue[type_id] for type_id in history.type_ids(db, desk.catalogue)]


def slowest_type(desk: Desk) -> TaskType | None:
    """The task type of the longest of the latest runs."""
    longest = max(timeline(desk, None).runs.values(), key=lambda run: run.duration, default=None)
    return None if longest is None else desk.catalogue[longest.type_id]


def durations(desk: Desk, type_id: int) -> list[TimedRun]:
    """The type's latest finished runs, the earliest first."""
    with desk.read() as db:
        runs = [run for run in history.of_type(db, type_id, MOST_RUNS) if run.ended_at]
        names = listing.object_names(db, runs)
    return [
        TimedRun(run, names.get((entity_named(run.entity), run.entity_id or 0), ""), usual)
        for run, usual in zip(runs, usual_before_each(runs), strict=True)
    ]


def failure_groups(desk: Desk, since: datetime | None) -> list[FailureGroup]:
    with desk.read() as db:
        return history.failure_groups(db, desk.catalogue, since or NEVER)


def scopes_of(desk: Desk, groups: Collection[FailureGroup], since: datetime | None) -> list[Scope]:
    with desk.read() as db:
        return history.scopes_of(db, groups, since or NEVER)


def run_again(desk: Desk, scopes: Collection[Scope]) -> None:
    tasks.queue(
        desk,
        [
            NewTask(desk.catalogue[each.type_id], each.entity, each.entity_id, each.argument)
            for each in scopes
        ],
    )
