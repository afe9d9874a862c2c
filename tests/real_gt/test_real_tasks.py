"""The documented grants, the login and task management, on a running GT."""

import pytest

from gtdesk.attached.task_types import CONNECTOR_NUMBERS
from gtdesk.desk import Desk, gtnet_views, tasks
from gtdesk.desk.connection_test import inspect_store
from gtdesk.queue import State
from gtdesk.store import ReadOnlyStore
from tests.support.gt_server import COPIER, VIEWER
from tests.support.running import gtdesk, row_of


def test_the_documented_grants_suffice_and_show_no_secret(real_gt, tmp_path, capsys):
    assert "V0.36.5 or later, and you may view" in inspect_store(real_gt.viewer).sentence
    for command in ("task list", "gtnet peers", "gtnet messages"):
        assert gtdesk(real_gt.viewer, *command.split()) == 0
    assert gtdesk(real_gt.administrator, "gtnet", "attempts") == 0
    assert gtdesk(real_gt.viewer, "check", "--json") in (0, 1)  # 2 if a client is left out
    assert gtdesk(real_gt.account(VIEWER + COPIER), "copy", tmp_path / "copy.db") == 0
    with Desk.open(real_gt.viewer) as desk:
        assert gtnet_views.currency_pairs(desk)
        readable = {column for _table, column in desk.installation.database.features.readable}
        assert not readable & {"password", "token_this", "token_remote", "param_value", "api_key"}
        with pytest.raises(ReadOnlyStore):
            tasks.add(desk, 39)


def test_task_49_resets_the_counters_of_one_connector(real_gt):
    constraints = real_gt.call("GET", "taskdatachange/taskdatachangeconstraints")
    offered = constraints["entityIdOptions"]["RESET_CONNECTOR_RETRY_COUNTERS"]["IFeedConnector"]
    assert {int(option["key"]) for option in offered} == CONNECTOR_NUMBERS

    columns = "id_connector_history, retry_history_load, id_securitycurrency"
    pairs = f"SELECT {columns} FROM securitycurrency WHERE dtype = 'C' ORDER BY 3 LIMIT 2"
    change = "UPDATE securitycurrency SET id_connector_history = %s, retry_history_load = %s"
    change += " WHERE id_securitycurrency = %s"
    for before, connector in zip(real_gt.sql(pairs), ("ecb", "fxubc"), strict=True):
        real_gt.callback(real_gt.sql, change, *before)
        real_gt.sql(change, f"gt.datafeed.{connector}", 4, before[2])
    with Desk.open(real_gt.administrator) as desk:
        (task_id,) = tasks.reset_counters(desk, ["gt.datafeed.ecb"])
        real_gt.wait_for(task_id)
    assert [row[1] for row in real_gt.sql(pairs)] == [0, 4]


def test_an_interrupt_that_gt_ignores_or_refuses_is_reported(real_gt, monkeypatch, capsys):
    monkeypatch.setattr("gtdesk.attached.interrupts.PATIENCE_SECONDS", 2)
    monkeypatch.setenv("GTDESK_GT_PASSWORD", real_gt.login.password)

    def complaint_about(task_id):
        login = ("--url", real_gt.url, "--email", real_gt.login.email)
        assert gtdesk(real_gt.administrator, "task", "interrupt", task_id, *login) == 1
        return capsys.readouterr().err

    with Desk.open(real_gt.administrator) as desk, real_gt.connect() as other:
        other.cursor().execute("LOCK TABLES standing_order WRITE")  # keeps the task running
        held_up = tasks.add(desk, 52)
        real_gt.wait_for(held_up, State.RUNNING)
        assert "has accepted the interrupt, but" in complaint_about(held_up)
        assert row_of(desk, held_up).state is State.RUNNING
    real_gt.wait_for(held_up)

    assert "has refused" in complaint_about(real_gt.task(30, State.RUNNING.value))
