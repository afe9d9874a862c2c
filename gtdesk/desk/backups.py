"""Backs a store up on request, and restores it."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy.exc import DataError, IntegrityError

from gtdesk.abilities import Ability
from gtdesk.desk import gateway
from gtdesk.desk.desk import Desk, seed_defaults
from gtdesk.desk.importing import describe_data, next_steps
from gtdesk.desk.swapping import IsCancelled, OnProgress, SwapProgress, staging_file, swap
from gtdesk.errors import DeskError
from gtdesk.fields import keys
from gtdesk.gtnet import copies as gtnet
from gtdesk.i18n import N_, _
from gtdesk.imports.unfinished import end_unfinished, restart_running
from gtdesk.queue import TaskType
from gtdesk.settings.settings import IS_IMPORTED_COPY
from gtdesk.store import ReadOnlyStore
from gtdesk.store.backups import unpack_backup, write_backup
from gtdesk.store.identity import identity_of, set_identity
from gtdesk.store.schema import metadata
from gtdesk.tasks.consequences import correct_gts_faults
from gtdesk.tasks.ledger import CHECK_HOLDINGS, DAILY_TOTALS


@dataclass(frozen=True)
class RestoreSummary:
    file_name: str
    data: str | None
    backup: Path
    tables_with_orphans: list[str]
    is_from_another_store: bool
    ended_tasks: int
    queued: tuple[TaskType, ...]

    @property
    def lines(self) -> list[str]:
        """Translated sentences, the headline first."""
        restored = (
            _("Restored {data} from {file}.") if self.data else _("Restored {file}: no clients.")
        )
        orphans = _(
            "Some rows of {tables} refer to rows that had been deleted outside GT Desk. They are"
            " restored as they were."
        )
        tables = ", ".join(self.tables_with_orphans)
        return [
            restored.format(data=self.data, file=self.file_name),
            _("A backup of what the store held before is at {file}.").format(file=self.backup),
            *([orphans.format(tables=tables)] if tables else []),
            *(next_steps(self.ended_tasks, self.queued) if self.is_from_another_store else ()),
        ]


def back_up(desk: Desk, path: Path | str) -> None:
    """Write the whole store to one file, while tasks go on. Only a backup is overwritten."""
    desk.require(Ability.KEEP_DATA)
    write_backup(desk.store, Path(path))


def restore(
    desk: Desk,
    path: Path | str,
    *,
    on_progress: OnProgress | None = None,
    is_cancelled: IsCancelled | None = None,
) -> RestoreSummary:
    """Make the store what the backup holds, settings included, after backing it up itself."""
    desk.require(Ability.KEEP_DATA)
    if not desk.can_write:
        raise ReadOnlyStore
    try:
        return _restore(desk, Path(path), SwapProgress(on_progress, is_cancelled))
    except (DataError, IntegrityError) as error:  # SQLite takes any value in any column
        raise DeskError(
            _("{file} holds a row that this store refuses: {cause}.").format(
                file=Path(path).name, cause=" ".join(str(error.orig).split()).rstrip(".")
            )
        ) from error


def _restore(desk: Desk, path: Path, reporter: SwapProgress) -> RestoreSummary:
    ended_tasks = 0
    queued: tuple[TaskType, ...] = ()
    with staging_file() as staging:
        reporter.reading(0)
        orphans, tables = unpack_backup(path, staging), metadata.sorted_tables
        with swap(
            desk.store, staging, tables, reporter, occasion="restore", has_orphans=bool(orphans)
        ) as swapping:
            db = swapping.db
            identity = identity_of(db)
            is_foreign = identity is None or identity != identity_of(swapping.replacement.source)
            ties = gtnet.credentials_of(db)
            swapping.replace()
            gtnet.adopt_restore(db, ties._replace(links={}) if is_foreign else ties)
            seed_defaults(db)
            if is_foreign:
                set_identity(db, identity)
                IS_IMPORTED_COPY.write(db, True)
                gtnet.switch_off(db)
                if ended_tasks := end_unfinished(db):  # one may have been about to mend holdings
                    queued = (CHECK_HOLDINGS, DAILY_TOTALS)
                    swapping.queue(queued, _("Restore of {file}").format(file=path.name))
            else:
                restart_running(db)
            correct_gts_faults(db)
            gateway.note_in(desk, db, N_("Restore"), path.name)
            data = describe_data(db)
            others_keys = keys.listed(db) if is_foreign else []
    keys.forget(others_keys, desk.name)  # or the former client of that id would pay
    assert swapping.backup is not None
    return RestoreSummary(
        path.name, data, swapping.backup, orphans, is_foreign, ended_tasks, queued
    )
