"""The tokens that we present lie in the store, and must get no further."""

import re
import socket
import traceback
from pathlib import Path

import pytest
from sqlalchemy import select, update
from sqlalchemy.exc import DatabaseError

from gtdesk import hosts
from gtdesk.desk import Desk, backups, gtnet, gtnet_views
from gtdesk.desk.bug_report import bug_report
from gtdesk.engine.worker import WorkerRun
from gtdesk.errors import DeskError
from gtdesk.gtnet import tokens
from gtdesk.gtnet.codes import AttemptStatus, ExchangeKind
from gtdesk.store.schema.gtnet import peer_link
from gtdesk.store.schema.gtnet_messages import attempt, peer_message
from gtdesk.tasks import gtnet as tasks
from tests.support.gtnet import (
    OUR_TOKEN,
    THEIR_TOKEN,
    befriend,
    envelope,
    join,
    listening,
    with_parameters,
)
from tests.support.running import queue, work_off_here
from tests.support.scripts import rows_of

VIEWERS_GUIDE = Path(__file__).parents[2] / "docs" / "postgresql.md"


def test_a_token_that_a_peer_quotes_is_kept_and_shown_nowhere(network, caplog, monkeypatch):
    caplog.set_level("DEBUG")
    logged = []
    monkeypatch.setattr(WorkerRun, "log", lambda run, line: logged.append(line))
    desk, gt = network.desk(), network.stand_in()
    peer_id, quoted = befriend(desk, gt.address), f"You sent {OUR_TOKEN}"
    gt.reply = lambda request: envelope(gt.address, 23, message=quoted, errorMsgCode=OUR_TOKEN)
    gtnet.send_message(desk, [peer_id], "Hello")
    queue(desk, tasks.SYNC)

    reports = [bug_report(desk, row.id) for row in work_off_here(desk)]
    with pytest.raises(DeskError) as refused:
        gtnet.request_data(desk, peer_id, [ExchangeKind.LAST_PRICE])
    with listening(desk) as post:
        telling = {"message": quoted, "errorMsgCode": OUR_TOKEN, **with_parameters(note=quoted)}
        assert post(envelope(gt.address, 30, idSourceGtNetMessage=1, **telling)).is_success

    views = gtnet_views.peer_rows(desk), gtnet_views.threads(desk), gtnet_views.mailings(desk)
    for shown in (logged + reports, views, traceback.format_exception(refused.value)):
        assert "You sent ***" in repr(shown)
        assert OUR_TOKEN not in repr(shown)
    assert OUR_TOKEN not in caplog.text
    holders = [name for name, rows in rows_of(desk).items() if OUR_TOKEN in repr(rows)]
    assert holders == [peer_link.name]

    with desk.store.write() as db:  # as GT keeps them
        db.execute(update(peer_message).values(wording=quoted))
        db.execute(update(attempt).values(error=quoted))
    assert OUR_TOKEN not in repr((gtnet_views.threads(desk), gtnet_views.mailings(desk)))


def test_the_trace_of_a_failed_write_quotes_no_token(network):
    desk = network.desk()
    peer_id = befriend(desk, "http://127.0.0.1/peer")
    with desk.store.write() as db:
        db.exec_driver_sql(
            f"CREATE TRIGGER fault BEFORE UPDATE ON {peer_link.name}"
            " BEGIN SELECT RAISE(ABORT, 'fault'); END"
        )

    with pytest.raises(DatabaseError) as failed, desk.store.write() as db:
        tokens.establish(db, peer_id, issued=THEIR_TOKEN, theirs=(new := tokens.generate()))

    assert new not in "".join(traceback.format_exception(failed.value))


def test_a_broken_request_is_not_logged_with_its_token(network, caplog):
    desk = network.listening_desk()
    with socket.create_connection(("127.0.0.1", gtnet.setup(desk).port), 60) as line:
        line.sendall(f"POST /m2m/gtnet HTTP/1.1\r\nAuthorization: {THEIR_TOKEN}\0\r\n\r\n".encode())
        assert b" 400 " in line.recv(100)
    assert caplog.text == ""


def test_the_shared_tokens_serve_another_desk_and_no_viewer(
    postgres, postgres_address, network, tmp_path
):
    gt, database = network.stand_in(), postgres_address.rpartition("/")[2]
    with Desk.open(postgres_address) as first:
        join(first)
        peer_id = befriend(first, gt.address)
    with Desk.open(postgres_address) as second:
        gtnet.check_status(second, [peer_id])
    assert gt.tokens == [OUR_TOKEN]

    grants = re.search(r"CREATE ROLE viewer[^`]*", VIEWERS_GUIDE.read_text())[0]
    postgres.execute(grants.replace("viewer", "onlooker"), database)
    with Desk.open(postgres.address(database, "onlooker")) as viewer:
        assert len(gtnet_views.peer_rows(viewer)) == 2
        backups.back_up(viewer, backup := tmp_path / "backup.db")
        with pytest.raises(DeskError, match="permission denied"), viewer.store.read() as db:
            db.execute(select(peer_link.c.their_token))
    assert OUR_TOKEN.encode() not in backup.read_bytes()


def test_no_token_travels_where_others_could_read_it(network, monkeypatch):
    desk, gt, proxy = network.desk(), network.stand_in(), network.stand_in()
    peer_id = befriend(desk, gt.address)
    monkeypatch.delenv("GTDESK_LOOPBACK_ONLY")  # which switches proxies off by itself
    monkeypatch.setenv("http_proxy", proxy.address)
    monkeypatch.setenv("no_proxy", "")
    gtnet.check_status(desk, [peer_id])
    assert (gt.tokens, proxy.tokens) == ([OUR_TOKEN], [])

    monkeypatch.setattr(hosts, "is_loopback", lambda host: False)  # as an imported peer may be
    gtnet.send_message(desk, [peer_id], "Hello")
    work_off_here(desk)
    (skipped,) = gtnet_views.undelivered_attempts(desk)
    assert (skipped.status, skipped.tries, len(gt.tokens)) == (AttemptStatus.QUEUED, 0, 1)
    assert "Plain HTTP is not allowed" in skipped.error
