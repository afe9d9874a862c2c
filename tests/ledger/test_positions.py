"""The positions of a day, and the estimates for days without a stored value."""

import numpy as np

from gtdesk.desk import daily_values, valuations
from gtdesk.ledger.last_quotes import last_quotes
from gtdesk.store.schema.market import period_price
from tests.support.bookings import book, cash, catch_up
from tests.support.family import load_family
from tests.support.ledger import CFD, day


def test_positions_are_in_the_days_units_and_sum_to_the_stored_total(build_on_both):
    build = build_on_both
    own = build.client()
    abroad = build.portfolio(own.client_id, "USD")
    build.pair("USD", "CHF", closes={2: 0.9, 3: 0.92})
    share = build.security("USD", name="Share", closes={3: 13})
    index = build.security(name="Index", instrument_kind=CFD, closes={3: 5100})
    build.split(share, 9, 1, 4)
    build.deposit(abroad, 2, 1000)
    build.trade(abroad, share, 3, 10, 50)
    build.trade(own, index, 3, 2, 5000, amount=-4, value_per_point=10)
    build.rebuild()
    build.update_totals()

    assets = valuations.assets_on(build.desk, day(3), own.client_id)

    rows = {(row.security, row.currency): row for row in assets.rows}
    assert (rows["Share", "USD"].units, rows["Share", "USD"].close) == (10, (52, day(3)))
    assert {key: round(row.value, 2) for key, row in rows.items()} == {
        ("Share", "USD"): 478.4,
        ("Index", "CHF"): 2000,
        (None, "USD"): 460,
        (None, "CHF"): -4,
    }
    stored = {each.day: each.amounts for each in daily_values.of(build.desk, own.client_id).days}
    assert (assets.total, assets.is_estimate) == (stored[day(3)].total, False) == (2934.4, False)
    assert (stored[day(3)].gain, stored[day(3)].whole_gain) == (34.4, 2034.4)


def test_the_family_agrees_with_its_stored_totals_to_the_cent(local_desk):
    load_family(local_desk)
    catch_up(local_desk)
    compared = 0
    for client in daily_values.clients(local_desk):
        for portfolio_id in (None, *(each.id for each in client.portfolios)):
            days = daily_values.of(local_desk, client.id, portfolio_id).days
            for value in [each for each in days if each.amounts][::97]:
                assets = valuations.assets_on(local_desk, value.day, client.id, portfolio_id)
                assert (assets.total, assets.is_estimate) == (value.amounts.total, False)
                compared += 1
    assert compared > 20


def test_the_last_known_price_bridges_a_day_but_none_is_invented(build):
    own = build.client()
    fund = build.security(closes={7: 110, 12: 130})  # the 7th is a Saturday
    build.add(period_price, security_id=fund, first_day=day(10), last_day=day(10), price=120)
    build.deposit(own, 2, 1000)
    build.trade(own, fund, 5, 1, 100)
    build.rebuild()
    build.update_totals()

    days = valuations.estimated_days(build.desk, own.client_id).days

    assert {v.day.day: (v.shown and v.shown.total, bool(v.estimate)) for v in days} == {
        4: (1000, False),
        5: (None, False),
        6: (None, False),
        9: (1010, True),
        10: (1020, False),
        11: (1020, True),
        12: (1030, False),
    }
    assert set(build.totals(own, "cash")) == {4, 10, 12}
    unknown, bridged = (valuations.assets_on(build.desk, day(n), own.client_id) for n in (6, 9))
    assert unknown.total is None
    assert (bridged.total, bridged.is_estimate) == (1010, True)
    assert bridged.rows[0].close.day == day(7)


def test_no_earlier_close_stands_in_while_a_split_is_in_doubt(build):
    share = build.security(closes={3: 100, 5: 25})
    days = np.array([day(4), day(5)], "datetime64[D]")
    with build.desk.store.read() as db:
        quotes = last_quotes(db, [share], days, {share: day(5)})[share]["quote"]
    assert quotes[0] == 100
    assert np.isnan(quotes[1])


def test_after_a_booking_no_old_cash_is_shown_as_current(build):
    own = build.client()
    share = build.security(closes=dict.fromkeys(range(9, 13), 50))
    build.deposit(own, 9, 1000)
    build.trade(own, share, 9, 1, 50)
    build.rebuild()
    build.update_totals()

    def shown():
        days = valuations.estimated_days(build.desk, own.client_id).days
        return [(value.shown.cash, value.is_outdated) for value in days]

    book(build.desk, cash(own, 11, 200))
    assert shown() == [(950, False), (950, False), (1150, True), (1150, True)]
    catch_up(build.desk)
    assert shown() == [(950, False), (950, False), (1150, False), (1150, False)]
