"""What a running GT V0.36.5 does otherwise than the protocol says."""

import json
from datetime import date, timedelta
from itertools import count

import pytest

from gtdesk import clock
from gtdesk.desk import gtnet, gtnet_views
from gtdesk.errors import DeskError
from gtdesk.gtnet import peers
from gtdesk.gtnet.codes import AttemptStatus, Delivery, OnlineStatus
from gtdesk.gtnet.consuming import Consumer
from gtdesk.market.codes import Source
from gtdesk.tasks.gtnet import QueuedFollowUps
from tests.support.gtnet import (
    ISIN,
    MONDAY,
    RECEIVES,
    SENDS,
    add_pair,
    add_securities,
    add_security,
    befriend,
    change_setup,
    envelope,
    last_price_of,
    listening,
    peer_row,
    with_parameters,
)
from tests.support.running import gtdesk, work_off_here

ACCEPTED = (0, None)  # a text would make it a refusal


class OldGt:
    """A peer of `desk` that calls it as V0.36.5 does: with nulls, and without a reason field."""

    def __init__(self, network):
        self.desk, self.server = network.desk(), network.stand_in()
        self.id = befriend(self.desk, self.server.address)
        self._post = network.enter_context(listening(self.desk))
        self._ids = count(1)

    def post(self, code, **fields):
        nulls = {"message": None, "replyToSourceId": None, "waitDaysApply": None}
        fields = {**nulls, "idSourceGtNetMessage": next(self._ids), **fields}
        return self._post(envelope(self.server.address, code, **fields))

    def outcome(self, code, **fields):
        reply = self.post(code, **fields).json()
        return reply["messageCode"], reply.get("message")

    def answer(self, code, items, **fields):
        return self.post(code, payload={"securities": items}, **fields).json()

    def announce_maintenance(self, day):
        start, end = (f"2026-11-{day}T{hour}:00:00.000Z" for hour in (20, 22))
        assert self.outcome(24, **with_parameters(fromDateTime=start, toDateTime=end)) == ACCEPTED

    def announce_closing(self):
        assert self.outcome(25, **with_parameters(closeStartDate="2026-11-20")) == ACCEPTED

    @property
    def row(self):
        return peer_row(self.desk, self.id)

    @property
    def window_days(self):
        return sorted(window.starts_at.day for window in self.row.windows)

    def run_task_25(self):
        assert gtdesk(self.desk.store.address, "task", "add", 25) == 0
        work_off_here(self.desk)


@pytest.fixture
def old(network):
    return OldGt(network)


def test_a_cancellation_without_an_id_ends_the_only_open_announcement(old):
    old.announce_maintenance(10)
    clock.travel_to(MONDAY + timedelta(days=9))
    old.announce_maintenance(12)
    old.announce_closing()

    assert [old.outcome(26), old.outcome(27)] == [ACCEPTED, ACCEPTED]
    assert (old.window_days, old.row.closes_on) == ([10], None)
    assert sum(thread.is_cancelled for thread in gtnet_views.threads(old.desk)) == 2

    assert old.outcome(26) == ACCEPTED  # with nothing left to cancel
    old.announce_maintenance(14)
    assert (old.window_days, old.row.has_unmatched_cancellation) == ([10, 14], False)
    clock.travel_to(MONDAY + timedelta(days=30))
    old.run_task_25()
    assert old.row.status is OnlineStatus.ONLINE


def test_among_several_windows_the_administrator_chooses_the_cancelled_one(old, capsys):
    for day in (10, 11, 12):
        old.announce_maintenance(day)
    assert old.outcome(26) == ACCEPTED
    assert (old.window_days, old.row.has_unmatched_cancellation) == ([10, 11, 12], True)

    assert gtdesk(old.desk.store.address, "gtnet", "windows", "--json") == 0
    _last, middle, _first = json.loads(capsys.readouterr().out)
    remove = (old.desk.store.address, "gtnet", "remove-window", middle["id"])
    assert [gtdesk(*remove), gtdesk(*remove)] == [0, 2]
    assert (old.window_days, old.row.has_unmatched_cancellation) == ([10, 12], False)


def test_our_own_window_is_cancelled_and_not_removed(old):
    gtnet.announce_maintenance(old.desk, MONDAY + timedelta(1), MONDAY + timedelta(2))
    (window,) = gtnet_views.peer_rows(old.desk)[0].windows
    with pytest.raises(DeskError, match="cancel its announcement"):
        gtnet.remove_window(old.desk, window.id)


def test_an_announcement_that_comes_twice_is_one(old):
    for _ in range(2):
        old.announce_maintenance(10)
        old.announce_closing()
    assert old.window_days == [10]
    assert [old.outcome(26), old.outcome(27)] == [ACCEPTED, ACCEPTED]
    assert (old.window_days, old.row.closes_on) == ([], None)


def test_the_administrator_keeps_a_peer_in_service_before_and_after_its_closing_date(old):
    keep = (old.desk.store.address, "gtnet", "keep", old.server.address)
    old.announce_closing()
    assert gtdesk(*keep) == 0
    assert old.row.closes_on is None

    old.announce_closing()
    clock.travel_to(MONDAY + timedelta(days=30))
    old.run_task_25()
    assert old.row.status is OnlineStatus.OUT_OF_SERVICE
    assert gtdesk(*keep) == 0
    work_off_here(old.desk)
    assert old.row.status is OnlineStatus.ONLINE


@pytest.mark.parametrize(
    ("refusal", "status", "words"),
    [
        ((0, {"message": "No handler for message code: X"}), "REFUSED", "still believes"),
        ((23, {"errorMsgCode": "ORIGINAL_MESSAGE_NOT_FOUND"}), "REFUSED", "ORIGINAL_MESSAGE"),
        ((0, {"message": "Lock wait timeout"}), "RETRYABLE", "Lock wait"),
    ],
)
def test_a_cancellation_that_can_never_arrive_is_tried_once(old, refusal, status, words):
    announcement = gtnet.announce_discontinuation(old.desk, date(2027, 1, 4))
    work_off_here(old.desk)
    old.server.reply = lambda request: envelope(old.server.address, refusal[0], **refusal[1])
    gtnet.cancel_announcement(old.desk, announcement)
    work_off_here(old.desk)
    old.run_task_25()

    (attempt,) = gtnet_views.undelivered_attempts(old.desk)
    is_final = status == "REFUSED"
    assert (attempt.status, attempt.tries) == (AttemptStatus[status], 1 if is_final else 2)
    assert words in attempt.error
    assert (gtnet_views.threads(old.desk)[0].delivery is Delivery.FAILED) == is_final


def test_an_oversized_request_is_served_up_to_the_limit_and_blocks_nobody(old):
    change_setup(old.desk, query_limit=10)
    priced = {"closes": {"2026-10-30": 5.0}, "quote": (MONDAY - timedelta(hours=1), 6.0)}
    ours = add_securities(old.desk, 12, **priced, **SENDS)
    asked = [{"isin": f"CH{number:010}", "currency": "CHF"} for number in range(2000)] + ours
    with old.desk.store.write() as db:
        peers.save_config(db, old.id, violations=20)

    for code in (60, 80, 85):
        reply = old.answer(code, asked)
        assert (reply["messageCode"], len(reply["payload"]["securities"])) == (code + 1, 10)
    assert old.row.violations == 0
    assert old.answer(60, asked, errorMsgCode=None)["messageCode"] == 64  # a later GT splits


def test_asking_after_its_own_revocation_is_refused_and_no_violation(old):
    change_setup(old.desk, query_limit=10)
    later = with_parameters(entityKinds="LAST_PRICE", fromDateTime="2026-12-01T10:00:00.000Z")
    assert old.outcome(54, **later) == ACCEPTED
    reply = old.answer(60, [{"isin": ISIN, "currency": "CHF"}] * 11)
    assert (reply["messageCode"], old.row.violations) == (0, 0)
    assert "No exchange" in reply["message"]


def test_a_sync_reply_fits_gts_buffer_and_says_what_it_leaves_out(old):
    priced = {"closes": {"2026-10-30": 5.0}, "quote": (MONDAY, 6.0)}
    last = add_securities(old.desk, 1250, **priced, **SENDS)[-1]
    theirs = {"items": [last | {"historicalSend": True}]}

    response = old.post(70, payload=theirs)
    reply, items = response.json(), response.json()["payload"]["items"]
    assert 250_000 < len(response.content) <= 262_144
    assert items[0]["isin"] == last["isin"]
    assert reply["message"].startswith(f"{1250 - len(items)} of 1250 instruments are left out")
    old.post(70, payload={"sinceTimestamp": "2026-11-03T00:00:00Z"})
    assert old.row.lacks_offers
    assert [thread.text for thread in gtnet_views.threads(old.desk)] == [reply["message"]]

    as_desk = old.post(70, message="", replyToSourceId=0, waitDaysApply=0).json()
    assert len(as_desk["payload"]["items"]) == 1250
    assert not old.row.lacks_offers


def test_coverage_counts_the_closes_that_would_be_served(old):
    closes = {"2026-10-28": 5.0, "2026-10-30": 5.1}
    add_security(old.desk, closes=closes, **SENDS)
    add_security(old.desk, "XS0000000017", closes=closes, source=Source.INTERPOLATED, **SENDS)
    add_security(old.desk, "XS0000000025", closes=closes)
    add_pair(old.desk, "USD", "CHF", closes={"2026-10-29": 0.8}, **SENDS)
    named = [{"isin": isin, "currency": "CHF"} for isin in (ISIN, "XS0000000017", "XS0000000025")]
    pair = {"currency": "USD", "toCurrency": "CHF"}

    reply = old.post(85, payload={"securities": named, "currencypairs": [pair]}).json()
    covered = {"available": True, "minDate": "2026-10-28", "maxDate": "2026-10-30"}
    assert reply["messageCode"] == 86
    assert reply["payload"]["securities"] == [
        named[0] | covered | {"recordCount": 2},
        named[1] | {"available": False, "recordCount": 0},
    ]
    assert reply["payload"]["currencypairs"][0]["recordCount"] == 1
    old.outcome(54)
    assert "No exchange" in old.answer(85, named)["message"]


def test_status_403_means_a_wrong_token(old):
    old.server.reply = lambda request: (403, "")
    (line,) = gtnet.check_status(old.desk, [old.id])
    assert "does not accept our token (status 403); a new handshake" in line


def test_a_last_price_with_a_time_but_no_price_is_passed_over(old):
    empty, priced = (add_security(old.desk, isin, **RECEIVES) for isin in (ISIN, "XS0000000017"))
    items = [
        {"isin": isin, "currency": "CHF", "timestamp": "2026-11-02T09:00:00Z", "last": last}
        for isin, last in ((ISIN, None), ("XS0000000017", 7.5))
    ]
    old.post(70, payload={"items": [item | {"lastpriceSend": True} for item in items]})
    old.server.reply = lambda _: envelope(old.server.address, 61, payload={"securities": items})

    Consumer(old.desk.store, QueuedFollowUps(), pytest.fail).load_quotes()
    assert [last_price_of(old.desk, each) for each in (empty, priced)] == [None, 7.5]
