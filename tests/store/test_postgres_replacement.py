"""A restore over a shared store, in which every table with rows counts as large."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select, text, update

from gtdesk.desk import Desk, backups, tasks
from gtdesk.errors import Cancelled
from gtdesk.queue.pauses import exclusive_write
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.tasks import task
from tests.support.scripts import (
    TRANSACTION,
    column_of,
    deposit,
    export,
    gt_rows_of,
    import_script,
)

pytestmark = pytest.mark.parametrize("address", ["postgres"], indirect=True)

STRUCTURE = """
    SELECT concat_ws(' ', relname, relkind, relowner, reloptions) FROM pg_class
      WHERE relnamespace = 'public'::regnamespace
    UNION SELECT concat_ws(' ', conrelid::regclass, conname, pg_get_constraintdef(oid))
      FROM pg_constraint
    UNION SELECT indexdef FROM pg_indexes
    UNION SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal
    UNION SELECT concat_ws(' ', table_name, column_name, is_nullable, column_default,
        pg_get_serial_sequence(quote_ident(table_name), column_name))
      FROM information_schema.columns WHERE table_schema = 'public'
    UNION SELECT concat_ws(' ', table_name, grantee, privilege_type, is_grantable)
      FROM information_schema.table_privileges WHERE table_schema = 'public'
    UNION SELECT concat_ws(' ', table_name, column_name, grantee, privilege_type)
      FROM information_schema.column_privileges WHERE table_schema = 'public'"""
OID_OF_TRANSACTIONS = "SELECT 'transaction'::regclass::oid"


@pytest.fixture
def backup(desk, tmp_path, monkeypatch):
    import_script(desk, tmp_path, export({TRANSACTION: [deposit(1)]}))
    backups.back_up(desk, path := tmp_path / "backup.db")
    monkeypatch.setattr("gtdesk.store.copying.LARGE_ROWS", 0)
    return path


def run(desk, *statements):
    with desk.store.write() as db:
        for statement in statements:
            db.exec_driver_sql(statement)


def values(desk, query):
    with desk.store.read() as db:
        return set(db.scalars(text(query)))


def test_swapped_tables_keep_their_keys_triggers_and_grants(desk, backup):
    run(
        desk,
        "GRANT SELECT ON ALL TABLES IN SCHEMA public TO pg_monitor",
        "REVOKE SELECT ON tenant FROM pg_monitor",
        "GRANT SELECT (currency) ON tenant TO pg_monitor",
        "ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC",
        "CREATE TRIGGER ours BEFORE UPDATE ON transaction FOR EACH ROW WHEN (NEW.note = '')"
        " EXECUTE FUNCTION suppress_redundant_updates_trigger()",
    )
    structure, rows = values(desk, STRUCTURE), gt_rows_of(desk)
    former = values(desk, OID_OF_TRANSACTIONS)
    run(desk, "DELETE FROM transaction")

    backups.restore(desk, backup)

    assert values(desk, OID_OF_TRANSACTIONS) != former
    assert values(desk, STRUCTURE) == structure
    assert gt_rows_of(desk) == rows
    tasks.add(desk, 15)


def test_a_table_under_somebodys_view_is_rewritten_in_place(desk, backup):
    run(desk, "CREATE VIEW report AS SELECT 7 FROM transaction", "DELETE FROM transaction")

    backups.restore(desk, backup)

    assert values(desk, "SELECT * FROM report") == {7}


def test_others_write_while_it_loads_and_their_work_is_in_the_backup(desk, backup):
    phases = []

    def meanwhile(fraction, phase):
        if phase not in phases and phase in ("Writing to the store", "Making a backup"):
            with Desk.open(desk.store.address) as other, other.store.write() as db:
                db.execute(update(transaction).values(note=phase))
        phases.append(phase)

    summary = backups.restore(desk, backup, on_progress=meanwhile)

    assert column_of(desk, transaction.c.note) == [None]
    with Desk.open(summary.backup, read_only=True) as before:
        assert column_of(before, transaction.c.note) == ["Making a backup"]


def test_a_write_between_the_early_backup_and_the_swap_is_not_lost(desk, backup, monkeypatch):
    notes = []

    def after_a_write(store, waiting):
        notes.append(f"note {len(notes)}")
        with store.write() as db:
            db.execute(update(transaction).values(note=notes[-1]))
        return exclusive_write(store, waiting)

    monkeypatch.setattr("gtdesk.desk.swapping.exclusive_write", after_a_write)

    with Desk.open(backups.restore(desk, backup).backup, read_only=True) as before:
        assert column_of(before, transaction.c.note) == notes[-1:]


def test_it_waits_for_a_reader_who_keeps_the_former_rows(desk, backup, monkeypatch):
    monkeypatch.setattr("gtdesk.store.postgres_replacement.LOCK_PATIENCE", "50ms")
    run(desk, "DELETE FROM transaction")
    phases = []
    with ThreadPoolExecutor() as pool:
        with desk.store.read() as db:
            assert db.scalar(select(func.count(task.c.id)))
            restoring = pool.submit(
                backups.restore, desk, backup, on_progress=lambda _, phase: phases.append(phase)
            )
            while "Waiting for others to finish reading" not in phases and not restoring.done():
                time.sleep(0.02)
            assert not db.scalar(select(func.count(transaction.c.id)))
        restoring.result()

    assert column_of(desk, transaction.c.id) == [1]


def test_neither_a_cancelled_nor_a_killed_restore_leaves_a_table_for_good(desk, backup):
    structure, phases = values(desk, STRUCTURE), []
    run(desk, "CREATE TABLE desk_aside_0_0 ()")

    with pytest.raises(Cancelled):
        backups.restore(
            desk,
            backup,
            on_progress=lambda _, phase: phases.append(phase),
            is_cancelled=lambda: "Making a backup" in phases,
        )

    assert values(desk, STRUCTURE) == structure
