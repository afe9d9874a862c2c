"""Our instruments as peers see them. A private security, or one without an ISIN, is not shared."""

from dataclasses import dataclass
from datetime import date, datetime

from sqlalchemy import ColumnElement, Connection, func, select

from gtdesk.gtnet.payloads import CoverageItem, InstrumentKey, QuoteItem
from gtdesk.market.codes import Source
from gtdesk.market.prices import Close
from gtdesk.store.records import records
from gtdesk.store.schema.calendars import exchange
from gtdesk.store.schema.market import currency_pair, instrument, price, security

SENDS_QUOTES, SENDS_HISTORY = instrument.c.sends_quotes, instrument.c.sends_history
# The prices of a security that is not quoted are its user's own.
_IS_QUOTED = exchange.c.without_prices.is_not(True)
RECEIVES_QUOTES = instrument.c.receives_quotes & _IS_QUOTED
RECEIVES_HISTORY = instrument.c.receives_history & _IS_QUOTED

_IS_REAL = price.c.source.is_(None) | price.c.source.not_in(
    (Source.CARRIED_OVER, Source.INTERPOLATED)
)


@dataclass(frozen=True)
class SharedInstrument:
    id: int
    key: InstrumentKey
    active_until: date
    sends_quote: bool
    quote: QuoteItem

    @property
    def quoted_at(self) -> datetime | None:
        return self.quote.at


def shared(
    db: Connection, *conditions: ColumnElement[bool]
) -> dict[InstrumentKey, SharedInstrument]:
    query = (
        select(
            instrument,
            *security.c["isin", "active_until", "day_volume"],
            func.coalesce(security.c.currency, currency_pair.c.from_currency).label("currency"),
            currency_pair.c.to_currency,
        )
        .select_from(instrument.outerjoin(security).outerjoin(exchange).outerjoin(currency_pair))
        .where(security.c.private_client_id.is_(None), *conditions)
        .where((security.c.isin != "") | currency_pair.c.id.is_not(None))
        .order_by(instrument.c.id)
    )
    found = {}
    for row in db.execute(query):
        key = InstrumentKey(row.isin, row.currency, row.to_currency)
        day = {"open": row.day_open, "high": row.day_high, "low": row.day_low}
        found[key] = SharedInstrument(
            row.id,
            key,
            row.active_until or date.max,
            row.sends_quotes,
            QuoteItem.about(
                key, at=row.quoted_at, last=row.last_price, volume=row.day_volume, **day
            ),
        )
    return found


def real_closes(
    db: Connection, each: SharedInstrument, first: date, last: date, most: int
) -> list[Close]:
    """The oldest `most` in the range, without those that only fill a hole."""
    query = select(*(price.c[name] for name in Close._fields)).where(
        price.c.instrument_id == each.id,
        price.c.day.between(first, last),
        _IS_REAL,
    )
    return [Close(**row) for row in records(db, query.order_by(price.c.day).limit(most))]


def coverage(db: Connection, each: SharedInstrument) -> CoverageItem:
    """From when to when `real_closes` has closes, and how many."""
    query = select(func.min(price.c.day), func.max(price.c.day), func.count())
    first, last, count = db.execute(query.where(price.c.instrument_id == each.id, _IS_REAL)).one()
    return CoverageItem.about(
        each.key, is_available=count > 0, first_day=first, last_day=last, closes=count
    )
