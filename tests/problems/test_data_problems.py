"""Problems of prices, calendars, holdings and standing orders. Today is Monday, 16 March 2026."""

from datetime import date, timedelta

import pytest
from sqlalchemy import delete, insert, update

from gtdesk import clock
from gtdesk.desk import connectors, histories, incident_details, incidents, orders, problems, tasks
from gtdesk.desk.inspector import Inspector
from gtdesk.i18n import RegionalFormat, set_language
from gtdesk.ledger.codes import TransactionType
from gtdesk.market.codes import Feed
from gtdesk.market.connectors.yahoo import YAHOO
from gtdesk.market.price_health import PriceGrouping
from gtdesk.market.prices import Close
from gtdesk.orders.terms import CashTerms, Order, Recurrence, RepeatUnit
from gtdesk.problems.problem import Severity
from gtdesk.queue import State
from gtdesk.settings import IS_IMPORTED_COPY
from gtdesk.store.schema import calendars, market
from gtdesk.store.schema.bookings import order_failure
from gtdesk.store.schema.feeds import feed_failure
from gtdesk.store.schema.holdings import balance
from gtdesk.store.schema.tasks import task
from tests.support.bookings import book, cash, catch_up, trade, waiting
from tests.support.calendars import add_rule_set
from tests.support.ledger import Builder, day, travel_to
from tests.support.problems import found, kinds, report_of

DAYS = (2, 3, 4, 5, 6, 9, 10, 11, 12, 13)


@pytest.fixture
def build(private_home, desk):
    travel_to(16, hour=9)
    return Builder(desk)


def held(build, *closes_by_security, connector=None):
    """A client that holds one security for each list of days with a close."""
    own = build.client(name="Family")
    ids = [
        build.security(name=f"Share {number}", closes=dict.fromkeys(days, 10))
        for number, days in enumerate(closes_by_security)
    ]
    build.execute(update(market.instrument).values(history_connector=connector))
    book(build.desk, cash(own, 2, 1000), *(trade(own, id_, 2, 1, 10) for id_ in ids))
    catch_up(build.desk)
    return own, ids


def test_closes_are_stale_after_three_trading_days_of_their_exchange(build):
    _own, (_current, _two_days, late) = held(build, DAYS, DAYS[:-2], DAYS[:-3], connector=YAHOO.id)
    build.security(name="Not held", closes={2: 10})
    (stale,) = report_of(build.desk).problems
    assert (stale.kind, stale.summary) == ("PRICES_STALE", "No close since 2026-03-10: Share 2.")
    assert (stale.since_text, stale.objects[0][:2]) == ("2026-03-11", ("Security", late))
    assert problems.chart(build.desk, stale).values == (10,) * 7 + (None,) * 3
    problems.repair(build.desk, stale.repair)
    assert [row[0] for row in waiting(build.desk)] == [30]

    build.holiday(12)
    assert "PRICES_STALE" not in kinds(build.desk)


def test_missing_closes_lead_to_their_set_up_or_name_the_last_failure(build):
    _own, (_current, late) = held(build, DAYS, ())
    assert found(build.desk, "PRICES_STALE")[0].destination.text == "Set up the prices"

    build.execute(update(market.instrument).values(history_connector=YAHOO.id))
    noted = {"instrument_id": late, "feed": int(Feed.HISTORY), "failed_at": clock.now()}
    build.execute(insert(feed_failure).values(**noted, cause="It accepts no connection."))
    (stale,) = found(build.desk, "PRICES_STALE")
    assert (stale.details, stale.destination.text) == (("It accepts no connection.",), "")


def test_a_dead_connector_is_one_problem_and_spreads_past_its_acknowledgement(build):
    desk = build.desk
    _own, (current, *dead) = held(build, DAYS, *[DAYS[:3]] * 5, connector=YAHOO.id)
    (stale,) = report_of(desk).problems
    assert stale.summary == "No close since 2026-03-04: Share 1, Share 2, Share 3 and 2 more."

    failures = update(market.instrument).values(history_failures=4)
    build.execute(failures.where(market.instrument.c.id.in_(dead)))
    (failing,) = report_of(desk).problems
    assert (failing.kind, failing.severity) == ("CONNECTOR_FAILING", Severity.CRITICAL)
    problems.acknowledge(desk, [failing])
    assert kinds(desk) == []
    build.execute(failures.filter_by(id=current))
    (failing,) = report_of(desk).open_problems

    problems.repair(desk, failing.repair)
    assert [row[:2] for row in waiting(desk)] == [(49, YAHOO.title), (30, None)]


def test_an_old_copy_says_so_once_and_is_judged_by_its_own_time(build):
    held(build, DAYS, DAYS, DAYS[:2], connector=YAHOO.id)
    travel_to(400)
    assert found(build.desk, "PRICES_STALE")[0].severity is Severity.CRITICAL
    with build.desk.store.write() as db:
        IS_IMPORTED_COPY.write(db, True)
        db.execute(delete(calendars.candidate_day).where(calendars.candidate_day.c.day > day(30)))
    assert found(build.desk, "CALENDAR_ENDS") == []
    assert [(each.severity, each.summary) for each in found(build.desk, "PRICES_STALE")] == [
        (Severity.WARNING, "The prices of this copy end on 2026-03-13."),
        (Severity.WARNING, "No close since 2026-03-03: Share 2."),
    ]


def test_gaps_count_only_while_held_and_go_with_an_entered_close(build):
    desk = build.desk
    own, (_whole, gappy) = held(build, DAYS, (2, 3, 6, 9, 12, 13))
    book(desk, trade(own, gappy, 9, -1, 10), trade(own, gappy, 12, 1, 10))
    build.holiday(5)
    catch_up(desk)
    inspector = Inspector(desk, checks_holdings=True)
    (gap,) = inspector.report().problems
    assert gap.summary == "1 day of the last year gets no total, for lack of a close: Share 1."
    assert (gap.kind, gap.details, gap.repair) == ("PRICE_GAPS", ("2026-03-04",), None)
    histories.save_close(desk, gappy, Close(day(4), 10))
    assert "PRICE_GAPS" not in [each.kind for each in inspector.report().problems]


def test_calendars_that_end_within_a_month(build):
    held(build, DAYS)
    rules = add_rule_set(
        build.desk, "Feasts", "rules:\n  - {name: A, type: FIXED, month: 5, day: 1}"
    )
    ours = update(calendars.exchange).filter_by(id=build.exchange_id)
    build.execute(ours.values(rule_set_id=rules, calendar_known_until=day(40)))
    (ending,) = found(build.desk, "CALENDAR_ENDS")
    assert ending.summary == "The trading calendar of Test exchange ends on 2026-04-09."
    problems.repair(build.desk, ending.repair)
    catch_up(build.desk)
    assert kinds(build.desk) == []

    build.execute(delete(calendars.candidate_day).where(calendars.candidate_day.c.day > day(41)))
    assert found(build.desk, "CALENDAR_ENDS")[0].summary == "The trading days end on 2026-04-10."


def test_a_calendar_whose_index_has_too_few_closes_is_not_rebuilt_in_vain(build, monkeypatch):
    _own, (index_id,) = held(build, DAYS)
    build.execute(update(calendars.exchange).values(calendar_index_id=index_id, rule_set_id=None))
    (unbuilt,) = found(build.desk, "CALENDAR_ENDS")
    assert unbuilt.repair is None
    assert "The index of Test exchange needs more than 4,000 closes." in unbuilt.advice

    monkeypatch.setattr("gtdesk.calendars.coverage.TOO_FEW_PRICES", len(DAYS) - 1)
    (unbuilt,) = found(build.desk, "CALENDAR_ENDS")
    assert [each.type.id for each in unbuilt.repair.tasks] == [42]


def test_a_deleted_split_leaves_a_negative_holding(build):
    own, (share,) = held(build, DAYS)
    build.split(share, 5, 1, 4)
    build.trade(own, share, 10, -3, 10)
    assert found(build.desk, "NEGATIVE_HOLDING") == []
    build.execute(delete(market.split))
    (negative,) = found(build.desk, "NEGATIVE_HOLDING")
    assert negative.summary == "From 2026-03-10, more of Share 0 is sold than was held, by Family."
    assert negative.details == ("Family: -2 units at the lowest.",)


def test_deviating_holdings_are_repaired_and_checked_again(build):
    desk = build.desk
    own, _ids = held(build, DAYS)
    build.execute(update(balance).values(balance=7))
    inspector = Inspector(desk)
    assert kinds(desk) == ["HOLDINGS_DEVIATE"]
    problems.repair(desk, inspector.report().problems[0].repair)  # no check has run yet
    catch_up(desk)
    (deviation,) = inspector.report().problems
    assert ("Tenant", own.client_id, "Family") in deviation.objects
    problems.repair(desk, deviation.repair)
    catch_up(desk)
    assert inspector.report().problems == ()


def unapplied_split(build):
    """Returns the row id of the failed rebuild behind it."""
    _own, (share,) = held(build, DAYS)
    build.split(share, 5, 1, 2)
    build.execute(update(market.price).values(close=5))
    failed = tasks.add(build.desk, 36, "Security", share)
    trace = "java.io.IOException: No space left on device"
    build.execute(update(task).filter_by(id=failed).values(state=State.FAILED, short_trace=trace))
    build.check()
    return failed


def test_an_incident_and_the_failure_behind_it_are_one_problem(build):
    desk, failed = build.desk, unapplied_split(build)

    (problem,) = report_of(desk).problems
    assert ("Task", failed) in [each[:2] for each in problem.objects]
    assert "The disk is full." in problem.advice
    assert problem.repair.text == "Rebuild the holdings of Share 0"
    course = problems.chart(desk, problem)
    assert course.expected[-1] == 2 * course.stored[-1] > 0
    travel_to(99)
    assert problems.chart(desk, problem).days[-1] == day(99)
    travel_to(16, hour=10)

    problems.acknowledge(desk, [problem])
    assert [each.is_acknowledged for each in report_of(desk).problems] == [True]
    tasks.unacknowledge(desk, [failed])
    assert kinds(desk) == ["TASK_FAILED"]


def test_a_split_is_wrong_since_its_day_and_its_repair_is_not_its_reason(build):
    tasks.delete(desk := build.desk, [unapplied_split(build)])
    (problem,) = found(desk, "HOLDINGS_DEVIATE")
    assert (problem.since_text, incidents.kept(desk)[0].date) == ("2026-03-05", day(2))
    set_language("en", RegionalFormat(".", ",", "%d.%m.%Y"))
    assert problem.since_text == "05.03.2026"

    queued = problems.repair(desk, problem.repair)
    (repaired,) = found(desk, "HOLDINGS_DEVIATE")
    assert (repaired.advice, list(repaired.repair_task_ids)) == (problem.advice, queued)
    assert incident_details.repairs(desk)[0].since == day(5)


def test_an_incident_of_several_clients_names_them(build):
    _own, (share,) = held(build, DAYS)
    other = build.client(name="Miller")
    book(build.desk, cash(other, 2, 100), trade(other, share, 2, 1, 10))
    build.split(share, 5, 1, 2)
    assert found(build.desk, "HOLDINGS_DEVIATE")[0].details == ("Clients: Family, Miller.",)


def test_the_costliest_incident_comes_first_though_it_is_older(build):
    own, _ids = held(build, DAYS)
    build.book(own, TransactionType.FEE, 4, -900)
    build.book(own, TransactionType.FEE, 10, -1)

    assert [each.cost for each in found(build.desk, "HOLDINGS_DEVIATE")] == [900, 1]


def test_a_check_that_ends_during_the_slow_checks_is_in_the_report(build, monkeypatch):
    own, _ids = held(build, DAYS)
    build.book(own, TransactionType.FEE, 4, -900)

    def check_meanwhile(db):
        build.check()
        return []

    monkeypatch.setattr("gtdesk.ledger.overselling.oversold_positions", check_meanwhile)
    assert [each.cost for each in Inspector(build.desk).report().problems] == [900]


def test_a_failed_standing_order_is_retried(build):
    own, _ids = held(build, DAYS)
    monthly = Recurrence(valid_from=day(20), repeat_unit=RepeatUnit.DAYS, repeat_interval=30)
    order = Order(
        transaction_type=TransactionType.DEPOSIT,
        cash_account_id=own.cash,
        terms=CashTerms(amount=5),
        recurrence=monthly,
        valid_until=date(2099, 1, 1),
    )
    failure = {"order_id": orders.save(build.desk, order), "refusal": "No rate."}
    build.add(order_failure, day=day(2), created_at=clock.now() - timedelta(days=31), **failure)
    assert kinds(build.desk) == []
    build.add(order_failure, day=day(13), **failure)
    (failed,) = report_of(build.desk).problems
    assert "of Family was not booked on 2026-03-13." in failed.summary
    assert failed.advice.startswith("No rate.")
    problems.repair(build.desk, failed.repair)
    assert found(build.desk, "ORDER_FAILED") == []


def test_completeness_counts_the_trading_days_since_an_instrument_became_active(build):
    build.holiday(5)
    since = {"active_from": day(2)}
    build.security(name="Whole", closes=dict.fromkeys((1, *DAYS), 1), **since)
    gappy = build.security(name="Gappy", closes=dict.fromkeys(DAYS[3:], 1), **since)
    worn = {"history_connector": YAHOO.id, "history_failures": 4}
    build.execute(update(market.instrument).filter_by(id=gappy).values(worn))

    yahoo, by_hand = connectors.price_health(build.desk, PriceGrouping.CONNECTOR)
    assert (yahoo.name, yahoo.given_up, yahoo.missing, yahoo.trading_days) == (YAHOO.name, 1, 3, 9)
    assert (by_hand.completeness, by_hand.last_close) == (1, day(13))
    (exchange,) = connectors.price_health(build.desk, PriceGrouping.EXCHANGE)
    assert [each.name for each in exchange.members] == ["Gappy", "Whole"]
    assert exchange.completeness == 15 / 18
