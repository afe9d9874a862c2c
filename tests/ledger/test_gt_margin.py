"""GT's average prices are worked out here, from its two bugs."""

from gtdesk.desk import holdings
from gtdesk.desk.importing import ImportSummary
from gtdesk.imports import shared_fields
from gtdesk.imports.staging import Contents, adapt
from gtdesk.store.schema.holdings import position
from tests.support.ledger import CFD, day
from tests.support.running import gtdesk

BY_GT, DAMAGE = "GT calculates this differently.", ""


def averages_after(build, stored):
    """Day, expected price and note of what is found once these prices are stored, by day."""
    for on, price in stored.items():
        row = position.update().filter_by(first_day=day(on))
        build.execute(row.values(margin_average_price=price))
    found = [row for row in holdings.check_now(build.desk) if row.column == "margin_average_price"]
    assert all(row.is_deviation == (row.note == DAMAGE) for row in found)
    return [(row.day.day, round(row.expected, 6), row.note) for row in found]


def test_a_closing_on_a_split_day_shifts_all_later_averages(build):
    own, cfd = build.client(), build.security(instrument_kind=CFD)
    opening = build.trade(own, cfd, 2, 10, 100, value_per_point=10)
    build.split(cfd, 4, 1, 2)
    build.trade(own, cfd, 4, -5, 55, value_per_point=10, connected_id=opening)
    build.trade(own, cfd, 5, -15, 58, value_per_point=10, connected_id=opening)
    build.trade(own, cfd, 6, 10, 60, value_per_point=10)
    build.rebuild()

    assert averages_after(build, {4: 500 / 15, 6: 35}) == [(4, 50, BY_GT), (6, 60, BY_GT)]
    assert gtdesk(build.desk.store.address, "check") == 0
    assert averages_after(build, {4: None, 6: 35.01}) == [(4, 50, DAMAGE), (6, 60, DAMAGE)]


def test_closing_one_of_mixed_lots_empties_the_average_until_the_next_trade(build):
    own, cfd = build.client(), build.security(instrument_kind=CFD)
    long = build.trade(own, cfd, 2, 1, 100)
    build.trade(own, cfd, 3, -2, 110)
    build.trade(own, cfd, 3, -1, 105, connected_id=long)
    build.split(cfd, 4, 1, 2)
    build.trade(own, cfd, 5, -4, 60)
    build.rebuild()

    assert averages_after(build, {2: None, 3: None, 4: None, 5: 45}) == [
        (2, 100, DAMAGE),
        (3, 110, BY_GT),
        (4, 55, BY_GT),
        (5, 57.5, BY_GT),
    ]

    # An import corrects GT's errors, by which the position would count as shares, but no damage.
    contents = Contents()
    with build.desk.store.write() as db:
        shared_fields.create_tables(db)
        adapt(db, contents)
    assert averages_after(build, {}) == [(2, 100, DAMAGE)]
    summary = ImportSummary("dump.sql", contents, None, None, 0, ())
    assert summary.lines[1].startswith("Corrected 3 values in the holdings")


def test_gt_cuts_a_split_factor_for_the_quantity_but_not_for_the_price(build):
    own, cfd = build.client(), build.security(instrument_kind=CFD)
    opening = build.trade(own, cfd, 2, 300, 10)
    build.split(cfd, 4, 3, 1)
    build.trade(own, cfd, 5, -40, 31, connected_id=opening)
    build.rebuild()

    assert averages_after(build, {4: 3000 / 99.99, 5: 1800 / 59.99}) == [
        (4, 30, BY_GT),
        (5, 30, BY_GT),
    ]
