"""Whatever is done in whatever order, the tasks that it queues leave what a rebuild gives."""

import shutil
from contextlib import suppress
from dataclasses import replace
from itertools import count

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from gtdesk.desk import Desk, histories, holdings, instruments, owners, transactions
from gtdesk.errors import DeskError
from gtdesk.ledger.codes import TransactionType
from gtdesk.ledger.drafts import Dividend, Transfer
from gtdesk.market.prices import Close, PeriodPrice
from gtdesk.market.splits import Split
from gtdesk.questions import confirming
from gtdesk.store.paging import Query
from gtdesk.store.schema.accounts import cash_account
from gtdesk.store.schema.holdings import balance, daily_total, deposit, position, totals_state
from gtdesk.store.schema.messages import message
from gtdesk.tasks.ledger import DAILY_TOTALS
from tests.support.bookings import about, book, cash, catch_up, trade, transfer
from tests.support.ledger import CFD, Builder, day, travel_to
from tests.support.running import queue

FIRST_TODAY = 12
PAIRS = (("USD", "CHF"), ("CHF", "USD"))

days = st.sampled_from([2, 3, 4, 5, 6, 9, 10, 11, 12])
picks = st.integers(0, 59)
prices = st.sampled_from([0.5, 1.25, 8.0, 30.0])


def one_of(things, pick):
    return things[pick % len(things)]


def lay_out(desk):
    """Two clients, the first with a portfolio in each currency, who have begun to trade."""
    build = Builder(desk)
    swiss = build.client("CHF")
    portfolios = [swiss, build.portfolio(swiss.client_id, "USD"), build.client("USD")]
    build.execute(cash_account.update().values(borrowing_rate=0))
    closes = {on: 1 + on / 16 for on in range(2, 20) if on != 10}
    securities = [
        build.security("CHF", closes=closes),
        build.security("USD", closes=closes),
        build.security("USD", closes=closes, instrument_kind=CFD),
    ]
    pairs = [build.pair(*currencies, closes) for currencies in PAIRS]
    for own in portfolios:
        share = securities[own is not swiss]
        book(desk, *(cash(own, on, 200) for on in (2, 3, 5, 6, 9, 11)), trade(own, share, 4, 60, 2))
    catch_up(desk)
    catch_up(desk)  # so that no later scan stumbles on the first closes
    return build, portfolios, securities, pairs


class Books(RuleBasedStateMachine):
    def __init__(self, path, build, portfolios, securities, pairs):
        super().__init__()
        self.today = FIRST_TODAY
        travel_to(self.today, hour=3)
        self.desk = build.desk = Desk.open(path)
        self.build = build
        self.portfolios, self.securities, self.pairs = portfolios, securities, pairs

    @initialize(stride=st.sampled_from([3, 6]))
    def choose_how_often_to_compare(self, stride):
        """A later change may repair what an earlier one missed, so the end alone is not enough."""
        self.stride, self.steps = stride, count(1)

    def attempt(self, operation, *arguments, **options):
        with suppress(DeskError):
            operation(self.desk, *arguments, **options)

    def booked(self):
        clients = sorted({own.client_id for own in self.portfolios})
        return [row for id_ in clients for row in transactions.page(self.desk, Query(), id_)]

    def rate(self, own, security_id):
        in_francs = (own is self.portfolios[0], security_id == self.securities[0])
        return None if in_francs[0] == in_francs[1] else 1.1

    @rule(pick=picks, on=days, amount=st.sampled_from([-70.25, -3, 12.5, 400]), fee=st.booleans())
    def move_cash(self, pick, on, amount, fee):
        type_ = TransactionType.FEE if fee else None
        transactions.add(self.desk, cash(one_of(self.portfolios, pick), on, amount, type_))

    @rule(on=days, back=st.booleans())
    def transfer(self, on, back):
        source, target = self.portfolios[back], self.portfolios[not back]
        transactions.add(self.desk, transfer(source, target, on, 50, rate=1.25, cost=1))

    @rule(pick=picks, which=picks, on=days, units=st.sampled_from([-60, -6, 6, 30]), price=prices)
    def trade(self, pick, which, on, units, price):
        own, security_id = one_of(self.portfolios, pick), one_of(self.securities, which)
        terms = {"rate": self.rate(own, security_id)}
        if security_id == self.securities[2]:
            terms["value_per_point"] = 10
        self.attempt(transactions.add, trade(own, security_id, on, units, price, **terms))

    @rule(pick=picks, on=days, units=st.sampled_from([3, 6]), price=prices)
    def close_a_margin_position(self, pick, on, units, price):
        if lots := transactions.choices(self.desk, self.portfolios[0].client_id).lots:
            opening = one_of(lots, pick).opening
            closing = replace(
                transactions.draft(self.desk, opening.id),
                type=TransactionType.SELL if opening.direction > 0 else TransactionType.BUY,
                day=max(day(on), opening.day),
                units=units,
                price=price,
                amount=None,
                opening_id=opening.id,
            )
            self.attempt(transactions.add, closing)

    @rule(on=days)
    def receive_a_dividend(self, on):
        paid = about(Dividend, self.portfolios[0], self.securities[0], on, 60, 0.1)
        self.attempt(transactions.add, paid)

    @rule(pick=picks, on=days, to=st.none() | picks)
    def edit(self, pick, on, to):
        if not (rows := self.booked()):
            return
        row = one_of(rows, pick)
        edited = replace(transactions.draft(self.desk, row.id), day=day(on))
        if to is not None and not isinstance(edited, Transfer):
            own = one_of(self.portfolios, to)
            edited = replace(edited, cash_account_id=own.cash)
            if security_id := getattr(edited, "security_id", None):
                moved = {"security_account_id": own.securities, "rate": self.rate(own, security_id)}
                edited = replace(edited, **moved, amount=None)
        self.attempt(transactions.edit, row.id, edited)

    @rule(pick=picks)
    def delete(self, pick):
        if rows := self.booked():
            self.attempt(transactions.delete, [one_of(rows, pick)])

    @rule(pick=picks, on=days, ratio=st.sampled_from([(1, 2), (3, 1)]), adjust=st.booleans())
    def add_or_remove_a_split(self, pick, on, ratio, adjust):
        security_id = one_of(self.securities, pick)
        known = [row.split for row in histories.split_rows(self.desk, security_id)]
        removed = [each for each in known if each.day >= day(on)]
        added = [] if removed else [Split(day(on), *ratio)]
        with confirming():
            histories.change_splits(
                self.desk, security_id, added=added, removed=removed, adjust_closes=adjust
            )

    @rule(pick=picks, on=days, close=st.none() | prices)
    def write_or_delete_a_close(self, pick, on, close):
        self.set_close(one_of(self.securities, pick), on, close)

    @rule(pick=picks, on=days, rate=st.none() | prices)
    def write_or_delete_a_rate(self, pick, on, rate):
        self.set_close(one_of(self.pairs, pick), on, rate)

    def set_close(self, instrument_id, on, close):
        if close is not None:
            histories.save_close(self.desk, instrument_id, Close(day(on), close), day(on))
        elif rows := histories.closes(self.desk, Query(str(day(on))), instrument_id):
            histories.delete_closes(self.desk, rows)

    @rule(pick=picks, on=days, price=prices)
    def write_or_delete_a_period_price(self, pick, on, price):
        security_id = one_of(self.securities, pick)
        if rows := histories.period_prices(self.desk, security_id):
            histories.delete_period_prices(self.desk, rows)
        else:
            period = PeriodPrice(day(on), day(on + 6), price)
            histories.save_period_price(self.desk, security_id, period)

    @rule(pick=picks, leverage=st.sampled_from([-1.0, 2.0]))
    def change_a_leverage(self, pick, leverage):
        old = one_of(instruments.security_rows(self.desk), pick).security
        instruments.save_security(self.desk, replace(old, leverage=leverage))

    @rule(pick=picks, currency=st.sampled_from(["CHF", "USD", "EUR"]), scope=st.integers(0, 2))
    def change_a_currency(self, pick, currency, scope):
        if scope == 0:
            old = one_of(owners.portfolio_rows(self.desk), pick).portfolio
            owners.save_portfolio(self.desk, replace(old, currency=currency))
        else:
            old = one_of(owners.client_rows(self.desk), pick).client
            owners.save_client(
                self.desk, replace(old, currency=currency), with_portfolios=scope > 1
            )

    @rule(overnight=st.booleans())
    def work_off(self, overnight):
        if overnight:
            self.today += 1
            travel_to(self.today, hour=7)
            queue(self.desk, DAILY_TOTALS)
        catch_up(self.desk)

    @invariant()
    def the_queue_leads_to_what_a_rebuild_gives(self):
        if next(self.steps) % self.stride:
            return
        build = self.build
        catch_up(self.desk)
        kept_up = derived_rows(build)
        build.check()
        assert holdings.check_now(self.desk) == []
        assert build.rows(message, "id") == []

        for table in (balance, deposit, position, daily_total, totals_state):
            build.execute(table.delete())
        build.rebuild()
        assert kept_up == derived_rows(build)

    def teardown(self):
        self.desk.close()


def derived_rows(build):
    return [
        row
        for table in (balance, deposit, position, daily_total)
        for row in build.rows(table, *(c.key for c in table.c if c.key not in ("id", "written_at")))
    ]


@pytest.mark.slow
def test_holdings_and_totals_equal_a_rebuild_after_any_sequence_of_changes(tmp_path):
    travel_to(FIRST_TODAY, hour=1)
    with Desk.open(tmp_path / "start.db") as desk:
        laid_out = lay_out(desk)
    numbers = count()

    def fresh_books():
        path = shutil.copy(tmp_path / "start.db", tmp_path / f"{next(numbers)}.db")
        return Books(path, *laid_out)

    run_state_machine_as_test(
        fresh_books,
        settings=settings(
            max_examples=8,
            stateful_step_count=18,
            phases=[Phase.generate],  # shrinking would outlast the timeout
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
