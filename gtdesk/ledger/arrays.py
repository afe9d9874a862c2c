"""The few array operations from which the ledger's rules are made."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal, TypeVar, cast

import numpy as np

from gtdesk.store.columns import Array, Field, Rows

WithId = TypeVar("WithId", bound=Rows[Literal["id"]])

ONE_DAY = np.timedelta64(1, "D")
_FIRST_DAY = np.datetime64("0001-01-01")
_DAYS_PER_GROUP = 1 << 22  # more than lie between the years 1 and 9999


def rows_of(**fields: Array) -> Rows[Any]:
    """Join arrays of one length into records."""
    length = len(next(iter(fields.values())))
    rows = np.empty(length, [(name, values.dtype) for name, values in fields.items()])
    for name, values in fields.items():
        rows[name] = values
    return rows


def joined(parts: Sequence[Rows[Field]]) -> Rows[Field]:
    return cast(Rows[Field], np.concatenate(parts))


def by_id(rows: WithId, ids: Array | int) -> WithId:
    """The row for each id. `rows` is sorted by id and has them all."""
    return rows.take(np.asarray(np.searchsorted(rows["id"], ids)))


def find(values: Array, wanted: Array) -> Array:
    """The index in `values` of each wanted value, or -1."""
    if not len(values):
        return np.full(len(wanted), -1)
    order = np.argsort(values, kind="stable")
    index = order.take(np.searchsorted(values[order], wanted), mode="clip")
    return np.where(values[index] == wanted, index, -1)


def day_keys(groups: Array, days: Array) -> Array:
    """One integer that sorts like the pair of group and day."""
    return np.asarray(groups * _DAYS_PER_GROUP + (days - _FIRST_DAY).astype(np.int64))


def series_keys(rows: Rows[Any]) -> Array:
    """One integer for each account or, in rows about securities, each account and security."""
    if "security_id" in (rows.dtype.names or ()):
        return np.asarray((rows["account_id"] << 32) + rows["security_id"])
    return rows["account_id"]


def ends_run(values: Array) -> Array:
    """True for the last of each run of equal values."""
    ends = np.ones(len(values), bool)
    ends[:-1] = values[1:] != values[:-1]
    return ends


def running_sums(groups: Array, values: Array) -> Array:
    """Sums that start anew in each run of `groups`, so that no error carries over."""
    sums = np.empty_like(values)
    for start, end in pairwise([0, *(np.flatnonzero(ends_run(groups)) + 1).tolist()]):
        values[start:end].cumsum(axis=0, out=sums[start:end])
    return sums


def covered_days(
    periods: Rows[Literal["first_day", "last_day"]], days: Array
) -> tuple[Array, Array]:
    """For every day that a period covers: the index of the period and that of the day."""
    starts = np.searchsorted(days, periods["first_day"])
    lengths = np.maximum(np.searchsorted(days, periods["last_day"], side="right") - starts, 0)
    skipped = np.repeat(lengths.cumsum() - lengths - starts, lengths)
    return np.repeat(np.arange(len(periods)), lengths), np.arange(len(skipped)) - skipped
