"""Finds what the connectors call a security, and shows a symbol's closes before it is used."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.desk.desk import Desk
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.market import securities, symbols
from gtdesk.market.codes import Feed
from gtdesk.market.connectors import Connector, Match, all_connectors
from gtdesk.market.feeds import listing_of
from gtdesk.market.plausibility import NEAR_TRADE, TRADE_WITHIN, size
from gtdesk.market.prices import traded_prices
from gtdesk.market.splits import splits_of
from gtdesk.store import Store

if TYPE_CHECKING:
    from gtdesk.market.connectors.client import ConnectorClient

SHOWN_CLOSES = SHOWN_TRADES = 3
RECENT = timedelta(days=30)

Result = TypeVar("Result")


class FoundSymbol(NamedTuple):
    connector: Connector
    match: Match


class SearchResult(NamedTuple):
    candidates: list[FoundSymbol]
    troubles: list[str]  # of the providers that did not answer


class PreviewLine(NamedTuple):
    day: date
    close: float | None
    traded_at: float | None = None  # the price of the user's own trade, in today's units

    @property
    def is_off(self) -> bool:
        return bool(
            self.close and self.traded_at and size(self.close / self.traded_at) > NEAR_TRADE
        )


class SymbolPreview(NamedTuple):
    currency: str
    lines: list[PreviewLine]  # newest first


@dataclass(frozen=True)
class _DeskCaller:
    """Lets a connector's client work outside a task, as long as it stores nothing."""

    store: Store
    store_name: str

    def read(self) -> AbstractContextManager[Connection]:
        return self.store.read()

    def write(self) -> AbstractContextManager[Connection]:
        raise DeskError(_("This connector has no preview."))


def open_client(desk: Desk, connector: Connector) -> "ConnectorClient":
    if desk.offline:
        raise DeskError(_("This needs the network, and GT Desk is set to work offline."))
    return connector.client(_DeskCaller(desk.store, desk.name), connector)


def outcome_of(ask: Callable[..., Result], *arguments: object) -> Result | DeskError:
    try:
        return ask(*arguments)
    except DeskError as error:
        return error


def search_text(desk: Desk, security_id: int) -> str:
    with desk.store.read() as db:
        security = securities.security_with(db, security_id)
    return security.isin or security.name


def search(desk: Desk, security_id: int, text: str) -> SearchResult:
    """What the providers find for the text, then what follows from the security's own data."""
    found: dict[tuple[str, str], FoundSymbol] = {}
    troubles = []
    for connector in (each for each in all_connectors().values() if each.has_search):
        try:
            with closing(open_client(desk, connector)) as client:
                for match in client.search(text.strip()):
                    found[connector.id, match.symbol] = FoundSymbol(connector, match)
        except DeskError as error:
            troubles.append(str(error))
    with desk.store.read() as db:
        for connector in all_connectors().values():
            symbol = symbols.suggested_symbols(db, connector, [security_id])[security_id]
            if symbol and connector.has_one_host and not connector.api_key:
                found.setdefault((connector.id, symbol), FoundSymbol(connector, Match(symbol)))
    return SearchResult(list(found.values()), troubles)


def preview(desk: Desk, security_id: int, connector: Connector, symbol: str) -> SymbolPreview:
    """The last closes, and those of the days of the last trades. Nothing is stored.

    Raises `DeskError` if the symbol has no closes, or is quoted in another currency.
    """
    with desk.store.read() as db:
        listing = replace(listing_of(db, Feed.HISTORY, security_id), symbol=symbol)
        trades = sorted(traded_prices(db, security_id, splits_of(db, security_id)).items())
    trades, last = trades[-SHOWN_TRADES:], min(clock.today(), listing.active_until)
    first = min([last - RECENT, *(day - TRADE_WITHIN for day, _price in trades)])
    with closing(open_client(desk, connector)) as client:
        closes = {each.day: each.close for each in client.closes(listing, first, last)}
        client.check_currency(listing)
    if not closes:
        problem = _("{provider} has no closes for {symbol}.")
        raise DeskError(problem.format(provider=connector.name, symbol=symbol))
    lines = {day: PreviewLine(day, closes[day]) for day in sorted(closes)[-SHOWN_CLOSES:]}
    for day, paid in trades:
        before = max((each for each in closes if day - TRADE_WITHIN <= each <= day), default=day)
        lines[day] = PreviewLine(day, closes.get(before), paid)
    return SymbolPreview(listing.currency, sorted(lines.values(), reverse=True))
