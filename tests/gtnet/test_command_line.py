"""The commands that the test of three desks does not call."""

from gtdesk.desk import gtnet_views
from gtdesk.gtnet import peers
from gtdesk.gtnet.codes import ExchangeKind
from tests.support.gtnet import befriend, envelope, peer_row, with_parameters
from tests.support.running import gtdesk, work_off_here


def test_a_peer_is_looked_after_without_a_window(network, capsys):
    desk, gt, newer = network.desk(), network.stand_in(), "c" * 32
    peer_id = befriend(desk, gt.address)
    with desk.store.write() as db:
        peers.save_config(db, peer_id, violations=20)
    refreshed = envelope(gt.address, 6, **with_parameters(tokenThis=newer))
    gt.reply = lambda request: refreshed

    def output_of(*arguments):
        assert gtdesk(desk.store.address, "gtnet", *arguments) == 0
        return capsys.readouterr().out.strip()

    output_of("refresh", gt.address)
    assert output_of("check", gt.address) == f"{gt.address}: Online."
    assert gt.tokens[-1] == newer
    output_of("unblock", gt.address)
    output_of("revoke", gt.address, "--prices", "intraday")
    row = peer_row(desk, peer_id)
    assert (row.violations, row.granted) == (0, [ExchangeKind.HISTORICAL_PRICES])

    announcement = output_of("discontinue", "2026-12-01")
    work_off_here(desk)
    output_of("cancel", announcement)
    output_of("send", "Red\x1b[31m", gt.address)
    work_off_here(desk)
    assert gt.codes == [5, 0, 54, 25, 27, 30]
    assert "Red [31m" in output_of("messages")
    assert output_of("attempts").count(gt.address) == 3
    assert gtdesk(desk.store.address, "--read-only", "gtnet", "attempts") == 2
    assert "administrators only" in capsys.readouterr().err

    output_of("remove", gt.address)
    assert [each.is_own for each in gtnet_views.peer_rows(desk)] == [True]
