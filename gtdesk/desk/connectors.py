"""Shows how the connectors fare, and changes which one feeds an instrument."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.calendars.days import candidate_days, trading_days
from gtdesk.desk import gateway
from gtdesk.desk.desk import Desk
from gtdesk.desk.gateway import Seen
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.market import adjustment, feeds, history, price_queries, securities, symbols
from gtdesk.market.codes import Feed
from gtdesk.market.connectors import Connector, all_connectors
from gtdesk.market.feeds import Listing, listing_of, listings
from gtdesk.market.price_health import PriceGrouping, PriceHealth
from gtdesk.market.splits import Split, splits_of
from gtdesk.queue import Cause, Priority, rows
from gtdesk.queue.entities import CURRENCY_PAIR, SECURITY
from gtdesk.store.masking import masked
from gtdesk.tasks.dividends import LOAD_DIVIDENDS
from gtdesk.tasks.prices import LOAD_HISTORY, LOAD_RATES
from gtdesk.tasks.splits import LOAD_SPLITS

_LOADS = {Feed.HISTORY: LOAD_HISTORY, Feed.SPLITS: LOAD_SPLITS, Feed.DIVIDENDS: LOAD_DIVIDENDS}


@dataclass(frozen=True)
class FeedRow:
    listing: Listing
    failed_at: datetime | None = None
    cause: str = ""

    @property
    def shown_symbol(self) -> str:
        return masked(self.listing.symbol)


@dataclass(frozen=True)
class ConnectorRow:
    """A connector, supported or not. The row with an empty id holds the histories without one."""

    id: str
    feeds: tuple[FeedRow, ...]
    connector: Connector | None = None
    lacks_key: bool = False

    @property
    def is_lacking(self) -> bool:
        return bool(self.id) and self.connector is None

    @property
    def instruments(self) -> int:
        return len({row.listing.id for row in self.feeds})

    @property
    def failing(self) -> int:
        if self.is_lacking:
            return 0
        return len({row.listing.id for row in self.feeds if row.listing.failures})

    @property
    def latest_failure(self) -> FeedRow | None:
        failed = [(row.failed_at, place) for place, row in enumerate(self.feeds) if row.failed_at]
        return self.feeds[max(failed)[1]] if failed else None


class Assignment(NamedTuple):
    instrument_id: int
    feed: Feed
    connector_id: str | None
    symbol: str = ""


@dataclass(frozen=True)
class PriceSeries:
    """An instrument's closes. A split is paired with whether the desk itself has adjusted them."""

    closes: dict[date, float]
    gaps: list[date]
    splits: list[tuple[Split, bool]]


def overview(desk: Desk) -> list[ConnectorRow]:
    """A row for each connector, with the feeds of the instruments that are still traded.

    Those in use come first.
    """
    today = clock.today()
    by_connector = defaultdict(list)
    with desk.store.read() as db:
        known = feeds.connectors_in(db)
        for row in _feed_rows(db):
            listing = row.listing
            is_wanting = (
                listing.feed is Feed.HISTORY and listing.is_quoted and not listing.is_derived
            )
            if listing.is_active(today) and (listing.connector_id or is_wanting):
                by_connector[listing.connector_id or ""].append(row)
    in_use = (each for each in known.values() if by_connector.get(each.id))
    keyless = {each.id for each in in_use if each.needs_key and not has_key(desk, each)}
    ids = dict.fromkeys([*all_connectors(), *sorted(by_connector)])
    return [
        ConnectorRow(id_, tuple(by_connector[id_]), known.get(id_), lacks_key=id_ in keyless)
        for id_ in sorted(ids, key=lambda id_: not by_connector[id_])
    ]


def price_health(desk: Desk, by: PriceGrouping) -> list[PriceHealth]:
    return desk.installation.prices.health(by)


def available(desk: Desk) -> dict[str, Connector]:
    with desk.store.read() as db:
        return feeds.connectors_in(db)


def connector_named(desk: Desk, name: str) -> Connector:
    """By its id, or the end of that."""
    known = available(desk).values()
    for connector in known:
        if name in (connector.id, connector.short_id):
            return connector
    names = ", ".join(each.short_id for each in known)
    raise DeskError(_("The connector is one of {names}.").format(names=names))


def instrument_named(desk: Desk, text: str) -> int:
    """The id of the one instrument that has this id, ISIN or name."""
    with desk.store.read() as db:
        isins = {each.id: each.isin for each in securities.securities_where(db)}
        known = listings(db, Feed.HISTORY)
    wanted = text.strip().casefold()
    ids = [
        each.id
        for each in known
        if wanted in (str(each.id), each.name.casefold(), (isins.get(each.id) or "-").casefold())
    ]
    if len(ids) > 1:
        problem = _("Several instruments are called {name}; give one of the ids {ids}.")
        raise DeskError(problem.format(name=text, ids=", ".join(map(str, ids))))
    if not ids:
        raise DeskError(_("No instrument has the id, ISIN or name {name}.").format(name=text))
    return ids[0]


def feeds_of(desk: Desk, instrument_id: int) -> list[FeedRow]:
    with desk.installation.prices.read() as db:
        return _feed_rows(db, [instrument_id])


def suggested_symbols(desk: Desk, connector: Connector, ids: Iterable[int]) -> dict[int, str]:
    """What the connector probably calls each security, or an empty text."""
    with desk.installation.prices.read() as db:
        return symbols.suggested_symbols(db, connector, ids)


def assign(
    desk: Desk, assignments: Iterable[Assignment], *, seen: Seen[list[Assignment]] | None = None
) -> int:
    """Make all assignments or none, and queue their loads. Returns how many instruments changed."""
    changed = set()
    with gateway.change(desk, N_("Change connector")) as db:
        if seen:
            seen.check(
                [
                    assignment_of(listing_of(db, each.feed, each.instrument_id))
                    for each in seen.value
                ]
            )
        known = feeds.connectors_in(db)
        # Splits come first, so that adjusted closes never stand without them.
        for id_, feed, connector_id, symbol in sorted(
            assignments, key=lambda each: each.feed is not Feed.SPLITS
        ):
            listing = listing_of(db, feed, id_)
            connector = known.get(connector_id or "")
            stored = connector.hide_secret(desk.name, id_, symbol) if connector else symbol
            if feeds.assign(db, listing, connector_id, stored) or stored != symbol:
                feeds.reset(db, listing)
                changed.add(id_)
                if connector_id:
                    note = _("Connector of {name} changed").format(name=listing.name)
                    _queue_load(db, listing, note)
    return len(changed)


def switch(
    desk: Desk, connector: Connector, wanted: Collection[Feed], symbols: Mapping[int, str]
) -> int:
    """Give many instruments one connector, for those of the wanted feeds that each of them has."""
    with desk.store.read() as db:
        fitting = [each for feed in wanted for each in listings(db, feed, list(symbols))]
    return assign(
        desk, [Assignment(each.id, each.feed, connector.id, symbols[each.id]) for each in fitting]
    )


def load_again(desk: Desk, wanted: Sequence[Listing]) -> None:
    """Reset these feeds' failure counters, and queue their loads."""
    names = ", ".join(dict.fromkeys(each.name for each in wanted))
    with gateway.change(desk, N_("Load again"), names, is_final=True) as db:
        for each in wanted:
            load_anew(db, each.feed, each.id, _("Asked for in the window"))


def load_anew(db: Connection, feed: Feed, instrument_id: int, note: str) -> None:
    listing = listing_of(db, feed, instrument_id)
    feeds.reset(db, listing)
    if listing.connector_id:
        _queue_load(db, listing, note)


def assignment_of(listing: Listing) -> Assignment:
    return Assignment(listing.id, listing.feed, listing.connector_id, listing.symbol)


def has_key(desk: Desk, connector: Connector) -> bool:
    return bool(connector.api_key and connector.api_key.read(desk.name))


def set_key(desk: Desk, connector: Connector, key: str) -> None:
    """Save the API key in the keyring. An empty key removes the saved one."""
    assert connector.api_key
    if key.strip():
        connector.api_key.write(desk.name, key.strip())
    else:
        connector.api_key.forget(desk.name)
    gateway.note(desk, N_("Edit key"), connector.name)


def price_series(desk: Desk, instrument_id: int) -> PriceSeries:
    with desk.installation.prices.read() as db:
        listing = listing_of(db, Feed.HISTORY, instrument_id)
        closes = price_queries.closes_by_day(db, instrument_id)
        by_desk = {each.day for each, so in adjustment.reflected(db, instrument_id).items() if so}
        splits = [(each, each.day in by_desk) for each in splits_of(db, instrument_id)]
        expected = _trading_days(db, listing, min(closes)) if closes else []
    return PriceSeries(closes, [day for day in expected if day not in closes], splits)


def _trading_days(db: Connection, listing: Listing, first: date) -> list[date]:
    if (need := history.whole_history(db, listing)) is None:
        return []
    if listing.exchange_id is None:
        return candidate_days(db, first, need.last)
    return trading_days(db, listing.exchange_id, first, need.last)


def _feed_rows(db: Connection, ids: Collection[int] | None = None) -> list[FeedRow]:
    failures = feeds.last_failures(db)
    return [
        FeedRow(listing, **failures.get((listing.id, feed), {}))
        for feed in Feed
        for listing in listings(db, feed, ids)
    ]


def _queue_load(db: Connection, listing: Listing, note: str) -> None:
    if listing.feed is Feed.QUOTE:
        return
    type_, entity = (
        (LOAD_RATES, CURRENCY_PAIR) if listing.pair else (_LOADS[listing.feed], SECURITY)
    )
    # Totals need no dividends, so task 55 does not wait for them.
    priority = Priority.VERY_LOW if listing.feed is Feed.DIVIDENDS else Priority.NORMAL
    rows.enqueue(db, type_, entity, listing.id, cause=Cause.CHANGE, note=note, priority=priority)
