import gzip
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import PurePosixPath, PureWindowsPath

import pytest
from sqlalchemy import delete, insert, inspect, update
from sqlalchemy.exc import IntegrityError

from gtdesk import clock, paths
from gtdesk.cli.app import run as run_command
from gtdesk.desk import Desk, automatic_backups, backups, schedules, settings
from gtdesk.desk.installations.own import OwnInstallation
from gtdesk.errors import DeskError
from gtdesk.gtnet.settings import IS_USED
from gtdesk.queue import Cause, State
from gtdesk.queue.settings import RETENTION_DAYS
from gtdesk.settings.settings import IS_BACKUP_FAILURE_REPORTED, IS_IMPORTED_COPY
from gtdesk.store import versions
from gtdesk.store.backups import folder_of
from gtdesk.store.copying import CannotWrite
from gtdesk.store.identity import identity_of
from gtdesk.store.opening import connect
from gtdesk.store.schema.accounts import portfolio
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.tasks import task, task_cause
from gtdesk.store.sqlite_file import uri_of
from gtdesk.users.administrators import main_administrator
from tests.support import family, sample_tasks
from tests.support.messages import bodies
from tests.support.running import (
    all_tasks,
    eventually,
    gtdesk,
    queue,
    reaches,
    row_of,
    running_engine,
)
from tests.support.scripts import (
    TRANSACTION,
    column_of,
    deposit,
    export,
    gt_rows_of,
    import_script,
    restored_rows_of,
    rows_of,
)

SMALL = export({TRANSACTION: [deposit(1)]})
NEXT_MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9000", "{}"

def upgrade():
    op.add_column("tenant", sa.Column("motto", sa.String))
    op.execute("UPDATE tenant SET currency = 'XTS'")
"""


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup.db"


def read(desk, what):
    with desk.store.read() as db:
        return what(db)


def test_the_way_from_sqlite_to_postgresql_and_back(local_desk, postgres_address, backup, tmp_path):
    family.load_family(local_desk, follow_ups=False)
    shared_backup, home = tmp_path / "shared.db", tmp_path / "home.db"

    assert gtdesk(local_desk.store.address, "backup", backup) == 0
    assert gtdesk(postgres_address, "restore", backup) == 0
    assert gtdesk(postgres_address, "backup", shared_backup) == 0
    assert gtdesk(home, "restore", shared_backup) == 0

    expected = gt_rows_of(local_desk)
    assert len(expected["transaction"]) == 1434
    for address in (postgres_address, home):
        with Desk.open(address) as desk:
            assert gt_rows_of(desk) == expected


@pytest.mark.needs_a_file
def test_a_restore_turns_back_settings_and_schedules_and_can_be_undone(local_desk, backup):
    backups.back_up(local_desk, backup)
    earlier = rows_of(local_desk)
    schedules.switch(local_desk, 54, on=False)
    settings.change(local_desk, {RETENTION_DAYS: 3})
    later = rows_of(local_desk)

    first = backups.restore(local_desk, backup)
    assert restored_rows_of(local_desk) == earlier

    backups.restore(local_desk, first.backup)
    assert restored_rows_of(local_desk) == later
    assert first.backup.parent == backup.with_name("desk.db.backups")


def test_backups_of_one_second_do_not_replace_each_other(local_desk, backup, monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: datetime(2027, 3, 1, 12, tzinfo=UTC))
    backups.back_up(local_desk, backup)

    assert [backups.restore(local_desk, backup).backup.name for _ in range(2)] == [
        "before-restore-2027-03-01-120000.db.gz",
        "before-restore-2027-03-01-120000-2.db.gz",
    ]


def test_each_shared_store_has_its_own_folder_and_no_daily_backup(postgres, postgres_address):
    with closing(connect(postgres_address.replace("@", ":secret@"))) as store:
        place = f"127-0-0-1-{postgres.port}-{store.short_name}"
        assert folder_of(store) == paths.data_folder() / "backups" / place
        assert (
            automatic_backups.back_up_if_due(Desk(OwnInstallation(store, catalogue=None))) is None
        )


def test_during_a_restore_others_read_on_and_a_writer_is_told_why_not(
    desk, backup, monkeypatch, capsys
):
    backups.back_up(desk, backup)
    later, codes = queue(desk, desk.catalogue[54]), []
    monkeypatch.setattr("gtdesk.store.sqlite.WRITER_PATIENCE_SECONDS", 0)
    monkeypatch.setattr("gtdesk.store.postgres._SERVER_OPTIONS", {"lock_timeout": "1ms"})

    def meanwhile(fraction, phase):
        if phase == "Writing to the store" and not codes:
            for call in (["show", later], ["add", 15]):
                codes.append(gtdesk(desk.store.address, "task", *call))

    backups.restore(desk, backup, on_progress=meanwhile)

    assert codes == [0, 2]
    assert "is busy, perhaps with an import or restore" in capsys.readouterr().err


@pytest.mark.needs_a_file
def test_without_its_backup_no_step_happens(local_desk, backup, tmp_path):
    import_script(local_desk, tmp_path, SMALL)
    backups.back_up(local_desk, backup)
    queue(local_desk, sample_tasks.succeeds)
    before = rows_of(local_desk)
    folder_of(local_desk.store).touch()

    with pytest.raises(CannotWrite):
        backups.restore(local_desk, backup)
    with pytest.raises(CannotWrite):
        import_script(local_desk, tmp_path, export(), replace=True)

    assert rows_of(local_desk) == before


def test_a_backup_holds_only_what_is_committed(desk, backup, tmp_path):
    import_script(desk, tmp_path, SMALL)
    with desk.store.write() as db:
        db.execute(delete(transaction))
        backups.back_up(desk, backup)

    backups.restore(desk, backup)

    assert column_of(desk, transaction.c.id) == [1]


async def test_a_task_that_ran_during_the_backup_runs_again_only_at_home(local_desk, backup):
    running = queue(local_desk, sample_tasks.waits)
    async with running_engine(local_desk):
        await reaches(local_desk, running, State.RUNNING)
        with local_desk.store.write() as db:
            IS_USED.write(db, True)
        backups.back_up(local_desk, backup)

    backups.restore(local_desk, backup)
    assert row_of(local_desk, running).state is State.WAITING
    assert not read(local_desk, IS_IMPORTED_COPY.read)
    assert read(local_desk, IS_USED.read)

    with Desk.open(backup.with_name("other.db")) as other:
        identity = read(other, identity_of)
        summary = backups.restore(other, backup)
        assert row_of(other, running).state is State.INTERRUPTED
        waiting = [row.type.id for row in all_tasks(other) if row.state is State.WAITING]
        assert waiting == [54, 55]
        assert "This store is a copy" in summary.lines[2]
        assert read(other, IS_IMPORTED_COPY.read)
        assert not read(other, IS_USED.read)
        assert read(other, identity_of) == identity != read(local_desk, identity_of)


def scratch(path, name):
    """Wipe the first page of a table or index."""
    with closing(sqlite3.connect(path)) as connection:
        query = "SELECT rootpage - 1, page_size FROM sqlite_master, pragma_page_size WHERE name = ?"
        page, size = connection.execute(query, [name]).fetchone()
    with path.open("r+b") as file:
        file.seek(page * size)
        file.write(bytes(size))


@pytest.mark.needs_a_file
def test_a_damaged_store_is_named_and_replaces_no_backup(local_desk, backup, capsys):
    queue(local_desk, sample_tasks.succeeds)
    backups.back_up(local_desk, backup)
    before = backup.read_bytes()
    local_desk.close()
    scratch(local_desk.store.path, "task_data_change")

    for call, cause in (
        (["backup", backup], "is damaged; move it aside"),
        (["restore", backup], str(local_desk.store.path)),
        (["task", "list"], "malformed"),
    ):
        assert gtdesk(local_desk.store.path, *call) == 2
        assert cause in capsys.readouterr().err
    assert backup.read_bytes() == before


def run_on(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: run_on(path, "UPDATE desk_version SET version_num = '9999'"), "newer"),
        (lambda path: run_on(path, "DROP TABLE desk_version"), "not a GT Desk backup"),
        (lambda path: path.write_bytes(path.read_bytes()[:50_000]), "cut off"),
        (
            lambda path: path.write_bytes(path.read_bytes().replace(b"TABLE", b"TABL\xf9")),
            "damaged",
        ),
        (lambda path: scratch(path, "ix_task_created"), "damaged"),
        (lambda path: path.write_text(SMALL), "imported instead"),
    ],
)
def test_an_unusable_backup_is_refused_untouched(local_desk, backup, tmp_path, spoil, cause):
    import_script(local_desk, tmp_path, SMALL)
    backups.back_up(local_desk, backup)
    spoil(backup)
    before = rows_of(local_desk), backup.read_bytes()

    with pytest.raises(DeskError, match=cause):
        backups.restore(local_desk, backup)

    assert (rows_of(local_desk), backup.read_bytes()) == before


@pytest.mark.parametrize(
    "spoil",
    [
        lambda packed: packed[: len(packed) // 2],
        lambda packed: packed[:-8] + bytes(8),
        lambda packed: packed[:900] + bytes(50) + packed[950:],
    ],
    ids=["cut off", "wrong checksum", "wiped"],
)
def test_a_damaged_compressed_backup_is_refused(local_desk, tmp_path, spoil):
    backups.back_up(local_desk, packed := tmp_path / "backup.db.gz")
    packed.write_bytes(spoil(packed.read_bytes()))

    with pytest.raises(DeskError, match="damaged or cut off"):
        backups.restore(local_desk, packed)


def test_the_name_decides_on_compression_and_the_contents_on_reading(desk, backup, tmp_path):
    import_script(desk, tmp_path, SMALL)
    for path in (backup, packed := tmp_path / "backup.db.gz", packed):
        backups.back_up(desk, path)
    assert backup.read_bytes().startswith(b"SQLite format 3")
    assert packed.stat().st_size < backup.stat().st_size / 3
    packed.replace(backup)
    import_script(desk, tmp_path, export(), replace=True)

    assert gtdesk(backup, "task", "list") == 0
    assert gtdesk(backup, "task", "add", 15) == 2
    assert gtdesk(desk.store.address, "restore", backup) == 0

    assert column_of(desk, transaction.c.id) == [1]


def test_a_task_deleted_with_a_plain_client_leaves_a_backup_that_restores(desk, backup):
    gone, kept = (queue(desk, desk.catalogue[id_], cause=Cause.CHANGE) for id_ in (54, 55))
    backups.back_up(desk, backup)
    assert column_of(desk, task_cause.c.task_id) == [gone, kept]
    run_on(backup, f"DELETE FROM task_data_change WHERE {task.c.id.name} = {gone}")

    assert not backups.restore(desk, backup).tables_with_orphans

    assert column_of(desk, task.c.id) == column_of(desk, task_cause.c.task_id) == [kept]


def test_orphans_among_the_data_are_restored_and_named(desk, backup, tmp_path):
    import_script(desk, tmp_path, SMALL)
    sound = rows_of(desk, [transaction])
    backups.back_up(desk, backup)
    run_on(backup, "DELETE FROM tenant")

    summary = backups.restore(desk, backup)

    assert "portfolio" in summary.lines[2]
    assert rows_of(desk, [transaction]) == sound
    with pytest.raises(IntegrityError, match=r"(?i)foreign key"), desk.store.write() as db:
        db.execute(insert(portfolio).values(client_id=12345, name="Stray", currency="CHF"))
    assert not backups.restore(desk, summary.backup).tables_with_orphans


def test_the_uri_of_a_network_path_names_no_host():
    share = PureWindowsPath(r"\\nas\share\my desk.db")
    assert uri_of(share, "mode=ro") == "file:////nas/share/my%20desk.db?mode=ro"
    assert uri_of(PureWindowsPath(r"C:\x.db"), "mode=ro") == "file:///C:/x.db?mode=ro"
    assert uri_of(PurePosixPath("/a?b#.db"), "mode=ro") == "file:///a%3Fb%23.db?mode=ro"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a FIFO")
@pytest.mark.parametrize("command", ["backup", "restore"])
def test_a_fifo_is_neither_replaced_nor_waited_for(local_desk, backup, command):
    os.mkfifo(backup)

    assert gtdesk(local_desk.store.address, command, backup) == 2

    assert backup.is_fifo()


def test_a_restore_waits_for_no_dead_engine_and_leaves_an_administrator(local_desk, backup):
    backups.back_up(local_desk, backup)
    run_on(backup, "DELETE FROM user_role")
    queue(local_desk, sample_tasks.succeeds)
    with local_desk.store.write() as db:
        db.execute(update(task).values(state=State.RUNNING))

    def not_waiting(fraction, phase):
        assert "Waiting" not in phase

    backups.restore(local_desk, backup, on_progress=not_waiting)

    assert read(local_desk, main_administrator)


def test_a_tilde_stands_for_the_home_folder(local_desk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))

    for command in ("backup", "restore"):
        assert gtdesk(local_desk.store.address, command, "~/saved.db") == 0

    assert (tmp_path / "home" / "saved.db").exists()


@pytest.mark.needs_a_file
def test_a_backup_overwrites_nothing_but_a_backup(local_desk, backup, tmp_path):
    backup.touch()  # as `mktemp` does
    backups.back_up(local_desk, backup)
    backups.back_up(local_desk, backup)
    (notes := tmp_path / "notes.txt").write_text("Dear diary")

    for path in (notes, local_desk.store.path):
        with pytest.raises(DeskError, match="not overwritten"):
            backups.back_up(local_desk, path)
    assert notes.read_text() == "Dear diary"


def test_a_backup_can_be_looked_into_but_never_becomes_a_store(local_desk, backup, capsys):
    queue(local_desk, local_desk.catalogue[15])
    backups.back_up(local_desk, backup)
    before = backup.read_bytes()

    with pytest.raises(DeskError, match="is a backup"):
        Desk.open(backup)
    assert gtdesk(backup, "run", "--until-idle") == 2
    assert gtdesk(backup, "task", "delete", 1) == 2
    for call in ("check", "task list", "setting list"):
        assert gtdesk(backup, *call.split()) == 0

    assert "Waiting" in capsys.readouterr().out
    assert list(backup.parent.glob("backup*")) == [backup]
    assert backup.read_bytes() == before


def test_only_check_and_backup_refuse_where_there_is_no_store(address, backup, capsys):
    for call in (["check"], ["backup", backup]):
        assert gtdesk(address, *call) == 2
        assert capsys.readouterr().err == f"gtdesk: There is no store at {address}.\n"
    assert not any(backup.parent.iterdir())

    assert gtdesk(address, "task", "list", "--json") == 0

    assert capsys.readouterr().out == "[]\n"
    assert gtdesk(address, "check") == 0


def test_neither_an_empty_file_nor_a_missing_own_store_replaces_a_backup(local_desk, backup):
    backups.back_up(local_desk, backup)
    before = backup.read_bytes()
    (empty := backup.with_name("empty.db")).touch()

    assert gtdesk(empty, "backup", backup) == run_command(["backup", str(backup)]) == 2

    assert (backup.read_bytes(), empty.read_bytes()) == (before, b"")
    assert not paths.default_store().exists()
    assert run_command(["setting", "list"]) == run_command(["backup", str(backup)]) == 0


@pytest.mark.parametrize("operation", [backups.back_up, backups.restore])
@pytest.mark.needs_a_file
def test_choosing_the_stores_own_file_loses_no_later_write(local_desk, operation):
    def count_elsewhere():
        script = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]);"
        script += (
            "print(*db.execute('SELECT count(*) FROM task_data_change').fetchone()); db.close()"
        )
        return int(subprocess.check_output([sys.executable, "-c", script, local_desk.store.path]))

    with suppress(DeskError):
        operation(local_desk, local_desk.store.path)
    assert count_elsewhere() == 0

    queue(local_desk, sample_tasks.succeeds)

    assert count_elsewhere() == 1


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files with ulimit")
@pytest.mark.parametrize("command", ["backup", "restore", "import"])
def test_a_file_that_cannot_grow_fails_the_command_and_harms_nothing(local_desk, backup, command):
    family.load_family(local_desk)
    backups.back_up(local_desk, backup)
    before = rows_of(local_desk, [transaction]), backup.read_bytes()
    arguments = [family.FAMILY / family.DUMP, "--replace"] if command == "import" else [backup]
    call = [sys.executable, "-m", "gtdesk", "--db", local_desk.store.address, command, *arguments]

    ended = subprocess.run(
        ["sh", "-c", 'ulimit -f 1000; exec "$@"', "sh", *call], capture_output=True, text=True
    )

    assert ended.returncode == 2, ended.stderr
    assert "cannot be written" in ended.stderr
    assert (rows_of(local_desk, [transaction]), backup.read_bytes()) == before
    assert not list(backup.parent.glob(".*"))


def test_a_migration_is_preceded_by_a_backup_that_restores(desk, tmp_path, monkeypatch):
    import_script(desk, tmp_path, SMALL)
    old_version, bookings = versions.known_versions()[-1], rows_of(desk, [transaction])
    migrations = shutil.copytree(versions.MIGRATIONS, tmp_path / "migrations")
    (migrations / "versions" / "9000_motto.py").write_text(NEXT_MIGRATION.format(old_version))
    monkeypatch.setattr(versions, "MIGRATIONS", migrations)

    folder_of(desk.store).parent.mkdir(exist_ok=True)
    folder_of(desk.store).touch()
    with pytest.raises(CannotWrite):
        Desk.open(desk.store.address)
    folder_of(desk.store).unlink()
    assert gtdesk(desk.store.address, "--read-only", "task", "list") == 2
    assert gtdesk(desk.store.address, "backup", tmp_path / "migrated.db") == 0
    [backup] = folder_of(desk.store).glob("before-migration-*.db.gz")
    with Desk.open(backup, read_only=True) as viewed:
        assert rows_of(viewed, [transaction]) == bookings
    with Desk.open(desk.store.address) as migrated:
        before = rows_of(migrated)
        backups.restore(migrated, backup)

        assert restored_rows_of(migrated) == before
        assert rows_of(migrated, [transaction]) == bookings
        assert read(migrated, lambda db: inspect(db).get_columns("tenant"))[-1]["name"] == "motto"
    (plain := tmp_path / "plain.db").write_bytes(gzip.decompress(backup.read_bytes()))
    with closing(sqlite3.connect(plain)) as connection:
        assert connection.execute("SELECT * FROM desk_version").fetchall() == [(old_version,)]


@pytest.mark.needs_a_file
async def test_a_failing_daily_backup_is_reported_once_and_tried_hourly(local_desk, monkeypatch):
    monkeypatch.setattr("gtdesk.engine.background.CLOCK_CHECK_SECONDS", 0.02)
    folder = folder_of(local_desk.store)
    folder.touch()
    async with running_engine(local_desk):
        [told] = await eventually(lambda: bodies(local_desk))
        automatic_backups.back_up_or_alert(local_desk)
        folder.unlink()
        clock.travel_to(clock.now() + timedelta(hours=1))
        await eventually(lambda: not read(local_desk, IS_BACKUP_FAILURE_REPORTED.read))
    assert "cannot be written" in told
    assert bodies(local_desk) == [told]
    assert any(folder.glob("daily-*.db.gz"))

    clock.travel_to(clock.now() + timedelta(days=1))
    local_desk.close()
    scratch(local_desk.store.path, "ix_task_created")
    with Desk.open(local_desk.store.path) as damaged:
        automatic_backups.back_up_or_alert(damaged)
        assert "is damaged" in bodies(damaged)[0]


@pytest.mark.needs_a_file
def test_daily_backups_thin_out_to_seven_days_and_four_weeks(local_desk):
    folder = folder_of(local_desk.store)
    folder.mkdir()
    for name in ("before-import-2020-01-01-000000", "daily-2027-02-28", "daily-2037-01-01"):
        (folder / f"{name}.db").touch()

    for day in range(50):
        clock.travel_to(datetime(2027, 3, 1, 12, tzinfo=UTC) + timedelta(days=day))
        assert automatic_backups.back_up_if_due(local_desk).exists()
        assert automatic_backups.back_up_if_due(local_desk) is None

    mondays = ["03-22", "03-29", "04-05", "04-12"]
    last_week = [f"04-{day}" for day in range(13, 20)]
    assert sorted(path.name.partition(".")[0] for path in folder.iterdir()) == [
        "before-import-2020-01-01-000000",
        *(f"daily-2027-{day}" for day in mondays + last_week),
        "daily-2037-01-01",
    ]


@pytest.mark.needs_a_file
def test_changes_are_backed_up_at_a_quiet_moment_and_not_too_often(local_desk, monkeypatch):
    folder = folder_of(local_desk.store)
    daily = automatic_backups.back_up_if_due(local_desk)
    added = queue(local_desk, local_desk.catalogue[54])

    def backs_up():
        automatic_backups.back_up_when_quiet(local_desk)
        return list(folder.glob("latest-*.db.gz"))

    with monkeypatch.context() as quiet:
        quiet.setattr(automatic_backups, "QUIET_SECONDS", 0)
        assert not backs_up()  # the daily one is too young
    os.utime(daily, (0, 0))
    assert not backs_up()  # the store is busy
    monkeypatch.setattr(automatic_backups, "QUIET_SECONDS", 0)
    [latest] = backs_up()

    with Desk.open(latest, read_only=True) as saved:
        assert column_of(saved, task.c.id) == [added]


@pytest.mark.needs_a_file
def test_merely_looking_makes_no_backup_at_a_quit(local_desk):
    with Desk.open(local_desk.store.path) as desk:
        all_tasks(desk)
        automatic_backups.back_up_at_quit(desk)

    assert not folder_of(local_desk.store).exists()
