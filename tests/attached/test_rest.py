"""What goes through GT's REST interface."""

import time
from datetime import timedelta

import pytest

from gtdesk import clock
from gtdesk.attached.rest import LoginRefused, Rest
from gtdesk.desk import Desk, servers, tasks
from gtdesk.desk.servers import Login
from gtdesk.errors import DeskError, LoginNeeded, SecondFactorNeeded
from gtdesk.queue import State
from tests.support.gt_server import GtRest, only_later, only_old, second_factor_error
from tests.support.running import gtdesk, row_of
from tests.support.web import Reply, web_server


@pytest.fixture
def rest(gt):
    with GtRest(gt).serving() as rest:
        yield rest


def login(rest, url=None):
    return Login(url or rest.url, rest.EMAIL, rest.PASSWORD, rest.CODE)


@pytest.fixture
def two_hours_ahead(live_in_zone):
    live_in_zone("EET-2")


@only_old
def test_the_command_logs_in_once_and_interrupts(gt, rest, monkeypatch, capsys, two_hours_ahead):
    running = gt.task(30, State.RUNNING.value)
    interrupt = (gt.administrator, "task", "interrupt", running)
    where = ("--url", f"{rest.url}/grafioschtrader/#/login", "--email", rest.EMAIL)

    assert gtdesk(*interrupt) == 2
    assert "--url and --email" in capsys.readouterr().err
    assert gtdesk(*interrupt, *where) == 2
    assert "GTDESK_GT_PASSWORD" in capsys.readouterr().err
    monkeypatch.setenv("GTDESK_GT_PASSWORD", rest.PASSWORD)
    assert gtdesk(*interrupt, *where) == 2
    assert "second factor: give --code" in capsys.readouterr().err
    assert rest.logins == [{"email": rest.EMAIL, "password": rest.PASSWORD, "timezoneOffset": -120}]

    assert gtdesk(*interrupt, *where, "--code", rest.CODE) == 0
    assert gt.tasks() == [(30, None, None, State.INTERRUPTED)]
    gt.set_state(running, State.RUNNING.value)
    assert gtdesk(*interrupt, "--code", rest.CODE) == 0
    assert len(rest.calls) == 5


@only_old
def test_nothing_is_sent_that_gt_would_refuse_or_others_could_read(gt, rest):
    running, unstoppable, finished = gt.task(30, 4), gt.task(48, 4), gt.task(30)
    with Desk.open(gt.administrator) as desk:
        assert not row_of(desk, unstoppable).can_be_interrupted
        for task_id, why in ((unstoppable, "cannot be interrupted"), (finished, "not running")):
            with pytest.raises(DeskError, match=why):
                tasks.interrupt(desk, task_id)
        for url, why in (("http://gt.invalid", "unencrypted"), ("gt.invalid", "starts with")):
            with pytest.raises(DeskError, match=why):
                servers.log_in(desk, login(rest, url))
        desk.offline = True
        with pytest.raises(DeskError, match="offline"):
            servers.log_in(desk, login(rest))
    with Desk.open(gt.viewer) as desk, pytest.raises(DeskError, match="viewing only"):
        tasks.interrupt(desk, running)
    assert rest.calls == []


@only_old
def test_an_expired_login_is_asked_for_again_and_calls_stay_within_gts_limit(gt, rest):
    running = gt.task(30, State.RUNNING.value)
    with Desk.open(gt.administrator) as desk:
        servers.log_in(desk, login(rest))
        rest.token = "second-token"
        with pytest.raises(DeskError, match="expired"):
            tasks.interrupt(desk, running)
        with pytest.raises(LoginNeeded):
            tasks.interrupt(desk, running)

        servers.log_in(desk, login(rest))
        for _ in range(14):
            desk.installation.rest(desk).check_status(1)
        with pytest.raises(DeskError, match="too often"):
            tasks.interrupt(desk, running)
    assert len(rest.calls) - len(rest.logins) == 15  # GT counts no login against a user


@pytest.fixture
def logged_in():
    """A session, and the reply that its next calls get."""
    reply = Reply(True, headers={"x-auth-token": "a-token"})
    with web_server(lambda request: reply) as url:
        session, given = Rest(), Login(url, "admin@example.org", "password")
        session.log_in(given)
        yield session, given, reply


def test_gts_refusals_are_told_apart(logged_in):
    session, given, reply = logged_in
    reply.body = False
    assert not session.interrupt(1)
    reply.status = 429
    with pytest.raises(DeskError, match="too many calls"):
        session.interrupt(1)
    reply.status = 200
    with pytest.raises(DeskError, match="too often"):
        session.interrupt(1)
    reply.status, reply.body = 401, "login.ipaddress.locked"
    with pytest.raises(DeskError, match="has blocked this computer"):
        session.log_in(given)


@pytest.mark.parametrize(
    ("body", "error", "words"),
    [
        (second_factor_error(), SecondFactorNeeded, "asks for the code"),
        (second_factor_error(invalidCode=True), SecondFactorNeeded, "refuses the code"),
        (second_factor_error(invalidCode=True, locked=True), LoginRefused, "15 minutes"),
        ("login.failure", LoginRefused, "five failures block"),
    ],
)
def test_only_a_wrong_password_warns_of_the_block(logged_in, body, error, words):
    session, given, reply = logged_in
    reply.status, reply.body = 401, body
    with pytest.raises(DeskError, match=words) as raised:
        session.log_in(given)
    assert raised.type is error
    assert ("block" in str(raised.value)) == (body == "login.failure")


@only_later
def test_a_login_leaves_the_users_time_zone_alone_where_gt_allows_it(gt, rest):
    for version in ("0.40.0", "0.40.1"):
        with gt.migrated_to(version), Desk.open(gt.administrator) as desk:
            servers.log_in(desk, login(rest))
    assert ["timezoneOffset" in each for each in rest.logins] == [True, False]


@only_old
@pytest.mark.parametrize(
    ("answer", "state", "words"),
    [
        (True, State.RUNNING, "has accepted the interrupt, but Price update (30) is still running"),
        (False, State.RUNNING, "has refused to interrupt"),
        (True, State.EXECUTED, "was not interrupted: it has ended with the status “Executed”"),
        (False, State.FAILED, "“Failed”"),
        (False, State.INTERRUPTED, None),  # it stopped before GT wrote its answer
    ],
)
def test_an_interrupt_reports_what_became_of_the_task(
    gt, rest, monkeypatch, capsys, answer, state, words
):
    monkeypatch.setattr("gtdesk.attached.interrupts.PATIENCE_SECONDS", 0)
    monkeypatch.setenv("GTDESK_GT_PASSWORD", rest.PASSWORD)
    rest.on_interrupt = (answer, state.value)
    given = ("--url", rest.url, "--email", rest.EMAIL, "--code", rest.CODE)
    running = gt.task(30, State.RUNNING.value)

    assert gtdesk(gt.administrator, "task", "interrupt", running, *given) == (1 if words else 0)
    said = capsys.readouterr().err
    assert words in said if words else said == ""


@only_old
def test_an_interrupt_waits_for_a_task_that_takes_a_moment_to_stop(gt, rest, monkeypatch):
    rest.on_interrupt = (True, State.RUNNING.value)
    running = gt.task(30, State.RUNNING.value)
    with Desk.open(gt.administrator) as desk:
        servers.log_in(desk, login(rest))
        monkeypatch.setattr(time, "sleep", lambda _: gt.set_state(running, State.INTERRUPTED.value))
        tasks.interrupt(desk, running)
        assert row_of(desk, running).state is State.INTERRUPTED


def test_an_hour_allows_150_calls(logged_in):
    session, _given, _reply = logged_in
    for _ in range(150):
        clock.travel_to(clock.now() + timedelta(seconds=20))
        session.check_status(1)
    with pytest.raises(DeskError, match="too often"):
        session.check_status(1)
    clock.travel_to(clock.now() + timedelta(seconds=3600 - 149 * 20 + 1))
    session.check_status(1)


def test_a_password_for_a_tunnel_does_not_go_to_a_proxy(logged_in, monkeypatch):
    session, given, reply = logged_in
    seen = []
    with web_server(lambda request: seen.append(request.body) or reply) as proxy:
        monkeypatch.delenv("GTDESK_LOOPBACK_ONLY")  # under which proxies are ignored
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "")
        session.log_in(given)
    assert seen == []
