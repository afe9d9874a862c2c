"""What a released version has stored opens whole. Never change or remove a file in data/stores.

Each is the family's desk with every subject in use, as it was on 2023-01-04.
"""

import sqlite3
from contextlib import closing
from datetime import date

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from gtdesk import clock
from gtdesk.desk import (
    Desk,
    alerts,
    changes,
    daily_values,
    fields,
    gtnet_views,
    messages,
    orders,
    owners,
)
from gtdesk.desk.desk import seed_defaults
from gtdesk.errors import DeskError
from gtdesk.ledger.owners import Client
from gtdesk.queue import State
from gtdesk.store.identity import set_identity
from gtdesk.store.opening import connect
from gtdesk.store.schema import metadata
from gtdesk.store.versions import VERSION_TABLE, known_versions, migrate
from tests.support import released
from tests.support.running import work_off_here


def row_counts(path):
    with closing(sqlite3.connect(path)) as db:
        ours = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
        tables = db.execute(ours).fetchall()
        return {name: db.execute(f'SELECT count(*) FROM "{name}"').fetchone() for (name,) in tables}


@pytest.mark.parametrize("version", known_versions())
def test_a_store_of_each_format_opens_whole(version, tmp_path):
    path = released.unpack(version, tmp_path / "desk.db")
    stored = row_counts(path)
    clock.travel_to(released.NEXT_DAY)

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
        if version >= "0002":
            deletion = changes.page(desk)[0]
            assert deletion.title == "Delete close – 21 closes"
            changes.undo(desk, deletion.id)

        *_, waited = (row for row in work_off_here(desk) if row.type.id == 54)
        assert (waited.state, waited.summary) == (State.EXECUTED, "4 clients, 0 deviations")


def test_a_shared_store_of_the_first_format_is_migrated_with_its_grants(postgres_address):
    with closing(connect(postgres_address)) as store, store.write_schema() as db:
        migrate(db, "0001")
        set_identity(db)
        seed_defaults(db)
        db.exec_driver_sql("GRANT SELECT ON ALL TABLES IN SCHEMA public TO PUBLIC")

    with Desk.open(postgres_address) as desk:
        owners.save_client(desk, Client("Family", "CHF"))
        # The client, and the administrator who now owns it.
        assert [len(list(changes.rows(desk, each.id))) for each in changes.page(desk)] == [2]
        with desk.store.read() as db:
            may = "SELECT has_table_privilege('public', 'desk_change_row', %s)"
            granted = [db.exec_driver_sql(may, (it,)).scalar() for it in ("SELECT", "INSERT")]
        assert granted == [True, False]


def test_an_editor_is_told_that_only_the_owner_can_migrate(postgres, postgres_address):
    postgres.execute("CREATE ROLE early_editor LOGIN")
    with closing(connect(postgres_address)) as store, store.write_schema() as db:
        migrate(db, "0001")
        db.exec_driver_sql("GRANT ALL ON ALL TABLES IN SCHEMA public TO early_editor")

    with pytest.raises(DeskError, match="the account that owns its tables"):
        Desk.open(postgres_address.replace("desk@", "early_editor@"))
