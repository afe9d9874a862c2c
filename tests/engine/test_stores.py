"""What the engine relies on in both kinds of store."""

import sqlite3
import traceback
from contextlib import closing

import psycopg
import pytest
from sqlalchemy import bindparam, select, text, update
from sqlalchemy.exc import DBAPIError

from gtdesk.desk import Desk, tasks
from gtdesk.desk.engine import new_engine
from gtdesk.errors import DeskError
from gtdesk.queue import Cause
from gtdesk.store import ReadOnlyStore, StoreUnavailable
from gtdesk.store.prepared import Chained, Prepared
from gtdesk.store.schema.tasks import task, task_cause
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


def test_a_glance_sees_what_is_committed_also_after_a_restart(desk, request):
    ids = Prepared(select(task.c.id))
    assert desk.store.glance(ids) == []
    task_id = queue(desk, sample.succeeds)
    if desk.store.address.startswith("postgresql"):
        request.getfixturevalue("postgres").restart()

    assert desk.store.glance(ids) == [(task_id,)]


def test_changes_written_at_once_fail_together(desk):
    task_id = queue(desk, sample.succeeds)
    change = Chained(
        update(task).values(priority=99).returning(task.c.id),
        then=lambda row: [
            update(task_cause).filter_by(task_id=row["id"]).values(kind=bindparam("new"))
        ],
    )
    stored = Prepared(select(task.c.priority, task_cause.c.kind).join_from(task, task_cause))

    with pytest.raises((sqlite3.IntegrityError, psycopg.IntegrityError)):
        desk.store.write_at_once(change, new=None)
    assert desk.store.glance(stored) == [(sample.succeeds.priority, Cause.CHANGE)]

    assert desk.store.write_at_once(change, new=77) == [(task_id,)]
    assert desk.store.glance(stored) == [(99, 77)]


def test_a_change_written_at_once_reports_an_outage_and_then_recovers(postgres, postgres_address):
    change = Prepared(update(task).values(priority=1).returning(task.c.id))
    with Desk.open(postgres_address) as desk:
        postgres.restart()

        with pytest.raises(StoreUnavailable):
            desk.store.write_at_once(change)
        assert desk.store.write_at_once(change) == []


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
        assert not desk.store.can_write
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
