"""The check of a server, and its copy."""

import gc
import json
import re
from contextlib import closing
from datetime import date, datetime, timedelta

import pytest

from gtdesk import clock
from gtdesk.attached import copying
from gtdesk.desk import (
    Desk,
    daily_values,
    holdings,
    incident_details,
    incidents,
    servers,
    valuations,
)
from gtdesk.errors import Cancelled, DeskError
from gtdesk.gtnet.settings import IS_USED
from gtdesk.ledger import reading
from gtdesk.queue import State
from gtdesk.settings import IS_IMPORTED_COPY
from gtdesk.store import StoreUnavailable
from gtdesk.store.schema import market
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.fields import field_values
from gtdesk.store.schema.holdings import balance, deposit, position
from tests.support import family
from tests.support.gt_server import HASH, TOKEN, VIEWER, Tunnel, only_later, only_old
from tests.support.running import all_tasks, gtdesk
from tests.support.scripts import column_of, rows_of


def shifted(gt, column, amount, table="hold_cashaccount_balance"):
    """Every row of one account in Swiss francs."""
    ((account_id,),) = gt.sql(
        f"SELECT MIN(id_securitycash_account) FROM {table} JOIN cashaccount"
        " USING (id_securitycash_account) WHERE currency = 'CHF' AND id_tenant = 21"
    )
    change = f"UPDATE {table} SET {column} = {column} + {{}}"
    change += f" WHERE id_securitycash_account = {account_id}"
    return gt.changed(change.format(amount), change.format(-amount))


@only_later
def test_the_check_finds_what_it_finds_in_the_dump(gt, local_desk, capsys):
    family.load_family(local_desk, family.DRIFTED_DUMP)
    assert gtdesk(local_desk.installation.address, "check", "--json") == 1
    expected = json.loads(capsys.readouterr().out)

    assert gtdesk(gt.viewer, "check", "--json") == 1

    assert json.loads(capsys.readouterr().out) == expected
    assert len(expected) == 30
    with Desk.open(gt.viewer) as desk:
        assert holdings.last_check(desk).checked_at is None


@only_old
def test_an_old_server_is_checked_by_its_own_rules(gt):
    assert gt.sql("SELECT 1 FROM transaction WHERE transaction_type = 7")
    with Desk.open(gt.viewer) as desk:
        with (
            shifted(gt, "balance", 0.009),
            shifted(gt, "fee", 0.004),
            shifted(gt, "deposit_tenant_currency", 0.004, "hold_cashaccount_deposit"),
        ):
            assert holdings.check_now(desk) == []
        for column, amount in (("balance", 0.02), ("fee", 0.006)):
            with shifted(gt, column, amount):
                assert {row.column for row in holdings.check_now(desk)} == {column}
        with pytest.raises(DeskError, match="keeps no daily values"):
            daily_values.of(desk, 7)


@only_old
def test_the_check_sees_one_snapshot(gt, monkeypatch):
    book_of, damage = reading.book_of, shifted(gt, "balance", 5)

    def damaging_meanwhile(db, client_id, market):
        if client_id == 7:
            damage.__enter__()
        return book_of(db, client_id, market)

    monkeypatch.setattr(reading, "book_of", damaging_meanwhile)
    with Desk.open(gt.viewer) as desk:
        found = holdings.check_now(desk)
    damage.__exit__(None, None, None)
    assert found == []


@only_later
def test_a_client_that_cannot_be_checked_is_named_and_keeps_its_findings(gt, capsys, monkeypatch):
    with Desk.open(gt.administrator) as desk:
        holdings.queue_check(desk)
        incidents.acknowledge(desk, incidents.kept(desk, 7))
        before, theirs = holdings.kept_entries(desk), holdings.kept_entries(desk, client_id=7)
        gt.task(39)  # a later rebuild, which must not make every look check again
        with gt.without_a_security_of(7):
            assert gtdesk(gt.viewer, "check", "--json") == 2
            holdings.queue_check(desk)
        with monkeypatch.context() as patch:
            patch.setattr("gtdesk.attached.checking.check_and_keep", None)
            said, partial = capsys.readouterr(), holdings.last_check(desk)
            outdated = {each.tenants for each in incidents.kept(desk) if each.is_outdated}
        holdings.queue_check(desk)
        whole = holdings.last_check(desk)
        assert holdings.kept_entries(desk) == before
        assert {each.tenants for each in incidents.kept(desk) if each.is_acknowledged} == {(7,)}

    (sentence,) = partial.unchecked
    assert sentence.endswith("(7) cannot be checked: Security 9999 is held but does not exist.")
    assert (said.err, whole.unchecked) == (f"gtdesk: {sentence}\n", ())
    assert outdated == {(7,)}
    assert 0 < len(json.loads(said.out)) == len(before) - len(theirs) < len(before)


@only_old
def test_a_check_that_loses_the_server_blames_no_client(gt, monkeypatch):
    monkeypatch.setattr(
        reading, "book_of", lambda db, *_: db.exec_driver_sql("KILL CONNECTION_ID()")
    )
    with Desk.open(gt.viewer) as desk, pytest.raises(StoreUnavailable, match="killed"):
        holdings.check_now(desk)


@only_old
def test_a_repair_is_queued_and_followed_through_to_the_check(gt):
    with Desk.open(gt.administrator) as desk:

        def stage():
            (incident,) = incidents.kept(desk)
            return incident.progress.stage.name

        with shifted(gt, "balance", 5):
            holdings.queue_check(desk)
            (incident,) = incidents.kept(desk)
            assert (incident.progress, gt.tasks()) == (None, [])
            assert not holdings.is_check_coming(desk)

            (in_vain,) = incidents.repair(desk, [incident])
            assert holdings.is_check_coming(desk)
            assert (gt.tasks(), stage()) == ([(39, "Tenant", 21, 0)], "WAITING")
            gt.set_state(in_vain, State.EXECUTED.value)
            assert stage() == "NOT_CLEARED"

            (rebuild,) = incidents.repair(desk, [incident])
        clock.travel_to(clock.now() + timedelta(minutes=1))
        gt.set_state(rebuild, State.EXECUTED.value)
        gt.sql(
            "UPDATE task_data_change SET exec_end_time = exec_end_time + INTERVAL 5 SECOND"
            f" WHERE id_task_data_change = {rebuild}"
        )

        assert incidents.kept(desk) == []
        cleared, failed = incident_details.repairs(desk)
        assert (cleared.progress.stage.name, failed.progress.stage.name) == (
            "CLEARED",
            "NOT_CLEARED",
        )
        assert cleared.total_before - cleared.total_after == pytest.approx(5, abs=0.011)


@only_later
def test_a_large_server_is_checked_in_another_process_that_ends_with_the_store(gt, monkeypatch):
    monkeypatch.setattr("gtdesk.attached.checking.MANY_TRANSACTIONS", 100)
    monkeypatch.setattr(reading, "book_of", None)
    with Desk.open(gt.viewer) as desk:
        holdings.queue_check(desk)
        assert len(holdings.kept_entries(desk)) == 30
    with pytest.raises(Cancelled):
        holdings.queue_check(desk)


@only_later
def test_a_task_is_linked_only_to_what_it_covers(gt):
    with Desk.open(gt.viewer) as desk:
        holdings.queue_check(desk)
        found = incidents.kept(desk)
        security_id = next(each.security for each in found if each.security)
        for pending, covered in (
            ((39, 4), found),
            ((39, 2), found),
            ((39, 1), []),
            ((34, 0, "tenant", 7), [each for each in found if each.tenants == (7,)]),
            ((33, 0, "Portfolio", 103), [each for each in found if each.tenants == (12,)]),
            ((33, 0, "Portfolio", 7), []),
            ((37, 0), []),
            ((36, 0, "Security", security_id), [e for e in found if e.security == security_id]),
        ):
            gt.sql("DELETE FROM task_data_change")
            gt.task(*pending)
            linked = [each.key for each in incidents.kept(desk) if each.task_ids]
            assert linked == [each.key for each in covered]


@only_later
def test_daily_values_are_the_servers(gt):
    stored = "INSERT INTO hold_daily_total (id_tenant, hold_date, cash_balance_mc, securities_mc)"
    stored = f"SET sql_mode = ''; {stored} VALUES (7, '2022-12-28', 10.5, 200)"
    with gt.changed(stored, "DELETE FROM hold_daily_total"), Desk.open(gt.viewer) as desk:
        assert [client.id for client in daily_values.clients(desk) if client.portfolios]
        days = daily_values.of(desk, 7).days
    assert [(str(v.day), v.amounts.total) for v in days if v.amounts] == [("2022-12-28", 210.5)]
    assert any(value.missing for value in days)


@only_old
def test_a_copy_is_what_an_import_of_the_dump_makes(gt, local_desk, tmp_path, capsys):
    family.load_family(local_desk, family.OLD_DUMP)
    gt.task(52, State.WAITING.value)
    path = tmp_path / "copy.db"
    assert gtdesk(gt.viewer, "copy", path) == 2
    assert "watchlist" in capsys.readouterr().err

    assert gtdesk(gt.copier, "copy", path) == 0

    said = capsys.readouterr().out
    assert "This store is a copy" in said
    assert "lacks these tables" not in said
    compared = [transaction, market.security, market.split, balance, deposit, position]
    with Desk.open(path) as copy:
        assert without_times(rows_of(copy, compared)) == without_times(
            rows_of(local_desk, compared)
        )
        states = {row.type.id: row.state for row in all_tasks(copy)}
        assert (states[52], states[54]) == (State.INTERRUPTED, State.WAITING)
        with copy.store.read() as db:
            assert (IS_IMPORTED_COPY.read(db), IS_USED.read(db)) == (True, False)
    content = path.read_bytes()
    assert HASH.encode() not in content
    assert TOKEN.encode() not in content
    assert gt.tasks() == [(52, None, None, 0)]
    assert gtdesk(gt.copier, "copy", path) == 2
    assert path.read_bytes() == content


@only_old
def test_a_copy_names_its_grant_and_has_no_file_until_it_is_whole(gt, tmp_path):
    path, seen = tmp_path / "copy.db", set()
    with Desk.open(gt.account(VIEWER)) as desk:
        with pytest.raises(DeskError) as refusal:
            servers.copy_to(desk, path)
        grant, revoke = re.findall("(?:GRANT|REVOKE) .*?;", str(refusal.value))
        gt.sql(grant)
        servers.copy_to(desk, path, on_progress=lambda *_: seen.add(path.exists()))
        gt.sql(revoke)
    assert (seen, list(tmp_path.iterdir())) == ({False}, [path])
    with Desk.open(path) as copy:
        assert column_of(copy, transaction.c.id)


@only_old
def test_a_refused_login_is_not_taken_for_a_dead_server(gt, capsys):
    assert gtdesk(gt.mariadb.address(gt.name, "nobody:wrong"), "status") == 3
    assert "Check the user and the password." in capsys.readouterr().out


@only_later
def test_a_copy_keeps_shared_values_and_names_only_what_the_account_may_not_read(gt, tmp_path):
    shared = (
        "INSERT INTO udf_metadata (id_udf_metadata, id_user, description, udf_data_type, ui_order,"
        " share_mode) SELECT 900, MAX(id_user), 'Rating', 7, 1, 1 FROM user;"
        " INSERT INTO udf_data_shared (id_udf_metadata, id_entity, entity, field_value)"
        " VALUES (900, 5, 'Security', 'AAA')"
    )
    undo = "DELETE FROM udf_data_shared; DELETE FROM udf_metadata WHERE id_udf_metadata = 900"
    with gt.changed(shared, undo), Desk.open(gt.copier) as desk:
        assert not any("lacks" in line for line in servers.copy_to(desk, tmp_path / "copy.db"))
    with Desk.open(tmp_path / "copy.db") as copy:
        assert '{"f900":"AAA"}' in column_of(copy, field_values.c.json)
    with Desk.open(gt.viewer) as desk:
        database = desk.installation.database
        assert "udf_data_shared" in copying.left_out(database.server, database.features)


def without_times(tables):
    """Loading the dump has moved V0.36's TIMESTAMP digits into the server's zone."""
    return {
        name: [[value for value in row if not isinstance(value, datetime)] for row in rows]
        for name, rows in tables.items()
    }


@only_later
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kilobytes", [50, 800])
def test_a_link_that_drops_during_a_copy_is_named(gt, tmp_path, capsys, kilobytes):
    with closing(Tunnel(gt.mariadb.port)) as tunnel:
        tunnel.bytes_left = kilobytes * 1000

        assert gtdesk(tunnel.through(gt.copier), "copy", tmp_path / "copy.db") == 2

    gc.collect()
    assert re.fullmatch("gtdesk: The GT server .* cannot be used: .*\n", capsys.readouterr().err)
    assert not any(tmp_path.iterdir())


@only_old
def test_the_positions_of_an_old_server_are_those_of_its_dump(gt, local_desk):
    family.load_family(local_desk, family.OLD_DUMP)
    day = date(2025, 6, 30)
    with Desk.open(gt.viewer) as desk:
        assets = valuations.assets_on(desk, day, 7)
    assert any(row.security for row in assets.rows)
    assert assets.total > 0
    assert assets.total == valuations.assets_on(local_desk, day, 7).total
