"""What follows from a value that GT calculates differently, and how far that excuse goes."""

import json

from gtdesk.desk import holdings, incidents, tasks
from gtdesk.store.schema.holdings import deposit, position
from tests.support.ledger import day
from tests.support.running import gtdesk


def test_a_cut_factor_is_not_counted_and_no_rebuild_is_said_to_fix_a_cut_quantity(build, capsys):
    own, share = build.client(), build.security()
    build.trade(own, share, 2, 300, 1)
    build.split(share, 4, 3, 1)
    build.trade(own, share, 5, 10, 3)
    build.rebuild()
    for on, values in ((2, {"split_factor": 0.3333}), (4, {"units": 99.99}), (5, {"units": 7})):
        build.execute(position.update().filter_by(first_day=day(on)).values(values))

    build.check()
    rebuild = tasks.add(build.desk, 39)

    assert [
        (each.cause.name, each.entries, each.task_ids) for each in incidents.kept(build.desk)
    ] == [
        ("ROWS_DAMAGED", 1, (rebuild,)),
        ("GT_MISCALCULATES", 2, ()),
    ]
    assert gtdesk(build.desk.store.address, "check", "--json") == 1
    assert [row["actual"] for row in json.loads(capsys.readouterr().out)] == [99.99, 7]


def test_only_gts_own_fallbacks_excuse_a_conversion(build):
    own = build.client("CHF", cash_currency="USD")
    pair_id = build.pair("USD", "CHF", {2: 0.8, 5: 0.9})
    build.deposit(own, 3, 100, pair_id=pair_id, rate=0.5)
    build.rebuild()

    def deviates(converted):
        build.execute(deposit.update().values(in_client_currency=converted))
        (row,) = holdings.check_now(build.desk)
        return row.is_deviation

    booked_rate, unconnected, lowest, highest = 200, 0, 77.7, 92.6
    assert not any(map(deviates, (booked_rate, unconnected, lowest, highest)))
    assert all(map(deviates, (199, 77.5, 92.8)))
