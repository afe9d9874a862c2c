"""The exchange log by peer and role, in periods of a chosen length."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date

from sqlalchemy import Connection, func, select

from gtdesk.gtnet.codes import ExchangeKind, LogPeriod
from gtdesk.gtnet.periods import Counts, start_of, total
from gtdesk.store.masking import masked
from gtdesk.store.schema.gtnet import exchange_log, peer


@dataclass(frozen=True)
class PeriodSums:
    period: LogPeriod
    first_day: date
    counts: Counts


@dataclass(frozen=True)
class Statistics:
    """Of one peer in one role. No exchange is in two periods."""

    address: str
    as_supplier: bool  # our role
    periods: tuple[PeriodSums, ...]  # the newest first

    @property
    def counts(self) -> Counts:
        return total(each.counts for each in self.periods)


def statistics(db: Connection, kind: ExchangeKind, shortest: LogPeriod) -> list[Statistics]:
    """Sums by peer and role, in periods no shorter than `shortest` or than those stored."""
    keys = (peer.c.address, *exchange_log.c["as_supplier", "period", "first_day"])
    sums = (func.sum(exchange_log.c[name]).label(name) for name in Counts._fields)
    query = select(*keys, *sums).join_from(exchange_log, peer).where(exchange_log.c.kind == kind)
    found: dict[tuple[str, bool], dict[tuple[date, LogPeriod], list[Counts]]]
    found = defaultdict(lambda: defaultdict(list))
    for row in db.execute(query.group_by(*keys)):
        period = max(LogPeriod(row.period), shortest)
        counts = Counts(**{name: int(getattr(row, name)) for name in Counts._fields})
        found[row.address, row.as_supplier][start_of(period, row.first_day), period].append(counts)
    return [
        Statistics(
            masked(address),
            as_supplier,
            tuple(
                PeriodSums(period, day, total(counts))
                for (day, period), counts in sorted(periods.items(), reverse=True)
            ),
        )
        for (address, as_supplier), periods in sorted(found.items())
    ]
