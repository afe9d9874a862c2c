"""Defaults, copies and backups."""

import pytest

from gtdesk import clock
from gtdesk.desk import Desk, backups, gtnet, gtnet_views
from gtdesk.errors import DeskError
from gtdesk.gtnet import addresses, tokens
from gtdesk.gtnet.codes import PRICE_KINDS, AttemptStatus, Delivery, ExchangeKind, LogPeriod
from gtdesk.gtnet.own import Setup
from gtdesk.gtnet.settings import IS_USED, aggregation_days
from gtdesk.queue import State
from gtdesk.settings import IS_IMPORTED_COPY
from gtdesk.store import ReadOnlyStore
from gtdesk.tasks import gtnet as tasks
from tests.support.gtnet import (
    MONDAY,
    OUR_TOKEN,
    THEIR_TOKEN,
    befriend,
    change_setup,
    envelope,
    listening,
    peer_row,
)
from tests.support.running import queue, work_off_here
from tests.support.scripts import dump, import_script, rows_of

TASKS = (
    *(tasks.CHECK_STATUS, tasks.AGGREGATE_LOG, tasks.SYNC, tasks.BROADCAST_SETTINGS),
    *(tasks.DELIVER_ANNOUNCEMENTS, tasks.DELIVER_ADMIN_MESSAGES),
)


def test_a_new_store_is_off_and_its_set_up_starts_outbound_only(local_desk):
    assert gtnet.setup(local_desk) == Setup("", False, False, "127.0.0.1", served=())
    for type_ in TASKS:
        queue(local_desk, type_)
    assert [row.summary for row in work_off_here(local_desk)] == ["GTNet is off"] * 6
    with pytest.raises(DeskError, match="set it up first"):
        gtnet.save_peer(local_desk, None, "https://gt.example")
    with pytest.raises(DeskError, match="needs the listener"):
        gtnet.set_up(local_desk, Setup("https://desk.example", True, served=PRICE_KINDS))


@pytest.mark.parametrize(
    ("given", "normal"),
    [
        (" HTTPS://GT.Example:443/Prefix/ ", "https://gt.example/Prefix"),
        ("http://[::1]:8080/", "http://[::1]:8080"),
        *((wrong, None) for wrong in ("gt.example", "ftp://x", "https://", "https://x:99999")),
        *((wrong, None) for wrong in ("https://u:p@x", "https://x?a", "https://x y", "http://[")),
        ("https://" + "x" * 121, None),
    ],
)
def test_an_address_has_one_spelling(given, normal):
    if normal:
        assert addresses.normalised(given) == normal
    else:
        with pytest.raises(DeskError):
            addresses.normalised(given)


def test_days_in_a_setting_may_be_given_in_part():
    assert aggregation_days("W=14, D=2") == {"D": 2, "W": 14, "M": 30, "Y": 365}
    with pytest.raises(DeskError, match="in the form"):
        aggregation_days("X=1")


def test_plain_http_beyond_this_computer_needs_leave_and_our_address_stays(network):
    desk = network.desk()
    with pytest.raises(DeskError, match="unencrypted"):
        gtnet.save_peer(desk, None, "http://gt.example")
    befriend(desk, "http://gt.example", allows_http=True)
    with pytest.raises(DeskError, match="already in the list"):
        gtnet.save_peer(desk, None, "HTTP://gt.example:80/", allows_http=True)
    with pytest.raises(DeskError, match="know this desk by its address"):
        change_setup(desk, address="https://other.example")


def test_neither_an_offline_desk_nor_a_viewer_calls_a_peer(network):
    desk, gt = network.desk(), network.stand_in()
    peer_id = befriend(desk, gt.address)
    desk.offline = True
    gtnet.send_message(desk, [peer_id], "Later")
    for type_ in TASKS:
        queue(desk, type_)

    assert [row.type.id for row in work_off_here(desk) if row.state is not State.WAITING] == [22]
    with Desk.open(desk.store.address, read_only=True) as viewer:
        for call in (
            lambda caller: gtnet.check_status(caller, [peer_id]),
            lambda caller: gtnet.shake_hands(caller, peer_id),
            lambda caller: gtnet.refresh_tokens(caller, peer_id),
            lambda caller: gtnet.request_data(caller, peer_id, PRICE_KINDS),
            lambda caller: gtnet.answer_request(caller, 1, accept=True),
            lambda caller: gtnet.revoke(caller, peer_id, PRICE_KINDS),
        ):
            with pytest.raises(DeskError, match="offline"):
                call(desk)
            with pytest.raises(ReadOnlyStore):
                call(viewer)
    assert gt.requests == []


def test_an_import_brings_the_tables_but_no_token_and_never_acts_as_its_server(network, tmp_path):
    desk, gt = network.desk(), network.stand_in()
    befriend(desk, gt.address)
    secret = "f" * 32
    tables = {
        "globalparameters(property_name, property_int)": [
            "'g.gnet.use', 1",
            "'g.gnet.my.entry.id', 1",
        ],
        "gt_net(id_gt_net, domain_remote_name)": ["1, 'https://gt.example'", f"2, '{gt.address}'"],
        "gt_net_config(id_gt_net, token_this, token_remote, handshake_timestamp)": [
            f"2, '{secret}', '{secret}', '2026-01-01 10:00:00'"
        ],
        "gt_net_message(id_gt_net_message, id_gt_net, send_recv, message_code)": [
            "5, 2, 0, 1",
            "6, 2, 0, 30",
            "7, 2, 0, 30",
        ],
        "gt_net_message_param(id_gt_net_message, param_name, param_value)": [
            f"5, 'tokenThis', '{secret}'"
        ],
        "gt_net_message_attempt(id_gt_net_message_attempt, id_gt_net, id_gt_net_message,"
        " has_send)": [
            "1, 2, 6, 1",
            "2, 2, 7, 0",
        ],
        "gt_net_exchange_log(id_gt_net_exchange_log, id_gt_net, entity_kind, log_as_supplier,"
        " period_type, period_start, entities_sent)": ["1, 2, 0, 1, 1, '2026-10-01', 40"],
    }

    import_script(desk, tmp_path, dump(tables), "dump.sql")

    assert secret not in repr(rows_of(desk))
    statuses = [each.status for each in gtnet_views.attempts_under(desk, 2)]
    assert statuses == [AttemptStatus.QUEUED, AttemptStatus.DELIVERED]
    assert gtnet_views.statistics(desk, ExchangeKind.LAST_PRICE, LogPeriod.DAY)[0].counts.sent == 40
    with pytest.raises(DeskError, match="is a copy"):
        change_setup(desk, is_used=True)
    with desk.store.write() as db:
        assert not IS_USED.read(db)
        IS_USED.write(db, True)  # as the page of settings can
    check_id = queue(desk, tasks.CHECK_STATUS)
    assert [row.summary for row in work_off_here(desk) if row.id == check_id] == ["GTNet is off"]
    with listening(desk) as post:
        assert post(envelope(gt.address, 1)).status_code == 503
    with desk.store.write() as db:
        IS_IMPORTED_COPY.write(db, False)

    change_setup(desk, is_used=True)
    gtnet.retry_now(desk)
    work_off_here(desk)
    with listening(desk) as post:
        for token in (secret, THEIR_TOKEN):
            assert post(envelope(gt.address, 0), token).status_code == 401
    assert gt.requests == []


def test_no_message_id_is_used_twice_and_a_copy_has_no_token(network, tmp_path, local_desk):
    desk, gt = network.desk(), network.stand_in()
    peer_id = befriend(desk, gt.address)
    backups.back_up(desk, tmp_path / "before.db")

    def send(sender, times):
        for _ in range(times):
            gtnet.send_message(sender, [peer_id], "Hello")
        work_off_here(sender)

    send(desk, 5)
    gtnet.delete_messages(desk, [each.id for each in gtnet_views.threads(desk)])
    clock.travel_to(MONDAY)
    send(desk, 1)
    backups.restore(desk, tmp_path / "before.db")
    clock.travel_to(MONDAY)
    send(desk, 1)

    backups.restore(local_desk, tmp_path / "before.db")
    assert (gtnet.setup(local_desk).is_used, gtnet.setup(local_desk).listens) == (False, False)
    with pytest.raises(DeskError, match="is a copy"):
        send(local_desk, 1)
    with local_desk.store.write() as db:
        IS_IMPORTED_COPY.write(db, False)
    change_setup(local_desk, is_used=True)
    clock.travel_to(MONDAY.replace(hour=11))
    send(local_desk, 1)
    (waiting,) = gtnet_views.undelivered_attempts(local_desk)
    assert waiting.status is AttemptStatus.WAITING_FOR_HANDSHAKE
    assert peer_row(local_desk, peer_id).handshake_at is None
    with listening(local_desk) as post:
        assert post(envelope(gt.address, 0)).status_code == 401
    with local_desk.store.write() as db:
        tokens.establish(db, peer_id, issued=tokens.generate(), theirs=tokens.generate())
    gtnet.retry_now(local_desk)
    work_off_here(local_desk)
    assert gtnet_views.threads(local_desk)[0].delivery is Delivery.DELIVERED

    ids = [each["idSourceGtNetMessage"] for each in gt.requests if each["messageCode"] == 30]
    assert len(set(ids)) == len(ids) == 8


def test_a_backup_holds_no_token_and_its_restore_keeps_those_of_today(network, tmp_path):
    desk, gt, distrusted = network.desk(), network.stand_in(), network.stand_in()
    ids = befriend(desk, gt.address, issued=tokens.generate()), befriend(desk, distrusted.address)
    backups.back_up(desk, backup := tmp_path / "backup.db")
    assert OUR_TOKEN.encode() not in backup.read_bytes()
    with desk.store.write() as db:
        tokens.refresh(db, ids[0], issued=tokens.generate(), theirs=(newer := tokens.generate()))
    gtnet.allow_new_handshake(desk, ids[1])

    backups.restore(desk, backup)

    gtnet.check_status(desk, ids)
    assert (gt.tokens, distrusted.tokens) == ([newer], [])
    with listening(desk) as post:
        assert post(envelope(distrusted.address, 0), THEIR_TOKEN).status_code == 401
