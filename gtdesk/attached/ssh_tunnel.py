"""Sockets to a database behind an SSH server. No port is opened on this computer."""

import asyncio
import socket
import threading
import time
from contextlib import closing, suppress
from functools import cache

import asyncssh

from gtdesk.attached.ssh_login import SshTarget, log_in
from gtdesk.i18n import _
from gtdesk.store.connecting import SECONDS_AFTER_REFUSAL, Step, StepFailed

CHANNEL_SECONDS = 5
CHUNK_BYTES = 256 * 1024


class SshTunnel:
    """It logs in when a socket is first wanted, and again whenever the line has broken."""

    def __init__(self, target: SshTarget, host: str, port: int) -> None:
        self._target, self._host, self._port = target, host, port
        self._connection: asyncssh.SSHClientConnection | None = None
        self._login: asyncio.Task[asyncssh.SSHClientConnection] | None = None
        self._next_login = time.monotonic()
        self._carriers: set[asyncio.Task[None]] = set()
        self._is_closed = False

    def open(self) -> socket.socket:
        """A connected socket, for any thread. Raises `StepFailed`."""
        return asyncio.run_coroutine_threadsafe(self._open(), _loop()).result()

    def close(self) -> None:
        """Its sockets break. This waits for nothing."""
        self._is_closed = True
        _loop().call_soon_threadsafe(self._hang_up)

    async def _open(self) -> socket.socket:
        connection = await self._logged_in()
        try:
            async with asyncio.timeout(CHANNEL_SECONDS):
                reader, writer = await connection.open_connection(self._host, self._port)
        except (asyncssh.Error, OSError) as error:
            raise StepFailed(
                _("The SSH server {server} does not reach {database}: {cause}.").format(
                    server=self._target.text,
                    database=f"{self._host}:{self._port}",
                    cause=str(error).rstrip(".") or _("it does not answer"),
                )
            ) from None
        near, far = socket.socketpair()
        carrier = asyncio.create_task(_carry(far, reader, writer))
        self._carriers.add(carrier)
        carrier.add_done_callback(self._carriers.discard)
        return near

    async def _logged_in(self) -> asyncssh.SSHClientConnection:
        """Callers share one login, and a refused one stands for a while."""
        if self._connection is not None and not self._connection.is_closed():
            return self._connection
        if self._login is None or (self._login.done() and time.monotonic() >= self._next_login):
            self._login = asyncio.create_task(self._log_in())
        return await self._login

    async def _log_in(self) -> asyncssh.SSHClientConnection:
        try:
            self._connection = await log_in(self._target)
        except StepFailed as failure:
            if failure.step is Step.SSH_LOGIN:
                self._next_login = time.monotonic() + SECONDS_AFTER_REFUSAL
            raise
        if self._is_closed:
            self._hang_up()
        return self._connection

    def _hang_up(self) -> None:
        if self._connection is not None:
            self._connection.close()


async def _carry(
    end: socket.socket, reader: asyncssh.SSHReader[bytes], writer: asyncssh.SSHWriter[bytes]
) -> None:
    """Pass bytes both ways until either side hangs up."""
    loop = asyncio.get_running_loop()

    async def outwards() -> None:
        with suppress(asyncssh.Error, OSError):
            while chunk := await loop.sock_recv(end, CHUNK_BYTES):
                writer.write(chunk)
                await writer.drain()

    async def inwards() -> None:
        with suppress(asyncssh.Error, OSError):
            while chunk := await reader.read(CHUNK_BYTES):
                await loop.sock_sendall(end, chunk)

    with end, closing(writer):
        end.setblocking(False)
        ways = [asyncio.create_task(way()) for way in (outwards, inwards)]
        await asyncio.wait(ways, return_when=asyncio.FIRST_COMPLETED)
        for way in ways:
            way.cancel()
        await asyncio.wait(ways)


_starting = threading.Lock()


def _loop() -> asyncio.AbstractEventLoop:
    """All tunnels of a process share it, since their callers block."""
    with _starting:
        return _started_loop()


@cache
def _started_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="SSH", daemon=True).start()
    return loop
