"""GT's own faults: named with their money where they stay, and corrected where they come in."""

import csv
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, date, datetime

import pytest
from sqlalchemy import select

from gtdesk import clock
from gtdesk.abilities import Ability
from gtdesk.desk import Desk, holdings, importing, incident_details, incidents, messages
from gtdesk.ledger import gt_faults
from gtdesk.ledger.incidents import planning
from gtdesk.queue import State
from gtdesk.store.schema.holdings import daily_total, deposit, position
from tests.support import released
from tests.support.ledger import day
from tests.support.problems import report_of
from tests.support.recordings import RECORDED, needs_recordings
from tests.support.running import all_tasks, gtdesk, work_off_here

FIGURES_DAY = date(2026, 12, 22)
RULE_OF_COLUMN = {
    "external_cash_transfer_mc": ("TRANSFER_CONVERSION", -1),
    "margin_close_gain_mc": ("MARGIN_AVERAGE", 1),
    "securities_mc": ("SPLIT_RATIO", 1),
}


def figures():
    with (RECORDED / "figures.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def as_on_the_server(desk, monkeypatch, name):
    clock.travel_to(datetime(2026, 12, 22, 22, tzinfo=UTC))
    with monkeypatch.context() as patch:
        patch.setattr(gt_faults, "correct", lambda db: Counter())
        importing.import_file(desk, RECORDED / name)


def correct(desk):
    with desk.store.write() as db:
        return gt_faults.correct(db)


def with_a_wrong_leg_and_a_cut_ratio(build):
    francs, share = build.client("CHF"), build.security(closes={12: 100})
    dollars = build.portfolio(francs.client_id, "USD")
    build.pair("CHF", "USD", dict.fromkeys(range(2, 13), 1.25))
    pair_id = build.pair("USD", "CHF", dict.fromkeys(range(2, 13), 0.8))
    build.transfer(dollars, francs, 2, sent=1000, received=800, pair_id=pair_id, rate=0.8)
    build.trade(francs, share, 3, 300, 1)
    build.split(share, 4, 3, 1)
    build.rebuild()
    build.execute(
        deposit.update().filter_by(account_id=francs.cash).values(in_client_currency=1000)
    )
    build.execute(position.update().filter_by(first_day=day(4)).values(units=99.99))
    return francs


def test_where_they_stay_each_fault_is_a_problem_that_names_its_rule(build, monkeypatch):
    with_a_wrong_leg_and_a_cut_ratio(build)
    as_a_server = {Ability.KEEP_DATA: "It is a server."}
    monkeypatch.setattr(Desk, "why_not", lambda desk, ability: as_a_server.get(ability))

    faults = [each for each in report_of(build.desk).problems if each.kind == "GT_MISCALCULATES"]

    amounts = {each.extras["rule"]: each.extras["effects"][0]["amount"] for each in faults}
    assert amounts == {"TRANSFER_CONVERSION": -200, "SPLIT_RATIO": -1}


def test_a_wrong_leg_and_a_cut_ratio_are_corrected_and_drift_stays(build):
    francs = with_a_wrong_leg_and_a_cut_ratio(build)
    build.deposit(francs, 5, 70)

    drift, transfer, ratio = found = incidents.check_now(build.desk)

    assert [(each.rule and each.rule.name, each.effects[0].amount) for each in (drift, ratio)] == [
        (None, -70),
        ("SPLIT_RATIO", -1),
    ]
    assert "the gain is CHF 200.00 too low" in transfer.summary
    assert (len(transfer.transactions), len(ratio.transactions)) == (2, 1)
    parts = [part for each in found for part in each.parts]
    assert list(planning.remedies(parts, on_gt=True)) == list(drift.parts)
    assert correct(build.desk) == {francs.client_id: 2}
    assert [each.key for each in incidents.check_now(build.desk)] == [drift.key]


def test_an_acknowledged_fault_stays_quiet_until_it_reaches_another_client(build):
    share = build.security()
    build.split(share, 4, 3, 1)

    def acknowledged_after_buying(own):
        build.trade(own, share, 3, 300, 1)
        build.rebuild(own.client_id)
        cut = position.update().filter_by(first_day=day(4), client_id=own.client_id)
        build.execute(cut.values(units=99.99))
        build.check()
        return incidents.kept(build.desk)[0].is_acknowledged

    assert not acknowledged_after_buying(build.client())
    incidents.acknowledge(build.desk, incidents.kept(build.desk))
    build.check()
    assert incidents.kept(build.desk)[0].is_acknowledged
    assert not acknowledged_after_buying(build.client())


def test_a_store_that_was_imported_earlier_is_corrected(tmp_path):
    path = released.unpack("0001", tmp_path / "desk.db")
    clock.travel_to(released.NEXT_DAY)
    with closing(sqlite3.connect(path)) as db, db:
        (security,) = db.execute(
            "SELECT min(id_securitycurrency)"
            " FROM hold_securityaccount_security WHERE id_securitycurrency NOT IN"
            " (SELECT id_securitycurrency FROM securitysplit) AND margin_average_price IS NULL"
        ).fetchone()
        db.execute(
            "INSERT INTO securitysplit (id_securitycurrency, split_date, from_factor, to_factor,"
            " create_type, create_modify_time) VALUES (?, '2023-01-02', 3, 1, 0, '2023-01-02')",
            [security],
        )
        db.execute(
            "UPDATE hold_securityaccount_security SET split_price_factor = 0.3333"
            " WHERE id_securitycurrency = ? AND from_hold_date < '2023-01-02'",
            [security],
        )
    with Desk.open(path, offline=True) as desk, desk.store.read() as db:
        factors = set(db.scalars(select(position.c.split_factor).filter_by(security_id=security)))
        assert 1 / 3 in factors
        assert 0.3333 not in factors
        assert 55 in {row.type.id for row in all_tasks(desk) if row.state is State.WAITING}


def test_acknowledgements_of_the_first_format_pass_on_to_the_incident(tmp_path):
    path = released.unpack("0001", tmp_path / "desk.db")
    clock.travel_to(released.NEXT_DAY)
    with closing(sqlite3.connect(path)) as db, db:
        client, account, on, sound = db.execute(
            "SELECT id_tenant, id_securitycash_account, from_hold_date, balance"
            " FROM hold_cashaccount_balance ORDER BY 2, 3"
        ).fetchone()
        db.execute(
            "UPDATE hold_cashaccount_balance SET balance = 1.0"
            " WHERE id_securitycash_account = ? AND from_hold_date = ?",
            [account, on],
        )
        db.execute(
            "INSERT INTO desk_holdings_finding (client_id, holding_table, kind, account_id, day,"
            " column_key, expected, actual, by_gt_rule, acknowledged_at)"
            " VALUES (?, 0, 2, ?, ?, 'balance', ?, '1.0', 0, '2023-01-04 10:00:00.000000')",
            [client, account, on, repr(sound)],
        )

    with Desk.open(path, offline=True) as desk:
        (before,) = incidents.kept(desk)
        holdings.queue_check(desk)
        work_off_here(desk)
        (after,) = incidents.kept(desk)

    assert (before.cause.name, before.entries, before.is_acknowledged) == ("UNEXPLAINED", 1, True)
    assert (after.cause.name, after.is_acknowledged) == ("ROWS_DAMAGED", True)


@needs_recordings
def test_the_recorded_server_has_three_faults_with_the_recorded_amounts(local_desk, monkeypatch):
    as_on_the_server(local_desk, monkeypatch, "server-dump.sql.gz")

    found = incidents.check_now(local_desk)

    amounts = {(each.rule.name, e.tenant): e.amount for each in found for e in each.effects}
    assert len(found) == 3
    for row in figures():
        if row["column"] in RULE_OF_COLUMN:
            rule, sign = RULE_OF_COLUMN[row["column"]]
            difference = sign * (float(row["gt_report"]) - float(row["right"]))
            amount = amounts.get((rule, int(row["id_tenant"])), 0)
            assert amount == pytest.approx(difference, abs=0.011), row
    assert all(each.transactions for each in found)
    about = incident_details.about_gts_report(local_desk, found)
    assert "objects to 78 sound entries. 27 wrong quantities" in about
    holdings.queue_check(local_desk)
    work_off_here(local_desk)
    remarks = [
        incident_details.remark_on(local_desk, each) for each in messages.threads(local_desk)
    ]
    assert set(remarks) == {about, ""}


@needs_recordings
def test_a_real_fault_among_them_is_an_incident_of_its_own(local_desk, monkeypatch):
    as_on_the_server(local_desk, monkeypatch, "server-dump-split-deleted.sql.gz")

    real, *faults = incidents.check_now(local_desk)

    assert (real.cause.name, real.security, real.entries) == ("SPLIT_REMOVED", 4316, 56)
    assert len(faults) == 3
    assert {each.type_id for each in planning.remedies(real.parts, on_gt=True).values()} == {39}
    correct(local_desk)
    assert [(each.key, each.entries) for each in incidents.check_now(local_desk)] == [
        (real.key, 56)
    ]


@needs_recordings
def test_an_import_has_the_right_figures(local_desk):
    clock.travel_to(datetime(2026, 12, 31, 22, tzinfo=UTC))
    summary = importing.import_file(local_desk, RECORDED / "server-dump.sql.gz")
    work_off_here(local_desk)

    assert any("that GT miscalculates" in line for line in summary.lines)
    assert gtdesk(local_desk.store.address, "check") == 0
    assert incidents.kept(local_desk) == []
    columns = {column.name: column for column in daily_total.c}
    with local_desk.store.read() as db:
        for row in figures():
            stored = select(columns[row["column"]]).filter_by(
                client_id=int(row["id_tenant"]), portfolio_id=None, day=FIGURES_DAY
            )
            allowed = 0.031 if row["column"] == "gain_mc" else 0.011
            assert db.scalar(stored) == pytest.approx(float(row["right"]), abs=allowed), row
