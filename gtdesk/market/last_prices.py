"""Fetches and stores last prices."""

from collections.abc import Collection, Sequence
from datetime import date

from sqlalchemy import Connection, select, update

from gtdesk import clock
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.market import derived, held_closes
from gtdesk.market.codes import Feed
from gtdesk.market.downloads import Downloads
from gtdesk.market.feeds import Listing, NotStored, listings
from gtdesk.market.plausibility import minor_units_in
from gtdesk.market.prices import Quote
from gtdesk.queue import Run
from gtdesk.store.schema.market import instrument, price, security


def refresh(run: Run, instrument_ids: Collection[int]) -> dict[int, Quote | DeskError]:
    """For each instrument that exists: the quote that is now stored, or why there is none."""
    with run.read() as db:
        wanted = listings(db, Feed.QUOTE, instrument_ids)
        asked = listings(db, Feed.QUOTE, {*instrument_ids, *derived.inputs_of(db, instrument_ids)})
    downloads = Downloads(run)
    quotes = download(downloads, [each for each in asked if each.has_tries_left])
    downloads.raise_bug()
    errors = {listing.id: error for listing, error in (*downloads.failed, *downloads.postponed)}
    with run.read() as db:
        for each in (each for each in wanted if each.is_derived):
            try:
                quotes[each.id] = derived.quote_of(db, each.id)
            except DeskError as error:
                errors[each.id] = error
    return {
        each.id: quotes.get(each.id) or errors.get(each.id) or _skipped(each) for each in wanted
    }


def due(db: Connection) -> list[Listing]:
    """The instruments that are still traded, and whose connector has tries left."""
    today = clock.today()
    return [
        each
        for each in listings(db, Feed.QUOTE)
        if each.connector and each.has_tries_left and each.is_quoted and each.is_active(today)
    ]


def download(downloads: Downloads, wanted: Sequence[Listing]) -> dict[int, Quote]:
    quotes = {}

    def store(db: Connection, listing: Listing, quote: Quote) -> None:
        quotes[listing.id] = fitted(db, listing.id, quote)
        store_quote(db, listing.id, quotes[listing.id])

    downloads.each(wanted, lambda client, listing: client.quote(listing), store)
    return quotes


def fitted(db: Connection, instrument_id: int, quote: Quote) -> Quote:
    """A delivered quote in the units of the stored closes. Raises `NotStored` if it is in others.

    Any other move passes, as an alert must see a crash at once.
    """
    closes = select(*price.c["day", "close"]).filter_by(instrument_id=instrument_id)
    newest_first = closes.where(price.c.close > 0).order_by(price.c.day.desc())
    newest = db.execute(newest_first.limit(1)).first()
    if quote.previous_close and minor_units_in(quote.price / quote.previous_close):
        quote = quote._replace(previous_close=None)
    if not (newest and (units := minor_units_in(quote.price / newest.close))):
        return quote
    if held_closes.is_rescaled(db, instrument_id, newest.day):
        return quote.divided(units)
    sentence = _("The last price {price} seems to be in other units than the close {close}.")
    raise NotStored(sentence.format(price=f"{quote.price:g}", close=f"{newest.close:g}"))


def last_known(db: Connection, instrument_id: int) -> float | None:
    """The last price, or the last close if that is of a later day."""
    quoted = select(*instrument.c["quoted_at", "last_price"]).filter_by(id=instrument_id)
    quoted_at, last_price = db.execute(quoted).one()
    since = quoted_at.date() if quoted_at and last_price is not None else date.min
    later = select(price.c.close).filter_by(instrument_id=instrument_id).where(price.c.day > since)
    close = db.scalar(later.order_by(price.c.day.desc()).limit(1))
    return last_price if close is None else close


def store_quote(db: Connection, instrument_id: int, quote: Quote) -> None:
    previous = quote.previous_close
    db.execute(
        update(instrument)
        .filter_by(id=instrument_id)
        .values(
            last_price=quote.price,
            quoted_at=quote.quoted_at,
            previous_close=previous,
            change_percent=(quote.price / previous - 1) * 100 if previous else None,
            day_open=quote.open,
            day_high=quote.high,
            day_low=quote.low,
        )
    )
    db.execute(update(security).filter_by(id=instrument_id).values(day_volume=quote.volume))
    for security_id in derived.dependants(db, instrument_id):
        store_derived_quote(db, security_id)


def store_derived_quote(db: Connection, security_id: int) -> None:
    """Nothing is stored while an input has no last price."""
    try:
        quote = derived.quote_of(db, security_id)
    except DeskError:
        return
    store_quote(db, security_id, quote)


def _skipped(listing: Listing) -> DeskError:
    if listing.connector is None:
        return DeskError(listing.why_no_connector)
    return DeskError(
        _(
            "The connector has failed too often; the task"
            " “Reset connector counters” gives it new tries."
        )
    )
