"""A GT server as far as the desk sees it: its database, two hours ahead of UTC, and its REST."""

import itertools
import json
import math
import re
import socket
import threading
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from urllib.parse import quote

import pymysql
import pytest

from gtdesk import clock
from gtdesk.attached import grant_script
from tests.support import family
from tests.support.mariadb import LATER, OLD
from tests.support.web import Reply, web_server

PASSWORD = "sésame €/@#1"
HASH, TOKEN = "bcrypt-hash-of-a-user", "token-of-a-peer"
TIME_ZONE = "--default-time-zone=+02:00"

only_old = pytest.mark.parametrize("gt", [OLD], indirect=True)
only_later = pytest.mark.parametrize("gt", [LATER], indirect=True)

VIEWER = grant_script.script("grafioschtrader", "gtdesk", PASSWORD, manages_tasks=False)
MANAGER = "GRANT INSERT, DELETE ON task_data_change TO gtdesk@'%';"
_DOCS = Path(__file__).parents[2] / "docs" / "attaching.md"
(COPIER,) = re.findall(r"(?s)```sql\n(.*?)```", _DOCS.read_text("utf-8"))
_numbers = itertools.count(1)

_SECRETS_AND_PEERS = f"""
UPDATE user SET password = '{HASH}';
INSERT INTO globalparameters (property_name, property_int)
  VALUES ('g.migration.task_id_renumber_done', 1);
REPLACE INTO globalparameters (property_name, property_int)
  VALUES ('g.gnet.use', 1), ('g.gnet.my.entry.id', 1);
INSERT INTO gt_net (id_gt_net, domain_remote_name, server_online)
  VALUES (1, 'https://gt:SECRET@own.example.org', 1), (2, 'https://gt:SECRET@peer.example.org', 2);
INSERT INTO gt_net_config (id_gt_net, token_this, token_remote, handshake_timestamp)
  VALUES (2, '{TOKEN}', '{TOKEN}', '2026-01-01');
INSERT INTO gt_net_entity (id_gt_net_entity, id_gt_net, entity_kind) VALUES (1, 2, 0);
INSERT INTO gt_net_message (id_gt_net_message, id_gt_net, send_recv, message_code, message)
  VALUES (1, 1, 0, 24, 'Back soon, see https://own.example.org/?apikey=SECRET');
INSERT INTO gt_net_message_param VALUES (1, 'tokenThis', '{TOKEN}');
INSERT INTO gt_net_message_attempt (id_gt_net, id_gt_net_message, has_send) VALUES (2, 1, 0);
INSERT INTO gt_net_exchange_log (id_gt_net, entity_kind, log_as_supplier, period_type,
  period_start, entities_sent) VALUES (2, 0, 1, 0, '2026-01-02', 12);
"""


@contextmanager
def family_server(mariadb, layout, dump):
    with mariadb.database(layout, family.sql_of(dump)) as name:
        gt = Gt(mariadb, name, layout)
        mariadb.execute(f"SET sql_mode = ''; {_SECRETS_AND_PEERS}", name)
        with gt.session:
            yield gt


def script_for(grants, database, user, password):
    """`grants`, which are spelled as in the documentation, for a new account on loopback."""
    script = f"CREATE USER gtdesk@'%' IDENTIFIED BY '{password}';\n"
    script += re.sub("CREATE USER.*", "", grants).replace("grafioschtrader", database)
    return re.sub("'?gtdesk'?@'%'", f"{user}@localhost", script)


class Gt:
    def __init__(self, mariadb, name, layout):
        self.mariadb, self.name, self.is_old = mariadb, name, layout == OLD
        self.session = pymysql.connect(
            host="127.0.0.1", port=mariadb.port, user="root", database=name, autocommit=True
        )
        self.viewer = self.account(VIEWER)
        self.administrator = self.account(VIEWER + MANAGER)
        self.copier = self.account(VIEWER + COPIER)
        self.root = mariadb.address(name)

    def account(self, grants):
        """The address of a new account. `grants` are spelled as in the documentation."""
        user = f"desk{next(_numbers)}"
        self.mariadb.execute(script_for(grants, self.name, user, PASSWORD), self.name)
        return self.mariadb.address(self.name, f"{user}:{quote(PASSWORD, safe='')}")

    def sql(self, statement, *values):
        """As GT would run it: in the server's own time zone."""
        with self.session.cursor() as cursor:
            cursor.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else cursor.lastrowid

    @contextmanager
    def changed(self, statement, undo):
        self.mariadb.execute(statement, self.name)
        try:
            yield
        finally:
            self.mariadb.execute(undo, self.name)

    def migrated_to(self, version):
        return self.changed(
            "SET sql_mode = ''; INSERT INTO flyway_schema_history"
            f" (installed_rank, version, success) VALUES (9999, '{version}', 1)",
            "DELETE FROM flyway_schema_history WHERE installed_rank = 9999",
        )

    def without_a_security_of(self, client_id):
        """One of the client's purchases is of security 9999, so that it cannot be checked."""
        ((id_, security_id),) = self.sql(
            "SELECT id_transaction, id_securitycurrency FROM transaction"
            " WHERE id_tenant = %s AND transaction_type = 4 LIMIT 1",
            client_id,
        )
        change = f"UPDATE transaction SET id_securitycurrency = {{}} WHERE id_transaction = {id_}"
        return self.changed(change.format(9999), change.format(security_id))

    def task(self, type_id, state=1, entity=None, entity_id=None, *, ago=timedelta(), trace=None):
        at = digits(clock.now() - ago)
        return self.sql(
            "INSERT INTO task_data_change (id_task, execution_priority, progress_state, entity,"
            " id_entity, creation_time, earliest_start_time, exec_start_time, exec_end_time,"
            " failed_stack_trace) VALUES (%s, 20, %s, %s, %s, %s, %s, %s, %s, %s)",
            *(type_id, state, entity, entity_id, at, at),
            *(at if state else None, None if state in (0, 4) else at, trace),
        )

    def set_state(self, task_id, state):
        now = digits(clock.now())
        self.sql(
            "UPDATE task_data_change SET progress_state = %s, exec_start_time = %s,"
            " exec_end_time = %s WHERE id_task_data_change = %s",
            *(state, now, None if state == 4 else now, task_id),
        )

    def tasks(self):
        return list(
            self.sql("SELECT id_task, entity, id_entity, progress_state FROM task_data_change")
        )

    @contextmanager
    def query_log(self):
        """Afterwards, the list holds every statement that came in over the network."""
        self.sql("TRUNCATE mysql.general_log")
        self.sql("SET GLOBAL log_output = 'TABLE', general_log = 1")
        statements = []
        try:
            yield statements
        finally:
            self.sql("SET GLOBAL general_log = 0")
        logged = "SELECT argument FROM mysql.general_log WHERE user_host LIKE '%127.0.0.1%'"
        logged += " AND command_type NOT IN ('Connect', 'Quit') AND thread_id <> CONNECTION_ID()"
        statements += [" ".join(text.split()) for (text,) in self.sql(logged)]


def digits(moment):
    return f"{moment:%Y-%m-%d %H:%M:%S}"


class Tunnel:
    """Forwards a loopback port to the database, like SSH, and can break down."""

    def __init__(self, port):
        self._target = port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._ends = []
        self.port = self._listener.getsockname()[1]
        self.is_up = True
        self.bytes_left = math.inf  # until it breaks down
        threading.Thread(target=self._accept, daemon=True).start()

    def through(self, address):
        return address.replace(f":{self._target}/", f":{self.port}/")

    def cut(self):
        self.is_up = False
        while self._ends:
            _hang_up(self._ends.pop())

    def close(self):
        _hang_up(self._listener)
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                if not self.is_up:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", self._target))
                self._ends += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, target):
        with suppress(OSError, IndexError):  # of two threads that cut at once
            while data := source.recv(4096):
                target.sendall(data)
                self.bytes_left -= len(data)
                if self.bytes_left < 0:
                    self.cut()


def _hang_up(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()


def second_factor_error(**flags):
    error = {"message": "Code", "invalidCode": False, "locked": False, **flags}
    return {"className": "SecondFactorRequiredError", "error": error}


class GtRest:
    EMAIL, PASSWORD, CODE = "admin@example.org", "gt-pässword", "123456"

    def __init__(self, gt):
        self._gt = gt
        self.calls, self.logins = [], []
        self.token = "first-token"
        self.on_interrupt = (True, 5)  # the answer, and the state that the task then has

    @contextmanager
    def serving(self):
        with web_server(self._answer) as self.url:
            yield self

    def _answer(self, request):
        self.calls.append(call := f"{request.method} {request.path}")
        if call == "POST /api/login":
            self.logins.append(login := json.loads(request.body))
            if self._gt.is_old and "timezoneOffset" not in login:
                return Reply("", 403)
            if (login["email"], login["password"]) != (self.EMAIL, self.PASSWORD):
                return Reply("login.failure", 401)
            if (code := login.get("secondFactorCode")) != self.CODE:
                return Reply(second_factor_error(invalidCode=code is not None), 401)
            return Reply({}, headers={"x-auth-token": self.token})
        if request.headers["x-auth-token"] != self.token:
            return Reply("", 403)
        if row := re.fullmatch(r"PATCH /api/taskdatachange/interruptingrunningjob/(\d+)", call):
            answer, state = self.on_interrupt
            self._gt.set_state(row[1], state)
            return Reply(answer)
        if peer := re.fullmatch(r"POST /api/gtnet/(\d+)/checkstatus", call):
            self._gt.sql("UPDATE gt_net SET server_online = 1 WHERE id_gt_net = %s", peer[1])
            return Reply({"idGtNet": int(peer[1]), "serverOnline": "SOS_ONLINE"})
        return Reply("", 404)
