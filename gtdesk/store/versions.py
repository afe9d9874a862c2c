"""Tells a store's format version and migrates it. Alembic is loaded only when there is work."""

import sqlite3
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, inspect, text

from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.store.base import Store, driver_of

if TYPE_CHECKING:
    from alembic.config import Config

MIGRATIONS = Path(__file__).parent / "migrations"
VERSION_TABLE = "desk_version"

_migrating = threading.Lock()  # Alembic keeps the connection at work in a global


class NotAStore(DeskError):
    def __init__(self, store: Store) -> None:
        super().__init__(_("{store} is not a GT Desk store.").format(store=store.name))


class NeedsMigration(DeskError):
    def __init__(self, store: Store) -> None:
        problem = _("{store} must first be opened once with write access.")
        super().__init__(problem.format(store=store.name))


class IsABackup(DeskError):
    """A backup was opened for writing. Its engine would book and send as the original does."""

    def __init__(self, name: str) -> None:
        problem = _("{file} is a backup; restore it into a store, or open it for viewing only.")
        super().__init__(problem.format(file=name))


def known_versions() -> list[str]:
    """The format versions in order. Each is the number that its migration's file starts with."""
    scripts = (MIGRATIONS / "versions").glob("[0-9]*.py")
    return sorted(script.name.partition("_")[0] for script in scripts)


def stored_version(db: Connection) -> str | None:
    if not inspect(db).has_table(VERSION_TABLE):
        return None
    return db.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))  # type: ignore[no-any-return]


def is_current(store: Store) -> bool:
    """False for a new or older store. Raises for one that this release must leave alone."""
    with store.read() as db:
        version = stored_version(db)
        if version is None and inspect(db).get_table_names():
            raise NotAStore(store)
        is_owner = version is None or _owns_tables(db)
        is_backup = version and db.dialect.name == "sqlite" and lacks_write_ahead_log(driver_of(db))
    known = known_versions()
    refuse_newer(version, store.name)
    if is_backup and store.can_write:
        raise IsABackup(store.name)
    if version is None and not store.can_write:
        raise DeskError(_("There is no store at {store}.").format(store=store.name))
    if version != known[-1] and not store.can_write:
        raise NeedsMigration(store)
    if version != known[-1] and not is_owner:
        raise DeskError(
            _(
                "The store {store} has an older format. Open it once with the account that owns"
                " its tables, which updates it."
            ).format(store=store.name)
        )
    return version == known[-1]


def _owns_tables(db: Connection) -> bool:
    query = f"""
        SELECT pg_has_role(relowner, 'USAGE') FROM pg_class
        WHERE oid = '{VERSION_TABLE}'::regclass"""
    return db.dialect.name != "postgresql" or bool(db.exec_driver_sql(query).scalar())


def lacks_write_ahead_log(connection: sqlite3.Connection) -> bool:
    """Whether the file is not in WAL mode, which is all that tells a backup from a store."""
    return bool(connection.execute("PRAGMA journal_mode").fetchone() != ("wal",))


def refuse_newer(version: str | None, name: str) -> None:
    if version is not None and version not in known_versions():
        raise DeskError(
            _("{store} was written by a newer GT Desk; update this one to open it.").format(
                store=name
            )
        )


def migrate(db: Connection, version: str = "head") -> None:
    from alembic import command

    with _migrating:
        command.upgrade(alembic_config(db), version)


def alembic_config(db: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config
