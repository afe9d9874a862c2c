"""Backs a local store up unasked: daily, and after changes at a quiet moment or a quit."""

import logging
import os
import threading
import time
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path

from gtdesk import clock
from gtdesk.desk import stores
from gtdesk.desk.desk import Desk
from gtdesk.errors import DeskError
from gtdesk.i18n import _, written_for
from gtdesk.messages.codes import MessageType
from gtdesk.messages.sending import notify
from gtdesk.settings.settings import IS_BACKUP_FAILURE_REPORTED
from gtdesk.store.backups import folder_of, is_backup, write_backup
from gtdesk.store.copying import writing_to
from gtdesk.store.identity import identity_of
from gtdesk.store.sqlite import SqliteStore
from gtdesk.users.administrators import main_administrator

log = logging.getLogger(__name__)

DAILY_KEPT, WEEKLY_KEPT = 7, 4
QUIET_SECONDS = 120
SHORTEST_GAP_SECONDS = 900  # between two backups, unless the second is at a quit

_one_at_a_time = threading.Lock()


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
    if (store := _own_file(desk)) is None:
        return None
    path = _daily_path(store)
    with _one_at_a_time, writing_to(path):
        if path.exists():
            return None
        _write(store, path)
        _thin_out(path.parent)
    return path


def back_up_when_quiet(desk: Desk) -> None:
    """Back up changes once nothing has been written for a while."""
    if (store := _own_file(desk)) and abs(time.time() - store.file.modified_at()) > QUIET_SECONDS:
        back_up_changes(desk)


def back_up_at_quit(desk: Desk) -> None:
    """Back up what has changed since the store was opened. Merely looking delays no quit."""
    if (store := _own_file(desk)) and store.file.has_changed():
        back_up_changes(desk, gap_seconds=0)


def back_up_changes(desk: Desk, *, gap_seconds: float = SHORTEST_GAP_SECONDS) -> None:
    """Renew the latest backup if the store is newer than all, and none is under `gap_seconds` old.

    A failure is only logged: the daily backup meets the same, and tells the administrator.
    """
    if (store := _own_file(desk)) is None:
        return
    try:
        with _one_at_a_time, writing_to(folder := folder_of(store)):
            with store.read() as db:  # a new store in this one's place must not overwrite it
                path = folder / f"latest-{str(identity_of(db))[:8]}.db.gz"
            now, backups = time.time(), (*folder.glob(path.name), *folder.glob("daily-*"))
            times = (backup.stat().st_mtime for backup in backups)
            newest = max((moment for moment in times if moment <= now), default=0)
            if store.file.modified_at() > newest and now - newest >= gap_seconds:
                _write(store, path)
    except DeskError as error:
        log.warning("%s", error)


def back_up_now(desk: Desk) -> None:
    """Renew today's backup. Raises `DeskError`."""
    if (store := _own_file(desk)) is not None:
        with _one_at_a_time, writing_to(path := _daily_path(store)):
            _write(store, path)


def latest_time(desk: Desk) -> datetime | None:
    """When the newest backup in the store's folder was made, among those that can be read."""
    times = {}
    with suppress(OSError):
        for path in folder_of(desk.store).glob("*.db*"):
            times[path] = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    newest_first = sorted(times, key=times.__getitem__, reverse=True)
    return next((times[path] for path in newest_first if is_backup(path)), None)


def _daily_path(store: SqliteStore) -> Path:
    return folder_of(store) / f"daily-{clock.today()}.db.gz"


def _own_file(desk: Desk) -> SqliteStore | None:
    if stores.is_local(desk) and desk.can_write and isinstance(desk.store, SqliteStore):
        return desk.store
    return None


def _write(store: SqliteStore, path: Path) -> None:
    """The file gets the time of its snapshot, so that a change made meanwhile counts as newer."""
    began_at = time.time() - 0.02  # the times of files lag behind by a tick
    write_backup(store, path)
    with suppress(OSError):
        os.utime(path, (began_at, began_at))


def _thin_out(folder: Path) -> None:
    backups: dict[date, list[Path]] = {}
    for path in (*folder.glob("daily-????-??-??.db"), *folder.glob("daily-????-??-??.db.gz")):
        try:
            day = date.fromisoformat(path.name.removeprefix("daily-").partition(".")[0])
        except ValueError:
            continue
        if day <= clock.today():  # those from a wrong clock must not crowd out the real ones
            backups.setdefault(day, []).append(path)
    older = sorted(backups, reverse=True)[DAILY_KEPT:]
    first_of_week = {day.isocalendar()[:2]: day for day in older}
    for day in set(older) - set(list(first_of_week.values())[:WEEKLY_KEPT]):
        for path in backups[day]:
            path.unlink(missing_ok=True)
