"""What the engine relies on in both kinds of store."""

import sqlite3
import threading
import traceback
from contextlib import closing

import pytest
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from gtdesk.desk import Desk, tasks
from gtdesk.desk.engine import new_engine
from gtdesk.errors import DeskError
from gtdesk.store import ReadOnlyStore
from tests.support import sample_tasks as sample
from tests.support.running import all_tasks, queue
from tests.support.servers import free_port


def test_only_a_write_that_changes_something_wakes_a_watcher(desk):
    with closing(desk.store.watcher()) as watcher:
        with desk.store.write() as db:
            db.execute(text("SELECT 1"))
        assert not watcher.wait(0.1)
        queue(desk, sample.succeeds)
        assert watcher.wait(30)


@pytest.mark.parametrize("may_observe", [True, False])
def test_the_watcher_of_a_quiet_file_stops_polling_and_wakes_for_any_program(
    sqlite_address, monkeypatch, may_observe
):
    def refuse(observer):
        raise OSError("inotify instance limit reached")

    def write_as_a_stranger():
        with closing(sqlite3.connect(sqlite_address)) as db, db:
            db.execute("UPDATE user SET nickname = nickname || '2'")

    monkeypatch.setattr("gtdesk.store.sqlite_watcher.QUIET_SECONDS", 0.3)
    if not may_observe:
        monkeypatch.setattr("watchdog.observers.Observer.start", refuse)
    with Desk.open(sqlite_address) as desk, closing(desk.store.watcher()) as watcher:
        assert not watcher.wait(0.4)
        looks, check = [], desk.store.file.check
        monkeypatch.setattr(desk.store.file, "check", lambda: looks.append(check()))
        assert not watcher.wait(0.5)
        assert len(looks) <= 3 or not may_observe

        threading.Timer(0.1, write_as_a_stranger).start()
        assert watcher.wait(30)


def test_an_interrupted_watcher_stops_waiting(desk):
    with closing(desk.store.watcher()) as watcher:
        threading.Timer(0.05, watcher.interrupt).start()
        assert not watcher.wait(30)


def test_writers_see_each_other_whatever_isolation_the_server_prefers(postgres, postgres_address):
    database = postgres_address.rpartition("/")[2]
    postgres.execute(f"ALTER DATABASE {database} SET default_transaction_isolation = serializable")
    with Desk.open(postgres_address) as desk, desk.store.write() as db:
        assert db.scalar(text("SHOW transaction_isolation")) == "read committed"


def test_a_wrong_statement_is_no_outage(desk):
    with pytest.raises(DBAPIError, match="nowhere"), desk.store.write() as db:
        db.execute(text("DELETE FROM nowhere"))


def test_connections_from_before_a_restart_are_replaced_unnoticed(postgres, postgres_address):
    with Desk.open(postgres_address) as desk:
        with desk.store.read(), desk.store.read(), desk.store.write():
            pass

        postgres.restart()

        with desk.store.read() as db:
            assert db.scalar(text("SELECT 1")) == 1
            queue(desk, sample.succeeds)
        assert len(all_tasks(desk)) == 1


def test_an_account_that_cannot_write_is_a_viewer(postgres, postgres_address):
    Desk.open(postgres_address).close()
    database = postgres_address.rpartition("/")[2]
    postgres.execute(f"CREATE ROLE viewer_{database} LOGIN IN ROLE pg_read_all_data")

    with Desk.open(postgres.address(database, user=f"viewer_{database}")) as desk:
        assert not desk.can_write
        assert all_tasks(desk) == []
        with pytest.raises(ReadOnlyStore):
            tasks.add(desk, 15)
        with pytest.raises(ReadOnlyStore):
            new_engine(desk)


def test_a_database_that_is_set_up_wrongly_is_refused_with_the_cause(postgres, postgres_address):
    Desk.open(postgres_address).close()
    database = postgres_address.rpartition("/")[2]
    postgres.execute(f"CREATE ROLE guest_{database} LOGIN")
    postgres.execute(
        f"CREATE DATABASE old_{database} ENCODING LATIN1 LOCALE 'C' TEMPLATE template0"
    )

    for address, cause in [
        (postgres.address(database, user=f"guest_{database}"), "permission denied"),
        (postgres.address(f"old_{database}"), "LATIN1"),
        (f"{postgres_address}?ssl_mode=require", "ssl_mode"),
    ]:
        with pytest.raises(DeskError, match=cause):
            Desk.open(address)


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://desk:{secret}@127.0.0.1:{port}/desk",
        "postgresql://desk:{secret}@127.0.0.1:no-port/desk",
        "postgresql://desk:with@{secret}@127.0.0.1:{port}/desk",
        "postgresql://desk@127.0.0.1:{port}/desk?password={secret}",
    ],
)
def test_no_error_shows_the_password(form):
    address = form.format(secret="open-sesame", port=free_port())

    with pytest.raises(DeskError) as refusal:
        Desk.open(address)

    assert "sesame" not in "".join(traceback.format_exception(refusal.value))
