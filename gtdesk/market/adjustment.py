"""Keeps a security's stored closes adjusted for exactly its stored splits.

A holding is worth its units of today times the close, so a close that lacked a split would multiply
it. Whatever the source has not adjusted, the desk adjusts itself, and it records that.
"""

from collections.abc import Callable, Collection, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update

from gtdesk import clock, formats
from gtdesk.i18n import _
from gtdesk.market import plausibility
from gtdesk.market.codes import Source
from gtdesk.market.connectors import all_connectors
from gtdesk.market.plausibility import Series
from gtdesk.market.prices import USERS_OWN, series_of, traded_prices
from gtdesk.market.splits import Split, factor_since, valid_splits
from gtdesk.questions import require_confirmation
from gtdesk.store.schema.feeds import reflected_split
from gtdesk.store.schema.held_back import held_close
from gtdesk.store.schema.market import instrument, period_price, price, split

EARLIEST_ADJUSTMENT = timedelta(days=3)  # before a split's day: a weekend
LATEST_ADJUSTMENT = timedelta(days=30)  # after it: by then, a provider has adjusted its closes
LARGEST_STEP = 1.3  # a price seldom moves by a larger factor from one close to the next


class SplitJudgement(NamedTuple):
    lacked: list[Split]  # the closes are not adjusted for these
    doubtful: list[Split]  # nothing tells whether they are adjusted for these


def follow_splits(db: Connection, security_id: int, adjust: bool | None = None) -> SplitJudgement:
    """Call this in the transaction that changes the splits. It judges only the new ones.

    `adjust` is a user's word on whether the closes need it. Without that, the figures tell.
    """
    splits = valid_splits(db, security_id)
    recorded = reflected(db, security_id)
    for each in recorded.keys() - set(splits):
        db.execute(delete(reflected_split).filter_by(security_id=security_id, day=each.day))
        if recorded[each] if adjust is None else adjust:
            _rescale(db, security_id, each.day, each.new_units, each.old_units)
    new = [each for each in splits if each not in recorded]
    judgement = SplitJudgement(new if adjust else [], [])
    if adjust is None:
        judgement = judge_stored(db, security_id, splits)
    for each in new:
        ratio = {"day": each.day, "old_units": each.old_units, "new_units": each.new_units}
        by_desk = each in judgement.lacked
        db.execute(
            insert(reflected_split).values(security_id=security_id, by_desk=by_desk, **ratio)
        )
        if by_desk:
            _rescale(db, security_id, each.day, each.old_units, each.new_units)
    return judgement


def follow_all_splits(db: Connection) -> list[int]:
    """After an import. Returns the rewritten securities.

    GT reloads its closes once they are adjusted, so it has the benefit of any doubt.
    """
    ids = db.scalars(select(split.c.security_id).distinct()).all()
    return [id_ for id_ in ids if follow_splits(db, id_).lacked]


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


def note_delivery(
    db: Connection, security_id: int, days: Collection[date], lacked: Collection[Split]
) -> None:
    """Call this before closes are stored. The record of a split speaks of all closes before it,
    so only those that will be the greater part change it.
    """
    if later := [each for each in valid_splits(db, security_id) if each.day > min(days)]:
        others = series_of(db, security_id).keys() - days
        for each in later:
            if sum(day < each.day for day in days) > sum(day < each.day for day in others):
                _record(db, security_id, each, by_desk=each in lacked)


def judge(db: Connection, instrument_id: int, closes: Series, source: Source) -> SplitJudgement:
    """How closes that are about to be stored stand to the stored splits."""
    splits, today = valid_splits(db, instrument_id), clock.today()
    if not (later := [each for each in splits if each.day > min(closes)]):
        return SplitJudgement([], [])

    def presume(each: Split) -> bool | None:
        is_old = today - each.day > LATEST_ADJUSTMENT
        is_providers = source is Source.CONNECTOR and adjusts_for_splits(db, instrument_id)
        if each.day > today:
            return True
        return False if source is Source.USER or (is_providers and is_old) else None

    stored, trades = series_of(db, instrument_id), traded_prices(db, instrument_id, splits)
    return _judge(closes, later, stored, trades, presume)


def judge_stored(db: Connection, security_id: int, splits: Sequence[Split]) -> SplitJudgement:
    """How the stored closes stand to those of the splits, oldest first, that have no record."""
    recorded = reflected(db, security_id)
    if not (new := [each for each in splits if each not in recorded]):
        return SplitJudgement([], [])
    written = {each: _usual_writing_day(db, security_id, each.day) for each in new}
    certain = [each for each in new if written[each] < each.day - EARLIEST_ADJUSTMENT]

    def presume(each: Split) -> bool | None:
        if written[each] < each.day:
            return True
        is_old = written[each] - each.day > LATEST_ADJUSTMENT
        return False if is_old and _are_a_providers(db, security_id, each.day) else None

    stored = series_of(db, security_id)
    lacked, doubtful = _judge(
        {day: close / factor_since(certain, day) for day, close in stored.items()},
        [each for each in new if each not in certain],
        held_since(db, security_id, new[-1].day),
        traded_prices(db, security_id, splits),
        presume,
    )
    return SplitJudgement(certain + lacked, doubtful)


def held_since(db: Connection, security_id: int, day: date) -> dict[date, float]:
    """The closes that are held back from that day on, perhaps for the step of its split."""
    held = select(held_close.c.day, held_close.c.close).filter_by(
        instrument_id=security_id, answer=None
    )
    return dict(db.execute(held.where(held_close.c.day >= day)).all())


def question_contradiction(db: Connection, security_id: int, added: Split) -> None:
    """Raise a question if the closes, which have followed a user's new split, contradict it."""
    closes = held_since(db, security_id, added.day) | series_of(db, security_id)
    trades = traded_prices(db, security_id, valid_splits(db, security_id))
    for day, paid, then in plausibility.steps_across(added, closes, trades):
        if plausibility.size(paid / closes[then]) >= LARGEST_STEP:
            require_confirmation(
                _(
                    "The closes contradict this split: in today’s units, a price of {price} on"
                    " {day} would be followed by a close of {close} on {then}. Are its date and"
                    " units right?"
                ).format(
                    price=formats.number(round(paid, 4)),
                    day=day,
                    close=formats.number(round(closes[then], 4)),
                    then=then,
                )
            )


def _judge(
    closes: Series,
    splits: Sequence[Split],
    adjusted: Series,
    trades: Series,
    presume: Callable[[Split], bool | None],
) -> SplitJudgement:
    """Newest split first. Where the figures do not tell, `presume` says whether one is lacked."""
    lacked: list[Split] = []
    doubtful, group = [], []  # no close lies between the splits of a group
    starts = [date.min, *(each.day for each in splits)]
    for start, oldest in reversed(list(zip(starts, splits, strict=False))):
        group.append(oldest)
        if not any(start <= day < oldest.day for day in closes):
            continue
        since = {day: c / factor_since(lacked, day) for day, c in closes.items() if day >= start}
        if (count := plausibility.lacks(since, group, adjusted, trades)) is None:
            presumed = {each: presume(each) for each in group}
            lacked += [each for each in group if presumed[each]]
            doubtful += [each for each in group if presumed[each] is None]
        else:
            lacked += group[:count]
        group = []
    return SplitJudgement(lacked, doubtful)


def _record(db: Connection, security_id: int, of: Split, *, by_desk: bool) -> None:
    record = update(reflected_split).filter_by(security_id=security_id, day=of.day)
    db.execute(record.values(by_desk=by_desk))


def adjusts_for_splits(db: Connection, instrument_id: int) -> bool:
    """Whether the provider of its history does so. One that only GT has is taken to."""
    connector_id = db.scalar(select(instrument.c.history_connector).filter_by(id=instrument_id))
    connector = all_connectors().get(connector_id or "")
    return connector is None or connector.adjusts_for_splits


def predates(db: Connection, security_id: int, day: date) -> bool:
    """Whether the closes before a day were stored before it, and so reflect nothing of that day."""
    return _usual_writing_day(db, security_id, day) < day


def _usual_writing_day(db: Connection, security_id: int, before: date) -> date:
    stamps = select(price.c.changed_at).filter_by(instrument_id=security_id)
    written = sorted(db.scalars(stamps.where(price.c.day < before)))
    return written[len(written) // 2].date() if written else date.max


def _are_a_providers(db: Connection, security_id: int, before: date) -> bool:
    """Whether most closes before that day are, and so came neither from a file nor by hand."""
    theirs = select(price.c.source).filter_by(instrument_id=security_id)
    sources = db.scalars(theirs.where(price.c.day < before)).all()
    own = sum(each in USERS_OWN for each in sources)
    return 2 * own < len(sources) and adjusts_for_splits(db, security_id)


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
