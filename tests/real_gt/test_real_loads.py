"""Problems of prices and calendars on a running GT, each repaired and checked again.

Without the network, GT gets rates from its ECB connector, which reads a table, and a security's
closes only from its archive of earlier loads.
"""

from threading import Timer

import pytest

from gtdesk.desk import problems, servers, tasks
from gtdesk.queue import State
from tests.support.real_gt import Administrator

PRICES = ("historyquote", "historyquote_legacy", "historyquote_quality", "ecb_exchange_rates")
CALENDARS = ("stockexchange", "trading_days_minus", "trading_calendar_rule_set")


@pytest.fixture
def gt(real_gt):
    real_gt.keep(*PRICES, *CALENDARS, "securitycurrency", "globalparameters")
    real_gt.keep("hold_cashaccount_deposit")  # the price update converts them anew
    real_gt.sql("DELETE FROM historyquote_legacy")
    real_gt.sql(  # so that only what a test plants is out of date
        "INSERT INTO historyquote (id_securitycurrency, date, close, create_type)"
        " SELECT id_securitycurrency, trading_date, close, 0 FROM historyquote h"
        " JOIN (SELECT id_securitycurrency, MAX(date) AS date FROM historyquote GROUP BY 1) newest"
        " USING (id_securitycurrency, date)"
        " JOIN trading_days_plus ON trading_date > date AND trading_date < CURDATE()"
    )
    return real_gt


@pytest.fixture
def pair_id(gt):
    """A needed pair from the euro, all of whose rates the ECB connector can deliver."""
    ((pair_id, currency),) = gt.sql(
        "SELECT id_securitycurrency, to_currency FROM currencypair JOIN hold_cashaccount_balance"
        " ON id_currency_pair_tenant = id_securitycurrency WHERE from_currency = 'EUR' LIMIT 1"
    )
    gt.sql(
        "REPLACE INTO ecb_exchange_rates (date, currency, rate) SELECT date, %s, close"
        " FROM historyquote WHERE id_securitycurrency = %s AND WEEKDAY(date) < 5",
        *(currency, pair_id),
    )
    connect(gt, pair_id, "ecb")
    return pair_id


def held_securities(gt):
    """One of each exchange, with that exchange."""
    return gt.sql(
        "SELECT MIN(id_securitycurrency), id_stockexchange FROM hold_securityaccount_security"
        " JOIN security USING (id_securitycurrency) WHERE to_hold_date IS NULL GROUP BY 2"
    )


def connect(gt, instrument_id, connector, failures=0):
    gt.sql(
        "UPDATE securitycurrency SET id_connector_history = %s, retry_history_load = %s"
        " WHERE id_securitycurrency = %s",
        *(f"gt.datafeed.{connector}", failures, instrument_id),
    )


def lose_closes(gt, instrument_id, *, days_ago):
    gt.sql(
        "DELETE FROM historyquote WHERE id_securitycurrency = %s"
        " AND DATEDIFF(CURDATE(), date) BETWEEN %s AND %s",
        *(instrument_id, *days_ago),
    )


def test_stale_rates_are_loaded(gt, pair_id):
    lose_closes(gt, pair_id, days_ago=(0, 20))
    admin = Administrator(gt)
    (stale,) = admin.sees("PRICES_STALE")
    assert admin.repairs(stale) == [(30, None)]
    assert admin.sees("PRICES_STALE") == []


def test_a_worn_out_connector_is_reset_before_the_load(gt, pair_id):
    lose_closes(gt, pair_id, days_ago=(0, 20))
    connect(gt, pair_id, "ecb", failures=99)
    admin = Administrator(gt)
    (failing,) = admin.sees("CONNECTOR_FAILING")
    assert admin.repairs(failing) == [(49, 100228), (30, None)]
    assert admin.sees("CONNECTOR_FAILING") == admin.sees("PRICES_STALE") == []


def test_a_gap_in_the_rates_is_filled(gt, pair_id):
    lose_closes(gt, pair_id, days_ago=(40, 60))
    admin = Administrator(gt)
    (gap,) = admin.sees("PRICE_GAPS")
    assert admin.repairs(gap) == [(30, None)]
    assert admin.sees("PRICE_GAPS") == []


def test_a_price_update_that_hangs_at_a_connector_is_interrupted(gt, pair_id):
    lose_closes(gt, pair_id, days_ago=(0, 20))
    admin = Administrator(gt)
    servers.log_in(admin.desk, gt.login)
    with gt.connect() as other:
        other.cursor().execute("LOCK TABLES ecb_exchange_rates WRITE")
        hanging = tasks.add(admin.desk, 30)
        gt.wait_for(hanging, State.RUNNING)
        gt.sql(
            "UPDATE task_data_change SET exec_start_time = exec_start_time - INTERVAL 2 HOUR"
            " WHERE id_task_data_change = %s",
            hanging,
        )
        (hangs,) = admin.sees("TASK_HANGS")
        # GT stops only when the calls that are under way have ended.
        answer = Timer(5, other.cursor().execute, ["UNLOCK TABLES"])
        answer.start()
        gt.callback(answer.join)
        problems.repair(admin.desk, hangs.repair)
    assert gt.state_of(hanging) == State.INTERRUPTED
    assert admin.sees("TASK_HANGS") == []


def test_a_security_without_any_close_is_reloaded(gt):
    security_id = held_securities(gt)[0][0]
    connect(gt, security_id, "unknown")
    gt.sql(
        "INSERT INTO historyquote_legacy (id_securitycurrency, transfer_date, date, close,"
        " create_type) SELECT id_securitycurrency, CURDATE(), date, close, create_type"
        " FROM historyquote WHERE id_securitycurrency = %s",
        security_id,
    )
    gt.sql("DELETE FROM historyquote WHERE id_securitycurrency = %s", security_id)
    admin = Administrator(gt)
    (stale,) = admin.sees("PRICES_STALE")
    assert admin.repairs(stale) == [(35, security_id)]
    assert admin.sees("PRICES_STALE") == admin.sees("PRICE_GAPS") == []


def test_a_reload_that_brings_nothing_loses_no_close_and_leaves_the_problem(gt):
    security_id = held_securities(gt)[0][0]
    connect(gt, security_id, "unknown")
    lose_closes(gt, security_id, days_ago=(40, 60))
    closes = "SELECT date, close FROM historyquote WHERE id_securitycurrency = %s ORDER BY date"
    before, admin = gt.sql(closes, security_id), Administrator(gt)
    (gap,) = admin.sees("PRICE_GAPS")
    assert admin.repairs(gap) == [(35, security_id)]
    assert gt.sql(closes, security_id) == before
    assert [each.summary for each in admin.sees("PRICE_GAPS")] == [gap.summary]


def test_calendars_are_rebuilt_from_a_rule_set_and_from_an_index(gt):
    (index_id, by_index), (_security_id, by_rules), *_others = held_securities(gt)
    rule_set_id = gt.sql(
        "INSERT INTO trading_calendar_rule_set (name, rule_yaml, created_by, last_modified_by,"
        " version) VALUES ('May Day', %s, 1, 1, 0)",
        "rules:\n  - {name: May Day, type: FIXED, month: 5, day: 1}",
    )
    derive = "UPDATE stockexchange SET {} = %s, max_calendar_upd_date = NULL"
    derive += " WHERE id_stockexchange = %s"
    gt.sql(derive.format("id_trading_calendar_rule_set"), rule_set_id, by_rules)
    gt.sql(derive.format("id_index_upd_calendar"), index_id, by_index)
    gt.sql(  # GT passes over an index with few closes
        "INSERT IGNORE INTO historyquote (id_securitycurrency, date, close, create_type)"
        " SELECT %s, trading_date, 100, 0 FROM trading_days_plus WHERE trading_date < CURDATE()",
        index_id,
    )
    admin = Administrator(gt)
    run = [task for ending in admin.sees("CALENDAR_ENDS") for task in admin.repairs(ending)]
    assert sorted(run) == [(42, None), (53, None)]
    assert admin.sees("CALENDAR_ENDS") == []
