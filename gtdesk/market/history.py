"""Which closes are due, and how downloaded ones join those that are stored."""

from collections.abc import Collection, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, delete, select, update

from gtdesk import clock, formats
from gtdesk.calendars.days import last_completed_session
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.market import adjustment
from gtdesk.market.codes import Feed, Source
from gtdesk.market.feeds import Listing, NotStored, listings
from gtdesk.market.prices import Close, adjusted, closes_between, store_closes
from gtdesk.market.settings import FIRST_DAY
from gtdesk.market.splits import factor_since, splits_of
from gtdesk.store.bulk import insert_rows
from gtdesk.store.keyed import replace_row
from gtdesk.store.records import records
from gtdesk.store.schema.feeds import archived_price, history_update
from gtdesk.store.schema.market import instrument, price

# A download starts before the newest close, so that corrections and a new basis are noticed.
OVERLAP = timedelta(days=10)
PROVIDER_DELAY = timedelta(minutes=30)
LAST_CLOSE_WITHIN = timedelta(days=30)  # after the end of trading
OTHER_BASIS = 0.004  # a stock dividend of half a percent is a split, too

USERS_OWN = (Source.USER, Source.IMPORT)
_DOWNLOADED = (Source.CONNECTOR, Source.PREVIOUS_CLOSE)


class HistoryRequest(NamedTuple):
    """The days for which an instrument's closes are to be loaded. `last` is a completed day."""

    listing: Listing
    first: date
    last: date
    is_whole: bool


class SplitBasisMismatch(NotStored):
    """The provider's past closes are a multiple of ours, so a split may be unknown to us."""


def due(
    db: Connection, ids: Collection[int] | None = None
) -> tuple[list[HistoryRequest], list[tuple[Listing, DeskError]]]:
    """The instruments that lack a completed day, and those whose exchange cannot tell."""
    needs, undatable = [], []
    for listing in listings(db, Feed.HISTORY, ids):
        try:
            need = whole_history(db, listing)
        except DeskError as error:
            undatable.append((listing, error))
            continue
        if need is None:
            continue
        newest = newest_download(db, listing.id)
        if newest is None:
            needs.append(need)
        elif newest < need.last and listing.is_active(clock.today() - LAST_CLOSE_WITHIN):
            needs.append(need._replace(first=max(newest - OVERLAP, need.first), is_whole=False))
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
    """Store what lies in the needed days and is not a user's own. Nothing is deleted.

    Returns how many days were written, and the first of them.
    """
    id_ = need.listing.id
    sources = select(price.c.day, price.c.source).filter_by(instrument_id=id_)
    source_of = dict(db.execute(sources.where(price.c.day >= need.first)).all())
    closes = sorted(
        close
        for close in closes
        if need.first <= close.day <= need.last and source_of.get(close.day) not in USERS_OWN
    )
    lacked = adjustment.judge(db, id_, {close.day: close.close for close in closes}).lacked
    if not (need.is_whole or need.listing.pair):
        theirs = [close for close in closes if source_of.get(close.day) in _DOWNLOADED]
        _check_basis(db, id_, adjusted(theirs, lacked))
    stored = store_closes(db, id_, closes, Source.CONNECTOR)
    if need.is_whole and closes:
        adjustment.note_reload(db, id_, lacked)
        db.execute(update(instrument).filter_by(id=id_).values(fully_loaded_at=clock.now()))
    return stored.added + stored.changed, stored.since


def replace(
    db: Connection, need: HistoryRequest, closes: Sequence[Close]
) -> tuple[int, date | None]:
    """Like `accept`, for a new source: the former closes are archived, and fill what it lacks."""
    if not closes:
        return 0, None
    id_ = need.listing.id
    restored = _restore(db, id_, {close.day for close in closes})
    _archive(db, id_)
    written, since = accept(db, need, closes)
    return written, min(filter(None, (since, restored)), default=None)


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


def _check_basis(db: Connection, security_id: int, again: list[Close]) -> None:
    """Raise `SplitBasisMismatch` if the stored closes are a constant multiple of `again`.

    Those are the provider's present figures for days that it has delivered before.
    """
    if not (oldest := again[:2]):
        return
    ours = {
        each.day: each.close
        for each in closes_between(db, security_id, oldest[0].day, oldest[-1].day)
    }
    ratios = [ours[each.day] / each.close for each in oldest]
    shift = abs(ratios[0] - 1)
    is_shifted = shift > (OTHER_BASIS if len(ratios) > 1 else 0.2)
    if is_shifted and abs(ratios[0] - ratios[-1]) < min(0.005 * ratios[0], shift / 4):
        raise SplitBasisMismatch(
            _(
                "The stored closes are {factor} times the provider’s, so nothing was added."
                " Enter the split or, if there was none, run the task “Load price history”."
            ).format(factor=formats.number(round(ratios[0], 3)))
        )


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
    """Bring back the archived days that neither the store nor the provider has."""
    splits = splits_of(db, instrument_id)
    stored = select(price.c.day).filter_by(instrument_id=instrument_id)
    archived = (
        select(*archived_price.c[Close._fields], archived_price.c.archived_on)
        .filter_by(instrument_id=instrument_id)
        .where(archived_price.c.day.not_in(stored), archived_price.c.close > 0)
    )
    closes = []
    for row in records(db, archived):
        factor = factor_since(splits, row.pop("archived_on"))
        if row["day"] not in delivered:
            closes.append(Close(**row).divided(factor))
    return store_closes(db, instrument_id, closes, Source.CONNECTOR).since
