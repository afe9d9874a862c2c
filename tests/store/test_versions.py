import sqlite3
import sys
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from gtdesk.errors import DeskError
from gtdesk.store import open_store
from gtdesk.store.schema import metadata
from gtdesk.store.versions import VERSION_TABLE


def test_the_migrations_build_exactly_the_schema(desk):
    with desk.store.read() as db:
        context = MigrationContext.configure(db, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []


@pytest.mark.skipif(sys.platform == "win32", reason="it has no file modes")
@pytest.mark.needs_a_file
def test_a_new_file_is_its_owners_alone(local_desk):
    files = local_desk.store.path.parent.glob("desk.db*")

    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}


def test_a_home_that_does_not_exist_is_named():
    with pytest.raises(DeskError, match="~nobody-at-all"):
        open_store("~nobody-at-all/desk.db")


def test_a_store_of_a_newer_release_is_refused_untouched(desk):
    with desk.store.write() as db:
        db.execute(text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))

    with pytest.raises(DeskError, match="newer GT Desk"):
        open_store(desk.store.address)

    with desk.store.read() as db:
        assert db.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}")) == "9999"


def test_a_file_that_is_no_store_is_refused_untouched(tmp_path):
    notes, other_program = tmp_path / "notes.txt", tmp_path / "other.db"
    notes.write_text("Dear diary, " * 100)
    with closing(sqlite3.connect(other_program)) as connection:
        connection.execute("CREATE TABLE recipes (name)")

    for path in (notes, other_program):
        before = path.read_bytes()
        with pytest.raises(DeskError, match="not a GT Desk store"):
            open_store(path)
        assert path.read_bytes() == before
