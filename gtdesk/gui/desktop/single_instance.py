"""Lets a second launch raise the window that already has its store open."""

import hashlib

from PySide6.QtNetwork import QLocalServer, QLocalSocket

from gtdesk import paths
from gtdesk.gui.window import StoreChoice, Window

PATIENCE_MILLISECONDS = 500


def activate_running(choice: StoreChoice) -> bool:
    """Raise the window that has this store open. False if there is none."""
    if (name := _server_name(choice)) is None:
        return False
    client = QLocalSocket()
    client.connectToServer(name)
    return client.waitForConnected(PATIENCE_MILLISECONDS)


class InstanceServer(QLocalServer):
    """Raises the window when another launch asks for the store that it has open."""

    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._window = window
        self.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)
        self.newConnection.connect(self._answer)
        window.store_changed.connect(self._follow_store)
        self._follow_store()

    def _follow_store(self) -> None:
        self.close()
        if name := _server_name(self._window.choice):
            QLocalServer.removeServer(name)  # a crash leaves the socket's file behind
            self.listen(name)

    def _answer(self) -> None:
        self.nextPendingConnection().deleteLater()
        self._window.bring_to_front()


def _server_name(choice: StoreChoice) -> str | None:
    """The socket's name for this user and store. None for a viewer or the sample."""
    if choice.read_only or choice.sample:
        return None
    address = choice.address or str(paths.default_store())
    if "://" in address:
        credentials, _at, place = address.partition("://")[2].rpartition("@")
        store = f"{credentials.partition(':')[0]}@{place.partition('?')[0]}"
    else:
        store = str(paths.as_typed(address))
    return (
        "gtdesk-" + hashlib.sha256(ascii((paths.config_folder(), store)).encode()).hexdigest()[:24]
    )
