from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import update

from gtdesk import clock
from gtdesk.desk import transactions
from gtdesk.ledger import rebuilding
from gtdesk.ledger.codes import TransactionType
from gtdesk.ledger.drafts import BookingRefused, Dividend, FinanceCost
from gtdesk.queue import State
from gtdesk.store.schema import accounts
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.holdings import balance, position
from gtdesk.store.schema.users import client
from tests.support.bookings import about, book, books_of, cash, trade, transfer
from tests.support.ledger import CFD, day, travel_to
from tests.support.running import all_tasks


def amounts(build):
    return [amount for _, amount in build.rows(transaction, "id", "amount")]


def balances(build, portfolio):
    rows = build.rows(balance, "first_day", "balance", account_id=portfolio.cash)
    return {(first - day(0)).days: round(amount, 6) for first, amount in rows}


def assert_refused(build, draft, cause):
    before = amounts(build)
    with books_of(build.desk) as books, pytest.raises(BookingRefused, match=cause):
        books.add(draft)
    assert amounts(build) == before


def test_amounts_are_calculated_and_rounded_and_holdings_follow(build_on_both):
    build = build_on_both
    mine, bond = build.client(), build.security("USD")
    costs = {"cost": 5, "tax": 1, "rate": 0.9123}
    book(
        build.desk,
        cash(mine, 2, 10_000),
        trade(mine, bond, 3, 50, 101.5, accrued_interest=12, **costs),
        about(Dividend, mine, bond, 4, 50, 2, **costs),
        trade(mine, bond, 5, -20, 102, accrued_interest=3, **costs),
        cash(mine, 7, -20, TransactionType.FEE),
    )

    assert amounts(build) == [10_000, -4646.34, 85.76, 1858.36, -20]
    assert balances(build, mine)[7] == 7277.78
    assert build.rows(position, "first_day", "units") == [(day(3), 50), (day(5), 30)]
    assert build.check() == "1 client, 0 deviations"


def test_several_bookings_lower_the_watermark_and_give_one_run_five_minutes_later(build):
    mine, share = build.client(), build.security(closes=dict.fromkeys(range(2, 13), 10))
    build.deposit(mine, 2, 1000)
    bought = build.trade(mine, share, 3, 10, 10)
    build.rebuild()
    started = clock.now()

    book(build.desk, cash(mine, 9, 5))
    book(build.desk, cash(mine, 5, -20, TransactionType.FEE))

    assert build.watermark(mine) == 5
    with books_of(build.desk) as books:
        books.edit(bought, trade(mine, share, 3, 10, 9, cost=10))  # the holdings stay as they are
    assert build.watermark(mine) == 3
    (waiting,) = [row for row in all_tasks(build.desk) if row.state is State.WAITING]
    assert (waiting.type.id, waiting.entity_id) == (55, mine.client_id)
    assert timedelta(minutes=5) <= waiting.due_at - started < timedelta(minutes=6)


def test_a_simulation_gets_holdings_but_no_task(build):
    simulation = build.client(kind=1)
    book(build.desk, cash(simulation, 2, 10))
    assert balances(build, simulation) == {2: 10}
    assert all_tasks(build.desk) == []


def test_a_transfer_with_costs_and_gts_rate_can_be_edited(build):
    francs = build.client()
    dollars = build.portfolio(francs.client_id, "USD")
    moved = transfer(francs, dollars, 5, 110, rate=1.1, cost=2)
    out = book(build.desk, cash(francs, 2, 1000), replace(moved, amount=-102.01))
    assert transactions.draft(build.desk, out).rate == 1.1  # a bank's rounding keeps the rate
    with build.desk.store.write() as db:  # GT adds the costs to the amount that includes them
        db.execute(update(transaction).filter_by(day=day(5)).values(rate=110 / 104.01))

    transactions.edit(build.desk, out, replace(transactions.draft(build.desk, out), day=day(6)))

    assert build.rows(transaction, "id", "amount", "cost", day=day(6)) == [
        (out, -102.01, 2),
        (out + 1, 110, None),
    ]


def test_a_transfer_is_booked_edited_and_deleted_as_a_whole(build_on_both):
    build = build_on_both
    francs = build.client()
    dollars, other = (build.portfolio(francs.client_id, code) for code in ("USD", "CHF"))
    moved = transfer(francs, dollars, 5, 110, rate=1.1, cost=2)
    out = book(build.desk, cash(francs, 2, 1000), moved)
    (pair_id,) = {id_ for (id_,) in build.rows(transaction, "pair_id", day=day(5))}
    assert pair_id is not None
    assert build.rows(transaction, "id", "connected_id", "amount", "cost", day=day(5)) == [
        (out, out + 1, -102, 2),
        (out + 1, out, 110, None),
    ]

    with books_of(build.desk) as books:
        books.edit(out + 1, transfer(francs, other, 3, 50))
    assert [balances(build, each) for each in (francs, dollars, other)] == [
        {2: 1000, 3: 950},
        {},
        {3: 50},
    ]

    with books_of(build.desk) as books:
        books.remove([out + 1])
    assert amounts(build) == [1000]
    assert balances(build, other) == {}


def test_margin_positions_are_closed_against_their_opening(build):
    mine, cfd = build.client(), build.security(instrument_kind=CFD)
    opening = trade(mine, cfd, 2, 2, 5000, cost=4, value_per_point=10)
    first = book(build.desk, cash(mine, 2, 10_000), opening)
    closing = book(
        build.desk,
        trade(mine, cfd, 3, 1, 5300, value_per_point=10),
        about(FinanceCost, mine, cfd, 4, 2, 1.5, opening_id=first),
        trade(mine, cfd, 4, -1, 5200, cost=4, opening_id=first),
    )
    assert amounts(build) == [10_000, -4, 0, -3, 1996]
    assert build.rows(position, "units", "margin_average_price", first_day=day(4)) == [(20, 5150)]
    assert build.check() == "1 client, 0 deviations"

    assert_refused(build, trade(mine, cfd, 5, -2, 5200, opening_id=first), "More units")
    assert_refused(build, trade(mine, cfd, 5, 1, 5200, opening_id=first), "closed by a sale")
    assert_refused(build, trade(mine, cfd, 5, 1, 5200, opening_id=closing), "opens no margin")
    assert_refused(build, about(FinanceCost, mine, cfd, 5, 1, 1), "need the opening")
    with books_of(build.desk) as books:
        assert [lot.open_units for lot in books.validator.lots(mine.securities, cfd)] == [1, 1]
        for change, cause in (
            ({"price": 4000}, "deleted first"),
            ({"day": day(5)}, "must be open by"),
            ({"units": 0.5}, "More units"),
        ):
            with pytest.raises(BookingRefused, match=cause):
                books.edit(first, replace(opening, **change))
        with pytest.raises(BookingRefused, match="deleted first"):
            books.remove([first])
        books.remove([first, closing - 1, closing])
    assert amounts(build) == [10_000, 0]


def test_a_short_position_is_closed_across_a_split(build):
    mine, cfd = build.client(), build.security(instrument_kind=CFD)
    build.split(cfd, 4, 1, 2)
    opening = book(build.desk, trade(mine, cfd, 2, -5, 100))
    book(build.desk, trade(mine, cfd, 4, 10, 45, opening_id=opening))
    assert amounts(build) == [0, 50]
    assert build.rows(position, "units", "last_day") == [(-5, day(3))]


def test_what_is_refused_by_itself(build):
    mine, stranger = build.client(), build.client()
    yen = build.portfolio(mine.client_id, "JPY")
    share, foreign = build.security(), build.security("USD")
    book(build.desk, cash(mine, 2, 1000))
    buy = trade(mine, share, 3, 1, 10)

    for draft, cause in (
        (replace(buy, day=day(7)), "not a trading day"),
        (replace(buy, units=0), "quantity"),
        (replace(buy, price=float("nan")), "too large"),
        (replace(buy, cost=-1), "must not be negative"),
        (replace(buy, security_id=foreign), "from USD to CHF is needed"),
        (replace(buy, rate=0.9), "no exchange rate"),
        (replace(buy, amount=-10.02), "make it -10"),
        (replace(buy, security_id=999), "does not exist"),
        (replace(buy, security_account_id=stranger.securities), "different clients"),
        (replace(buy, cash_account_id=mine.securities), "not a cash account"),
        (cash(mine, 3, 0.001), "2 decimals"),
        (cash(yen, 3, 0.4), "0 decimals"),
        (cash(mine, 3, -5, TransactionType.DEPOSIT), "must add"),
        (transfer(mine, mine, 3, 5), "two different accounts"),
        (transfer(mine, yen, 3, 5), "from CHF to JPY is needed"),
    ):
        assert_refused(build, draft, cause)
    book(build.desk, replace(buy, amount=-10.01))
    assert amounts(build)[-1] == -10.01


def test_closed_books_inactive_accounts_and_trading_periods(build):
    mine, share, fund = build.client(), build.security(), build.security(instrument_kind=1)
    deposit = book(build.desk, cash(mine, 2, 1000))
    build.execute(client.update().values(closed_until=day(4)))
    assert_refused(build, cash(mine, 4, 1), "closed up to and including 2026-03-04")
    with books_of(build.desk) as books:
        with pytest.raises(BookingRefused, match="closed"):
            books.edit(deposit, cash(mine, 5, 1000))
        with pytest.raises(BookingRefused, match="closed"):
            books.remove([deposit])
    build.execute(accounts.portfolio.update().values(closed_until=day(3)))
    book(build.desk, cash(mine, 4, 1))

    build.execute(accounts.account.update().values(active_until=day(10)))
    assert_refused(build, cash(mine, 11, 1), "active only until")
    build.add(
        accounts.trading_period, account_id=mine.securities, instrument_kind=0, last_day=day(9)
    )
    book(build.desk, trade(mine, share, 9, 1, 1))
    assert_refused(build, trade(mine, share, 10, 1, 1), "No trading period")
    assert_refused(build, trade(mine, fund, 9, 1, 1), "No trading period")


def test_no_change_takes_cash_below_zero_on_any_day(build):
    travel_to(13)
    mine = build.client()
    deposit = book(build.desk, cash(mine, 2, 500))
    book(build.desk, cash(mine, 12, -400))
    assert_refused(build, cash(mine, 5, -200), "overdrawn by CHF 100.00 on 2026-03-12")
    with books_of(build.desk) as books:
        with pytest.raises(BookingRefused, match="overdrawn"):
            books.edit(deposit, cash(mine, 13, 500))
        books.add(cash(mine, 2, -100))

    build.execute(accounts.cash_account.update().values(borrowing_rate=0))
    book(build.desk, cash(mine, 5, -200))
    build.execute(accounts.cash_account.update().values(borrowing_rate=None))
    book(build.desk, cash(mine, 13, 1))
    assert balances(build, mine)[13] == -199


def test_no_change_takes_a_position_below_zero_on_any_day(build):
    mine, share = build.client(), build.security()
    build.split(share, 5, 3, 1)
    bought = book(build.desk, cash(mine, 2, 1000), trade(mine, share, 3, 300, 1))
    book(build.desk, trade(mine, share, 9, -100, 3))
    assert_refused(build, trade(mine, share, 4, -3, 1), "would hold -1 units")
    with books_of(build.desk) as books:
        with pytest.raises(BookingRefused, match="would hold"):
            books.remove([bought])
        with pytest.raises(BookingRefused, match="would hold"):
            books.edit(bought, trade(mine, share, 10, 100, 1))


def test_many_drafts_in_any_order_need_one_replay_and_name_each_refusal(build, monkeypatch):
    mine, share = build.client(), build.security()
    replays, replay = [], rebuilding.replay
    monkeypatch.setattr(rebuilding, "replay", lambda *given: replays.append(replay(*given)))
    drafts = [
        trade(mine, share, 4, -10, 12),
        trade(mine, share, 3, 10, 10),
        trade(mine, share, 5, -1, 12),
        cash(mine, 3, 100),
    ]
    with books_of(build.desk) as books:
        outcomes = books.add_all(drafts)

    assert [isinstance(outcome, BookingRefused) for outcome in outcomes] == [
        False,
        False,
        True,
        False,
    ]
    assert "would hold -1 units" in str(outcomes[2])
    assert balances(build, mine) == {3: 0, 4: 120}
    assert len(replays) == 1


def test_holdings_keep_decimals_that_an_entry_may_not_have(build):
    mine = build.client("JPY")
    imported = [build.deposit(mine, 2, 0.4) for _ in range(3)]
    book(build.desk, cash(mine, 3, 1))
    assert balances(build, mine) == {2: 1.2, 3: 2.2}

    ((booked_at,),) = build.rows(transaction, "booked_at", id=imported[0])
    with books_of(build.desk) as books:
        books.edit(imported[0], cash(mine, 2, 0.4, time_of_day=booked_at.time(), note="Rounding"))
    assert build.rows(transaction, "note", id=imported[0]) == [("Rounding",)]


def test_a_stated_amount_is_booked_without_fractions_of_a_cent(build):
    francs = build.client()
    dollars, share = build.portfolio(francs.client_id, "USD"), build.security()
    book(
        build.desk,
        cash(francs, 2, 5000),
        trade(francs, share, 3, 10, 100, amount=-1000.0137),
        transfer(francs, dollars, 4, 110, rate=1.1, amount=-100.004),
    )
    assert amounts(build) == [5000, -1000.01, -100, 110]
    assert_refused(build, trade(francs, share, 3, 10, 100, amount=-1000.0151), "given as")


def test_a_dividend_needs_units_that_were_held_at_some_time_before(build):
    mine, share = build.client(), build.security()
    build.split(share, 5, 1, 2)
    bought = book(build.desk, cash(mine, 2, 5000), trade(mine, share, 3, 100, 10))

    assert_refused(build, about(Dividend, mine, share, 4, 1000, 1), "1,000 units .* at most 100 ")
    assert_refused(build, about(Dividend, mine, share, 2, 100, 1), "at most 0 ")
    assert_refused(build, about(Dividend, mine, share, 6, 201, 1), "at most 200 ")
    # As in GT, units that are sold by now count, even those of a single day.
    round_trip = trade(mine, share, 6, 50, 5), trade(mine, share, 6, -50, 5)
    book(build.desk, *round_trip, about(Dividend, mine, share, 10, 250, 1))

    with books_of(build.desk) as books:
        for breaking in (
            lambda: books.edit(bought, trade(mine, share, 3, 99, 10)),
            lambda: books.remove([bought]),
            lambda: books.add(trade(mine, share, 4, -1, 10)),
        ):
            with pytest.raises(BookingRefused, match="dividend of 2026-03-10"):
                breaking()
        books.add(trade(mine, share, 9, -200, 5))


def test_a_stored_dividend_on_too_many_units_stops_no_other_booking(build):
    mine, share = build.client(), build.security()
    opening = cash(mine, 2, 5000), trade(mine, share, 3, 100, 10)
    paid = book(build.desk, *opening, about(Dividend, mine, share, 10, 100, 1))
    build.execute(transaction.update().filter_by(id=paid).values(units=1000, price=0.1))

    with books_of(build.desk) as books:
        books.add(trade(mine, share, 4, 10, 10))
        books.add(trade(mine, share, 5, -10, 10))
        books.edit(paid, about(Dividend, mine, share, 10, 1000, 0.1, tax=35))
    assert amounts(build) == [5000, -1000, 65, -100, 100]
