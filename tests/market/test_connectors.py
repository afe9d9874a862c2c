"""Each connector's real client against a server that speaks its provider's format."""

from datetime import UTC, datetime, timedelta

import pytest

from gtdesk import clock, web
from gtdesk.desk import connectors, tasks
from gtdesk.engine.worker import WorkerRun
from gtdesk.market import last_prices
from gtdesk.market.codes import Feed, InstrumentKind
from gtdesk.market.connectors.csv_file import CSV
from gtdesk.market.connectors.ecb import ECB
from gtdesk.market.connectors.twelve_data import TWELVE_DATA, TWELVE_DATA_PACE
from gtdesk.market.connectors.units import Units
from gtdesk.market.connectors.yahoo import YAHOO, next_earnings_date
from gtdesk.market.feeds import listing_of
from gtdesk.market.prices import Quote
from gtdesk.market.symbols import suggested_symbols
from gtdesk.queue import State, task_type
from gtdesk.store.schema.calendars import exchange
from gtdesk.store.schema.market import instrument, price
from gtdesk.store.schema.tasks import task
from gtdesk.tasks.prices import LOAD_ECB_RATES, UPDATE_PRICES
from tests.support.ledger import day, travel_to
from tests.support.market import weekdays
from tests.support.providers import TWELVE_DATA_KEY, Listed, connect
from tests.support.running import log_of, queue, work_off, work_off_here
from tests.support.web import STALL, Reply

BY_SYMBOL = pytest.mark.parametrize("connector", [YAHOO, TWELVE_DATA], ids=lambda c: c.id)
ALL = pytest.mark.parametrize("connector", [YAHOO, TWELVE_DATA, ECB, CSV], ids=lambda c: c.id)


def fed_by(market, connector):
    """An instrument for which this connector has the closes `weekdays(2, 11)`."""
    closes = weekdays(2, 11)
    if connector is ECB:
        market.providers.per_euro = {each: {"CHF": close} for each, close in closes.items()}
        market.feed(id_ := market.pair("EUR", "CHF"), ECB)
    elif connector is CSV:
        lines = "".join(f"{each},{close}\n" for each, close in closes.items())
        market.providers.files["a.csv"] = f"date,close\n{lines}"
        address = market.providers.address.replace("//", "//me:hunter2@")
        market.feed(id_ := market.security(name="A"), CSV, f"{address}/a.csv?token=hunter2")
    else:
        id_ = market.share("A", closes, connector)
    return id_


def within_a_task(market, work):
    """What `work(run)` returns."""
    returned = []
    type_ = task_type(77, title="", description="")(lambda run: returned.append(work(run)) or "")
    market.desk.catalogue._types[77] = type_
    market.perform(type_)
    return returned[0]


@ALL
@pytest.mark.parametrize(
    ("reply", "cause", "counts"),
    [
        (Reply("Too Many Requests", 429), "request limit", False),
        (Reply("<html>Service Unavailable</html>", 503), "status 503", True),
        (Reply("<html><body>Will be back</body></html>"), "expected format|a web page", True),
        (STALL, "did not answer in time", True),
    ],
    ids=["429", "503", "page", "stall"],
)
def test_a_failure_is_told_apart_and_the_next_run_recovers(
    market, monkeypatch, connector, reply, cause, counts
):
    id_ = fed_by(market, connector)
    market.providers.trouble = lambda request: reply
    with monkeypatch.context() as patch:
        if reply is STALL:
            patch.setitem(vars(connector), "timeout_seconds", 0.3)
        result = market.perform()

    assert any(words in result for words in cause.split("|")), result
    assert "hunter2" not in result
    assert TWELVE_DATA_KEY not in result
    assert (market.stored(id_), market.failures(id_)) == ({}, int(counts))
    assert (UPDATE_PRICES.id in market.waiting()) is not counts

    market.providers.trouble = lambda request: None
    market.perform()
    assert weekdays(2, 11).items() <= market.stored(id_).items()
    assert market.failures(id_) == 0


@ALL
def test_offline_counts_against_no_connector_and_the_task_comes_again(market, connector):
    id_ = fed_by(market, connector)
    with market.providers.unreachable() as address:
        if connector is CSV:
            market.feed(id_, CSV, f"{address}/a.csv")
        assert "accepts no connection" in market.perform()
    assert market.failures(id_) == 0
    assert market.waiting() == [UPDATE_PRICES.id]


@pytest.mark.parametrize(
    ("connector", "broken"),
    [(TWELVE_DATA, "twelve_data.Units.for_prices"), (YAHOO, "yahoo.client.address_override")],
)
def test_a_bug_of_ours_fails_the_run_with_its_trace_and_counts_against_nobody(
    market, monkeypatch, connector, broken
):
    id_, sound = fed_by(market, connector), fed_by(market, ECB)
    monkeypatch.setattr(f"gtdesk.market.connectors.{broken}", None)

    assert "TypeError: 'NoneType' object is not callable" in market.perform(ends=State.FAILED)

    (trace,) = market.rows(task, "short_trace", state=State.FAILED.value)
    assert "gtdesk/market/connectors/" in trace[0].replace("\\", "/")
    assert market.failures(id_) == 0
    assert "has a bug" in connectors.feeds_of(market.desk, id_)[0].cause
    assert weekdays(2, 11).items() <= market.stored(sound).items()


@pytest.mark.parametrize(
    "body",
    ["[]", "{}", '{"values": [{}]}', '{"values": [{"datetime": "2026-03-02", "close": "x"}]}'],
)
def test_json_of_another_shape_is_the_providers_fault(market, body):
    id_ = fed_by(market, TWELVE_DATA)
    market.providers.trouble = lambda request: Reply(body)
    assert "not in the expected format" in market.perform()
    assert market.failures(id_) == 1


def test_yahoo_names_a_pair_by_its_currencies(market):
    for source, symbol in (("BTC", "BTC-USD"), ("CHF", "CHFUSD=X")):
        market.providers.symbols[symbol] = Listed(weekdays(2, 6))
        market.feed(id_ := market.pair(source, "USD"), YAHOO)
        market.perform()
        assert market.stored(id_) == weekdays(2, 6)


def test_in_tests_yahoo_has_no_way_out(market, monkeypatch):
    asked = []

    def refuse(host):
        asked.append(host)
        raise web.Offline(host)

    monkeypatch.setattr(web, "check_allowed", refuse)
    market.share("UNASKED", weekdays(2, 11))
    assert "may be offline" in market.perform()
    assert asked
    assert market.providers.requests == []


@BY_SYMBOL
def test_pence_nulls_and_the_unfinished_day(market, connector):
    closes = weekdays(2, 12, lambda n: 1234.5 + n) | {day(4): None}
    id_ = market.share("A.L", closes, connector, currency="GBP", listed={"currency": "GBp"})
    market.perform()

    expected = weekdays(2, 11, lambda n: (1234.5 + n) / 100)
    del expected[day(4)]
    assert market.stored(id_) == pytest.approx(expected)
    assert market.rows(price, "low", "volume", day=day(2)) == [(None, 1000)]


@BY_SYMBOL
def test_no_data_is_no_failure_but_an_unknown_symbol_or_another_currency_is(market, connector):
    empty = market.share("EMPTY", {day(-30): 1.0}, connector)
    gone = market.share("GONE", {}, connector)
    foreign = market.share("US", weekdays(2, 11), connector, listed={"currency": "USD"})
    good = market.share("GOOD", weekdays(2, 11), connector)
    del market.providers.symbols["GONE"]
    market.change(empty, history_failures=2)

    result = market.perform()

    assert "8 closes for 1 instrument." in result
    assert "GONE" in result
    assert "US" in result
    assert [market.failures(each) for each in (empty, gone, foreign, good)] == [0, 1, 1, 0]
    causes = [connectors.feeds_of(market.desk, each)[0].cause for each in (gone, foreign)]
    assert causes == [
        f"{connector.name} does not know the symbol GONE.",
        "US is quoted in USD, but the security is in CHF.",
    ]


def test_cents_are_divided_but_the_points_of_an_index_are_not(market):
    ids = [market.security("ZAR", instrument_kind=kind) for kind in (0, int(InstrumentKind.INDEX))]
    with market.desk.store.read() as db:
        units = [Units.for_prices(listing_of(db, Feed.HISTORY, id_), "ZAc") for id_ in ids]
    assert [each.price(1250) for each in units] == [12.5, 1250]


def test_yahoos_days_are_the_exchanges_own(market):
    """In Auckland a session opens on the day before in UTC."""
    id_ = market.share("A.NZ", weekdays(2, 11), listed={"zone": "Pacific/Auckland"})
    market.perform()
    assert market.stored(id_) == weekdays(2, 11)


@BY_SYMBOL
def test_a_last_price_is_fetched_and_stored(market, connector):
    closes = {day(10): 90.0, day(11): 1000.0, day(12): 1100.0}
    id_ = market.share("A.L", closes, connector, currency="GBP", listed={"currency": "GBp"})
    unfed = market.security(name="Unfed")

    quotes = within_a_task(market, lambda run: last_prices.refresh(run, [id_, unfed]))

    moment = datetime(2026, 3, 12, 9, 30, tzinfo=UTC)
    assert quotes[id_][:3] == Quote(11.0, moment, 10.0)[:3]
    assert str(quotes[unfed]) == "Unfed has no connector for this."
    stored = market.rows(instrument, "last_price", "quoted_at", "change_percent", id=id_)
    assert stored == [(11.0, moment, pytest.approx(10))]


def test_yahoo_symbols_and_the_next_earnings_date(market):
    market.execute(exchange.update().filter_by(id=market.exchange_id).values(mic="XWBO"))
    own = market.share("OWN", {}, listed={"earnings_on": day(40)})
    ids = (own, market.security(ticker="omv b"), market.security())
    with market.desk.store.read() as db:
        assert list(suggested_symbols(db, YAHOO, ids).values()) == ["OWN", "OMV-B.VI", ""]
    assert within_a_task(market, lambda run: next_earnings_date(run, "OWN")) == day(40)


def test_twelve_data_is_paged_and_waits_for_its_next_minute(market, monkeypatch):
    closes = weekdays(-9000, 11, lambda n: 10_000.0 + n)
    id_ = market.share("A", closes, TWELVE_DATA, first=-9000)
    market.change(id_, quote_connector=None)
    with market.desk.store.write() as db:
        TWELVE_DATA_PACE.write(db, 1)
    asked_at = []

    def let_a_minute_pass_once_it_says_why(run, done, total, activity=""):
        if "requests per minute for Twelve Data" in activity:
            travel_to(12, 11)

    monkeypatch.setattr(WorkerRun, "progress", let_a_minute_pass_once_it_says_why)
    market.providers.trouble = lambda request: asked_at.append(clock.now())
    market.perform()

    assert market.stored(id_) == closes
    first, second = asked_at
    assert second - first > timedelta(minutes=1)


def test_a_missing_or_refused_key_is_named_and_not_counted(market, monkeypatch):
    id_ = market.share("A", weekdays(2, 11), TWELVE_DATA)
    monkeypatch.delenv("GTDESK_TWELVE_DATA_KEY")
    assert "set GTDESK_TWELVE_DATA_KEY" in market.perform()

    connectors.set_key(market.desk, TWELVE_DATA, "hunter2")
    task_id = queue(market.desk, UPDATE_PRICES)
    work_off(market.desk)
    assert log_of(market.desk, task_id)[-1] == "A: Twelve Data refuses the key."
    assert "hunter2" not in repr(tasks.details(market.desk, task_id))
    assert market.failures(id_) == 0

    connectors.set_key(market.desk, TWELVE_DATA, TWELVE_DATA_KEY)
    market.perform()
    assert market.stored(id_) == weekdays(2, 11)


def test_the_ecb_file_fits_the_gap_and_pairs_are_crossed(market):
    rates = {"CHF": 0.9, "USD": 1.2}
    market.providers.per_euro = dict.fromkeys(weekdays(2, 200), rates)

    def load_on(number):
        travel_to(number, hour=18)
        return market.perform(LOAD_ECB_RATES), market.providers.requests[-1].path.split("/")[-1]

    assert load_on(6) == ("5 new days.", "eurofxref-hist.xml")
    assert load_on(9) == ("1 new day.", "eurofxref-daily.xml")
    assert load_on(11) == ("2 new days.", "eurofxref-hist-90d.xml")
    assert load_on(11 + 89) == ("63 new days.", "eurofxref-hist.xml")
    assert load_on(100 + 88) == ("64 new days.", "eurofxref-hist-90d.xml")

    market.feed(id_ := market.pair("USD", "CHF"), ECB)
    market.feed(unknown := market.pair("XAU", "CHF"), ECB)
    assert "does not know the symbol XAU/CHF" in market.perform()
    assert market.stored(id_) == {day(n): 0.75 for n in range(2, 188)}
    assert market.failures(unknown) == 1

    market.providers.trouble = lambda request: Reply("", 500)
    assert "status 500" in market.perform(LOAD_ECB_RATES, ends=State.FAILED)


def test_a_csv_file_is_read_as_a_spreadsheet_saves_it(market, tmp_path):
    file = tmp_path / "Kurse.csv"
    text = "Kurse Müller AG\r\n\r\nDATUM;Schlusskurs\r\n02.03.2026;1.234,50\r\n03.03.2026;\r\n"
    file.write_text(text + "04.03.2026;1.240,00\r\n", encoding="cp1252")
    market.feed(id_ := market.security(), CSV, str(file))
    market.perform()
    assert market.stored(id_) == {day(2): 1234.5, day(4): 1240.0}

    file.write_text("date,close\n2026-03-05,12\n2026-03-06,twelve\n")
    assert "Line 3: “twelve” is not a number." in market.perform()
    file.write_text("date,close\n03/05/2026,12\n")
    assert "03/05/2026 can be read in two ways" in market.perform()
    file.unlink()
    assert "Kurse.csv cannot be read" in market.perform()
    assert (len(market.stored(id_)), market.failures(id_)) == (2, 3)


def test_the_key_in_a_files_address_stays_out_of_the_store(market):
    market.providers.files["a.csv"] = "date,close\n2026-03-05,12\n"
    address = f"{market.providers.address}/a.csv?apikey="
    connect(market.desk, id_ := market.security(), CSV, address + "s3cret")
    work_off_here(market.desk)
    assert market.stored(id_) == {day(5): 12}
    assert market.providers.requests[-1].query == {"apikey": "s3cret"}
    assert market.rows(instrument, "history_symbol") == [(address + "***",)]

    connect(market.desk, id_, CSV, address.replace("a.csv", "b.csv") + "***")
    assert "enter it again with its password or key" in market.perform()
    assert market.failures(id_) == 0
