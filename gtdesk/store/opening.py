"""From a path or URL to a store that is ready for use."""

import os
import sqlite3
from collections.abc import Callable
from pathlib import Path

from sqlalchemy import URL, Connection, make_url
from sqlalchemy.exc import ArgumentError, DatabaseError

from gtdesk import paths
from gtdesk.addresses import GT_SCHEMES
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.store import backups, recording, scratch, versions
from gtdesk.store.base import Store
from gtdesk.store.connecting import WrongAddress
from gtdesk.store.copying import reading
from gtdesk.store.identity import set_identity
from gtdesk.store.sqlite import SqliteStore

POSTGRES_SCHEMES = ("postgresql", "postgres")

Step = Callable[[Connection], None]


def open_store(
    address: str | Path,
    *,
    read_only: bool = False,
    seed: Step | None = None,
    after_migration: Step | None = None,
) -> Store:
    """Open a store, creating or migrating it if need be.

    `seed` fills a new one. `after_migration` runs in the transaction of an old one's migration.
    """
    scratch.remove_abandoned()
    store = connect(address, read_only=read_only)
    try:
        _prepare(store, seed, after_migration)
    except BaseException:
        store.close()
        raise
    return store


def connect(address: str | Path, *, read_only: bool = False) -> Store:
    """The store at `address`, taken as it is."""
    if (url := url_of(address)) is None:
        path = paths.as_typed(address)
        with reading(path):  # even asking fails in a folder that is closed to the user
            if not path.exists() and read_only:
                raise DeskError(_("There is no store at {store}.").format(store=path))
        if not backups.needs_unpacking(path):
            return SqliteStore(path, read_only=read_only)
        if not read_only and os.access(path, os.W_OK):
            raise versions.IsABackup(str(path))
        return backups.UnpackedBackup(path)
    from gtdesk.store.postgres import PostgresStore  # psycopg is slow to import

    return PostgresStore(url, read_only=read_only)


def url_of(address: str | Path) -> URL | None:
    """The URL in `address`, or None if it is a file's path."""
    scheme, separator, _rest = str(address).partition("://")
    if not separator:
        return None
    if scheme not in (*POSTGRES_SCHEMES, *GT_SCHEMES):
        raise WrongAddress(
            _(
                "A store is a file, a postgresql:// or a mariadb:// URL; {scheme}:// is not"
                " supported."
            ).format(scheme=scheme)
        )
    try:
        return make_url(str(address))
    except (ArgumentError, ValueError):
        raise WrongAddress(
            _("The store’s URL must look like {scheme}://user@host:port/database.").format(
                scheme=scheme
            )
        ) from None


def gt_server_at(address: str | Path) -> URL | None:
    """The URL if `address` is a GT server's, and None if it is a store of our own."""
    url = url_of(address)
    return url if url is not None and url.drivername in GT_SCHEMES else None


def is_current(store: Store) -> bool:
    """False for a new or older store. Raises for whatever cannot be opened; changes nothing."""
    if isinstance(store, SqliteStore) and not store.path.parent.is_dir():
        raise DeskError(_("There is no folder {folder}.").format(folder=store.path.parent))
    try:
        return versions.is_current(store)
    except (DatabaseError, sqlite3.DatabaseError) as error:
        raise versions.NotAStore(store) from error


def _prepare(store: Store, seed: Step | None, after_migration: Step | None) -> None:
    needs_upgrade = not is_current(store)
    if isinstance(store, SqliteStore) and store.can_write:
        if not store.path.stat().st_size:
            store.path.chmod(0o600)  # it will hold people's finances
        store.use_write_ahead_log()
    if needs_upgrade:
        _upgrade(store, seed, after_migration)


def _upgrade(store: Store, seed: Step | None, after_migration: Step | None) -> None:
    with store.write_schema() as db:
        version = versions.stored_version(db)
        if version == versions.known_versions()[-1]:
            return  # another process was quicker
        if version is not None:
            backups.write_backup(store, backups.gzipped(backups.path_before(store, "migration")))
        versions.migrate(db)
        if db.dialect.name == "postgresql":  # only the tables' owner may, and an editor need not be
            recording.install_triggers(db)
        if version is None:
            set_identity(db)
            if seed is not None:
                seed(db)
        elif after_migration is not None:
            after_migration(db)
