"""GTNet's views on a server, with the documented grants."""

from collections import defaultdict

import pytest

from gtdesk.desk import Desk, gtnet, gtnet_views
from gtdesk.errors import DeskError, LoginNeeded
from gtdesk.gtnet.codes import AttemptStatus, Delivery, ExchangeKind, LogPeriod
from tests.support.gt_server import HASH, TOKEN, only_old
from tests.support.running import gtdesk


def test_every_view_reads_the_server_and_nothing_changes_it(gt, capsys):
    if not gt.is_old:
        gt.sql("UPDATE gt_net_message_attempt SET last_error = 'No https://gt:SECRET@peer.example'")
    with Desk.open(gt.administrator) as desk:
        standing = gtnet_views.standing(desk)
        assert (standing.is_on, standing.can_check, standing.can_manage) == (True, True, False)
        own, peer = gtnet_views.peer_rows(desk)
        assert (own.is_own, peer.handshake_at.year, len(peer.services)) == (True, 2026, 1)
        (message,) = gtnet_views.threads(desk)
        assert message.text == "Back soon, see https://own.example.org/?apikey=***"
        assert gtnet_views.count_news(desk) == 0
        (attempt,) = gtnet_views.undelivered_attempts(desk)
        assert (attempt.status, attempt.tries) == (AttemptStatus(0), None if gt.is_old else 0)
        assert gtnet_views.attempts_under(desk, peer.id) == [attempt]
        assert len(gtnet_views.mailings(desk)) == 1
        (statistics,) = gtnet_views.statistics(desk, ExchangeKind(0), LogPeriod(1))
        assert statistics.counts.sent == 12
        named = "UPDATE security SET isin = 'US0378331005' WHERE name LIKE 'Apple%' LIMIT 1"
        offered = "INSERT INTO gt_net_supplier_detail (id_gt_net, id_entity, entity_kind)"
        offered += " SELECT 2, id_securitycurrency, 0 FROM security WHERE isin IS NOT NULL"
        undo = "UPDATE security SET isin = NULL; DELETE FROM gt_net_supplier_detail"
        with gt.changed(f"{named}; {offered}", undo):
            (security,) = gtnet_views.securities(desk)
        assert (security.isin, len(security.offers)) == ("US0378331005", 1)
        assert "SECRET" not in str([own, peer, message, attempt, statistics, security])
        assert gtnet_views.currency_pairs(desk)

        with pytest.raises(DeskError, match="only creates and deletes tasks"):
            gtnet.unblock(desk, peer.id)
        with pytest.raises(LoginNeeded):
            gtnet.check_status(desk, [peer.id])

    with Desk.open(gt.viewer) as desk:
        assert not gtnet_views.standing(desk).can_check
        with pytest.raises(DeskError, match="administrators only"):
            gtnet_views.undelivered_attempts(desk)
    assert gtdesk(gt.viewer, "gtnet", "peers") == 0
    assert "https://***@peer.example.org" in capsys.readouterr().out


@only_old
def test_what_v0_36_leaves_unwritten_is_read_from_its_messages(gt):
    def record(*messages):
        for direction, code in messages:
            gt.sql(
                "INSERT INTO gt_net_message (id_gt_net, send_recv, message_code)"
                " VALUES (2, %s, %s)",
                *(direction, code),
            )

    switched_off = "INSERT INTO gt_net_config_entity (id_gt_net_entity, exchange) VALUES (1, 0)"
    undo = "DELETE FROM gt_net_config_entity; DELETE FROM gt_net_message WHERE id_gt_net = 2"
    with gt.changed(switched_off, undo), Desk.open(gt.viewer) as desk:
        record((1, 50), (0, 52), (1, 54), (1, 50))
        assert gtnet_views.peer_rows(desk)[1].granted == []
        record((0, 52))
        assert gtnet_views.peer_rows(desk)[1].granted == [ExchangeKind.LAST_PRICE]
        received = [each for each in gtnet_views.threads(desk) if each.direction == 1]
        assert [each.delivery for each in received] == [Delivery.DELIVERED] * 3


def test_the_documented_grants_show_no_hash_and_no_token(gt):
    with Desk.open(gt.administrator) as desk, desk.installation.holdings.read() as db:
        columns = defaultdict(list)
        for table, column in desk.installation.database.features.readable:
            columns[table].append(f"`{column}`")
        everything = str(
            [
                db.exec_driver_sql(f"SELECT {', '.join(names)} FROM `{table}` LIMIT 50").all()
                for table, names in columns.items()
            ]
        )
    assert "Back soon" in everything
    assert HASH not in everything
    assert TOKEN not in everything
