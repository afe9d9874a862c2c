"""What a GT server offers through its web address."""

import json
from datetime import timedelta

import pytest

from gtdesk import clock, paths
from gtdesk.desk import Desk, connectors, gtnet, gtnet_views, messages, settings, tasks
from gtdesk.desk.inspector import Inspector
from gtdesk.errors import DeskError
from gtdesk.gtnet.codes import AttemptStatus, ExchangeKind, LogPeriod, MessageCode, OnlineStatus
from gtdesk.market.price_health import PriceGrouping
from gtdesk.queue import Priority, State
from gtdesk.queue.listing import TaskFilter
from gtdesk.store import ReadOnlyStore
from tests.support import gt_website as gt
from tests.support.running import gtdesk, row_of
from tests.support.web import Reply

DAY = timedelta(days=1)


def later(**span):
    clock.travel_to(clock.now() + timedelta(**span))


def all_stored():
    files = (paths.data_folder() / "servers").iterdir()
    return b"".join(each.read_bytes() for each in files)


def problems_of(desk):
    return Inspector(desk, checks_holdings=True).report().problems


def test_the_monitor_names_objects_masks_keys_and_follows_within_a_minute(site):
    trace = "java.io.IOException: https://feed.example/?apikey=s3cr3tkey"
    site.task(39, entity="Tenant", id_=8)
    site.task(35, "FAILED", "Security", 43, trace=trace)
    unknown = site.task(77, "WAITING")
    with Desk.open(site.address()) as desk:
        rows = sorted(tasks.page(desk, TaskFilter()), key=lambda row: row.id)
        assert [(row.type.id, row.object_label, row.state) for row in rows] == [
            (39, "user", State.EXECUTED),
            (35, "Private Note", State.FAILED),
            (77, "", State.WAITING),
        ]
        assert "apikey=***" in tasks.trace(desk, rows[1])
        del site.tasks[unknown]
        later(seconds=61)
        assert len(tasks.page(desk, TaskFilter())) == 2
    assert b"s3cr3tkey" not in all_stored()
    assert gt.PASSWORD.encode() not in all_stored()


def test_tasks_are_created_copied_interrupted_and_deleted(site):
    failed, running = site.task(35, "FAILED", "Security", 41), site.task(30, "RUNNING")
    with Desk.open(site.address()) as desk:
        created = tasks.add(desk, 39, "Tenant", 8, due_at=clock.now() + DAY)
        (copy,) = tasks.run_again(desk, [failed])
        assert site.tasks[created]["earliestStartTime"][:10] == gt.moment(-DAY)[:10]
        assert (site.tasks[copy]["taskAsId"], site.tasks[copy]["idEntity"]) == (35, 41)
        assert row_of(desk, copy).object_label == "Harbour Lines"
        tasks.interrupt(desk, running)
        assert row_of(desk, running).state is State.INTERRUPTED
        tasks.delete(desk, [created, failed])
        assert {row.id for row in tasks.page(desk, TaskFilter())} == {copy, running}
    assert site.tasks.keys() == {copy, running}


def test_nothing_is_sent_that_gt_would_mishandle(site):
    with Desk.open(site.address()) as desk:
        with pytest.raises(DeskError, match="normal priority"):
            tasks.add(desk, 30, priority=Priority.HIGH)
        with pytest.raises(DeskError, match="Client 9 does not exist"):
            tasks.add(desk, 39, "Tenant", 9)
        twin, done = site.task(32, "WAITING", "Security", 41), site.task(39)
        later(seconds=6)
        assert tasks.add(desk, 32, "Security", 41) == twin
        site.tasks[twin]["progressStateType"] = "PROG_RUNNING"
        later(seconds=6)
        with pytest.raises(DeskError, match="running"):
            tasks.delete(desk, [done, twin])
    assert all(call.startswith("GET") for _at, call in site.calls)


def test_a_batch_that_breaks_off_says_how_far_it_came(site):
    failed = [site.task(35, "FAILED", "Security", id_) for id_ in (41, 42)]
    site.override = lambda request: b'"idEntity":42' in request.body and Reply("", 500)
    with Desk.open(site.address()) as desk, pytest.raises(DeskError, match=r"500.*1 task was que"):
        tasks.run_again(desk, failed)


def test_a_user_who_is_no_administrator_gets_the_viewer(site):
    done = site.task(39, entity="Tenant", id_=8)
    with Desk.open(site.address(gt.VIEWER)) as desk:
        assert not desk.can_write
        assert row_of(desk, done).object_label == "Client 8"
        problems_of(desk)
        for act in (lambda: tasks.add(desk, 30), lambda: tasks.delete(desk, [done])):
            with pytest.raises(ReadOnlyStore):
                act()
    assert all(call.startswith("GET") and "useradmin" not in call for _at, call in site.calls)


def test_status_finds_what_it_can_and_says_what_the_database_would_add(site, monkeypatch, capsys):
    site.task(30, ago=timedelta(hours=2))
    site.task(39, "WAITING", ago=timedelta(hours=1))
    site.replies["security/search"][0]["retryHistoryLoad"] = 4
    monkeypatch.setenv("GTDESK_GT_EMAIL", gt.ADMIN)
    monkeypatch.setenv("GTDESK_GT_PASSWORD", gt.PASSWORD)
    monkeypatch.setenv("GTDESK_STORE_PASSWORD", "another server's")

    assert gtdesk(f"{site.url}/grafioschtrader/#/login", "status", "--json") == 2
    found = {each["kind"]: each["summary"] for each in json.loads(capsys.readouterr().out)}
    assert found.keys() == {"STOPPED", "CONNECTOR_FAILING", "NOT_CHECKED"}
    assert "Harbour Lines" in found["CONNECTOR_FAILING"]
    for words in ("holdings", "prices", "calendars", "standing orders", "GT’s database"):
        assert words in found["NOT_CHECKED"]
    for command in ("check", f"copy {paths.data_folder() / 'copy.db'}"):
        assert gtdesk(site.url, *command.split()) == 2
        assert "GT’s database" in capsys.readouterr().err


def test_a_repaired_connector_is_seen_at_once(site):
    site.replies["security/search"][0]["retryHistoryLoad"] = 4
    with Desk.open(site.address()) as desk:
        assert "CONNECTOR_FAILING" in {each.kind for each in problems_of(desk)}
        site.replies["security/search"][0]["retryHistoryLoad"] = 0
        site.task(49)
        later(seconds=61)
        assert "CONNECTOR_FAILING" not in {each.kind for each in problems_of(desk)}


def test_a_reply_that_does_not_fit_is_never_taken_for_sound(site):
    site.replies["security/search"] = [{"name": "Nothing else"}]
    with Desk.open(site.address()) as desk:
        unchecked = " ".join(e.summary for e in problems_of(desk) if e.kind == "NOT_CHECKED")
        assert "connectors" in unchecked
        assert "not in the expected format" in unchecked
        site.override = lambda request: Reply("<html>")
        later(seconds=61)
        assert [each.kind for each in problems_of(desk)] == ["UNREACHABLE"]
        site.override = None
        later(seconds=61)
        assert "UNREACHABLE" not in {each.kind for each in problems_of(desk)}


def test_completeness_is_gts_own_count_with_the_counters_of_now(site):
    six = gt.quality("SIX", 97.5, gt.YAHOO, 5, [gt.quality("Equities", 97.5, gt.YAHOO, 5)])
    groups = [gt.quality("ECB", 100.0, "ecb"), gt.quality("Yahoo", 97.5, gt.YAHOO, members=[six])]
    whole = gt.quality("head", 99, members=groups) | {"lastUpdate": "2026-04-14"}
    site.replies["security/historyquotequality"] = whole
    site.replies["security/search"][1]["retryHistoryLoad"] = 4
    with Desk.open(site.address()) as desk:
        yahoo, ecb = connectors.price_health(desk, PriceGrouping.CONNECTOR)
    assert (yahoo.completeness, yahoo.given_up, str(yahoo.reported_on)) == (0.975, 1, "2026-04-14")
    assert [(each.name, each.given_up) for each in yahoo.members] == [("SIX", 1)]
    assert (ecb.completeness, ecb.given_up) == (1, 0)


def test_messages_and_settings_are_those_of_the_user(site):
    site.replies["mailsendrecv"]["mailSendRecvList"] = [
        gt.message(1, "Holdings", to=2),
        gt.message(2, "Old", to=2, read=True),
        gt.message(3, "To all", sender=1, to=None, role="ROLE_USER"),
    ]
    site.replies["globalparameters"].append(gt.parameter("gt.feed", text="x?token=s3cr3tkey"))
    with Desk.open(site.address(gt.VIEWER)) as desk:
        assert [each.subject for each in messages.threads(desk)] == ["To all", "Old", "Holdings"]
        assert messages.unread_count(desk) == 2
        assert dict(settings.of_server(desk))["gt.feed"] == "x?token=***"


def test_gtnet_is_shown_without_its_tokens_and_says_what_it_cannot_see(site):
    site.use_gtnet(gt.peer(2, "https://peer.example", "SOS_OFFLINE"))
    site.replies["globalparameters"].append(gt.parameter("g.gnet.use.log", 1))
    site.replies["gtnet/messages/2"] = [
        gt.peer_message(1, 2, "FIRST_HANDSHAKE_SEL_RR_S", ago=3 * DAY, tokenThis="s3cr3ttoken"),
        gt.peer_message(2, 2, "DATA_REQUEST_SEL_RR_C", ago=2 * DAY, entityKinds="LAST_PRICE"),
    ]
    counts = {"entitiesSent": 5, "entitiesUpdated": 3, "entitiesInResponse": 4, "requestCount": 2}
    days = [counts | {"periodType": "DAILY", "periodStart": f"2026-03-0{day}"} for day in (2, 3)]
    site.replies["gtnetexchangelog/trees"] = [
        {"idGtNet": 2, "supplierTotal": {"children": days}, "consumerTotal": {"children": []}}
    ]
    with Desk.open(site.address()) as desk:
        standing, (own, other) = gtnet_views.standing(desk), gtnet_views.peer_rows(desk)
        assert (standing.can_check, standing.can_manage, own.is_own) == (True, False, True)
        assert (other.status, other.granted) == (OnlineStatus.OFFLINE, [ExchangeKind.LAST_PRICE])
        newest = gtnet_views.threads(desk, 2)[0]
        assert (newest.subject, newest.detail) == (MessageCode.DATA_REQUEST, "Last prices")
        (log,) = gtnet_views.statistics(desk, ExchangeKind.LAST_PRICE, LogPeriod.WEEK)
        assert (log.as_supplier, log.counts.sent) == (True, 10)
        said = " ".join(each.summary for each in problems_of(desk))
        assert "https://peer.example is offline" in said
        assert "delivery attempts only in its database" in said
        with pytest.raises(DeskError, match="only in its database"):
            gtnet_views.mailings(desk)
        (line,) = gtnet.check_status(desk, [2])
        assert "Online" in line
    assert b"s3cr3ttoken" not in all_stored()


def test_a_later_gt_gives_its_delivery_attempts_and_maintenance(site):
    site.version = "0.40.1"
    site.use_gtnet(gt.peer(2, "https://peer.example"))
    ids = {"idGtNet": 2, "idGtNetMessage": 1}
    site.replies |= {
        "gtnet/messages/1": [gt.peer_message(1, 1, "ADMIN_MESSAGE_SEL_C", "SEND", 2 * DAY)],
        "gtnet/messageattempts/1": [
            ids | {"idGtNetMessageAttempt": 1, "attemptStatus": "RETRYABLE_FAILURE", "tryCount": 3}
        ],
        "gtnet/messages/2": [gt.peer_message(2, 2, "MAINTENANCE_ALL_C")],
        "gtnet/maintenancewindows/2": [
            {"idGtNetMaintenanceWindow": 1, "idGtNet": 2, "idGtNetMessage": 2}
            | {"fromDateTime": gt.iso(DAY), "toDateTime": gt.iso(-DAY)}
        ],
    }
    with Desk.open(site.address()) as desk:
        (attempt,) = gtnet_views.undelivered_attempts(desk)
        assert (attempt.status, attempt.tries) == (AttemptStatus.RETRYABLE, 3)
        assert gtnet_views.peer_rows(desk)[1].is_in_maintenance
        assert "have been undelivered" in " ".join(each.summary for each in problems_of(desk))
    assert "timezoneOffset" not in site.logins[0]
