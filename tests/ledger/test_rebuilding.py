import pytest

from gtdesk.desk import daily_values, holdings
from gtdesk.ledger import invalidation, rebuilding
from gtdesk.ledger.codes import TransactionType
from gtdesk.queue import State
from gtdesk.store.schema.holdings import balance, deposit, position
from gtdesk.store.schema.market import currency_pair, instrument, split
from tests.support.ledger import CFD, day
from tests.support.running import all_tasks

PERIOD = ("first_day", "last_day")


def test_splits_sales_to_zero_and_a_new_purchase(build):
    own, share = build.client(), build.security(closes={3: 50.5})
    build.split(share, 4, 1, 4)
    build.split(share, 9, 1, 1)
    for on, units in ((2, 10), (4, 5), (6, -45), (10, 8)):
        build.trade(own, share, on, units, 100)

    assert build.rebuild() == "1 client, 7 entries"

    assert build.rows(position, *PERIOD, "units", "split_factor") == [
        (day(2), day(3), 10, 4),
        (day(4), day(5), 45, 1),
        (day(10), None, 8, 1),
    ]
    assert build.totals(own, "securities")[3] == 2020


@pytest.mark.parametrize(
    ("held", "old", "new", "bought", "expected"), [(100, 1, 2, 10, 210), (300, 3, 1, 0, 100)]
)
def test_a_split_uses_its_exact_ratio_and_comes_before_the_days_trades(
    build, held, old, new, bought, expected
):
    own, share = build.client(), build.security()
    build.trade(own, share, 2, held, 1)
    build.split(share, 4, old, new)
    if bought:
        build.trade(own, share, 4, bought, 1)

    build.rebuild()

    assert build.rows(position, "units", last_day=None) == [(expected,)]


def test_deleting_the_only_split_restores_the_rows(build):
    own, share = build.client(), build.security()
    build.trade(own, share, 2, 10, 1)
    build.split(share, 4, 1, 2)
    build.rebuild()

    with build.desk.store.write() as db:
        db.execute(split.delete())
        rebuilding.replay(db, own.client_id, [own.securities])

    assert build.rows(position, *PERIOD, "units", "split_factor") == [(day(2), None, 10, 1)]
    assert build.watermark(own) == 2


def test_balances_are_not_rounded(build):
    own = build.client("JPY")
    for _ in range(3):
        build.deposit(own, 2, 0.4)

    build.rebuild()

    assert build.rows(balance, "balance") == [(pytest.approx(1.2),)]


def test_a_margin_position_counts_its_value_per_point(build):
    own, cfd = build.client(), build.security(instrument_kind=CFD, closes={4: 5250}, leverage=2)
    build.deposit(own, 2, 10_000)
    first = build.trade(own, cfd, 2, 2, 5000, amount=-4, value_per_point=10)
    build.trade(own, cfd, 3, 1, 5300, amount=0, value_per_point=10)
    build.trade(own, cfd, 4, -1, 5200, amount=1996, value_per_point=10, connected_id=first)

    build.rebuild()

    assert build.rows(position, "first_day", "units", "margin_average_price") == [
        (day(2), 20, 5000),
        (day(3), 30, 5100),
        (day(4), 20, 5150),
    ]
    (amounts,) = (v.amounts for v in daily_values.of(build.desk, own.client_id).days if v.amounts)
    assert (amounts.securities, amounts.margin_gain, amounts.risk) == (0, 2000, 210_000)
    assert (amounts.cash, amounts.gain, amounts.total) == (11_992, 1992, 13_992)
    assert holdings.check_now(build.desk) == []


def test_a_margin_closing_on_a_split_day_and_mixed_lots_keep_their_average(build):
    own, cfd = build.client(), build.security(instrument_kind=CFD)
    long = build.trade(own, cfd, 2, 10, 100, amount=0)
    build.split(cfd, 4, 1, 2)
    build.trade(own, cfd, 4, -5, 60, amount=50, connected_id=long)
    build.trade(own, cfd, 5, -15, 40, amount=0)
    build.trade(own, cfd, 6, -15, 45, amount=-75, connected_id=long)

    build.rebuild()

    assert build.rows(position, *PERIOD, "units", "margin_average_price") == [
        (day(2), day(3), 10, 100),
        (day(4), day(4), 15, 50),
        (day(6), None, -15, 40),
    ]


def test_a_transfer_cancels_out_and_leaves_out_its_cost(build):
    francs = build.client("CHF")
    dollars = build.portfolio(francs.client_id, "USD")
    build.pair("USD", "CHF", {2: 0.8})
    build.transfer(francs, dollars, 2, sent=900, received=1000, cost=5)

    build.rebuild()

    assert build.rows(deposit, "deposit", "in_client_currency", "in_portfolio_currency") == [
        (-905, -900, -900),
        (1000, 900, 1000),
    ]


def test_a_deposit_without_a_close_takes_the_last_earlier_one(build):
    own = build.client("CHF", cash_currency="USD")
    pair = build.pair("USD", "CHF", {2: 0.8, 3: 0.9, 5: 2})
    build.execute(instrument.update().values(last_price=3))
    build.deposit(own, 4, 100, pair_id=pair, rate=7)
    build.deposit(build.client("CHF", cash_currency="USD"), 1, 100)  # before the first close

    build.rebuild()

    assert build.rows(deposit, "first_day", "in_client_currency") == [(day(1), None), (day(4), 90)]


def test_a_missing_pair_is_created_and_nothing_is_valued_one_to_one(build_on_both):
    build = build_on_both
    own = build.client("CHF", cash_currency="USD")
    build.deposit(own, 2, 1000)
    build.trade(own, build.security("USD", closes={3: 50, 4: 50}), 3, 10, 50)

    build.rebuild()

    ((pair, *currencies),) = build.rows(currency_pair, "id", "from_currency", "to_currency")
    assert currencies == ["USD", "CHF"]
    assert build.rows(position, "client_pair_id") == [(pair,)]
    assert build.rows(deposit, "deposit", "in_client_currency") == [(1000, None)]
    assert build.totals(own, "cash") == {}
    assert holdings.check_now(build.desk) == []

    build.closes(pair, {4: 0.9})
    build.update_totals()

    values = {value.day: value for value in daily_values.of(build.desk, own.client_id).days}
    assert values[day(3)].explanation == "The exchange rate USD/CHF is missing."
    assert (values[day(4)].amounts.total, values[day(4)].amounts.gain) == (900, None)
    assert "a deposit has no exchange rate" in values[day(4)].explanation


def test_a_rebuild_of_one_client_leaves_the_others_and_has_its_totals_due_at_once(build):
    own, other = build.client(), build.client()
    build.deposit(own, 2, 100)
    build.deposit(other, 2, 200)

    build.rebuild(own.client_id)

    assert build.rows(balance, "balance") == [(100,)]
    ran = [(row.type.id, row.entity_id, row.state) for row in all_tasks(build.desk)]
    assert ran == [(type_id, own.client_id, State.EXECUTED) for type_id in (39, 55)]


def test_a_failing_client_is_named_and_the_others_are_rebuilt(build):
    broken, sound = build.client(name="Broken"), build.client()
    build.deposit(broken, 2, 100)
    build.rebuild()
    closing = build.trade(broken, build.security(instrument_kind=CFD), 3, -1, 5, connected_id=404)
    build.deposit(sound, 2, 200)

    cause = build.rebuild(ends=State.FAILED)

    assert cause.startswith(f"Failed for Broken ({broken.client_id}): Transaction {closing} closes")
    assert build.rows(balance, "balance") == [(100,), (200,)]


def test_the_three_tables_and_the_follow_up_are_one_transaction(build_on_both, monkeypatch):
    build = build_on_both
    own = build.client()
    build.deposit(own, 2, 100)
    build.trade(own, build.security(), 2, 1, 5)

    def fail(db, client_id):
        raise RuntimeError("after the last table")

    monkeypatch.setattr(invalidation, "outdate_totals", fail)
    build.rebuild(ends=State.FAILED)

    assert [build.rows(table, "first_day") for table in (balance, deposit, position)] == [[]] * 3
    assert [row.type.id for row in all_tasks(build.desk)] == [39]


def test_a_booking_made_while_the_rebuild_computes_is_not_lost(build_on_both, monkeypatch):
    build = build_on_both
    own = build.client()
    build.deposit(own, 2, 100)
    derive, pending, seen = rebuilding.expected_holdings, [50], []

    def derive_while_someone_books(book):
        if pending:
            build.deposit(own, 3, pending.pop())
            with build.desk.store.write() as db:
                rebuilding.replay(db, own.client_id)
        seen.append(build.rows(balance, "balance"))
        return derive(book)

    monkeypatch.setattr(rebuilding, "expected_holdings", derive_while_someone_books)
    build.rebuild()

    assert build.rows(balance, "balance") == [(100,), (150,)]
    assert seen[-1] == [(100,), (150,)]  # nor was it gone when the second round began


def test_a_replay_lowers_the_watermark_to_the_first_day_that_changed(build_on_both):
    build = build_on_both
    own = build.client()
    build.deposit(own, 2, 1000)
    build.trade(own, build.security(closes=dict.fromkeys(range(2, 13), 30)), 10, 10, 30)
    build.rebuild()
    assert build.watermark(own) == 13

    build.book(own, TransactionType.FEE, 5, -20)
    with build.desk.store.write() as db:
        rebuilding.replay(db, own.client_id, [own.cash])

    assert build.rows(balance, *PERIOD, "balance") == [
        (day(2), day(4), 1000),
        (day(5), day(9), 980),
        (day(10), None, 680),
    ]
    assert build.watermark(own) == 5
