"""Backups. Whichever database a store is on, its backup is one SQLite file in the same format."""

import itertools
import os
import re
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, MetaData, Table
from sqlalchemy.exc import DatabaseError

from gtdesk import clock, paths
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.store import versions
from gtdesk.store.base import Store
from gtdesk.store.copying import reading, replace_tables, scratch_database, writing_to
from gtdesk.store.schema.gtnet import peer_link
from gtdesk.store.sqlite import SqliteStore

SQLITE_MAGIC = b"SQLite format 3\0"


def folder_of(store: Store) -> Path:
    """Where the backups go that nobody asked for by name."""
    if isinstance(store, SqliteStore):
        return store.path.with_name(f"{store.path.name}.backups")
    return paths.data_folder() / "backups" / re.sub(r"\W+", "-", store.name.rpartition("@")[2])


def back_up_before(store: Store, occasion: str) -> Path:
    stem = f"before-{occasion}-{clock.now():%Y-%m-%d-%H%M%S}"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    candidates = (folder_of(store) / f"{name}.db" for name in names)
    path = next(path for path in candidates if not path.exists())
    write_backup(store, path)
    return path


def write_backup(store: Store, path: Path) -> None:
    """Write one snapshot, without holding up writers. `path` appears whole or not at all."""
    with writing_to(path):
        # An empty file is what `mktemp` leaves.
        if path.exists() and path.stat().st_size and not is_backup(path):
            raise DeskError(
                _("{file} exists and is not a backup, so it is not overwritten.").format(file=path)
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        handle, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=".part")
        partial = Path(name)
        try:
            with os.fdopen(handle, "wb") as file:
                with store.read() as db, writing_to(path):  # or the store would get the blame
                    _snapshot(db, partial)
                if isinstance(store, SqliteStore) and not _is_sound(partial):
                    raise DeskError(
                        _(
                            "The store {store} is damaged; move it aside and restore a backup."
                        ).format(store=store.name)
                    )
                _leave_out_tokens(partial)
                os.fsync(file)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def unpack_backup(path: Path, copy: Path) -> None:
    """Check a backup and write it to `copy` in the current format. The backup is not changed."""
    damaged = DeskError(_("The backup {file} is damaged or cut off.").format(file=path.name))
    try:
        _require_database(path)
        with closing(_read_only(path)) as source, writing_to(copy):
            _copy_file(source, copy)
        if not _is_sound(copy):
            raise damaged
        with scratch_database(copy) as db:
            if (version := versions.stored_version(db)) is None:
                raise DeskError(_("{file} is not a GT Desk backup.").format(file=path.name))
            versions.refuse_newer(version, path.name)
            if version != versions.known_versions()[-1]:
                versions.migrate(db)
            if db.exec_driver_sql("PRAGMA foreign_key_check").first():
                raise damaged
    except (DatabaseError, sqlite3.DatabaseError, UnicodeDecodeError) as error:
        raise damaged from error


def _snapshot(db: Connection, path: Path) -> None:
    if db.dialect.name == "sqlite":
        driver: Any = db.connection.driver_connection
        _copy_file(driver, path)
        return
    with scratch_database(path) as copy:
        # Before a migration the store's tables are not those of `metadata`.
        versions.migrate(copy, versions.stored_version(db) or "head")
        stored = MetaData()
        readable = [each.name for each in peer_link.c if each is not peer_link.c.their_token]
        Table(peer_link.name, stored, autoload_with=copy, include_columns=readable)  # by a viewer
        stored.reflect(copy)
        replace_tables(db, copy, stored.sorted_tables)


def _is_sound(path: Path) -> bool:
    """SQLite copies a file page by page, damage and all."""
    with closing(_read_only(path)) as connection:
        try:
            return bool(connection.execute("PRAGMA integrity_check").fetchone() == ("ok",))
        except sqlite3.DatabaseError:
            return False


def _leave_out_tokens(path: Path) -> None:
    """Whoever held the backup could otherwise act as this desk in GTNet."""
    with closing(sqlite3.connect(path, isolation_level=None)) as copy:
        copy.execute("PRAGMA journal_mode = OFF")
        forget = f"UPDATE {peer_link.name} SET {peer_link.c.their_token.name} = NULL"
        if copy.execute(forget).rowcount:
            copy.execute("VACUUM")  # or they would linger in the file's free space


def _copy_file(source: sqlite3.Connection, path: Path) -> None:
    with closing(sqlite3.connect(path)) as copy:
        copy.execute("PRAGMA journal_mode = OFF")  # a failure would leave the journal behind
        source.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")


def is_backup(path: Path) -> bool:
    try:
        with closing(_read_only(path)) as connection:
            connection.execute(f"SELECT 1 FROM {versions.VERSION_TABLE}")
            return versions.lacks_write_ahead_log(connection)
    except sqlite3.DatabaseError:
        return False


def _read_only(path: Path) -> sqlite3.Connection:
    """Never `open`: the file may be this process's store, and closing it would drop its locks."""
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)


def _require_database(path: Path) -> None:
    try:
        with reading(path):
            if not path.is_file():
                raise DeskError(_("There is no file {file}.").format(file=path))
            with closing(_read_only(path)) as connection:
                connection.execute("PRAGMA schema_version")
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_NOTADB:
            raise
        raise DeskError(
            _("{file} is not a GT Desk backup; a GT export or dump is imported instead.").format(
                file=path.name
            )
        ) from error
