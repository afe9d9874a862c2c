"""Whose certificates are trusted: those that the system's own store vouches for.

Python's default is a folder of the machine that made the build, and httpx and requests bring a
list that lacks a company's own roots.
"""

import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import truststore

_injection = threading.Lock()


def client_context(authority: str | None = None) -> ssl.SSLContext:
    """With `authority`, a file, that one alone is trusted. Raises `OSError` if it is unusable.

    Make one for each client: it costs nothing, and the handshakes of one context take turns.
    """
    if authority is None:
        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with _injection:
        return ssl.create_default_context(cafile=authority)


@contextmanager
def system_store_injected() -> Iterator[None]:
    """For a library that takes no context. Left in place, it would widen a named authority."""
    with _injection:
        truststore.inject_into_ssl()
        try:
            yield
        finally:
            truststore.extract_from_ssl()
