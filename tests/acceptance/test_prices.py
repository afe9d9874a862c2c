"""A desk that keeps itself current: from a real export through a split, and a week offline."""

from datetime import UTC, date, datetime, time, timedelta

import pytest
from sqlalchemy import select

from gtdesk import clock
from gtdesk.desk import Desk, connectors, holdings
from gtdesk.desk.engine import CATCH_UP_ORDER
from gtdesk.engine.scheduler import Scheduler
from gtdesk.market.codes import Feed, Source
from gtdesk.market.connectors.ecb import ECB
from gtdesk.market.connectors.twelve_data import TWELVE_DATA
from gtdesk.market.connectors.yahoo import YAHOO
from gtdesk.market.feeds import listings
from gtdesk.queue import State
from gtdesk.queue.codes import FAILURES
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.holdings import daily_total, position
from gtdesk.store.schema.market import price
from tests.support import FAMILY, family
from tests.support.ledger import day, travel_to
from tests.support.ledger_expected import csv_rows
from tests.support.market import Market, weekdays
from tests.support.orders import daily, trade_order
from tests.support.providers import Listed
from tests.support.running import all_tasks, gtdesk, work_off_here

APPLE = 3007
LAST_DAY = date(2022, 12, 28)
FILLED_DAYS = {date(2016, 2, 16), date(2021, 11, 29)}
SPLIT_DAY = date(2023, 1, 10)


def live_through(desk, today):
    """The day's schedules up to the morning's daily totals, each at its time."""
    scheduler = Scheduler(desk.store, desk.catalogue, CATCH_UP_ORDER)
    for moment in (time(5, 53), time(5, 54), time(6, 15), time(7)):
        clock.travel_to(datetime.combine(today, moment, UTC))
        scheduler.serve()
        work_off_here(desk)


def totals(desk):
    """By portfolio and day, of client 7."""
    column = daily_total.c
    total = column.cash + column.securities + column.margin_gain
    with desk.store.read() as db:
        rows = db.execute(select(column.portfolio_id, column.day, total).filter_by(client_id=7))
        return {(portfolio_id, valued): amount for portfolio_id, valued, amount in rows}


def apple_units(desk):
    with desk.store.read() as db:
        held = select(position.c.units).filter_by(security_id=APPLE, last_day=None)
        return sum(db.scalars(held))


def serve_the_full_exports_closes(providers, symbols, folder):
    """After its last day, every price stays as it is."""
    with Desk.open(folder / "full.db") as full:
        family.load_family(full, family.EXPORT)
        with full.store.read() as db:
            for listing in listings(db, Feed.HISTORY, symbols):
                theirs = select(price.c.day, price.c.close).filter_by(instrument_id=listing.id)
                closes = dict(db.execute(theirs.filter_by(source=Source.CONNECTOR)).all())
                later = (LAST_DAY + timedelta(days=number) for number in range(1, 20))
                closes |= {each: closes[LAST_DAY] for each in later if each.weekday() < 5}
                zone = "Europe/London" if listing.pair else "America/New_York"
                symbol = "{}{}=X".format(*listing.pair) if listing.pair else symbols[listing.id]
                providers.symbols[symbol] = Listed(closes, listing.currency, zone)


@pytest.mark.slow
def test_from_an_export_without_prices_through_a_split(sqlite_address, providers, tmp_path, capsys):
    clock.travel_to(datetime(2022, 12, 29, 4, tzinfo=UTC))
    assert gtdesk(sqlite_address, "import", FAMILY / family.ONE_CLIENT_EXPORT) == 0
    assert "Queued: Rebuild holdings (39), Price update (30)." in capsys.readouterr().out

    with Desk.open(sqlite_address) as desk:
        (unfed,) = (row for row in connectors.overview(desk) if not row.id)
        symbols = connectors.suggested_symbols(desk, YAHOO, [f.listing.id for f in unfed.feeds])
        assert {"AAPL", "QCHF.SW", "VEUR.DE"} < set(symbols.values())
        serve_the_full_exports_closes(providers, symbols, tmp_path)
        assert connectors.switch(desk, YAHOO, [Feed.HISTORY], symbols) == 14
        connectors.switch(desk, YAHOO, [Feed.SPLITS], {APPLE: "AAPL"})

        assert gtdesk(sqlite_address, "run", "--until-idle") == 0

        expected = {
            (int(row["id_portfolio"] or 0) or None, date.fromisoformat(row["hold_date"])): float(
                row["total_balance_mc"]
            )
            for row in csv_rows(FAMILY / "expected" / "daily_totals.csv.xz")
            if row["id_tenant"] == "7"
        }
        before = totals(desk)
        assert {key: before[key] for key in expected} == pytest.approx(expected, abs=0.03)
        assert {valued for _portfolio, valued in before.keys() - expected.keys()} == FILLED_DAYS

        apple, units = providers.symbols["AAPL"], apple_units(desk)
        apple.closes |= {d: close / 3 for d, close in apple.closes.items() if d >= SPLIT_DAY}
        providers.calendar = [("AAPL", SPLIT_DAY, 1, 3)]
        apple.splits[SPLIT_DAY] = (1, 3)
        for today in (SPLIT_DAY + timedelta(days=number) for number in range(4)):
            if today == SPLIT_DAY + timedelta(days=2):
                apple.adjust(SPLIT_DAY, 1, 3)
            live_through(desk, today)

            now = totals(desk)
            assert (None, today - timedelta(days=1)) in now
            level = {key: before.get(key) or before[key[0], LAST_DAY] for key in now}
            assert now == pytest.approx(level, abs=0.03)
            assert before.keys() <= now.keys()
            assert holdings.check_now(desk) == []
        assert apple_units(desk) == 3 * units
        assert connectors.price_series(desk, APPLE).splits[-1][1] is False
        assert not [row.summary for row in all_tasks(desk) if row.state in FAILURES]


@pytest.mark.parametrize("says_so", [False, True], ids=["no network", "working offline"])
def test_a_week_offline_costs_nothing(local_desk, providers, says_so):
    travel_to(10, hour=5)
    market = Market(local_desk, providers)
    shares = [market.share("A", weekdays(2, 30)), market.share("B", weekdays(2, 30), TWELVE_DATA)]
    providers.per_euro = {each: {"CHF": 0.9} for each in weekdays(2, 30)}
    market.feed(pair := market.pair("EUR", "CHF"), ECB)
    owner = market.client()
    market.deposit(owner, 2, 10_000)
    market.rebuild()
    trade_order(market, owner, shares[0], daily(11, every=2), units=1)
    live_through(local_desk, day(10))

    local_desk.offline = says_so
    with providers.unreachable():
        for number in range(11, 18):
            live_through(local_desk, day(number))
    assert max(market.stored(shares[0])) == day(9)
    for id_ in (*shares, pair):
        assert (market.failures(id_), market.failures(id_, Feed.QUOTE)) == (0, 0)
    assert market.waiting().count(30) == 1

    local_desk.offline = False
    live_through(local_desk, day(18))

    assert [market.stored(id_) for id_ in shares] == [weekdays(2, 17)] * 2
    assert market.stored(pair) == {day(number): 0.9 for number in range(2, 18)}
    bought = market.rows(transaction, "day", "price", security_id=shares[0])
    assert [paid for _day, paid in bought] == [100 + each.day for each, _paid in bought]
    assert len(bought) == 4
    assert {row.state for row in all_tasks(local_desk)} <= {State.EXECUTED, State.WAITING}
