"""Backups. Whichever database a store is on, its backup is one SQLite file, plain or gzipped."""

import gzip
import itertools
import os
import re
import shutil
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, MetaData, Table
from sqlalchemy.exc import DatabaseError

from gtdesk import clock, paths
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.store import versions
from gtdesk.store.base import Store, driver_of
from gtdesk.store.copying import is_large, reading, replace_tables, scratch_database, writing_to
from gtdesk.store.schema.gtnet import peer_link
from gtdesk.store.scratch import scratch_folder
from gtdesk.store.sqlite import SqliteStore
from gtdesk.store.sqlite_file import STAMP, uri_of

SQLITE_MAGIC = b"SQLite format 3\0"
BLOCK_BYTES = 2**20
GZIP_LEVEL = 1  # higher ones take several times as long, and save little more


def folder_of(store: Store) -> Path:
    """The folder for the store's automatic backups."""
    if isinstance(store, SqliteStore):
        return store.path.with_name(f"{store.path.name}.backups")
    return paths.data_folder() / "backups" / re.sub(r"\W+", "-", store.name.rpartition("@")[2])


def path_before(store: Store, occasion: str) -> Path:
    """A name for a backup that is free both as it is and with `.gz`."""
    stem = f"before-{occasion}-{clock.now():%Y-%m-%d-%H%M%S}"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    candidates = (folder_of(store) / f"{name}.db" for name in names)
    return next(path for path in candidates if not (path.exists() or gzipped(path).exists()))


def gzipped(path: Path) -> Path:
    return path.with_name(f"{path.name}.gz")


def write_backup(store: Store, path: Path) -> None:
    """Write one snapshot, without holding up writers. A name that ends in `.gz` compresses it."""
    with writing_to(path):
        # An empty file is what `mktemp` leaves.
        if path.exists() and not (path.is_file() and (not path.stat().st_size or is_backup(path))):
            raise DeskError(
                _("{file} exists and is not a backup, so it is not overwritten.").format(file=path)
            )
    with closing(Snapshot(store, path)) as snapshot:
        snapshot.update()
        snapshot.save()


class Snapshot:
    """A backup in the making. It can catch up with the store, and appears whole or not at all."""

    def __init__(self, store: Store, path: Path) -> None:
        self.path = path
        self._store = store
        self._cleanup = ExitStack()
        self._file: Path | None = None
        self._tables: list[Table[Any]] = []
        self._fingerprints: dict[str, object] = {}

    def update(self, *, only_if_quick: bool = False) -> bool:
        """Copy the store as it is now: from PostgreSQL, only the tables that have changed.

        With `only_if_quick` it does nothing and returns False if one of those is large.
        """
        with self._store.read() as db, writing_to(self.path):  # or the store would get the blame
            if self._file is None:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self._file = self._cleanup.enter_context(scratch_folder(self.path.parent)) / "db"
                self._file.touch(0o600)
            if db.dialect.name != "sqlite":
                is_updated = self._copy_tables(db, self._file, only_if_quick)
                _sync(self._file)  # or `save` would have it all to do
                return is_updated
            _copy_file(driver_of(db), self._file)
        if not _is_sound(self._file):
            raise DeskError(
                _("The store {store} is damaged; move it aside and restore a backup.").format(
                    store=self._store.name
                )
            )
        return True

    def save(self) -> None:
        """Put the file at `path`. It cannot be updated after that."""
        assert self._file is not None
        with writing_to(self.path):
            _leave_out_tokens(self._file, may_linger=isinstance(self._store, SqliteStore))
            if self.path.suffix.lower() == ".gz":
                compress(self._file, self.path)
            else:
                _sync(self._file)
                self._file.replace(self.path)

    def close(self) -> None:
        self._cleanup.close()

    def _copy_tables(self, db: Connection, file: Path, only_if_quick: bool) -> bool:
        with scratch_database(file) as copy:
            self._tables = self._tables or _create_tables(db, copy)
            now = {table.name: self._fingerprint(db, table) for table in self._tables}
            changed = [t for t in self._tables if now[t.name] != self._fingerprints.get(t.name)]
            if only_if_quick and any(is_large(db, table) for table in changed):
                return False
            replace_tables(db, copy, changed)
        self._fingerprints = now
        return True

    def _fingerprint(self, db: Connection, table: Table[Any]) -> object:
        """Every write leaves its transaction's id in the row. A viewer may not read all those."""
        if not self._store.can_write:
            return object()
        query = f'SELECT count(*), sum(xmin::text::bigint) FROM "{table.name}"'
        return tuple(db.exec_driver_sql(query).one())


def compress(plain: Path, path: Path) -> None:
    """Replace the file `plain` with a gzipped one at `path`."""
    with writing_to(path), scratch_folder(path.parent) as folder:
        (partial := folder / path.name).touch(0o600)
        with plain.open("rb") as source, gzip.open(partial, "wb", GZIP_LEVEL) as packed:
            shutil.copyfileobj(source, packed, BLOCK_BYTES)
        _sync(partial)
        partial.replace(path)
        plain.unlink()


def unpack_backup(path: Path, copy: Path) -> list[str]:
    """Check a backup and write it to `copy` in the current format. The backup is not changed.

    Returns the tables of GT that have rows which refer to missing ones, as a plain SQLite client
    leaves them. Those rows are kept. In the desk's own tables they are dropped.
    """
    damaged = DeskError(_("The backup {file} is damaged or cut off.").format(file=path.name))
    try:
        _unpack(path, copy)
        if not _is_sound(copy):
            raise damaged
        with scratch_database(copy) as db:
            if (version := versions.stored_version(db)) is None:
                raise DeskError(_("{file} is not a GT Desk backup.").format(file=path.name))
            versions.refuse_newer(version, path.name)
            if version != versions.known_versions()[-1]:
                versions.migrate(db)
            return _drop_own_orphans(db)
    except (DatabaseError, sqlite3.DatabaseError, UnicodeError, EOFError, zlib.error) as error:
        raise damaged from error


class UnpackedBackup(SqliteStore):
    """Shows a backup that is compressed or of an older format, through a temporary copy."""

    def __init__(self, backup: Path) -> None:
        self._backup = backup
        with ExitStack() as cleanup:
            copy = cleanup.enter_context(scratch_folder()) / "backup.db"
            unpack_backup(backup, copy)
            super().__init__(copy, read_only=True)
            self._cleanup = cleanup.pop_all()

    @property
    def name(self) -> str:
        return str(self._backup)

    def close(self) -> None:
        super().close()
        self._cleanup.close()


def is_backup(path: Path) -> bool:
    return _is_compressed_backup(path) or _version_of_plain_backup(path) is not None


def needs_unpacking(path: Path) -> bool:
    """Whether this is a backup that cannot be read where it lies."""
    older_versions = versions.known_versions()[:-1]
    return _is_compressed_backup(path) or _version_of_plain_backup(path) in older_versions


def _version_of_plain_backup(path: Path) -> str | None:
    try:
        with _read_only(path) as connection:
            if versions.lacks_write_ahead_log(connection):
                query = f"SELECT max(version_num) FROM {versions.VERSION_TABLE}"
                return str(connection.execute(query).fetchone()[0])
    except (OSError, sqlite3.DatabaseError, UnicodeError):
        pass
    return None


def _is_compressed_backup(path: Path) -> bool:
    """Decide by the first block, in which a store's first table is described."""
    try:
        if _is_database(path):
            return False
        with gzip.open(path) as file:
            start = file.read(BLOCK_BYTES // 8)
    except (OSError, sqlite3.DatabaseError, UnicodeError, EOFError, zlib.error):
        return False
    return start.startswith(SQLITE_MAGIC) and versions.VERSION_TABLE.encode() in start


def _is_database(path: Path) -> bool:
    try:
        with _read_only(path) as connection:
            connection.execute("PRAGMA schema_version")
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_NOTADB:
            raise
        return False
    return True


def _unpack(path: Path, copy: Path) -> None:
    with reading(path):
        if not path.is_file():
            raise DeskError(_("There is no file {file}.").format(file=path))
        if _is_database(path):
            with _read_only(path) as source, writing_to(copy):
                return _copy_file(source, copy)
        with gzip.open(path) as packed:
            try:
                start = packed.read(len(SQLITE_MAGIC))
            except gzip.BadGzipFile:
                start = b""
            if start != SQLITE_MAGIC:
                raise DeskError(
                    _(
                        "{file} is not a GT Desk backup; a GT export or dump is imported instead."
                    ).format(file=path.name)
                )
            packed.rewind()
            with writing_to(copy), copy.open("wb") as plain:
                try:
                    return shutil.copyfileobj(packed, plain, BLOCK_BYTES)
                except gzip.BadGzipFile as error:  # an `OSError`, though the disk is not at fault
                    raise zlib.error from error


def _drop_own_orphans(db: Connection) -> list[str]:
    """Delete our rows whose parent is missing, or a new row with its id would inherit them."""
    while True:
        orphans = db.exec_driver_sql("PRAGMA foreign_key_check").all()
        own = [(table, row_id) for table, row_id, *_key in orphans if table.startswith("desk_")]
        if not own:
            return sorted({table for table, *_row in orphans})
        for table, row_id in own:
            driver_of(db).execute(f'DELETE FROM "{table}" WHERE rowid = ?', (row_id,))


def _create_tables(db: Connection, copy: Connection) -> list[Table[Any]]:
    """Before a migration the store's tables are not those of `metadata`."""
    versions.migrate(copy, versions.stored_version(db) or "head")
    stored = MetaData()
    readable = [each.name for each in peer_link.c if each is not peer_link.c.their_token]
    Table(peer_link.name, stored, autoload_with=copy, include_columns=readable)  # by a viewer
    stored.reflect(copy)
    return stored.sorted_tables


def _is_sound(path: Path) -> bool:
    """Check the copy's integrity, since SQLite copies damaged pages too."""
    with _read_only(path) as connection:
        try:
            return bool(connection.execute("PRAGMA integrity_check").fetchone() == ("ok",))
        except sqlite3.DatabaseError:
            return False


def _leave_out_tokens(path: Path, *, may_linger: bool) -> None:
    """Remove the GTNet tokens, with which whoever has the backup could act as this desk."""
    with closing(sqlite3.connect(path, isolation_level=None)) as copy:
        copy.execute("PRAGMA journal_mode = OFF")
        copy.execute(f"PRAGMA {STAMP} = 0")  # nor must it pass for the store's own file
        token = peer_link.c.their_token.name
        if copy.execute(f"UPDATE {peer_link.name} SET {token} = NULL").rowcount and may_linger:
            copy.execute("VACUUM")  # or they would linger in the file's free space


def _copy_file(source: sqlite3.Connection, path: Path) -> None:
    with closing(sqlite3.connect(path)) as copy:
        copy.execute("PRAGMA journal_mode = OFF")  # a failure would leave the journal behind
        copy.execute("PRAGMA synchronous = OFF")
        source.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")


def _sync(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file)


@contextmanager
def _read_only(path: Path) -> Iterator[sqlite3.Connection]:
    """Never `open`: the file may be this process's store, and closing it would drop its locks."""
    if not path.is_file():  # opening a FIFO would wait for ever
        raise FileNotFoundError
    with closing(sqlite3.connect(uri_of(path.resolve(), "mode=ro"), uri=True)) as connection:
        yield connection
