from datetime import timedelta

from gtdesk import clock
from gtdesk.desk import daily_values
from gtdesk.ledger import invalidation, rebuilding, valuation
from gtdesk.ledger.codes import SIMULATION_CLIENT, Absence, TransactionType
from gtdesk.ledger.history import Amounts, DailyValue, MissingQuote
from gtdesk.ledger.totals import RETRY_DAYS
from gtdesk.queue import State
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.calendars import candidate_day, exchange
from gtdesk.store.schema.holdings import daily_total, position
from gtdesk.store.schema.market import currency_pair, period_price, price, security
from tests.support.ledger import day, travel_to

EVERY_DAY = range(2, 46)


def holder(build, closes=EVERY_DAY, **options):
    """Deposits on the 2nd and buys one share on the 4th. The closes are a day old."""
    travel_to(11)
    own = build.client(**options)
    share = build.security(name="Acme", closes=dict.fromkeys(closes, 10))
    build.deposit(own, 2, 100)
    build.trade(own, share, 4, 1, 10)
    travel_to(12)
    return own, share


def test_a_foreign_account_is_valued_at_the_days_rate(build):
    own = build.client("CHF", cash_currency="USD")
    build.pair("USD", "CHF", {2: 0.9, 3: 0.92})
    build.deposit(own, 2, 1000)
    build.trade(own, build.security("USD", closes={3: 52, 4: 52}), 3, 10, 50, amount=-505)
    build.book(own, TransactionType.FEE, 3, -10)

    build.rebuild()

    values = daily_values.of(build.desk, own.client_id, own.id)
    second, third, fourth = values.days[:3]
    assert (values.currency, second.amounts.total, third.amounts.total) == ("CHF", 900, 924.6)
    assert third.amounts == Amounts(446.2, 478.4, 0, 478.4, 900, 0, 9.2, 0, -464.6, 24.6)
    assert (fourth.amounts, fourth.explanation) == (None, "The exchange rate USD/CHF is missing.")


def test_a_days_remark_gives_each_reason_once():
    def remark(*missing):
        lacking = tuple(MissingQuote(reason, name, None) for reason, name in missing)
        return DailyValue(day(9), None, lacking).explanation

    prices = (Absence.NO_PRICE, "Acme"), (Absence.NO_PRICE, "Bolt")
    assert remark(*prices, (Absence.NO_RATE, "USD/CHF")) == (
        "Prices are missing: Acme, Bolt. The exchange rate USD/CHF is missing."
    )
    holidays = (Absence.HOLIDAY, "Cog"), (Absence.HOLIDAY, "Dyno")
    assert remark(*prices, *holidays) == "It is a holiday for Cog, Dyno."


def test_a_gap_is_retried_for_ten_days_and_a_holiday_never(build_on_both):
    build = build_on_both
    own, share = holder(build, set(EVERY_DAY) - {9, 11})
    build.holiday(9)

    build.rebuild()
    assert list(build.totals(own, "cash")) == [3, 4, 5, 6, 10, 12]
    days = daily_values.of(build.desk, own.client_id).days
    assert [(v.day.day, v.is_holiday, v.explanation) for v in days if not v.amounts] == [
        (9, True, "It is a holiday at the stock exchange of Acme."),
        (11, False, "The price of Acme is missing."),
    ]

    for today, watermark in ((12, 11), (21, 11), (22, 21)):
        travel_to(today)
        build.update_totals()
        assert build.watermark(own) == watermark

    travel_to(30)
    build.closes(share, {11: 12})
    assert build.update_totals() == "1 client, 14 days"
    assert build.totals(own, "securities")[11] == 12


def test_only_a_price_or_rate_that_should_be_there_is_retried(build):
    own, _ = holder(build, set(EVERY_DAY) - {10}, cash_currency="USD")
    pair = build.pair("USD", "CHF", dict.fromkeys(set(EVERY_DAY) - {11, 12}, 1))

    def watermark_after(table, **values):
        build.execute(table.update().values(values))
        with build.desk.store.write() as db:
            invalidation.outdate_totals(db, own.client_id)
        build.update_totals()
        return build.watermark(own)

    build.rebuild()
    assert watermark_after(security, active_from=day(11)) == 11
    build.closes(pair, {11: 1})
    assert watermark_after(security, active_from=day(2), active_until=day(9)) == 13
    assert watermark_after(security, active_from=day(10), active_until=day(10)) == 10
    assert watermark_after(exchange, calendar_known_until=day(9)) == 13
    assert watermark_after(exchange, calendar_known_until=day(10)) == 10
    assert watermark_after(exchange, without_prices=True) == 13


def test_the_retry_window_is_a_setting(build):
    own, _ = holder(build, set(EVERY_DAY) - {10})
    with build.desk.store.write() as db:
        RETRY_DAYS.write(db, 1)

    build.rebuild()

    assert build.watermark(own) == 13


def test_only_the_new_day_is_valued_when_its_close_arrives(build):
    own, share = holder(build, range(2, 12))
    unheld = build.security()
    build.rebuild()
    assert build.watermark(own) == 13

    travel_to(13, hour=7)
    build.closes(share, {12: 11})
    build.closes(unheld, {5: 1})
    build.execute(price.update().filter_by(day=day(2)).values(close=3))  # before it was held

    assert build.update_totals() == "1 client, 1 day"
    assert build.totals(own, "securities")[12] == 11


def test_a_corrected_quote_is_found_wherever_it_was_needed_though_it_is_committed_late(build):
    travel_to(11)
    own, ones = build.portfolio(build.client().client_id, "EUR", "CHF"), dict.fromkeys(EVERY_DAY, 1)
    share = build.security("USD", closes=ones)
    pairs = [build.pair(*each.split("/"), ones) for each in ("USD/CHF", "USD/EUR", "CHF/EUR")]
    build.deposit(own, 2, 100)
    build.trade(own, share, 4, 1, 1)
    build.trade(own, share, 10, -1, 1)
    travel_to(12, hour=1)
    build.rebuild()

    def renewed_after(*corrections):
        late = {"close": 2, "changed_at": clock.now() - timedelta(minutes=9)}
        for id_, on in corrections:
            build.execute(price.update().filter_by(instrument_id=id_, day=day(on)).values(late))
        travel_to(12, hour=clock.now().hour + 1)
        return build.update_totals()

    assert [renewed_after((each, 9)) for each in (share, *pairs)] == ["1 client, 4 days"] * 4
    assert renewed_after((share, 3), (share, 10)) == "1 client, 0 days"  # not held on either
    assert renewed_after((share, 6), (pairs[-1], 11)) == "1 client, 5 days"
    assert renewed_after((pairs[-1], 6), (pairs[-1], 11)) == "1 client, 5 days"


def test_after_a_rebuild_every_day_is_valued_again(build):
    own, _ = holder(build)
    build.rebuild()
    right = build.totals(own, "cash")
    build.execute(daily_total.update().values(cash=-1))

    build.rebuild()

    assert build.totals(own, "cash") == right


def test_a_run_for_one_client_leaves_the_others(build):
    (own, _), (other, _) = holder(build), holder(build)
    build.rebuild()
    travel_to(13)

    assert build.update_totals(own.client_id) == "1 client, 1 day"

    assert (build.watermark(own), build.watermark(other)) == (14, 13)


def test_simulations_and_clients_without_securities_get_nothing(build):
    holder(build, kind=SIMULATION_CLIENT)
    build.deposit(build.client(), 2, 100)

    build.rebuild()

    assert len(build.rows(position, "units")) == 1
    assert build.update_totals() == "0 clients, 0 days"
    assert build.rows(daily_total, "day") == []


def test_a_close_and_a_period_price_count_once(build):
    own, share = holder(build, [4])
    build.add(period_price, security_id=share, first_day=day(4), last_day=day(5), price=7)

    build.rebuild()

    assert build.totals(own, "securities") == {3: 0, 4: 10, 5: 7}


def test_a_deleted_close_a_period_price_and_the_calendar_outdate_the_totals(build_on_both):
    build = build_on_both
    (own, share), (other, _) = holder(build), holder(build)
    build.rebuild()

    with build.desk.store.write() as db:
        db.execute(price.delete().filter_by(instrument_id=share, day=day(5)))
        assert invalidation.outdate_holders(db, share, day(5)) == [own.client_id]
    assert daily_values.of(build.desk, own.client_id).outdated_from == day(5)
    build.update_totals()
    assert 5 not in build.totals(own, "cash")

    build.add(period_price, security_id=share, first_day=day(5), last_day=day(5), price=7)
    with build.desk.store.write() as db:
        invalidation.outdate_holders(db, share, day(5))
    build.update_totals()
    assert build.totals(own, "securities")[5] == 7

    with build.desk.store.write() as db:
        db.execute(candidate_day.delete().filter_by(day=day(10)))
        invalidation.outdate_everyone(db, day(10))
    build.update_totals()
    assert 10 not in build.totals(own, "cash") | build.totals(other, "cash")


def test_a_booking_before_the_start_adds_no_day_and_the_last_trade_takes_all_with_it(build):
    own, _ = holder(build)
    build.rebuild()

    def replayed():
        with build.desk.store.write() as db:
            rebuilding.replay(db, own.client_id)
        build.update_totals()
        return build.totals(own, "cash")

    build.deposit(own, 1, 50)
    assert next(iter(replayed().items())) == (3, 150)

    build.execute(transaction.delete().filter_by(type=TransactionType.BUY))
    assert replayed() == {}


def test_stored_rows_that_lack_their_pair_are_not_valued_one_to_one(build):
    own, _ = holder(build)
    build.rebuild()
    build.execute(security.update().values(currency="USD"))
    with build.desk.store.write() as db:
        invalidation.outdate_totals(db, own.client_id)

    build.update_totals()

    assert build.rows(currency_pair, "id") == []
    assert list(build.totals(own, "cash")) == [3]


def test_a_failing_client_does_not_hold_up_those_valued_with_it(build):
    (broken, _), (sound, _) = holder(build, name="Broken"), holder(build)
    build.rebuild()
    build.execute(position.update().filter_by(client_id=broken.client_id).values(security_id=404))
    travel_to(13)

    cause = build.update_totals(ends=State.FAILED)

    assert (
        cause == f"Failed for Broken ({broken.client_id}): Security 404 is held but does not exist."
    )
    assert (build.watermark(broken), build.watermark(sound)) == (13, 14)


def test_a_booking_made_while_the_totals_are_computed_is_not_passed_over(build, monkeypatch):
    (own, _), (other, _) = holder(build), holder(build)
    build.rebuild()
    travel_to(13)
    compute, pending = valuation.daily_totals, [5]

    def compute_while_someone_books(inputs):
        if pending:
            build.deposit(own, 10, pending.pop())
            with build.desk.store.write() as db:
                rebuilding.replay(db, own.client_id)
        return compute(inputs)

    monkeypatch.setattr(valuation, "daily_totals", compute_while_someone_books)

    assert build.update_totals() == "2 clients, 5 days"
    assert [build.totals(own, "cash")[on] for on in (9, 10, 13)] == [90, 95, 95]
    assert build.totals(other, "cash")[13] == 90
