import errno
import socket
from datetime import date, timedelta

from sqlalchemy import insert, select, update

from gtdesk import clock
from gtdesk.desk import gtnet, gtnet_views
from gtdesk.gtnet import exchange_log, peers, suppliers, supplying
from gtdesk.gtnet.codes import (
    PRICE_KINDS,
    Accepts,
    ExchangeKind,
    LogPeriod,
    OnlineStatus,
    ServiceState,
)
from gtdesk.gtnet.consuming import Consumer
from gtdesk.gtnet.periods import Counts
from gtdesk.market.codes import Source
from gtdesk.market.connectors.csv_file import CSV
from gtdesk.market.prices import Close, store_closes
from gtdesk.store.schema.calendars import exchange
from gtdesk.store.schema.gtnet import offer, peer
from gtdesk.store.schema.market import security
from gtdesk.store.schema.settings import parameter
from gtdesk.tasks import gtnet as tasks
from gtdesk.tasks.prices import UPDATE_PRICES
from tests.support.bookings import book, cash, trade
from tests.support.gtnet import (
    ISIN,
    MONDAY,
    RECEIVES,
    SENDS,
    add_pair,
    add_security,
    befriend,
    change_setup,
    closes_of,
    connect,
    envelope,
    join,
    last_price_of,
    listening,
)
from tests.support.ledger import Builder
from tests.support.problems import found
from tests.support.running import all_tasks, queue, work_off_here

FUND = {"isin": ISIN, "currency": "CHF"}
WEEK = {f"2026-10-{day}": float(day) for day in range(26, 31)}


def consumer(desk, log=print):
    return Consumer(desk.store, tasks.QueuedFollowUps(), log)


def supplier_of(network, desk, *instrument_ids):
    gt = network.stand_in()
    gt.id = befriend(desk, gt.address)
    rows = [
        {"peer_id": gt.id, "instrument_id": id_, "kind": kind}
        for id_ in instrument_ids
        for kind in PRICE_KINDS
    ]
    with desk.store.write() as db:
        db.execute(insert(offer), rows)
    return gt


def replies_with(gt, *items):
    gt.reply = lambda request: envelope(
        gt.address, request["messageCode"] + 1, payload={"securities": items}
    )


def records(closes):
    return {"records": [{"date": day, "close": close} for day, close in closes.items()]}


def offers(desk):
    return {row.isin: [each.kind for each in row.offers] for row in gtnet_views.securities(desk)}


def test_two_desks_sync_and_exchange_in_requests_that_fit_the_limits(desk, network, monkeypatch):
    monkeypatch.setattr(supplying, "MOST_ENTRIES", 30)
    ours, theirs = desk, network.listening_desk(query_limit=10)
    join(ours), network.enter_context(listening(ours))
    isins = [f"XS{number:010}" for number in range(12)]
    quote = (MONDAY - timedelta(minutes=1), 31.0)
    ids = [add_security(ours, isin, closes={"2026-10-23": 23}, **RECEIVES) for isin in isins]
    their_ids = [add_security(theirs, isin, closes=WEEK, quote=quote, **SENDS) for isin in isins]
    dollar = add_pair(ours, "USD", "CHF", closes={"2026-10-29": 0.8}, **RECEIVES)
    add_pair(theirs, "USD", "CHF", closes={"2026-10-29": 0.9, "2026-10-30": 0.81}, **SENDS)
    with theirs.store.write() as db:
        db.execute(update(security).filter_by(id=their_ids[0]).values(private_client_id=7))
    connect(ours, theirs)
    work_off_here(ours)

    assert consumer(ours).load_histories() == dict.fromkeys(ids[1:], 5) | {dollar: 1}
    assert sorted(consumer(ours).load_quotes()) == ids[1:]
    assert consumer(ours).load_quotes() == consumer(ours).load_histories() == {}

    assert closes_of(ours, ids[-1]) == {"2026-10-23": 23} | WEEK
    assert closes_of(ours, dollar) == {"2026-10-29": 0.8, "2026-10-30": 0.81}
    assert 37 in [row.type.id for row in all_tasks(ours)]  # rates have changed
    (consumed,) = gtnet_views.statistics(ours, ExchangeKind.LAST_PRICE, LogPeriod.DAY)
    (supplied,) = gtnet_views.statistics(theirs, ExchangeKind.LAST_PRICE, LogPeriod.DAY)
    assert (consumed.as_supplier, supplied.as_supplier) == (False, True)
    for each, role in ((ours, False), (theirs, True)):
        (history,) = gtnet_views.statistics(each, ExchangeKind.HISTORICAL_PRICES, LogPeriod.DAY)
        assert history.as_supplier is role
    # The second time they came again, since we do not tell what we have.
    assert (consumed.counts, supplied.counts) == ((24, 11, 22, 4), (24, 22, 22, 4))


def test_an_incremental_sync_sends_what_was_switched_and_a_full_one_removes(network):
    ours, theirs, down = network.listening_desk(), network.listening_desk(), network.stand_in()
    first, second = "XS0000000001", "XS0000000002"
    ids = [add_security(ours, isin, **SENDS) for isin in (first, second)]
    add_security(theirs, first), add_security(theirs, second)
    connect(ours, theirs)
    work_off_here(ours), work_off_here(theirs)
    assert offers(theirs) == {first: list(PRICE_KINDS), second: list(PRICE_KINDS)}

    clock.travel_to(MONDAY + timedelta(hours=1))
    gtnet.set_switches(ours, ids, {"sends_history": False})
    gtnet.set_switches(ours, ids[1:], {"sends_quotes": False})
    work_off_here(ours)
    assert offers(theirs) == {first: [ExchangeKind.LAST_PRICE], second: list(PRICE_KINDS)}
    nightly = tasks.SYNC.schedule
    queue(theirs, tasks.SYNC, nightly.entity, nightly.entity_id)
    assert work_off_here(theirs)[-1].object_name == "Full"
    assert offers(theirs) == {first: [ExchangeKind.LAST_PRICE], second: []}

    def synced_until():
        with ours.store.read() as db:
            return db.scalar(select(parameter.c.moment).where(parameter.c.name.like("%sync%")))

    before, down.reply = synced_until(), lambda request: (502, "")
    befriend(ours, down.address, issued="c" * 32)
    queue(ours, tasks.SYNC)
    assert work_off_here(ours)[-1].summary == "Reached: 1 of 2 peers"
    assert synced_until() == before > MONDAY + timedelta(hours=1)
    assert len(down.requests[0]["payload"]["items"]) == 1  # a new peer is told everything


def test_only_credible_prices_that_were_asked_for_are_taken(network):
    desk = network.desk()
    fund = add_security(desk, closes={"2026-10-26": 25}, source=Source.USER, **RECEIVES)
    unasked = add_security(desk, "XS0000000001")
    gt = supplier_of(network, desk, fund, unasked)
    other = {"isin": "XS0000000001", "currency": "CHF"}

    for wrong in (0, -1, "NaN", "Infinity", None):
        replies_with(gt, FUND | {"timestamp": "2026-11-02T09:59:00Z", "last": wrong})
        assert consumer(desk).load_quotes() == {}
    future, fine = "2026-11-02T10:30:00Z", "2026-11-02T09:59:00Z"
    replies_with(
        gt, FUND | {"timestamp": future, "last": 5}, other | {"timestamp": fine, "last": 5}
    )
    assert consumer(desk).load_quotes() == {}
    assert last_price_of(desk, fund) is last_price_of(desk, unasked) is None

    replies_with(
        gt, FUND | records(WEEK | {"2026-10-29": -1, "2026-11-03": 9}), other | records(WEEK)
    )
    consumer(desk).load_histories()
    assert closes_of(desk, fund) == {"2026-10-26": 25, "2026-10-27": 27, "2026-10-28": 28}
    assert closes_of(desk, unasked) == {}

    with desk.store.write() as db:
        db.execute(update(exchange).values(without_prices=True))  # the user prices it by periods
    gt.requests.clear()
    assert consumer(desk).load_quotes() == consumer(desk).load_histories() == {}
    assert gt.requests == []


def test_an_invited_push_has_only_real_closes_that_are_switched_to_be_sent(network):
    desk, known = network.desk(), {"closes": {"2026-10-26": 26}, **RECEIVES}
    sent, kept = add_security(desk, **known, **SENDS), add_security(desk, "XS1", **known)
    with desk.store.write() as db:
        for day, source in ((27, Source.CARRIED_OVER), (28, Source.INTERPOLATED)):
            store_closes(db, sent, [Close(date(2026, 10, day), 26)], source)
    gt, wish = supplier_of(network, desk, sent, kept), FUND | {"wantsToReceive": True}
    replies_with(gt, wish, wish | {"isin": "XS1"})

    consumer(desk).load_histories()

    assert gt.codes == [80, 82]
    (pushed,) = gt.requests[1]["payload"]["securities"]
    assert (pushed["isin"], pushed["records"]) == (ISIN, [{"date": "2026-10-26", "close": 26}])


def test_a_request_tells_our_last_price_with_its_time_or_neither(network):
    desk, quote = network.desk(), (MONDAY - timedelta(hours=1), 5.0)
    told = add_security(desk, quote=quote, **RECEIVES, **SENDS)
    gt = supplier_of(network, desk, told, add_security(desk, "XS1", quote=quote, **RECEIVES))
    replies_with(gt)

    consumer(desk).load_quotes()

    assert gt.requests[0]["payload"]["securities"] == [
        FUND | {"timestamp": "2026-11-02T09:00:00Z", "last": 5.0},
        {"isin": "XS1", "currency": "CHF"},
    ]


def test_a_price_from_before_our_newest_close_is_no_last_price(network):
    desk = network.desk()
    fund = add_security(desk, closes={"2026-10-30": 7}, **RECEIVES)
    gt = supplier_of(network, desk, fund)

    for day, expected in (("2026-10-29", None), ("2026-10-30", 5)):
        replies_with(gt, FUND | {"timestamp": f"{day}T16:30:00Z", "last": 5})
        consumer(desk).load_quotes()
        assert last_price_of(desk, fund) == expected


def test_a_peers_last_price_in_other_units_is_not_taken(network):
    desk = network.desk()
    fund = add_security(desk, closes={"2026-10-30": 7}, **RECEIVES)
    gt = supplier_of(network, desk, fund)

    for last, expected in ((710, None), (7.1, 7.1)):
        replies_with(gt, FUND | {"timestamp": "2026-10-30T16:30:00Z", "last": last})
        consumer(desk).load_quotes()
        assert last_price_of(desk, fund) == expected


def test_a_security_that_we_add_later_finds_the_suppliers_that_have_long_offered_it(network):
    ours, theirs = network.listening_desk(), network.listening_desk()
    gtnet.set_switches(theirs, [add_security(theirs)], SENDS)
    clock.travel_to(MONDAY + timedelta(hours=1))
    connect(ours, theirs)
    work_off_here(ours)

    gtnet.set_switches(ours, [add_security(ours)], RECEIVES)
    work_off_here(ours)

    assert offers(ours) == {FUND["isin"]: list(PRICE_KINDS)}


def test_a_history_that_starts_late_is_left_to_the_connector_if_there_is_one(network):
    desk, known = network.desk(), {"closes": {"2026-09-30": 25}, **RECEIVES}
    fed = add_security(desk, history_connector="gt.datafeed.yahoo", **known)
    unfed = add_security(desk, "XS1", **known)
    late = FUND | records(WEEK)  # as V0.36.5 would
    replies_with(supplier_of(network, desk, fed, unfed), late, late | {"isin": "XS1"})

    assert consumer(desk).load_histories() == {unfed: 5}


def test_closes_on_another_basis_are_withheld_since_we_may_not_know_a_split(network):
    desk = network.desk()
    ours = {day: 4 * close for day, close in list(WEEK.items())[:3]}
    fund = add_security(desk, closes=ours, **RECEIVES)
    replies_with(supplier_of(network, desk, fund), FUND | records(WEEK))

    assert consumer(desk).load_histories() == {}
    assert closes_of(desk, fund) == ours
    assert [each.key for each in found(desk, "PRICE_IMPLAUSIBLE")] == [f"{fund}-other-basis"]


def test_the_price_update_asks_peers_first_and_connectors_for_the_rest(network, tmp_path):
    desk, file = network.desk(), tmp_path / "closes.csv"
    file.write_text("date,close\n" + "".join(f"{day},23\n" for day in WEEK))
    fed = {"closes": {"2026-10-23": 23}, "history_connector": CSV.id, "history_symbol": str(file)}
    ids = [add_security(desk, isin, **fed, **RECEIVES) for isin in (ISIN, "XS1", "XS2")]
    served, unserved, holed = ids
    without_wednesday = records({day: 23.0 for day in WEEK if day != "2026-10-28"})
    replies_with(
        supplier_of(network, desk, *ids),
        FUND | records(WEEK),
        FUND | without_wednesday | {"isin": "XS2"},
    )

    task_id = queue(desk, UPDATE_PRICES)
    (summary,) = (row.summary for row in work_off_here(desk) if row.id == task_id)

    assert summary.startswith("GTNet peers delivered 7 closes and 0 last prices. 8 closes for 2 ")
    assert closes_of(desk, served) == {"2026-10-23": 23} | WEEK
    whole = dict.fromkeys(("2026-10-23", *WEEK), 23)
    assert closes_of(desk, unserved) == closes_of(desk, holed) == whole


def test_what_a_peers_ten_days_leave_open_is_a_gap_unless_a_connector_fills_it(network):
    desk = network.desk()
    fund = add_security(desk, closes={"2026-10-01": 25}, **RECEIVES)
    own = Builder(desk, trading_days=range(215, 250)).client()
    book(desk, cash(own, 215, 1000), trade(own, fund, 215, 1, 25))  # on 1 October
    replies_with(supplier_of(network, desk, fund), FUND | records(WEEK))
    queue(desk, UPDATE_PRICES)
    work_off_here(desk)

    assert closes_of(desk, fund) == {"2026-10-01": 25} | WEEK
    (gap,) = found(desk, "PRICE_GAPS")
    assert gap.summary.startswith("16 days of the last year get no total")
    assert (gap.since_text, gap.repair) == ("2026-10-02", None)
    assert gap.advice.startswith("There is no connector to load them.")


def test_the_next_supplier_stands_in_and_a_daily_limit_is_kept_without_being_told(network):
    desk = network.desk()
    fund, other = add_security(desk, **RECEIVES), add_security(desk, "XS0000000001", **RECEIVES)
    best, second = supplier_of(network, desk, fund, other), supplier_of(network, desk, fund)
    best.reply = lambda request: (502, "")
    replies_with(second, FUND | {"timestamp": "2026-11-02T09:59:00Z", "last": 5})
    with desk.store.write() as db:
        db.execute(update(peer).filter_by(id=second.id).values(daily_limit=1))
    problems = []

    assert list(consumer(desk, problems.append).load_quotes()) == [fund]
    assert consumer(desk, problems.append).load_quotes() == {}

    assert (best.codes, second.codes) == ([60], [60])
    assert ["502" in problems[0], "daily limit" in problems[1]] == [True, True]
    change_setup(desk, is_used=False)
    clock.travel_to(MONDAY + timedelta(days=1))
    assert consumer(desk).load_quotes() == {}
    assert second.codes == [60]


def test_a_desk_that_had_no_network_uses_its_peers_again_by_itself(network, monkeypatch):
    desk, problems = network.desk(), []
    fund = add_security(desk, **RECEIVES)
    gt = supplier_of(network, desk, fund)
    replies_with(gt, FUND | {"timestamp": "2026-11-02T09:59:00Z", "last": 5})

    def no_route(*arguments, **options):
        raise OSError(errno.ENETUNREACH, "Network is unreachable")

    with monkeypatch.context() as unplugged:
        unplugged.setattr(socket, "create_connection", no_route)
        assert consumer(desk, problems.append).load_quotes() == {}
        problems += gtnet.check_status(desk, [gt.id])

    assert problems == ["127.0.0.1 cannot be found; this computer may be offline."] * 2
    assert list(consumer(desk).load_quotes()) == [fund]


def test_a_peer_that_has_failed_to_deliver_loses_its_place_for_thirty_days(network):
    desk = network.desk()
    ids = [add_security(desk, isin, **RECEIVES) for isin in (ISIN, "XS1")]
    large, small = supplier_of(network, desk, *ids), supplier_of(network, desk, ids[0])
    replies_with(large), replies_with(small)
    with desk.store.write() as db:
        exchange_log.record(
            db, large.id, ExchangeKind.LAST_PRICE, Counts(100, 1, 1), as_supplier=False
        )

    def first_asked_of_large(days):
        clock.travel_to(MONDAY + timedelta(days))
        large.requests.clear()
        consumer(desk).load_quotes()
        return [each["isin"] for each in large.requests[0]["payload"]["securities"]]

    change_setup(desk, keeps_log=False)
    assert first_asked_of_large(30) == ["XS1"]
    assert first_asked_of_large(31) == [ISIN, "XS1"]


def test_hubs_rank_by_priority_and_the_others_by_what_they_deliver(network):
    desk, kind = network.desk(), ExchangeKind.LAST_PRICE
    names = ("small", "large", "unreliable", "hub", "better hub", "unwanted", "offline")
    names += ("busy", "not agreed", "not serving", "closed", "without token")
    ids = {name: befriend(desk, f"http://127.0.0.1/{n}") for n, name in enumerate(names)}
    with desk.store.write() as db:
        for name, priority in (("hub", 10), ("better hub", 2), ("unwanted", 0)):
            peers.save_service(db, ids[name], kind, accepts=Accepts.PUSH_OPEN)
            peers.save_terms(db, ids[name], kind, priority=priority)
        peers.set_status(db, ids["offline"], OnlineStatus.OFFLINE)
        db.execute(update(peer).filter_by(id=ids["busy"]).values(is_busy=True))
        peers.set_grants(db, ids["not agreed"], [kind], granted=False)
        peers.save_service(db, ids["not serving"], kind, accepts=Accepts.CLOSED)
        peers.save_service(db, ids["closed"], kind, state=ServiceState.CLOSED)
        peers.save_link(db, ids["without token"], their_token=None)
        everyone = peers.every_peer(db)
    offered = dict.fromkeys(ids.values(), (1, 2, 3)) | {ids["small"]: (1, 8, 9)}

    ranking = suppliers.ranked(everyone, kind, [1, 2, 3], offered, {ids["unreliable"]: 0.2})

    expected = ("better hub", "hub", "large", "small", "unreliable")
    assert [each.peer.id for each in ranking] == [ids[name] for name in expected]
