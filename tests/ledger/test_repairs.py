"""Tasks 33, 34, 36 and 37, from the edit that queues each to the totals that follow."""

from dataclasses import replace

import pytest

from gtdesk.desk import histories, holdings, instruments, owners, transactions
from gtdesk.engine.worker import WorkerRun
from gtdesk.ledger import invalidation, rebuilding, repairs, valuation
from gtdesk.market.prices import Close, PeriodPrice
from gtdesk.market.splits import Split
from gtdesk.questions import confirming
from gtdesk.queue import Cause, State
from gtdesk.queue.entities import PORTFOLIO, SECURITY
from gtdesk.store.paging import Query
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.holdings import daily_total, deposit, position
from gtdesk.store.schema.market import currency_pair, price
from gtdesk.tasks.ledger import DAILY_TOTALS, REBUILD_HOLDINGS
from gtdesk.tasks.rebuilds import CURRENCY_CHANGED, REBUILD_DEPOSITS, REBUILD_POSITIONS
from tests.support.bookings import book, cash, catch_up, trade, transfer, waiting
from tests.support.ledger import day
from tests.support.running import queue, work_off_here

DAYS = range(2, 13)


def investor(build, share=None, name="Family"):
    """Deposits 1000 francs on the 2nd, and buys 100 shares at 5 on the 3rd."""
    own = build.client(name=name)
    share = share or build.security(name="Share", closes=dict.fromkeys(DAYS, 5))
    book(build.desk, cash(own, 2, 1000), trade(own, share, 3, 100, 5))
    catch_up(build.desk)
    return own, share


def change_currency(desk, currency, **options):
    (row,) = owners.client_rows(desk)
    owners.save_client(desk, replace(row.client, currency=currency), **options)


def test_33_creates_the_missing_pair_and_55_follows(build_on_both):
    build, desk = build_on_both, build_on_both.desk
    own, _ = investor(build)

    change_currency(desk, "eur")

    assert waiting(desk) == [(33, "Family", "Currency of Family changed")]
    *_, rebuilt, valued = catch_up(desk)
    assert (valued.type.id, valued.cause, valued.parent_id) == (55, Cause.TASK, rebuilt.id)
    assert valued.entity_id == own.client_id
    ((pair,),) = build.rows(currency_pair, "id", from_currency="CHF", to_currency="EUR")
    assert build.rows(position, "client_pair_id", "portfolio_pair_id") == [(pair, None)]
    assert build.totals(own, "cash") == {}

    histories.save_close(desk, pair, Close(day(4), 1.1))
    catch_up(desk)
    assert build.totals(own, "cash") == {4: 550}


def test_a_portfolios_currency_queues_33_and_that_of_all_34(build):
    own, _ = investor(build)
    build.pair("CHF", "USD", dict.fromkeys(DAYS, 2))
    (row,) = owners.portfolio_rows(build.desk)

    owners.save_portfolio(build.desk, replace(row.portfolio, name="Bank"))
    assert waiting(build.desk) == []
    owners.save_portfolio(build.desk, replace(row.portfolio, name="Bank", currency="USD"))
    assert waiting(build.desk) == [(33, "Family / Bank", "Currency of Family / Bank changed")]
    catch_up(build.desk)
    assert build.rows(daily_total, "cash", day=day(4)) == [(500,), (1000,)]

    build.pair("CHF", "EUR", dict.fromkeys(DAYS, 3))
    change_currency(build.desk, "EUR", with_portfolios=True)
    assert waiting(build.desk) == [(34, "Family", "Currency of Family changed")]
    catch_up(build.desk)
    assert build.rows(daily_total, "cash", day=day(4)) == [(1500,), (1500,)]
    assert build.totals(own, "deposits")[4] == 3000


def test_33_for_a_portfolio_gives_its_client_alone_each_pair_that_it_needs(build):
    own, other = build.client("CHF"), build.client()
    euros = build.portfolio(own.client_id, "EUR", "USD")
    build.trade(euros, build.security("JPY"), 3, 1, 5)
    build.trade(other, build.security("GBP"), 3, 1, 5)

    queue(build.desk, CURRENCY_CHANGED, PORTFOLIO, euros.id)
    catch_up(build.desk)

    assert build.rows(position, "client_id") == [(own.client_id,)]
    assert build.rows(currency_pair, "from_currency", "to_currency") == [
        (source, target) for source in ("JPY", "USD") for target in ("CHF", "EUR")
    ]


@pytest.mark.parametrize("type_", [REBUILD_HOLDINGS, REBUILD_POSITIONS], ids=["39", "36"])
def test_holdings_are_not_replaced_without_their_follow_up(build, monkeypatch, type_):
    share = build.security()
    build.trade(build.client(), share, 3, 1, 5)
    monkeypatch.setattr(WorkerRun, "follow_up", lambda *_: 1 / 0)

    queue(build.desk, type_, *((SECURITY, share) if type_ is REBUILD_POSITIONS else ()))

    assert "division by zero" in work_off_here(build.desk)[0].summary
    assert build.rows(position, "units") == []


def test_36_rebuilds_every_holder_and_deleting_the_only_split_restores_the_rows(build_on_both):
    build, desk = build_on_both, build_on_both.desk
    own, share = investor(build)
    other, _ = investor(build, share, "Club")
    book(desk, trade(own, share, 5, 10, 2.5))
    catch_up(desk)
    columns = ("account_id", "first_day", "last_day", "units", "split_factor")
    before = build.rows(position, *columns), build.totals(other, "securities")
    split = Split(day(5), 1, 2)

    with confirming():
        histories.change_splits(desk, share, added=[split], adjust_closes=True)

    assert waiting(desk)[0] == (36, "Share", "Splits of Share changed")
    catch_up(desk)
    assert build.rows(position, "units", last_day=None) == [(200,), (210,)]
    assert [build.totals(other, "securities")[on] for on in (4, 5)] == [500, 1000]

    histories.change_splits(desk, share, removed=[split], adjust_closes=True)
    catch_up(desk)
    assert (build.rows(position, *columns), build.totals(other, "securities")) == before
    assert set(build.rows(price, "close")) == {(5,)}


def test_36_clears_a_holding_that_no_trade_stands_behind_and_no_other(build):
    own, share = investor(build)
    book(build.desk, trade(own, build.security(), 4, 7, 1))
    build.execute(transaction.delete().filter_by(security_id=share))

    queue(build.desk, REBUILD_POSITIONS, SECURITY, share)
    catch_up(build.desk)

    assert build.rows(position, "units") == [(7,)]


def test_a_split_leaves_closes_alone_that_reflect_it(build):
    own, share = investor(build)

    with confirming():
        histories.change_splits(build.desk, share, added=[Split(day(5), 1, 2)])

    catch_up(build.desk)
    assert [build.totals(own, "securities")[on] for on in (4, 5)] == [1000, 1000]


def test_a_split_restates_period_prices_and_so_changes_no_value(build):
    own, share = investor(build, build.security())
    histories.save_period_price(build.desk, share, PeriodPrice(day(2), day(12), 5))
    split = Split(day(5), 1, 2)

    for change in ({"added": [split]}, {"removed": [split]}):
        histories.change_splits(build.desk, share, adjust_closes=True, **change)
        catch_up(build.desk)
        assert [build.totals(own, "securities")[on] for on in (4, 5)] == [500, 500]


def test_37_converts_both_legs_anew_for_those_whom_the_rate_concerns(build_on_both):
    build, desk = build_on_both, build_on_both.desk
    pair = build.pair("USD", "CHF", dict.fromkeys(DAYS, 0.9))
    own, share = investor(build)
    investor(build, share, "Club")
    dollars, more = (build.portfolio(own.client_id, "CHF", "USD") for _ in range(2))
    book(desk, cash(dollars, 4, 100), transfer(dollars, more, 5, 40))
    catch_up(desk)

    for on in (4, 5):
        histories.save_close(desk, pair, Close(day(on), 0.8), day(on))

    cause = "Exchange rates of USD/CHF changed"
    assert waiting(desk) == [(37, None, cause), (55, None, cause)]
    (row,) = (row for row in catch_up(desk) if row.type.id == 37)
    assert row.summary == "1 client, 4 entries"
    assert build.rows(deposit, "in_client_currency", first_day=day(5)) == [(32,), (48,)]
    assert build.totals(own, "deposits")[6] == 1080

    histories.delete_closes(desk, histories.closes(desk, Query("03-04"), pair))
    catch_up(desk)
    assert build.totals(own, "deposits")[6] == 1090
    assert 4 not in build.totals(own, "deposits")


def test_37_notices_a_rate_that_only_a_portfolio_needs(build):
    pair = build.pair("CHF", "USD", {2: 2})
    own = build.portfolio(build.client().client_id, "USD", "CHF")
    book(build.desk, cash(own, 2, 100))

    histories.save_close(build.desk, pair, Close(day(2), 3), day(2))
    catch_up(build.desk)

    assert build.rows(deposit, "in_client_currency", "in_portfolio_currency") == [(100, 300)]


def test_a_deleted_close_a_period_price_and_a_leverage_renew_the_totals(build):
    desk = build.desk
    own, share = investor(build)

    histories.delete_closes(desk, histories.closes(desk, Query("03-04"), share))
    assert waiting(desk) == [(55, None, "Prices of Share changed")]
    catch_up(desk)
    assert 4 not in build.totals(own, "securities")

    histories.save_period_price(desk, share, PeriodPrice(day(4), day(4), 6))
    catch_up(desk)
    assert build.totals(own, "securities")[4] == 600
    (row,) = histories.period_prices(desk, share)
    histories.save_period_price(desk, share, row.period._replace(price=7), row.id)
    catch_up(desk)
    assert build.totals(own, "securities")[4] == 700

    (row,) = instruments.security_rows(desk)
    instruments.save_security(desk, replace(row.security, leverage=2))
    catch_up(desk)
    assert build.totals(own, "risk")[3] == 1000


@pytest.mark.parametrize(
    ("type_", "module", "computation"),
    [
        (REBUILD_HOLDINGS, rebuilding, "expected_holdings"),
        (REBUILD_POSITIONS, repairs, "expected_holdings"),
        (REBUILD_DEPOSITS, repairs, "expected_holdings"),
        (DAILY_TOTALS, valuation, "daily_totals"),
    ],
    ids=["39", "36", "37", "55"],
)
def test_a_booking_made_while_a_task_computes_is_not_lost(
    build, monkeypatch, type_, module, computation
):
    pair = build.pair("CHF", "EUR", dict.fromkeys(DAYS, 1))
    own, share = investor(build)
    change_currency(build.desk, "EUR")
    catch_up(build.desk)
    build.execute(price.update().filter_by(instrument_id=pair).values(close=2))
    compute = getattr(module, computation)
    pending = [trade(own, share, 4, 10, 5), cash(own, 4, 70)]

    def compute_and_then_book(inputs):
        result = compute(inputs)
        drafts, pending[:] = pending[:], []
        for draft in drafts:
            transactions.add(build.desk, draft)
        return result

    monkeypatch.setattr(module, computation, compute_and_then_book)
    queue(build.desk, type_, *((SECURITY, share) if type_ is REBUILD_POSITIONS else ()))
    work_off_here(build.desk)
    catch_up(build.desk)

    assert not pending
    assert holdings.check_now(build.desk) == []
    assert [build.totals(own, key)[4] for key in ("cash", "securities")] == [1040, 1100]


def test_every_change_to_a_clients_inputs_raises_its_revision(build):
    desk, own, share = build.desk, build.client(), build.security()
    build.trade(own, share, 3, 1, 5)
    build.portfolio(own.client_id, "CHF")
    used, spare = owners.portfolio_rows(desk)
    seen = []

    for change in (
        lambda: None,
        lambda: change_currency(desk, "EUR"),
        lambda: owners.save_portfolio(desk, replace(used.portfolio, currency="USD")),
        lambda: histories.change_splits(desk, share, added=[Split(day(5), 1, 2)]),
        lambda: owners.delete_accounts(desk, owners.account_rows(desk)[-1:]),
        lambda: owners.delete_portfolios(desk, [spare]),
    ):
        change()
        with desk.store.read() as db:
            seen.append(invalidation.revisions(db)[own.client_id])

    assert seen == sorted(set(seen))


def test_a_task_for_something_that_is_gone_names_it(build):
    queue(build.desk, CURRENCY_CHANGED, PORTFOLIO, 77)
    queue(build.desk, REBUILD_POSITIONS, SECURITY, 78)

    assert [(row.state, row.summary) for row in work_off_here(build.desk)] == [
        (State.FAILED, "Portfolio 77 does not exist."),
        (State.FAILED, "Security 78 does not exist."),
    ]
