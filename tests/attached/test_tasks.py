"""The monitor's operations and the command line, on a server."""

import json
from datetime import timedelta
from functools import partial

import pytest

from gtdesk import clock
from gtdesk.attached import queueing
from gtdesk.desk import Desk, engine, insights, tasks
from gtdesk.desk.connection_test import inspect_store
from gtdesk.desk.health import health
from gtdesk.desk.inspector import queue_report
from gtdesk.errors import DeskError
from gtdesk.queue import State
from gtdesk.queue.failures import Attention
from gtdesk.store import ReadOnlyStore
from tests.support.gt_server import digits, only_later, only_old
from tests.support.running import all_tasks, gtdesk, row_of

HOUR = timedelta(hours=1)
TRACE = "java.io.IOException: https://feed.example.org/q?apikey=SECRETKEY123\n\tat Feed.load"


def test_the_commands_add_list_show_copy_and_delete(gt, capsys):
    failed = gt.task(39, State.FAILED.value, "Tenant", 12, ago=HOUR, trace=TRACE)
    due_at = clock.now().replace(microsecond=0) + 3 * HOUR
    add = ("task", "add", 39, "--entity", "Tenant", "--id", 7, "--at", due_at.isoformat())

    assert gtdesk(gt.administrator, *add) == 0
    added = int(capsys.readouterr().out)
    ((created, due, priority),) = gt.sql(
        "SELECT creation_time, earliest_start_time, execution_priority FROM task_data_change"
        " WHERE progress_state = 0"
    )
    assert (digits(due), priority) == (digits(due_at), 20)
    assert abs(clock.now().replace(tzinfo=None) - created) < HOUR / 2

    assert gtdesk(gt.viewer, "task", "list", "--json") == 0
    waiting, failure = json.loads(capsys.readouterr().out)
    ((name,),) = gt.sql("SELECT tenant_name FROM tenant WHERE id_tenant = 7")
    assert (waiting["id"], waiting["object"], waiting["due"]) == (added, name, due_at.isoformat())
    assert (failure["status"], failure["attention"]) == ("FAILED", "NEWS")

    assert gtdesk(gt.viewer, "task", "show", failed) == 0
    assert "apikey=***\n\tat Feed.load" in capsys.readouterr().out
    assert gtdesk(gt.administrator, "task", "copy", failed) == 0
    assert gtdesk(gt.administrator, "task", "delete", added) == 0
    assert gt.tasks() == [(39, "Tenant", 12, 2), (39, "Tenant", 12, 0)]


@only_later
def test_what_a_server_does_itself_is_refused_in_one_sentence(gt, tmp_path, capsys):
    file = tmp_path / "file"
    for command in (
        ("run", "--until-idle"),
        ("import", file),
        ("backup", file),
        ("restore", file),
        ("setting", "list"),
        ("setting", "set", "g.task.data.days.preserve", 3),
    ):
        assert gtdesk(gt.root, *command) == 2
        said = capsys.readouterr()
        assert "GT server" in said.err
        assert (said.out, said.err.count("\n")) == ("", 1)
    assert not file.exists()
    with Desk.open(gt.root) as desk, pytest.raises(DeskError, match="runs its tasks itself"):
        engine.new_engine(desk)


@only_later
def test_a_viewer_changes_nothing(gt):
    failed = gt.task(39, State.FAILED.value)
    for address, read_only in ((gt.viewer, False), (gt.administrator, True)):
        with Desk.open(address, read_only=read_only) as desk:
            assert not desk.can_write
            for change in (tasks.run_again, tasks.delete, tasks.acknowledge):
                with pytest.raises(ReadOnlyStore):
                    change(desk, [failed])
    assert gt.tasks() == [(39, None, None, 2)]


@only_later
def test_a_run_that_spends_a_field_owners_money_is_not_repeated(gt):
    failed = gt.task(57, State.FAILED.value, "UDFMetadataSecurity", 9)
    with Desk.open(gt.administrator) as desk, pytest.raises(DeskError, match="field’s owner"):
        tasks.run_again(desk, [failed])
    assert len(gt.tasks()) == 1


def test_only_types_that_the_server_knows_are_queued(gt):
    need_a_number = [gt.task(type_id, State.FAILED.value) for type_id in (51, 80, 90, 100)]
    gt.task(55, State.WAITING.value)  # anyone may have put it there
    with Desk.open(gt.administrator) as desk:
        offered = {type_.id for type_ in desk.catalogue.creatable()}
        assert {39, 53} <= offered
        assert (55 in offered) != gt.is_old
        assert not offered & {26, 51, 56, 80}
        assert not any(row_of(desk, id_).can_run_again for id_ in need_a_number)
        if gt.is_old:
            with pytest.raises(DeskError, match="cannot be queued on this GT"):
                insights.run_again(
                    desk, [insights.Scope(id_, None, None, None) for id_ in (39, 55)]
                )
    assert len(gt.tasks()) == 5

    gt.task(56)
    with Desk.open(gt.administrator) as desk:
        assert tasks.add(desk, 56)


@only_later
def test_the_migration_history_tells_that_a_newer_server_knows_tasks_16_and_56(gt):
    for version, are_known in (("0.38.3", False), ("0.39.0", True)):
        with gt.migrated_to(version), Desk.open(gt.administrator) as desk:
            assert [desk.catalogue[id_].is_runnable for id_ in (16, 56)] == [are_known] * 2
            assert f"V{version} or later" in inspect_store(gt.viewer).sentence


@only_old
def test_task_49_takes_the_connectors_of_gt(gt, capsys):
    def added(*options):
        return gtdesk(gt.administrator, "task", "add", 49, *options) == 0

    assert added("--connector", "ecb")
    assert added("--connector", "gt.datafeed.boursorama")
    assert added("--entity", "IFeedConnector", "--id", -2015987763)
    capsys.readouterr()
    # For these, GT would reset every connector.
    assert not added("--connector", "desk.csv")
    assert "choose one of alphavantage, boursorama," in capsys.readouterr().err
    assert not added("--entity", "IFeedConnector", "--id", 98822)  # the same, by its number
    assert not added("--connector", "ecb", "--id", 1)
    assert [row[2] for row in gt.tasks()] == [100228, -1597497207, -2015987763]
    with Desk.open(gt.administrator) as desk:
        names = {row.object_label for row in all_tasks(desk)}
        assert names == {"European Central Bank", "Boursorama", "Investing.com"}

        gt.sql("DELETE FROM task_data_change")
        tasks.reset_counters(desk, ["gt.datafeed.six", "gt.datafeed.ecb", "gt.datafeed.six"])
        tasks.reset_counters(desk, ["gt.datafeed.six", "gt.datafeed.homemade"])
    assert [row[1:3] for row in gt.tasks()] == [
        ("IFeedConnector", 100228),
        ("IFeedConnector", 113890),
        (None, None),
    ]


@only_old
def test_no_second_task_waits_where_gt_looks_one_up(gt):
    ((exchange_id,),) = gt.sql("SELECT MIN(id_stockexchange) FROM stockexchange")
    with Desk.open(gt.administrator) as desk:
        first = tasks.add(desk, 53, "Stockexchange", exchange_id)
        assert tasks.add(desk, 53, "Stockexchange", exchange_id) == first
        with pytest.raises(DeskError, match=f"Task {first} of this type already waits"):
            tasks.add(desk, 53, "Stockexchange", exchange_id, due_at=clock.now() + HOUR)

        other_kind = gt.task(42, State.WAITING.value, "Security", exchange_id)
        with pytest.raises(DeskError, match=f"Task {other_kind} of this type already waits"):
            tasks.add(desk, 42, "Stockexchange", exchange_id)

        ((security_id,),) = gt.sql("SELECT MIN(id_securitycurrency) FROM security")
        later = tasks.add(desk, 32, "Security", security_id, due_at=clock.now() + HOUR)
        with pytest.raises(DeskError, match=f"Task {later} of this type already waits"):
            tasks.add(desk, 32, "Security", security_id)
    assert len(gt.tasks()) == 3


@only_old
def test_a_task_that_has_started_since_the_last_poll_is_not_deleted(gt):
    finished, starting = gt.task(39), gt.task(30, State.WAITING.value)
    with Desk.open(gt.administrator) as desk:
        gt.set_state(starting, State.RUNNING.value)
        with pytest.raises(DeskError, match=f"Task {starting} is running"):
            queueing.remove(desk.installation.database.server, [finished, starting])
    assert len(gt.tasks()) == 2


@only_old
def test_acknowledgements_and_summaries_outlast_the_desk_and_the_purge(gt):
    known = gt.task(30, State.FAILED.value, ago=3 * HOUR, trace=TRACE)
    mended = gt.task(39, State.FAILED.value, ago=2 * HOUR, trace="Deadlock")
    success = gt.task(39, ago=HOUR)
    of_last_year, too_old = (gt.task(45, ago=timedelta(days=days)) for days in (364, 366))
    with Desk.open(gt.administrator) as desk:
        assert health(desk).failed_ids == {known}
        tasks.acknowledge(desk, [known])

    purged = (known, success, of_last_year, too_old)
    gt.sql("DELETE FROM task_data_change WHERE id_task_data_change IN %s", purged)
    again = gt.task(30, State.FAILED.value, trace=TRACE)
    with Desk.open(gt.viewer) as desk:
        assert {row.id: row.attention for row in all_tasks(desk)} == {
            mended: Attention.RESOLVED,
            again: Attention.ACKNOWLEDGED,
        }
        runs = list(insights.timeline(desk, None).runs)
        assert runs == [of_last_year, known, mended, success, again]
        assert {g.type.id: g.count for g in insights.failure_groups(desk, None)} == {30: 2, 39: 1}
        found = tasks.page(desk, tasks.TaskFilter(search="ioexception"))
        assert [row.id for row in found] == [again]


@only_later
def test_a_new_object_is_named_at_once(gt):
    new_client = "INSERT INTO tenant (id_tenant, tenant_name, create_id_user, tenant_kind_type,"
    new_client += " currency) VALUES (99, 'Newcomer', 1, 0, 'CHF')"
    with Desk.open(gt.viewer) as desk:
        assert all_tasks(desk) == []
        with gt.changed(
            f"SET sql_mode = ''; {new_client}", "DELETE FROM tenant WHERE id_tenant = 99"
        ):
            assert row_of(desk, gt.task(33, 0, "Tenant", 99)).object_name == "Newcomer"


def concern_of(desk):
    """What is said of the queue, unless it is only a task that GT has left behind."""
    report = queue_report(desk, ("STOPPED", "TASK_HANGS", "SCHEDULE_MISSED"))
    said = (f"{each.summary} {each.advice} {each.objects}" for each in report.problems)
    return " ".join(each for each in said if "given up" not in each) or None


def test_a_dead_server_does_not_look_healthy(gt, capsys):
    with Desk.open(gt.viewer) as desk:
        concern = partial(concern_of, desk)
        assert "No daily task" in concern()
        gt.task(30, ago=25 * HOUR)
        assert concern() is None
        gt.task(45, ago=27 * HOUR)
        assert "overdue: Load ECB rates (45)." in concern()
        deleted = gt.task(45, ago=3 * HOUR)
        assert concern() is None
        gt.sql("DELETE FROM task_data_change WHERE id_task_data_change = %s", deleted)
        gt.task(44, State.WAITING.value, ago=timedelta(minutes=2))
        assert concern() is None
        gt.sql("DELETE FROM task_data_change WHERE id_task = 44")

        unknown = gt.task(77, State.WAITING.value, ago=2 * HOUR)
        assert ("has blocked the queue" in concern()) if gt.is_old else concern() is None
        assert gtdesk(gt.administrator, "task", "delete", unknown) == 0
        assert concern() is None

        first, second = (gt.task(39, State.WAITING.value, ago=HOUR) for _ in range(2))
        gt.task(57, State.RUNNING.value)  # in the other queue
        assert "while nothing runs" in concern()
        assert gtdesk(gt.viewer, "task", "list") == 0
        assert "GT may have stopped" in capsys.readouterr().err
        for state in (State.RUNNING, State.EXECUTED):  # GT rests between two tasks
            gt.set_state(first, state.value)
            assert concern() is None
        clock.set_offset(timedelta(minutes=4))
        assert f"id={second}," in concern()


@only_old
def test_a_task_that_stays_running_does_not_hide_a_dead_server(gt):
    waiting = gt.task(45, State.WAITING.value, ago=HOUR / 2)
    with Desk.open(gt.viewer) as desk:
        rebuild = gt.task(39, State.RUNNING.value, ago=2.5 * HOUR)
        assert concern_of(desk) is None
        clock.set_offset(HOUR)
        assert f"id={rebuild}," in concern_of(desk)
        clock.set_offset(timedelta())

        prices = gt.task(30, State.RUNNING.value, ago=2 * HOUR)  # twice its timeout
        assert "may hang or have stopped" in concern_of(desk)
        assert tasks.details(desk, waiting).row.waits_for == "Waits for GT to go on"

        gt.task(44, ago=HOUR)  # so GT went on, and has left the two behind
        assert "while nothing runs" in concern_of(desk)
        gt.sql("DELETE FROM task_data_change WHERE progress_state = 0")
        assert concern_of(desk) is None
        assert row_of(desk, prices).state is State.RUNNING
