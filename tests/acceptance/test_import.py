"""`gtdesk import` on the family files, and on what a real `mariadb-dump` makes of them."""

import pytest

from gtdesk import clock
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.holdings import balance
from gtdesk.store.schema.market import price
from tests.support import FAMILY, family
from tests.support.mariadb import LATER, OLD, MariaDbServer
from tests.support.running import all_tasks, gtdesk
from tests.support.scripts import column_of, gt_rows_of, import_script, rows_of

NOTE = "a\\b \"c\" 'd';\r\n\te\x1a ü 🙂\\"
# What a live server has beside its data: blobs, routines, triggers and views.
EXTRAS = f"""
UPDATE transaction SET note = 0x{NOTE.encode().hex()} WHERE id_transaction = 10002;
UPDATE globalparameters SET property_blob = 0x00ff275c0a0d3b0a80;
INSERT INTO flyway_schema_history VALUES (1, '0.36.5', 'd', 'SQL', 's', 1, 'gt', NOW(), 1, 1);
CREATE VIEW names AS SELECT tenant_name FROM tenant;
DELIMITER $$
CREATE PROCEDURE add_role() BEGIN
INSERT INTO `role` VALUES (99, 'ROLE_FROM_ROUTINE');
END$$
CREATE TRIGGER on_tenant AFTER INSERT ON tenant FOR EACH ROW BEGIN
INSERT INTO `role` VALUES (98, 'ROLE_FROM_TRIGGER');
END$$
"""


def test_an_export_queues_the_rebuild(desk, capsys):
    assert gtdesk(desk.store.address, "import", FAMILY / family.EXPORT) == 0

    assert "Imported 4 clients" in (said := capsys.readouterr().out)
    assert "no prices" not in said
    assert len(column_of(desk, transaction.c.id)) == 1434
    assert [row.type.id for row in all_tasks(desk)] == [39]
    assert gtdesk(desk.store.address, "import", FAMILY / family.EXPORT) == 2
    assert "--replace" in capsys.readouterr().err


def test_a_dump_keeps_its_holdings_and_agrees_with_the_export(local_desk):
    family.load_family(local_desk, family.EXPORT)
    exported = rows_of(local_desk, [transaction, price])

    family.load_family(local_desk, family.DUMP)

    assert rows_of(local_desk, [transaction, price]) == exported
    assert len(column_of(local_desk, balance.c.balance)) == 1059
    assert [row.type.id for row in all_tasks(local_desk) if row.due_at <= clock.now()] == [54, 55]


def test_an_old_dump_gets_its_finance_costs_apart(local_desk):
    family.load_family(local_desk, family.DUMP)
    expected = column_of(local_desk, balance.c.finance_costs)

    family.load_family(local_desk, family.OLD_DUMP)

    assert any(expected)
    assert column_of(local_desk, balance.c.finance_costs) == pytest.approx(expected, abs=1e-6)


def test_a_real_export_is_said_to_lack_prices(local_desk):
    summary = family.load_family(local_desk, family.ONE_CLIENT_EXPORT)

    assert any("no prices of active securities" in line for line in summary.lines)


@pytest.fixture(scope="module")
def mariadb():
    with MariaDbServer() as server:
        yield server


@pytest.mark.parametrize(
    ("layout", "source", "option_sets"),
    [
        (OLD, family.OLD_DUMP, ["--single-transaction --routines --events"]),
        (
            LATER,
            family.DUMP,
            [
                "",
                "--no-create-info --complete-insert --hex-blob --skip-comments",
                "--skip-extended-insert --routines --databases",
                "--compact --skip-quote-names --insert-ignore",
            ],
        ),
    ],
    ids=[OLD, LATER],
)
@pytest.mark.slow
def test_a_real_dump_imports(local_desk, tmp_path, mariadb, layout, source, option_sets):
    family.load_family(local_desk, source)
    with local_desk.store.write() as db:
        db.execute(transaction.update().where(transaction.c.id == 10002).values(note=NOTE))
    expected = gt_rows_of(local_desk)

    with mariadb.database(layout, family.sql_of(source)) as database:
        mariadb.execute(EXTRAS, database)
        for options in option_sets:
            script = mariadb.dump(database, *options.split())
            summary = import_script(local_desk, tmp_path, script, replace=True)

            assert gt_rows_of(local_desk) == expected, options
            assert summary.contents.version == (0, 36, 5)
            assert summary.contents.has_end_mark == ("--compact" not in options)
