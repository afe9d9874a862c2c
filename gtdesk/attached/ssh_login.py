"""Logs in to an SSH server as `ssh` would: with the user's config, agent, keys and known hosts."""

import asyncio
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import asyncssh

from gtdesk import web
from gtdesk.attached import host_keys
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.store.connecting import Step, StepFailed, WrongAddress

PORT = 22
LOGIN_SECONDS = 15
# After sleep or a change of network, a dead line is given up within about ten seconds.
KEEPALIVE_SECONDS, KEEPALIVE_COUNT = 3.0, 3
_OWN_HOSTS, _SYSTEM_HOSTS = "~/.ssh/known_hosts", "/etc/ssh/ssh_known_hosts"


@dataclass(frozen=True)
class SshTarget:
    """What is left out comes from the user's SSH config, in which `host` may be an alias."""

    text: str
    host: str
    user: str | None
    port: int | None
    password: str | None = field(repr=False)
    key_password: str | None = field(repr=False)  # it never leaves this computer

    @classmethod
    def parse(cls, text: str, password: str | None, key_password: str | None) -> Self:
        wrong = WrongAddress(_("An SSH server must look like USER@HOST or USER@HOST:PORT."))
        try:
            parts = urlsplit(f"//{text}")
            port = parts.port
        except ValueError:
            raise wrong from None
        if not parts.hostname or parts.netloc != text or parts.password is not None:
            raise wrong
        return cls(text, parts.hostname, parts.username, port, password, key_password)


async def log_in(target: SshTarget) -> asyncssh.SSHClientConnection:
    """Raises `StepFailed`."""
    place: dict[str, Any] = {
        "host": target.host,
        "port": target.port or (),
        "username": target.user or (),
        "config": (),  # AsyncSSH's way to say "as usual"
    }
    judge = None
    try:
        configured = asyncssh.SSHClientConnectionOptions(**place, client_keys=None)
        web.check_allowed(configured.host)
        judge = _HostKeyJudge(configured)
        async with asyncio.timeout(LOGIN_SECONDS):
            return await asyncssh.connect(
                **place,
                client_factory=lambda: judge,
                known_hosts=judge.known_keys,
                client_keys=_existing_keys(configured),
                ignore_encrypted=True,  # an agent may hold them
                password=target.password,
                passphrase=target.key_password,
                agent_forwarding=False,
                keepalive_interval=KEEPALIVE_SECONDS,
                keepalive_count_max=KEEPALIVE_COUNT,
            )
    except (asyncssh.Error, OSError, ValueError, DeskError) as error:
        raise (judge and judge.refusal) or _explained(target, error) from None


def _existing_keys(configured: asyncssh.SSHClientConnectionOptions) -> list[str]:
    """`ssh` passes over a configured key that is missing. With none, the usual ones are tried."""
    config: Any = configured.config
    files = (Path(name).expanduser() for name in config.get("IdentityFile") or ())
    return [str(file) for file in files if file.exists()]


def _explained(target: SshTarget, error: Exception) -> StepFailed:
    if isinstance(error, asyncssh.PermissionDenied):
        sentence = _("The SSH server {server} accepts none of your keys, nor a password you gave.")
        return StepFailed(sentence.format(server=target.text), Step.SSH_LOGIN)
    if isinstance(error, asyncssh.KeyImportError | asyncssh.KeyEncryptionError):
        sentence = _("An SSH key cannot be opened: {cause}.")
        return StepFailed(sentence.format(cause=error), Step.SSH_LOGIN)
    is_about_key = isinstance(error, asyncssh.HostKeyNotVerifiable)  # revoked, or of a jump host
    return StepFailed(
        _("The SSH server {server} cannot be used: {cause}.").format(
            server=target.text, cause=str(error).rstrip(".") or _("it does not answer")
        ),
        Step.HOST_KEY if is_about_key else Step.SSH_SERVER,
    )


class _HostKeyJudge(asyncssh.SSHClient):
    """Tells an unknown key from a changed one. No line of the SSH config turns the check off."""

    def __init__(self, configured: asyncssh.SSHClientConnectionOptions) -> None:
        config: Any = configured.config
        names = config.get("UserKnownHostsFile") or [_OWN_HOSTS]
        names = [*names, *(config.get("GlobalKnownHostsFile") or [_SYSTEM_HOSTS])]
        self._files = [Path(name).expanduser() for name in names]
        self._host = configured.host_key_alias or (
            configured.host if configured.port == PORT else f"[{configured.host}]:{configured.port}"
        )
        self._is_known = False
        self.refusal: StepFailed | None = None

    def known_keys(self, host: str, address: str, port: int | None) -> Any:
        readable = [str(file) for file in self._files if os.access(file, os.R_OK)]
        found = asyncssh.read_known_hosts(readable).match(host, address, port)
        keys, authorities, *_others = found
        self._is_known = bool(keys or authorities)
        return found

    def validate_host_public_key(
        self, host: str, addr: str, port: int, key: asyncssh.SSHKey
    ) -> bool:
        """Only called for a key that is not among the known ones."""
        fingerprint, file = key.get_fingerprint(), self._files[0]
        if self._is_known:
            self.refusal = host_keys.changed(self._host, fingerprint, file)
        else:
            public_key = key.export_public_key().decode().strip()
            self.refusal = host_keys.UnknownHostKey.of(self._host, fingerprint, public_key, file)
        return False
