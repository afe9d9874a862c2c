"""Long reads of a server, in a child process with a connection of its own."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL

from gtdesk.attached.server import Server
from gtdesk.imports.child_process import run_in_process
from gtdesk.imports.staging import Progress

Result = TypeVar("Result")


def read_in_process(
    read: Callable[..., Result],
    server: Server,
    *arguments: object,
    progress: Progress,
    scratch: Path | None = None,
) -> Result:
    """`read(server, *arguments, progress)`, under the terms of `run_in_process`."""
    return run_in_process(
        partial(_connected, read, server.url, arguments), progress, scratch=scratch
    )


def _connected(
    read: Callable[..., Result], url: URL, arguments: tuple[Any, ...], progress: Progress
) -> Result:
    with closing(Server(url)) as server:
        return read(server, *arguments, progress)
