"""Lets a second launch raise the window that already holds its installation."""

import hashlib
from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtNetwork import QLocalServer, QLocalSocket

from gtdesk import addresses, paths
from gtdesk.gui.window import StoreChoice, Window

PATIENCE_MILLISECONDS = 500
_LISTED = "listed"  # what a launch without `--db` asks for


def activate_running(choice: StoreChoice) -> bool:
    """Raise the window that holds this installation. False if there is none."""
    return any(map(_is_answered, _keys_asked_for(choice)))


class InstanceServer(QObject):
    """Raises the window when another launch asks for an installation that it holds."""

    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._window = window
        self._servers: dict[str, QLocalServer] = {}
        window.choices_changed.connect(self._follow)
        self._listen(_keys_asked_for(window.choice))  # until it has looked at its list

    def close(self) -> None:
        self._listen([])

    def _follow(self, choices: list[StoreChoice]) -> None:
        if not self._window.choice.read_only:
            self._listen([key for choice in choices for key in _keys_of(choice)])

    def _listen(self, keys: Sequence[str]) -> None:
        for key in self._servers.keys() - set(keys):
            self._servers.pop(key).close()
        for key in set(keys) - self._servers.keys():
            server = self._servers[key] = QLocalServer(self)
            server.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)
            server.newConnection.connect(partial(self._answer, key))
            QLocalServer.removeServer(_socket_name(key))  # a crash leaves the socket's file behind
            server.listen(_socket_name(key))

    def _answer(self, key: str) -> None:
        self._servers[key].nextPendingConnection().deleteLater()
        for index, workspace in enumerate(self._window.workspaces):
            if key != _LISTED and key in _keys_of(workspace.choice):
                self._window.switcher.setCurrentIndex(index)
        self._window.bring_to_front()


def _keys_asked_for(launch: StoreChoice) -> list[str]:
    """A viewer and the sample always get a window of their own."""
    if launch.read_only or launch.sample:
        return []
    if launch.address is None:
        return [_LISTED]
    names = [_name_key(launch.address)] if addresses.may_be_a_name(launch.address) else []
    return [*names, launch.identity]


def _keys_of(held: StoreChoice) -> list[str]:
    if held.sample:
        return []
    keys = [_LISTED] if held.is_listed else []
    keys += [_name_key(held.name)] if held.name else []
    return keys if held.read_only else [*keys, held.identity]


def _name_key(name: str) -> str:
    return f"name {name.casefold()}"


def _is_answered(key: str) -> bool:
    client = QLocalSocket()
    client.connectToServer(_socket_name(key))
    return client.waitForConnected(PATIENCE_MILLISECONDS)


def _socket_name(key: str) -> str:
    return "gtdesk-" + hashlib.sha256(ascii((paths.config_folder(), key)).encode()).hexdigest()[:24]
