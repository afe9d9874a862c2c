from dataclasses import replace
from datetime import date, timedelta

import pytest

from gtdesk.desk import orders, schedules
from gtdesk.desk.importing import import_file
from gtdesk.desk.installations.own import OwnInstallation
from gtdesk.engine.worker import WorkerRun
from gtdesk.errors import Cancelled, DeskError
from gtdesk.ledger.codes import TransactionType as Type
from gtdesk.orders import amounts, execution
from gtdesk.orders.settings import MOST_TRANSACTIONS, QUOTE_TOLERANCE
from gtdesk.orders.terms import CashTerms, DayPosition, Recurrence, RepeatUnit, WeekendAdjust
from gtdesk.queue import State
from gtdesk.queue.catalogue import Catalogue
from gtdesk.store.schema import accounts, calendars, feeds, market
from gtdesk.store.schema.bookings import order_failure, security_order, transaction
from gtdesk.store.schema.holdings import balance, position
from gtdesk.store.schema.messages import message
from gtdesk.store.schema.users import client, user
from gtdesk.tasks.clients import EXECUTE_ORDERS
from tests.clients import killed_tasks
from tests.support import FAMILY
from tests.support.ledger import CFD, Builder, day, travel_to
from tests.support.orders import cash_order, daily, order_of, trade_order
from tests.support.running import all_tasks, queue, work_off, work_off_here


def execute(build, on, ends=State.EXECUTED):
    travel_to(on, hour=6)
    task_id = queue(build.desk, EXECUTE_ORDERS)
    (row,) = (row for row in work_off_here(build.desk) if row.id == task_id)
    assert row.state is ends, row.summary
    return row.summary


def booked(build, order_id, *keys):
    return build.rows(transaction, "day", *keys, standing_order_id=order_id)


def reasons(build, order_id):
    return [(each.day, each.reason) for each in orders.failures_of(build.desk, order_id)]


def connect(build, instrument_id):
    connected = market.instrument.update().values(history_connector="gt.datafeed.yahoo")
    build.execute(connected.filter_by(id=instrument_id))


@pytest.fixture
def owner(build):
    owner = build.client()
    build.deposit(owner, -100, 10_000)
    build.rebuild()
    return owner


def test_missed_dates_are_caught_up_once_and_the_totals_follow(desk):
    build = Builder(desk)
    owner = build.client()
    month_ends = Recurrence(valid_from=date(2026, 1, 31), day_position=DayPosition.LAST)
    rent = cash_order(
        build, owner, 100, month_ends, weekend_move=WeekendAdjust.EARLIER, note="Rent"
    )

    assert execute(build, 40) == "3 dates booked"
    assert execute(build, 40) == "No standing order is due"

    days = [date(2026, 1, 30), date(2026, 2, 27), date(2026, 3, 31)]
    assert booked(build, rent, "amount", "note") == [(each, 100, "Rent") for each in days]
    (row,) = orders.listing(desk)
    assert (row.order.last_day, row.order.next_day) == (days[-1], date(2026, 4, 30))
    first_run, totals, _second_run = all_tasks(desk)
    assert (totals.type.id, totals.entity_id, totals.state) == (55, owner.client_id, State.WAITING)
    assert totals.parent_id == first_run.id
    assert timedelta(minutes=5) <= totals.due_at - first_run.started_at < timedelta(minutes=6)
    assert build.rows(balance, "balance") == [(100,), (200,), (300,)]


@pytest.mark.parametrize(
    ("recurrence", "second", "third"),
    [
        ({"repeat_unit": RepeatUnit.DAYS, "repeat_interval": 10}, "2027-02-08", "2027-02-18"),
        ({"repeat_interval": 3, "day_of_month": 15}, "2027-04-15", "2027-07-15"),
        ({"day_position": DayPosition.FIRST}, "2027-02-01", "2027-03-01"),
        (
            {"repeat_unit": RepeatUnit.YEARS, "month": 2, "day_position": DayPosition.LAST},
            "2028-02-29",
            "2029-02-28",
        ),
        (
            {"repeat_unit": RepeatUnit.YEARS, "repeat_interval": 2, "day_of_month": 5},
            "2029-01-05",
            "2031-01-05",
        ),
    ],
)
def test_dates_count_from_the_start_even_if_that_is_in_the_future(
    build, owner, recurrence, second, third
):
    travel_to(2)
    recurrence = Recurrence(valid_from=date(2027, 1, 29), **recurrence)
    order_id = cash_order(build, owner, 1, recurrence, valid_until=date.fromisoformat(third))
    coming = orders.next_dates(build.desk, order_id)
    assert [str(each.scheduled) for each in coming] == ["2027-01-29", second, third]


def test_a_security_order_moves_to_a_trading_day_and_is_not_booked_early(build, owner):
    for holiday in (34, 37):  # Good Friday and Easter Monday
        build.holiday(holiday)
    share = build.security(closes={-59: 9, -57: 9, 33: 10, 38: 11})
    once = {"units": 1, "valid_until": day(34)}
    earlier, later = (
        trade_order(build, owner, share, daily(34), weekend_move=move, **once)
        for move in WeekendAdjust
    )
    new_year = Recurrence(valid_from=date(2026, 1, 1), day_of_month=1, repeat_interval=12)
    build.execute(calendars.candidate_day.delete().filter_by(day=new_year.valid_from))
    first = trade_order(build, owner, share, new_year, units=1)

    execute(build, 37)
    assert booked(build, later) == []
    assert execute(build, 38) == "1 order waits for a close"
    execute(build, 39)

    assert booked(build, earlier, "price") == [(date(2026, 4, 2), 10)]
    assert booked(build, later, "price") == [(date(2026, 4, 7), 11)]
    assert booked(build, first) == [(date(2026, 1, 2),)]


def test_a_date_is_not_booked_before_both_its_scheduled_and_its_moved_day(build, owner):
    for move in WeekendAdjust:
        cash_order(build, owner, 1, daily(7, 30), weekend_move=move)  # a Saturday
    summaries = [execute(build, on) for on in (6, 7, 9)]
    assert summaries == ["No standing order is due", "1 date booked", "1 date booked"]


def test_a_trading_day_is_sought_for_ten_weekdays(build, owner):
    for holiday in range(2, 14):
        build.holiday(holiday)
    share, once = (
        build.security(closes={2: 1, 16: 1}),
        {"units": 1, "weekend_move": WeekendAdjust.LATER},
    )
    far, near = (trade_order(build, owner, share, daily(on, 30), **once) for on in (2, 3))

    execute(build, 17)

    assert "no trading day near" in reasons(build, far)[0][1]
    assert booked(build, near) == [(day(16),)]


def test_a_cash_order_moves_for_new_year_and_for_no_other_holiday(build, owner):
    build.holiday(34)
    new_year = Recurrence(valid_from=date(2026, 1, 1), day_of_month=1, repeat_interval=12)
    rhythms = (new_year, daily(34, 30))
    order_ids = [
        cash_order(build, owner, 1, each, weekend_move=WeekendAdjust.LATER) for each in rhythms
    ]
    execute(build, 35)
    assert [booked(build, each) for each in order_ids] == [[(date(2026, 1, 2),)], [(day(34),)]]


@pytest.mark.parametrize(
    ("type_", "terms", "amount"),
    [
        (Type.FEE, {"currency": "USD", "amount_formula": "a * r * 1.019"}, -18.34),
        (Type.WITHDRAWAL, {"currency": "USD"}, -18),
        (Type.WITHDRAWAL, {"amount_formula": "-a / 3"}, -6.67),
        (Type.INTEREST, {}, 20),
    ],
)
def test_cash_amounts(build, owner, type_, terms, amount):
    build.pair("USD", "CHF", {2: 0.9})
    order_id = order_of(build, owner, type_, CashTerms(amount=20, **terms), daily(2, 30), cost=1)
    execute(build, 3)
    cost = 1 if type_ is Type.WITHDRAWAL else None
    assert booked(build, order_id, "amount", "cost", "rate") == [(day(2), amount, cost, None)]


@pytest.mark.parametrize(
    ("terms", "units", "amount"),
    [
        ({"amount": 1000, "amount_includes_costs": True, "fractional_units": False}, 20, -979.70),
        ({"amount": 1000, "amount_includes_costs": True}, 20.41237113, -999.90),
        ({"amount": 970, "tax_formula": "u * q / 100", "cost": 2}, 20, -981.70),
        ({"units": 2, "tax": 1}, 2, -103),
        ({"amount": 1000, "amount_includes_costs": True, "tax": 30, "cost": 0}, 20, -1000),
        ({"amount": 96, "fractional_units": False}, 1, -53.5),
    ],
)
def test_security_amounts(build, owner, terms, units, amount):
    share, formula = build.security(closes={2: 48.5}), "MAX(5, a * 0.01)"
    plan = trade_order(build, owner, share, daily(2, 30), cost_formula=formula, **terms)
    execute(build, 3)
    assert booked(build, plan, "units", "price", "amount") == [(day(2), units, 48.5, amount)]
    assert build.rows(position, "units") == [(units,)]


def test_a_foreign_security_is_converted_at_its_price_before_a_later_split(build, owner):
    share, pair = build.security("USD", closes={2: 25}), build.pair("USD", "CHF", {2: 0.9})
    build.split(share, 4, 1, 4)
    plan = trade_order(build, owner, share, daily(2, 30), amount=200)
    build.execute(security_order.update().values(pair_id=None))  # as GT leaves it
    execute(build, 5)
    figures = booked(build, plan, "units", "price", "pair_id", "rate", "amount")
    assert figures == [(day(2), 2, 100, pair, 0.9, -180)]


@pytest.mark.parametrize(
    ("on", "tolerance", "price"),
    [(10, 0, None), (11, 1, None), (11, -2, 9), (11, 2, 13), (10, 3, 9)],
)
def test_the_tolerance_says_which_neighbouring_close_counts(build, owner, on, tolerance, price):
    share = build.security(closes={9: 9, 13: 13})
    build.pair("USD", "CHF", {9: 9, 13: 13})
    terms = {"recurrence": daily(on, 30), "quote_tolerance_days": tolerance}
    plan = trade_order(build, owner, share, units=1, **terms)
    dollar = order_of(build, owner, Type.DEPOSIT, CashTerms(amount=1, currency="USD"), **terms)
    execute(build, 20)
    expected = [(day(on), price)] if price else []
    assert booked(build, plan, "price") == booked(build, dollar, "amount") == expected


def test_being_offline_costs_no_execution_and_books_no_older_price(build, owner):
    share = build.security(closes={2: 10})
    connect(build, share)
    build.trade(owner, share, 2, 1000, 10)  # all the cash there is
    terms = {"units": 10, "quote_tolerance_days": -3}
    sale = trade_order(build, owner, share, daily(3, 30), Type.SELL, **terms)
    rent = cash_order(build, owner, 100, daily(4, 30), Type.WITHDRAWAL)
    build.desk.offline = True

    assert execute(build, 20) == "2 orders wait for a close"
    assert orders.listing(build.desk)[0].status is orders.OrderStatus.WAITING
    build.closes(share, {3: 12})
    assert execute(build, 20) == "2 dates booked"

    assert booked(build, sale, "amount") == [(day(3), 120)]
    assert booked(build, rent, "amount") == [(day(4), -100)]


def test_only_what_a_waiting_order_could_cover_waits_with_it(build, owner):
    awaited, other = (build.security("USD", closes={2: 1, 3: 1}) for _ in range(2))
    connect(build, build.pair("USD", "CHF"))
    dollars = replace(build.portfolio(owner.client_id, "USD"), securities=owner.securities)
    trade_order(build, owner, awaited, daily(2, 30), units=1)
    order_of(build, owner, Type.DEPOSIT, CashTerms(amount=9, currency="USD"), daily(2, 30))
    for share in (awaited, other):
        trade_order(build, dollars, share, daily(3, 30), Type.SELL, units=1)
    cash_order(build, build.portfolio(owner.client_id, "CHF"), 1, daily(3, 30), Type.WITHDRAWAL)

    execute(build, 5)

    failed = [bool(row.failures) for row in orders.listing(build.desk)]
    assert failed == [False, False, False, True, True]


def test_a_missing_close_is_skipped_and_told_and_can_be_retried_once(build, owner):
    reader = build.add(user, client_id=owner.client_id, nickname="reader")
    share = build.security(name="Fund", closes={2: 10, 4: 12})
    connect(build, share)
    plan = trade_order(build, owner, share, daily(2), units=1)

    assert execute(build, 6) == "2 dates booked, 1 date failed, 1 order waits for a close"
    assert reasons(build, plan) == [(day(3), "Fund has no close for 2026-03-03.")]
    ((body,),) = build.rows(message, "body", side="R", recipient_id=reader)
    assert "2026-03-03, Purchase Fund (Cash 3): Fund has no close" in body

    failure_ids = [each.id for each in orders.failures_of(build.desk, plan)]
    with pytest.raises(DeskError, match="no close"):
        orders.retry(build.desk, failure_ids)
    build.closes(share, {3: 11})
    for _click in range(2):
        orders.retry(build.desk, failure_ids)
    assert booked(build, plan, "price") == [(day(2), 10), (day(3), 11), (day(4), 12)]
    assert reasons(build, plan) == []


def test_a_period_price_is_a_close_and_a_failure_is_in_its_readers_language(build, owner):
    build.add(user, client_id=owner.client_id, nickname="reader", locale="de-CH")
    share = build.security(name="Fund")
    build.add(market.period_price, security_id=share, first_day=day(3), last_day=day(3), price=7)
    plan = trade_order(build, owner, share, daily(2), units=1, valid_until=day(4))

    execute(build, 5)

    assert booked(build, plan, "price") == [(day(3), 7)]
    assert [reason.startswith("Fund hat") for _day, reason in reasons(build, plan)] == [True] * 2


def test_no_close_is_awaited_once_the_security_has_ended_or_was_updated(build, owner):
    ended, updated = build.security(active_until=day(1)), build.security()
    ending = build.security(active_until=day(2))
    build.execute(feeds.history_update.insert().values(instrument_id=updated, last_day=day(2)))
    for share in (ended, updated, ending):
        connect(build, share)
        trade_order(build, owner, share, daily(2, 30), units=1)

    assert execute(build, 5) == "1 date failed, 2 orders wait for a close"
    build.execute(feeds.history_update.update().values(last_day=day(3)))
    assert execute(build, 5) == "1 date failed, 1 order waits for a close"


def test_a_refused_date_is_recorded_and_holds_up_no_other(build, owner, monkeypatch):
    share, closed = build.security(closes={2: 50}), build.portfolio(owner.client_id, "CHF")
    build.execute(accounts.portfolio.update().filter_by(id=closed.id).values(closed_until=day(2)))
    build.pair("USD", "CHF")  # without a connector, so no rate is still to come
    once, foreign = daily(2, 30), build.security("EUR", closes={2: 50})
    refused = {
        "EUR/CHF does not exist": trade_order(build, owner, foreign, once, units=1),
        "overdrawn": cash_order(build, owner, 20_000, once, Type.WITHDRAWAL),
        "closed up to": cash_order(build, closed, 5, once),
        "would hold -1 units": trade_order(build, owner, share, once, Type.SELL, units=1),
        "divides by zero": trade_order(
            build, owner, share, once, units=1, cost_formula="a / (u - 1)"
        ),
        "not enough": trade_order(build, owner, share, once, amount=9, fractional_units=False),
        "USD/CHF has no close": order_of(
            build, owner, Type.DEPOSIT, CashTerms(amount=1, currency="USD"), once
        ),
    }
    build.execute(security_order.update().values(pair_id=None))  # as GT leaves it
    build.execute(market.currency_pair.delete().filter_by(from_currency="EUR"))
    fine = cash_order(build, build.client(), 5, once)

    assert execute(build, 3) == "1 date booked, 7 dates failed"
    for cause, order_id in refused.items():
        ((_day, reason),) = reasons(build, order_id)
        assert cause in reason
    assert {row.order.next_day for row in orders.listing(build.desk)} == {day(32)}
    assert len(build.rows(message, "id", side="R")) == 1  # to the administrator, for want of a user

    monkeypatch.setattr(amounts, "cash_amount", lambda *arguments: 1 / 0)
    execute(build, 33)
    ((trace,),) = build.rows(order_failure, "trace", order_id=fine)
    assert "ZeroDivisionError" in trace


def test_a_deposit_pays_for_a_purchase_of_the_same_day(build):
    owner, share = build.client(), build.security(closes={2: 10, 3: 10, 4: 10})
    trade_order(build, owner, share, daily(2), units=10, valid_until=day(4))
    for type_ in (Type.DEPOSIT, Type.INTEREST):
        cash_order(build, owner, 50, daily(2), type_, valid_until=day(4))
    assert execute(build, 9) == "9 dates booked"
    ends = {(row.status, row.order.next_day) for row in orders.listing(build.desk)}
    assert ends == {(orders.OrderStatus.INACTIVE, None)}


def test_a_simulation_is_left_out_and_the_limit_stops_an_order_where_it_is(build, owner):
    simulation = build.client()
    build.execute(client.update().filter_by(id=simulation.client_id).values(kind=1))
    build.deposit(simulation, 2, 1)  # counts for no other client
    simulated, saving = (cash_order(build, each, 1, daily(2)) for each in (simulation, owner))
    with build.desk.store.write() as db:
        MOST_TRANSACTIONS.write(db, 3)

    assert "limit of transactions" in execute(build, 5, ends=State.FAILED)
    with build.desk.store.write() as db:
        MOST_TRANSACTIONS.reset(db)
    assert execute(build, 5) == "2 dates booked"

    assert booked(build, saving) == [(day(each),) for each in (2, 3, 4, 5)]
    assert booked(build, simulated) == []


def test_an_edit_never_repeats_a_date_and_a_deletion_keeps_the_bookings(build, owner):
    recurrence = Recurrence(valid_from=day(7), day_of_month=7)  # a Saturday
    order_id = cash_order(
        build, owner, 1, recurrence, weekend_move=WeekendAdjust.EARLIER, valid_until=day(7)
    )
    (stale,) = orders.listing(build.desk)
    execute(build, 9)

    def next_day_after(**changes):
        orders.save(build.desk, replace(stale.order, valid_until=day(99), **changes))
        return orders.listing(build.desk)[0].order.next_day

    assert next_day_after(weekend_move=WeekendAdjust.LATER) == date(2026, 4, 7)
    assert next_day_after(recurrence=replace(recurrence, day_of_month=20)) == date(2026, 4, 20)
    assert next_day_after(recurrence=daily(7, 7)) == day(14)
    orders.delete(build.desk, [order_id])
    assert (orders.listing(build.desk), booked(build, None)[-1]) == ([], (day(6),))


def test_an_order_that_could_never_be_executed_is_not_saved(build, owner):
    share, contract = build.security(), build.security(instrument_kind=CFD)
    with build.desk.store.write() as db:
        QUOTE_TOLERANCE.write(db, "-3:1")
    for security_id, terms, cause in [
        (share, {}, "either a quantity or an amount"),
        (share, {"units": -1}, "greater than zero"),
        (share, {"units": 1, "cost_formula": "__import__(1)"}, "no function"),
        (share, {"units": 1, "valid_until": day(1)}, "ends before"),
        (share, {"units": 1, "quote_tolerance_days": 2}, "tolerance"),
        (share, {"units": 1, "security_account_id": build.client().securities}, "same client"),
        (contract, {"units": 1}, "margin instrument"),
    ]:
        with pytest.raises(DeskError, match=cause):
            trade_order(build, owner, security_id, daily(2), **terms)


def test_an_imported_copy_does_not_execute_by_itself(local_desk):
    assert orders.schedule_state(local_desk) is schedules.ScheduleState.ON
    import_file(local_desk, FAMILY / "export-one-tenant.zip")
    assert orders.schedule_state(local_desk) is schedules.ScheduleState.OFF_IN_COPY


@pytest.mark.parametrize("step", ["check_stop", "write"])  # an interrupt, or a lost claim
def test_a_run_that_is_stopped_keeps_what_is_booked(build, owner, monkeypatch, step):
    saving, take = cash_order(build, owner, 1, daily(-50)), getattr(WorkerRun, step)

    def stop_once_booked(run):
        if booked(build, saving):
            raise Cancelled
        return take(run)

    with monkeypatch.context() as patch:
        patch.setattr(WorkerRun, step, stop_once_booked)
        execute(build, 2, ends=State.INTERRUPTED)

    assert len(booked(build, saving)) == execution.DATES_AT_ONCE
    assert execute(build, 2) == "3 dates booked"


def test_each_date_is_booked_exactly_once_though_the_worker_is_killed(desk):
    build, weeks = Builder(desk), execution.DATES_AT_ONCE + 3
    owner, mondays = build.client(), [(day(-5 - 7 * week),) for week in reversed(range(weeks))]
    saving = cash_order(build, owner, 1, daily(2 - 7 * weeks, 7), valid_until=day(-5))
    doomed = replace(
        desk, installation=OwnInstallation(desk.store, Catalogue(killed_tasks.__name__))
    )
    queue(doomed, killed_tasks.killed_orders)

    killed, _totals, repeated = work_off(doomed)

    assert (killed.state, repeated.summary) == (State.FAILED, "3 dates booked")
    assert "worker process died" in killed.summary
    assert booked(build, saving) == mondays
    assert build.rows(balance, "balance", last_day=None) == [(weeks,)]
