import threading
from dataclasses import replace
from datetime import date, time, timedelta
from types import SimpleNamespace

import pytest

from gtdesk import clock
from gtdesk.calendars import candidates
from gtdesk.desk import connectors, histories, instruments, tasks
from gtdesk.desk.connectors import Assignment
from gtdesk.errors import DeskError
from gtdesk.ledger.codes import TransactionType
from gtdesk.ledger.drafts import BookingRefused
from gtdesk.market import dividend_updates, gap_filling, history
from gtdesk.market.codes import Feed, Source
from gtdesk.market.connectors import all_connectors
from gtdesk.market.connectors.csv_file import CSV
from gtdesk.market.connectors.ecb import ECB
from gtdesk.market.connectors.gt_names import connector_number
from gtdesk.market.connectors.twelve_data import TWELVE_DATA
from gtdesk.market.connectors.yahoo import YAHOO
from gtdesk.market.dividends import Distribution
from gtdesk.market.pairs import Pair
from gtdesk.market.prices import Close, store_closes
from gtdesk.orders.quotes import StaysDue, close_for
from gtdesk.queue import State
from gtdesk.queue.entities import CURRENCY_PAIR, SECURITY
from gtdesk.store.schema.calendars import candidate_day, exchange
from gtdesk.store.schema.feeds import archived_price
from gtdesk.store.schema.market import dividend, instrument, period_price, price, security
from gtdesk.store.schema.messages import message
from gtdesk.store.schema.settings import parameter
from gtdesk.tasks.connectors import (
    CONNECTOR,
    RESET_COUNTERS,
    WATCH_HISTORIES,
    WATCH_QUOTES,
)
from gtdesk.tasks.dividends import LOAD_DIVIDENDS, UPDATE_DIVIDENDS
from gtdesk.tasks.prices import LOAD_HISTORY, LOAD_RATES, UPDATE_PRICES
from tests.support.ledger import day, travel_to
from tests.support.market import weekdays
from tests.support.problems import found
from tests.support.providers import Listed, connect
from tests.support.running import (
    all_tasks,
    eventually,
    queue,
    reaches,
    running_engine,
    work_off_here,
)
from tests.support.scripts import export, import_script
from tests.support.web import STALL, Reply

LACKING = SimpleNamespace(id="gt.datafeed.finanzench", feeds=(Feed.HISTORY,))


def test_the_update_appends_and_corrects_but_a_users_close_wins(market):
    id_ = market.share("A", closes := weekdays(2, 30))
    market.execute(candidate_day.delete().where(candidate_day.c.day > date(2029, 12, 31)))
    market.perform()
    market.providers.requests.clear()
    assert market.perform() == "No close was added or changed. 1 last price."
    assert [each.query.get("range") for each in market.providers.requests] == ["5d"]  # last price
    with market.desk.store.read() as db:
        assert candidates.missing(db) == []

    travel_to(19, hour=18)
    closes[day(11)] = 110.5
    histories.save_close(market.desk, id_, Close(day(18), 99.0))
    with market.desk.store.write() as db:
        store_closes(db, id_, [Close(day(17), 98.0)], Source.IMPORT)
    market.perform()
    assert market.stored(id_) == weekdays(2, 19) | {day(11): 110.5, day(17): 98.0, day(18): 99.0}


def test_a_day_is_due_half_an_hour_after_its_close(market):
    market.security()
    market.execute(exchange.update().values(time_zone="UTC", closes_at=time(16, 45)))
    travel_to(12, hour=17)
    for last in (11, 12):
        with market.desk.store.read() as db:
            assert [need.last for need in history.due(db)[0]] == [day(last)]
        clock.travel_to(clock.now() + timedelta(minutes=20))


def test_a_download_is_dropped_if_the_source_has_changed_meanwhile(market):
    id_ = market.share("WRONG", weekdays(2, 11), TWELVE_DATA)
    market.providers.trouble = lambda request: market.change(id_, history_symbol="RIGHT")
    market.perform()
    assert market.stored(id_) == {}


def test_a_pair_that_is_still_empty_gets_a_load_of_its_own(market):
    market.providers.per_euro = {day(11): {"CHF": 0.9}}
    empty = market.pair("XAU", "CHF")
    for id_ in (empty, worn := market.pair("XAG", "CHF"), market.pair("EUR", "CHF")):
        market.feed(id_, ECB)
    market.change(worn, history_failures=4)
    market.perform()
    waiting = [row for row in all_tasks(market.desk) if row.state is State.WAITING]
    assert [(row.type, row.entity_id) for row in waiting] == [(LOAD_RATES, empty)]


def test_an_update_without_news_ends_the_wait_for_a_halted_securitys_close(market):
    id_ = market.share("HALTED", weekdays(2, 5))
    with market.desk.store.read() as db, pytest.raises(StaysDue):
        close_for(db, id_, "Halted", day(9), tolerance=0)
    market.perform()

    travel_to(19, hour=18)
    assert market.perform() == "No close was added or changed. 1 last price."

    with market.desk.store.read() as db, pytest.raises(BookingRefused, match="has no close"):
        close_for(db, id_, "Halted", day(17), tolerance=0)


def test_what_cannot_be_loaded_is_passed_over_and_named(market):
    lacking = market.share("LACKING", weekdays(2, 11), LACKING)
    worn = market.share("WORN", weekdays(2, 11))
    ended = market.share("ENDED", weekdays(2, 11), active_until=day(4))
    nowhere = market.add(exchange, name="Nowhere", closes_at=time(17), time_zone="Mars")
    market.share("LOST", weekdays(2, 11), exchange_id=nowhere)
    market.change(lacking, history_failures=1)
    market.change(worn, history_failures=4)

    assert market.perform() == (
        "3 closes for 1 instrument. 2 last prices."
        " 1 instrument has no connector that GT Desk can use."
        " 1 instrument is skipped for failing too often. LOST: The time zone Mars is unknown."
    )
    assert market.stored(ended) == weekdays(2, 4)
    assert (market.failures(lacking), market.failures(worn)) == (1, 4)
    (row,) = (each for each in connectors.overview(market.desk) if each.is_lacking)
    assert [each.listing.name for each in row.feeds] == ["LACKING"]


def test_repeats_for_one_connector_use_up_no_tries_of_another(market):
    market.share("LIMITED", weekdays(2, 11), TWELVE_DATA)
    down = market.share("DOWN", weekdays(2, 11))
    market.providers.trouble = lambda request: Reply("", 503 if "DOWN" in request.path else 429)
    market.perform()
    travel_to(12, hour=11)
    assert [row.state for row in work_off_here(market.desk)].count(State.EXECUTED) == 2
    assert market.failures(down) == 1


def test_repeats_that_end_alike_leave_one_row(market):
    id_ = market.share("A", weekdays(2, 11), TWELVE_DATA)
    with market.providers.unreachable():
        market.perform()
        queue(market.desk, LOAD_HISTORY, SECURITY, id_)
        for hour in range(11, 16):
            travel_to(12, hour=hour)
            work_off_here(market.desk)
    done = [row.type.id for row in all_tasks(market.desk) if row.state is State.EXECUTED]
    assert (sorted(done), sorted(market.waiting())) == ([30, 30, 35], [30, 35])


def stale_names(desk):
    return sorted(each.name for problem in found(desk, "PRICES_STALE") for each in problem.objects)


def test_held_securities_without_current_prices_are_named(market):
    owner = market.client()
    fed = market.share("Fed", weekdays(2, 30), TWELVE_DATA)
    lacking = market.share("Lacking", {}, LACKING)
    market.closes(lacking, {11: 1})
    by_hand = market.security(name="By hand", closes={2: 1})
    market.security(name="Not held")
    for id_ in (fed, lacking, by_hand, market.security(name="Unpriced")):
        market.trade(owner, id_, 2, 1, 1)
    market.rebuild()
    market.perform()
    assert stale_names(market.desk) == ["By hand", "Unpriced"]

    travel_to(17)
    with market.providers.unreachable():
        market.perform()
    assert found(market.desk, "PRICES_STALE")[0].summary.startswith(
        "No close has arrived since 2026-03-11"
    )


def test_working_offline_holds_back_the_downloads_and_nothing_else(local_desk):
    downloads, others = [30, 31, 32, 35, 38, 40, 43, 45, 47], [42, 46, 49, 53]
    held = [id_ for id_ in downloads + others if local_desk.catalogue[id_].needs_network]
    assert held == downloads


def test_downloads_overlap(market):
    ids = [market.share(name, weekdays(2, 11), TWELVE_DATA) for name in "ABC"]
    all_have_asked = threading.Barrier(3, timeout=20)

    def wait_for_the_others(request):
        all_have_asked.wait()

    market.providers.trouble = wait_for_the_others
    market.perform()
    assert [len(market.stored(each)) for each in ids] == [8, 8, 8]


async def test_an_interrupt_amid_a_stalled_download_keeps_what_has_arrived(market):
    quick, _slow = (market.share(name, weekdays(2, 11), TWELVE_DATA) for name in ("Quick", "Slow"))
    market.providers.trouble = lambda request: request.query["symbol"] == "Slow" and STALL
    task_id = queue(market.desk, UPDATE_PRICES)
    async with running_engine(market.desk):
        await eventually(lambda: tasks.details(market.desk, task_id).row.progress == 0.5)
        assert tasks.details(market.desk, task_id).row.activity == "Slow"
        tasks.interrupt(market.desk, task_id)
        await reaches(market.desk, task_id, State.INTERRUPTED)
    assert market.stored(quick) == weekdays(2, 11)


def test_rates_are_carried_over_gaps_and_over_long_ones_only_after_asking(market):
    rates = {2: 1.0, 5: 1.1, 20: 1.4, 22: 1.5}
    travel_to(23)
    fed, unfed = market.pair("CHF", "USD", rates), market.pair("USD", "CHF", rates)
    market.feed(fed, YAHOO)
    market.providers.symbols["CHFUSD=X"] = Listed({day(10): 1.2}, "USD")
    short = {day(n): rate for n, rate in (rates | {3: 1.0, 4: 1.0, 21: 1.4}).items()}

    with market.providers.unreachable():
        market.perform()
    assert market.stored(fed) == market.stored(unfed) == short

    market.perform()
    long = {day(n): 1.1 if n < 10 else 1.2 for n in range(6, 20)}
    assert (market.stored(fed), market.stored(unfed)) == (short | long, short)
    assert market.rows(price, "source", instrument_id=fed, day=day(11)) == [(Source.CARRIED_OVER,)]

    five_and_six_days_apart = market.pair("EUR", "CHF", {2: 1.0, 7: 1.0, 13: 1.0})
    with market.desk.store.read() as db:
        assert list(map(len, gap_filling.carried_rates(db, five_and_six_days_apart))) == [4, 5]


def test_a_bankrupt_security_is_filled_and_a_period_price_is_quoted(market):
    broke, deposit = market.security(closes={5: 10.0, 10: 4.0}), market.security()
    sound = instruments.security_rows(market.desk)[0].security
    instruments.save_security(market.desk, replace(sound, is_bankrupt=True))
    instruments.save_security(market.desk, instruments.security_rows(market.desk)[0].security)
    market.add(period_price, security_id=deposit, first_day=day(1), last_day=day(30), price=101)
    market.perform()
    assert market.stored(broke) == {day(n): v for n, v in {5: 10, 6: 8, 9: 6, 10: 4, 11: 4}.items()}
    assert market.rows(instrument, "last_price", id=deposit) == [(101,)]

    market.trade(market.client(), broke, 5, 1, 10)
    market.rebuild()
    market.update_totals()
    market.forget_tasks()
    instruments.save_security(market.desk, sound)
    assert market.waiting() == [55]
    market.perform()
    assert market.stored(broke) == {day(5): 10, day(10): 4}


def test_a_new_source_replaces_the_history_only_once_it_has_delivered(market_on_both):
    market = market_on_both
    id_ = market.share("OLD", weekdays(2, 11))
    market.perform()
    histories.save_close(market.desk, id_, Close(day(10), 99.0), day(10))
    before = market.stored(id_)
    market.providers.symbols["NEW"] = new = Listed({day(-50): 1.0, day(-49): 1.0})

    connect(market.desk, id_, TWELVE_DATA, "NEW")
    assert market.waiting() == [LOAD_HISTORY.id]
    work_off_here(market.desk)
    market.providers.trouble = lambda request: Reply("", 500)
    assert "status 500" in market.perform(LOAD_HISTORY, SECURITY, id_)
    assert (market.stored(id_), market.rows(archived_price, "day")) == (before, [])

    market.providers.trouble = lambda request: None
    new.closes = weekdays(5, 11, lambda n: 105.5)
    archived = {"archived_on": day(-9), "day": day(-10), "close": 94.5}
    market.add(archived_price, instrument_id=id_, **archived)
    market.split(id_, -5, 20, 21)
    market.execute(price.update().filter_by(day=day(9)).values(source=Source.PREVIOUS_CLOSE))
    market.execute(exchange.update().filter_by(id=market.exchange_id).values(calendar_index_id=id_))
    market.perform(LOAD_HISTORY, SECURITY, id_)

    assert market.stored(id_) == {day(-10): 90.0} | before | new.closes | {day(10): 99.0}
    assert market.rows(archived_price, "close", day=day(11)) == [(111.0,)]
    assert market.rows(archived_price, "close", day=day(9)) == []
    assert market.waiting() == [42]
    calendars = all_tasks(market.desk)[-1]
    assert (calendars.entity, calendars.entity_id, calendars.priority) == (SECURITY.name, id_, 30)
    assert timedelta(minutes=4) < calendars.due_at - clock.now() <= timedelta(minutes=5)


@pytest.mark.parametrize(("source", "connector"), [("USD", ECB), ("BTC", YAHOO)])
def test_a_new_pair_loads_its_rates_without_a_key(market, monkeypatch, source, connector):
    monkeypatch.delenv("GTDESK_TWELVE_DATA_KEY")
    providers = market.providers
    providers.per_euro = {each: {"CHF": 0.9, "USD": 1.2} for each in weekdays(2, 12)}
    rates = Listed(weekdays(2, 12, lambda n: 0.75))
    providers.symbols = {"BTC-CHF": rates, "USDCHF=X": rates}

    id_ = instruments.save_pair(market.desk, Pair(source, "CHF"))
    work_off_here(market.desk)

    assert market.stored(id_) == {day(n): 0.75 for n in range(2, 12)}
    assert market.rows(instrument, "history_connector", "last_price") == [(connector.id, 0.75)]
    assert "does not exist" in market.perform(LOAD_RATES, CURRENCY_PAIR, 404, ends=State.FAILED)


def test_a_pairs_history_starts_on_gts_first_day(market):
    market.execute(parameter.insert().values(name="gt.core.data.feed.start.date", day=day(10)))
    market.providers.per_euro = {each: {"CHF": 0.9} for each in weekdays(2, 11)}
    market.feed(pair := market.pair("EUR", "CHF"), ECB)
    market.perform()
    assert list(market.stored(pair)) == [day(10), day(11)]


def test_an_assignment_is_checked_and_queues_the_loads_of_its_feeds(market):
    id_ = market.security(name="Share")
    for connector, symbol, cause in (
        (ECB, "A", "cannot deliver"),
        (YAHOO, " ", "Share needs a symbol."),
        (CSV, "prices.csv", "full path"),
    ):
        good = Assignment(id_, Feed.SPLITS, YAHOO.id, "A")
        with pytest.raises(DeskError, match=cause):
            connectors.assign(
                market.desk, [good, Assignment(id_, Feed.HISTORY, connector.id, symbol)]
            )
    assert market.waiting() == []

    connect(market.desk, id_, YAHOO, "A", tuple(Feed))
    assert market.waiting() == [32, 35, 31]
    market.forget_tasks()
    connect(market.desk, id_, YAHOO, "A", tuple(Feed))
    assert market.waiting() == []


def test_an_export_that_names_one_of_our_connectors_queues_the_update(local_desk, tmp_path):
    pair = {
        "securitycurrency(id_securitycurrency, dtype, id_connector_history)": [f"9,'C','{ECB.id}'"],
        "currencypair(id_securitycurrency, from_currency, to_currency)": ["9,'EUR','CHF'"],
    }
    assert UPDATE_PRICES in import_script(local_desk, tmp_path, export(pair)).queued


def test_dividends_are_loaded_when_one_is_due_and_a_users_own_wins(market):
    paid = {day(3): 50.0, day(10): 60.0}
    listed = {"currency": "GBp", "dividends": paid}
    id_ = market.share("A", weekdays(2, 99), currency="GBP", payments_per_year=12, listed=listed)
    assert "no connector" in market.perform(LOAD_DIVIDENDS, SECURITY, id_, ends=State.FAILED)
    market.split(id_, 5, 1, 2)
    histories.save_dividend(market.desk, id_, Distribution(day(10), None, 0.7, "GBP"))
    connect(market.desk, id_, YAHOO, "A", [Feed.DIVIDENDS])
    work_off_here(market.desk)

    def stored():
        return market.rows(dividend, "ex_day", "amount", "adjusted_amount", "currency")

    assert stored() == [(day(3), 1.0, 0.5, "GBP"), (day(10), 0.7, 0.7, "GBP")]
    paid[day(40)] = 80.0
    travel_to(50)
    assert market.perform(UPDATE_DIVIDENDS) == "0 dividends of 0 securities."
    travel_to(51)
    market.providers.trouble = lambda request: Reply("", 500)
    assert "A: finance.yahoo.com answered" in market.perform(UPDATE_DIVIDENDS, ends=State.FAILED)
    assert (len(stored()), market.failures(id_, Feed.DIVIDENDS)) == (2, 1)
    market.providers.trouble = lambda request: None
    assert market.perform(UPDATE_DIVIDENDS) == "2 dividends of 1 security."
    paid.clear()
    market.perform(LOAD_DIVIDENDS, SECURITY, id_)
    assert len(stored()) == 3


def test_a_booking_makes_dividends_due_unless_they_were_just_asked_for_or_keep_failing(market):
    id_ = market.security(dividend_connector=YAHOO.id, dividend_symbol="A")
    histories.save_dividend(market.desk, id_, Distribution(day(2), day(4), 1.0, "CHF"))
    market.book(market.client(), TransactionType.DIVIDEND, 5, 10, security_id=id_)

    def is_due(on, **values):
        travel_to(on)
        market.execute(security.update().values({"dividend_failures": 0} | values))
        with market.desk.store.read() as db:
            return bool(dividend_updates.due(db))

    assert (is_due(15), is_due(16), is_due(16, dividend_failures=2)) == (False, True, False)
    with market.desk.store.write() as db:
        dividend_updates.store_listed(db, id_, [])
    assert (is_due(24), is_due(25)) == (False, True)


def test_a_dividend_keeps_its_own_currency_and_a_former_connectors_pay_day(market):
    listed = {"dividends": {day(3): 25, day(9): 0.3}, "paid_in": {day(9): "USD"}, "currency": "GBp"}
    id_ = market.share("A", weekdays(2, 11), listed=listed, currency="GBP")
    connect(market.desk, id_, YAHOO, "A", [Feed.DIVIDENDS])
    work_off_here(market.desk)
    assert market.rows(dividend, "amount", "currency") == [(0.25, "GBP"), (0.3, "USD")]

    market.execute(dividend.update().values(pay_day=day(11)))
    market.perform(LOAD_DIVIDENDS, SECURITY, id_)
    assert market.rows(dividend, "pay_day") == [(day(11),)] * 2


def test_failing_connectors_are_reported_and_their_counters_reset(market_on_both):
    market = market_on_both
    *failing, sound = [market.share(name, weekdays(2, 11)) for name in "ABCDE"]
    other = market.share("F", weekdays(2, 11), TWELVE_DATA)
    market.perform()
    market.share("Never priced", {})
    market.change(market.share("Ended", {}, active_until=day(4)), history_failures=4)
    for id_ in failing[:3]:
        market.change(id_, history_failures=3)
    assert market.perform(WATCH_HISTORIES) == "No connector is failing."
    market.change(failing[3], history_failures=3)
    market.change(other, history_failures=1, quote_failures=1)
    assert market.perform(WATCH_HISTORIES) == "Reported as failing: Yahoo Finance."
    assert market.rows(message, "body") == [("Yahoo Finance: 4 of 5 instruments fail (80 %).",)]

    assert market.perform(RESET_COUNTERS, CONNECTOR, 114739264) == "4 counters reset."
    assert market.perform(RESET_COUNTERS) == "2 counters reset."
    assert RESET_COUNTERS.object_ids == set(map(connector_number, all_connectors()))
    with market.desk.store.read() as db:
        assert CONNECTOR.names(db).keys() >= RESET_COUNTERS.object_ids

    # Without a last price, all are suspect until they are asked for.
    market.execute(instrument.update().values(last_price=None, quoted_at=None))
    with market.providers.unreachable():
        assert market.perform(WATCH_QUOTES).startswith("No connector is failing.")
    del market.providers.symbols["F"]
    assert market.perform(WATCH_QUOTES).startswith("Reported as failing: Twelve Data.")
    assert market.rows(instrument, "last_price", id=sound) == [(111.0,)]
