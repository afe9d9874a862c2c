"""A running GT V0.36.5 on this computer, for the tests that are run only on request."""

import os
import secrets
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pymysql
import pytest
from filelock import FileLock
from sqlalchemy import make_url

from gtdesk import hosts
from gtdesk.desk import Desk, problems, tasks
from gtdesk.desk.inspector import Inspector
from gtdesk.desk.servers import Login
from tests.support.gt_server import MANAGER, VIEWER, Gt, script_for
from tests.support.servers import program

VARIABLES = [f"GTDESK_REAL_GT{each}" for each in ("", "_DATABASE", "_EMAIL", "_PASSWORD")]
_LOCK = Path(tempfile.gettempdir()) / "gtdesk-real-gt.lock"


@contextmanager
def named_by_environment():
    """One test at a time has the server, also across test runs."""
    if not all(map(os.environ.get, VARIABLES)):
        pytest.skip(f"it needs a running GT: set {', '.join(VARIABLES)}")
    url, database, email, password = map(os.environ.get, VARIABLES)
    if not all(map(hosts.is_loopback, (httpx.URL(url).host, make_url(database).host))):
        pytest.fail("these tests change GT's data, so it must be a throw-away one on loopback")
    with FileLock(_LOCK), RealGt(Login(url, email, password), database) as gt:
        yield gt


class RealGt(ExitStack):
    """`viewer` and `administrator` are addresses of accounts with the documented grants.

    The accounts, and the tasks that were queued meanwhile, are deleted at the end.
    """

    sql, task = Gt.sql, Gt.task

    def __init__(self, login, database):
        super().__init__()
        self.login, self.url, self.root = login, login.url, database
        self._database = make_url(database)
        self.session = self.enter_context(self.connect())
        self._web = self.enter_context(httpx.Client(base_url=self.url, trust_env=False, timeout=60))
        ((newest,),) = self.sql(
            "SELECT COALESCE(MAX(id_task_data_change), 0) FROM task_data_change"
        )
        self.callback(
            self.sql, "DELETE FROM task_data_change WHERE id_task_data_change > %s", newest
        )
        self.viewer, self.administrator = self.account(VIEWER), self.account(VIEWER + MANAGER)

    def connect(self):
        return pymysql.connect(
            **self._database.translate_connect_args(username="user"),
            autocommit=True,
        )

    def account(self, grants):
        """The address of a new account. `grants` are spelled as in the documentation."""
        user, password = f"desk_{secrets.token_hex(4)}", secrets.token_hex(8)
        self.callback(self.sql, f"DROP USER IF EXISTS {user}@localhost")
        self.run_script(script_for(grants, self._database.database, user, password))
        address = self._database.set(username=user, password=password)
        return address.render_as_string(hide_password=False)

    def run_script(self, script):
        """Through MariaDB's own client, as an administrator would."""
        url = self._database
        client = [program("mariadb", package="mariadb-client"), "--no-defaults", url.database]
        client += [f"--host={url.host}", f"--port={url.port or 3306}", f"--user={url.username}"]
        environment = os.environ | {"MYSQL_PWD": url.password or ""}
        subprocess.run(client, input=script.encode(), env=environment, check=True)

    def keep(self, *tables):
        """Their rows are put back at the end."""
        for table in tables:
            self.sql(f"CREATE TEMPORARY TABLE kept_{table} AS SELECT * FROM {table}")
        self.callback(self._put_back, tables)

    def _put_back(self, tables):
        self.sql("SET foreign_key_checks = 0")
        self.session.begin()
        for table in tables:
            self.sql(f"DELETE FROM {table}")
            self.sql(f"INSERT INTO {table} SELECT * FROM kept_{table}")
        self.session.commit()
        self.sql("SET foreign_key_checks = 1")

    def call(self, method, path, body=None):
        """Use GT's REST interface as its administrator's browser would. Returns the JSON."""
        if "x-auth-token" not in self._web.headers:
            login = {"email": self.login.email, "password": self.login.password}
            reply = self._web.post("/api/login", json=login | {"timezoneOffset": 0})
            self._web.headers["x-auth-token"] = reply.raise_for_status().headers["x-auth-token"]
        reply = self._web.request(method, f"/api/{path}", json=body)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def state_of(self, task_id):
        ((state,),) = self.sql(
            "SELECT progress_state FROM task_data_change WHERE id_task_data_change = %s", task_id
        )
        return state

    def wait_for(self, task_id, state=1, seconds=120):
        """By default until it is executed. GT starts one task every 15 seconds."""
        deadline = time.monotonic() + seconds
        while (now := self.state_of(task_id)) != state:
            assert now in (0, 4), f"the task has ended in state {now}"
            assert time.monotonic() < deadline, f"the task is still in state {now}"
            time.sleep(0.5)


class Administrator:
    """Sees GT's problems as the window does, and clicks their repairs."""

    def __init__(self, gt):
        self.gt, self.desk = gt, gt.enter_context(Desk.open(gt.administrator))
        self._inspector = Inspector(self.desk)

    def sees(self, kind):
        report = self._inspector.report()
        assert kind in report.judged_kinds
        return [each for each in report.problems if each.kind == kind]

    def repairs(self, problem):
        """Waits until GT has executed the tasks. Returns the type and the object's id of each."""
        task_ids = problems.repair(self.desk, problem.repair)
        for task_id in task_ids:
            self.gt.wait_for(task_id)
        return [(row.type.id, row.entity_id) for row in tasks.find_all(self.desk, task_ids)]
