"""Stores the splits that a connector lists, and holds back those that do not fit."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection, delete, exists, insert, select

from gtdesk import clock
from gtdesk.market import adjustment, feeds, plausibility, spin_offs
from gtdesk.market.announcements import LONGEST_LOOK_BACK
from gtdesk.market.codes import Doubt, Feed, PriceAnswer, Source
from gtdesk.market.prices import TRADES, series_of, traded_prices
from gtdesk.market.splits import Split, factor_since, is_among, splits_of, write_splits
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.held_back import held_split


class HeldSplit(NamedTuple):
    split: Split
    held_on: date
    doubt: Doubt
    affects_past: bool = True
    answer: PriceAnswer | None = None


def of(db: Connection, security_id: int) -> list[HeldSplit]:
    """Oldest first, with those that have been answered."""
    columns = held_split.c["day", "old_units", "new_units", *HeldSplit._fields[1:]]
    rows = db.execute(select(*columns).filter_by(security_id=security_id).order_by(columns.day))
    return [
        HeldSplit(
            Split(day, old, new, Source.CONNECTOR),
            held_on,
            Doubt(doubt),
            affects_past,
            None if answer is None else PriceAnswer(answer),
        )
        for day, old, new, held_on, doubt, affects_past, answer in rows
    ]


def waiting_ids(db: Connection) -> set[int]:
    """The securities with a split that awaits an answer."""
    return set(db.scalars(select(held_split.c.security_id).filter_by(answer=None)))


def unvalued(db: Connection) -> dict[int, date]:
    """By security, from which day its holdings have no known value, as a split awaits an answer."""
    is_traded_before = exists().where(
        transaction.c.security_id == held_split.c.security_id,
        transaction.c.type.in_(TRADES),
        transaction.c.day < held_split.c.day,
    )
    waiting = select(*held_split.c["security_id", "day", "affects_past"]).filter_by(answer=None)
    found: dict[int, date] = {}
    for id_, day, affects_past in db.execute(waiting.where(is_traded_before)):
        found[id_] = min(date.min if affects_past else day, found.get(id_, date.max))
    return found


def store_listed(
    db: Connection, security_id: int, listed: list[Split], since: date, announced: Split | None
) -> bool:
    """Replace the connector's splits from `since` on. A user's win. True if the splits changed.

    An announced split that is not listed yet counts once the closes step by its factor. If they
    have reached its day and do not, it is held back.
    """
    stored, before = splits_of(db, security_id), of(db, security_id)
    is_new_source = feeds.note_replaced(db, security_id, Feed.SPLITS)
    answers = {each.split: each.answer for each in before if each.answer is not None}

    def stays(each: Split) -> bool:
        if each.source is not Source.CONNECTOR or is_new_source:
            return each.source is not Source.CONNECTOR
        is_recent = each.day >= clock.today() - LONGEST_LOOK_BACK
        return not listed or each.day < since or (is_recent and not is_among(each, listed))

    kept = spin_offs.true_splits(db, security_id, filter(stays, stored))
    offered = [
        each
        for each in spin_offs.true_splits(db, security_id, sorted(listed))
        if not is_among(each, kept) and answers.get(each) is not PriceAnswer.IGNORE
    ]
    splits = kept + [each for each in offered if each in stored or each in answers]
    new = [each for each in offered if each not in splits]
    doubts = _doubts(db, security_id, splits, new)
    splits += [each for each in new if each not in doubts]

    unlisted = [e.split for e in before if e.doubt is Doubt.ONLY_ANNOUNCED and not is_new_source]
    for each in spin_offs.true_splits(db, security_id, filter(None, [*unlisted, announced])):
        if each.factor != 1 and not is_among(each, [*splits, *listed, *doubts, *answers]):
            closes = adjustment.held_since(db, security_id, each.day) | series_of(db, security_id)
            if plausibility.shows(closes, each):
                splits.append(each)
            elif max(closes, default=date.min) >= each.day:
                doubts[each] = Doubt.ONLY_ANNOUNCED

    held = [
        HeldSplit(each, clock.today(), doubt, not adjustment.predates(db, security_id, each.day))
        for each, doubt in doubts.items()
    ]
    days = {each.day for each in doubts}
    _write(db, security_id, [e for e in before if e.answer is None or e.split.day in days], held)
    return write_splits(db, security_id, splits)


def answer(db: Connection, security_id: int, held: HeldSplit, given: PriceAnswer) -> None:
    """Store the split or leave it out, and remember that."""
    split = held.split
    same_day = [each for each in of(db, security_id) if each.split.day == split.day]
    _write(db, security_id, same_day, [held._replace(answer=given)])
    others = [each for each in splits_of(db, security_id) if each.day != split.day]
    write_splits(db, security_id, [*others, split] if given is PriceAnswer.SPLIT else others)


def drop_settled(db: Connection, security_id: int) -> None:
    """Drop the questions that a user has settled by entering a split or a spin-off."""
    entered = [each for each in splits_of(db, security_id) if each.source is Source.USER]
    spun_off = spin_offs.days_of(db, security_id)
    waiting = (each for each in of(db, security_id) if each.answer is None)
    settled = [e for e in waiting if is_among(e.split, entered) or e.split.day in spun_off]
    _write(db, security_id, settled, [])


def _doubts(
    db: Connection, security_id: int, known: Sequence[Split], new: Sequence[Split]
) -> dict[Split, Doubt]:
    """Each new split is judged as if all of them had taken place, except for the doubles."""
    if not new:
        return {}
    splits = [Split(*each[:3]) for each in known if min(each.old_units, each.new_units) > 0]
    doubts = {}
    for each in new:
        if is_among(each, splits):
            doubts[each] = Doubt.LISTED_TWICE
        else:
            splits.append(Split(*each[:3]))
    splits.sort()
    closes = {}
    if not feeds.has_former_data(db, security_id, Feed.HISTORY):
        lacked = adjustment.judge_stored(db, security_id, splits).lacked
        closes = {d: c / factor_since(lacked, d) for d, c in series_of(db, security_id).items()}
    trades = traded_prices(db, security_id, splits)
    for each in set(new) - doubts.keys():
        if (doubt := plausibility.split_doubt(each, (), closes, trades)) is not None:
            doubts[each] = doubt
    return doubts


def _write(
    db: Connection, security_id: int, old: Iterable[HeldSplit], new: Iterable[HeldSplit]
) -> None:
    """Put `new` in the place of `old`. A row that stays keeps the day on which it was held."""
    gone = {each._replace(held_on=date.min) for each in old}
    added = {each._replace(held_on=date.min): each for each in new}
    for each in gone - added.keys():
        db.execute(delete(held_split).filter_by(security_id=security_id, day=each.split.day))
    for (day, old_units, new_units, _source), held_on, doubt, affects_past, given in map(
        added.__getitem__, added.keys() - gone
    ):
        ratio = {"day": day, "old_units": old_units, "new_units": new_units}
        db.execute(
            insert(held_split).values(
                security_id=security_id,
                held_on=held_on,
                doubt=int(doubt),
                affects_past=affects_past,
                answer=None if given is None else int(given),
                **ratio,
            )
        )
