"""A standing order and the bank's line for it make one booking, with the bank's figures."""

import pytest

from gtdesk.desk import csv_imports
from gtdesk.desk.csv_imports import Keep
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.holdings import position
from gtdesk.tasks.clients import EXECUTE_ORDERS
from tests.support.ledger import Builder, travel_to
from tests.support.orders import cash_order, daily, trade_order
from tests.support.running import gtdesk, queue, work_off_here

HEADER = "Date;Transaction;Name;Quantity;Unit price;Net Amount;Currency\n"
BANK = "2026-03-03;Buy;World;3.9872;125.40;-500.00;CHF\n"


class Plan(Builder):
    def __init__(self, desk, file, **terms):
        super().__init__(desk)
        self.file, self.owner = file, self.client()
        self.fund = self.security(name="World", closes={3: 125.48})
        self.deposit(self.owner, 2, 5000)
        self.id = trade_order(self, self.owner, self.fund, daily(3, 30), note="Plan", **terms)

    def execute(self):
        travel_to(4)
        queue(self.desk, EXECUTE_ORDERS)
        work_off_here(self.desk)

    def load(self, *lines, keep=Keep.ALL_OR_NOTHING):
        self.file.write_text(HEADER + "".join(lines), "utf-8")
        account_id = self.owner.securities
        return csv_imports.import_transactions(self.desk, self.file, account_id, keep=keep).summary

    def bought(self):
        return self.rows(transaction, "units", "amount", "standing_order_id", type=4)


@pytest.mark.parametrize("terms", [{"amount": 500}, {"amount": 500, "cost": 3}, {"units": 3.9872}])
def test_the_line_corrects_the_booking_once(local_desk, tmp_path, terms):
    plan = Plan(local_desk, tmp_path / "bank.csv", **terms)
    plan.execute()
    estimated, corrects = plan.bought(), "1 line corrects the booking of a standing order"

    assert plan.load(BANK, keep=Keep.NOTHING) == corrects
    assert plan.bought() == estimated
    assert plan.load(BANK) == corrects
    assert plan.load(BANK) == "1 line is already there"
    assert plan.bought() == [(3.9872, -500, plan.id)]
    assert plan.rows(transaction, "note", type=4) == [("Plan",)]
    assert plan.rows(position, "units") == [(3.9872,)]
    assert plan.load("2026-03-03;Buy;World;4;125;-500.00;CHF") == "1 line is new"


def test_only_the_nearest_line_corrects_and_the_command_line_names_it(local_desk, tmp_path, capsys):
    plan = Plan(local_desk, tmp_path / "bank.csv", amount=500)
    plan.execute()
    assert plan.load("2026-03-03;Buy;World;2;125;-250.00;CHF") == "1 line is new"
    plan.file.write_text(HEADER + "2026-03-03;Buy;World;4;126;-504.00;CHF\n" + BANK, "utf-8")

    account = ("--account", plan.owner.securities)
    assert gtdesk(local_desk.store.address, "csv", "transactions", plan.file, *account) == 0

    report = capsys.readouterr().out
    assert "Corrects" in report
    assert "3.98469876" in report
    assert plan.bought() == [(2, -250, None), (3.9872, -500, plan.id), (4, -504, None)]


def test_an_order_does_not_book_what_a_file_has_brought_already(local_desk, tmp_path):
    plan = Plan(local_desk, tmp_path / "bank.csv", amount=500)
    paying, other = (cash_order(plan, plan.owner, each, daily(3, 30)) for each in (700, 701))
    plan.load(BANK, "2026-03-03;Deposit;;;;700.00;CHF")
    plan.execute()

    assert plan.bought() == [(3.9872, -500, plan.id)]
    deposits = plan.rows(transaction, "amount", "standing_order_id", type=1)
    assert deposits == [(700, paying), (701, other), (5000, None)]
