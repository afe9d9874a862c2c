"""`gtdesk watch` and its notices, with receivers on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import timedelta

import httpx
import pytest
from sqlalchemy import update

from gtdesk import clock
from gtdesk.desk import problems
from gtdesk.desk.saved import SavedInstallation
from gtdesk.desk.watch import channels
from gtdesk.desk.watch.notifier import Notifier
from gtdesk.desk.watch.rounds import Heartbeat, WatchedInstallation
from gtdesk.queue import State
from gtdesk.store.schema.holdings import balance
from gtdesk.store.schema.tasks import task
from tests.problems.test_task_problems import HOUR, TIMEOUT, ran
from tests.support.bookings import book, cash
from tests.support.gt_server import Tunnel, only_old
from tests.support.ledger import Builder
from tests.support.messages import mail_server
from tests.support.notices import receiver
from tests.support.problems import report_of
from tests.support.running import gtdesk


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        return listening.getsockname()[1]


@contextmanager
def started(*command):
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def watching(name, address):
    return closing(WatchedInstallation(SavedInstallation(name, address)))


def test_a_notice_names_no_client_unless_asked_to(local_desk):
    build = Builder(local_desk)
    own = build.client(name="Miller")
    book(local_desk, cash(own, 2, 4711))
    build.execute(update(balance).values(balance=1))
    ran(local_desk, 55, State.FAILED, HOUR, entity="Tenant", entity_id=own.client_id)
    report = report_of(local_desk, has_own_engine=True)
    with receiver() as hook, mail_server() as mail:
        by_mail = f"mailto://127.0.0.1:{mail.port}?from=desk@example.org&to=admin@example.org"
        with closing(Notifier(SavedInstallation("Home", "a"))) as notifier:
            notifier.tell(report, [hook.apprise, by_mail])
        with closing(Notifier(SavedInstallation("Home", "b"), with_details=True)) as notifier:
            notifier.tell(report, [hook.apprise])
        assert len(mail.emails) == 1
    plain, detailed = hook.notices
    assert (plain["title"], plain["type"]) == (f"GT Desk – Home: {report.headline}", "failure")
    assert "Critical: Holdings deviate" in plain["message"]
    assert "Warning: A task has failed: Daily total value (55)" in plain["message"]
    assert not any(secret in json.dumps(plain) for secret in ("Miller", "4711", "4,71"))
    assert "Miller" in detailed["message"]


def test_a_problem_is_told_when_it_opens_worsens_and_ends_and_by_one_process(local_desk):
    hang = ran(local_desk, 55, State.RUNNING, 9 * HOUR)
    later = ran(local_desk, 54, State.EXECUTED, HOUR)
    ran(local_desk, 48, State.FAILED, 10 * HOUR)
    problems.acknowledge(local_desk, [e for e in report_of(local_desk).problems if e.failure_ids])
    address = local_desk.store.address
    with receiver() as hook, watching("A", address) as first, watching("A", address) as second:
        for change in (
            update(task).values(priority=20),
            task.delete().filter_by(id=later),
            task.delete().filter_by(id=hang),
        ):
            with local_desk.store.write() as db:
                db.execute(change)
            for each in (first, second, first):
                each.check([hook.apprise])
    assert [notice["message"] for notice in hook.notices] == [
        f"{grade}: A task hangs: Daily total value (55)"
        for grade in ("Warning", "Critical", "Ended")
    ]


@only_old
@pytest.mark.parametrize("address", ["postgres"], indirect=True)
@pytest.mark.slow
def test_a_month_of_three_installations_sends_each_notice_once(
    gt, desk, new_sqlite_store, tmp_path
):
    """The watcher restarts every third day, and the receiver is down on every fifth."""
    file = tmp_path / "home.db"
    shutil.copy(new_sqlite_store, file)
    with ExitStack() as stack:
        hook, tunnel = (
            stack.enter_context(receiver()),
            stack.enter_context(closing(Tunnel(gt.mariadb.port))),
        )
        places = {
            "Home": str(file),
            "Team": desk.store.address,
            "Server": tunnel.through(gt.viewer),
        }
        watchers = stack.enter_context(ExitStack())
        for day in range(30):
            clock.set_offset(timedelta(days=day))
            if day % 3 == 0:
                watchers.close()
                watched = [watchers.enter_context(watching(*each)) for each in places.items()]
            gt.task(48)
            if day in (4, 20):
                ran(desk, 54, State.FAILED, HOUR, short_trace=TIMEOUT.format(day))
            if day in (7, 25):
                ran(desk, 54, State.EXECUTED, HOUR)
            if day == 10:
                file.rename(tmp_path / "away")
            if day == 13:
                (tmp_path / "away").rename(file)
            if day == 15:
                gt.task(39, State.FAILED.value)
            if day == 17:
                tunnel.cut()
            tunnel.is_up = day not in (17, 18)
            hook.is_down = day % 5 == 0
            for each in watched:
                each.check([hook.apprise])
    told = Counter(
        (notice["title"].split()[3], line)
        for notice in hook.notices
        for line in notice["message"].splitlines()
        if "task has failed" in line or "reached" in line
    )
    assert told == {
        ("Team:", "Warning: A task has failed: Holdings check (54)"): 2,
        ("Team:", "Ended: A task has failed: Holdings check (54)"): 2,
        ("Home:", "Critical: The installation cannot be reached"): 1,
        ("Home:", "Ended: The installation cannot be reached"): 1,
        ("Server:", "Warning: A task has failed: Rebuild holdings (39)"): 1,
        ("Server:", "Warning: A GTNet peer cannot be reached"): 1,
        ("Server:", "Critical: The installation cannot be reached"): 1,
        ("Server:", "Ended: The installation cannot be reached"): 1,
    }
    of_server = [n["message"] for n in hook.notices if "Server" in n["title"]]
    assert sum("Prices are out of date" in message for message in of_server) == 1


def test_the_log_names_the_cause_of_an_outage_once(tmp_path, caplog):
    caplog.set_level("INFO", "gtdesk.desk.watch.rounds")
    with watching("Family", str(tmp_path / "gone.db")) as family:
        family.check([])
        family.check([])
    assert caplog.messages == [
        f"Family: Nothing could be checked. There is no store at {tmp_path / 'gone.db'}."
    ]


def test_an_address_that_fails_is_logged_once_for_each_outage(local_desk, caplog):
    with receiver() as hook, watching("Family", local_desk.store.address) as family:
        heartbeat = Heartbeat(f"{hook.address}/beat", [family])
        for type_id in (54, 55):
            ran(local_desk, type_id, State.FAILED, HOUR)
            for hook.is_down in (True, True, False):
                family.check([hook.apprise])
                heartbeat.note_round(family)
    warnings = [each.message for each in caplog.records if each.levelname == "WARNING"]
    assert [each.partition(":")[0] for each in warnings] == ["Family", "Heartbeat"] * 2
    assert len(hook.notices) == 2


def test_the_command_notifies_beats_and_is_scraped_by_prometheus(local_desk, tmp_path):
    if not (prometheus := shutil.which("prometheus")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Prometheus is not installed")
    ran(local_desk, 54, State.FAILED, timedelta())
    port, its_port, config = free_port(), free_port(), tmp_path / "prometheus.yml"
    job = {"job_name": "desk", "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}
    config.write_text(json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}))

    def scraped():
        with suppress(httpx.HTTPError, ValueError):
            asked = {"query": "gtdesk_problems > 0"}
            reply = httpx.get(f"http://127.0.0.1:{its_port}/api/v1/query", params=asked)
            return reply.json()["data"]["result"]

    with receiver() as hook:
        channels.save_addresses([hook.apprise])
        options = ("--every", 0.2, "--metrics", port, "--heartbeat", f"{hook.address}/beat")
        with (
            started(
                sys.executable, "-m", "gtdesk", "--db", local_desk.store.address, "watch", *options
            ) as watch,
            started(
                prometheus,
                *(f"--config.file={config}", f"--storage.tsdb.path={tmp_path / 'series'}"),
                *(f"--web.listen-address=127.0.0.1:{its_port}", "--log.level=error"),
            ),
        ):
            (series,) = until(scraped)
            until(lambda: hook.beats > 2)
            watch.send_signal(signal.SIGTERM)
            assert watch.wait(30) == 0
    assert series["metric"].items() >= {"kind": "TASK_FAILED", "severity": "warning"}.items()
    assert len(hook.notices) == 1


@pytest.mark.parametrize(
    ("option", "value", "said"),
    [
        ("--notify", "pigeon://TOKEN@loft", "Apprise can use: pigeon://…"),
        ("--metrics", "many", "needs a port"),
        ("--heartbeat", "TOKEN", "A web address starts"),
    ],
)
def test_a_wrong_option_is_named_without_its_secret(local_desk, capsys, option, value, said):
    assert gtdesk(local_desk.store.address, "watch", option, value) == 2
    error = capsys.readouterr().err
    assert said in error
    assert "TOKEN" not in error
