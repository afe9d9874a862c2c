"""How a kind of problem is declared, and what its check may look at."""

import importlib
import pkgutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from enum import Enum
from functools import cache
from typing import Any, Protocol

from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.abilities import Ability
from gtdesk.errors import DeskError
from gtdesk.i18n import counted
from gtdesk.problems import kinds
from gtdesk.problems.problem import Problem, Severity
from gtdesk.problems.repairs import QueueTasks, Repair
from gtdesk.queue.catalogue import Catalogue
from gtdesk.queue.rows import NewTask
from gtdesk.queue.waiting import Stall

MOST_NAMED = 3


class CannotCheck(DeskError):
    """It becomes a `NOT_CHECKED` problem, as does any other error of a check."""

    def __init__(self, reason: str, advice: str = "", repair: Repair | None = None) -> None:
        super().__init__(reason)
        self.advice, self.repair = advice, repair


class ExplainedDeviation(Protocol):
    """What the checks need of `desk.incidents.Incident`."""

    @property
    def key(self) -> str: ...
    @property
    def rule(self) -> Enum | None: ...
    @property
    def severity(self) -> Severity: ...
    @property
    def summary(self) -> str: ...
    @property
    def since(self) -> date: ...
    @property
    def tenants(self) -> tuple[int, ...]: ...
    @property
    def security(self) -> int | None: ...
    @property
    def effects(self) -> tuple[Any, ...]: ...
    @property
    def is_acknowledged(self) -> bool: ...
    @property
    def repair(self) -> str | None: ...
    @property
    def repair_wait(self) -> str: ...
    @property
    def cost(self) -> float: ...
    @property
    def task_ids(self) -> tuple[int, ...]: ...
    @property
    def repair_task_ids(self) -> tuple[int, ...]: ...


@dataclass(frozen=True)
class HoldingsResult:
    incidents: Sequence[ExplainedDeviation]
    checked_at: datetime | None
    left_out: Sequence[str]  # a sentence for each client that could not be checked


class Inspected(Protocol):
    """An installation, as the checks see it."""

    @property
    def catalogue(self) -> Catalogue: ...

    def can(self, ability: Ability) -> bool: ...

    def require(self, ability: Ability) -> None:
        """Raises `CannotCheck` if it lacks this ability."""

    def read(self) -> AbstractContextManager[Connection]:
        """The tasks, the names of what they are about, and the `desk_*` tables."""

    def read_data(self, ability: Ability) -> AbstractContextManager[Connection]:
        """GT's tables. Raises `CannotCheck` if those of this ability cannot be read."""

    def stalls(self) -> list[Stall]:
        """For each queue in which due tasks wait while nothing runs, the first of them."""

    def missed_runs(self) -> dict[int, datetime]:
        """By task type, since when a daily run is overdue."""

    def holdings(self) -> HoldingsResult: ...

    def latest_backup(self) -> datetime | None:
        """When the newest automatic backup that can be read was made."""


Check = Callable[[Inspected], Iterable[Problem]]


@dataclass(frozen=True)
class ProblemKind:
    """`title` and `subject` are marked with `N_`."""

    code: str
    title: str  # says what is wrong, without names and amounts
    subject: str  # says what the check looks at
    check: Check
    applies: Callable[[Inspected], bool]
    as_of: Callable[[Inspected], datetime]  # the time of what the check has seen
    is_costly: bool  # then it is checked daily, and after what bears on it


def problem_kind(
    *,
    title: str,
    subject: str,
    applies: Callable[[Inspected], bool] = lambda inspected: True,
    as_of: Callable[[Inspected], datetime] = lambda inspected: clock.now(),
    is_costly: bool = False,
) -> Callable[[Check], ProblemKind]:
    """Declare the decorated function as a kind of problem. Its name is the kind's code."""
    return lambda check: ProblemKind(
        check.__name__, title, subject, check, applies, as_of, is_costly
    )


@cache
def all_kinds() -> list[ProblemKind]:
    names = (each.name for each in pkgutil.iter_modules(kinds.__path__, f"{kinds.__name__}."))
    declared = (value for name in names for value in vars(importlib.import_module(name)).values())
    return list(dict.fromkeys(each for each in declared if isinstance(each, ProblemKind)))


def named(names: Iterable[str]) -> str:
    """Such as "Apple, Nestlé, Roche and 12 more"."""
    distinct = list(dict.fromkeys(names))
    first = ", ".join(distinct[:MOST_NAMED])
    if more := len(distinct[MOST_NAMED:]):
        return f"{first} {counted('and {n} more', 'and {n} more', more)}"
    return first


def start_of(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)


def queueing(text: str, tasks: Iterable[NewTask]) -> QueueTasks | None:
    """None unless the installation runs all of these tasks."""
    wanted = tuple(tasks)
    are_run = all(t.type.is_runnable and t.type.takes_object(t.entity_id or 0) for t in wanted)
    return QueueTasks(text, wanted) if wanted and are_run else None
