"""What the engine and a worker send each other. A run ends with `Outcome`."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from gtdesk.queue import Task


@dataclass(frozen=True)
class Post:
    """Where a worker works, and for which term of the engine lock."""

    store_address: str = field(repr=False)  # it may hold a password
    catalogue_sources: tuple[str, ...]
    term: int


class Ready:
    """A worker's first message: it has loaded its code and reached the store."""


@dataclass(frozen=True)
class Start:
    task: Task
    clock_offset: timedelta
    language: str


@dataclass(frozen=True)
class Progress:
    fraction: float
    activity: str


@dataclass(frozen=True)
class LogLine:
    logged_at: datetime
    line: str
