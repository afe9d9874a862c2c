"""Holds back the delivered closes that do not fit, and remembers what a person said to them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, select

from gtdesk import clock
from gtdesk.market import adjustment, feeds, plausibility, spin_offs
from gtdesk.market.codes import Doubt, Feed, PriceAnswer, Source
from gtdesk.market.plausibility import CLEAR_FACTOR, LARGEST_MOVE, Known, Misfit, Series, size
from gtdesk.market.prices import (
    IS_NOT_OWN,
    USERS_OWN,
    Close,
    adjusted,
    check_close,
    delete_closes,
    series_of,
    traded_prices,
)
from gtdesk.market.splits import Split, factor_since, valid_splits
from gtdesk.store.bulk import insert_rows
from gtdesk.store.schema.held_back import held_close
from gtdesk.store.schema.market import price

IS_OPEN = held_close.c.answer.is_(None)


class HeldClose(NamedTuple):
    prices: Close  # as delivered
    source: Source
    held_on: date
    doubt: Doubt
    lacked_factor: float = 1.0
    factor: float = 1.0
    answer: PriceAnswer | None = None

    @property
    def as_answered(self) -> Close:
        """In today's units."""
        rescaled = self.factor if self.answer is PriceAnswer.RESCALE else 1
        return self.prices.divided(self.lacked_factor * rescaled)


_COLUMNS = held_close.c[*Close._fields, *HeldClose._fields[1:]]


def of(db: Connection, instrument_id: int, *conditions: ColumnElement[bool]) -> list[HeldClose]:
    """Oldest first."""
    theirs = select(*_COLUMNS).filter_by(instrument_id=instrument_id).where(*conditions)
    return [
        HeldClose(
            Close(*prices),
            Source(source),
            held_on,
            Doubt(doubt),
            lacked_factor,
            factor,
            PriceAnswer(answer) if answer else None,
        )
        for *prices, source, held_on, doubt, lacked_factor, factor, answer in db.execute(
            theirs.order_by(held_close.c.day)
        )
    ]


def first_days(db: Connection) -> dict[int, date]:
    """By instrument, the first day of a connector's closes that await an answer."""
    id_ = held_close.c.instrument_id
    firsts = select(id_, func.min(held_close.c.day)).filter_by(source=int(Source.CONNECTOR))
    return dict(db.execute(firsts.where(IS_OPEN).group_by(id_)).all())


def is_rescaled(db: Connection, instrument_id: int, day: date) -> bool:
    """Whether a person has said that the source delivers this day's close in other units."""
    held = of(db, instrument_id, held_close.c.day == day)
    return any(e.answer is PriceAnswer.RESCALE and e.doubt is Doubt.OTHER_UNITS for e in held)


def sift(
    db: Connection,
    instrument_id: int,
    closes: Sequence[Close],
    source: Source,
    *,
    again: Series | None = None,
) -> list[Close]:
    """Hold back the closes that do not fit. Returns the others, adjusted for the stored splits.

    A close that has been answered gets that answer again. `again` are the stored closes that this
    source has delivered before.
    """
    if not (delivered := {each.day: each for each in sorted(closes)}):
        return []
    for each in delivered.values():
        check_close(each)
    splits, span = valid_splits(db, instrument_id), (min(delivered), max(delivered))
    before = {
        each.prices.day: each for each in of(db, instrument_id, held_close.c.day.between(*span))
    }
    held = _answered(delivered.values(), before, splits)
    fitting = [held[day].as_answered for day in held.keys() - before.keys()]
    if new := {day: each for day, each in delivered.items() if day not in held}:
        series = {day: each.close for day, each in new.items()}
        lacked, doubtful = adjustment.judge(db, instrument_id, series, source)
        series = {day: close / factor_since(lacked, day) for day, close in series.items()}
        stored = _stored_around(db, instrument_id, *span, source)
        # Among stored closes, a few more are taken to be adjusted as those are.
        doubtful = [each for each in doubtful if each.day <= min(stored, default=date.max)]
        misfits = _maybe_unadjusted(series, doubtful) | (
            dict.fromkeys(series, basis)
            if (basis := plausibility.other_basis(series, again or {}))
            else _misfits(db, instrument_id, series, stored, splits)
        )
        for day, (doubt, factor) in misfits.items():
            held[day] = HeldClose(
                new.pop(day), source, clock.today(), doubt, factor_since(lacked, day), factor
            )
            if doubt is Doubt.OTHER_BASIS and day in before and before[day].answer:
                held[day] = before[day]  # the answer holds again once the split is known
        if new:
            adjustment.note_delivery(db, instrument_id, new.keys(), lacked)
        fitting += adjusted(new.values(), lacked)
    # What this source no longer delivers for these days is no question any more.
    replaced = [
        each
        for day, each in before.items()
        if day in delivered or (each.answer is None and each.source is source is Source.CONNECTOR)
    ]
    _write(db, instrument_id, replaced, held.values())
    return sorted(fitting)


def reconsider(db: Connection, instrument_id: int) -> dict[Source, list[Close]]:
    """Sift the closes that await an answer again, as after a change of the splits."""
    waiting = _replaceable(db, instrument_id, of(db, instrument_id, IS_OPEN))
    again = (
        series_of(db, instrument_id) if any(e.doubt is Doubt.OTHER_BASIS for e in waiting) else {}
    )
    return {
        source: sift(
            db,
            instrument_id,
            [e.prices for e in waiting if e.source is source],
            source,
            again=again,
        )
        for source in {each.source for each in waiting}
    }


def take_back(db: Connection, instrument_id: int, misfits: Mapping[date, Misfit]) -> date | None:
    """Hold back stored closes. Returns the first of their days."""
    stored = select(*price.c[Close._fields], price.c.source).filter_by(instrument_id=instrument_id)
    held = [
        HeldClose(close, Source(source or 0), clock.today(), doubt, factor=factor)
        for *prices, source in db.execute(stored)
        if (close := Close(*prices)).day in misfits
        for doubt, factor in [misfits[close.day]]
    ]
    replaced = [each for each in of(db, instrument_id) if each.prices.day in misfits]
    _write(db, instrument_id, replaced, held)
    return delete_closes(db, instrument_id, misfits)


def take_back_before(db: Connection, security_id: int, doubtful: Sequence[Split]) -> date | None:
    """Hold back the stored closes of which nothing tells whether they reflect these splits."""
    if not doubtful:
        return None
    return take_back(db, security_id, _maybe_unadjusted(series_of(db, security_id), doubtful))


def answer(
    db: Connection, instrument_id: int, days: Collection[date], given: PriceAnswer
) -> dict[Source, list[Close]]:
    """Remember the answer for the closes of these days. Returns those that are to be stored."""
    waiting = [each for each in of(db, instrument_id, IS_OPEN) if each.prices.day in days]
    answered = [each._replace(answer=given) for each in _replaceable(db, instrument_id, waiting)]
    _write(db, instrument_id, waiting, answered)
    used = [] if given is PriceAnswer.LEAVE_OUT else answered
    if used and given is PriceAnswer.RESCALE and used[-1].doubt is Doubt.MAYBE_UNADJUSTED:
        later = [each for each in valid_splits(db, instrument_id) if each.day > max(days)]
        adjustment.note_delivery(db, instrument_id, days, later[:1])
    return {
        source: [each.as_answered for each in used if each.source is source]
        for source in {each.source for each in used}
    }


def forget(db: Connection, instrument_id: int, days: Collection[date]) -> None:
    """Drop the questions and answers about these days, for which a user has given closes."""
    _write(db, instrument_id, [e for e in of(db, instrument_id) if e.prices.day in days], ())


def forget_others(db: Connection, instrument_id: int, days: Collection[date]) -> None:
    """A connector's whole history has only these days, so its others are no question any more."""
    waiting = of(db, instrument_id, IS_OPEN, held_close.c.source == Source.CONNECTOR)
    _write(db, instrument_id, [each for each in waiting if each.prices.day not in days], ())


def _answered(
    delivered: Iterable[Close], before: Mapping[date, HeldClose], splits: Sequence[Split]
) -> dict[date, HeldClose]:
    """Those that were answered before, and those that go on from a rescaled one without a jump."""
    found: dict[date, HeldClose] = {}
    previous = None
    for close in delivered:
        known = before.get(close.day)
        if known and known.answer is not None:
            then = known.prices.close
            adjusted_since = then / factor_since(splits, known.held_on)
            if any(plausibility.is_same(close.close, each) for each in (then, adjusted_since)):
                found[close.day] = known
        elif (
            not known
            and previous
            and previous.answer is PriceAnswer.RESCALE
            and previous.doubt is Doubt.OTHER_UNITS
            and size(close.close / previous.prices.close) < LARGEST_MOVE
            and factor_since(splits, previous.prices.day) == 1
        ):
            found[close.day] = previous._replace(prices=close, held_on=clock.today())
        previous = found.get(close.day)
    return found


def _misfits(
    db: Connection, instrument_id: int, closes: Series, stored: Series, splits: Sequence[Split]
) -> dict[date, Misfit]:
    common = closes.keys() & stored.keys()
    agreeing = {day for day in common if size(closes[day] / stored[day]) < CLEAR_FACTOR}
    trusted = (stored.keys() - common) | (agreeing if 2 * len(agreeing) > len(common) else set())
    trades, spun_off = (
        traded_prices(db, instrument_id, splits),
        spin_offs.days_of(db, instrument_id),
    )
    found = plausibility.misfits({**stored, **closes}, Known(splits, trades, trusted, spun_off))
    return {day: misfit for day, misfit in found.items() if day not in agreeing}


def _maybe_unadjusted(closes: Series, doubtful: Sequence[Split]) -> dict[date, Misfit]:
    last = max((each.day for each in doubtful), default=date.min)
    return {
        day: Misfit(Doubt.MAYBE_UNADJUSTED, factor_since(doubtful, day))
        for day in closes
        if day < last
    }


def _stored_around(
    db: Connection, instrument_id: int, first: date, last: date, source: Source
) -> Series:
    """The stored closes of these days, with the one before and the one after.

    A former source's are no measure for the connector that replaces it.
    """
    day, theirs = price.c.day, [price.c.instrument_id == instrument_id, price.c.close > 0]
    if source is Source.CONNECTOR and feeds.has_former_data(db, instrument_id, Feed.HISTORY):
        theirs.append(~IS_NOT_OWN)
    first = db.scalar(select(func.max(day)).where(*theirs, day < first)) or first
    last = db.scalar(select(func.min(day)).where(*theirs, day > last)) or last
    return series_of(db, instrument_id, *theirs, day.between(first, last))


def _replaceable(db: Connection, instrument_id: int, held: Sequence[HeldClose]) -> list[HeldClose]:
    """Without a connector's closes for the days on which a user has one of their own by now."""
    own = series_of(db, instrument_id, price.c.source.in_(USERS_OWN)) if held else {}
    return [each for each in held if each.source in USERS_OWN or each.prices.day not in own]


def _write(
    db: Connection, instrument_id: int, old: Iterable[HeldClose], new: Iterable[HeldClose]
) -> None:
    """Put `new` in the place of `old`. A row that stays keeps the day on which it was held."""
    gone = {each._replace(held_on=date.min) for each in old}
    added = {each._replace(held_on=date.min): each for each in new}
    if days := [{"doomed": each.prices.day} for each in gone - added.keys()]:
        theirs = delete(held_close).filter_by(instrument_id=instrument_id)
        db.execute(theirs.where(held_close.c.day == bindparam("doomed")), days)
    rows = [(*_as_row(added[each]), instrument_id) for each in added.keys() - gone]
    insert_rows(db, held_close, [*_COLUMNS, held_close.c.instrument_id], rows)


def _as_row(held: HeldClose) -> tuple[object, ...]:
    prices, source, held_on, doubt, lacked_factor, factor, given = held
    return (*prices, int(source), held_on, int(doubt), lacked_factor, factor, given and int(given))
