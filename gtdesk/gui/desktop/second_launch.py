"""Lets a second launch raise the window that already has its store open."""

import hashlib

from PySide6.QtNetwork import QLocalServer, QLocalSocket

from gtdesk import paths
from gtdesk.gui.window import StoreChoice, Window

PATIENCE_MILLISECONDS = 500


def ring(choice: StoreChoice) -> bool:
    """Raise the window that has this store open. False if there is none."""
    if (name := _bell_name(choice)) is None:
        return False
    caller = QLocalSocket()
    caller.connectToServer(name)
    return caller.waitForConnected(PATIENCE_MILLISECONDS)


class Bell(QLocalServer):
    """Answers for whichever store the window shows."""

    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._window = window
        self.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)
        self.newConnection.connect(self._answer)
        window.store_changed.connect(self._follow_store)
        self._follow_store()

    def _follow_store(self) -> None:
        self.close()
        if name := _bell_name(self._window.choice):
            QLocalServer.removeServer(name)  # a crash leaves the socket's file behind
            self.listen(name)

    def _answer(self) -> None:
        self.nextPendingConnection().deleteLater()
        self._window.come_forward()


def _bell_name(choice: StoreChoice) -> str | None:
    """The same for one user and store. A viewer and the sample always get a window of their own."""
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
