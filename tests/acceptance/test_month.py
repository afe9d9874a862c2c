"""All subjects together for a month, with sleep, outages and restarts in its first two weeks.

In the suite, the tasks run in this process, and after one day the desk sleeps most of the time.
With GTDESK_DAYS=45, the whole engine with its workers meets every schedule for that many days.
"""

import os
import sys
from collections import Counter
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise

import pytest
from sqlalchemy import delete, func, select

from gtdesk import clock
from gtdesk.desk import (
    Desk,
    gtnet,
    gtnet_views,
    holdings,
    mail,
    owners,
    price_questions,
    settings,
    tasks,
)
from gtdesk.desk.automatic_backups import DAILY_KEPT, WEEKLY_KEPT
from gtdesk.market.spin_offs import SpinOff
from gtdesk.market.splits import splits_of
from gtdesk.queue import State
from gtdesk.queue.settings import RETENTION_DAYS
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.holdings import balance, daily_total, deposit, position, totals_state
from gtdesk.store.schema.messages import message
from gtdesk.store.schema.tasks import task_run
from tests.support import family
from tests.support.gtnet import change_setup
from tests.support.levels import Level
from tests.support.messages import ADMINISTRATOR_ADDRESS, tell
from tests.support.passing_time import parts_of_an_engine, scheduled_times, whole_engine
from tests.support.providers import stored_closes
from tests.support.running import all_tasks, eventually, work_off_here
from tests.support.web import Reply
from tests.support.world import APPLE, DOLLARS, HOUSEHOLD, MICROSOFT, NEIGHBOUR, PAIRS, family_world

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

HAS_WORKERS = "GTDESK_DAYS" in os.environ
DAYS = max(31, int(os.environ.get("GTDESK_DAYS", 0)))
FIRST_CALM_DAY = 17  # by then the rows of the eventful days are deleted
AWAKE_ON = (1, 2, 5)  # Tuesday, Wednesday and Saturday, and whenever something is to happen

# They keep what happens for good, or for far longer than a month. No other table may grow.
RECORDS = {
    *("historyquote", "ecb_exchange_rates", "transaction", "hold_daily_total"),
    *("hold_cashaccount_balance", "hold_cashaccount_deposit", "hold_securityaccount_security"),
    *("algo_message_alert", "mail_send_recv", "desk_mail", "gt_net_exchange_log", "desk_task_run"),
    *("ai_request_log", "desk_task_request"),
}
MOST_GROWTH_A_WEEK = {
    "store_bytes": 150_000,
    "blocks": 2_000,
    "resident_bytes": 4_000_000,
    "files": 2,
    "threads": 2,
}

GREETING = "Happy new year"
GENERAL_ELECTRIC = 3011


def day(number):
    """Day 1 is a Thursday, the first for which the family has no prices."""
    return date(2022, 12, 28) + timedelta(days=number)


def at(number, hour):
    return datetime.combine(day(number), time(hour), UTC)


class Month:
    def __init__(self, world):
        self.world, self.desk = world, world.desk
        self.running = whole_engine if HAS_WORKERS else parts_of_an_engine
        self._published_on = clock.today()

    async def until(self, settle, number, hour):
        end = at(number, hour)
        if HAS_WORKERS or number <= 2:
            moments = scheduled_times(self.desk, end)
        else:
            moments = [at(n, 10) for n in range(number + 1) if day(n).weekday() in AWAKE_ON]
        for moment in [*(each for each in moments if clock.now() < each < end), end]:
            clock.travel_to(max(moment, clock.now()))
            if self._published_on != clock.today():
                self._published_on = clock.today()
                self.world.publish()
                work_off_here(self.world.peer)
            await settle()

    async def eventful_days(self):
        desk, world, providers = self.desk, self.world, self.world.providers
        async with self.running(desk) as settle:
            await self.until(settle, 2, 4)
            self.change_currencies()
            change_setup(desk, daily_limit=500)
            gtnet.announce_maintenance(desk, at(7, 8), at(7, 9))
            gtnet.send_message(desk, [world.peer_id], GREETING)
            await self.until(settle, 3, 10)

            clock.travel_to(at(6, 9))  # asleep over a Sunday's schedules and a standing order
            await self.until(settle, 7, 1)

            providers.trouble = lambda request: Reply("", 503)
            world.mail.refused.add(ADMINISTRATOR_ADDRESS)
            tell(desk, subject="Sent during the outage")
            await self.until(settle, 8, 1)
            providers.trouble = lambda request: None
            world.mail.refused.clear()
            tasks.add(desk, 49)
            tasks.add(desk, 20)
            await self.until(settle, 8, 10)

        clock.travel_to(at(9, 7))
        with providers.unreachable():
            async with self.running(desk) as settle:
                await self.until(settle, 10, 8)

    async def remaining_days(self):
        """Returns the levels of each Saturday in the calm."""
        providers, levels = self.world.providers, []
        apple = providers.symbols["AAPL"]
        async with self.running(self.desk) as settle:
            await self.until(settle, 12, 1)
            apple.closes |= {d: close / 2 for d, close in apple.closes.items() if d >= day(12)}
            apple.splits[day(12)] = (1, 2)
            providers.calendar = [("AAPL", day(12), 1, 2)]
            await self.until(settle, 13, 10)
            apple.adjust(day(12), 1, 2)
            tasks.add(self.desk, 39, "Tenant", HOUSEHOLD)
            price_questions.save_spin_off(self.desk, GENERAL_ELECTRIC, SpinOff(day(7)))

            for number in range(FIRST_CALM_DAY, DAYS + 1, 7):
                await self.until(settle, number, 10)
                providers.requests.clear()
                levels.append(Level.of(self.desk))
            await self.until(settle, number, 11)  # for the follow-ups that wait some minutes
            await eventually(lambda: not mail.status(self.desk).undelivered)
        return levels

    def change_currencies(self):
        neighbour = next(row for row in owners.client_rows(self.desk) if row.id == NEIGHBOUR)
        in_francs = replace(neighbour.client, currency="CHF")
        owners.save_client(self.desk, in_francs, with_portfolios=True)
        portfolio = owners.portfolio_rows(self.desk)[-1].portfolio
        owners.save_portfolio(self.desk, replace(portfolio, currency="EUR"))


def derived(desk):
    """All figures of holdings and totals, by row and column."""
    figures = {}
    with desk.store.read() as db:
        for table in (balance, deposit, position, daily_total):
            key = table.c["client_id", "portfolio_id", "day"] if "id" in table.c else None
            others = [column for column in table.c if column.key not in ("id", "written_at")]
            for row in db.execute(select(table)).mappings():
                place = (table.name, *(row[column] for column in key or table.primary_key))
                figures[place] = [row[column] for column in others]
    return figures


def agree(ours, theirs):
    """But for the order in which floats were added."""
    pairs = zip(ours, theirs, strict=True)
    return all(a == b or (isinstance(a, float) and abs(a - b) < 1e-6) for a, b in pairs)


def rebuilt_from_nothing(desk):
    with desk.store.write() as db:
        for table in (balance, deposit, position, daily_total, totals_state):
            db.execute(delete(table))
    tasks.add(desk, 39)
    work_off_here(desk)
    return derived(desk)


def assert_all_types_ran_and_only_the_outage_failed(desk):
    with desk.store.read() as db:
        runs = db.execute(select(task_run)).all()
    executed = {run.type_id for run in runs if run.state == State.EXECUTED}
    assert executed == {type_.id for type_ in desk.catalogue if type_.is_runnable}
    others = [run for run in runs if run.state != State.EXECUTED]
    assert [run for run in others if "status 503" not in run.summary] == []
    assert [row for row in all_tasks(desk) if row.state is not State.EXECUTED] == []


def assert_nothing_was_missed(world):
    desk, last = world.desk, clock.today() - timedelta(days=1)
    weekdays = {day(n) for n in range(1, DAYS + 1) if day(n).weekday() < 5 and day(n) <= last}
    for id_ in (APPLE, MICROSOFT, PAIRS[0]):
        assert weekdays - {day(5)} <= stored_closes(desk, id_).keys()
    assert last in stored_closes(desk, world.fund)
    with desk.store.read() as db:
        booked = select(transaction.c.day).where(transaction.c.day >= day(1))
        booked = booked.filter_by(cash_account_id=DOLLARS).order_by(transaction.c.day)
        tuesdays = sorted(each for each in weekdays if each.weekday() == 1)
        assert db.scalars(booked).all() == sorted(2 * tuesdays)
        assert splits_of(db, APPLE)[-1].day == day(12)
        newest = select(func.max(daily_total.c.day)).group_by(daily_total.c.client_id)
        assert db.scalars(newest).all() == [last] * 4


def assert_no_message_repeats(world):
    with world.desk.store.read() as db:
        told = db.execute(select(*message.c["side", "recipient_id", "subject", "body"])).all()
    # A finding may not come again beside a new one either.
    lines = [
        (*row[:3], line)
        for row in told
        if "Alert" not in row.subject
        for line in row.body.splitlines()
    ]
    alerts = [row.body.splitlines()[-1] for row in told if "Alert" in row.subject]
    emails = [(email["Subject"], email.get_content()) for email in world.mail.emails]
    at_the_peer = [
        each.id
        for each in gtnet_views.threads(world.peer, world.id_at_peer)
        if each.text == GREETING
    ]
    for texts in (lines, alerts, emails):
        assert set(Counter(texts).values()) == {1}
    assert len(emails) == len(alerts) + 1
    assert len(at_the_peer) == 1


def assert_levelled_off(levels):
    """A leak shows in every week, and a library that is loaded late only in one."""
    first, last = levels[0], levels[-1]
    excess = {name: n for name, n in last.rows.items() if n > first.rows[name]}
    excess = {name: excess[name] for name in excess.keys() - RECORDS}
    for name, most in MOST_GROWTH_A_WEEK.items():
        growth = [
            getattr(after, name) - getattr(before, name) for before, after in pairwise(levels)
        ]
        if min(growth) > most:
            excess[name] = growth
    assert excess == {}
    assert last.backups <= DAILY_KEPT + WEEKLY_KEPT


@pytest.mark.timeout(60 * DAYS if HAS_WORKERS else 600)
@pytest.mark.slow
async def test_a_month(sqlite_address, monkeypatch, tmp_path):
    # The engine notices the moved clock sooner.
    monkeypatch.setattr("gtdesk.engine.dispatcher.WATCH_SECONDS", 0.05)
    monkeypatch.setattr("gtdesk.engine.background.CLOCK_CHECK_SECONDS", 0.2)
    clock.travel_to(at(1, 4))
    with Desk.open(sqlite_address) as desk:
        family.load_family(desk)
        settings.change(desk, {RETENTION_DAYS: 2})
        with family_world(desk, monkeypatch, tmp_path, until=day(DAYS + 1)) as world:
            month = Month(world)
            await month.eventful_days()
            levels = await month.remaining_days()
            print(*levels, sep="\n")

            assert_all_types_ran_and_only_the_outage_failed(desk)
            assert_nothing_was_missed(world)
            assert_no_message_repeats(world)
            assert_levelled_off(levels)
            assert holdings.check_now(desk) == []
            kept, rebuilt = derived(desk), rebuilt_from_nothing(desk)
            assert kept.keys() == rebuilt.keys()
            assert [key for key in kept if not agree(kept[key], rebuilt[key])] == []
