"""Which closes the held securities and their currency pairs lack. It also runs on a GT server."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import count, islice

from sqlalchemy import Connection, Subquery, exists, func, null, select, true, union_all

from gtdesk import clock
from gtdesk.calendars.candidates import is_candidate
from gtdesk.market.codes import Feed
from gtdesk.market.feeds import Listing, listings
from gtdesk.store.schema.calendars import candidate_day, closed_day
from gtdesk.store.schema.holdings import balance, position
from gtdesk.store.schema.market import price, security

STALE_AFTER_TRADING_DAYS = 3
YEAR = timedelta(days=365)
ONE_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Needed:
    """An instrument with quoted prices that some holding is valued with."""

    listing: Listing
    first_day: date
    last_close: date | None

    @property
    def lacks_closes_from(self) -> date:
        return max(self.first_day, self.last_close + ONE_DAY if self.last_close else date.min)


def needed_instruments(db: Connection, since: date | None = None) -> list[Needed]:
    """Those that are needed today, or else on any day `since`."""
    since = since or clock.today()
    held = _held(since)
    last_close = select(func.max(price.c.day)).where(price.c.instrument_id == held.c.id)
    rows = db.execute(select(held.c.id, held.c.first_day, last_close.scalar_subquery()))
    found = {id_: (first_day, last) for id_, first_day, last in rows}
    return [
        Needed(each, *found[each.id])
        for each in listings(db, Feed.HISTORY)
        if each.id in found and each.is_quoted and each.is_active(since)
    ]


def stale_among(db: Connection, instruments: Sequence[Needed], today: date) -> list[Needed]:
    """Those without a close on the last three of their trading days before `today`."""
    recent = closed_day.c.day.between(today - YEAR, today)
    closed = set(db.execute(select(*closed_day.c["exchange_id", "day"]).where(recent)).all())

    def third_last_day(exchange_id: int | None) -> date:
        earlier = (today - timedelta(days=n) for n in count(1))
        days = (day for day in earlier if is_candidate(day) and (exchange_id, day) not in closed)
        return next(islice(days, STALE_AFTER_TRADING_DAYS - 1, None))

    limits = {id_: third_last_day(id_) for id_ in {e.listing.exchange_id for e in instruments}}
    return [e for e in instruments if e.lacks_closes_from <= limits[e.listing.exchange_id]]


def gaps_of_last_year(db: Connection) -> dict[Needed, list[date]]:
    """The trading days before its last close on which an instrument was needed and has none."""
    since = clock.today() - YEAR
    needed = {each.listing.id: each for each in needed_instruments(db, since)}
    held, day = _held(since), candidate_day.c.day
    has_close = exists().where(price.c.instrument_id == held.c.id, price.c.day == day)
    has_later_close = exists().where(price.c.instrument_id == held.c.id, price.c.day > day)
    is_closed = exists().where(
        closed_day.c.exchange_id == security.c.exchange_id, closed_day.c.day == day
    )
    missing = (
        select(held.c.id, day)
        .select_from(
            held.outerjoin(security, security.c.id == held.c.id).join(candidate_day, true())
        )
        .where(day.between(since, clock.today()), day >= held.c.first_day)
        .where(~has_close, ~is_closed, has_later_close)
        .order_by(day)
    )
    rows = [(needed[id_], gap) for id_, gap in db.execute(missing) if id_ in needed]
    periods = _periods(db, {each.listing.id for each, _gap in rows}, since)
    gaps = defaultdict(list)
    for each, gap in rows:
        listing = each.listing
        is_traded = (listing.active_from or date.min) <= gap <= listing.active_until
        is_held = any(first <= gap <= last for first, last in periods[listing.id])
        if is_traded and (listing.pair or is_held):
            gaps[each].append(gap)
    return dict(gaps)


def recent_closes(db: Connection, instrument_id: int, until: date) -> dict[date, float | None]:
    """By trading day, for a year from the first close in it. A missing one is None."""
    theirs = price.c.instrument_id == instrument_id
    last = db.scalar(select(func.max(price.c.day)).where(theirs)) or until
    recent = select(price.c.day, price.c.close).where(theirs, price.c.day > last - YEAR)
    closes: dict[date, float] = dict(db.execute(recent).all())
    its_exchange = select(security.c.exchange_id).filter_by(id=instrument_id).scalar_subquery()
    closed = select(closed_day.c.day).where(closed_day.c.exchange_id == its_exchange)
    day, end = candidate_day.c.day, min(until - ONE_DAY, last + YEAR)
    trading = select(day).where(day.between(min(closes, default=until), end), day.not_in(closed))
    return {each: closes.get(each) for each in db.scalars(trading.order_by(day))}


def _held(since: date) -> Subquery:
    """Each instrument that a holding from that day on names, and the first day of such a one."""
    parts = (
        select(column.label("id"), func.min(column.table.c.first_day).label("first_day"))
        .where(column.is_not(null()), func.coalesce(column.table.c.last_day, since) >= since)
        .group_by(column)
        for column in (
            *position.c["security_id", "client_pair_id", "portfolio_pair_id"],
            *balance.c["client_pair_id", "portfolio_pair_id"],
        )
    )
    every = union_all(*parts).subquery()
    earliest = func.min(every.c.first_day).label("first_day")
    return select(every.c.id, earliest).group_by(every.c.id).subquery()


def _periods(
    db: Connection, security_ids: Collection[int], since: date
) -> defaultdict[int, set[tuple[date, date]]]:
    periods = defaultdict(set)
    theirs = select(*position.c["security_id", "first_day", "last_day"]).where(
        position.c.security_id.in_(security_ids), func.coalesce(position.c.last_day, since) >= since
    )
    for security_id, first, last in db.execute(theirs):
        periods[security_id].add((first, last or date.max))
    return periods
