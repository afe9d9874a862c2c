"""Positions that their transactions take below zero. It also runs on a GT server."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from itertools import accumulate, groupby
from operator import itemgetter
from typing import NamedTuple

from sqlalchemy import Connection, case, func, select

from gtdesk.ledger.codes import TRADES, TransactionType
from gtdesk.ledger.tolerances import QUANTITY
from gtdesk.market.codes import MARGIN_KINDS
from gtdesk.market.splits import Split, factor_since
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.market import asset_class, security, split


class OversoldPosition(NamedTuple):
    client_id: int
    security_id: int
    since: date
    days: tuple[date, ...]  # with trades
    units: tuple[float, ...]  # at the end of each, in today's units


def oversold_positions(db: Connection) -> Iterator[OversoldPosition]:
    """Margin instruments may be sold short, and are left out."""
    splits = defaultdict(list)
    for security_id, *values in db.execute(
        select(*split.c["security_id", "day", "old_units", "new_units"])
    ):
        if min(values[1:]) > 0:
            splits[security_id].append(Split(*values))
    is_sale = transaction.c.type == int(TransactionType.SELL)
    place = transaction.c["client_id", "security_account_id", "security_id", "day"]
    daily = (
        select(*place, func.sum(case((is_sale, -transaction.c.units), else_=transaction.c.units)))
        .join_from(transaction, security, security.c.id == transaction.c.security_id)
        .join(asset_class)
        .where(transaction.c.type.in_(TRADES), asset_class.c.instrument_kind.not_in(MARGIN_KINDS))
        .group_by(*place)
        .order_by(*place)
    )
    for (client_id, _account_id, security_id), rows in groupby(
        db.execute(daily), itemgetter(0, 1, 2)
    ):
        traded = {day: units or 0.0 for *_place, day, units in rows}
        theirs = splits[security_id]
        units = tuple(accumulate(traded[day] * factor_since(theirs, day) for day in traded))
        noise = QUANTITY.absolute + QUANTITY.relative * max(units)
        if below := [day for day, held in zip(traded, units, strict=True) if held < -noise]:
            yield OversoldPosition(client_id, security_id, below[0], tuple(traded), units)
