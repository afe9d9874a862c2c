"""Yahoo Finance, through yfinance."""

import logging
import re
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, date, timedelta
from fractions import Fraction
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import yfinance
from curl_cffi import CurlECode, CurlOpt, requests
from yfinance.data import YfData
from yfinance.exceptions import YFPricesMissingError, YFRateLimitError, YFTzMissingError

from gtdesk import clock, paths, web
from gtdesk.errors import DeskError
from gtdesk.market.codes import Source
from gtdesk.market.connectors import Caller, Connector, Match
from gtdesk.market.connectors.client import (
    ConnectorClient,
    LimitReached,
    NoLastPrice,
    UnknownSymbol,
    address_override,
)
from gtdesk.market.connectors.units import Units, positive
from gtdesk.market.connectors.yahoo import YAHOO
from gtdesk.market.dividends import Distribution
from gtdesk.market.feeds import Listing
from gtdesk.market.prices import Close, Quote
from gtdesk.market.splits import Split

HOST = "finance.yahoo.com"
CALENDAR_PAGE, CALENDAR_PAGES = 100, 50
MOST_MATCHES = 15
DAY = timedelta(days=1)
CRYPTO_CURRENCIES = frozenset(("BTC", "BNB", "ETH", "ETC", "LTC", "XRP", "ADA", "SOL", "DOT"))

_FIGURES = ("Close", "Open", "High", "Low", "Volume")
_NOT_CONNECTED = (
    CurlECode.COULDNT_RESOLVE_PROXY,
    CurlECode.COULDNT_CONNECT,
    CurlECode.SSL_CONNECT_ERROR,
    CurlECode.PEER_FAILED_VERIFICATION,  # as behind a hotel's login page
)


class _YahooSession(requests.Session):  # type: ignore[type-arg]
    """Yahoo refuses clients that do not look like a browser, so this is no `HttpClient`."""

    client: ConnectorClient  # that of the current run

    def __init__(self) -> None:
        limits = {CurlOpt.MAXFILESIZE: 20 * web.MEGABYTE, CurlOpt.CONNECTTIMEOUT: 10}
        super().__init__(impersonate="chrome", curl_options=limits)
        self.latest = threading.local()  # yfinance hides the status of a reply

    def request(self, method: Any, url: str, *arguments: Any, **options: Any) -> Any:
        if elsewhere := address_override("YAHOO"):
            url = elsewhere + urlsplit(url)._replace(scheme="", netloc="").geturl()
            options["proxies"] = {"all": ""}
        web.check_allowed(urlsplit(url).hostname or "")
        self.client.wait_for_turn(elsewhere or f"https://{HOST}")
        options["timeout"] = YAHOO.timeout_seconds
        reply = super().request(method, url, *arguments, **options)
        self.latest.status = reply.status_code
        return reply


class YahooClient(ConnectorClient):
    def __init__(self, run: Caller, connector: Connector) -> None:
        super().__init__(run, connector)
        self._session = _session()
        self._session.client = self

    def closes(self, listing: Listing, first: date, last: date) -> list[Close]:
        days, facts = self._rows(listing, lambda ticker: _days_between(ticker, first, last))
        if days is None:
            return []
        rows = zip(days.index.date, *(days[name] for name in _FIGURES), strict=True)
        return Units.for_prices(listing, facts["currency"]).closes(rows)

    def quote(self, listing: Listing) -> Quote:
        days, facts = self._history(listing, period="5d")
        units = Units.for_prices(listing, facts.get("currency"))
        price, stamp = units.price(facts.get("regularMarketPrice")), facts.get("regularMarketTime")
        if days is None or not (price and stamp):
            raise NoLastPrice(YAHOO.name)
        moment = stamp.to_pydatetime()
        closes = units.closes(zip(days.index.date, *(days[name] for name in _FIGURES), strict=True))
        earlier = [close.close for close in closes if close.day < moment.date()]
        today = next((each for each in closes if each.day == moment.date()), None)
        return Quote(
            price=price,
            quoted_at=moment.astimezone(UTC),
            previous_close=earlier[-1] if earlier else None,
            **{key: getattr(today, key, None) for key in ("open", "high", "low", "volume")},
        )

    def splits(self, listing: Listing, first: date) -> list[Split]:
        # The history's own column moves a split on a day without trading to the day before.
        listed, _facts = self._rows(listing, lambda ticker: ticker.get_splits())
        factors = () if listed is None else listed.items()
        splits = (_split(moment.date(), 1, factor) for moment, factor in factors)
        return [each for each in splits if each and first <= each.day <= clock.today() + DAY]

    def dividends(self, listing: Listing, first: date) -> list[Distribution]:
        # The history's own column drops the currency of a dividend that is not the listing's.
        paid, facts = self._rows(listing, lambda ticker: ticker.get_dividends())
        if paid is None:
            return []
        found = []
        for moment, row in (paid if paid.ndim == 2 else paid.to_frame("Dividends")).iterrows():
            its_own = row.dropna().get("currency")
            units = Units.of(listing, its_own or facts.get("currency"))
            if moment.date() >= first and (amount := units.price(row["Dividends"])):
                found.append(
                    Distribution(
                        ex_day=moment.date(), pay_day=None, amount=amount, currency=units.currency
                    )
                )
        return found

    def split_calendar(self, first: date, last: date) -> list[tuple[str, Split]]:
        found = []
        with self._asking(""):
            calendars = yfinance.Calendars(
                first.isoformat(), (last + DAY).isoformat(), self._session
            )
            for page in range(CALENDAR_PAGES):
                rows = calendars.get_splits_calendar(
                    limit=CALENDAR_PAGE, offset=page * CALENDAR_PAGE
                )
                for symbol, *_names, moment, _optionable, old, new in rows.itertuples():
                    if (split := _split(moment.date(), old, new)) and split.day <= last:
                        found.append((symbol, split))
                if len(rows) < CALENDAR_PAGE:
                    break
        return found

    def search(self, text: str) -> list[Match]:
        with self._asking(""):
            found = yfinance.Search(
                text, MOST_MATCHES, news_count=0, lists_count=0, session=self._session
            ).quotes
        if self._session.latest.status >= 400:  # of which yfinance makes an empty list
            raise web.bad_status(HOST, str(self._session.latest.status))
        return [
            Match(
                symbol=str(each["symbol"]),
                exchange=str(each.get("exchDisp") or ""),
                name=str(each.get("longname") or each.get("shortname") or ""),
            )
            for each in found
        ]

    def next_earnings_date(self, symbol: str) -> date | None:
        with self._asking(symbol):
            days = self._ticker(symbol).calendar.get("Earnings Date", [])
        return min((day for day in days if day >= clock.today()), default=None)

    def _history(self, listing: Listing, **span: object) -> tuple[Any, Any]:
        return self._rows(listing, lambda ticker: ticker.history(auto_adjust=False, **span))

    def _rows(self, listing: Listing, read: Callable[[Any], Any]) -> tuple[Any, Any]:
        """A frame of the days, or None, and Yahoo's facts about the listing."""
        symbol = _pair_symbol(*listing.pair) if listing.pair else listing.symbol
        with self._asking(symbol):
            ticker = self._ticker(symbol)
            try:
                days = read(ticker)
            except YFPricesMissingError:
                if self._session.latest.status not in (200, 400):  # 400: not listed in those days
                    raise
                return None, {}
            return None if days.empty else days, ticker.get_history_metadata()

    def _ticker(self, symbol: str) -> Any:
        if not re.fullmatch(r"[\w^][\w.=&^-]*", symbol, re.ASCII):  # it becomes part of a path
            raise UnknownSymbol(YAHOO.name, symbol)
        return yfinance.Ticker(symbol, self._session)

    @contextmanager
    def _asking(self, symbol: str) -> Iterator[None]:
        """Turn what yfinance raises into a `DeskError`."""
        # yfinance keeps replies for as long as the worker lives, and so hides a later adjustment.
        YfData.cache_get.cache_clear()
        self._session.latest.status = 200
        try:
            yield
        except DeskError:
            raise
        except Exception as error:
            *_outer, (innermost, _line) = traceback.walk_tb(error.__traceback__)
            if innermost.f_globals is globals():
                raise  # raised in this module, so it is a bug of ours
            raise _explained(error, self._session.latest.status, symbol) from None


@cache
def _session() -> _YahooSession:
    """One for the process, like the crumb in yfinance that belongs to its cookie."""
    yfinance.config.debug.hide_exceptions = False
    yfinance.set_tz_cache_location(str(paths.data_folder() / "yahoo"))
    logging.getLogger("yfinance").disabled = True  # what matters of it is raised
    return _YahooSession()


def _days_between(ticker: Any, first: date, last: date) -> Any:
    try:
        return ticker.history(auto_adjust=False, start=first, end=last + DAY)
    except Exception as error:
        # yfinance fails if either end is a day on which the clocks go back over midnight.
        if "ambiguous" not in repr(error).lower():
            raise
    days = ticker.history(auto_adjust=False, start=first - 7 * DAY, end=last + 7 * DAY)
    return days[(days.index.date >= first) & (days.index.date <= last)]


def _explained(error: Exception, status: int, symbol: str) -> DeskError:
    failures = requests.exceptions
    if isinstance(error, failures.DNSError):
        return web.Offline(HOST)
    if isinstance(error, failures.RequestException) and error.code in _NOT_CONNECTED:
        return web.refused(HOST)
    if isinstance(error, failures.Timeout):
        is_unreached = re.search("Connection time|Resolving time|Failed to connect", str(error))
        return web.refused(HOST) if is_unreached else web.timed_out(HOST)
    if isinstance(error, YFRateLimitError) or status == 429:
        return LimitReached(YAHOO.name)
    if symbol and (status == 404 or (status == 200 and isinstance(error, YFTzMissingError))):
        return UnknownSymbol(YAHOO.name, symbol)
    if status >= 400:
        return web.bad_status(HOST, str(status))
    return web.not_understood(HOST)


def _pair_symbol(source: str, target: str) -> str:
    return f"{source}-{target}" if source in CRYPTO_CURRENCIES else f"{source}{target}=X"


def _split(day: date, old: Any, new: Any) -> Split | None:
    if not (positive(old) and positive(new)):
        return None
    ratio = Fraction(float(new) / float(old)).limit_denominator(100_000)
    if ratio in (0, 1):
        return None
    return Split(
        day, old_units=ratio.denominator, new_units=ratio.numerator, source=Source.CONNECTOR
    )
