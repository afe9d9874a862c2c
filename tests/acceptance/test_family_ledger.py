import json
from collections import Counter
from datetime import UTC, date, datetime

import pytest
from sqlalchemy import select

from gtdesk import clock
from gtdesk.desk import daily_values, holdings, incidents
from gtdesk.ledger.codes import Absence, HoldingTable
from gtdesk.queue import State
from gtdesk.store.schema.holdings import totals_state
from gtdesk.store.schema.messages import message
from tests.support import FAMILY, family
from tests.support.family import load_family
from tests.support.ledger_expected import assert_totals_agree, csv_rows
from tests.support.running import gtdesk, work_off, work_off_here

EXPECTED = FAMILY / "expected"
TOTALS = EXPECTED / "daily_totals.csv.xz"


@pytest.fixture(autouse=True)
def day_after_the_data():
    clock.travel_to(datetime(2022, 12, 29, 12, tzinfo=UTC))


def outcomes(rows):
    return [(row.type.id, row.state) for row in rows]


def messages(desk):
    with desk.store.read() as db:
        return db.execute(select(message.c.recipient_id, message.c.body)).all()


def assert_holdings_agree(desk):
    for table in (each.schema for each in HoldingTable):
        columns = [column for column in table.c if column.key != "written_at"]
        with desk.store.read() as db:
            stored = db.execute(select(*columns)).all()
        expected = {
            tuple(row[key.name] for key in table.primary_key): row
            for row in csv_rows(EXPECTED / f"{table.name}.csv")
        }
        assert len(stored) == len(expected)
        for row in stored:
            wanted = expected[tuple(str(row._mapping[key]) for key in table.primary_key)]
            for column, value in zip(columns, row, strict=True):
                if isinstance(value, float):
                    assert abs(value - float(wanted[column.name])) <= 1e-6, (column, wanted)
                else:
                    assert str(value or "") == wanted[column.name], (column, wanted)


def test_an_export_gives_the_expected_holdings_and_totals(desk):
    load_family(desk, family.EXPORT)

    rows = work_off(desk)

    assert outcomes(rows) == [(39, State.EXECUTED), (55, State.EXECUTED)]
    assert_holdings_agree(desk)
    assert_totals_agree(desk, TOTALS)
    days = sum(not row["id_portfolio"] for row in csv_rows(TOTALS))
    assert rows[-1].summary == f"3 clients, {days:,} days"
    with desk.store.read() as db:
        watermarks = dict(db.execute(select(*totals_state.c["client_id", "watermark"])).all())
    assert watermarks == {7: date(2022, 12, 23), 12: date(2022, 12, 29), 15: date(2022, 12, 23)}


@pytest.mark.parametrize("name", [family.DUMP, family.OLD_DUMP])
def test_a_sound_backup_has_no_finding_and_gives_the_totals(local_desk, name, capsys):
    load_family(local_desk, name)

    rows = work_off_here(local_desk)

    assert sorted(outcomes(rows)) == [(54, State.EXECUTED), (55, State.EXECUTED)]
    assert holdings.last_check(local_desk).checked_at is not None
    assert holdings.kept_entries(local_desk) == []
    assert messages(local_desk) == []
    assert_holdings_agree(local_desk)
    assert_totals_agree(local_desk, TOTALS)
    assert gtdesk(local_desk.store.address, "check", "--json") == 0
    assert json.loads(capsys.readouterr().out) == []


def test_the_command_lists_exactly_the_damaged_rows(desk, capsys):
    load_family(desk, family.DRIFTED_DUMP)

    assert gtdesk(desk.store.address, "--read-only", "check", "--json") == 1

    def text(value):
        return "" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)

    found = {
        tuple(
            text(row[name]) for name in ("table", "tenant", "kind", "account", "security", "date")
        ): row
        for row in json.loads(capsys.readouterr().out)
    }
    damage = list(csv_rows(EXPECTED / "damage.csv"))
    assert len(found) == len(damage) == 30
    for row in damage:
        day = row["damaged"] if row["kind"] == "ORPHAN_DATE" else row["from_hold_date"]
        ids = (row["id_securitycash_account"], row["id_securitycurrency"])
        finding = found[row["table"], row["tenant"], row["kind"], *ids, day]
        assert text(finding["column"]) == row["column"]
        if row["column"]:
            for ours, theirs in (("expected", "correct"), ("actual", "damaged")):
                wanted = float(row[theirs]) if isinstance(finding[ours], float) else row[theirs]
                assert text(finding[ours]) == text(wanted)
    assert holdings.last_check(desk).checked_at is None


def test_drift_is_reported_and_rebuilds_clear_it(desk):
    load_family(desk, family.DRIFTED_DUMP)
    work_off_here(desk)

    found = holdings.kept_entries(desk)
    assert Counter((row.table.schema.name, str(row.client_id), row.kind.name) for row in found) == {
        (row["table"], row["tenant"], row["kind"]): int(row["count"])
        for row in csv_rows(EXPECTED / "deviations.csv")
    }
    ((recipient_id, body),) = messages(desk)
    assert recipient_id == 1
    assert body.count("×") == 25
    lines = Counter((row.table.label, row.client, row.client_id, row.kind.label) for row in found)
    for (table, client, client_id, kind), count in lines.items():
        assert f"{table}, {client} ({client_id}): {count} × {kind}" in body

    assert {each.cause.name for each in incidents.kept(desk)} == {"ROWS_DAMAGED"}
    incidents.repair(desk, incidents.kept(desk, 7))
    work_off_here(desk)
    assert {row.client_id for row in holdings.kept_entries(desk)} == {12}

    incidents.repair(desk, incidents.kept(desk))
    work_off_here(desk)
    assert holdings.kept_entries(desk) == []
    assert len(messages(desk)) == 2
    assert_holdings_agree(desk)
    assert_totals_agree(desk, TOTALS)


def test_every_day_without_a_value_says_why(local_desk):
    load_family(local_desk)
    work_off_here(local_desk)

    gaps = set()
    for client in daily_values.clients(local_desk):
        for value in daily_values.of(local_desk, client.id).days:
            assert (value.amounts is None) == bool(value.missing) == bool(value.explanation)
            if {each.reason for each in value.missing} & {Absence.NO_PRICE, Absence.NO_RATE}:
                gaps.add((str(client.id), value.day.isoformat()))

    assert gaps == {tuple(row.values()) for row in csv_rows(EXPECTED / "missing_quote_days.csv")}


def test_a_real_export_lacks_the_prices_of_nearly_every_day(local_desk):
    load_family(local_desk, family.ONE_CLIENT_EXPORT)
    local_desk.offline = True

    ran = outcomes(work_off_here(local_desk))
    assert ran == [(39, State.EXECUTED), (30, State.WAITING), (55, State.EXECUTED)]
    days = daily_values.of(local_desk, 7).days
    unvalued = [day for day in days if day.amounts is None]
    assert len(unvalued) > 0.9 * len(days)
    assert all(day.missing for day in unvalued)
    assert holdings.check_now(local_desk) == []
