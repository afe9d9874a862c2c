"""Which closes are due, and how downloaded ones join those that are stored."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date, timedelta
from statistics import median
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, select, update

from gtdesk import clock
from gtdesk.calendars.days import last_completed_session
from gtdesk.errors import DeskError
from gtdesk.market import feeds, held_closes, spin_offs
from gtdesk.market.codes import Feed, Source
from gtdesk.market.feeds import Listing, listings
from gtdesk.market.plausibility import size
from gtdesk.market.prices import (
    IS_NOT_OWN,
    Close,
    closes_between,
    delete_closes,
    series_of,
    store_closes,
)
from gtdesk.market.settings import FIRST_DAY
from gtdesk.market.splits import factor_since, splits_of
from gtdesk.store.bulk import insert_rows
from gtdesk.store.keyed import replace_row
from gtdesk.store.schema.feeds import archived_price, former_source, history_update
from gtdesk.store.schema.held_back import held_close
from gtdesk.store.schema.market import instrument, price

# A download starts before the newest close, so that corrections and a new basis are noticed.
OVERLAP = timedelta(days=10)
PROVIDER_DELAY = timedelta(minutes=30)
LAST_CLOSE_WITHIN = timedelta(days=30)  # after the end of trading
SAME_LISTING = 1.02  # two sources differ by less on most days

_DOWNLOADED = (Source.CONNECTOR, Source.PREVIOUS_CLOSE)


class HistoryRequest(NamedTuple):
    """The days for which an instrument's closes are to be loaded. `last` is a completed day."""

    listing: Listing
    first: date
    last: date
    is_whole: bool


def due(
    db: Connection, ids: Collection[int] | None = None
) -> tuple[list[HistoryRequest], list[tuple[Listing, DeskError]]]:
    """The instruments that lack a completed day, and those whose exchange cannot tell.

    Days that are held back are asked for again, as the source may have corrected them.
    """
    needs, undatable, held = [], [], held_closes.first_days(db)
    for listing in listings(db, Feed.HISTORY, ids):
        try:
            need = whole_history(db, listing)
        except DeskError as error:
            undatable.append((listing, error))
            continue
        if need is None or listing.is_derived:
            continue
        newest = newest_download(db, listing.id)
        if newest is None or feeds.has_former_data(db, listing.id, Feed.HISTORY):
            needs.append(need)
        elif (newest < need.last or listing.id in held) and listing.is_active(
            clock.today() - LAST_CLOSE_WITHIN
        ):
            first = min(newest, held.get(listing.id, newest)) - OVERLAP
            needs.append(need._replace(first=max(first, need.first), is_whole=False))
    return needs, undatable


def whole_history(db: Connection, listing: Listing) -> HistoryRequest | None:
    """The request for all of an instrument's days, or None if it can have no closes."""
    first = listing.active_from or date.fromisoformat(FIRST_DAY.read(db))
    if listing.exchange_id is None:
        return HistoryRequest(listing, first, clock.today() - timedelta(days=1), is_whole=True)
    if not listing.is_quoted:
        return None
    session = last_completed_session(db, listing.exchange_id, clock.now() - PROVIDER_DELAY)
    if session is None or (last := min(session, listing.active_until)) < first:
        return None
    return HistoryRequest(listing, first, last, is_whole=True)


def accept(
    db: Connection, need: HistoryRequest, closes: Sequence[Close]
) -> tuple[int, date | None]:
    """Store what a connector has delivered for the needed days, as far as it fits.

    Returns how many days were written, and the first that has changed.
    """
    id_ = need.listing.id
    closes = spin_offs.as_traded(db, need.listing, _wanted(db, need, closes))
    fitting = _sift(db, need, closes)
    dropped = _drop_former(db, id_, fitting) if need.is_whole else None
    written, since = _store(db, need, fitting)
    return written, _earliest(since, dropped)


def accept_from_peer(
    db: Connection, need: HistoryRequest, closes: Sequence[Close]
) -> tuple[int, date | None]:
    """Like `accept`. Nobody knows whether a peer's closes before a spin-off are as traded."""
    first = max([need.first, *spin_offs.days_of(db, need.listing.id)])
    return _store(db, need, _sift(db, need, _wanted(db, need._replace(first=first), closes)))


def replace(
    db: Connection, need: HistoryRequest, closes: Sequence[Close]
) -> tuple[int, date | None]:
    """Like `accept`, for a reload: the stored closes are archived, and fill what it lacks."""
    if not closes:
        return 0, None
    id_ = need.listing.id
    restored = _restore(db, id_, {close.day for close in closes})
    _archive(db, id_)
    written, since = accept(db, need, closes)
    return written, _earliest(since, restored)


def store_released(
    db: Connection, instrument_id: int, released: Mapping[Source, Sequence[Close]]
) -> date | None:
    """Store closes that were held back. Returns the first day that has changed."""
    dropped = _drop_former(db, instrument_id, released.get(Source.CONNECTOR, ()))
    stored = [store_closes(db, instrument_id, released[source], source) for source in released]
    return _earliest(dropped, *(each.since for each in stored))


def restore_for_spin_off(db: Connection, listing: Listing, day: date) -> date | None:
    """Take the connector's adjustment for a spin-off that is new to us out of the stored closes."""
    theirs = series_of(db, listing.id, IS_NOT_OWN)
    stored = [c for c in closes_between(db, listing.id, date.min, date.max) if c.day in theirs]
    restored = spin_offs.restored(db, listing, day, stored)
    return store_closes(db, listing.id, restored, Source.CONNECTOR).since


def record_update(db: Connection, need: HistoryRequest) -> None:
    """Record that the connector has answered: a close missing before `need.last` will not come."""
    theirs = {"instrument_id": need.listing.id}
    before = db.scalar(select(history_update.c.last_day).filter_by(**theirs))
    replace_row(db, history_update, theirs, last_day=max(need.last, before or date.min))


def newest_download(db: Connection, instrument_id: int) -> date | None:
    """The day of the newest downloaded close. Entered ones do not count, as gaps may precede."""
    days = select(price.c.day).filter_by(instrument_id=instrument_id)
    downloaded = days.where(price.c.source.in_(_DOWNLOADED) | price.c.source.is_(None))
    return db.scalar(downloaded.order_by(price.c.day.desc()).limit(1))


def _wanted(db: Connection, need: HistoryRequest, closes: Sequence[Close]) -> list[Close]:
    """Those that lie in the needed days and would overwrite none of a user's own."""
    own = series_of(db, need.listing.id, price.c.day >= need.first, ~IS_NOT_OWN)
    return sorted(c for c in closes if need.first <= c.day <= need.last and c.day not in own)


def _sift(db: Connection, need: HistoryRequest, closes: Sequence[Close]) -> list[Close]:
    if need.listing.is_interest_rate:
        return list(closes)
    id_, is_continued = need.listing.id, not (need.is_whole or need.listing.pair)
    overlap = (price.c.day >= need.first, price.c.source.in_(_DOWNLOADED))
    if need.is_whole and closes:
        held_closes.forget_others(db, id_, {each.day for each in closes})
    again = series_of(db, id_, *overlap) if is_continued else {}
    return held_closes.sift(db, id_, closes, Source.CONNECTOR, again=again)


def _store(db: Connection, need: HistoryRequest, fitting: list[Close]) -> tuple[int, date | None]:
    id_ = need.listing.id
    stored = store_closes(
        db, id_, fitting, Source.CONNECTOR, are_rates=need.listing.is_interest_rate
    )
    if need.is_whole and fitting:
        db.execute(update(instrument).filter_by(id=id_).values(fully_loaded_at=clock.now()))
    return stored.added + stored.changed, stored.since


def _drop_former(db: Connection, instrument_id: int, closes: Sequence[Close]) -> date | None:
    """Call this before a connector's closes are stored. If they are a new source's first, those of
    the former source go to the archive, unless the two agree on the days that both have.

    Returns the first day that was dropped.
    """
    if not (closes and feeds.has_former_data(db, instrument_id, Feed.HISTORY)):
        return None
    former = series_of(db, instrument_id, IS_NOT_OWN)
    known = {each.day: each.close for each in _archived(db, instrument_id)} | former
    common = [each for each in closes if each.day in known and each.close > 0]
    differences = [size(each.close / known[each.day]) for each in common]
    if differences and median(differences) < SAME_LISTING:
        feeds.note_replaced(db, instrument_id, Feed.HISTORY)
        return None
    _archive(db, instrument_id)
    feeds.note_replaced(db, instrument_id, Feed.HISTORY, dropped_on=clock.today())
    theirs = select(price.c.day).filter_by(instrument_id=instrument_id).where(IS_NOT_OWN)
    return delete_closes(db, instrument_id, db.scalars(theirs).all())


def _earliest(*days: date | None) -> date | None:
    return min(filter(None, days), default=None)


_ARCHIVED = (*Close._fields, "source")


def _archive(db: Connection, instrument_id: int) -> None:
    is_kept = price.c.source.is_distinct_from(Source.PREVIOUS_CLOSE)
    kept = (price.c.instrument_id == instrument_id, is_kept)
    outdated = archived_price.c.day.in_(select(price.c.day).where(*kept))
    db.execute(delete(archived_price).filter_by(instrument_id=instrument_id).where(outdated))
    rows = db.execute(select(*price.c[_ARCHIVED]).where(*kept)).all()
    columns = list(archived_price.c[*_ARCHIVED, "instrument_id", "archived_on"])
    stamp = (instrument_id, clock.today())
    insert_rows(db, archived_price, columns, ((*row, *stamp) for row in rows))


def _restore(db: Connection, instrument_id: int, delivered: set[date]) -> date | None:
    """Bring back the archived days that neither the store nor the provider has.

    Those that are held back or were left out stay in the archive.
    """
    stored = select(price.c.day).filter_by(instrument_id=instrument_id)
    held = select(held_close.c.day).filter_by(instrument_id=instrument_id)
    lacking = (archived_price.c.day.not_in(stored), archived_price.c.day.not_in(held))
    closes = [each for each in _archived(db, instrument_id, *lacking) if each.day not in delivered]
    return store_closes(db, instrument_id, closes, Source.CONNECTOR).since


def _archived(db: Connection, instrument_id: int, *conditions: ColumnElement[bool]) -> list[Close]:
    """In today's units, and without those of a source that was dropped."""
    splits = splits_of(db, instrument_id)
    dropped = select(former_source.c.dropped_on).filter_by(
        instrument_id=instrument_id, feed=int(Feed.HISTORY)
    )
    archived = (
        select(archived_price.c.archived_on, *archived_price.c[Close._fields])
        .filter_by(instrument_id=instrument_id)
        .where(archived_price.c.archived_on > (db.scalar(dropped) or date.min))
        .where(archived_price.c.close > 0, *conditions)
    )
    return [
        Close(*prices).divided(factor_since(splits, archived_on))
        for archived_on, *prices in db.execute(archived)
    ]
