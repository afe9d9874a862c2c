"""Securities whose prices follow from those of other instruments."""

import pytest

from gtdesk.desk import changes, histories, instruments
from gtdesk.errors import DeskError
from gtdesk.market import held_closes, last_prices
from gtdesk.market.codes import Source
from gtdesk.market.derived import Derivation
from gtdesk.market.prices import Close
from gtdesk.store.paging import Query
from gtdesk.store.schema.market import derived_link, instrument, price, security
from gtdesk.tasks import consequences
from tests.market.test_connectors import within_a_task
from tests.support.ledger import day
from tests.support.market import weekdays


def derive(market, formula, **inputs):
    """As an import leaves it."""
    id_ = market.security(name="Bar", base_id=inputs.pop("o"), formula=formula)
    for variable, input_id in inputs.items():
        market.add(derived_link, security_id=id_, variable=variable, instrument_id=input_id)
    return id_


def test_the_update_gives_closes_last_prices_and_totals(market_on_both):
    market = market_on_both
    ounce = market.share("GOLD", weekdays(2, 12))
    rate = market.share("RATE", {day(2): 2.0, day(3): 2.0, day(11): 2.5})
    bar = derive(market, "o * 10 / p", o=ounce, p=rate)
    twice = derive(market, "2o", o=bar)
    owner = market.client()
    market.trade(owner, bar, 2, 1, 510)
    market.rebuild()

    assert "no connector" not in market.perform()

    assert market.stored(bar) == {day(2): 510, day(3): 515, day(11): 444}
    assert market.stored(twice)[day(11)] == 888
    assert set(market.rows(price, "source", instrument_id=bar)) == {(Source.CALCULATED,)}
    assert market.rows(instrument, "last_price", id=twice) == [(896,)]
    assert market.totals(owner, "securities")[3] == 515


def test_stored_inputs_fill_gaps_and_their_changes_follow_but_a_users_close_stays(market):
    base = market.security(closes={2: 10, 3: 11, 4: 12})
    copy = derive(market, None, o=base)
    histories.save_close(market.desk, copy, Close(day(4), 13))
    market.perform()
    assert market.stored(copy) == {day(2): 10, day(3): 11, day(4): 13}

    rows = histories.closes(market.desk, Query(), base)
    histories.delete_closes(market.desk, [row for row in rows if row.prices.day == day(2)])
    histories.save_close(market.desk, base, Close(day(5), 12.5))
    assert market.stored(copy) == {day(3): 11, day(4): 13, day(5): 12.5}


def test_a_split_of_the_input_is_asked_about_and_does_not_change_a_holders_past(market):
    base = market.security(closes={2: 100, 3: 101, 4: 102})
    copy = derive(market, None, o=base)
    market.trade(market.client(), copy, 2, 1, 100)
    market.perform()

    market.split(base, 5, 1, 4)
    with market.desk.store.write() as db:
        consequences.splits_changed(db, base, adjust_closes=True)
        held = held_closes.of(db, copy, held_closes.IS_OPEN)

    assert market.stored(copy) == {day(2): 100, day(3): 101, day(4): 102}
    assert [each.prices.close for each in held] == [25, 25.25, 25.5]


def test_an_alert_gets_a_fresh_last_price(market):
    half = derive(market, "o / 2", o=market.share("GOLD", weekdays(2, 12)))

    assert within_a_task(market, lambda run: last_prices.refresh(run, [half]))[half].price == 56


@pytest.mark.parametrize("fault", ["P is unknown", "is missing", "from itself"])
def test_a_faulty_import_is_named_and_stops_nothing(market, fault):
    base = market.share("GOLD", weekdays(2, 11))
    bar = derive(market, "o * p" if "unknown" in fault else "2 * o", o=base)
    other = {"is missing": 404, "from itself": bar}.get(fault, base)
    market.execute(security.update().filter_by(id=bar).values(base_id=other))

    assert fault in market.perform()
    assert (market.stored(bar), market.stored(base)) == ({}, weekdays(2, 11))


def test_a_derivation_replaces_the_connector_and_can_be_undone(market):
    base, own = market.security(closes={2: 10, 3: 11}), market.share("A", weekdays(2, 11))
    market.perform()

    instruments.save_derivation(market.desk, own, Derivation({"o": base}, "o * 10"))

    assert market.stored(own) == {day(2): 100, day(3): 110}
    assert market.rows(instrument, "history_connector", id=own) == [(None,)]
    rows = [row for row in instruments.security_rows(market.desk) if row.id == base]
    with pytest.raises(DeskError, match="derived securities"):
        instruments.delete_securities(market.desk, rows)
    changes.undo(market.desk, changes.to_undo(market.desk).id)
    assert market.stored(own) == weekdays(2, 11)
    assert instruments.derivation_of(market.desk, own) is None


def test_what_cannot_be_right_is_refused(market):
    first, second, third = (market.security() for _ in range(3))
    instruments.save_derivation(market.desk, second, Derivation({"o": first}))
    for id_, derivation, cause in (
        (first, Derivation({"o": second}), "from itself"),
        (third, Derivation({"o": first, "p": second}, "SQRT(o)"), "does not use p"),
        (third, Derivation({"o": first, "p": first}, "o * p"), "one variable only"),
        (third, Derivation({"o": first}, "o * q"), "Q is unknown"),
    ):
        with pytest.raises(DeskError, match=cause):
            instruments.save_derivation(market.desk, id_, derivation)
        assert instruments.derivation_of(market.desk, id_) is None
