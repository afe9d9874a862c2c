"""What is exported is read back to the same books."""

from dataclasses import replace
from datetime import time

from gtdesk.csv_files.files import texts_in
from gtdesk.ledger.codes import TransactionType
from gtdesk.ledger.drafts import CashBooking, Dividend, FinanceCost, Trade, Transfer
from gtdesk.ledger.entries import entries_where
from gtdesk.store.schema import accounts
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.market import price
from gtdesk.tasks.consequences import booking
from tests.support.csv_files import ENGLISH, HEADER, add_cash_account, furnish
from tests.support.family import load_family
from tests.support.ledger import CFD, Builder, day, travel_to
from tests.support.running import gtdesk

BUY, SELL = TransactionType.BUY, TransactionType.SELL


def books(desk, *conditions):
    """Every entry without its id, beside the one that it is connected to."""
    with desk.store.read() as db:
        entries = {each.id: each for each in entries_where(db, *conditions)}
    bare = {id_: replace(each, id=None, connected_id=None) for id_, each in entries.items()}
    return sorted(((bare[i], bare.get(each.connected_id)) for i, each in entries.items()), key=repr)


def test_plain_bookings_are_written_as_gt_reads_them(build, load, tmp_path):
    load(owner := furnish(build), ENGLISH)

    assert gtdesk(build.desk.store.address, "csv", "export-transactions", tmp_path / "a.csv") == 0
    expected = ENGLISH.replace("'", "").replace("-2.50;CHF;;", "2.50;CHF;;SIGN REVERSED")
    assert (tmp_path / "a.csv").read_bytes().decode() == expected
    assert load(owner, expected).summary == "9 lines are already there"


def test_what_gts_columns_cannot_say_comes_back_too(build, tmp_path, capsys):
    bank = build.client()
    broker = build.portfolio(bank.client_id, "USD")
    build.execute(accounts.account.update().filter_by(kind="S").values(name="Depot"))
    savings = add_cash_account(build, bank, "Savings", "CHF")
    share, index = build.security(name="=A; B"), build.security("USD", instrument_kind=CFD)
    with build.desk.store.write() as db, booking(db, "") as keeper:
        paid = {"day": day(2), "cash_account_id": bank.cash, "time_of_day": time(9, 5)}
        keeper.add(CashBooking(**paid, type=TransactionType.DEPOSIT, amount=900, note='=1; "2"'))
        keeper.add(Transfer(**paid, target_account_id=savings, received=100))
        keeper.add(Transfer(**paid, target_account_id=broker.cash, received=125, rate=1.25, cost=1))
        held = paid | {"security_account_id": bank.securities, "security_id": share, "units": 2}
        keeper.add(Trade(**held, type=BUY, price=1.083))
        keeper.add(Dividend(**held | {"day": day(5)}, price=1, ex_day=day(4), taxable=True))
        bet = {"cash_account_id": broker.cash, "security_account_id": broker.securities}
        bet |= {"security_id": index, "units": 1}
        first = keeper.add(Trade(**bet, day=day(3), type=BUY, price=10, value_per_point=12.5))
        keeper.add(Trade(**bet, day=day(3), type=BUY, price=10, value_per_point=5))
        keeper.add(FinanceCost(**bet, day=day(4), price=0.5, opening_id=first))
        keeper.add(Trade(**bet, day=day(5), type=SELL, price=10, opening_id=first))
    before, address, file = books(build.desk), build.desk.store.address, tmp_path / "all.zip"

    assert gtdesk(address, "csv", "export-transactions", tmp_path / "all.csv") == 2
    assert "must end in .zip" in capsys.readouterr().err
    assert gtdesk(address, "csv", "export-transactions", file) == 0
    (_name, text), _other = texts_in(file)
    assert text.startswith(HEADER.strip() + ";")
    assert ";'=A, B;" in text
    build.execute(transaction.delete())
    assert gtdesk(address, "csv", "transactions", file) == 0
    assert books(build.desk) == before


def test_a_client_of_the_family_is_known_and_can_be_booked_anew(local_desk, tmp_path, capsys):
    load_family(local_desk, follow_ups=False)
    build, file = Builder(local_desk, trading_days=()), tmp_path / "family.zip"
    keys = ("cash_account_id", "day", "type", "amount")
    before = build.rows(transaction, *keys)

    def run(*words):
        assert gtdesk(local_desk.store.address, "csv", *words) == 0
        return capsys.readouterr().out

    run("export-transactions", file, "--client", 7)
    assert "0 lines were imported" in run("transactions", file)
    build.execute(transaction.delete().filter_by(client_id=7))
    run("transactions", file)
    assert build.rows(transaction, *keys) == before


def test_prices_come_back_with_every_digit(build, tmp_path):
    travel_to(10)
    fund = build.security(name="Fund", closes={2: 1.083, 3: 1.091, 4: 1.234567891e-5})
    before, file = build.rows(price, "day", "close"), tmp_path / "fund.csv"

    def run(*words):
        assert gtdesk(build.desk.store.address, "csv", *words, "--instrument", fund) == 0

    for options, count in ((("--until", day(3)), 2), ((), 3)):
        build.execute(price.delete())
        build.closes(fund, {on.day: close for on, close in before})
        run("export-prices", file, *options)
        build.execute(price.delete())
        run("prices", file, "--misfits", "use")
        assert build.rows(price, "day", "close") == before[:count]
