"""Definitions from an import or the editor, run by the real client behind its guard."""

import base64
from datetime import UTC, date, datetime
from urllib.parse import parse_qs

import pytest

from gtdesk import clock
from gtdesk.desk import changes, connectors, generic_connectors, importing
from gtdesk.desk.generic_connectors import Permission
from gtdesk.errors import DeskError
from gtdesk.market.generic import documents, extraction, patterns
from gtdesk.market.generic.definition import Endpoint
from gtdesk.store.schema.calendars import exchange
from tests.support import DATA
from tests.support.generic import DEFINITION, define, generic_web
from tests.support.ledger import day, travel_to
from tests.support.market import weekdays
from tests.support.problems import found
from tests.support.providers import connect, stored_closes
from tests.support.running import work_off_here
from tests.support.web import Reply

IMPORTED = """
INSERT INTO `generic_connector_def`(`id_generic_connector`, `short_id`, `readable_name`,
`domain_url`, `activated`) VALUES (3, 'shop', 'Price shop', 'https://shop.example/', 1);
INSERT INTO `generic_connector_endpoint`(`id_endpoint`, `id_generic_connector`, `feed_support`,
`instrument_type`, `url_template`, `response_format`, `date_format_type`, `date_format_pattern`,
`number_format`, `csv_delimiter`, `endpoint_options`) VALUES
(5, 3, 'FS_HISTORY', 'SECURITY', 'csv?s={ticker}&to={toDate}&apikey={apiKey}', 2, 3, 'dd.MM.yyyy',
2, ';', 1);
INSERT INTO `generic_connector_field_mapping`(`id_field_mapping`, `id_endpoint`, `target_field`,
`source_expression`, `csv_column_index`) VALUES (1, 5, 'date', 'd', 0), (2, 5, 'close', 'c', 1);
INSERT INTO `generic_connector_http_header`(`id_http_header`, `id_generic_connector`,
`header_name`, `header_value`) VALUES (1, 3, 'Authorization', 'Bearer hunter2');
INSERT INTO `securitycurrency`(`id_securitycurrency`, `dtype`) VALUES (2, 'S');
INSERT INTO `security`(`id_securitycurrency`, `name`, `currency`, `active_to_date`,
`id_stockexchange`, `id_asset_class`, `id_link_securitycurrency`, `formula_prices`) VALUES
(2, 'Half', 'KWD', '2099-12-31', 1, 1, 1, 'o / 2');
"""
TOKEN = """
token:
  seed: {url: 'https://www.shop.example/', regex: 'seed = `(.*?)`'}
  login:
    url: https://shop.example/login
    body: SAML={seedValue}
    contentType: application/x-www-form-urlencoded
    base64EncodeSeed: true
    jwtPath: auth.token
    sessionPath: sid
  refresh: {url: 'https://shop.example/refresh', sidHeader: sid}
headers: {jwt: '{apiKey}'}
"""


@pytest.fixture
def site(monkeypatch):
    with generic_web(monkeypatch) as site:
        yield site


def page(closes):
    return Reply({"data": [{"day": str(each), "values": [closes[each]]} for each in closes]})


def load(market, text=DEFINITION, symbol="abc", **values):
    id_ = market.security(**{"active_from": day(2), **values})
    connect(market.desk, id_, define(market.desk, text), symbol)
    return id_, work_off_here(market.desk)[0].summary


def test_an_imported_definition_calls_nobody_until_it_is_allowed_and_has_its_key(
    desk, site, tmp_path, monkeypatch
):
    clock.travel_to(datetime(2024, 5, 28, 12, tzinfo=UTC))
    export = (DATA / "yahoo-cases" / "kuwait-fils" / "gt_data.sql").read_text()
    export = export.replace("datafeed.yahoo", "datafeed.shop")
    export = export.replace("INSERT INTO user_role", f"{IMPORTED}INSERT INTO user_role")
    (tmp_path / "gt_data.sql").write_text(export)
    site.answer = lambda request: Reply('Tag;Kurs\n24.05.2024;"1.200,5"\n25.05.2024;1\nEnde')
    importing.import_file(desk, tmp_path / "gt_data.sql")

    summaries = " ".join(row.summary for row in work_off_here(desk))
    assert "Price shop may call shop.example once you allow that" in summaries
    assert (site.requests, connectors.feeds_of(desk, 1)[0].listing.failures) == ([], 0)
    assert len(found(desk, "CONNECTOR_NOT_ALLOWED")) == 1
    (row,) = generic_connectors.listed(desk)
    assert row.lacks_key
    assert "hunter2" not in row.text

    monkeypatch.setenv("GTDESK_GENERIC_SHOP_KEY", "k3y")
    generic_connectors.allow(desk, Permission("shop", row.unallowed_hosts))
    work_off_here(desk)

    assert stored_closes(desk, 1) == {date(2024, 5, 24): 1200.5}
    assert stored_closes(desk, 2) == {date(2024, 5, 24): 600.25}
    assert site.requests[0].query == {"s": "DEMO", "to": "27.05.2024", "apikey": "k3y"}
    assert site.requests[0].headers["Authorization"] == "Bearer k3y"
    assert found(desk, "CONNECTOR_NOT_ALLOWED") == []


def test_pages_follow_each_other_and_pence_become_pounds(market, site):
    closes = weekdays(2, 11)
    site.answer = lambda request: page(
        dict([each for each in closes.items() if str(each[0]) >= request.query["from"]][:3])
    )
    market.execute(exchange.update().filter_by(mic="XLON").values(mic=None))
    market.execute(exchange.update().filter_by(id=market.exchange_id).values(mic="XLON"))

    id_, _result = load(market, f"{DEFINITION}  page_size: 3\nminor_units: true", currency="GBP")

    assert market.stored(id_) == {each: close / 100 for each, close in closes.items()}
    assert [request.path for request in site.requests] == ["/closes/ABC"] * 3


def test_trading_days_between_two_trades_get_the_earlier_close(market, site):
    site.answer = lambda request: page({day(5): 10, day(6): None, day(10): 11})

    id_, _result = load(market, f"{DEFINITION}fill_gaps: true")

    assert market.stored(id_) == {day(5): 10, day(6): 10, day(9): 10, day(10): 11}


def test_a_token_is_fetched_renewed_and_fetched_again_when_refused(market, site):
    def answer(request):
        if request.path == "/":
            return Reply("<script>seed = `a\n+b`</script>")
        if request.path == "/login":
            assert parse_qs(request.body)[b"SAML"] == [base64.b64encode(b"a\n+b")]
            return Reply({"auth": {"token": f"t{len(site.requests)}"}, "sid": "s"})
        if request.path == "/refresh":
            return Reply({"auth": {"token": f"renewed by {request.headers['sid']}"}})
        if request.headers["jwt"] == "t2":
            return Reply("", 401)
        travel_to(12, hour=11)
        return page({day(2): 10} if request.query["from"] == str(day(2)) else {day(11): 11})

    site.answer = answer
    id_, _result = load(market, f"{DEFINITION}  page_size: 1{TOKEN}")

    assert market.stored(id_) == {day(2): 10, day(11): 11}
    asked = [each.headers["jwt"] or each.path for each in site.requests]
    assert asked == ["/", "/login", "t2", "/", "/login", "t5", "/refresh", "renewed by s"]


@pytest.mark.parametrize(
    ("old", "new", "reply", "cause", "requests"),
    [
        ("shop.example", "intranet.example", None, "not on the public web", 0),
        ("example/\n", "example\n", None, "does not name the host shop.examplecloses", 0),
        ("", "", Reply("", 302, {"Location": "https://other.example/"}), "does not name", 1),
        ("", "", Reply("", 302, {"Location": "http://shop.example/"}), "Only plain https", 1),
        ("", "", Reply("<html>"), "not JSON", 1),
        ("", "", Reply({"moved": []}), "“data” finds nothing", 1),
        ("", "", Reply({"data": [{"date": "2026-03-02"}]}), "No row of the reply", 1),
    ],
)
def test_a_wrong_host_or_reply_is_named(market, site, old, new, reply, cause, requests):
    site.answer = lambda request: reply

    id_, result = load(market, DEFINITION.replace(old, new))

    assert cause in result
    assert (market.stored(id_), len(site.requests)) == ({}, requests)


def test_a_broken_feed_is_tried_mended_and_put_back(market, site):
    site.answer = lambda request: Reply({"rows": [{"day": str(day(11)), "values": [7]}]})
    id_, _result = load(market)
    (before,) = generic_connectors.listed(market.desk)
    mended = before.text.replace("data_path: data", "data_path: rows")

    assert "finds nothing" in str(generic_connectors.try_it(market.desk, before.text, id_, "a")[0])
    assert generic_connectors.try_it(market.desk, mended, id_, "a").closes[0].close == 7
    assert (market.stored(id_), market.failures(id_)) == ({}, 1)
    with pytest.raises(DeskError, match="once you allow"):
        generic_connectors.try_it(market.desk, mended.replace("shop.ex", "new.ex"), id_, "a")
    with pytest.raises(DeskError, match="cannot be deleted"):
        generic_connectors.delete(market.desk, [before])

    generic_connectors.save(market.desk, mended, "shop")
    work_off_here(market.desk)
    assert market.stored(id_) == {day(11): 7}

    changes.undo(market.desk, changes.to_undo(market.desk).id)
    assert generic_connectors.listed(market.desk)[0].text == before.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: [", "Line 1 is not valid YAML"),
        ("a: &a [1]\nb: *a", "aliases"),
        ("words", "at its top"),
        (DEFINITION.replace("https", "http"), "at address"),
        (DEFINITION.replace("format", "formats"), "at endpoints > 1 > format"),
        (DEFINITION.replace("date: day, ", ""), "The fields lack date"),
        (DEFINITION.replace("?from", "?apikey=hunter2&from"), "belongs in the keyring"),
        (DEFINITION + "headers: {X-Api-Key: hunter2}", "belongs in the keyring"),
        (DEFINITION.replace("id: shop", "id: yahoo"), "exists already"),
    ],
)
def test_a_faulty_definition_is_refused(local_desk, text, cause):
    with pytest.raises(DeskError, match=cause):
        generic_connectors.save(local_desk, text)


PAGE = "<p id=q>CHF <b>1'234.50</b> (+3) <i>1'230</i></p>"


@pytest.mark.parametrize(
    ("settings", "reply"),
    [
        ("json, structure: object, fields: {last: a.1}", '{"a": [0, "1,234.5"]}'),
        ("json, structure: parallel arrays, fields: {last: c}", '{"c": [1234.5, 1]}'),
        (
            "json, structure: rows, names_path: n, data_path: d, fields: {last: c},"
            " status_path: ok, status_ok: 200",
            '{"ok": 200, "n": ["o", "c"], "d": [[1, 1234.5]]}',
        ),
        (r"csv, delimiter: '\t', fields: {last: {column: 1, divisor: 10}}", "h\nx\t12345"),
        ("html, numbers: swiss, extraction: selectors, fields: {last: '#q b'}", PAGE),
        (r"html, numbers: swiss, selector: p, pattern: 'CHF (\S+)', fields: {last: 1}", PAGE),
        (
            "html, numbers: swiss, selector: p, remove: CHF, extraction: split,"
            " fields: {last: {column: 0}}",
            PAGE,
        ),
    ],
)
def test_each_format_gives_its_figure(settings, reply):
    text = f"{{feed: last price, instruments: securities, path: p, format: {settings}}}"
    endpoint = Endpoint(**documents.from_yaml(text))

    assert extraction.figure(endpoint, extraction.rows_in(endpoint, reply)[0], "last") == 1234.5


@pytest.mark.parametrize(("seconds", "meant"), [(-315_619_200, date(1960, 1, 1)), (1e30, None)])
def test_a_day_in_seconds_may_lie_before_1970(seconds, meant):
    text = "{feed: history, instruments: pairs, path: p, format: csv, dates: seconds, fields: %s}"
    endpoint = Endpoint(**documents.from_yaml(text % "{date: 0, close: 1}"))

    assert extraction.day_of(endpoint, {"date": seconds}) == meant


@pytest.mark.parametrize(
    ("path", "value"),
    [("Kurs (€).0", 0), ("Kurs (€).1.2024", ""), ('a"[*]', 7), ("Kurs (€).2.x", None), ("0", None)],
)
def test_a_path_takes_keys_as_they_are(path, value):
    assert extraction.value_at({"Kurs (€)": [0, {"2024": ""}], 'a"[*]': 7}, path) == value


@pytest.mark.parametrize("use", ["pattern", "remove", "extraction: split, split_at"])
def test_an_expression_that_never_ends_is_given_up(use, monkeypatch):
    monkeypatch.setattr(patterns, "MOST_SECONDS", 0.05)
    text = (
        "{feed: last price, instruments: securities, path: p, format: html, selector: p,"
        f" {use}: '(1|11)+$', fields: {{last: 1}}}}"
    )

    with pytest.raises(DeskError, match="takes too long"):
        extraction.rows_in(Endpoint(**documents.from_yaml(text)), f"<p>{'1' * 90} CHF</p>")
