from dataclasses import replace
from itertools import count

import pytest

from gtdesk.csv_files.report import LineVerdict
from gtdesk.desk import csv_imports
from gtdesk.desk.csv_imports import Keep
from gtdesk.ledger.entries import draft_of, legs_of
from gtdesk.ledger.facts import Facts
from gtdesk.store.schema import accounts, market
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.holdings import balance, position
from gtdesk.tasks.consequences import booking
from tests.support.csv_files import ENGLISH, GERMAN, HEADER, add_cash_account, furnish
from tests.support.ledger import CFD, Builder, day, travel_to
from tests.support.running import all_tasks, gtdesk

FIGURES = ("day", "type", "amount")
BOOKED = [
    (day(2), 0, -905),
    (day(2), 1, 1000),
    (day(2), 1, 12_345.5),
    (day(3), 3, -2.5),
    (day(3), 3, -2.5),
    (day(3), 4, -455.4),
    (day(4), 2, 0.75),
    (day(5), 6, 8.5),
    (day(6), 5, 215),
]


def test_a_file_is_previewed_then_booked_and_never_twice(desk, tmp_path):
    build, file = Builder(desk), tmp_path / "march.csv"
    owner = furnish(build)

    def load(text, keep):
        file.write_text(text, "utf-8")
        return csv_imports.import_transactions(desk, file, owner.securities, keep=keep).summary

    assert load(ENGLISH, Keep.NOTHING) == "9 lines are new"
    assert (build.rows(transaction, "id"), all_tasks(desk)) == ([], [])

    assert load(ENGLISH, Keep.ALL_OR_NOTHING) == "9 lines are new"
    assert load(GERMAN, Keep.ALL_OR_NOTHING) == "9 lines are already there"
    assert build.rows(transaction, *FIGURES) == BOOKED
    ((sent, received),) = build.rows(transaction, "id", "connected_id", type=0)
    assert build.rows(transaction, "amount", "connected_id", id=received) == [(1000, sent)]
    assert build.rows(position, "units", last_day=None) == [(6,)]
    assert [row.type.id for row in all_tasks(desk)] == [40, 40, 55]  # two new pairs


def test_a_german_file_from_a_spreadsheet_books_the_same(build, load):
    header, *lines = GERMAN.replace("'", "").splitlines()
    lines = [line[:10] + line[16:].replace(".", ",") for line in reversed(lines)]
    text = "\r\n".join(["\ufeffDepot 2026", ";;;", header.upper(), *lines, ";" * 15]).lower()

    assert load(furnish(build), text).summary == "9 lines are new"
    assert build.rows(transaction, *FIGURES) == BOOKED


def test_equal_lines_all_count_and_a_corrected_booking_is_still_known(build, load):
    owner = furnish(build)
    load(owner, ENGLISH)
    ((interest_id,),) = build.rows(transaction, "id", type=2)
    with build.desk.store.write() as db, booking(db, "") as books:
        books.edit(interest_id, replace(draft_of(legs_of(db, interest_id), Facts(db)), amount=0.8))
    fee = next(line for line in ENGLISH.splitlines() if ";Fee;" in line)

    assert load(owner, ENGLISH + fee).summary == "1 line is new, 9 lines are already there"
    assert build.rows(transaction, "amount", type=3) == [(-2.5,)] * 3


def test_equal_bookings_of_one_day_are_told_apart_by_their_time(build, load):
    owner = build.client()

    def verdicts(*times):
        lines = [f"02.03.2026 {time};0;Deposit;;;;;;;;;;5.00;CHF;;" for time in times]
        return [each.verdict for each in load(owner, HEADER + "\n".join(lines)).lines]

    assert verdicts("09:00") == verdicts("15:30") == [LineVerdict.NEW]
    assert verdicts("", "") == verdicts("", "09:00:41") == [LineVerdict.KNOWN] * 2
    assert verdicts("08:00", "15:30") == [LineVerdict.NEW, LineVerdict.KNOWN]


def test_a_quantity_that_a_spreadsheet_has_shortened_is_still_known(build, load):
    owner = furnish(build)
    build.deposit(owner, 2, 5000)
    line = "03.03.2026;0;Buy;ACME;;;{};2;;;;USD;-2469.14;CHF;1;"

    assert load(owner, HEADER + line.format("1'234.56789012")).changes == 1
    assert load(owner, HEADER + line.format("1234.56789")).summary == "1 line is already there"


def test_trades_that_were_left_out_fit_in_though_the_money_is_spent_later(build, load):
    owner = build.client()
    text = HEADER + (
        "02.03.2026;0;Deposit;;;;;;;;;;100.00;CHF;;\n"
        "03.03.2026;0;Buy;;Late;;10;5;;;;CHF;-50.00;CHF;;\n"
        "04.03.2026;0;Sell;;Late;;10;6;;;;CHF;60.00;CHF;;\n"
        "05.03.2026;0;Withdrawal;;;;;;;;;;-90.00;CHF;;\n"
    )
    assert load(owner, text).summary == "2 lines are new, 2 lines have a problem"
    build.security(name="Late")

    assert load(owner, text).summary == "2 lines are new, 2 lines are already there"
    assert build.rows(balance, "balance") == [(20,), (50,), (100,), (110,)]


@pytest.mark.parametrize(("order", "overdrawn_on"), [((0, 1), day(5)), ((1, 0), day(3))])
def test_files_that_pay_for_each_other_are_imported_in_any_order(build, load, order, overdrawn_on):
    first = build.client()
    place = {"client_id": first.client_id, "portfolio_id": first.id}
    custody = build.add(accounts.account, **place, kind="S", name="Second")
    second = replace(first, securities=build.add(accounts.security_account, id=custody))
    build.security(name="Fund")
    files = (
        "02.03.2026;0;Deposit;;;;;;;;;;100.00;CHF;;\n"
        "05.03.2026;0;Withdrawal;;;;;;;;;;-120.00;CHF;;\n"
        "09.03.2026;0;Buy;;Fund;;1;5;;;;CHF;-5.00;CHF;;\n",
        "03.03.2026;0;Buy;;Fund;;10;9;;;;CHF;-90.00;CHF;;\n"
        "04.03.2026;0;Sell;;Fund;;10;12;;;;CHF;120.00;CHF;;\n"
        "06.03.2026;0;Buy;;Fund;;1;2;;;;CHF;-2.00;CHF;;\n",
    )

    assert [load((first, second)[n], HEADER + files[n]).summary for n in order] == [
        f"3 lines are new\nCash 3 is overdrawn on {overdrawn_on}. Is the file of another security"
        " account missing?",
        "3 lines are new",
    ]
    balances = [amount for _day, amount in build.rows(balance, "first_day", "balance")]
    assert balances == [100, 10, 130, 10, 8, 3]

    # The first account is known up to the 9th and the second up to the 6th.
    fees = [f"{on}.03.2026;0;Fee;;;;;;;;;;-11.00;CHF;;" for on in (5, 6)]
    assert load(second, HEADER + fees[1]).summary == "1 line has a problem"
    report = load(first, HEADER + "\n".join(fees))
    assert [each.verdict for each in report.lines] == [LineVerdict.PROBLEM, LineVerdict.NEW]
    too_late = load(second, HEADER + "09.03.2026;0;Deposit;;;;;;;;;;50.00;CHF;;")
    assert f"overdrawn on {day(6)}." in too_late.summary


def test_each_problem_is_named_by_its_line_and_the_rest_can_be_booked(build, load):
    owner = furnish(build)
    build.security(name="Index CFD", instrument_kind=CFD)
    lines = {
        "02.03.2026;0;Gift;;;;;;;;;;5.00;CHF;;": "no type of transaction",
        "02.03.2026;0;Fee;;;;;;;;;;-5.00;EUR;;": "no cash account in EUR",
        "02.03.2026;0;Deposit;;;;;;;;;;-5.00;CHF;;": "must add to the balance",
        "09.03.2026;0;Fee;;;;;;;;;;-99999.00;CHF;;": "add that account first",
        "09.03.2026;1;Deposit;;;;;;;;;;5.00;CHF;;": "one withdrawal and one deposit",
        "09.03.2026;0;Buy;ACME;Acme;US9999999999;1;5;;;;USD;-5.00;USD;;": "“Acme” in USD",
        "09.03.2026;0;Buy;ACME;;;1;5;;;;USD;-6.00;USD;;": "other figures make it -5",
        "09.03.2026;0;Buy;ACME;;;;5;;;;USD;-5.00;USD;;": "quantity or the unit price",
        "09.03.2026;0;Sell;;acme;;99;5;;;;USD;495.00;USD;;": "would hold -93 units",
        "09.03.2026;0;Buy;;Index CFD;;1;5;;;;CHF;0.00;CHF;;MARGIN": "one point of Index CFD",
        "06.03.2026;0;Financing;;Index CFD;;1;5;;;;CHF;-5.00;CHF;;": "open margin position",
    }
    text = ENGLISH + "\n".join(lines)

    report = load(owner, text, Keep.ALL_OR_NOTHING)
    assert build.rows(transaction, "id") == []
    for number, problem, cause in zip(count(11), report.problems, lines.values()):
        assert (problem.place.line, cause in problem.remark) == (number, True), problem

    assert load(owner, text).summary == "9 lines are new, 11 lines have a problem"
    assert build.rows(transaction, *FIGURES) == BOOKED


def test_one_of_several_cash_accounts_is_never_guessed(build, load):
    owner = build.client()
    savings = add_cash_account(build, owner, "Savings", "CHF")
    text = HEADER + "02.03.2026;0;Deposit;;;;;;;;;;5.00;CHF;;"

    assert "several cash accounts" in load(owner, text).problems[0].remark
    assert load(owner, text, cash_account_id=savings).changes == 1
    assert load(owner, text, cash_account_id=owner.cash).changes == 0
    assert build.rows(transaction, "cash_account_id") == [(savings,)]


def test_finance_costs_find_the_position_that_was_open(build, load):
    owner, contract = build.client(), build.security(name="Index CFD", instrument_kind=CFD)
    build.deposit(owner, 2, 100)
    first = build.trade(owner, contract, 2, 1, 10, amount=0)
    build.trade(owner, contract, 4, -1, 10, amount=0, connected_id=first)
    second = build.trade(owner, contract, 9, 1, 10, amount=0)
    lines = [f"{on}.03.2026;0;Financing;;Index CFD;;2;0.50;;;;CHF;-1.00;CHF;;" for on in (3, 10)]

    load(owner, HEADER + "\n".join(lines))
    financing = build.rows(transaction, "day", "connected_id", type=7)
    assert financing == [(day(3), first), (day(10), second)]


def test_the_command_line_imports_transactions(build, tmp_path, capsys):
    furnish(build)
    file = tmp_path / "gt_transactions_Custody 4.csv"
    file.write_text(ENGLISH + "tomorrow;0;Fee;;;;;;;;;;-1.00;CHF;;", "utf-8")

    def run(*options):
        return gtdesk(build.desk.store.address, "csv", "transactions", file, *options)

    assert (run("--preview"), run(), run("--account", "Nobody")) == (1, 2, 2)
    assert gtdesk(build.desk.store.address, "import", file) == 2
    assert build.rows(transaction, "id") == []
    printed = capsys.readouterr()
    assert "gtdesk csv transactions" in printed.err
    assert "“tomorrow” is not a date" in printed.out
    assert run("--skip-problems", "--account", "custody 4") == 1
    assert capsys.readouterr().out.endswith("9 lines were imported.\n")
    assert build.rows(transaction, *FIGURES) == BOOKED


def test_the_only_account_needs_no_name(build, tmp_path, capsys):
    furnish(build)
    file = tmp_path / "bank.csv"
    file.write_text(ENGLISH, "utf-8")
    command = (build.desk.store.address, "csv", "transactions", file, "--preview")
    assert gtdesk(*command) == 0
    build.client(name="Another")
    assert gtdesk(*command) == 2
    assert "--account" in capsys.readouterr().err


def test_imported_rates_replace_stored_ones_only_on_request(build, tmp_path, capsys):
    travel_to(10)
    pair, file = build.pair("USD", "CHF", {2: 0.9, 3: 0.91}), tmp_path / "rates.csv"
    file.write_text("date,close\n2026-03-02,0.9\n2026-03-03,0.95\n2026-03-04,0.92\n2027-01-04,1")

    def run(*options):
        arguments = ("csv", "prices", file, "--instrument", "usd/chf", *options)
        gtdesk(build.desk.store.address, *arguments)
        return [
            close for _day, close in build.rows(market.price, "day", "close", instrument_id=pair)
        ]

    assert run("--preview") == run() == [0.9, 0.91]
    assert "between 1900 and today" in capsys.readouterr().out
    assert run("--skip-problems") == [0.9, 0.91, 0.92]
    assert run("--skip-problems", "--overwrite") == [0.9, 0.95, 0.92]
    assert [row.type.id for row in all_tasks(build.desk)] == [37]


def test_a_future_line_is_booked_only_once_it_is_confirmed(build, load):
    owner, text = build.client(), HEADER + "02.03.2062;0;Deposit;;;;;;;;;;5.00;CHF;;"

    (problem,) = load(owner, text).problems
    assert problem.remark.startswith("2062-03-02 lies in the future. Is this date right?")
    assert build.rows(transaction, "id") == []
    assert load(owner, text, confirmed=True).summary == "1 line is new"
    assert load(owner, text).summary == "1 line is already there"


def test_dividends_move_off_a_weekend_are_rounded_and_need_their_units(build, load):
    owner = furnish(build)
    load(owner, ENGLISH)
    text = HEADER + (
        "07.03.2026;0;Dividend;ACME;;;10;0.10137;;;;USD;1.0137;USD;;\n"
        "08.03.2026;0;Dividend;ACME;;;10;0.20;;;;USD;2.00;USD;;\n"
        "09.03.2026;0;Dividend;ACME;;;11;1.00;;;;USD;11.00;USD;;\n"
    )
    assert load(owner, text).summary == "2 lines are new, 1 line has a problem"
    assert load(owner, text).summary == "2 lines are already there, 1 line has a problem"
    assert build.rows(transaction, "day", "amount", type=6)[1:] == [(day(6), 1.01), (day(9), 2)]
