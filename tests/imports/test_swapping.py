"""All or nothing, on either database and beside a running engine."""

import asyncio
import multiprocessing
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager

import pytest
from sqlalchemy import event, insert

from gtdesk.desk import Desk, backups, engine, importing, schedules, tasks
from gtdesk.errors import Cancelled, DeskError
from gtdesk.queue import State
from gtdesk.settings import IS_IMPORTED_COPY
from gtdesk.store import ReadOnlyStore, StoreUnavailable
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.schedules import schedule
from gtdesk.store.schema.tasks import task_run
from gtdesk.store.schema.users import client
from gtdesk.users.settings import MAIN_ADMINISTRATOR_EMAIL
from tests.support import FAMILY, family, sample_tasks
from tests.support.ledger import Builder
from tests.support.running import (
    all_tasks,
    eventually,
    queue,
    reaches,
    row_of,
    running_engine,
    work_off_here,
)
from tests.support.scripts import (
    TRANSACTION,
    column_of,
    deposit,
    dump,
    export,
    import_script,
    restored_rows_of,
    rows_of,
)

TASK = "task_data_change(id_task_data_change, id_task, execution_priority, progress_state)"


def test_replacing_needs_consent_and_leaves_a_backup(desk, tmp_path):
    assert importing.would_discard(desk) is None
    import_script(desk, tmp_path, export({TRANSACTION: [deposit(1)]}))
    work_off_here(desk)
    schedules.switch(desk, 54, on=False)
    with desk.store.write() as db:
        MAIN_ADMINISTRATOR_EMAIL.write(db, "me@example.org")
    before, newer = rows_of(desk), export({TRANSACTION: [deposit(2), deposit(3)]})

    assert "1 client, 1 transaction" in importing.would_discard(desk)
    with pytest.raises(importing.StoreNotEmpty, match="--replace"):
        import_script(desk, tmp_path, newer)
    assert rows_of(desk) == before

    summary = import_script(desk, tmp_path, newer, replace=True)
    assert column_of(desk, transaction.c.id) == [2, 3]
    assert column_of(desk, task_run.c.task_id) == []
    assert column_of(desk, schedule.c.switched_on) == [False]
    with desk.store.read() as db:
        assert MAIN_ADMINISTRATOR_EMAIL.read(db) == "me@example.org"

    backups.restore(desk, summary.backup)
    assert restored_rows_of(desk) == before


def test_instruments_without_a_client_need_consent_and_are_backed_up_too(local_desk, tmp_path):
    Builder(local_desk).pair("USD", "CHF", closes={2: 0.9, 3: 0.91})
    before = rows_of(local_desk)

    with pytest.raises(importing.StoreNotEmpty, match="1 instrument, 2 prices"):
        import_script(local_desk, tmp_path, export())
    summary = import_script(local_desk, tmp_path, export(), replace=True)

    backups.restore(local_desk, summary.backup)
    assert restored_rows_of(local_desk) == before


def test_data_that_arrives_while_the_file_is_read_needs_consent_too(local_desk, tmp_path):
    def add_a_client(fraction, phase):
        if phase == "Reading the file" and not column_of(local_desk, client.c.id):
            with local_desk.store.write() as db:
                db.execute(insert(client).values(name="New", currency="EUR"))

    with pytest.raises(importing.StoreNotEmpty):
        import_script(local_desk, tmp_path, export(), on_progress=add_a_client)

    assert column_of(local_desk, client.c.name) == ["New"]


def test_new_ids_follow_the_imported_ones(desk, tmp_path):
    import_script(desk, tmp_path, export())

    with desk.store.write() as db:
        assert (
            db.scalar(insert(client).values(name="N", currency="EUR").returning(client.c.id)) == 8
        )


def test_a_copy_does_not_run_the_unfinished_tasks_of_its_original(local_desk, tmp_path):
    states = [State.WAITING, State.RUNNING, State.EXECUTED]
    rows = [f"{number}, 101, 20, {state.value}" for number, state in enumerate(states, 1)]

    summary = import_script(local_desk, tmp_path, dump({TASK: rows}))

    after = [row.state for row in work_off_here(local_desk) if row.type.id == 101]
    assert after == [State.INTERRUPTED, State.INTERRUPTED, State.EXECUTED]
    assert "2 unfinished tasks of the original are not run." in summary.lines
    assert "Not run here" in tasks.details(local_desk, 1).log[0][1]
    with local_desk.store.read() as db:
        assert IS_IMPORTED_COPY.read(db)


async def test_an_import_waits_for_the_running_task(desk, tmp_path):
    phases = []
    running = queue(desk, sample_tasks.waits)
    async with running_engine(desk):
        await reaches(desk, running, State.RUNNING)
        with pytest.raises(Cancelled):
            await asyncio.to_thread(
                import_script,
                desk,
                tmp_path,
                export(),
                is_cancelled=lambda: bool(engine.status(desk).paused),
            )
        assert engine.status(desk).paused == {}

        importing_ = asyncio.create_task(
            asyncio.to_thread(
                import_script,
                desk,
                tmp_path,
                export({TRANSACTION: [deposit(1)]}),
                on_progress=lambda fraction, phase: phases.append(phase),
            )
        )
        await eventually(lambda: "Waiting for running tasks to end" in phases)
        assert row_of(desk, running).state is State.RUNNING
        assert column_of(desk, client.c.id) == []

        tasks.interrupt(desk, running)
        await importing_
        assert engine.status(desk).paused == {}

        done = [(39, State.EXECUTED), (55, State.EXECUTED)]
        await eventually(
            lambda: [(r.type.id, r.state) for r in all_tasks(desk) if r.type.id in (39, 55)] == done
        )


def test_an_import_succeeds_though_another_writer_follows_at_once(
    local_desk, tmp_path, monkeypatch
):
    monkeypatch.setattr("gtdesk.store.sqlite.WRITER_PATIENCE_SECONDS", 0)
    with Desk.open(local_desk.store.address) as desk, ExitStack() as other_writer:
        write = desk.store.write

        @contextmanager
        def write_and_lose_the_turn():
            with write() as db:
                yield db
            other_writer.enter_context(local_desk.store.write())

        monkeypatch.setattr(desk.store, "write", write_and_lose_the_turn)
        assert import_script(desk, tmp_path, export()).contents.clients == 1


@pytest.mark.parametrize("phase", ["Reading the file", "Writing to the store"])
def test_a_cancelled_import_changes_nothing(desk, tmp_path, phase):
    before, phases = rows_of(desk), []

    with pytest.raises(Cancelled):
        import_script(
            desk,
            tmp_path,
            export(),
            on_progress=lambda fraction, name: phases.append(name),
            is_cancelled=lambda: phase in phases,
        )

    assert rows_of(desk) == before


def test_an_import_that_is_cancelled_at_its_end_leaves_no_id_to_be_given_twice(desk, tmp_path):
    first, fractions = queue(desk, sample_tasks.succeeds), []

    with pytest.raises(Cancelled):
        import_script(
            desk,
            tmp_path,
            export({TRANSACTION: [deposit(1)]}),
            on_progress=lambda fraction, phase: fractions.append(fraction),
            is_cancelled=lambda: fractions[-1] == pytest.approx(1),
        )

    assert queue(desk, sample_tasks.refuses) > first


def test_a_child_process_parses_reports_and_refuses(local_desk, tmp_path):
    fractions = []
    summary = import_script(
        local_desk,
        tmp_path,
        export(),
        in_child_process=True,
        on_progress=lambda f, _: fractions.append(f),
    )
    assert summary.contents.clients == 1
    assert fractions == sorted(fractions)
    assert fractions[-1] == pytest.approx(1)

    with pytest.raises(DeskError, match=r"gt_data\.sql was not imported\. Line \d+: .* cut off"):
        import_script(local_desk, tmp_path, export()[:300], in_child_process=True, replace=True)


def test_cancelling_leaves_no_child_and_no_file(local_desk, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    before = multiprocessing.active_children()

    with pytest.raises(Cancelled):
        importing.import_file(
            local_desk,
            FAMILY / family.DUMP,
            in_child_process=True,
            is_cancelled=lambda: any(scratch.glob("*/staging.db")),
        )

    assert multiprocessing.active_children() == before
    assert not any(scratch.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
async def test_a_terminated_command_leaves_no_copy_of_the_data(local_desk, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    call = [sys.executable, "-m", "gtdesk", "--db", local_desk.store.address, "import"]
    environment = os.environ | {"TMPDIR": str(scratch)}

    with (
        subprocess.Popen([*call, FAMILY / family.DUMP], env=environment) as command,
        local_desk.store.write(),  # so that the import cannot finish
    ):
        await eventually(lambda: any(scratch.glob("*/staging.db")))
        command.terminate()

    assert command.returncode == 143
    assert not any(scratch.iterdir())


def test_a_full_store_fails_the_import_and_keeps_its_data(local_desk, tmp_path):
    import_script(local_desk, tmp_path, export({TRANSACTION: [deposit(1)]}))
    before = rows_of(local_desk)
    with local_desk.store.write() as db:
        pages = db.exec_driver_sql("PRAGMA page_count").scalar()
        event.listen(
            db.engine, "begin", lambda db: db.exec_driver_sql(f"PRAGMA max_page_count = {pages}")
        )

    with pytest.raises(StoreUnavailable, match="disk is full"):
        family.load_family(local_desk)

    assert rows_of(local_desk) == before


def test_a_viewer_cannot_import(local_desk, tmp_path):
    with (
        Desk.open(local_desk.store.address, read_only=True) as viewer,
        pytest.raises(ReadOnlyStore),
    ):
        import_script(viewer, tmp_path, export())
