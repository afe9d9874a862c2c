"""A shared store behind a pooler, and beside a desk that has frozen."""

import subprocess
import sys
import time
from signal import Signals

import pytest
from sqlalchemy import text

from gtdesk.desk import Desk, tasks
from gtdesk.queue import State
from tests.support.pgbouncer import pgbouncer
from tests.support.running import all_tasks, gtdesk

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs SIGSTOP and PgBouncer")

FREEZING_WRITER = """
import os, signal, sys
from gtdesk.store import StoreUnavailable, base, opening, postgres

def freeze():
    print(flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)

postgres.FROZEN_SECONDS = 1
try:
    with opening.connect(sys.argv[1]).write() as db:
        db.exec_driver_sql("DELETE FROM role")
        if sys.argv[2] == "between statements":
            freeze()
        else:
            with base.driver_of(db).cursor().copy("COPY role FROM STDIN"):
                freeze()
except StoreUnavailable:
    sys.exit(7)
"""


@pytest.fixture
def shared(postgres, new_postgres_store):
    with postgres.database(new_postgres_store) as address:
        yield address


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("gtdesk.store.postgres.FROZEN_SECONDS", 1)
    monkeypatch.setattr("gtdesk.store.postgres.HEARTBEAT_SECONDS", 0.1)


def test_a_desk_works_through_pgbouncer_with_its_settings(postgres, shared):
    with pgbouncer(postgres, shared) as pooled, Desk.open(pooled) as desk:
        tasks.add(desk, 54)
        assert gtdesk(pooled, "run", "--until-idle") == 0
        assert [row.state for row in all_tasks(desk)] == [State.EXECUTED]
        with desk.store.read() as db:
            assert db.scalar(text("SHOW lock_timeout")) == "30s"


def test_options_in_the_url_win_over_ours(shared):
    with Desk.open(f"{shared}?options=-clock_timeout%3D7s") as desk, desk.store.read() as db:
        assert db.scalar(text("SHOW lock_timeout")) == "7s"


@pytest.mark.parametrize("moment", ["between statements", "amid a statement"])
def test_a_frozen_writer_loses_its_turn_and_its_changes(shared, request, moment):
    if moment == "amid a statement":  # where the server sets no limit, and the other desk must act
        request.getfixturevalue("impatient")
    call = [sys.executable, "-c", FREEZING_WRITER, shared, moment]
    with subprocess.Popen(call, stdout=subprocess.PIPE) as frozen, Desk.open(shared) as desk:
        try:
            assert frozen.stdout.readline()
            tasks.add(desk, 54)
        finally:
            frozen.send_signal(Signals.SIGCONT)
        assert frozen.wait() == 7
        with desk.store.read() as db:
            assert db.scalar(text("SELECT count(*) FROM role"))


def test_a_slow_desk_is_not_taken_for_a_frozen_one(shared, impatient):
    with Desk.open(shared) as desk, desk.store.read() as reading, desk.store.write() as writing:
        writing.execute(text("SELECT pg_sleep(1.5)"))
        time.sleep(1.5)
        assert reading.scalar(text("SELECT 1")) == writing.scalar(text("SELECT 1")) == 1
