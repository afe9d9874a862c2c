"""What does not fit is held back, asked about once, and comes out right with one answer."""

import json
from datetime import UTC, date, datetime

import pytest
from sqlalchemy import select

from gtdesk import clock
from gtdesk.desk import changes, connectors, csv_imports, daily_values, histories, price_questions
from gtdesk.desk.csv_imports import Keep
from gtdesk.desk.importing import import_file
from gtdesk.errors import DeskError
from gtdesk.market.codes import Feed, PriceAnswer, Source
from gtdesk.market.connectors.yahoo import YAHOO
from gtdesk.market.prices import Close
from gtdesk.market.splits import Split
from gtdesk.problems.problem import Severity
from gtdesk.queue.entities import SECURITY
from gtdesk.store.schema.feeds import archived_price
from gtdesk.store.schema.holdings import position
from gtdesk.store.schema.market import dividend, instrument, split
from gtdesk.tasks.prices import LOAD_HISTORY
from tests.market.test_splits import assert_level, holding, price_file
from tests.support import DATA
from tests.support.ledger import day, travel_to
from tests.support.market import weekdays
from tests.support.problems import found, kinds
from tests.support.providers import Listed, stored_closes
from tests.support.running import gtdesk, work_off_here


def asked(desk):
    return found(desk, "PRICE_IMPLAUSIBLE")


def answer(desk, word):
    (problem,) = asked(desk)
    price_questions.answer(desk, problem.key, word)
    work_off_here(desk)


def undo(desk):
    changes.undo(desk, changes.page(desk)[0].id)
    work_off_here(desk)


def level(number):
    return 120.0


def with_splits(symbol):
    return {"split_connector": YAHOO.id, "split_symbol": symbol}


@pytest.fixture
def load_case(local_desk, providers):
    def load(name):
        clock.travel_to(datetime(2024, 6, 22, 9, tzinfo=UTC))
        folder = DATA / "yahoo-cases" / name
        listed = json.loads((folder / "yahoo.json").read_text())["DEMO"]
        closes, splits = (
            {date.fromisoformat(each): value for each, value in listed.get(key, {}).items()}
            for key in ("closes", "splits")
        )
        zone = listed.get("zone", "America/New_York")
        providers.symbols["DEMO"] = Listed(closes, listed.get("currency", "USD"), zone, splits)
        import_file(local_desk, folder / "gt_data.sql")
        work_off_here(local_desk)
        return local_desk

    return load


def units(desk):
    with desk.store.read() as db:
        held = select(position.c.units * position.c.split_factor).filter_by(last_day=None)
        return sum(db.scalars(held))


@pytest.mark.parametrize(
    ("case", "word", "close", "held"),
    [
        ("first-day-has-two-midnights", None, 70, 0),
        ("kuwait-fils", None, 0.051, 0),
        ("split-on-closed-day", None, 25, 40),
        ("pounds-among-pence", "rescale", 6, 0),
        ("partly-adjusted-split", "rescale", 100, 0),
        ("split-listed-twice", "ignore", 50, 200),
    ],
)
def test_faults_that_yahoo_is_known_for(load_case, case, word, close, held):
    desk = load_case(case)
    assert all(each == pytest.approx(close, rel=0.01) for each in stored_closes(desk, 1).values())
    if word:
        answer(desk, word)
    assert list(stored_closes(desk, 1).values()) == pytest.approx([close] * 25, rel=0.01)
    assert (units(desk), asked(desk)) == (held, [])


def test_a_spin_off_that_is_listed_as_a_split(load_case):
    desk = load_case("spin-off-as-split")
    (problem,) = asked(desk)
    assert problem.summary == "A split of DEMO is held back: 331 for 250 on 2024-06-03."
    before = {each.day: each for each in daily_values.of(desk, 1).days}
    assert (
        before[date(2024, 5, 21)].explanation
        == "A split of DEMO awaits your answer under Problems."
    )

    answer(desk, "spin-off")
    values = {each.day: each.amounts for each in daily_values.of(desk, 1).days}
    assert values[date(2024, 5, 21)].securities == pytest.approx(94 * 23.83, rel=0.001)
    assert values[date(2024, 6, 4)].securities == 94 * 18
    assert (units(desk), asked(desk)) == (0, [])

    undo(desk)
    assert stored_closes(desk, 1)[date(2024, 5, 21)] == 18
    answer(desk, "split")
    assert units(desk) == pytest.approx(30.456)


@pytest.mark.parametrize(
    ("case", "word"),
    [
        ("pounds-among-pence", "rescale"),
        ("pounds-among-pence", "leave-out"),
        ("split-listed-twice", "ignore"),
        ("spin-off-as-split", "spin-off"),
        ("spin-off-as-split", "split"),
    ],
)
def test_an_answer_outlasts_a_newer_export(load_case, case, word):
    desk = load_case(case)
    answer(desk, word)
    before = units(desk), stored_closes(desk, 1)

    import_file(desk, DATA / "yahoo-cases" / case / "gt_data.sql", replace=True)
    work_off_here(desk)

    assert (units(desk), stored_closes(desk, 1), asked(desk)) == (*before, [])


def test_a_crash_gets_through_with_one_click_which_can_be_undone(market_on_both):
    market, desk = market_on_both, market_on_both.desk
    closes = weekdays(2, 20, lambda n: 120.0 if n < 13 else 47.0)
    id_ = market.share("A", closes)
    portfolio = holding(market, id_)
    market.perform()
    for today in (14, 17):
        travel_to(today, hour=6)
        market.perform()
    (problem,) = asked(desk)
    assert problem.summary == "2 closes of A are held back, from 2026-03-13 to 2026-03-16."
    assert (problem.severity, "PRICES_STALE" in kinds(desk)) == (Severity.CRITICAL, False)
    assert_level(market, portfolio, 12)
    with pytest.raises(DeskError, match="one of use, leave-out"):
        answer(desk, "rescale")

    answer(desk, "use")
    assert market.totals(portfolio, "securities")[16] == 470
    undo(desk)
    assert_level(market, portfolio, 12)

    answer(desk, "use")
    travel_to(21)
    market.perform()
    market.perform(LOAD_HISTORY, SECURITY, id_)
    assert (market.stored(id_), asked(desk)) == (closes, [])


def test_a_question_closes_when_the_source_corrects_old_closes(market):
    id_ = market.share("A", weekdays(-40, 20, lambda n: 1.2 if n == -33 else 120.0), first=-40)
    market.perform()
    (problem,) = asked(market.desk)
    assert (problem.severity, problem.answers[1].text) == (Severity.WARNING, "Multiply them by 100")

    market.providers.symbols["A"].closes[day(-33)] = 120.0
    market.perform()
    assert (market.stored(id_), asked(market.desk)) == (weekdays(-40, 11, level), [])


@pytest.mark.parametrize("word", ["rescale", "leave-out"])
def test_an_answer_is_remembered_also_after_a_split(market, word):
    id_ = market.share("A", weekdays(2, 30, lambda n: 1.2 if n == 5 else 120.0), **with_splits("A"))
    market.perform()
    answer(market.desk, word)
    travel_to(20, hour=6)
    listed = market.providers.symbols["A"]
    listed.splits[day(17)] = (1, 2)
    listed.adjust(day(31), 1, 2)
    market.perform()
    market.perform(LOAD_HISTORY, SECURITY, id_)
    expected = {d: 60 for d in weekdays(2, 19) if d != day(5) or word == "rescale"}
    assert (market.stored(id_), asked(market.desk)) == (pytest.approx(expected), [])


def test_a_source_that_has_changed_its_units_is_rescaled_from_then_on(market):
    id_ = market.share("A", weekdays(2, 30, lambda n: 12000.0 if 11 <= n < 18 else 120.0))
    holding(market, id_)
    market.perform()
    answer(market.desk, "rescale")
    for today in (17, 21):
        travel_to(today, hour=6)
        market.perform()
    assert (market.stored(id_), asked(market.desk)) == (weekdays(2, 20, level), [])


def test_another_companys_history_is_held_back_and_replaces_nothing(market):
    id_ = market.share("A", weekdays(2, 11, level))
    holding(market, id_)
    market.perform()
    market.providers.symbols["B"] = Listed(weekdays(2, 10, lambda n: 3.0))
    connectors.switch(market.desk, YAHOO, [Feed.HISTORY], {id_: "B"})
    work_off_here(market.desk)
    (problem,) = asked(market.desk)
    assert problem.destination.text == "Another symbol…"
    assert market.stored(id_) == weekdays(2, 11, level)

    answer(market.desk, "use")
    market.perform(LOAD_HISTORY, SECURITY, id_)
    assert (market.stored(id_), asked(market.desk)) == (weekdays(2, 10, lambda n: 3.0), [])


def test_a_corrected_symbol_drops_what_the_wrong_one_delivered(market):
    desk = market.desk
    id_ = market.security(active_from=day(-60))
    wrong = Listed(
        weekdays(-60, 11, lambda n: 90.0), splits={day(-19): (1, 4)}, dividends={day(3): 1}
    )
    market.providers.symbols |= {"WRONG": wrong, "RIGHT": Listed(weekdays(2, 11, level))}
    connectors.switch(desk, YAHOO, tuple(Feed), {id_: "WRONG"})
    work_off_here(desk)
    histories.save_close(desk, id_, Close(day(4), 121.0), day(4))
    histories.change_splits(desk, id_, added=[Split(day(-70), 1, 2)])
    assert len(market.rows(dividend, "amount")) == 1

    connectors.switch(desk, YAHOO, tuple(Feed), {id_: "RIGHT"})
    work_off_here(desk)
    market.perform(LOAD_HISTORY, SECURITY, id_)

    assert market.stored(id_) == weekdays(2, 11, level) | {day(4): 121}
    assert market.rows(split, "day", "source") == [(day(-70), Source.USER)]
    assert market.rows(dividend, "amount") == []
    assert market.rows(archived_price, "close", day=day(-60)) == [(90,)]


def test_a_new_source_of_the_same_listing_keeps_the_days_that_it_lacks(market):
    id_ = market.share("OLD", weekdays(-60, 11, level), first=-60)
    market.perform()
    market.providers.symbols["NEW"] = Listed(weekdays(2, 11, lambda n: 120.1))
    connectors.switch(market.desk, YAHOO, [Feed.HISTORY], {id_: "NEW"})
    work_off_here(market.desk)
    assert market.stored(id_) == weekdays(-60, 1, level) | weekdays(2, 11, lambda n: 120.1)


def test_closes_from_an_exports_archive_survive_a_switch_of_connector(market):
    id_ = market.security(active_from=day(-60))
    market.change(id_, history_connector="gt.datafeed.finanzench")
    for number in (-60, 2):
        market.add(
            archived_price, instrument_id=id_, archived_on=day(3), day=day(number), close=120
        )
    market.providers.symbols["A"] = Listed(weekdays(2, 11, level))
    connectors.switch(market.desk, YAHOO, [Feed.HISTORY], {id_: "A"})
    work_off_here(market.desk)
    assert market.stored(id_) == {day(-60): 120} | weekdays(2, 11, level)


def test_a_listed_split_that_closes_and_trades_contradict(market):
    id_ = market.share("A", weekdays(2, 30, level), **with_splits("A"))
    portfolio = holding(market, id_)
    market.perform()
    travel_to(21)
    market.perform()
    market.providers.symbols["A"].splits[day(17)] = (1, 3)
    market.perform(LOAD_HISTORY, SECURITY, id_)
    assert [each.details for each in asked(market.desk)] == [
        ("The closes or the prices of the trades contradict it.",)
    ]
    assert_level(market, portfolio, 16)

    market.providers.symbols["A"].splits.clear()
    market.perform()
    assert_level(market, portfolio, 20)
    assert asked(market.desk) == []


def test_a_files_preview_asks_at_once(market, tmp_path):
    id_ = market.security(closes={2: 120, 3: 120})
    file = price_file(tmp_path, {day(4): 12100, day(5): 122})

    def run(keep, **options):
        return csv_imports.import_prices(market.desk, file, id_, keep=keep, **options)

    preview = run(Keep.NOTHING)
    assert preview.summary == "1 line is new, 1 line does not fit"
    assert preview.lines[0].remark.endswith("Divide them by 100?")
    assert asked(market.desk) == []

    run(Keep.ALL_OR_NOTHING)
    assert (len(market.stored(id_)), len(asked(market.desk))) == (3, 1)
    assert run(Keep.ALL_OR_NOTHING, misfits=PriceAnswer.RESCALE).lines[0].value == 121
    assert (market.stored(id_)[day(4)], asked(market.desk)) == (121, [])


def test_what_is_stored_already_is_asked_about_and_not_touched(market):
    desk = market.desk
    glitch = market.security(name="Glitch", closes={2: 120, 3: 1.2, 4: 120, 5: 120})
    far = market.security(name="Far", closes={2: 3, 3: 3})
    twice = market.security(name="Twice", closes={2: 60, 3: 60, 4: 60, 5: 60})
    for on in (4, 5):
        market.split(twice, on, 1, 2)
    for id_ in (glitch, far, twice):
        holding(market, id_)
    keys = [f"{glitch}-stored-other-units", f"{far}-stored-far-from-trades"]
    keys.append(f"{twice}-stored-split-2026-03-05")
    assert {each.key for each in asked(desk)} >= set(keys)
    assert market.stored(glitch)[day(3)] == 1.2

    for key, word in zip(keys, ("rescale", "use", "ignore"), strict=True):
        price_questions.answer(desk, key, word)
    assert (set(market.stored(glitch).values()), asked(desk)) == ({120}, [])
    assert market.rows(split, "day") == [(day(4),)]
    with pytest.raises(DeskError, match="not open"):
        price_questions.answer(desk, keys[0], "use")


def test_the_command_line_lists_and_answers(load_case, capsys):
    address = load_case("pounds-among-pence").installation.address
    gtdesk(address, "status")
    assert "Multiply them by 100: gtdesk answer 1-other-units rescale" in capsys.readouterr().out
    assert gtdesk(address, "answer", "1-other-units", "split") == 2
    assert gtdesk(address, "answer", "1-other-units", "rescale") == 0
    assert capsys.readouterr().out == "DEMO: Multiply them by 100\n"
    assert gtdesk(address, "answer", "1-other-units", "rescale") == 2


def test_a_last_price_in_pence_is_not_stored_until_the_closes_are_rescaled(market):
    def last_price():
        with market.desk.store.read() as db:
            return db.scalar(select(instrument.c.last_price).filter_by(id=id_))

    id_ = market.share("A", weekdays(2, 11, level))
    market.perform()
    market.providers.symbols["A"].closes |= {day(12): 12100.0, day(13): 12200.0}

    assert "12100 seems to be in other units than the close 120" in market.perform()
    assert (last_price(), market.failures(id_, Feed.QUOTE)) == (120, 0)

    travel_to(13, hour=10)
    market.perform()
    answer(market.desk, "rescale")
    market.perform()

    assert last_price() == 122


def test_the_last_price_of_a_crash_is_stored_at_once(market):
    id_ = market.share("A", weekdays(2, 11, level) | {day(12): 12.0})
    market.perform()

    with market.desk.store.read() as db:
        assert db.scalar(select(instrument.c.last_price).filter_by(id=id_)) == 12
