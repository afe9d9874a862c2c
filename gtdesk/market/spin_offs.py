"""Spin-offs and changes of an ISIN, and what they mean for a provider's splits and closes.

Providers list a spin-off as a split of the parent, and adjust its earlier closes. But nobody's
units change, so we store no such split, and keep the closes as they were traded.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from enum import IntEnum
from statistics import median
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, exists, func, insert, select, update

from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.market import adjustment, plausibility
from gtdesk.market.codes import Source
from gtdesk.market.feeds import Listing
from gtdesk.market.plausibility import NEAR, Series
from gtdesk.market.prices import Close, series_of
from gtdesk.market.splits import Split
from gtdesk.rounding import PRICE_DIGITS, significant
from gtdesk.store.records import records
from gtdesk.store.schema.actions import security_action
from gtdesk.store.schema.market import price

ISIN_CHANGE, SPIN_OFF = 0, 1
COMPARED = 10  # days on each side of the ex-day
FEWEST_COMPARED = 3
TOLERANCE = 0.005


class HistoryBasis(IntEnum):
    """How a source delivers the closes before a spin-off."""

    UNDECIDED = 0
    AS_TRADED = 1
    ADJUSTED = 2


class SpinOff(NamedTuple):
    day: date  # the ex-day
    new_security_id: int | None = None
    note: str | None = None


def of(db: Connection, security_id: int) -> dict[int, SpinOff]:
    """By id."""
    theirs = select(*security_action.c["id", *SpinOff._fields])
    rows = db.execute(theirs.filter_by(security_id=security_id, kind=SPIN_OFF))
    return {id_: SpinOff(*values) for id_, *values in rows}


def days_of(db: Connection, security_id: int) -> set[date]:
    theirs = select(security_action.c.day).filter_by(security_id=security_id, kind=SPIN_OFF)
    return set(db.scalars(theirs))


def all_days(db: Connection) -> dict[int, set[date]]:
    """By parent."""
    days = defaultdict(set)
    spun_off = select(*security_action.c["security_id", "day"]).filter_by(kind=SPIN_OFF)
    for security_id, day in db.execute(spun_off):
        days[security_id].add(day)
    return days


def save(db: Connection, security_id: int, spin_off: SpinOff, action_id: int | None = None) -> None:
    """Add a spin-off, or replace the one with `action_id`."""
    if spin_off.new_security_id == security_id:
        raise DeskError(_("A security cannot be spun off from itself."))
    same_day = select(security_action.c.id).filter_by(
        security_id=security_id, kind=SPIN_OFF, day=spin_off.day
    )
    if action_id in (found := db.scalars(same_day).all()):
        db.execute(update(security_action).filter_by(id=action_id).values(spin_off._asdict()))
        return
    if found:
        raise DeskError(_("There is a spin-off on {day} already.").format(day=spin_off.day))
    if action_id is not None:  # what is known of the sources does not hold for another day
        remove(db, [action_id])
    values = {"security_id": security_id, "kind": SPIN_OFF, "basis": int(HistoryBasis.UNDECIDED)}
    db.execute(insert(security_action).values(values | spin_off._asdict()))


def remove(db: Connection, action_ids: Collection[int]) -> None:
    db.execute(delete(security_action).where(security_action.c.id.in_(action_ids)))


def true_splits(db: Connection, security_id: int, splits: Iterable[Split]) -> list[Split]:
    """Without the connector's splits that are spin-offs, whose factors are noted, and without
    those that belong to the security from which this one has taken over.
    """
    spun_off = days_of(db, security_id)
    is_successor = exists().where(
        security_action.c.new_security_id == security_id, security_action.c.kind == ISIN_CHANGE
    )
    first_close = select(func.min(price.c.day)).filter_by(instrument_id=security_id)
    taken_over = (db.scalar(select(is_successor)) and db.scalar(first_close)) or date.min
    found = []
    for each in splits:
        if each.source is not Source.CONNECTOR:
            found.append(each)
        elif each.day in spun_off and min(each.old_units, each.new_units) > 0:
            theirs = update(security_action).filter_by(security_id=security_id, kind=SPIN_OFF)
            if each.factor != 1:  # GT's calendar announces no ratio
                db.execute(theirs.filter_by(day=each.day).values(listed_factor=each.factor))
        elif each.day > taken_over:
            found.append(each)
    return found


def as_traded(db: Connection, listing: Listing, closes: Sequence[Close]) -> list[Close]:
    """A connector's closes, without its adjustments for the security's spin-offs."""
    theirs = select(security_action).filter_by(security_id=listing.id, kind=SPIN_OFF)
    found = list(closes)
    for action in records(db, theirs.order_by(security_action.c.day.desc())):
        if any(each.day < action["day"] for each in found):
            factor = _decide(db, listing, action, {each.day: each.close for each in found})
            found = [_times(each, factor) if each.day < action["day"] else each for each in found]
    return found


def restored(db: Connection, listing: Listing, day: date, stored: Sequence[Close]) -> list[Close]:
    """A connector's stored closes before a spin-off that has just been recorded, as traded."""
    theirs = select(security_action).filter_by(security_id=listing.id, kind=SPIN_OFF, day=day)
    (action,) = records(db, theirs)
    if adjustment.predates(db, listing.id, day) or not any(each.day < day for each in stored):
        return []
    factor = _decide(db, listing, action, {each.day: each.close for each in stored})
    return [_times(each, factor) for each in stored if each.day < day]


def _decide(db: Connection, listing: Listing, action: dict[str, Any], closes: Series) -> float:
    """The factor by which this source has divided the closes before a spin-off. It is noted."""
    day, source = action["day"], (listing.connector_id, listing.symbol or None)
    stored = series_of(db, listing.id, price.c.day.between(day - NEAR, day + NEAR))
    factor = _measured(closes, stored, day)
    if factor == 1 and not (action["is_applied"] or adjustment.predates(db, listing.id, day)):
        factor = None  # both may be adjusted
    known = (action["history_factor"] or 1) if action["basis"] == HistoryBasis.ADJUSTED else 1
    is_known = action["basis"] and (action["history_connector"], action["history_symbol"]) == source
    listed = action["listed_factor"]
    if is_known and (factor is None or abs(factor / known - 1) <= TOLERANCE):
        factor = known
    elif listed and factor and abs(factor / listed - 1) <= TOLERANCE:
        factor = listed  # the exact figure
    elif listed and factor is None:
        shows_it = plausibility.shows(closes, Split(day, 10**6, round(listed * 10**6)))
        factor = 1 if shows_it or not adjustment.adjusts_for_splits(db, listing.id) else listed
    if factor is None:
        return 1
    db.execute(
        update(security_action)
        .filter_by(id=action["id"])
        .values(
            basis=int(HistoryBasis.AS_TRADED if factor == 1 else HistoryBasis.ADJUSTED),
            history_factor=factor,
            history_connector=source[0],
            history_symbol=source[1],
            is_applied=True,
        )
    )
    return factor


def _measured(closes: Series, stored: Series, day: date) -> float | None:
    """How much lower than the stored closes the delivered ones are before a day, and not after."""
    common = sorted(closes.keys() & stored.keys())
    before = [each for each in common if each < day][-COMPARED:]
    after = [each for each in common if each >= day][:COMPARED]
    levels = []
    for side in (before, after):
        ratios = [stored[each] / closes[each] for each in side]
        if len(ratios) < FEWEST_COMPARED:
            return None
        levels.append(median(ratios))
        if any(abs(ratio / levels[-1] - 1) > TOLERANCE for ratio in ratios):
            return None
    factor = levels[0] / levels[1]
    return factor if factor > 1 + TOLERANCE else 1  # below 1, the stored ones are the adjusted


def _times(close: Close, factor: float) -> Close:
    """The volume stays, as the number of units does."""
    if factor == 1:
        return close
    open_, high, low = (
        each and significant(each * factor, PRICE_DIGITS)
        for each in (close.open, close.high, close.low)
    )
    value = significant(close.close * factor, PRICE_DIGITS)
    return close._replace(close=value, open=open_, high=high, low=low)
