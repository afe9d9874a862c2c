"""The instruments with their four switches, and the peers that can supply each."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime

from sqlalchemy import Connection, select

from gtdesk.gtnet.codes import ExchangeKind
from gtdesk.gtnet.switches import SWITCHES
from gtdesk.market.codes import Category, InstrumentKind
from gtdesk.store.masking import masked
from gtdesk.store.schema.gtnet import history_offer, offer, peer, peer_config, quote_offer
from gtdesk.store.schema.market import asset_class, currency_pair, instrument, security

_SWITCH_COLUMNS = [instrument.c[name] for name in SWITCHES]


@dataclass(frozen=True)
class OfferRow:
    id: int
    address: str
    kind: ExchangeKind
    failures: int | None
    first_day: date | None
    last_day: date | None
    ohl_percent: float | None
    quoted_at: datetime | None
    synced_at: datetime | None


@dataclass(frozen=True)
class InstrumentRow:
    id: int
    name: str
    switched_on: frozenset[str]  # of `SWITCHES`
    offers: tuple[OfferRow, ...]
    isin: str | None = None
    ticker: str | None = None
    currency: str | None = None
    active_until: date | None = None
    category: Category | None = None
    instrument_kind: InstrumentKind | None = None


def securities(db: Connection) -> list[InstrumentRow]:
    """Those that peers can name: not private, and with an ISIN."""
    query = (
        select(
            *security.c["id", "name", "isin", "ticker", "currency", "active_until"],
            *asset_class.c["category", "instrument_kind"],
            *_SWITCH_COLUMNS,
        )
        .select_from(security.join(instrument).join(asset_class))
        .where(security.c.isin != "", security.c.private_client_id.is_(None))
    )
    offers = _offers(db)
    return [
        InstrumentRow(
            row.id,
            row.name,
            _switched_on(row),
            tuple(offers[row.id]),
            row.isin,
            row.ticker,
            row.currency,
            row.active_until,
            Category(row.category),
            InstrumentKind(row.instrument_kind),
        )
        for row in db.execute(query.order_by(security.c.name))
    ]


def currency_pairs(db: Connection) -> list[InstrumentRow]:
    sides = currency_pair.c["from_currency", "to_currency"]
    query = select(currency_pair.c.id, *sides, *_SWITCH_COLUMNS).join_from(
        currency_pair, instrument
    )
    offers = _offers(db)
    return [
        InstrumentRow(
            row.id,
            f"{row.from_currency}/{row.to_currency}",
            _switched_on(row),
            tuple(offers[row.id]),
        )
        for row in db.execute(query.order_by(*sides))
    ]


def _switched_on(row: object) -> frozenset[str]:
    return frozenset(name for name in SWITCHES if getattr(row, name))


def _offers(db: Connection) -> dict[int, list[OfferRow]]:
    query = (
        select(
            *offer.c["id", "instrument_id", "kind"],
            peer.c.address,
            peer_config.c.synced_at,
            *history_offer.c["first_day", "last_day", "ohl_percent"],
            history_offer.c.failures.label("history_failures"),
            quote_offer.c.failures.label("quote_failures"),
            quote_offer.c.quoted_at,
        )
        .select_from(offer.join(peer).outerjoin(peer_config))
        .outerjoin(history_offer, history_offer.c.offer_id == offer.c.id)
        .outerjoin(quote_offer, quote_offer.c.offer_id == offer.c.id)
        .order_by(peer.c.address, offer.c.kind)
    )
    found = defaultdict(list)
    for row in db.execute(query):
        found[row.instrument_id].append(
            OfferRow(
                row.id,
                masked(row.address),
                ExchangeKind(row.kind),
                row.quote_failures if row.kind == ExchangeKind.LAST_PRICE else row.history_failures,
                row.first_day,
                row.last_day,
                row.ohl_percent,
                row.quoted_at,
                row.synced_at,
            )
        )
    return found
