"""The parts of a server's address, and its passwords in the keyring."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from gtdesk.addresses import SSH, SSH_KEY_PASSWORD, SSH_PASSWORD, is_url, is_web
from gtdesk.attached import settings as website
from gtdesk.desk.desk import Desk
from gtdesk.i18n import N_
from gtdesk.store import backups
from gtdesk.store.secrets import Secret

PASSWORD = Secret("store-password", N_("The store’s password"))
_SSH_SECRETS = {
    SSH_PASSWORD: Secret("ssh-password", N_("The SSH password")),
    SSH_KEY_PASSWORD: Secret("ssh-key-password", N_("The passphrase of the SSH key")),
}


@dataclass(frozen=True)
class ServerAddress:
    """The parts of a store's URL."""

    scheme: str
    host: str | None = None
    port: int | None = None
    database: str | None = None
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    options: Mapping[str, str | None] = field(default_factory=dict, repr=False)

    @classmethod
    def at(cls, address: str) -> Self | None:
        """The parts of `address`, or None if it is a file's path."""
        if (url := _url(address)) is None:
            return None
        options = {name: values[-1] for name, values in url.normalized_query.items()}
        place = url.host, url.port, url.database
        return cls(url.drivername, *place, url.username, url.password, options)

    @property
    def address(self) -> str:
        query = {name: value for name, value in self.options.items() if value}
        url = URL.create(
            self.scheme, self.user, self.password, self.host, self.port, self.database, query
        )
        return url.render_as_string(hide_password=False)


def with_password(address: str, find: Callable[[Secret, str], str | None] = Secret.read) -> str:
    """`address`, with the passwords that it lacks. `find` gets each secret and its account."""
    url = _url(address)
    if url is None or not url.username:
        return address
    found = {
        option: value
        for option, secret in _SSH_SECRETS.items()
        if SSH in url.query and option not in url.query and (value := find(secret, _account(url)))
    }
    if url.password and not found:
        return address
    url = url.update_query_dict(found).set(
        password=url.password or find(_password_at(url), _account(url))
    )
    return url.render_as_string(hide_password=False)


def without_password(address: str) -> str:
    """`address` as it may be written to a file."""
    if (url := _url(address)) is None:
        return address
    secret_options = [option for option in url.query if "password" in option]
    return url.difference_update_query(secret_options)._replace(password=None).render_as_string()


def remember_password(address: str) -> None:
    """Keep the passwords in `address`. Raises `DeskError` if this computer has no keyring."""
    if (url := _url(address)) is None:
        return
    if url.password:
        _password_at(url).write(_account(url), url.password)
    for option, secret in _SSH_SECRETS.items():
        if option in url.query:
            secret.write(_account(url), url.normalized_query[option][-1])
        elif SSH in url.query:
            secret.forget(_account(url))


def forget_password(address: str) -> None:
    if (url := _url(address)) is not None:
        for secret in (_password_at(url), website.TOKEN, *_SSH_SECRETS.values()):
            secret.forget(_account(url))


def is_local(desk: Desk) -> bool:
    return not is_url(desk.installation.address)


def backup_folder(desk: Desk) -> Path:
    return backups.folder_of(desk.store)


def _url(address: str) -> URL | None:
    try:
        return make_url(address.partition("#")[0] if is_web(address) else address)
    except (ArgumentError, ValueError):
        return None


def _password_at(url: URL) -> Secret:
    """A database's password must never be sent to a web server."""
    return website.PASSWORD if is_web(f"{url.drivername}://") else PASSWORD


def _account(url: URL) -> str:
    """Behind each SSH server, `localhost` is another computer."""
    way = {SSH: url.query[SSH]} if SSH in url.query else {}
    return without_password(url.set(query=way).render_as_string())
