"""Portfolio Performance's files, and those that are read with a mapping."""

import pytest

from gtdesk.csv_files.mapping import ColumnMapping
from gtdesk.csv_files.table import UnknownHeadings
from gtdesk.desk import csv_mappings
from gtdesk.errors import DeskError
from gtdesk.market.price_files import PRICE_FILES
from gtdesk.questions import Question
from gtdesk.statements.layouts import TRANSACTION_FILES, Meaning
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.market import price
from tests.support.csv_files import BANK, furnish
from tests.support.ledger import day, travel_to
from tests.support.running import gtdesk

GERMAN = (
    "Datum;Typ;Wert;Buchungswährung;Bruttobetrag;Währung Bruttobetrag;Wechselkurs;Gebühren;"
    "Steuern;Stück;ISIN;WKN;Ticker-Symbol;Wertpapiername;Notiz\r\n"
    '2026-03-02T00:00;Einlage;30.000,00;CHF;;;;;;;;;;;"Lohn;\r\nMärz"\r\n'
    "2026-03-03T09:30;Kauf;-459,00;CHF;500,00;USD;0,9000;7,20;1,80;10;US0000000001;;;Acme Inc;\r\n"
    "2026-03-04T00:00;Dividende;7,65;CHF;10,00;USD;0,9000;;1,35;10;US0000000001;;;Acme Inc;\r\n"
    "2026-03-05T00:00;Steuern;-3,00;CHF;;;;;;;;;;;\r\n"
    "2026-03-05T00:00;Gebührenerstattung;2,00;CHF;;;;;;;;;;;\r\n"
    "2026-03-06T00:00;Zinsbelastung;-1,00;CHF;;;;;;;;;;;\r\n"
    "2026-03-06T00:00;Umbuchung (Ausgang);-100,00;CHF;;;;;;;;;;;\r\n"
)
ENGLISH_SECURITY_ACCOUNT = (
    "Date,Type,Value,Transaction Currency,Gross Amount,Currency Gross Amount,Exchange Rate,Fees,"
    "Taxes,Shares,ISIN,WKN,Ticker Symbol,Security Name,Note\r\n"
    "2026-03-03T09:30,Buy,459.00,CHF,500.00,USD,0.9000,7.20,1.80,10,US0000000001,,,Acme Inc,\r\n"
    '2026-03-09T00:00,Delivery (Inbound),"1,001.00",USD,,,,1.00,,20,US0000000001,,,Acme Inc,\r\n'
    "2026-03-10T00:00,Sell,-298.00,USD,,,,2.00,,5,US0000000001,,,Acme Inc,\r\n"
)
FIGURES = ("day", "type", "amount", "units", "price", "cost", "tax", "rate")
BANK_COLUMNS = {
    "moment": "Buchungstag",
    "type": "Vorgang",
    "name": "Titel",
    "units": "Menge",
    "debit": "Soll",
    "credit": "Haben",
    "cost": "Spesen",
    "currency": "Whg (2)",
}
BANK_WORDS = {"zahlung": Meaning.PAYMENT, "börsenkauf": Meaning.BUY, "saldo": Meaning.NOTHING}


def save(desk, kind, file, name, columns, words=None):
    survey, _mapping = csv_mappings.look_at(desk, kind, file, None)
    mapping = ColumnMapping(name, kind.name, survey.signature, columns, words or {})
    csv_mappings.save(desk, kind, mapping)


def test_both_files_of_portfolio_performance_are_booked_as_they_are(build, load):
    owner = furnish(build)

    assert load(owner, GERMAN).summary == "7 lines are new"
    summary = load(owner, ENGLISH_SECURITY_ACCOUNT).summary
    assert summary == "2 lines are new, 1 line is already there"
    assert load(owner, ENGLISH_SECURITY_ACCOUNT).summary == "3 lines are already there"
    cash = (None,) * 5
    assert build.rows(transaction, *FIGURES) == [
        (day(2), 1, 30_000, *cash),
        (day(3), 4, -459, 10, 50, 8, 2, 0.9),
        (day(4), 6, 7.65, 10, 1, None, 1.5, 0.9),
        *((day(5), 3, -3, *cash), (day(5), 3, 2, *cash)),
        *((day(6), 0, -100, *cash), (day(6), 2, -1, *cash)),
        *((day(9), 1, 1001, *cash), (day(9), 4, -1001, 20, 50, 1, None, None)),
        (day(10), 5, 298, 5, 60, 2, None, None),
    ]
    assert build.rows(transaction, "note", day=day(2)) == [("Lohn;\nMärz",)]


def test_a_mapping_is_remembered_for_the_same_headings_and_named_for_others(build, load, tmp_path):
    owner = furnish(build)
    with pytest.raises(UnknownHeadings):
        load(owner, BANK)
    save(build.desk, TRANSACTION_FILES, tmp_path / "march.csv", "Bank", BANK_COLUMNS, BANK_WORDS)

    summary = load(owner, BANK).summary
    assert summary == "3 lines are new, 1 line is passed over\nRead with the mapping “Bank”."
    assert build.rows(transaction, *FIGURES[:6]) == [
        (day(2), 1, 2000, None, None, None),
        (day(3), 4, -505, 10, 50, 5),
        (day(4), 0, -20.5, None, None, None),
    ]
    widened = BANK.replace("Haben\n", "Haben;Saldo\n")
    with pytest.raises(UnknownHeadings):
        load(owner, widened)
    assert load(owner, widened, mapping="bank").summary.startswith("3 lines are already there")


def test_a_file_without_types_and_currencies_needs_its_cash_account(build, load, tmp_path):
    owner, file = furnish(build), tmp_path / "march.csv"
    text = "Tag;Betrag\n02.03.2026;CHF 50.00\n03.03.2026;-20.00 Fr.\n04.03.2026;5.00 €\n"
    file.write_text(text, "utf-8")
    save(build.desk, TRANSACTION_FILES, file, "Cash", {"moment": "Tag", "amount": "Betrag"})

    assert "Choose its cash account" in load(owner, text).problems[0].remark
    (problem,) = load(owner, text, cash_account_id=owner.cash).problems
    assert problem.remark == "“5.00 €” is not in CHF."
    assert build.rows(transaction, "type", "amount") == [(0, -20), (1, 50)]


def test_the_command_line_names_lists_and_deletes_a_mapping(build, tmp_path, capsys):
    travel_to(10)
    fund, file = build.security(name="Fund"), tmp_path / "values.csv"
    file.write_text("Fund values\nAs of,NAV,Assets\n2026-03-02,10.5,900\n")

    def run(*words):
        return gtdesk(build.desk.store.address, "csv", *words)

    assert run("prices", file, "--instrument", "Fund") == 2
    assert "--mapping" in capsys.readouterr().err
    with pytest.raises(DeskError, match="Choose the column for: Closing price"):
        save(build.desk, PRICE_FILES, file, "NAV", {"day": "As of"})
    save(build.desk, PRICE_FILES, file, "NAV", {"day": "As of", "close": "NAV"})
    with pytest.raises(Question, match="replace"):
        save(build.desk, PRICE_FILES, file, "NAV", {"day": "As of", "close": "Assets"})

    assert run("prices", file, "--instrument", "Fund", "--mapping", "Other") == 2
    assert run("prices", file, "--instrument", "Fund", "--mapping", "NAV") == 0
    assert build.rows(price, "day", "close", instrument_id=fund) == [(day(2), 10.5)]
    assert run("mappings") == 0
    assert "As of, NAV" in capsys.readouterr().out
    assert run("mappings", "--delete", "nav") == 0
    assert csv_mappings.saved(build.desk) == []
