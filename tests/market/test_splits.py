"""Whatever a source has adjusted and whenever, a split leaves the totals as they are."""

import pytest

from gtdesk import clock
from gtdesk.desk import connectors, csv_imports, histories, price_questions
from gtdesk.desk.importing import import_file
from gtdesk.errors import DeskError
from gtdesk.market.codes import Feed, Source
from gtdesk.market.connectors.csv_file import CSV
from gtdesk.market.connectors.yahoo import YAHOO
from gtdesk.market.prices import Close, store_closes
from gtdesk.market.splits import Split
from gtdesk.questions import confirming
from gtdesk.queue import State
from gtdesk.queue.entities import SECURITY
from gtdesk.store.schema.feeds import archived_price
from gtdesk.store.schema.held_back import held_close
from gtdesk.store.schema.market import price, split
from gtdesk.tasks.prices import LOAD_HISTORY, UPDATE_PRICES
from gtdesk.tasks.splits import AWAIT_ADJUSTMENT, LOAD_SPLITS
from tests.support.family import DUMP, load_family, sql_of
from tests.support.ledger import day, travel_to
from tests.support.market import weekdays
from tests.support.problems import found
from tests.support.providers import Listed, connect, stored_closes
from tests.support.running import all_tasks, work_off_here
from tests.support.web import Reply

SPLIT = 17  # a Tuesday
GENERAL_ELECTRIC = 3011


def as_traded(factor, last=60):
    return weekdays(-40, last, lambda n: 120.0 if n < SPLIT else 120 / factor)


def restless(number):
    """Two percent up and down, which hides a split of five."""
    return 120.0 + 2.4 * (number % 2)


def price_file(folder, closes):
    file = folder / "a.csv"
    file.write_text("date,close\n" + "".join(f"{d},{close}\n" for d, close in closes.items()))
    return file


def told(market):
    return [each.summary for each in found(market.desk, "PRICE_IMPLAUSIBLE")]


def holding(market, id_):
    """A client whose ten units are worth 1,200 on every day."""
    portfolio = market.client()
    market.deposit(portfolio, 2, 1200)
    market.trade(portfolio, id_, 2, 10, 120)
    market.rebuild()
    return portfolio


def assert_level(market, portfolio, until):
    work_off_here(market.desk)
    expected = {(each - day(0)).days: 1200 for each in weekdays(2, until)}
    assert market.totals(portfolio, "securities") == pytest.approx(expected)


def adjusted_by_desk(market, id_):
    return [by_desk for _split, by_desk in connectors.price_series(market.desk, id_).splits]


def followed(market, factor):
    id_ = market.share("A", as_traded(factor), first=-40)
    connect(market.desk, id_, YAHOO, "A", [Feed.SPLITS])
    portfolio = holding(market, id_)
    market.perform()
    return id_, portfolio, market.providers.symbols["A"]


@pytest.mark.parametrize(
    ("old", "new", "listed_on", "adjusted_on"),
    [
        (1, 4, 17, 17),
        (1, 4, 17, 19),
        (1, 4, 19, 19),
        (3, 2, 17, 19),
        (20, 21, 17, 19),
        (10, 11, 19, 19),
        (100, 101, 19, 17),
    ],
)
def test_the_chain_keeps_each_days_total_right(market, old, new, listed_on, adjusted_on):
    id_, portfolio, listed = followed(market, new / old)
    others = [(f"X{n}", day(SPLIT), 1, 2) for n in range(100 if old == 3 else 0)]  # a second page
    market.providers.calendar = [*others, ("A", day(SPLIT), old, new)]

    for today in range(16, 21):
        travel_to(today, hour=today - 10)
        if today == listed_on:
            listed.splits[day(SPLIT)] = (old, new)
        if today == adjusted_on:
            listed.adjust(day(SPLIT), old, new)
        market.perform()
        is_held_back = adjusted_on <= today < listed_on  # until the split explains the new closes
        is_only_announced = SPLIT < today < listed_on and new / old < 1.2  # too small to be seen
        until = 13 if is_held_back else SPLIT - 1 if is_only_announced else today - 1
        assert_level(market, portfolio, until)

    assert market.rows(split, "day", "old_units", "new_units") == [(day(SPLIT), old, new)]
    assert adjusted_by_desk(market, id_) == [False]
    assert {row.state for row in all_tasks(market.desk)} == {State.EXECUTED}
    assert told(market) == []


def test_an_announced_split_that_nothing_confirms_becomes_a_question(market):
    source = {"split_connector": YAHOO.id, "split_symbol": "A"}
    id_ = market.share("A", weekdays(-9, 30, restless), first=-9, **source)
    market.providers.calendar = [("A", day(SPLIT), 20, 21)]
    for today in (SPLIT - 1, SPLIT):
        travel_to(today, hour=6)
        market.perform()
        assert (told(market), market.waiting()) == ([], [32])

    travel_to(SPLIT + 5)
    market.perform()
    assert market.waiting() == [32]
    travel_to(SPLIT + 6, hour=23)
    work_off_here(market.desk)

    assert told(market) == ["A split of A is held back: 21 for 20 on 2026-03-17."]
    assert (market.rows(split, "day", security_id=id_), market.waiting()) == ([], [])


def test_the_calendar_is_read_for_the_days_away_and_a_stored_split_is_not_asked_for(market):
    id_, _portfolio, listed = followed(market, 4)
    connect(market.desk, id_, YAHOO, "A", [Feed.DIVIDENDS])
    market.providers.calendar = [("A", day(SPLIT), 1, 4), ("A", day(26), 1, 2)]
    work_off_here(market.desk)
    travel_to(24, hour=6)
    market.perform()
    assert market.rows(split, "day") == [(day(SPLIT),)]

    market.providers.calendar = [("A", day(SPLIT + 3), 1, 4)]  # the same, by its pay day
    listed.adjust(day(SPLIT), 1, 4)
    market.forget_tasks()
    market.perform()
    assert [row.type.id for row in all_tasks(market.desk)] == [30]
    market.perform(AWAIT_ADJUSTMENT, SECURITY, id_)
    assert 31 in [row.type.id for row in all_tasks(market.desk)]


def test_a_new_source_that_lacks_a_split_is_awaited(market):
    travel_to(SPLIT + 2)
    id_ = market.security(active_from=day(2))
    market.providers.symbols["A"] = Listed(as_traded(4), splits={day(SPLIT): (1, 4)})
    connectors.switch(market.desk, YAHOO, [Feed.HISTORY, Feed.SPLITS], {id_: "A"})
    work_off_here(market.desk)
    assert (adjusted_by_desk(market, id_), market.waiting()) == ([True], [38])


def test_a_bulk_switch_asks_for_splits_once_and_values_before_it_loads_dividends(market):
    id_ = market.security(active_from=day(-60), closes={-55: 1.0, -54: 1.0})
    market.providers.symbols["A"] = Listed(weekdays(-60, 11), splits={day(-19): (1, 2)})
    holding(market, id_)
    market.forget_tasks()

    connectors.switch(market.desk, YAHOO, tuple(Feed), {id_: "A"})

    ran = sorted(work_off_here(market.desk), key=lambda row: row.started_at)
    assert [row.type.id for row in ran if row.type.id != 55] == [32, 35, 36, 31]
    assert ran[-1].type.id == 31
    assert market.rows(archived_price, "close") == [(1.0,), (1.0,)]


def test_a_split_that_no_calendar_announced_is_found_after_days_away(market):
    _id, portfolio, listed = followed(market, 4)
    travel_to(24, hour=6)
    listed.splits[day(SPLIT)] = (1, 4)
    listed.adjust(day(SPLIT), 1, 4)
    market.perform()
    assert_level(market, portfolio, 23)


@pytest.mark.parametrize("type_", [UPDATE_PRICES, LOAD_HISTORY], ids=["30", "35"])
def test_a_first_load_asks_for_the_splits_since_the_export(market, type_):
    travel_to(40)
    listed = {"splits": {day(SPLIT): (1, 4)}}
    source = {"split_connector": YAHOO.id, "split_symbol": "A"}
    id_ = market.share("A", weekdays(2, 40, lambda n: 30.0), listed=listed, **source)
    portfolio = holding(market, id_)
    market.perform(type_, *((SECURITY, id_) if type_ is LOAD_HISTORY else ()))
    assert_level(market, portfolio, 40)


def test_without_a_split_connector_adjusted_closes_wait_for_the_split(market):
    id_ = market.share("A", as_traded(4), first=-40)
    portfolio = holding(market, id_)
    market.perform()
    travel_to(24, hour=6)
    market.providers.symbols["A"].adjust(day(SPLIT), 1, 4)

    assert "Closes of 1 instrument are held back" in market.perform()
    assert_level(market, portfolio, 11)
    assert market.failures(id_) == 0

    histories.change_splits(market.desk, id_, added=[Split(day(SPLIT), 1, 4)])
    market.perform()
    assert_level(market, portfolio, 23)


def test_the_provider_is_asked_ever_less_often_and_then_no_more(market):
    id_, portfolio, listed = followed(market, 4)
    travel_to(SPLIT + 1)
    listed.splits[day(SPLIT)] = (1, 4)
    market.perform(LOAD_SPLITS, SECURITY, id_)
    ages = []
    while waiting := [row for row in all_tasks(market.desk) if row.state is State.WAITING]:
        (row,) = waiting
        assert row.type is AWAIT_ADJUSTMENT
        ages.append((row.due_at.date() - day(SPLIT)).days)
        clock.travel_to(row.due_at)
        work_off_here(market.desk)
    assert ages == [2, 3, 4, 5, 7, 9, 11, 14, 17, 20, 23, 26, 29, 32]

    market.perform(LOAD_HISTORY, SECURITY, id_)
    assert_level(market, portfolio, SPLIT + 32)
    assert adjusted_by_desk(market, id_) == [True]


def test_a_users_split_wins_and_an_empty_reply_deletes_none(market):
    id_, _portfolio, listed = followed(market, 1)
    with confirming():
        histories.change_splits(market.desk, id_, added=[Split(day(6), 1, 3)])
    listed.splits = {day(-19): (2, 3), day(9): (1, 3)}
    for today in (12, 112):  # a split of the last 90 days would stay anyway
        travel_to(today)
        assert market.perform(LOAD_SPLITS, SECURITY, id_).startswith("2 splits.")
        assert market.rows(split, "day", "source") == [(day(-19), 0), (day(6), Source.USER)]
        listed.splits = {}

    market.execute(split.update().filter_by(day=day(-19)).values(old_units=1))
    listed.splits = {day(-19): (2, 3)}
    market.perform(LOAD_SPLITS, SECURITY, id_)
    assert market.rows(split, "old_units", day=day(-19)) == [(2,)]
    market.providers.trouble = lambda request: Reply("", 500)
    assert "status 500" in market.perform(LOAD_SPLITS, SECURITY, id_, ends=State.FAILED)


@pytest.mark.parametrize("is_adjusted", [False, True])
@pytest.mark.parametrize("comes_first", ["split", "file"])
def test_a_csv_file_may_be_adjusted_or_not(market, tmp_path, is_adjusted, comes_first):
    travel_to(24, hour=6)
    closes = weekdays(2, 23, lambda n: 30.0) if is_adjusted else as_traded(4, 23)
    market.feed(id_ := market.security(), CSV, str(price_file(tmp_path, closes)))
    portfolio = holding(market, id_)

    if comes_first == "file":
        market.perform()
    histories.change_splits(market.desk, id_, added=[Split(day(SPLIT), 1, 4)])
    market.perform()
    assert_level(market, portfolio, 23)
    assert adjusted_by_desk(market, id_) == [not is_adjusted]
    market.perform(LOAD_HISTORY, SECURITY, id_)
    assert_level(market, portfolio, 23)


def test_a_small_split_in_a_file_is_adjusted_for_or_asked_about(market, tmp_path):
    travel_to(SPLIT + 40)  # by when a provider's closes would be trusted
    small = Split(day(SPLIT), 20, 21)
    hidden = weekdays(2, 23, lambda n: restless(n) * (1.05 if n < SPLIT else 1))
    fed, imported = (market.security(name=name) for name in ("Fed", "Imported"))

    file = price_file(tmp_path, hidden)
    csv_imports.import_prices(market.desk, file, imported, keep=csv_imports.Keep.ALL_OR_NOTHING)
    with pytest.raises(DeskError, match="do not show whether they are adjusted"):
        histories.change_splits(market.desk, imported, added=[small])
    histories.change_splits(market.desk, imported, added=[small], adjust_closes=True)
    assert market.stored(imported) == pytest.approx(weekdays(2, 23, restless))
    assert told(market) == []

    histories.change_splits(market.desk, fed, added=[small])
    market.feed(fed, CSV, str(file))
    portfolio = holding(market, fed)
    market.perform()
    assert told(market) == ["11 closes of Fed are held back, from 2026-03-02 to 2026-03-16."]
    price_questions.answer(market.desk, f"{fed}-maybe-unadjusted", "rescale")
    work_off_here(market.desk)
    assert market.totals(portfolio, "securities")[2] == pytest.approx(10.5 * 120)
    market.perform(LOAD_HISTORY, SECURITY, fed)
    assert market.stored(fed) == pytest.approx(weekdays(2, 23, restless))
    assert (adjusted_by_desk(market, fed), told(market)) == ([True], [])


def test_closes_are_adjusted_only_once_and_only_the_desks_adjustment_is_undone(market, tmp_path):
    travel_to(24)
    id_ = market.security()
    histories.change_splits(market.desk, id_, added=[Split(day(SPLIT), 1, 4)])
    file = price_file(tmp_path, as_traded(4, 23))
    csv_imports.import_prices(market.desk, file, id_, keep=csv_imports.Keep.ALL_OR_NOTHING)
    histories.save_close(market.desk, id_, Close(day(16), 31.0), day(16))
    (row,) = histories.split_rows(market.desk, id_)

    for adjust, close in ((True, 31), (False, 124), (False, 124), (True, 31), (True, 31)):
        histories.restate_closes(market.desk, row, adjust=adjust)
        assert histories.around_split(market.desk, row) == (adjust, close, 30)


def test_an_ordinary_history_with_old_splits_raises_no_doubt(market, tmp_path):
    travel_to(SPLIT + 40)
    closes = weekdays(-40, 23, restless)
    missed = {day(3): closes.pop(day(3))}
    listed = {"splits": {day(-19): (1, 4), day(SPLIT): (20, 21)}}
    source = {"split_connector": YAHOO.id, "split_symbol": "A"}
    id_ = market.share("A", closes, first=-40, listed=listed, **source)
    market.perform()
    file = price_file(tmp_path, missed)
    csv_imports.import_prices(market.desk, file, id_, keep=csv_imports.Keep.ALL_OR_NOTHING)

    assert market.stored(id_) == closes | missed
    assert (adjusted_by_desk(market, id_), told(market)) == ([False, False], [])


@pytest.mark.parametrize(("days_later", "is_trusted"), [(30, False), (31, True)])
def test_a_provider_is_trusted_to_have_adjusted_after_30_days(market, days_later, is_trusted):
    travel_to(SPLIT + days_later)
    closes = weekdays(2, 23, restless)
    known = market.share("A", closes)
    histories.change_splits(market.desk, known, added=[Split(day(SPLIT), 20, 21)])
    listed = {"splits": {day(SPLIT): (20, 21)}}
    later = market.share("B", closes, listed=listed, split_connector=YAHOO.id, split_symbol="B")
    market.perform()
    expected = closes if is_trusted else weekdays(SPLIT, 23, restless)
    assert market.stored(known) == market.stored(later) == expected
    assert len(told(market)) == (0 if is_trusted else 2)


def test_typed_closes_follow_a_split_and_its_deletion(market_on_both):
    market = market_on_both
    travel_to(SPLIT)
    id_ = market.security()
    portfolio = holding(market, id_)
    typed = [Close(each, 120.0, volume=10) for each in weekdays(2, 13)]
    with market.desk.store.write() as db:
        store_closes(db, id_, typed, Source.USER)

    # No close follows the split yet, so only the trade shows that they are not adjusted.
    histories.change_splits(market.desk, id_, added=[Split(day(SPLIT), 1, 4)])
    histories.save_close(market.desk, id_, Close(day(16), 120.0))
    assert_level(market, portfolio, 16)
    assert market.rows(price, "close", "volume", day=day(2)) == [(30, 40)]

    histories.change_splits(market.desk, id_, removed=[Split(day(SPLIT), 1, 4)])
    assert_level(market, portfolio, 16)
    assert market.rows(price, "close", "volume", day=day(2)) == [(120, 10)]


def test_an_import_adjusts_closes_that_gt_had_yet_to_reload(local_desk, tmp_path):
    """The dump's closes were written on 2022-12-29: before one split, soon after a small one."""
    script = sql_of(DUMP).replace(b"'2021-08-02',8,1", b"'2023-01-09',8,1")
    script = script.replace(b"'2020-08-31',1,4", b"'2022-12-15',50,51")
    assert b"'2022-12-15',50,51" in script
    (tmp_path / "dump.sql").write_bytes(script)
    load_family(local_desk)
    before = stored_closes(local_desk, GENERAL_ELECTRIC)

    import_file(local_desk, tmp_path / "dump.sql", replace=True)

    expected = {each: close * 8 for each, close in before.items()}
    assert stored_closes(local_desk, GENERAL_ELECTRIC) == expected
    with local_desk.store.read() as db:
        assert db.execute(held_close.select()).all() == []


def test_an_outlier_before_a_split_can_be_corrected(market):
    id_ = market.security(closes={2: 30.0, 3: 7.5, 4: 30.0, 5: 30.0})
    histories.change_splits(market.desk, id_, added=[Split(day(5), 1, 4)])
    histories.save_close(market.desk, id_, Close(day(3), 30.0), day(3))
    assert set(market.stored(id_).values()) == {30.0}


def test_two_splits_with_no_close_between_them(market, tmp_path):
    id_ = market.security()
    histories.change_splits(market.desk, id_, added=[Split(day(4), 1, 2), Split(day(5), 1, 3)])
    file = price_file(tmp_path, {day(2): 61.0, day(6): 10.0})
    csv_imports.import_prices(market.desk, file, id_, keep=csv_imports.Keep.ALL_OR_NOTHING)
    assert market.stored(id_) == {day(2): 61 / 6, day(6): 10}
