"""The last known price or rate on a day, with which views bridge the days that lack one."""

from collections.abc import Collection, Mapping
from datetime import date
from typing import Literal

import numpy as np
from sqlalchemy import Connection, func, select

from gtdesk.ledger import queries
from gtdesk.ledger.arrays import rows_of
from gtdesk.store.columns import Array, Rows, read
from gtdesk.store.schema.market import price

LastQuotes = Rows[Literal["day", "quote"]]


def last_quotes(
    db: Connection, instrument_ids: Collection[int], days: Array, in_doubt: Mapping[int, date]
) -> dict[int, LastQuotes]:
    """For each instrument, a row for each of `days`: its last quote, or NaN, and that quote's day.

    As in the totals, a close goes before a period's price. `in_doubt` has the instruments whose
    units may have changed, each from a day on, so that no earlier quote may stand in.
    """
    ids, first, last = list(instrument_ids), days[0].item(), days[-1].item()
    theirs = select(price.c.day, price.c.close).order_by(price.c.day)
    periods = queries.PERIOD_PRICES.read(db, ids=ids, since=date.min)
    found = {}
    for id_ in ids:
        own = theirs.filter_by(instrument_id=id_)
        start = select(func.max(price.c.day)).filter_by(instrument_id=id_)
        since = db.scalar(start.where(price.c.day <= first)) or first
        closes = read(db, own.where(price.c.day.between(since, last)))
        at = np.searchsorted(closes["day"], days, side="right")
        known: LastQuotes = rows_of(
            day=np.append(np.datetime64(date.min), closes["day"])[at],
            quote=np.append(np.nan, closes["close"])[at],
        )
        for period in periods[periods["security_id"] == id_]:
            until = np.minimum(days, period["last_day"])
            is_later = (days >= period["first_day"]) & (until > known["day"])
            known["day"][is_later], known["quote"][is_later] = until[is_later], period["price"]
        known["quote"][days >= np.datetime64(in_doubt.get(id_, date.max))] = np.nan
        found[id_] = known
    return found
