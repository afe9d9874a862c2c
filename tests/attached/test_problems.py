"""The problems of a server, read with the documented grants."""

import re
from datetime import UTC, datetime, timedelta

from gtdesk import clock
from gtdesk.desk import Desk, problems
from gtdesk.desk.inspector import Inspector
from gtdesk.problems.problem import Severity, Verdict
from gtdesk.queue import State
from tests.support.gt_server import VIEWER, only_later, only_old
from tests.support.problems import found, kinds, report_of

HOUR = timedelta(hours=1)


@only_old
def test_a_server_without_closes_and_tries_is_not_green(gt):
    gt.task(30, ago=HOUR)
    worn = "UPDATE securitycurrency SET id_connector_history = {}, retry_history_load = {}"
    with (
        gt.changed(worn.format("'gt.datafeed.finanzench'", 4), worn.format("NULL", 0)),
        Desk.open(gt.viewer) as desk,
    ):
        critical = [e for e in report_of(desk).problems if e.severity is Severity.CRITICAL]
        assert {each.kind for each in critical} >= {"PRICES_STALE", "CONNECTOR_FAILING"}
        assert "No close has arrived since 2022-12-28" in " ".join(e.summary for e in critical)
        assert found(desk, "NOT_CHECKED") == []
        (failing,) = found(desk, "CONNECTOR_FAILING")
        assert failing.summary.startswith("Finanzen CH has failed too often for ")
        assert problems.chart(desk, failing).values


@only_old
def test_what_is_loaded_again_gets_a_task_that_gt_does_it_with(gt):
    clock.travel_to(datetime(2022, 12, 29, 9, tzinfo=UTC))
    held = "SELECT MIN({}) FROM hold_securityaccount_security WHERE to_hold_date IS NULL"
    ((pair_id,),) = gt.sql(held.format("id_currency_pair_tenant"))
    ((security_id,),) = gt.sql(held.format("id_securitycurrency"))

    def tasks_for(kind, instrument_id, lost):
        theirs = f"historyquote WHERE id_securitycurrency = {instrument_id} AND {lost}"
        lose = f"CREATE TABLE lost AS SELECT * FROM {theirs}; DELETE FROM {theirs}"
        with (
            gt.changed(lose, "INSERT INTO historyquote SELECT * FROM lost; DROP TABLE lost"),
            Desk.open(gt.viewer) as desk,
        ):
            (problem,) = (e for e in found(desk, kind) if e.key == str(instrument_id))
        return [(each.type.id, each.entity_id) for each in problem.repair.tasks]

    connect = "UPDATE securitycurrency SET id_connector_history = {}"
    by_exchange = "globalparameters (property_name, property_int)"
    by_exchange = f"REPLACE INTO {by_exchange} VALUES ('gt.update.price.by.exchange', {{}})"
    with gt.changed(connect.format("'gt.datafeed.yahoo'"), connect.format("NULL")):
        assert tasks_for("PRICE_GAPS", pair_id, "date = '2022-12-20'") == [(30, None)]
        assert tasks_for("PRICES_STALE", security_id, "date > '2022-12-15'") == [(30, None)]
        assert tasks_for("PRICES_STALE", security_id, "TRUE") == [(35, security_id)]
        with gt.changed(by_exchange.format(1), by_exchange.format(0)):
            late = tasks_for("PRICES_STALE", security_id, "date > '2022-12-15'")
            assert late == [(35, security_id)]


@only_later
def test_the_window_checks_a_server_when_it_opens(gt):
    clock.travel_to(datetime(2022, 12, 29, 9, tzinfo=UTC))
    gt.task(30, ago=HOUR)
    with Desk.open(gt.viewer) as desk:
        report = Inspector(desk).report()
    assert report.verdict is Verdict.CRITICAL
    assert "HOLDINGS_DEVIATE" in {each.kind for each in report.problems}
    assert {"PRICES_STALE", "NOT_CHECKED"}.isdisjoint(each.kind for each in report.problems)


@only_old
def test_what_a_grant_is_missing_for_is_named_with_the_statement_that_allows_it(gt):
    gt.task(30, ago=HOUR)
    address = gt.account(re.sub(r".*(trading_days|standing_order).*\n", "", VIEWER))
    with Desk.open(address) as desk:
        (unchecked,) = found(desk, "NOT_CHECKED")
        assert "prices" in unchecked.summary
        assert "prices" not in [each.title for each in report_of(desk).checked]
    _sentence, *statements = unchecked.advice.splitlines()
    assert len(statements) == 4
    gt.mariadb.execute("\n".join(statements), gt.name)
    with Desk.open(address) as desk:
        assert found(desk, "NOT_CHECKED") == []


@only_old
def test_a_zombie_stays_a_problem_until_gt_has_been_restarted(gt):
    zombie = gt.task(30, State.ZOMBIE.value, ago=3 * HOUR)
    gt.task(30, ago=HOUR)
    with Desk.open(gt.viewer) as desk:
        assert "TASK_FAILED" not in kinds(desk)
        assert found(desk, "ZOMBIE")[0].objects[0].id == zombie
        gt.sql("UPDATE task_data_change SET progress_state = 8 WHERE progress_state = 7")
        assert found(desk, "ZOMBIE") == []


@only_old
def test_a_message_that_is_undelivered_after_a_day_is_retried(gt):
    with Desk.open(gt.administrator) as desk:
        assert found(desk, "DELIVERY_FAILING") == []
        clock.set_offset(27 * HOUR)
        (failing,) = found(desk, "DELIVERY_FAILING")
        assert "peer.example.org" in failing.summary
        assert "SECRET" not in repr(failing)
        problems.repair(desk, failing.repair)
    assert [row[0] for row in gt.tasks()] == [20, 25, 26]


def test_closes_that_do_not_fit_are_found_and_get_no_answers(gt):
    clock.travel_to(datetime(2022, 12, 29, 9, tzinfo=UTC))
    held = (
        "SELECT id_securitycurrency FROM hold_securityaccount_security WHERE to_hold_date IS NULL"
    )
    scale = (
        "UPDATE historyquote SET close = close {} 128 WHERE date = '2022-12-14'"
        f" AND id_securitycurrency = ({held} ORDER BY 1 LIMIT 1)"
    )
    with Desk.open(gt.viewer) as desk:
        assert found(desk, "PRICE_IMPLAUSIBLE") == []
        with gt.changed(scale.format("*"), scale.format("/")):
            (problem,) = found(desk, "PRICE_IMPLAUSIBLE")
            assert (problem.severity, problem.answers) == (Severity.CRITICAL, ())
            assert len(problems.chart(desk, problem).doubted) == 1
