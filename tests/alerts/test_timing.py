"""When alerts are checked, and on which quotes."""

from dataclasses import replace
from datetime import time, timedelta
from itertools import product

import pytest
from sqlalchemy import update

from gtdesk import clock
from gtdesk.alerts import windows
from gtdesk.alerts.codes import AlertKind, Outcome
from gtdesk.alerts.settings import INTERVAL_HOURS
from gtdesk.desk import alerts
from gtdesk.desk import tasks as desk_tasks
from gtdesk.engine.scheduler import Scheduler
from gtdesk.errors import DeskError
from gtdesk.market.connectors.twelve_data import TWELVE_DATA_KEY
from gtdesk.queue import State
from gtdesk.queue.catalogue import Catalogue
from gtdesk.store.schema.alerts import strategy
from gtdesk.store.schema.calendars import exchange
from gtdesk.store.schema.market import asset_class
from gtdesk.store.schema.tasks import task
from tests.support.alerts import moment
from tests.support.ledger import CFD, day
from tests.support.running import (
    all_tasks,
    dispatcher_of,
    eventually,
    performed_here,
    reaches,
    running_engine,
    work_off_here,
)
from tests.support.web import STALL, Reply

PRICE = AlertKind.PRICE


def scheduled_runs(stage, hours, *, works=True):
    """The times at which the real scheduler queues the task within these hours of a Tuesday."""
    scheduler = Scheduler(stage.desk.store, Catalogue("gtdesk.tasks.alerts"), ())
    for hour, minute in product(hours, range(0, 60, 5)):
        clock.travel_to(moment(17, hour, minute))
        scheduler.serve()
        if works and stage.build.rows(task, "id", state=State.WAITING.value):
            clock.travel_to(moment(17, hour, minute + 1))
            work_off_here(stage.desk)
    return [f"{row.created_at:%H:%M}" for row in all_tasks(stage.desk)]


def test_a_trading_day_has_a_check_per_interval_and_one_after_the_close(stage):
    stage.alert(PRICE, upperValue=120)
    stage.alert(PRICE, lowerValue=80)

    assert scheduled_runs(stage, range(8, 19)) == ["09:00", "13:05", "17:15"]
    assert stage.asked == ["Acme"] * 3


def test_while_one_task_waits_no_second_is_queued(stage):
    stage.alert(PRICE, upperValue=120)
    assert scheduled_runs(stage, (8, 9), works=False) == ["09:00"]
    desk_tasks.add(stage.desk, 50)
    assert len(all_tasks(stage.desk)) == 1
    assert stage.asked == []


def test_nor_is_one_queued_behind_evaluate_now(stage):
    stage.alert(PRICE, upperValue=120)
    alerts.evaluate_now(stage.desk)
    assert not stage.is_due(16, 10)


def test_offline_the_task_waits_unless_it_can_only_clean_up(stage):
    id_ = stage.alert(PRICE, upperValue=120)
    unevaluated = stage.alert(PRICE, upperValue=130)
    stage.build.execute(update(strategy).filter_by(id=unevaluated).values(kind=1))  # rebalancing
    stage.desk.offline = True
    desk_tasks.add(stage.desk, 50)
    assert work_off_here(stage.desk)[0].state is State.WAITING

    alerts.switch(stage.desk, [id_], on=False)
    dispatcher = dispatcher_of(replace(stage.desk, offline=True))
    (claimed,) = dispatcher.turn([]).claimed
    alerts.switch(stage.desk, [id_], on=True)
    assert performed_here(stage.desk, claimed).outcome.summary == "0 alerts evaluated"
    assert stage.asked == []


def test_a_missing_key_is_named(stage):
    stage.alert(PRICE, upperValue=120)
    TWELVE_DATA_KEY.forget(stage.desk.store.name)
    assert stage.check(16, 10) == "0 alerts evaluated, 1 is unavailable"
    assert TWELVE_DATA_KEY.variable in stage.outcomes[0][1]


def test_nothing_is_due_without_an_active_alert_on_a_traded_security(stage):
    assert not stage.is_due(16, 10)
    stage.alert(PRICE, stage.security("Expired", active_until=day(13)), upperValue=120)
    id_ = stage.alert(PRICE, upperValue=120)
    stage.build.holiday(17)

    assert stage.is_due(16, 10)
    assert not any(stage.is_due(*when) for when in ((16, 8, 59), (16, 23), (17, 10), (21, 10)))
    assert stage.outcomes[0] == (None, "The stock exchange is closed.")
    alerts.switch(stage.desk, [id_], on=False)
    assert not stage.is_due(16, 10)


def test_a_cryptocurrency_is_checked_on_all_days_at_the_interval_that_is_set(stage):
    coin = stage.security("Bitcoin", instrument_kind=CFD)
    stage.build.execute(update(asset_class).filter_by(instrument_kind=CFD).values(category=8))
    stage.alert(PRICE, coin, upperValue=120)
    stage.alert(PRICE, stage.security("Index CFD", instrument_kind=CFD), upperValue=120)

    assert stage.check(22, 3) == "1 alert evaluated"
    assert not stage.is_due(22, 5, 5)
    assert stage.check(22, 5, 5) == "0 alerts evaluated"
    with stage.desk.store.write() as db:
        for hours in (1, 7):
            with pytest.raises(DeskError, match="2 to 6"):
                INTERVAL_HOURS.write(db, hours)
        INTERVAL_HOURS.write(db, 2)
    assert stage.is_due(22, 5, 5)


def test_the_closing_attempt_is_made_once_and_needs_a_quote_from_the_close(stage):
    stage.alert(PRICE, upperValue=120)
    stage.age = timedelta(minutes=16)
    assert not stage.is_due(16, 17, 10)
    assert stage.check(16, 17, 15) == "0 alerts evaluated, 1 is unavailable"
    assert not stage.is_due(16, 17, 20)

    stage.age = timedelta(minutes=1)
    clock.travel_to(moment(17, 17, 5))
    stage.evaluate(100)
    assert not stage.is_due(17, 17, 15)  # it has seen the closing quote
    assert stage.is_due(18, 17, 15)


@pytest.mark.parametrize(
    ("quote", "age", "says"),
    [
        (130, timedelta(hours=4, minutes=1), "is not current"),
        (130, timedelta(hours=2), "is not current"),  # from before the open
        (130, timedelta(minutes=-5), "is not current"),
        (Reply({"close": None}), timedelta(), "no last price"),
        (Reply("Down", 503), timedelta(), "503"),
    ],
)
def test_without_a_fresh_quote_nothing_fires_and_the_side_is_kept(stage, quote, age, says):
    stage.alert(PRICE, upperValue=120)
    stage.alert(PRICE, stage.security("Other"), upperValue=120)
    stage.check(16, 10)
    stage.quotes["Acme"], stage.age = quote, age

    stage.check(17, 10)

    (outcome, reason), other = stage.outcomes
    assert (outcome, stage.notifications) == (Outcome.UNAVAILABLE, [])
    assert says in reason
    assert age or other == (Outcome.EVALUATED, None)
    assert not stage.is_due(17, 10, 5)
    stage.quotes["Acme"], stage.age = 130, timedelta()
    assert stage.check(17, 14, 5) == "2 alerts evaluated, 1 notification"


def test_evaluate_now_ignores_the_hours_but_not_freshness(stage):
    stage.alert(AlertKind.EXPRESSION, expression="price > 1")
    clock.travel_to(moment(21, 3))
    stage.age = timedelta(hours=10)
    assert stage.evaluate(100) == []
    stage.age = timedelta(hours=3)
    assert len(stage.evaluate(100)) == 1


@pytest.mark.parametrize("fault", [{"time_zone": "Atlantis"}, {"closes_at": time(9)}])
def test_an_unusable_exchange_is_recorded_without_a_download(stage, fault):
    stage.alert(PRICE, upperValue=120)
    stage.build.execute(update(exchange).values(fault))

    assert stage.check(16, 10) == "0 alerts evaluated, 1 is unavailable"
    assert stage.outcomes[0][1].startswith(("The time zone Atlantis", "The exchange opens and"))
    assert stage.asked == []
    assert not stage.is_due(16, 10, 5)


def test_an_alert_that_is_switched_off_during_the_download_does_not_fire(stage):
    id_ = stage.alert(AlertKind.EXPRESSION, expression="price > 1")
    stage.meanwhile = lambda: alerts.switch(stage.desk, [id_], on=False)
    assert stage.evaluate(100) == []


async def test_an_interrupted_check_is_due_again_after_its_lease(stage):
    stage.alert(PRICE, upperValue=120)
    stage.quotes["Acme"] = STALL
    task_id = alerts.evaluate_now(stage.desk)
    async with running_engine(stage.desk):
        await eventually(lambda: stage.asked)
        assert stage.outcomes == [(Outcome.RUNNING, None)]
        desk_tasks.interrupt(stage.desk, task_id)
        await reaches(stage.desk, task_id, State.INTERRUPTED)

    assert stage.outcomes == [(Outcome.UNAVAILABLE, "The check was cut off.")]
    assert (stage.is_due(16, 10, 30), stage.is_due(16, 10, 40)) == (False, True)


@pytest.mark.parametrize(
    ("zone", "hours", "now", "session", "phase"),
    [
        ("Australia/Sydney", (10, 16), (15, 23, 30), 16, "open"),  # on Sunday by UTC
        ("America/New_York", (9, 16), (6, 20, 30), 6, "open"),
        ("America/New_York", (9, 16), (9, 20, 30), 9, "closing"),  # now in summer time
        ("UTC", (18, 5), (21, 4, 0), 20, "open"),  # Friday's session, on Saturday
        ("UTC", (18, 5), (21, 5, 15), 20, "closing"),
        ("UTC", (18, 5), (16, 4, 0), 15, "waiting"),
        ("UTC", (9, 0), (17, 0, 15), 16, "closing"),
    ],
)
def test_sessions_follow_the_exchanges_own_clock(zone, hours, now, session, phase):
    window = windows.at_exchange(
        windows.Hours(zone, *map(time, hours)),
        lambda day: day.weekday() < 5,
        moment(*now),
        timedelta(hours=4),
    )
    found = "waiting" if window.waiting else "closing" if window.closed_at else "open"
    assert (window.today, found) == (day(session), phase)
