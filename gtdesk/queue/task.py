"""A task type, a task of that type, and the run through which its code works."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, dataclass
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import Protocol, TypedDict, Unpack

from sqlalchemy import ColumnElement, Connection, false

from gtdesk.i18n import _
from gtdesk.queue.codes import Priority, Queue
from gtdesk.queue.entities import Entity

Work = Callable[["Run"], str]


class Duplicates(Enum):
    ALLOWED = auto()
    ONE_WAITING = auto()  # not queued while the same waits and is due no later
    ONE_UNFINISHED = auto()  # nor, by its schedule, while the same runs
    COVERED_BY_RUN = auto()  # a success drops those that were already due when it started


@dataclass(frozen=True)
class Schedule:
    """When a task type runs by itself, until the administrator changes it, and on what."""

    expression: str  # cron, in UTC
    _: KW_ONLY
    entity: Entity | None = None
    entity_id: int | None = None
    argument: str | None = None
    off_in_copy: bool = False  # it books, deletes or spends, which an imported copy must not
    only_if: Callable[[Connection], bool] = lambda db: True  # a cheap read, made at each time


@dataclass(frozen=True)
class Link:
    """Where the window shows what a task has produced. `title` is marked with `N_`."""

    title: str
    page: str
    tab: str | None = None


@dataclass(frozen=True)
class TaskType:
    """The one declaration from which forms, filters, menus and the engine know a task type.

    `title` and `description` are marked with `N_`. Without `work`, only GT runs the type.
    """

    id: int
    _: KW_ONLY
    title: str
    description: str = ""
    work: Work | None = None
    queue: Queue = Queue.MAIN
    entities: tuple[Entity | None, ...] = (None,)  # None: it can run without an object
    object_ids: frozenset[int] | None = None  # if only these objects can be chosen
    priority: Priority = Priority.NORMAL
    schedule: Schedule | None = None
    timeout: timedelta = timedelta(hours=2)
    interruptible: bool = False
    creatable: bool = True  # by an administrator
    duplicates: Duplicates = Duplicates.ALLOWED
    needs_network: bool = False
    runs_offline_if: Callable[[], ColumnElement[bool]] = false  # SQL on the task's row
    outcome: Link | None = None
    server_runs_it: bool = False  # set by an attached store, in place of `work`

    @property
    def is_runnable(self) -> bool:
        return self.work is not None or self.server_runs_it

    def takes_object(self, object_id: int) -> bool:
        return self.object_ids is None or object_id in self.object_ids

    @property
    def books_deletes_or_spends(self) -> bool:
        is_off_in_copy = self.schedule is not None and self.schedule.off_in_copy
        return is_off_in_copy or self.queue is Queue.LANGUAGE_MODEL

    @property
    def label(self) -> str:
        return f"{_(self.title)} ({self.id})"


class _Options(TypedDict, total=False):
    queue: Queue
    entities: tuple[Entity | None, ...]
    object_ids: frozenset[int]
    priority: Priority
    schedule: Schedule
    timeout: timedelta
    interruptible: bool
    creatable: bool
    duplicates: Duplicates
    needs_network: bool
    runs_offline_if: Callable[[], ColumnElement[bool]]
    outcome: Link


def task_type(
    id: int, *, title: str, description: str, **options: Unpack[_Options]
) -> Callable[[Work], TaskType]:
    """Declare the decorated function as a task type. It returns the run's result line."""
    return lambda work: TaskType(
        int(id), title=title, description=description, work=work, **options
    )


@dataclass(frozen=True)
class Task:
    """A row of the task table, as the engine claimed it."""

    id: int
    type_id: int
    entity: str | None
    entity_id: int | None
    argument: str | None
    priority: int
    due_at: datetime
    started_at: datetime
    covers: tuple[int, ...] = ()  # waiting tasks that its success makes needless
    is_offline: bool = False  # it was started while the desk works offline


class Transactions(Protocol):
    """A store or the run of a task, for code that works with either."""

    def read(self) -> AbstractContextManager[Connection]:
        """One consistent snapshot of the store."""

    def write(self) -> AbstractContextManager[Connection]:
        """A short transaction. A run raises `Cancelled` if it no longer holds its claim."""


class Run(Transactions, Protocol):
    """What a task's code is given. Raise `DeskError` to fail with a sentence for the user."""

    @property
    def task(self) -> Task: ...

    @property
    def store_name(self) -> str:
        """Under which the keyring holds this store's secrets."""

    def follow_up(
        self,
        db: Connection,
        type_: TaskType,
        entity: Entity | None = None,
        entity_id: int | None = None,
        *,
        argument: str | None = None,
        delay: timedelta = ...,
        priority: Priority | None = None,
    ) -> int:
        """Queue a task in the transaction `db`, with this one as its cause."""

    def progress(self, done: float, total: float, activity: str = "") -> None:
        """Report how far the work is. Cheap enough for any loop, and it calls `check_stop`."""

    def log(self, line: str) -> None: ...

    def mark_partial(self) -> None:
        """Some of the work is not done. The result line must say which."""

    def check_stop(self) -> None:
        """Raise `Cancelled` after an interrupt, a timeout or a quit."""


def titles_of(types: Iterable[TaskType]) -> str:
    return ", ".join(dict.fromkeys(type_.label for type_ in types))
