"""A spin-off changes no quantity, and its parent's closes stay as they were traded."""

import pytest

from gtdesk.desk import connectors, price_questions
from gtdesk.desk.importing import import_file
from gtdesk.market import history
from gtdesk.market.codes import Feed
from gtdesk.market.connectors.yahoo import YAHOO
from gtdesk.market.feeds import listing_of
from gtdesk.market.prices import Close
from gtdesk.market.spin_offs import ISIN_CHANGE, SpinOff
from gtdesk.queue import State
from gtdesk.queue.entities import SECURITY
from gtdesk.store.schema.actions import security_action
from gtdesk.store.schema.market import split
from gtdesk.tasks.prices import LOAD_HISTORY
from gtdesk.tasks.splits import LOAD_SPLITS
from tests.market.test_price_questions import asked, with_splits
from tests.support import DATA
from tests.support.ledger import day, travel_to
from tests.support.market import weekdays
from tests.support.providers import Listed
from tests.support.running import all_tasks, work_off_here

EX_DAY = 17
TRADED = weekdays(2, 27, lambda n: 120.0 if n < EX_DAY else 60.0)


def adjusted(factor):
    return {each: close / factor if each < day(EX_DAY) else close for each, close in TRADED.items()}


def test_a_recorded_spin_off_takes_back_the_split_and_its_deletion_restores_it(market):
    travel_to(28)
    listed = {"splits": {day(EX_DAY): (1, 2)}}  # nothing tells it from a split
    id_ = market.share("A", adjusted(2), listed=listed, **with_splits("A"))
    market.perform()
    assert market.rows(split, "day") == [(day(EX_DAY),)]

    price_questions.save_spin_off(market.desk, id_, SpinOff(day(EX_DAY)))
    assert (market.rows(split, "day"), market.stored(id_)) == ([], TRADED)
    ran = work_off_here(market.desk)
    assert {81, 36} <= {row.type.id for row in ran}
    assert (market.rows(split, "day"), market.stored(id_), asked(market.desk)) == ([], TRADED, [])

    price_questions.delete_spin_offs(market.desk, price_questions.spin_off_rows(market.desk, id_))
    work_off_here(market.desk)
    assert (market.rows(split, "day"), market.stored(id_)) == ([(day(EX_DAY),)], adjusted(2))
    assert {row.state for row in all_tasks(market.desk)} == {State.EXECUTED}


def test_the_factor_of_another_source_is_measured(market):
    id_ = market.share("A", dict(TRADED))
    market.perform()
    travel_to(28)
    price_questions.save_spin_off(market.desk, id_, SpinOff(day(EX_DAY)))
    market.perform()
    market.providers.symbols["B"] = Listed(adjusted(1.6))
    connectors.switch(market.desk, YAHOO, [Feed.HISTORY], {id_: "B"})
    work_off_here(market.desk)
    assert market.stored(id_) == pytest.approx(TRADED)
    assert market.rows(security_action, "basis", "history_factor", "history_symbol") == [
        (2, 1.6, "B")
    ]


def test_an_announced_split_on_the_ex_day_is_dropped(market):
    id_ = market.share("A", dict(TRADED), **with_splits("A"))
    market.perform()
    travel_to(EX_DAY + 1)
    market.add(security_action, security_id=id_, kind=1, day=day(EX_DAY))
    market.providers.calendar = [("A", day(EX_DAY), 1, 2)]
    market.perform()
    assert (market.rows(split, "day"), asked(market.desk)) == ([], [])


def test_a_successor_gets_no_splits_of_its_predecessor(market):
    listed = {"splits": {day(-19): (1, 2), day(5): (1, 3)}}
    id_ = market.share("A", weekdays(-40, 11), first=-40, listed=listed, **with_splits("A"))
    market.closes(id_, {2: 100, 6: 100})
    old = market.security()
    market.add(security_action, security_id=old, new_security_id=id_, kind=ISIN_CHANGE, day=day(2))
    market.perform(LOAD_SPLITS, SECURITY, id_)
    assert market.rows(split, "day") == [(day(5),)]


def test_a_peers_closes_before_a_spin_off_are_refused(market):
    travel_to(28)
    id_ = market.security(active_from=day(2))
    market.add(security_action, security_id=id_, kind=1, day=day(EX_DAY))
    with market.desk.store.write() as db:
        need = history.whole_history(db, listing_of(db, Feed.HISTORY, id_))
        history.accept_from_peer(db, need, [Close(*each) for each in adjusted(2).items()])
    assert min(market.stored(id_)) == day(EX_DAY)


def test_an_import_brings_spin_offs_with_their_factor(market, tmp_path):
    """An export has the whole table, and so also rows of securities that it lacks."""
    rows = """INSERT INTO `security_action`(`id_security_action`, `id_security_old`,
        `id_security_new`, `isin_old`, `action_date`, `action_type`, `history_basis`,
        `history_factor`, `history_connector`, `history_url_extend`) VALUES
        (1, 1, 77, 'X', '2024-06-03', 1, 2, 1.324, 'gt.datafeed.yahoo', 'DEMO'),
        (2, 78, 1, 'X', '2024-06-03', 0, NULL, NULL, NULL, NULL);\n"""
    script = (DATA / "yahoo-cases" / "spin-off-as-split" / "gt_data.sql").read_text()
    file = tmp_path / "gt_data.sql"
    file.write_text(script.replace("INSERT INTO user_role", rows + "INSERT INTO user_role"))
    import_file(market.desk, file, replace=True)
    ((_parent, _id, spin_off, _name),) = price_questions.spin_off_rows(market.desk, 1)
    before = spin_off.day.replace(month=5, day=21)
    market.providers.symbols["DEMO"] = Listed(
        {before: 18.0, spin_off.day: 18.0}, "USD", "America/New_York", {spin_off.day: (1000, 1324)}
    )
    market.perform(LOAD_HISTORY, SECURITY, 1)
    assert market.stored(1) == {before: 23.832, spin_off.day: 18}
    assert (market.rows(split, "day"), asked(market.desk)) == ([], [])
