"""What the throw-away servers have in common."""

import itertools
import os
import shutil
import socket
import sys
from contextlib import suppress
from pathlib import Path

import pytest

# Each test process has its own, below those that the system hands out, so that a port stays
# free until its server takes it. The process id keeps two test runs apart.
_FIRST_PORT = 12_000 + 2_000 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw9")[2:]) % 10)
_PORTS = (_FIRST_PORT + number % 2_000 for number in itertools.count(os.getpid() * 389))


def free_port():
    return next(filter(is_free, _PORTS))


def is_free(port):
    with socket.socket() as probe, suppress(OSError):
        # On Windows this option would share a port that is taken.
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, sys.platform != "win32")
        probe.bind(("127.0.0.1", port))
        return True
    return False


def program(name, *folders, package):
    """The path of a server's program. Without it the test is skipped, but in CI it fails."""
    if sys.platform == "win32":
        pytest.skip(f"the tests start {name} only in the ways of Unix")
    search = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    if found := shutil.which(name, path=search):
        return Path(found)
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    return give_up(f"{name} is missing: install {package}")


def is_root():
    return hasattr(os, "geteuid") and os.geteuid() == 0
