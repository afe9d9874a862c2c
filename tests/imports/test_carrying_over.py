"""A newer export keeps what the store has gathered for the same instruments."""

import pytest

from gtdesk.market import adjustment, held_closes, held_splits, spin_offs
from gtdesk.market.codes import Doubt, PriceAnswer, Source
from gtdesk.market.plausibility import Misfit
from gtdesk.market.splits import Split
from gtdesk.store.schema.feeds import ecb_rate, history_update
from gtdesk.store.schema.market import currency_pair, instrument, price, security, split
from tests.support.ledger import Builder, day, travel_to
from tests.support.scripts import dump, export, import_script

YAHOO = "gt.datafeed.yahoo"
PRICES = "historyquote(id_history_quote, id_securitycurrency, date, close)"
SPLITS = "securitysplit(id_securitysplit, id_securitycurrency, split_date, from_factor, to_factor)"
# It has the ISIN of the store's share, and another id.
SHARE = {
    "multilinguestring(id)": ["1"],
    "assetclass(id_asset_class, category_type, spec_invest_instrument, sub_category_nls)": [
        "1, 0, 0, 1"
    ],
    "stockexchange(id_stockexchange, name, time_close, time_zone)": ["1, 'X', '17:00:00', 'UTC'"],
    "securitycurrency(id_securitycurrency, dtype, id_connector_history)": [
        "50, 'S', 'gt.datafeed.finanzench'"
    ],
    "security(id_securitycurrency, name, isin, currency, id_stockexchange, id_asset_class,"
    " active_to_date)": ["50, 'Renamed', 'US0000000001', 'USD', 1, 1, '2099-01-01'"],
}


@pytest.fixture
def build(desk):
    travel_to(20)
    build = Builder(desk)
    build.client()
    build.share = build.security("USD", isin="US0000000001", closes={2: 100, 3: 101, 10: 104})
    build.security("USD", name="Sold", closes={2: 5})
    connected = instrument.update().filter_by(id=build.share)
    build.execute(connected.values(history_connector=YAHOO, history_symbol="ACME"))
    build.execute(price.update().values(source=Source.CONNECTOR))
    return build


def closes(build):
    return [close for _day, close in build.rows(price, "day", "close", instrument_id=50)]


def test_connectors_closes_and_rates_outlast_a_newer_export(build, tmp_path):
    build.pair("USD", "CHF", {2: 0.9})
    build.pair("SEK", "CHF", {2: 0.1})
    build.add(history_update, instrument_id=build.share, last_day=day(11))
    build.add(ecb_rate, day=day(2), currency="USD", rate=1.1)
    script = export(SHARE | {PRICES: ["1, 50, '2026-03-03', 102"]})

    summary = import_script(build.desk, tmp_path, script, replace=True)

    assert "Kept 3 closes, and the connectors of 1 instrument." in summary.lines
    assert closes(build) == [100, 102, 104]
    connectors = build.rows(instrument, "history_connector", "history_symbol", id=50)
    assert connectors == [(YAHOO, "ACME")]
    assert build.rows(history_update, "instrument_id", "last_day") == [(50, day(11))]
    ((pair, source),) = build.rows(currency_pair, "id", "from_currency")
    assert (source, build.rows(price, "close", instrument_id=pair)) == ("USD", [(0.9,)])
    assert build.rows(ecb_rate, "rate") == [(1.1,)]


def test_a_dump_shows_the_server_as_it_is(build, tmp_path):
    import_script(build.desk, tmp_path, dump(SHARE), replace=True)
    assert closes(build) == []


@pytest.mark.parametrize("is_downloaded", [True, False])
def test_closes_stay_only_with_the_splits_that_they_reflect(build, tmp_path, is_downloaded):
    build.split(build.share, 9, 1, 2)
    if is_downloaded:
        build.execute(security.update().values(split_connector=YAHOO, split_symbol="ACME"))
    with build.desk.store.write() as db:
        adjustment.follow_splits(db, build.share, adjust=False)

    said = import_script(build.desk, tmp_path, export(SHARE), replace=True).lines

    assert closes(build) == [100, 101, 104] * is_downloaded
    assert build.rows(split, "security_id", "day") == [(50, day(9))] * is_downloaded
    assert any("were not kept" in line for line in said) != is_downloaded


def test_kept_closes_follow_a_split_that_the_export_brings(build, tmp_path):
    travel_to(40)
    import_script(
        build.desk, tmp_path, export(SHARE | {SPLITS: ["1, 50, '2026-04-01', 1, 2"]}), replace=True
    )
    assert closes(build) == [50, 50.5, 52]


def test_answers_apply_to_the_same_faults_in_the_export(build, tmp_path):
    ignored = Split(day(5), 1, 2, Source.CONNECTOR)
    with build.desk.store.write() as db:
        held_closes.take_back(db, build.share, {day(10): Misfit(Doubt.JUMP, 1)})
        held_closes.answer(db, build.share, [day(10)], PriceAnswer.LEAVE_OUT)
        held = held_splits.HeldSplit(ignored, day(20), Doubt.CONTRADICTED)
        held_splits.answer(db, build.share, held, PriceAnswer.IGNORE)
        spin_offs.save(db, build.share, spin_offs.SpinOff(day(3)))
    listed = int(Source.CONNECTOR)
    faults = {
        PRICES: ["1, 50, '2026-03-02', 80", "2, 50, '2026-03-10', 104", "3, 50, '2026-03-11', 99"],
        SPLITS.replace(")", ", create_type)"): [
            f"1, 50, '2026-03-03', 4, 5, {listed}",
            f"2, 50, '2026-03-05', 1, 2, {listed}",
        ],
    }

    import_script(build.desk, tmp_path, export(SHARE | faults), replace=True)

    assert (closes(build), build.rows(split, "day")) == ([100, 101, 99], [])


def test_a_spin_off_that_gt_has_deleted_goes_and_one_recorded_here_stays(build, tmp_path):
    actions = "security_action(id_security_action, action_type, id_security_old, action_date)"
    with build.desk.store.write() as db:
        spin_offs.save(db, build.share, spin_offs.SpinOff(day(3)))

    for gts, days in (({actions: ["1, 1, 50, '2026-03-09'"]}, {3, 9}), ({}, {3})):
        import_script(build.desk, tmp_path, export(SHARE | gts), replace=True)

        with build.desk.store.read() as db:
            assert spin_offs.days_of(db, 50) == set(map(day, days))
