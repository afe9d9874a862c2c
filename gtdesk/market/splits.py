"""A security's splits. `write_splits` is the only place that changes them."""

import math
from collections.abc import Collection, Iterable
from datetime import date, timedelta
from fractions import Fraction
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.market.codes import Source
from gtdesk.store.records import records
from gtdesk.store.schema.market import dividend, split

MOST_UNITS = 99_999_999
SAME_SPLIT_WITHIN = timedelta(days=7)  # sources differ on whether the day is the pay or the ex-day


class Split(NamedTuple):
    """`old_units` become `new_units`. Trades on `day` are in new units."""

    day: date
    old_units: int
    new_units: int
    source: Source = Source.USER

    @property
    def ratio(self) -> Fraction:
        return Fraction(self.new_units, self.old_units)

    @property
    def factor(self) -> float:
        return self.new_units / self.old_units


def is_among(wanted: Split, splits: Iterable[Split]) -> bool:
    return any(abs(each.day - wanted.day) <= SAME_SPLIT_WITHIN for each in splits)


def splits_of(db: Connection, security_id: int) -> list[Split]:
    """Oldest first."""
    theirs = select(*split.c[Split._fields]).where(split.c.security_id == security_id)
    rows = records(db, theirs.order_by(split.c.day))
    return [Split(source=Source(row.pop("source")), **row) for row in rows]


def valid_splits(db: Connection, security_id: int) -> list[Split]:
    """Without their sources. Imported data may hold nonsense, which the ledger reports."""
    by_day = {each.day: Split(*each[:3]) for each in splits_of(db, security_id)}
    return [each for each in by_day.values() if min(each.old_units, each.new_units) > 0]


def factor_since(splits: Iterable[Split], day: date) -> float:
    """How many of today's units one unit of `day` has become."""
    later = [each for each in splits if each.day > day]
    if any(each.old_units <= 0 or each.new_units <= 0 for each in later):
        raise DeskError(_("A split of this security has no valid ratio."))
    return math.prod(each.new_units for each in later) / math.prod(each.old_units for each in later)


def write_splits(db: Connection, security_id: int, splits: Collection[Split]) -> bool:
    """Make these the security's only splits. False if they are already."""
    before = splits_of(db, security_id)
    if before == sorted(splits):
        return False
    if len({each.day for each in splits}) < len(splits):
        raise DeskError(_("A security can have only one split on a day."))
    kept = set(before).intersection(splits)
    added = sorted(set(splits) - kept)
    for each in added:
        _check_ratio(each)

    theirs = split.c.security_id == security_id
    for gone in set(before) - kept:
        same_ratio = (split.c.old_units == gone.old_units, split.c.new_units == gone.new_units)
        db.execute(delete(split).where(theirs, split.c.day == gone.day, *same_ratio))
    for each in added:
        values = each._asdict() | {"security_id": security_id, "source": int(each.source)}
        db.execute(insert(split).values(values))
    readjust_dividends(db, security_id)
    return True


def _check_ratio(added: Split) -> None:
    if not (0 < added.old_units <= MOST_UNITS and 0 < added.new_units <= MOST_UNITS):
        raise DeskError(_("The units of a split are whole numbers from 1 to 99,999,999."))
    if added.old_units == added.new_units:
        raise DeskError(_("A split must change the number of units."))


def readjust_dividends(db: Connection, security_id: int) -> None:
    """A user enters the amount as paid, whereas a connector delivers the adjusted one."""
    splits = splits_of(db, security_id)
    entered = select(*dividend.c["id", "ex_day", "amount"]).filter_by(
        security_id=security_id, source=int(Source.USER)
    )
    for id_, ex_day, amount in db.execute(entered).all():
        adjusted = amount / factor_since(splits, ex_day)
        db.execute(update(dividend).filter_by(id=id_).values(adjusted_amount=adjusted))
