import csv
from datetime import UTC, date, datetime

import pytest
from sqlalchemy import select

from gtdesk import clock, i18n
from gtdesk.desk.overview import acting_user
from gtdesk.ledger.codes import SIMULATION_CLIENT, TransactionType
from gtdesk.messages.codes import Channel, MessageType
from gtdesk.reminders import reporting
from gtdesk.reminders.checks import Check, reminders_of
from gtdesk.store.schema import market
from gtdesk.store.schema.messages import mail, message, notice
from gtdesk.store.schema.users import user
from gtdesk.tasks.clients import REVIEW_POSITIONS
from tests.support import FAMILY
from tests.support.family import load_family
from tests.support.ledger import day, travel_to
from tests.support.messages import choose_channel, mail_server
from tests.support.running import queue, work_off_here


def inbox(desk, user_id):
    with desk.store.read() as db:
        received = select(message.c.subject, message.c.body).order_by(message.c.id)
        return db.execute(received.filter_by(side="R", recipient_id=user_id)).all()


def found(build, owner, today):
    with build.desk.store.read() as db:
        findings = reminders_of(db, owner.client_id, today)
    return sorted((each.day, each.check) for each in findings)


def user_of(build, owner, name, **values):
    return build.add(user, client_id=owner.client_id, nickname=name, **values)


def receive(build, owner, security_id, on):
    place = {"security_account_id": owner.securities, "security_id": security_id}
    build.book(owner, TransactionType.DIVIDEND, on, 10, units=10, price=1, **place)


def announce(build, security_id, pay_day, amount=1):
    amounts = {"amount": amount, "adjusted_amount": amount, "currency": "CHF"}
    build.add(market.dividend, security_id=security_id, ex_day=day(0), pay_day=pay_day, **amounts)


def test_the_family_gets_the_expected_findings_once(desk):
    load_family(desk, follow_ups=False)
    clock.travel_to(datetime(2022, 12, 29, 6, 30, tzinfo=UTC))
    with (FAMILY / "expected" / "task44_findings.csv").open(encoding="utf-8") as file:
        expected = {tuple(row) for row in list(csv.reader(file))[1:]}
    with desk.store.read() as db:
        people = db.execute(select(user.c.client_id, user.c.id)).all()
        actual = {
            tuple(map(str, (each.check.name.lower(), *person, *list(vars(each).values())[1:])))
            for person in people
            for each in reminders_of(db, person.client_id, clock.today())
        }
    assert actual == expected

    queue(desk, REVIEW_POSITIONS)
    queue(desk, REVIEW_POSITIONS)
    assert [row.summary for row in work_off_here(desk)] == [
        f"{len(expected)} findings reported",
        "Nothing new to report",
    ]
    for _check, _client, user_id, _security, name, currency, marked in expected:
        lines = [line for _, body in inbox(desk, int(user_id)) for line in body.splitlines()]
        assert sum(f"{name} ({currency})" in line and marked in line for line in lines) == 1


def test_a_regular_payment_is_missed_after_its_interval_and_ten_days(build):
    owner = build.client()
    for payments in (4, 0, 99):
        share = build.security(payments_per_year=payments)
        announce(build, share, pay_day=None)
        build.trade(owner, share, 2, 10, 5)
        receive(build, owner, share, 16)
    sold = build.security(payments_per_year=4)
    build.trade(owner, sold, 2, 10, 5)
    receive(build, owner, sold, 3)
    build.trade(owner, sold, 4, -10, 5)
    build.rebuild()

    assert found(build, owner, date(2026, 6, 24)) == []
    assert found(build, owner, date(2026, 6, 25)) == [(day(16), Check.FREQUENCY)]


@pytest.mark.parametrize(("category", "is_missed"), [(1, True), (6, True), (0, False)])
def test_only_a_bond_misses_its_first_payment(build, category, is_missed):
    owner, bond = build.client(), build.security(payments_per_year=12)
    build.execute(market.asset_class.update().values(category=category))
    build.trade(owner, bond, 2, 10, 100)
    build.trade(owner, bond, 20, 10, 100)
    other_account = build.portfolio(owner.client_id, "CHF")
    build.trade(other_account, bond, 2, 10, 100)
    receive(build, other_account, bond, 30)
    build.rebuild()

    assert found(build, owner, day(42)) == []
    assert found(build, owner, day(43)) == [(day(2), Check.FIRST_INTEREST)] * is_missed


def test_a_dividend_needs_a_booking_within_four_days_in_the_same_account(build):
    share = build.security(payments_per_year=12)
    announce(build, share, day(15))  # a Sunday
    owners = {on: build.client() for on in (10, 11, 16, 19, 20)}
    for on, owner in owners.items():
        build.trade(owner, share, 2, 10, 5)
        receive(build, owner, share, on)
    second_account = build.portfolio(owners[19].client_id, "CHF")
    build.trade(second_account, share, 2, 10, 5)
    build.rebuild()

    assert [on for on, owner in owners.items() if found(build, owner, day(55))] == [10, 19, 20]


def test_a_dividend_payable_on_sunday_and_booked_on_monday_is_not_missing(build):
    share, booker, forgetter = build.security(), build.client(), build.client()
    sunday, monday = 15, 16
    announce(build, share, day(sunday))
    for owner in (booker, forgetter):
        build.trade(owner, share, 2, 10, 5)
    receive(build, booker, share, monday)
    build.rebuild()

    assert found(build, booker, day(30)) == []
    assert found(build, forgetter, day(30)) == [(day(sunday), Check.DIVIDEND_TABLE)]

    receive(build, forgetter, share, sunday - 4)  # which leaves the 360 days before its dividend
    assert found(build, forgetter, day(sunday + 359)) == []


def test_every_pay_date_of_a_holding_period_and_the_last_360_days_is_reported(build):
    owner, share = build.client(), build.security()
    build.trade(owner, share, 3, 10, 5)
    build.trade(owner, share, 20, -10, 5)
    for on in (2, 3, 19, 20):
        announce(build, share, day(on))
    announce(build, share, day(10), amount=0)
    build.rebuild()

    def days(today):
        return [marked for marked, _check in found(build, owner, day(today))]

    assert days(19) == [day(3)]
    assert days(20) == days(362) == [day(3), day(19)]
    assert days(363) == [day(19)]


def test_one_clients_notice_does_not_silence_anothers_but_one_from_gt_does(build):
    ended, known = (build.security(name=name, active_until=day(10)) for name in ("Ended", "Known"))
    build.add(notice, message_type=1, entity_id=known, day=day(10))
    first, second, seller = build.client(), build.client(), build.client()
    ann, bob, cy = (user_of(build, *each) for each in [(first, "a"), (second, "b"), (seller, "c")])
    for account in (first, build.portfolio(first.client_id, "CHF"), seller):
        build.trade(account, ended, 2, 10, 5)
    build.trade(seller, ended, 3, -10, 5)
    build.trade(first, known, 2, 10, 5)
    build.rebuild()

    travel_to(10)
    assert build.run(REVIEW_POSITIONS) == "Nothing new to report"
    travel_to(11)
    build.run(REVIEW_POSITIONS)
    build.trade(second, ended, 2, 10, 5)
    build.rebuild()
    build.run(REVIEW_POSITIONS)

    told = (
        "You hold instruments that are no longer traded",
        "Ended (CHF): traded until 2026-03-10",
    )
    assert inbox(build.desk, ann) == inbox(build.desk, bob) == [told]
    assert inbox(build.desk, cy) == []


def test_the_administrator_is_told_for_each_real_client_that_has_no_user(build):
    ended = build.security(name="Ended", active_until=day(10))
    for name, kind in (("Mine", 0), ("Club", 0), ("What if", SIMULATION_CLIENT)):
        build.trade(build.client(name=name, kind=kind), ended, 2, 10, 5)
    build.rebuild()
    travel_to(11)

    assert build.run(REVIEW_POSITIONS) == "2 findings reported"
    assert build.run(REVIEW_POSITIONS) == "Nothing new to report"
    subjects = [subject for subject, _body in inbox(build.desk, acting_user(build.desk).id)]
    assert [subject.partition(": You hold")[0] for subject in subjects] == ["Mine", "Club"]


def test_each_user_is_written_to_in_their_language(build, monkeypatch):
    monkeypatch.setattr(reporting, "_", lambda text: f"[{i18n.language()}] {text}")
    owner = build.client()
    readers = [user_of(build, owner, each, locale=each) for each in ("de-CH", "en-US")]
    build.trade(owner, build.security(active_until=day(10)), 2, 10, 5)
    build.rebuild()
    travel_to(11)
    build.run(REVIEW_POSITIONS)

    texts = [inbox(build.desk, reader)[0] for reader in readers]
    assert [(subject[:4], body[:4]) for subject, body in texts] == [("[de]",) * 2, ("[en]",) * 2]


def test_each_check_has_its_message_with_its_order_and_its_channel(build):
    owner = build.client()
    choose_channel(build.desk, MessageType.MISSING_PAYMENT, Channel.BOTH)
    for name, on in (("b", 10), ("A", 11), ("C", 9)):
        share = build.security(name=name, active_until=day(on))
        build.trade(owner, share, 2, 10, 5)
        announce(build, share, day(on))
    build.rebuild()
    travel_to(12)
    with mail_server() as server:
        server.set_up(build.desk)
        build.run(REVIEW_POSITIONS)

    inactive, unbooked = inbox(build.desk, acting_user(build.desk).id)
    assert [line[0] for line in inactive.body.splitlines()] == ["C", "b", "A"]
    assert [line[0] for line in unbooked.body.splitlines()] == ["A", "b", "C"]
    assert build.rows(mail, "subject") == [(unbooked.subject,)]


def test_lines_that_do_not_fit_follow_in_the_next_run(build):
    owner, share = build.client(), build.security(name="N" * 80)
    reader = user_of(build, owner, "reader")
    build.trade(owner, share, 2, 10, 5)
    for on in range(3, 43):
        announce(build, share, day(on))
    build.rebuild()
    travel_to(50)

    results = [build.run(REVIEW_POSITIONS) for _ in range(3)]

    assert results == ["32 findings reported", "8 findings reported", "Nothing new to report"]
    assert [line for _, body in inbox(build.desk, reader) for line in body.splitlines()] == [
        f"{'N' * 80} (CHF): payable on {day(on)}, but not booked" for on in range(3, 43)
    ]


def test_a_dividend_without_a_pay_date_is_missed_ninety_days_after_its_ex_date(build):
    owner, share = build.client(), build.security()
    build.trade(owner, share, 2, 10, 5)
    build.trade(owner, share, 100, -10, 5)
    for ex_day in (2, 10, 40, 70, 100, 101):  # the first and the last are somebody else's
        amounts = {"amount": 1, "adjusted_amount": 1, "currency": "CHF"}
        build.add(market.dividend, security_id=share, ex_day=day(ex_day), **amounts)
    receive(build, owner, share, 25)
    receive(build, owner, share, 85)
    build.rebuild()

    assert found(build, owner, day(130)) == []
    assert found(build, owner, day(131)) == [(day(40), Check.EX_DAY)]
    assert found(build, owner, day(300)) == [(day(40), Check.EX_DAY), (day(100), Check.EX_DAY)]


def test_an_old_pay_date_does_not_silence_the_check_by_frequency(build):
    owner, share = build.client(), build.security(payments_per_year=4)
    build.trade(owner, share, 2, 10, 5)
    announce(build, share, pay_day=day(10))
    receive(build, owner, share, 10)
    build.rebuild()

    assert found(build, owner, day(110)) == []
    assert found(build, owner, day(111)) == [(day(10), Check.FREQUENCY)]
