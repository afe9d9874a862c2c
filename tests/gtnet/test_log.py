import random
from datetime import UTC, date, datetime, timedelta

from sqlalchemy import insert, select

from gtdesk import clock
from gtdesk.desk import gtnet, gtnet_views
from gtdesk.gtnet import exchange_log, journal
from gtdesk.gtnet.codes import ExchangeKind, LogPeriod, MessageCode
from gtdesk.gtnet.periods import Counts, total
from gtdesk.gtnet.wire import Content
from gtdesk.store.schema.gtnet import exchange_log as log_table
from gtdesk.tasks.gtnet import AGGREGATE_LOG
from tests.support.gtnet import befriend, change_setup, join
from tests.support.running import queue, work_off_here

FRIDAY = datetime(2026, 11, 20, 3, tzinfo=UTC)
PEER = "http://127.0.0.1/peer"


def log(desk, peer_id, *rows):
    about = {"peer_id": peer_id, "kind": ExchangeKind.LAST_PRICE, "as_supplier": True}
    with desk.store.write() as db:
        db.execute(
            insert(log_table),
            [about | {"period": p, "first_day": day} | c._asdict() for p, day, c in rows],
        )


def stored(desk):
    columns = log_table.c["period", "first_day", "requests"]
    with desk.store.read() as db:
        rows = db.execute(select(*columns).order_by(log_table.c.first_day.desc()))
        return [
            (LogPeriod(period).name, day.isoformat(), requests) for period, day, requests in rows
        ]


def aggregate(desk):
    queue(desk, AGGREGATE_LOG)
    return work_off_here(desk)[-1].summary


def test_rows_move_up_as_they_age_and_routine_messages_go(desk):
    join(desk)
    peer_id, one = befriend(desk, PEER), Counts(5, 3, 4)
    singles = [(LogPeriod.SINGLE, date(2026, 11, day), one) for day in (19, 19, 18, 18, 18, 12)]
    older = [(LogPeriod.WEEK, date(2026, 11, 9), one), (LogPeriod.WEEK, date(2026, 9, 28), one)]
    log(desk, peer_id, *singles, *older, (LogPeriod.MONTH, date(2025, 11, 1), one))
    clock.travel_to(FRIDAY)
    with desk.store.write() as db:
        for subject, age in ((28, 11), (28, 10), (60, 2), (30, 400)):
            journal.record_received(db, peer_id, Content(code=subject), FRIDAY - timedelta(age))

    assert aggregate(desk) == "3 log rows merged, 2 messages deleted"
    assert stored(desk) == [
        ("SINGLE", "2026-11-19", 1),
        ("SINGLE", "2026-11-19", 1),
        ("DAY", "2026-11-18", 3),
        ("WEEK", "2026-11-09", 2),
        ("MONTH", "2026-09-01", 1),
        ("YEAR", "2025-01-01", 1),
    ]
    kept = [each.subject for each in gtnet_views.threads(desk)]
    assert kept == [MessageCode.ADMIN_MESSAGE, MessageCode.SETTINGS_CHANGED]

    def sent_by(period):
        (shown,) = gtnet_views.statistics(desk, ExchangeKind.LAST_PRICE, period)
        return " ".join(f"{each.period.name[0]}{each.counts.sent}" for each in shown.periods)

    assert sent_by(LogPeriod.DAY) == "D10 D15 W10 M5 Y5"
    assert sent_by(LogPeriod.WEEK) == "W25 W10 M5 Y5"
    assert sent_by(LogPeriod.MONTH) == "M35 M5 Y5"
    assert sent_by(LogPeriod.YEAR) == "Y40 Y5"


def test_sums_stay_exact_however_often_and_late_the_task_runs(network):
    desk, chance = network.desk(), random.Random(1)
    peer_id = befriend(desk, PEER)
    counts = [Counts(*(chance.randrange(300) for _ in range(3))) for _ in range(300)]
    days = [FRIDAY.date() - timedelta(chance.randrange(500)) for _ in counts]
    log(desk, peer_id, *((LogPeriod.SINGLE, day, c) for day, c in zip(days, counts, strict=True)))

    for later in (0, 0, 3, 40, 800):
        clock.travel_to(FRIDAY + timedelta(later))
        aggregate(desk)
        assert gtnet_views.statistics(desk, ExchangeKind.LAST_PRICE, LogPeriod.DAY)[
            0
        ].counts == total(counts)
    assert [row[:2] for row in stored(desk)] == [("YEAR", "2026-01-01"), ("YEAR", "2025-01-01")]


def test_an_exchange_is_logged_only_if_the_setting_and_the_peers_switch_allow(network):
    desk = network.desk()
    peer_id = befriend(desk, PEER)

    def logged_roles():
        with desk.store.write() as db:
            db.execute(log_table.delete())
            for role in (True, False):
                exchange_log.record(
                    db, peer_id, ExchangeKind.LAST_PRICE, Counts(1, 1, 1), as_supplier=role
                )
            return db.scalars(select(log_table.c.as_supplier)).all()

    assert logged_roles() == [True, False]
    gtnet.set_terms(
        desk, peer_id, ExchangeKind.LAST_PRICE, priority=5, logs_supplier=False, logs_consumer=True
    )
    assert logged_roles() == [False]
    change_setup(desk, keeps_log=False)
    assert logged_roles() == []
