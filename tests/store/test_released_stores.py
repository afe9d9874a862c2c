"""What a released version has stored opens whole. Never change or remove a file in data/stores.

Each is the family's desk with every subject in use, as it was on 2023-01-04.
"""

import lzma
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from gtdesk import clock
from gtdesk.desk import Desk, alerts, daily_values, fields, gtnet_views, messages, orders
from gtdesk.queue import State
from gtdesk.store.schema import metadata
from gtdesk.store.versions import VERSION_TABLE, known_versions
from tests.support import DATA
from tests.support.running import work_off_here

STORES = DATA / "stores"


def row_counts(path):
    with closing(sqlite3.connect(path)) as db:
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {name: db.execute(f'SELECT count(*) FROM "{name}"').fetchone() for (name,) in tables}


@pytest.mark.parametrize("version", known_versions())
def test_a_store_of_each_format_opens_whole(version, tmp_path):
    path = tmp_path / "desk.db"
    path.write_bytes(lzma.decompress((STORES / f"{version}.db.xz").read_bytes()))
    stored = row_counts(path)
    clock.travel_to(datetime(2023, 1, 5, 13, tzinfo=UTC))

    with Desk.open(path, offline=True) as desk:
        assert stored.items() <= row_counts(path).items()
        with desk.store.read() as db:  # it would differ if a released migration were edited
            context = MigrationContext.configure(db, opts={"version_table": VERSION_TABLE})
            assert compare_metadata(context, metadata) == []
        values = {value.day: value.amounts for value in daily_values.of(desk, 7).days}
        assert values[date(2022, 12, 28)].total == pytest.approx(270004.26, abs=0.03)
        assert [row.order.next_day for row in orders.listing(desk)] == [date(2023, 1, 10)] * 2
        assert len(alerts.list_alerts(desk)) == 2
        assert len(fields.listed(desk)) == 6
        assert len(gtnet_views.peer_rows(desk)) == 2
        assert messages.threads(desk)

        *_, waited = (row for row in work_off_here(desk) if row.type.id == 54)
        assert (waited.state, waited.summary) == (State.EXECUTED, "4 clients, 0 deviations")
