"""Each cause with its sentence, its money and its repair."""

import json
import subprocess
import sys

import pytest
from sqlalchemy import delete, update

from gtdesk.desk import client_reports, incident_details, incidents, tasks
from gtdesk.ledger.codes import TransactionType
from gtdesk.ledger.incidents import planning
from gtdesk.ledger.incidents.attribution import MOST_OF_ONE_CAUSE
from gtdesk.queue import State
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.holdings import balance, deposit, position
from gtdesk.store.schema.market import price, split
from gtdesk.store.schema.tasks import task
from tests.support.ledger import CFD, day
from tests.support.running import all_tasks, gtdesk, work_off_here

DAYS = range(2, 13)


@pytest.fixture
def share(build):
    return build.security("USD", name="Exxon", closes=dict.fromkeys(DAYS, 50))


@pytest.fixture
def pair(build):
    return build.pair("USD", "CHF", dict.fromkeys(DAYS, 0.9))


@pytest.fixture
def own(build, share, pair):
    return holder(build, share, "Miller")


def holder(build, share, name):
    """Its total is (10,000 − 500 − 10 − 200 + 15 × 50) × 0.9 = 9,036."""
    own = build.client(name=name, cash_currency="USD")
    build.deposit(own, 2, 10_000)
    build.trade(own, share, 3, 10, 50)
    build.book(own, TransactionType.FEE, 5, -10)
    build.trade(own, share, 9, 5, 40)
    build.rebuild()
    return own


def only(build):
    (incident,) = incidents.check_now(build.desk)
    return incident


def told(build):
    incident = only(build)
    return incident.cause.name, incident.date.day, [each.amount for each in incident.effects]


def booked_on(on):
    return update(transaction).filter_by(day=day(on))


def test_a_transaction_that_is_not_applied_is_one_incident_in_both_tables(build, own, share):
    added = build.trade(own, share, 4, 2, 45)

    assert told(build) == ("TRANSACTION_NOT_APPLIED", 4, [-9])
    incident = only(build)
    assert (incident.transactions, incident.accounts) == ((added,), (own.cash, own.securities))
    assert incident.summary == (
        "Purchase of 2 Exxon on 2026-03-04 in Portfolio 1 / Custody 3 is not in the holdings."
        " Miller: the total is CHF 9.00 too low."
    )


@pytest.mark.parametrize(
    ("statement", "verdict", "words"),
    [
        (delete(transaction).filter_by(day=day(5)), ("REMOVED", 5, [-9]), "Fee of USD -10.00"),
        (delete(transaction).filter_by(day=day(9)), ("REMOVED", 9, [45]), "Purchase of 5 Exxon"),
        (booked_on(5).values(amount=-30), ("CHANGED", 5, [18]), "-10.00 instead of USD -30.00"),
        (booked_on(9).values(units=7), ("CHANGED", 9, [-90]), "with 5 instead of 7"),
        (booked_on(9).values(day=day(4)), ("MOVED", 4, [0]), "in the holdings on 2026-03-09"),
    ],
)
def test_a_transaction_is_named_with_what_the_holdings_have(build, own, statement, verdict, words):
    build.execute(statement)

    assert told(build) == (f"TRANSACTION_{verdict[0]}", *verdict[1:])
    assert words in only(build).summary


def test_twins_are_both_named_and_both_legs_are_one_incident(build, own):
    build.book(own, TransactionType.FEE, 5, -10)
    build.transfer(own, build.portfolio(own.client_id, "CHF"), 6, sent=100, received=90)

    found = incidents.check_now(build.desk)

    assert [(each.date.day, len(each.transactions)) for each in found] == [(5, 2), (6, 2)]


def test_a_margin_position_costs_its_gain(build, own):
    index = build.security(instrument_kind=CFD, closes=dict.fromkeys(DAYS, 5100))
    build.trade(own, index, 4, 2, 5000, amount=0, value_per_point=10)
    assert told(build) == ("TRANSACTION_NOT_APPLIED", 4, [-2000])

    build.rebuild()
    build.execute(delete(transaction).filter_by(security_id=index))
    assert told(build) == ("TRANSACTION_REMOVED", 4, [2000])


def test_a_split_is_one_incident_for_all_clients_and_links_its_failed_task(build, own, share):
    holder(build, share, "Smith")
    build.split(share, 6, 1, 2)
    failed = tasks.add(build.desk, 36, "Security", share)

    build.execute(update(task).filter_by(id=failed).values(state=State.FAILED))

    incident = only(build)
    assert incident.summary == (
        "The 2-for-1 split of Exxon on 2026-03-06 is not applied."
        " 2 clients: the total is CHF 900.00 too low."
    )
    assert (incident.task_ids, incident.progress.stage.name) == ((failed,), "FAILED")
    assert incident.repair == "Rebuild the holdings of Exxon"
    course = incident_details.course(build.desk, incident)
    assert (course.stored[-1], course.expected[-1]) == (15, 25)


def test_two_causes_in_one_series_share_its_rows_and_its_money(build, own, share):
    build.split(share, 6, 1, 2)
    build.trade(own, share, 4, 1, 100)

    found = incidents.check_now(build.desk)

    assert [(each.cause.name, each.effects[0].amount) for each in found] == [
        ("SPLIT_NOT_APPLIED", -450),
        ("TRANSACTION_NOT_APPLIED", 0),
    ]


def test_a_corrected_rate_changes_the_gain_and_not_the_total(build, own, pair):
    build.execute(update(price).filter_by(instrument_id=pair, day=day(2)).values(close=0.95))

    assert told(build) == ("RATE_CHANGED", 2, [0])
    assert only(build).summary == (
        "Deposits are converted at 0.9, but the USD/CHF rate of 2026-03-02 is 0.95."
        " Miller: the gain is CHF 500.00 too high."
    )


@pytest.mark.parametrize(
    "statement",
    [
        update(balance).filter_by(first_day=day(9)).values(balance=1),
        update(balance).filter_by(first_day=day(5)).values(balance=9470, fees=-30),
        delete(balance).filter_by(first_day=day(2)),
        delete(balance).filter_by(first_day=day(5)),
        delete(balance).filter_by(first_day=day(9)),
        delete(balance),
        delete(deposit),
        update(deposit).values(deposit=5),
        update(deposit).values(in_client_currency=5),
        update(position).filter_by(first_day=day(3)).values(units=11),
        update(position).filter_by(first_day=day(9)).values(units=16),
        update(position).filter_by(first_day=day(3)).values(split_factor=2),
        update(position).filter_by(first_day=day(9)).values(split_factor=2),
        update(position).filter_by(first_day=day(3)).values(last_day=None),
        update(position).values(portfolio_id=99),
        delete(position).filter_by(first_day=day(9)),
        delete(position),
    ],
)
def test_damage_is_blamed_on_no_transaction(build, own, statement):
    build.execute(statement)

    assert only(build).cause.name == "ROWS_DAMAGED"


def test_the_chart_shows_a_row_that_has_lost_its_end(build, own):
    build.execute(update(position).filter_by(first_day=day(3)).values(last_day=None))

    course = incident_details.course(build.desk, only(build))

    assert (course.stored[-1], course.expected[-1]) == (25, 15)


def test_a_lasting_difference_without_a_cause_is_unexplained(build, own):
    build.execute(update(position).values(units=position.c.units + 1))

    assert told(build) == ("UNEXPLAINED", 3, [45])


def test_a_flood_of_one_cause_is_one_incident(build, own):
    added = [build.deposit(own, -on, 100 + on) for on in range(MOST_OF_ONE_CAUSE + 1)]

    assert only(build).transactions == tuple(added)


def test_without_prices_there_is_no_amount(build, own, share):
    build.execute(delete(price).filter_by(instrument_id=share))
    build.book(own, TransactionType.FEE, 6, -1)

    assert told(build) == ("TRANSACTION_NOT_APPLIED", 6, [None])


def test_a_repair_takes_the_narrowest_tasks_and_keeps_its_record(build, own, share, pair):
    build.split(share, 6, 1, 2)
    build.execute(update(price).filter_by(instrument_id=pair, day=day(2)).values(close=0.95))
    build.check()

    task_ids = incidents.repair(build.desk, incidents.kept(build.desk))
    assert [row.type.id for row in all_tasks(build.desk) if row.id in task_ids] == [36, 37]
    assert {each.progress.stage.name for each in incidents.kept(build.desk)} == {"WAITING"}
    work_off_here(build.desk)

    assert incidents.kept(build.desk) == []
    _rate, record = incident_details.repairs(build.desk)
    assert record.cause.startswith("The 2-for-1 split of Exxon")
    assert (record.since, record.total_before, record.total_after) == (day(6), 9036, 9486)
    assert (record.progress.text, bool(record.asked_by)) == ("Repaired, and checked again", True)


def test_a_repair_that_fails_says_so(build, own, share):
    build.book(own, TransactionType.FEE, 6, -1)
    build.check()
    incidents.repair(build.desk, incidents.kept(build.desk))
    build.split(share, 7, 0, 1)

    work_off_here(build.desk)

    (incident,) = incidents.kept(build.desk)
    assert incident.progress.stage.name == "FAILED"
    assert "no valid ratio" in incident.progress.text


def test_gt_is_given_few_tasks_and_none_that_it_would_pass_over(build, own, share):
    def planned():
        parts = [part for each in incidents.check_now(build.desk) for part in each.parts]
        return set(planning.remedies(parts, on_gt=True).values())

    only_split = build.split(share, 6, 1, 2)
    assert planned() == {(36, share)}

    build.rebuild()
    build.execute(delete(split).filter_by(id=only_split))
    assert told(build) == ("SPLIT_REMOVED", 3, [450])
    assert planned() == {(39, own.client_id)}

    for _ in range(planning.MOST_TASKS_ON_GT):
        build.deposit(build.client(), 2, 1)
    assert planned() == {(39, None)}


def test_the_command_explains(build, own, share, capsys):
    build.split(share, 6, 1, 2)
    address = build.desk.store.address

    assert gtdesk(address, "check") == 1
    assert capsys.readouterr().out.startswith("The 2-for-1 split of Exxon")
    assert gtdesk(address, "check", "--explain", "--json") == 1
    (explained,) = json.loads(capsys.readouterr().out)
    assert gtdesk(address, "check", "--entries") == 1
    _headings, *lines = capsys.readouterr().out.splitlines()

    assert explained == {
        "cause": "SPLIT_NOT_APPLIED",
        "rule": None,
        "summary": only(build).summary,
        "date": "2026-03-03",
        "tenants": [own.client_id],
        "accounts": [own.securities],
        "transactions": [],
        "security": share,
        "entries": len(lines),
        "effects": [{"tenant": own.client_id, "amount": -450, "currency": "CHF"}],
        "tasks": [],
    }


@pytest.mark.parametrize("column", ["client_id", "portfolio_id"])
def test_a_report_does_not_name_the_client_to_whom_a_row_points(
    build, own, share, tmp_path, column
):
    other = holder(build, share, "Smith")
    rows = update(balance).filter_by(client_id=own.client_id, first_day=day(5))
    build.execute(rows.values({column: other.client_id if column == "client_id" else other.id}))

    client_reports.write(build.desk, own.client_id, tmp_path / "own.html")

    report = (tmp_path / "own.html").read_text("utf-8")
    assert "Entries are damaged" in report
    assert "Smith" not in report


def test_a_report_holds_nothing_of_another_client(build, own, share, tmp_path, capsys):
    other = holder(build, share, "Miller <b>& Sons")
    build.book(other, TransactionType.FEE, 6, -777)
    build.split(share, 6, 1, 2)
    address, folder = build.desk.store.address, tmp_path / "reports"

    assert gtdesk(address, "report", folder, "--format", "html") == 0
    # A PDF starts a Qt application without widgets, and a process can have only one.
    report = [sys.executable, "-m", "gtdesk", "--db", address, "report", tmp_path / "one.pdf"]
    subprocess.run([*report, "--client", str(own.client_id)], check=True)

    first, second = (path.read_text("utf-8") for path in sorted(folder.iterdir()))
    assert "Miller: the total is CHF 450.00 too low." in first
    assert not any(word in first for word in ("Sons", "777", "2 clients"))
    assert "Miller &lt;b&gt;&amp; Sons" in second
    assert (tmp_path / "one.pdf").read_bytes().startswith(b"%PDF")
    for wrong in ([tmp_path / "all.pdf"], [tmp_path / "x.html", "--client", 99]):
        assert gtdesk(address, "report", *wrong) == 2
    assert "Client 99 does not exist" in capsys.readouterr().err
