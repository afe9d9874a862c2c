"""Problems of the queue in a store of ours, each from its cause to its repair."""

import json
import os
from datetime import timedelta

import pytest
from sqlalchemy import update

from gtdesk import clock
from gtdesk.desk import Desk, automatic_backups, changes, engine, owners, problems, tasks
from gtdesk.desk.inspector import Inspector
from gtdesk.i18n import set_language
from gtdesk.ledger.owners import Client
from gtdesk.problems.problem import Severity, Verdict
from gtdesk.queue import Queue, State, schedules
from gtdesk.store.backups import folder_of
from gtdesk.store.schema.tasks import task
from tests.support.ledger import Builder
from tests.support.problems import found, kinds, report_of
from tests.support.running import all_tasks, gtdesk, work_off_here

HOUR = timedelta(hours=1)
TIMEOUT = "java.net.SocketTimeoutException: Read timed out after {} ms"


def ran(desk, type_id, state, ago, took=timedelta(seconds=2), **values):
    start = clock.now() - ago
    end = None if state is State.RUNNING else start + took
    times = {"created_at": start, "due_at": start, "started_at": start, "ended_at": end}
    row = task.insert().values(type_id=type_id, state=int(state), priority=20, **times, **values)
    with desk.store.write() as db:
        return db.execute(row).inserted_primary_key[0]


def test_a_new_store_is_well_and_says_what_was_checked(desk, capsys):
    assert gtdesk(desk.store.address, "status") == 0
    first, _blank, checked = capsys.readouterr().out.splitlines()
    assert first == "OK: All is well"
    assert {"tasks", "holdings", "prices"} <= set(checked[9:-1].split(", "))


def test_status_exits_3_where_nothing_can_be_checked(tmp_path, capsys):
    assert gtdesk(tmp_path / "mistyped.db", "status", "--json") == 3
    (problem,) = json.loads(capsys.readouterr().out)
    assert (problem["kind"], problem["severity"]) == ("UNREACHABLE", "critical")
    assert not (tmp_path / "mistyped.db").exists()


@pytest.mark.parametrize(
    ("address", "said", "advice"),
    [
        ("mariadb://desk@localhost", "like mariadb://user@host/database", "Correct the address."),
        ("ftp://localhost", "ftp:// is not supported", "Correct the address."),
        ("http://localhost:1", "set GTDESK_GT_EMAIL", ""),
        ("http://me:pw@127.0.0.1:1", "accepts no connection", "Check that it runs"),
        ("mariadb://desk@127.0.0.1:1/gt", "cannot be used", "Check that it runs"),
    ],
)
def test_the_advice_fits_why_it_cannot_be_reached(address, said, advice, capsys):
    assert gtdesk(address, "status", "--json") == 3
    (problem,) = json.loads(capsys.readouterr().out)
    assert said in problem["summary"]
    assert problem["advice"].partition(",")[0] == advice


def test_a_backlog_without_an_engine_is_one_problem(desk, capsys):
    first, *_others = (tasks.add(desk, type_id) for type_id in (54, 55, 48))
    tasks.add(desk, 39, due_at=clock.now() + HOUR)
    known = changes.page(desk)

    assert gtdesk(desk.store.address, "status", "--json") == 2
    (problem,) = json.loads(capsys.readouterr().out)
    assert problem.keys() == {
        *("kind", "severity", "summary", "since", "objects", "advice", "repair", "acknowledged")
    }
    assert (problem["kind"], problem["repair"]) == ("STOPPED", "Run the tasks here")
    assert problem["objects"] == [{"entity": "Task", "id": first, "name": "Holdings check (54)"}]
    assert report_of(desk).problems[0].details == ("3 due tasks wait in its queue.",)
    assert report_of(desk, has_own_engine=True).problems == ()
    assert changes.page(desk) == known


def test_a_paused_queue_is_resumed(local_desk):
    engine.pause(local_desk, Queue.MAIN)
    assert kinds(local_desk) == []
    tasks.add(local_desk, 54)
    (paused,) = report_of(local_desk, has_own_engine=True).problems
    assert (paused.kind, paused.severity) == ("STOPPED", Severity.WARNING)
    problems.repair(local_desk, paused.repair)
    work_off_here(local_desk)
    assert kinds(local_desk) == []


def test_a_run_hangs_far_beyond_its_usual_time_or_past_its_timeout(local_desk):
    running = ran(local_desk, 55, State.RUNNING, HOUR)
    assert kinds(local_desk) == []
    for days in range(1, 6):
        ran(local_desk, 55, State.EXECUTED, days * 5 * HOUR, took=timedelta(minutes=2))
    (hang,) = found(local_desk, "TASK_HANGS")
    assert hang.summary == "Daily total value (55) has been running for 1 h 0 min."
    assert (hang.severity, hang.objects[0].id) == (Severity.CRITICAL, running)
    assert "It usually takes 2 min 0 s." in hang.details
    assert problems.chart(local_desk, hang).values[:5] == (2,) * 5

    tasks_timeout = local_desk.catalogue[30].timeout
    ran(local_desk, 30, State.RUNNING, tasks_timeout + HOUR)
    assert found(local_desk, "TASK_HANGS")[1].repair.text == "Interrupt"


def test_equal_failures_are_one_problem_which_is_run_again(desk):
    client_ids = [owners.save_client(desk, Client(f"Club {n}", "CHF")) for n in range(8)]
    work_off_here(desk)
    for id_ in client_ids:
        about = {"entity": "Tenant", "entity_id": id_, "short_trace": TIMEOUT.format(id_)}
        ran(desk, 39, State.FAILED, HOUR, **about)
    ran(desk, 54, State.FAILED, HOUR, short_trace="java.lang.OutOfMemoryError: Java heap space")

    check, rebuilds = found(desk, "TASK_FAILED")
    assert rebuilds.summary.startswith(
        "Rebuild holdings (39) for Club 0, Club 1, Club 2 and 5 more has failed 8 times."
    )
    assert [each.entity for each in rebuilds.objects] == ["Task"] * 8 + ["Tenant"] * 8
    assert "memory" in check.summary + check.advice
    assert len(problems.repair(desk, rebuilds.repair)) == 8
    work_off_here(desk)
    assert [each.key for each in found(desk, "TASK_FAILED")] == [check.key]


def test_an_acknowledged_failure_is_quiet_in_the_monitor_too(local_desk):
    ran(local_desk, 54, State.FAILED, HOUR, short_trace=TIMEOUT.format(1))
    assert gtdesk(local_desk.store.address, "status") == 1
    problems.acknowledge(local_desk, report_of(local_desk).problems)
    assert gtdesk(local_desk.store.address, "status") == 0
    assert not all_tasks(local_desk)[0].is_open_failure
    problems.acknowledge(local_desk, report_of(local_desk).problems, on=False)
    assert kinds(local_desk) == ["TASK_FAILED"]


def test_an_acknowledgement_holds_in_every_language_until_the_problem_begins_anew(local_desk):
    with local_desk.store.write() as db:
        schedules.mark_served(db, 29, clock.now() - 30 * HOUR)
    (missed,) = report_of(local_desk).problems
    assert missed.kind == "SCHEDULE_MISSED"
    problems.acknowledge(local_desk, [missed])
    set_language("de")
    assert report_of(local_desk).verdict is Verdict.OK

    with local_desk.store.write() as db:
        schedules.mark_served(db, 29, clock.now())
    clock.set_offset(30 * HOUR)
    assert "SCHEDULE_MISSED" in kinds(local_desk)


def test_holdings_without_a_recent_check_are_not_called_sound(local_desk):
    Builder(local_desk).client()
    inspector = Inspector(local_desk)
    (unchecked,) = (report := inspector.report()).problems
    assert unchecked.title == "Not checked: holdings"
    assert unchecked.summary == "Not checked: holdings. No check has run yet."
    assert "holdings" not in [each.title for each in report.checked]
    problems.repair(local_desk, unchecked.repair)
    work_off_here(local_desk)
    assert inspector.report().verdict is Verdict.OK
    clock.set_offset(27 * HOUR)
    assert "The last check is from" in inspector.report().problems[0].summary


def test_two_days_of_use_without_a_backup_that_can_be_read(sqlite_address):
    with Desk.open(sqlite_address) as desk:
        ran(desk, 54, State.EXECUTED, 72 * HOUR)
        assert kinds(desk) == []
        latest = ran(desk, 54, State.EXECUTED, HOUR)
        (lacking,) = found(desk, "BACKUP_FAILING")
        problems.repair(desk, lacking.repair)
        assert kinds(desk) == []

        (backup,) = folder_of(desk.store).glob("daily-*")
        long_ago = (clock.now() - 60 * HOUR).timestamp()
        os.utime(backup, (long_ago, long_ago))
        assert "The newest backup is from" in found(desk, "BACKUP_FAILING")[0].summary
        backup.write_bytes(b"\0" * 500)
        assert automatic_backups.latest_time(desk) is None
        with desk.store.write() as db:  # a store that nobody has used since needs none
            db.execute(update(task).filter_by(id=latest).values(started_at=clock.now() - 70 * HOUR))
        assert kinds(desk) == []
