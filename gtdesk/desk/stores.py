"""Looks at a store before it is opened, and keeps the password of a database server."""

from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from gtdesk.desk.desk import Desk
from gtdesk.i18n import N_, _
from gtdesk.store import backups, versions
from gtdesk.store.opening import connect, gt_server_at, is_current, url_of
from gtdesk.store.secrets import Secret
from gtdesk.store.sqlite import SqliteStore

PASSWORD = Secret("store-password", N_("The store’s password"))
_TLS_OPTIONS = ("sslmode", "sslrootcert")


@dataclass(frozen=True)
class ServerAddress:
    """The parts of a store's URL."""

    scheme: str
    host: str | None = None
    port: int | None = None
    database: str | None = None
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    ssl_mode: str | None = None
    authority: str | None = None  # the file of the certificate that vouches for the server

    @classmethod
    def at(cls, address: str) -> Self | None:
        """The parts of `address`, or None if it is a file's path."""
        if (url := _url(address)) is None:
            return None
        ssl_mode, authority = (url.normalized_query.get(name, (None,))[0] for name in _TLS_OPTIONS)
        return cls(
            scheme=url.drivername,
            host=url.host,
            port=url.port,
            database=url.database,
            user=url.username,
            password=url.password,
            ssl_mode=ssl_mode,
            authority=authority,
        )

    @property
    def address(self) -> str:
        options = zip(_TLS_OPTIONS, (self.ssl_mode, self.authority), strict=True)
        query = {name: value for name, value in options if value}
        url = URL.create(
            self.scheme, self.user, self.password, self.host, self.port, self.database, query
        )
        return url.render_as_string(hide_password=False)


@dataclass(frozen=True)
class StoreInfo:
    is_new: bool  # opening it would create a store
    can_write: bool
    gt_version: str | None = None  # the lowest that it can be; None for a store of ours

    @property
    def sentence(self) -> str:
        if self.is_new:
            return _("There is no store here yet. Opening creates one.")
        if self.gt_version and self.can_write:
            return _(
                "This is a GT server, {version} or later, and you may create and delete its tasks."
            ).format(version=self.gt_version)
        if self.gt_version:
            return _("This is a GT server, {version} or later, and you may view it.").format(
                version=self.gt_version
            )
        if self.can_write:
            return _("This is a GT Desk store, and you may change it.")
        return _("This is a GT Desk store, and you may view it.")


def inspect_store(address: str, *, read_only: bool = False) -> StoreInfo:
    """Say what is at `address` without changing it. Raises `DeskError` if it cannot be opened."""
    address = with_password(address)
    if url := gt_server_at(address):
        from gtdesk.attached import features, server
        from gtdesk.imports.gt_version import name_of

        with closing(server.Server(url)) as gt:
            found = features.features_of(gt)
        can_write = found.may_manage_tasks and not read_only
        return StoreInfo(is_new=False, can_write=can_write, gt_version=name_of(found.version))
    with closing(connect(address, read_only=read_only)) as store:
        if (
            isinstance(store, SqliteStore)
            and not store.path.exists()
            and store.path.parent.is_dir()
        ):
            return StoreInfo(is_new=True, can_write=True)
        is_current(store)
        with store.read() as db:
            return StoreInfo(versions.stored_version(db) is None, store.can_write)


def with_password(address: str, password: str | None = None) -> str:
    """`address`, unless it has one with `password`, or else the environment's or keyring's."""
    url = _url(address)
    if url is None or url.password or not url.username:
        return address
    password = password or PASSWORD.read(_account(url))
    return url.set(password=password).render_as_string(hide_password=False)


def kept_password(address: str) -> str | None:
    return None if (url := _url(address)) is None else PASSWORD.in_keyring(_account(url))


def without_password(address: str) -> str:
    """`address` as it may be written to a file."""
    if (url := _url(address)) is None:
        return address
    secret_options = [option for option in url.query if "password" in option]
    return url.difference_update_query(secret_options)._replace(password=None).render_as_string()


def remember_password(address: str) -> None:
    """Raises `DeskError` if this computer has no keyring."""
    if (url := _url(address)) is not None and url.password:
        PASSWORD.write(_account(url), url.password)


def forget_password(address: str) -> None:
    if (url := _url(address)) is not None:
        PASSWORD.forget(_account(url))


def is_local(desk: Desk) -> bool:
    return url_of(desk.installation.address) is None


def backup_folder(desk: Desk) -> Path:
    return backups.folder_of(desk.store)


def _url(address: str) -> URL | None:
    try:
        return make_url(address)
    except (ArgumentError, ValueError):
        return None


def _account(url: URL) -> str:
    return without_password(url.set(query={}).render_as_string())
