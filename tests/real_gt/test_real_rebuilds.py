"""Incidents on a running GT, each from the problem through its repair to the check after it."""

import pytest

from gtdesk.desk import incidents
from gtdesk.ledger.incidents import keeping
from gtdesk.ledger.incidents.codes import GtFault, IncidentCause
from tests.support.real_gt import Administrator

HOLDINGS = ("hold_securityaccount_security", "hold_cashaccount_balance", "hold_cashaccount_deposit")
HELD = (
    "SELECT id_securitycurrency FROM hold_securityaccount_security h"
    " WHERE margin_average_price IS NULL AND to_hold_date IS NULL AND %s ="
    " (SELECT COUNT(*) FROM securitysplit WHERE id_securitycurrency = h.id_securitycurrency)"
    " ORDER BY 1 LIMIT 1"
)


@pytest.fixture
def gt(real_gt):
    real_gt.keep(*HOLDINGS, "securitysplit", "transaction", "historyquote")
    return real_gt


def the_incident(admin, cause):
    """The only problem of the holdings that is not GT's own fault, and its incident."""
    (problem,) = admin.sees("HOLDINGS_DEVIATE")
    (incident,) = (each for each in incidents.kept(admin.desk) if each.key == problem.key)
    assert incident.cause is cause
    return problem, incident


def assert_proven(admin):
    assert admin.sees("HOLDINGS_DEVIATE") == []
    with admin.desk.read() as db:
        assert list(keeping.unproven_repairs(db)) == []


def test_a_new_split_is_applied_and_its_cut_ratio_is_no_failed_repair(gt):
    ((security_id,),) = gt.sql(HELD, 0)
    gt.sql(
        "INSERT INTO securitysplit (id_securitycurrency, split_date, from_factor, to_factor,"
        " create_type) VALUES (%s, CURDATE() - INTERVAL 1 YEAR, 3, 7, 5)",
        security_id,
    )
    admin = Administrator(gt)

    def cut_entries():
        return sum(e.entries for e in incidents.kept(admin.desk) if e.rule is GtFault.SPLIT_RATIO)

    problem, _incident = the_incident(admin, IncidentCause.SPLIT_NOT_APPLIED)
    before = cut_entries()
    assert admin.repairs(problem) == [(36, security_id)]
    assert_proven(admin)
    assert cut_entries() > before


def test_a_deleted_last_split_outlasts_task_36_and_goes_with_the_repair(gt):
    ((security_id,),) = gt.sql(HELD, 1)
    gt.sql("DELETE FROM securitysplit WHERE id_securitycurrency = %s", security_id)
    gt.wait_for(gt.task(36, 0, "Security", security_id))
    admin = Administrator(gt)
    problem, incident = the_incident(admin, IncidentCause.SPLIT_REMOVED)
    assert sorted(admin.repairs(problem)) == [(39, id_) for id_ in sorted(incident.tenants)]
    assert_proven(admin)


def test_a_changed_rate_outlasts_task_37_and_goes_with_the_repair(gt):
    ((pair_id, day),) = gt.sql(
        "SELECT p.id_securitycurrency, tt_date FROM transaction t JOIN tenant n USING (id_tenant)"
        " JOIN cashaccount c ON c.id_securitycash_account = t.id_cash_account"
        " JOIN currencypair p ON p.from_currency = c.currency AND p.to_currency = n.currency"
        " WHERE transaction_type = 1 AND con_id_transaction IS NULL"
        " ORDER BY id_transaction LIMIT 1"
    )
    gt.sql(  # as after a restore or a correction by SQL, it is no newer than the holdings
        "UPDATE historyquote SET close = close * 1.1, create_modify_time = date"
        " WHERE id_securitycurrency = %s AND date = %s",
        *(pair_id, day),
    )
    gt.wait_for(gt.task(37, 0))
    admin = Administrator(gt)
    problem, incident = the_incident(admin, IncidentCause.RATE_CHANGED)
    assert sorted(admin.repairs(problem)) == [(39, id_) for id_ in sorted(incident.tenants)]
    assert_proven(admin)


def test_a_changed_transaction_is_applied(gt):
    ((fee_id, client_id),) = gt.sql(
        "SELECT id_transaction, id_tenant FROM transaction WHERE transaction_type = 3 LIMIT 1"
    )
    gt.sql(
        "UPDATE transaction SET cashaccount_amount = cashaccount_amount - 100"
        " WHERE id_transaction = %s",
        fee_id,
    )
    admin = Administrator(gt)
    problem, incident = the_incident(admin, IncidentCause.TRANSACTION_CHANGED)
    assert incident.transactions == (fee_id,)
    assert admin.repairs(problem) == [(39, client_id)]
    assert_proven(admin)
