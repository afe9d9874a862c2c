"""Writes the exchange log, and sums its older rows up into longer periods."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date, timedelta
from itertools import pairwise

from sqlalchemy import Connection, delete, func, insert, select

from gtdesk import clock
from gtdesk.gtnet.codes import ExchangeKind, LogPeriod
from gtdesk.gtnet.periods import Counts, start_of, total
from gtdesk.gtnet.settings import KEEPS_LOG
from gtdesk.store.schema.gtnet import exchange_log, service, terms

RATED_DAYS = 30

_LOG = exchange_log.c


def record(
    db: Connection, peer_id: int, kind: ExchangeKind, counts: Counts, *, as_supplier: bool
) -> None:
    switch = terms.c.supplier_log if as_supplier else terms.c.consumer_log
    theirs = (
        select(switch).join(service).where(service.c.peer_id == peer_id, service.c.kind == kind)
    )
    if KEEPS_LOG.read(db) and db.scalar(theirs):
        about = {"peer_id": peer_id, "kind": kind, "as_supplier": as_supplier}
        when = {"period": LogPeriod.SINGLE, "first_day": clock.today()}
        db.execute(insert(exchange_log).values(about | when | counts._asdict()))


def success_rates(db: Connection, kind: ExchangeKind) -> dict[int, float]:
    """The share of what we lately asked for that each peer delivered."""
    lately = (
        select(_LOG.peer_id, func.sum(_LOG.updated), func.sum(_LOG.sent))
        .filter_by(kind=kind, as_supplier=False)
        .where(_LOG.first_day >= clock.today() - timedelta(days=RATED_DAYS))
        .group_by(_LOG.peer_id)
    )
    return {id_: min(updated / sent, 1.0) for id_, updated, sent in db.execute(lately) if sent}


def aggregate(db: Connection, days: Mapping[str, int]) -> int:
    """`days` tells when rows move up into a D, W, M or Y. Returns how many rows have gone."""
    count = select(func.count()).select_from(exchange_log)
    before = db.scalars(count).one()
    for shorter, longer in pairwise(LogPeriod):
        _move_up(db, shorter, longer, clock.today() - timedelta(days=days[longer.name[0]]))
    return before - db.scalars(count).one()


def _move_up(db: Connection, shorter: LogPeriod, longer: LogPeriod, before: date) -> None:
    """Rows that the longer period has already are merged in, so that it has just one."""
    are_due = (_LOG.period == shorter) & (_LOG.first_day < before)
    groups = defaultdict(list)
    for row in db.execute(select(exchange_log).where(are_due)):
        groups[row.peer_id, row.kind, row.as_supplier, start_of(longer, row.first_day)].append(row)
    db.execute(delete(exchange_log).where(are_due))
    for key, rows in groups.items():
        target = dict(zip(("peer_id", "kind", "as_supplier", "first_day"), key, strict=True))
        target["period"] = longer
        rows += db.execute(delete(exchange_log).filter_by(**target).returning(exchange_log)).all()
        sums = total(Counts(row.sent, row.updated, row.in_response, row.requests) for row in rows)
        latest = max(row.at for row in rows)
        db.execute(insert(exchange_log).values(at=latest, **target, **sums._asdict()))
