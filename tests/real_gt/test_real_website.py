"""A running GT through its web address, held against what its database shows."""

from datetime import timedelta

import pytest

from gtdesk import clock
from gtdesk.desk import Desk, connectors, gtnet, gtnet_views, messages, settings, tasks
from gtdesk.desk.inspector import Inspector
from gtdesk.errors import NotInterrupted
from gtdesk.gtnet.codes import ExchangeKind, LogPeriod
from gtdesk.market.price_health import PriceGrouping
from gtdesk.queue import State
from gtdesk.queue.listing import TaskFilter
from gtdesk.queue.rows import NewTask
from tests.real_gt.test_real_gtnet import pair  # noqa: F401
from tests.support.gt_website import without_waiting


@pytest.fixture
def web(real_gt, monkeypatch):
    """The moved clock spares the waiting. A throw-away GT has no limit on calls."""
    without_waiting(monkeypatch)
    return lambda: Desk.open(real_gt.login.address)


def test_tasks_messages_and_settings_are_those_of_the_database(real_gt, web):
    real_gt.task(77, State.FAILED.value)
    real_gt.task(35, State.TIMEOUT.value, "Security", real_gt.sql(ANY_SECURITY)[0][0])

    def seen(desk):
        rows = tasks.page(desk, TaskFilter())
        return (
            [
                (r.id, r.type.id, r.state, r.priority, r.entity_id, r.due_at, r.ended_at)
                for r in rows
            ],
            [tasks.trace(desk, row) for row in rows],
            [
                (each.subject, len(each.messages), each.unread_ids)
                for each in messages.threads(desk)
            ],
            settings.of_server(desk),
        )

    with web() as desk, Desk.open(real_gt.administrator) as database:
        assert desk.can_write
        assert seen(desk) == seen(database)
        named = [row for row in tasks.page(desk, TaskFilter()) if row.entity == "Security"]
        assert named[0].object_name == tasks.find(database, named[0].id).object_name


ANY_SECURITY = "SELECT id_securitycurrency FROM security WHERE id_tenant_private IS NULL"


def test_gt_takes_every_type_by_its_name_and_deletes_it(real_gt, web):
    with web() as desk:
        types = [each for each in desk.catalogue if each.is_runnable]
        due_at = (clock.now() + timedelta(days=9)).replace(microsecond=0)
        ids = tasks.queue(desk, [NewTask(each, argument="X", due_at=due_at) for each in types])
        theirs = (
            "FROM task_data_change WHERE id_task_data_change IN %s ORDER BY id_task_data_change"
        )
        stored = real_gt.sql(
            f"SELECT id_task, old_value_varchar, earliest_start_time {theirs}", ids
        )
        assert list(stored) == [(each.id, "X", due_at.replace(tzinfo=None)) for each in types]
        assert len(types) > 25
        tasks.delete(desk, ids)
        assert not real_gt.sql(f"SELECT 1 {theirs}", ids)


def test_an_interrupt_that_gt_refuses_is_reported(real_gt, web, monkeypatch):
    monkeypatch.setattr("gtdesk.attached.interrupts.PATIENCE_SECONDS", 0)
    running = real_gt.task(30, State.RUNNING.value)
    with web() as desk, pytest.raises(NotInterrupted, match="has refused"):
        tasks.interrupt(desk, running)


def test_a_worn_out_connector_shows_in_problems_and_in_gts_count(real_gt, web):
    columns = "id_connector_history, retry_history_load, id_securitycurrency"
    (before,) = real_gt.sql(
        f"SELECT {columns} FROM securitycurrency JOIN security USING (id_securitycurrency)"
        " WHERE active_to_date > NOW() AND id_tenant_private IS NULL LIMIT 1"
    )
    change = "UPDATE securitycurrency SET id_connector_history = %s, retry_history_load = %s"
    change += " WHERE id_securitycurrency = %s"
    real_gt.callback(real_gt.sql, change, *before)
    real_gt.sql(change, "gt.datafeed.yahoo", 9, before[2])
    real_gt.callback(
        real_gt.sql, "DELETE FROM historyquote_quality WHERE idSecurity = %s", before[2]
    )
    real_gt.sql(
        "REPLACE INTO historyquote_quality VALUES"
        " (%s, '2024-01-03', 195, 0, 0, 0, 0, '2024-12-30', 0, 5, 200, 97.5, 0, 0, 0, 0)",
        before[2],
    )
    with web() as desk:
        for by in PriceGrouping:
            (group,) = (each for each in connectors.price_health(desk, by) if each.given_up)
            assert (group.completeness, [m.given_up for m in group.members]) == (0.975, [1])
        problems = Inspector(desk, checks_holdings=True).report().problems
    assert "CONNECTOR_FAILING" in {each.kind for each in problems}
    assert not [
        each for each in problems if "format" in each.summary or "check has" in each.summary
    ]


def test_gtnet_is_that_of_the_database(real_gt, pair, web):  # noqa: F811
    pair.gt_sends("ADMIN_MESSAGE_SEL_C", fields={"message": "Hello", "visibility": "ADMIN_ONLY"})
    real_gt.sql(
        "INSERT INTO gt_net_exchange_log (id_gt_net, entity_kind, log_as_supplier, period_type,"
        " period_start, timestamp, entities_sent, entities_updated, entities_in_response,"
        " request_count) VALUES (%s, 0, 1, 1, '2026-03-02', NOW(), 5, 3, 4, 2)",
        pair.desk_id,
    )

    def seen(desk):
        return (
            gtnet_views.standing(desk),
            gtnet_views.peer_rows(desk),
            gtnet_views.threads(desk),
            gtnet_views.statistics(desk, ExchangeKind.LAST_PRICE, LogPeriod.DAY),
        )

    with web() as desk, Desk.open(real_gt.root) as database:
        assert seen(desk) == seen(database)
        assert all(seen(desk))
        assert gtnet.check_status(desk, [pair.desk_id]) == [f"{pair.address}: Online."]
