"""When each kind of alert fires."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from sqlalchemy import delete, update

from gtdesk import clock
from gtdesk.alerts import terms
from gtdesk.alerts.codes import AlertKind, Outcome
from gtdesk.alerts.conditions import judge
from gtdesk.alerts.holding import holding_of
from gtdesk.alerts.indicators import indicator
from gtdesk.alerts.scope import AlertScope
from gtdesk.desk import alerts, histories
from gtdesk.errors import DeskError
from gtdesk.market.prices import Quote
from gtdesk.market.splits import Split
from gtdesk.queue import Cause, rows
from gtdesk.queue.entities import SECURITY
from gtdesk.store.schema import alerts as tables
from gtdesk.store.schema.accounts import watchlist, watchlist_member
from gtdesk.store.schema.market import currency_pair
from gtdesk.tasks.splits import LOAD_SPLITS
from tests.support.alerts import moment
from tests.support.ledger import CFD, day

PRICE, HOLDING, PERIOD, AVERAGE, RSI, EXPRESSION = AlertKind


def test_a_price_alert_fires_on_a_crossing_and_once_a_day(stage_on_each_database):
    stage = stage_on_each_database
    stage.alert(PRICE, lowerValue=90, upperValue=120)

    assert [stage.evaluate(price) for price in (125, 119, 120)] == [[], [], []]
    assert stage.evaluate(121) == ["The price rose above 120. The price is 121."]
    assert stage.evaluate(89.5) == ["The price fell below 90. The price is 89.5."]
    assert stage.evaluate(121) == []
    clock.travel_to(moment(17, 10))
    assert [len(stage.evaluate(price)) for price in (122, 119, 121)] == [0, 0, 1]


def test_after_an_edit_or_switching_on_the_first_look_only_sets_the_side(stage):
    desk, id_ = stage.desk, stage.alert(PRICE, upperValue=120)
    stage.evaluate(100)
    (row,) = alerts.list_alerts(desk)
    edited = replace(row.alert, parameters={"upperValue": "110"})
    alerts.save(desk, edited)
    assert stage.evaluate(115) == stage.evaluate(100) == []

    alerts.switch(desk, [id_], on=False)
    assert stage.evaluate(115) == []
    alerts.switch(desk, [id_], on=True)
    assert stage.evaluate(115) == stage.evaluate(100) == []

    alerts.save(desk, edited)  # which changes nothing
    assert len(stage.evaluate(115)) == 1


def test_a_holding_is_measured_against_its_remaining_cost(stage):
    build, family, share = stage.build, stage.family, stage.share
    stage.alert(HOLDING, gainPercentage=10, losePercentage=20, upperValue=60)
    assert stage.evaluate(50) == []
    assert stage.outcomes == [(Outcome.UNAVAILABLE, "The client does not hold this security.")]
    build.trade(family, share, 2, 10, 80, cost=6, tax=4)
    build.trade(build.portfolio(family.client_id, "CHF"), share, 3, 10, 119)
    build.trade(family, share, 4, -5, 300, cost=9)
    build.trade(build.client(), share, 4, 100, 1)
    build.split(share, 5, 1, 2)  # 30 units have cost 50 each
    build.split(share, 30, 1, 10)

    assert stage.evaluate(54.99) == stage.evaluate(40.01) == []
    assert stage.evaluate(55) == ["The holding has gained 10 % on its cost. The price is 55."]
    assert stage.evaluate(40) == ["The holding has lost 20 % of its cost. The price is 40."]
    assert stage.evaluate(61) == ["The price rose above 60. The price is 61."]
    clock.travel_to(moment(17, 10))
    assert stage.evaluate(61) == ["The holding has gained 22 % on its cost. The price is 61."]


def test_a_holding_without_cost_still_has_its_price_limits(stage):
    stage.build.trade(stage.family, stage.share, 2, 10, 0)
    stage.alert(HOLDING, gainPercentage=10, lowerValue=50)
    assert [len(stage.evaluate(price)) for price in (60, 40)] == [0, 1]
    assert stage.outcomes[0][0] == Outcome.PARTIAL


def test_a_short_margin_position_gains_when_the_price_falls(stage):
    build, family = stage.build, stage.family
    cfd = stage.security("Index CFD", instrument_kind=CFD)
    first = build.trade(family, cfd, 2, -2, 300, value_per_point=10)
    build.trade(family, cfd, 3, -1, 200, value_per_point=10)
    build.trade(family, cfd, 4, 2, 250, value_per_point=10, connected_id=first)
    with stage.desk.store.read() as db:
        assert holding_of(db, family.client_id, cfd, day(16)).gain_percent(150) == 25


def test_a_period_starts_at_the_last_close_on_or_before_its_first_day(stage):
    stage.alert(PERIOD, daysInPeriod=8, gainPercentage=10, losePercentage=5)
    assert stage.evaluate(500) == []
    assert stage.outcomes == [(Outcome.UNAVAILABLE, "There is no close on or before 2026-03-08.")]
    stage.build.closes(stage.share, {5: 50, 6: 100, 9: 200})

    assert stage.evaluate(109) == []
    assert stage.evaluate(110)[0].startswith("The price has risen by 10 % since 2026-03-06.")
    assert stage.evaluate(95)[0].startswith("The price has fallen by 5 % since 2026-03-06.")


def test_a_split_that_is_still_to_come_is_no_gain(stage):
    stage.alert(PERIOD, daysInPeriod=8, gainPercentage=10)
    stage.build.split(stage.share, 18, 1, 4)
    stage.build.closes(stage.share, {6: 25})
    assert [len(stage.evaluate(price)) for price in (100, 110)] == [0, 1]


def test_a_split_fires_no_alert_and_its_limits_follow(stage):
    desk, split = stage.desk, Split(day(17), 1, 4)
    stage.alert(PRICE, lowerValue=90)
    stage.evaluate(100)
    with desk.store.write() as db:
        announced = {"argument": f"{day(17)} 1:4", "due_at": moment(19, 6)}
        rows.enqueue(db, LOAD_SPLITS, SECURITY, stage.share, cause=Cause.TASK, **announced)

    clock.travel_to(moment(17, 10))
    assert stage.evaluate(25) == []
    assert stage.outcomes == [(Outcome.UNAVAILABLE, "The split of 2026-03-17 is not listed yet.")]

    stage.alert(PRICE, upperValue=30)  # in the new units already
    histories.change_splits(desk, stage.share, added=[split])
    assert stage.evaluate(25) == []
    assert stage.evaluate(22) == ["The price fell below 22.5. The price is 22."]
    assert stage.evaluate(31) == ["The price rose above 30. The price is 31."]

    histories.change_splits(desk, stage.share, removed=[split])
    assert alerts.list_alerts(desk)[0].condition == "Lower price limit: 90"


def test_an_expression_keeps_its_meaning_through_a_split_until_it_is_changed(stage):
    stage.alert(EXPRESSION, expression="price < 99.9 AND SMA(1) = 120")
    stage.build.split(stage.share, 17, 1, 3)
    stage.build.closes(stage.share, {13: 40, 16: 40})
    clock.travel_to(moment(17, 10))

    assert stage.evaluate(33.3) == []
    assert stage.evaluate(33) == [
        "This holds: price < 99.9 AND SMA(1) = 120. The price is 33. The expression counts in"
        " units from before a split, so today’s prices are multiplied by 3."
    ]

    (row,) = alerts.list_alerts(stage.desk)
    alerts.save(stage.desk, replace(row.alert, parameters={"expression": "price < 30"}))
    clock.travel_to(moment(18, 10))
    assert stage.evaluate(29) == ["This holds: price < 30. The price is 29."]


def test_an_expression_gets_every_figure_of_a_quote_in_the_units_of_its_day():
    quote = Quote(25, moment(17, 10), previous_close=24, open=23, high=26, low=22, volume=4000)
    text = "price=100 AND prevClose=96 AND open=92 AND high=104 AND low=88 AND volume=1000"
    market = SimpleNamespace(split_factor=4, closes=lambda count: [])
    assert judge(EXPRESSION, {terms.EXPRESSION: text}, quote, market, {}).signals


def test_an_average_is_crossed_in_the_chosen_direction(stage):
    stage.alert(AVERAGE, indicatorType="SMA", period=3, crossDirection="ABOVE")
    stage.alert(AVERAGE, indicatorType="EMA", period=3, crossDirection="BELOW")
    stage.build.closes(stage.share, {10: 10, 11: 20, 12: 30})
    stage.evaluate(1)
    assert stage.outcomes[0][1] == "SMA(3) needs more than 3 closes, and there are 3."
    stage.build.closes(stage.share, {13: 70})

    assert stage.evaluate(39) == []
    assert stage.evaluate(50) == ["The price rose above SMA(3), which is 40. The price is 50."]
    assert stage.evaluate(39) == ["The price fell below EMA(3), which is 46.25. The price is 39."]


def test_the_rsi_of_the_stored_closes_crosses_its_thresholds(stage):
    stage.alert(RSI, rsiPeriod=2, lowerThreshold=30, upperThreshold=70)
    stage.build.closes(stage.share, {9: 10, 10: 12, 11: 10})
    assert stage.evaluate(100) == []
    stage.build.closes(stage.share, {12: 16})
    assert stage.evaluate(100)[0].startswith("RSI(2) rose above 70, to 87.5.")
    stage.build.closes(stage.share, {13: 6})
    assert stage.evaluate(100)[0].startswith("RSI(2) fell below 30, to 25.")


def test_an_rsi_without_a_loss_is_100():
    assert indicator("RSI", [5, 5, 5], 2) == indicator("RSI", [5, 6, 7], 2) == 100


def test_an_expression_fires_while_it_is_true_or_not_zero(stage):
    stage.build.closes(stage.share, {10: 10, 11: 20, 12: 30})
    for text in (
        "price < SMA(2) AND RSI(2) > 70",
        "price - prevClose",
        "volume > 1",
        "1/(price-100)",
    ):
        stage.alert(EXPRESSION, expression=text)

    assert stage.evaluate(100) == []
    assert [reason for _outcome, reason in stage.outcomes] == [
        *(None, None, "The quote has no volume.", "The formula divides by zero.")
    ]
    assert "This holds: price < SMA(2) AND RSI(2) > 70. The price is 24." in stage.evaluate(24)
    assert len(stage.notifications) == 3


@pytest.mark.parametrize(
    ("kind", "stored", "says"),
    [
        (PRICE, {}, "at least one limit"),
        (PRICE, {"lowerValue": "5", "upperValue": "5"}, "must be below"),
        (PRICE, {"lowerValue": "nan"}, "Lower price limit: Enter a price"),
        (HOLDING, {"gainPercentage": "501"}, "1 to 500"),
        (PERIOD, {"gainPercentage": "5"}, "Days: This is required"),
        (AVERAGE, {"indicatorType": "WMA"}, "one of SMA, EMA"),
        (RSI, {"rsiPeriod": "1.5"}, "1 to 999"),
        (EXPRESSION, {"expression": "SMA(0) > 1"}, "1 to 1199"),
        (EXPRESSION, {"expression": "close > 1"}, "CLOSE is unknown"),
        (EXPRESSION, {"expression": "price.__class__"}, "cannot contain"),
        (EXPRESSION, {"expression": "__import__(1)"}, "no function"),
        (EXPRESSION, {"expression": "1+" * 250 + "1"}, "at most 500"),
    ],
)
def test_what_an_alert_may_not_be(kind, stored, says):
    with pytest.raises(DeskError, match=says):
        terms.checked(kind, stored)


def test_gts_json_parameters_count_and_a_faulty_alert_stops_no_other(stage):
    ids = [stage.alert(PRICE, upperValue=1) for _number in range(3)]
    stage.build.execute(delete(tables.strategy_parameter))
    changes = ({"config": '{"upperValue": 120, "lowerValue": null}'}, {"config": "["}, {"kind": 68})
    for id_, change in zip(ids, changes, strict=True):
        stage.build.execute(update(tables.strategy).filter_by(id=id_).values(change))

    assert [len(stage.evaluate(price)) for price in (100, 121)] == [0, 1]
    assert stage.outcomes[1:] == [(Outcome.UNAVAILABLE, "This alert needs at least one limit.")]
    assert alerts.other_strategies(stage.desk) == 1


def test_an_alert_on_an_asset_class_watches_each_of_its_securities(stage_on_each_database):
    stage = stage_on_each_database
    build, other = stage.build, stage.security("Bolt")
    alert_id = stage.alert(EXPRESSION, stage.security("Outside"), expression="price > 110")

    def add_node(kind, table, **values):
        node_id = build.add(tables.node, kind=kind, client_id=stage.family.client_id)
        build.add(tables.lower_node, id=node_id)
        return build.add(table, id=node_id, **values)

    class_id = add_node("A", tables.class_node)
    for security_id in (stage.share, other, other):
        add_node("S", tables.security_node, parent_id=class_id, security_id=security_id)
    build.execute(update(tables.node_rule).filter_by(id=alert_id).values(node_id=class_id))
    stage.quotes |= {"Bolt": 120, "Outside": 120}

    assert [len(stage.evaluate(price)) for price in (100, 111)] == [1, 1]
    assert [each.security_name for each in stage.notifications] == ["Acme", "Bolt"]
    assert alerts.other_strategies(stage.desk) == 0
    assert [row.alert.scope for row in alerts.list_alerts(stage.desk)] == [
        AlertScope.ASSET_CLASS
    ] * 2


def test_an_alert_on_a_watchlist_watches_each_security_on_it(stage_on_each_database):
    stage = stage_on_each_database
    build, client_id = stage.build, stage.family.client_id
    outside = stage.security("Outside")
    alert_id = stage.alert(EXPRESSION, outside, expression="price > 110")
    ours, other = (build.add(watchlist, client_id=client_id, name=name) for name in "AB")
    build.pair("USD", "SEK", {})
    ((pair_id,),) = build.rows(currency_pair, "id", to_currency="SEK")
    for member in (stage.share, stage.security("Bolt"), pair_id):
        build.execute(watchlist_member.insert().values(watchlist_id=ours, instrument_id=member))
    build.execute(watchlist_member.insert().values(watchlist_id=other, instrument_id=outside))
    top_id = build.add(tables.node, kind="T", client_id=client_id)
    build.add(tables.top_node, id=top_id, name="Growth", watchlist_id=ours)
    build.execute(update(tables.node_rule).filter_by(id=alert_id).values(node_id=top_id))
    stage.quotes |= {"Bolt": 120, "Outside": 120}

    assert [len(stage.evaluate(price)) for price in (100, 111)] == [1, 1]
    assert [each.security_name for each in stage.notifications] == ["Acme", "Bolt"]
    assert alerts.other_strategies(stage.desk) == 0
    listed = [row.alert for row in alerts.list_alerts(stage.desk)]
    assert [each.scope for each in listed] == [AlertScope.WATCHLIST] * 2
    assert all(each.context.endswith(" / Growth") for each in listed)
