"""The periods of the exchange log, and the counts that add up in them."""

from collections.abc import Iterable
from datetime import date, timedelta
from typing import NamedTuple

from gtdesk.gtnet.codes import LogPeriod


class Counts(NamedTuple):
    sent: int
    updated: int
    in_response: int
    requests: int = 1


def total(counts: Iterable[Counts]) -> Counts:
    return Counts._make(map(sum, zip(Counts(0, 0, 0, 0), *counts, strict=True)))


def start_of(period: LogPeriod, day: date) -> date:
    match period:
        case LogPeriod.WEEK:
            return day - timedelta(days=day.weekday())
        case LogPeriod.MONTH:
            return day.replace(day=1)
        case LogPeriod.YEAR:
            return day.replace(month=1, day=1)
    return day
