"""All task types that a desk knows."""

import importlib
import pkgutil
from collections.abc import Callable, Iterator
from functools import cache
from types import ModuleType

from gtdesk.i18n import N_
from gtdesk.queue.codes import Queue, TaskId
from gtdesk.queue.task import TaskType

TASK_SOURCES = ("gtdesk.tasks",)


class Catalogue:
    """The task types declared in some modules or packages.

    A worker builds its own from the same `sources`, so no code crosses between processes.
    """

    def __init__(self, *sources: str) -> None:
        self.sources = sources
        self._types: dict[int, TaskType] = {}
        for source in sources:
            for declared in _declarations(source):
                if self._types.setdefault(declared.id, declared) is not declared:
                    raise ValueError(f"task type {declared.id} is declared twice")

    def __iter__(self) -> Iterator[TaskType]:
        return (self._types[id_] for id_ in sorted(self._types))

    def __getitem__(self, type_id: int) -> TaskType:
        """Any id gives a type, since the table may hold tasks of a newer GT."""
        return self._types.get(type_id) or TaskType(type_id, title=N_("Unknown task type"))

    def adapted(self, adapt: Callable[[TaskType], TaskType]) -> "Catalogue":
        other = Catalogue(*self.sources)
        other._types = {type_.id: adapt(type_) for type_ in self}
        return other

    def creatable(self, queue: Queue | None = None) -> list[TaskType]:
        return [
            type_
            for type_ in self
            if type_.creatable and type_.is_runnable and queue in (None, type_.queue)
        ]

    def ids_outside_main_queue(self) -> dict[int, Queue]:
        """The main queue takes every other id, known or not."""
        return {type_.id: type_.queue for type_ in self if type_.queue is not Queue.MAIN}


@cache
def declared_type(id_: TaskId) -> TaskType:
    """A type with its priority and duplicate rule, for a subject: it cannot import the tasks."""
    return Catalogue(*TASK_SOURCES)[id_]


def _declarations(source: str) -> Iterator[TaskType]:
    for module in _modules(source):
        for value in vars(module).values():
            members = value if isinstance(value, tuple) else (value,)
            yield from (member for member in members if isinstance(member, TaskType))


def _modules(source: str) -> Iterator[ModuleType]:
    root = importlib.import_module(source)
    yield root
    for found in pkgutil.iter_modules(getattr(root, "__path__", []), f"{source}."):
        yield importlib.import_module(found.name)
