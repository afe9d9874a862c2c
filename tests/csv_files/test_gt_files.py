"""What GT's own files hold beyond plain bookings: transfers with costs, margin lines, a ZIP."""

import zipfile

import pytest

from gtdesk.csv_files.files import MOST_MEGABYTES, texts_in
from gtdesk.errors import DeskError
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.market import security
from tests.support.csv_files import HEADER, add_cash_account, furnish
from tests.support.ledger import CFD, day
from tests.support.running import gtdesk

DEPOSIT = HEADER + "02.03.2026 08:00;0;Deposit;;;;;;;;;;10'000.00;CHF;;\n"


def margin(on, type_, units, price, amount):
    marker = "" if type_ == "Financing" else "MARGIN"
    cost = "4.00" if marker else ""
    return (
        f"{on:02}.03.2026;0;{type_};;Index;;{units};{price};;{cost};;CHF;{amount};CHF;;{marker}\n"
    )


def positions(build):
    """Each margin line's day, value per point, and the day of its opening."""
    days = dict(build.rows(transaction, "id", "day"))
    rows = build.rows(transaction, "day", "type", "value_per_point", "connected_id")
    return [(on.day, value, id_ and days[id_].day) for on, type_, value, id_ in rows if type_ > 3]


@pytest.fixture
def trader(build):
    build.security(name="Index", instrument_kind=CFD)
    return build.client()


def test_the_amounts_of_a_transfer_count_and_not_the_rate_that_gt_stores(build, load):
    text = DEPOSIT + (  # GT has divided by 1,020 instead of 1,000
        "03.03.2026 10:00;1;Withdrawal;;;;;;;10.00;;;-1'010.00;CHF;1.07843137;\n"
        "03.03.2026 10:00;1;Deposit;;;;;;;;;;1'100.00;USD;1.07843137;\n"
    )
    assert load(furnish(build), text).summary == "3 lines are new"
    assert build.rows(transaction, "amount", "rate", day=day(3)) == [(-1010, 1.1), (1100, 1.1)]


def test_a_transfer_within_one_currency_asks_for_its_accounts(build, load):
    owner = build.client()
    savings = add_cash_account(build, owner, "Savings", "CHF")
    text = DEPOSIT + (
        "03.03.2026;1;Withdrawal;;;;;;;;;;-50.00;CHF;;\n03.03.2026;1;Deposit;;;;;;;;;;50.00;CHF;;\n"
    )
    asking = load(owner, text, cash_account_id=owner.cash).problems[0]
    (answer,) = (key for key, way in asking.question.choices.items() if way.endswith("Savings"))

    load(owner, text, cash_account_id=owner.cash, answers={str(asking.place): answer})
    booked = build.rows(transaction, "amount", "cash_account_id", day=day(3))
    assert booked == [(-50, owner.cash), (50, savings)]


def test_gains_tell_which_position_is_closed_and_what_a_point_is_worth(build, load, trader):
    ((contract,),) = build.rows(security, "id")
    build.split(contract, 9, 1, 2)
    text = DEPOSIT + "".join(
        (
            margin(2, "Buy", 4, 100, -4),
            margin(3, "Buy", 4, 103.17, -4),
            margin(4, "Sell", 2, 110.03, -4),  # no gain, so it opens a short position
            margin(5, "Sell", 4, 105.5, 89.2),
            margin(6, "Financing", 2, 0.5, -1),
            margin(10, "Sell", 8, 49, -84),
            margin(11, "Buy", 1, 54.015, 6),
            margin(12, "Buy", 1, 60, -4),  # it stays open, and is worth what the others are
        )
    )

    report = load(trader, text)
    assert report.problems == []
    assert positions(build) == [
        *((2, 10, None), (3, 10, None), (4, 10, None), (5, 10, 3)),
        *((6, None, 4), (10, 10, 2), (11, 10, 4), (12, 10, None)),
    ]
    assert "1 finance cost fits several positions" in report.summary
    assert load(trader, text).summary == "9 lines are already there"


def test_what_a_margin_line_leaves_open_is_asked(build, trader, tmp_path, capsys):
    file = tmp_path / "margin.csv"
    lines = (
        margin(2, "Buy", 1, 100, -4),
        margin(3, "Buy", 1, 105, -4),
        margin(4, "Sell", 1, 110, 6),
    )
    file.write_text(DEPOSIT + "".join(lines))

    def run(*answers):
        options = [part for answer in answers for part in ("--answer", answer)]
        address = build.desk.store.address
        code = gtdesk(
            address, "csv", "transactions", file, "--account", trader.securities, *options
        )
        return code, capsys.readouterr().out

    code, said = run()
    assert (code, positions(build)) == (2, [])
    assert "--answer 3=NUMBER (Value per point)" in said
    assert "--answer 5=4 (Purchase of 2026-03-03 at 105, at 2 per point)" in said
    assert run("5=4")[0] == 0
    assert positions(build) == [(2, 2, None), (3, 2, None), (4, 2, 3)]


def test_a_later_file_closes_a_stored_position_and_never_an_unknown_one(build, load, trader):
    load(trader, DEPOSIT + margin(2, "Buy", 2, 100, -4), answers={"3": "25"})

    report = load(trader, HEADER + margin(4, "Sell", 1, 102, 46) + margin(5, "Sell", 1, 102, 99))
    assert positions(build) == [(2, 25, None), (4, 25, 2)]
    assert [each.remark for each in report.problems] == [
        "No open position of Index explains this amount."
    ]


def test_a_zip_goes_to_the_accounts_that_its_files_are_named_after(build, tmp_path, capsys):
    bank = build.client()
    broker = build.portfolio(bank.client_id, "USD")
    file = tmp_path / "gt_transaction_export.zip"
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(
            "gt_transactions_Custody 7.csv",
            HEADER + "03.03.2026 09:30;0;Deposit;;;;;;;;;;110.00;USD;;\n"
            "04.03.2026 09:30;0;Fee;;;;;;;;;;-10.00;USD;;\n",
        )
        archive.writestr(
            "export/gt_transactions_Custody 4.csv",
            DEPOSIT + "03.03.2026 09:30;0;Withdrawal;;;;;;;2.00;;;-102.00;CHF;;\n",
        )
        archive.writestr("__MACOSX/._gt_transactions_Custody 4.csv", b"\x00\x05")
    address = build.desk.store.address

    assert gtdesk(address, "import", file) == 2
    assert gtdesk(address, "csv", "transactions", file, "--account", "Custody 4") == 2
    said = capsys.readouterr().err
    assert ("gtdesk csv transactions" in said, "for each file, in this order" in said) == (
        True,
    ) * 2
    assert gtdesk(address, "csv", "transactions", file) == 0
    assert build.rows(transaction, "amount", "cash_account_id", "rate") == [
        *((-102, bank.cash, 1.1), (-10, broker.cash, None)),
        *((110, broker.cash, 1.1), (10_000, bank.cash, None)),
    ]


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"a.csv": " " * (MOST_MEGABYTES * 600_000), "b.csv": " " * 6_000_000}, "at most 10 MB"),
        ({"notes.txt": ""}, "must hold 1 to 100 CSV files"),
    ],
    ids=range(2),
)
def test_an_unusable_zip_is_refused(tmp_path, members, cause):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    with pytest.raises(DeskError, match=cause):
        texts_in(tmp_path / "a.zip")
