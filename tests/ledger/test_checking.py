import re

import pytest

from gtdesk.desk import daily_values, holdings, incidents, settings, tasks
from gtdesk.ledger import checking, invalidation, rebuilding
from gtdesk.ledger.codes import SIMULATION_CLIENT, DeviationKind, TransactionType
from gtdesk.ledger.old_layout import modernise
from gtdesk.messages.codes import BODY_LENGTH, Channel, MessageType
from gtdesk.queue import State
from gtdesk.store.schema.holdings import balance, deposit, position
from gtdesk.store.schema.messages import message
from gtdesk.users.settings import MAIN_ADMINISTRATOR_EMAIL
from tests.support.ledger import CFD, day
from tests.support.messages import add_user, choose_channel
from tests.support.running import gtdesk, work_off_here


def found(build):
    return [(row.kind, row.day.day, row.column) for row in holdings.check_now(build.desk)]


def change(build, table, on, **values):
    build.execute(table.update().filter_by(first_day=day(on)).values(values))


def drifted(build):
    own = build.client(name="Miller")
    build.deposit(own, 2, 1000)
    build.rebuild()
    change(build, balance, 2, balance=990)
    return own


def test_a_booking_that_bypassed_the_replay_counts_under_three_kinds(build):
    own = build.client()
    build.deposit(own, 2, 1000)
    build.book(own, TransactionType.FEE, 10, -300)
    build.rebuild()
    build.book(own, TransactionType.FEE, 5, -20)

    assert build.check() == "1 client, 3 deviations"
    assert found(build) == [
        (DeviationKind.PERIOD_CHAIN, 2, "to_hold_date"),
        (DeviationKind.MISSING_ROW, 5, None),
        (DeviationKind.VALUES, 10, "balance"),
    ]
    assert build.rows(balance, "balance") == [(700,), (1000,)]


@pytest.mark.parametrize(
    ("table", "on", "values", "kind", "column"),
    [
        (position, 4, {"last_day": None}, DeviationKind.PERIOD_CHAIN, "to_hold_date"),
        (position, 2, {"last_day": day(2)}, DeviationKind.PERIOD_CHAIN, "to_hold_date"),
        (position, 2, {"split_factor": 1}, DeviationKind.ROW_HOLDINGS, "split_price_factor"),
        (position, 4, {"margin_average_price": None}, DeviationKind.VALUES, "margin_average_price"),
        (position, 4, None, DeviationKind.MISSING_ROW, None),
        (deposit, 2, {"in_client_currency": 1}, DeviationKind.VALUES, "deposit_tenant_currency"),
        (balance, 2, {"fees": None}, DeviationKind.VALUES, "fee"),
    ],
)
def test_the_blind_spots_of_gts_check_are_found(build, table, on, values, kind, column):
    own, cfd = build.client(), build.security(instrument_kind=CFD)
    build.deposit(own, 2, 1000)
    opening = build.trade(own, cfd, 2, 10, 100, amount=0)
    build.split(cfd, 4, 1, 2)
    build.trade(own, cfd, 6, -20, 50, amount=0, connected_id=opening)
    build.rebuild()

    if values is None:
        build.execute(table.delete().filter_by(first_day=day(on)))
    else:
        change(build, table, on, **values)

    assert found(build) == [(kind, on, column)]


def test_a_sum_may_be_off_by_a_millionth_or_by_a_billionth_of_itself(build):
    own = build.client()
    for on, amount in ((2, 1), (3, 1), (4, 999_998), (5, 1)):
        build.deposit(own, on, amount)
    build.rebuild()

    for on, error in ((2, 0.9e-6), (3, 1.1e-6), (4, 0.9e-3), (5, 1.1e-3)):
        change(build, balance, on, balance=balance.c.balance + error)

    assert found(build) == [(DeviationKind.VALUES, on, "balance") for on in (3, 5)]


def test_a_finding_reads_as_text(build):
    drifted(build)
    assert holdings.last_check(build.desk).checked_at is None

    build.check()

    (row,) = holdings.kept_entries(build.desk)
    assert (row.client, row.table.label, row.kind.label) == (
        "Miller",
        "Cash balances",
        "Wrong amounts",
    )
    assert (row.column_title, row.expected_text, row.actual_text) == ("Balance", "1,000", "990")
    assert re.fullmatch(r"Portfolio \d / Cash \d", row.account)
    assert (row.difference, row.currency) == (-10, "CHF")


def test_an_acknowledgement_of_damage_lasts_until_that_changes(build_on_both):
    build = build_on_both
    drifted(build)

    def checked():
        build.check()
        (incident,) = incidents.kept(build.desk)
        return incident.is_acknowledged, len(build.rows(message, "id"))

    assert checked() == (False, 1)
    incidents.acknowledge(build.desk, incidents.kept(build.desk))
    assert checked() == (True, 1)
    assert incidents.check_now(build.desk)[0].is_acknowledged

    incidents.unacknowledge(build.desk, incidents.kept(build.desk))
    assert checked() == (False, 2)

    incidents.acknowledge(build.desk, incidents.kept(build.desk))
    change(build, balance, 2, balance=980)
    assert checked() == (False, 3)


def test_incidents_do_not_look_current_after_a_change_or_a_rebuild(build):
    own = drifted(build)
    build.check()
    assert not incidents.kept(build.desk)[0].is_outdated

    with build.desk.store.write() as db:
        invalidation.raise_revision(db, own.client_id)
    assert incidents.kept(build.desk)[0].is_outdated

    build.rebuild()
    assert (incidents.kept(build.desk), holdings.kept_entries(build.desk)) == ([], [])
    assert holdings.last_check(build.desk).changed_clients == {own.client_id}


def test_a_repair_is_checked_even_if_a_check_was_already_waiting(build):
    drifted(build)
    tasks.add(build.desk, 54)

    incidents.repair(build.desk, incidents.check_now(build.desk))
    work_off_here(build.desk)

    assert incidents.kept(build.desk) == []
    assert holdings.last_check(build.desk).changed_clients == set()


def test_the_message_is_written_for_the_administrator_and_says_what_was_cut(build, monkeypatch):
    for _ in range(40):
        build.deposit(build.client(name="A client with a long name"), 2, 1)
    chosen = add_user(build.desk, "Anna", locale="de-CH")
    settings.change(build.desk, {MAIN_ADMINISTRATOR_EMAIL: "anna@example.org"})
    locales, written_for = [], checking.written_for
    monkeypatch.setattr(
        checking, "written_for", lambda tag: locales.append(tag) or written_for("en")
    )

    build.check()

    ((body,),) = build.rows(message, "body", recipient_id=chosen.acting_user_id)
    assert locales == ["de-CH"]
    assert BODY_LENGTH - 100 < len(body) <= BODY_LENGTH
    assert f"\n{80 - body.count('×')} more lines did not fit.\n" in body


def test_the_message_goes_by_table_and_client_and_can_be_switched_off(build):
    for name, kind in (("Miller", 0), ("What if", SIMULATION_CLIENT)):
        build.deposit(build.client(name=name, kind=kind), 2, 1)

    build.check()
    choose_channel(build.desk, MessageType.HOLDINGS_DEVIATE, Channel.OFF)
    assert build.check() == "2 clients, 4 deviations"

    ((body,),) = build.rows(message, "body")
    assert body.splitlines()[:4] == [
        f"{table}, {client}: 1 × Missing holdings entry"
        for table in ("Cash balances", "Deposits and withdrawals")
        for client in ("Miller (1)", "What if (2)")
    ]


def test_a_deviation_that_is_mended_meanwhile_is_neither_kept_nor_told(build, monkeypatch):
    pending, compare = [drifted(build).client_id], checking.findings_in

    def compare_while_someone_books(*inputs):
        if pending:
            with build.desk.store.write() as db:
                rebuilding.replay(db, pending.pop())
        return compare(*inputs)

    monkeypatch.setattr(checking, "findings_in", compare_while_someone_books)

    assert build.check() == "1 client, 0 deviations"
    assert (holdings.kept_entries(build.desk), build.rows(message, "id")) == ([], [])


def test_a_client_that_cannot_be_checked_does_not_silence_the_others(build, capsys):
    drifted(build)
    broken, share = build.client(name="Broken"), build.security()
    build.trade(broken, share, 2, 1, 1)
    build.split(share, 3, 0, 1)

    assert "Broken" in build.check(ends=State.FAILED)
    assert len(build.rows(message, "id")) == 1

    change(build, balance, 2, balance=1000)
    build.check(ends=State.FAILED)
    named = f"Broken ({broken.client_id})"
    assert holdings.last_check(build.desk).unchecked == (f"{named} has not been checked.",)
    assert gtdesk(build.desk.store.address, "check") == 2
    said = capsys.readouterr()
    assert said.out == "The other clients have no deviation.\n"
    assert said.err.startswith(f"gtdesk: {named} cannot be checked: The split of")


def test_gts_conversion_of_the_other_leg_is_no_deviation_but_damage_after_it_is(build, capsys):
    francs = build.client("CHF")
    dollars = build.portfolio(francs.client_id, "USD")
    build.pair("USD", "CHF", dict.fromkeys(range(2, 6), 0.8))
    build.transfer(francs, dollars, 2, sent=900, received=1000)
    for on in (3, 4):
        build.deposit(dollars, on, 100)
    build.rebuild()
    theirs = deposit.update().filter_by(account_id=dollars.cash)
    build.execute(theirs.values(in_client_currency=deposit.c.in_client_currency - 100))

    assert build.check() == "1 client, 0 deviations"
    (row,) = holdings.kept_entries(build.desk)
    assert (row.expected, row.actual, row.note) == (900, 800, "GT calculates this differently.")
    assert build.rows(message, "id") == []
    assert gtdesk(build.desk.store.address, "check", "--entries") == 0
    assert "900\t800\t-100\tCHF\tGT calculates this differently" in capsys.readouterr().out
    assert incidents.kept(build.desk) == []
    assert daily_values.deviation_count(build.desk, row.client_id) == 0

    change(build, deposit, 3, in_client_currency=881)
    assert [(r.day, r.expected) for r in holdings.check_now(build.desk) if r.is_deviation] == [
        (day(3), 980)
    ]


def test_gts_transfer_out_of_a_portfolio_in_another_currency_is_no_deviation(build):
    francs = build.client("CHF")
    dollars = build.portfolio(francs.client_id, "USD")
    pair_id = build.pair("USD", "CHF", {2: 0.8})
    build.transfer(dollars, francs, 2, sent=1000, received=790, pair_id=pair_id, rate=0.79)
    build.rebuild()
    # Having met the dollars first, GT books their number as francs.
    for own, in_francs, in_portfolio in ((dollars, -800, -1000), (francs, 1000, 1000)):
        theirs = deposit.update().filter_by(account_id=own.cash)
        build.execute(
            theirs.values(in_client_currency=in_francs, in_portfolio_currency=in_portfolio)
        )

    rows = holdings.check_now(build.desk)

    assert (790, 1000) in [(row.expected, row.actual) for row in rows]
    assert not any(row.is_deviation for row in rows)

    # Without that bug, they are worth what the other leg is.
    build.execute(theirs.values(in_client_currency=800, in_portfolio_currency=800))
    assert {(row.actual, row.is_deviation) for row in holdings.check_now(build.desk)} == {
        (-800, False),
        (800, False),
    }


@pytest.mark.parametrize(
    ("closes", "first", "second", "deviating"),
    [
        ({2: 0.8, 5: 0.9}, 87, 177, []),  # the last price of the moment
        ({5: 0.9}, 87, 177, []),  # and that before the first close
        ({2: 0.8, 5: 0.9}, 87, 170, [3]),  # not carried into the next sum
        ({2: 0.8, 5: 0.9}, 300, 390, [3, 5]),  # no rate that the pair ever had
    ],
)
def test_gts_fallback_for_a_day_without_a_close_is_no_deviation(
    build, closes, first, second, deviating
):
    own = build.client("CHF", cash_currency="USD")
    build.pair("USD", "CHF", closes)
    for on in (3, 5):
        build.deposit(own, on, 100)
    build.rebuild()
    change(build, deposit, 3, in_client_currency=first)
    change(build, deposit, 5, in_client_currency=second)

    rows = holdings.check_now(build.desk)

    assert rows
    assert [row.day.day for row in rows if row.is_deviation] == deviating


def test_of_gts_four_decimal_split_factors_only_the_quantity_deviates(build):
    own, share = build.client(), build.security()
    build.trade(own, share, 2, 300, 1)
    build.split(share, 4, 3, 1)
    build.rebuild()
    change(build, position, 2, split_factor=0.3333)
    change(build, position, 4, units=99.99)

    factor, units = holdings.check_now(build.desk)

    assert (factor.is_deviation, factor.note) == (False, "GT calculates this differently.")
    assert units.is_deviation
    assert units.note == factor.note

    change(build, position, 4, units=99.9)
    assert holdings.check_now(build.desk)[1].note == ""


def test_old_balances_are_modernised_and_keep_their_drift(build_on_both):
    build = build_on_both
    own = build.client("JPY")
    build.book(own, TransactionType.FEE, 2, -0.4)
    build.book(own, TransactionType.FINANCE_COST, 3, -2)
    build.book(own, TransactionType.FINANCE_COST, 4, -1)
    build.rebuild()
    for on, fees, rounded in ((2, -0.4, 0), (3, -2.4, -2), (4, -3.4, -5)):
        change(build, balance, on, fees=fees, finance_costs=0, balance=rounded)

    with build.desk.store.write() as db:
        modernise(db)

    assert [(row.day, row.actual) for row in holdings.check_now(build.desk)] == [(day(4), -5)]
