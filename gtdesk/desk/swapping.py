"""What an import and a restore share: a staging file, progress, and the swap into the store."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Table

from gtdesk.desk.desk import Desk
from gtdesk.errors import Cancelled
from gtdesk.i18n import _
from gtdesk.queue import Cause, TaskType, rows
from gtdesk.queue.pauses import exclusive_write
from gtdesk.store.copying import replace_tables, scratch_database, writing_to

OnProgress = Callable[[float, str], None]  # the fraction of the whole, and the phase in words
IsCancelled = Callable[[], bool]

READING_SHARE = 0.7


@dataclass(frozen=True)
class Watch:
    """Reports progress, and raises `Cancelled` once that is asked for."""

    on_progress: OnProgress | None = None
    is_cancelled: IsCancelled | None = None

    def reading(self, fraction: float) -> None:
        self._report(fraction * READING_SHARE, _("Reading the file"))

    def reading_server(self, fraction: float) -> None:
        self._report(fraction * READING_SHARE, _("Reading the server"))

    def waiting(self) -> None:
        self._report(READING_SHARE, _("Waiting for running tasks to end"))

    def backing_up(self) -> None:
        self._report(READING_SHARE, _("Making a backup"))

    def writing(self, fraction: float) -> None:
        self._report(READING_SHARE + fraction * (1 - READING_SHARE), _("Writing to the store"))

    def _report(self, fraction: float, phase: str) -> None:
        if self.on_progress is not None:
            self.on_progress(fraction, phase)
        if self.is_cancelled is not None and self.is_cancelled():
            raise Cancelled


@contextmanager
def staging_file() -> Iterator[Path]:
    """A path in a private folder, which is removed afterwards."""
    with writing_to(Path(tempfile.gettempdir())):
        folder = tempfile.TemporaryDirectory(prefix="gtdesk-staging-")
    with folder:
        yield Path(folder.name) / "staging.db"


@contextmanager
def swap(desk: Desk, staging: Path, watch: Watch) -> Iterator["Swap"]:
    """One transaction, in which no task runs. If the block raises, the store is as it was."""
    with scratch_database(staging) as staged, exclusive_write(desk.store, watch.waiting) as db:
        yield Swap(staged, db, watch)


@dataclass(frozen=True)
class Swap:
    staged: Connection
    db: Connection
    watch: Watch

    def replace(self, tables: Sequence[Table[Any]]) -> None:
        replace_tables(self.staged, self.db, tables, self.watch.writing)

    def queue(self, types: Sequence[TaskType], note: str) -> None:
        for type_ in types:
            rows.enqueue(self.db, type_, cause=Cause.CHANGE, note=note)
