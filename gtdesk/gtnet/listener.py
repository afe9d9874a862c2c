"""The HTTP server that peers call. It has a thread of its own, so that no window waits for it."""

import asyncio
import logging
import threading
from concurrent.futures import Future
from http import HTTPStatus

from aiohttp import web
from aiohttp.http import HttpProcessingError
from pydantic_core import to_json

from gtdesk.errors import DeskError
from gtdesk.gtnet import reception, tokens
from gtdesk.gtnet.access import FollowUps
from gtdesk.gtnet.addresses import ENDPOINT
from gtdesk.gtnet.wire import MOST_BODY_BYTES
from gtdesk.i18n import _
from gtdesk.rate_limit import RateLimiter
from gtdesk.store import Store, StoreUnavailable

# Without a valid token nothing but a handshake is taken, which is small and rare.
MOST_STRANGER_BYTES = 64 * 1024
STRANGER_CALLS_PER_MINUTE = 60
PEER_CALLS_PER_MINUTE = 600
READ_SECONDS = 30.0
CLOSE_SECONDS = 1.0


def _is_our_fault(record: logging.LogRecord) -> bool:
    """A log filter that drops errors about broken HTTP requests.

    Anyone can send those without limit, and the error would quote their token.
    """
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


logging.getLogger("aiohttp.server").addFilter(_is_our_fault)


class Listener:
    """Listens from its creation until `close`. Both block."""

    def __init__(self, store: Store, host: str, port: int, follow_ups: FollowUps) -> None:
        self._store = store
        self._follow_ups = follow_ups
        self._limiter = RateLimiter()
        self._started: Future[None] = Future()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._serve(host, port)), name="listener", daemon=True
        )
        self._thread.start()
        try:
            self._started.result()
        except (OSError, UnicodeError) as error:
            self._thread.join()
            raise DeskError(
                _("GTNet cannot listen on {host}, port {port}: {cause}.").format(
                    host=host, port=port, cause=getattr(error, "strerror", None) or error
                )
            ) from None

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(2 * CLOSE_SECONDS)

    async def _serve(self, host: str, port: int) -> None:
        self._loop, self._closing = asyncio.get_running_loop(), asyncio.Event()
        application = web.Application()
        application.router.add_post("/{prefix:.*}" + ENDPOINT.lstrip("/"), self._answer)
        runner = web.AppRunner(
            application, access_log=None, auto_decompress=False, shutdown_timeout=CLOSE_SECONDS
        )
        try:
            await runner.setup()
            await web.TCPSite(runner, host, port).start()
        except Exception as error:
            self._started.set_exception(error)
        else:
            self._started.set_result(None)
            await self._closing.wait()
        await runner.cleanup()

    async def _answer(self, request: web.Request) -> web.Response:
        try:
            status, envelope = await self._receive(request)
        except StoreUnavailable:
            status, envelope = HTTPStatus.SERVICE_UNAVAILABLE, None
        except (TimeoutError, ConnectionError):
            status, envelope = HTTPStatus.REQUEST_TIMEOUT, None
        if envelope is None:
            return web.Response(status=status, text=status.phrase)
        return web.json_response(body=to_json(envelope))  # compact, as GT limits its size

    async def _receive(self, request: web.Request) -> reception.Response:
        if (request.content_length or 0) > MOST_BODY_BYTES:
            return reception.Response(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        token = request.headers.get("Authorization")
        peer_id = await asyncio.to_thread(self._holder_of, token) if token else None
        if not self._has_turn(peer_id):
            return reception.Response(HTTPStatus.TOO_MANY_REQUESTS)
        body = bytearray()
        async with asyncio.timeout(READ_SECONDS):
            async for chunk in request.content.iter_any():
                body += chunk
                if peer_id is None and len(body) > MOST_STRANGER_BYTES:
                    return reception.Response(HTTPStatus.UNAUTHORIZED)
                if len(body) > MOST_BODY_BYTES:
                    return reception.Response(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        return await asyncio.to_thread(
            reception.receive, self._store, token, bytes(body), self._follow_ups
        )

    def _holder_of(self, token: str) -> int | None:
        with self._store.read() as db:
            return tokens.holder_of(db, token)

    def _has_turn(self, peer_id: int | None) -> bool:
        """Whether the rate limit allows this call. All unknown callers share one limit."""
        most = STRANGER_CALLS_PER_MINUTE if peer_id is None else PEER_CALLS_PER_MINUTE
        return self._limiter.try_acquire({60: most}, peer_id)
