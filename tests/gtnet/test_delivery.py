import threading
from dataclasses import replace
from datetime import date, timedelta
from functools import partial

import pytest
from sqlalchemy import update

from gtdesk import clock
from gtdesk.desk import Desk, gtnet, gtnet_views
from gtdesk.errors import DeskError
from gtdesk.gtnet import parameters, peers
from gtdesk.gtnet.codes import (
    Accepts,
    AttemptStatus,
    Delivery,
    ExchangeKind,
    MessageCode,
    OnlineStatus,
    ServiceState,
)
from gtdesk.gtnet.delivery_rules import delivery_of, has_expired, status_without_trying
from gtdesk.queue import State
from gtdesk.store.schema.gtnet import peer_config
from gtdesk.tasks import gtnet as tasks
from tests.support.gtnet import (
    MONDAY,
    OUR_TOKEN,
    befriend,
    change_setup,
    connect,
    envelope,
    listening,
    peer_row,
    with_parameters,
)
from tests.support.running import all_tasks, queue, work_off_here

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
QUEUED, WAITING, RETRYABLE, DELIVERED, OUT_OF_SERVICE, EXPIRED = map(AttemptStatus, range(6))


def run(desk, type_):
    task_id = queue(desk, type_)
    (row,) = (row for row in work_off_here(desk) if row.id == task_id)
    assert row.state is State.EXECUTED
    return row


def attempts(desk, peer_id):
    return [(each.status, each.tries) for each in gtnet_views.attempts_under(desk, peer_id)]


def announce(desk, days=2):
    return gtnet.announce_maintenance(desk, MONDAY + days * DAY, MONDAY + days * DAY + HOUR)


@pytest.mark.parametrize(
    ("statuses", "delivery"),
    [
        ([DELIVERED, RETRYABLE], Delivery.DELIVERED),
        ([OUT_OF_SERVICE, RETRYABLE], Delivery.PENDING),
        ([EXPIRED, WAITING], Delivery.PENDING),
        ([OUT_OF_SERVICE, EXPIRED], Delivery.FAILED),
        ([], Delivery.PENDING),
    ],
)
def test_a_message_sums_up_its_attempts(statuses, delivery):
    assert delivery_of(statuses) is delivery


@pytest.mark.parametrize("status", [QUEUED, WAITING, RETRYABLE])
def test_an_open_attempt_ends_waits_or_is_sent(status):
    ready = peers.Peer(1, "", OnlineStatus.OFFLINE, False, None, 30, True, False, False, None, {})

    def after(is_expired=False, **changes):
        return status_without_trying(status, replace(ready, **changes), is_expired=is_expired)

    gone = {"status": OnlineStatus.OUT_OF_SERVICE, "has_token": False}
    assert after(is_expired=True) is after(is_expired=True, **gone) is EXPIRED
    assert after(**gone) is OUT_OF_SERVICE
    assert after(has_token=False) is (RETRYABLE if status is RETRYABLE else WAITING)
    assert after(is_in_maintenance=True) is status
    assert after() is None


def test_an_announcement_expires_once_it_is_over_and_no_other_message_does():
    window = parameters.of_window(MONDAY, MONDAY + HOUR)
    closing = parameters.of_closing_day(MONDAY.date())

    def expired(subject, given, *hours):
        return [has_expired(subject, given, MONDAY + each * HOUR) for each in hours]

    assert expired(MessageCode.MAINTENANCE, window, 1, 1.01) == [False, True]
    assert expired(MessageCode.DISCONTINUATION, closing, 13.99, 14) == [False, True]
    for code in (26, 27, 30):
        assert expired(MessageCode(code), {}, 10_000) == [False]


def test_only_an_envelope_that_is_no_refusal_delivers(network):
    desk, gt = network.desk(), network.stand_in()
    peer_id = befriend(desk, gt.address)
    gtnet.send_message(desk, [peer_id], "Hello")
    failures = [
        ((502, "<h1>Bad Gateway</h1>"), "status 502"),
        ((307, ""), "status 307"),
        ((401, OUR_TOKEN), "does not accept our token"),
        ((200, ""), "no valid GTNet message"),
        ((200, '{"status": "UP"}'), "no valid GTNet message"),
        (envelope(gt.address, 29), "Daily limit used up"),
        (envelope(gt.address, 23, message=f"Bad\n{OUR_TOKEN}"), "refused: Bad ***"),
        (envelope(gt.address, 0, message="Old error"), "refused: Old error"),
    ]
    for tries, (reply, error) in enumerate(failures, 1):
        gt.reply = lambda request, reply=reply: reply
        work_off_here(desk)
        (attempt,) = gtnet_views.undelivered_attempts(desk)
        assert (attempt.status, attempt.tries, len(gt.requests)) == (RETRYABLE, tries, tries)
        assert (attempt.tried_at.date(), attempt.delivered_at) == (MONDAY.date(), None)
        assert error in attempt.error
        assert OUR_TOKEN not in attempt.error
        gtnet.retry_now(desk)

    clock.travel_to(MONDAY + DAY)
    gt.reply = lambda request: envelope(gt.address, 0)
    run(desk, tasks.DELIVER_ANNOUNCEMENTS)
    (attempt,) = gtnet_views.attempts_under(desk, peer_id)
    assert (attempt.status, attempt.error, attempt.delivered_at) == (
        DELIVERED,
        "",
        attempt.tried_at,
    )
    (message,) = gtnet_views.threads(desk)
    assert (attempt.message_at, attempt.subject) == (message.at, MessageCode.ADMIN_MESSAGE)
    assert (attempt.tried_at.date(), message.delivery) == (date(2026, 11, 3), Delivery.DELIVERED)
    assert len({(each["idSourceGtNetMessage"], each["timestamp"]) for each in gt.requests}) == 1


def test_a_skipped_attempt_counts_no_try_and_a_failure_never_goes_back_to_waiting(network):
    desk, gt = network.desk(), network.stand_in()
    gt.reply = lambda request: (502, "")
    peer_id = befriend(desk, gt.address)
    announce(desk, 2)
    assert attempts(desk, peer_id) == [(QUEUED, 0)]
    work_off_here(desk)
    gtnet.allow_new_handshake(desk, peer_id)
    announce(desk, 3)
    work_off_here(desk)
    assert attempts(desk, peer_id) == [(WAITING, 0), (RETRYABLE, 1)]

    clock.travel_to(MONDAY + 2 * DAY + 2 * HOUR)

    def shown():
        return attempts(desk, peer_id), [each.delivery for each in gtnet_views.threads(desk)]

    expired = [(WAITING, 0), (EXPIRED, 1)], [Delivery.PENDING, Delivery.FAILED]
    assert shown() == expired  # before any task has run
    assert run(desk, tasks.DELIVER_ANNOUNCEMENTS).summary == "Waiting for handshake: 1, Expired: 1"
    assert shown() == expired
    assert len(gt.requests) == 1

    accepted = envelope(gt.address, 2, **with_parameters(tokenThis=OUR_TOKEN))
    gt.reply = lambda request: accepted if request["messageCode"] == 1 else (502, "")
    gtnet.shake_hands(desk, peer_id)
    assert work_off_here(desk)[-1].summary == "Retryable failure: 1"  # the expired one is over
    assert attempts(desk, peer_id) == [(RETRYABLE, 1), (EXPIRED, 1)]


def test_a_cancellation_goes_to_those_who_got_the_announcement_and_latecomers_get_the_rest(network):
    desk, reached, down, late = network.desk(), *(network.stand_in() for _ in range(3))
    down.reply = lambda request: (502, "")
    befriend(desk, reached.address)
    down_id = befriend(desk, down.address)
    without_exchange = befriend(desk, network.stand_in().address, granted=())
    cancelled = announce(desk)
    work_off_here(desk)
    gtnet.cancel_announcement(desk, cancelled)
    work_off_here(desk)
    assert (reached.codes, down.codes, attempts(desk, down_id)) == ([24, 26], [24], [])

    gtnet.announce_discontinuation(desk, date(2026, 12, 1))
    befriend(desk, late.address)
    work_off_here(desk)
    assert (late.codes, attempts(desk, without_exchange)) == ([25], [])
    assert late.requests[0]["gtNetMessageParamMap"] == {
        "closeStartDate": {"paramValue": "2026-12-01"}
    }


def test_announcements_must_make_sense_and_stay_while_in_force(network):
    desk = network.desk()
    begun = announce(desk, 1)
    gtnet.announce_discontinuation(desk, date(2026, 12, 1))
    for wrong, cause in (
        (lambda: announce(desk, -1), "in the future"),
        (lambda: gtnet.announce_maintenance(desk, MONDAY + DAY * 5, MONDAY + DAY * 4), "end after"),
        (lambda: gtnet.announce_maintenance(desk, MONDAY + HOUR, MONDAY + 3 * DAY), "overlaps"),
        (lambda: gtnet.announce_discontinuation(desk, MONDAY.date()), "in the future"),
        (lambda: gtnet.announce_discontinuation(desk, date(2027, 1, 1)), "already announced"),
        (
            lambda: gtnet.announce_maintenance(desk, MONDAY + HOUR, MONDAY + 2 * HOUR, "😀" * 501),
            "1000",
        ),
        (lambda: gtnet.delete_messages(desk, [begun]), "still in force"),
    ):
        with pytest.raises(DeskError, match=cause):
            wrong()

    clock.travel_to(MONDAY + DAY + 2 * HOUR)
    with pytest.raises(DeskError, match="not yet begun"):
        gtnet.cancel_announcement(desk, begun)
    gtnet.delete_messages(desk, [begun])
    assert [each.subject for each in gtnet_views.threads(desk)] == [MessageCode.DISCONTINUATION]


def test_a_silent_peer_delays_no_other_and_is_waited_for_once(network):
    desk, silent, healthy = network.desk(), network.stand_in(), network.stand_in()
    silent_id, healthy_id = befriend(desk, silent.address), befriend(desk, healthy.address)
    others_are_done = threading.Event()

    def take(request):
        if len(healthy.requests) == 2:
            others_are_done.set()
        return envelope(healthy.address, 21)

    healthy.reply = take
    silent.reply = lambda request: (502 if others_are_done.wait(20) else 500, "")
    announce(desk, 2), announce(desk, 3)
    work_off_here(desk)
    assert attempts(desk, healthy_id) == [(DELIVERED, 1)] * 2
    assert all("502" in each.error for each in gtnet_views.attempts_under(desk, silent_id))

    others_are_done.clear()
    network.callback(others_are_done.set)
    with desk.store.write() as db:
        db.execute(update(peer_config).filter_by(peer_id=silent_id).values(timeout=1))
    run(desk, tasks.DELIVER_ANNOUNCEMENTS)
    assert attempts(desk, silent_id) == [(RETRYABLE, 1), (RETRYABLE, 2)]


def test_the_status_check_believes_only_the_protocol_and_leaves_maintenance_alone(network):
    desk = network.desk()
    fine, busy, proxy, resting, unknown = stand_ins = [network.stand_in() for _ in range(5)]
    busy.reply = lambda request: envelope(busy.address, 23, serverBusy=True)
    proxy.reply = lambda request: (200, "<html>Welcome</html>")
    ids = [befriend(desk, each.address, (), f"{n:032}") for n, each in enumerate(stand_ins)]
    with desk.store.write() as db:
        peers.save_link(db, ids[4], their_token=None)  # online, as an import brings it
    window = with_parameters(fromDateTime="2026-11-02T09:00:00", toDateTime="2026-11-02T11:00:00Z")
    with listening(desk) as post:
        post(envelope(resting.address, 24, idSourceGtNetMessage=1, **window), f"{3:032}")
    gtnet.send_message(desk, [ids[3]], "After your maintenance")

    row = run(desk, tasks.CHECK_STATUS)

    rows = [peer_row(desk, peer_id) for peer_id in ids]
    assert [(each.status, each.services[0].state) for each in rows] == [
        (OnlineStatus.ONLINE, ServiceState.OPEN),
        (OnlineStatus.ONLINE, ServiceState.CLOSED),
        (OnlineStatus.OFFLINE, ServiceState.CLOSED),
        (OnlineStatus.ONLINE, ServiceState.OPEN),
        (OnlineStatus.UNKNOWN, ServiceState.CLOSED),
    ]
    assert (fine.codes, resting.codes, unknown.codes) == ([0], [], [])
    assert row.summary == "Online: 2 of 5 peers"
    assert gtnet.check_status(desk, [ids[3]]) == [f"{resting.address} is in maintenance."]
    assert attempts(desk, ids[3]) == [(QUEUED, 0)]
    clock.travel_to(MONDAY + 2 * HOUR)
    run(desk, tasks.DELIVER_ANNOUNCEMENTS)
    assert resting.codes == [30]


def test_the_status_check_skips_a_peer_that_is_out_of_service(network):
    desk, gone = network.desk(), network.stand_in()
    gone_id = befriend(desk, gone.address)
    with listening(desk) as post:
        closing = with_parameters(closeStartDate="2026-11-05")
        post(envelope(gone.address, 25, idSourceGtNetMessage=1, **closing))
        window = parameters.of_window(MONDAY + 9 * DAY, MONDAY + 10 * DAY)
        post(envelope(gone.address, 24, idSourceGtNetMessage=2, **with_parameters(**window)))
    gtnet.announce_discontinuation(desk, date(2026, 11, 5))
    clock.travel_to(MONDAY + 2 * DAY)
    work_off_here(desk)
    assert gone.codes == [25]  # it has neither closed yet nor begun its maintenance
    clock.travel_to(MONDAY + 3 * DAY)
    run(desk, tasks.DELIVER_ANNOUNCEMENTS)

    gtnet.send_message(desk, [gone_id], "Too late")
    run(desk, tasks.CHECK_STATUS)

    assert (gone.codes, attempts(desk, gone_id)[0]) == ([25], (OUT_OF_SERVICE, 0))
    own, retired = gtnet_views.peer_rows(desk)
    assert (own.status, retired.status) == (OnlineStatus.ONLINE, OnlineStatus.OUT_OF_SERVICE)
    assert {(each.accepts, each.state) for each in retired.services} == {
        (Accepts.CLOSED, ServiceState.CLOSED)
    }


def test_two_desks_converse_refresh_their_tokens_and_hear_of_new_settings(network):
    ours, theirs = network.listening_desk(), network.listening_desk()
    forth, back = connect(ours, theirs)
    gtnet.refresh_tokens(ours, forth)
    clock.travel_to(MONDAY + 8 * DAY)

    gtnet.send_message(ours, [forth], "<b>Secret</b>")
    work_off_here(ours)
    gtnet.reply(theirs, gtnet_views.threads(theirs)[0].id, "Kept")
    work_off_here(theirs)
    thread = gtnet_views.threads(ours)[0]
    assert (thread.text, [each.text for each in thread.replies]) == ("<b>Secret</b>", ["Kept"])

    with Desk.open(ours.store.address, read_only=True) as viewer:
        assert not any(each.text for each in gtnet_views.threads(viewer))
        assert (gtnet_views.count_news(ours), gtnet_views.count_news(viewer)) == (1, 0)
        under_peer = partial(gtnet_views.attempts_under, peer_id=forth)
        for hidden in (gtnet_views.mailings, gtnet_views.undelivered_attempts, under_peer):
            with pytest.raises(DeskError, match="administrators only"):
                hidden(viewer)

    befriend(ours, (another := network.stand_in()).address)
    change_setup(ours, keeps_log=False)
    assert 24 not in [row.type.id for row in work_off_here(ours)]
    changes = {
        "daily_limit": 7,
        "served": (ExchangeKind.LAST_PRICE,),
        "query_limit": 50,
        "is_busy": True,
    }
    for name, value in changes.items():
        change_setup(ours, **{name: value})
        work_off_here(ours)
    broadcasts = [row.summary for row in all_tasks(ours) if row.type.id == 24]
    assert (broadcasts, another.codes) == (["Reached: 2 of 2 peers"] * 4, [28] * 4)
    row = peer_row(theirs, back)
    assert (row.daily_limit, [bool(each.accepts) for each in row.services]) == (7, [True, False])
    assert (row.is_busy, row.services[0].limit) == (True, 50)


def test_a_desk_that_does_not_listen_gets_its_grant_by_asking_again(network):
    laptop, server = network.desk(listens=False, served=()), network.listening_desk()
    forth, back = connect(laptop, server)
    assert (peer_row(laptop, forth).granted, len(peer_row(server, back).granted)) == ([], 2)

    assert gtnet.request_data(laptop, forth, [ExchangeKind.LAST_PRICE]) == "The exchange is agreed."
    assert (peer_row(laptop, forth).granted, peer_row(laptop, forth).awaited) == (
        [ExchangeKind.LAST_PRICE],
        0,
    )
