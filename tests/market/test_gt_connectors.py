"""SIX, Xetra, onvista, Frankfurter and FRED, against small replies in each provider's format."""

from datetime import UTC, date, datetime, time, timedelta

import pytest
from sqlalchemy import select

from gtdesk.errors import DeskError
from gtdesk.market.codes import Feed
from gtdesk.market.connectors import Identifiers
from gtdesk.market.connectors.frankfurter import FRANKFURTER
from gtdesk.market.connectors.fred import FRED
from gtdesk.market.connectors.onvista import ONVISTA
from gtdesk.market.connectors.six import SIX
from gtdesk.market.connectors.xetra import XETRA
from gtdesk.market.connectors.yahoo import YAHOO
from gtdesk.market.dividends import dividends_of
from gtdesk.store.schema.market import instrument, split
from tests.support.ledger import day
from tests.support.market import weekdays
from tests.support.providers import connect
from tests.support.running import work_off_here
from tests.support.web import Reply

ISIN = "CH0038863350"
SYMBOLS = {
    SIX: f"{ISIN}CHF4",
    XETRA: ISIN,
    ONVISTA: "STOCK/1/eod_history?idNotation=2",
    FRED: "DGS3MO",
}
CLOSES = weekdays(2, 11)


def digits(some_day):
    return int(f"{some_day:%Y%m%d}")


def stamp(some_day, hour=0):
    return int(datetime.combine(some_day, time(hour), UTC).timestamp())


def fed_by(market, connector, answer, **values):
    market.providers.trouble = answer
    if connector is FRANKFURTER:
        id_ = market.pair("KRW", "USD")
    else:
        id_ = market.security(name="A", **{"active_from": day(2), **values})
    market.feed(id_, connector, SYMBOLS.get(connector))
    return id_


def last_price(market, id_):
    with market.desk.store.read() as db:
        columns = instrument.c["last_price", "quoted_at", "day_low"]
        return tuple(db.execute(select(*columns).filter_by(id=id_)).one())


@pytest.fixture(autouse=True)
def fred_key(monkeypatch):
    monkeypatch.setenv("GTDESK_FRED_KEY", "k3y-for-fred")


def six(request):
    if request.path.endswith("movie.json"):
        row = [digits(day(11)), 112.5, 111, "", "", 40]
        return Reply({"delayedDateTime": f"{day(11):%Y%m%d}T18:28:17.313", "rowData": [row]})
    if request.path.endswith("dividend.json"):
        paid = [(day(9), 1.0), (day(3), 3.0), (day(3), 1.0)]
        items = [{"exDividendDate": digits(d), "value": v, "currency": "CHF"} for d, v in paid]
        return Reply({"itemList": items})
    days = {**CLOSES, day(12): 1.0}  # today's is unfinished
    data = {"Date": list(map(digits, days)), "Close": list(days.values())}
    return Reply({"valors": [{"data": data | {"Open": [None] * len(days)}}]})


def test_the_price_update_loads_closes_and_the_last_price_from_six(market):
    id_ = fed_by(market, SIX, six)

    assert "1 last price." in market.perform()

    assert market.stored(id_) == CLOSES
    assert last_price(market, id_) == (
        112.5,
        datetime.combine(day(11), time(17, 28, 17), UTC),
        None,
    )
    assert market.providers.requests[0].query["where"] == f"ValorId={ISIN}CHF4"


def test_sixs_dividends_are_unadjusted(market):
    id_ = fed_by(market, SIX, six)
    market.execute(split.insert().values(security_id=id_, day=day(5), old_units=1, new_units=4))
    connect(market.desk, id_, SIX, SYMBOLS[SIX], [Feed.DIVIDENDS])
    work_off_here(market.desk)

    with market.desk.store.read() as db:
        paid = {each.paid.ex_day: each.paid.amount for each in dividends_of(db, id_)}
    assert paid == {day(3): 4.0, day(9): 1.0}


def test_six_refuses_another_currency_and_a_symbol_of_another_form(market):
    id_ = fed_by(market, SIX, six, currency="USD")

    assert "quoted in CHF, but the security is in USD" in market.perform()
    with pytest.raises(DeskError, match="an ISIN, a currency and a digit"):
        connect(market.desk, id_, SIX, "NESN")


def test_xetra_is_asked_in_decades_and_once_more_after_no_data(market):
    def xetra(request):
        if "isin" in request.query:
            moment = f"{day(11)}T17:35:00+01:00"
            return Reply({"lastPrice": 112, "dayLow": 110, "timestampLastPrice": moment})
        since, until = int(request.query["from"]), int(request.query["to"])
        assert until - since < 3652 * 86400
        days = [each for each in CLOSES if since <= stamp(each) < until]
        if not days or until % 2 == 0:
            return Reply({"s": "no_data"})
        figures = {"t": list(map(stamp, days)), "c": [CLOSES[each] for each in days]}
        return Reply({"s": "ok", "v": [None, *[0.5] * (len(days) - 1)], **figures})

    id_ = fed_by(market, XETRA, xetra, active_from=date(2010, 1, 4))
    market.perform()

    assert market.stored(id_) == CLOSES
    assert last_price(market, id_) == (112, datetime.combine(day(11), time(16, 35), UTC), 110)
    assert market.providers.requests[0].query["symbol"] == f"XETR:{ISIN}"


def test_onvistas_pages_leave_no_day_out(market):
    closes = weekdays(-2000, 11, lambda number: 100.0)

    def onvista(request):
        first, (unit, count) = (
            date.fromisoformat(request.query["startDate"]),
            request.query["range"],
        )
        end = first + timedelta(days=int(count) * {"M": 30, "Y": 365}[unit])
        days = [each for each in closes if first <= each < end]
        stamps = [stamp(each, 12) for each in days]
        return Reply({"isoCurrency": "CHF", "datetimeLast": stamps, "last": [100] * len(days)})

    id_ = fed_by(market, ONVISTA, onvista, active_from=day(-2000))
    market.perform()

    assert market.stored(id_) == closes
    assert [each.query["range"] for each in market.providers.requests] == ["Y5", "Y1"]


def test_a_small_rate_of_frankfurter_is_the_inverse_of_the_large_one(market):
    def frankfurter(request):
        rate = 0.00072 if request.query["base"] == "KRW" else 1379.84
        return Reply([{"date": str(day(11)), "rate": rate}])

    id_ = fed_by(market, FRANKFURTER, frankfurter)
    market.perform()

    assert market.stored(id_) == {day(11): pytest.approx(0.00072472, abs=1e-8)}


def test_freds_percentages_become_fractions(market):
    values = {day(2): "5.25", day(3): ".", day(4): "5.3", day(5): "-0.5", day(6): "0"}
    listed = [{"date": str(each), "value": value} for each, value in values.items()]
    id_ = fed_by(market, FRED, lambda request: Reply({"observations": listed}), instrument_kind=10)
    market.perform()

    assert market.stored(id_) == {day(2): 0.0525, day(4): 0.053, day(5): -0.005, day(6): 0}


def test_fred_needs_no_key_and_a_page_is_not_taken_for_no_data(market, monkeypatch):
    monkeypatch.delenv("GTDESK_FRED_KEY")
    id_ = fed_by(market, FRED, lambda request: Reply("<html>a,b</html>"), instrument_kind=10)
    assert "expected format" in market.perform()

    text = f"observation_date,DGS3MO\r\n{day(2)},-0.75\r\n{day(3)},\r\n{day(4)},.\r\n{day(5)},1\r\n"
    market.providers.trouble = lambda request: Reply(text)
    market.perform()

    assert market.stored(id_) == {day(2): -0.0075, day(5): 0.01}
    assert market.providers.requests[-1].query["id"] == "DGS3MO"


def test_frankfurter_serves_a_pair_of_the_pacific_service(market):
    market.providers.trouble = lambda request: Reply([{"date": str(day(11)), "rate": 1.25}])
    id_ = market.pair("GBP", "USD")
    market.change(id_, history_connector="gt.datafeed.fxubc")
    market.perform()

    assert market.stored(id_) == {day(11): 1.25}


def refusal(message, status=400):
    return Reply({"error_message": message}, status)


@pytest.mark.parametrize(
    ("connector", "reply", "cause", "counts"),
    [
        (SIX, Reply({"valors": [], "delayedDateTime": "", "rowData": []}), "does not know", 1),
        (SIX, Reply({"valors": [{"data": {"Date": [20261340], "Close": [1]}}]}), "format", 1),
        (XETRA, Reply({"s": "error"}), "expected format", 1),
        (XETRA, Reply({"s": "ok", "t": [0, 86400], "c": [1]}), "expected format", 1),
        (ONVISTA, Reply("", 429), "request limit", 0),
        (ONVISTA, Reply({"datetimeLast": [], "last": [], "isoCurrency": "EUR"}), "in EUR", 1),
        (FRANKFURTER, refusal("invalid currency", 422), "does not know", 1),
        (FRED, refusal("The value for variable api_key is not registered."), "refuses the key", 0),
        (FRED, refusal("The series does not exist."), "does not know", 1),
        (FRED, refusal("", 500), "status 500", 1),
    ],
)
def test_a_failure_is_named_and_never_passes_for_no_data(market, connector, reply, cause, counts):
    id_ = fed_by(market, connector, lambda request: reply)

    assert cause in market.perform()
    assert (market.stored(id_), market.failures(id_)) == ({}, counts)


@pytest.mark.parametrize(
    ("connector", "ticker", "mic", "symbol"),
    [
        (YAHOO, "BP.", "XLON", "BP.L"),
        (YAHOO, "BT.A", "XLON", "BT-A.L"),
        (SIX, None, "XSWX", f"{ISIN}CHF4"),
        (SIX, None, "XLON", None),
        (XETRA, None, "XFRA", ISIN),
    ],
)
def test_suggested_symbols(connector, ticker, mic, symbol):
    assert connector.suggest_symbol(Identifiers(ticker, ISIN, "CHF", mic)) == symbol
