"""Random clients, checked against rules that are written out day by day."""

import shutil
from collections import defaultdict
from contextlib import contextmanager
from fractions import Fraction
from itertools import count
from math import prod
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gtdesk.desk import Desk, holdings
from gtdesk.ledger import invalidation, rebuilding
from gtdesk.ledger.codes import HoldingTable, TransactionType
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.holdings import balance, daily_total, position
from gtdesk.store.schema.market import price
from tests.support.ledger import CFD, Builder, day, travel_to

LAST = 20
DAYS = range(1, LAST + 1)
SHARE, CONTRACT, RATE = QUOTED = ("share", "contract", "rate")
POINTS = 10

few_examples = settings(
    max_examples=12, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
days = st.sampled_from(DAYS)
amounts = st.integers(-50_000, 50_000).filter(bool).map(lambda cents: cents / 100)
quantities = st.sampled_from([-6, -3, 3, 6, 9])


class Story(NamedTuple):
    """A CHF client with a USD account that trades a share and a CFD, both in USD."""

    deposits: list  # day, amount
    fees: list  # day, amount
    trades: list  # day, units
    lots: list  # day, units, price, days until half of it is closed
    splits: dict  # day: ratio, of both securities
    unquoted: set  # instrument, day


stories = st.builds(
    Story,
    st.lists(st.tuples(days, amounts), min_size=1, max_size=3),
    st.lists(st.tuples(days, amounts), max_size=2),
    st.lists(st.tuples(days, quantities), min_size=1, max_size=5),
    st.lists(st.tuples(days, quantities, st.integers(20, 40), st.integers(0, 6)), max_size=2),
    st.dictionaries(
        days, st.sampled_from([Fraction(2), Fraction(1, 3), Fraction(3, 2)]), max_size=2
    ),
    st.sets(st.tuples(st.sampled_from(QUOTED), st.sampled_from(DAYS[1:])), max_size=4),
)


def close(story, instrument, on):
    if (instrument, on) in story.unquoted:
        return None
    return {SHARE: 10 + on, CONTRACT: 40 - on, RATE: 0.75 + on / 64}[instrument]


def growth(story, after, until=99):
    return prod(ratio for on, ratio in story.splits.items() if after < on <= until)


@pytest.fixture
def told(tmp_path, new_sqlite_store):
    """Builds a story in a store of its own, and rebuilds it."""
    numbers = count()

    @contextmanager
    def tell(story, today=LAST):
        with Desk.open(shutil.copy(new_sqlite_store, tmp_path / f"{next(numbers)}.db")) as desk:
            travel_to(0)
            build = Builder(desk)
            own = build.client("CHF", cash_currency="USD")
            ids = {
                SHARE: build.security("USD"),
                CONTRACT: build.security("USD", instrument_kind=CFD),
                RATE: build.pair("USD", "CHF"),
            }
            for name, id_ in ids.items():
                build.closes(id_, {on: c for on in DAYS if (c := close(story, name, on))})
            book(build, own, ids, story)
            travel_to(today)
            build.rebuild()
            yield build, own, ids

    return tell


def book(build, own, ids, story):
    for on, amount in story.deposits:
        build.deposit(own, on, amount)
    for on, amount in story.fees:
        build.book(own, TransactionType.FEE, on, amount)
    for on, units in story.trades:
        build.trade(own, ids[SHARE], on, units, 10)
    for on, units, opened_at, lasting in story.lots:
        margin = {"amount": 0, "value_per_point": POINTS}
        opening = build.trade(own, ids[CONTRACT], on, units, opened_at, **margin)
        half = float(units * growth(story, on, on + lasting) / 2)
        build.trade(own, ids[CONTRACT], on + lasting, -half, 1, connected_id=opening, **margin)
    for on, ratio in story.splits.items():
        for name in (SHARE, CONTRACT):
            build.split(ids[name], on, ratio.denominator, ratio.numerator)


def day_by_day(story):
    """For each day: the cash, the shares held, and the totals if the day can be valued."""
    cash, deposited, shares, lots, rate = None, 0, 0, {}, None
    for on in DAYS:
        rate = close(story, RATE, on) or rate
        ratio = story.splits.get(on, 1)
        shares *= ratio
        lots = {n: (units * ratio, paid / Fraction(ratio)) for n, (units, paid) in lots.items()}
        payments = [amount for when, amount in story.fees if when == on]
        for when, amount in story.deposits:
            if when == on:
                payments.append(amount)
                deposited += amount * rate
        for when, units in story.trades:
            if when == on:
                payments.append(-units * 10)
                shares += units
        for n, (when, units, opened_at, lasting) in enumerate(story.lots):
            if when == on:
                payments.append(0)
                lots[n] = (Fraction(units * POINTS), opened_at)
            if when + lasting == on:
                lots[n] = (lots[n][0] / 2, lots[n][1])
        if payments:
            cash = (cash or 0) + sum(payments)

        contracts = sum(units for units, _ in lots.values())
        needed = [RATE] + [SHARE] * bool(shares) + [CONTRACT] * bool(contracts)
        totals = None
        if cash is not None and all(close(story, name, on) for name in needed):
            prices = {n: (close(story, n, on) or 0) * growth(story, on) for n in (SHARE, CONTRACT)}
            gain = sum(units * (prices[CONTRACT] - paid) for units, paid in lots.values())
            securities = shares * prices[SHARE] * rate
            totals = (cash * rate, securities, gain * rate if contracts else 0, deposited)
        yield on, cash, shares, bool(shares or contracts), totals


def covering(build, table, key, on, **wanted):
    periods = build.rows(table, "first_day", "last_day", key, **wanted)
    return [value for first, last, value in periods if first <= day(on) <= (last or day(on))]


def all_totals(build):
    return build.rows(daily_total, *(column.key for column in daily_total.c if column.key != "id"))


@few_examples
@given(stories)
def test_holdings_and_totals_equal_those_worked_out_day_by_day(told, story):
    with told(story) as (build, own, ids):
        stored = defaultdict(list)
        for key in ("cash", "securities", "margin_gain", "deposits"):
            for on, amount in build.totals(own, key).items():
                stored[on].append(amount)
        reference = list(day_by_day(story))
        for on, cash, shares, _, _ in reference:
            balances = covering(build, balance, "balance", on)
            assert balances == pytest.approx([] if cash is None else [cash])
            units = covering(build, position, "units", on, security_id=ids[SHARE])
            assert units == pytest.approx([float(shares)] if shares else [])

    weekdays = [on for on in DAYS if day(on).weekday() < 5]
    first = min((on for on, _, _, holds, _ in reference if holds), default=None)
    if first is not None:
        start = max((on for on in weekdays if on < first), default=0)
        assert stored == {
            on: pytest.approx([float(amount) for amount in totals], abs=0.0051)
            for on, *_, totals in reference
            if totals and on in weekdays and on >= start
        }


@few_examples
@given(stories, st.data())
def test_any_damaged_row_is_found_and_a_rebuild_clears_it(told, story, data):
    with told(story._replace(unquoted=set())) as (build, _, _):
        for table in (each.schema for each in HoldingTable):
            keys = [column.key for column in table.primary_key]
            if not (stored := build.rows(table, *keys)):
                continue
            key = dict(zip(keys, data.draw(st.sampled_from(stored)), strict=True))
            damageable = [c for c in table.c if c.key not in (*keys, "written_at")]
            column = data.draw(st.sampled_from([None, *damageable]))
            if column is None:
                build.execute(table.delete().filter_by(**key))
            else:
                ((value,),) = build.rows(table, column.key, **key)
                wrong = day(99) if column.key == "last_day" else (value or 0) + 1
                build.execute(table.update().filter_by(**key).values({column.key: wrong}))

            (row,) = (row for row in holdings.check_now(build.desk) if row.table.schema is table)
            assert (row.account_id, row.day) == (key["account_id"], key["first_day"])
            assert row.column == (None if column is None else column.name)
            assert row.is_deviation

        build.rebuild()
        assert holdings.check_now(build.desk) == []


changes = st.tuples(
    st.sampled_from(["trade", "deposit", "cancel", "split", "new close", "lost close", "wait"]),
    days,
    st.sampled_from(QUOTED),
)


@few_examples
@given(stories, st.lists(changes, min_size=1, max_size=4))
def test_totals_kept_up_run_by_run_equal_a_full_run(told, story, later):
    with told(story, today=12) as (build, own, ids):
        for today, (change, on, instrument) in enumerate(later, start=16):
            travel_to(today)
            if change == "trade":
                build.trade(own, ids[SHARE], on, 3, 10)
            elif change == "deposit":
                build.deposit(own, on, 7)
            elif change == "cancel":
                build.execute(transaction.delete().filter_by(security_id=ids[SHARE], day=day(on)))
            elif change == "split":
                build.split(ids[SHARE], on, 1, 2)
            elif change != "wait":
                build.execute(price.delete().filter_by(instrument_id=ids[instrument], day=day(on)))
            if change == "new close":
                build.closes(ids[instrument], {on: 2})
            with build.desk.store.write() as db:
                if change == "lost close":
                    invalidation.outdate_holders(db, ids[instrument], day(on))
                rebuilding.replay(db, own.client_id)
            build.update_totals()

        kept_up = all_totals(build)
        build.rebuild()
        assert kept_up == all_totals(build)
