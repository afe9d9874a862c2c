"""What an import and a restore share: a staging file, progress, and the swap into the store."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Table

from gtdesk.errors import Cancelled
from gtdesk.i18n import _
from gtdesk.queue import Cause, TaskType, rows
from gtdesk.queue.pauses import exclusive_write
from gtdesk.store import Store
from gtdesk.store.backups import Snapshot, compress, gzipped, path_before
from gtdesk.store.copying import CannotWrite, Replacement, count_rows, scratch_database
from gtdesk.store.scratch import scratch_folder
from gtdesk.store.sqlite import SqliteStore

OnProgress = Callable[[float, str], None]  # the fraction of the whole, and the phase in words
IsCancelled = Callable[[], bool]

READING_SHARE = 0.7
QUICK_ATTEMPTS = 2  # at a short swap, before writers are made to wait for the backup
RETRY_SECONDS = 1.0


@dataclass
class SwapProgress:
    """Reports progress, and raises `Cancelled` once that is asked for."""

    on_progress: OnProgress | None = None
    is_cancelled: IsCancelled | None = None
    _reached: float = 0.0

    def reading(self, fraction: float) -> None:
        self._report(fraction * READING_SHARE, _("Reading the file"))

    def reading_server(self, fraction: float) -> None:
        self._report(fraction * READING_SHARE, _("Reading the server"))

    def waiting(self) -> None:
        self._report(READING_SHARE, _("Waiting for running tasks to end"))

    def waiting_for_readers(self) -> None:
        self._report(READING_SHARE, _("Waiting for others to finish reading"))

    def backing_up(self) -> None:
        self._report(READING_SHARE, _("Making a backup"))

    def writing(self, fraction: float) -> None:
        self._report(READING_SHARE + fraction * (1 - READING_SHARE), _("Writing to the store"))

    def _report(self, fraction: float, phase: str) -> None:
        self._reached = max(self._reached, fraction)
        if self.on_progress is not None:
            self.on_progress(self._reached, phase)
        if self.is_cancelled is not None and self.is_cancelled():
            raise Cancelled


@contextmanager
def staging_file() -> Iterator[Path]:
    """A path in a private folder, which is removed afterwards."""
    with scratch_folder() as folder:
        yield folder / "staging.db"


@dataclass
class Swap:
    """The write that replaces a store's tables. Until `replace`, `db` shows the former rows."""

    db: Connection
    replacement: Replacement
    backup: Path | None  # final only after the swap, when it has been compressed

    def replace(self) -> None:
        self.replacement.apply(self.db)

    def queue(self, types: Sequence[TaskType], note: str) -> None:
        for type_ in types:
            rows.enqueue(self.db, type_, cause=Cause.CHANGE, note=note)


@contextmanager
def swap(
    store: Store,
    staging: Path,
    tables: Sequence[Table[Any]],
    reporter: SwapProgress,
    *,
    occasion: str,
    needs_backup: Callable[[Connection], object] = lambda db: True,
    has_orphans: bool = False,
) -> Iterator[Swap]:
    """One transaction, in which no task runs. If the block raises, the store is as it was.

    A backup of the last moment before it is saved first. On PostgreSQL most of that backup and
    of the loading is done beforehand, so that other desks wait only for seconds.
    """
    is_shared = not isinstance(store, SqliteStore)
    with (
        scratch_database(staging) as staged,
        closing(_replacement(store, staged, tables, reporter, has_orphans)) as replacement,
        closing(Snapshot(store, path_before(store, occasion))) as snapshot,
    ):
        replacement.prepare()
        for attempt in itertools.count():
            with store.read() as db:
                starts_early = is_shared and needs_backup(db)
            if starts_early:
                reporter.backing_up()
                snapshot.update()
            with exclusive_write(store, reporter.waiting) as db:
                if backup := snapshot.path if needs_backup(db) else None:
                    reporter.backing_up()
                    if not snapshot.update(only_if_quick=attempt < QUICK_ATTEMPTS):
                        continue
                if replacement.lock(db):
                    if backup:
                        snapshot.save()
                    yield (swapping := Swap(db, replacement, backup))
                    break
            reporter.waiting_for_readers()
            time.sleep(RETRY_SECONDS)
        replacement.finish()
    if backup:
        with suppress(CannotWrite):  # then it stays as it is, which is as good a backup
            compress(backup, gzipped(backup))
            swapping.backup = gzipped(backup)


def _replacement(
    store: Store,
    staged: Connection,
    tables: Sequence[Table[Any]],
    reporter: SwapProgress,
    has_orphans: bool,
) -> Replacement:
    total, written = sum(count_rows(staged, table) for table in tables), 0

    def count(more: int) -> None:
        nonlocal written
        written += more
        reporter.writing(written / total)

    if isinstance(store, SqliteStore):
        return Replacement(store, staged, tables, count, has_orphans)
    from gtdesk.store.postgres_replacement import PostgresReplacement  # psycopg is slow to import

    return PostgresReplacement(store, staged, tables, count, has_orphans)
