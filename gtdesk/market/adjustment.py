"""Keeps a security's stored closes adjusted for exactly its stored splits.

A holding is worth its units of today times the close, so a close that lacked a split would multiply
it. Whatever the source has not adjusted, the desk adjusts itself, and it records that.
"""

from collections.abc import Callable, Collection
from datetime import date, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update

from gtdesk import clock, formats
from gtdesk.i18n import _
from gtdesk.market import split_doubts
from gtdesk.market.codes import Source
from gtdesk.market.connectors import all_connectors
from gtdesk.market.split_evidence import NEAR, Evidence, Series, bear_out, lacking, step_by
from gtdesk.market.splits import Split, factor_since, splits_of
from gtdesk.questions import require_confirmation
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.feeds import reflected_split
from gtdesk.store.schema.market import instrument, period_price, price, split

TRADES = (4, 5)  # the ledger's types of a purchase and a sale
EARLIEST_ADJUSTMENT = timedelta(days=3)  # before a split's day: a weekend
LATEST_ADJUSTMENT = timedelta(days=30)  # after it: by then, a provider has adjusted its closes
LARGEST_STEP = 1.3  # a price seldom moves by a larger factor from one close to the next


class SplitJudgement(NamedTuple):
    lacked: list[Split]  # the closes are not adjusted for these
    doubtful: list[Split]  # they are only taken to be adjusted for these


def follow_splits(
    db: Connection, security_id: int, adjust: bool | None = None, *, tells_doubt: bool = True
) -> bool:
    """Call this in the transaction that changes the splits. True if closes were rewritten.

    `adjust` is a user's word on whether the closes need it. Without that, the figures tell,
    and the main administrator hears of a doubt.
    """
    splits = _valid_splits(db, security_id)
    recorded = reflected(db, security_id)
    gone = recorded.keys() - set(splits)
    undone = [each for each in gone if (recorded[each] if adjust is None else adjust)]
    for each in gone:
        db.execute(delete(reflected_split).filter_by(security_id=security_id, day=each.day))
    for each in undone:
        _rescale(db, security_id, each.day, each.new_units, each.old_units)
    new = [each for each in splits if each not in recorded]
    if adjust is None:
        lacked, doubtful = judge_stored(db, security_id)
        if tells_doubt:
            split_doubts.tell(db, security_id, split_doubts.MAYBE_UNADJUSTED, doubtful)
    else:
        lacked = new if adjust else []
    for each in new:
        ratio = {"day": each.day, "old_units": each.old_units, "new_units": each.new_units}
        by_desk = each in lacked
        db.execute(
            insert(reflected_split).values(security_id=security_id, by_desk=by_desk, **ratio)
        )
        if by_desk:
            _rescale(db, security_id, each.day, each.old_units, each.new_units)
    return bool(lacked or undone)


def follow_all_splits(db: Connection) -> list[int]:
    """After an import. Returns the rewritten securities.

    GT reloads its closes once they are adjusted, so it has the benefit of any doubt.
    """
    ids = db.scalars(select(split.c.security_id).distinct()).all()
    return [id_ for id_ in ids if follow_splits(db, id_, tells_doubt=False)]


def overrule(db: Connection, security_id: int, of: Split, *, adjust: bool) -> None:
    """On a user's word, adjust the closes before a stored split, or take the desk's adjustment
    back. Neither happens twice.
    """
    if is_by_desk(db, security_id, of) == adjust:
        return
    units = (of.old_units, of.new_units) if adjust else (of.new_units, of.old_units)
    _rescale(db, security_id, of.day, *units)
    _record(db, security_id, of, by_desk=adjust)


def is_by_desk(db: Connection, security_id: int, of: Split) -> bool:
    """Whether the desk, and not their source, has adjusted the closes for this split."""
    record = select(reflected_split.c.by_desk).filter_by(security_id=security_id, day=of.day)
    return bool(db.scalar(record))


def reflected(db: Connection, security_id: int) -> dict[Split, bool]:
    """The splits that the closes reflect, and for each whether the desk has adjusted them."""
    record = select(*reflected_split.c["day", "old_units", "new_units", "by_desk"])
    rows = db.execute(record.filter_by(security_id=security_id))
    return {Split(day, old, new): by_desk for day, old, new, by_desk in rows}


def note_reload(db: Connection, security_id: int, lacked: Collection[Split]) -> None:
    """The whole history has come anew from a source that lacks these splits."""
    by_desk = reflected_split.c.day.in_([each.day for each in lacked])
    db.execute(update(reflected_split).filter_by(security_id=security_id).values(by_desk=by_desk))


def judge_and_record(
    db: Connection, instrument_id: int, closes: Series, source: Source
) -> list[Split]:
    """Call this before closes are stored. Returns the splits for which they must be adjusted.

    Whether the closes before a split were adjusted is recorded, and a doubt is reported, only if
    the new closes outnumber the other stored closes before that split.
    """
    if not (later := [each for each in _valid_splits(db, instrument_id) if each.day > min(closes)]):
        return []
    lacked, doubtful = judge(db, instrument_id, closes, source)
    others = _stored_closes(db, instrument_id).keys() - closes.keys()
    theirs = {
        each
        for each in later
        if sum(day < each.day for day in closes) > sum(day < each.day for day in others)
    }
    for each in theirs:
        _record(db, instrument_id, each, by_desk=each in lacked)
    split_doubts.tell(db, instrument_id, split_doubts.MAYBE_UNADJUSTED, theirs & set(doubtful))
    return lacked


def judge(
    db: Connection, instrument_id: int, closes: Series, source: Source = Source.CONNECTOR
) -> SplitJudgement:
    """Which stored splits the new closes are not adjusted for, and which are in doubt."""
    splits = _valid_splits(db, instrument_id)
    later = [each for each in splits if closes and each.day > min(closes)]
    if not later:
        return SplitJudgement([], [])
    today = clock.today()

    def is_vouched_for(each: Split) -> bool:
        if source is not Source.CONNECTOR:
            return source is not Source.IMPORT
        return today - each.day > LATEST_ADJUSTMENT and not _has_raw_source(db, instrument_id)

    return _weigh(
        closes,
        later,
        _stored_closes(db, instrument_id),
        _trades(db, instrument_id, splits),
        predates=lambda each: each.day > today,
        is_vouched_for=is_vouched_for,
    )


def judge_stored(db: Connection, security_id: int) -> SplitJudgement:
    """How the stored closes stand to the splits that have no record yet."""
    splits, recorded = _valid_splits(db, security_id), reflected(db, security_id)
    if not (new := [each for each in splits if each not in recorded]):
        return SplitJudgement([], [])
    written = {each: _usual_writing_day(db, security_id, each.day) for each in new}
    certain = [each for each in new if written[each] < each.day - EARLIEST_ADJUSTMENT]
    closes = {
        day: close / factor_since(certain, day)
        for day, close in _stored_closes(db, security_id).items()
    }
    lacked, doubtful = _weigh(
        closes,
        [each for each in new if each not in certain],
        {},
        _trades(db, security_id, splits),
        predates=lambda each: written[each] < each.day,
        is_vouched_for=lambda each: (
            written[each] - each.day > LATEST_ADJUSTMENT
            and _are_a_providers(db, security_id, each.day)
        ),
    )
    return SplitJudgement(certain + lacked, doubtful)


def shows_split(db: Connection, security_id: int, announced: Split) -> bool:
    """Whether the stored closes step by this split's factor on its day."""
    return bear_out(_stored_closes(db, security_id), announced)


def question_contradiction(db: Connection, security_id: int, added: Split) -> None:
    """Raise a question if the closes, which have followed a new split, contradict it.

    In today's units, the last close and the last trade before it must be near their next close.
    """
    closes = _stored_closes(db, security_id)
    trades = _trades(db, security_id, _valid_splits(db, security_id))
    for prices, wait in ((closes, timedelta(days=1)), (trades, timedelta())):
        day = max((each for each in prices if each < added.day), default=None)
        then = day and min((each for each in closes if wait <= each - day <= NEAR), default=None)
        if day and then and not 1 / LARGEST_STEP < prices[day] / closes[then] < LARGEST_STEP:
            require_confirmation(
                _(
                    "The closes contradict this split: in today’s units, a price of {price} on"
                    " {day} would be followed by a close of {close} on {then}. Are its date and"
                    " units right?"
                ).format(
                    price=formats.number(round(prices[day], 4)),
                    day=day,
                    close=formats.number(round(closes[then], 4)),
                    then=then,
                )
            )


def _weigh(
    closes: Series,
    splits: list[Split],
    stored: Series,
    trades: Series,
    *,
    predates: Callable[[Split], bool],
    is_vouched_for: Callable[[Split], bool],
) -> SplitJudgement:
    """Where the figures do not tell, closes lack a split that they predate, and reflect one for
    which their source vouches. Otherwise only a step can tell.
    """
    doubtful = []

    def is_presumed_lacking(each: Split) -> bool:
        if predates(each) or is_vouched_for(each):
            return predates(each)
        if (is_lacked := step_by(closes, each)) is None:
            doubtful.append(each)
        return bool(is_lacked)

    return SplitJudgement(
        lacking(closes, splits, Evidence(stored, trades, is_presumed_lacking)), doubtful
    )


def _record(db: Connection, security_id: int, of: Split, *, by_desk: bool) -> None:
    record = update(reflected_split).filter_by(security_id=security_id, day=of.day)
    db.execute(record.values(by_desk=by_desk))


def _has_raw_source(db: Connection, instrument_id: int) -> bool:
    connector_id = db.scalar(select(instrument.c.history_connector).filter_by(id=instrument_id))
    connector = all_connectors().get(connector_id or "")
    return connector is not None and not connector.adjusts_for_splits


def _are_a_providers(db: Connection, security_id: int, before: date) -> bool:
    """Whether most closes before that day are, and so came neither from a file nor by hand."""
    theirs = select(price.c.source).filter_by(instrument_id=security_id)
    sources = db.scalars(theirs.where(price.c.day < before)).all()
    own = sum(each in (Source.USER, Source.IMPORT) for each in sources)
    return 2 * own < len(sources) and not _has_raw_source(db, security_id)


def _usual_writing_day(db: Connection, security_id: int, before: date) -> date:
    stamps = select(price.c.changed_at).filter_by(instrument_id=security_id)
    written = sorted(db.scalars(stamps.where(price.c.day < before)))
    return written[len(written) // 2].date() if written else date.max


def _valid_splits(db: Connection, security_id: int) -> list[Split]:
    """Without their sources. Imported data may hold nonsense, which the ledger reports."""
    by_day = {each.day: Split(*each[:3]) for each in splits_of(db, security_id)}
    return [each for each in by_day.values() if min(each.old_units, each.new_units) > 0]


def _stored_closes(db: Connection, security_id: int) -> dict[date, float]:
    closes = select(price.c.day, price.c.close).filter_by(instrument_id=security_id)
    return dict(db.execute(closes.where(price.c.close > 0)).all())


def _trades(db: Connection, security_id: int, splits: list[Split]) -> dict[date, float]:
    trades = select(transaction.c.day, transaction.c.price).filter_by(security_id=security_id)
    rows = db.execute(trades.where(transaction.c.type.in_(TRADES), transaction.c.price > 0))
    return {day: paid / factor_since(splits, day) for day, paid in rows if paid}


def _rescale(db: Connection, security_id: int, before: date, old: int, new: int) -> None:
    factor = new / old
    values = {column: column / factor for column in price.c["close", "open", "high", "low"]}
    db.execute(
        update(price)
        .where(price.c.instrument_id == security_id, price.c.day < before)
        .values(values)
        # The time stays that of the source's figure, which tells what that could reflect.
        .values(volume=func.round(price.c.volume * factor), changed_at=price.c.changed_at)
    )
    # A period that runs past the split has its one price in the units of its first day.
    db.execute(
        update(period_price)
        .where(period_price.c.security_id == security_id, period_price.c.first_day < before)
        .values(price=period_price.c.price / factor)
    )
