"""How notifications are delivered, and how long they are kept."""

from datetime import timedelta

import pytest
from sqlalchemy import insert, update

from gtdesk import clock
from gtdesk.alerts.codes import AlertKind, NotificationStatus
from gtdesk.alerts.delivery import deliver_due
from gtdesk.alerts.scope import AlertScope
from gtdesk.alerts.settings import RETENTION, Retention
from gtdesk.desk import alerts, mail, messages
from gtdesk.engine.scheduler import Scheduler
from gtdesk.errors import DeskError
from gtdesk.messages.codes import Channel, MessageType
from gtdesk.queue.catalogue import Catalogue
from gtdesk.store.schema.alerts import node, notification
from gtdesk.store.schema.users import user
from tests.support.alerts import moment
from tests.support.family import DUMP, load_family, sql_of
from tests.support.messages import (
    ADMINISTRATOR_ADDRESS,
    add_user,
    bodies,
    choose_channel,
    mail_server,
)
from tests.support.running import eventually, gtdesk, running_engine, work_off_here


def fire(stage):
    id_ = stage.alert(AlertKind.EXPRESSION, expression="price > 1")
    stage.evaluate(100)
    return id_


def send(stage):
    """What the engine does beside its tasks. Returns the only notification."""
    deliver_due(stage.desk.store)
    mail.send_due(stage.desk)
    deliver_due(stage.desk.store)
    (only,) = stage.notifications
    return only


@pytest.fixture
def server(stage):
    with mail_server() as server:
        server.set_up(stage.desk)
        choose_channel(stage.desk, MessageType.SECURITY_ALERT, Channel.BOTH)
        yield server


def test_the_clients_owner_is_told_and_nobody_else(stage):
    add_user(stage.desk, "Former", client_id=stage.family.client_id, enabled=False)
    owner = add_user(stage.desk, "Owner", client_id=stage.family.client_id)
    choose_channel(owner, MessageType.SECURITY_ALERT, Channel.BOTH)

    fire(stage)

    (thread,) = messages.threads(owner)
    assert thread.subject == "Alert on Acme"
    assert bodies(owner)[0].endswith("This holds: price > 1. The price is 100.")
    assert bodies(stage.desk) == []
    (told,) = stage.notifications
    assert (told.status, told.mailed_at) == (NotificationStatus.DELIVERED, None)
    assert told.error == "No mail server is set up."


async def test_the_engine_sees_an_email_through(stage, server):
    fire(stage)
    assert stage.notifications[0].status == NotificationStatus.SENDING
    mail.send_due(stage.desk)
    async with running_engine(stage.desk):
        await eventually(lambda: stage.notifications[0].status == NotificationStatus.DELIVERED)
    assert stage.notifications[0].mailed_at is not None
    assert server.recipients == [ADMINISTRATOR_ADDRESS]


def test_a_refused_email_is_tried_eight_times_and_the_inbox_gets_one_copy(stage, server):
    server.refused.add(ADMINISTRATOR_ADDRESS)
    fire(stage)
    pauses = []
    while (state := send(stage)).status == NotificationStatus.RETRY:
        assert send(stage) == state
        pauses.append(round((state.next_attempt_at - clock.now()) / timedelta(minutes=1)))
        clock.travel_to(state.next_attempt_at)

    assert pauses == [5, 15, 60, 360, 360, 360, 360]
    assert (state.status, state.failures) == (NotificationStatus.FAILED, 8)
    assert "550" in state.error
    server.refused.clear()
    alerts.retry_notification(stage.desk, state.id)
    assert (send(stage).status, send(stage).failures) == (NotificationStatus.DELIVERED, 0)
    assert len(server.emails) == len(bodies(stage.desk)) == 1


def test_a_changed_recipient_needs_a_review_and_a_switched_off_alert_cancels(stage, server):
    server.refused |= {ADMINISTRATOR_ADDRESS, "new@example.org"}
    id_ = fire(stage)
    clock.travel_to(send(stage).next_attempt_at)
    moved = update(user).filter_by(email=ADMINISTRATOR_ADDRESS).values(email="new@example.org")
    stage.build.execute(moved)
    assert send(stage).status == NotificationStatus.REVIEW_REQUIRED

    alerts.retry_notification(stage.desk, send(stage).id)
    clock.travel_to(send(stage).next_attempt_at)
    alerts.switch(stage.desk, [id_], on=False)
    assert send(stage).status == NotificationStatus.CANCELLED


def test_the_clean_up_is_queued_once_a_day_though_no_alert_is_due(stage):
    scheduler = Scheduler(stage.desk.store, Catalogue("gtdesk.tasks.alerts"), ())

    for when in ((21, 23, 50), (21, 23, 55), (22, 0), (22, 0, 5), (22, 12), (24, 9), (24, 10)):
        clock.travel_to(moment(*when))
        scheduler.serve()
        ran = work_off_here(stage.desk)

    assert [f"{row.created_at:%d %H:%M}" for row in ran] == ["22 00:00", "24 09:00"]


def test_the_clean_up_spares_recent_and_unfinished_notifications(stage_on_each_database):
    stage = stage_on_each_database
    id_ = stage.alert(AlertKind.PRICE, upperValue=120)
    with stage.desk.store.write() as db:
        RETENTION.write(db, "Days=30,MaxRecords=20")

    def add(details, age, count=1, **values):
        row = {"client_id": 1, "strategy_id": id_, "details": details, **values}
        signalled_at = moment(21, 0) - timedelta(days=age)
        with stage.desk.store.write() as db:
            db.execute(insert(notification), [{**row, "signalled_at": signalled_at}] * count)

    add("recent", 10, count=22)
    later = {"next_attempt_at": moment(99, 0)}
    add("unfinished", 99, status=NotificationStatus.RETRY, **later)
    add("unfinished", 99, status=NotificationStatus.PENDING, **later)
    add("unfinished", 99, status=NotificationStatus.RETRY, strategy_id=404, **later)
    add("among the latest 20", 11, count=20, client_id=3)
    add("the 21st", 12, client_id=3)
    add("of another client", 30, client_id=2)
    add("surplus", 11)
    add("old", 31, client_id=2)
    add("of a deleted strategy", 0, strategy_id=404, client_id=2)

    assert stage.check(21, 12) == "0 alerts evaluated, 4 old notifications deleted"

    clock.travel_to(moment(21, 13))
    assert [each.details for each in stage.notifications if each.can_be_deleted] == [
        *["among the latest 20"] * 20,
        "of another client",
    ]
    alerts.delete_notifications(stage.desk, [each.id for each in stage.notifications])
    assert [each.details for each in stage.notifications] == ["recent"] * 22 + ["unfinished"] * 3
    alerts.delete(stage.desk, [id_])
    assert stage.build.rows(notification, "strategy_id") == [(404,)]
    assert stage.build.rows(node, "id") == []


def test_a_retention_outside_the_limits_is_refused():
    text = "Days={},MaxRecords={}".format
    assert Retention.parse(RETENTION.default) == (180, 200)
    for limits in ((10, 20), (999, 2000)):
        assert Retention.parse(text(*limits)) == limits
    for wrong in (text(9, 20), text(1000, 20), text(10, 19), text(10, 2001), "Days=10", ""):
        with pytest.raises(DeskError, match="10 to 999 days"):
            Retention.parse(wrong)


GT_ALERTS = """
INSERT INTO `algo_top_asset_security` (`id_algo_assetclass_security`, `dtype`, `id_tenant`)
  VALUES (1,'T',7),(2,'A',7),(3,'S',7),(4,'S',7);
INSERT INTO `algo_top` (`id_algo_assetclass_security`, `name`, `activatable`)
  VALUES (1,'Growth',1);
INSERT INTO `algo_assetclass_security` (`id_algo_assetclass_security`) VALUES (2),(3),(4);
INSERT INTO `algo_assetclass` (`id_algo_assetclass_security`, `id_algo_assetclass_parent`)
  VALUES (2,1);
INSERT INTO `algo_security` (`id_algo_assetclass_security`, `id_algo_security_parent`,
  `id_securitycurrency`, `activatable`) VALUES (3,2,{security},1),(4,NULL,{security},0);
INSERT INTO `algo_rule_strategy` (`id_algo_rule_strategy`, `id_algo_assetclass_security`, `dtype`,
  `id_tenant`) VALUES (1,1,'S',7),(2,3,'S',7),(3,4,'S',7);
INSERT INTO `algo_strategy` (`id_algo_rule_strategy`, `algo_strategy_impl`, `activatable`)
  VALUES (1,65,1),(2,65,1),(3,65,1);
INSERT INTO `algo_rule_strategy_param` (`id_algo_rule_strategy`, `param_name`, `param_value`)
  VALUES (2,'upperValue','120');
INSERT INTO `algo_message_alert` (`id_algo_message_alert`, `id_security_currency`, `id_tenant`,
  `id_algo_strategy`, `alert_time`) VALUES (1,{security},7,2,'2026-03-02 10:00:00');
"""


def import_with(desk, tmp_path, statements):
    """Returns the name of the security that they speak of."""
    load_family(desk)
    security_id, name = next(iter(alerts.clients_and_securities(desk)[1].items()))
    tables, end = sql_of(DUMP).split(b"-- Dump completed")
    added = statements.format(security=security_id).encode()
    (dump := tmp_path / "gt.sql").write_bytes(tables + added + b"-- Dump completed" + end)
    assert gtdesk(desk.store.address, "import", dump, "--replace") == 0
    return name


def test_an_import_brings_the_watchlist_of_a_strategy(local_desk, tmp_path):
    linked = GT_ALERTS.replace("`name`,", "`name`, `id_watchlist`,").replace("'Growth'", "'G',900")
    listed = """
INSERT INTO `watchlist` (`id_watchlist`, `id_tenant`, `name`) VALUES (900,7,'Ideas');
INSERT INTO `watchlist_sec_cur` (`id_watchlist`, `id_securitycurrency`) VALUES (900,{security});
"""
    name = import_with(local_desk, tmp_path, linked + listed)

    first = alerts.list_alerts(local_desk)[0].alert
    assert (first.security_name, first.scope) == (name, AlertScope.WATCHLIST)


def test_an_import_brings_gts_alerts_and_sends_no_old_notification_again(local_desk, tmp_path):
    name = import_with(local_desk, tmp_path, GT_ALERTS)

    row, off_at_its_node = alerts.list_alerts(local_desk)
    assert (row.alert.is_active, off_at_its_node.alert.is_active) == (True, False)
    assert (row.alert.security_name, row.condition) == (name, "Upper price limit: 120")
    assert row.alert.context.endswith(" / Growth")
    assert alerts.other_strategies(local_desk) == 1
    (old,) = alerts.list_notifications(local_desk)
    assert (old.security_name, old.status) == (name, NotificationStatus.DELIVERED)
