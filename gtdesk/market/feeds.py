"""Which connector feeds an instrument, and how often it has failed in a row."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, NamedTuple

from sqlalchemy import Column, Connection, delete, func, select, update

from gtdesk import clock
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.market import settings
from gtdesk.market.codes import Feed, InstrumentKind
from gtdesk.market.connectors import Connector, all_connectors, connector_name
from gtdesk.market.generic.declaring import generic_connectors
from gtdesk.settings import Setting
from gtdesk.store.keyed import replace_row, upsert_row
from gtdesk.store.records import records
from gtdesk.store.schema.calendars import exchange
from gtdesk.store.schema.feeds import feed_failure, former_source
from gtdesk.store.schema.market import asset_class, currency_pair, instrument, security


class _Columns(NamedTuple):
    connector: Column[Any]
    symbol: Column[Any]
    failures: Column[Any]
    tries: Setting[int]


def _columns(table: Any, prefix: str, tries: Setting[int]) -> _Columns:
    connector, symbol, failures = (
        table.c[f"{prefix}_{name}"] for name in ("connector", "symbol", "failures")
    )
    return _Columns(connector, symbol, failures, tries)


FEED_COLUMNS = {
    Feed.HISTORY: _columns(instrument, "history", settings.HISTORY_TRIES),
    Feed.QUOTE: _columns(instrument, "quote", settings.QUOTE_TRIES),
    Feed.SPLITS: _columns(security, "split", settings.SPLIT_TRIES),
    Feed.DIVIDENDS: _columns(security, "dividend", settings.DIVIDEND_TRIES),
}
PAIR_FEEDS = (Feed.HISTORY, Feed.QUOTE)
# The argument of a run that is repeated for some instruments. It must not use up the others' tries.
EXTRA_RUN = "AGAIN"


class NotStored(DeskError):
    """Nothing can be stored for an instrument, through no fault of its connector."""


@dataclass(frozen=True)
class Listing:
    """An instrument with the connector, symbol and failure counter of one of its feeds."""

    id: int
    name: str
    feed: Feed
    connector_id: str | None
    symbol: str = field(repr=False)  # an address may hold a password
    failures: int
    tries: int
    currency: str
    pair: tuple[str, str] | None = None
    is_index: bool = False
    is_quoted: bool = True  # and not priced by periods
    is_derived: bool = False  # its closes and last price are calculated
    exchange_id: int | None = None
    mic: str | None = None
    active_from: date | None = None
    active_until: date = date.max
    generic: Connector | None = None  # if that is what `connector_id` names

    @property
    def connector(self) -> Connector | None:
        """None if it has none, or one that GT Desk lacks for this feed."""
        found = all_connectors().get(self.connector_id or "", self.generic)
        return found if found and self.accepts(found) else None

    @property
    def connector_name(self) -> str:
        return self.generic.name if self.generic else connector_name(self.connector_id or "")

    @property
    def is_calculated(self) -> bool:
        return self.is_derived and self.feed in PAIR_FEEDS

    @property
    def is_interest_rate(self) -> bool:
        return self.is_index and self.connector is not None and not self.connector.delivers_prices

    @property
    def is_fed(self) -> bool:
        """Whether GT Desk has a way to get this feed."""
        return self.is_calculated or self.connector is not None

    @property
    def lacks_connector(self) -> bool:
        return bool(self.connector_id) and self.connector is None

    @property
    def has_tries_left(self) -> bool:
        return self.failures < self.tries

    @property
    def why_no_connector(self) -> str:
        if not self.connector_id:
            return _("{instrument} has no connector for this.").format(instrument=self.name)
        return _("GT Desk lacks the connector {connector} of {instrument}.").format(
            connector=connector_name(self.connector_id), instrument=self.name
        )

    def accepts(self, connector: Connector) -> bool:
        return self.feed in connector.feeds and connector.serves(self) and not self.is_calculated

    def needs_symbol(self, connector: Connector) -> bool:
        return not self.pair or connector.pairs_need_symbol

    def is_active(self, day: date) -> bool:
        return day <= self.active_until


def listings(db: Connection, feed: Feed, ids: Collection[int] | None = None) -> list[Listing]:
    """The pairs, if they have this feed, and then the securities, each by name."""
    columns = FEED_COLUMNS[feed]
    tries = columns.tries.read(db)
    source = select(
        instrument.c.id,
        columns.connector.label("connector_id"),
        func.coalesce(columns.symbol, "").label("symbol"),
        columns.failures.label("failures"),
    )
    if ids is not None:
        source = source.where(instrument.c.id.in_(ids))
    found = []
    if feed in PAIR_FEEDS:
        sides = currency_pair.c["from_currency", "to_currency"]
        pairs = source.add_columns(*sides).join_from(instrument, currency_pair).order_by(*sides)
        for row in records(db, pairs):
            pair = row.pop("from_currency"), row.pop("to_currency")
            row |= {"name": "/".join(pair), "currency": pair[1], "pair": pair}
            found.append(Listing(**row, feed=feed, tries=tries))
    securities = source.add_columns(
        *security.c["name", "currency", "exchange_id", "active_from", "active_until"],
        exchange.c.mic,
        security.c.base_id.is_not(None).label("is_derived"),
        (asset_class.c.instrument_kind == InstrumentKind.INDEX).label("is_index"),
        (~exchange.c.without_prices).label("is_quoted"),
    ).select_from(instrument.join(security).join(exchange).join(asset_class))
    rows = records(db, securities.order_by(security.c.name))
    found += [Listing(**row, feed=feed, tries=tries) for row in rows]
    if {each.connector_id for each in found} <= {None, "", *all_connectors()}:
        return found
    generic = generic_connectors(db)
    return [replace(each, generic=generic.get(each.connector_id or "")) for each in found]


def connectors_in(db: Connection) -> dict[str, Connector]:
    """By id: those in code, and then the store's generic ones."""
    return all_connectors() | generic_connectors(db) | all_connectors()


def listing_of(db: Connection, feed: Feed, instrument_id: int | None) -> Listing:
    if instrument_id is None:
        raise DeskError(_("This task needs an object to work on."))
    for found in listings(db, feed, [instrument_id]):
        return found
    raise DeskError(_("Instrument {id} does not exist.").format(id=instrument_id))


def is_in_use(db: Connection, feed: Feed, connector_ids: Collection[str] = ()) -> bool:
    """Whether any instrument gets this feed from one of these connectors; by default, of ours."""
    connector_ids = connector_ids or list(connectors_in(db))
    column = FEED_COLUMNS[feed].connector
    return db.scalar(select(column).where(column.in_(connector_ids)).limit(1)) is not None


def assign(db: Connection, listing: Listing, connector_id: str | None, symbol: str) -> bool:
    """Give the feed this connector, or none, with fresh tries. False if it has it already."""
    symbol = symbol.strip() if connector_id else ""
    if (connector_id, symbol) == (listing.connector_id or None, listing.symbol):
        return False
    if connector_id is not None:
        connector = connectors_in(db).get(connector_id)
        if connector is None or not listing.accepts(connector):
            raise DeskError(
                _("{connector} cannot deliver this for {instrument}.").format(
                    connector=connector_name(connector_id), instrument=listing.name
                )
            )
        if listing.needs_symbol(connector):
            connector.check_symbol(listing, symbol)
            if not symbol:
                raise DeskError(_("{instrument} needs a symbol.").format(instrument=listing.name))
        else:
            symbol = ""
        if (connector_id, symbol) == (listing.connector_id, listing.symbol):
            return False
    columns = FEED_COLUMNS[listing.feed]
    _update(db, listing, {columns.connector: connector_id, columns.symbol: symbol or None})
    if listing.connector_id:
        note_new_source(db, listing.id, listing.feed)
    reset(db, listing)
    return True


def note_new_source(db: Connection, instrument_id: int, feed: Feed) -> None:
    """The feed's next delivery will replace all that its former source has delivered."""
    key = {"instrument_id": instrument_id, "feed": int(feed)}
    upsert_row(db, former_source, key, has_data=True)


def has_former_data(db: Connection, instrument_id: int, feed: Feed) -> bool:
    noted = select(former_source.c.has_data).filter_by(instrument_id=instrument_id, feed=int(feed))
    return bool(db.scalar(noted))


def note_replaced(db: Connection, instrument_id: int, feed: Feed, **values: date) -> bool:
    """Record that the present source has delivered. True if it has done so for the first time."""
    key = {"instrument_id": instrument_id, "feed": int(feed), "has_data": True}
    noted = update(former_source).filter_by(**key).values(has_data=False, **values)
    return bool(db.execute(noted).rowcount)


def record_failure(db: Connection, listing: Listing, cause: str, *, counts: bool) -> None:
    if counts:
        failures = FEED_COLUMNS[listing.feed].failures
        _update(db, listing, {failures: failures + 1})
    key = {"instrument_id": listing.id, "feed": int(listing.feed)}
    replace_row(db, feed_failure, key, failed_at=clock.now(), cause=cause)


def last_failures(db: Connection) -> dict[tuple[int, int], dict[str, Any]]:
    """`failed_at` and `cause`, by instrument and feed."""
    noted = select(*feed_failure.c["instrument_id", "feed", "failed_at", "cause"])
    return {(row.pop("instrument_id"), row.pop("feed")): row for row in records(db, noted)}


def reset(db: Connection, listing: Listing) -> None:
    if listing.failures:
        _update(db, listing, {FEED_COLUMNS[listing.feed].failures: 0})
    db.execute(delete(feed_failure).filter_by(instrument_id=listing.id, feed=int(listing.feed)))


def is_unchanged(db: Connection, listing: Listing) -> bool:
    """Whether the feed still has the connector and symbol that a download was made with."""
    columns = FEED_COLUMNS[listing.feed]
    source = select(columns.connector, columns.symbol)
    now = db.execute(source.where(columns.connector.table.c.id == listing.id)).first()
    return now is not None and (now[0], now[1] or "") == (listing.connector_id, listing.symbol)


def _update(db: Connection, listing: Listing, values: dict[Column[Any], Any]) -> None:
    table = FEED_COLUMNS[listing.feed].connector.table
    db.execute(update(table).where(table.c.id == listing.id).values(values))
