"""What the listener answers to requests that are wrong, hostile in form, or merely repeated."""

import json
import re
from dataclasses import dataclass
from datetime import timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gtdesk import clock
from gtdesk.desk import gtnet, gtnet_engine, gtnet_views
from gtdesk.gtnet import listener, peers
from gtdesk.gtnet.codes import ExchangeKind, MessageCode, OnlineStatus, ServiceState
from gtdesk.gtnet.handlers import HANDLERS
from gtdesk.gtnet.wire import Envelope
from tests.support.gtnet import (
    ISIN,
    OUR_TOKEN,
    RECEIVES,
    SENDS,
    THEIR_TOKEN,
    add_pair,
    add_security,
    befriend,
    change_setup,
    closes_of,
    envelope,
    example,
    is_open,
    last_price_of,
    listening,
    peer_row,
    with_parameters,
)
from tests.support.running import all_tasks, eventually, running_engine
from tests.support.scripts import rows_of
from tests.support.servers import is_free

FUND = {"isin": ISIN, "currency": "CHF"}
DATA_REQUEST = {"payload": {"entityKinds": ["LAST_PRICE"]}}


@dataclass
class Host:
    """A desk that listens, with one peer, which cannot be reached in turn."""

    desk: object
    address: str
    peer_id: int
    post: object
    last_id: int = 100

    def send(self, code, token=THEIR_TOKEN, sender=None, **fields):
        self.last_id += 1
        fields = {"idSourceGtNetMessage": self.last_id, **fields}
        return self.post(envelope(sender or self.address, code, **fields), token)

    def outcome(self, code, **fields):
        reply = self.send(code, **fields).json()
        return reply["messageCode"], reply.get("errorMsgCode")

    def shake_hands(self, sender=None, **fields):
        sender = sender or self.address
        given = with_parameters(tokenThis=OUR_TOKEN) | {"payload": {"domainRemoteName": sender}}
        return self.outcome(1, token=None, sender=sender, **given | fields)

    @property
    def peer(self):
        return peer_row(self.desk, self.peer_id)


@pytest.fixture
def host(network):
    desk, gt = network.desk(), network.stand_in()
    gt.reply = lambda request: (502, "Bad Gateway")
    return Host(
        desk, gt.address, befriend(desk, gt.address), network.enter_context(listening(desk))
    )


def test_what_is_no_message_of_a_known_peer_gets_an_http_error_and_changes_nothing(host):
    befriend(host.desk, "https://other.example", issued="c" * 32)
    before = rows_of(host.desk)
    padded = json.dumps(envelope(host.address, 0, padding="x" * 100_000)).encode()
    too_large = b" " * (4 * 1024 * 1024 + 1)

    assert host.send(0, token=None).status_code == 401
    assert host.send(0, token="d" * 32).status_code == 401
    assert host.send(0, token=f"Bearer {THEIR_TOKEN}").status_code == 401
    assert host.send(0, token="c" * 32).status_code == 401  # another peer's
    assert host.send(0, sender="https://unknown.example").status_code == 401
    assert host.post(padded, token=None).status_code == 401
    assert host.send(1, token=None, padding="x" * 64 * 1024).status_code == 401
    for malformed in (b"{", b"", b"[1]", b"\xff\xfe", b'{"a": NaN}', b"[" * 5000):
        assert host.post(malformed).status_code == 400
    assert host.post(too_large).status_code == 413
    assert host.post(iter([too_large])).status_code == 413  # its length is not told
    assert rows_of(host.desk) == before
    assert host.post(padded).status_code == 200
    assert host.send(0, sender=host.address.upper() + "/").status_code == 200


def test_envelopes_past_a_limit_are_refused_before_anything_is_stored(host):
    def stamped(minutes):
        return {"timestamp": f"{clock.now() + timedelta(minutes=minutes):%Y-%m-%dT%H:%M:%S}"}

    invalid = (23, "ENVELOPE_INVALID")
    assert host.outcome(99) == (23, "UNKNOWN_MESSAGE_CODE")
    assert host.outcome(30, message="x" * 1001) == invalid
    assert host.outcome(30, idSourceGtNetMessage=None) == invalid
    assert host.outcome(30, idOriginalMessage=5) == invalid
    assert host.outcome(30, **with_parameters(**{f"p{n}": "" for n in range(33)})) == invalid
    assert host.outcome(24, **with_parameters(fromDateTime="soon")) == invalid
    assert host.outcome(30, payload="x" * 2 * 1024 * 1024) == (23, "PAYLOAD_TOO_LARGE")
    assert host.outcome(30, **stamped(6)) == (23, "CLOCK_SKEW_EXCEEDED")
    assert host.outcome(50, **stamped(-6), **DATA_REQUEST) == (23, "CLOCK_SKEW_EXCEEDED")
    entry = {"domainRemoteName": "https://other.example"}
    assert host.outcome(30, sourceGtNet=entry) == (23, "DOMAIN_MISMATCH")
    assert host.outcome(26, idOriginalMessage=5) == (23, "ORIGINAL_MESSAGE_NOT_FOUND")
    assert host.outcome(50, payload={"entityKinds": []}) == (23, "MISSING_ENTITY_KINDS")
    assert gtnet_views.threads(host.desk) == []
    assert host.outcome(30, message="A retry", **stamped(-600)) == (21, None)


def test_hub_mode_look_ups_and_server_lists_get_the_protocols_refusals(host):
    assert host.outcome(62, payload={"securities": []}) == (23, "NOT_PUSH_OPEN")
    assert host.outcome(90)[0] == host.outcome(94)[0] == 93
    assert host.outcome(86) == (23, "NO_HANDLER")
    assert host.outcome(10)[0] == 12


def test_only_an_admitted_peer_shakes_hands_and_only_once(host):
    stranger = "https://stranger.example"
    assert host.shake_hands(stranger) == (4, None)
    assert len(gtnet_views.peer_rows(host.desk)) == 2

    assert host.outcome(30, message="First life", idSourceGtNetMessage=2) == (21, None)
    assert host.shake_hands() == (3, "HANDSHAKE_ALREADY_ESTABLISHED")
    assert host.peer.reconnect_asked_at is not None
    assert host.send(0).status_code == 200

    gtnet.allow_new_handshake(host.desk, host.peer_id)
    assert host.send(0).status_code == 401
    assert host.shake_hands(payload=None) == (23, "HANDSHAKE_MISSING_PAYLOAD")
    assert host.shake_hands(gtNetMessageParamMap={}) == (23, "HANDSHAKE_MISSING_TOKEN")
    assert host.shake_hands(payload={"domainRemoteName": stranger}) == (23, "DOMAIN_MISMATCH")
    anew = with_parameters(tokenThis=OUR_TOKEN) | {"payload": {"domainRemoteName": host.address}}
    accepted = host.send(1, token=None, idSourceGtNetMessage=1, **anew).json()
    token = accepted["gtNetMessageParamMap"]["tokenThis"]["paramValue"]
    second_life = host.outcome(30, token=token, message="Second life", idSourceGtNetMessage=2)

    assert second_life == (21, None)
    stored = rows_of(host.desk)
    assert token not in repr(stored)
    assert [name for name, rows in stored.items() if OUR_TOKEN in repr(rows)] == ["desk_gtnet_link"]


def test_a_desk_without_https_gives_tokens_only_to_a_peer_that_is_allowed_plain_http(host):
    gtnet.allow_new_handshake(host.desk, host.peer_id)
    change_setup(host.desk, address="http://desk.example")
    assert host.shake_hands() == (3, "NOT_ACCEPTING")
    gtnet.save_peer(host.desk, host.peer_id, host.address, allows_http=True)
    assert host.shake_hands() == (2, None)


def test_a_replaced_token_lasts_seven_days_even_if_replies_get_lost(host):
    def refreshed():
        reply = host.send(5, **with_parameters(tokenThis="e" * 32)).json()
        return reply["gtNetMessageParamMap"]["tokenThis"]["paramValue"]

    lost = refreshed()
    clock.travel_to(clock.now() + timedelta(days=6))
    token = refreshed()
    assert [host.send(0, each).status_code for each in (THEIR_TOKEN, lost, token)] == [
        200,
        401,
        200,
    ]
    clock.travel_to(clock.now() + timedelta(days=1, minutes=1))
    assert [host.send(0, each).status_code for each in (THEIR_TOKEN, token)] == [401, 200]


def test_a_replay_has_no_second_effect_and_a_rejected_peer_must_cool_off(host):
    revocation = {"idSourceGtNetMessage": 6, **with_parameters(entityKinds="LAST_PRICE")}
    request = {"idSourceGtNetMessage": 7, **DATA_REQUEST}
    assert host.outcome(54, **revocation) == (21, None)
    assert host.outcome(50, **request) == (22, None)
    assert host.outcome(50, **request) == (22, "DUPLICATE_DELIVERY")
    assert (host.peer.to_answer, gtnet_views.count_news(host.desk)) == (1, 2)

    asked = gtnet_views.threads(host.desk)[0].id
    assert "could not be told" in gtnet.answer_request(host.desk, asked, accept=False, wait_days=3)
    assert host.outcome(50, **request) == (53, None)
    assert host.outcome(50, **DATA_REQUEST) == (53, "COOLING_OFF_ACTIVE")

    clock.travel_to(clock.now() + timedelta(days=3, minutes=1))
    assert host.outcome(50, **DATA_REQUEST) == (22, None)
    gtnet.answer_request(host.desk, gtnet_views.threads(host.desk)[0].id, accept=True)
    assert host.outcome(54, **revocation) == (21, "DUPLICATE_DELIVERY")
    assert ExchangeKind.LAST_PRICE in host.peer.granted


def test_a_peer_can_neither_grant_itself_an_exchange_nor_answer_for_another(host, network):
    other = network.stand_in()
    other.reply = lambda request: envelope(other.address, 22)
    other_id = befriend(host.desk, other.address, granted=(), issued="c" * 32)
    gtnet.request_data(host.desk, other_id, [ExchangeKind.LAST_PRICE])
    gtnet.revoke(host.desk, host.peer_id, [ExchangeKind.LAST_PRICE])
    request_id = other.requests[0]["idSourceGtNetMessage"]

    entry = example(4)["request"]["sourceGtNet"] | {"domainRemoteName": host.address}

    for code in (52, 30):
        assert host.outcome(code, replyToSourceId=request_id) == (23, "ORIGINAL_MESSAGE_NOT_FOUND")
    assert host.outcome(52) == (23, "ORIGINAL_MESSAGE_NOT_FOUND")
    assert host.outcome(60, sourceGtNet=entry) == (23, "NO_GRANT")
    assert peer_row(host.desk, other_id).granted == []


def test_daily_query_and_rate_limits(host, monkeypatch):
    change_setup(host.desk, daily_limit=2, query_limit=10)
    assert [host.outcome(60)[0] for _ in range(3)] == [61, 61, 29]
    assert host.outcome(0) == (0, None)
    clock.travel_to(clock.now() + timedelta(days=1))
    assert host.outcome(60) == (61, None)

    change_setup(host.desk, daily_limit=None)
    with host.desk.store.write() as db:
        peers.save_config(db, host.peer_id, violations=18)
    many = {"payload": {"securities": [FUND] * 11}}
    assert [host.outcome(code, **many)[0] for code in (60, 80)] == [64, 84]
    assert host.outcome(60) == (23, "NOT_ACCEPTING")
    gtnet.unblock(host.desk, host.peer_id)
    assert host.outcome(60, payload={"securities": [FUND] * 10}) == (61, None)

    monkeypatch.setattr(listener, "STRANGER_CALLS_PER_MINUTE", 2)
    assert [host.send(0, token=None).status_code for _ in range(3)] == [401, 401, 429]
    assert host.send(0).status_code == 200

    clock.travel_to(clock.now() + timedelta(seconds=61))
    monkeypatch.setattr(listener, "PEER_CALLS_PER_MINUTE", 2)
    assert [host.send(0).status_code for _ in range(3)] == [200, 200, 429]


def test_prices_are_served_only_if_their_kind_is_open_and_the_desk_is_not_busy(host):
    refused = (23, "NOT_ACCEPTING")
    change_setup(host.desk, served=(ExchangeKind.LAST_PRICE,))
    assert [host.outcome(code) for code in (60, 80, 82)] == [(61, None), refused, refused]
    change_setup(host.desk, is_busy=True)
    assert host.outcome(60) == refused
    assert host.outcome(70) == (71, None)
    assert host.outcome(54) == (21, None)
    assert host.outcome(70) == (23, "NO_GRANT")


def test_a_peer_can_say_that_it_goes_offline_but_not_reveal_an_admins_thread(host):
    gtnet.send_message(host.desk, [host.peer_id], "For administrators")
    (ours,) = gtnet_views.threads(host.desk)
    assert host.outcome(30, replyToSourceId=ours.id, message="Seen", visibility=0) == (21, None)
    assert gtnet_views.threads(host.desk)[0].replies[0].is_for_admins

    assert host.outcome(20) == (21, None)
    assert host.peer.status is OnlineStatus.OFFLINE
    assert {each.state for each in host.peer.services} == {ServiceState.CLOSED}


def test_nothing_is_served_or_adopted_without_its_switch(host):
    earlier = clock.now() - timedelta(minutes=3)
    fund = add_security(host.desk, closes={"2026-10-28": 99}, quote=(earlier, 100))
    newer = FUND | {"timestamp": f"{clock.now():%Y-%m-%dT%H:%M:%SZ}", "last": 1}
    records = [{"date": day, "close": 98} for day in ("2026-01-05", "2026-10-29", "2026-11-02")]

    def payload_of(code, item, **more):
        return host.send(code, payload={"securities": [item], **more}).json()["payload"]

    assert payload_of(60, FUND)["securities"] == payload_of(80, FUND)["securities"] == []
    assert payload_of(82, FUND | {"records": records})["acceptedCount"] == 0

    gtnet.set_switches(host.desk, [fund], SENDS | RECEIVES)
    assert payload_of(60, FUND)["securities"][0]["last"] == 100
    assert payload_of(60, newer)["securities"] == []
    assert payload_of(60, FUND, minAcceptableTimestamp=newer["timestamp"])["securities"] == []
    assert last_price_of(host.desk, fund) == 100
    assert payload_of(82, FUND | {"records": records})["acceptedCount"] == 1
    assert closes_of(host.desk, fund) == {"2026-10-28": 99, "2026-10-29": 98}


def test_out_of_service_is_lifted_by_a_cancellation_and_not_by_a_ping(host):
    closing = with_parameters(closeStartDate="2026-11-03")
    assert host.outcome(25, idSourceGtNetMessage=9, **closing) == (21, None)
    clock.travel_to(clock.now() + timedelta(days=1))
    with host.desk.store.write() as db:
        assert peers.retire_discontinued(db) == [host.address]
    host.send(0)
    assert host.peer.status is OnlineStatus.OUT_OF_SERVICE
    assert host.outcome(26, idOriginalMessage=9) == (23, "ORIGINAL_MESSAGE_NOT_FOUND")
    assert host.outcome(27, idOriginalMessage=9) == (21, None)
    assert (host.peer.status, host.peer.closes_on) == (OnlineStatus.UNKNOWN, None)


def test_a_late_cancellation_leaves_the_next_discontinuation_standing(host):
    for id_, day in ((9, "2026-11-03"), (11, "2026-12-01")):
        host.send(25, idSourceGtNetMessage=id_, **with_parameters(closeStartDate=day))
    assert host.outcome(27, idSourceGtNetMessage=10, idOriginalMessage=9) == (21, None)
    assert str(host.peer.closes_on) == "2026-12-01"


ODD_TEXTS = ("0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00", "9999-12-31", "0001-01-01")
SCALARS = st.one_of(
    st.sampled_from([None, True, -1, 0, 2**31, 2**63, 10**400, 1e308, "\0", ISIN, *ODD_TEXTS]),
    st.integers(0, 100),
    st.floats(allow_nan=False, allow_infinity=False),
    st.text(max_size=40),
)
ANY_JSON = st.recursive(
    SCALARS, lambda each: st.lists(each, max_size=3) | st.dictionaries(st.text(), each, max_size=3)
)


def places(value):
    keys = value if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def test_no_envelope_crashes_the_listener(host, monkeypatch):
    monkeypatch.setattr(listener, "PEER_CALLS_PER_MINUTE", 10_000)
    add_security(host.desk, closes={"2026-10-28": 99}, quote=(clock.now(), 1), **SENDS, **RECEIVES)
    add_pair(host.desk, "USD", "CHF", closes={"2026-10-27": 0.8}, **RECEIVES)
    add_pair(host.desk, "EUR", "CHF")
    codes = set()

    @settings(
        max_examples=250,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(st.integers(1, 13), st.data())
    def survives(number, data):
        fields = json.loads(
            re.sub(r"https://\w+\.example", host.address, json.dumps(example(number)["request"]))
        )
        host.last_id += 1
        code = data.draw(st.just(fields["messageCode"]) | st.sampled_from(list(HANDLERS)))
        fields |= envelope(host.address, int(code), idSourceGtNetMessage=host.last_id)
        part = data.draw(st.sampled_from(["payload", "gtNetMessageParamMap", "sourceGtNet", None]))
        holder, key = data.draw(st.sampled_from(list(places(fields.get(part) or fields))))
        holder[key] = data.draw(SCALARS | ANY_JSON)

        response = host.post(fields)

        assert response.status_code in (200, 400, 401)
        if response.status_code == 200:
            codes.add(Envelope.model_validate(response.json()).subject)

    survives()
    assert gtnet_views.threads(host.desk)  # whatever was stored can be shown
    assert codes >= {
        MessageCode.PROCESSED,
        MessageCode.ERROR,
        MessageCode.QUOTES,
        MessageCode.HISTORY_TAKEN,
    }


async def test_the_listener_runs_with_the_engine_if_it_is_wanted_and_online(network, monkeypatch):
    monkeypatch.setattr(gtnet_engine, "RETRY", timedelta(seconds=0.02))
    assert gtnet_engine.STATUS_CHECK_AFTER_SECONDS == 30
    monkeypatch.setattr(gtnet_engine, "STATUS_CHECK_AFTER_SECONDS", 0)
    desk, squatter = network.desk(listens=False, served=()), network.stand_in()
    befriend(desk, squatter.address)
    port = gtnet.setup(desk).port

    async with running_engine(desk):
        await eventually(lambda: squatter.requests)
        assert [task.type.id for task in all_tasks(desk)] == [20]
        assert is_free(port)
        services = squatter.requests[0]["sourceGtNet"]["gtNetEntities"]
        assert {each["acceptRequest"] for each in services} == {"AC_CLOSED"}

        change_setup(desk, listens=True, port=int(squatter.address.rpartition(":")[2]))
        await eventually(lambda: "cannot listen" in gtnet_views.standing(desk).listener_problem)
        change_setup(desk, host="no..host", port=port)
        await eventually(lambda: "no..host" in gtnet_views.standing(desk).listener_problem)
        change_setup(desk, host="127.0.0.1")
        await eventually(lambda: is_open(port) and not gtnet_views.standing(desk).listener_problem)
        desk.offline = True
        await eventually(lambda: is_free(port))
        desk.offline = False
        await eventually(lambda: is_open(port))
    await eventually(lambda: is_free(port))
