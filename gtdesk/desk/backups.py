"""Backs a store up, by hand or daily, and restores it."""

import logging
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from gtdesk import clock
from gtdesk.desk.desk import Desk, seed_defaults
from gtdesk.desk.importing import aftermath, describe_data
from gtdesk.desk.swapping import IsCancelled, OnProgress, Watch, staging_file, swap
from gtdesk.errors import DeskError
from gtdesk.fields import keys
from gtdesk.gtnet import copies as gtnet
from gtdesk.i18n import _, written_for
from gtdesk.imports.unfinished import end_unfinished, restart_running
from gtdesk.messages.sending import MessageType, notify
from gtdesk.queue import TaskType
from gtdesk.settings.settings import IS_BACKUP_FAILURE_REPORTED, IS_IMPORTED_COPY
from gtdesk.store import ReadOnlyStore
from gtdesk.store.abilities import Ability
from gtdesk.store.backups import back_up_before, folder_of, unpack_backup, write_backup
from gtdesk.store.copying import writing_to
from gtdesk.store.identity import identity_of, set_identity
from gtdesk.store.schema import metadata
from gtdesk.store.sqlite import SqliteStore
from gtdesk.tasks.ledger import CHECK_HOLDINGS, DAILY_TOTALS
from gtdesk.users.administrators import main_administrator

log = logging.getLogger(__name__)

DAILY_KEPT, WEEKLY_KEPT = 7, 4


@dataclass(frozen=True)
class RestoreSummary:
    file_name: str
    data: str | None
    backup: Path
    is_from_another_store: bool
    ended_tasks: int
    queued: tuple[TaskType, ...]

    @property
    def lines(self) -> list[str]:
        """Translated sentences, the headline first."""
        restored = (
            _("Restored {data} from {file}.") if self.data else _("Restored {file}: no clients.")
        )
        return [
            restored.format(data=self.data, file=self.file_name),
            _("A backup of what the store held before is at {file}.").format(file=self.backup),
            *(aftermath(self.ended_tasks, self.queued) if self.is_from_another_store else ()),
        ]


def back_up(desk: Desk, path: Path | str) -> None:
    """Write the whole store to one file, while tasks go on. Only a backup is overwritten."""
    desk.store.require(Ability.KEEP_DATA)
    write_backup(desk.store, Path(path))


def restore(
    desk: Desk,
    path: Path | str,
    *,
    on_progress: OnProgress | None = None,
    is_cancelled: IsCancelled | None = None,
) -> RestoreSummary:
    """Make the store what the backup holds, settings included, after backing it up itself."""
    desk.store.require(Ability.KEEP_DATA)
    if not desk.store.can_write:
        raise ReadOnlyStore
    path, watch = Path(path), Watch(on_progress, is_cancelled)
    ended_tasks = 0
    queued: tuple[TaskType, ...] = ()
    with staging_file() as staging:
        watch.reading(0)
        unpack_backup(path, staging)
        with swap(desk, staging, watch) as swapping:
            db = swapping.db
            watch.backing_up()
            backup = back_up_before(desk.store, "restore")
            identity = identity_of(db)
            is_foreign = identity is None or identity != identity_of(swapping.staged)
            ties = gtnet.ties_of(db)
            swapping.replace(metadata.sorted_tables)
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
            data = describe_data(db)
            others_keys = keys.listed(db) if is_foreign else []
    keys.forget(others_keys, desk.store.name)  # or the former client of that id would pay
    return RestoreSummary(path.name, data, backup, is_foreign, ended_tasks, queued)


def back_up_or_alert(desk: Desk) -> None:
    """The main administrator hears of a failing daily backup once, until one has succeeded."""
    with desk.store.read() as db:
        administrator, is_reported = main_administrator(db), IS_BACKUP_FAILURE_REPORTED.read(db)
    with written_for(administrator.locale):
        try:
            back_up_if_due(desk)
        except DeskError as error:
            log.warning("%s", error)
            if not is_reported:
                outlook = _(
                    "GT Desk tries again every hour, and does not repeat this message. The earlier"
                    " backups are in {folder}."
                ).format(folder=folder_of(desk.store))
                subject, body = _("The daily backup failed"), f"{error}\n\n{outlook}"
                with desk.store.write() as db:
                    notify(db, administrator, MessageType.ALERT, subject, body)
                    IS_BACKUP_FAILURE_REPORTED.write(db, True)
            return
    if is_reported:
        with desk.store.write() as db:
            IS_BACKUP_FAILURE_REPORTED.reset(db)


def back_up_if_due(desk: Desk) -> Path | None:
    """Make today's backup of a local store unless it exists, and thin out the older ones.

    Costs one look at the disk when nothing is due. Raises `DeskError` if the disk is full.
    """
    if not isinstance(desk.store, SqliteStore):
        return None
    path = folder_of(desk.store) / f"daily-{clock.today()}.db"
    if path.exists():
        return None
    write_backup(desk.store, path)
    with writing_to(path.parent):
        _thin_out(path.parent)
    return path


def _thin_out(folder: Path) -> None:
    for unfinished in folder.glob(".daily-*.part"):  # of an engine that ended meanwhile
        unfinished.unlink(missing_ok=True)
    backups = {}
    for path in folder.glob("daily-????-??-??.db"):
        try:
            day = date.fromisoformat(path.stem.removeprefix("daily-"))
        except ValueError:
            continue
        if day <= clock.today():  # those from a wrong clock must not crowd out the real ones
            backups[day] = path
    older = sorted(backups, reverse=True)[DAILY_KEPT:]
    first_of_week = {day.isocalendar()[:2]: day for day in older}
    for day in set(older) - set(list(first_of_week.values())[:WEEKLY_KEPT]):
        backups[day].unlink(missing_ok=True)
