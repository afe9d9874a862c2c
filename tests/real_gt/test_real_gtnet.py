"""A desk as the GTNet peer of a running GT."""

from datetime import timedelta

import pytest

from gtdesk import clock
from gtdesk.desk import Desk, gtnet, gtnet_views, servers
from gtdesk.gtnet import tokens
from gtdesk.gtnet.codes import PRICE_KINDS, AttemptStatus, Delivery, Direction, OnlineStatus
from tests.support.gtnet import (
    SENDS,
    add_pair,
    add_securities,
    change_setup,
    join,
    listening,
    peer_row,
    with_parameters,
)
from tests.support.real_gt import Administrator
from tests.support.running import work_off_here


class Pair:
    """A desk and GT after their handshake. `gt_id` is the desk's id of GT, and `desk_id` GT's."""

    def __init__(self, gt, desk):
        self.gt, self.desk = gt, desk
        self.address = join(desk)
        gt.enter_context(listening(desk))
        self.gt_id = gtnet.save_peer(desk, None, gt.url)
        gt.callback(self._forget, self._newest_message())
        gtnet.shake_hands(desk, self.gt_id)
        ((self.desk_id,),) = gt.sql(
            "SELECT id_gt_net FROM gt_net WHERE domain_remote_name = %s", self.address
        )

    @property
    def row(self):
        return peer_row(self.desk, self.gt_id)

    def gt_sends(self, code, *, fields=(), **parameters):
        """Returns the id of the first message that GT has stored for it."""
        before = self._newest_message()
        body = {
            "messageCode": f"GT_NET_{code}",
            "idGTNetTargetDomain": self.desk_id,
            **dict(fields),
        }
        self.gt.call("POST", "gtnet/submitmsg", body | with_parameters(**parameters))
        newer = "SELECT MIN(id_gt_net_message) FROM gt_net_message WHERE id_gt_net_message > %s"
        return self.gt.sql(newer, before)[0][0]

    def agree(self):
        gtnet.request_data(self.desk, self.gt_id, PRICE_KINDS)
        self.gt_sends("DATA_REQUEST_ACCEPT_S", fields={"replyTo": self._newest_message()})

    def gt_runs(self, type_id, *entity):
        """It takes the place of those that GT has queued itself."""
        self.gt.sql("DELETE FROM task_data_change WHERE progress_state = 0 AND id_task IN (23, 25)")
        self.gt.wait_for(self.gt.task(type_id, 0, *entity))

    def _newest_message(self):
        return self.gt.sql("SELECT MAX(id_gt_net_message) FROM gt_net_message")[0][0] or 0

    def _forget(self, newest_message):
        sql, peer = self.gt.sql, "(SELECT id_gt_net FROM gt_net WHERE domain_remote_name = %s)"
        sql(
            "UPDATE gt_net_message SET reply_to = NULL, id_original_message = NULL"
            " WHERE id_gt_net_message > %s",
            newest_message,
        )
        for table in ("gt_net_message_attempt", "gt_net_message_param", "gt_net_message"):
            sql(f"DELETE FROM {table} WHERE id_gt_net_message > %s", newest_message)
        for table in ("supplier_detail", "exchange_log", "entity", "config"):
            sql(f"DELETE FROM gt_net_{table} WHERE id_gt_net = {peer}", self.address)
        sql("DELETE FROM gt_net WHERE domain_remote_name = %s", self.address)


@pytest.fixture
def pair(real_gt, local_desk):
    pair = Pair(real_gt, local_desk)
    pair.agree()
    assert pair.row.granted == list(PRICE_KINDS)
    return pair


def in_days(days):
    return clock.now() + timedelta(days=days)


def test_gts_cancellations_take_its_announcements_back(pair):
    start, end = (f"{in_days(days):%Y-%m-%dT%H:%M:%S.000Z}" for days in (7, 8))
    window = pair.gt_sends("MAINTENANCE_ALL_C", fromDateTime=start, toDateTime=end)
    closing = pair.gt_sends("OPERATION_DISCONTINUED_ALL_C", closeStartDate=f"{in_days(90):%F}")
    pair.gt_runs(25)
    assert (len(pair.row.windows), pair.row.closes_on) == (1, in_days(90).date())

    pair.gt_sends("MAINTENANCE_CANCEL_ALL_C", fields={"idOriginalMessage": window})
    pair.gt_sends("OPERATION_DISCONTINUED_CANCEL_ALL_C", fields={"idOriginalMessage": closing})
    for _ in range(2):  # the second run must not bring them back
        pair.gt_runs(25)
        assert (pair.row.windows, pair.row.closes_on) == ((), None)


def test_an_announcement_that_gt_has_not_delivered_arrives_with_the_repair(pair):
    start, end = (f"{in_days(days):%Y-%m-%dT%H:%M:%S.000Z}" for days in (7, 8))
    message = pair.gt_sends("MAINTENANCE_ALL_C", fromDateTime=start, toDateTime=end)
    pair.gt.sql("DELETE FROM task_data_change WHERE progress_state = 0")
    pair.gt.sql(
        "UPDATE gt_net_message SET timestamp = NOW() - INTERVAL 2 DAY WHERE id_gt_net_message = %s",
        message,
    )
    admin = Administrator(pair.gt)
    (failing,) = admin.sees("DELIVERY_FAILING")
    assert pair.row.windows == ()
    assert admin.repairs(failing) == [(20, None), (25, None), (26, None)]
    assert admin.sees("DELIVERY_FAILING") == []
    assert len(pair.row.windows) == 1


def test_gt_cannot_take_our_cancellation(pair):
    announcement = gtnet.announce_maintenance(pair.desk, in_days(7), in_days(8))
    work_off_here(pair.desk)
    gtnet.cancel_announcement(pair.desk, announcement)
    work_off_here(pair.desk)
    (attempt,) = gtnet_views.undelivered_attempts(pair.desk)
    assert attempt.status is AttemptStatus.REFUSED
    assert "still believes the announcement" in attempt.error


def test_gt_reads_the_sync_reply_of_a_large_desk(pair):
    priced = {"closes": {"2026-10-30": 5.0}, "quote": (clock.now(), 6.0)}
    add_securities(pair.desk, 1500, **priced, **SENDS)
    ((pair_id, *currencies, was_sent),) = pair.gt.sql(
        "SELECT id_securitycurrency, from_currency, to_currency, gt_net_historical_send"
        " FROM currencypair JOIN securitycurrency USING (id_securitycurrency) LIMIT 1"
    )
    add_pair(pair.desk, *currencies, **priced, **SENDS)  # the last of ours, but named by GT
    switch = (
        "UPDATE securitycurrency SET gt_net_historical_send = %s WHERE id_securitycurrency = %s"
    )
    pair.gt.callback(pair.gt.sql, switch, was_sent, pair_id)
    pair.gt.sql(switch, 1, pair_id)

    pair.gt_runs(23, "SyncMode", 1)
    offers = "SELECT DISTINCT id_entity FROM gt_net_supplier_detail WHERE id_gt_net = %s"
    assert pair.gt.sql(offers, pair.desk_id) == ((pair_id,),)
    assert pair.row.lacks_offers


def test_gt_asks_for_more_than_our_limit_and_is_served_up_to_it(pair):
    change_setup(pair.desk, query_limit=10)
    sql, price = pair.gt.sql, 1.234567
    pairs = sql("SELECT id_securitycurrency, from_currency, to_currency FROM currencypair")
    assert len(pairs) > 10
    sql("CREATE TEMPORARY TABLE kept AS SELECT * FROM securitycurrency WHERE dtype = 'C'")
    changed = ("gt_net_lastprice_recv", "s_timestamp", "s_last", "s_change_percentage")
    changed += ("s_prev_close", "retry_intra_load")
    put_back = ", ".join(f"s.{column} = kept.{column}" for column in changed)
    every_pair = "UPDATE securitycurrency s JOIN kept USING (id_securitycurrency)"
    pair.gt.callback(sql, f"{every_pair} SET {put_back}")
    sql(f"{every_pair} SET s.gt_net_lastprice_recv = 1, s.s_timestamp = '2026-01-01'")
    watchlist = sql(
        "INSERT INTO watchlist (id_tenant, name)"
        " SELECT id_tenant, 'Pairs' FROM user WHERE email = %s",
        pair.gt.login.email,
    )
    for table in ("watchlist", "watchlist_sec_cur"):
        pair.gt.callback(sql, f"DELETE FROM {table} WHERE id_watchlist = %s", watchlist)
    for pair_id, *currencies in pairs:
        sql(
            "INSERT INTO watchlist_sec_cur (id_watchlist, id_securitycurrency) VALUES (%s, %s)",
            watchlist,
            pair_id,
        )
        add_pair(pair.desk, *currencies, quote=(clock.now(), price), **SENDS)
    pair.gt_runs(23, "SyncMode", 1)

    shown = pair.gt.call("GET", f"watchlist/{watchlist}/quote?daysTimeFrame=30")
    last_prices = [each["securitycurrency"]["sLast"] for each in shown["currencypairPositionList"]]
    assert last_prices.count(price) == 10
    assert pair.row.violations == 0


def test_a_wrong_token_is_named_and_gt_takes_a_new_handshake_unasked(pair):
    with pair.desk.store.write() as db:
        tokens.establish(db, pair.gt_id, issued=tokens.generate(), theirs=tokens.generate())
    assert "our token (status 403)" in gtnet.check_status(pair.desk, [pair.gt_id])[0]

    gtnet.allow_new_handshake(pair.desk, pair.gt_id)
    gtnet.shake_hands(pair.desk, pair.gt_id)
    gtnet.check_status(pair.desk, [pair.gt_id])
    assert pair.row.status is OnlineStatus.ONLINE


def test_the_attached_views_follow_an_exchange_that_is_revoked_and_agreed_again(pair):
    with Desk.open(pair.gt.administrator) as attached:
        assert peer_row(attached, pair.desk_id).granted == list(PRICE_KINDS)
        gtnet.revoke(pair.desk, pair.gt_id, PRICE_KINDS)
        assert peer_row(attached, pair.desk_id).granted == []
        pair.agree()
        assert peer_row(attached, pair.desk_id).granted == list(PRICE_KINDS)

        threads = gtnet_views.threads(attached, pair.desk_id)
        received = [each for each in threads if each.direction is Direction.RECEIVED]
        assert {each.delivery for each in received} == {Delivery.DELIVERED}
        servers.log_in(attached, pair.gt.login)
        assert gtnet.check_status(attached, [pair.desk_id]) == [f"{pair.address}: Online."]
