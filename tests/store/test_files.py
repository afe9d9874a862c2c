"""A local store whose file is taken away or cannot be written, and the files that it leaves."""

import asyncio
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import delete

from gtdesk.desk import Desk, backups, tasks
from gtdesk.desk.engine import new_engine
from gtdesk.store.base import StoreLost
from gtdesk.store.schema.tasks import task
from gtdesk.store.scratch import scratch_folder
from tests.support import family
from tests.support.running import all_tasks, eventually, gtdesk
from tests.support.servers import is_root, program

pytestmark = pytest.mark.needs_a_file
moves_it = pytest.mark.skipif(sys.platform == "win32", reason="an open file stays in its place")
sets_modes = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file modes")

KILLED_MIDWAY = """
import os, sys
from gtdesk.desk import Desk, backups

def die(fraction, phase):
    if phase == "Writing to the store":
        os._exit(9)

backups.restore(Desk.open(sys.argv[1]), sys.argv[2], on_progress=die)
"""


def types_in(path):
    with Desk.open(path) as desk:
        return [row.type.id for row in all_tasks(desk)]


def copy_over(path, other):
    """In another process, since closing the file in this one would drop its locks."""
    copy = "import shutil, sys; shutil.copyfile(*sys.argv[1:])"
    subprocess.run([sys.executable, "-c", copy, other, path], check=True)


@moves_it
def test_a_store_that_is_deleted_just_after_the_check_is_not_made_again(local_desk, monkeypatch):
    file = local_desk.store.file
    with monkeypatch.context() as patch:
        patch.setattr(file, "check", file.path.unlink)
        with pytest.raises(sqlite3.OperationalError):
            file.connect(1)
    assert not file.path.exists()


@pytest.mark.parametrize(
    "take_away",
    [
        pytest.param(lambda path, other: path.unlink(), id="rm", marks=moves_it),
        pytest.param(lambda path, other: other.replace(path), id="mv", marks=moves_it),
        pytest.param(copy_over, id="cp"),
    ],
)
async def test_a_lost_store_takes_no_write_and_makes_way_for_the_next(
    local_desk, new_sqlite_store, tmp_path, take_away
):
    path, other = local_desk.store.path, shutil.copy(new_sqlite_store, tmp_path / "other.db")
    engine = asyncio.create_task(new_engine(local_desk).run())
    await eventually(local_desk.store.has_engine)
    tasks.add(local_desk, 54)

    take_away(path, other)

    with pytest.raises(StoreLost, match="deleted, moved or replaced"):
        tasks.add(local_desk, 55)
    with pytest.raises(StoreLost):
        await asyncio.wait_for(engine, 30)
    with Desk.open(path) as following:
        assert not following.store.has_engine()
        assert all_tasks(following) == []
        tasks.add(following, 15)
        local_desk.close()
    assert types_in(path) == [15]
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@moves_it
def test_a_store_that_is_moved_amid_a_write_keeps_all_that_was_saved(local_desk, tmp_path):
    tasks.add(local_desk, 54)

    def write():
        with local_desk.store.write() as db:
            db.execute(delete(task))
            local_desk.store.path.rename(tmp_path / "moved.db")

    with pytest.raises(StoreLost):
        write()
    local_desk.close()

    assert types_in(tmp_path / "moved.db") == [54]


def test_an_earlier_copy_of_the_same_store_is_noticed(local_desk, tmp_path):
    path = local_desk.store.path
    for type_id, file in ((54, tmp_path / "earlier.db"), (15, tmp_path / "later.db")):
        tasks.add(local_desk, type_id)
        local_desk.store.reclaim_space()
        assert all_tasks(local_desk)
        copy_over(file, path)

    copy_over(path, tmp_path / "earlier.db")

    with pytest.raises(StoreLost):
        tasks.add(local_desk, 55)


def test_engines_that_come_and_go_are_no_replacement(local_desk):
    for _ in range(3):
        with Desk.open(local_desk.store.path) as other:
            lock = other.store.engine_lock()
            assert lock.acquire()
            lock.release()
            other.store.reclaim_space()
        assert all_tasks(local_desk) == []


def as_a_user(path, *arguments):
    """The command line in a process that file modes bind, as they do not bind root."""
    call = [sys.executable, "-m", "gtdesk", "--db", path, *arguments]
    if is_root():
        call = [program("setpriv", package="util-linux"), "--bounding-set=-dac_override", *call]
    return subprocess.run(call, capture_output=True, text=True)


@sets_modes
def test_a_store_in_a_read_only_folder_opens_for_viewing(local_desk, tmp_path):
    tasks.add(local_desk, 54)
    local_desk.close()
    tmp_path.chmod(0o555)
    try:
        listed = as_a_user(local_desk.store.path, "task", "list")
        added = as_a_user(local_desk.store.path, "task", "add", "55")
    finally:
        tmp_path.chmod(0o755)

    assert "Waiting" in listed.stdout
    assert (added.returncode, added.stderr) == (2, "gtdesk: This store is open for viewing only.\n")


def test_an_unwritable_lock_file_is_named(local_desk):
    (lock := Path(f"{local_desk.store.path}.engine-lock")).touch(0o444)

    ended = as_a_user(local_desk.store.path, "run", "--until-idle")

    assert ended.returncode == 2
    assert ended.stderr == f"gtdesk: {lock} cannot be written: Permission denied.\n"


def test_the_next_start_removes_what_a_killed_restore_left_and_nothing_else(
    local_desk, tmp_path, monkeypatch
):
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", None)
    backups.back_up(local_desk, backup := tmp_path / "backup.db")
    (lookalike := temporary / ".gtdesk-scratch-notes").mkdir()
    (lookalike / "notes.txt").touch()
    with scratch_folder() as in_use:
        (in_use / "staging.db").touch()
        subprocess.run([sys.executable, "-c", KILLED_MIDWAY, local_desk.store.path, backup])
        assert len(list(temporary.glob("*/staging.db"))) == 2

        assert gtdesk(local_desk.store.path, "task", "list") == 0

        assert set(temporary.iterdir()) == {in_use, lookalike}


def test_a_restore_leaves_no_large_log(local_desk, tmp_path):
    family.load_family(local_desk)
    backups.back_up(local_desk, backup := tmp_path / "backup.db")

    backups.restore(local_desk, backup)

    assert local_desk.store.file.log.stat().st_size == 0
