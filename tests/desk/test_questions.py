"""Unlikely input is saved only after a confirmation."""

from dataclasses import replace
from datetime import date

import pytest

from gtdesk.desk import histories, instruments, owners, transactions
from gtdesk.ledger.accounts import Account
from gtdesk.ledger.codes import TransactionType
from gtdesk.ledger.owners import Client, Portfolio
from gtdesk.market.dividends import Distribution
from gtdesk.market.pairs import Pair
from gtdesk.market.splits import Split
from gtdesk.orders.terms import CashTerms
from gtdesk.questions import Question, confirming
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.market import price, split
from tests.support.bookings import cash
from tests.support.ledger import Builder, day, travel_to
from tests.support.orders import daily, order_of


@pytest.fixture
def build(local_desk):
    travel_to(12)
    return Builder(local_desk)


def test_an_unknown_currency_is_questioned_wherever_it_is_entered(build):
    desk, mine, share = build.desk, build.client(), build.security()
    (row,) = instruments.security_rows(desk)
    paid = Distribution(ex_day=day(3), pay_day=None, amount=1, currency="CFH")
    terms = CashTerms(amount=1, currency="CFH")
    for save in (
        lambda: owners.save_client(desk, Client("Typo", "cfh")),
        lambda: owners.save_portfolio(desk, Portfolio(mine.client_id, "Typo", "CFH")),
        lambda: owners.save_account(desk, Account(mine.id, "Typo", "CFH")),
        lambda: instruments.save_security(desk, replace(row.security, currency="CFH")),
        lambda: instruments.save_pair(desk, Pair("USD", "CFH")),
        lambda: histories.save_dividend(desk, share, paid),
        lambda: order_of(build, mine, TransactionType.DEPOSIT, terms, daily(2)),
    ):
        with pytest.raises(Question, match="CFH is not a known currency"):
            save()
        with confirming():
            save()


def test_crypto_former_and_unchanged_currencies_raise_no_question(build):
    with confirming():
        id_ = owners.save_client(build.desk, Client("Points", "PTS"))
    for client in (Client("Miles", "PTS", id=id_), Client("Coins", "XRP"), Client("Old", "DEM")):
        owners.save_client(build.desk, client)
    assert {row.client.name for row in owners.client_rows(build.desk)} == {"Miles", "Coins", "Old"}


def test_a_booking_is_questioned_when_it_is_dated_into_the_future(build):
    desk, mine = build.desk, build.client()
    late = replace(cash(mine, 12, 10), day=date(2062, 3, 12))
    id_ = transactions.add(desk, cash(mine, 12, 10))
    for save in (lambda: transactions.add(desk, late), lambda: transactions.edit(desk, id_, late)):
        with pytest.raises(Question, match="2062-03-12 lies in the future"):
            save()
    with confirming():
        transactions.edit(desk, id_, late)
    transactions.edit(desk, id_, replace(late, amount=20))
    assert build.rows(transaction, "day", "amount") == [(late.day, 20)]


@pytest.mark.parametrize(
    ("before", "after", "paid", "adjust", "is_contradicted"),
    [
        (100, 10, 100, None, False),  # as traded
        (10, 10, 100, None, False),  # adjusted by their source
        (100, 100, 100, None, True),  # nothing has happened
        (100, 100, None, True, True),
        (100, 50, None, None, True),  # it was 1:2
        (10, 100, None, None, True),  # it was 10:1
        (100, 10, None, False, True),
    ],
)
def test_a_split_of_one_to_ten_is_questioned_if_the_closes_contradict_it(
    build, before, after, paid, adjust, is_contradicted
):
    share = build.security(closes={2: before, 3: before, 4: before, 5: after, 6: after})
    if paid:
        build.trade(build.client(), share, 3, 10, paid)
    closes = build.rows(price, "day", "close")

    def add():
        histories.change_splits(
            build.desk, share, added=[Split(day(5), 1, 10)], adjust_closes=adjust
        )

    if is_contradicted:
        with pytest.raises(Question, match="The closes contradict this split"):
            add()
        assert (build.rows(split, "day"), build.rows(price, "day", "close")) == ([], closes)
    with confirming(lambda question: is_contradicted):
        add()
    assert build.rows(split, "day") == [(day(5),)]
