"""The example exchanges, with the desk in each of their two roles and against both dialects."""

import json
from datetime import UTC, date, datetime

import pytest
from sqlalchemy import update

from gtdesk import clock
from gtdesk.desk import gtnet, gtnet_views
from gtdesk.gtnet import peers
from gtdesk.gtnet.codes import PRICE_KINDS, AttemptStatus, ExchangeKind, LogPeriod, OnlineStatus
from gtdesk.gtnet.consuming import Consumer
from gtdesk.store.schema.gtnet import offer
from gtdesk.store.schema.market import instrument, security
from gtdesk.tasks.gtnet import QueuedFollowUps
from tests.support.gtnet import (
    RECEIVES,
    SENDS,
    add_pair,
    add_security,
    closes_of,
    example,
    last_price_of,
    listening,
    peer_row,
)
from tests.support.running import work_off_here

DESK, GT = "https://desk.example", "https://gt.example"
NULLS = dict.fromkeys(("message", "payload", "replyToSourceId", "waitDaysApply"))

both_dialects = pytest.mark.parametrize("is_old", [False, True], ids=["later", "0.36.5"])


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def in_old_dialect(fields):
    old = NULLS | {
        k: v for k, v in fields.items() if k not in ("errorMsgCode", "idOriginalMessage")
    }
    if old["messageCode"] in (21, 22, 23):
        old |= {"messageCode": 0, "message": old["message"] if old["messageCode"] == 23 else None}
    return old


def essence(value, key=None):
    """Without nulls, and with what each side is free to choose reduced to its format."""
    if key in ("timestamp", "lastModifiedTime") and "Z" not in value:
        return len(value.partition(".")[0])
    if key in ("idSourceGtNetMessage", "idOriginalMessage", "replyToSourceId", "message"):
        return type(value)
    if key == "tokenThis":
        return len(bytes.fromhex(value["paramValue"]))
    if isinstance(value, dict):
        free = ("accepting", "allowServerCreation", "timeZone")
        return {k: essence(v, k) for k, v in value.items() if v is not None and k not in free}
    return [essence(each) for each in value] if isinstance(value, list) else value


def assert_like(actual, expected):
    expected = dict(expected)
    if expected["messageCode"] >= 60:  # there an id is optional
        expected.pop("idSourceGtNetMessage", None)
    if expected["messageCode"] in (1, 2):  # V0.36.5 cannot read the later spelling there
        expected["payload"] = expected["payload"] | {"lastModifiedTime": None}
    assert essence(actual) == essence(expected)


@both_dialects
def test_the_desk_sends_each_request_and_understands_each_reply(network, is_old):
    gt, desk = network.stand_in(), network.desk(DESK, daily_limit=500)
    post = network.enter_context(listening(desk))
    peer_id = gtnet.save_peer(desk, None, gt.address)
    known = (at("2026-10-30T16:30"), 101.2)
    fund = add_security(desk, closes={"2026-10-28": 99.0}, quote=known, **RECEIVES)
    dollar = add_pair(desk, "USD", "CHF", closes={"2026-10-28": 0.8012})
    add_pair(desk, "EUR", "CHF", quote=(at("2026-11-02T10:05"), 0.93), sends_quotes=True)
    consumer = Consumer(desk.store, QueuedFollowUps(), log=(problems := []).append)

    def from_gt(fields):
        fields = json.loads(json.dumps(fields).replace(GT, gt.address))
        return in_old_dialect(fields) if is_old else fields

    def play(*numbers, action):
        """Returns the action's result, the requests that it made, and the examples' requests."""
        examples = [example(number) for number in numbers]
        replies = iter([from_gt(each["response"]) for each in examples])
        clock.travel_to(at(examples[0]["request"]["timestamp"]))
        gt.requests.clear(), gt.tokens.clear()
        gt.reply = lambda request: next(replies)
        result = action()
        assert gt.tokens == [each["authorization"] for each in examples]
        return result, list(gt.requests), [each["request"] for each in examples]

    def played(number, action):
        result, (actual,), (expected,) = play(number, action=action)
        assert_like(actual, expected)
        return result

    played(1, lambda: gtnet.shake_hands(desk, peer_id))
    issued = gt.requests[0]["gtNetMessageParamMap"]["tokenThis"]["paramValue"]
    played(2, lambda: gtnet.check_status(desk, [peer_id]))
    assert peer_row(desk, peer_id).status is OnlineStatus.ONLINE
    assert "will decide" in played(3, lambda: gtnet.request_data(desk, peer_id, PRICE_KINDS))
    assert (peer_row(desk, peer_id).awaited, peer_row(desk, peer_id).granted) == (1, [])

    callback = example(4)
    clock.travel_to(at(callback["request"]["timestamp"]))
    answer = callback["request"] | {"replyToSourceId": gt.requests[0]["idSourceGtNetMessage"]}
    expected = in_old_dialect(callback["response"]) if is_old else callback["response"]
    assert_like(post(from_gt(answer), issued).json(), expected)
    assert peer_row(desk, peer_id).awaited == 0
    assert peer_row(desk, peer_id).granted == list(PRICE_KINDS)

    played(5, lambda: work_off_here(desk))
    (row,) = gtnet_views.securities(desk)
    assert [(each.kind, each.last_day, each.ohl_percent) for each in row.offers] == [
        (ExchangeKind.LAST_PRICE, None, None),
        (ExchangeKind.HISTORICAL_PRICES, date(2026, 10, 30), 98.5),
    ]

    gtnet.set_switches(desk, [dollar], RECEIVES | {"sends_history": True})
    with desk.store.write() as db:
        db.execute(
            offer.insert(),
            [{"peer_id": peer_id, "instrument_id": dollar, "kind": k} for k in (0, 1)],
        )
    gtnet.set_switches(desk, [fund], {"sends_quotes": True})
    _, (actual,), (expected,) = play(6, action=consumer.load_quotes)
    del expected["payload"]["minAcceptableTimestamp"]  # any newer price will do
    assert_like(actual, expected)
    assert last_price_of(desk, fund) == 101.8

    def load_histories():
        clock.travel_to(at("2026-10-31T10:22"))  # the Saturday, on which Friday is the last day
        return consumer.load_histories()

    _, actual, expected = play(7, 8, 7, 8, action=load_histories)
    expected[0]["payload"]["securities"][0]["fromDate"] = "2026-10-18"  # an overlap reveals splits
    assert_like(actual[0], expected[0])
    assert_like(actual[1], expected[1])
    assert closes_of(desk, fund) == {"2026-10-28": 99.0, "2026-10-29": 100.6, "2026-10-30": 101.2}

    gt.reply = lambda request: from_gt(example(5)["response"])
    clock.travel_to(at("2026-11-02T10:30"))
    work_off_here(desk)  # the sync that the switches have queued

    def announce():
        window = at("2026-11-07T20:00"), at("2026-11-07T22:00")
        return gtnet.announce_maintenance(desk, *window, "Disk swap"), work_off_here(desk)

    announcement, _ = played(9, announce)
    played(10, lambda: (gtnet.cancel_announcement(desk, announcement), work_off_here(desk)))
    assert gt.requests[0]["idOriginalMessage"] == announcement
    text = "Is your EUR/CHF feed down?"
    played(11, lambda: (gtnet.send_message(desk, [peer_id], text), work_off_here(desk)))
    statuses = [each.status for each in gtnet_views.attempts_under(desk, peer_id)]
    assert statuses == [AttemptStatus.DELIVERED] * 3

    played(12, lambda: gtnet.revoke(desk, peer_id, [ExchangeKind.LAST_PRICE]))
    assert peer_row(desk, peer_id).granted == [ExchangeKind.HISTORICAL_PRICES]
    with desk.store.write() as db:
        peers.set_grants(db, peer_id, [ExchangeKind.LAST_PRICE], granted=True)
        db.execute(update(instrument).filter_by(id=dollar).values(receives_quotes=False))
        db.execute(update(instrument).values(quoted_at=None))
    assert played(13, consumer.load_quotes) == {}
    assert len(problems) == 1
    assert "refused: (free text)" in problems[0]


@both_dialects
def test_the_desk_answers_each_request_as_gt_does(network, is_old):
    desk, asker = network.desk(GT), network.stand_in()
    post = network.enter_context(listening(desk))
    peer_id = gtnet.save_peer(desk, None, asker.address)
    closes = {"2026-10-29": (100.6, 100.1, 100.9, 99.8, 12000), "2026-10-30": 101.2}
    day = {"day_open": 101.3, "day_high": 102.0, "day_low": 101.1}
    fund = add_security(desk, closes=closes, quote=(at("2026-11-02T10:18"), 101.8), **SENDS, **day)
    dollar = add_pair(desk, "USD", "CHF", closes={"2026-10-27": 0.8}, **RECEIVES)
    euro = add_pair(desk, "EUR", "CHF")
    with desk.store.write() as db:
        db.execute(update(security).filter_by(id=fund).values(day_volume=5400))
    token = None

    def from_asker(fields):
        fields = json.loads(json.dumps(fields).replace(DESK, asker.address))
        return in_old_dialect(fields) if is_old else fields

    def answer(number):
        request, expected = example(number)["request"], example(number)["response"]
        clock.travel_to(at(expected["timestamp"]))
        response = post(from_asker(request), token)
        assert response.status_code == 200
        return response.json(), in_old_dialect(expected) if is_old else expected

    def answered(number):
        actual, expected = answer(number)
        assert_like(actual, expected)
        return actual

    token = answered(1)["gtNetMessageParamMap"]["tokenThis"]["paramValue"]
    answered(2)
    answered(3)
    assert peer_row(desk, peer_id).to_answer == 1

    asker.reply = lambda request: from_asker(example(4)["response"])
    gtnet.answer_request(desk, gtnet_views.threads(desk, peer_id)[0].id, accept=True)
    assert_like(asker.requests[0], example(4)["request"])
    assert (asker.requests[0]["replyToSourceId"], asker.tokens) == (
        2,
        [example(4)["authorization"]],
    )

    actual, expected = answer(5)
    del expected["payload"]["sinceTimestamp"]
    expected["payload"]["items"][0] |= {"historyMinDate": "2026-10-29", "ohlPercentage": 50.0}
    assert_like(actual, expected)
    offers = {row.id: row.offers for row in gtnet_views.currency_pairs(desk)}
    assert [(each.kind, each.quoted_at) for each in offers[euro]] == [
        (ExchangeKind.LAST_PRICE, at("2026-11-02T10:05"))
    ]

    answered(6)
    answered(7)
    answered(8)
    assert closes_of(desk, dollar) == {"2026-10-27": 0.8, "2026-10-28": 0.8012}
    logged = [gtnet_views.statistics(desk, kind, LogPeriod.DAY)[0].counts for kind in PRICE_KINDS]
    assert logged == [(2, 1, 1, 1), (2 + 1, 1 + 1, 2 + 1, 2)]

    answered(9)
    assert [each.ends_at for each in peer_row(desk, peer_id).windows] == [at("2026-11-07T22:00")]
    if not is_old:  # V0.36.5 cancels nothing
        answered(10)
        assert not peer_row(desk, peer_id).windows
    answer(11)
    answered(11)
    assert sum("feed down" in each.text for each in gtnet_views.threads(desk, peer_id)) == 1
    answered(12)
    answered(13)
