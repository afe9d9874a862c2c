"""A throw-away PostgreSQL on loopback."""

import itertools
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

from tests.support.servers import free_port, is_root, program


class PostgresServer:
    def __init__(self, *settings):
        self._settings = " ".join(f"-c {setting}" for setting in settings)

    def __enter__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self._bin = program("initdb", *debian, package="postgresql").resolve().parent
        self._owner = "nobody" if is_root() else None  # it refuses to run as root
        self._numbers = itertools.count(1)
        self.folder = Path(tempfile.mkdtemp(prefix="gtdesk-postgres-"))
        self.port = free_port()
        if self._owner:
            shutil.chown(self.folder, self._owner)
        self._call("initdb", "--username=desk", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} {self._settings}"
        self._call("pg_ctl", "start", "--wait", "-o", options, "-l", self.folder / "log")

    def stop(self):
        """Without a checkpoint, as in a crash."""
        self._call("pg_ctl", "stop", "--wait", "--mode=immediate")

    def restart(self):
        self.stop()
        self.start()

    def address(self, database, user="desk"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def execute(self, statement, database="postgres"):
        with psycopg.connect(self.address(database), autocommit=True) as connection:
            connection.execute(statement)

    @contextmanager
    def database(self, copy_of="template1"):
        """The address of a new one. `copy_of` is another's name or address."""
        name = f"desk_{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {copy_of.rpartition('/')[2]}")
        try:
            yield self.address(name)
        finally:
            self.execute(f"DROP DATABASE {name} WITH (FORCE)")

    def _call(self, name, *arguments):
        subprocess.run(
            [self._bin / name, "-D", self.folder / "data", *arguments],
            user=self._owner,
            cwd=self.folder,
            check=True,
            capture_output=True,
        )
