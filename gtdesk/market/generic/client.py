"""Runs a definition. It may come from any file, so only allowed, public hosts are called."""

import re
from datetime import UTC, date, datetime, time, timedelta

import httpx

from gtdesk import clock, web, web_guard
from gtdesk.calendars.days import trading_days
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.market.connectors import Caller, Connector
from gtdesk.market.connectors.client import (
    ConnectorClient,
    KeyUnusable,
    LimitReached,
    NoLastPrice,
)
from gtdesk.market.connectors.units import Units, count
from gtdesk.market.feeds import Listing
from gtdesk.market.generic import documents, extraction
from gtdesk.market.generic.definition import Endpoint, FeedDefinition
from gtdesk.market.generic.documents import KEY, Document
from gtdesk.market.generic.extraction import Row, day_of, figure
from gtdesk.market.generic.tokens import Tokens
from gtdesk.market.prices import Close, Quote

MOST_PAGES = 100
DAY = timedelta(days=1)
# By exchange and currency: what a provider with minor units quotes in.
MINOR_UNITS = {("XLON", "GBP"): "GBX", ("XJSE", "ZAR"): "ZAX", ("XTAE", "ILS"): "ILA"}


class GenericClient(ConnectorClient):
    def __init__(self, caller: Caller, connector: Connector, document: Document) -> None:
        with caller.read() as db:
            unallowed = documents.unallowed_hosts(db, document)
        if unallowed:
            sentence = _(
                "{connector} may call {hosts} once you allow that in Data > Generic connectors."
            )
            raise KeyUnusable(sentence.format(connector=connector.name, hosts=", ".join(unallowed)))
        try:
            self._definition = definition = FeedDefinition.of(document)
        except DeskError as fault:
            raise KeyUnusable(str(fault)) from None
        super().__init__(caller, connector)
        self._hosts = documents.hosts_of(document)
        self._tokens = definition.token and Tokens(definition.token, self._send)
        if definition.limit == "rate" and definition.requests and definition.seconds:
            self._limits = {definition.seconds: definition.requests}

    def closes(self, listing: Listing, first: date, last: date) -> list[Close]:
        endpoint, units = self._endpoint("history", listing), self._units(listing)
        by_day: dict[date, Close] = {}
        start = first
        for page in range(MOST_PAGES if endpoint.page_size else 1):
            rows = self._rows(endpoint, listing, start, last)
            closes = units.closes(
                (day, *_figures(endpoint, row)) for row in rows if (day := day_of(endpoint, row))
            )
            if rows and not closes and page == 0:
                raise DeskError(_("No row of the reply has a readable date and close."))
            for close in closes:
                if close.day not in by_day or "first of a day" not in endpoint.options:
                    by_day[close.day] = close
            if not start <= (newest := max(by_day, default=date.min)) < last:
                break
            start = newest + DAY
        if "no weekends" in endpoint.options:
            by_day = {day: close for day, close in by_day.items() if day.weekday() < 5}
        wanted = sorted(close for day, close in by_day.items() if first <= day <= last)
        return self._without_gaps(listing, wanted) if self._definition.fill_gaps else wanted

    def quote(self, listing: Listing) -> Quote:
        """Its time is that of the request, as a definition cannot name one."""
        endpoint, units = self._endpoint("last price", listing), self._units(listing)
        rows = self._rows(endpoint, listing, clock.today(), clock.today()) or [{}]
        row = rows[-1 if "last row" in endpoint.options else 0]
        last, previous, open_, high, low = (
            units.price(figure(endpoint, row, target))
            for target in ("last", "prevClose", "open", "high", "low")
        )
        if not last:
            raise NoLastPrice(self.connector.name)
        volume = count(figure(endpoint, row, "volume"))
        return Quote(last, clock.now(), previous, open_, high, low, volume)

    def _open_web(self) -> web.HttpClient:
        return web.HttpClient(
            seconds=self.connector.timeout_seconds,
            megabytes=self.most_megabytes,
            transport=web_guard.Guard(_resolve, web_guard.connection(), self.most_megabytes),
            headers=web_guard.HEADERS,
        )

    def _endpoint(self, feed: str, listing: Listing) -> Endpoint:
        wanted = feed, "pairs" if listing.pair else "securities"
        for endpoint in self._definition.endpoints:
            if (endpoint.feed, endpoint.instruments) == wanted:
                return endpoint
        problem = _("{connector} cannot deliver this for {instrument}.")
        raise DeskError(problem.format(connector=self.connector.name, instrument=listing.name))

    def _units(self, listing: Listing) -> Units:
        minor = MINOR_UNITS.get((listing.mic or "", listing.currency))
        return Units.of(listing, minor if self._definition.minor_units else None)

    def _without_gaps(self, listing: Listing, closes: list[Close]) -> list[Close]:
        """A trading day without trades, between two with some, gets the close before it."""
        if not (closes and listing.exchange_id):
            return closes
        with self.run.read() as db:
            days = trading_days(db, listing.exchange_id, closes[0].day, closes[-1].day)
        by_day = {close.day: close for close in closes}
        filled: list[Close] = []
        for day in sorted(by_day.keys() | days):
            filled.append(by_day.get(day) or Close(day, filled[-1].close))
        return filled

    def _rows(self, endpoint: Endpoint, listing: Listing, first: date, last: date) -> list[Row]:
        values = _placeholders(endpoint, listing, first, last)
        path = re.sub(r"\{(\w+)\}", lambda name: values.get(name[1], name[0]), endpoint.path)
        key = self._tokens.current() if self._tokens else self.key
        reply = self._ask(path, key)
        if reply.status_code == 401 and self._tokens:
            reply = self._ask(path, key := self._tokens.current(refused=key))
        if reply.status_code == 429:
            raise LimitReached(self.connector.name)
        if reply.status_code == 401 and self.key:
            raise KeyUnusable(_("{provider} refuses the key.").format(provider=self.connector.name))
        text = web.successful(reply).text.removeprefix("\ufeff")
        return extraction.rows_in(endpoint, text.replace(key, "***") if len(key) > 7 else text)

    def _ask(self, path: str, key: str) -> httpx.Response:
        headers = {name: each.replace(KEY, key) for name, each in self._definition.headers.items()}
        return self._send(self._definition.address + path.replace(KEY, key), headers, None)

    def _send(self, url: str, headers: dict[str, str], body: str | None) -> httpx.Response:
        """A template, a symbol or a redirect can change the host, so each request is checked."""

        def send(target: httpx.URL) -> httpx.Response:
            if target.host not in self._hosts:
                problem = _("The definition does not name the host {host}, which was not called.")
                raise DeskError(problem.format(host=target.host))
            if self._limits:
                self.wait_for_turn(str(target))
            method = "GET" if body is None else "POST"
            return self._web.request(method, target, headers=headers, content=body)

        return web_guard.following_redirects(url, send)


def _resolve(host: str) -> list[str]:
    """A computer that is offline finds no host, and that must not count against an instrument."""
    if addresses := web_guard.resolve(host):
        return addresses
    raise web.Offline(host)


def _figures(
    endpoint: Endpoint, row: Row
) -> tuple[float | None, float | None, float | None, float | None, float | None]:
    close, open_, high, low, volume = (
        figure(endpoint, row, target) for target in ("close", "open", "high", "low", "volume")
    )
    return close, open_, high, low, volume


def _placeholders(endpoint: Endpoint, listing: Listing, first: date, last: date) -> dict[str, str]:
    source, target = listing.pair or ("", "")
    as_pair = f"{source}{endpoint.pair_separator}{target}{endpoint.pair_suffix}"
    ticker = as_pair if listing.pair and endpoint.ticker == "pair" else listing.symbol
    values: dict[str, object] = {
        "ticker": ticker.upper() if endpoint.upper_case else ticker,
        "fromCurrency": source,
        "toCurrency": target,
        "limit": endpoint.page_size or "",
    }
    for side, day in (("from", first), ("to", last)):
        midnight = int(datetime.combine(day, time(), UTC).timestamp())
        values |= {
            f"{side}Date": extraction.written(endpoint, day, is_end=side == "to"),
            f"{side}Unix": midnight,
            f"{side}UnixMs": midnight * 1000,
            f"{side}Day": day.day,
            f"{side}Month": day.month,
            f"{side}Year": day.year,
        }
    return {name: str(value) for name, value in values.items()}
