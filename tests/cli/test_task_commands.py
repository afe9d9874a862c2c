import json
import re
import sys
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import pytest

from gtdesk import clock
from gtdesk.cli.app import run as run_command
from gtdesk.cli.options import print_table
from gtdesk.desk import Desk
from gtdesk.queue import Priority, State
from tests.support import sample_tasks as sample
from tests.support.history import failed, ran
from tests.support.ledger import Builder
from tests.support.running import all_tasks, gtdesk, queue, reaches, running_engine

MANUAL = Path(__file__).parents[2] / "docs" / "command-line.md"

too_long = pytest.mark.skipif(sys.platform == "win32", reason="a name too long is just not found")


def listed(address, capsys):
    capsys.readouterr()
    assert gtdesk(address, "task", "list", "--json") == 0
    return json.loads(capsys.readouterr().out)


def test_add_run_show_copy_and_delete(address, capsys):
    assert gtdesk(address, "task", "add", 15, "--priority", "very-high") == 0
    (added,) = listed(address, capsys)
    assert (added["type"], added["priority"], added["status"]) == (15, "VERY_HIGH", "WAITING")
    documented = re.search(r"^\| `task list` \|(.*)", MANUAL.read_text("utf-8"), re.MULTILINE)
    assert list(added) == re.findall(r"\w+", documented[1])

    assert gtdesk(address, "run", "--until-idle") == 0
    assert gtdesk(address, "task", "show", added["id"]) == 0
    assert "status: EXECUTED" in capsys.readouterr().out

    assert gtdesk(address, "task", "copy", added["id"]) == 0
    assert gtdesk(address, "task", "delete", added["id"]) == 0
    assert [(row["type"], row["status"]) for row in listed(address, capsys)] == [(15, "WAITING")]
    assert gtdesk(address, "task", "list") == 0
    assert "Waiting" in capsys.readouterr().out


def test_a_task_for_later_is_left_waiting(sqlite_address, capsys):
    clock.travel_to(datetime(2027, 3, 1, tzinfo=UTC))
    assert gtdesk(sqlite_address, "task", "add", 15, "--at", "2027-03-02T09:30+02:00") == 0

    assert gtdesk(sqlite_address, "run", "--until-idle") == 0

    (row,) = listed(sqlite_address, capsys)
    assert (row["status"], row["due"]) == ("WAITING", "2027-03-02T07:30:00+00:00")


def test_a_time_without_a_zone_is_local(local_desk, live_in_zone):
    clock.travel_to(datetime(2027, 3, 1, tzinfo=UTC))
    live_in_zone("Europe/Zurich")

    gtdesk(local_desk.store.address, "task", "add", 15, "--at", "2027-03-02T09:30")

    assert all_tasks(local_desk)[0].due_at == datetime(2027, 3, 2, 8, 30, tzinfo=UTC)


def test_the_environment_names_the_store_unless_an_option_does(local_desk, monkeypatch, tmp_path):
    monkeypatch.setenv("GTDESK_DB", local_desk.store.address)

    assert run_command(["task", "add", "15"]) == 0
    assert gtdesk(tmp_path / "other.db", "task", "add", 15) == 0

    assert len(all_tasks(local_desk)) == 1


def test_a_table_prints_text_as_it_is(capsys):
    print_table(["Object"], [["[bold]Fund[/] :smile:"]])

    assert "[bold]Fund[/] :smile:" in capsys.readouterr().out


def test_offline_a_task_that_needs_the_network_is_left_waiting(sqlite_address, capsys):
    assert gtdesk(sqlite_address, "task", "add", 43) == 0

    assert gtdesk(sqlite_address, "--offline", "run", "--until-idle") == 0

    assert [row["status"] for row in listed(sqlite_address, capsys)] == ["WAITING"]


def test_until_idle_works_off_follow_ups_too_and_exits_1_if_a_task_failed(local_desk):
    queue(local_desk, local_desk.catalogue[99], priority=Priority.VERY_HIGH)
    queue(local_desk, local_desk.catalogue[39])
    Builder(local_desk).client()
    assert gtdesk(local_desk.store.address, "run", "--until-idle") == 1
    assert [row.type.id for row in all_tasks(local_desk) if row.state is State.EXECUTED] == [39, 55]
    assert gtdesk(local_desk.store.address, "run", "--until-idle") == 0


async def test_a_running_task_is_interrupted_but_not_deleted(local_desk, capsys, monkeypatch):
    monkeypatch.setattr(Desk, "open", partial(Desk.open, task_sources=local_desk.catalogue.sources))
    async with running_engine(local_desk):
        task_id = queue(local_desk, sample.waits)
        await reaches(local_desk, task_id, State.RUNNING)

        assert gtdesk(local_desk.store.address, "task", "delete", task_id) == 2

        assert "is running" in capsys.readouterr().err
        assert gtdesk(local_desk.store.address, "task", "interrupt", task_id) == 0
        await reaches(local_desk, task_id, State.INTERRUPTED)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("task add 56", "cannot be created"),
        ("task add x", "Invalid value for 'TYPE'"),
        ("task add 15 --entity Tenant --id 1", "takes no information object"),
        ("task add 39 --entity Tenant", "together"),
        ("task add 39 --entity Planet --id 1", "Tenant"),
        ("task add 39 --entity Tenant --id 404", "Client 404 does not exist"),
        ("task add 15 --at soon", "--at"),
        ("task add 15 --at 2999-01-01", "32 days"),
        ("task add 15 --at 9000-01-01", "32 days"),
        ("task add 15 --priority urgent", "--priority"),
        ("task show 404", "no task 404"),
        ("task interrupt 99999999999999999999", "ROW"),
        ("task add 39 --entity Tenant --id -2147483648", "at most 2147483647"),
        ("--read-only task add 15", "viewing only"),
        ("--read-only run", "viewing only"),
        ("--db redis://127.0.0.1:no-port task list", "redis:// is not supported"),
        ("--db nowhere/desk.db task list", "There is no folder"),
        ("--db= task add 15", "--db is empty"),
        ("task list --db other.db", "--db comes before the command"),
        ("task list --tray", "--tray comes before the command"),
        pytest.param(f"--db {'x' * 300} task list", "cannot be read", id="store", marks=too_long),
        pytest.param(f"restore {'x' * 300}", "cannot be read", id="backup", marks=too_long),
        ("launch", "No such command"),
    ],
)
def test_a_wrong_call_exits_2_with_one_sentence(local_desk, capsys, call, cause):
    assert gtdesk(local_desk.store.address, *call.split()) == 2

    (sentence,) = capsys.readouterr().err.splitlines()
    assert cause in sentence
    assert all_tasks(local_desk) == []


def test_the_list_is_filtered_by_status_type_and_time(local_desk, capsys):
    resolved = failed(local_desk, 39, ago=timedelta(days=9))
    executed = ran(local_desk, 39, ago=timedelta(days=2))
    still_open = failed(local_desk, 54)

    def ids(*options):
        assert gtdesk(local_desk.name, "task", "list", "--json", *options) == 0
        return [row["id"] for row in json.loads(capsys.readouterr().out)]

    assert ids("--status", "failed") == [still_open, resolved]
    assert ids("--status", "open", "--status", "executed") == [still_open, executed]
    assert ids("--type", 39, "--since", "3d") == [executed]
    assert ids("--since", "12h") == [still_open]
    assert gtdesk(local_desk.name, "task", "list", "--since", "soon") == 2


def test_the_list_fits_a_terminal_and_is_not_padded_in_a_pipe(local_desk, capsys, monkeypatch):
    ran(local_desk, 39, line="Short.")
    failed(local_desk, 54, cause="A long cause. " * 20)

    assert gtdesk(local_desk.name, "task", "list") == 0
    _heading, long, short = capsys.readouterr().out.splitlines()
    assert (long.count("A long cause."), short[-6:]) == (20, "Short.")

    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    assert gtdesk(local_desk.name, "task", "list") == 0
    heading, long, _short = capsys.readouterr().out.splitlines()
    assert heading.startswith("Row  Task")
    assert len(long) <= 80
    assert "A long cause." in long
