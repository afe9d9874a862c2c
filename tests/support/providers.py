"""Yahoo, Twelve Data, the ECB and a host of CSV files on loopback, each in its own format."""

import json
import socket
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from sqlalchemy import select

from gtdesk import clock
from gtdesk.desk import connectors
from gtdesk.desk.connectors import Assignment
from gtdesk.market.codes import Feed
from gtdesk.store.schema.market import price
from tests.support.web import Reply, web_server

TWELVE_DATA_KEY = "k3y-for-twelve"
_NAMES = ("YAHOO", "TWELVE_DATA", "ECB", "SIX", "XETRA", "ONVISTA", "FRANKFURTER", "FRED")
_NAMES += ("DIVVYDIARY",)


@dataclass
class Listed:
    """What the providers know of a symbol. They serve no day that has not begun."""

    closes: dict  # by date; None is a day without a price
    currency: str = "CHF"
    zone: str = "Europe/Zurich"
    splits: dict = field(default_factory=dict)  # by date: old and new units
    dividends: dict = field(default_factory=dict)
    paid_in: dict = field(default_factory=dict)  # by date, where a dividend has its own currency
    earnings_on: date | None = None

    def between(self, first, end):
        today = clock.now().astimezone(ZoneInfo(self.zone)).date()
        return sorted(day for day in self.closes if first <= day < end and day <= today)

    def opening(self, day):
        return int(datetime.combine(day, time(9, 30), ZoneInfo(self.zone)).timestamp())

    def adjust(self, day, old, new):
        for earlier in (each for each in self.closes if each < day):
            self.closes[earlier] *= old / new


class Providers:
    def __init__(self, monkeypatch):
        self.symbols = {}
        self.calendar = []  # symbol, date, old and new units
        self.dividend_calendar = {}  # by ex-date: the entries
        self.matches = {}  # by what is searched for
        self.per_euro = {}  # by date, by currency
        self.files = {}
        self.trouble = lambda request: None  # a reply in place of the right one
        self.requests = []
        self._monkeypatch = monkeypatch

    @contextmanager
    def serving(self):
        with web_server(self._answer) as self.address:
            self._point_at(self.address)
            self._monkeypatch.setenv("GTDESK_TWELVE_DATA_KEY", TWELVE_DATA_KEY)
            yield self

    @contextmanager
    def unreachable(self):
        with socket.socket() as not_listening:
            not_listening.bind(("127.0.0.1", 0))
            address = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
            self._point_at(address)
            yield address
        self._point_at(self.address)

    def _point_at(self, address):
        for name in _NAMES:
            self._monkeypatch.setenv(f"GTDESK_{name}_ADDRESS", address)

    def _answer(self, request):
        path, query = request.path, request.query
        name = path.rpartition("/")[2]
        if name == "getcrumb":
            return Reply("crumb")
        if name in ("", "consent"):
            return Reply("", 404)
        self.requests.append(request)
        if reply := self.trouble(request):
            return reply
        if "/chart/" in path:
            return self._chart(name, query)
        if "/quoteSummary/" in path:
            return self._summary(name)
        if path == "/dividends/calendar":
            ex_day = date(*(int(query[part]) for part in ("year", "month", "day")))
            return Reply({"dividends": self.dividend_calendar.get(ex_day, [])})
        if name == "search":
            return Reply({"quotes": self.matches.get(query["q"], []), "news": []})
        if name == "visualization":
            return self._split_calendar(json.loads(request.body))
        if path in ("/time_series", "/quote"):
            return Reply(self._twelve_data(name, query))
        if name.startswith("eurofxref"):
            return Reply(self._ecb(name))
        return Reply(self.files[name]) if name in self.files else Reply("", 404)

    def _chart(self, symbol, query):
        if (listed := self.symbols.get(symbol)) is None:
            error = {"code": "Not Found", "description": "No data found, symbol may be delisted"}
            return Reply({"chart": {"result": None, "error": error}}, 404)
        known = listed.between(date.min, date.max)
        if "range" in query:
            days = known[-int(query["range"][0]) :]
        else:
            span = range(int(query["period1"]), int(query["period2"]))
            days = [day for day in known if listed.opening(day) in span]
        closes = [listed.closes[day] for day in days]
        meta = {
            "currency": listed.currency,
            "symbol": symbol,
            "instrumentType": "EQUITY",
            "exchangeTimezoneName": listed.zone,
            "regularMarketPrice": listed.closes[known[-1]] if known else None,
            "regularMarketTime": listed.opening(known[-1]) + 3600 if known else None,
            "validRanges": ["1d", "5d"],
        }
        if not days:
            result = {"meta": meta, "indicators": {"quote": [{}], "adjclose": [{}]}}
            return Reply({"chart": {"result": [result], "error": None}})
        events = {"splits": {}, "dividends": {}}
        for day, (old, new) in listed.splits.items():
            if days[0] <= day <= days[-1]:
                at = listed.opening(day)
                events["splits"][at] = {"date": at, "numerator": new, "denominator": old}
        for day in days:
            at = listed.opening(day)
            if day in listed.dividends:
                events["dividends"][at] = {"date": at, "amount": listed.dividends[day]}
            if day in listed.paid_in:
                events["dividends"][at]["currency"] = listed.paid_in[day]
        quote = {"close": closes, "open": closes, "high": closes, "low": [0] * len(days)}
        result = {
            "meta": meta,
            "timestamp": [listed.opening(day) for day in days],
            "events": events,
            "indicators": {
                "quote": [quote | {"volume": [close and 1000 for close in closes]}],
                "adjclose": [{"adjclose": [close and close * 0.9 for close in closes]}],
            },
        }
        return Reply({"chart": {"result": [result], "error": None}})

    def _summary(self, symbol):
        day = self.symbols[symbol].earnings_on
        stamps = [datetime.combine(day, time(21), UTC).timestamp()] if day else []
        events = {"calendarEvents": {"earnings": {"earningsDate": stamps}}}
        return Reply({"quoteSummary": {"result": [events], "error": None}})

    def _split_calendar(self, asked):
        first, last = (each["operands"][1] for each in asked["query"]["operands"])
        rows = [
            [symbol, "Company", f"{day}T04:00:00.000Z", False, old, new]
            for symbol, day, old, new in self.calendar
            if first <= str(day) <= last
        ]
        labels = (
            "Symbol",
            "Company",
            "Payable On",
            "Optionable?",
            "Old Share Worth",
            "Share Worth",
        )
        document = {
            "columns": [{"label": label, "type": "STRING"} for label in labels],
            "rows": rows[asked["offset"] :][: asked["size"]],
        }
        return Reply({"finance": {"result": [{"documents": [document]}], "error": None}})

    def _twelve_data(self, name, query):
        def error(code, message):
            return {"code": code, "message": message, "status": "error"}

        def bar(day):
            close = listed.closes[day]
            return {"datetime": str(day), "close": close and f"{close:.5f}", "volume": "1000"}

        if query["apikey"] != TWELVE_DATA_KEY:
            return error(401, f"**apikey** {query['apikey']} is incorrect or not specified.")
        if (listed := self.symbols.get(query["symbol"])) is None:
            return error(404, f"**symbol** not found: {query['symbol']}.")
        if name == "quote":
            *_earlier, before, day = listed.between(date.min, date.max)
            times = {"timestamp": listed.opening(day), "last_quote_at": listed.opening(day) + 3600}
            previous = bar(before)["close"]
            return bar(day) | times | {"currency": listed.currency, "previous_close": previous}
        days = listed.between(*(date.fromisoformat(query[k]) for k in ("start_date", "end_date")))
        if not days:
            return error(400, "No data is available on the specified dates.")
        values = [bar(day) for day in reversed(days)][: int(query["outputsize"])]
        return {"meta": {"currency": listed.currency}, "values": values, "status": "ok"}

    def _ecb(self, name):
        published = (clock.now() - timedelta(hours=15)).date()
        days = sorted((day for day in self.per_euro if day <= published), reverse=True)
        if "90d" in name:
            days = [day for day in days if (published - day).days <= 90]
        cubes = "".join(
            f"<Cube time='{day}'>"
            + "".join(f"<Cube currency='{c}' rate='{r}'/>" for c, r in self.per_euro[day].items())
            + "</Cube>"
            for day in (days[:1] if "daily" in name else days)
        )
        return (
            "<gesmes:Envelope xmlns:gesmes='http://www.gesmes.org/xml/2002-08-01'"
            " xmlns='http://www.ecb.int/vocabulary/2002-08-01/eurofxref'>"
            f"<Cube>{cubes}</Cube></gesmes:Envelope>"
        )


def connect(desk, instrument_id, connector, symbol="", feeds=(Feed.HISTORY,)):
    """Assign a connector as a user does, which queues the loads."""
    connectors.assign(desk, [Assignment(instrument_id, f, connector.id, symbol) for f in feeds])


def stored_closes(desk, instrument_id):
    with desk.store.read() as db:
        theirs = select(price.c.day, price.c.close).filter_by(instrument_id=instrument_id)
        return dict(db.execute(theirs.order_by(price.c.day)).all())
