"""A web address never gets its user locked or this computer blocked."""

import subprocess
import sys
from contextlib import closing
from datetime import timedelta

import pytest

from gtdesk import clock
from gtdesk.attached.mirror import LoggedOut
from gtdesk.attached.website import session
from gtdesk.desk import Desk, gtnet_views, messages, saved, servers, tasks
from gtdesk.desk.inspector import Inspector
from gtdesk.desk.servers import Login
from gtdesk.desk.watch.rounds import WatchedInstallation
from gtdesk.errors import DeskError, SecondFactorNeeded
from gtdesk.queue.listing import TaskFilter
from gtdesk.store import StoreUnavailable
from tests.support import gt_website as gt
from tests.support.running import gtdesk
from tests.support.web import Reply, web_server

COUNTING = """
from gtdesk.attached.call_log import CallLog
log = CallLog("https://gt.example/api", "admin@example.org")
print(sum(not log.count_call({3600: 150}) for _ in range(100)))
"""


def later(**span):
    clock.travel_to(clock.now() + timedelta(**span))


def most_calls_within(site, **span):
    times = [at for at, _call in site.calls]
    window = timedelta(**span) - timedelta(seconds=1)  # a call arrives after it was counted
    return max(sum(start <= at < start + window for at in times) for start in times)


def test_processes_share_one_count():
    command = [sys.executable, "-c", COUNTING]
    started = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
    assert sum(int(each.communicate()[0]) for each in started) == 150


def test_a_restart_makes_no_call_for_what_was_just_read(site):
    site.task(35, entity="Security", id_=99)  # which no longer exists
    gtdesk(site.address(), "status")
    made = len(site.calls)
    for _ in range(3):
        session._tokens.clear()
        gtdesk(site.address(), "status")
    assert len(site.calls) == made


def test_an_hour_with_all_in_view_takes_a_third_of_gts_limit(site):
    site.use_gtnet(*(gt.peer(id_, f"https://peer{id_}.example") for id_ in range(2, 14)))
    with Desk.open(site.address()) as desk:
        inspector, end = Inspector(desk), clock.now() + timedelta(hours=1)
        while clock.now() < end:
            assert inspector.report().checked
            gtnet_views.count_news(desk)
            messages.unread_count(desk)
            later(seconds=61)
    assert most_calls_within(site, minutes=1) <= 13
    assert 60 < most_calls_within(site, hours=1) <= 100


def test_a_large_batch_is_paced_and_one_beyond_the_hour_is_refused_whole(site):
    done = [site.task(39) for _ in range(170)]
    with Desk.open(site.address()) as desk:
        with pytest.raises(DeskError, match="too often"):
            tasks.delete(desk, done)
        assert len(site.tasks) == 170
        tasks.delete(desk, done[:30])
    assert len(site.tasks) == 140
    assert most_calls_within(site, minutes=1) <= 15


def test_after_gts_first_complaint_nobody_calls_for_a_while(site):
    site.override = lambda request: Reply("", 429)
    for _ in range(4):
        assert gtdesk(site.address(), "status") == 3
        later(minutes=3)
    assert len(site.calls) == 1
    site.override = None
    later(minutes=4)
    assert gtdesk(site.address(), "status") == 1


def test_a_refused_password_is_tried_again_only_by_a_person(site, capsys):
    site.password = "a new one"
    for _ in range(6):
        assert gtdesk(site.address(), "task", "list") == 2
        assert "refuses the e-mail address or the password" in capsys.readouterr().err
        later(days=2)
    assert len(site.logins) == 1
    assert gtdesk(site.address(password="a new one"), "task", "list") == 0

    site.password = gt.PASSWORD
    assert gtdesk(site.address(), "task", "list") == 2
    servers.log_in_at(site.address())
    session._tokens.clear()
    assert gtdesk(site.address(), "task", "list") == 0


def test_a_terminal_asks_for_the_login(site, monkeypatch):
    site.codes, answers = ["111111"], ["", "111111"]
    monkeypatch.setenv("GTDESK_STORE_PASSWORD", "a database's")
    assert gtdesk(site.address(password=""), "task", "list") == 2
    monkeypatch.setenv("GTDESK_GT_PASSWORD", gt.PASSWORD)
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("typer.prompt", lambda *_, **__: answers.pop(0))
    assert gtdesk(site.address(password=""), "task", "list") == 0
    assert {each["password"] for each in site.logins} == {gt.PASSWORD}


def test_watch_sees_an_outage_and_heals(site):
    site.task(30)
    with closing(WatchedInstallation(saved.at(site.address()))) as watched:
        verdicts = []
        for site.override in (None, lambda request: Reply("", 502), None):
            watched.check([])
            verdicts.append(watched.latest.report.verdict.name)
            later(seconds=61)
    assert verdicts == ["WARNING", "UNKNOWN", "WARNING"]
    assert gt.ADMIN not in watched.name


def test_an_ended_login_is_renewed_once(site):
    with Desk.open(site.address()) as desk:
        site.tokens.clear()
        assert tasks.add(desk, 30) in site.tasks
        site.tokens.clear()
        site.password = "a new one"
        for _ in range(6):
            later(seconds=61)
            with pytest.raises(LoggedOut):
                tasks.page(desk, TaskFilter())
        assert len(site.logins) == 3
        servers.log_in(desk, Login(*servers.last_login(desk), "a new one"))
        assert tasks.page(desk, TaskFilter())


def test_a_second_factor_serves_every_process_for_a_day(site):
    site.version, site.codes = "0.40.1", ["111111", "222222"]
    with pytest.raises(LoggedOut, match="second factor"):
        Desk.open(site.address())
    with pytest.raises(SecondFactorNeeded, match="refuses the code"):
        servers.log_in_at(site.address(), code="000000")
    servers.log_in_at(site.address(), code="111111")
    session._tokens.clear()
    with Desk.open(site.address()) as desk:
        site.tokens.clear()
        later(hours=25)
        with pytest.raises(LoggedOut, match="second factor"):
            tasks.page(desk, TaskFilter())
        assert len(site.logins) == 3
        servers.log_in(desk, Login(*servers.last_login(desk), "", "222222"))
        assert tasks.page(desk, TaskFilter()) == []


def test_a_password_goes_only_to_a_gt_and_never_in_clear(site, capsys):
    seen = []
    with web_server(lambda request: seen.append(request.path) or Reply("<html>")) as other:
        for address, words in (
            (other.replace("://", "://me:secret@"), "does not answer like GT"),
            ("http://me:secret@gt.invalid", "unencrypted"),
            ("https://me:secret@", "names a host"),
            (site.url, "GTDESK_GT_EMAIL"),
            (site.address(password=""), "GTDESK_GT_PASSWORD"),
        ):
            assert gtdesk(address, "task", "list") == 2
            said = capsys.readouterr().err
            assert words in said
            assert "secret" not in said
    site.version = "0.35.9"
    with pytest.raises(DeskError, match="other numbers"):
        Desk.open(site.address())
    assert (seen, site.logins) == (["/api/actuator/info"], [])


def test_a_failing_server_is_asked_once_a_minute(site):
    with Desk.open(site.address()) as desk:
        site.override = lambda request: Reply("", 502)
        later(seconds=61)
        for _ in range(5):
            with pytest.raises(StoreUnavailable, match="502"):
                tasks.page(desk, TaskFilter())
    assert len(site.calls) == 2
