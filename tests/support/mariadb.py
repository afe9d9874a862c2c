"""A throw-away MariaDB on loopback, with GT's tables as `gt-columns.tsv` lists them."""

import csv
import itertools
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support import DATA
from tests.support.servers import free_port, is_root, program

OLD, LATER = "0.36", "later"

_SMALL = ["--innodb-log-file-size=4M", "--innodb-flush-log-at-trx-commit=0"]
_SMALL += ["--innodb-file-per-table=0", "--skip-sync-frm"]
_DEFAULTS = {
    "": "",
    "generated": "",
    "auto": "AUTO_INCREMENT",
    "now": "DEFAULT current_timestamp()",
    "now (on update now)": "DEFAULT current_timestamp() ON UPDATE current_timestamp()",
}


class MariaDbServer:
    def __init__(self, *options):
        self._options = options

    def __enter__(self):
        server = program("mariadbd", "/usr/sbin", package="mariadb-server")
        installer = program("mariadb-install-db", package="mariadb-server")
        self._numbers = itertools.count(1)
        self.folder = Path(tempfile.mkdtemp(prefix="gtdesk-mariadb-"))
        self.port = free_port()
        options = ["--no-defaults", f"--datadir={self.folder / 'data'}", *_SMALL]
        options += [f"--tmpdir={self.folder}"]  # each server cleans it out when it starts
        options += ["--user=root"] if is_root() else []
        subprocess.run(
            [installer, *options, "--auth-root-authentication-method=normal", "--skip-test-db"],
            check=True,
            capture_output=True,
        )
        options += [f"--port={self.port}", "--bind-address=127.0.0.1", *self._options]
        options += [f"--socket={self.folder / 'socket'}", f"--log-error={self.folder / 'log'}"]
        self._process = subprocess.Popen([server, *options], stderr=subprocess.DEVNULL)
        try:
            self._wait_until_ready()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self.folder)

    def address(self, database, user="root"):
        return f"mariadb://{user}@127.0.0.1:{self.port}/{database}"

    def execute(self, script, database="mysql"):
        """Run SQL, given as text or bytes, through the real client. Returns what it prints."""
        script = script.encode() if isinstance(script, str) else script
        return self._call("mariadb", "--skip-column-names", database, script=script).decode()

    def dump(self, database, *options):
        return self._call("mariadb-dump", *options, database)

    @contextmanager
    def database(self, layout=LATER, rows=b""):
        """The name of a new GT database, filled by the data-only dump `rows`."""
        with self.empty_database(layout) as name:
            self.execute(without_locks(rows), name)
            self.execute(_dropped_columns(layout), name)
            yield name

    @contextmanager
    def empty_database(self, layout=LATER):
        """It still has the columns that were dropped later, which a dump may name."""
        name = f"gt_{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name} CHARACTER SET utf8mb4")
        try:
            self.execute(_tables(layout), name)
            yield name
        finally:
            self.execute(f"DROP DATABASE {name}")

    def _wait_until_ready(self):
        deadline = time.monotonic() + 60
        while not (self.folder / "socket").exists():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError((self.folder / "log").read_text())
            time.sleep(0.05)

    def _call(self, name, *arguments, script=None):
        connection = ["--no-defaults", "-uroot", f"--socket={self.folder / 'socket'}"]
        connection += ["--default-character-set=utf8mb4"]
        called = subprocess.run(
            [program(name, package="mariadb-client"), *connection, *arguments],
            input=script,
            capture_output=True,
        )
        assert called.returncode == 0, called.stderr.decode()[-500:]
        return called.stdout


def _columns():
    with (DATA / "gt-columns.tsv").open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def _tables(layout):
    """Without foreign keys. Columns that were dropped later stay until the rows are in."""
    columns = [column for column in _columns() if layout == LATER or column["since"] == OLD]
    script = []
    for table, group in itertools.groupby(columns, key=lambda column: column["table"]):
        own = list(group)
        parts = [_definition(column, layout) for column in own]
        keyed = sorted((c["key"], c["column"]) for c in own if c["key"].startswith("PK"))
        if keyed:
            parts.append(f"PRIMARY KEY ({', '.join(f'`{name}`' for _key, name in keyed)})")
        keys = (key for column in own for key in re.findall(r"unique\(.*?\)", column["key"]))
        parts += [key for key in keys if "uk_" not in key]  # those columns are generated
        script.append(f"CREATE TABLE `{table}` ({', '.join(parts)});")
    return "\n".join(script)


def _definition(column, layout):
    change = column["later_change"] if layout == LATER else ""
    changed_type = re.match(r"datetime|varchar\(\d+\)", change)
    is_nullable = change == "nullable" or (column["nullable"] == "yes" and "not null" not in change)
    default = _DEFAULTS.get(column["default"], f"DEFAULT {column['default']}")
    return " ".join(
        [
            f"`{column['column']}`",
            changed_type[0] if changed_type else column["type"],
            "NULL" if is_nullable else "NOT NULL",
            default.replace("(now ", "(now() "),
        ]
    )


def _dropped_columns(layout):
    return "\n".join(
        f"ALTER TABLE `{column['table']}` DROP `{column['column']}`;"
        for column in _columns()
        if layout == LATER and column["later_change"] == "dropped"
    )


def without_locks(dump):
    """They name tables that GT has and the list of columns does not."""
    return re.sub(rb"(?m)^(?:LOCK TABLES|/\*!40000 ALTER TABLE) .*", b"", dump)
