"""A web server on loopback, which answers as a test tells it to."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes


@dataclass
class Reply:
    body: object = ""  # text, bytes, or what JSON can hold
    status: int = 200
    headers: dict = field(default_factory=dict)


STALL = Reply()  # no answer until the server ends


@contextmanager
def web_server(answer, tls=None):
    """Yields the address of a server that calls `answer(Request)` for a `Reply`, in threads.

    With `tls`, an `SSLContext`, it speaks HTTPS.
    """
    ended = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            address = urlsplit(self.path)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            query = dict(parse_qsl(address.query))
            reply = answer(Request(self.command, unquote(address.path), query, self.headers, body))
            if reply is STALL:
                ended.wait()
                return
            with suppress(ConnectionError):
                self._send(reply)

        do_POST = do_PATCH = do_DELETE = do_GET

        def _send(self, reply):
            body, headers = reply.body, dict(reply.headers)
            if not isinstance(body, str | bytes):
                body = json.dumps(body)
                headers.setdefault("Content-Type", "application/json")
            body = body.encode() if isinstance(body, str) else body
            self.send_response(reply.status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            ended.set()
            server.shutdown()
